//! A reboot or a cordon: what refuses it, and the patch that CKS documents for it.

use crate::{
    cks::{label, state, unconfirmed},
    model::{Ability, Condition, Node, TASK_LABEL, command},
    time::{Seconds, timestamp},
};
use serde_json::{Value, json};

/// Conditions merge by type, so this starts the `message` of those that Pooldeck may later
/// overwrite.
pub const MARK: &str = "[pooldeck]";

/// In characters, for the reason that is left on a Node.
pub const LONGEST_MESSAGE: usize = 200;

pub(super) const CORDON: &str = "AdminTemporaryFailure";

pub(super) const PENDING: &str = "PendingPhaseState";

pub fn is_ours(condition: &Condition) -> bool {
    let Some(message) = condition.message.strip_prefix(MARK) else { return false };
    // Whoever sets a condition that we cleared may leave our message in it.
    let cleared = [NodeAction::CancelReboot, NodeAction::Uncordon]
        .iter()
        .any(|action| message.trim_start().starts_with(action.name()));
    !(cleared && condition.is_true())
}

/// The user who set this condition through Pooldeck, unless the message is withheld.
pub(crate) fn requester(condition: &Condition) -> Option<&str> {
    let message = condition.message.strip_prefix(MARK)?.trim_start();
    let rest = NodeAction::ALL.iter().find_map(|action| message.strip_prefix(action.name()))?;
    let rest = rest.strip_prefix(" by ")?;
    Some(rest.split_once(". ").map_or(rest.trim_end_matches('.'), |(user, _)| user))
}

#[apply(wire!)]
#[derive(Copy)]
pub enum NodeAction {
    SafeReboot,
    ImmediateReboot,
    CancelReboot,
    Cordon,
    Uncordon,
}

impl NodeAction {
    pub const ALL: [Self; 5] =
        [Self::SafeReboot, Self::ImmediateReboot, Self::CancelReboot, Self::Cordon, Self::Uncordon];

