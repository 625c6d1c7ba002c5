//! One thing that a task asks of the engine.

use super::Message;
use crate::{
    model::Cwic,
    review::maintenance::NodeAction,
    text::{at_most, count},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Nodes(NodeAction, Vec<String>),
    /// The Pods on these Nodes, as far as their budgets allow.
    Evict(Vec<String>),
    Cwic {
        pool: String,
        uid: String,
        command: Cwic,
    },
    Resize(Resize),
}

/// A new target for a pool, in Nodes.
#[apply(wire!)]
pub struct Resize {
    /// `None` for the task's own.
    pub cluster: Option<String>,
    /// By its key.
    pub pool: String,
    pub uid: String,
    pub from: i64,
    pub to: i64,
    pub in_racks: bool,
    pub priority: Option<i32>,
}

impl Resize {
    pub fn place(&self) -> String {
        place(&self.pool, self.cluster.as_deref())
    }
}

pub(super) fn place(pool: &str, cluster: Option<&str>) -> String {
    cluster.map_or(pool.into(), |cluster| format!("{pool} in {cluster}"))
}

pub(super) fn listed(nodes: &[String]) -> String {
    match nodes.len() {
        ..=4 => nodes.join(", "),
        all => format!("{}: {}", count(all, "Node"), at_most(3, nodes.to_vec()).join(", ")),
    }
}

impl Step {
    pub(super) fn nodes(&self) -> &[String] {
        match self {
            Self::Nodes(_, nodes) | Self::Evict(nodes) => nodes,
            Self::Cwic { command: Cwic::Reconfigure { nodes }, .. } => nodes,
            Self::Cwic { command: Cwic::CancelReconfigure { node }, .. } => {
                std::slice::from_ref(node)
            }
            Self::Cwic { .. } | Self::Resize(_) => &[],
        }
    }

    /// It says what is being tried, since only the cluster tells what came of it.
    pub(super) fn message(&self) -> Message {
        let doing = match self {
            Self::Nodes(NodeAction::Cordon, _) => "Cordoning",
            Self::Nodes(NodeAction::Uncordon, _) => "Uncordoning",
            Self::Nodes(NodeAction::CancelReboot, _)
            | Self::Cwic { command: Cwic::CancelReconfigure { .. }, .. } => {
                "Cancelling the reboot of"
            }
            Self::Nodes(..) | Self::Cwic { .. } => "Asking CKS to reboot",
            Self::Evict(_) => "Evicting the Pods on",
            Self::Resize(resize) => {
                let Resize { from, to, .. } = resize;
                let text = if to < from { "Lowering a target." } else { "Raising a target." };
                let detail = format!("{} goes from {from} to {to} Nodes.", resize.place());
                return Message::new(text).with(detail);
            }
        };
        Message::new(format!("{doing} {}.", listed(self.nodes())))
    }
}
