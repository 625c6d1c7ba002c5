//! Each run that waits: who, for what, since when, and why.

use super::growth::would_serve;
use crate::{
    fit::{Capacity, Fit, Question, Reason, Verdict, waits_for},
    model::{
        Gate, Group, Scene, SlurmJob, Waiting, pods_in,
        queues::{Queued, Quotas},
    },
    text::{Text, count, count_verb},
    time::{MINUTE, Seconds},
};
use std::collections::BTreeMap;

/// A run that has room for longer than this is held up by something that Pooldeck does not see.
const TIME_TO_START: Seconds = 10 * MINUTE;
const MOST_BLOCKERS: usize = 20;

#[apply(wire!)]
#[derive(Copy)]
pub enum Holder {
    Scheduler,
    Kueue,
    /// A scheduling gate that is not Kueue's.
    Gate,
    Slurm,
}

#[apply(wire!)]
pub struct WaitingRun {
    pub name: String,
    pub team: String,
    pub held_by: Holder,
    /// Its LocalQueue.
    pub queue: Option<String>,
    /// Both are absent where they are not known.
    pub pods: Option<i64>,
    pub gpus: Option<i64>,
    /// Its groups of like Pods, in words.
    pub groups: Vec<String>,
    pub since: Option<Seconds>,
    pub reason: Reason,
    pub why: String,
    /// The runs that have what it lacks. At most 20.
    pub blockers: Vec<String>,
    /// The scheduler's or Kueue's own.
    pub message: Option<String>,
}

#[apply(wire!)]
#[derive(Default)]
pub struct WaitingRuns {
    /// Those that have waited longest come first.
    pub runs: Vec<WaitingRun>,
    /// The runs that you may not list, and the GPUs that those ask for.
    pub hidden_runs: usize,
    pub hidden_gpus: i64,
    /// What the list may lack or have wrong, in sentences.
    pub caveats: Vec<String>,
}

/// A cluster, as one reader sees it.
pub struct Explainer<'a> {
    /// `None` while the Nodes are not known.
    pub capacity: Option<Capacity<'a>>,
    pub pools: Vec<Scene<'a>>,
    pub quotas: &'a Quotas,
    /// Of the namespaces that name one.
    pub teams: &'a BTreeMap<Text, Text>,
    pub now: Seconds,
}

/// A reason, the same in words, and the blockers.
type Explanation = (Reason, String, Vec<String>);

impl WaitingRun {
    /// `namespace` is that of Slurm's `slurmd` Pods.
    pub fn of_slurm(job: &SlurmJob, namespace: &str) -> Self {
        Self {
            name: format!("{} in {namespace}", job.run()),
            team: job.account.clone(),
            held_by: Holder::Slurm,
            queue: None,
            pods: None,
            gpus: None,
            groups: Vec::new(),
            since: None,
            reason: Reason::Unknown,
            why: format!(
                "It is pending in Slurm, whose metrics do not say for what, or why. \
                 \"scontrol show job {}\" does.",
                job.id
            ),
            blockers: Vec::new(),
            message: None,
        }
    }
}

