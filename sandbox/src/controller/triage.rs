//! Nodes that CKS takes away by itself: faulty or preempted ones, with or without prefill.

use super::{Turn, node::enter, world::is_labelled};
use crate::objects::{age, cordon_reasons, holds, reason, set_condition};
use pooldeck_shared::cks::{label, state};
use serde_json::Value;

const REMOVAL_SECONDS: i64 = 6;
const DEFAULT_MAX_NODES: i64 = 3;

#[derive(Default)]
pub struct Triage<'a> {
    /// Nodes that are to be removed now.
    pub due: Vec<&'a Value>,
    /// How many Nodes prefill is replacing.
    pub prefilling: i64,
}

impl Turn<'_> {
    pub(super) fn is_due_for_removal(&self, node: &mut Value, triage: &mut Triage) -> bool {
        let is_preempted = is_labelled(node, label::PREEMPTION);
        let is_broken =
            cordon_reasons(node).any(|why| ["GPUFallenOffBus", "GPUPCIFault"].contains(&why));
        if self.pool.spec.keeps_unhealthy && !is_preempted {
            abandon_prefill(node);
            return false;
        }
        if is_preempted || is_broken {
            node["spec"]["unschedulable"] = true.into();
            if !is_preempted {
                enter(node, "triage");
            }
            set_condition(node, "CWNodeRemoval", true, "Pending", "");
            return age(node, "CWNodeRemoval") >= REMOVAL_SECONDS;
        }
        let is_marked = cordon_reasons(node).any(|why| why == "NeedsTriage")
            || reason(node, "PendingPhaseState") == state::TRIAGE;
        if !is_marked {
            return false;
        }
        if self.may_prefill(node, triage.prefilling) {
            triage.prefilling += 1;
            return self.continue_prefill(node, triage.prefilling);
        }
        abandon_prefill(node);
        !self.world.is_active(node)
    }

    fn may_prefill(&self, node: &Value, under_way: i64) -> bool {
        // Autoscaling lets a replacement finish. Whatever else turns prefill off abandons it.
        let may_finish = holds(node, "Prefill")
            && reason(&self.object, "PrefillEnabled") == "UnsupportedWithAutoscaling";
        let most = self.object["spec"]["prefill"]["maxNodes"].as_i64().unwrap_or(DEFAULT_MAX_NODES);
        let is_wanted = self.pool.spec.target() > 0;
        (may_finish || holds(&self.object, "PrefillEnabled")) && under_way < most && is_wanted
    }

    /// `turn` counts this Node among those being replaced. Says whether it goes now.
    fn continue_prefill(&self, node: &mut Value, turn: i64) -> bool {
        let has_replacement = self.nodes.len() as i64 >= self.pool.spec.target() + turn;
        let is_late = age(node, "Prefill") >= self.pool.spec.prefill_timeout;
        let stage = match reason(node, "Prefill") {
            "TimeoutExceeded" => return true,
            _ if !has_replacement => "AwaitingReplacement",
            "AwaitingIdleTimeout" if is_late => "TimeoutExceeded",
            _ => "AwaitingIdleTimeout",
        };
        set_condition(node, "Prefill", true, stage, "");
        has_replacement && !self.world.is_active(node)
    }
}

fn abandon_prefill(node: &mut Value) {
    if holds(node, "Prefill") {
        set_condition(node, "Prefill", false, "Abandoned", "");
    }
}
