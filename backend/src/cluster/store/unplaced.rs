//! Pods without a Node and Kueue's objects, filed by run.

use super::{Change, Store};
use pooldeck_shared::{
    model::{
        Pod, Waiting,
        queues::{Flavor, Key, Quota, Quotas, Workload, WorkloadState},
    },
    text::Text,
};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

#[derive(Default)]
pub struct Unplaced {
    /// By run, and by name.
    pods: HashMap<String, BTreeMap<Text, Arc<Pod>>>,
    run_of_pod: HashMap<Key, String>,
    /// Those that wait.
    workloads: HashMap<Key, Arc<Workload>>,
    /// The Workloads that no Pod owns.
    workloads_of_run: HashMap<String, BTreeSet<Key>>,
    workload_of_pod: HashMap<Key, Key>,
    pub quotas: Quotas,
    changed: HashSet<String>,
}

/// What a view makes one `Waiting` of, without the store's lock.
#[derive(Default)]
pub struct ChangedRun {
    pods: Vec<Arc<Pod>>,
    workloads: Vec<Arc<Workload>>,
    flavors: Vec<Flavor>,
}

impl ChangedRun {
    pub fn waiting(&self) -> Option<Waiting> {
        Waiting::of(&self.pods, &self.workloads, &self.flavors)
    }
}

fn key_of(pod: &Pod) -> Key {
    (pod.namespace.clone(), pod.name.clone())
}

impl Unplaced {
    /// Says whether anything differs, as `remove` does.
    pub fn put(&mut self, pod: Pod) -> bool {
        if !Waiting::counts(&pod) {
            return self.remove(&pod);
        }
        let run = pod.workload();
        if self.pods.get(&run).and_then(|pods| pods.get(&pod.name)).is_some_and(|old| **old == pod)
        {
            return false;
        }
        self.remove(&pod);
        self.run_of_pod.insert(key_of(&pod), run.clone());
        self.pods.entry(run.clone()).or_default().insert(pod.name.clone(), pod.into());
        self.changed.insert(run);
        true
    }

    pub fn remove(&mut self, pod: &Pod) -> bool {
        let Some(run) = self.run_of_pod.remove(&key_of(pod)) else { return false };
        if self
            .pods
            .get_mut(&run)
            .is_some_and(|pods| pods.remove(&pod.name).is_some() && pods.is_empty())
        {
            self.pods.remove(&run);
        }
        self.changed.insert(run);
        true
    }

    pub fn clear_pods(&mut self) {
        self.changed.extend(self.pods.drain().map(|(run, _)| run));
        self.run_of_pod.clear();
    }

    #[cfg(test)]
    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.pods.values().flat_map(BTreeMap::values)
    }

    pub fn pod_count(&self) -> usize {
        self.run_of_pod.len()
    }

    pub fn workload_namespaces(&self) -> impl Iterator<Item = &Text> {
        self.workloads.keys().map(|(namespace, _)| namespace)
    }

    fn set_workload(&mut self, key: Key, new: Option<Workload>) -> bool {
        match new.as_ref().map(|workload| (&workload.state, &workload.run)) {
            Some((WorkloadState::Admitted(queue), run)) => {
                self.quotas.admitted.insert(key.clone(), (queue.clone(), run.clone()))
            }
            _ => self.quotas.admitted.remove(&key),
        };
        let new = new.filter(|workload| workload.state == WorkloadState::Waiting).map(Arc::new);
        if self.workloads.get(&key) == new.as_ref() {
            return false;
        }
        if let Some(old) = self.workloads.remove(&key) {
            self.mark(&old);
            old.members
                .iter()
                .for_each(|pod| _ = self.workload_of_pod.remove(&(key.0.clone(), pod.clone())));
            if self
                .workloads_of_run
                .get_mut(&old.run)
                .is_some_and(|keys| keys.remove(&key) && keys.is_empty())
            {
                self.workloads_of_run.remove(&old.run);
            }
        }
        if let Some(new) = new {
            self.mark(&new);
            self.workload_of_pod
                .extend(new.members.iter().map(|pod| ((key.0.clone(), pod.clone()), key.clone())));
            if new.members.is_empty() {
                self.workloads_of_run.entry(new.run.clone()).or_default().insert(key.clone());
            }
            self.workloads.insert(key, new);
        }
        true
    }

    fn mark(&mut self, workload: &Workload) {
        let run_of = |pod: &Text| self.run_of_pod.get(&(workload.namespace.clone(), pod.clone()));
        self.changed
            .extend(workload.members.iter().filter_map(run_of).chain([&workload.run]).cloned());
    }

    fn mark_all(&mut self) {
        self.changed.extend(self.pods.keys().chain(self.workloads_of_run.keys()).cloned());
    }

    /// By name. With `everything`, a run that is not among them no longer waits.
    pub fn take_changes(&mut self, everything: bool) -> BTreeMap<String, ChangedRun> {
        if everything {
            self.mark_all();
        }
        let changed = |name: String| {
            let pods = Vec::from_iter(
                self.pods.get(&name).into_iter().flat_map(BTreeMap::values).cloned(),
            );
            let of_pods = pods
                .iter()
                .filter(|pod| pod.gate.is_some())
                .find_map(|pod| self.workload_of_pod.get(&key_of(pod)));
            let keys = self.workloads_of_run.get(&name).into_iter().flatten().chain(of_pods);
            let workloads = Vec::from_iter(keys.filter_map(|key| self.workloads.get(key)).cloned());
            let flavors =
                workloads.first().map(|first| self.quotas.flavors_of(first)).unwrap_or_default();
            (name, ChangedRun { pods, workloads, flavors })
        };
        std::mem::take(&mut self.changed).into_iter().map(changed).collect()
    }
}

