//! A Pod, cut down to what decides whether its Node is busy and where it can run. Nothing of its
//! environment.

mod constraints;
mod crash;
mod demand;
mod group;
mod marks;
mod naming;
mod requirement;
mod run;

pub use constraints::{Constraints, Doubt, Shape, Toleration};
pub use crash::{Crash, Disruption};
pub use demand::Demand;
pub use group::{Group, gpus_in, pods_in};
pub use marks::{EXCLUSIVE, Marks};
pub(crate) use naming::largest_runs;
pub use naming::{by_name, by_workload};
pub use requirement::{NODE_NAME, PodTerm, Requirement, Terms, Test};
pub use run::{Controller, family_of, run_of};

use crate::{
    cks,
    model::{node::Taint, resources::Resources},
    text::Text,
    time::Seconds,
};
use std::{collections::BTreeMap, sync::Arc};

/// What keeps a Pod from the scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    Kueue,
    Other,
}

impl Gate {
    /// From the names in `schedulingGates`.
    pub fn of<'a>(names: impl Iterator<Item = &'a str>) -> Option<Self> {
        let is_kueues = |name: &str| name.starts_with("kueue.x-k8s.io/");
        names.map(|name| if is_kueues(name) { Self::Kueue } else { Self::Other }).min()
    }
}

/// What some GPUs have been measured to do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Activity {
    pub percent: u8,
    /// None of them has worked for at least this many seconds.
    pub unused_for: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub namespace: Text,
    pub name: Text,
    pub node: Option<Text>,
    /// Its run, such as `JobSet/train`; empty for a bare Pod.
    pub owner: Text,
    /// By its own label, or for a Slurm job its account.
    pub team: Option<Text>,
    pub created: Option<Seconds>,
    /// When its kubelet took it on.
    pub started: Option<Seconds>,
    pub running: bool,
    pub crash_looping: bool,
    pub interruptible: bool,
    pub graceful: bool,
    /// Its namespace is labelled as CoreWeave's control plane.
    pub control_plane: bool,
    /// Fuzzball's Substrate, which runs workflows inside a DaemonSet Pod.
    pub substrate: bool,
    /// A `slurmd`: it holds its Node's GPUs whether or not a Slurm job runs.
    pub slurm: bool,
    /// For a `slurmd`, the name of its NodeSet. `owner` becomes its job where metrics name one.
    pub node_set: Option<Text>,
    /// Annotated so that the autoscaler leaves its Node alone.
    pub pinned: bool,
    pub requests: Resources,
    /// It asks for a part of a GPU, or has a claim that may be for some, so `requests` misses them.
    pub has_uncounted_gpus: bool,
    /// How busy its GPUs are, where that is measured.
    pub activity: Option<Activity>,
    pub gate: Option<Gate>,
    /// KAI's, which holds GPUs for the Pods that share them.
    pub reserves_gpus: bool,
    /// Sorted by key.
    pub labels: Arc<[(Text, Text)]>,
    pub constraints: Arc<Constraints>,
    /// Why it has no Node, in the scheduler's words.
    pub message: Option<Text>,
    /// It has been deleted, and its grace period ends at this time.
    pub terminates_at: Option<Seconds>,
    pub outcome: Option<Outcome>,
    pub crash: Option<Arc<Crash>>,
    pub disruption: Option<Disruption>,
}

/// How a Pod has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// By itself, and not because it was deleted.
    Succeeded,
    Other,
}

#[apply(wire!)]
#[derive(Copy)]
pub enum Blocking {
    No,
    GracePeriod,
    Yes,
}

/// Stands for the runs of all Pods that the reader may not list.
pub const HIDDEN_WORKLOAD: &str = "Pods that you may not list";
pub(crate) const HIDDEN_POD: &str = "A Pod that you may not list";
pub(crate) const HIDDEN: &str = "(hidden)";
/// Their Pods run until someone stops them.
const ENDLESS_KINDS: [&str; 7] = [
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "LeaderWorkerSet",
    "RayService",
    "RayCluster",
    "DaemonSet",
];
/// The owner of a static Pod's mirror.
const NODE_KIND: &str = "Node";

