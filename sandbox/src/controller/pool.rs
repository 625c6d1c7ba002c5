//! One pool: validation, deletion, its size and its status.

use super::{Turn, configuration, scale_down::REMOVALS_PER_TICK, supply};
use crate::{api, objects::set_condition, profile::Profile};
use anyhow::Result;
use pooldeck_shared::{
    cks::NODES_PER_RACK,
    model::InstanceType,
    time::{DAY, parse_go_duration},
};
use serde_json::{Value, json};

const FINALIZER: &str = "sandbox.pooldeck.dev/nodes";
/// On a pool of a rack type: how many of its Nodes never register.
const MISSING_TRAYS: &str = "sandbox.pooldeck.dev/missing-trays";

impl Turn<'_> {
    /// `old` is the pool as it was read.
    pub(super) async fn reconcile(mut self, old: &Value) -> Result<()> {
        let present = if self.pool.deleting { self.wind_up().await? } else { self.keep().await? };
        let missing_trays = self.missing_trays();
        let status = &mut self.object["status"];
        status["currentNodes"] = present.into();
        if let Some(target) = self.pool.spec.target_racks {
            let queued = status["queuedNodes"].as_i64().unwrap_or(0) / NODES_PER_RACK;
            let current = (present + missing_trays) / NODES_PER_RACK;
            status["rackStatus"] =
                json!({ "target": target, "current": current, "queued": queued });
        }
        api::update(self.client, old, &self.object).await?;
        for (reason, message) in &self.events {
            api::event(self.client, old, reason, message).await?;
        }
        Ok(())
    }

    /// A step of deleting the pool. Gives the number of Nodes left.
    async fn wind_up(&mut self) -> Result<i64> {
        let leaving: Vec<&Value> = self.nodes.iter().take(REMOVALS_PER_TICK).collect();
        let left = self.nodes.len() as i64 - self.remove(&leaving).await?;
        self.memory.booting.clear();
        let object = &mut self.object;
        object["status"]["inProgress"] = 0.into();
        object["status"]["queuedNodes"] = 0.into();
        set_condition(object, "AtTarget", false, "PendingDelete", "The pool is being deleted");
        if left == 0 {
            set_condition(object, "NodesRemoved", true, "Complete", "");
            object["metadata"]["finalizers"] = Value::Null;
        } else {
            set_condition(object, "NodesRemoved", false, "Pending", "");
            object["metadata"]["finalizers"] = json!([FINALIZER]);
        }
        Ok(left)
    }

    /// A step of keeping the pool as its spec says. Gives the number of Nodes afterwards.
    async fn keep(&mut self) -> Result<i64> {
        self.object["metadata"]["finalizers"] = json!([FINALIZER]);
        self.announce_target();
        let mut present = self.nodes.len() as i64;
        if let Some((hardware, profile)) = self.validate() {
            present += self.resize(&hardware, &profile).await?;
            present -= self.autoscale(present).await?;
            configuration::count_nodes(&mut self.object, &profile, self.nodes);
        }
        let target = self.pool.spec.target();
        // CKS counts racks here, so a pool whose racks are short is at its target.
        let lacking = self.missing_trays();
        let reason = match present + lacking - target {
            ..0 => "UnderTarget",
            0 => "TargetMet",
            _ => "OverTarget",
        };
        let mut message = format!("{present} of {target} Nodes");
        message.extend((lacking > 0).then(|| format!("; {lacking} still to join")));
        set_condition(&mut self.object, "AtTarget", reason == "TargetMet", reason, &message);
        Ok(present)
    }

    fn missing_trays(&self) -> i64 {
        let wanted = self.object["metadata"]["annotations"][MISSING_TRAYS].as_str();
        let trays = wanted.and_then(|trays| trays.parse().ok()).unwrap_or(0);
        // The short rack is the last to come, and a pool that has shrunk may have lost it.
        let gaps = (NODES_PER_RACK - self.nodes.len() as i64 % NODES_PER_RACK) % NODES_PER_RACK;
        let is_growing = (self.nodes.len() as i64) < self.pool.spec.target();
        if is_growing { trays } else { gaps.min(trays) }
    }

    fn announce_target(&mut self) {
        let target = self.pool.spec.target();
        let event = match self.memory.target.replace(target) {
            None if self.object["status"].is_null() => {
                ("CWNodePoolCreated", format!("Created with a target of {target}"))
            }
            Some(was) if was < target => {
                ("CWNodePoolScaledUp", format!("Scaled up from {was} to {target}"))
            }
            Some(was) if was > target => {
                ("CWNodePoolScaledDown", format!("Scaled down from {was} to {target}"))
            }
            _ => return,
        };
        self.events.push(event);
    }

    /// Gives the hardware and the active profile of a valid pool.
    fn validate(&mut self) -> Option<(InstanceType, Profile)> {
        let instance_type = &self.pool.spec.instance_type;
        let hardware =
            self.catalog.get(instance_type).filter(|_| supply::is_offered(instance_type));
        let Some(hardware) = hardware else {
            let message = format!("Instance type {instance_type} is not offered in this zone");
            if set_condition(&mut self.object, "Validated", false, "Invalid", &message) {
                self.events.push(("CWInstanceTypeNotInZone", message));
            }
            return None;
        };
        let has_gpus = hardware.gpus > 0;
        let profile =
            configuration::settle(&mut self.object, &self.pool, has_gpus, &mut self.events);
        let Some(profile) = profile else {
            let message = "unable to create configuration";
            set_condition(&mut self.object, "Validated", false, "InternalError", message);
            return None;
        };
        set_condition(&mut self.object, "Validated", true, "Valid", "The pool is valid");
        let prefill = self.prefill_reason(hardware);
        set_condition(&mut self.object, "PrefillEnabled", prefill == "Enabled", prefill, "");
        Some((hardware.clone(), profile))
    }

    fn prefill_reason(&self, hardware: &InstanceType) -> &'static str {
        let prefill = &self.object["spec"]["prefill"];
        let is_invalid = |text| parse_go_duration(text).is_none_or(|timeout| timeout > DAY);
        if prefill["enabled"] == false {
            "DisabledByUser"
        } else if hardware.rack {
            "UnsupportedInstanceType"
        } else if self.pool.spec.spot {
            "UnsupportedComputeClass"
        } else if prefill["timeout"].as_str().is_some_and(is_invalid) {
            "InvalidTimeout"
        } else if self.pool.spec.autoscaling {
            "UnsupportedWithAutoscaling"
        } else {
            "Enabled"
        }
    }

    /// Gives the change in the number of Nodes.
    async fn resize(&mut self, hardware: &InstanceType, profile: &Profile) -> Result<i64> {
        let triage = self.tend_nodes(profile).await?;
        let surplus = self.nodes.len() as i64 - self.pool.spec.target() - triage.prefilling;
        let has_surplus_racks = hardware.rack && self.has_surplus_racks();
        let mut leaving = self.choose_nodes(triage.due, if hardware.rack { 0 } else { surplus });
        if has_surplus_racks && leaving.is_empty() {
            leaving = self.choose_rack();
        }
        let removed = self.remove(&leaving).await?;
        let missing = if has_surplus_racks { 0 } else { -surplus - self.missing_trays() };
        let joined = self.grow(missing, hardware, profile).await?;
        self.object["status"]["prefillNodes"] = triage.prefilling.into();
        Ok(joined - removed)
    }
}
