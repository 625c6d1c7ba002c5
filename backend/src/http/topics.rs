//! What can be listed or streamed: each topic is a sorted list of keyed rows, taken from a view.

use super::failure::{Failure, Result};
use crate::{
    auth::Actor,
    cluster::{Generation, Item, Items, NodeIndex, PoolView, View, Visibility},
};
use axum::{
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use pooldeck_shared::{
    api::{
        NodeDetail, PoolDetail, Selector, Source, Sources,
        links::{Link, Subject, links},
    },
    model::{Host, pool_key},
    text::Text,
};
use serde::Deserialize;
use serde_json::Value;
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
    pub fn items(&self, view: &View, earlier: Option<&Rows>) -> Result<Items> {
        let selector = Selector::parse(self.selector.as_deref().unwrap_or_default())
            .map_err(Failure::BadRequest)?;
        let namespace = self.namespace.as_ref().filter(|_| view.home.is_some());
        Ok(view.node_items(earlier.map(|rows| (&rows.items, &rows.nodes)), |host, pool| {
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
    Tasks,
    Task,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Topic {
    #[serde(default)]
    #[param(inline)]
    topic: Kind,
    /// For the topic `node`.
    node: Option<String>,
    /// For the topic `task`: its id.
    task: Option<String>,
    /// Frames also carry what the cluster's own route answers, whenever that changes.
    #[serde(default)]
    pub info: bool,
    /// A frame with rows comes as its difference from the last such frame.
    #[serde(default)]
    pub splices: bool,
}

#[derive(Clone)]
pub enum Asked {
    HistoryMark,
    Tasks,
    Task(String),
}

/// A topic as one user saw it at one moment.
pub struct Rows {
    pub items: Items,
    pub sources: Sources,
    generation: Generation,
    nodes: NodeIndex,
    visibility: Visibility,
}

impl Topic {
    /// What every page follows.
    pub const POOLS_WITH_INFO: Self =
        Self { topic: Kind::Pools, node: None, task: None, info: true, splices: false };

    /// How long changes are gathered between frames.
    pub fn pace(&self) -> Duration {
        Duration::from_millis(if self.topic == Kind::Pools { 50 } else { 200 })
    }

    /// For a topic that no view has: how to ask for its one row.
    pub fn asked(&self) -> Option<Asked> {
        match self.topic {
            Kind::History => Some(Asked::HistoryMark),
            Kind::Tasks => Some(Asked::Tasks),
            Kind::Task => Some(Asked::Task(self.task.clone().unwrap_or_default())),
            _ => None,
        }
    }

    /// `asked` is that row, once it is known. `earlier` is what this gave last.
    pub fn read(
        &self,
        filter: &NodeFilter,
        actor: &Actor,
        asked: Option<Value>,
        earlier: Option<&Rows>,
    ) -> Result<Rows> {
        let (view, visibility) = (actor.view(), actor.visibility.clone());
        let earlier = earlier.filter(|rows| rows.visibility == visibility);
        let (items, sources) = self.read_in(&view, filter, actor, asked, earlier)?;
        let nodes = if self.topic == Kind::Nodes { view.nodes.clone() } else { NodeIndex::new() };
        Ok(Rows { items, sources, generation: view.context.generation, nodes, visibility })
    }

    fn read_in(
        &self,
        view: &View,
        filter: &NodeFilter,
        actor: &Actor,
        asked: Option<Value>,
        earlier: Option<&Rows>,
    ) -> Result<(Items, Sources)> {
        let items = match self.topic {
            Kind::Pools => view.pool_items.clone(),
            Kind::Nodes => filter.items(view, earlier)?,
            Kind::Pool => {
                let name = filter.pool.as_deref().unwrap_or_default();
                let namesake = || view.pools_named(name).find(|_| filter.namespace.is_none());
                let pool = view
                    .pools
                    .get_key_value(&pool_key(filter.namespace.as_deref(), name))
                    .or_else(namesake);
                let namespace = filter.namespace.as_deref().or(view.home.as_deref());
                if let (None, Some(trouble)) = (pool, actor.refusal_of(namespace, name)) {
                    let pools = Source::Missing { trouble };
                    return Ok((Items::new(), Sources { pools, ..view.sources().clone() }));
                }
                let row = |(key, pool): (&String, &Arc<PoolView>)| {
                    let current = earlier.filter(|rows| rows.generation >= pool.generation);
                    let kept = current.and_then(|rows| rows.items.get(key.as_str()).cloned());
                    let item = kept.unwrap_or_else(|| Item::new(&pool_detail(actor, view, pool)));
                    Items::unit(key.as_str().into(), item)
                };
                pool.map(row).unwrap_or_default()
            }
            Kind::Node => {
                let name = self.node.as_deref().unwrap_or_default();
                let detail = node_detail(actor, view, name);
                detail.iter().map(|detail| (name, Item::new(detail))).collect()
            }
            Kind::History | Kind::Tasks | Kind::Task => {
                asked.iter().map(|row| ("mark", Item::new(row))).collect()
            }
            Kind::Fuzzball => {
                view.targets().map(|it| (Text::from(it.key().as_str()), Item::new(&it))).collect()
            }
        };
        Ok((items, view.sources().clone()))
    }
}

pub fn node_detail(actor: &Actor, view: &View, name: &str) -> Option<NodeDetail> {
    let (host, pool) = view.host(name)?;
    let events = actor.cluster.node_events(name, &actor.visibility);
    let mut detail =
        NodeDetail::new(view.context.node_row(host, pool), host, pool, events, actor.cluster.now());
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
