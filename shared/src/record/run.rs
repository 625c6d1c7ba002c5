//! One run: its attempts, what it lost, what it may lose next, and whether it could start again.

use super::{
    Attempt, AttemptRow, Event, Lead, Outage, Reader, RunVerdict, Suspect, SuspectGroup, Uptime,
    shown_pool, weigh,
};
use crate::{
    findings::explain_cordon,
    fit::{Capacity, Remembered, Restart, Standing},
    model::{
        Catalog, Group, Host, PartKind, Pod, Pool, Reputations, Waiting, family_of, mean_percent,
    },
    text::group_by,
    time::{Seconds, in_words},
};
use std::sync::Arc;

const MOST_LEADS: usize = 5;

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
    fn of(host: &Host, pool: Option<&Pool>, catalog: &Catalog) -> Option<Self> {
        let node = &host.node;
        let hardware =
            catalog.get(pool.map_or(node.instance_type(), |pool| &pool.spec.instance_type));
        let installed = hardware.map_or(0, |hardware| hardware.gpus.into());
        let why = if let Some(cordon) = explain_cordon(node, pool) {
            format!("It is cordoned ({}). {}", cordon.reason, cordon.next)
        } else if let Some(suspicion) = &host.suspicion {
            format!("{}.", suspicion.title())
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
        } else {
            let back = in_words(host.back_from_fault?);
            format!("It came back from a fault on {back}. {}", Reputations::WHY_SHAKY)
        };
        Some(Self { node: node.name.to_string(), why })
    }
}

#[apply(wire!)]
pub struct RunStory {
    pub run: RunRecord,
    pub team: Option<String>,
    pub verdict: RunVerdict,
    /// Oldest first, and at most the latest 200.
    pub attempts: Vec<AttemptRow>,
    /// There were earlier ones, which are in no figure here.
    pub attempts_cut: bool,
    /// Likeliest first. Empty when no Node is to blame.
    pub suspects: Vec<Suspect>,
    pub suspect_groups: Vec<SuspectGroup>,
    /// The Nodes that look worst, likeliest first, whether or not that is enough to suspect them.
    pub leads: Vec<String>,
    /// What other runs of the last 14 days have in their names, if any seem to be the same program.
    /// Give it as `with`.
    pub alike: Option<String>,
    pub uptime: Uptime,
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

/// A cluster's recent attempts, oldest first, and what they say.
#[derive(Clone, Copy)]
pub struct Weighed<'a> {
    pub attempts: &'a [&'a Attempt],
    pub leads: &'a [Lead],
}

impl RunStory {
    pub const MOST_ATTEMPTS: usize = 200;

    pub fn new(mut run: RunRecord, losses: Vec<Outage>) -> Self {
        run.first_seen = losses.iter().map(|loss| loss.at).fold(run.first_seen, Seconds::min);
        Self {
            run,
            team: None,
            verdict: RunVerdict::of(&[], &[], true, 0),
            attempts: Vec::new(),
            attempts_cut: false,
            suspects: Vec::new(),
            suspect_groups: Vec::new(),
            leads: Vec::new(),
            alike: None,
            uptime: Uptime::default(),
            losses,
            nodes_now: None,
            gpu_percent: None,
            at_risk: Vec::new(),
            restart: None,
            ticket: String::new(),
        }
    }

    /// After `with_present`. `own` are oldest first, and may be of several runs.
    pub fn with_attempts(
        mut self,
        own: &[Attempt],
        recent: Weighed,
        reader: &impl Reader,
        is_waiting: bool,
        now: Seconds,
    ) -> Self {
        let shown = Vec::from_iter(&own[own.len().saturating_sub(Self::MOST_ATTEMPTS)..]);
        let last_crash = shown.iter().rfind(|attempt| attempt.has_crashed());
        let is_recent = last_crash.is_none_or(|crash| {
            recent.attempts.binary_search_by_key(&crash.key(), |attempt| attempt.key()).is_ok()
        });
        // What the cluster has forgotten is weighed by itself.
        let old_leads = if is_recent { Vec::new() } else { weigh(&shown, now) };
        let weighed =
            if is_recent { recent } else { Weighed { attempts: &shown, leads: &old_leads } };
        let leads = weighed.leads.iter().filter(|it| reader.sees_nodes() && it.concerns(&shown));
        let leads = Vec::from_iter(leads);
        let nodes = leads.iter().filter(|lead| lead.part.kind == PartKind::Node).take(MOST_LEADS);

        let name = &self.run.name;
        let family = family_of(name);
        let is_alike = |it: &&Attempt| it.run != *name && family_of(&it.run) == family;
        let stem = family.0.split_once('/').map(|(_, stem)| stem).filter(|stem| !stem.is_empty());
        let alike = stem.filter(|_| recent.attempts.iter().any(is_alike)).map(String::from);
        let team = shown.iter().rfind(|it| it.run == *name).map(|attempt| attempt.team.clone());
        let began = own.iter().filter(|it| it.run == *name).map(|attempt| attempt.began);
        self.run.first_seen = began.fold(self.run.first_seen, Seconds::min);
        Self {
            team,
            alike,
            verdict: RunVerdict::of(&shown, &leads, reader.sees_nodes(), now),
            attempts: shown.iter().map(|attempt| AttemptRow::new(attempt, reader)).collect(),
            attempts_cut: shown.len() < own.len(),
            suspects: leads
                .iter()
                .filter_map(|it| Suspect::of(it, weighed.attempts, now))
                .collect(),
            suspect_groups: leads.iter().copied().filter_map(SuspectGroup::of).collect(),
            leads: nodes.map(|lead| lead.part.name.clone()).collect(),
            uptime: Uptime::of(&shown, is_waiting || self.nodes_now.is_some_and(|it| it > 0), now),
            ..self
        }
    }

    /// After `with_attempts`. `host` gives a Node as it is now.
    pub fn with_holds<'a>(mut self, host: impl Fn(&str) -> Option<&'a Host>) -> Self {
        for suspect in &mut self.suspects {
            let host = host(&suspect.node);
            suspect.hold = host.and_then(|host| host.node.hold.as_deref().cloned());
            suspect.has_work = host.map(Host::has_work);
        }
        self
    }

    /// Adds how it stands now. `hosts` and `orphans` are all of the cluster's.
    pub fn with_present(
        mut self,
        hosts: &[(&Host, Option<&Pool>)],
        waiting: Option<&Waiting>,
        orphans: &[Arc<Pod>],
        catalog: &Catalog,
    ) -> Self {
        let capacity = Capacity::of(hosts.iter().map(|(host, _)| *host));
        let is_its = |pod: &&Pod| pod.is_member() && pod.workload() == self.run.name;
        let orphans = Vec::from_iter(orphans.iter().map(Arc::as_ref).filter(is_its));
        let standing =
            Standing::of(&capacity, &self.run.name, waiting, &orphans, self.run.remembered());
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
        let risk = |(host, pool): &&(&Host, Option<&Pool>)| Risk::of(host, *pool, catalog);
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
