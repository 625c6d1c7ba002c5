//! Which Nodes of a pool take their reconfigure reboot next.

use crate::{
    cks::{RACK_TOLERATES, REBOOTS_FOR_SUPPORT},
    model::{
        Host, Scene,
        rollout::{RolloutStage, step},
    },
    review::maintenance::absent_from_rack,
    text::{count, count_verb, group_by},
};
use std::collections::BTreeMap;

#[apply(wire!)]
pub struct Candidate {
    pub name: String,
    pub is_idle: bool,
    /// It is in service with all of its GPUs, so a failure after its reboot would say something.
    pub is_healthy: bool,
    /// The NVL72 rack that would have one more Node out.
    pub rack: Option<String>,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Lineup {
    /// The Nodes that need the reboot and can take it: healthy ones first, and of those idle ones.
    pub due: Vec<Candidate>,
    /// How many more Nodes each rack can do without before CKS drains it.
    pub room_in_racks: BTreeMap<String, usize>,
    pub set_aside: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    pub nodes: Vec<String>,
    /// Why it has fewer Nodes than were wanted, though more are due.
    pub why_smaller: Option<String>,
}

impl Lineup {
    pub fn of(scene: &Scene) -> Self {
        let installed = scene.gpus_per_node().unwrap_or(0);
        let candidate = |host: &Host| Candidate {
            name: host.node.name.to_string(),
            is_idle: scene.pods_known && host.is_empty(),
            is_healthy: !host.node.is_out_of_service() && host.node.missing_gpus(installed) == 0,
            rack: host.node.nvlink_domain().filter(|_| !host.node.is_unavailable()).map(Into::into),
        };
        let is_due = |host: &&Host| step(&host.node, &scene.pool.status) == RolloutStage::Outdated;
        let mut due: Vec<Candidate> = scene.hosts.iter().filter(is_due).map(candidate).collect();
        due.sort_by_key(|node| (!node.is_healthy, !node.is_idle));

        let comes_in_racks = scene.hardware().is_none_or(|hardware| hardware.rack);
        let mut room_in_racks = BTreeMap::new();
        for (rack, nodes) in group_by(scene.nodes(), |node| node.nvlink_domain()) {
            let absent = if comes_in_racks { absent_from_rack(nodes.len()) } else { 0 };
            let out = nodes.iter().filter(|node| node.is_unavailable()).count();
            let room = RACK_TOLERATES.saturating_sub(absent + out);
            room_in_racks.extend(rack.map(|rack| (rack.to_owned(), room)));
        }
        let set_aside = scene.nodes().filter(|node| node.is_set_aside());
        Self {
            due,
            room_in_racks,
            set_aside: set_aside.map(|node| node.name.to_string()).collect(),
        }
    }

    /// Takes up to `most` of the wanted Nodes out of the lineup, as far as their racks have room.
    pub fn take(&mut self, most: usize, wanted: impl Fn(&Candidate) -> bool) -> Vec<String> {
        let mut taken = Vec::new();
        self.due.retain(|node| {
            if taken.len() == most || !wanted(node) {
                return true;
            }
            match node.rack.as_ref().and_then(|rack| self.room_in_racks.get_mut(rack)) {
                Some(0) => return true,
                Some(room) => *room -= 1,
                None => {}
            }
            taken.push(node.name.clone());
            false
        });
        taken
    }

    /// The Node to try a configuration on first, if one is fit for that now, and why.
    pub fn canary(&self) -> (Option<String>, String) {
        let Some(name) = self.batch(1, false).nodes.pop() else {
            let why = "No healthy Node can be spared now, so the first one that can is the canary.";
            return (None, why.into());
        };
        let why = format!(
            "{name} is the canary. It is idle, so its reboot ends no work. It is healthy, so a \
             failure would point to the update."
        );
        (Some(name), why)
    }

    /// Healthy, idle Nodes only, unless the user has chosen `with_busy`.
    pub fn batch(&self, size: usize, with_busy: bool) -> Batch {
        let most = size.min(REBOOTS_FOR_SUPPORT - 1);
        let wanted = |node: &Candidate| with_busy || (node.is_healthy && node.is_idle);
        let mut rest = self.clone();
        let nodes = rest.take(most, wanted);
        let why_smaller = if nodes.len() == size || rest.due.is_empty() {
            None
        } else if nodes.len() == most {
            Some(format!(
                "A batch has at most {}: {REBOOTS_FOR_SUPPORT} reboots at once need the help of \
                 CoreWeave Support.",
                count(most, "Node")
            ))
        } else if rest.due.iter().any(wanted) {
            Some("At most two Nodes of an NVL72 rack may be out, or CKS drains the rack.".into())
        } else {
            let others = count_verb(rest.due.len(), "other Node", "is", "are");
            Some(format!("{others} busy or out of service."))
        };
        Batch { nodes, why_smaller }
    }
}
