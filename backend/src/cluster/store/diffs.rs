//! Each change of a Node or a pool, for the timelines at once and for the recorder when it asks.
//! Views skip what lasts only a moment, and this does not.

use super::{Feed, Store, pool_of};
use crate::{clock::MICROS_PER_SECOND, cluster::objects::StoredPool};
use pooldeck_shared::{
    api::Source,
    model::{Host, Node, Pod},
    record::{
        Diff, Event, Exposure, NodeDiff, PodDiff, PoolDiff, PoolState, Snapshot, Standing,
        Timeline, TimelineEntry,
    },
    text::{Text, group_by},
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

    pub(super) fn queue(&mut self, mut diff: Diff) {
        diff.unseen = self.diffs.is_listing;
        self.timelines.see(&diff);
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
        if has_changed && self.source(Feed::Pools).has_data() {
            let exposure = before.as_ref().filter(|_| !self.diffs.is_listing);
            let exposure =
                exposure.map(|it| Exposure::of(it, after.as_ref(), || self.hosts_in(key)));
            let seen = PoolDiff { name: key.into(), before, after };
            let now = self.clock.now_in_micros();
            let mut diff =
                Diff::of_pool(now / MICROS_PER_SECOND, seen, exposure.unwrap_or_default());
            diff.micros = now % MICROS_PER_SECOND;
            self.queue(diff);
        }
    }

    fn hosts_in(&self, key: &str) -> Vec<Host> {
        let members = self.pools.get(key).and_then(|stored| self.members.get(&stored.pool.name));
        let nodes = members.into_iter().flatten().filter_map(|name| self.nodes.get(name));
        let is_its = |node: &&Arc<Node>| self.owner_of(node).is_some_and(|it| it.pool.key() == key);
        nodes.filter(is_its).map(|node| self.host(node)).collect()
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
        self.timelines.settle(now, self.source(Feed::Nodes).is_live());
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
        let mut diffs = self.take_diffs(Seconds::MAX);
        if self.source(Feed::Pods).is_live() {
            let all = PodDiff::All(self.sightings(), None);
            diffs.push(Diff::of_pods(self.clock.now(), all));
        }
        self.snapshot_with(diffs)
    }

    fn snapshot_with(&self, diffs: Vec<Diff>) -> Snapshot {
        let standing =
            |(name, node): (&Text, &Arc<Node>)| (name.to_string(), self.standing_of(node));
        let nodes = self.nodes.iter().map(standing).collect();
        let pools = self.pools.iter().map(|(key, pool)| (key.clone(), state_of(pool))).collect();
        Snapshot::new(self.clock.now(), nodes, pools, diffs)
    }

    /// The feed of pools or of Nodes is live, and `was` is how it stood until now.
    pub(super) fn resume_timelines(&mut self, feed: Feed, was: &Source) {
        match *was {
            Source::Live => {}
            Source::Stale { since, .. } => {
                let (at, is_of_nodes) = (self.clock.now(), feed == Feed::Nodes);
                self.timelines.add_to_all(&TimelineEntry::Gap { at, since, is_of_nodes });
            }
            Source::Loading | Source::Missing { .. } => {
                self.timelines.start_from(self.snapshot_with(Vec::new()));
            }
        }
    }

    pub fn timeline_of(&self, key: &str) -> Timeline {
        self.timelines.of(key)
    }

    /// The Nodes that the record has as lost of late, newest first.
    pub fn set_losses(&mut self, losses: Vec<Event>) -> bool {
        let mut by_pool = group_by(losses, |loss| loss.pool.clone());
        let mut differs = false;
        for (key, stored) in &self.pools {
            // An earlier pool may have had its name.
            let own = by_pool.remove(key).into_iter().flatten();
            let own = own.filter(|loss| Some(loss.at) >= stored.pool.created);
            if self.timelines.set_losses(key, own.take(Timeline::KEPT).collect()) {
                self.dirty.pools.insert(stored.pool.name.clone());
                differs = true;
            }
        }
        differs
    }
}
