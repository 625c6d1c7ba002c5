//! What the recorder has yet to hear of. Views skip what lasts only a moment, and this does not.

use super::{Store, pool_of};
use crate::{clock::MICROS_PER_SECOND, cluster::objects::StoredPool};
use pooldeck_shared::{
    model::{node::Node, work::Pod},
    record::{Diff, NodeDiff, PoolDiff, PoolState, Snapshot, Standing},
    text::Text,
    time::{MINUTE, Seconds},
};
use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
};

/// Pods go before their Node does, so a run that left this recently still counts as on it.
const TENANTS_REMEMBERED: Seconds = 5 * MINUTE;
/// A process that does not lead keeps them this long, in case it has to take over.
const DIFFS_KEPT: Seconds = 2 * MINUTE;

#[derive(Default)]
pub struct Diffs {
    /// Oldest first.
    queue: VecDeque<Diff>,
    /// By Node: when each run was last seen to leave it.
    departed: HashMap<Text, BTreeMap<String, Seconds>>,
    /// A list is being applied, so whatever differs happened at some earlier time.
    pub(super) is_listing: bool,
    swept_at: Seconds,
}

fn state_of(stored: &StoredPool) -> PoolState {
    PoolState::new(&stored.pool, stored.version, &stored.manifest, &stored.owners)
}

impl Store {
    fn standing_of(&self, node: &Node) -> Standing {
        let key = self.owner_of(node).map(|owner| owner.pool.key());
        Standing::of(node, key.as_deref().unwrap_or(pool_of(node)))
    }

    fn queue(&mut self, mut diff: Diff) {
        diff.unseen = self.diffs.is_listing;
        self.diffs.queue.push_back(diff);
    }

    pub(super) fn diff_node(&mut self, name: &Text, old: Option<&Arc<Node>>, new: Option<&Node>) {
        let before = old.map(|node| self.standing_of(node));
        let after = new.map(|node| self.standing_of(node));
        if before == after {
            return;
        }
        let now = self.clock.now();
        let host = old.map(|node| self.host(node)).unwrap_or_default();
        let mut workloads = host.workloads();
        let departed = self.diffs.departed.get(name).into_iter().flatten();
        let recent = departed.filter(|(_, left)| now - **left <= TENANTS_REMEMBERED);
        workloads.extend(recent.map(|(run, _)| run.clone()));
        let seen = NodeDiff { name: name.to_string(), before, after };
        self.queue(Diff::of_node(now, seen, workloads, host.pods().any(Pod::keeps_active)));
    }

    /// Before the store takes the change.
    pub(super) fn diff_pool(&mut self, key: &str, new: Option<&StoredPool>) {
        let before = self.pools.get(key).map(|old| state_of(old));
        let after = new.map(state_of);
        let has_changed = match (&before, &after) {
            (Some(before), Some(after)) => before.differs_from(after),
            _ => true,
        };
        if has_changed && self.source(super::Feed::Pools).has_data() {
            let seen = PoolDiff { name: key.into(), before, after };
            let now = self.clock.now_in_micros();
            let mut diff = Diff::of_pool(now / MICROS_PER_SECOND, seen);
            diff.micros = now % MICROS_PER_SECOND;
            self.queue(diff);
        }
    }

    pub(super) fn note_departure(&mut self, node: &Text, pod: &Pod) {
        let now = self.clock.now();
        let pods = self.measured.as_jobs(pod).unwrap_or_else(|| vec![pod.clone()]);
        let departed = self.diffs.departed.entry(node.clone()).or_default();
        departed.extend(pods.iter().map(|pod| (pod.workload(), now)));
    }

    pub fn forget_old_diffs(&mut self) {
        let now = self.clock.now();
        // A clock that has only just leapt may be wrong.
        let now = now.min(std::mem::replace(&mut self.diffs.swept_at, now) + MINUTE);
        self.take_diffs(now - DIFFS_KEPT);
        self.diffs.departed.retain(|_, runs| {
            runs.retain(|_, left| now - *left <= TENANTS_REMEMBERED);
            !runs.is_empty()
        });
    }

    /// After a step of the clock: those with a time that cannot be true are taken to be of now.
    /// The clock was last known to be right at `since`.
    pub fn redate_diffs(&mut self, since: Seconds) {
        let now = self.clock.now();
        let mut reached = since.min(now) - 2 * DIFFS_KEPT;
        for diff in &mut self.diffs.queue {
            if !(reached..=now).contains(&diff.at) {
                (diff.at, diff.micros) = (now, 0);
            }
            reached = diff.at;
        }
    }

    pub fn take_diffs(&mut self, before: Seconds) -> Vec<Diff> {
        let queue = &mut self.diffs.queue;
        let due = queue.iter().take_while(|diff| diff.at < before).count();
        queue.drain(..due).collect()
    }

    /// It takes all the diffs.
    pub fn snapshot(&mut self) -> Snapshot {
        let standing =
            |(name, node): (&Text, &Arc<Node>)| (name.to_string(), self.standing_of(node));
        let nodes = self.nodes.iter().map(standing).collect();
        let pools = self.pools.iter().map(|(key, pool)| (key.clone(), state_of(pool))).collect();
        Snapshot::new(self.clock.now(), nodes, pools, self.take_diffs(Seconds::MAX))
    }
}
