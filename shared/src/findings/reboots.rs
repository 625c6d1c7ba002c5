//! Reboots that run, that cannot start, and that have failed.

use super::{
    Cause, Deadline, Finding, Owner, Remedy,
    cordon::{Course, reboot_of},
    deadline::{CKS_TIMEOUT, out_since},
};
use crate::{
    cks::state,
    model::{Blocking, Host, Node, Pod, Scene, by_name},
    text::{count, count_verb, group_by},
    time::Seconds,
};

pub fn find(scene: &Scene) -> Vec<Finding> {
    let mut findings = running(scene);
    findings.extend([crash_loops(scene), endless_runs(scene), failed(scene)].into_iter().flatten());
    findings
}

fn blocks(pod: &Pod) -> bool {
    pod.blocks_reboot() == Blocking::Yes && pod.is_work()
}

/// Whether CKS may be waiting for the user's work on it.
pub fn is_awaited(scene: &Scene, host: &Host) -> bool {
    if scene.pods_known {
        host.pods().any(blocks)
    } else {
        host.node.flag("CWActive") != Some(false)
    }
}

fn has_yet_to_start(node: &Node) -> bool {
    let waits =
        node.pending_state().is_some() || Course::of(node).is_some_and(Course::waits_for_work);
    // Prefill does not wait for ever: it drains the Node when its timeout ends.
    waits && node.state() == state::PRODUCTION && node.holding("Prefill").is_none()
}

/// Of the Nodes that wait for such a Pod.
fn blocked_by(
    scene: &Scene,
    is_such: impl Fn(&Pod) -> bool,
    finding: impl FnOnce(usize) -> Finding,
) -> Option<Finding> {
    let is_blocker = |pod: &&Pod| blocks(pod) && is_such(pod);
    let waits =
        |host: &&Host| has_yet_to_start(&host.node) && host.pods().any(|pod| is_blocker(&pod));
    let hosts: Vec<&Host> = scene.hosts.iter().filter(waits).collect();
    if hosts.is_empty() {
        return None;
    }
    let pods = hosts.iter().flat_map(|host| host.pods()).filter(is_blocker);
    let finding = finding(hosts.len()).evidence(by_name(pods, Some(scene.now)));
    Some(finding.on(hosts.iter().map(|host| &*host.node)))
}

fn crash_loops(scene: &Scene) -> Option<Finding> {
    let finding = |_| {
        let title = "A crash-looping Pod blocks a reboot";
        let detail = "A safe reboot waits for every running Pod with no time limit, and this one \
                      will never finish.";
        Finding::new(Cause::CrashLoopBlocksReboot, Owner::You, title, detail)
            .next("Fix or delete the Pod.", Some(Remedy::Workloads))
    };
    blocked_by(scene, |pod| pod.crash_looping, finding)
}

fn endless_runs(scene: &Scene) -> Option<Finding> {
    let finding = |nodes| {
        let waits = count_verb(nodes, "Node", "waits", "wait");
        let title = format!("{waits} for Pods that never end");
        let detail = "CKS waits for running Pods with no time limit, and those of a Deployment or \
                      a StatefulSet do not finish by themselves.";
        Finding::new(Cause::BlockedReboot, Owner::You, title, detail).next(
            "Move these Pods: delete each, and its controller starts it on another Node.",
            Some(Remedy::Workloads),
        )
    };
    blocked_by(scene, |pod| pod.never_ends() && !pod.crash_looping, finding)
}

fn running(scene: &Scene) -> Vec<Finding> {
    let started = |host: &Host| -> Seconds {
        let phase = host.node.condition("PhaseState").and_then(|phase| phase.since);
        phase.unwrap_or_else(|| out_since(scene, host))
    };
    let rebooting = scene.hosts.iter().filter(|host| state::is_reboot(host.node.state()));
    let groups = group_by(rebooting, |host| {
        let is_overdue = scene.now >= started(host) + CKS_TIMEOUT;
        let own = Course::of_own_reboot(&host.node).filter(|_| !is_overdue);
        (is_overdue, own.map(|course| (course, course.requester(&host.node))))
    });
    let finding = |((_, own), hosts): ((_, _), Vec<&Host>)| {
        let title = format!("{} rebooting", count_verb(hosts.len(), "Node", "is", "are"));
        let detail =
            "A reboot takes up to about an hour, and a reconfigure reboot can take longer.";
        let first = hosts.iter().map(|host| started(host)).min().unwrap_or(scene.now);
        let deadline = Deadline::coreweaves(first + CKS_TIMEOUT);
        let finding = match own {
            None => Finding::patient(Cause::Rebooting, scene, deadline, title, detail),
            Some((course, who)) => {
                let title = match course {
                    Course::Rollout => format!("{title} for your rollout"),
                    _ => format!("{who} is rebooting {}", count(hosts.len(), "Node")),
                };
                let finding = Finding::intended(Cause::Rebooting, title, detail)
                    .next("Wait: a reboot that has begun cannot be cancelled.", None);
                let later_owner = Some(deadline.owner);
                Finding { wait_until: Some(deadline.at), later_owner, ..finding }
            }
        };
        let nodes = || hosts.iter().map(|host| &*host.node);
        finding.evidence(nodes().map(state_of)).on(nodes())
    };
    groups.into_iter().map(finding).collect()
}

fn failed(scene: &Scene) -> Option<Finding> {
    let failed: Vec<&Node> =
        scene.nodes().filter(|node| node.state() == state::REBOOT_FAILED).collect();
    if failed.is_empty() {
        return None;
    }
    let title = format!("{} failed to reboot", count(failed.len(), "Node"));
    let finding =
        Finding::new(Cause::RebootFailed, Owner::Coreweave, title, "It did not come back.");
    let line = |node: &&Node| format!("{}, after {}", state_of(node), reboot_of(node));
    Some(finding.evidence(failed.iter().map(line)).on(failed))
}

fn state_of(node: &Node) -> String {
    format!("{}: state {}", node.name, node.state())
}
