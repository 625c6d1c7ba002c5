//! The kinds of effect, and their names in the API.

use std::fmt;

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        /// The kind of an effect. In JSON it is a plain string.
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(from = "String", into = "String")]
        pub enum Code {
            $($variant,)*
            /// A name from another version of Pooldeck.
            Other(String),
        }

        impl Code {
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other(name) => name,
                }
            }
        }

        impl From<String> for Code {
            fn from(name: String) -> Self {
                match name.as_str() {
                    $($name => Self::$variant,)*
                    _ => Self::Other(name),
                }
            }
        }
    };
}

codes! {
    // The pool's size.
    Growth = "growth",
    LargeGrowth = "large-growth",
    Shrink = "shrink",
    Stall = "stall",
    Staying = "staying",
    Busy = "busy",
    Interruptible = "interruptible",
    Daemons = "daemons",
    Substrate = "substrate",
    Autoscaler = "autoscaler",
    SlurmAutoscaling = "slurm-autoscaling",
    BelowMinimum = "below-minimum",
    Replacement = "replacement",
    Overlap = "overlap",
    Spares = "spares",
    Reserved = "reserved",

    // Nodes that stay.
    Eviction = "eviction",
    Vacated = "vacated",
    Selector = "selector",
    Unplaceable = "unplaceable",
    PrefillTimeout = "prefill-timeout",
    PrefillStopped = "prefill-stopped",
    PrefillStarted = "prefill-started",
    UnhealthyKept = "unhealthy-kept",
    UnhealthyRemoved = "unhealthy-removed",
    FuzzballTaint = "fuzzball-taint",

    // Configuration and metadata.
    Staged = "staged",
    Pending = "pending",
    Dropped = "dropped",
    Removed = "removed",
    Managed = "managed",
    Operator = "operator",
    Policy = "policy",
    TakenOver = "taken-over",
    SyncReset = "sync-reset",
    Drift = "drift",
    Adopted = "adopted",
    Prevented = "prevented",
    Kept = "kept",
    Protected = "protected",

    // The whole pool.
    Delete = "delete",
    ControlPlane = "control-plane",
    Rollout = "rollout",

    // Reboots and cordons.
    Immediate = "immediate",
    Ended = "ended",
    Awaited = "awaited",
    NoExecute = "no-execute",
    CordonCleared = "cordon-cleared",
    Rack = "rack",
    Unmarked = "unmarked",

    // Tasks.
    Task = "task",
    Unattended = "unattended",
    Budget = "budget",
    BarePods = "bare-pods",
    LocalData = "local-data",
    PassedOver = "passed-over",
    Pick = "pick",
    TwoDrivers = "two-drivers",
    NotHeld = "not-held",

    // What is not known.
    UnknownPods = "unknown-pods",
    UnknownField = "unknown-field",
    Unchecked = "unchecked",
}

impl From<Code> for String {
    fn from(code: Code) -> Self {
        code.as_str().into()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
