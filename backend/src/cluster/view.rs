//! An unchanging picture of a cluster. The next one shares every pool that did not change.

use super::{
    objects::StoredPool,
    sight::Restricted,
    store::{Store, Timeline, pool_of},
};
use crate::settings::Settings;
use pooldeck_shared::{
    catalog::Catalog,
    event::Event,
    findings::{Finding, diagnose},
    fuzzball::Target,
    ledger::Rater,
    links::Link,
    manifest::withheld::write_hidden,
    pool::Pool,
    prices::PriceList,
    protocol::Sources,
    rows::{Host, NodeRow, PoolDetail, PoolRow, Scene},
    text::{Text, group_by},
    time::Seconds,
    work::Pod,
};
use serde_json::value::{RawValue, to_raw_value};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

/// Counts the views of one cluster.
pub type Edition = u64;

/// A row, serialised once for all who read it.
#[derive(Clone)]
pub struct Item {
    pub key: Text,
    pub json: Arc<RawValue>,
}

impl Item {
    pub fn new(key: Text, value: &impl serde::Serialize) -> Self {
        Self { key, json: to_raw_value(value).unwrap_or_default().into() }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.json, &other.json) || self.json.get() == other.json.get()
    }
}

/// What every pool of a view is judged by.
#[derive(Clone)]
pub struct Context {
    cluster: String,
    settings: Arc<Settings>,
    pub catalog: Arc<Catalog>,
    pub prices: Arc<PriceList>,
    /// Of the namespaces that name one.
    pub teams: Arc<BTreeMap<Text, Text>>,
    pub sources: Sources,
    pub unscheduled: Vec<Arc<Pod>>,
    link_faults: BTreeMap<Text, usize>,
    now: Seconds,
    pub edition: Edition,
}

impl Context {
    pub fn new(cluster: &str, settings: &Arc<Settings>, catalog: &Arc<Catalog>) -> Self {
        Self {
            cluster: cluster.into(),
            settings: settings.clone(),
            catalog: catalog.clone(),
            prices: settings.prices_in(cluster, catalog).into(),
            teams: Arc::default(),
            sources: Sources::default(),
            unscheduled: Vec::new(),
            link_faults: BTreeMap::new(),
            now: 0,
            edition: 0,
        }
    }

    pub fn node_row(&self, host: &Host, pool: Option<&Pool>) -> NodeRow {
        let row = NodeRow::new(host, pool, self.sources.pods.is_live(), &self.catalog);
        row.with_team(host, &Rater::new(&self.catalog, &self.prices, &self.teams))
    }

    pub fn own_links(&self) -> &[Link] {
        &self.settings.links
    }

    pub fn scene<'a>(
        &'a self,
        pool: &'a Pool,
        hosts: &'a [Host],
        events: &'a [Event],
    ) -> Scene<'a> {
        let mut scene = Scene::new(pool, &self.catalog, &self.prices, self.now);
        scene.hosts = hosts;
        scene.events = events;
        scene.unscheduled = &self.unscheduled;
        scene.link_faults = &self.link_faults;
        scene.nodes_known = self.sources.nodes.is_live();
        scene.pods_known = self.sources.pods.is_live();
        scene
    }
}

pub struct PoolView {
    pub stored: Arc<StoredPool>,
    pub hosts: Vec<Host>,
    pub events: Vec<Event>,
    pub timeline: Timeline,
    pub(super) changed_at: Seconds,
    pub findings: Vec<Finding>,
    pub row: PoolRow,
    /// Of the view that it was made for.
    pub(super) edition: Edition,
    pub(super) item: Item,
    node_items: OnceLock<Vec<Item>>,
    pod_namespaces: OnceLock<BTreeSet<Text>>,
    pub(super) restricted: Restricted<Self>,
}

impl PoolView {
    pub(super) fn new(
        context: &Context,
        stored: Arc<StoredPool>,
        hosts: Vec<Host>,
        events: Vec<Event>,
        timeline: Timeline,
        changed_at: Seconds,
    ) -> Self {
        let mut scene = context.scene(&stored.pool, &hosts, &events);
        scene.unchanged_since = changed_at;
        let findings = diagnose(&scene);
        let mut row = PoolRow::new(
            &scene,
            &findings,
            &timeline.moments,
            context.settings.protects(&context.cluster, &stored.pool.name),
        );
        // The list has only the revision that a pending one is compared with; the pool's own page
        // has them all.
        let status = &mut row.pool.status;
        let compared = status.pending.as_ref().and(status.active_revision()).cloned();
        let revisions = std::mem::replace(&mut status.revisions, compared.into_iter().collect());
        let item = Item::new(stored.pool.key().as_str().into(), &row);
        row.pool.status.revisions = revisions;
        Self {
            stored,
            hosts,
            events,
            timeline,
            changed_at,
            findings,
            row,
            edition: context.edition,
            item,
            node_items: OnceLock::new(),
            pod_namespaces: OnceLock::new(),
            restricted: Default::default(),
        }
    }

