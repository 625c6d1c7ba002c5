//! What the form shows.

use super::{HeldKey, Input, List, input::whole_number, lists::typed_for};
use crate::manifest::{Path, Remark, Severity};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// The remarks that are about a label's or an annotation's key, and not its value.
const ABOUT_KEYS: [&str; 2] = ["label-key", "reserved-key"];

/// One input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shown {
    /// A ticked box has `true`.
    pub text: String,
    /// One line of text cannot hold the value, so typing here would damage it.
    pub is_locked: bool,
    pub mark: Option<Mark>,
}

/// What is wrong at an input.
#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub severity: Severity,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub key: Shown,
    pub value: Shown,
    /// Only a taint has one.
    pub effect: Shown,
}

impl Row {
    /// What a person knows the row by.
    pub fn identity(&self) -> String {
        format!("{}:{}", self.key.text, self.effect.text)
    }
}

/// A manifest, as the form reads it.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    manifest: &'a Value,
    held: &'a [HeldKey],
    remarks: &'a [Remark],
}

impl<'a> Reading<'a> {
    pub fn new(manifest: &'a Value, held: &'a [HeldKey], remarks: &'a [Remark]) -> Self {
        Self { manifest, held, remarks }
    }

    pub fn input(self, input: Input) -> Shown {
        let of_row = |list, index| self.rows(list).into_iter().nth(index).unwrap_or_default();
        let mut shown = match input {
            Input::Key(list, index) => return of_row(list, index).key,
            Input::Value(list, index) => return of_row(list, index).value,
            Input::Effect(index) => return of_row(List::Taints, index).effect,
            _ => self.field(&input.path(self.manifest).unwrap_or_default()),
        };
        if input == Input::ComputeClass && shown.text.is_empty() {
            shown.text = "default".into();
        }
        // The remark speaks of YAML's quotes, which whoever types here has not written.
        if input.is_number()
            && input.value_in(self.manifest).is_string()
            && whole_number(&shown.text).is_none()
            && let Some(mark) = &mut shown.mark
        {
            mark.message = "Use a whole number, in digits alone and with no 0 in front.".into();
        }
        shown
    }

    pub fn rows(self, list: List) -> Vec<Row> {
        let path = list.path();
        match (list, path.get(self.manifest)) {
            (List::Taints, Some(Value::Array(taints))) => {
                (0..taints.len()).map(|index| self.taint(&path.index(index))).collect()
            }
            (List::Labels | List::Annotations, Some(Value::Object(map))) => {
                map.iter().map(|(key, value)| self.pair(list, &path, key, value)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Why no row can be added now.
    pub fn obstacle_to_adding(self, list: List) -> Option<String> {
        let path = list.path();
        match (list, path.get(self.manifest).unwrap_or(&Value::Null)) {
            (_, Value::Null) | (List::Taints, Value::Array(_)) => None,
            (List::Labels | List::Annotations, Value::Object(map)) => map
                .contains_key("")
                .then(|| format!("Give the new {} a key of its own first.", list.noun())),
            _ => Some(format!("Mend {path} in the YAML first.")),
        }
    }

    pub fn is_in_racks(self) -> bool {
        let spec = &self.manifest["spec"];
        match spec.get("targetRacks") {
            Some(Value::Null) => spec.get("targetNodes").is_none(),
            racks => racks.is_some(),
        }
    }

    /// A range without autoscaling is shown too, so that it can be cleared.
    pub fn has_range(self) -> bool {
        let spec = &self.manifest["spec"];
        let is_set = |key| spec.get(key).is_some_and(|bound| *bound != 0);
        spec["autoscaling"] == true || is_set("minNodes") || is_set("maxNodes")
    }

    fn field(self, path: &Path) -> Shown {
        let value = path.get(self.manifest).unwrap_or(&Value::Null);
        show(value, self.mark(|| path.to_string(), |_| true))
    }

    fn taint(self, path: &Path) -> Row {
        let mut key = self.field(&path.key("key"));
        key.mark = self.mark(|| path.to_string(), |_| true).or(key.mark);
        Row { key, value: self.field(&path.key("value")), effect: self.field(&path.key("effect")) }
    }

    fn pair(self, list: List, parent: &Path, key: &str, value: &Value) -> Row {
        let field = || parent.key(key).to_string();
        let is_about_key = |remark: &Remark| ABOUT_KEYS.contains(&remark.code.as_str());
        let key = match typed_for(self.held, list, key) {
            Some(typed) => show(&typed.into(), Some(taken(list, typed))),
            None => show(&key.into(), self.mark(field, is_about_key)),
        };
        let value = show(value, self.mark(field, |remark| !is_about_key(remark)));
        Row { key, value, effect: Shown::default() }
    }

    /// The worst remark on a field. Its name is only made if there are any: lists can be long.
    fn mark(self, field: impl Fn() -> String, fits: impl Fn(&Remark) -> bool) -> Option<Mark> {
        self.remarks.iter().find(|remark| fits(remark))?;
        let field = field();
        let own = self.remarks.iter().filter(|remark| remark.field == field && fits(remark));
        let worst = own.min_by_key(|remark| remark.severity != Severity::Error)?;
        Some(Mark { severity: worst.severity, message: worst.message.clone() })
    }
}

fn show(value: &Value, mark: Option<Mark>) -> Shown {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let is_locked = text.contains(['\n', '\r']) || value.is_object() || value.is_array();
    Shown { text, is_locked, mark }
}

fn taken(list: List, key: &str) -> Mark {
    let noun = list.noun();
    let message = format!("Another {noun} has the key \"{key}\". Change or remove one of the two.");
    Mark { severity: Severity::Error, message }
}

/// An id for each of `identities`, given the ids of the rows before. A row keeps its id while it
/// is retyped and when others come or go, so the cursor stays in the row that it was put in.
pub fn row_ids(before: &[(usize, String)], identities: Vec<String>) -> Vec<(usize, String)> {
    let stays = |index: usize| before.get(index).map(|(_, old)| old) == identities.get(index);
    let moved = before.iter().enumerate().filter(|(index, _)| !stays(*index));
    let mut moved: BTreeMap<&String, usize> = moved.map(|(_, (id, old))| (old, *id)).collect();
    let known = |(index, identity)| {
        if stays(index) { Some(before[index].0) } else { moved.remove(identity) }
    };
    let ids: Vec<Option<usize>> = identities.iter().enumerate().map(known).collect();

    let used: BTreeSet<usize> = ids.iter().flatten().copied().collect();
    let mut highest = before.iter().map(|(id, _)| *id).max().unwrap_or(0);
    let mut rows = Vec::new();
    for (index, identity) in identities.into_iter().enumerate() {
        let retyped = before.get(index).map(|(id, _)| *id).filter(|id| !used.contains(id));
        let id = ids[index].or(retyped).unwrap_or_else(|| {
            highest += 1;
            highest
        });
        rows.push((id, identity));
    }
    rows
}
