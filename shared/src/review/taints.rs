//! Changes of `nodeTaints`, which reach the Nodes that are there.

use super::{Code, Effect, ReviewScene, Tenant, unknown_pods, version::Version};
use crate::{
    cks::unconfirmed::is_fuzzball_taint,
    model::{Blocking, Level, Taint},
    text::{count, count_verb},
};

pub fn effects(scene: &ReviewScene, old: &Version, new: &Version) -> Vec<Effect> {
    let is_held_back = |taint: &Taint| {
        let is_unseen = scene.is_rejected() && !scene.sees_every_node();
        is_unseen || scene.nodes_held_back().any(|node| !node.taints.contains(taint))
    };
    let is_added = |taint: &&Taint| {
        taint.evicts() && (!old.spec.taints.contains(taint) || is_held_back(taint))
    };
    let added: Vec<&Taint> = new.spec.taints.iter().filter(is_added).collect();
    let mut effects = Vec::from_iter(evictions(scene, &added));
    effects.extend(vacated_nodes(scene, &added));
    effects.extend(lost_fuzzball_taint(old, new));
    effects
}

fn is_evicted(tenant: &Tenant, added: &[&Taint]) -> bool {
    added.iter().any(|taint| !tenant.pod.survives(taint))
}

fn evictions(scene: &ReviewScene, added: &[&Taint]) -> Option<Effect> {
    if added.is_empty() || scene.is_surely_empty() {
        return None;
    }
    let names = added.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if !scene.is_complete() {
        let effect = Effect { code: Code::Eviction, ..unknown_pods(scene.present()) };
        return Some(effect.title(format!("Which Pods {names} evicts is unknown")));
    }

    let mut evicted: Vec<&Tenant> =
        scene.tenants().filter(|tenant| is_evicted(tenant, added)).collect();
    evicted.sort_by_key(|tenant| !tenant.pod.is_work());
    let level = if evicted.is_empty() { Level::Warning } else { Level::Critical };
    let effect = Effect::new(Code::Eviction, level, evicted.len())
        .title(format!("{} evicted by {names}", count_verb(evicted.len(), "Pod", "is", "are")))
        .detail(
            "The taint reaches existing Nodes at once. It also blocks CKS's health check after a \
             reboot.",
        )
        .naming_pods(&evicted);
    Some(effect)
}

/// Work that tolerates the taints, on a Node whose triage or reboot waited for a Pod that does not.
fn vacated_nodes(scene: &ReviewScene, added: &[&Taint]) -> Option<Effect> {
    let mut left_behind = Vec::new();
    for machine in &scene.machines {
        let is_waiting = machine.is_marked_for_triage() || machine.node.pending_state().is_some();
        if is_waiting && machine.holders().any(|tenant| is_evicted(tenant, added)) {
            let is_awaited = |tenant: &Tenant| tenant.pod.blocks_reboot() == Blocking::Yes;
            left_behind.extend(
                machine.work().filter(|tenant| !is_evicted(tenant, added) && !is_awaited(tenant)),
            );
        }
    }
    if left_behind.is_empty() {
        return None;
    }
    let effect = Effect::critical(Code::Vacated, left_behind.len())
        .title(format!("{} can end after the eviction", count(left_behind.len(), "more Pod")))
        .detail(
            "They tolerate the taint, but CKS is waiting to reboot or remove their Nodes, and only \
             the evicted Pods were holding it back.",
        )
        .naming_pods(&left_behind);
    Some(effect)
}

fn lost_fuzzball_taint(old: &Version, new: &Version) -> Option<Effect> {
    let is_lost =
        |taint: &&Taint| is_fuzzball_taint(&taint.key) && !new.spec.taints.contains(taint);
    let lost = old.spec.taints.iter().find(is_lost)?;
    let effect = Effect::warning(Code::FuzzballTaint, 1)
        .title(format!("The taint {lost} is removed"))
        .detail(
            "Fuzzball's chart added it to keep other work off these Nodes. Put it back unless \
             Fuzzball is leaving.",
        );
    Some(effect)
}
