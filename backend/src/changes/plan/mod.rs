//! Works out what an operation would do, from the cluster as it is now. Nothing is written here.

mod chores;
mod cwic;
mod dry_run;
mod file;
mod nodes;
mod planned;
mod planner;
mod pool;
mod starving;
mod withheld;

pub use file::PlannedFile;
pub use nodes::{refusal_for, without_message};
pub use planned::{EvictionPlan, ManifestPlan, NodesPlan, Plan, PlannedWrite, Review};
pub use planner::Planner;
pub use pool::guarded_patch;
