//! What lists and streams are made of.

use imbl::{OrdMap, ordmap::DiffItem};
use pooldeck_shared::text::Text;
use serde_json::value::{RawValue, to_raw_value};
use std::sync::Arc;

/// A row, serialised once for all who read it.
#[derive(Clone)]
pub struct Item {
    pub json: Arc<RawValue>,
}

/// By key. A copy shares all that is not changed afterwards.
pub type Items = OrdMap<Text, Item>;

impl Item {
    pub fn new(value: &impl serde::Serialize) -> Self {
        Self { json: to_raw_value(value).unwrap_or_default().into() }
    }
}

impl PartialEq for Item {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.json, &other.json) || self.json.get() == other.json.get()
    }
}

/// Each key that differs, with its old value and its new one. What the two maps share is skipped
/// unread.
pub fn differences<'a, K: Ord, V: PartialEq>(
    old: &'a OrdMap<K, V>,
    new: &'a OrdMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    old.diff(new).map(|difference| match difference {
        DiffItem::Add(key, new) => (key, None, Some(new)),
        DiffItem::Update { old: (key, old), new: (_, new) } => (key, Some(old), Some(new)),
        DiffItem::Remove(key, old) => (key, Some(old), None),
    })
}

/// Puts or removes. An equal value is left alone, so that the map stays shared.
pub(super) fn set<K: Ord + Clone, V: PartialEq + Clone>(
    map: &mut OrdMap<K, V>,
    key: K,
    value: Option<V>,
) {
    match value {
        _ if map.get(&key) == value.as_ref() => None,
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
}
