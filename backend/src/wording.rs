//! Why a request or a setting does not have its type, in words that need no knowledge of Rust.

use pooldeck_shared::text::nearest;
use serde::Deserialize;
use serde_json::Value;

const LONGEST_QUOTE: usize = 80;

/// `place` names the whole value, and is empty for a document.
pub fn read<'de, T: Deserialize<'de>>(
    place: &str,
    source: impl serde::Deserializer<'de, Error = serde_json::Error>,
) -> Result<T, String> {
    serde_path_to_error::deserialize(source).map_err(|error| {
        let field = match error.path().iter().next() {
            Some(_) => within(place, &error.path().to_string()),
            None => place.into(),
        };
        let inner = error.inner();
        let message = inner.to_string();
        let position = format!(" at line {} column {}", inner.line(), inner.column());
        reword(&field, message.strip_suffix(&position).unwrap_or(&message))
    })
}

/// The path of `name` in the map at `place`.
pub fn within(place: &str, name: &str) -> String {
    if place.is_empty() { name.into() } else { format!("{place}.{name}") }
}

/// As much of what someone sent as a message should repeat.
pub fn clipped(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST_QUOTE);
    format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })
}

pub fn wrong_value(field: &str, wanted: &str, found: &Value) -> String {
    let found = match found {
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "a map".into(),
        Value::String(text) => format!("the text {:?}", clipped(text)),
        other => other.to_string(),
    };
    mismatch(field, wanted, &found)
}

fn mismatch(field: &str, wanted: &str, found: &str) -> String {
    let field = if field.is_empty() { "The top level".into() } else { clipped(field) };
    let advice = if wanted.contains("number") && found.contains(',') {
        " Leave out the comma: write 250000, or 31.5 with a point."
    } else if wanted == "a number" && found.starts_with("the text") {
        " Write it without quotes, units or separators, as in 250000 or 31.5."
    } else {
        ""
    };
    format!("{field} must be {wanted}, but it is {found}.{advice}")
}

/// `field` is the whole path, and `name` its end.
pub fn no_such_setting(field: &str, name: &str, known: &[&str]) -> String {
    let advice = match nearest(name, known.iter().copied()) {
        Some(likely) => format!("Did you mean {likely}?"),
        None => format!("Remove it, or use one of: {}.", known.join(", ")),
    };
    format!("There is no setting {}. {advice}", clipped(field))
}

/// The name that serde did not know, and those that it would have taken.
fn unknown<'a>(kind: &str, message: &'a str) -> Option<(&'a str, Vec<&'a str>)> {
    let rest = message.strip_prefix(&format!("unknown {kind} `"))?;
    let (name, known) = rest.rsplit_once("`, expected ")?;
    Some((name, known.split('`').skip(1).step_by(2).collect()))
}

/// serde keeps nothing of an error but its text.
fn reword(field: &str, message: &str) -> String {
    // A request's fields have been held to the OpenAPI document by now.
    if let Some((name, known)) = unknown("field", message) {
        return no_such_setting(field, name, &known);
    }
    if let Some((word, known)) = unknown("variant", message) {
        return wrong_value(field, &format!("one of {}", known.join(", ")), &word.into());
    }
    let named = |start: &str| Some(within(field, message.strip_prefix(start)?.trim_matches('`')));
    if let Some(field) = named("missing field ") {
        return format!("{field} is missing. Add it.");
    }
    if let Some(field) = named("duplicate field ") {
        return format!("{field} is there twice. Remove one.");
    }
    let sides = message.strip_prefix("invalid ").and_then(|rest| rest.rsplit_once(", expected "));
    let Some((found, wanted)) = sides else {
        return if field.is_empty() {
            format!("{message}.")
        } else {
            format!("{field}: {message}.")
        };
    };
    let found = found.split_once(": ").map_or("sequence", |(_, found)| found);
    let found = match (found, found.strip_prefix("string ")) {
        (_, Some(text)) => format!("the text {}", clipped(text)),
        ("sequence", _) => "a list".into(),
        ("map", _) => "a map".into(),
        _ => found.split('`').nth(1).unwrap_or("empty").into(),
    };
    let wanted = match wanted {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number from 0 to 4294967295",
        "u64" | "usize" => "a whole number, 0 or more",
        "i32" | "i64" => "a whole number",
        "f64" => "a number",
        "a boolean" => "true or false",
        "a string" | "path string" => "text",
        "a sequence" => "a list",
        _ if wanted == "a map" || wanted.starts_with("struct ") || wanted.contains("elements") => {
            "a map"
        }
        _ => "one of the words that the manual lists for it",
    };
    mismatch(field, wanted, &found)
}
