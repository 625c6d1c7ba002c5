//! The runs that wait, and which of them wait for a pool.

use super::item::{differences, set};
use imbl::OrdMap;
use pooldeck_shared::{
    fit::waits_for,
    model::{Host, Pool, Waiting},
};
use std::sync::{Arc, OnceLock};

/// By name.
#[derive(Clone, Default)]
pub struct WaitingRuns(OrdMap<String, Arc<Entry>>);

struct Entry {
    run: Arc<Waiting>,
    /// It may wait for hundreds of pools, whose restricted copies all share this.
    anonymous: OnceLock<Arc<Waiting>>,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.run == other.run
    }
}

/// A run that has changed is in both.
pub struct Turnover<'a> {
    went: Vec<&'a Arc<Waiting>>,
    came: Vec<&'a Arc<Waiting>>,
}

impl WaitingRuns {
    pub(super) fn set(&mut self, name: String, run: Option<Waiting>) {
        let entry = |run: Waiting| Arc::new(Entry { run: run.into(), anonymous: OnceLock::new() });
        set(&mut self.0, name, run.map(entry));
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Waiting>> {
        Some(&self.0.get(name)?.run)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Waiting>> {
        self.0.values().map(|entry| &entry.run)
    }

    pub fn gpus(&self) -> i64 {
        self.iter().map(|run| run.gpus()).fold(0, i64::saturating_add)
    }

    /// Of one of these.
    pub(super) fn anonymous(&self, run: &Waiting) -> Arc<Waiting> {
        self.0[&run.name].anonymous.get_or_init(|| run.anonymous().into()).clone()
    }

    pub(super) fn waiting_for(&self, pool: &Pool, hosts: &[Host]) -> Arc<[Arc<Waiting>]> {
        self.iter().filter(|run| waits_for(run, pool, hosts)).cloned().collect()
    }

    pub(super) fn since<'a>(&'a self, last: &'a Self) -> Turnover<'a> {
        let mut turnover = Turnover { went: Vec::new(), came: Vec::new() };
        for (_, old, new) in differences(&last.0, &self.0) {
            turnover.went.extend(old.map(|old| &old.run));
            turnover.came.extend(new.map(|new| &new.run));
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
        waited: &[Arc<Waiting>],
        pool: &Pool,
        hosts: &[Host],
    ) -> Option<Arc<[Arc<Waiting>]>> {
        let is_concerned = |run: &&&Arc<Waiting>| waits_for(run, pool, hosts);
        self.went.iter().chain(&self.came).find(is_concerned)?;
        let stays = |run: &&Arc<Waiting>| {
            self.went.binary_search_by(|went| went.name.cmp(&run.name)).is_err()
        };
        let came = self.came.iter().filter(is_concerned).copied();
        let mut waiting = Vec::from_iter(waited.iter().filter(stays).chain(came).cloned());
        waiting.sort_by(|a, b| a.name.cmp(&b.name));
        Some(waiting.into())
    }
}