impl Pod {
    fn kind(&self) -> &str {
        self.owner.split_once('/').map_or("", |(kind, _)| kind)
    }

    pub fn is_daemon(&self) -> bool {
        self.kind() == "DaemonSet"
    }

    /// It comes with its Node: a DaemonSet's, or a static Pod.
    pub fn is_fixture(&self) -> bool {
        self.is_daemon() || self.kind() == NODE_KIND
    }

    /// Nothing makes it again.
    pub fn is_bare(&self) -> bool {
        ["", run::POD_GROUP, run::SKYPILOT].contains(&self.kind())
    }

    /// Its run goes on without it.
    pub fn is_service(&self) -> bool {
        ["Deployment", "ReplicaSet", "LeaderWorkerSet", "RayService"].contains(&self.kind())
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        let index = self.labels.binary_search_by(|(known, _)| (**known).cmp(key)).ok()?;
        Some(&self.labels[index].1)
    }

    /// It counts towards the size of its run. One that terminates has been replaced, or soon is.
    pub fn is_member(&self) -> bool {
        self.is_work() && self.terminates_at.is_none()
    }

    /// Its run starts and ends as a whole. Slurm's jobs do too, but their Pods say nothing of it.
    pub fn makes_attempts(&self) -> bool {
        self.is_work() && !(self.slurm || self.is_fixture() || self.is_service())
    }

    /// What it is in its run, such as `worker-3`: its name, less its run's and any random ending.
    pub fn role(&self) -> &str {
        let run = self.owner.split_once('/').map_or("", |(_, name)| name);
        let name = run::without_random_ending(&self.name).unwrap_or(&self.name);
        name.strip_prefix(run).unwrap_or(name).trim_start_matches('-')
    }

    /// `teams` are those of the namespaces that name one.
    pub fn team_in<'a>(&'a self, teams: &'a BTreeMap<Text, Text>) -> &'a str {
        self.team.as_ref().or(teams.get(&self.namespace)).unwrap_or(&self.namespace)
    }

    pub fn is_overdue(&self, now: Seconds) -> bool {
        self.terminates_at.is_some_and(|end| end < now)
    }

    /// CoreWeave's hourly test of an idle Node, which yields to any other Pod.
    pub fn is_verification(&self) -> bool {
        self.namespace == cks::VERIFICATION_NAMESPACE
    }

    /// Whether whatever waits for it would wait for ever. A `slurmd` lets go when its job ends.
    pub fn never_ends(&self) -> bool {
        self.crash_looping || (ENDLESS_KINDS.contains(&self.kind()) && !self.slurm)
    }

    /// Whether it holds `CWActive` true, and so stalls an `IdleOnly` scale-down.
    pub fn keeps_active(&self) -> bool {
        !self.is_fixture() && (self.graceful || !(self.interruptible || self.control_plane))
    }

    /// Whether a safe reboot or pending maintenance waits for it.
    pub fn blocks_reboot(&self) -> Blocking {
        match self {
            _ if self.is_fixture() => Blocking::No,
            Self { graceful: true, .. } => Blocking::GracePeriod,
            Self { interruptible: true, .. } => Blocking::No,
            Self { control_plane: true, .. } | Self { running: true, .. } => Blocking::Yes,
            _ => Blocking::No,
        }
    }

    /// Whether ending it ends something of the user's.
    pub fn is_work(&self) -> bool {
        if self.substrate {
            return true;
        }
        if self.is_verification()
            || self.reserves_gpus
            || (self.control_plane && !self.keeps_active())
        {
            return false;
        }
        // These are mostly agents, but one that holds GPUs computes something.
        if self.is_fixture() || cks::is_coreweave_namespace(&self.namespace) {
            return self.gpus_in_use() > 0 || self.has_uncounted_gpus;
        }
        self.keeps_active() || !self.is_resting_slurm()
    }

