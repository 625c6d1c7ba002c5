//! Nodes that a pool lacks: quota, capacity, booting and joining.

use super::{Turn, supply, world::label_of};
use crate::{
    api::{self, name, uid},
    clock::now_in_millis,
    objects::{self, rack_name, set_condition},
    profile::Profile,
};
use anyhow::Result;
use pooldeck_shared::{
    cks::{NODES_PER_RACK, label},
    model::{InstanceType, Spec},
};
use std::ops::Range;

const BOOT_MILLIS: Range<i64> = 1500..4000;

impl Turn<'_> {
    /// Brings the pool closer to having `missing` more Nodes, and says how many joined.
    pub(super) async fn grow(
        &mut self,
        missing: i64,
        hardware: &InstanceType,
        profile: &Profile,
    ) -> Result<i64> {
        let booting = &mut self.memory.booting;
        booting.truncate(missing.max(0) as usize);
        let arrived = booting.extract_if(.., |ready| *ready <= now_in_millis()).count();
        for place in self.free_places(arrived) {
            let serial = self.random.u32(1000..0xff_ffff);
            let node = objects::node(&self.object, hardware, profile, serial, place);
            api::create(self.client, &node).await?;
            self.events.push(("CWNodeRegistered", format!("Node {} joined", name(&node))));
        }
        if arrived == 0 {
            self.request(missing - self.memory.booting.len() as i64, hardware.rack);
        }
        self.object["status"]["inProgress"] = self.memory.booting.len().into();
        Ok(arrived as i64)
    }

    /// Positions for new Nodes: the gaps in the racks that are there, and then new racks.
    fn free_places(&self, wanted: usize) -> Vec<usize> {
        let rack_size = NODES_PER_RACK as usize;
        let occupancy = |place: usize| {
            let rack = rack_name(&self.object, place);
            self.nodes.iter().filter(|node| label_of(node, label::RACK) == rack).count()
        };
        if wanted == 0 {
            return Vec::new();
        }
        let places = 0..self.nodes.len() + wanted;
        let mut free: Vec<usize> =
            places.filter(|place| place % rack_size >= occupancy(*place)).collect();
        free.sort_by_key(|place| occupancy(*place) == 0);
        free.truncate(wanted);
        free
    }

    fn request(&mut self, missing: i64, is_rack_type: bool) {
        let (held, queued_elsewhere) = self.counted_against_quota();
        let promised = held + queued_elsewhere;
        let grant = supply::grant(&self.pool.spec, is_rack_type, missing, held, promised);
        for _ in 0..grant.boot {
            self.memory.booting.push(now_in_millis() + self.random.i64(BOOT_MILLIS));
        }
        if grant.boot > 0 {
            self.events.push(("CWNodeAssigned", format!("Nodes assigned: {}", grant.boot)));
        }
        self.object["status"]["queuedNodes"] = grant.queue.into();
        self.report_quota(grant.quota, promised);
        self.report_capacity(grant.queue);
    }

    /// Across the pools that share this one's quota: Nodes present or booting, and others' queues.
    fn counted_against_quota(&self) -> (i64, i64) {
        let mut held = self.memory.booting.len() as i64;
        let mut queued = 0;
        for pool in &self.world.pools {
            if !Spec::of(pool).shares_quota(&self.pool.spec) {
                continue;
            }
            let status = &pool["status"];
            held += self.world.nodes_of(pool).len() as i64;
            held += self.booting_elsewhere.get(uid(pool)).unwrap_or(&0);
            held -= status["prefillNodes"].as_i64().unwrap_or(0);
            if uid(pool) != self.pool.uid {
                queued += status["queuedNodes"].as_i64().unwrap_or(0);
            }
        }
        (held, queued)
    }

    fn report_quota(&mut self, quota: supply::Quota, counted: i64) {
        let instance_type = &self.pool.spec.instance_type;
        let count = format!("{counted} Nodes of {instance_type} are counted against quota");
        let (reason, message, event) = match quota {
            supply::Quota::Under => ("Under", "", None),
            supply::Quota::Over => ("Over", count.as_str(), Some("CWOverQuota")),
            supply::Quota::NotSet => ("NotSet", "", Some("CWNoQuota")),
        };
        let is_new = set_condition(&mut self.object, "Quota", event.is_none(), reason, message);
        if is_new && let Some(event) = event {
            self.events.push((event, count));
        }
    }

    fn report_capacity(&mut self, queued: i64) {
        if queued == 0 {
            set_condition(&mut self.object, "Capacity", true, "Sufficient", "");
            return;
        }
        let message = "Waiting for Nodes in this zone";
        if set_condition(&mut self.object, "Capacity", false, "QueuedAwaitingCapacity", message) {
            self.events.push(("CWNodeRequestQueued", format!("{queued} Nodes queued")));
        }
    }
}
