//! Nodes that are in service with less than they should have. CKS cordons for neither kind.

use super::{Cause, Deadline, Finding, Owner};
use crate::{
    model::{Node, Scene},
    text::{count, count_verb},
    time::MINUTE,
};

pub fn find(scene: &Scene) -> Vec<Finding> {
    missing_gpus(scene).into_iter().chain(slow_links(scene)).collect()
}

fn missing_gpus(scene: &Scene) -> Option<Finding> {
    let installed = i64::from(scene.hardware()?.gpus);
    let lacks_some = |node: &&Node| node.missing_gpus(installed) > 0 && !node.is_unavailable();
    let nodes = Vec::from_iter(scene.nodes().filter(lacks_some));
    // A Node that has just booted offers none until its device plugin has started.
    let deadline = |node: &&Node| {
        let ready = node.condition("Ready").and_then(|ready| ready.since);
        ready.filter(|_| node.allocatable.gpus == 0).map_or(scene.now, |ready| ready + 10 * MINUTE)
    };
    let deadline = nodes.iter().map(deadline).min()?;
    let missing: i64 = nodes.iter().map(|node| node.missing_gpus(installed)).sum();
    let title = format!(
        "{} missing {}",
        count_verb(nodes.len(), "Ready Node", "is", "are"),
        count(missing, "GPU")
    );
    let finding = if deadline > scene.now {
        let detail = "A Node offers its GPUs once their device plugin has started.";
        Finding::patient(Cause::MissingGpus, scene, Deadline::coreweaves(deadline), title, detail)
    } else {
        let detail = "They are paid for and cannot be used. A Pod that needs the whole Node will not \
            start there again.";
        Finding::new(Cause::MissingGpus, Owner::Coreweave, title, detail)
    };
    let line = |node: &&Node| {
        format!("{} offers {} of its {installed} GPUs", node.name, node.allocatable.gpus)
    };
    Some(finding.evidence(nodes.iter().map(line)).on(nodes))
}

fn slow_links(scene: &Scene) -> Option<Finding> {
    let line = |node: &Node| {
        let [current, expected] = node.slow_link().filter(|_| !node.is_unavailable())?;
        Some(format!("{} runs at {current} of {expected}", node.name))
    };
    let nodes = Vec::from_iter(scene.nodes().filter(|node| line(node).is_some()));
    nodes.first()?;
    let title = format!("{} a slow link", count_verb(nodes.len(), "Node", "has", "have"));
    let detail = "CKS does not cordon a Node whose link fails cleanly, so it goes on with less \
        bandwidth, and can slow every run that uses it.";
    let finding = Finding::new(Cause::SlowLink, Owner::Coreweave, title, detail);
    Some(finding.evidence(nodes.iter().filter_map(|node| line(node))).on(nodes))
}
