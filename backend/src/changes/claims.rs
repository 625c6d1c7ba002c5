//! The Nodes that writes under way are taking out of service. The limits count them, though the
//! cluster may not show it yet.

use super::entry::{CwicIntent, Entry, Intent, NodeState, Target};
use pooldeck_shared::{
    model::{Cwic, Node},
    review::maintenance::{NodeAction, claim_for_reconfigure},
};
use std::{collections::HashMap, sync::Arc};

#[derive(Default)]
pub struct Claims {
    by_node: HashMap<String, Vec<Claim>>,
    /// The turn to ask the journal for. `None` if it could not be read.
    pub turn: Option<i64>,
}

enum Claim {
    Action(NodeAction),
    Reconfigure,
}

impl Claims {
    pub fn add(&mut self, entry: &Entry) {
        let mut add =
            |node: &String, claim| self.by_node.entry(node.clone()).or_default().push(claim);
        match &entry.intent {
            Intent::Nodes(intent) => {
                let counts = |target: &&Target| target.is_open() || target.state == NodeState::Done;
                for target in intent.targets.iter().filter(counts) {
                    add(&target.name, Claim::Action(intent.action));
                }
            }
            Intent::Cwic(CwicIntent { command: Cwic::Reconfigure { nodes }, .. }) => {
                nodes.iter().for_each(|node| add(node, Claim::Reconfigure));
            }
            Intent::Cwic(_) | Intent::Pool(_) | Intent::Chore { .. } => {}
        }
    }

    pub fn has(&self, node: &Node) -> bool {
        self.by_node.contains_key(&*node.name)
    }

    /// The Node as it will look once those writes have landed.
    pub fn overlay(&self, node: &Arc<Node>) -> Arc<Node> {
        let mut node = node.clone();
        for claim in self.by_node.get(&*node.name).into_iter().flatten() {
            node = Arc::new(match claim {
                Claim::Action(action) => action.claim(&node),
                Claim::Reconfigure => claim_for_reconfigure(&node),
            });
        }
        node
    }
}
