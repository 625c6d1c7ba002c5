//! One change in the history.

use super::{
    Reader,
    writer::{AUTOSCALER, SOMEONE, is_known_writer},
};
use crate::{
    manifest,
    manifest::withheld::{changed_fields_hidden, changes_hidden_value, hide},
    model::Pool,
    text::at_most,
    time::Seconds,
    withheld::{self, WITHHELD},
};
use serde_json::Value;

#[apply(wire!)]
#[derive(Default)]
pub struct Change {
    pub at: Seconds,
    pub user: String,
    pub action: String,
    pub pool: String,
    pub namespace: Option<String>,
    /// The pool's. The first release recorded none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
    pub reason: Option<String>,
    pub summary: Vec<String>,
    #[serde(skip)]
    pub summary_kind: SummaryKind,
    /// The manifests around the change; absent where the pool did not exist, or for an action on
    /// Nodes.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The write was sent, and nobody knows whether it landed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unknown: bool,
    /// A value that it changed is hidden from the reader, who therefore cannot undo it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hides_values: bool,
    /// It was not made through this Pooldeck. Without `tool`, `user` is the tool or the field manager.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outside: bool,
    /// The tool or the field manager, where the guard has named the `user`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// It put back what the change before it had changed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undoes: bool,
    /// How many of the autoscaler's changes it stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folded: Option<u32>,
    /// The merged pull requests that it applied. `user` and `reason` are then theirs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proposals: Vec<ProposalLink>,
}

/// What the lines of a summary are, which decides who may read them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum SummaryKind {
    /// Anything. Between manifests it is the fields that differ, and can be made again from them.
    #[default]
    Text,
    NodeNames,
    /// A `cwic` command that names no Node.
    PoolCommand,
    NodeCommand,
}

#[apply(wire!)]
pub struct ProposalLink {
    pub number: u64,
    pub url: String,
}

impl Change {
    pub const LINES_IN_A_SUMMARY: usize = 20;

    pub fn new(
        at: Seconds,
        user: impl Into<String>,
        action: impl Into<String>,
        pool: impl Into<String>,
    ) -> Self {
        Self { at, user: user.into(), action: action.into(), pool: pool.into(), ..Self::default() }
    }

    /// Whether it was made to this very pool, and not to an earlier one of its name.
    pub fn is_about(&self, pool: &Pool) -> bool {
        if let Some(uid) = &self.uid {
            return *uid == pool.uid;
        }
        let is_deletion = self.before.is_some() && self.after.is_none();
        let is_in_its_time = pool.created.is_none_or(|created| created <= self.at);
        is_in_its_time && (pool.deleting || !is_deletion)
    }

    /// The tool that put it back, if the pool's next change did. `later` is newest first.
    pub fn undone_by<'a>(&self, later: &'a [Self]) -> Option<&'a str> {
        let is_of_its_spec = |other: &&Self| other.uid == self.uid && other.after.is_some();
        let next = later.iter().rfind(is_of_its_spec).filter(|_| self.after.is_some())?;
        next.undoes.then_some(next.tool.as_ref().unwrap_or(&next.user))
    }

    /// Gives a change of someone else's the user that the API server has named. The autoscaler's
    /// are known by what they do, and one row can stand for many.
    pub fn name_user(&mut self, user: String, is_exempt: bool) {
        let is_autoscalers = self.user == AUTOSCALER && (is_exempt || self.folded.is_some());
        if self.tool.is_none() && self.proposals.is_empty() && !is_autoscalers {
            let tool = std::mem::replace(&mut self.user, user);
            self.tool = Some(if tool == AUTOSCALER { SOMEONE.into() } else { tool });
        }
    }

    /// The tool, if that is known and `user` is something else.
    pub fn known_tool(&self) -> Option<&str> {
        self.tool.as_deref().filter(|tool| ![SOMEONE, WITHHELD].contains(tool))
    }

    pub fn has_manifest(&self) -> bool {
        self.before.is_some() || self.after.is_some()
    }

    pub fn is_visible_to(&self, reader: &impl Reader) -> bool {
        reader.sees_pool(self.namespace.as_deref(), &self.pool)
    }

    pub fn seen_by(self, reader: &impl Reader) -> Option<Self> {
        let change = Some(self).filter(|change| change.is_visible_to(reader))?;
        let mut change = if reader.sees_pods(None) { change } else { change.without_free_text() };
        let is_about_the_pool =
            change.has_manifest() || change.summary_kind == SummaryKind::PoolCommand;
        if !is_about_the_pool && !reader.sees_nodes() {
            change.summary = vec!["Nodes that you may not list".into()];
        }
        Some(change)
    }

    fn without_free_text(mut self) -> Self {
        let writer = self.tool.as_mut().unwrap_or(&mut self.user);
        if self.outside && !is_known_writer(writer) {
            *writer = WITHHELD.into();
        }
        self.reason = self.reason.map(|reason| withheld::text(&reason).into());
        if !self.has_manifest() {
            if self.summary_kind == SummaryKind::Text {
                self.summary.fill(WITHHELD.into());
            }
            return self;
        }
        let (Some(before), Some(after)) = (read(&self.before), read(&self.after)) else {
            let hidden = |text: Option<String>| text.map(|_| WITHHELD.into());
            return Self {
                summary: vec![WITHHELD.into()],
                before: hidden(self.before),
                after: hidden(self.after),
                hides_values: true,
                ..self
            };
        };
        let lines = changed_fields_hidden(&before, &after);
        let hidden = |manifest: &Value| manifest::write(&hide(manifest, &Value::Null));
        Self {
            hides_values: changes_hidden_value(&before, &after),
            summary: at_most(Self::LINES_IN_A_SUMMARY, lines),
            before: self.before.map(|_| hidden(&before)),
            after: self.after.map(|_| hidden(&after)),
            ..self
        }
    }
}

/// `Null` where there is no manifest, and `None` for a text that is not one.
fn read(text: &Option<String>) -> Option<Value> {
    let Some(text) = text else { return Some(Value::Null) };
    manifest::value_of(text).filter(Value::is_object)
}
