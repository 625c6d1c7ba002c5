//! Field names, types and enumerations, against a schema.

use super::{Correction, Report, suggestion};
use crate::{
    manifest::{
        Path,
        path::Segment,
        schema::{FieldKind, Schema},
        slips::UNRENDERED,
    },
    text::nearest,
};
use serde_json::{Map, Value};

pub fn check(value: &Value, schema: &Schema, path: &Path, report: &mut Report) {
    match (schema.kind, value) {
        (FieldKind::Any, _) | (FieldKind::Boolean, Value::Bool(_)) => {}
        (FieldKind::Integer, Value::Number(number)) if number.is_i64() => {}
        (_, Value::String(text)) if is_placeholder(text) && !may_hold_placeholders(path) => {
            report.error("template", path.clone(), UNRENDERED);
        }
        (FieldKind::Text, Value::String(text)) => check_choice(text, schema, path, report),
        (FieldKind::Map, Value::Object(map)) => check_map(map, schema, path, report),
        (FieldKind::List, Value::Array(items)) => {
            for (index, item) in items.iter().enumerate() {
                schema.each.iter().for_each(|each| check(item, each, &path.index(index), report));
            }
        }
        _ => wrong_type(value, schema.kind, path, report),
    }
}

pub fn is_placeholder(text: &str) -> bool {
    text.contains("{{") || text.contains("${") || text.starts_with('$')
}

/// Annotations may hold templates for other tools, and a script has variables.
fn may_hold_placeholders(path: &Path) -> bool {
    matches!(path.section(), Some("annotations" | "nodeAnnotations" | "cloudInit"))
}

/// The last key, so that a message stays the same when its list item moves.
fn name(path: &Path) -> &str {
    let key = path
        .0
        .iter()
        .rev()
        .find_map(|step| if let Segment::Key(key) = step { Some(key) } else { None });
    key.map_or("The manifest", String::as_str)
}

fn check_choice(text: &str, schema: &Schema, path: &Path, report: &mut Report) {
    if !schema.values.is_empty() && !schema.values.iter().any(|allowed| allowed == text) {
        let message =
            format!("{} cannot be \"{text}\". Use {}.", name(path), schema.values.join(" or "));
        let likely = nearest(text, schema.values.iter().map(String::as_str));
        report.error("unknown-value", path.clone(), message).replace_with(likely);
    }
}

fn check_map(map: &Map<String, Value>, schema: &Schema, path: &Path, report: &mut Report) {
    for (key, value) in map {
        match (schema.field(key), schema.each.as_deref()) {
            (Some(_), _) if value.is_null() => {}
            (None, Some(_)) if value.is_null() => {
                let message =
                    format!("{key} has no value, so it is left out. Write \"\" for an empty one.");
                report.warn("empty-value", path.key(key), message);
            }
            (Some(field), _) | (None, Some(field)) => check(value, field, &path.key(key), report),
            (None, None) => unknown_field(key, map, schema, path, report),
        }
    }
    // The spec's own fields and the taints have rules that say more.
    if !matches!(path.section(), None | Some("nodeTaints")) {
        missing_fields(map, schema, path, report);
    }
}

fn missing_fields(map: &Map<String, Value>, schema: &Schema, path: &Path, report: &mut Report) {
    for field in schema.fields.iter().filter(|field| field.required && field.default.is_none()) {
        let wanted = field.name.as_str();
        // A slip in its name has its own remark.
        let is_meant =
            |(key, value): (&String, &Value)| !value.is_null() && nearest(key, [wanted]).is_some();
        if !map.iter().any(is_meant) {
            report.error(
                "required",
                path.key(wanted),
                format!("{} needs {wanted}. Add it.", name(path)),
            );
        }
    }
}

fn unknown_field(
    key: &str,
    map: &Map<String, Value>,
    schema: &Schema,
    parent: &Path,
    report: &mut Report,
) {
    let path = parent.key(key);
    let likely = nearest(key, schema.fields.iter().map(|field| field.name.as_str()));
    if let Some(inner) =
        schema.fields.iter().find(|inner| likely.is_none() && inner.field(key).is_some())
    {
        report
            .error(
                "unknown-field",
                path,
                format!("{key} belongs under {}. Move it there.", inner.name),
            )
            .on_key();
    } else if likely.is_some() || schema.complete {
        let advice = if likely.is_some() { suggestion(likely) } else { " Remove it.".into() };
        let note = report.error("unknown-field", path, format!("There is no field {key}.{advice}"));
        note.on_key().replace_with(likely.filter(|likely| !map.contains_key(*likely)));
    } else if !schema.fields.is_empty() {
        let message =
            format!("Pooldeck does not know the field {key}. It is kept, and the cluster decides.");
        report.warn("unknown-field", path, message).on_key();
    }
}

fn wrong_type(value: &Value, kind: FieldKind, path: &Path, report: &mut Report) {
    let found = match value {
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "a map".into(),
        Value::Null => "empty".into(),
        Value::Bool(value) => format!("the boolean {value}"),
        Value::Number(value) => format!("the number {value}"),
        Value::String(_) => format!("the text {value}"),
    };
    let (wanted, fix) = match (kind, value.as_str()) {
        (FieldKind::Text, _) => {
            ("text", (value.is_number() || value.is_boolean()).then_some(Correction::Quote))
        }
        (FieldKind::Integer, text) => (
            "a whole number",
            text.and_then(|text| text.parse::<i64>().ok())
                .map(|n| Correction::Replace(n.to_string())),
        ),
        (FieldKind::Boolean, text) => (
            "true or false",
            text.and_then(|text| text.parse::<bool>().ok())
                .map(|b| Correction::Replace(b.to_string())),
        ),
        (FieldKind::List, _) => ("a list", None),
        _ => ("a map", None),
    };
    let advice = match fix {
        Some(Correction::Quote) => " Put it in quotes.",
        Some(_) => " Remove the quotes.",
        None => "",
    };
    let message = format!("{} must be {wanted}, but this is {found}.{advice}", name(path));
    report.error("wrong-type", path.clone(), message).fix = fix;
}
