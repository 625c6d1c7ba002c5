//! What only metrics can tell: how busy GPUs are, and which jobs Slurm runs.

use crate::{
    cks::VERIFICATION_SUFFIX,
    model::{
        scene::Host,
        work::{Activity, Pod},
    },
    time::Seconds,
};
use std::{collections::HashMap, sync::Arc};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measured {
    /// By Node.
    pub nodes: HashMap<String, MeasuredNode>,
    /// By Slurm's name for a Node, which is taken to be that of its `slurmd` Pod.
    pub slurm_jobs: HashMap<String, Vec<SlurmJob>>,
    /// Those that wait. The series do not say for what, or since when.
    pub pending_slurm_jobs: Vec<SlurmJob>,
    /// The state of each job that has ended and is still reported, by `SlurmJob::run`.
    pub ended_slurm_jobs: HashMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MeasuredNode {
    pub groups: Vec<GpuGroup>,
}

/// The GPUs of one Node that the exporter gives to one holder. What it does not name is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GpuGroup {
    pub namespace: String,
    pub pod: String,
    pub gpus: u32,
    /// `None` where no figure of theirs can be true.
    pub activity: Option<Activity>,
}

impl GpuGroup {
    fn is_held_by(&self, pod: &Pod) -> bool {
        *self.namespace == *pod.namespace && (self.pod.is_empty() || *self.pod == *pod.name)
    }
}

/// Of all these GPUs. They are unused only if each is known to be.
fn activity_of<'a>(groups: impl Iterator<Item = &'a GpuGroup> + Clone) -> Option<Activity> {
    let known = groups.clone().filter_map(|group| Some((u64::from(group.gpus), group.activity?)));
    let gpus: u64 = known.clone().map(|(gpus, _)| gpus).sum();
    let total: u64 = known.map(|(gpus, activity)| gpus * u64::from(activity.percent)).sum();
    let percent = (total + gpus / 2).checked_div(gpus)? as u8;
    let unused_for = groups.map(|group| group.activity?.unused_for).min().flatten();
    Some(Activity { percent, unused_for })
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlurmJob {
    pub id: String,
    pub name: String,
    pub account: String,
    pub gpus: i64,
    pub started: Option<Seconds>,
}

impl SlurmJob {
    pub fn new(id: &str, name: &str, account: &str, gpus: i64) -> Self {
        // Anyone who can submit a job chooses its name.
        let plain = |text: &str| crate::text::printable(text).chars().take(63).collect();
        Self { id: plain(id), name: plain(name), account: plain(account), gpus, started: None }
    }

    pub fn run(&self) -> String {
        match self.name.as_str() {
            "" => format!("SlurmJob/{}", self.id),
            name => format!("SlurmJob/{name}-{}", self.id),
        }
    }
}

impl Measured {
    /// Adds what is measured of the Node and its Pods.
    pub fn annotate(&self, host: &mut Host) {
        if host.pods().any(|pod| self.jobs_of(pod).is_some()) {
            let named = |pod: &Arc<Pod>| match self.as_jobs(pod) {
                Some(jobs) => jobs.into_iter().map(Arc::new).collect(),
                None => vec![pod.clone()],
            };
            host.pods = host.pods.iter().flat_map(named).collect();
        }
        let Some(node) = self.nodes.get(&*host.node.name) else { return };
        let all = activity_of(node.groups.iter());
        host.gpu_percent = all.map(|activity| activity.percent);
        // An exporter that knows nothing of Pods has the names of its own Pod, or none.
        let names_holders = host.pods().any(|pod| {
            pod.gpus_in_use() > 0 && node.groups.iter().any(|group| group.is_held_by(pod))
        });
        let is_measured = |pod: &&mut Arc<Pod>| {
            pod.gpus_in_use() > 0 && !pod.namespace.ends_with(VERIFICATION_SUFFIX)
        };
        for pod in host.pods.iter_mut().filter(is_measured) {
            let own = activity_of(node.groups.iter().filter(|group| group.is_held_by(pod)));
            Arc::make_mut(pod).activity = if names_holders { own } else { all };
        }
    }

    /// Metrics do not say in which namespace a `slurmd` is. Where two have one name, neither gets
    /// the jobs, or one would show the other's.
    pub fn forget_ambiguous_jobs<'a>(&mut self, pods: impl Iterator<Item = &'a Pod>) {
        let mut namespaces = HashMap::new();
        for pod in pods.filter(|pod| pod.slurm) {
            if *namespaces.entry(&pod.name).or_insert(&pod.namespace) != &pod.namespace {
                self.slurm_jobs.remove(&*pod.name);
            }
        }
    }

    fn jobs_of(&self, pod: &Pod) -> Option<&[SlurmJob]> {
        let jobs = (pod.slurm && pod.is_work()).then(|| self.slurm_jobs.get(&*pod.name))??;
        Some(jobs.as_slice()).filter(|jobs| !jobs.is_empty())
    }

    /// A `slurmd` as one Pod for each of its jobs. They share its GPUs in proportion to theirs.
    pub fn as_jobs(&self, slurmd: &Pod) -> Option<Vec<Pod>> {
        self.jobs_of(slurmd).map(|jobs| Self::split(slurmd, jobs))
    }

    /// The same by the metrics alone, though the `slurmd` may say by now that it rests.
    pub fn as_measured_jobs(&self, slurmd: &Pod) -> Vec<Pod> {
        self.slurm_jobs.get(&*slurmd.name).map_or(Vec::new(), |jobs| Self::split(slurmd, jobs))
    }

    fn split(slurmd: &Pod, jobs: &[SlurmJob]) -> Vec<Pod> {
        let asked = |job: &SlurmJob| job.gpus.clamp(1, 1_000_000);
        let all: i64 = jobs.iter().map(asked).sum();
        let mut reached = 0;
        let as_pod = |job: &SlurmJob| {
            let from = reached;
            reached += asked(job);
            let until = |whole: i64, point| i128::from(whole) * i128::from(point) / i128::from(all);
            let share = |whole| (until(whole, reached) - until(whole, from)) as i64;
            let mut pod = slurmd.clone();
            pod.owner = job.run().as_str().into();
            pod.team = Some(job.account.as_str().into()).filter(|_| !job.account.is_empty());
            pod.requests.gpus = share(slurmd.requests.gpus);
            pod.requests.milli_cpus = share(slurmd.requests.milli_cpus);
            pod.requests.memory = share(slurmd.requests.memory);
            pod.created = job.started;
            pod
        };
        jobs.iter().map(as_pod).collect()
    }
}

/// The mean of those that are known.
pub fn mean_percent(percents: impl Iterator<Item = Option<u8>>) -> Option<u8> {
    let known: Vec<usize> = percents.flatten().map(usize::from).collect();
    let mean = (known.iter().sum::<usize>() + known.len() / 2).checked_div(known.len())?;
    Some(mean as u8)
}
