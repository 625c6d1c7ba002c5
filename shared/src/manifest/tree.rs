//! A parsed document that remembers where each part stands in the text.

use super::path::{Path, Segment};
use serde_json::Value;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Tree {
    /// Byte offsets into the text.
    pub(crate) span: Range<usize>,
    pub(crate) shape: Shape,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Scalar(Value),
    Map(Vec<Entry>),
    List(Vec<Tree>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: String,
    pub key_span: Range<usize>,
    pub value: Tree,
}

/// A value that is neither a map nor a list.
pub struct Leaf<'a> {
    pub path: Path,
    /// The keys of its path, without the places in lists.
    pub keys: Vec<&'a str>,
    pub value: &'a Value,
    /// Its bytes. There are none where nothing follows its key.
    pub span: Range<usize>,
}

impl Tree {
    pub fn leaves(&self) -> Vec<Leaf<'_>> {
        self.leaves_under(Path::default(), Vec::new())
    }

    fn leaves_under<'a>(&'a self, path: Path, keys: Vec<&'a str>) -> Vec<Leaf<'a>> {
        let of_entry = |entry: &'a Entry| {
            let keys = [&keys[..], &[entry.key.as_str()]].concat();
            entry.value.leaves_under(path.key(&entry.key), keys)
        };
        let of_item =
            |(index, item): (usize, &'a Self)| item.leaves_under(path.index(index), keys.clone());
        match &self.shape {
            Shape::Map(entries) => entries.iter().flat_map(of_entry).collect(),
            Shape::List(items) => items.iter().enumerate().flat_map(of_item).collect(),
            Shape::Scalar(value) => vec![Leaf { path, keys, value, span: self.span.clone() }],
        }
    }

    pub fn value(&self) -> Value {
        match &self.shape {
            Shape::Scalar(value) => value.clone(),
            Shape::Map(entries) => {
                entries.iter().map(|entry| (entry.key.clone(), entry.value.value())).collect()
            }
            Shape::List(items) => items.iter().map(Self::value).collect(),
        }
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        if let Shape::Map(entries) = &self.shape { entries } else { &[] }
    }

    pub(crate) fn items(&self) -> &[Tree] {
        if let Shape::List(items) = &self.shape { items } else { &[] }
    }

    pub(crate) fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key)
    }

    pub(crate) fn text_of(&self, key: &str) -> Option<&str> {
        if let Shape::Scalar(value) = &self.entry(key)?.value.shape { value.as_str() } else { None }
    }

    /// The bytes to underline for `path`: its scalar, else its key, else the nearest key above it.
    pub(crate) fn locate(&self, path: &Path, on_key: bool) -> Range<usize> {
        let mut tree = self;
        let mut key =
            self.entries().first().map_or(self.span.clone(), |entry| entry.key_span.clone());
        for step in &path.0 {
            let next = match step {
                Segment::Key(name) => tree.entry(name).map(|entry| (&entry.value, &entry.key_span)),
                Segment::Index(index) => tree.items().get(*index).map(|item| (item, &item.span)),
            };
            let Some((child, child_key)) = next else { return key };
            (tree, key) = (child, child_key.clone());
        }
        if on_key || tree.span.is_empty() || !matches!(tree.shape, Shape::Scalar(_)) {
            key
        } else {
            tree.span.clone()
        }
    }

    /// The path of the key that covers `offset`.
    pub(crate) fn key_at(&self, offset: usize, above: &Path) -> Option<Path> {
        let in_entry = |entry: &Entry| {
            let path = above.key(&entry.key);
            if entry.key_span.contains(&offset) {
                Some(path)
            } else {
                entry.value.key_at(offset, &path)
            }
        };
        let in_item = |(index, item): (usize, &Self)| item.key_at(offset, &above.index(index));
        let in_items = || self.items().iter().enumerate().find_map(in_item);
        self.entries().iter().find_map(in_entry).or_else(in_items)
    }
}
