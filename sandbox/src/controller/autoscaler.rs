//! The Cluster Autoscaler: it keeps the target in its range, and removes Nodes that do little.
//! It adds none for Pods that wait, because the sandbox has no scheduler.

use super::{Turn, scale_down::REMOVALS_PER_TICK, world::is_daemon};
use crate::{
    api::{items, name, text},
    clock::now,
};
use anyhow::Result;
use pooldeck_shared::{
    cks,
    model::quantity,
    time::{MINUTE, Seconds},
};
use serde_json::Value;

/// Not shrunk, so that a demo's pool does not melt away while someone looks at it.
const TIMEOUT: Seconds = 10 * MINUTE;

impl<'a> Turn<'a> {
    /// `present` is the number of Nodes after CKS's own step. Gives the number that it removed.
    pub(super) async fn autoscale(&mut self, present: i64) -> Result<i64> {
        let spec = &self.pool.spec;
        if !spec.autoscaling || spec.target_nodes.is_none() {
            self.memory.unneeded_since.clear();
            return Ok(0);
        }
        let least = spec.min_nodes;
        let mut target = spec.target().min(spec.max_nodes);
        // It is slower than CKS, which first acts on a target below the range.
        if present <= target {
            target = target.max(least);
        }
        let mut unneeded = self.long_unneeded();
        let is_steady = present == self.nodes.len() as i64 && self.pool.spec.target() == target;
        let spare = if is_steady { present.min(target) - least } else { 0 };
        unneeded.truncate(REMOVALS_PER_TICK.min(spare.max(0) as usize));
        let removed = self.remove(&unneeded).await?;
        self.object["spec"]["targetNodes"] = (target - removed).into();
        Ok(removed)
    }

    fn long_unneeded(&mut self) -> Vec<&'a Value> {
        let earlier = std::mem::take(&mut self.memory.unneeded_since);
        let mut due = Vec::new();
        for node in self.nodes {
            if !is_unneeded(node, self.world.pods_on(node)) {
                continue;
            }
            let since = earlier.get(name(node)).copied().unwrap_or_else(now);
            self.memory.unneeded_since.insert(name(node).into(), since);
            if now() - since >= TIMEOUT {
                due.push(node);
            }
        }
        due
    }
}

fn is_unneeded(node: &Value, pods: &[Value]) -> bool {
    let is_disabled = node["metadata"]["annotations"][cks::SCALE_DOWN_DISABLED] == "true";
    let refuses_eviction = |pod: &Value| {
        !is_daemon(pod) && pod["metadata"]["annotations"][cks::SAFE_TO_EVICT] == "false"
    };
    !is_disabled && !pods.iter().any(refuses_eviction) && utilisation(node, pods) < 0.5
}

/// The share that is requested of a Node's GPUs, or of the scarcer of its CPUs and memory.
fn utilisation(node: &Value, pods: &[Value]) -> f64 {
    let amount = |value: &Value| value.as_f64().or(quantity(text(value))).unwrap_or(0.0);
    let offered = |resource: &str| amount(&node["status"]["allocatable"][resource]);
    let share = |resource: &str| {
        let containers = pods.iter().flat_map(|pod| items(&pod["spec"]["containers"]));
        let requests = containers.map(|container| &container["resources"]["requests"][resource]);
        requests.map(amount).sum::<f64>() / offered(resource)
    };
    if offered(cks::GPU) > 0.0 { share(cks::GPU) } else { share("cpu").max(share("memory")) }
}
