//! Pods that are still there after their grace period.

use super::{Cause, Deadline, Finding, Owner};
use crate::{
    model::{Host, Pod, Scene, by_name},
    text::count_verb,
    time::MINUTE,
};

pub fn find(scene: &Scene) -> Option<Finding> {
    let is_stuck = |pod: &&Pod| pod.is_overdue(scene.now) && pod.is_work();
    let hosts =
        scene.hosts.iter().filter(|host| scene.pods_known && host.pods().any(|pod| is_stuck(&pod)));
    let hosts: Vec<&Host> = hosts.collect();
    let pods = Vec::from_iter(hosts.iter().flat_map(|host| host.pods()).filter(is_stuck));
    let deadline =
        Deadline::yours(pods.iter().filter_map(|pod| pod.terminates_at).min()? + 5 * MINUTE);
    let title = format!("{} stuck terminating", count_verb(pods.len(), "Pod", "is", "are"));
    let detail = "The grace period is over. Until such a Pod goes it holds its GPUs, and its run may \
        not replace it.";
    let step = match hosts.iter().all(|host| host.node.is_ready()) {
        true => "Look for a finalizer on the Pod, or a volume that does not unmount.",
        false => {
            "A Node that is down cannot confirm that its Pods have stopped. They go when CKS \
            removes it. Force their deletion only if two copies can do no harm."
        }
    };
    let finding = Finding::patient(Cause::StuckTerminating, scene, deadline, title, detail);
    let finding = finding.next_if(Owner::You, step, None).evidence(by_name(pods, Some(scene.now)));
    Some(finding.on(hosts.iter().map(|host| &*host.node)))
}
