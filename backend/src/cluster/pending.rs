//! The Pods that have no Node yet, and which of them wait for a pool.

use super::item::differences;
use imbl::OrdMap;
use pooldeck_shared::{
    findings::waits_for,
    model::{Host, Pod, Pool},
    text::Text,
};
use std::sync::{Arc, OnceLock};

/// By namespace and name.
#[derive(Clone, Default)]
pub struct PendingPods(OrdMap<(Text, Text), Arc<Pending>>);

struct Pending {
    pod: Arc<Pod>,
    /// It may wait for hundreds of pools, whose restricted copies all share this.
    anonymous: OnceLock<Arc<Pod>>,
}

impl PartialEq for Pending {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.pod, &other.pod) || self.pod == other.pod
    }
}

/// A Pod that has changed is in both.
pub struct Turnover<'a> {
    went: Vec<&'a Arc<Pod>>,
    came: Vec<&'a Arc<Pod>>,
}

fn key(pod: &Pod) -> (Text, Text) {
    (pod.namespace.clone(), pod.name.clone())
}

impl PendingPods {
    /// Says whether it differs, as `remove` does.
    pub fn put(&mut self, pod: Pod) -> bool {
        let new = Arc::new(Pending { pod: pod.into(), anonymous: OnceLock::new() });
        self.0.insert(key(&new.pod), new.clone()) != Some(new)
    }

    pub fn remove(&mut self, pod: &Pod) -> bool {
        self.0.contains_key(&key(pod)) && self.0.remove(&key(pod)).is_some()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.0.values().map(|pending| &pending.pod)
    }

    /// Of one of these.
    pub fn anonymous(&self, pod: &Pod) -> Arc<Pod> {
        self.0[&key(pod)].anonymous.get_or_init(|| pod.anonymous().into()).clone()
    }

    pub fn waiting_for(&self, pool: &Pool, hosts: &[Host]) -> Arc<[Arc<Pod>]> {
        self.iter().filter(|pod| waits_for(pod, pool, hosts)).cloned().collect()
    }

    pub fn since<'a>(&'a self, last: &'a Self) -> Turnover<'a> {
        let mut turnover = Turnover { went: Vec::new(), came: Vec::new() };
        for (_, old, new) in differences(&last.0, &self.0) {
            turnover.went.extend(old.map(|old| &old.pod));
            turnover.came.extend(new.map(|new| &new.pod));
        }
        turnover
    }
}

impl Turnover<'_> {
    pub fn is_empty(&self) -> bool {
        self.went.is_empty() && self.came.is_empty()
    }

    /// Those that wait for the pool now, if they are not those that `waited`.
    pub fn applied_to(
        &self,
        waited: &[Arc<Pod>],
        pool: &Pool,
        hosts: &[Host],
    ) -> Option<Arc<[Arc<Pod>]>> {
        let is_concerned = |pod: &&&Arc<Pod>| waits_for(pod, pool, hosts);
        self.went.iter().chain(&self.came).find(is_concerned)?;
        let stays = |pod: &&Arc<Pod>| self.went.binary_search_by(|went| order(went, pod)).is_err();
        let came = self.came.iter().filter(is_concerned).copied();
        let mut waiting = Vec::from_iter(waited.iter().filter(stays).chain(came).cloned());
        waiting.sort_by(|a, b| order(a, b));
        Some(waiting.into())
    }
}

fn order(a: &Pod, b: &Pod) -> std::cmp::Ordering {
    (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name))
}
