//! Changes of a pool's spec or labels, whoever made them.

use super::{
    Change, OwnWrite,
    own_write::{Stretch, left_to_others, place},
    pool_state::{Transition, manifest_of},
    writer::{AUTOSCALER, SOMEONE, is_autoscalers, name_of},
};
use crate::{
    manifest::{self, Path, differences, writer_of},
    model::{OWN_WRITER, Pool, manager::tool_that_writes_as},
    text::at_most,
    time::{DAY, Seconds},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A step, and its row in the history unless Pooldeck turns out to have had a part in it.
#[derive(Clone, Debug, PartialEq)]
pub struct SpecChange {
    step: Transition,
    /// With its id. One that is folded into an earlier one has that one's.
    row: Option<(String, Change)>,
}

impl SpecChange {
    /// A later one with the same id replaces it.
    pub fn id(&self) -> &str {
        self.row.as_ref().map_or(&self.step.id, |(id, _)| id)
    }

    pub fn pool_key(&self) -> String {
        Pool::of(&self.step.pool().manifest).key()
    }

    /// As the guard has it for the write that made this step, if that was a single one.
    pub fn fingerprint(&self) -> String {
        let generation = self.step.before.as_ref().map_or(0, |before| before.generation);
        fingerprint(&self.step.pool().uid, generation, manifest_of(&self.step.after))
    }

    /// It has a row, and is not the autoscaler's.
    pub(super) fn is_someones(&self) -> bool {
        self.row.as_ref().is_some_and(|(_, change)| change.user != AUTOSCALER)
    }

    /// It was made at some time before it was noticed.
    pub fn is_unseen(&self) -> bool {
        self.step.unseen
    }

    /// The rows, each with its id, for what Pooldeck's own writes to the pool do not explain.
    pub fn by_others(&self, own: &[OwnWrite]) -> Vec<(String, Change)> {
        let Some(rest) = left_to_others(&self.step, own) else {
            let placed = |(id, change)| (place(id, &self.step, None, own), change);
            return self.row.iter().cloned().map(placed).collect();
        };
        let rest = rest.into_iter().filter(|part| is_listed(&differences(part.before, part.after)));
        let row = |(number, Stretch { before, after, next }): (usize, Stretch)| {
            let fields = differences(before, after);
            let user = match self.step.writer_of(&fields).as_deref() {
                // It has written that field since.
                Some(OWN_WRITER) => SOMEONE.into(),
                writer if is_autoscalers(writer, &fields, after) => AUTOSCALER.into(),
                writer => name_of(writer),
            };
            let id = format!("{}-{number:03}", self.step.id);
            (place(id, &self.step, next, own), self.step.row(user, before, after))
        };
        rest.enumerate().map(row).collect()
    }
}

/// The same text for a write as admission sees it and as the watch does. `generation` is the pool's
/// before it, and `after` is `Null` for a delete.
pub fn fingerprint(uid: &str, generation: i64, after: &Value) -> String {
    let mut all = serde_json::json!([uid, generation, after["spec"], after["metadata"]["labels"]]);
    all.sort_all_objects();
    all.to_string()
}

/// What the next change is compared with. It is a part of a track, and so a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LastChange {
    id: String,
    pub at: Seconds,
    before: Value,
    /// How many of the autoscaler's it stands for.
    folded: Option<u32>,
}

impl Transition {
    /// Updates `last`.
    pub fn into_change(self, last: &mut Option<LastChange>) -> SpecChange {
        let (before, after) = (manifest_of(&self.before), manifest_of(&self.after));
        let fields = differences(before, after);
        if !is_listed(&fields) {
            // The autoscaler's next move must not take in what came between.
            last.iter_mut().filter(|_| !fields.is_empty()).for_each(|last| last.folded = None);
            return SpecChange { step: self, row: None };
        }
        let writer = self.writer_of(&fields);
        let is_edit = self.before.is_some() && self.after.is_some();
        let is_autoscaler = is_edit && is_autoscalers(writer.as_deref(), &fields, after);
        let restores = |last: &LastChange| {
            let is_back = |field: &Path| field.get(&last.before) == field.get(after);
            is_edit && telling(&fields).iter().all(is_back)
        };
        let is_tool = writer.as_deref().and_then(tool_that_writes_as).is_some();
        let undoes = is_tool && last.as_ref().is_some_and(restores);
        let folds =
            |last: &LastChange| last.folded.is_some() && (0..DAY).contains(&(self.at - last.at));
        let this = match last.take().filter(|last| is_autoscaler && folds(last)) {
            Some(last) => LastChange { folded: last.folded.map(|count| count + 1), ..last },
            None => LastChange {
                id: self.id.clone(),
                at: self.at,
                before: before.clone(),
                folded: is_autoscaler.then_some(1),
            },
        };
        let user = if is_autoscaler { AUTOSCALER.into() } else { name_of(writer.as_deref()) };
        let folded = this.folded.filter(|count| *count > 1);
        let change = Change { folded, undoes, ..self.row(user, &this.before, after) };
        let row = Some((this.id.clone(), change));
        *last = Some(this);
        SpecChange { step: self, row }
    }

    fn writer_of(&self, fields: &[Path]) -> Option<String> {
        writer_of(&self.after.as_ref()?.owners, &telling(fields))
    }

    fn row(&self, user: String, before: &Value, after: &Value) -> Change {
        let action = match (before, after) {
            (_, Value::Null) => "Delete",
            (Value::Null, _) => "Create",
            _ => "Edit",
        };
        let pool = Pool::of(&self.pool().manifest);
        let written = |side: &Value| (!side.is_null()).then(|| manifest::write(side));
        Change {
            namespace: pool.namespace,
            uid: Some(self.pool().uid.clone()),
            summary: at_most(Change::LINES_IN_A_SUMMARY, manifest::changed_fields(before, after)),
            before: written(before),
            after: written(after),
            outside: true,
            ..Change::new(self.at, user, action, pool.name)
        }
    }
}

/// The fields that a change is known by: those of the spec, else the labels. Annotations are where
/// tools keep their own notes.
fn telling(fields: &[Path]) -> Vec<Path> {
    let under = |part: &str| {
        let part = Path::parse(part);
        Vec::from_iter(fields.iter().filter(|field| field.starts_with(&part)).cloned())
    };
    Some(under("spec"))
        .filter(|fields| !fields.is_empty())
        .unwrap_or_else(|| under("metadata.labels"))
}

fn is_listed(fields: &[Path]) -> bool {
    !telling(fields).is_empty()
}
