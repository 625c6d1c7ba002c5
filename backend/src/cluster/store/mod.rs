//! What the watches have seen. Each change says whether anything visible differs, and marks the
//! pools concerned.

mod changes;
mod diffs;
mod events;
mod nodes;
mod pods;
mod sightings;
mod unplaced;

pub use changes::{ChangedPool, Changes};

use super::objects::StoredPool;
use crate::clock::Clock;
use diffs::Diffs;
use events::KubeEvents;
use pooldeck_shared::{
    api::{Source, Sources, Trouble, TroubleKind},
    cks::label,
    model::{Condition, Measured, Node, Pod, PriceList, Reputations, ScheduleStatus},
    record::Timelines,
    text::Text,
    time::Seconds,
    workloads::fuzzball::Target,
};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};
use unplaced::Unplaced;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feed {
    Pools,
    Nodes,
    Pods,
    PoolEvents,
    NodeEvents,
    Namespaces,
    Substrate,
    Workloads,
    LocalQueues,
    ClusterQueues,
    Flavors,
}

impl Feed {
    pub fn is_kueues(self) -> bool {
        matches!(self, Self::Workloads | Self::LocalQueues | Self::ClusterQueues | Self::Flavors)
    }
}

pub enum Change<T> {
    Put(T),
    Delete(T),
    /// Whatever is not in here is gone.
    All(Vec<T>),
}

#[derive(Default)]
pub struct Dirty {
    pub everything: bool,
    /// Enough time has passed to judge every pool again, though none may have changed.
    pub time: bool,
    /// By name.
    pub pools: HashSet<String>,
}

#[derive(Default)]
pub struct Store {
    clock: Clock,
    pub dirty: Dirty,
    /// The context's namespace, if pools are namespaced.
    pub home: Option<String>,
    pub pools: BTreeMap<String, Arc<StoredPool>>,
    /// When each pool was last seen to change, by its key.
    pub changed_at: HashMap<String, Seconds>,
    pub nodes: BTreeMap<Text, Arc<Node>>,
    /// The names of the Nodes, by the pool that their label names.
    members: HashMap<String, BTreeSet<Text>>,
    /// The names of the Nodes that have one, by fabric.
    link_faults: HashMap<Text, BTreeSet<Text>>,
    /// Since when each Node has been seen out of service.
    out_since: HashMap<Text, Seconds>,
    timelines: Timelines,
    pub targets: Vec<Target>,
    pub namespaces: BTreeSet<Text>,
    pub control_plane: BTreeSet<String>,
    /// Of the namespaces that name one.
    pub teams: Arc<BTreeMap<Text, Text>>,
    pub measured: Arc<Measured>,
    /// Until a view takes them.
    pub new_prices: Option<Arc<PriceList>>,
    reputations: Reputations,
    /// By the pool's uid.
    schedules: BTreeMap<String, Arc<ScheduleStatus>>,
    diffs: Diffs,
    pod_list: Option<sightings::PodList>,
    /// Of the namespace `kube-system`.
    pub system_uid: Option<String>,
    /// By Node name.
    pub(super) placed: HashMap<Text, Vec<Arc<Pod>>>,
    /// The names of the Nodes that have Pods, and do not exist.
    absent_nodes: BTreeSet<Text>,
    pub unplaced: Unplaced,
    pub has_kueue: bool,
    /// By namespace, of those that have any.
    pod_counts: HashMap<Text, usize>,
    /// The last few conditions that Pooldeck left on each Node, also those that are gone again.
    stamps: HashMap<Text, Vec<Condition>>,
    pool_events: KubeEvents,
    node_events: KubeEvents,
    sources: HashMap<Feed, Source>,
    #[cfg(test)]
    pub bug: Option<Bug>,
}

/// Where a test makes it panic.
#[cfg(test)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    InViews,
    InTheWatchOfPools,
}

pub fn pool_of(node: &Node) -> &str {
    node.label(label::POOL).unwrap_or_default()
}

impl Store {
    pub fn new(clock: &Clock) -> Self {
        Self { clock: clock.clone(), ..Self::default() }
    }

    pub fn source(&self, feed: Feed) -> Source {
        self.sources.get(&feed).cloned().unwrap_or_default()
    }

