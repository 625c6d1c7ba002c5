//! Nodes that are down or under pressure, and how much of the pool takes no work.

use super::{
    Cause, Deadline, Finding, Level, Owner, Remedy,
    cordon::{ADVICE_FOR_KEPT, Course, KEPT},
    deadline::{CKS_TIMEOUT, out_since},
    racks::is_intended,
};
use crate::{
    cks::state,
    model::{Host, Node, Scene},
    text::{count, count_verb},
    time::MINUTE,
};

const PRESSURES: [&str; 3] = ["DiskPressure", "MemoryPressure", "PIDPressure"];

pub fn find(scene: &Scene) -> Vec<Finding> {
    [not_ready(scene), in_triage(scene), pressure(scene)].into_iter().flatten().collect()
}

fn not_ready(scene: &Scene) -> Option<Finding> {
    // A person's cordon does not explain why the Node is down.
    let is_unexplained = |node: &Node| {
        let is_cks_doing = Course::of(node).is_some_and(|course| course.owner() != Owner::You);
        !is_cks_doing && !state::is_reboot(node.state()) && !state::is_failure(node.state())
    };
    let mut down = Vec::new();
    for host in
        scene.hosts.iter().filter(|host| !host.node.is_ready() && is_unexplained(&host.node))
    {
        down.extend(host.node.condition("Ready").map(|ready| (host, ready)));
    }
    let since =
        down.iter().map(|(host, ready)| ready.since.unwrap_or(out_since(scene, host))).min()?;
    let title = format!("{} not ready", count_verb(down.len(), "Node", "is", "are"));
    let detail = "CKS has given no reason yet. CoreWeave is responsible for the hardware.";
    let deadline = Deadline::coreweaves(since + 30 * MINUTE);
    let finding = Finding::patient(Cause::NotReady, scene, deadline, title, detail)
        .evidence(down.iter().map(|(host, ready)| format!("{}: {ready}", host.node.name)));
    Some(finding.on(down.iter().map(|(host, _)| &*host.node)))
}

/// Those that no cordon of CKS's has spoken for.
fn in_triage(scene: &Scene) -> Option<Finding> {
    let is_there = |host: &&Host| {
        let is_said = Course::of(&host.node).is_some_and(|course| course.owner() != Owner::You);
        host.node.state().ends_with("triage") && !is_said
    };
    let hosts: Vec<&Host> = scene.hosts.iter().filter(is_there).collect();
    let since = hosts.iter().map(|host| out_since(scene, host)).min()?;
    let title = format!("{} in triage", count_verb(hosts.len(), "Node", "is", "are"));
    let finding = if scene.pool.spec.keeps_unhealthy {
        Finding::new(Cause::NotReady, Owner::You, title, KEPT)
            .next(ADVICE_FOR_KEPT, Some(Remedy::Edit))
    } else {
        let detail = "CKS investigates, then removes and replaces it.";
        let deadline = Deadline::coreweaves(since + CKS_TIMEOUT);
        Finding::patient(Cause::NotReady, scene, deadline, title, detail)
    };
    Some(finding.on(hosts.iter().map(|host| &*host.node)))
}

fn pressure(scene: &Scene) -> Option<Finding> {
    let sign = |node: &Node| {
        let pressure = PRESSURES.iter().find_map(|kind| node.holding(kind))?;
        Some(format!("{}: {pressure}", node.name))
    };
    let nodes: Vec<&Node> = scene.nodes().filter(|node| sign(node).is_some()).collect();
    if nodes.is_empty() {
        return None;
    }
    let title = format!(
        "{} short of disk, memory or processes",
        count_verb(nodes.len(), "Node", "is", "are")
    );
    let detail =
        "Kubernetes starts no new Pods there, and evicts running ones until there is room again.";
    let finding = Finding::new(Cause::Pressure, Owner::You, title, detail)
        .next("Find the Pod that uses it up, and give it a limit.", Some(Remedy::Workloads));
    Some(finding.evidence(nodes.iter().filter_map(|node| sign(node))).on(nodes))
}

/// Each wait can be in order while the pool as a whole is not. `others` explain the Nodes.
pub fn out_of_service(scene: &Scene, others: &[Finding]) -> Option<Finding> {
    let out: Vec<&Node> = scene.nodes().filter(|node| node.is_out_of_service()).collect();
    let absent = scene.racks().map_or(0, |racks| racks.absent_nodes) as usize;
    let all = scene.present() as usize + absent;
    if out.is_empty() || (out.len() + absent) * 2 < all {
        return None;
    }
    let explains = |finding: &&Finding| {
        finding.level != Level::Info
            && out.iter().any(|node| finding.nodes.iter().any(|name| node.name == name.as_str()))
    };
    let owners: Vec<Owner> = others.iter().filter(explains).map(|finding| finding.owner).collect();
    let is_users = |node: &&Node| is_intended(node) || !node.is_unavailable();
    let owner = if owners.contains(&Owner::Coreweave) {
        Owner::Coreweave
    } else if out.iter().all(is_users) {
        Owner::You
    } else {
        Owner::Nobody
    };
    let total = out.len() + absent;
    let verb = if total == 1 { "takes" } else { "take" };
    let title = format!("{total} of {} {verb} no new work", count(all, "Node"));
    let detail = "Half of the pool or more is cordoned, rebooting, drained, down or missing.";
    // `kubectl uncordon` leaves the condition by which CKS was asked to cordon it.
    let is_half_open =
        |node: &&&Node| !node.cordoned && node.holding("AdminTemporaryFailure").is_some();
    let half_open = Vec::from_iter(out.iter().filter(is_half_open).map(|node| {
        format!(
            "{}: schedulable, but CKS is still asked to cordon it (AdminTemporaryFailure)",
            node.name
        )
    }));
    let step = match half_open.is_empty() {
        true => "The other findings say why, and what brings each Node back.",
        false => "To lift such a request, uncordon the Node from its page.",
    };
    let remedy = (owner != Owner::You).then_some(Remedy::Ticket);
    let finding = Finding::new(Cause::OutOfService, owner, title, detail)
        .next(step, remedy)
        .evidence(half_open)
        .on(out);
    Some(if owner == Owner::Coreweave { finding.critical() } else { finding })
}
