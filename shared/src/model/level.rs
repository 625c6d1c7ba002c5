//! How much a finding or an effect matters.

/// Worst first.
#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord)]
pub enum Level {
    Critical,
    Warning,
    Info,
}