    /// A row that came out the same stays the very same value, so no stream has to read it to know.
    fn succeeding(mut self, last: Option<&Self>) -> Self {
        if let Some(last) = last.filter(|last| last.item.is_same(&self.item)) {
            self.item = last.item.clone();
        }
        self
    }

    pub fn pool(&self) -> &Pool {
        &self.stored.pool
    }

    /// Of every Pod that it is judged by: those on its Nodes, and all that wait for a Node.
    pub(super) fn pod_namespaces(&self, context: &Context) -> &BTreeSet<Text> {
        self.pod_namespaces.get_or_init(|| {
            let pods = self.hosts.iter().flat_map(|host| &host.pods).chain(&context.unscheduled);
            pods.map(|pod| &pod.namespace).collect::<BTreeSet<_>>().into_iter().cloned().collect()
        })
    }

    fn node_items(&self, context: &Context) -> &[Item] {
        self.node_items.get_or_init(|| {
            self.hosts.iter().map(|host| node_item(host, Some(self.pool()), context)).collect()
        })
    }
}

fn node_item(host: &Host, pool: Option<&Pool>, context: &Context) -> Item {
    Item::new(host.node.name.clone(), &context.node_row(host, pool))
}

/// How many Nodes of each fabric have one.
fn link_faults(store: &Store) -> BTreeMap<Text, usize> {
    let mut faults = BTreeMap::new();
    let faulty = store.nodes.values().filter(|node| node.has_link_fault());
    for fabric in faulty.filter_map(|node| node.fabric()) {
        *faults.entry(fabric.into()).or_default() += 1;
    }
    faults
}

/// Under a reservation, a Node's price depends on how many of its type there are.
fn with_fleet(prices: &Arc<PriceList>, store: &Store) -> Arc<PriceList> {
    if prices.reservations.is_empty() {
        return prices.clone();
    }
    let owners = store.nodes.values().filter_map(|node| store.owner_of(node));
    let members = group_by(owners, |owner| &owner.pool.uid).into_values();
    let mut prices = PriceList::clone(prices);
    prices.count_fleet(members.map(|members| (&members[0].pool, members.len() as i64)));
    prices.into()
}

pub struct View {
    pub context: Context,
    /// Where new pools go, if pools are namespaced.
    pub home: Option<String>,
    pub pools: BTreeMap<String, Arc<PoolView>>,
    /// No pool has come or gone after this edition.
    pub(super) has_these_pools_since: Edition,
    /// Nodes of no pool.
    pub strays: Vec<Host>,
    pub targets: Vec<Target>,
    pub(super) pool_items: OnceLock<Arc<[Item]>>,
    pub(super) restricted: Restricted<Self>,
}

impl View {
    pub(super) fn empty(context: Context) -> Self {
        Self {
            context,
            home: None,
            pools: BTreeMap::new(),
            has_these_pools_since: 0,
            strays: Vec::new(),
            targets: Vec::new(),
            pool_items: OnceLock::new(),
            restricted: Default::default(),
        }
    }

