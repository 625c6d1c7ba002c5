//! Parts that know a pool, and that several pages or dialogs show.

mod conditions;
mod consequences;
mod events;
mod level;
mod links;
pub mod past;
mod pool_actions;
mod pool_status;
mod proposals;
mod range;
mod runs;
mod sign_in;
mod size_bar;
mod sources;
pub mod suspects;
pub mod tasks;
pub mod week;

pub use conditions::conditions;
pub use consequences::{ENDS_NO_WORK, consequences, consequences_of_sync, particulars, verdict};
pub use events::events_table;
pub use level::level_tone;
pub use links::links;
pub use pool_actions::{Intent, PoolAction, PoolMenu, download_manifest};
pub use pool_status::{StatusCard, marks, unallocated_gpus};
pub use proposals::{GitStatus, PoolDrift, Proposals, request_link};
pub use range::{Range, during};
pub use runs::{blockers, of_named_run, reason_badge};
pub use sign_in::{NoAccess, sign_in_failure};
pub use size_bar::{SizeBar, bar_legend};
pub use sources::{Feed, source_notice, when_known};
