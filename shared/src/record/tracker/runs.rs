//! Which runs are on which Nodes, and how large each run is.

use super::{Memory, Tracker, tracks::NodeTrack};
use crate::{
    model::{Group, Host, Node, Pod, pods_in},
    record::RunRecord,
    text::{Text, group_by},
    time::{DAY, Seconds},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

/// A run that has gone on this long with fewer Nodes is taken to be meant so.
const SHRINKING_FORGOTTEN_AFTER: Seconds = DAY;

type OnNode = (Arc<Node>, Vec<Arc<Pod>>);

/// The Pods that count towards each run's size, as this process has read them.
#[derive(Default)]
pub(super) struct Members {
    /// By run, and by the name of their Node.
    pods: BTreeMap<String, BTreeMap<Text, OnNode>>,
    changed: BTreeSet<String>,
}

impl Members {
    /// Whatever was remembered has to be compared with the Pods.
    pub fn after(runs: &[RunRecord]) -> Self {
        Self { changed: runs.iter().map(|run| run.name.clone()).collect(), ..Self::default() }
    }

    pub fn has(&self, run: &str, node: &str) -> bool {
        self.pods.get(run).is_some_and(|nodes| nodes.contains_key(node))
    }

    pub fn remove(&mut self, run: &str, node: &str) {
        let Some(nodes) = self.pods.get_mut(run) else { return };
        self.changed.extend(nodes.remove(node).map(|_| run.into()));
        if nodes.is_empty() {
            self.pods.remove(run);
        }
    }

    fn put(&mut self, run: &str, node: &Arc<Node>, pods: Vec<Arc<Pod>>) {
        let is_same = |(_, known): (_, Vec<Arc<Pod>>)| {
            known.iter().map(Arc::as_ptr).eq(pods.iter().map(Arc::as_ptr))
        };
        let nodes = self.pods.entry(run.into()).or_default();
        if !nodes.insert(node.name.clone(), (node.clone(), pods.clone())).is_some_and(is_same) {
            self.changed.insert(run.into());
        }
    }
}

impl Tracker {
    pub fn see_tenants(&mut self, host: &Host) {
        let name = &host.node.name;
        let Some(track) = self.nodes.get(name) else { return };
        let mut tenants = BTreeMap::new();
        for (run, mut pods) in
            group_by(host.pods.iter().filter(|pod| pod.is_work()).cloned(), |pod| pod.workload())
        {
            tenants.insert(run.clone(), pods.iter().map(|pod| pod.gpus_in_use()).sum());
            pods.retain(|pod| pod.is_member());
            match pods.is_empty() {
                true => self.members.remove(&run, name),
                false => self.members.put(&run, &host.node, pods),
            }
        }
        if tenants != track.tenants {
            let left = track.tenants.keys().filter(|run| !tenants.contains_key(*run));
            left.for_each(|run| self.members.remove(run, name));
            self.keep_node(name.to_string(), NodeTrack { tenants, ..track.clone() });
        }
    }

    /// Only once the tenants of every Node have been seen.
    pub fn count_runs(&mut self, now: Seconds) {
        self.blame_evictions(now);
        let mut due = std::mem::take(&mut self.members.changed);
        let settled = self.runs.values().filter(|run| run.ended.is_none() && has_settled(run, now));
        due.extend(settled.map(|run| run.name.clone()));
        for name in due {
            let known = self.runs.get(&name);
            let run = match (self.as_it_is(&name, now), known) {
                (Some(present), known) => resized(known, present, now),
                (None, Some(known)) => {
                    RunRecord { ended: known.ended.or(Some(now)), ..known.clone() }
                }
                (None, None) => continue,
            };
            if known != Some(&run) {
                self.batch.runs.insert(name.clone(), run.clone());
                self.runs.insert(name, run);
            }
        }
        self.runs.retain(|_, run| run.ended.is_none_or(|ended| now - ended < Memory::RECENT));
    }

    fn as_it_is(&self, name: &str, now: Seconds) -> Option<RunRecord> {
        let nodes = self.members.pods.get(name)?;
        let placed =
            nodes.values().flat_map(|(node, pods)| pods.iter().map(|pod| (&**node, &**pod)));
        let placed = Vec::from_iter(placed);
        let pools = nodes.keys().filter_map(|node| Some(&self.nodes.get(node)?.standing.pool));
        Some(RunRecord {
            nodes: nodes.len() as i64,
            gpus: placed.iter().map(|(_, pod)| pod.gpus_in_use()).sum(),
            pools: BTreeSet::from_iter(pools).into_iter().cloned().collect(),
            groups: Group::of_placed(&placed),
            ..RunRecord::new(name, now)
        })
    }
}

fn has_settled(run: &RunRecord, now: Seconds) -> bool {
    run.smaller_since.is_some_and(|at| now - at > SHRINKING_FORGOTTEN_AFTER)
}

fn resized(known: Option<&RunRecord>, present: RunRecord, now: Seconds) -> RunRecord {
    let Some(known) = known else { return present };
    let size = |run: &RunRecord| (run.nodes, pods_in(&run.groups));
    if size(&present) >= size(known) || has_settled(known, now) {
        return RunRecord { first_seen: known.first_seen, ..present };
    }
    RunRecord { ended: None, smaller_since: known.smaller_since.or(Some(now)), ..known.clone() }
}
