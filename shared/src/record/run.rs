//! One run: what it lost, what it may lose next, and whether it could start again.

use super::{Event, Outage, Reader, shown_pool};
use crate::{
    findings::explain_cordon,
    model::{Catalog, GpuUse, Host, Pool, mean_percent},
    text::{count, count_verb, group_by},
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
}

impl RunRecord {
    pub fn new(name: &str, first_seen: Seconds) -> Self {
        Self { name: name.into(), first_seen, ..Self::default() }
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
    fn of(host: &Host, pool: Option<&Pool>, recent_failures: usize) -> Option<Self> {
        let node = &host.node;
        let why = if let Some(cordon) = explain_cordon(node, pool) {
            format!("It is cordoned ({}). {}", cordon.reason, cordon.next)
        } else if node.is_rebooting() {
            "It is rebooting, or will be.".into()
        } else if !node.is_ready() {
            "It is not Ready.".into()
        } else if node.is_out_of_service() {
            "It is out of service.".into()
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

/// Whether there are enough healthy Nodes to start a run again at its full size.
#[apply(wire!)]
#[derive(Copy)]
pub struct Restart {
    pub needed: i64,
    /// Those that it has, and that are in service.
    pub healthy: i64,
    /// In its pools and on one fabric with those, with room for its share.
    pub spares: i64,
}

impl Restart {
    pub fn is_possible(self) -> bool {
        self.healthy + self.spares >= self.needed
    }

    pub fn verdict(self) -> String {
        match self.needed - self.healthy - self.spares {
            ..=0 => "There are enough healthy Nodes to restart it now".into(),
            short => format!("It cannot restart at full size: {}", lacking(short)),
        }
    }

    pub fn detail(self) -> String {
        format!(
            "It needs {} and has {} in service. Its pools have {} with room for it.",
            count(self.needed, "Node"),
            self.healthy,
            count(self.spares, "spare Node"),
        )
    }

    fn of(run: &RunRecord, hosts: &[Placed], catalog: &Catalog) -> Self {
        let share = (run.gpus + run.nodes - 1) / run.nodes.max(1);
        let has_room = |host: &Host| {
            let gpus = GpuUse::of_host(host, catalog);
            if share == 0 { host.is_idle() } else { gpus.idle + gpus.stranded >= share }
        };
        let is_spare = |placed: &Placed| {
            let is_in_its_pools = placed.pool.is_some_and(|pool| run.pools.contains(&pool.key()));
            is_in_its_pools && has_room(placed.host)
        };
        let usable = hosts.iter().filter(|placed| {
            !placed.host.node.is_out_of_service() && (placed.is_its_own || is_spare(placed))
        });
        // A run that is on several fabrics already does not need to be on one.
        let own = hosts.iter().filter(|placed| placed.is_its_own);
        let needs_one_fabric = group_by(own, |placed| placed.host.node.fabric()).len() <= 1;
        let fabric = |placed: &&Placed| {
            placed.host.node.fabric().filter(|_| needs_one_fabric).map(String::from)
        };
        let counted = group_by(usable, fabric).into_values().map(|group| {
            let healthy = group.iter().filter(|placed| placed.is_its_own).count() as i64;
            Self { needed: run.nodes, healthy, spares: group.len() as i64 - healthy }
        });
        let best = counted.max_by_key(|each| (each.is_possible(), each.healthy, each.spares));
        best.unwrap_or(Self { needed: run.nodes, healthy: 0, spares: 0 })
    }
}

fn lacking(nodes: i64) -> String {
    format!("{} missing", count_verb(nodes, "healthy Node", "is", "are"))
}

struct Placed<'a> {
    host: &'a Host,
    pool: Option<&'a Pool>,
    is_its_own: bool,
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
    pub fn with_present<'a>(
        mut self,
        hosts: impl Iterator<Item = (&'a Host, Option<&'a Pool>)>,
        recent: &[Outage],
        catalog: &Catalog,
    ) -> Self {
        let name = self.run.name.clone();
        let pods_on = |host: &'a Host| {
            host.pods().filter(|pod| pod.is_work() && pod.workload() == name).collect::<Vec<_>>()
        };
        let place = |(host, pool)| Placed { host, pool, is_its_own: !pods_on(host).is_empty() };
        let hosts: Vec<Placed> = hosts.map(place).collect();
        let own: Vec<&Placed> = hosts.iter().filter(|placed| placed.is_its_own).collect();
        let pods = || own.iter().flat_map(|placed| pods_on(placed.host));

        // The record is a few seconds behind, and may not have it at all.
        if own.len() as i64 > self.run.nodes {
            self.run.nodes = own.len() as i64;
            self.run.gpus = pods().map(|pod| pod.gpus_in_use()).sum();
            let pools = group_by(own.iter().filter_map(|placed| placed.pool), |pool| pool.key());
            self.run.pools = pools.into_keys().collect();
        }
        let failures = group_by(recent, |outage| outage.node.as_str());
        let risk = |placed: &&Placed| {
            let failures = failures.get(&*placed.host.node.name).map_or(0, Vec::len);
            Risk::of(placed.host, placed.pool, failures)
        };
        Self {
            nodes_now: Some(own.len() as i64),
            gpu_percent: mean_percent(pods().map(|pod| Some(pod.activity?.percent))),
            at_risk: own.iter().filter_map(risk).collect(),
            restart: (self.run.nodes > 0).then(|| Restart::of(&self.run, &hosts, catalog)),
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
