//! What the recorder has yet to hear of. Views skip what lasts only a moment, and this does not.

use super::{Store, pool_of};
use crate::{clock::MICROS_PER_SECOND, cluster::objects::StoredPool};
use pooldeck_shared::{
    model::{node::Node, work::Pod},
    record::{NodeSighting, PoolSighting, PoolState, Sighting, Snapshot, Standing},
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
const SIGHTINGS_KEPT: Seconds = 2 * MINUTE;

#[derive(Default)]
pub struct Sightings {
    /// Oldest first.
    queue: VecDeque<Sighting>,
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

    fn queue(&mut self, mut sighting: Sighting) {
        sighting.unseen = self.sightings.is_listing;
        self.sightings.queue.push_back(sighting);
    }

    pub(super) fn sight_node(&mut self, name: &Text, old: Option<&Arc<Node>>, new: Option<&Node>) {
        let before = old.map(|node| self.standing_of(node));
        let after = new.map(|node| self.standing_of(node));
        if before == after {
            return;
        }
        let now = self.clock.now();
        let host = old.map(|node| self.host(node)).unwrap_or_default();
        let mut workloads = host.workloads();
        let departed = self.sightings.departed.get(name).into_iter().flatten();
        let recent = departed.filter(|(_, left)| now - **left <= TENANTS_REMEMBERED);
        workloads.extend(recent.map(|(run, _)| run.clone()));
        let seen = NodeSighting { name: name.to_string(), before, after };
        self.queue(Sighting::of_node(now, seen, workloads, host.pods().any(Pod::keeps_active)));
    }

    /// Before the store takes the change.
    pub(super) fn sight_pool(&mut self, key: &str, new: Option<&StoredPool>) {
        let before = self.pools.get(key).map(|old| state_of(old));
        let after = new.map(state_of);
        let is_news = match (&before, &after) {
            (Some(before), Some(after)) => before.differs_from(after),
            _ => true,
        };
        if is_news && self.source(super::Feed::Pools).has_data() {
            let seen = PoolSighting { name: key.into(), before, after };
            let now = self.clock.now_in_micros();
            let mut sighting = Sighting::of_pool(now / MICROS_PER_SECOND, seen);
            sighting.micros = now % MICROS_PER_SECOND;
            self.queue(sighting);
        }
    }

    pub(super) fn sight_departure(&mut self, node: &Text, pod: &Pod) {
        let now = self.clock.now();
        let pods = self.measured.as_jobs(pod).unwrap_or_else(|| vec![pod.clone()]);
        let departed = self.sightings.departed.entry(node.clone()).or_default();
        departed.extend(pods.iter().map(|pod| (pod.workload(), now)));
    }

    pub fn forget_old_sightings(&mut self) {
        let now = self.clock.now();
        // A clock that has only just leapt may be wrong.
        let now = now.min(std::mem::replace(&mut self.sightings.swept_at, now) + MINUTE);
        self.take_sightings(now - SIGHTINGS_KEPT);
        self.sightings.departed.retain(|_, runs| {
            runs.retain(|_, left| now - *left <= TENANTS_REMEMBERED);
            !runs.is_empty()
        });
    }

    /// After a step of the clock: those with a time that cannot be true are taken to be of now.
    /// The clock was last known to be right at `since`.
    pub fn redate_sightings(&mut self, since: Seconds) {
        let now = self.clock.now();
        let mut reached = since.min(now) - 2 * SIGHTINGS_KEPT;
        for sighting in &mut self.sightings.queue {
            if !(reached..=now).contains(&sighting.at) {
                (sighting.at, sighting.micros) = (now, 0);
            }
            reached = sighting.at;
        }
    }

    pub fn take_sightings(&mut self, before: Seconds) -> Vec<Sighting> {
        let queue = &mut self.sightings.queue;
        let due = queue.iter().take_while(|sighting| sighting.at < before).count();
        queue.drain(..due).collect()
    }

    /// It takes all the sightings.
    pub fn snapshot(&mut self) -> Snapshot {
        let standing =
            |(name, node): (&Text, &Arc<Node>)| (name.to_string(), self.standing_of(node));
        let nodes = self.nodes.iter().map(standing).collect();
        let pools = self.pools.iter().map(|(key, pool)| (key.clone(), state_of(pool))).collect();
        Snapshot::new(self.clock.now(), nodes, pools, self.take_sightings(Seconds::MAX))
    }
}
