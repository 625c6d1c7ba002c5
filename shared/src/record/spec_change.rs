//! Changes of a pool's spec or labels, whoever made them.

use super::{
    Change, OwnWrite,
    own_write::{Stretch, left_to_others, place},
};
use crate::{
    manifest,
    manifest::{Path, differences, writer_of},
    model::pool::{Pool, Spec, manager::tool_that_writes_as, pool_key},
    text::{at_most, printable},
    time::{DAY, Seconds},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const OWN_WRITER: &str = "pooldeck";
const AUTOSCALER: &str = "The autoscaler";
const SOMEONE: &str = "Someone";
const TARGET: &str = "spec.targetNodes";

/// As much of a pool as the record follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PoolState {
    pub(super) uid: String,
    pub(super) is_deleting: bool,
    pub(super) manifest: Value,
    /// Its `resourceVersion` and `generation`. 0 where they are not known.
    #[serde(default)]
    pub(super) version: u64,
    #[serde(default)]
    pub(super) generation: i64,
    /// Its `managedFields`.
    #[serde(skip)]
    pub(super) owners: Value,
}

impl PoolState {
    pub fn new(pool: &Pool, version: u64, manifest: &Value, owners: &Value) -> Self {
        Self {
            uid: pool.uid.clone(),
            is_deleting: pool.deleting,
            manifest: manifest.clone(),
            version,
            generation: pool.generation,
            owners: owners.clone(),
        }
    }

    pub(super) fn target(&self) -> i64 {
        if self.is_deleting { 0 } else { Spec::of(&self.manifest).target() }
    }

    /// The generation shows a spec that has been changed and put back.
    pub fn differs_from(&self, other: &Self) -> bool {
        (&self.uid, self.is_deleting, self.generation, &self.manifest)
            != (&other.uid, other.is_deleting, other.generation, &other.manifest)
    }

    /// How it would be had only the autoscaler's move not been made, if others wrote the rest.
    pub(super) fn before_autoscalers_move(&self, earlier: &Self) -> Option<Self> {
        let target = Path::parse(TARGET);
        let (moved, rest): (Vec<_>, Vec<_>) = differences(&earlier.manifest, &self.manifest)
            .into_iter()
            .partition(|it| *it == target);
        let writer = writer_of(&self.owners, &moved)?;
        let is_anothers = |field: &Path| {
            let other = writer_of(&self.owners, std::slice::from_ref(field));
            other.is_some_and(|other| other != writer && other != OWN_WRITER)
        };
        let is_mixed = !rest.is_empty() && rest.iter().all(is_anothers);
        let was_autoscaled = Spec::of(&earlier.manifest).autoscaling;
        if !(is_mixed && was_autoscaled && is_autoscalers(Some(&writer), &moved, &self.manifest)) {
            return None;
        }
        let mut state = self.clone();
        target.set(&mut state.manifest, target.get(&earlier.manifest).cloned());
        Some(state)
    }
}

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
        let pool = Pool::of(&self.step.pool().manifest);
        pool_key(pool.namespace.as_deref(), &pool.name)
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

/// What the next change is compared with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LastChange {
    id: String,
    pub at: Seconds,
    before: Value,
    /// How many of the autoscaler's it stands for.
    folded: Option<u32>,
}

/// What a watch saw of one pool. `before` is `None` for a new one, and `after` for a deleted one.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Transition {
    pub id: String,
    pub at: Seconds,
    /// A list found it, so it may be many writes.
    pub unseen: bool,
    pub before: Option<PoolState>,
    pub after: Option<PoolState>,
}

pub(super) fn manifest_of(state: &Option<PoolState>) -> &Value {
    state.as_ref().map_or(&Value::Null, |state| &state.manifest)
}

impl Transition {
    pub fn pool(&self) -> &PoolState {
        self.after.as_ref().or(self.before.as_ref()).expect("a step has a pool on one side")
    }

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

fn name_of(writer: Option<&str>) -> String {
    match writer {
        Some(writer) => tool_that_writes_as(writer).map_or_else(|| printable(writer), Into::into),
        None => SOMEONE.into(),
    }
}

/// CoreWeave does not say what its autoscaler calls itself, so one that we do not know is taken
/// for it if all it does is move an autoscaled pool's target.
fn is_autoscalers(writer: Option<&str>, fields: &[Path], after: &Value) -> bool {
    let is_target = matches!(fields, [only] if only.to_string() == TARGET);
    let is_other = |writer: &str| is_known_writer(writer) || tool_that_writes_as(writer).is_some();
    is_target && after["spec"]["autoscaling"] == true && !writer.is_some_and(is_other)
}

/// Any other field manager is free text.
pub(super) fn is_known_writer(name: &str) -> bool {
    let of_kubectl = ["", "-edit", "-patch", "-label", "-create", "-replace", "-client-side-apply"];
    name.strip_prefix("kubectl").is_some_and(|rest| of_kubectl.contains(&rest))
        || [OWN_WRITER, AUTOSCALER, SOMEONE].contains(&name)
        || crate::model::pool::manager::is_tool(name)
}
