//! What the tools take. An agent reads these comments. A field that it has made up is refused,
//! because a change without that field would be another change.

use crate::commands::answers::{Filter, Wish};
use anyhow::{Context, Result};
use pooldeck_shared::{api::PlanAction, workloads::capacity::FitRequest};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Only the rows that have each of these words.
    #[serde(default)]
    pub search: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnePool {
    pub pool: String,
    /// Only where pools have namespaces.
    pub namespace: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InPool {
    /// Only those of this pool.
    pool: Option<String>,
    /// The pool's, where pools have namespaces.
    namespace: Option<String>,
    /// Only the rows that have each of these words, such as "Idle".
    #[serde(default)]
    search: String,
}

impl InPool {
    pub fn filter(&self) -> Filter<'_> {
        Filter {
            pool: self.pool.as_deref(),
            namespace: self.namespace.as_deref(),
            words: &self.search,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Named {
    /// A pool, a Node, or a run, such as "Job/train in research". A name alone is taken for a
    /// pool's first.
    pub name: String,
    /// That of the pool or the run, if several have the name.
    pub namespace: Option<String>,
    /// Give the text of a ticket for CoreWeave Support instead.
    #[serde(default)]
    pub ticket: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Fit {
    /// As list_pools gives it.
    instance_type: Option<String>,
    /// How many whole Nodes.
    nodes: Option<i64>,
    /// They have to share a "rack", "leafGroup", "superpod" or "fabric".
    within: Option<String>,
    /// A Job or a JobSet, in place of the other arguments.
    yaml: Option<String>,
}

impl Fit {
    pub fn request(self) -> Result<FitRequest> {
        let Self { instance_type, nodes, within, yaml } = self;
        let within = serde_json::from_value(within.into()).context("within is not valid")?;
        Ok(FitRequest { yaml, instance_type, nodes, within, slice_size: None })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    /// "pool", "team", "type" or "workload". The default is "pool".
    pub by: Option<String>,
    /// A date or a time in RFC 3339. The default is a day before `to`.
    pub from: Option<String>,
    /// The default is now.
    pub to: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// Only this pool, which may have been deleted.
    pub pool: Option<String>,
    /// Only where pools have namespaces.
    pub namespace: Option<String>,
    /// For older changes, as an earlier answer gave it.
    pub before: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
enum Action {
    #[default]
    Update,
    Create,
    Delete,
}

/// The arguments of a change, and any more.
macro_rules! change {
    ($name:ident { $($more:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            pool: String,
            /// Only where pools have namespaces.
            namespace: Option<String>,
            /// The default is "update".
            #[serde(default)]
            action: Action,
            /// For an update, the fields of the pool's spec that change, as a JSON merge patch: such
            /// as {"targetNodes": 8}, and null removes a field. For a create, the whole spec.
            #[serde(default)]
            #[schemars(with = "Option<Map<String, Value>>")]
            spec: Value,
            $($more)*
        }

        impl $name {
            pub fn wish(&self) -> Wish<'_> {
                let action = match self.action {
                    Action::Update => PlanAction::Update,
                    Action::Create => PlanAction::Create,
                    Action::Delete => PlanAction::Delete,
                };
                Wish { action, pool: &self.pool, namespace: self.namespace.as_deref(), spec: &self.spec }
            }
        }
    };
}

change!(Change {});
change!(Proposal {
    /// Why, in a sentence or two, for the person who reviews it.
    pub reason: String,
});
