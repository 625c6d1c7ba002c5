//! The run that a Pod is part of, under the name that its user gave.
//!
//! A Pod's controller is often something that an operator made: a Job of a JobSet, a StatefulSet
//! of a LeaderWorkerSet. The labels that those operators document lead back to the user's object.

use crate::time::{DAY, MINUTE, Seconds};

/// A Job of a CronJob ends in its scheduled minute since 1970. Dates such as 20261225 are lower.
const EARLIEST_CRON_MINUTE: i64 = 25_000_000;

#[derive(Clone, Copy)]
pub struct Controller<'a> {
    pub kind: &'a str,
    pub name: &'a str,
}

impl<'a> Controller<'a> {
    pub fn new(kind: &'a str, name: &'a str) -> Self {
        Self { kind, name }
    }
}

/// `Kind/name`, or nothing for a bare Pod. `label` reads the Pod's labels.
pub fn run_of<'a>(
    controller: Option<Controller<'a>>,
    label: impl Fn(&str) -> Option<&'a str>,
    created: Option<Seconds>,
) -> String {
    let Some(Controller { kind, name }) = controller else { return String::new() };
    let named = |kind: &'a str, key: &str| Some((kind, label(key).filter(|run| !run.is_empty())?));
    let ray = || {
        let made_by = label("ray.io/originated-from-crd")?;
        let is_known = ["RayJob", "RayService"].contains(&made_by);
        named(made_by, "ray.io/originated-from-cr-name").filter(|_| is_known)
    };
    let run = match kind {
        "Job" => named("JobSet", "jobset.sigs.k8s.io/jobset-name")
            .or_else(ray)
            .or_else(|| Some(("CronJob", cron_job_of(name, created?)?))),
        "StatefulSet" => named("LeaderWorkerSet", "leaderworkerset.sigs.k8s.io/name"),
        "RayCluster" => ray(),
        "ReplicaSet" => label("pod-template-hash")
            .and_then(|hash| name.strip_suffix(hash)?.strip_suffix('-'))
            .map(|deployment| ("Deployment", deployment)),
        _ => None,
    };
    let (kind, name) = run.unwrap_or((kind, name));
    // Kubernetes does not limit what an owner reference says, and a database limits its keys.
    format!("{kind:.63}/{name:.253}")
}

fn cron_job_of(job: &str, created: Seconds) -> Option<&str> {
    let (cron_job, minute) = job.rsplit_once('-')?;
    let latest = (created + DAY) / MINUTE;
    (EARLIEST_CRON_MINUTE..=latest).contains(&minute.parse().ok()?).then_some(cron_job)
}