    /// Diagnoses again only the pools that the store has marked.
    pub(super) fn next(&self, store: &mut Store, now: Seconds) -> Self {
        let dirty = std::mem::take(&mut store.dirty);
        let context = Context {
            sources: store.sources(),
            unscheduled: store.unscheduled.values().cloned().collect(),
            link_faults: link_faults(store),
            prices: with_fleet(&self.context.prices, store),
            teams: store.teams.clone(),
            now,
            edition: self.context.edition + 1,
            ..self.context.clone()
        };
        // Every pool is judged by these.
        let everything = dirty.everything
            || context.prices.fleet != self.context.prices.fleet
            || context.teams != self.context.teams
            || context.link_faults != self.context.link_faults
            || context.unscheduled != self.context.unscheduled;
        let is_dirty = |name: &str| everything || dirty.pools.contains(name);

        let mut strays: Vec<Host> =
            self.strays.iter().filter(|host| !is_dirty(pool_of(&host.node))).cloned().collect();
        let mut hosts_by_uid: BTreeMap<&str, Vec<Host>> = BTreeMap::new();
        for node in store.nodes.values().filter(|node| is_dirty(pool_of(node))) {
            let host = store.host(node);
            match store.owner_of(node) {
                Some(owner) => hosts_by_uid.entry(&owner.pool.uid).or_default().push(host),
                None => strays.push(host),
            }
        }
        let mut pools = BTreeMap::new();
        for (key, stored) in &store.pools {
            let Pool { name, uid, .. } = &stored.pool;
            let view = match self.pools.get(key) {
                Some(unchanged) if !is_dirty(name) => unchanged.clone(),
                _ => {
                    let hosts = hosts_by_uid.remove(uid.as_str()).unwrap_or_default();
                    let events = store.events_of_pool(name, uid);
                    let timeline = store.timelines.get(key).cloned().unwrap_or_default();
                    let changed_at = store.changed_at.get(key).copied().unwrap_or(now);
                    PoolView::new(&context, stored.clone(), hosts, events, timeline, changed_at)
                        .succeeding(self.pools.get(key).map(AsRef::as_ref))
                        .into()
                }
            };
            pools.insert(key.clone(), view);
        }
        let has_these_pools_since = match pools.keys().eq(self.pools.keys()) {
            true => self.has_these_pools_since,
            false => context.edition,
        };
        Self {
            pools,
            has_these_pools_since,
            home: store.home.clone(),
            strays,
            targets: store.targets.clone(),
            ..Self::empty(context)
        }
    }

    pub fn sources(&self) -> &Sources {
        &self.context.sources
    }

    pub fn pods_known(&self) -> bool {
        self.sources().pods.is_live()
    }

    pub fn scene<'a>(&'a self, pool: &'a PoolView) -> Scene<'a> {
        self.context.scene(pool.pool(), &pool.hosts, &pool.events)
    }

    /// The scene of a pool that was just read from the API server, which this view may not have
    /// caught up with.
    pub fn scene_of<'a>(&'a self, live: &'a Pool) -> Scene<'a> {
        match self.pools.get(&live.key()) {
            Some(known) => self.context.scene(live, &known.hosts, &known.events),
            None => {
                let mut scene = self.context.scene(live, &[], &[]);
                scene.nodes_known = false;
                scene
            }
        }
    }

    /// Every Node, with its pool.
    pub fn hosts(&self) -> impl Iterator<Item = (&Host, Option<&Pool>)> + Clone {
        let pooled = self
            .pools
            .values()
            .flat_map(|pool| pool.hosts.iter().map(|host| (host, Some(pool.pool()))));
        pooled.chain(self.strays.iter().map(|host| (host, None)))
    }

    pub fn host(&self, name: &str) -> Option<(&Host, Option<&Pool>)> {
        self.hosts().find(|(host, _)| host.node.name == name)
    }

    /// Sorted by key.
    pub fn pool_items(&self) -> Arc<[Item]> {
        self.pool_items
            .get_or_init(|| self.pools.values().map(|pool| pool.item.clone()).collect())
            .clone()
    }

    /// Sorted by key. `wanted` is asked about each Node and its pool.
    pub fn node_items(&self, wanted: impl Fn(&Host, Option<&Pool>) -> bool) -> Arc<[Item]> {
        let mut items: Vec<Item> = Vec::new();
        for pool in self
            .pools
            .values()
            .filter(|pool| pool.hosts.iter().any(|host| wanted(host, Some(pool.pool()))))
        {
            let pairs = pool.hosts.iter().zip(pool.node_items(&self.context));
            items.extend(
                pairs
                    .filter(|(host, _)| wanted(host, Some(pool.pool())))
                    .map(|(_, item)| item.clone()),
            );
        }
        items.extend(
            self.strays
                .iter()
                .filter(|host| wanted(host, None))
                .map(|host| node_item(host, None, &self.context)),
        );
        items.sort_by(|a, b| a.key.cmp(&b.key));
        items.into()
    }

    pub fn detail(&self, pool: &PoolView) -> PoolDetail {
        PoolDetail::new(
            &self.scene(pool),
            pool.row.clone(),
            write_hidden(&pool.stored.manifest),
            pool.findings.clone(),
            pool.timeline.moments.to_vec(),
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
