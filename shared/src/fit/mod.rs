//! Which work can run where. `docs/fit.md` has the rule in words.
//!
//! A yes comes with a placement that the scheduler would accept, and a no is proved. What is not
//! modelled can only take places away, so it turns a yes into "cannot tell" and leaves a no alone.

mod access;
mod capacity;
mod clearing;
mod packing;
mod pools;
mod restart;
mod search;
mod shortage;

pub use capacity::{Capacity, Occupant, Question};
pub use packing::Packing;
pub use pools::{WaitingGpus, could_use, is_wanted_alike, nodes_wanted, waits_for};
pub use restart::{Remembered, Restart, Standing};
pub use search::Outcome;
pub use shortage::{Fit, Placed, Reason, Verdict};
