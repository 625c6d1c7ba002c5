//! Creating, editing and deleting a pool.

use super::{Manifest, Problem};
use crate::{
    manifest::Remark,
    review::{Consent, Impact, outcome::Receipt},
};

#[apply(wire!)]
#[derive(Default)]
pub struct NewPool {
    pub yaml: String,
    /// The pool's name, for a very large pool.
    pub confirm: Option<String>,
    /// The impact that was shown.
    pub reviewed: Option<Impact>,
    /// For the audit log and the history.
    pub reason: Option<String>,
    /// Only check, and say what would happen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// Empty, as in the `edit` of a plan.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub base: String,
    /// Empty, as in the `edit` of a plan.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub uid: String,
}

/// One or more manifests.
#[apply(wire!)]
pub struct PoolFile {
    pub yaml: String,
    /// A pool as it was fetched. Its manifest in the file is an edit of this, and writes only what
    /// differs.
    pub opened: Option<Manifest>,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Edit {
    /// The text as it was fetched.
    pub base: String,
    pub yaml: String,
    pub uid: String,
    /// The pool's name, where the impact has `needsConfirm` or `caution`.
    pub confirm: Option<String>,
    /// The impact that was shown.
    pub reviewed: Option<Impact>,
    pub reason: Option<String>,
    /// The file's manifest, if this edit applies a file. It is noted on the pool as kubectl notes
    /// it, so that a later file which omits one of its fields removes that field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub applied: Option<String>,
    /// Only check, and say what would happen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

/// One pool of a repository. Without `yaml`, it has left the repository.
#[apply(wire!)]
#[derive(Default)]
pub struct PoolSync {
    pub yaml: Option<String>,
    /// Its manifest in the repository before the change.
    pub base: Option<String>,
    /// What Terraform's or Pulumi's own plan does, which is then taken for certain. `create` is
    /// for a pool that the same plan deletes first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<PlanAction>,
}

impl PoolSync {
    pub fn planned(step: PlanAction, yaml: Option<String>, base: Option<String>) -> Self {
        Self { yaml, base, step: Some(step) }
    }
}

#[apply(wire!)]
#[derive(Copy, Default)]
pub enum PlanAction {
    Create,
    Update,
    Delete,
    #[default]
    None,
}

impl Edit {
    pub fn new(base: impl Into<String>, yaml: impl Into<String>, uid: impl Into<String>) -> Self {
        Self { base: base.into(), yaml: yaml.into(), uid: uid.into(), ..Self::default() }
    }

    pub fn consent(&self) -> Consent<'_> {
        Consent { confirm: self.confirm.as_deref(), reviewed: self.reviewed.as_ref() }
    }
}

/// What a write would do.
#[apply(wire!)]
#[derive(Default)]
pub struct Plan {
    pub name: String,
    pub namespace: Option<String>,
    #[serde(default)]
    pub action: PlanAction,
    /// The request that carries it out: a `PUT`, or a `POST` of its `yaml` when it has no `uid`.
    /// For a delete it has only the `uid`.
    pub edit: Edit,
    /// The manifest afterwards.
    pub result: String,
    /// Empty when nothing changes.
    pub diff: String,
    pub impact: Impact,
    pub findings: Vec<Remark>,
    pub kubectl: String,
}

impl Plan {
    pub fn new(
        name: impl Into<String>,
        namespace: Option<String>,
        edit: Edit,
        impact: Impact,
    ) -> Self {
        Self { name: name.into(), namespace, edit, impact, ..Self::default() }
    }
}

#[apply(wire!)]
pub struct PlannedPool {
    pub name: String,
    pub plan: Option<Plan>,
    pub problem: Option<Problem>,
}

impl PlannedPool {
    pub fn planned(name: impl Into<String>, plan: Plan) -> Self {
        Self { name: name.into(), plan: Some(plan), problem: None }
    }

    pub fn refused(name: impl Into<String>, problem: Problem) -> Self {
        Self { name: name.into(), plan: None, problem: Some(problem) }
    }
}

#[apply(wire!)]
pub struct Plans {
    pub pools: Vec<PlannedPool>,
    /// Documents of other kinds.
    pub skipped: usize,
}

#[apply(wire!)]
pub struct Written {
    pub name: String,
    pub namespace: Option<String>,
    /// False when the pool was already as asked.
    pub changed: bool,
    pub receipt: Receipt,
    pub findings: Vec<Remark>,
    /// What went wrong around the change, such as a history that could not be kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The optional body of a `DELETE`. It holds what the query can, and a review too long for a URL.
#[apply(wire!)]
#[derive(Default)]
pub struct Deletion {
    /// The pool's name.
    pub confirm: Option<String>,
    pub uid: Option<String>,
    /// The impact that was shown.
    pub reviewed: Option<Impact>,
    pub reason: Option<String>,
    /// Only check, and say what would happen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// Empty, as in the `edit` of a plan.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub base: String,
    /// Empty, as in the `edit` of a plan.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub yaml: String,
}

impl Deletion {
    pub fn consent(&self) -> Consent<'_> {
        Consent { confirm: self.confirm.as_deref(), reviewed: self.reviewed.as_ref() }
    }
}

#[apply(wire!)]
#[derive(Default)]
pub struct Deleted {
    /// What went wrong around the change, such as a history that could not be kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}
