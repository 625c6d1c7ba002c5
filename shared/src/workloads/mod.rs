//! What a user runs on a pool: Pod specs, and Fuzzball's files.

pub mod fuzzball;
pub mod pod_spec;
