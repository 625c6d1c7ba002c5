//! YAML or JSON text to documents, with the meaning that kubectl gives it.

use super::{
    Remark, pools_in, scalar,
    slips::{comma_in_number, mistyped, pasted_punctuation},
    tree::{Entry, Shape, Tree},
};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};
use serde_json::Value;
use std::{collections::BTreeMap, ops::Range};

pub const MAX_BYTES: usize = 1 << 20;
/// The code of the remark on a text that should have been one document.
pub(crate) const SEVERAL_DOCUMENTS: &str = "several-documents";
/// Line breaks to kubectl's YAML 1.1, and text to our parser.
pub(super) const OLD_LINE_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];
const MAX_DEPTH: usize = 64;
/// What anchors and aliases may copy in all, counting each node as `NODE_WEIGHT` bytes plus its
/// text.
const MAX_COPIED: usize = 4 * MAX_BYTES;
const NODE_WEIGHT: usize = 32;
/// Keys and values in one text, as it is written.
const MAX_NODES: usize = 150_000;
/// The parser holds all tokens between a pair of brackets at once, and nearly each comes with one
/// of these marks.
const MARKS: &[u8] = b",:[{?&*!";
const MAX_MARKS: usize = 200_000;
/// The most that a pool may weigh: each of its values with its whole path. That is what checking,
/// comparing and writing it cost.
const MAX_WEIGHT: usize = 2 * MAX_BYTES;

type Read<T> = Result<T, Box<Remark>>;

/// Every document in `text` that is not empty.
pub fn read(text: &str) -> Read<Vec<Tree>> {
    if text.len() > MAX_BYTES {
        return Err(too_large());
    }
    if text.bytes().filter(|byte| MARKS.contains(byte)).count() > MAX_MARKS {
        return Err(too_many_values(text, 0));
    }
    let masked = mask_surrogates(text);
    let mut reader = Reader::new(text, masked.as_deref().unwrap_or(text));
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => break,
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => match reader.node(event, span, 1)? {
                Tree { shape: Shape::Scalar(Value::Null), .. } => {}
                document => documents.push(document),
            },
        }
    }
    pools_in(&documents).0.into_iter().try_for_each(|pool| check_weight(text, pool))?;
    Ok(documents)
}

fn check_weight(text: &str, document: &Tree) -> Read<()> {
    if weight(document, 0) <= MAX_WEIGHT as u64 {
        return Ok(());
    }
    let message = "This document has too many values. Pooldeck reads about 10,000, and fewer if they are deeply \
                   nested or have long names. Remove some.";
    Err(Remark::error("too-many-values", message, text, document.span.start..document.span.start)
        .into())
}

/// `above` is the weight of the path that leads to it.
fn weight(tree: &Tree, above: u64) -> u64 {
    let below = above + NODE_WEIGHT as u64;
    above
        + match &tree.shape {
            Shape::Scalar(value) => {
                let text = value.as_str().unwrap_or_default();
                // Each further line is written with two spaces for each level above it.
                let lines =
                    text.matches(|each| each == '\n' || OLD_LINE_BREAKS.contains(&each)).count();
                text.len() as u64 + lines as u64 * 2 * (above / NODE_WEIGHT as u64)
            }
            Shape::List(items) => items.iter().map(|item| weight(item, below)).sum(),
            Shape::Map(entries) => {
                entries.iter().map(|it| weight(&it.value, below + it.key.len() as u64)).sum()
            }
        }
}

fn too_many_values(text: &str, at: usize) -> Box<Remark> {
    let message = "The file has too many keys and values. Pooldeck reads about 150,000. Split it into smaller files.";
    Remark::error("too-many-values", message, text, at..at).into()
}

