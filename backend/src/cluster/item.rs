//! What lists and streams are made of.

use pooldeck_shared::text::Text;
use serde_json::value::{RawValue, to_raw_value};
use std::sync::Arc;

/// A row, serialised once for all who read it.
#[derive(Clone)]
pub struct Item {
    pub key: Text,
    pub json: Arc<RawValue>,
}

impl Item {
    pub fn new(key: Text, value: &impl serde::Serialize) -> Self {
        Self { key, json: to_raw_value(value).unwrap_or_default().into() }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.json, &other.json) || self.json.get() == other.json.get()
    }
}
