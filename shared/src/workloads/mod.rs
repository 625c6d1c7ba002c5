//! What a user runs on a pool: Pod specs, and Fuzzball's files.

pub mod capacity;
pub mod fuzzball;
mod growth;
pub mod pod_spec;
pub mod waiting;
pub mod ways;
