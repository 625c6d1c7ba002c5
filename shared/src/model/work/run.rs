//! The run that a Pod is part of, under the name that its user gave.
//!
//! A Pod's controller is often something that an operator made: a Job of a JobSet, a StatefulSet
//! of a LeaderWorkerSet. The labels that those operators document lead back to the user's object.

use super::Marks;
use crate::time::{DAY, MINUTE, Seconds};

/// A Job of a CronJob ends in its scheduled minute since 1970. Dates such as 20261225 are lower.
const EARLIEST_CRON_MINUTE: i64 = 25_000_000;

/// What Kubernetes draws the random ending of a name from.
const RANDOM_CHARACTERS: &str = "bcdfghjklmnpqrstvwxz2456789";
pub(super) const POD_GROUP: &str = "PodGroup";
pub(super) const SKYPILOT: &str = "SkyPilot";

#[derive(Clone, Copy)]
pub struct Controller<'a> {
    pub kind: &'a str,
    pub name: &'a str,
}

impl<'a> Controller<'a> {
    pub fn new(kind: &'a str, name: &'a str) -> Self {
        Self { kind, name }
    }

    /// Before KubeRay 1.7, only its container's name tells that a Job submits a RayJob of its name.
    pub fn with_container(self, container: &str) -> Self {
        let is_submitter = self.kind == "Job" && container == "ray-job-submitter";
        if is_submitter { Self { kind: "RayJob", ..self } } else { self }
    }
}

/// `Kind/name`, or nothing for a bare Pod that is alone.
pub fn run_of<'a>(
    controller: Option<Controller<'a>>,
    marks: Marks<'a>,
    created: Option<Seconds>,
) -> String {
    let run = match controller {
        Some(controller) => {
            made_for(controller, marks, created).or(Some((controller.kind, controller.name)))
        }
        None => gang_of(marks),
    };
    // Kubernetes does not limit what an owner reference says, and a database limits its keys.
    run.map(|(kind, name)| format!("{kind:.63}/{name:.253}")).unwrap_or_default()
}

fn made_for<'a>(
    Controller { kind, name }: Controller<'a>,
    Marks { label, .. }: Marks<'a>,
    created: Option<Seconds>,
) -> Option<(&'a str, &'a str)> {
    let named = |kind: &'a str, key: &str| Some((kind, label(key).filter(|run| !run.is_empty())?));
    let is = |key: &str, value: &str| label(key) == Some(value);
    match kind {
        "Job" if is("training.kubeflow.org/operator-name", "mpi-operator") => {
            named("MPIJob", "training.kubeflow.org/job-name")
        }
        "Job" if is("ray.io/originated-from-crd", "RayJob") => {
            named("RayJob", "ray.io/originated-from-cr-name")
        }
        "Job" => named("JobSet", "jobset.sigs.k8s.io/jobset-name")
            .or_else(|| Some(("CronJob", cron_job_of(name, created?)?))),
        // Kubeflow's Trainer makes a JobSet of the same name, and its Pods tell no more.
        "TrainJob" => Some(("JobSet", name)),
        "StatefulSet" => named("LeaderWorkerSet", "leaderworkerset.sigs.k8s.io/name"),
        "RayCluster" if label("ray.io/serve").is_some() => {
            Some(("RayService", maker_of_ray_cluster(name).unwrap_or(name)))
        }
        "RayCluster" => Some(("RayJob", maker_of_ray_cluster(name)?)),
        "ReplicaSet" => {
            let deployment = name.strip_suffix(label("pod-template-hash")?)?.strip_suffix('-')?;
            Some(("Deployment", deployment))
        }
        _ => None,
    }
}

/// Pods without a controller that belong together.
fn gang_of<'a>(Marks { label, annotation }: Marks<'a>) -> Option<(&'a str, &'a str)> {
    const OF_KUEUE: &str = "kueue.x-k8s.io/pod-group-name";
    // Volcano and KAI make up a group for each lone Pod, whose name ends in the Pod's uid.
    let is_made_up = |name: &&str| {
        let lengths = name.rsplit('-').take(5).map(str::len);
        lengths.eq([12, 4, 4, 4, 8])
    };
    let of_scheduler = || {
        let keys =
            ["scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name", "pod-group-name"];
        keys.into_iter().find_map(annotation).filter(|name| !is_made_up(name))
    };
    let group =
        || Some((POD_GROUP, annotation(OF_KUEUE).or(label(OF_KUEUE)).or_else(of_scheduler)?));
    let gang = label("skypilot-cluster-name").map(|name| (SKYPILOT, name)).or_else(group);
    gang.filter(|(_, name)| !name.is_empty())
}

/// A RayJob or a RayService names its cluster after itself, with five random characters. Its Pods
/// say no more of it.
fn maker_of_ray_cluster(cluster: &str) -> Option<&str> {
    without_random_ending(cluster).map(|maker| maker.strip_suffix("-raycluster").unwrap_or(maker))
}

pub(super) fn without_random_ending(name: &str) -> Option<&str> {
    let (stem, ending) = name.rsplit_once('-')?;
    let is_random =
        ending.len() == 5 && ending.chars().all(|each| RANDOM_CHARACTERS.contains(each));
    is_random.then_some(stem)
}

/// What the name of a run has in common with those under which it is likely submitted again:
/// "Job/train" and "ml", of "Job/train-v2-x7k2q in ml".
pub fn family_of(run: &str) -> (&str, &str) {
    let (mut name, namespace) = run.rsplit_once(" in ").unwrap_or((run, ""));
    let without_number = |name| {
        let (stem, ending) = str::rsplit_once(name, ['-', '_', '.'])?;
        ending.contains(|each: char| each.is_ascii_digit()).then_some(stem)
    };
    while let Some(stem) = without_number(name).or_else(|| without_random_ending(name)) {
        name = stem;
    }
    (name.trim_end_matches(|each: char| each.is_ascii_digit()), namespace)
}

fn cron_job_of(job: &str, created: Seconds) -> Option<&str> {
    let (cron_job, minute) = job.rsplit_once('-')?;
    let latest = (created + DAY) / MINUTE;
    (EARLIEST_CRON_MINUTE..=latest).contains(&minute.parse().ok()?).then_some(cron_job)
}
