//! Why a Node failed, and whose fault that is.

use crate::findings::is_known_reason;

// Beside CKS's cordon reasons, Pooldeck has these.
pub const NOT_READY: &str = "NotReady";
pub const VANISHED: &str = "Vanished";
pub const PREEMPTED: &str = "SpotPreemption";
pub const TRIAGE: &str = "Triage";
pub const REBOOT_FAILED: &str = "RebootFailed";

#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord)]
pub enum Blame {
    Spot,
    Coreweave,
    Unknown,
    /// Someone changed or deleted the pool.
    Change,
}

impl Blame {
    /// A Node that only went silent may have been brought down by its own work.
    pub fn of(reasons: &[String]) -> Self {
        let of_one = |reason: &String| match reason.as_str() {
            PREEMPTED => Self::Spot,
            TRIAGE | REBOOT_FAILED => Self::Coreweave,
            known if is_known_reason(known) => Self::Coreweave,
            _ => Self::Unknown,
        };
        reasons.iter().map(of_one).min().unwrap_or(Self::Unknown)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Spot => "Nobody's fault: spot",
            Self::Coreweave => "CoreWeave's",
            Self::Unknown => "Cause unknown",
            Self::Change => "Changed outside Pooldeck",
        }
    }
}

/// To follow "after": "a GPU fault".
pub fn in_words(reasons: &[String]) -> &'static str {
    match reasons.first().map_or("", String::as_str) {
        NOT_READY => "it stopped being Ready",
        PREEMPTED => "CoreWeave took the spot capacity back",
        REBOOT_FAILED => "a failed reboot",
        TRIAGE | "NeedsTriage" | "NeedsDrainTriage" => "CKS took it for inspection",
        "InfiniBandLinkFault" => "an InfiniBand link fault",
        "KernelDeadlock" => "a kernel deadlock",
        "NLCCImmediateReboot" => "CKS rebooted it at once",
        "NetworkAlertFault" | "ConnectivityFailure" | "DNSFailure" => "a network fault",
        gpu if gpu.starts_with("GPU") => "a GPU fault",
        _ => "a fault",
    }
}

pub fn has_vanished(reasons: &[String]) -> bool {
    reasons.first().is_none_or(|reason| reason == VANISHED)
}

/// Those that the Node was cordoned with, and not Pooldeck's own.
pub fn of_cordon(reasons: &[String]) -> Vec<&str> {
    let own = [NOT_READY, VANISHED, PREEMPTED, TRIAGE, REBOOT_FAILED];
    reasons.iter().map(String::as_str).filter(|reason| !own.contains(reason)).collect()
}
