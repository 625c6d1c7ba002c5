//! Runs that hold GPUs and have been measured not to use them.

use super::{Cause, Finding, Owner, Remedy};
use crate::{
    model::{Pod, Scene, by_workload},
    text::{count, count_verb, dollars, group_by},
    time::{Seconds, span},
};

pub fn find(scene: &Scene) -> Option<Finding> {
    if !scene.pods_known {
        return None;
    }
    let is_measured = scene.hosts.iter().any(|host| host.gpu_percent.is_some());
    let holders = scene.pods().filter(|pod| is_measured && pod.is_work() && pod.gpus_in_use() > 0);
    let mut runs = group_by(holders, |pod| pod.workload());
    // One busy or unmeasured Pod clears its whole run.
    runs.retain(|_, pods| pods.iter().all(|pod| unused_for(pod, scene.now).is_some()));
    let pods: Vec<&Pod> = runs.values().flatten().copied().collect();
    let time = span(pods.iter().filter_map(|pod| unused_for(pod, scene.now)).min()?);
    let gpus: i64 = pods.iter().map(|pod| pod.gpus_in_use()).sum();
    let title = format!(
        "{} {} that did no work in the last {time}",
        count_verb(runs.len(), "run", "holds", "hold"),
        count(gpus, "GPU")
    );
    let mut detail = "A job may have hung, or a notebook may have been left open.".to_owned();
    if let (Some(price), Some(each @ 1..)) = (scene.price(), scene.gpus_per_node()) {
        let hourly = dollars(price * gpus as f64 / each as f64);
        detail += &format!(" These GPUs cost about {hourly} an hour.");
    }
    let is_held = |name: &&str| pods.iter().any(|pod| pod.node.as_deref() == Some(name));
    let finding = Finding::new(Cause::UnusedGpus, Owner::You, title, detail)
        .evidence(by_workload(pods.iter().copied(), Some(scene.now)))
        .next("Ask whoever owns the run to check it, or to stop it.", Some(Remedy::Workloads))
        .on(scene.nodes().filter(|node| is_held(&&*node.name)));
    Some(finding)
}

/// A younger Pod is not to blame for what its GPUs did before it came.
fn unused_for(pod: &Pod, now: Seconds) -> Option<Seconds> {
    let seconds = pod.activity?.unused_for?.into();
    pod.created.is_some_and(|created| now - created >= seconds).then_some(seconds)
}