impl Store {
    pub fn workloads(&mut self, change: Change<Workload>) -> bool {
        let unplaced = &mut self.unplaced;
        let key = |workload: &Workload| (workload.namespace.clone(), workload.name.clone());
        match change {
            Change::Put(workload) => unplaced.set_workload(key(&workload), Some(workload)),
            Change::Delete(workload) => unplaced.set_workload(key(&workload), None),
            Change::All(all) => {
                let known = unplaced.workloads.keys().chain(unplaced.quotas.admitted.keys());
                let mut all_now: HashMap<Key, Option<Workload>> =
                    known.map(|key| (key.clone(), None)).collect();
                all_now.extend(all.into_iter().map(|workload| (key(&workload), Some(workload))));
                all_now
                    .into_iter()
                    .fold(false, |differs, (key, new)| unplaced.set_workload(key, new) | differs)
            }
        }
    }

    pub fn local_queues(&mut self, change: Change<Value>) -> bool {
        let read =
            |queue: &Value| queue["spec"]["clusterQueue"].as_str().unwrap_or_default().into();
        let differs = apply(&mut self.unplaced.quotas.local_queues, change, read, Text::eq);
        self.narrow_again(differs)
    }

    /// What a queue has used changes all the time, and no view has that.
    pub fn cluster_queues(&mut self, change: Change<Value>) -> bool {
        let is_alike = |old: &Quota, new: &Quota| old.flavors == new.flavors;
        let differs = apply(&mut self.unplaced.quotas.cluster_queues, change, Quota::of, is_alike);
        self.narrow_again(differs)
    }

    pub fn flavors(&mut self, change: Change<Value>) -> bool {
        let differs = apply(&mut self.unplaced.quotas.flavors, change, Flavor::of, Flavor::eq);
        self.narrow_again(differs)
    }

    fn narrow_again(&mut self, differs: bool) -> bool {
        if differs {
            self.unplaced.mark_all();
        }
        differs
    }
}

/// Says whether the objects may differ in more than `is_alike` overlooks.
fn apply<T: Clone>(
    all: &mut BTreeMap<Key, T>,
    change: Change<Value>,
    read: impl Fn(&Value) -> T,
    is_alike: impl Fn(&T, &T) -> bool,
) -> bool {
    let key = |object: &Value| {
        let [namespace, name] = ["namespace", "name"]
            .map(|key| object["metadata"][key].as_str().unwrap_or_default().into());
        (namespace, name)
    };
    match change {
        Change::Put(object) => {
            let new = read(&object);
            all.insert(key(&object), new.clone()).is_none_or(|old| !is_alike(&old, &new))
        }
        Change::Delete(object) => all.remove(&key(&object)).is_some(),
        Change::All(objects) => {
            let old =
                std::mem::replace(all, objects.iter().map(|it| (key(it), read(it))).collect());
            !(old.is_empty() && all.is_empty())
        }
    }
}
