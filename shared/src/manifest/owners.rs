//! Who has written which field of a live object, by its `managedFields`.

use super::{Path, clean::LAST_APPLIED, diff::differences};
use crate::{
    json::items,
    time::{Seconds, parse_timestamp},
};
use serde_json::Value;

pub(crate) struct Owner<'a> {
    pub name: &'a str,
    /// It writes by server-side apply.
    applies: bool,
    time: &'a str,
    /// The manifest's shape, with only the fields that it owns.
    fields: Value,
}

impl<'a> Owner<'a> {
    pub fn all(live: &'a Value) -> Vec<Self> {
        let owner = |entry: &'a Value| Self {
            name: entry["manager"].as_str().unwrap_or_default(),
            applies: entry["operation"] == "Apply",
            time: entry["time"].as_str().unwrap_or_default(),
            fields: shape_of(&entry["fieldsV1"]),
        };
        items(&live["metadata"]["managedFields"]).iter().map(owner).collect()
    }

    /// Whoever applies the pool's file on the server's side, unless a client has applied it since.
    pub fn applier(live: &'a Value) -> Option<Self> {
        let record = Path::parse("metadata.annotations").key(LAST_APPLIED);
        let (appliers, others): (Vec<_>, Vec<_>) =
            Self::all(live).into_iter().partition(|owner| owner.applies);
        let whole_pool = Path::parse("spec.instanceType");
        let appliers = appliers.into_iter().filter(|owner| owner.owns(&whole_pool));
        let applier = appliers.max_by_key(|owner| owner.time)?;
        let is_later_client = |other: &Self| other.owns(&record) && other.time >= applier.time;
        (!others.iter().any(is_later_client)).then_some(applier)
    }

    pub fn owns(&self, field: &Path) -> bool {
        field.get(&self.fields).is_some()
    }

    pub fn is(&self, other: &Self) -> bool {
        self.name == other.name && self.applies == other.applies
    }
}

/// `fieldsV1` writes the key `a` as `f:a`. A list counts as one field, whatever is in it.
fn shape_of(fields: &Value) -> Value {
    let entries = fields.as_object().into_iter().flatten();
    let named = entries.filter_map(|(key, inner)| Some((key.strip_prefix("f:")?, shape_of(inner))));
    Value::Object(named.map(|(key, inner)| (key.to_owned(), inner)).collect())
}

/// The fields that an edit takes from server-side apply, whose next run then meets a conflict.
pub fn taken_over(live: &Value, before: &Value, after: &Value) -> Vec<String> {
    let appliers: Vec<Owner> = Owner::all(live).into_iter().filter(|owner| owner.applies).collect();
    let mut fields = differences(before, after);
    // A field that is removed has no owner to conflict with.
    fields.retain(|field| field.get(after).is_some());
    fields.retain(|field| appliers.iter().any(|owner| owner.owns(field)));
    fields.iter().map(Path::to_string).collect()
}

/// The object with nothing but the `managedFields` that say who wrote its spec and labels.
pub fn spec_owners(live: &Value) -> Value {
    let entries = items(&live["metadata"]["managedFields"]).iter();
    let of_spec = entries.filter(|entry| {
        let fields = &entry["fieldsV1"];
        fields.get("f:spec").is_some() || fields["f:metadata"].get("f:labels").is_some()
    });
    serde_json::json!({ "metadata": { "managedFields": Vec::from_iter(of_spec) } })
}

/// Who changed these fields: a write takes what it changes from every other owner. A field that was
/// removed has none.
pub(crate) fn writer_of(live: &Value, fields: &[Path]) -> Option<String> {
    Some(latest_owner(live, fields)?.name.into())
}

/// When that writer last changed any field.
pub(crate) fn written_at(live: &Value, fields: &[Path]) -> Option<Seconds> {
    parse_timestamp(latest_owner(live, fields)?.time)
}

fn latest_owner<'a>(live: &'a Value, fields: &[Path]) -> Option<Owner<'a>> {
    let owners = Owner::all(live).into_iter();
    owners.filter(|owner| fields.iter().any(|it| owner.owns(it))).max_by_key(|owner| owner.time)
}
