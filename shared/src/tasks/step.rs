//! One thing that a task asks of the engine.

use super::{Message, Stage};
use crate::{
    model::Cwic,
    review::maintenance::{Mark, NodeAction},
    text::{at_most, count},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// `cluster` is `None` for the task's own.
    Nodes {
        cluster: Option<String>,
        action: NodeAction,
        nodes: Vec<String>,
    },
    Mark(Mark, Vec<String>),
    /// The Pods on these Nodes, as far as their budgets allow: all, or `only` some, each as
    /// `NAMESPACE/NAME`.
    Evict {
        nodes: Vec<String>,
        only: Option<Vec<String>>,
    },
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
    /// It takes the pool's `schedulingPriority` away.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub drops_priority: bool,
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
    /// `None` for the task's own.
    pub fn cluster(&self) -> Option<&str> {
        match self {
            Self::Nodes { cluster, .. } | Self::Resize(Resize { cluster, .. }) => {
                cluster.as_deref()
            }
            Self::Mark(..) | Self::Evict { .. } | Self::Cwic { .. } => None,
        }
    }

    pub(super) fn nodes(&self) -> &[String] {
        match self {
            Self::Nodes { nodes, .. } | Self::Mark(_, nodes) | Self::Evict { nodes, .. } => nodes,
            Self::Cwic { command: Cwic::Reconfigure { nodes }, .. } => nodes,
            Self::Cwic { command: Cwic::CancelReconfigure { node }, .. } => {
                std::slice::from_ref(node)
            }
            Self::Cwic { .. } | Self::Resize(_) => &[],
        }
    }

    /// Where its Nodes are until the cluster shows it.
    pub(super) fn stage(&self) -> Option<Stage> {
        Some(match self {
            Self::Nodes { action: NodeAction::Cordon, .. } | Self::Mark(Mark::Hold(_), _) => {
                Stage::Cordoning
            }
            Self::Nodes { action: NodeAction::Uncordon, .. } | Self::Mark(..) => Stage::Releasing,
            Self::Nodes { action: NodeAction::CancelReboot, .. }
            | Self::Cwic { command: Cwic::CancelReconfigure { .. }, .. } => Stage::Withdrawing,
            Self::Nodes { .. } | Self::Cwic { .. } => Stage::RebootAsked,
            Self::Evict { .. } | Self::Resize(_) => return None,
        })
    }

    /// It only gives back what the task has taken, so no window or freeze holds it up.
    pub(super) fn gives_back(&self) -> bool {
        match self {
            Self::Resize(resize) => resize.to > resize.from,
            _ => matches!(self.stage(), Some(Stage::Releasing | Stage::Withdrawing)),
        }
    }

    /// It says what is being tried, since only the cluster tells what came of it.
    pub(super) fn message(&self) -> Message {
        let doing = match (self, self.stage()) {
            (Self::Resize(resize @ Resize { from, to, .. }), _) => {
                let text = if to < from { "Lowering a target." } else { "Raising a target." };
                let detail = format!("{} goes from {from} to {to} Nodes.", resize.place());
                return Message::new(text).with(detail);
            }
            (Self::Mark(Mark::Hold(_), _), _) => "Holding",
            (Self::Mark(Mark::PutBack(_), _), _) => "Putting back the earlier cordon of",
            (Self::Mark(..), _) => "Lifting the hold on",
            (_, Some(Stage::Cordoning)) => "Cordoning",
            (_, Some(Stage::Releasing)) => "Uncordoning",
            (_, Some(Stage::Withdrawing)) => "Cancelling the reboot of",
            (_, Some(_)) => "Asking CKS to reboot",
            (_, None) => "Evicting the Pods on",
        };
        match self.cluster() {
            None => Message::new(format!("{doing} {}.", listed(self.nodes()))),
            Some(_) => Message::new(format!("{doing} a donor's Nodes.")).with(listed(self.nodes())),
        }
    }
}
