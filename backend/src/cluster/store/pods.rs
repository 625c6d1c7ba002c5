//! The Pods, and the namespaces that say whose they are.

use super::{Change, Store, pool_of};
use crate::cluster::objects::Namespace;
use pooldeck_shared::{model::work::Pod, text::Text};
use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

impl Store {
    pub fn pods(&mut self, change: Change<Pod>) -> bool {
        let (mut pod, keep) = match change {
            Change::Put(pod) => (pod, true),
            Change::Delete(pod) => (pod, false),
            Change::All(all) => {
                self.placed.clear();
                self.unscheduled.clear();
                all.into_iter().for_each(|pod| _ = self.pods(Change::Put(pod)));
                self.dirty.everything = true;
                return true;
            }
        };
        pod.control_plane = self.control_plane.contains(&*pod.namespace);
        let key = (pod.namespace.clone(), pod.name.clone());
        let was_waiting = self.unscheduled.remove(&key).is_some();
        let Some(node) = pod.node.clone() else {
            self.unscheduled.extend(keep.then(|| (key, pod.into())));
            return true;
        };
        if !keep && pod.is_work() {
            self.note_departure(&node, &pod);
        }
        if !keep && pod.is_work() && self.nodes.get(&node).is_some_and(|node| node.cordoned) {
            self.evicted.entry(node.clone()).or_default().insert(pod.workload());
        }
        let pods = self.placed.entry(node.clone()).or_default();
        match (
            pods.binary_search_by(|other| (&other.namespace, &other.name).cmp(&(&key.0, &key.1))),
            keep,
        ) {
            (Ok(index), true) if *pods[index] == pod => return false,
            (Ok(index), true) => pods[index] = pod.into(),
            (Err(index), true) => pods.insert(index, pod.into()),
            (Ok(index), false) => _ = pods.remove(index),
            (Err(_), false) => {}
        }
        if pods.is_empty() {
            self.placed.remove(&node);
        }
        self.touch(&node) || was_waiting
    }

    /// Marks the pool of this Node, if the Node is known.
    pub(super) fn touch(&mut self, node: &str) -> bool {
        self.nodes.get(node).map(|node| self.dirty.pools.insert(pool_of(node).into())).is_some()
    }

    pub fn namespaces(&mut self, change: Change<Namespace>) -> bool {
        let before = self.control_plane.clone();
        let teams_before = self.teams.clone();
        match change {
            Change::Put(namespace) => self.put_namespace(namespace),
            Change::Delete(namespace) => {
                self.namespaces.remove(namespace.name.as_str());
                self.control_plane.remove(&namespace.name);
                Arc::make_mut(&mut self.teams).remove(namespace.name.as_str());
            }
            Change::All(all) => {
                self.namespaces.clear();
                self.control_plane.clear();
                self.teams = Arc::default();
                all.into_iter().for_each(|namespace| self.put_namespace(namespace));
            }
        }
        if before == self.control_plane && teams_before == self.teams {
            return false;
        }
        for pod in self.placed.values_mut().flatten() {
            if pod.control_plane != self.control_plane.contains(&*pod.namespace) {
                Arc::make_mut(pod).control_plane ^= true;
            }
        }
        self.dirty.everything = true;
        true
    }

    fn put_namespace(&mut self, namespace: Namespace) {
        let Namespace { name, uid, is_control_plane, team } = namespace;
        let teams = Arc::make_mut(&mut self.teams);
        match team {
            Some(team) => teams.insert(name.as_str().into(), team),
            None => teams.remove(name.as_str()),
        };
        self.namespaces.insert(name.as_str().into());
        if name == "kube-system" {
            self.system_uid = Some(uid);
        }
        if is_control_plane {
            self.control_plane.insert(name);
        } else {
            self.control_plane.remove(&name);
        }
    }

    pub fn pod_namespaces(&self) -> BTreeSet<Text> {
        let pods = self.placed.values().flatten().chain(self.unscheduled.values());
        pods.map(|pod| &pod.namespace).collect::<HashSet<_>>().into_iter().cloned().collect()
    }
}
