//! Changes a document's text as little as possible, so that comments, order and layout stay.

use super::{
    Tree,
    comments::comments,
    edit_json::{self, pair_up},
    read, read_one,
    tree::{Entry, Shape},
    write,
};
use serde_json::{Map, Value, json};
use std::ops::Range;

/// An edit under an anchor changes its aliases too, and the next pass writes those out.
const PASSES: usize = 4;

/// `text`, edited to mean `wanted`. Where no local edit can do that (a key that `<<` brings in is
/// removed, say), the document is written anew, below its comments.
pub fn reshape(text: &str, wanted: &Value) -> String {
    let edited = reshape_part(text, wanted, |documents| match documents {
        [only] => Some(only),
        _ => None,
    });
    edited.unwrap_or_else(|| rewrite(text, wanted))
}

/// `text`, with local edits that make the part which `find` picks mean `wanted`.
pub(crate) fn reshape_part(
    text: &str,
    wanted: &Value,
    find: impl Fn(&[Tree]) -> Option<&Tree>,
) -> Option<String> {
    let mut text = text.to_owned();
    for _ in 0..PASSES {
        let documents = read(&text).ok()?;
        let tree = find(&documents)?;
        if tree.value() == *wanted {
            return Some(text);
        }
        let mut editor = Editor { text: &text, splices: Vec::new() };
        editor.change(tree, wanted)?;
        text = editor.finish()?;
    }
    None
}

fn rewrite(text: &str, wanted: &Value) -> String {
    let written = write(wanted);
    let mut lines = comments(text);
    lines.push(&written);
    let commented = lines.join("\n");
    let is_faithful = read_one(&commented).is_ok_and(|tree| tree.value() == *wanted);
    if is_faithful { commented } else { written }
}

struct Editor<'a> {
    text: &'a str,
    splices: Vec<(Range<usize>, String)>,
}

