//! Since when something has been so, and how long it may last.

use crate::{
    cks::state,
    model::{Host, Scene},
    time::{HOUR, Seconds},
};

/// When the pool's condition last changed, or else since when Pooldeck has seen it so.
pub(super) fn since(scene: &Scene, condition: &str) -> Seconds {
    let condition = scene.pool.status.condition(condition);
    condition.and_then(|condition| condition.since).unwrap_or(scene.unchanged_since)
}

/// CKS itself sends a Node to triage after about this long in a reboot.
pub const CKS_TIMEOUT: Seconds = 3 * HOUR;

/// The earliest sign that the Node takes no work.
pub fn out_since(scene: &Scene, host: &Host) -> Seconds {
    let node = &host.node;
    let kinds = node.cordon_reasons().chain(["PendingPhaseState", "CWNodeRemoval", "Prefill"]);
    let holding = kinds.filter_map(|kind| node.holding(kind));
    let down = node.condition("Ready").filter(|ready| !ready.is_true());
    let away = node.condition("PhaseState").filter(|phase| phase.reason != state::PRODUCTION);
    let times = holding.chain(down).chain(away).filter_map(|condition| condition.since);
    times.chain(host.seen_out_since).min().unwrap_or(scene.unchanged_since)
}
