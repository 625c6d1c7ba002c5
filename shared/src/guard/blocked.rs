//! A write that the guard has refused, and an admin's release of it.

use super::{Objection, exemptions::SERVICE_ACCOUNT};
use crate::{
    manifest::merge::keys,
    review::Impact,
    text::at_most,
    time::{HOUR, Seconds},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One user's tries to give one pool one spec, or to delete it.
#[apply(wire!)]
pub struct BlockedChange {
    pub id: String,
    pub pool: String,
    pub namespace: Option<String>,
    /// As the API server names them.
    pub user: String,
    pub is_delete: bool,
    /// The fields of the spec that it changed at its last try. Only numbers have their values.
    pub fields: Vec<String>,
    pub state: BlockedState,
    /// How often it was refused. The next two fields are about the last time.
    pub tries: i64,
    pub at: Seconds,
    pub objection: Objection,
    /// No try was a real write.
    pub is_dry_run: bool,
    pub released: Option<Released>,
}

#[apply(wire!)]
#[derive(Copy)]
pub enum BlockedState {
    Blocked,
    Released,
    /// The pool has that spec by now, or is gone, or an admin has dismissed the change.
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
        let place = self.namespace.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
        let fields = if self.fields.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.fields.join(", "))
        };
        format!("{user} tried to {verb} {}{place}{fields}", self.pool)
    }

    /// A text could be one that is hidden from the reader.
    pub fn fields_between(before: &Value, after: &Value) -> Vec<String> {
        let changed = keys([after, before])
            .into_iter()
            .filter(|key| !after.is_null() && before[key] != after[key]);
        let line = |key: &str| match (before[key].as_i64(), after[key].as_i64()) {
            (Some(old), Some(new)) => format!("{key}: {old} → {new}"),
            _ => key.into(),
        };
        at_most(4, changed.map(line))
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
    pub reason: Option<String>,
    /// How often the change had been refused by then.
    pub tries: i64,
}

impl Release {
    pub const LASTS: Seconds = HOUR;

    /// For the history and the audit line of the write.
    pub fn in_words(&self) -> String {
        format!(
            "Released by {}{}",
            self.by,
            self.reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default()
        )
    }

    /// A refusal since then means that the change has outgrown it.
    pub fn stands(&self, tries: i64, now: Seconds) -> bool {
        now < self.until && tries == self.tries
    }
}