impl Editor<'_> {
    fn finish(mut self) -> Option<String> {
        self.splices.sort_by_key(|(range, _)| (range.start, range.end));
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut result = String::new();
        let mut kept = 0;
        for (range, insert) in &self.splices {
            result += self.text.get(kept..range.start)?;
            result += &insert.replace('\n', newline);
            kept = range.end;
        }
        Some(result + self.text.get(kept..)?)
    }

    /// `None` asks the caller to replace this node whole.
    fn change(&mut self, tree: &Tree, wanted: &Value) -> Option<()> {
        if tree.value() == *wanted {
            return Some(());
        }
        let source = &self.text[tree.span.clone()];
        if source.is_empty() || source.starts_with(['*', '|', '>']) || self.is_below_its_key(tree) {
            return None;
        }
        let bracketed = source.starts_with(['{', '[']);
        match (&tree.shape, wanted) {
            (Shape::Scalar(_), Value::Object(_) | Value::Array(_)) => return None,
            (Shape::Scalar(old), _) if keeps_double_quotes(source, old, wanted) => {
                self.splices.push((tree.span.clone(), wanted.to_string()));
            }
            (Shape::Scalar(_), _) => self.splices.push((tree.span.clone(), inline(wanted))),
            _ if source.len() == 2 && bracketed => return None,
            _ if bracketed && edit_json::is_json(source) => {
                self.splices.extend(edit_json::splices(self.text, tree, wanted));
            }
            _ if bracketed && source.contains('\n') => self.change_in_brackets(tree, wanted)?,
            _ if bracketed => self.splices.push((tree.span.clone(), flow(wanted))),
            (Shape::Map(entries), Value::Object(map)) if !map.is_empty() => {
                self.change_map(tree, entries, map)?
            }
            (Shape::List(items), Value::Array(list)) if !list.is_empty() => {
                self.change_list(tree, items, list)?
            }
            _ => return None,
        }
        Some(())
    }

    fn change_map(
        &mut self,
        tree: &Tree,
        entries: &[Entry],
        wanted: &Map<String, Value>,
    ) -> Option<()> {
        let own = |entry: &&Entry| tree.span.contains(&entry.key_span.start);
        let indent = self.line_prefix(entries.iter().find(own)?.key_span.start).chars().count();
        if self.rename(entries, wanted) {
            return Some(());
        }
        for entry in entries.iter().filter(own) {
            let end =
                if entry.value.span.is_empty() { entry.key_span.end } else { entry.value.span.end };
            let Some(value) = wanted.get(&entry.key) else {
                self.line_prefix(entry.key_span.start).trim().is_empty().then_some(())?;
                self.remove_lines(entry.key_span.start..end);
                continue;
            };
            let mark = self.splices.len();
            if self.change(&entry.value, value).is_none() {
                self.splices.truncate(mark);
                self.replace_value(entry, end, indent, value)?;
            }
        }
        // What came from a merge key is overridden by writing it out.
        let is_new = |key: &str, value: &Value| {
            tree.entry(key).is_none_or(|e| !own(&e) && e.value.value() != *value)
        };
        let added: Map<_, _> = wanted
            .iter()
            .filter(|(k, v)| is_new(k, v))
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect();
        if !added.is_empty() {
            self.append(tree, indent, &added.into());
        }
        Some(())
    }

    /// One key retyped, and nothing else, keeps its line.
    fn rename(&mut self, entries: &[Entry], wanted: &Map<String, Value>) -> bool {
        let mut differing = entries
            .iter()
            .zip(wanted)
            .filter(|(old, (key, value))| old.key != **key || old.value.value() != **value);
        let (Some((old, (key, value))), None) = (differing.next(), differing.next()) else {
            return false;
        };
        let is_renamed = entries.len() == wanted.len() && old.value.value() == *value;
        if is_renamed {
            self.splices.push((old.key_span.clone(), flow(&json!(key))));
        }
        is_renamed
    }

    /// Replaces all from the colon to `end`. A comment on the key's line stays on it.
    fn replace_value(
        &mut self,
        entry: &Entry,
        end: usize,
        indent: usize,
        value: &Value,
    ) -> Option<()> {
        let colon = entry.key_span.end + self.text[entry.key_span.end..].find(':')? + 1;
        let end = end.max(colon);
        let line_end = self.line_end(colon);
        let after_value = if end <= line_end { end } else { colon };
        let tail = &self.text[after_value..line_end];
        let comment = tail.find('#').map_or("", |hash| &tail[tail[..hash].trim_end().len()..]);
        let written = write(&json!({ "k": value }));
        let (first, rest) = written.strip_prefix("k:")?.split_once('\n')?;
        let replacement = indented(&format!("{first}{comment}\n{rest}"), indent);
        self.splices.push((colon..end.max(line_end), replacement));
        Some(())
    }

    /// Edits `{…}` or `[…]` part by part, so that its lines and the comments between them stay.
    fn change_in_brackets(&mut self, tree: &Tree, wanted: &Value) -> Option<()> {
        if tree.value() == *wanted {
            return Some(());
        }
        let source = self.text.get(tree.span.clone()).filter(|source| !source.is_empty())?;
        let bracketed = source.starts_with(['{', '[']);
        let mut last_kept = None;
        let mut added = Vec::new();
        match (&tree.shape, wanted) {
            (Shape::Map(entries), Value::Object(map)) if bracketed => {
                if self.rename(entries, map) {
                    return Some(());
                }
                for entry in entries {
                    let Some(value) = map.get(&entry.key) else {
                        let end = entry.value.span.end.max(entry.key_span.end);
                        self.remove_with_comma(entry.key_span.start..end);
                        continue;
                    };
                    self.change_in_brackets(&entry.value, value)?;
                    last_kept = Some(entry.value.span.end);
                }
                let new = map.iter().filter(|(key, _)| tree.entry(key).is_none());
                added.extend(new.map(|(key, value)| flow_entry(key, value)));
            }
            (Shape::List(items), Value::Array(list)) if bracketed => {
                for (item, value) in items.iter().zip(pair_up(items, list)) {
                    let Some(value) = value else {
                        self.remove_with_comma(item.span.clone());
                        continue;
                    };
                    self.change_in_brackets(item, value)?;
                    last_kept = Some(item.span.end);
                }
                added.extend(list.iter().skip(items.len()).map(flow));
            }
            _ => self.splices.push((tree.span.clone(), flow(wanted))),
        }
        if !added.is_empty() {
            let at = last_kept.unwrap_or(tree.span.start + 1);
            let separator = if last_kept.is_some() { ", " } else { "" };
            self.splices.push((at..at, format!("{separator}{}", added.join(", "))));
        }
        Some(())
    }

    fn remove_with_comma(&mut self, span: Range<usize>) {
        let after = self.text[span.end..].trim_start().strip_prefix(',');
        let end = after.map_or(span.end, |after| self.text.len() - after.len());
        let has_its_lines = self.line_prefix(span.start).trim().is_empty()
            && self.text[end..self.line_end(end)].trim().is_empty();
        if has_its_lines {
            return self.remove_lines(span.start..end);
        }
        self.splices.push((span.start..end, String::new()));
    }

    fn change_list(&mut self, tree: &Tree, items: &[Tree], wanted: &[Value]) -> Option<()> {
        let indent = self.line_prefix(items.first()?.span.start).find('-')?;
        for (item, value) in items.iter().zip(pair_up(items, wanted)) {
            let Some(value) = value else {
                self.remove_lines(item.span.clone());
                continue;
            };
            let mark = self.splices.len();
            if self.change(item, value).is_none() {
                self.splices.truncate(mark);
                let column = self.line_prefix(item.span.start).chars().count();
                self.splices.push((item.span.clone(), indented(&write(value), column)));
            }
        }
        if wanted.len() > items.len() {
            self.append(tree, indent, &wanted[items.len()..].into());
        }
        Some(())
    }

    fn append(&mut self, tree: &Tree, indent: usize, value: &Value) {
        let end = self.line_end(tree.span.end);
        self.splices.push((end..end, indented(&format!("\n{}", write(value)), indent)));
    }

    /// Takes the line break before the lines, so that an append after them still lands on a line of
    /// its own.
    fn remove_lines(&mut self, span: Range<usize>) {
        let start = span.start - self.line_prefix(span.start).len();
        let before = &self.text[..start];
        let start =
            before.strip_suffix("\r\n").or(before.strip_suffix('\n')).map_or(start, str::len);
        self.splices.push((start..self.line_end(span.end), String::new()));
    }

    fn is_below_its_key(&self, tree: &Tree) -> bool {
        matches!(tree.shape, Shape::Scalar(_))
            && self.line_prefix(tree.span.start).trim().is_empty()
    }

    fn line_prefix(&self, offset: usize) -> &str {
        self.text[..offset].rsplit(['\n', '\u{feff}']).next().unwrap_or_default()
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find(['\r', '\n']).map_or(self.text.len(), |index| offset + index)
    }
}

