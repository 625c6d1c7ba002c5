//! Work that finishes by itself: drains, rollouts and moves.
//!
//! A [`Task`] is a value. Each round, `advance` first brings it in line with the cluster, and then
//! gives at most one [`Step`], which it has already noted as asked for. The caller stores the task
//! before it sends the step, so whoever takes over looks for that step instead of repeating it.

mod donors;
mod drain;
mod explain;
mod facts;
mod goal;
pub mod lineup;
mod member;
mod message;
mod moving;
mod report;
mod rolling;
mod round;
mod side;
mod step;
mod task;
mod undo;

pub use donors::{Donor, Offer, donors_for};
pub use facts::{Facts, Nodes};
pub use goal::{Afterwards, DrainGoal, Goal, MoveGoal, RolloutGoal, Share};
pub use member::Stage;
pub use message::Message;
pub use report::{TaskDetail, TaskNode, TaskPool, TaskRow};
pub use step::{Resize, Step};
pub use task::{LogLine, Task, TaskState};

use crate::time::{MINUTE, Seconds};

/// A write that has left no trace for this long can no longer land, and may be sent again.
const LATEST_LANDING: Seconds = 2 * MINUTE;
const MOST_TRIES: u8 = 3;
