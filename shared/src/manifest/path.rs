//! The address of a field in a document.

use serde_json::{Map, Value};
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Segment {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path(pub(super) Vec<Segment>);

impl Path {
    /// Reads the API server's notation: `spec.nodeTaints[0].key`, `metadata.labels[a.b/c]`.
    pub fn parse(mut text: &str) -> Self {
        let mut steps = Vec::new();
        while !text.is_empty() {
            if let Some((inside, rest)) =
                text.strip_prefix('[').and_then(|rest| rest.split_once(']'))
            {
                steps.push(
                    inside.parse().map_or_else(|_| Segment::Key(inside.into()), Segment::Index),
                );
                text = rest;
            } else {
                text = text.strip_prefix('.').unwrap_or(text);
                let end = text.char_indices().skip(1).find(|(_, c)| matches!(c, '.' | '['));
                let (key, rest) = text.split_at(end.map_or(text.len(), |(index, _)| index));
                steps.push(Segment::Key(key.into()));
                text = rest;
            }
        }
        Self(steps)
    }

    pub fn key(&self, key: &str) -> Self {
        self.with(Segment::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.with(Segment::Index(index))
    }

    pub(crate) fn starts_with(&self, prefix: &Self) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// The key under `spec` or `metadata` that it is in.
    pub(crate) fn section(&self) -> Option<&str> {
        if let Segment::Key(key) = self.0.get(1)? { Some(key) } else { None }
    }

    fn with(&self, step: Segment) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |value, step| match step {
            Segment::Key(key) => value.get(key),
            Segment::Index(index) => value.get(index),
        })
    }

    /// Sets the field, making the maps above it; `None` removes it, and the maps that this leaves
    /// empty.
    pub fn set(&self, root: &mut Value, value: Option<Value>) {
        set(root, &self.0, value);
    }
}

fn set(target: &mut Value, steps: &[Segment], value: Option<Value>) {
    match (steps.split_first(), value) {
        (None, value) => *target = value.unwrap_or_default(),
        (Some((Segment::Index(index), rest)), value) => {
            if let Some(item) = target.get_mut(index) {
                set(item, rest, value);
            }
        }
        (Some((Segment::Key(key), rest)), Some(value)) => {
            if !target.is_object() {
                *target = Map::new().into();
            }
            set(&mut target[key], rest, Some(value));
        }
        (Some((Segment::Key(key), rest)), None) => {
            let Some(map) = target.as_object_mut() else { return };
            let Some(child) = map.get_mut(key) else { return };
            set(child, rest, None);
            if child.is_null() || child.as_object().is_some_and(Map::is_empty) {
                map.shift_remove(key);
            }
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Key(key) if key.contains(['.', '/']) => write!(f, "[{key}]")?,
                Segment::Key(key) if position == 0 => f.write_str(key)?,
                Segment::Key(key) => write!(f, ".{key}")?,
            }
        }
        Ok(())
    }
}
