//! What a change will cost and end, worked out from the resulting spec against the live Nodes.
//!
//! The review fails closed. An impact has no effects only when every changed field is one whose
//! effect is known (`fields`), and the Nodes and Pods that it could touch are known (`ReviewScene`).

mod at_stake;
mod autoscaler;
mod budget;
mod code;
mod configuration;
mod cost;
mod edit;
mod effect;
mod fields;
mod gate;
mod impact;
mod labels;
pub mod maintenance;
mod needs;
pub mod outcome;
mod prefill;
mod removal;
mod scene;
mod scheduling;
mod size;
mod spending;
mod starving;
mod syncing;
mod taints;
mod unhealthy;
mod version;
mod whole_pool;

pub use at_stake::AtStake;
pub use code::Code;
pub use cost::{Cost, signed_dollars};
pub use effect::{Effect, SUBSTRATE_WARNING};
pub use fields::{FieldClass, class_of, could_end_work, only_grows_or_relabels};
pub use gate::{Consent, Verdict, gate};
pub use impact::{Fate, Impact};
pub use labels::relabelled;
pub use needs::Needs;
pub use scene::{Machine, ReviewScene, Tenant};
pub use scheduling::{PoolHour, Replay};
pub use spending::{Commitment, HOURS_PER_MONTH, added_by, over_cap};
pub use starving::{Loss, Surroundings};

pub(crate) use effect::{substrate, unknown_pods};
pub(crate) use scheduling::ignoring_the_target;
