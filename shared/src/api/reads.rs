//! The answers to requests that change nothing.

use super::Sources;
use crate::{
    api::rows::{NodeRow, PoolRow},
    findings::Finding,
    model::{Ability, Catalog, Denial, Exception, PriceList, reason_denied},
    record::Incident,
    tasks::TaskRow,
};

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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    /// Those that nobody has acknowledged, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<Incident>))]
    pub incidents: std::sync::Arc<Vec<Incident>>,
    /// How many more of those there are than the 30 that are listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_incidents: Option<usize>,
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
    /// Those that the month's projection passes, for whoever may list all pools and Pods.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_budgets: Vec<crate::model::Budget>,
    /// Its Availability Zone, if the API server's host name has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
}

impl ClusterInfo {
    pub fn open_incidents(&self) -> usize {
        self.incidents.len() + self.more_incidents.unwrap_or(0)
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
