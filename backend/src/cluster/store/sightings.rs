//! The Pods that make attempts, for the recorder, and what the record says of Nodes in return.

use super::{Feed, Store, pool_of};
use pooldeck_shared::{
    api::Source,
    model::{Node, Pod, Reputations},
    record::{Diff, PodDiff, Sighting},
    time::Seconds,
};
use std::{collections::BTreeSet, sync::Arc};

/// A new list of Pods that the recorder has yet to hear of. It waits for the first list of Nodes.
pub struct PodList {
    broken_since: Option<Seconds>,
}

impl Store {
    fn sighting(&self, pod: Arc<Pod>, is_gone: bool) -> Option<Sighting> {
        let name = pod.node.as_ref()?;
        let gone = || Node { name: name.clone(), ..Node::default() }.into();
        let node: Arc<Node> = self.nodes.get(name).cloned().unwrap_or_else(gone);
        let pool = self.owner_of(&node).map_or_else(|| pool_of(&node).into(), |it| it.pool.key());
        let team = pod.team_in(&self.teams).into();
        Some(Sighting { pod, node, pool, team, is_gone })
    }

    fn queue_pods(&mut self, pods: PodDiff) {
        self.queue(Diff::of_pods(self.clock.now(), pods));
    }

    pub(super) fn diff_pod(&mut self, pod: &Pod, is_gone: bool) {
        if pod.makes_attempts()
            && self.pod_list.is_none()
            && let Some(sighting) = self.sighting(pod.clone().into(), is_gone)
        {
            self.queue_pods(PodDiff::One(sighting));
        }
    }

    pub(super) fn begin_pod_list(&mut self) {
        let broken_since = match self.source(Feed::Pods) {
            Source::Stale { since, .. } => Some(since),
            _ => None,
        };
        self.pod_list = Some(PodList { broken_since });
    }

    /// Once the Nodes and the pools are known too.
    pub(super) fn end_pod_list(&mut self) {
        let are_known = [Feed::Nodes, Feed::Pools].iter().all(|it| self.source(*it).has_data());
        if let Some(PodList { broken_since }) = self.pod_list.take_if(|_| are_known) {
            self.queue_pods(PodDiff::All(self.sightings(), broken_since));
        }
    }

    pub(super) fn sightings(&self) -> Arc<[Sighting]> {
        let placed = self.placed.values().flatten().filter(|pod| pod.makes_attempts()).cloned();
        placed.filter_map(|pod| self.sighting(pod, false)).collect()
    }

    /// Only after a measurement that is whole, since a job that it lacks is taken to have ended.
    pub fn diff_slurm_jobs(&mut self) {
        if !self.source(Feed::Pods).is_live() {
            return;
        }
        let has_jobs = !self.measured.slurm_jobs.is_empty();
        let slurmds =
            self.placed.values().take_while(|_| has_jobs).flatten().filter(|pod| pod.slurm);
        // A job's start is worked out anew each time, so it cannot tell one Pod from another.
        let as_member = |job: Pod| Pod {
            started: job.created,
            created: None,
            running: true,
            crash: None,
            ..job
        };
        let jobs = slurmds.flat_map(|pod| self.measured.as_measured_jobs(pod)).map(as_member);
        let running = jobs.filter_map(|job| self.sighting(job.into(), false)).collect();
        self.queue_pods(PodDiff::Slurm(running, self.measured.ended_slurm_jobs.clone()));
    }

    pub fn set_reputations(&mut self, new: Reputations) -> bool {
        let old = std::mem::replace(&mut self.reputations, new);
        if old == self.reputations {
            return false;
        }
        let differs = |node: &&Arc<Node>| old.of(node) != self.reputations.of(node);
        let pools = BTreeSet::from_iter(self.nodes.values().filter(differs).map(|it| pool_of(it)));
        self.dirty.pools.extend(pools.iter().map(|pool| pool.to_string()));
        !pools.is_empty()
    }
}
