//! Changes of `disableUnhealthyNodeEviction`, which decides whether CKS takes faulty Nodes away.

use super::{Code, Effect, Machine, ReviewScene, Tenant, unknown_pods, version::Version};
use crate::{
    model::Level,
    text::{at_most, count},
};

pub fn effect(scene: &ReviewScene, old: &Version, new: &Version) -> Option<Effect> {
    match (old.spec.keeps_unhealthy, new.spec.keeps_unhealthy) {
        (false, true) => Some(kept()),
        (true, false) => removed(scene),
        _ => None,
    }
}

fn kept() -> Effect {
    Effect::warning(Code::UnhealthyKept, 1).title("Unhealthy Nodes will stay in the pool").detail(
        "CKS will not remove them, so no replacement comes, and they count towards the target.",
    )
}

fn removed(scene: &ReviewScene) -> Option<Effect> {
    if !scene.is_complete() {
        return (!scene.is_surely_empty()).then(|| unknown_pods(scene.present()));
    }

    let faulty: Vec<&Machine> = scene.machines.iter().filter(|it| it.is_faulty()).collect();
    if faulty.is_empty() {
        return None;
    }
    let work: Vec<&Tenant> = faulty.iter().flat_map(|machine| machine.work()).collect();
    let level = if work.is_empty() { Level::Warning } else { Level::Critical };
    let names = faulty.iter().map(|machine| format!("{} has a fault", machine.node.name));
    let effect = Effect::new(Code::UnhealthyRemoved, level, faulty.len())
        .title(format!("CKS can now remove {}", count(faulty.len(), "faulty Node")))
        .detail(
            "After some faults it takes a Node away at once, with the work that is still on it.",
        )
        .evidence(at_most(12, names))
        .naming_pods(&work);
    Some(effect)
}
