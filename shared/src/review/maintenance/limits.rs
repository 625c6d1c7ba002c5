//! The limits that count a whole cluster: reboots at once, and Nodes out of one rack.

use super::NodeAction;
use crate::{
    cks::{NODES_PER_RACK, RACK_TOLERATES, REBOOTS_FOR_SUPPORT},
    model::Node,
    review::{Code, Effect, Machine},
    text::group_by,
};

impl NodeAction {
    /// Refuses a selection that would bring the cluster to the number of reboots that is Support's
    /// to do.
    pub fn check_reboots<'a>(
        self,
        chosen: &[&Machine],
        cluster: impl Iterator<Item = &'a Node>,
    ) -> Result<(), String> {
        let under_way = cluster.filter(|node| node.is_rebooting()).count();
        let added = chosen.iter().filter(|machine| !machine.node.is_rebooting()).count();
        let total = under_way + added;
        if self.reboots() && added > 0 && total >= REBOOTS_FOR_SUPPORT {
            return Err(format!(
                "That makes {total} reboots, with the {under_way} pending or running. \
                 {REBOOTS_FOR_SUPPORT} or more at once need the help of CoreWeave Support. \
                 Choose fewer Nodes."
            ));
        }
        Ok(())
    }
}

/// The racks that CKS drains if these Nodes become unavailable too.
pub fn broken_racks<'a>(
    chosen: &[&Machine],
    cluster: impl Iterator<Item = &'a Node>,
    may_come_in_racks: impl Fn(&Node) -> bool,
) -> Option<Effect> {
    let by_rack = group_by(cluster, |node| node.nvlink_domain());
    let going = chosen.iter().map(|machine| &*machine.node).filter(|node| !node.is_unavailable());

    let mut broken = Vec::new();
    for (rack, going) in group_by(going, |node| node.nvlink_domain()) {
        let (Some(name), Some(present)) = (rack, by_rack.get(&rack)) else { continue };
        let is_of_racks = present.iter().any(|node| may_come_in_racks(node));
        let absent = if is_of_racks { absent_from_rack(present.len()) } else { 0 };
        let out = present.iter().filter(|node| node.is_unavailable()).count();
        let total = absent + out + going.len();
        if total > RACK_TOLERATES {
            let mut line = format!("Rack {name} would have {total} Nodes out");
            line.extend((absent > 0).then(|| format!(", counting the {absent} that it lacks")));
            broken.push(line);
        }
    }
    if broken.is_empty() {
        return None;
    }
    let effect = Effect::critical(Code::Rack, broken.len())
        .title("A whole rack is drained")
        .detail(
            "With more than two Nodes of an NVL72 rack unavailable, CKS cordons and drains all 18.",
        )
        .evidence(broken);
    Some(effect)
}

/// Whether CKS counts Nodes that never joined as unavailable is not documented. We assume so.
pub fn absent_from_rack(present: usize) -> usize {
    (NODES_PER_RACK as usize).saturating_sub(present)
}
