//! Completion and hover help for the editor.

use super::{
    Path, read,
    schema::{FieldKind, Schema},
};
use crate::model::Catalog;

#[derive(Debug, PartialEq, serde::Serialize)]
pub struct Completion {
    pub label: String,
    pub insert: String,
    pub detail: String,
}

/// What can be typed where `before` ends. Half-typed text does not parse, so this goes by
/// indentation.
pub fn complete(before: &str, schema: &Schema, catalog: &Catalog) -> Vec<Completion> {
    let mut lines = before.rsplit('\n');
    let (mut indent, mut in_item, typed) = split_indent(lines.next().unwrap_or_default());
    let mut above = Vec::new();
    for (line_indent, starts_item, line) in lines.map(split_indent) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if line_indent == indent {
            in_item |= starts_item;
        } else if line_indent < indent {
            above.push((line.split(':').next().unwrap_or_default(), in_item));
            (indent, in_item) = (line_indent, starts_item);
        }
    }
    let parent = above.iter().rev().fold(Path::default(), |path, (key, is_list)| match is_list {
        true => path.key(key).index(0),
        false => path.key(key),
    });
    match typed.split_once(':') {
        Some((key, _)) => values(&parent.key(key), schema, catalog),
        None => schema.at(&parent).map(fields).unwrap_or_default(),
    }
}

/// The column of a line's content, whether a dash stands before it, and the content.
fn split_indent(line: &str) -> (usize, bool, &str) {
    let content = line.trim_start_matches([' ', '-']);
    let indent = line.len() - content.len();
    (indent, line[..indent].contains('-'), content.trim_end())
}

fn fields(schema: &Schema) -> Vec<Completion> {
    // Bookkeeping has no description, and nobody wants it offered.
    let wanted = |field: &&Schema| !field.description.is_empty() || field.kind != FieldKind::Any;
    let offer = |field: &Schema| Completion {
        label: field.name.clone(),
        insert: field.name.clone()
            + if matches!(field.kind, FieldKind::Map | FieldKind::List) { ":" } else { ": " },
        detail: field.description.clone(),
    };
    schema.fields.iter().filter(wanted).map(offer).collect()
}

fn values(path: &Path, schema: &Schema, catalog: &Catalog) -> Vec<Completion> {
    let offer =
        |value: &str, detail| Completion { label: value.into(), insert: value.into(), detail };
    match schema.at(path) {
        _ if path.to_string() == "spec.instanceType" => {
            catalog.types.iter().map(|known| offer(&known.name, known.hardware())).collect()
        }
        Some(field) if field.kind == FieldKind::Boolean => {
            ["true", "false"].map(|v| offer(v, String::new())).into()
        }
        Some(field) => field.values.iter().map(|value| offer(value, String::new())).collect(),
        None => Vec::new(),
    }
}

/// What the field whose key covers the byte `offset` is for.
pub fn explain(text: &str, offset: usize, schema: &Schema) -> Option<String> {
    let path =
        read(text).ok()?.iter().find_map(|document| document.key_at(offset, &Path::default()))?;
    let field = schema.at(&path).filter(|field| !field.description.is_empty())?;
    Some(format!("{path}: {}", field.description))
}
