//! An unchanging picture of a cluster. The next one shares every pool that did not change.

use super::{
    context::{Context, Generation},
    item::Item,
    pool_view::PoolView,
    store::{Store, pool_of},
    visibility::Restricted,
};
use pooldeck_shared::{
    api::{Sources, Trouble, rows::PoolDetail},
    manifest::withheld::write_hidden,
    model::{
        pool::Pool,
        scene::{Host, Scene},
    },
    time::Seconds,
    workloads::fuzzball::Target,
};
use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

pub struct View {
    pub context: Context,
    /// Where new pools go, if pools are namespaced.
    pub home: Option<String>,
    pub pools: BTreeMap<String, Arc<PoolView>>,
    /// No pool has come or gone after this edition.
    pub(super) has_these_pools_since: Generation,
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
        #[cfg(test)]
        assert_ne!(store.bug, Some(super::Bug::InViews));
        let context = self.context.next(store, now);
        let everything = dirty.everything || context.judges_otherwise_than(&self.context);
        let is_touched = |name: &str| everything || dirty.pools.contains(name);
        let is_dirty = |name: &str| dirty.time || is_touched(name);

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
                    let timeline = store.timeline_of(key);
                    let changed_at = store.changed_at.get(key).copied().unwrap_or(now);
                    PoolView::new(&context, stored.clone(), hosts, events, timeline, changed_at)
                        .succeeding(self.pools.get(key).map(AsRef::as_ref), is_touched(name))
                        .into()
                }
            };
            pools.insert(key.clone(), view);
        }
        let has_these_pools_since = match pools.keys().eq(self.pools.keys()) {
            true => self.has_these_pools_since,
            false => context.generation,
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

    /// The same picture, for when no newer one can be made.
    pub(super) fn stale(&self, trouble: &Trouble, now: Seconds) -> Self {
        let mut context = self.context.clone();
        context.generation += 1;
        let Sources { pools, nodes, pods, events, daemon_sets } = &mut context.sources;
        for source in [pools, nodes, pods, events, daemon_sets] {
            *source = source.failing(trouble.clone(), now);
        }
        Self {
            pools: self.pools.clone(),
            has_these_pools_since: self.has_these_pools_since,
            home: self.home.clone(),
            strays: self.strays.clone(),
            targets: self.targets.clone(),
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
                .map(|host| self.context.node_item(host, None)),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        clock::Clock,
        cluster::{objects::Object, store::Change},
    };
    use serde_json::json;

    #[test]
    fn time_has_every_pool_judged_again_but_only_a_change_touches_one() {
        let pool = |name, nodes| {
            let manifest =
                json!({ "metadata": { "name": name }, "spec": { "targetNodes": nodes } });
            Change::Put(manifest.slim())
        };
        let generations = |view: &View| {
            Vec::from_iter(view.pools.values().map(|pool| (pool.generation, pool.touched_in)))
        };
        let mut store = Store::new(&Clock::default());
        let empty = View::empty(Context::new("test", &Arc::default(), &Arc::default()));
        store.pools(pool("a", 1));
        store.pools(pool("b", 1));
        let first = empty.next(&mut store, 0);

        store.dirty.time = true;
        store.pools(pool("b", 2));
        let second = first.next(&mut store, 15);
        assert_eq!(generations(&second), [(2, 1), (2, 2)]);

        store.dirty.time = true;
        store.dirty.everything = true;
        assert_eq!(generations(&second.next(&mut store, 30)), [(3, 3), (3, 3)]);
    }
}
