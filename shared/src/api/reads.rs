//! The answers to requests that change nothing.

use super::Sources;
use crate::{
    api::{
        ProposedPool,
        rows::{Headline, Health, NodeRow, PoolRow},
    },
    findings::{Finding, Level, Owner},
    model::{Ability, Catalog, Denial, Exception, PriceList, reason_denied},
    record::Incident,
    tasks::TaskRow,
};
use std::{collections::BTreeSet, sync::Arc};

#[apply(wire!)]
pub struct Session {
    pub user: String,
    pub can_sign_out: bool,
    pub demo: bool,
    pub clusters: Vec<String>,
    pub catalog: Catalog,
    pub prices: PriceList,
    /// The names of those that a task can keep to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<String>,
}

#[apply(wire!)]
#[derive(Default)]
pub struct ClusterInfo {
    /// Where new pools go, if pools are namespaced.
    pub namespace: Option<String>,
    /// What may not be done in that namespace, to a pool that has no exception.
    pub denials: Vec<Denial>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exceptions: Vec<Exception>,
    /// Whether Pooldeck runs `cwic` itself, rather than showing the command.
    pub runs_cwic: bool,
    pub keeps_history: bool,
    /// The repository that changes can be proposed to, if the settings name one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// Proposing takes no permission. Otherwise it takes that to edit the pool, or to create it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub anyone_may_propose: bool,
    /// The pools that an open pull request would create. Only with `proposed=true`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proposed_pools: Vec<ProposedPool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    /// Those that nobody has acknowledged, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<Incident>))]
    pub incidents: Arc<Vec<Incident>>,
    /// How many more of those there are than the 30 that are listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_incidents: Option<usize>,
    /// The keys of the pools that have some of those, and none that is listed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub pools_with_unlisted_incidents: Arc<BTreeSet<String>>,
    /// The ids of the listed incidents that this user may not acknowledge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub may_not_acknowledge: Vec<String>,
    /// Those that have not ended, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<TaskRow>,
    /// Absent if the settings have no guard, and until the first look at it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<crate::guard::GuardStatus>,
    /// As `/blocked` lists them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<crate::guard::BlockedChange>,
    /// Dollars an hour for the reserved Nodes that no pool has. Those that all clusters share are
    /// the first cluster's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unused_reservations: Option<f64>,
    /// What needs attention here, and in the whole fleet.
    #[serde(default)]
    pub inbox: crate::inbox::InboxSummary,
    /// Its Availability Zone, if the API server's host name has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
}

impl ClusterInfo {
    pub fn open_incidents(&self) -> usize {
        self.incidents.len() + self.more_incidents.unwrap_or(0)
    }

    /// The titles of a pool's open incidents, as far as they are listed.
    pub fn incidents_of(&self, pool_key: &str) -> Vec<String> {
        if self.pools_with_unlisted_incidents.contains(pool_key) {
            return vec!["Nobody has acknowledged an earlier incident".into()];
        }
        let own = self.incidents.iter().filter(|incident| incident.pool == pool_key);
        own.map(Incident::title).collect()
    }

    /// Whether the user can open a pull request for a change that takes `ability`. Whoever merges
    /// it decides, so a delete takes no more than an edit.
    pub fn may_propose(&self, ability: Ability, namespace: Option<&str>, name: &str) -> bool {
        let needed = if ability == Ability::Create { ability } else { Ability::Edit };
        self.repository.is_some()
            && (self.anyone_may_propose || self.denial_on(needed, namespace, name).is_none())
    }

    /// Why the user may not do this anywhere in the cluster.
    pub fn denial(&self, ability: Ability) -> Option<String> {
        let allows = |each: &Exception| each.ability == ability && each.reason.is_none();
        reason_denied(&self.denials, ability).filter(|_| !self.exceptions.iter().any(allows))
    }

    /// Why the user may not do this to one pool or Node.
    pub fn denial_on(
        &self,
        ability: Ability,
        namespace: Option<&str>,
        name: &str,
    ) -> Option<String> {
        let exception = |name: Option<&str>| {
            self.exceptions.iter().find(|each| {
                each.ability == ability
                    && each.namespace.as_deref() == namespace
                    && each.name.as_deref() == name
            })
        };
        match exception(Some(name)).or_else(|| exception(None)) {
            Some(exception) => exception.reason.clone(),
            None => reason_denied(&self.denials, ability),
        }
    }

    /// Why the user may change nothing at all.
    pub fn view_only(&self) -> Option<String> {
        let is_denied = |ability: &Ability| self.denial(*ability).is_some();
        self.denial(Ability::Edit).filter(|_| Ability::WRITES.iter().all(is_denied))
    }
}

/// Something that is wrong with Pooldeck's own set-up, such as a dead database.
#[apply(wire!)]
pub struct Notice {
    pub title: String,
    /// The cause and the way out.
    pub detail: String,
}

impl Notice {
    pub fn new(title: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { title: title.into(), detail: detail.into() }
    }
}

#[apply(wire!)]
pub struct PoolList {
    pub pools: Vec<PoolRow>,
    pub sources: Sources,
}

#[apply(wire!)]
pub struct NodeList {
    pub nodes: Vec<NodeRow>,
    pub sources: Sources,
}

#[apply(wire!)]
pub struct RunList {
    pub runs: Vec<super::Footprint>,
    pub sources: Sources,
}

#[apply(wire!)]
pub struct Diagnosis {
    pub findings: Vec<Finding>,
    pub sources: Sources,
}

#[apply(wire!)]
pub struct Manifest {
    pub yaml: String,
    pub uid: String,
}

#[apply(wire!)]
pub struct Document {
    pub text: String,
}

impl PoolRow {
    /// With the titles of its pool's open incidents, if there are any. Such a pool is not healthy,
    /// even though CKS has refilled it.
    pub fn with_incidents(&self, titles: Vec<String>) -> Option<Self> {
        let headline =
            |title| Headline { level: Level::Warning, owner: Owner::You, title, is_incident: true };
        let mut findings = Vec::from_iter(titles.into_iter().map(headline));
        if findings.is_empty() || self.pool.deleting {
            return None;
        }
        findings.extend(self.findings.iter().cloned());
        Some(Self { health: self.health.min(Health::Attention), findings, ..self.clone() })
    }
}
