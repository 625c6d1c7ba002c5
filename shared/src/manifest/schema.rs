//! What a schema says of a field: its kind, its own fields and its default.

use super::path::{Path, Segment};
use serde_json::Value;

#[apply(wire!)]
#[derive(Copy, Default)]
pub enum FieldKind {
    #[default]
    Any,
    Text,
    Integer,
    Boolean,
    List,
    Map,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Schema {
    pub name: String,
    pub kind: FieldKind,
    pub description: String,
    /// The only values allowed, if it is an enumeration.
    pub values: Vec<String>,
    #[cfg_attr(feature = "openapi", schema(no_recursion))]
    pub fields: Vec<Schema>,
    /// A list's items, or the values of a map with free keys.
    #[cfg_attr(feature = "openapi", schema(no_recursion))]
    pub each: Option<Box<Schema>>,
    /// The cluster says that there are no other fields than these.
    pub complete: bool,
    /// What the API server puts in where the field is left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    /// Its map is refused without it, unless it has a default.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
}

impl Schema {
    pub fn field(&self, name: &str) -> Option<&Schema> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn at(&self, path: &Path) -> Option<&Schema> {
        path.0.iter().try_fold(self, |schema, step| match step {
            Segment::Key(key) => schema.field(key).or(schema.each.as_deref()),
            Segment::Index(_) => schema.each.as_deref(),
        })
    }

    /// `value` as the API server stores it. A field that is left out gets its default, if its map
    /// is there or has a default itself.
    pub fn with_defaults(&self, value: &Value) -> Value {
        let mut filled = value.clone();
        self.fill(&mut filled);
        filled
    }

    fn fill(&self, value: &mut Value) {
        match value {
            Value::Null => {
                if let Some(default) = self.default.as_ref().filter(|default| !default.is_null()) {
                    *value = self.with_defaults(default);
                }
            }
            Value::Object(map) => {
                for field in self.fields.iter().filter(|field| field.default.is_some()) {
                    map.entry(&field.name).or_insert(Value::Null);
                }
                for (key, inner) in map {
                    if let Some(field) = self.field(key).or(self.each.as_deref()) {
                        field.fill(inner);
                    }
                }
            }
            Value::Array(items) => {
                if let Some(each) = &self.each {
                    items.iter_mut().for_each(|item| each.fill(item));
                }
            }
            _ => {}
        }
    }

    /// Whether `stored` has all that this merge patch asks for. A field that it removes comes back
    /// with its default.
    pub fn holds_patch(&self, patch: &Value, stored: &Value) -> bool {
        let Value::Object(fields) = patch else {
            return stored == patch || *stored == self.with_defaults(patch);
        };
        let unknown = Self::default();
        fields
            .iter()
            .all(|(key, each)| self.field(key).unwrap_or(&unknown).holds_patch(each, &stored[key]))
    }
}

pub const TAINT_EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
