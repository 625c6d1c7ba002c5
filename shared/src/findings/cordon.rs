//! Why a Node is cordoned, and what CKS does next.

use super::Owner;
use crate::{
    cks::state,
    model::{Condition, Node, Pool, TASK_LABEL, split_reasons},
    review::maintenance::{is_ours, requester, task_of},
    text::unique,
};

#[apply(wire!)]
pub struct CordonStory {
    /// As CKS gave it, or a description where it gave none.
    pub reason: String,
    pub owner: Owner,
    pub next: String,
}

pub(super) const KEPT: &str = "It stays in the pool, and no replacement comes, because the pool \
    has disableUnhealthyNodeEviction set.";
pub(super) const ADVICE_FOR_KEPT: &str = "To have CKS replace it, turn disableUnhealthyNodeEviction \
    off. To keep it, ask Support to look at it.";

/// What a cordon leads to. Worst first: of several reasons, the worst decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Course {
    FailedReboot,
    Preemption,
    TriageAtOnce,
    DrainAndTriage,
    RebootAtOnce,
    Triage,
    /// It would go to triage, but its pool keeps unhealthy Nodes.
    Kept,
    DrainAndReboot,
    AdminHold,
    Unknown,
    FaultHold,
    RebootWhenIdle,
    Transition,
    SomeonesCordon,
    OwnRebootAtOnce,
    OwnReboot,
    Rollout,
    OwnCordon,
    Removal,
    Kubectl,
}

fn documented(reason: &str) -> Course {
    match reason {
        "GPUFallenOffBus" | "GPUPCIFault" => Course::TriageAtOnce,
        "NeedsDrainTriage" => Course::DrainAndTriage,
        "GPUECCUncorrectableError"
        | "NLCCImmediateReboot"
        | "AdminImmediateReboot"
        | "AdminImmediatePowerCycle" => Course::RebootAtOnce,
        "NeedsTriage" => Course::Triage,
        "GPUFault" | "GPUWantsReset" | "KernelDeadlock" => Course::DrainAndReboot,
        "AdminMaintenanceMode" | "AdminPermanentFailure" => Course::AdminHold,
        "InfiniBandLinkFault"
        | "NetworkAlertFault"
        | "ConnectivityFailure"
        | "ConnectivityUpdateTime"
        | "DNSFailure" => Course::FaultHold,
        "AdminSafeReboot" | "AdminSafePowerCycle" => Course::RebootWhenIdle,
        "NLCCPendingExitProduction" => Course::Transition,
        "AdminTemporaryFailure" => Course::SomeonesCordon,
        _ => Course::Unknown,
    }
}

/// CKS's reasons in a few words each, the worst first. One that we do not know stays a code.
pub(crate) fn cordon_in_brief(reasons: &str) -> String {
    let mut reasons = Vec::from_iter(split_reasons(reasons));
    // An inspection follows from the other reasons, which say what is wrong.
    reasons.sort_by_key(|reason| (*reason == "NeedsTriage", documented(reason)));
    unique(reasons.into_iter().map(meaning)).join(", ")
}

fn meaning(reason: &str) -> &str {
    match (reason, documented(reason)) {
        ("GPUECCUncorrectableError", _) => "GPU error: reboots now",
        ("KernelDeadlock", _) => "Kernel deadlock",
        ("InfiniBandLinkFault", _) => "InfiniBand link fault",
        ("AdminMaintenanceMode", _) => "In maintenance",
        ("AdminPermanentFailure", _) => "Marked as failed",
        (_, Course::TriageAtOnce) => "GPU lost: its jobs end",
        (_, Course::DrainAndTriage) => "CKS evicts its Pods",
        (_, Course::RebootAtOnce) => "Reboots now",
        (_, Course::Triage) => "CKS will inspect it",
        (_, Course::DrainAndReboot) => "GPU fault",
        (_, Course::FaultHold) => "Network fault",
        (_, Course::RebootWhenIdle) => "Reboots when idle",
        (_, Course::Transition) => "Maintenance when idle",
        (_, Course::SomeonesCordon) => "Cordoned by a person",
        _ => reason,
    }
}

pub(crate) fn is_known_reason(reason: &str) -> bool {
    documented(reason) != Course::Unknown
}

impl Course {
    pub fn of(node: &Node) -> Option<Self> {
        if !node.cordoned {
            return None;
        }
        if node.is_preempted() {
            return Some(Self::Preemption);
        }
        if node.state() == state::REBOOT_FAILED {
            return Some(Self::FailedReboot);
        }
        let of_reasons = node.cordon_reasons().map(|reason| Self::of_reason(reason, node)).min();
        let is_leaving = node.holding("CWNodeRemoval").is_some();
        of_reasons.or(Some(if is_leaving { Self::Removal } else { Self::Kubectl }))
    }

    pub fn in_pool(self, pool: &Pool) -> Self {
        let is_taken_away =
            matches!(self, Self::TriageAtOnce | Self::DrainAndTriage | Self::Triage);
        if is_taken_away && pool.spec.keeps_unhealthy { Self::Kept } else { self }
    }

    /// CKS gives the same reasons for what the user asked for as for its own doings.
    fn of_reason(reason: &str, node: &Node) -> Self {
        let asked_here = |kind| node.holding(kind).is_some_and(is_ours);
        match documented(reason) {
            Self::SomeonesCordon if asked_here(reason) => Self::OwnCordon,
            Self::RebootAtOnce if reason.starts_with("Admin") && asked_here("PhaseState") => {
                Self::OwnRebootAtOnce
            }
            course @ (Self::Transition | Self::RebootWhenIdle) => {
                Self::of_own_reboot(node).unwrap_or(course)
            }
            course => course,
        }
    }

