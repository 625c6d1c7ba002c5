//! A write that the guard has refused, and an admin's release of it.

use super::{Objection, exemptions::SERVICE_ACCOUNT};
use crate::{
    review::Impact,
    time::{HOUR, Seconds},
};
use serde::{Deserialize, Serialize};

/// One user's tries to give one pool one spec, or to delete it.
#[apply(wire!)]
pub struct BlockedChange {
    pub id: String,
    pub pool: String,
    pub namespace: Option<String>,
    /// As the API server names them.
    pub user: String,
    pub is_delete: bool,
    pub state: BlockedState,
    /// How often it was refused. The next three fields are about the last time.
    pub tries: i64,
    pub at: Seconds,
    pub objection: Objection,
    pub is_dry_run: bool,
    pub released: Option<Released>,
}

#[apply(wire!)]
#[derive(Copy)]
pub enum BlockedState {
    Blocked,
    Released,
    /// The pool has that spec by now, or is gone.
    Over,
}

#[apply(wire!)]
pub struct Released {
    pub by: String,
    pub until: Seconds,
}

impl BlockedChange {
    pub fn title(&self) -> String {
        let verb = if self.is_delete { "delete" } else { "change" };
        let user = self.user.strip_prefix(SERVICE_ACCOUNT).unwrap_or(&self.user);
        format!("{user} tried to {verb} {}", self.pool)
    }
}

#[apply(wire!)]
pub struct BlockedChanges {
    /// The latest 50 that are not over, and were tried in the last week. Newest first.
    pub changes: Vec<BlockedChange>,
}

#[apply(wire!)]
pub struct BlockedReview {
    pub change: BlockedChange,
    /// From the pool as it is now. Empty for a delete, and for a change that is over.
    pub diff: String,
    /// What it would do now. Absent for a change that is over.
    pub impact: Option<Impact>,
}

#[apply(wire!)]
#[derive(Default)]
#[serde(default)]
pub struct ReleaseRequest {
    /// The pool's name.
    pub confirm: Option<String>,
    /// The impact that was shown. A script may leave it out, and so accepts any.
    pub reviewed: Option<Impact>,
    /// For the audit log. During a freeze it is needed.
    pub reason: Option<String>,
    /// Only answer with the review.
    pub dry_run: bool,
}

/// It is stored as JSON: a field keeps its name, and a new one needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub by: String,
    pub until: Seconds,
    /// The outline of the review that the admin agreed to.
    pub ceiling: Impact,
    pub passes_freeze: bool,
    /// How often the change had been refused by then.
    pub tries: i64,
}

impl Release {
    pub const LASTS: Seconds = HOUR;

    /// A refusal since then means that the change has outgrown it.
    pub fn stands(&self, tries: i64, now: Seconds) -> bool {
        now < self.until && tries == self.tries
    }
}