/// Quotes that only the old value needed go with it, as when "n" is typed on to "new".
fn keeps_double_quotes(source: &str, old: &Value, new: &Value) -> bool {
    let needs_quotes = |value| inline(value).starts_with(['"', '\'']);
    let is_plain_text = new.as_str().is_some_and(str::is_ascii);
    source.starts_with('"') && is_plain_text && (needs_quotes(new) || !needs_quotes(old))
}

fn inline(scalar: &Value) -> String {
    let written = write(scalar);
    if written.trim_end().contains(['\n', '|']) {
        scalar.to_string()
    } else {
        written.trim_end().into()
    }
}

fn flow(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Array(items) => format!("[{}]", join(items.iter().map(flow).collect())),
        Value::Object(map) => {
            format!("{{{}}}", join(map.iter().map(|(key, value)| flow_entry(key, value)).collect()))
        }
        Value::String(text) if text.contains([',', '[', ']', '{', '}', ':', '?']) => {
            value.to_string()
        }
        scalar => inline(scalar),
    }
}

fn flow_entry(key: &str, value: &Value) -> String {
    format!("{}: {}", flow(&json!(key)), flow(value))
}

fn indented(block: &str, indent: usize) -> String {
    block.trim_end_matches('\n').replace('\n', &format!("\n{}", " ".repeat(indent)))
}
