//! Free text, as someone who may not list Pods gets it.
//!
//! It can name a Pod that is long gone, so it cannot be cleaned, only withheld as a class. What
//! stays is what Kubernetes selects by (names, labels and taints), and codes, which no Pod can be
//! called. The rules read only those, so they judge a withheld object as they do the whole one.

use crate::{
    cks::label,
    model::{Condition, Hold, KubeEvent, Node, Pool, Revision, ScheduleState, ScheduleStatus},
    review::maintenance::{MARK, is_ours},
    text::{Text, is_code},
};
use std::net::IpAddr;

pub use crate::manifest::withheld::WITHHELD;

/// The words that CKS's states are made of.
const STATE_WORDS: [&str; 10] = [
    "production",
    "reboot",
    "fail",
    "collect",
    "powercycle",
    "powerreset",
    "reconfigure",
    "test",
    "triage",
    "none",
];
/// The one phrase of a message that a diagnosis reads.
const NO_CONFIGURATION: &str = "unable to create configuration";
/// Its reason is whatever the person who cordoned the Node typed.
const CORDON: &str = "AdminTemporaryFailure";

/// What stands for `text`. Where nothing was said, nothing is withheld.
pub fn text(text: &str) -> &'static str {
    if text.is_empty() { "" } else { WITHHELD }
}

pub(crate) fn code(code: &str) -> &str {
    if is_code(code) { code } else { text(code) }
}

/// A version stays if it looks like one.
pub fn version(version: &str) -> &str {
    let number = version.strip_prefix('v').unwrap_or(version);
    let is_version = number.starts_with(|first: char| first.is_ascii_digit()) && is_word(number);
    if is_version || ["latest", "unknown"].contains(&version) { version } else { text(version) }
}

fn is_word(text: &str) -> bool {
    text.chars().all(|each| each.is_ascii_alphanumeric() || "._+-".contains(each))
}

/// A state that we do not know keeps the words that we do, since they say what kind it is.
fn state(state: &str) -> String {
    if state.is_empty() || is_code(state) {
        return state.into();
    }
    let mut words: Vec<&str> = Vec::new();
    for word in state.split('-') {
        let shown = if STATE_WORDS.contains(&word) { word } else { WITHHELD };
        if words.last() != Some(&shown) {
            words.push(shown);
        }
    }
    let shown = words.join("-");
    let is_reboot = crate::cks::state::is_reboot;
    if is_reboot(state) && !is_reboot(&shown) { format!("reboot-{shown}") } else { shown }
}

/// CKS joins several reasons with commas.
fn cordon_reason(reasons: &str) -> String {
    let is_known = |reason: &&str| is_code(reason.trim());
    let parts: Vec<&str> = reasons.split(',').collect();
    if parts.iter().all(is_known) {
        return reasons.into();
    }
    // A word between the commas of a sentence is no code, so only this one is looked for.
    let needs_triage = parts.iter().any(|part| part.trim() == "NeedsTriage");
    // These prefixes tell a planned cordon from a fault.
    let planned = ["Admin", "NLCC"].into_iter().find(|prefix| reasons.starts_with(prefix));
    let withheld = planned.map_or(WITHHELD.into(), |prefix| format!("{prefix}… {WITHHELD}"));
    if needs_triage { format!("{withheld},NeedsTriage") } else { withheld }
}

pub fn condition(condition: &Condition) -> Condition {
    let Condition { kind, status, reason, message, since } = condition;
    // A type may have a domain, as in `example.com/Healthy`.
    let (domain, name) = kind.split_once('/').unwrap_or(("", kind));
    let is_type = is_word(domain) && is_code(name);
    let reason = match &**kind {
        // Short, because the message beside it says why.
        CORDON if !reason.is_empty() => "(hidden)".into(),
        "PhaseState" | "PendingPhaseState" => state(reason),
        _ => code(reason).into(),
    };
    let message = if is_ours(condition) {
        format!("{MARK} {WITHHELD}")
    } else if message.to_lowercase().contains(NO_CONFIGURATION) {
        format!("{NO_CONFIGURATION} {WITHHELD}")
    } else {
        text(message).into()
    };
    Condition {
        kind: if is_type { kind.clone() } else { text(kind).into() },
        status: code(status).into(),
        reason: reason.as_str().into(),
        message: message.as_str().into(),
        since: *since,
    }
}

pub fn node(node: &Node) -> Node {
    // No `..`, so that whoever adds a field has to decide about it.
    let Node {
        name,
        uid,
        ip,
        created,
        labels,
        taints,
        conditions,
        cordoned,
        cordon_reason: reasons,
        hold,
        kubelet,
        allocatable,
        other_resources,
    } = node;
    // These two repeat a condition's reason.
    let shown_label = |(key, value): &(Text, Text)| match &**key {
        label::STATE | label::PENDING_STATE => (key.clone(), state(value).as_str().into()),
        _ => (key.clone(), value.clone()),
    };
    Node {
        name: name.clone(),
        uid: uid.clone(),
        hold: hold.as_deref().map(|it| {
            Hold {
                task: code(&it.task).into(),
                by: text(&it.by).into(),
                why: text(&it.why).into(),
                ..*it
            }
            .into()
        }),
        ip: if ip.parse::<IpAddr>().is_ok() { ip.clone() } else { text(ip).into() },
        created: *created,
        labels: labels.iter().map(shown_label).collect(),
        taints: taints.clone(),
        conditions: conditions.iter().map(condition).collect(),
        cordoned: *cordoned,
        cordon_reason: reasons.as_ref().map(|reasons| cordon_reason(reasons).as_str().into()),
        kubelet: version(kubelet).into(),
        allocatable: *allocatable,
        other_resources: other_resources.clone(),
    }
}

pub fn pool(mut pool: Pool) -> Pool {
    let status = &mut pool.status;
    status.conditions = status.conditions.iter().map(condition).collect();
    status.revisions.iter_mut().chain(&mut status.pending).for_each(withhold_remarks);
    pool
}

/// It can quote a field manager, or the cluster's refusal.
pub fn schedule(status: &ScheduleStatus) -> ScheduleStatus {
    let is_own = matches!(status.state, ScheduleState::Off | ScheduleState::Following);
    ScheduleStatus { text: if is_own { &status.text } else { WITHHELD }.into(), ..*status }
}

/// Only lines such as `NCore Version: 2.26.0` stay.
fn withhold_remarks(revision: &mut Revision) {
    for line in &mut revision.summary {
        let is_version = line
            .split_once(": ")
            .is_some_and(|(name, number)| name.split(' ').all(is_code) && is_word(number.trim()));
        if !is_version {
            // A colon would make it read as a version.
            *line = WITHHELD.replace(':', ",");
        }
    }
}

pub fn event(event: &KubeEvent) -> KubeEvent {
    KubeEvent {
        reason: code(&event.reason).into(),
        message: text(&event.message).into(),
        ..event.clone()
    }
}
