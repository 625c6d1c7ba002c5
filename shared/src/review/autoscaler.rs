//! What the Cluster Autoscaler may remove by itself, at any time.

use super::{
    Code, Effect, Machine, ReviewScene, Tenant,
    size::{as_before, heading},
    version::{Version, annotation, disables_scale_down, loses_protection},
};
use crate::{
    cks,
    model::{Level, Spec},
    text::count,
};

/// Unless the edit `sets_off_removals`, what the autoscaler could remove before is not its doing.
pub fn effect(
    scene: &ReviewScene,
    old: &Version,
    new: &Version,
    sets_off_removals: bool,
) -> Option<Effect> {
    let was_disabled = disables_scale_down(old);
    let is_disabled = disables_scale_down(new);
    // The annotation reaches existing Nodes. A removal may not, but is taken to.
    let is_rewritten = annotation(old) != annotation(new);
    let was_kept =
        |machine: &Machine| machine.scale_down_disabled || (is_rewritten && was_disabled);
    let is_kept =
        |machine: &Machine| if is_rewritten { is_disabled } else { machine.scale_down_disabled };

    let effect = exposure(scene, new, is_kept)?;
    let under_way = Vec::from_iter(exposure(scene, old, was_kept));
    let exposes_unseen_nodes = !scene.is_complete() && loses_protection(old, new);
    // The count and the workloads can stay the same while another Node of one of them is exposed.
    let exposes_work = scene
        .machines
        .iter()
        .any(|machine| was_kept(machine) && !is_kept(machine) && machine.work().next().is_some());
    let is_this_edits_doing = sets_off_removals || exposes_unseen_nodes || exposes_work;
    if effect.is_within(&under_way) && !is_this_edits_doing {
        return Some(as_before(effect));
    }
    Some(effect)
}

pub fn under_slurm(scene: &ReviewScene, old: &Version, new: &Version) -> Option<Effect> {
    let is_turned_on = new.spec.autoscaling && !old.spec.autoscaling;
    let runs_slurm = scene.tenants().any(|tenant| tenant.pod.slurm);
    (is_turned_on && runs_slurm).then(|| {
        Effect::warning(Code::SlurmAutoscaling, 1)
            .title("Slurm runs on this pool")
            .detail(cks::NO_AUTOSCALING_UNDER_SLURM)
    })
}

/// The autoscaler ignores `safe-to-evict` on a DaemonSet's Pod, and a taint does not heed it.
fn is_pinned(machine: &Machine, spec: &Spec) -> bool {
    machine.tenants.iter().map(|tenant| &tenant.pod).any(|pod| {
        let is_evicted = spec.taints.iter().any(|taint| taint.evicts() && !pod.survives(taint));
        pod.pinned && !pod.is_daemon() && !is_evicted
    })
}

fn exposure(
    scene: &ReviewScene,
    version: &Version,
    is_kept: impl Fn(&Machine) -> bool,
) -> Option<Effect> {
    let spec = &version.spec;
    let heading = heading(scene, version);
    // Below its minimum the autoscaler only adds Nodes.
    if !spec.autoscaling || heading < spec.min_nodes {
        return None;
    }
    // Once new Nodes have come, it may take the old ones and leave the new.
    let above_minimum = scene.present().max(heading) - spec.min_nodes;
    let kept = scene.machines.iter().filter(|machine| is_kept(machine)).count() as i64;
    let removable = above_minimum.min(scene.present() - kept);
    if removable <= 0 {
        return None;
    }

    // The autoscaler lowers the target for each Node that it takes. If that one had a replacement,
    // the pool is then above its target, and CKS heeds no annotation when it picks another.
    let is_replacing = scene.pool.status.prefill > 0;
    let exposed: Vec<&Tenant> = scene
        .machines
        .iter()
        .filter(|machine| is_replacing || !(is_kept(machine) || is_pinned(machine, spec)))
        .flat_map(Machine::work)
        .collect();
    let is_harmless = scene.is_complete() && exposed.is_empty();
    let level = if is_harmless { Level::Warning } else { Level::Critical };
    let doubt = if scene.is_complete() { "" } else { " What runs on them is unknown." };
    let effect = Effect::new(Code::Autoscaler, level, removable)
        .title(format!("The autoscaler may remove up to {}", count(removable, "Node")))
        .detail(format!(
            "It sets the target itself, between {} and {}, and ignores the scale-down strategy. \
             It also removes a busy Node whose Pods have requested less than half of it for 10 \
             minutes.{doubt}",
            spec.min_nodes, spec.max_nodes,
        ))
        .naming_workloads(&exposed);
    Some(effect)
}
