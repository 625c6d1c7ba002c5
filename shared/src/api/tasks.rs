//! Starting and steering tasks.

use crate::{
    review::{Consent, Impact},
    tasks::{Donor, Goal, Resize, TaskRow, TaskState, Times, Timing},
    time::parse_timestamp,
};

#[apply(wire!)]
pub struct TaskRequest {
    #[serde(flatten)]
    pub goal: Goal,
    /// It takes no step before this time, in RFC 3339.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<String>,
    /// It keeps to the window that has this name in the settings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<String>,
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
        Self {
            goal,
            not_before: None,
            window: None,
            reason: None,
            confirm: None,
            reviewed: None,
            dry_run: false,
        }
    }

    /// The error says what is wrong.
    pub fn timing(&self, times: &Times) -> Result<Timing, String> {
        if let Some(name) = self.window.as_ref().filter(|name| !times.windows.contains_key(*name)) {
            let known = Vec::from_iter(times.windows.keys().map(String::as_str)).join(", ");
            let advice = if known.is_empty() {
                "Add it to their windows".into()
            } else {
                format!("They have {known}")
            };
            return Err(format!("The settings have no window {name}. {advice}."));
        }
        let advice = "notBefore takes a time in RFC 3339, such as 2027-03-01T22:00:00Z.";
        let not_before = self.not_before.as_deref().map(|time| parse_timestamp(time).ok_or(advice));
        Ok(Timing {
            not_before: not_before.transpose()?,
            window: self.window.clone(),
            passes: Vec::new(),
        })
    }

    pub fn consent(&self) -> Consent<'_> {
        Consent { confirm: self.confirm.as_deref(), reviewed: self.reviewed.as_ref() }
    }
}

/// The body of a pause, and of a release.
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

/// The one row of the topics `tasks` and `task`: what their routes answer, or why they do not.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Followed<T> {
    Answer(T),
    Problem(Box<super::Problem>),
}
