//! What someone asks the engine to do.

use super::Address;
use crate::database::Fence;
use pooldeck_shared::{
    api::{Edit, PlanAction},
    model::{Ability, Cwic},
    review::{
        Impact,
        maintenance::{Mark, NodeAction},
    },
};
use serde::{Deserialize, Serialize};

/// A change, as a value that can be planned, stored and applied.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Operation {
    Create {
        yaml: String,
        /// Where it goes, unless the manifest says.
        namespace: Option<String>,
    },
    /// Applies the difference between `base` and `yaml` to the live pool.
    Edit {
        address: Address,
        uid: String,
        base: String,
        yaml: String,
        /// The manifest of the file that it applies.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        applied: Option<String>,
    },
    /// A review needs no `uid`.
    Delete {
        address: Address,
        uid: Option<String>,
    },
    Nodes {
        action: NodeAction,
        nodes: Vec<String>,
        /// Left on each Node, for whoever finds it next.
        message: String,
    },
    Cwic {
        address: Address,
        uid: String,
        command: Cwic,
    },
    /// The Pods on these Nodes, as far as their disruption budgets allow.
    Evict {
        nodes: Vec<String>,
        /// Each as `NAMESPACE/NAME`. Without it, all.
        only: Option<Vec<String>>,
        /// With it, a Pod that has another uid has come since, and is left alone.
        uids: Option<Vec<String>>,
        /// A hold keeps new Pods off the Nodes, and no cordon.
        by_hold: bool,
    },
    Mark {
        mark: Mark,
        nodes: Vec<String>,
    },
    /// Has rollouts pass a Node over, or take it again.
    SetAside {
        node: String,
        aside: bool,
    },
}

/// An operation with its actor's consent.
pub struct Submission {
    pub operation: Operation,
    /// What was typed to confirm it.
    pub confirm: Option<String>,
    /// The impact that was shown.
    pub reviewed: Option<Impact>,
    pub reason: Option<String>,
    /// How it was asked for, in the audit line's words, such as `PUT /api/v1/…`.
    pub origin: String,
    /// Chosen by whoever asks. With the same key, the same operation is made at most once.
    pub key: Option<String>,
    /// For a task's step.
    pub fence: Option<Fence>,
}

/// It is a part of the journal's entries, and so a stored format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Create,
    Edit,
    Delete,
    Nodes(#[serde(with = "crate::database::stored")] NodeAction),
    Cwic,
    Evict,
    SetAside,
    BringBack,
    Hold,
    Release,
    PutBack,
    /// It goes to a repository, so it is no operation. Only the audit line has it.
    Propose,
    /// Starting or steering one. Its steps are operations, and have their own lines.
    Task,
    /// An admin's release of a change that the guard has blocked.
    Unblock,
    Dismiss,
    MakeToken,
    RevokeToken,
}

impl Operation {
    pub fn edit(address: Address, edit: &Edit) -> Self {
        let Edit { uid, base, yaml, applied, .. } = edit.clone();
        Self::Edit { address, uid, base, yaml, applied }
    }

    /// The operation that carries out what was planned. `None` where nothing changes.
    pub fn for_pool(action: PlanAction, address: Address, edit: &Edit) -> Option<Self> {
        Some(match action {
            PlanAction::Create => {
                Self::Create { yaml: edit.yaml.clone(), namespace: address.namespace }
            }
            PlanAction::Update => Self::edit(address, edit),
            PlanAction::Delete => Self::Delete { address, uid: Some(edit.uid.clone()) },
            PlanAction::None => return None,
        })
    }

    pub fn action(&self) -> Action {
        match self {
            Self::Create { .. } => Action::Create,
            Self::Edit { .. } => Action::Edit,
            Self::Delete { .. } => Action::Delete,
            Self::Nodes { action, .. } => Action::Nodes(*action),
            Self::Cwic { .. } => Action::Cwic,
            Self::Evict { .. } => Action::Evict,
            Self::Mark { mark: Mark::Hold(_), .. } => Action::Hold,
            Self::Mark { mark: Mark::Release, .. } => Action::Release,
            Self::Mark { mark: Mark::PutBack(_), .. } => Action::PutBack,
            Self::SetAside { aside: true, .. } => Action::SetAside,
            Self::SetAside { aside: false, .. } => Action::BringBack,
        }
    }

    /// Whether it takes Nodes out of service, and so counts against the canary, rack and reboot
    /// limits.
    pub(super) fn takes_nodes_out(&self) -> bool {
        match self {
            Self::Nodes { action, .. } => takes_out(*action),
            Self::Cwic { command, .. } => matches!(command, Cwic::Reconfigure { .. }),
            _ => false,
        }
    }
}

pub(super) fn takes_out(action: NodeAction) -> bool {
    action.reboots() || action == NodeAction::Cordon
}

impl Action {
    /// As the audit line and the history have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "Create",
            Self::Edit => "Edit",
            Self::Delete => "Delete",
            Self::Nodes(action) => action.name(),
            Self::Cwic => "Run cwic",
            Self::Evict => "Evict",
            Self::SetAside => "Set aside",
            Self::BringBack => "Bring back",
            Self::Hold => "Hold",
            Self::Release => "Lift the hold",
            Self::PutBack => "Put back the cordon",
            Self::Propose => "Propose",
            Self::Task => "Task",
            Self::MakeToken => "Make a token",
            Self::RevokeToken => "Revoke a token",
            Self::Dismiss => "Dismiss a blocked change",
            Self::Unblock => "Release a blocked change",
        }
    }

    pub fn ability(self) -> Ability {
        match self {
            Self::Create => Ability::Create,
            Self::Edit | Self::Cwic | Self::Propose => Ability::Edit,
            Self::Delete | Self::Unblock | Self::Dismiss | Self::MakeToken | Self::RevokeToken => {
                Ability::Delete
            }
            Self::Nodes(action) => action.ability(),
            Self::Evict
            | Self::SetAside
            | Self::BringBack
            | Self::Hold
            | Self::Release
            | Self::PutBack
            | Self::Task => Ability::TendNodes,
        }
    }
}
