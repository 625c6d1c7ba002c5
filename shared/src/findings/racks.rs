//! NVL72 racks that lack Nodes, or are close to being drained.

use super::{
    Cause, Deadline, Finding, Owner, Remedy,
    cordon::Course,
    deadline::{CKS_TIMEOUT, since},
};
use crate::{
    cks::{NODES_PER_RACK, RACK_TOLERATES},
    model::{Host, Node, Scene},
    review::maintenance::{absent_from_rack, is_ours},
    text::{count, count_verb},
};

pub fn find(scene: &Scene) -> Vec<Finding> {
    let lacks_nodes = scene.racks().is_some_and(|racks| racks.absent_nodes > 0);
    let at_risk = scene.hosts_by_rack().into_iter().filter_map(|(rack, hosts)| {
        let absent = if lacks_nodes { absent_from_rack(hosts.len()) } else { 0 };
        at_risk(rack, &hosts, absent)
    });
    short(scene).into_iter().chain(at_risk).collect()
}

fn short(scene: &Scene) -> Option<Finding> {
    let absent = scene.racks().map(|racks| racks.absent_nodes).filter(|nodes| *nodes > 0)?;
    let mut lines = Vec::new();
    for (rack, hosts) in scene.hosts_by_rack() {
        if absent_from_rack(hosts.len()) > 0 {
            lines.push(format!("Rack {rack} has {} of {NODES_PER_RACK} Nodes", hosts.len()));
        }
    }
    let racks = match lines.len() {
        0 => "the pool's racks".into(),
        short => count(short, "rack"),
    };
    let title = format!("{} missing from {racks}", count_verb(absent, "Node", "is", "are"));
    let detail = "Usually one of the rack's trays has failed to join the cluster, and a Node from \
        another rack cannot replace it. If more than two Nodes are out, CKS may drain the whole \
        rack.";
    // A rack that is leaving is short on its way out.
    let is_leaving = scene.racks().is_some_and(|racks| racks.present > racks.target);
    let finding = if is_leaving {
        let deadline = Deadline::coreweaves(since(scene, "AtTarget") + CKS_TIMEOUT);
        Finding::patient(Cause::ShortRacks, scene, deadline, title, detail)
    } else {
        Finding::new(Cause::ShortRacks, Owner::Coreweave, title, detail)
    };
    Some(finding.evidence(lines).counts(scene).conditions(scene, &["AtTarget"]))
}

/// A rack that only lacks Nodes is in the finding about short racks.
fn at_risk(rack: &str, hosts: &[&Host], absent: usize) -> Option<Finding> {
    let nodes = hosts.iter().map(|host| &*host.node);
    let out: Vec<&Node> = nodes.filter(|node| node.is_unavailable()).collect();
    let total = out.len() + absent;
    if out.is_empty() || total < RACK_TOLERATES {
        return None;
    }
    let title = format!("Rack {rack} has {} out", count(total, "Node"));
    let detail = "If more than two Nodes are out, CKS cordons and drains the whole rack. A Node \
        from another rack cannot replace them.";
    let finding = if out.iter().all(|node| is_intended(node)) {
        Finding::new(Cause::Rack, Owner::You, title, detail)
            .next("Take no more Nodes out of this rack until your team's are back.", None)
    } else {
        Finding::new(Cause::Rack, Owner::Coreweave, title, detail).next(
            "Take no more Nodes out of this rack, and checkpoint. If they do not return, open a \
             ticket.",
            Some(Remedy::Ticket),
        )
    };
    let why = |node: &&Node| {
        let course = Course::of(node);
        let why = course.map_or(node.state().into(), |course| course.reason(node));
        format!("{}: {why}", node.name)
    };
    let lacking = (absent > 0)
        .then(|| format!("{} not in the cluster", count_verb(absent, "Node", "is", "are")));
    let finding = finding.evidence(out.iter().map(why).chain(lacking)).on(out);
    Some(if total > RACK_TOLERATES { finding.critical() } else { finding })
}

/// The user's team took it out.
pub fn is_intended(node: &Node) -> bool {
    match Course::of(node) {
        Some(course) => course.is_intended(),
        // CKS has yet to act on the request.
        None => {
            let is_own_cordon = node.holding("AdminTemporaryFailure").is_some_and(is_ours);
            is_own_cordon || Course::of_own_reboot(node).is_some()
        }
    }
}
