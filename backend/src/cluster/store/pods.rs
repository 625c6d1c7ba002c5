//! The Pods, and the namespaces that say whose they are.

use super::{Change, Store, pool_of};
use crate::cluster::objects::Namespace;
use pooldeck_shared::{
    model::{Outcome, Pod},
    text::Text,
};
use std::{collections::BTreeSet, sync::Arc};

impl Store {
    pub fn pods(&mut self, change: Change<Pod>) -> bool {
        let (mut pod, is_gone) = match change {
            Change::Put(pod) => (pod, false),
            Change::Delete(pod) => (pod, true),
            Change::All(all) => {
                self.begin_pod_list();
                self.placed.clear();
                self.absent_nodes.clear();
                self.pod_counts.clear();
                self.unplaced.clear_pods();
                all.into_iter().for_each(|pod| _ = self.pods(Change::Put(pod)));
                self.end_pod_list();
                self.dirty.everything = true;
                return true;
            }
        };
        pod.control_plane = self.control_plane.contains(&*pod.namespace);
        self.diff_pod(&pod, is_gone);
        let keep = !is_gone && pod.outcome.is_none();
        let (namespace, node) = (pod.namespace.clone(), pod.node.clone());
        let count = |store: &Self| {
            let on_node = node.as_ref().and_then(|node| store.placed.get(node));
            store.unplaced.pod_count() + on_node.map_or(0, Vec::len)
        };
        let before = count(self);
        let differs = self.file_pod(pod, keep);
        match self.pod_counts.get(&namespace).unwrap_or(&0) + count(self) - before {
            0 => self.pod_counts.remove(&namespace),
            count => self.pod_counts.insert(namespace, count),
        };
        differs
    }

    fn file_pod(&mut self, pod: Pod, keep: bool) -> bool {
        let Some(node) = pod.node.clone() else {
            return if keep { self.unplaced.put(pod) } else { self.unplaced.remove(&pod) };
        };
        let was_waiting = self.unplaced.remove(&pod);
        let key = (&pod.namespace, &pod.name);
        let pods = self.placed.get(&node).map_or(&[][..], Vec::as_slice);
        let place = pods.binary_search_by(|other| (&other.namespace, &other.name).cmp(&key));
        if !keep && place.is_err() {
            return was_waiting;
        }
        // One that has done its work loses nothing if its Node fails afterwards.
        if !keep && pod.is_work() && pod.outcome != Some(Outcome::Succeeded) {
            self.note_departure(&node, &pod);
        }
        let pods = self.placed.entry(node.clone()).or_default();
        match (place, keep) {
            (Ok(index), true) if *pods[index] == pod => return was_waiting,
            (Ok(index), true) => pods[index] = pod.into(),
            (Ok(index), false) => _ = pods.remove(index),
            (Err(index), _) => pods.insert(index, pod.into()),
        }
        if pods.is_empty() {
            self.placed.remove(&node);
        }
        self.note_absence(&node);
        self.touch(&node);
        // Once there are Nodes it shows, on its own or as an orphan.
        was_waiting || !self.nodes.is_empty()
    }

    pub(super) fn note_absence(&mut self, node: &Text) {
        if self.placed.contains_key(node) && !self.nodes.contains_key(node) {
            self.absent_nodes.insert(node.clone());
        } else {
            self.absent_nodes.remove(node);
        }
    }

    pub(super) fn orphans(&self) -> Arc<[Arc<Pod>]> {
        // Before the first list of Nodes, every Pod would look like one.
        if self.nodes.is_empty() {
            return Arc::default();
        }
        let pods = self.absent_nodes.iter().flat_map(|node| &self.placed[node]);
        pods.filter(|pod| pod.is_member()).cloned().collect()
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
        self.pod_counts.keys().chain(self.unplaced.workload_namespaces()).cloned().collect()
    }
}