pub fn read_one(text: &str) -> Read<Tree> {
    let mut documents = read(text)?.into_iter();
    match (documents.next(), documents.next()) {
        (Some(document), None) => check_weight(text, &document).map(|()| document),
        (None, _) => {
            Err(Remark::error("empty", "There is no YAML here. Write or paste some.", text, 0..0)
                .into())
        }
        (_, Some(second)) => {
            let message = "This takes one document, and a second starts here. Remove it.";
            Err(Remark::error(
                SEVERAL_DOCUMENTS,
                message,
                text,
                second.span.start..second.span.start,
            )
            .into())
        }
    }
}

/// What the one document in `text` means, for a caller that has no use for the reason why not.
pub fn value_of(text: &str) -> Option<Value> {
    read_one(text).ok().map(|tree| tree.value())
}

pub(super) fn too_large() -> Box<Remark> {
    Remark::error(
        "too-large",
        "The file is larger than 1 MiB. Split it into smaller files.",
        "",
        0..0,
    )
    .into()
}

/// The text and bytes of each unquoted scalar, in document order. `None` stands for a quoted one.
pub(super) fn plain_scalars(text: &str) -> Vec<Option<Range<usize>>> {
    let mut reader = Reader::new(text, text);
    std::iter::from_fn(|| reader.next().ok().filter(|(event, _)| *event != Event::StreamEnd))
        .filter_map(|(event, span)| match event {
            Event::Scalar(_, style, ..) => Some((style == ScalarStyle::Plain).then_some(span)),
            _ => None,
        })
        .collect()
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The parser counts characters; this is the byte offset of each.
    offsets: Vec<u32>,
    anchors: BTreeMap<usize, Tree>,
    copied: usize,
    nodes: usize,
}

impl<'a> Reader<'a> {
    /// `parsed` stands in for `text`, byte for byte.
    fn new(text: &'a str, parsed: &'a str) -> Self {
        let body = parsed.strip_prefix('\u{feff}').unwrap_or(parsed);
        let offsets = body
            .char_indices()
            .map(|(offset, _)| (offset + text.len() - body.len()) as u32)
            .collect();
        Self {
            text,
            parser: Parser::new_from_str(body),
            offsets,
            anchors: BTreeMap::new(),
            copied: 0,
            nodes: 0,
        }
    }

    fn offset(&self, marker: &Marker) -> usize {
        self.offsets.get(marker.index()).map_or(self.text.len(), |offset| *offset as usize)
    }

    fn refuse<T>(&self, code: &str, message: impl Into<String>, span: Range<usize>) -> Read<T> {
        Err(Remark::error(code, message, self.text, span).into())
    }

    fn next(&mut self) -> Read<(Event<'a>, Range<usize>)> {
        match self.parser.next_event() {
            None => Ok((Event::StreamEnd, 0..0)),
            Some(Ok((event, span))) => {
                let start = self.offset(&span.start);
                Ok((event, start..self.offset(&span.end).max(start)))
            }
            Some(Err(error)) => {
                let at = self.offset(error.marker());
                if error.info().contains("recursion limit") {
                    return self.too_deep(at..at);
                }
                let message = format!(
                    "This is not valid YAML: {}. Check the indentation and quotes.",
                    error.info()
                );
                Err(mistyped(self.text, at)
                    .unwrap_or_else(|| Remark::error("syntax", message, self.text, at..at))
                    .into())
            }
        }
    }

    fn too_deep<T>(&self, span: Range<usize>) -> Read<T> {
        self.refuse(
            "too-deep",
            format!("This is nested more than {MAX_DEPTH} levels deep. Flatten it."),
            span,
        )
    }

