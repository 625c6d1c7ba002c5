//! Local edits of JSON, which leave it JSON and keep its indentation.

use super::{Tree, tree::Shape};
use serde_json::{Value, json};
use std::ops::Range;

pub(super) type Splice = (Range<usize>, String);

/// An entry of a map or an item of a list.
struct Part<'a> {
    /// Of its key, if it has one.
    start: usize,
    value: &'a Tree,
    /// `None` if it goes.
    wanted: Option<&'a Value>,
}

/// A short list such as `[1, 2]` is more likely YAML's.
pub(super) fn is_json(source: &str) -> bool {
    source.contains("\":") && serde_json::from_str::<serde::de::IgnoredAny>(source).is_ok()
}

/// What makes `tree`, a part of `text`, mean `wanted`.
pub(super) fn splices(text: &str, tree: &Tree, wanted: &Value) -> Vec<Splice> {
    if tree.value() == *wanted {
        return Vec::new();
    }
    let (parts, added): (Vec<Part>, Vec<(String, &Value)>) = match (&tree.shape, wanted) {
        (Shape::Map(entries), Value::Object(map)) => {
            let parts = entries.iter().map(|entry| Part {
                start: entry.key_span.start,
                value: &entry.value,
                wanted: map.get(&entry.key),
            });
            let added = map.iter().filter(|(key, _)| tree.entry(key).is_none());
            let added = added.map(|(key, value)| (format!("{}: ", json!(key)), value));
            (parts.collect(), added.collect())
        }
        (Shape::List(items), Value::Array(list)) => {
            let pairs = items.iter().zip(pair_up(items, list));
            let parts =
                pairs.map(|(value, wanted)| Part { start: value.span.start, value, wanted });
            let added = list.iter().skip(items.len()).map(|value| (String::new(), value));
            (parts.collect(), added.collect())
        }
        _ => Default::default(),
    };
    let Some(last_kept) = parts.iter().rposition(|part| part.wanted.is_some()) else {
        return vec![(tree.span.clone(), written(text, tree.span.start, wanted))];
    };

    let mut all = Vec::new();
    for (place, part) in parts[..=last_kept].iter().enumerate() {
        match part.wanted {
            Some(wanted) => all.extend(splices(text, part.value, wanted)),
            None => all.push((part.start..parts[place + 1].start, String::new())),
        }
    }
    let Part { start, value, .. } = parts[last_kept];
    let gap = indent_at(text, start).map_or(" ".into(), |indent| format!("\n{indent}"));
    let added =
        added.iter().map(|(key, value)| format!(",{gap}{key}{}", written(text, start, value)));
    all.push((value.span.end..parts[parts.len() - 1].value.span.end, added.collect()));
    all
}

/// `None` if something else comes first on its line.
fn indent_at(text: &str, offset: usize) -> Option<&str> {
    let (_, before) = text[..offset].rsplit_once('\n')?;
    before.trim().is_empty().then_some(before)
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// In the layout of the line at `offset`: on several lines only if that is indented.
fn written(text: &str, offset: usize, value: &Value) -> String {
    let indent = indent_of(text[..offset].rsplit('\n').next().unwrap_or_default());
    if indent.is_empty() {
        return value.to_string();
    }
    let step = text.lines().map(indent_of).find(|step| !step.is_empty()).unwrap_or(indent);
    let pretty = format!("{value:#}");
    let lines =
        pretty.lines().map(|line| step.repeat(indent_of(line).len() / 2) + line.trim_start());
    lines.collect::<Vec<_>>().join(&format!("\n{indent}"))
}

/// What each of `items` becomes. `None` is for one that goes.
pub(super) fn pair_up<'a>(items: &[Tree], wanted: &'a [Value]) -> Vec<Option<&'a Value>> {
    let mut surplus = items.len().saturating_sub(wanted.len());
    let mut wanted = wanted.iter().peekable();
    let becomes = |item: &Tree| {
        if surplus > 0 && wanted.peek().is_none_or(|next| **next != item.value()) {
            surplus -= 1;
            return None;
        }
        wanted.next()
    };
    items.iter().map(becomes).collect()
}
