//! The reviews of what is not an edit: deleting a pool, and its rollouts.

use super::{
    Code, Effect, Fate, Impact, Machine, ReviewScene, configuration, substrate, unknown_pods,
};
use crate::text::{count, count_verb};

impl Impact {
    pub fn of_delete(scene: &ReviewScene) -> Self {
        let mut effects = Vec::new();
        if scene.pool.is_control_plane() {
            let effect =
                Effect::critical(Code::ControlPlane, 1).title("This pool is CoreWeave's").detail(
                    "It runs CKS's own components. Deleting it can take down the whole cluster. \
                     Ask CoreWeave Support first.",
                );
            effects.push(effect);
        }
        effects.push(deleted_work(scene));
        effects.extend(substrate(scene.machines.iter()));
        effects.extend(configuration::other_writers(scene));
        let has_work = |machine: &&Machine| machine.is_active() || machine.work().next().is_some();
        let end_work = scene.machines.iter().filter(has_work).count() as i64;
        let fate = Fate { go_now: scene.present() - end_work, end_work, ..Fate::default() };
        let fate = scene.is_complete().then_some(fate);
        let impact = Self::of_resize(scene, 0, [scene.billed(), 0], fate, effects);
        Self { needs_confirm: true, removes_nodes: true, ..impact }
    }

    /// Starting a `RolloutOnCommand` rollout.
    pub fn of_rollout(scene: &ReviewScene) -> Self {
        let doubt = if scene.is_complete() { "" } else { " What runs on the Nodes is unknown." };
        let effect = Effect::critical(Code::Rollout, scene.present())
            .title(format!("CKS may reboot up to {}", count(scene.present(), "Node")))
            .detail(format!(
                "How it paces the reboots, and whether it waits for workloads, is not \
                 documented.{doubt}"
            ))
            .naming_workloads(&scene.work());
        Self::of_effects(vec![effect])
    }

    /// Cancelling a reconfigure reboot, which carries no mark of who asked for it.
    pub fn of_cancelled_reconfigure() -> Self {
        let effect = Effect::warning(Code::Unmarked, 1)
            .title("Who asked for this reboot is unknown")
            .detail(
                "If CoreWeave asked for it, this interrupts their maintenance. Be sure that it was \
                 your team.",
            );
        Self { needs_confirm: true, ..Self::of_effects(vec![effect]) }
    }
}

fn deleted_work(scene: &ReviewScene) -> Effect {
    if !scene.is_complete() {
        return unknown_pods(scene.present());
    }
    let detail = "CKS removes all Nodes first and then the pool. It does not wait for workloads, \
                  and local disks are lost.";
    let work = scene.work();
    if work.is_empty() {
        return Effect::info(Code::Delete, 0).title("No workloads are running").detail(detail);
    }
    let pods = count_verb(work.len(), "Pod", "ends", "end");
    let gpus: i64 = scene.machines.iter().map(|machine| machine.host().gpus_in_use()).sum();
    Effect::critical(Code::Delete, work.len())
        .title(format!("{pods}, with {} in use", count(gpus, "GPU")))
        .detail(detail)
        .naming_workloads(&work)
}
