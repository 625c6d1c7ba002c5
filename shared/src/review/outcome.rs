//! Follows a write until CKS has answered it. Conditions from before the write are not its answer.

use crate::{
    manifest::{changed_fields, withheld::restore},
    model::{Condition, KubeEvent, Pool, Reporting},
    time::Seconds,
};
use serde_json::Value;

/// How the pool stood when the API server accepted a write.
#[apply(wire!)]
pub struct Receipt {
    pub uid: String,
    pub generation: i64,
    /// By the API server's clock.
    pub at: Seconds,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Passed,
    /// CKS has said nothing about this since the write.
    NoObjection,
    Waiting,
    Refused,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub name: &'static str,
    pub verdict: Verdict,
    pub note: String,
}

/// What has come of a write, in one word.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// Fields of the write have other values now: `spec.targetNodes: 3 → 2`.
    Overwritten(Vec<String>),
    Rejected,
    /// CKS cannot deliver every Node.
    Short,
    /// CKS has said nothing since the write, and this objection from before it stands.
    StillRejected(String),
    StillShort(String),
    UnderWay,
    /// The pool is at its target, and CKS has no objection.
    Reached,
}

/// The manifests of an edit. For a new pool, `base` is `Null`.
#[derive(Clone, Debug)]
pub struct Sent {
    base: Value,
    mine: Value,
    /// As the API server stores it, which a default or a webhook can make differ from `mine`.
    stored: Value,
}

impl Sent {
    pub fn new(base: Value, mine: Value, stored: Value) -> Self {
        Self { base, mine, stored }
    }

    fn overwritten_in(&self, live: &Value) -> Vec<String> {
        let written = |manifest| only_changed(&self.base, &self.mine, manifest);
        // A value that is withheld from this user is not known to differ.
        let live = restore(live, &self.stored);
        changed_fields(&written(&self.stored), &written(&live))
    }
}

/// Those fields of `manifest` in which `base` and `mine` differ.
fn only_changed(base: &Value, mine: &Value, manifest: &Value) -> Value {
    if base == mine {
        return Value::Null;
    }
    let maps: Vec<_> = [base, mine].into_iter().filter_map(Value::as_object).collect();
    if maps.is_empty() {
        return manifest.clone();
    }
    let keys = maps.into_iter().flat_map(|map| map.keys());
    keys.map(|key| (key.clone(), only_changed(&base[key], &mine[key], &manifest[key]))).collect()
}

/// `pool` and `manifest` are the live pool, which has the receipt's uid.
pub fn standing(
    receipt: &Receipt,
    sent: &Sent,
    pool: &Pool,
    manifest: &Value,
    events: &[KubeEvent],
) -> Standing {
    if pool.generation < receipt.generation {
        return Standing::UnderWay;
    }
    // Only a later generation proves that a difference is not just a watch that lags.
    if pool.generation > receipt.generation {
        let overwritten = sent.overwritten_in(manifest);
        if !overwritten.is_empty() {
            return Standing::Overwritten(overwritten);
        }
    }
    let objection = |kind| {
        let condition = pool.status.condition(kind)?;
        (judge(condition, pool) == Verdict::Refused).then(|| in_words(condition))
    };
    let answered = is_answered(receipt, pool, events);
    if let Some(why) = objection("Validated") {
        return if answered { Standing::Rejected } else { Standing::StillRejected(why) };
    }
    let is_counted = pool.status.reporting != Reporting::Unreadable;
    match objection("Quota").or_else(|| objection("Capacity")) {
        Some(_) if answered => Standing::Short,
        _ if is_counted && pool.is_at_target() => Standing::Reached,
        Some(why) => Standing::StillShort(why),
        None => Standing::UnderWay,
    }
}

fn in_words(condition: &Condition) -> String {
    format!("{}. {}", condition.reason, condition.message)
}

/// Accepted, validated, quota, capacity, at target.
pub fn follow(receipt: &Receipt, pool: &Pool, events: &[KubeEvent]) -> Vec<Stage> {
    let accepted = Stage {
        name: "Accepted",
        verdict: Verdict::Passed,
        note: "The API server has saved it.".into(),
    };
    let stages = [
        ("Validated", "Validated"),
        ("Quota", "Quota"),
        ("Capacity", "Capacity"),
        ("At target", "AtTarget"),
    ];
    let arrived = pool.uid == receipt.uid && pool.generation >= receipt.generation;
    let answered = arrived && is_answered(receipt, pool, events);
    let stage = |(name, kind)| {
        let condition = pool.status.condition(kind).filter(|_| answered);
        let (verdict, note) = match condition.map(|condition| (judge(condition, pool), condition)) {
            Some((verdict, _)) if kind == "AtTarget" => {
                (verdict, format!("{} of {} Nodes", pool.status.current, pool.spec.target()))
            }
            Some((Verdict::Passed, condition)) => (Verdict::Passed, condition.reason.to_string()),
            Some((verdict, condition)) => (verdict, in_words(condition)),
            None => (Verdict::NoObjection, "CKS has reported no problem so far".into()),
        };
        Stage { name, verdict, note }
    };
    [accepted].into_iter().chain(stages.map(stage)).collect()
}

fn is_answered(receipt: &Receipt, pool: &Pool, events: &[KubeEvent]) -> bool {
    if let Some(observed) = pool.status.observed_generation {
        return observed >= receipt.generation;
    }
    let moved = |now: &Condition| {
        !receipt
            .conditions
            .iter()
            .any(|was| (&was.kind, &was.reason, was.since) == (&now.kind, &now.reason, now.since))
    };
    // An event within the write's own second may have come before it.
    pool.status.conditions.iter().any(moved) || events.iter().any(|event| event.at > receipt.at)
}

fn judge(condition: &Condition, pool: &Pool) -> Verdict {
    match &*condition.reason {
        "TargetMet" if !pool.is_at_target() => Verdict::Waiting,
        "Valid" | "Under" | "Sufficient" | "TargetMet" => Verdict::Passed,
        "Invalid"
        | "InternalError"
        | "Over"
        | "NotSet"
        | "PartialNodeAffinity"
        | "NoneAvailableNodeAffinity" => Verdict::Refused,
        _ => Verdict::Waiting,
    }
}