    fn node(&mut self, event: Event<'a>, span: Range<usize>, depth: usize) -> Read<Tree> {
        if depth > MAX_DEPTH && !matches!(event, Event::Scalar(..)) {
            return self.too_deep(span);
        }
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return Err(too_many_values(self.text, span.start));
        }
        let (tree, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                (self.scalar(&text, style, tag.as_deref(), span)?, anchor)
            }
            Event::SequenceStart(anchor, _) => (self.list(span, depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.map(span.start, depth)?, anchor),
            Event::Alias(anchor) => match self.anchors.get(&anchor).cloned() {
                Some(tree) => {
                    self.charge(&tree, &span, depth)?;
                    (Tree { span, ..tree }, 0)
                }
                None => {
                    return self.refuse(
                        "syntax",
                        "This alias is inside its own anchor. Write the value out.",
                        span,
                    );
                }
            },
            _ => return self.refuse("syntax", "The document ends too early.", span),
        };
        if anchor != 0 {
            self.charge(&tree, &tree.span, depth)?;
            self.anchors.insert(anchor, tree.clone());
        }
        Ok(tree)
    }

    fn charge(&mut self, tree: &Tree, at: &Range<usize>, depth: usize) -> Read<()> {
        self.copied += NODE_WEIGHT;
        match &tree.shape {
            Shape::Scalar(value) => self.copied += value.as_str().map_or(0, str::len),
            _ if depth > MAX_DEPTH => return self.too_deep(at.clone()),
            Shape::List(items) => {
                items.iter().try_for_each(|item| self.charge(item, at, depth + 1))?
            }
            Shape::Map(entries) => entries.iter().try_for_each(|entry| {
                self.copied += entry.key.len();
                self.charge(&entry.value, at, depth + 1)
            })?,
        }
        if self.copied > MAX_COPIED {
            return self.refuse(
                "too-many-aliases",
                "The aliases expand to more than 4 MiB. Use fewer.",
                at.clone(),
            );
        }
        Ok(())
    }

    fn scalar(
        &self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        span: Range<usize>,
    ) -> Read<Tree> {
        let source = &self.text[span.clone()];
        let length = match style {
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => quoted_length(source),
            ScalarStyle::Plain if text.is_empty() || (text == "~" && source != "~") => 0,
            _ => source.trim_end().len(),
        };
        let span = span.start..span.start + length;
        if style == ScalarStyle::Plain
            && let Some(remark) = pasted_punctuation(self.text, span.clone())
        {
            return Err(remark.into());
        }
        if style == ScalarStyle::DoubleQuoted
            && tag.is_none()
            && let Ok(json) = serde_json::from_str::<String>(&source[..length])
        {
            return Ok(Tree { span, shape: Shape::Scalar(json.into()) });
        }
        let typed = match tag {
            Some(tag) => {
                tag.is_yaml_core_schema()
                    && ["int", "bool", "float", "null"].contains(&tag.suffix.as_str())
            }
            None => style == ScalarStyle::Plain,
        };
        match if typed { scalar::resolve(text) } else { Some(text.into()) } {
            Some(value) => Ok(Tree { span, shape: Shape::Scalar(value) }),
            None => self.refuse(
                "syntax",
                format!("Kubernetes has no number {text}. Quote it if it is text."),
                span,
            ),
        }
    }

    fn list(&mut self, opening: Range<usize>, depth: usize) -> Read<Tree> {
        // For a list that is not indented under its key, the parser points past the first dash.
        let before = self.text[..opening.start].trim_end_matches(' ');
        let past_dash = opening.is_empty()
            && before.ends_with('-')
            && !self.text[opening.start..].starts_with("- ");
        let start = if past_dash { before.len() - 1 } else { opening.start };
        let mut items: Vec<Tree> = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, close) => {
                    let end =
                        self.end(start, close.start, '[', items.last().map(|item| item.span.end));
                    return Ok(Tree { span: start..end, shape: Shape::List(items) });
                }
                (event, span) => items.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, start: usize, depth: usize) -> Read<Tree> {
        let mut entries: Vec<Entry> = Vec::new();
        // Each key's position in `entries`, and whether it was written out rather than merged in.
        let mut seen: BTreeMap<String, (usize, bool)> = BTreeMap::new();
        let mut last_end = None;
        loop {
            let (event, span) = self.next()?;
            if event == Event::MappingEnd {
                return Ok(Tree {
                    span: start..self.end(start, span.start, '{', last_end),
                    shape: Shape::Map(entries),
                });
            }
            let written = !is_merge_key(&event);
            let key = self.node(event, span, depth + 1)?;
            if let Some(remark) = comma_in_number(self.text, &key.span) {
                return Err(remark.into());
            }
            let (event, span) = self.next()?;
            let value = self.node(event, span, depth + 1)?;
            last_end = Some(if value.span.is_empty() { key.span.end } else { value.span.end });
            for entry in if written { vec![self.entry(key, value)?] } else { self.merged(value)? } {
                match seen.get_mut(&entry.key) {
                    Some((_, true)) if written => {
                        let message =
                            format!("The key {} appears twice in this map. Remove one.", entry.key);
                        return self.refuse("duplicate-key", message, entry.key_span);
                    }
                    // As in kubectl, the later wins, even when it comes from `<<`.
                    Some((index, was_written)) => {
                        *was_written |= written;
                        entries[*index] = entry;
                    }
                    None => {
                        seen.insert(entry.key.clone(), (entries.len(), written));
                        entries.push(entry);
                    }
                }
            }
        }
    }

    fn entry(&self, key: Tree, value: Tree) -> Read<Entry> {
        let name = match key.shape {
            Shape::Scalar(Value::String(name)) => name,
            Shape::Scalar(other) if !other.is_null() => other.to_string(),
            _ => match mistyped(self.text, key.span.start) {
                Some(remark) => return Err(remark.into()),
                None => return self.refuse("syntax", "A key must be text. Quote it.", key.span),
            },
        };
        Ok(Entry { key: name, key_span: key.span, value })
    }

    fn merged(&self, source: Tree) -> Read<Vec<Entry>> {
        // Of several maps the first wins, so it goes last.
        let maps = if let Shape::List(items) = source.shape { items } else { vec![source] };
        maps.into_iter().rev().try_fold(Vec::new(), |mut all, map| match map.shape {
            Shape::Map(entries) => {
                all.extend(entries);
                Ok(all)
            }
            _ => self.refuse("syntax", "The merge key << takes a map or a list of maps.", map.span),
        })
    }

    fn end(&self, start: usize, close: usize, bracket: char, last_child: Option<usize>) -> usize {
        let bracketed =
            self.text[start..].starts_with(bracket) && self.text[close..].starts_with([']', '}']);
        if bracketed { close + 1 } else { last_child.unwrap_or(start) }.max(start)
    }
}