    pub fn sources(&self) -> Sources {
        let [pools, nodes, pods, events] =
            [Feed::Pools, Feed::Nodes, Feed::Pods, Feed::PoolEvents].map(|feed| self.source(feed));
        let [daemon_sets, queues] =
            [Feed::Substrate, Feed::Workloads].map(|feed| self.source(feed));
        Sources { pools, nodes, pods, events, daemon_sets, queues }
    }

    /// Pools in two namespaces can share a name.
    fn pools_named(&self, name: &str) -> impl Iterator<Item = (&String, &Arc<StoredPool>)> + Clone {
        let namespaced = self.pools.range(format!("{name}/")..format!("{name}0"));
        self.pools.get_key_value(name).into_iter().chain(namespaced)
    }

    pub fn report(&mut self, feed: Feed, trouble: Option<Trouble>) -> bool {
        let now = self.clock.now();
        let old = self.source(feed);
        let new = match trouble {
            None => Source::Live,
            Some(trouble) if trouble.kind == TroubleKind::NoCrd => {
                self.pools(Change::All(Vec::new()));
                Source::Missing { trouble }
            }
            Some(trouble) => old.failing(trouble, now),
        };
        if new.is_live() && matches!(feed, Feed::Pools | Feed::Nodes) {
            self.resume_timelines(feed, &old);
        }
        self.dirty.everything |= new != old && !feed.is_kueues();
        self.sources.insert(feed, new.clone());
        self.end_pod_list();
        new != old
    }

    /// Until now it had no Workloads, and from now they are unknown until they are listed.
    pub fn expect_kueue(&mut self) -> bool {
        self.has_kueue = true;
        self.sources.remove(&Feed::Workloads).is_some()
    }

    pub fn pools(&mut self, change: Change<StoredPool>) -> bool {
        #[cfg(test)]
        assert_ne!(self.bug, Some(Bug::InTheWatchOfPools));
        let now = self.clock.now();
        match change {
            Change::Put(new) => {
                let pool = &new.pool;
                let key = pool.key();
                self.diff_pool(&key, Some(&new));
                if self.pools.get(&key).is_some_and(|old| **old == new) {
                    return false;
                }
                self.dirty.pools.insert(pool.name.clone());
                self.changed_at.insert(key.clone(), now);
                self.pools.insert(key, new.into());
            }
            Change::Delete(old) => {
                self.diff_pool(&old.pool.key(), None);
                self.pools.remove(&old.pool.key());
                self.changed_at.remove(&old.pool.key());
                self.dirty.pools.insert(old.pool.name);
            }
            Change::All(all) => {
                let keys: HashSet<String> = all.iter().map(|stored| stored.pool.key()).collect();
                let gone = self.pools.keys().filter(|key| !keys.contains(*key));
                let gone: Vec<String> = gone.cloned().collect();
                self.diffs.is_listing = true;
                gone.iter().for_each(|key| self.diff_pool(key, None));
                self.pools.retain(|key, _| keys.contains(key));
                self.changed_at.retain(|key, _| keys.contains(key));
                all.into_iter().for_each(|pool| _ = self.pools(Change::Put(pool)));
                self.diffs.is_listing = false;
                self.dirty.everything = true;
            }
        }
        true
    }

    pub fn set_schedules(&mut self, all: BTreeMap<String, Arc<ScheduleStatus>>) -> bool {
        let old = std::mem::replace(&mut self.schedules, all);
        let pools = self.pools.values().map(|stored| &stored.pool);
        let changed = pools.filter(|pool| old.get(&pool.uid) != self.schedules.get(&pool.uid));
        self.dirty.pools.extend(changed.map(|pool| pool.name.clone()));
        old != self.schedules
    }

    pub fn substrate(&mut self, change: Change<Target>) -> bool {
        if let Change::Put(target) | Change::Delete(target) = &change {
            self.targets
                .retain(|old| (&old.namespace, &old.name) != (&target.namespace, &target.name));
        }
        match change {
            Change::Put(target) => self.targets.push(target),
            Change::Delete(_) => {}
            Change::All(all) => self.targets = all,
        }
        true
    }
}
