//! The latest Kubernetes events of each pool and Node.

use super::{Change, Store};
use crate::cluster::objects::StoredKubeEvent;
use pooldeck_shared::model::KubeEvent;
use std::collections::HashMap;

const EVENTS_KEPT: usize = 50;

pub type KubeEvents = HashMap<String, Vec<StoredKubeEvent>>;

impl Store {
    pub fn pool_events(&mut self, change: Change<StoredKubeEvent>) -> bool {
        match file(&mut self.pool_events, change) {
            Some(pool) => _ = self.dirty.pools.insert(pool),
            None => self.dirty.everything = true,
        }
        true
    }

    pub fn node_events(&mut self, change: Change<StoredKubeEvent>) -> bool {
        file(&mut self.node_events, change).is_none_or(|node| self.touch(&node))
    }

    pub fn events_of_pool(&self, name: &str, uid: &str) -> Vec<KubeEvent> {
        let all = self.pool_events.get(name).into_iter().flatten();
        all.filter(|stored| stored.uid.is_empty() || stored.uid == uid)
            .map(|stored| stored.event.clone())
            .collect()
    }

    pub fn events_of_node(&self, name: &str) -> Vec<KubeEvent> {
        self.node_events
            .get(name)
            .into_iter()
            .flatten()
            .map(|stored| stored.event.clone())
            .collect()
    }
}

/// Files an event under its object, newest first; gives that object's name, or `None` for all.
fn file(events: &mut KubeEvents, change: Change<StoredKubeEvent>) -> Option<String> {
    let (stored, keep) = match change {
        Change::Put(stored) => (stored, true),
        Change::Delete(stored) => (stored, false),
        Change::All(all) => {
            events.clear();
            all.into_iter().for_each(|stored| _ = file(events, Change::Put(stored)));
            return None;
        }
    };
    let name = stored.event.object.clone();
    let list = events.entry(name.clone()).or_default();
    list.retain(|old| old.id != stored.id);
    if keep && !stored.foreign {
        list.insert(list.partition_point(|old| old.event.at > stored.event.at), stored);
        list.truncate(EVENTS_KEPT);
    }
    if list.is_empty() {
        events.remove(&name);
    }
    Some(name)
}
