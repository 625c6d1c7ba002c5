//! A Node, cut down to what Pooldeck shows. Heartbeats are left out, so they change nothing.

use crate::{
    cks::{POOL_CONDITIONS, label, state, unconfirmed},
    json,
    model::{
        hold::{HOLD_KEY, Hold},
        resources::{Resources, is_gpu_share},
        tier::Tier,
    },
    text::Text,
    time::Seconds,
};
use serde_json::Value;
use std::fmt;

/// Rollouts pass over a Node with this label.
pub const SET_ASIDE_LABEL: &str = "pooldeck.dev/set-aside";
/// The task that made the Node unschedulable. Pooldeck lifts that only where it finds this label.
pub const TASK_LABEL: &str = "pooldeck.dev/task";

#[apply(wire!)]
#[derive(Default)]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: Text,
    pub status: Text,
    pub reason: Text,
    pub message: Text,
    pub since: Option<Seconds>,
}

impl Condition {
    pub fn of(condition: &Value) -> Self {
        let [kind, status, reason, message] =
            ["type", "status", "reason", "message"].map(|key| text(&condition[key]));
        Self { kind, status, reason, message, since: json::time(&condition["lastTransitionTime"]) }
    }

    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    /// Whether a pool's condition needs no look. One that we do not know does.
    pub fn is_fine_for_pool(&self) -> bool {
        let is_off = self.reason == "DisabledByUser" || self.reason.starts_with("Unsupported");
        // The first of a condition's reasons is the healthy one.
        let is_healthy =
            |(kind, reasons): &(&str, &[&str])| self.kind == *kind && self.reason == reasons[0];
        POOL_CONDITIONS.iter().any(is_healthy) || (self.kind == "PrefillEnabled" && is_off)
    }

    /// The same for a Node's, most of which name a trouble that it does not have.
    pub fn is_fine_for_node(&self) -> bool {
        match &*self.kind {
            "Ready" | "CWRegistered" => self.is_true(),
            "PhaseState" => self.reason == state::PRODUCTION,
            "CWActive" | "SlurmRunning" => self.status != "Unknown",
            _ => self.status == "False",
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            self.kind,
            if self.reason.is_empty() { &self.status } else { &self.reason }
        )?;
        if self.message.is_empty() { Ok(()) } else { write!(f, " ({})", self.message) }
    }
}

#[apply(wire!)]
#[derive(Default, Eq, Hash)]
#[serde(default)]
pub struct Taint {
    pub key: Text,
    pub value: Text,
    pub effect: Text,
}

impl Taint {
    pub fn of(taint: &Value) -> Self {
        Self {
            key: text(&taint["key"]),
            value: text(&taint["value"]),
            effect: text(&taint["effect"]),
        }
    }

    pub fn evicts(&self) -> bool {
        self.effect == "NoExecute"
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}{}{}:{}",
            self.key,
            if self.value.is_empty() { "" } else { "=" },
            self.value,
            self.effect
        )
    }
}

fn text(value: &Value) -> Text {
    value.as_str().unwrap_or_default().into()
}

#[apply(wire!)]
#[derive(Default)]
pub struct Node {
    pub name: Text,
    #[serde(skip)]
    pub uid: Text,
    pub ip: Text,
    pub created: Option<Seconds>,
    /// Sorted by key.
    pub labels: Vec<(Text, Text)>,
    pub taints: Vec<Taint>,
    pub conditions: Vec<Condition>,
    pub cordoned: bool,
    pub cordon_reason: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Box<Hold>>,
    pub kubelet: Text,
    pub allocatable: Resources,
    /// What else it offers, such as `pods` and `rdma/ib`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_resources: Vec<(Text, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SlurmHold {
    NotResponding,
    Drained,
}

impl SlurmHold {
    pub fn word(self) -> &'static str {
        match self {
            Self::NotResponding => "not responding",
            Self::Drained => "drained",
        }
    }
}

impl Node {
    pub fn label(&self, key: &str) -> Option<&str> {
        let index = self.labels.binary_search_by(|(known, _)| (**known).cmp(key)).ok()?;
        Some(&self.labels[index].1)
    }

