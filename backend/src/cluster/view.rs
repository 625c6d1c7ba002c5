//! An unchanging picture of a cluster. The next one shares all that did not change.

use super::{
    context::{Context, Generation},
    hosts::{Hosts, Row},
    item::{Item, Items, differences, set},
    pool_view::PoolView,
    visibility::RestrictedViews,
    waiting::WaitingRuns,
};
use imbl::OrdMap;
use pooldeck_shared::{
    api::{PoolDetail, Sources, TimelineRow, Trouble},
    manifest::withheld::write_hidden,
    model::{Host, Pod, Pool, Scene},
    text::Text,
    time::Seconds,
    workloads::fuzzball::Target,
};
use std::sync::Arc;

/// By key.
pub type Pools = OrdMap<String, Arc<PoolView>>;
/// Nodes of no pool, by the pool that they are said to be of.
pub type Strays = OrdMap<String, Hosts>;
/// By Node name. It holds no Node, so a reader can keep it to learn later what has changed.
pub type NodeIndex = OrdMap<Text, Place>;

#[derive(Clone, PartialEq)]
pub struct Place {
    /// Among the pools, or else the strays.
    pub(super) key: Text,
    /// In which the Node last changed.
    pub(super) generation: Generation,
}

#[derive(Clone)]
pub struct View {
    pub context: Context,
    /// Where new pools go, if pools are namespaced.
    pub home: Option<String>,
    pub pools: Pools,
    pub pool_items: Items,
    pub strays: Strays,
    pub nodes: NodeIndex,
    pub targets: Vec<Target>,
    /// Empty in a restricted view: see `Visibility::waiting`.
    pub waiting: WaitingRuns,
    /// The Pods of runs whose Nodes are gone. Kubernetes replaces them only a minute or two later.
    /// Empty in a restricted view.
    pub orphans: Arc<[Arc<Pod>]>,
    pub(super) restricted: RestrictedViews,
}

impl View {
    pub(super) fn empty(context: Context) -> Self {
        Self {
            context,
            home: None,
            pools: Pools::new(),
            pool_items: Items::new(),
            strays: Strays::new(),
            nodes: NodeIndex::new(),
            targets: Vec::new(),
            waiting: WaitingRuns::default(),
            orphans: Arc::default(),
            restricted: RestrictedViews::default(),
        }
    }

    /// A row that came out the same stays the very same value, so no stream has to read it.
    pub(super) fn set_pool(&mut self, key: &str, pool: Option<Arc<PoolView>>) {
        set(&mut self.pool_items, key.into(), pool.as_ref().map(|pool| pool.item.clone()));
        set(&mut self.pools, key.into(), pool);
    }

    /// The same picture, for when no newer one can be made.
    pub(super) fn stale(&self, trouble: &Trouble, now: Seconds) -> Self {
        let mut context = self.context.clone();
        context.generation += 1;
        let Sources { pools, nodes, pods, events, daemon_sets, queues } = &mut context.sources;
        for source in [pools, nodes, pods, events, daemon_sets, queues] {
            *source = source.failing(trouble.clone(), now);
        }
        Self { context, ..self.clone() }
    }

    pub fn sources(&self) -> &Sources {
        &self.context.sources
    }

    pub fn pods_known(&self) -> bool {
        self.sources().pods.is_live()
    }

    pub fn scene<'a>(&'a self, pool: &'a PoolView) -> Scene<'a> {
        pool.scene(pool.pool(), &self.context)
    }

    /// The scene of a pool that was just read from the API server, which this view may not have
    /// caught up with.
    pub fn scene_of<'a>(&'a self, live: &'a Pool) -> Scene<'a> {
        match self.pools.get(&live.key()) {
            Some(known) => known.scene(live, &self.context),
            None => {
                let mut scene = self.context.scene(live, &[], &[]);
                scene.nodes_known = false;
                scene
            }
        }
    }

    /// Pools in two namespaces can share a name.
    pub fn pools_named(&self, name: &str) -> impl Iterator<Item = (&String, &Arc<PoolView>)> {
        let namespaced = self.pools.range(format!("{name}/")..format!("{name}0"));
        self.pools.get_key_value(name).into_iter().chain(namespaced)
    }

    /// Every Node, with its pool.
    pub fn hosts(&self) -> impl Iterator<Item = (&Host, Option<&Pool>)> + Clone {
        let pooled = self.pools.iter();
        let pooled =
            pooled.flat_map(|(_, pool)| pool.hosts.iter().map(|host| (host, Some(pool.pool()))));
        pooled.chain(self.stray_hosts().map(|host| (host, None)))
    }

    pub fn stray_hosts(&self) -> impl Iterator<Item = &Host> + Clone {
        self.strays.iter().flat_map(|(_, hosts)| hosts.iter())
    }

    pub fn host(&self, name: &str) -> Option<(&Host, Option<&Pool>)> {
        self.host_at(name, self.nodes.get(name)?).map(|(host, pool, _)| (host, pool))
    }

    fn host_at(&self, name: &str, place: &Place) -> Option<(&Host, Option<&Pool>, &Row)> {
        let pool = self.pools.get(&*place.key);
        let hosts = pool.map(|pool| &pool.hosts).or_else(|| self.strays.get(&*place.key))?;
        let (host, row) = hosts.named(name)?;
        Some((host, pool.map(|pool| pool.pool()), row))
    }

    /// `wanted` is asked about each Node and its pool. `earlier` is what it gave in another view of
    /// the same visibility, with that view's index.
    pub fn node_items(
        &self,
        earlier: Option<(&Items, &NodeIndex)>,
        wanted: impl Fn(&Host, Option<&Pool>) -> bool,
    ) -> Items {
        let (mut items, index) =
            earlier.map(|(items, index)| (items.clone(), index.clone())).unwrap_or_default();
        for (name, _, place) in differences(&index, &self.nodes) {
            let found = place.and_then(|place| self.host_at(name, place));
            let item =
                found.filter(|(host, pool, _)| wanted(host, *pool)).map(|(host, pool, row)| {
                    row.item.get_or_init(|| Item::new(&self.context.node_row(host, pool))).clone()
                });
            set(&mut items, name.clone(), item);
        }
        items
    }

    pub fn detail(&self, pool: &PoolView) -> PoolDetail {
        PoolDetail::new(
            &self.scene(pool),
            pool.row.clone(),
            write_hidden(&pool.stored.manifest),
            pool.findings.clone(),
            TimelineRow::all(&pool.timeline),
        )
    }

    /// Fuzzball's targets, each with the Nodes that it should be on.
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.targets.iter().map(|target| {
            let selected = self.hosts().filter(|(host, _)| {
                target.selector.iter().all(|(key, value)| host.node.label(key) == Some(value))
            });
            let mut pools: Vec<String> =
                selected.clone().filter_map(|(_, pool)| Some(pool?.name.clone())).collect();
            pools.dedup();
            Target {
                nodes: self.sources().nodes.has_data().then(|| selected.count()),
                pools,
                ..target.clone()
            }
        })
    }
}
