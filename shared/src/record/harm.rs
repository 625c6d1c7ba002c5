//! The runs that a change of a pool has ended.

use super::{Acknowledged, Change, PoolState};
use crate::{
    model::{Host, Pod, Spec},
    time::Seconds,
};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The runs that a change can end, as they stood at its moment. A run that someone had stopped
/// beforehand is not among them. It is a part of a track, and so a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exposure {
    /// Those that a Node can be taken from.
    pub to_removal: BTreeSet<String>,
    /// Those that a new taint or label can put off a Node, each with those Nodes.
    pub to_eviction: BTreeMap<String, BTreeSet<String>>,
}

impl Exposure {
    /// `after` is `None` for a pool that is gone. `hosts` is asked only for a change that can end work.
    pub fn of(
        before: &PoolState,
        after: Option<&PoolState>,
        hosts: impl FnOnce() -> Vec<Host>,
    ) -> Self {
        let (removes, mut exposure) = (before.removal_by(after), Self::default());
        let new = after.unwrap_or(before);
        let [old_taints, mut taints] = [before, new].map(|it| Spec::of(&it.manifest).taints);
        taints.retain(|taint| taint.evicts() && !old_taints.contains(taint));
        let relabels = before.manifest["spec"]["nodeLabels"] != new.manifest["spec"]["nodeLabels"];
        if removes.is_none() && taints.is_empty() && !relabels {
            return exposure;
        }
        let is_evicted = |pod: &Pod| {
            (relabels && pod.is_daemon()) || taints.iter().any(|taint| !pod.survives(taint))
        };
        for host in hosts() {
            for pod in host.pods().filter(|pod| pod.is_member()) {
                if removes.is_some_and(|takes_busy| takes_busy || !pod.keeps_active()) {
                    exposure.to_removal.insert(pod.workload());
                }
                if is_evicted(pod) {
                    let nodes = exposure.to_eviction.entry(pod.workload()).or_default();
                    nodes.insert(host.node.name.to_string());
                }
            }
        }
        exposure
    }
}

/// A delete, or a change that has ended runs, whoever made it. It is stored as JSON: a field keeps
/// its name, and a new one needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Harm {
    /// The change's.
    pub id: String,
    pub at: Seconds,
    /// The pool's key.
    pub pool: String,
    pub unseen: bool,
    pub ended: BTreeSet<String>,
}

impl Harm {
    /// It is never 0, and grows with each run, which opens the incident again.
    pub fn extent(&self) -> i64 {
        1 + self.ended.len() as i64
    }
}

/// One that was not made through Pooldeck.
#[derive(Clone)]
pub struct HarmfulChange {
    pub harm: Harm,
    pub change: Change,
    pub acknowledged: Option<Acknowledged>,
}