    /// The label's value, unless it is empty. CPU Nodes carry the GPU and fabric labels so.
    pub fn filled_label(&self, key: &str) -> Option<&str> {
        self.label(key).filter(|value| !value.is_empty())
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == kind)
    }

    /// The condition, if it is True.
    pub fn holding(&self, kind: &str) -> Option<&Condition> {
        self.condition(kind).filter(|condition| condition.is_true())
    }

    /// `None` when the condition is missing or Unknown.
    pub fn flag(&self, kind: &str) -> Option<bool> {
        self.condition(kind)
            .filter(|condition| condition.status != "Unknown")
            .map(Condition::is_true)
    }

    pub fn is_ready(&self) -> bool {
        self.holding("Ready").is_some()
    }

    pub fn instance_type(&self) -> &str {
        let labels = [label::TYPE, label::KUBERNETES_TYPE];
        labels.into_iter().find_map(|key| self.filled_label(key)).unwrap_or_default()
    }

    pub fn state(&self) -> &str {
        self.condition("PhaseState")
            .map(|phase| &*phase.reason)
            .or(self.label(label::STATE))
            .unwrap_or_default()
    }

    pub fn pending_state(&self) -> Option<&str> {
        let pending = self.holding("PendingPhaseState").map(|pending| &*pending.reason);
        pending
            .or(self.label(label::PENDING_STATE))
            .filter(|pending| !["", state::NONE].contains(pending))
    }

    /// A reboot is waiting or running.
    pub fn is_rebooting(&self) -> bool {
        state::is_reboot(self.state()) || self.pending_state().is_some_and(state::is_reboot)
    }

    pub fn is_unavailable(&self) -> bool {
        self.cordoned
            || !self.is_ready()
            || self.is_rebooting()
            || self.holding("AdminTemporaryFailure").is_some()
    }

    /// Why Slurm gives it no jobs. The message is Slurm's own reason.
    pub fn slurm_hold(&self) -> Option<(SlurmHold, &Condition)> {
        let holds = [
            (SlurmHold::NotResponding, "SlurmNotResponding"),
            (SlurmHold::Drained, "SlurmDrain"),
            (SlurmHold::Drained, "SlurmCordon"),
        ];
        holds.into_iter().find_map(|(hold, kind)| Some((hold, self.holding(kind)?)))
    }

    /// It takes no new work, by CKS's word, by Slurm's, or by a hold.
    pub fn is_out_of_service(&self) -> bool {
        self.is_unavailable()
            || state::is_failure(self.state())
            || self.slurm_hold().is_some()
            || self.hold.is_some()
    }

    pub fn cordon_reasons(&self) -> impl Iterator<Item = &str> + Clone {
        split_reasons(self.cordon_reason.as_deref().unwrap_or_default())
    }

    pub fn is_set_aside(&self) -> bool {
        self.label(SET_ASIDE_LABEL).is_some()
    }

    /// As it would be without its hold.
    pub fn released(&self) -> Self {
        let taints = self.taints.iter().filter(|taint| taint.key != HOLD_KEY).cloned().collect();
        Self { taints, hold: None, ..self.clone() }
    }

    /// It is held for being suspect, and not for a moment to make room.
    pub fn is_kept_out(&self) -> bool {
        self.hold.as_ref().is_some_and(|hold| !hold.makes_room)
    }

    /// A rollout leaves it alone.
    pub fn is_passed_over(&self) -> bool {
        self.is_set_aside() || self.is_kept_out()
    }

    pub fn is_preempted(&self) -> bool {
        self.label(label::PREEMPTION) == Some("true")
    }

    pub fn fabric(&self) -> Option<&str> {
        self.domain(Tier::Fabric)
    }

    pub fn domain(&self, tier: Tier) -> Option<&str> {
        tier.keys().into_iter().find_map(|key| self.filled_label(key))
    }

    /// How many of its `installed` GPUs it does not offer. One that is split by MIG offers them
    /// under other names, and one that offers nothing at all has yet to report.
    pub fn missing_gpus(&self, installed: i64) -> i64 {
        let is_split = self.other_resources.iter().any(|(name, _)| is_gpu_share(name));
        let has_reported = self.allocatable != Resources::default();
        if has_reported && !is_split { (installed - self.allocatable.gpus).max(0) } else { 0 }
    }

    /// The speed of its link and the expected one, if it is slower.
    pub fn slow_link(&self) -> Option<[&str; 2]> {
        let read = |keys: [&str; 2]| Some([self.label(keys[0])?, self.label(keys[1])?]);
        let speeds = label::SPEEDS.into_iter().find_map(read);
        speeds.filter(|[current, expected]| unconfirmed::is_slower(current, expected))
    }

    /// The NVL72 rack that it is part of.
    pub fn nvlink_domain(&self) -> Option<&str> {
        self.filled_label(label::NVLINK_DOMAIN)
    }

    pub fn rack(&self) -> Option<&str> {
        self.nvlink_domain().or(self.filled_label(label::RACK))
    }

    /// CKS has failed it, or cordoned it for something other than a person's wish or a planned
    /// step.
    pub fn has_fault(&self) -> bool {
        let planned = |reason: &str| reason.starts_with("Admin") || reason.starts_with("NLCC");
        state::is_failure(self.state()) || (self.cordoned && !self.cordon_reasons().all(planned))
    }

    pub fn has_link_fault(&self) -> bool {
        self.cordoned && self.cordon_reasons().any(|reason| reason == "InfiniBandLinkFault")
    }
}

/// CKS lists the reasons for a cordon with commas.
pub(crate) fn split_reasons(list: &str) -> impl Iterator<Item = &str> + Clone {
    list.split(',').map(str::trim).filter(|reason| !reason.is_empty())
}
