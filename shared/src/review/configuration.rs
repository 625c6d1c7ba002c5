//! Changes of driver, image and metadata, and tools that may undo a change. None ends work.

use super::{Code, Effect, ReviewScene, version::Version};
use crate::{
    cks::{self, unconfirmed},
    text::{count, count_verb},
};
use std::collections::BTreeSet;

pub fn effects(scene: &ReviewScene, old: &Version, new: &Version) -> Vec<Effect> {
    let mut effects = Vec::from_iter(new_profile(scene, old, new));
    effects.extend(removed_metadata(old, new));
    effects.extend(other_writers(scene));
    effects.extend(dropped_metadata(new));
    effects
}

/// Who may undo a change of this pool.
pub fn other_writers(scene: &ReviewScene) -> impl Iterator<Item = Effect> {
    managed(scene).into_iter().chain(slurm_operator(scene))
}

/// A `SunkCluster` is namespaced, so it cannot own a pool. Only the name tells that it made one.
fn slurm_operator(scene: &ReviewScene) -> Option<Effect> {
    let name = &scene.pool.name;
    let detail = if scene.is_in_sunk_cluster {
        "A SunkCluster lists this pool under spec.nodes, and keeps it at the count that it has \
         there. Change the SunkCluster instead."
    } else if scene.tenants().any(|tenant| tenant.pod.may_be_of_node_set(name)) {
        "A SunkCluster makes a pool with the name of each NodeSet, and keeps their sizes in step. \
         If one made this pool, change the SunkCluster instead."
    } else {
        return None;
    };
    let effect = Effect::warning(Code::Operator, 1).title("Slurm's operator may undo this change");
    Some(effect.detail(detail))
}

fn managed(scene: &ReviewScene) -> Option<Effect> {
    let manager = scene.pool.manager.as_ref()?;
    let effect = Effect::warning(Code::Managed, 1)
        .title(format!("{manager} manages this pool"))
        .detail("Its next sync may undo this change. Commit the change to its source instead.");
    Some(effect)
}

const DRIVER: &str = "GPU Driver";

fn new_profile(scene: &ReviewScene, old: &Version, new: &Version) -> Option<Effect> {
    let status = &scene.pool.status;
    let strategy = new.spec.update_strategy.as_str();
    let has_new_image = old.field("image") != new.field("image");
    // With an image, CKS ignores the driver.
    let has_new_driver = old.field("gpu") != new.field("gpu") && new.field("image").is_null();
    let releases_pending =
        strategy == "Always" && old.spec.update_strategy != "Always" && status.pending.is_some();
    if !(has_new_image || has_new_driver || releases_pending) {
        return None;
    }

    let active = status.active_revision();
    let mut riders = Vec::from_iter(status.pending.iter().flat_map(|it| it.changes_from(active)));
    // The driver that was pending gives way to the one that the manifest now names.
    let dropped =
        Vec::from_iter(riders.extract_if(.., |it| has_new_driver && it.starts_with(DRIVER)));
    let runs_it = |wanted: &String| {
        let version = active.and_then(|active| active.version(DRIVER));
        version.is_some_and(|version| version.split('.').next() == Some(wanted))
    };
    if has_new_driver && !has_new_image && riders.is_empty() && new.spec.driver.iter().any(runs_it)
    {
        let effect = Effect::info(Code::Pending, 0)
            .title("This drops the update that was pending")
            .detail("The pool's configuration has this driver already, so nothing is staged.");
        return (!dropped.is_empty()).then(|| effect.evidence(dropped));
    }
    let nodes = scene.present();
    let reboots = format!(
        "{} a reconfigure reboot, an hour or more each",
        count_verb(nodes, "Node", "needs", "need")
    );
    let effect = match strategy {
        "Always" | "OnSpecUpdate" => Effect::warning(Code::Staged, nodes)
            .title("A new Node configuration is staged now")
            .detail(format!("New Nodes boot into it. {reboots}; nothing reboots by itself.")),
        _ => Effect::info(Code::Pending, nodes)
            .title("A new Node configuration is left pending")
            .detail(format!("The strategy is {strategy}. Once you stage it, {reboots}.")),
    };
    let line = |change: String| format!("This also stages the update that was waiting: {change}");
    Some(effect.evidence(riders.into_iter().map(line).collect()))
}

fn metadata_keys<'a>(version: &Version<'a>) -> impl Iterator<Item = &'a String> {
    let maps = [version.field("nodeLabels"), version.field("nodeAnnotations")];
    maps.into_iter().filter_map(|map| map.as_object()).flat_map(|map| map.keys())
}

pub fn dropped_metadata(new: &Version) -> Option<Effect> {
    let dropped: Vec<String> =
        metadata_keys(new).filter(|key| cks::is_reserved_key(key)).cloned().collect();
    if dropped.is_empty() {
        return None;
    }
    let effect = Effect::warning(Code::Dropped, dropped.len())
        .title(format!("CKS will drop {}", count(dropped.len(), "key")))
        .detail(
            "Labels and annotations under coreweave.com and coreweave.cloud never reach the Nodes.",
        )
        .evidence(dropped);
    Some(effect)
}

fn removed_metadata(old: &Version, new: &Version) -> Option<Effect> {
    let kept: BTreeSet<&String> = metadata_keys(new).collect();
    let removed: Vec<String> =
        metadata_keys(old).filter(|key| !kept.contains(key)).cloned().collect();
    if removed.is_empty() {
        return None;
    }
    let effect = Effect::info(Code::Removed, 0)
        .title("Existing Nodes may keep what you removed")
        .detail(unconfirmed::METADATA_REMOVAL)
        .evidence(removed);
    Some(effect)
}
