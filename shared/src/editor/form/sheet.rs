//! A text and its meaning, edited together, one field at a time.

use super::{Input, manifest_of};
use crate::manifest::{Path, comments, reshape};
use serde_json::Value;

pub struct Sheet<'a> {
    text: &'a mut String,
    pub manifest: Value,
}

impl<'a> Sheet<'a> {
    pub fn over(text: &'a mut String) -> Option<Self> {
        Some(Self { manifest: manifest_of(text)?, text })
    }

    /// A null empties the field, and keeps its line.
    pub fn put(&mut self, path: &Path, value: Value) {
        if value.is_null() && path.get(&self.manifest).is_none() {
            return;
        }
        path.set(&mut self.manifest, Some(value));
        *self.text = reshape(self.text, &self.manifest);
    }

    /// Removes the line of an empty field, unless a comment is about it.
    pub fn tidy(&mut self, path: &Path) {
        if path.get(&self.manifest) != Some(&Value::Null) {
            return;
        }
        let mut manifest = self.manifest.clone();
        path.set(&mut manifest, None);
        let text = reshape(self.text, &manifest);
        if comments(&text) == comments(self.text) && !follows_comment(self.text, &text) {
            *self.text = text;
            self.manifest = manifest;
        }
    }

    /// As if the user had entered it and moved on.
    pub fn set(&mut self, input: Input, value: Value) {
        if let Some(path) = input.path(&self.manifest) {
            self.put(&path, value);
            self.tidy(&path);
        }
    }

    /// Off is written as `false` only where the base has the field.
    pub fn tick(&mut self, input: Input, is_on: bool, base: &Value) {
        let is_written = is_on || !input.value_in(base).is_null();
        self.set(input, if is_written { is_on.into() } else { Value::Null });
    }

    /// Changes a key of the map at `parent` where it stands.
    pub fn rename(&mut self, parent: &Path, from: &str, to: &str) {
        let Some(Value::Object(map)) = parent.get(&self.manifest).cloned() else { return };
        let renamed =
            |(key, value): (String, Value)| (if key == from { to.into() } else { key }, value);
        self.put(parent, map.into_iter().map(renamed).collect());
    }
}

/// Whether a comment has the line above the first one that differs to itself.
fn follows_comment(before: &str, after: &str) -> bool {
    let same = before.lines().zip(after.lines()).take_while(|(old, new)| old == new);
    same.last().is_some_and(|(line, _)| line.trim_start().starts_with('#'))
}