impl Explainer<'_> {
    pub fn all<'w>(&self, runs: impl IntoIterator<Item = &'w Waiting>) -> WaitingRuns {
        let (hidden, shown): (Vec<&Waiting>, Vec<&Waiting>) =
            runs.into_iter().partition(|run| run.is_hidden());
        let mut runs = Vec::from_iter(shown.into_iter().map(|run| self.one(run)));
        runs.sort_by_key(|run| run.since.unwrap_or(Seconds::MAX));
        let hidden_gpus = hidden.iter().map(|run| run.gpus()).fold(0, i64::saturating_add);
        WaitingRuns { runs, hidden_runs: hidden.len(), hidden_gpus, caveats: Vec::new() }
    }

    pub fn one(&self, run: &Waiting) -> WaitingRun {
        let fit = self.fit(run);
        let (held_by, (reason, why, mut blockers)) = match run.gate {
            None => (Holder::Scheduler, self.of_pods(run, fit)),
            Some(Gate::Kueue) => (Holder::Kueue, self.of_queued(run, fit)),
            Some(Gate::Other) => {
                let why = "A scheduling gate keeps its Pods from the scheduler. Look at the controller that set it.";
                (Holder::Gate, (Reason::Unknown, why.into(), Vec::new()))
            }
        };
        blockers.retain(|blocker| *blocker != run.name);
        let message = run.queued.as_ref().map(|queued| &queued.message).or(run.message.as_ref());
        WaitingRun {
            name: run.name.clone(),
            team: run
                .team
                .as_ref()
                .or(self.teams.get(&run.namespace))
                .unwrap_or(&run.namespace)
                .to_string(),
            queue: run.queued.as_ref().map(|queued| queued.queue.to_string()),
            pods: Some(pods_in(&run.groups)),
            gpus: (!run.has_uncounted_gpus).then(|| run.gpus()),
            groups: run.groups.iter().map(Group::in_words).collect(),
            since: run.since,
            message: message.filter(|message| !message.is_empty()).map(ToString::to_string),
            held_by,
            reason,
            why,
            blockers,
        }
    }

    /// On the Nodes that there are, and with an eye on those that its pools are about to have.
    pub(super) fn fit(&self, run: &Waiting) -> Fit {
        let unknown = |why: &str| Fit { why: why.into(), ..Fit::default() };
        let Some(capacity) = &self.capacity else {
            return unknown(
                "Without the Nodes, Pooldeck cannot tell whether there is room for it.",
            );
        };
        if run.groups.is_empty() {
            return unknown("What its Pods ask for cannot be read.");
        }
        let mut fit = capacity.fit(Question::now(&run.groups));
        let is_its = |scene: &&Scene| waits_for(run, scene.pool, scene.hosts);
        let is_large_enough = |scene: &&Scene| {
            scene.gpus_per_node().is_none_or(|it| it >= run.groups[0].requests.gpus)
        };
        let mut empty =
            self.pools.iter().filter(|scene| scene.hosts.is_empty()).filter(is_large_enough);
        if fit.reason == Some(Reason::Constraint)
            && let Some(scene) = empty.find(|scene| would_serve(scene, &run.groups))
        {
            fit.reason = Some(Reason::Capacity);
            fit.why = format!("It could use the pool {}, which has no Nodes.", scene.pool.name);
            fit.missing_nodes = run.groups[0].pods;
        }
        let booting =
            self.pools.iter().filter(|scene| scene.pool.status.booting > 0).filter(is_its);
        let booting: i64 = booting.map(|scene| scene.pool.status.booting).sum();
        if fit.reason == Some(Reason::Capacity) && booting > 0 {
            fit.why += &format!(" {} booting.", count_verb(booting, "more Node", "is", "are"));
            fit.reason = Some(if booting >= fit.missing_nodes {
                Reason::Starting
            } else {
                Reason::Capacity
            });
        }
        fit
    }

    fn of_pods(&self, run: &Waiting, fit: Fit) -> Explanation {
        let is_late = run.since.is_some_and(|since| self.now - since > TIME_TO_START);
        let (reason, more) = match (fit.verdict, fit.reason) {
            (Verdict::Yes, _) if is_late => (
                Reason::Unknown,
                " Unless that room has only just come free, something that Pooldeck does not see \
                 holds it back, such as its scheduler's own queue.",
            ),
            (Verdict::Yes, _) => (Reason::Starting, " The scheduler has yet to place it."),
            (_, reason) => (reason.unwrap_or(Reason::Unknown), ""),
        };
        (reason, fit.why + more, fit.blockers)
    }

    /// Kueue's own word comes first. Only where that is about Nodes does the fit decide.
    fn of_queued(&self, run: &Waiting, fit: Fit) -> Explanation {
        let unsaid = Queued::default();
        let Queued { has_quota, reason, message, .. } = run.queued.as_ref().unwrap_or(&unsaid);
        let plain = |reason, why: &str| (reason, why.to_owned(), Vec::new());
        let is_about_nodes = *reason == "TopologyPlacementFailed"
            || message.starts_with("topology \"")
            || message.contains(" topology \"");
        let is_misplaced = message.is_empty()
            && fit.reason == Some(Reason::Shape)
            && run.groups.iter().any(|it| !it.constraints.shape.is_free());
        match &**reason {
            _ if *has_quota => plain(
                Reason::Starting,
                "Kueue has reserved its quota, and waits for its admission checks.",
            ),
            _ if *reason == "WaitingForPreemptedWorkloads"
                || message.contains("Pending the preemption of") =>
            {
                plain(Reason::Preemption, "Kueue is preempting other Workloads for it.")
            }
            "Misconfigured"
            | "Inadmissible"
            | "Suspended"
            | "AdmissionGated"
            | "WaitingForPodsReady" => plain(
                Reason::Unknown,
                "Kueue does not consider it for now, and its message says why.",
            ),
            "NoMatchingFlavor" => {
                plain(Reason::Constraint, "None of its queue's flavors suits its Pods.")
            }
            _ if is_about_nodes && fit.verdict != Verdict::No => (
                Reason::Unknown,
                format!("Kueue found no place for it when it last looked. {}", fit.why),
                Vec::new(),
            ),
            _ if is_about_nodes || is_misplaced => {
                (fit.reason.unwrap_or(Reason::Unknown), fit.why, fit.blockers)
            }
            _ => self.of_quota(run, fit),
        }
    }

    fn of_quota(&self, run: &Waiting, fit: Fit) -> Explanation {
        let quota = run
            .queued
            .as_ref()
            .and_then(|queued| self.quotas.behind(&run.namespace, &queued.queue));
        let quota = quota.filter(|(_, quota)| run.gpus() > 0 && !quota.flavors.is_empty());
        let mut why = quota.map_or("It waits for Kueue's quota.".into(), |(_, quota)| {
            let all = count(quota.gpus, "GPU");
            format!(
                "Its queue has used {} of its {all}, and it asks for {}.",
                quota.reserved,
                run.gpus()
            )
        });
        match fit.verdict {
            Verdict::Yes => why += " The Nodes have room for it.",
            Verdict::No => why += &format!(" Quota alone would not start it. {}", fit.why),
            Verdict::Unknown => {}
        }
        let admitted =
            self.quotas.admitted.values().filter(|(queue, _)| Some(queue) == quota.map(|it| it.0));
        let is_running = |name: &&String| self.capacity.iter().any(|it| it.runs.contains(name));
        let holders = admitted.map(|(_, name)| name).filter(is_running).take(MOST_BLOCKERS);
        let holders = std::collections::BTreeSet::from_iter(holders.cloned());
        (Reason::Quota, why, holders.into_iter().collect())
    }
}
