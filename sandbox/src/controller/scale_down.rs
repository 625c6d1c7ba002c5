//! Which Nodes CKS takes from a pool that is above its target.

use super::{Turn, world::label_of};
use crate::api::{self, name};
use anyhow::Result;
use pooldeck_shared::{
    cks::{self, NODES_PER_RACK, label},
    text::group_by,
};
use serde_json::Value;

/// Nodes leave a few at a time, so that they can be seen leaving.
pub const REMOVALS_PER_TICK: usize = 3;

impl<'a> Turn<'a> {
    fn takes_busy_nodes(&self) -> bool {
        self.pool.spec.prefer_idle || self.pool.spec.autoscaling
    }

    /// The Nodes that are `due` anyway, then idle ones, then busy ones if the strategy allows.
    pub(super) fn choose_nodes(&self, due: Vec<&'a Value>, surplus: i64) -> Vec<&'a Value> {
        let mut others: Vec<&Value> =
            self.nodes.iter().filter(|node| !due.contains(node)).collect();
        others.retain(|node| self.takes_busy_nodes() || !self.world.is_active(node));
        others.sort_by_key(|node| self.world.is_active(node));
        others.truncate((surplus - due.len() as i64).max(0) as usize);
        due.into_iter().chain(others).take(REMOVALS_PER_TICK).collect()
    }

    fn racks(&self) -> Vec<Vec<&'a Value>> {
        group_by(self.nodes, |node| label_of(node, label::NVLINK_DOMAIN)).into_values().collect()
    }

    pub(super) fn has_surplus_racks(&self) -> bool {
        self.racks().len() as i64 > self.pool.spec.target() / NODES_PER_RACK
    }

    /// One whole rack: an idle one, or else a busy one if the strategy allows.
    pub(super) fn choose_rack(&self) -> Vec<&'a Value> {
        let is_busy = |rack: &Vec<&Value>| rack.iter().any(|node| self.world.is_active(node));
        let mut racks = self.racks();
        racks.retain(|rack| self.takes_busy_nodes() || !is_busy(rack));
        racks.into_iter().min_by_key(is_busy).unwrap_or_default()
    }

    /// Ends the Nodes' Pods with them, and says how many Nodes went.
    pub(super) async fn remove(&mut self, nodes: &[&Value]) -> Result<i64> {
        for node in nodes {
            for pod in self.world.pods_on(node) {
                api::delete(self.client, pod).await?;
            }
            api::delete(self.client, node).await?;
            let message = match node["metadata"]["annotations"][cks::CORDON_REASON].as_str() {
                Some(reason) => format!("Node {} removed after {reason}", name(node)),
                None => format!("Node {} removed", name(node)),
            };
            self.events.push(("CWNodeDeleted", message));
        }
        Ok(nodes.len() as i64)
    }
}
