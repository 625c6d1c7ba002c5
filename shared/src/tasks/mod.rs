//! Work that finishes by itself: drains, rollouts, moves, and making room for a run.
//!
//! A [`Task`] is a value: a header, and the state of one of the `kinds`. Each round, `advance`
//! first brings it in line with the cluster, and then gives at most one [`Step`], which it has
//! already noted as asked for. The caller stores the task before it sends the step, so whoever
//! takes over looks for that step instead of repeating it.

mod calendar;
mod crew;
mod donors;
mod evictions;
mod facts;
mod goal;
mod kind;
mod kinds;
pub mod lineup;
mod member;
mod message;
mod report;
mod resizing;
mod review;
mod round;
mod schedule;
mod side;
mod stage;
mod step;
mod stored;
mod task;

pub use calendar::{Span, Times, Timing};
pub use donors::{Donor, Offer, donors_for};
pub use evictions::Evicted;
pub use facts::{Facts, Picture};
pub use goal::{Afterwards, DrainGoal, Goal, MoveGoal, RolloutGoal, RoomGoal, Share};
pub use message::Message;
pub use report::{TaskDetail, TaskNode, TaskPool, TaskRow};
pub use schedule::{Circumstances, Progress};
pub use stage::Stage;
pub use step::{Resize, Step};
pub use task::{LogLine, Task, TaskState};

use crate::time::{MINUTE, Seconds};

/// A write that has left no trace for this long can no longer land, and may be sent again.
const LATEST_LANDING: Seconds = 2 * MINUTE;
/// A step that has not been sent by then never is, so that it lands before the task gives it up.
pub const LATEST_SENDING: Seconds = MINUTE;
const MOST_TRIES: u8 = 3;
