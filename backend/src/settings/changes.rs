//! The settings that say how pools may be changed: within which limits, and through which
//! repository.

use anyhow::{Result, ensure};
use pooldeck_shared::model::Role;
use serde::Deserialize;
use std::path::PathBuf;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Limits {
    pub monthly_increase: Caps,
    pub require_reason: bool,
    /// A direct write to a pool that lives in Git needs a reason.
    pub emergency_only: bool,
    held_nodes: Option<usize>,
}

/// In dollars a month, for one user of that role in 24 hours.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Caps {
    viewer: Option<f64>,
    operator: Option<f64>,
    admin: Option<f64>,
}

impl Caps {
    pub fn of(&self, role: Role) -> Option<f64> {
        match role {
            Role::Viewer => self.viewer,
            Role::Operator => self.operator,
            Role::Admin => self.admin,
        }
    }
}

impl Limits {
    /// The most Nodes that one pool may have kept out.
    pub fn held_nodes(&self) -> usize {
        self.held_nodes.unwrap_or(5)
    }

    pub(super) fn check(&self) -> Result<()> {
        let Caps { viewer, operator, admin } = self.monthly_increase;
        for (role, cap) in [("viewer", viewer), ("operator", operator), ("admin", admin)] {
            let is_amount = cap.is_none_or(|cap| cap >= 0.0);
            ensure!(is_amount, "limits.monthlyIncrease.{role} takes dollars, 0 or more");
        }
        Ok(())
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Repository {
    /// It may be left out where there is only one.
    pub cluster: Option<String>,
    pub forge: ForgeKind,
    /// The forge's address in a browser.
    pub url: Option<String>,
    /// `OWNER/NAME`.
    pub repository: String,
    #[serde(default = "usual_branch")]
    pub branch: String,
    #[serde(default)]
    pub folder: String,
    pub token_file: PathBuf,
    pub ca_file: Option<PathBuf>,
    #[serde(default)]
    pub viewers_may_propose: bool,
    #[serde(default)]
    pub hide_runs: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    GitLab,
    #[serde(alias = "forgejo")]
    Gitea,
}

impl Repository {
    pub fn is_for(&self, cluster: &str) -> bool {
        self.cluster.as_deref().is_none_or(|named| named == cluster)
    }
}

fn usual_branch() -> String {
    "main".into()
}
