//! Starting and steering tasks.

use crate::{
    review::{Consent, Impact},
    tasks::{Donor, Goal, Resize, TaskRow, TaskState},
};

#[apply(wire!)]
pub struct TaskRequest {
    #[serde(flatten)]
    pub goal: Goal,
    pub reason: Option<String>,
    /// The review's `confirmWord`, where the task can end work.
    pub confirm: Option<String>,
    /// The impact that was shown.
    pub reviewed: Option<Impact>,
    /// Only check, and say what would happen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

impl TaskRequest {
    pub fn new(goal: Goal) -> Self {
        Self { goal, reason: None, confirm: None, reviewed: None, dry_run: false }
    }

    pub fn consent(&self) -> Consent<'_> {
        Consent { confirm: self.confirm.as_deref(), reviewed: self.reviewed.as_ref() }
    }
}

/// The body of a pause.
#[apply(wire!)]
#[derive(Default)]
#[serde(default)]
pub struct TaskPause {
    /// For the audit log.
    pub reason: Option<String>,
    /// Only check that it could be paused.
    pub dry_run: bool,
}

/// The body of a resume or a cancel.
#[apply(wire!)]
#[derive(Default)]
#[serde(default)]
pub struct TaskDecision {
    /// For a cancel: take back what the task did, as far as that can be done.
    pub undo: bool,
    pub reason: Option<String>,
    pub confirm: Option<String>,
    pub reviewed: Option<Impact>,
    /// Only check, and say what would happen.
    pub dry_run: bool,
}

impl TaskDecision {
    pub fn consent(&self) -> Consent<'_> {
        Consent { confirm: self.confirm.as_deref(), reviewed: self.reviewed.as_ref() }
    }
}

/// A task's review, and where the task stands.
#[apply(wire!)]
#[derive(Default)]
pub struct TaskAnswer {
    /// Absent from the review of a task that has not been started, as is `state`.
    pub id: Option<String>,
    pub state: Option<TaskState>,
    pub title: String,
    /// For a move, with the donors that Pooldeck chose.
    pub goal: Option<Goal>,
    /// What it will do, in order.
    pub steps: Vec<String>,
    /// The most harm that it may do without asking again.
    pub impact: Impact,
    pub confirm_word: String,
    /// Where a pool lives in Git: the changes to propose in place of the task.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proposals: Vec<Resize>,
}

#[apply(wire!)]
#[derive(Default)]
pub struct TaskList {
    /// All that have not ended and the latest 50 that have, newest first.
    pub tasks: Vec<TaskRow>,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Donors {
    /// Best first.
    pub donors: Vec<Donor>,
}
