//! Tells Pooldeck's own writes from those of others, by what they wrote and on which version.

use super::pool_state::{Transition, manifest_of};
use crate::{
    manifest::{Path, differences},
    time::MINUTE,
};
use serde_json::Value;

const MICROS_PER_SECOND: i64 = 1_000_000;
/// An id begins with its time, in microseconds.
const DIGITS_OF_TIME: usize = 16;
/// Further apart than this, a clock is wrong, and must not date another row.
const MOST_LAG: i64 = MINUTE * MICROS_PER_SECOND;

/// A create, an edit or a delete of a pool that is not known to have failed.
#[derive(Clone, Debug)]
pub struct OwnWrite {
    /// Of its row in the history.
    pub id: String,
    /// `None` for a create whose answer has not come.
    pub uid: Option<String>,
    /// The `resourceVersion` that it was planned against. 0 for a create.
    pub version: u64,
    /// `Null` for a create.
    pub before: Value,
    /// `Null` for a delete.
    pub after: Value,
    /// Otherwise only its content can show that it landed.
    pub is_done: bool,
}

impl OwnWrite {
    fn shows_in(&self, manifest: &Value) -> bool {
        let fields = differences(&self.before, &self.after);
        let is_as_written = |field: &Path| field.get(&self.after) == field.get(manifest);
        let is_of_its_kind = self.after.is_null() == manifest.is_null();
        is_of_its_kind && !fields.is_empty() && fields.iter().all(is_as_written)
    }
}

/// A part of a step that is not Pooldeck's doing.
pub(super) struct Stretch<'a> {
    pub before: &'a Value,
    pub after: &'a Value,
    /// The write that ended it, unless the step's end did.
    pub next: Option<&'a OwnWrite>,
}

/// `None` if Pooldeck had no part in the step.
pub(super) fn left_to_others<'a>(
    step: &'a Transition,
    own: &'a [OwnWrite],
) -> Option<Vec<Stretch<'a>>> {
    let last = manifest_of(&step.after);
    let writes = within(step, own);
    if !step.unseen {
        // It is one write, so it is all Pooldeck's or not at all.
        return writes.iter().any(|write| write.shows_in(last)).then(Vec::new);
    }
    let mut reached = manifest_of(&step.before);
    let mut rest = Vec::new();
    for (place, write) in writes.iter().enumerate() {
        let next = writes.get(place + 1).map_or(last, |next| &next.before);
        if write.is_done || write.shows_in(next) {
            rest.push(Stretch { before: reached, after: &write.before, next: Some(write) });
            reached = &write.after;
        }
    }
    if rest.is_empty() {
        return None;
    }
    rest.push(Stretch { before: reached, after: last, next: None });
    Some(rest)
}

/// Those that were made on the step's first version or a later one, and before its last. Oldest
/// first.
fn within<'a>(step: &Transition, own: &'a [OwnWrite]) -> Vec<&'a OwnWrite> {
    let uid = &step.pool().uid;
    let is_within = |write: &&OwnWrite| {
        let has_begun = step
            .before
            .as_ref()
            .is_none_or(|before| !write.before.is_null() && before.version <= write.version);
        let is_over = step.after.as_ref().is_some_and(|after| {
            write.after.is_null() || (1..=write.version).contains(&after.version)
        });
        write.uid.as_ref().is_none_or(|own| own == uid) && has_begun && !is_over
    };
    let mut writes: Vec<_> = own.iter().filter(is_within).collect();
    writes.sort_by_key(|write| write.version);
    if let Some(before) = step.before.as_ref().filter(|before| before.version == 0) {
        // Only the content tells where the step began.
        let has_changed = before.manifest != *manifest_of(&step.after);
        let first = writes.iter().rposition(|write| has_changed && write.before == before.manifest);
        writes.drain(..first.unwrap_or(writes.len()));
    }
    writes
}

/// The id under which a row of this step sorts between Pooldeck's writes as the cluster took them.
/// Its own time is when a watch told of it, which can be after the next write, and by another
/// replica's clock. The new id ends with the old one.
pub(super) fn place(
    id: String,
    step: &Transition,
    next: Option<&OwnWrite>,
    own: &[OwnWrite],
) -> String {
    let Some(seen) = time_of(&id) else { return id };
    let (mut earliest, mut latest) = (i64::MIN, i64::MAX);
    for write in own {
        let Some(time) = time_of(&write.id).filter(|time| (time - seen).abs() <= MOST_LAG) else {
            continue;
        };
        match came_later(write, time, step, next) {
            Some(true) => latest = latest.min(time - 1),
            Some(false) => earliest = earliest.max(time + 1),
            None => {}
        }
    }
    let time = seen.max(earliest).min(latest);
    if time == seen { id } else { format!("{time:0DIGITS_OF_TIME$}-{id}") }
}

fn time_of(id: &str) -> Option<i64> {
    id.get(..DIGITS_OF_TIME)?.parse().ok()
}

/// `None` where the versions do not tell.
fn came_later(
    write: &OwnWrite,
    time: i64,
    step: &Transition,
    next: Option<&OwnWrite>,
) -> Option<bool> {
    let pool = step.pool();
    let is_of_this_pool = write.uid.as_ref() == Some(&pool.uid);
    let is_deletion = step.after.is_none() && next.is_none();
    if write.before.is_null() && !is_of_this_pool {
        // Another pool can take the name only once this one has gone.
        let is_recent = time / MICROS_PER_SECOND >= step.at - 1;
        return (is_deletion && is_recent && !write.after.is_null()).then_some(true);
    }
    if is_deletion && is_of_this_pool {
        return Some(false);
    }
    let reached = next.map_or(pool.version, |next| next.version);
    (reached > 0).then_some(write.version >= reached)
}
