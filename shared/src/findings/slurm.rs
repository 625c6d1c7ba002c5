//! What Slurm says of the Nodes, and settings that do not go with it.

use super::{Cause, Finding, Owner, Remedy};
use crate::{
    cks,
    model::{Node, Scene, SlurmHold},
    text::{count_verb, group_by},
};

pub fn find(scene: &Scene) -> Vec<Finding> {
    let held = scene.nodes().filter(|node| is_held_by_slurm_itself(node));
    let groups = group_by(held, |node| node.slurm_hold().map(|(hold, _)| hold));
    let holds = groups.into_iter().filter_map(|(hold, nodes)| Some(held_nodes(hold?, nodes)));
    holds.chain(autoscaling(scene)).collect()
}

/// A cordon drains a Node in Slurm too, and has a finding of its own. It does not explain a hold
/// that was there before it.
fn is_held_by_slurm_itself(node: &Node) -> bool {
    let Some((_, hold)) = node.slurm_hold() else { return false };
    let cordons = node.cordon_reasons().filter_map(|reason| node.holding(reason));
    let cordoned_at = cordons.filter_map(|cordon| cordon.since).min();
    let came_first = hold.since.zip(cordoned_at).is_some_and(|(held, cordoned)| held < cordoned);
    !node.is_unavailable() || came_first
}

fn held_nodes(hold: SlurmHold, nodes: Vec<&Node>) -> Finding {
    let title =
        format!("{} {} in Slurm", count_verb(nodes.len(), "Node", "is", "are"), hold.word());
    let detail = "Slurm starts no jobs there, whatever Kubernetes shows.";
    let step = match hold {
        SlurmHold::Drained => {
            "Fix the problem that Slurm gives as its reason, then resume the Node with scontrol."
        }
        SlurmHold::NotResponding => "Look at the slurmd Pod on each, and restart it if it hangs.",
    };
    let reason = |node: &&Node| Some(format!("{}: {}", node.name, node.slurm_hold()?.1));
    Finding::new(Cause::Slurm, Owner::You, title, detail)
        .next(step, None)
        .evidence(nodes.iter().filter_map(reason))
        .on(nodes)
}

fn autoscaling(scene: &Scene) -> Option<Finding> {
    (scene.pool.spec.autoscaling && scene.pods().any(|pod| pod.slurm)).then(|| {
        let title = "Autoscaling is on, and Slurm runs here";
        Finding::new(Cause::SlurmAutoscaling, Owner::You, title, cks::NO_AUTOSCALING_UNDER_SLURM)
            .next("Turn autoscaling off.", Some(Remedy::Edit))
    })
}
