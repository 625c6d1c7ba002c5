//! One consequence of a change, and those that several kinds of change share.

use super::{Code, Machine, Tenant};
use crate::{
    model::{Level, by_name, by_workload, largest_runs},
    text::{count, count_verb},
    time::Seconds,
};
use std::collections::BTreeSet;

pub const SUBSTRATE_WARNING: &str = "Fuzzball workflows run inside DaemonSet Pods, which CKS does \
     not count, so such a Node may be busy though it looks idle.";

#[apply(wire!)]
pub struct Effect {
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub code: Code,
    /// `critical` can end running work.
    pub level: Level,
    /// How many Nodes or Pods it concerns.
    pub extent: i64,
    pub title: String,
    pub detail: String,
    pub evidence: Vec<String>,
    /// Opaque ids of the workloads that it can end. Consent covers these and no others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workloads: Option<Vec<String>>,
    /// The largest of those workloads, by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<String>,
}

impl Effect {
    pub fn new(code: Code, level: Level, extent: impl TryInto<i64>) -> Self {
        Self {
            code,
            level,
            extent: extent.try_into().unwrap_or(i64::MAX),
            title: String::new(),
            detail: String::new(),
            evidence: Vec::new(),
            workloads: None,
            runs: Vec::new(),
        }
    }

    pub(crate) fn critical(code: Code, extent: impl TryInto<i64>) -> Self {
        Self::new(code, Level::Critical, extent)
    }

    pub(crate) fn warning(code: Code, extent: impl TryInto<i64>) -> Self {
        Self::new(code, Level::Warning, extent)
    }

    pub(crate) fn info(code: Code, extent: impl TryInto<i64>) -> Self {
        Self::new(code, Level::Info, extent)
    }

    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    /// Adds lines of evidence.
    pub fn evidence(mut self, lines: Vec<String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    pub(super) fn asks_for_name(&self) -> bool {
        self.level == Level::Critical || self.code == Code::Starved
    }

    /// Shows these Pods one by one.
    pub(crate) fn naming_pods(self, tenants: &[&Tenant]) -> Self {
        let lines = by_name(tenants.iter().map(|tenant| &*tenant.pod), read_at(tenants));
        self.evidence(lines).covering(tenants)
    }

    /// Shows these Pods by their runs.
    pub(crate) fn naming_workloads(self, tenants: &[&Tenant]) -> Self {
        let lines = by_workload(tenants.iter().map(|tenant| &*tenant.pod), read_at(tenants));
        self.evidence(lines).covering(tenants)
    }

    /// Only what ends work needs consent, so only a critical effect lists workloads.
    fn covering(self, tenants: &[&Tenant]) -> Self {
        if self.level != Level::Critical {
            return self;
        }
        let ids: BTreeSet<&str> = tenants.iter().map(|tenant| &*tenant.workload_id).collect();
        let runs = largest_runs(tenants.iter().map(|tenant| &*tenant.pod));
        Self { workloads: Some(ids.into_iter().map(String::from).collect()), runs, ..self }
    }

    /// A review that showed other ids than these is no consent to it.
    pub(crate) fn consented_for(self, ids: Vec<String>) -> Self {
        Self { workloads: Some(ids), ..self }
    }

    /// Whether one of `others` already says all that this says.
    pub(super) fn is_within(&self, others: &[Self]) -> bool {
        others.iter().any(|other| {
            let at_least_as_bad = other.level <= self.level && other.extent >= self.extent;
            other.code == self.code && at_least_as_bad && other.covers_workloads_of(self)
        })
    }

    fn covers_workloads_of(&self, other: &Self) -> bool {
        let shown: BTreeSet<&String> = self.workloads.iter().flatten().collect();
        other.workloads.iter().flatten().all(|id| shown.contains(id))
    }

    /// Whether `others` has this effect, but without its workloads.
    pub(super) fn lacks_ids_in(&self, others: &[Self]) -> bool {
        let is_bare = |other: &Self| {
            other.code == self.code && other.level == self.level && other.workloads.is_none()
        };
        self.workloads.is_some() && others.iter().any(is_bare)
    }
}

fn read_at(tenants: &[&Tenant]) -> Option<Seconds> {
    tenants.first()?.read_at
}

/// `nodes` is 0 where not even their number is known.
pub fn unknown_pods(nodes: i64) -> Effect {
    let subject = if nodes == 0 { "this pool's Nodes".into() } else { count(nodes, "Node") };
    Effect::critical(Code::UnknownPods, nodes)
        .title(format!("What runs on {subject} is unknown"))
        .detail(
            "Pooldeck cannot see all of the Nodes and Pods as they are now, so it assumes that \
             every Node is busy. It may lack a permission, or still be loading them.",
        )
        // An empty list: consent given blind covers no workload that is seen later.
        .covering(&[])
}

pub fn substrate<'a>(machines: impl Iterator<Item = &'a Machine>) -> Option<Effect> {
    let mut nodes = 0;
    let mut tenants = Vec::new();
    for machine in machines {
        let found_before = tenants.len();
        tenants.extend(machine.tenants.iter().filter(|tenant| tenant.pod.substrate));
        if tenants.len() > found_before {
            nodes += 1;
        }
    }
    if nodes == 0 {
        return None;
    }
    let effect = Effect::critical(Code::Substrate, nodes)
        .title(format!("{} Fuzzball Substrate", count_verb(nodes, "Node", "runs", "run")))
        .detail(SUBSTRATE_WARNING)
        .naming_workloads(&tenants);
    Some(effect)
}
