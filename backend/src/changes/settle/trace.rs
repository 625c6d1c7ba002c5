//! What the cluster shows of a write whose answer nobody has.

use crate::{
    changes::{
        entry::{CwicIntent, NodeState, NodesIntent, PoolIntent, Snapshot, Target},
        plan::without_message,
    },
    cluster::{Cluster, Currency},
    k8s::CallError,
};
use pooldeck_shared::{
    manifest::merge::merge,
    model::{Condition, Cwic, Node, Pool, rollout},
};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trace {
    Landed,
    /// It has not landed, and still could.
    NotYet,
    /// It has not landed, and no longer can.
    Never,
    /// Other changes have covered whatever it left, or only a part of it shows.
    Untellable,
}

/// `found` is the pool at some time after the write was sent.
pub fn trace_of_pool(intent: &PoolIntent, found: Option<&Snapshot>) -> Trace {
    match (&intent.seen, &intent.after) {
        (None, Some(after)) => trace_of_create(after, found),
        (Some(seen), Some(after)) => trace_of_edit(seen, after, found),
        (Some(seen), None) => match found {
            Some(found) if found.uid == seen.uid && !found.deleting => Trace::NotYet,
            _ => Trace::Landed,
        },
        (None, None) => Trace::Untellable,
    }
}

/// A pool that was made and deleted, or a label that was set and taken off, leaves nothing behind.
/// Finding no trace of such a write says something only if it was looked for in time.
pub fn could_have_been_undone(intent: &PoolIntent, found: Option<&Snapshot>) -> bool {
    match (&intent.seen, &intent.after) {
        (None, _) => true,
        (Some(seen), Some(after)) => {
            let is_untouched = found.is_some_and(|found| found.version == seen.version);
            seen.manifest["spec"] == after["spec"] && !is_untouched
        }
        (Some(_), None) => false,
    }
}

fn trace_of_create(after: &Value, found: Option<&Snapshot>) -> Trace {
    match found {
        None => Trace::NotYet,
        Some(found) if found.manifest["spec"] == after["spec"] => Trace::Landed,
        // It still has the spec that it was made with, so someone else made it.
        Some(found) if found.generation == 1 => Trace::Never,
        Some(_) => Trace::Untellable,
    }
}

fn trace_of_edit(seen: &Snapshot, after: &Value, found: Option<&Snapshot>) -> Trace {
    let Some(found) = found.filter(|found| found.uid == seen.uid) else { return Trace::Untellable };
    // The write names the version that it was planned against, and lands on no other.
    if found.version == seen.version {
        return Trace::NotYet;
    }
    if seen.manifest["spec"] == after["spec"] {
        return if holds(&found.manifest, &seen.manifest, after) {
            Trace::Landed
        } else if found.manifest == seen.manifest {
            Trace::Never
        } else {
            Trace::Untellable
        };
    }
    // The generation counts changes of the spec, and this write could only be the next.
    let spec = |manifest: &Value| json!({ "spec": manifest["spec"] });
    match found.generation - seen.generation {
        0 => Trace::Never,
        1 if found.manifest["spec"] == after["spec"] => Trace::Landed,
        1 => Trace::Never,
        _ if holds(&spec(&found.manifest), &spec(&seen.manifest), &spec(after)) => Trace::Landed,
        _ => Trace::Untellable,
    }
}

/// Whether making the change from `before` to `after` again would leave `manifest` as it is.
fn holds(manifest: &Value, before: &Value, after: &Value) -> bool {
    let again = merge(before, after, manifest, &[]);
    again.conflicts.is_empty() && again.manifest == *manifest
}

/// For a target that is still open. `found` is its Node now, and `later` are the Node actions that
/// were planned since, each of which noted the condition that it found.
pub fn trace_of_node(
    target: &Target,
    stamp: &Condition,
    found: Option<&Node>,
    later: &[NodesIntent],
) -> Trace {
    let of_this_kind = later.iter().filter(|intent| intent.stamp.kind == stamp.kind);
    let mut is_overwritten_by_us = false;
    let mut was_found_as_before = false;
    let condition = found.and_then(|node| node.condition(&stamp.kind));
    for intent in of_this_kind {
        let Some(other) = intent.targets.iter().find(|other| other.name == target.name) else {
            continue;
        };
        if other.before == Some(without_message(stamp)) {
            return Trace::Landed;
        }
        was_found_as_before |= other.before == target.before;
        is_overwritten_by_us |= other.state == NodeState::Done || condition == Some(&intent.stamp);
    }
    if condition == Some(stamp) {
        Trace::Landed
    } else if target.state == NodeState::Unsent || (was_found_as_before && is_overwritten_by_us) {
        Trace::Never
    } else if found.is_some() && condition.map(without_message) == target.before {
        Trace::NotYet
    } else {
        Trace::Untellable
    }
}

pub async fn trace_of_cwic(cluster: &Cluster, intent: &CwicIntent) -> Result<Trace, CallError> {
    let address = &intent.address;
    let live = cluster.fresh_pool(address.namespace.as_deref(), &address.name).await?;
    let Some(pool) = live.as_ref().map(Pool::of).filter(|pool| pool.uid == intent.uid) else {
        return Ok(Trace::Untellable);
    };
    let nodes = match intent.command {
        Cwic::Stage { .. } | Cwic::Rollback { .. } => Vec::new(),
        _ => cluster.fresh_nodes_of(&pool, Currency::Proven).await?,
    };
    let progress = cluster.rollout_of(&pool, nodes.into_iter().map(|fresh| fresh.node));
    let has_happened = |command: &Cwic| rollout::has_happened(command, &pool, &progress);
    let is_partly_done = match &intent.command {
        Cwic::Reconfigure { nodes } => nodes.iter().any(|node| {
            has_happened(&Cwic::Reconfigure { nodes: vec![node.clone()] }) == Some(true)
        }),
        _ => false,
    };
    Ok(match has_happened(&intent.command) {
        Some(true) => Trace::Landed,
        Some(false) if is_partly_done => Trace::Untellable,
        Some(false) => Trace::NotYet,
        None => Trace::Untellable,
    })
}
