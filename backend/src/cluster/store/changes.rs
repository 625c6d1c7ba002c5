//! What a new view takes from the store, so that it can be made without the store's lock.

use super::{Dirty, Store, unplaced::ChangedRun};
use crate::cluster::objects::StoredPool;
use pooldeck_shared::{
    api::Sources,
    model::{Host, KubeEvent, Pod, PriceList, ScheduleStatus},
    record::Timeline,
    text::{Text, group_by},
    time::Seconds,
    workloads::fuzzball::Target,
};
use std::{collections::BTreeMap, sync::Arc};

pub struct Changes {
    pub dirty: Dirty,
    /// Those that have a marked name, by key.
    pub pools: BTreeMap<String, ChangedPool>,
    /// The Nodes whose label has a marked name that no pool has, by that name.
    pub strays: BTreeMap<String, Vec<Host>>,
    /// By name. With `dirty.everything`, all that wait.
    pub runs: BTreeMap<String, ChangedRun>,
    pub orphans: Arc<[Arc<Pod>]>,
    pub link_faults: BTreeMap<Text, usize>,
    pub teams: Arc<BTreeMap<Text, Text>>,
    pub prices: Option<Arc<PriceList>>,
    pub sources: Sources,
    pub home: Option<String>,
    pub targets: Vec<Target>,
}

pub struct ChangedPool {
    pub stored: Arc<StoredPool>,
    pub hosts: Vec<Host>,
    pub events: Vec<KubeEvent>,
    pub timeline: Timeline,
    pub changed_at: Seconds,
    pub schedule: Option<Arc<ScheduleStatus>>,
}

impl Store {
    pub fn take_changes(&mut self) -> Changes {
        let mut dirty = std::mem::take(&mut self.dirty);
        #[cfg(test)]
        assert_ne!(self.bug, Some(super::Bug::InViews));
        if dirty.everything {
            dirty.pools.extend(self.members.keys().cloned());
            dirty.pools.extend(self.pools.values().map(|stored| stored.pool.name.clone()));
        }
        let (mut pools, mut strays) = (BTreeMap::new(), BTreeMap::new());
        for name in &dirty.pools {
            let hosts = self.members.get(name).into_iter().flatten();
            let hosts = hosts.map(|node| self.host(&self.nodes[node]));
            let mut by_uid = group_by(hosts, |host| Some(&self.owner_of(&host.node)?.pool.uid));
            strays.extend(by_uid.remove(&None).map(|hosts| (name.clone(), hosts)));
            for (key, stored) in self.pools_named(name) {
                let pool = ChangedPool {
                    stored: stored.clone(),
                    hosts: by_uid.remove(&Some(&stored.pool.uid)).unwrap_or_default(),
                    events: self.events_of_pool(name, &stored.pool.uid),
                    timeline: self.timeline_of(key),
                    changed_at: self.changed_at[key],
                    schedule: self.schedules.get(&stored.pool.uid).cloned(),
                };
                pools.insert(key.clone(), pool);
            }
        }
        let runs = self.unplaced.take_changes(dirty.everything);
        let link_faults = self.link_faults.iter();
        Changes {
            dirty,
            pools,
            strays,
            runs,
            orphans: self.orphans(),
            link_faults: link_faults.map(|(fabric, nodes)| (fabric.clone(), nodes.len())).collect(),
            teams: self.teams.clone(),
            prices: self.new_prices.take(),
            sources: self.sources(),
            home: self.home.clone(),
            targets: self.targets.clone(),
        }
    }
}