    pub fn ability(self) -> Ability {
        if self == Self::ImmediateReboot { Ability::RebootNow } else { Ability::TendNodes }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::SafeReboot => "Safe reboot",
            Self::ImmediateReboot => "Immediate reboot",
            Self::CancelReboot => "Cancel reboot",
            Self::Cordon => "Cordon",
            Self::Uncordon => "Uncordon",
        }
    }

    pub fn reboots(self) -> bool {
        matches!(self, Self::SafeReboot | Self::ImmediateReboot)
    }

    pub fn refusal(self, node: &Node) -> Option<String> {
        let phase = node.condition("PhaseState").map_or("unknown", |phase| &phase.reason);
        if phase != state::PRODUCTION {
            return Some(format!("Its state is {phase}, not production."));
        }
        let held = node.holding(self.request().condition).filter(|_| self != Self::ImmediateReboot);
        // A cancel whose second write failed has left the label behind, and may be run again.
        let half_cancelled =
            node.pending_state().is_some() && node.condition(PENDING).is_some_and(is_ours);
        match (self, held) {
            (_, Some(held)) if !is_ours(held) => {
                Some(format!("Pooldeck did not set {held}. It may be CoreWeave's."))
            }
            (Self::SafeReboot, Some(_)) => Some("A reboot is already pending.".into()),
            (Self::Cordon, Some(held)) => Some(format!(
                "It is already cordoned, and keeps its reason: “{}”. Uncordon it first to give \
                 another.",
                held.reason
            )),
            (Self::CancelReboot, None) if !half_cancelled => Some("No reboot is pending.".into()),
            // A task's own mark can outlast its condition, which a reboot clears.
            (Self::Uncordon, None) if node.label(TASK_LABEL).is_some() => None,
            (Self::Uncordon, None) if node.cordoned && node.cordon_reason.is_none() => {
                Some(format!(
                    "Pooldeck did not cordon it. If it was cordoned with kubectl, run: kubectl \
                 uncordon {}",
                    node.name
                ))
            }
            (Self::Uncordon, None) if node.cordoned => {
                Some("Pooldeck did not cordon it. Its page says who did.".into())
            }
            (Self::Uncordon, None) => Some("It is not cordoned.".into()),
            _ => None,
        }
    }

    fn request(self) -> Request {
        let (condition, status, reason) = match self {
            Self::SafeReboot => (PENDING, "True", Some(state::POWER_RESET)),
            Self::ImmediateReboot => ("PhaseState", "True", Some(state::POWER_RESET)),
            Self::CancelReboot => (PENDING, "False", Some(state::NONE)),
            Self::Cordon => (CORDON, "True", None),
            Self::Uncordon => (CORDON, unconfirmed::UNCORDON_STATUS, None),
        };
        Request { condition, status, reason }
    }

    /// A strategic merge patch for `nodes/status`. As a JSON merge patch it would wipe every other
    /// condition.
    pub fn status_patch(self, user: &str, reason: &str, now: Seconds) -> Value {
        let request = self.request();
        let free_text = if reason.is_empty() { self.name() } else { reason };
        let message = format!("{MARK} {} by {user}. {reason}", self.name());
        json!({ "status": { "conditions": [{
            "type": request.condition,
            "status": request.status,
            "reason": request.reason.unwrap_or(free_text),
            "message": message.trim_end(),
            "lastHeartbeatTime": timestamp(now),
            "lastTransitionTime": timestamp(now),
        }] } })
    }

    /// The second write, to the Node itself.
    pub fn node_patch(self) -> Option<Value> {
        (self == Self::CancelReboot)
            .then(|| json!({ "metadata": { "labels": { label::PENDING_STATE: state::NONE } } }))
    }

    /// The second write, for the Node as the first has left it. A task's cordon reaches the
    /// scheduler at once by it, without waiting for CKS.
    pub fn second_write(self, node: &Node, task: Option<&str>) -> Option<Value> {
        let is_marked = node.label(TASK_LABEL).is_some();
        let mark = |task: Option<&str>| json!({ "metadata": { "labels": { TASK_LABEL: task } } });
        match (self, task) {
            (Self::Cordon, Some(task)) if !node.cordoned || is_marked => {
                let mut patch = mark(Some(task));
                patch["spec"]["unschedulable"] = true.into();
                Some(patch)
            }
            (Self::Uncordon, _) if is_marked => {
                let mut patch = mark(None);
                // CKS may have cordoned it since for a reason of its own, and that stays.
                let is_kept_out = node.is_preempted()
                    || node.is_rebooting()
                    || node.holding("CWNodeRemoval").is_some()
                    || node.cordon_reasons().any(|reason| reason != CORDON);
                if !is_kept_out {
                    patch["spec"]["unschedulable"] = Value::Null;
                }
                Some(patch)
            }
            _ => self.node_patch(),
        }
    }

    /// The same writes from a terminal. Empty without Nodes: kubectl would not refuse those that
    /// Pooldeck does.
    pub fn kubectl(self, context: &str, nodes: &[String], status_patch: &Value) -> String {
        if nodes.is_empty() {
            return String::new();
        }
        let line = |subresource: &[&str], patch: &Value| {
            let patch = patch.to_string();
            let mut words = vec!["kubectl", "--context", context, "patch", "node"];
            words.extend(nodes.iter().map(String::as_str));
            words.extend(["--type", "strategic"]);
            words.extend(subresource);
            words.extend(["--patch", &patch]);
            command::shell(words)
        };
        let mut lines = vec![line(&["--subresource", "status"], status_patch)];
        lines.extend(self.node_patch().map(|patch| line(&[], &patch)));
        lines.join("\n")
    }

    /// The Node as it will look once this action has reached it.
    ///
    /// Limits count the Nodes that other requests have claimed but not yet patched. An action that
    /// frees a Node changes nothing here, because it may still fail.
    pub fn claim(self, node: &Node) -> Node {
        match self {
            Self::CancelReboot | Self::Uncordon => node.clone(),
            Self::SafeReboot | Self::ImmediateReboot | Self::Cordon => {
                let request = self.request();
                holding(node, request.condition, request.reason.unwrap_or(self.name()))
            }
        }
    }
}

/// The Node as it will look once `cwic` has asked for its reconfigure reboot.
pub fn claim_for_reconfigure(node: &Node) -> Node {
    holding(node, PENDING, state::RECONFIGURE)
}

pub(super) fn holding(node: &Node, kind: &str, reason: &str) -> Node {
    let mut node = node.clone();
    node.conditions.retain(|condition| condition.kind != kind);
    node.conditions.push(Condition {
        kind: kind.into(),
        status: "True".into(),
        reason: reason.into(),
        message: MARK.into(),
        since: None,
    });
    node
}

/// What to type to confirm an action on these Nodes.
pub fn confirm_word(nodes: &[String]) -> String {
    if let [only] = nodes { only.clone() } else { format!("{} nodes", nodes.len()) }
}

/// The Node condition by which CKS is asked for an action.
struct Request {
    condition: &'static str,
    status: &'static str,
    /// `None` where the reason is the user's own text.
    reason: Option<&'static str>,
}
