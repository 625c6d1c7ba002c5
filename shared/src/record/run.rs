//! One run: what it lost, what it may lose next, and whether it could start again.

use super::{Event, Outage, Reader, shown_pool};
use crate::{
    findings::explain_cordon,
    fit::{Capacity, Remembered, Restart, Standing},
    model::{Catalog, Group, Host, Pod, Pool, Waiting, mean_percent},
    text::group_by,
    time::Seconds,
};

#[apply(wire!)]
#[derive(Default)]
pub struct RunRecord {
    pub name: String,
    pub first_seen: Seconds,
    /// When it was last seen on a Node, if it is on none.
    pub ended: Option<Seconds>,
    /// Its full size, which a recent loss does not lower.
    pub nodes: i64,
    pub gpus: i64,
    pub pools: Vec<String>,
    pub smaller_since: Option<Seconds>,
    /// What its Pods asked for at that size.
    #[serde(skip)]
    pub groups: Vec<Group>,
}

impl RunRecord {
    pub fn new(name: &str, first_seen: Seconds) -> Self {
        Self { name: name.into(), first_seen, ..Self::default() }
    }

    pub fn remembered(&self) -> Remembered<'_> {
        Remembered { nodes: self.nodes, groups: &self.groups }
    }

    pub fn seen_by(self, reader: &impl Reader) -> Option<Self> {
        let mut pools: Vec<_> = self.pools.into_iter().map(|key| shown_pool(key, reader)).collect();
        pools.dedup();
        reader.sees_run(&self.name).then_some(Self { pools, ..self })
    }
}

/// One of a run's Nodes that may not last.
#[apply(wire!)]
pub struct Risk {
    pub node: String,
    pub why: String,
}

impl Risk {
    fn of(
        host: &Host,
        pool: Option<&Pool>,
        catalog: &Catalog,
        recent_failures: usize,
    ) -> Option<Self> {
        let node = &host.node;
        let hardware =
            catalog.get(pool.map_or(node.instance_type(), |pool| &pool.spec.instance_type));
        let installed = hardware.map_or(0, |hardware| hardware.gpus.into());
        let why = if let Some(cordon) = explain_cordon(node, pool) {
            format!("It is cordoned ({}). {}", cordon.reason, cordon.next)
        } else if node.is_rebooting() {
            "It is rebooting, or will be.".into()
        } else if !node.is_ready() {
            "It is not Ready.".into()
        } else if node.is_out_of_service() {
            "It is out of service.".into()
        } else if node.missing_gpus(installed) > 0 {
            format!("It offers {} of its {installed} GPUs.", node.allocatable.gpus)
        } else if let Some([current, expected]) = node.slow_link() {
            format!("Its link runs at {current} of {expected}.")
        } else if node.holding("Prefill").is_some() {
            "CKS is bringing a replacement for it.".into()
        } else if pool.is_some_and(|pool| pool.deleting) {
            "Its pool is being deleted.".into()
        } else if recent_failures > 1 {
            format!("It has failed {recent_failures} times in the last 30 days.")
        } else {
            return None;
        };
        Some(Self { node: node.name.to_string(), why })
    }
}

#[apply(wire!)]
pub struct RunStory {
    pub run: RunRecord,
    /// Newest first.
    pub losses: Vec<Outage>,
    /// The rest is absent or empty while the Nodes or the Pods are not known.
    pub nodes_now: Option<i64>,
    pub gpu_percent: Option<u8>,
    pub at_risk: Vec<Risk>,
    pub restart: Option<Restart>,
    /// Markdown for CoreWeave Support.
    pub ticket: String,
}

impl RunStory {
    pub fn new(mut run: RunRecord, losses: Vec<Outage>) -> Self {
        run.first_seen = losses.iter().map(|loss| loss.at).fold(run.first_seen, Seconds::min);
        Self {
            run,
            losses,
            nodes_now: None,
            gpu_percent: None,
            at_risk: Vec::new(),
            restart: None,
            ticket: String::new(),
        }
    }

    /// Adds how it stands now. `hosts` are all of the cluster's, and `recent` its outages of the
    /// last 30 days.
    pub fn with_present(
        mut self,
        hosts: &[(&Host, Option<&Pool>)],
        waiting: Option<&Waiting>,
        recent: &[Outage],
        catalog: &Catalog,
    ) -> Self {
        let capacity = Capacity::of(hosts.iter().map(|(host, _)| *host));
        let standing = Standing::of(&capacity, &self.run.name, waiting, self.run.remembered());
        let is_its = |pod: &&Pod| pod.is_member() && pod.workload() == self.run.name;
        let own =
            Vec::from_iter(hosts.iter().filter(|(host, _)| host.pods().any(|pod| is_its(&pod))));
        let pods = Vec::from_iter(own.iter().flat_map(|(host, _)| host.pods()).filter(is_its));

        // The record is a few seconds behind, and may not have it at all.
        if own.len() as i64 > self.run.nodes {
            self.run.nodes = own.len() as i64;
            self.run.gpus = pods.iter().map(|pod| pod.gpus_in_use()).sum();
            let pools = group_by(own.iter().filter_map(|(_, pool)| *pool), |pool| pool.key());
            self.run.pools = pools.into_keys().collect();
        }
        let failures = group_by(recent, |outage| outage.node.as_str());
        let risk = |(host, pool): &&(&Host, Option<&Pool>)| {
            Risk::of(host, *pool, catalog, failures.get(&*host.node.name).map_or(0, Vec::len))
        };
        Self {
            nodes_now: Some(own.len() as i64),
            gpu_percent: mean_percent(pods.iter().map(|pod| Some(pod.activity?.percent))),
            at_risk: own.iter().filter_map(risk).collect(),
            restart: Some(Restart::of(&capacity, &standing)),
            ..self
        }
    }
}

#[apply(wire!)]
pub struct FoundNode {
    pub name: String,
    /// The last that the record has of it.
    pub last: Event,
}

impl FoundNode {
    pub fn new(last: Event) -> Self {
        Self { name: last.node.clone(), last }
    }
}

/// What a search finds, latest first. It says nothing of what the reader may not list, since even a
/// count would answer guesses at a name.
#[apply(wire!)]
#[derive(Default)]
pub struct Found {
    pub runs: Vec<RunRecord>,
    pub nodes: Vec<FoundNode>,
}
