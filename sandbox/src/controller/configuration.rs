//! Decides whether a new Node configuration is staged or left pending.

use super::Events;
use crate::{objects::set_condition, profile::Profile};
use pooldeck_shared::model::Pool;
use serde_json::Value;

/// Gives the active profile, or `None` if no configuration can be made from the spec.
pub fn settle(
    object: &mut Value,
    pool: &Pool,
    has_gpus: bool,
    events: &mut Events,
) -> Option<Profile> {
    let active = pool.status.active_revision().map(Profile::of);
    let newest = pool
        .status
        .pending
        .as_ref()
        .map(Profile::of)
        .or(active.clone())
        .unwrap_or(Profile::initial(has_gpus));
    let wanted = newest.under(&object["spec"])?;
    let Some(active) = active else {
        wanted.stage(object);
        return Some(wanted);
    };
    let users_change = active.clone().under(&object["spec"])? != active;
    let strategy = pool.spec.update_strategy.as_str();
    if wanted == active {
        object["status"]["pendingNodeConfiguration"] = Value::Null;
    } else if strategy == "Always" || (strategy == "OnSpecUpdate" && users_change) {
        wanted.stage(object);
        events.push(("CWNodeConfigStaged", format!("Staged {}", wanted.id())));
        return Some(wanted);
    } else if pool.status.pending.as_ref().is_none_or(|pending| pending.profile != wanted.id()) {
        object["status"]["pendingNodeConfiguration"] = wanted.entry();
        events.push(("CWPendingNodeConfig", format!("{} is pending", wanted.id())));
    }
    Some(active)
}

pub fn count_nodes(object: &mut Value, active: &Profile, nodes: &[Value]) {
    for (index, revision) in Pool::of(object).status.revisions.iter().enumerate() {
        let profile = Profile::of(revision);
        let running = nodes.iter().filter(|node| profile.is_on(node)).count();
        object["status"]["nodeConfigurationRevisions"][index]["activeNodes"] = running.into();
    }
    let outdated = nodes.iter().any(|node| !active.is_on(node));
    set_condition(
        object,
        "NodeReconfigurationRequired",
        outdated,
        if outdated { "StagedNodeConfig" } else { "AllNodesUpToDate" },
        "",
    );
}
