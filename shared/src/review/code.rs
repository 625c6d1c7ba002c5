//! The kinds of effect, and their names in the API.

use serde::{Deserialize, Serialize};

/// The kind of an effect. In JSON it is a plain string: its name in kebab case.
#[derive(
    Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(from = "String", into = "String")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    // The pool's size.
    Growth,
    LargeGrowth,
    Shrink,
    Stall,
    Staying,
    Busy,
    Interruptible,
    Daemons,
    Substrate,
    Autoscaler,
    SlurmAutoscaling,
    BelowMinimum,
    Replacement,
    Held,
    Overlap,
    Reserved,
    TeamBudget,

    // Its schedule.
    Schedule,
    Unscheduled,
    Overridden,
    Replay,
    Ignore,

    // What it starves.
    Starved,
    Spares,
    Unstartable,
    Waiting,

    // Nodes that stay.
    Eviction,
    Vacated,
    Selector,
    Unplaceable,
    PrefillTimeout,
    PrefillStopped,
    PrefillStarted,
    UnhealthyKept,
    UnhealthyRemoved,
    FuzzballTaint,

    // Configuration and metadata.
    Staged,
    Pending,
    Dropped,
    Removed,
    Managed,
    Operator,
    Policy,
    TakenOver,
    SyncReset,
    Drift,
    Adopted,
    Prevented,
    Kept,
    Protected,

    // The whole pool.
    Delete,
    ControlPlane,
    Rollout,

    // Reboots and cordons.
    Immediate,
    Ended,
    Awaited,
    NoExecute,
    CordonCleared,
    Rack,
    Unmarked,

    // Tasks.
    Task,
    Unattended,
    Budget,
    BarePods,
    LocalData,
    PassedOver,
    Pick,
    TwoDrivers,
    NotHeld,
    Returning,
    Unevictable,
    Gang,
    Restart,
    Lapse,
    Freeze,

    // What is not known.
    UnknownPods,
    UnknownField,
    Unchecked,
    Unjudged,
    /// A name from another version of Pooldeck.
    #[strum(default)]
    Other(String),
}

impl From<String> for Code {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<Code> for String {
    fn from(code: Code) -> Self {
        code.to_string()
    }
}
