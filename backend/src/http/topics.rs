//! What can be listed or streamed: each topic is a sorted list of keyed rows, taken from a view.

use super::failure::{Failure, Result};
use crate::{
    auth::Actor,
    cluster::{Generation, Item, PoolView, View, Visibility},
};
use axum::{
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use pooldeck_shared::{
    api::{
        Source, Sources,
        links::{Link, Subject, links},
        rows::{NodeDetail, PoolDetail, Selector},
    },
    model::{pool::pool_key, scene::Host},
};
use serde::Deserialize;
use std::{sync::Arc, time::Duration};
use utoipa::{IntoParams, ToSchema};

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct NodeFilter {
    /// Only this pool.
    pool: Option<String>,
    namespace: Option<String>,
    /// A label selector, as `kubectl -l` takes it.
    selector: Option<String>,
}

impl NodeFilter {
    pub fn items(&self, view: &View) -> Result<Arc<[Item]>> {
        let selector = Selector::parse(self.selector.as_deref().unwrap_or_default())
            .map_err(Failure::BadRequest)?;
        let namespace = self.namespace.as_ref().filter(|_| view.home.is_some());
        Ok(view.node_items(|host, pool| {
            self.pool.as_ref().is_none_or(|name| pool.is_some_and(|pool| pool.name == *name))
                && namespace.is_none_or(|namespace| {
                    pool.is_some_and(|pool| pool.namespace.as_ref() == Some(namespace))
                })
                && selector.matches(|key| host.node.label(key))
        }))
    }
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    #[default]
    Pools,
    Pool,
    Nodes,
    Node,
    Fuzzball,
    History,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Topic {
    #[serde(default)]
    #[param(inline)]
    topic: Kind,
    /// For the topic `node`.
    node: Option<String>,
    /// Frames also carry what the cluster's own route answers, whenever that changes.
    #[serde(default)]
    pub info: bool,
    /// A frame with rows comes as its difference from the last such frame.
    #[serde(default)]
    pub splices: bool,
}

/// A topic as one user saw it at one moment.
pub struct Rows {
    pub items: Arc<[Item]>,
    pub sources: Sources,
    generation: Generation,
    visibility: Visibility,
}

impl Topic {
    /// What every page follows.
    pub const POOLS_WITH_INFO: Self =
        Self { topic: Kind::Pools, node: None, info: true, splices: false };

    /// How long changes are gathered between frames.
    pub fn pace(&self) -> Duration {
        Duration::from_millis(if self.topic == Kind::Pools { 20 } else { 200 })
    }

    pub fn is_history(&self) -> bool {
        self.topic == Kind::History
    }

    /// `mark` is the history's, once it is known. `earlier` is what this gave last.
    pub fn read(
        &self,
        filter: &NodeFilter,
        actor: &Actor,
        mark: Option<String>,
        earlier: Option<&Rows>,
    ) -> Result<Rows> {
        let whole = actor.cluster.view();
        let visibility = actor.visibility.clone();
        // Every page follows the pools, so they do without a restricted view of everything else.
        let (items, sources) = if self.topic == Kind::Pools {
            let earlier = earlier.filter(|rows| rows.visibility == visibility);
            let earlier = earlier.map(|rows| (rows.generation, &*rows.items));
            (visibility.pool_items(&whole, earlier), visibility.sources(whole.sources()))
        } else {
            self.read_in(&visibility.restrict(&whole), filter, actor, mark)?
        };
        Ok(Rows { items, sources, generation: whole.context.generation, visibility })
    }

    fn read_in(
        &self,
        view: &View,
        filter: &NodeFilter,
        actor: &Actor,
        mark: Option<String>,
    ) -> Result<(Arc<[Item]>, Sources)> {
        let items = match self.topic {
            Kind::Pools => view.pool_items(),
            Kind::Nodes => filter.items(view)?,
            Kind::Pool => {
                let name = filter.pool.as_deref().unwrap_or_default();
                let namesake = || {
                    view.pools
                        .values()
                        .find(|pool| pool.pool().name == name && filter.namespace.is_none())
                };
                let pool =
                    view.pools.get(&pool_key(filter.namespace.as_deref(), name)).or_else(namesake);
                let namespace = filter.namespace.as_deref().or(view.home.as_deref());
                if let (None, Some(trouble)) = (pool, actor.refusal_of(namespace, name)) {
                    let pools = Source::Missing { trouble };
                    return Ok((Arc::default(), Sources { pools, ..view.sources().clone() }));
                }
                pool.iter()
                    .map(|pool| {
                        Item::new(
                            pool.pool().key().as_str().into(),
                            &pool_detail(actor, view, pool),
                        )
                    })
                    .collect()
            }
            Kind::Node => {
                let name = self.node.as_deref().unwrap_or_default();
                node_detail(actor, view, name)
                    .iter()
                    .map(|detail| Item::new(name.into(), detail))
                    .collect()
            }
            Kind::History => mark.iter().map(|mark| Item::new("mark".into(), mark)).collect(),
            Kind::Fuzzball => {
                let mut items: Vec<Item> = view
                    .targets()
                    .map(|target| Item::new(target.key().as_str().into(), &target))
                    .collect();
                items.sort_by(|a, b| a.key.cmp(&b.key));
                items.into()
            }
        };
        Ok((items, view.sources().clone()))
    }
}

pub fn node_detail(actor: &Actor, view: &View, name: &str) -> Option<NodeDetail> {
    let (host, pool) = view.host(name)?;
    let events = actor.cluster.node_events(name, &actor.visibility);
    let mut detail = NodeDetail::new(view.context.node_row(host, pool), host, pool, events);
    let pool = pool.map(|pool| pool.name.as_str());
    detail.links = links_of(actor, view, std::slice::from_ref(host), pool, Some(name));
    Some(detail)
}

pub fn pool_detail(actor: &Actor, view: &View, pool: &PoolView) -> PoolDetail {
    let mut detail = view.detail(pool);
    detail.links = links_of(actor, view, &pool.hosts, Some(&pool.pool().name), None);
    detail
}

fn links_of(
    actor: &Actor,
    view: &View,
    hosts: &[Host],
    pool: Option<&str>,
    node: Option<&str>,
) -> Vec<Link> {
    let zone = actor.cluster.connection.zone();
    let subject = Subject {
        cluster: actor.cluster.name(),
        zone: zone.as_deref(),
        pool,
        node,
        any_node: view.hosts().next().map(|(host, _)| &*host.node),
        runs_slurm: hosts.iter().flat_map(Host::pods).any(|pod| pod.slurm),
    };
    links(&subject, view.context.own_links())
}

/// The rows are serialised already, so a list costs little more than copying them.
pub fn list_response<'a>(
    field: &str,
    items: impl Iterator<Item = &'a Item>,
    sources: &Sources,
) -> Response {
    let rows = items.map(|item| item.json.get()).collect::<Vec<_>>().join(",");
    (
        [(CONTENT_TYPE, "application/json")],
        format!(r#"{{"{field}":[{rows}],"sources":{}}}"#, serde_json::json!(sources)),
    )
        .into_response()
}
