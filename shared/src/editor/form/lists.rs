//! The form's actions on labels, annotations and taints.

use super::{List, sheet::Sheet};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// A key that was typed, and that another row has.
#[derive(Clone, Debug, PartialEq)]
pub struct HeldKey {
    pub(super) list: List,
    /// What its row is still called in the text.
    pub(super) written: String,
    pub(super) typed: String,
}

pub fn add(sheet: &mut Sheet, list: List) {
    let path = list.path();
    if list == List::Taints {
        let taints = path.get(&sheet.manifest).and_then(Value::as_array);
        let mut taints = taints.cloned().unwrap_or_default();
        taints.push(json!({ "key": "", "effect": "NoSchedule" }));
        sheet.put(&path, taints.into());
    } else if path.key("").get(&sheet.manifest).is_none() {
        sheet.put(&path.key(""), "".into());
    }
}

pub fn remove(sheet: &mut Sheet, list: List, index: usize) {
    let path = list.path();
    let rest = match path.get(&sheet.manifest) {
        Some(Value::Array(taints)) => without(taints.clone(), index).collect(),
        Some(Value::Object(map)) => without(map.clone(), index).collect(),
        _ => return,
    };
    let is_empty = rest == json!([]) || rest == json!({});
    sheet.put(&path, if is_empty { Value::Null } else { rest });
    sheet.tidy(&path);
}

fn without<T>(rows: impl IntoIterator<Item = T>, index: usize) -> impl Iterator<Item = T> {
    rows.into_iter().enumerate().filter(move |(other, _)| *other != index).map(|(_, row)| row)
}

/// Every typed key is held first, and written as soon as it is free.
pub fn hold(sheet: &Sheet, held: &mut Vec<HeldKey>, list: List, index: usize, typed: &str) {
    let Some(written) = list.keys(&sheet.manifest).into_iter().nth(index) else { return };
    held.retain(|key| key.list != list || key.written != written);
    held.push(HeldKey { list, written, typed: typed.into() });
}

pub fn write_held(sheet: &mut Sheet, held: &mut Vec<HeldKey>) {
    held.retain(|key| key.typed != key.written && has(sheet, key.list, &key.written));
    loop {
        if let Some(free) = held.iter().position(|key| !has(sheet, key.list, &key.typed)) {
            let key = held.remove(free);
            sheet.rename(&key.list.path(), &key.written, &key.typed);
        } else if let Some(index) = held.iter().position(|key| are_distinct(sheet, held, key.list))
        {
            step_aside(sheet, &mut held[index]);
        } else {
            return;
        }
    }
}

fn has(sheet: &Sheet, list: List, key: &str) -> bool {
    list.path().key(key).get(&sheet.manifest).is_some()
}

/// Whether the keys that the form shows in this list all differ.
fn are_distinct(sheet: &Sheet, held: &[HeldKey], list: List) -> bool {
    let written = list.keys(&sheet.manifest);
    let shown: BTreeSet<&str> =
        written.iter().map(|key| typed_for(held, list, key).unwrap_or(key)).collect();
    shown.len() == written.len()
}

pub fn typed_for<'a>(held: &'a [HeldKey], list: List, written: &str) -> Option<&'a str> {
    let key = held.iter().find(|key| key.list == list && key.written == written)?;
    Some(&key.typed)
}

/// Rows that swap their keys each wait for the other, so one takes a spare key for a moment.
fn step_aside(sheet: &mut Sheet, key: &mut HeldKey) {
    let mut spare = key.written.clone();
    while has(sheet, key.list, &spare) {
        spare.push('_');
    }
    sheet.rename(&key.list.path(), &key.written, &spare);
    key.written = spare;
}
