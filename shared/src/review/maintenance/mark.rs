//! Holds, and cordons that are put back: what refuses them, and their patches.

use super::{Mandate, action::CORDON, is_ours, mandate::task_in};
use crate::{
    json::items,
    model::{HOLD_KEY, Hold, Node, TASK_LABEL},
    text::count,
    time::{Seconds, timestamp},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A person's cordon, as a task found it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Cordon {
    /// It was set in Pooldeck.
    WithReason { reason: String, message: String },
    /// It was set with kubectl or the like.
    Unschedulable,
}

impl Cordon {
    pub fn of(node: &Node) -> Option<Self> {
        if let Some(own) = node.holding(CORDON).filter(|cordon| is_ours(cordon)) {
            return Some(Self::WithReason {
                reason: own.reason.to_string(),
                message: own.message.to_string(),
            });
        }
        let is_cks_s = node.cordon_reason.is_some() || node.is_preempted() || node.is_rebooting();
        (node.cordoned && !is_cks_s && node.label(TASK_LABEL).is_none())
            .then_some(Self::Unschedulable)
    }

    pub fn is_of_a_task(&self) -> bool {
        matches!(self, Self::WithReason { reason, .. } if task_in(reason).is_some())
    }

    pub fn is_missing_from(&self, node: &Node) -> bool {
        match self {
            Self::WithReason { .. } => node.holding(CORDON).is_none(),
            Self::Unschedulable => !node.cordoned,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mark {
    Hold(Hold),
    Release,
    PutBack(Cordon),
}

impl Mark {
    /// `mandate` is that of the task that asks, if one does.
    pub fn refusal(&self, node: &Node, mandate: Option<&Mandate>) -> Option<&'static str> {
        let is_anothers = node.hold.is_some() && mandate.is_some_and(|it| !it.has_hold_on(node));
        match self {
            Self::Hold(_) if is_anothers => Some("It is held already. Lift that hold first."),
            Self::Release if is_anothers => Some("It no longer has this task's hold."),
            Self::Release if node.hold.is_none() && mandate.is_none() => Some("It is not held."),
            Self::PutBack(_) if node.holding(CORDON).is_some() && !mandate?.holds(node) => {
                Some("Someone has cordoned it anew.")
            }
            _ => None,
        }
    }

    /// A strategic merge patch for the Node itself. A patch replaces all taints, so it needs them
    /// as they are in `spec`.
    pub fn patch(&self, spec: &Value) -> Value {
        let mut taints = items(&spec["taints"]).to_vec();
        taints.retain(|taint| taint["key"] != HOLD_KEY);
        let note = match self {
            Self::Hold(hold) => Some(json!(hold).to_string()),
            Self::Release => None,
            // With a reason, it is CKS's to lift from now on.
            Self::PutBack(cordon) => {
                let mut patch = json!({ "metadata": { "labels": { TASK_LABEL: null } } });
                if *cordon == Cordon::Unschedulable {
                    patch["spec"]["unschedulable"] = true.into();
                }
                return patch;
            }
        };
        taints.extend(
            note.is_some()
                .then(|| json!({ "key": HOLD_KEY, "value": "true", "effect": "NoSchedule" })),
        );
        json!({ "metadata": { "annotations": { HOLD_KEY: note } }, "spec": { "taints": taints } })
    }

    /// The same for `nodes/status`, which comes second.
    pub fn status_patch(&self, now: Seconds) -> Option<Value> {
        let Self::PutBack(Cordon::WithReason { reason, message }) = self else { return None };
        let condition = json!({
            "type": CORDON,
            "status": "True",
            "reason": reason,
            "message": message,
            "lastHeartbeatTime": timestamp(now),
            "lastTransitionTime": timestamp(now),
        });
        Some(json!({ "status": { "conditions": [condition] } }))
    }
}

/// Whether a pool may have so many Nodes kept out.
pub fn check_holds(pool: &str, held: usize, most: usize) -> Result<(), String> {
    if held <= most {
        return Ok(());
    }
    Err(format!(
        "That makes {} in {pool}, and the setting limits.heldNodes allows {most}. Lift a hold, or ask \
         Support to replace one of them.",
        count(held, "held Node")
    ))
}