/// yq writes it with its tag, as `!!merge <<`.
fn is_merge_key(event: &Event) -> bool {
    let Event::Scalar(text, style, _, tag) = event else { return false };
    let is_merge_tag =
        |tag: &Tag| format!("{}{}", tag.handle, tag.suffix) == "tag:yaml.org,2002:merge";
    text == "<<" && tag.as_deref().map_or(*style == ScalarStyle::Plain, is_merge_tag)
}

/// JSON writes an emoji as two escapes that YAML refuses. They are hidden from the parser, and read
/// as JSON later.
fn mask_surrogates(text: &str) -> Option<String> {
    let is_json = || serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).is_ok();
    (text.contains("\\u") && is_json())
        .then(|| text.replace("\\ud", "\\u0").replace("\\uD", "\\u0"))
}

/// The parser's span for a quoted scalar can run on over a trailing comment.
fn quoted_length(source: &str) -> usize {
    let bytes = source.as_bytes();
    let mut index = 1;
    while index < bytes.len() {
        match (bytes[0], bytes[index], bytes.get(index + 1)) {
            (b'"', b'\\', _) | (b'\'', b'\'', Some(b'\'')) => index += 2,
            (quote, byte, _) if quote == byte => return index + 1,
            _ => index += 1,
        }
    }
    source.len()
}
