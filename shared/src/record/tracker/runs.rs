//! Which runs are on which Nodes, and how large each run is.

use super::{Memory, Tracker, tracks::NodeTrack};
use crate::{
    model::Host,
    record::RunRecord,
    time::{DAY, Seconds},
};
use std::collections::{BTreeMap, BTreeSet};

/// A run that has gone on this long with fewer Nodes is taken to be meant so.
const SHRINKING_FORGOTTEN_AFTER: Seconds = DAY;

#[derive(Default)]
struct Size<'a> {
    nodes: i64,
    gpus: i64,
    pools: BTreeSet<&'a str>,
}

impl Tracker {
    pub fn see_tenants(&mut self, host: &Host) {
        let Some(track) = self.nodes.get(&host.node.name) else { return };
        let mut tenants: BTreeMap<String, i64> = BTreeMap::new();
        for pod in host.pods().filter(|pod| pod.is_work()) {
            *tenants.entry(pod.workload()).or_default() += pod.gpus_in_use();
        }
        if tenants != track.tenants {
            self.keep_node(host.node.name.to_string(), NodeTrack { tenants, ..track.clone() });
            self.have_tenants_changed = true;
        }
    }

    pub(super) fn count_runs(&mut self, now: Seconds) {
        if !std::mem::take(&mut self.have_tenants_changed) {
            return;
        }
        let mut sizes: BTreeMap<&str, Size> = BTreeMap::new();
        for track in self.nodes.all().values() {
            for (run, gpus) in &track.tenants {
                let size = sizes.entry(run).or_default();
                size.nodes += 1;
                size.gpus += gpus;
                size.pools.insert(&track.standing.pool);
            }
        }
        for (name, run) in &mut self.runs {
            if run.ended.is_none() && !sizes.contains_key(name.as_str()) {
                run.ended = Some(now);
                self.batch.runs.insert(name.clone(), run.clone());
            }
        }
        for (name, size) in sizes {
            if let Some(run) = resized(self.runs.get(name), name, size, now) {
                self.batch.runs.insert(name.into(), run.clone());
                self.runs.insert(name.into(), run);
            }
        }
        self.runs.retain(|_, run| run.ended.is_none_or(|ended| now - ended < Memory::RECENT));
    }
}

/// `None` if it is as it was.
fn resized(known: Option<&RunRecord>, name: &str, size: Size, now: Seconds) -> Option<RunRecord> {
    let mut run = known.cloned().unwrap_or_else(|| RunRecord::new(name, now));
    run.ended = None;
    let has_settled = run.smaller_since.is_some_and(|at| now - at > SHRINKING_FORGOTTEN_AFTER);
    if size.nodes >= run.nodes || has_settled {
        (run.nodes, run.gpus, run.smaller_since) = (size.nodes, size.gpus, None);
        run.pools = size.pools.into_iter().map(String::from).collect();
    } else {
        run.smaller_since.get_or_insert(now);
    }
    (known != Some(&run)).then_some(run)
}
