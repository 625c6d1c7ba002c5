//! Acting on Nodes: directly, or through `cwic`.

use crate::{
    model::Cwic,
    review::{Consent, Impact, maintenance::NodeAction},
};

#[apply(wire!)]
pub struct NodeActionRequest {
    pub action: NodeAction,
    pub nodes: Vec<String>,
    /// Required for a cordon.
    pub reason: Option<String>,
    /// The answer's `confirmWord`, where its impact needs confirming.
    pub confirm: Option<String>,
    pub reviewed: Option<Impact>,
    /// Only check, and say what would happen.
    #[serde(default)]
    pub dry_run: bool,
}

impl NodeActionRequest {
    pub fn new(action: NodeAction, nodes: Vec<String>) -> Self {
        Self { action, nodes, reason: None, confirm: None, reviewed: None, dry_run: false }
    }

    pub fn consent(&self) -> Consent<'_> {
        Consent { confirm: self.confirm.as_deref(), reviewed: self.reviewed.as_ref() }
    }
}

#[apply(wire!)]
pub struct NodeResult {
    pub name: String,
    /// Why it was, or would be, left alone.
    pub refusal: Option<String>,
    /// The write was sent and its answer lost, so it may have been made after all.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unknown: bool,
    /// If it is known not to have been written.
    #[serde(skip)]
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    /// It can go by itself.
    Passing,
    Lasting,
}

#[apply(wire!)]
pub struct NodeActionAnswer {
    pub nodes: Vec<NodeResult>,
    pub impact: Impact,
    pub confirm_word: String,
    pub kubectl: String,
    /// What went wrong around the change, such as a history that could not be kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[apply(wire!)]
pub struct CwicRequest {
    #[serde(flatten)]
    pub operation: Cwic,
    pub uid: String,
    pub confirm: Option<String>,
    pub reviewed: Option<Impact>,
    pub reason: Option<String>,
    /// Only check, and say what would happen.
    #[serde(default)]
    pub dry_run: bool,
}

impl CwicRequest {
    pub fn new(operation: Cwic, uid: impl Into<String>) -> Self {
        Self {
            operation,
            uid: uid.into(),
            confirm: None,
            reviewed: None,
            reason: None,
            dry_run: false,
        }
    }

    pub fn consent(&self) -> Consent<'_> {
        Consent { confirm: self.confirm.as_deref(), reviewed: self.reviewed.as_ref() }
    }
}

#[apply(wire!)]
pub struct CwicAnswer {
    pub command: String,
    pub impact: Impact,
    /// What `cwic` printed, if it ran. That it ran is not proof that it worked: the cluster is.
    pub output: Option<String>,
    /// What went wrong around the change, such as a history that could not be kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// Whether rollouts pass a Node over.
#[apply(wire!)]
#[derive(Copy)]
pub struct SetAside {
    pub aside: bool,
    /// Only check, and say what would happen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}
