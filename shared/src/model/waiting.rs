//! The part of a run that has no Nodes: its Pending Pods, or the Pods that Kueue holds back.

use crate::{
    model::{
        queues::{Flavor, Queued, Workload},
        work::{Gate, Group, HIDDEN, HIDDEN_WORKLOAD, Pod, gpus_in, pods_in},
    },
    text::{Text, count},
    time::{MINUTE, Seconds, span},
};
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Waiting {
    /// The run's.
    pub name: String,
    pub namespace: Text,
    /// By its Pods' own label.
    pub team: Option<Text>,
    pub groups: Vec<Group>,
    pub has_uncounted_gpus: bool,
    pub since: Option<Seconds>,
    /// What keeps all of it from the scheduler.
    pub gate: Option<Gate>,
    /// It is more than a Workload.
    pub has_pods: bool,
    /// The scheduler's.
    pub message: Option<Text>,
    pub queued: Option<Queued>,
}

impl Waiting {
    /// From one run's Pending Pods and waiting Workloads, with the flavors of their queue. `None` if
    /// nothing of it waits.
    pub fn of(pods: &[Arc<Pod>], workloads: &[Arc<Workload>], flavors: &[Flavor]) -> Option<Self> {
        let queued = workloads.first().map(|first| first.queued.clone());
        let mut waiting = Self::of_pods(pods).or_else(|| Self::of_workloads(workloads))?;
        if waiting.gate == Some(Gate::Kueue) {
            waiting.groups.iter_mut().for_each(|group| Flavor::narrow(flavors, group));
            waiting.queued = queued;
        }
        Some(waiting)
    }

    fn of_pods(pods: &[Arc<Pod>]) -> Option<Self> {
        let first = pods.first()?;
        Some(Self {
            name: first.workload(),
            namespace: first.namespace.clone(),
            team: first.team.clone(),
            groups: Group::merged(pods.iter().map(|pod| Group::of(pod, 1))),
            has_uncounted_gpus: pods.iter().any(|pod| pod.has_uncounted_gpus),
            since: pods.iter().filter_map(|pod| pod.created).min(),
            gate: pods.iter().map(|pod| pod.gate).min().flatten(),
            has_pods: true,
            message: pods.iter().find_map(|pod| pod.message.clone()),
            queued: None,
        })
    }

    fn of_workloads(workloads: &[Arc<Workload>]) -> Option<Self> {
        let all = || workloads.iter().filter(|workload| workload.members.is_empty());
        let first = all().next()?;
        Some(Self {
            name: first.run.clone(),
            namespace: first.namespace.clone(),
            team: first.team.clone(),
            groups: Group::merged(all().flat_map(|workload| workload.groups.clone())),
            has_uncounted_gpus: all().any(|workload| workload.has_uncounted_gpus),
            since: all().filter_map(|workload| workload.since).min(),
            gate: Some(Gate::Kueue),
            ..Self::default()
        })
    }

    /// Whether a Pod without a Node is part of a run that waits.
    pub fn counts(pod: &Pod) -> bool {
        pod.is_member() && !pod.is_fixture()
    }

    /// Those that can be counted.
    pub fn gpus(&self) -> i64 {
        gpus_in(&self.groups)
    }

    /// The same for someone who may not list it: it counts, but nothing names it.
    pub fn anonymous(&self) -> Self {
        let hidden = |group: &Group| Group {
            namespace: HIDDEN.into(),
            labels: Default::default(),
            ..group.clone()
        };
        Self {
            name: HIDDEN_WORKLOAD.into(),
            namespace: HIDDEN.into(),
            groups: self.groups.iter().map(hidden).collect(),
            has_uncounted_gpus: self.has_uncounted_gpus,
            since: self.since,
            gate: self.gate,
            has_pods: self.has_pods,
            ..Self::default()
        }
    }

    pub fn is_hidden(&self) -> bool {
        self.name == HIDDEN_WORKLOAD
    }

    /// "Job/train in ml: 8 Pods, 64 GPUs, waiting for 3h".
    pub fn line(&self, now: Seconds) -> String {
        let mut facts = vec![count(pods_in(&self.groups), "Pod")];
        if self.has_uncounted_gpus {
            facts.push("an unknown number of GPUs".into());
        } else if self.gpus() > 0 {
            facts.push(count(self.gpus(), "GPU"));
        }
        let wait = self.since.map(|since| now - since).filter(|wait| *wait >= MINUTE);
        facts.extend(wait.map(|wait| format!("waiting for {}", span(wait))));
        format!("{}: {}", self.name, facts.join(", "))
    }
}
