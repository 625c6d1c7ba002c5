//! What applying a file does to a live pool.

use super::{
    Path,
    clean::{LAST_APPLIED, clean},
    diff::differences,
    merge::keys,
    owners::Owner,
    schema::Schema,
    withheld::first_stand_in,
};
use crate::model::{Spec, manager};
use serde_json::{Value, json};

/// All of an object's annotations may hold 256 KiB.
const LONGEST_RECORD: usize = 100_000;
const TARGET: &str = "spec.targetNodes";

#[derive(Clone, Debug, PartialEq)]
pub struct Synced {
    pub manifest: Value,
    /// The file's target, where the autoscaler or a schedule has moved on from it and `manifest` keeps
    /// the live one. A plain sync would set it back.
    pub stale_target: Option<i64>,
}

/// The manifest after `kubectl apply` of `file`, on the client's or the server's side as the pool
/// was last applied: a field that the file omits is removed only if the last apply set it.
pub fn applied(file: &Value, live: &Value) -> Value {
    let mut result = match Owner::applier(live) {
        Some(applier) => on_the_servers_side(file, live, &applier),
        None => on_the_clients_side(file, live),
    };
    remove_emptied(&mut result, file);
    keep_defaults(&mut result, live);
    result
}

/// As `applied`, for a file from a repository. `base` is the file before the change, if known.
pub fn synced(file: &Value, base: Option<&Value>, live: &Value) -> Synced {
    let mut manifest = applied(file, live);
    let written = clean(file);
    for field in fields_of(&clean(base.unwrap_or(&Value::Null))) {
        if field.get(&written).is_none() && field != Path::parse("metadata.namespace") {
            field.set(&mut manifest, None);
        }
    }
    keep_defaults(&mut manifest, live);
    keep_marks_of_manager(&mut manifest, live);

    let target = Path::parse(TARGET);
    let moves = Spec::of(live).target_moves() && Spec::of(&manifest).target_moves();
    let stale_target = target.get(&written).and_then(Value::as_i64).filter(|number| {
        let has_moved = Spec::of(live).target_nodes != Some(*number);
        // Where nothing says what the file was before, a schedule's target is not fought either.
        let is_unrecorded = base.is_none() && !is_recorded(live) && !Spec::of(live).autoscaling;
        moves && has_moved && (is_unrecorded || is_unchanged(&target, &written, base, live))
    });
    if stale_target.is_some() {
        target.set(&mut manifest, target.get(live).cloned());
    }
    Synced { manifest, stale_target }
}

/// Whether the file has the value that it had when it was last applied.
fn is_unchanged(field: &Path, file: &Value, base: Option<&Value>, live: &Value) -> bool {
    match (base, Owner::applier(live)) {
        (Some(base), _) => field.get(base) == field.get(file),
        // The server keeps no earlier value, only that someone else has written the field since.
        (None, Some(applier)) => !applier.owns(field),
        (None, None) => field.get(&last_applied(live)) == field.get(file),
    }
}

/// Whether the file's value differs from the live one because of a write to the cluster itself,
/// and not because something between the file and the cluster sets it.
pub(crate) fn was_changed_in_cluster(field: &Path, file: &Value, live: &Value) -> bool {
    is_recorded(live) && is_unchanged(field, file, None, live)
}

/// Whether the pool tells of the last time that a file was applied to it.
fn is_recorded(live: &Value) -> bool {
    Owner::applier(live).is_some() || !last_applied(live).is_null()
}

/// Notes in an object or a merge patch that `file` was applied, as kubectl does. The next apply
/// then knows which fields to remove.
pub fn note_applied(body: &mut Value, file: &Value) {
    let record = clean(file).to_string();
    if record.len() <= LONGEST_RECORD && first_stand_in(file).is_none() {
        Path::parse("metadata.annotations").key(LAST_APPLIED).set(body, Some(record.into()));
    }
}

fn last_applied(live: &Value) -> Value {
    let record = live["metadata"]["annotations"][LAST_APPLIED].as_str();
    clean(&record.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default())
}

fn on_the_clients_side(file: &Value, live: &Value) -> Value {
    let annotations = Path::parse("metadata.annotations");
    let mut written = clean(file);
    // kubectl's own annotation is always there, so the others are removed one by one.
    if annotations.get(&written).is_none() && written["metadata"].is_object() {
        annotations.set(&mut written, Some(json!({})));
    }
    let mut result = overlay(&last_applied(live), &written, &clean(live));
    if annotations.get(&result) == Some(&json!({})) {
        annotations.set(&mut result, None);
    }
    result
}

fn on_the_servers_side(file: &Value, live: &Value, applier: &Owner) -> Value {
    let written = clean(file);
    let mut result = overlay(&Value::Null, &written, &clean(live));
    let owners = Owner::all(live);
    // A map of the spec goes whole, with the defaults in it, which nobody owns.
    let sections = keys([&live["spec"]]).into_iter().map(|key| Path::parse("spec").key(key));
    for field in fields_of(&clean(live)).into_iter().chain(sections) {
        let is_shared = owners.iter().any(|other| !other.is(applier) && other.owns(&field));
        if applier.owns(&field) && !is_shared && field.get(&written).is_none() {
            field.set(&mut result, None);
        }
    }
    result
}

fn fields_of(manifest: &Value) -> Vec<Path> {
    differences(&Value::Null, manifest)
}

/// The API server fills these in again. That the live pool has one shows that its schema does.
fn keep_defaults(manifest: &mut Value, live: &Value) {
    let filled = Schema::documented().with_defaults(manifest);
    for field in differences(manifest, &filled).iter().filter(|field| field.get(live).is_some()) {
        field.set(manifest, field.get(&filled).cloned());
    }
}

/// A GitOps tool adds its labels and annotations on the way, so no file has them.
fn keep_marks_of_manager(manifest: &mut Value, live: &Value) {
    if manager::of(&live["metadata"]).is_none() {
        return;
    }
    for map in ["labels", "annotations"] {
        for (key, value) in live["metadata"][map].as_object().into_iter().flatten() {
            let field = Path::parse("metadata").key(map).key(key);
            if manager::is_mark(key) && field.get(manifest).is_none() {
                field.set(manifest, Some(value.clone()));
            }
        }
    }
}

/// A key that is written without a value removes its field.
fn remove_emptied(manifest: &mut Value, file: &Value) {
    let Some(map) = manifest.as_object_mut() else { return };
    map.retain(|key, _| file.get(key) != Some(&Value::Null));
    map.iter_mut().for_each(|(key, value)| remove_emptied(value, &file[key]));
}

fn overlay(last: &Value, file: &Value, live: &Value) -> Value {
    match file {
        Value::Null if last.is_null() => live.clone(),
        Value::Object(_) => {
            let fields = keys([live, file])
                .into_iter()
                .map(|k| (k.to_owned(), overlay(&last[k], &file[k], &live[k])));
            fields.filter(|(_, value)| !value.is_null()).collect()
        }
        _ => file.clone(),
    }
}
