//! One Node: metadata, activity, cordons and reboots.

use super::{
    Turn, slurm,
    triage::Triage,
    world::{World, blocks_reboot},
};
use crate::{
    api::{self, items, name, namespace},
    cwic::ROLLOUT,
    objects::{
        age, cordon, cordon_reason, cordon_reasons, has_gpus, holds, own_taint, reason,
        set_condition,
    },
    profile::Profile,
};
use anyhow::Result;
use pooldeck_shared::cks::{self, label, state};
use serde_json::Value;

const REBOOT_SECONDS: i64 = 3;
/// A Node with this annotation does not come back from a reboot.
const FAIL_REBOOT: &str = "sandbox.pooldeck.dev/fail-reboot";
const LEAVING: &str = "NLCCPendingExitProduction";
const PERSONS_CORDON: &str = "AdminTemporaryFailure";

/// A reason and a message.
type Event = (&'static str, String);

impl<'a> Turn<'a> {
    pub(super) async fn tend_nodes(&mut self, profile: &Profile) -> Result<Triage<'a>> {
        let mut triage = Triage::default();
        let next_in_rollout = self.next_in_rollout(profile);
        for old in self.nodes {
            let mut node = old.clone();
            copy_metadata(&mut node, &self.memory.applied, &self.object["spec"]);
            report_activity(&mut node, self.world);
            if next_in_rollout == Some(name(old)) {
                set_condition(&mut node, "PendingPhaseState", true, state::RECONFIGURE, "Rollout");
            }
            let event = advance(&mut node, profile, self.world);
            slurm::report(&mut node, self.world);
            if self.is_due_for_removal(&mut node, &mut triage) {
                triage.due.push(old);
            }
            api::update(self.client, old, &node).await?;
            if let Some((reason, message)) = event {
                api::event(self.client, old, reason, &message).await?;
            }
            self.evict_from(&node).await?;
        }
        self.memory.applied = self.object["spec"].clone();
        Ok(triage)
    }

    /// A rollout takes one Node at a time.
    fn next_in_rollout(&self, profile: &Profile) -> Option<&'a str> {
        let is_out = |node: &Value| {
            holds(node, "PendingPhaseState") || reason(node, "PhaseState") != state::PRODUCTION
        };
        let is_running = self.object["metadata"]["annotations"][ROLLOUT].is_string();
        if !is_running || self.nodes.iter().any(is_out) {
            return None;
        }
        self.nodes.iter().find(|node| !profile.is_on(node)).map(name)
    }
}

/// Whether a removal reaches existing Nodes is not documented. Here it does.
fn copy_metadata(node: &mut Value, old_spec: &Value, spec: &Value) {
    for (from, to) in [("nodeLabels", "labels"), ("nodeAnnotations", "annotations")] {
        let old_keys = old_spec[from].as_object().into_iter().flat_map(|map| map.keys());
        let keys = spec[from].as_object().into_iter().flat_map(|map| map.keys());
        for key in old_keys.chain(keys).filter(|key| !cks::is_reserved_key(key)) {
            node["metadata"][to][key] = spec[from][key].clone();
        }
    }
    let mut taints = vec![own_taint(has_gpus(node))];
    taints.extend_from_slice(items(&spec["nodeTaints"]));
    let is_pools = |taint: &&Value| {
        let mut all = taints.iter().chain(items(&old_spec["nodeTaints"]));
        all.any(|known| known["key"] == taint["key"])
    };
    let own =
        Vec::from_iter(items(&node["spec"]["taints"]).iter().filter(|it| !is_pools(it)).cloned());
    node["spec"]["taints"] = [taints, own].concat().into();
}

fn report_activity(node: &mut Value, world: &World) {
    let holders: Vec<String> = world
        .pods_on(node)
        .iter()
        .filter(|pod| world.keeps_active(pod))
        .take(5)
        .map(|pod| format!("{}/{}", namespace(pod), name(pod)))
        .collect();
    let is_active = !holders.is_empty();
    let reason = if is_active { "Active" } else { "Idle" };
    set_condition(node, "CWActive", is_active, reason, &holders.join(", "));
}

pub fn enter(node: &mut Value, phase: &str) {
    set_condition(node, "PhaseState", true, phase, "");
    node["metadata"]["labels"][label::STATE] = phase.into();
}

/// Moves the Node one step through cordons and reboots; gives the event for that step.
fn advance(node: &mut Value, profile: &Profile, world: &World) -> Option<Event> {
    if state::is_reboot(reason(node, "PhaseState")) {
        return continue_reboot(node, profile);
    }
    let pending = reason(node, "PendingPhaseState").to_owned();
    if !(holds(node, "PendingPhaseState") && state::is_reboot(&pending)) {
        let wanted = if holds(node, PERSONS_CORDON) { Some(PERSONS_CORDON) } else { None };
        return settle_cordon(node, wanted);
    }
    if world.pods_on(node).iter().any(blocks_reboot) {
        node["metadata"]["labels"][label::PENDING_STATE] = pending.into();
        return settle_cordon(node, Some(LEAVING));
    }
    set_condition(node, "PendingPhaseState", false, state::NONE, "");
    node["metadata"]["labels"][label::PENDING_STATE] = state::NONE.into();
    enter(node, &pending);
    None
}

fn continue_reboot(node: &mut Value, profile: &Profile) -> Option<Event> {
    let phase = reason(node, "PhaseState").to_owned();
    if holds(node, "Ready") || age(node, "PhaseState") < REBOOT_SECONDS {
        enter(node, &phase);
        set_condition(node, "Ready", false, "Rebooting", "");
        return None;
    }
    if node["metadata"]["annotations"][FAIL_REBOOT].is_string() {
        enter(node, state::REBOOT_FAILED);
        return None;
    }
    enter(node, state::PRODUCTION);
    set_condition(node, "Ready", true, "KubeletReady", "kubelet is posting ready status");
    if holds(node, PERSONS_CORDON) {
        set_condition(node, PERSONS_CORDON, false, "Rebooted", "");
    }
    cordon(node, None);
    if !phase.contains("reconfigure") {
        return None;
    }
    profile.install(node);
    Some(("CWReconfigureRebooted", format!("Rebooted into {}", profile.id())))
}

/// The reasons that are faults stay in the list, whatever is `wanted`.
fn settle_cordon(node: &mut Value, wanted: Option<&str>) -> Option<Event> {
    let faults = cordon_reasons(node).filter(|reason| ![LEAVING, PERSONS_CORDON].contains(reason));
    let reasons = Vec::from_iter(faults.chain(wanted)).join(",");
    if reasons == cordon_reason(node) {
        return None;
    }
    if reasons.is_empty() {
        cordon(node, None);
        return Some(("CWNodeUncordoned", "Uncordoned".into()));
    }
    cordon(node, Some(&reasons));
    Some(("CWNodeCordoned", format!("Cordoned: {reasons}")))
}