    /// Of a reboot that waits or runs, if it shows that the user's team asked for it.
    pub fn of_own_reboot(node: &Node) -> Option<Self> {
        let mut states = node.pending_state().into_iter().chain([node.state()]);
        if node.holding("PendingPhaseState").is_some_and(is_ours) {
            Some(Self::OwnReboot)
        } else if node.is_rebooting() && node.holding("PhaseState").is_some_and(is_ours) {
            Some(Self::OwnRebootAtOnce)
        } else {
            states.any(|state| state.contains("reconfigure")).then_some(Self::Rollout)
        }
    }

    pub fn is_intended(self) -> bool {
        use Course::*;
        matches!(self, OwnRebootAtOnce | OwnReboot | Rollout | OwnCordon | Kubectl)
    }

    pub fn waits_for_work(self) -> bool {
        use Course::*;
        matches!(
            self,
            Triage | DrainAndReboot | RebootWhenIdle | Transition | OwnReboot | Rollout | Removal
        )
    }

    /// The condition that Pooldeck left for it.
    fn stamp(self, node: &Node) -> Option<&Condition> {
        node.holding(match self {
            Self::OwnCordon => "AdminTemporaryFailure",
            Self::OwnReboot => "PendingPhaseState",
            Self::OwnRebootAtOnce => "PhaseState",
            _ => return None,
        })
    }

    pub fn requester(self, node: &Node) -> &str {
        // A Pooldeck without a sign-in calls its user "local", which names nobody.
        let user = self.stamp(node).and_then(requester).filter(|user| *user != "local");
        user.unwrap_or("Someone on your team")
    }

    pub fn owner(self) -> Owner {
        match self {
            _ if self.is_intended() => Owner::You,
            // The user is the one who can find out.
            Self::SomeonesCordon => Owner::You,
            Self::Kept => Owner::You,
            Self::AdminHold | Self::Unknown | Self::FailedReboot => Owner::Coreweave,
            _ => Owner::Nobody,
        }
    }

    pub fn in_words(self, node: &Node) -> String {
        let who = self.requester(node);
        let words = match self {
            Self::FailedReboot => &format!(
                "It did not come back from {}. Ask Support to look at it.",
                reboot_of(node)
            ),
            Self::Preemption => {
                "It is drained two minutes after the notice and gone within seven. The pool \
                 refills when capacity returns."
            }
            Self::TriageAtOnce => {
                "CKS takes it away for inspection at once. Its workloads end, and a replacement \
                 comes."
            }
            Self::DrainAndTriage => "CKS evicts its Pods and takes it away for inspection.",
            Self::RebootAtOnce => "CKS reboots it at once.",
            Self::Triage => "CKS investigates, then removes and replaces it.",
            Self::Kept => KEPT,
            Self::DrainAndReboot => "CKS waits for its workloads, then drains and reboots it.",
            Self::AdminHold => "It stays cordoned until an administrator clears it.",
            Self::Unknown => {
                "Pooldeck does not know this reason. If the cordon lasts, ask CoreWeave."
            }
            Self::FaultHold => "It stays cordoned until the fault clears.",
            Self::RebootWhenIdle => "CKS reboots it when it is idle.",
            Self::Transition => {
                "CKS will reboot or update it when its jobs end. If you uncordon it, CKS cordons \
                 it again."
            }
            Self::SomeonesCordon => {
                "A person cordoned it, on your side or CoreWeave's. Ask your team, then CoreWeave."
            }
            Self::OwnRebootAtOnce => &format!("{who} rebooted it from Pooldeck."),
            Self::OwnReboot => &format!(
                "{who} asked for a safe reboot in Pooldeck. It starts when its workloads end."
            ),
            Self::Rollout => {
                "It reboots into the pool's staged configuration once its workloads have ended."
            }
            Self::OwnCordon => &format!(
                "{who} cordoned it from Pooldeck. It stays cordoned until someone uncordons or \
                 reboots it."
            ),
            Self::Removal => "CKS is removing it from the pool.",
            Self::Kubectl => {
                "A person or a controller cordoned it with kubectl or the like. It stays cordoned \
                 until they undo that, or CKS does."
            }
        };
        words.into()
    }

    pub fn reason(self, node: &Node) -> String {
        match self {
            Self::FailedReboot => "a failed reboot".into(),
            Self::Preemption => "spot preemption".into(),
            Self::Removal => "removal".into(),
            Self::Kubectl => "kubectl cordon".into(),
            _ => Vec::from_iter(node.cordon_reasons()).join(", "),
        }
    }
}

pub(super) fn reboot_of(node: &Node) -> String {
    let task = task_of(node).or(node.label(TASK_LABEL));
    task.map_or("its reboot".into(), |task| format!("the reboot that the task {task} asked for"))
}

pub fn explain_cordon(node: &Node, pool: Option<&Pool>) -> Option<CordonStory> {
    let course = Course::of(node)?;
    let course = pool.map_or(course, |pool| course.in_pool(pool));
    let next = course.in_words(node);
    Some(CordonStory { reason: course.reason(node), owner: course.owner(), next })
}
