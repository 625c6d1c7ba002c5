//! A manifest without its free text, which can still be edited and sent back.
//!
//! Free text is the values of annotations, scripts and their like, and the strings in fields that we
//! do not know. Each is replaced by one stand-in, which means "as it is in the cluster" when it
//! comes back.

use super::{Path, changed_fields, differences, schema::Schema, write};
use serde_json::Value;

/// What stands for text that a user may not read.
pub const WITHHELD: &str = "(hidden: it may name Pods that you may not list)";
const CHANGED: &str = "(hidden, and changed)";
const WARNING: &str = "\
# Some values are hidden from you. Pooldeck keeps each as it is in the cluster.
# Do not give this file to kubectl, which would overwrite them.
";

const FREE_TEXT: [&str; 5] = [
    "metadata.annotations",
    "spec.nodeAnnotations",
    "spec.nodeParameters",
    "spec.cloudInit.data",
    "spec.image.kargs",
];

/// Whether a string at this place can be anything that somebody typed.
pub fn is_free_text(field: &Path) -> bool {
    FREE_TEXT.iter().any(|free| field.starts_with(&Path::parse(free)))
        || Schema::documented().at(field).is_none()
}

/// `manifest` without its free text, but for what the reader has written themselves in `own`.
pub fn hide(manifest: &Value, own: &Value) -> Value {
    replace(manifest, own, &Path::default(), &|_| WITHHELD)
}

fn replace(value: &Value, own: &Value, at: &Path, with: &dyn Fn(&Path) -> &'static str) -> Value {
    match value {
        Value::Object(map) => {
            let fields = map.iter();
            fields.map(|(k, v)| (k.clone(), replace(v, &own[k], &at.key(k), with))).collect()
        }
        Value::Array(items) => {
            let items = items.iter().enumerate();
            items.map(|(i, item)| replace(item, &own[i], &at.index(i), with)).collect()
        }
        // These are switches.
        Value::String(text) if ["", "true", "false"].contains(&text.as_str()) => value.clone(),
        Value::String(_) if value != own && is_free_text(at) => with(at).into(),
        _ => value.clone(),
    }
}

/// The text of a manifest that may have stand-ins. It warns whoever copies it.
pub fn write_hidden(manifest: &Value) -> String {
    let warning = if first_stand_in(manifest).is_some() { WARNING } else { "" };
    format!("{warning}{}", write(manifest))
}

/// As `changed_fields`, and a hidden value that changed is among them.
pub fn changed_fields_hidden(before: &Value, after: &Value) -> Vec<String> {
    let stand_in = |field: &Path| match field.get(before) {
        Some(old) if Some(old) != field.get(after) => CHANGED,
        _ => WITHHELD,
    };
    let after = replace(after, &Value::Null, &Path::default(), &stand_in);
    changed_fields(&hide(before, &Value::Null), &after)
}

/// Whether a field that differs has something hidden in it, on either side.
pub fn changes_hidden_value(before: &Value, after: &Value) -> bool {
    let sides = [before, after].map(|side| hide(side, &Value::Null));
    differences(before, after).iter().any(|field| {
        sides.iter().filter_map(|side| field.get(side)).any(|value| first_stand_in(value).is_some())
    })
}

/// `manifest` with the values of `live` in place of its stand-ins. One that stands for nothing, or
/// for one of several things, is left.
pub fn restore(manifest: &Value, live: &Value) -> Value {
    match (manifest, live) {
        _ if first_stand_in(manifest).is_none() => manifest.clone(),
        _ if stands_for(manifest, live) => live.clone(),
        (Value::Object(map), _) => {
            map.iter().map(|(key, value)| (key.clone(), restore(value, &live[key]))).collect()
        }
        // A list that was edited has moved its items, so they are told by what is not hidden.
        (Value::Array(items), Value::Array(live)) => {
            let restore_item = |item: &Value| {
                let mut alike = live.iter().filter(|candidate| stands_for(item, candidate));
                let first = alike.next();
                first.filter(|first| alike.all(|other| other == *first)).unwrap_or(item).clone()
            };
            items.iter().map(restore_item).collect()
        }
        _ => manifest.clone(),
    }
}

fn stands_for(shown: &Value, real: &Value) -> bool {
    match (shown, real) {
        (Value::Object(shown), Value::Object(real)) => {
            let is_alike = |(key, value)| real.get(key).is_some_and(|real| stands_for(value, real));
            shown.len() == real.len() && shown.iter().all(is_alike)
        }
        (Value::Array(shown), Value::Array(real)) => {
            shown.len() == real.len() && shown.iter().zip(real).all(|(a, b)| stands_for(a, b))
        }
        _ => shown == real || (shown == WITHHELD && real.is_string()),
    }
}

/// A field that holds the stand-in, whole or as a part of its text.
pub fn first_stand_in(manifest: &Value) -> Option<Path> {
    find(manifest, Path::default())
}

fn find(value: &Value, at: Path) -> Option<Path> {
    match value {
        Value::Object(map) => map.iter().find_map(|(key, value)| find(value, at.key(key))),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(index, item)| find(item, at.index(index)))
        }
        _ => value.as_str()?.contains(WITHHELD).then_some(at),
    }
}