    /// Whether its end would be felt: the user's work, or a service that CoreWeave runs.
    pub fn is_missed(&self) -> bool {
        let is_coreweaves = self.control_plane || cks::is_coreweave_namespace(&self.namespace);
        self.is_work() || (is_coreweaves && !self.is_fixture() && !self.is_verification())
    }

    /// Whether it is a `slurmd` of the NodeSet with this name, or of one whose name is hidden.
    pub fn may_be_of_node_set(&self, name: &str) -> bool {
        self.node_set.as_ref().is_some_and(|own| *own == name || *own == HIDDEN)
    }

    pub fn is_resting_slurm(&self) -> bool {
        self.slurm && self.interruptible
    }

    pub fn gpus_in_use(&self) -> i64 {
        if self.is_resting_slurm() || self.is_verification() || self.reserves_gpus {
            0
        } else {
            self.requests.gpus
        }
    }

    pub fn survives(&self, taint: &Taint) -> bool {
        self.constraints.toleration_of(taint).is_some_and(|toleration| !toleration.temporary)
    }

    /// The same Pod for someone who may not list it: every rule judges it alike, but nothing names
    /// it.
    pub fn anonymous(&self) -> Self {
        let namespace = match &*self.namespace {
            cks::VERIFICATION_NAMESPACE => cks::VERIFICATION_NAMESPACE,
            name if cks::is_coreweave_namespace(name) => "cw-(hidden)",
            _ => HIDDEN,
        };
        let kind = self.kind();
        let is_judged_by_kind = ENDLESS_KINDS.contains(&kind) || kind == NODE_KIND;
        let owner = if is_judged_by_kind { format!("{kind}/{HIDDEN}") } else { String::new() };
        Self {
            namespace: namespace.into(),
            name: HIDDEN.into(),
            owner: owner.as_str().into(),
            team: None,
            labels: Arc::default(),
            message: None,
            crash: None,
            node_set: self.node_set.as_ref().map(|_| HIDDEN.into()),
            ..self.clone()
        }
    }

    /// The name of its run.
    pub fn workload(&self) -> String {
        match (&*self.name, &*self.owner) {
            (HIDDEN, _) => HIDDEN_WORKLOAD.into(),
            (name, owner) if owner.is_empty() || self.kind() == NODE_KIND => {
                format!("Pod/{name} in {}", self.namespace)
            }
            (_, owner) => format!("{owner} in {}", self.namespace),
        }
    }

    /// `NAMESPACE/NAME`.
    pub fn path(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub fn describe(&self) -> String {
        let mut text = match (&*self.name, &*self.owner) {
            (HIDDEN, _) => HIDDEN_POD.into(),
            (name, "") => format!("{}/{name}", self.namespace),
            (name, owner) => format!("{}/{name} ({owner})", self.namespace),
        };
        text.extend(self.node.as_ref().map(|node| format!(" on {node}")));
        text + if self.crash_looping { ", crash-looping" } else { "" }
    }
}

/// "atlas-70b in research", of "JobSet/atlas-70b in research". A number, as of a Slurm job
/// without a name, keeps its kind.
pub fn without_kind(workload: &str) -> &str {
    match workload.split_once('/') {
        Some((_, name)) if !name.starts_with(|first: char| first.is_ascii_digit()) => name,
        _ => workload,
    }
}

/// "train", for "Job/train in default".
pub fn bare_name(run: &str) -> &str {
    let name = without_kind(run);
    name.rsplit_once(" in ").map_or(name, |(name, _)| name)
}

/// The namespace in the name of a run.
pub fn namespace_of(workload: &str) -> Option<&str> {
    Some(workload.rsplit_once(" in ")?.1)
}
