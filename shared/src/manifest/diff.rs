//! Differences between manifests, for people to read.

use super::{
    Path,
    merge::{are_maps, keys},
};
use serde_json::Value;

/// Finding the shortest difference takes time by the square of the lines that may differ.
const MOST_LINES_TO_COMPARE: usize = 2_000;

pub fn unified_diff(name: &str, before: &str, after: &str) -> String {
    patch_of_file(&format!("{name}.yaml"), Some(before), Some(after))
}

/// As `git apply` takes it. `None` is for a file that is not there.
pub(crate) fn patch_of_file(path: &str, before: Option<&str>, after: Option<&str>) -> String {
    let header = |side: Option<&str>, root: &str| match side {
        Some(_) => format!("{root}/{path}"),
        None => "/dev/null".into(),
    };
    let (old_name, new_name) = (header(before, "a"), header(after, "b"));
    let texts = [before, after].map(Option::unwrap_or_default);
    let [old, new] = texts.map(similar::DiffableStr::tokenize_lines);
    if is_costly_to_compare(&old, &new) {
        let hunk = format!("@@ -1,{} +1,{} @@", old.len(), new.len());
        return format!(
            "--- {old_name}\n+++ {new_name}\n{hunk}\n{}{}",
            marked('-', &old),
            marked('+', &new)
        );
    }
    similar::TextDiff::from_lines(texts[0], texts[1])
        .unified_diff()
        .context_radius(3)
        .header(&old_name, &new_name)
        .to_string()
}

/// What both start and end with costs nothing, and neither does a plain insertion or removal.
fn is_costly_to_compare(old: &[&str], new: &[&str]) -> bool {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let [removed, added] = [old, new].map(|lines| lines.len() - start - end);
    removed > 0 && added > 0 && removed + added > MOST_LINES_TO_COMPARE
}

fn marked(sign: char, lines: &[&str]) -> String {
    let ending = |line: &str| {
        if line.ends_with(['\n', '\r']) { "" } else { "\n\\ No newline at end of file\n" }
    };
    lines.iter().map(|line| format!("{sign}{line}{}", ending(line))).collect()
}

/// One line for each field that differs: `spec.targetNodes: 2 → 40`.
pub fn changed_fields(before: &Value, after: &Value) -> Vec<String> {
    let line = |field: &Path| {
        let [old, new] = [before, after].map(|side| field.get(side).unwrap_or(&Value::Null));
        change_in_words(field, old, new)
    };
    differences(before, after).iter().map(line).collect()
}

/// The fields that differ. A list is one field.
pub(crate) fn differences(before: &Value, after: &Value) -> Vec<Path> {
    let mut fields = Vec::new();
    compare(before, after, Path::default(), &mut fields);
    fields
}

fn compare(before: &Value, after: &Value, path: Path, fields: &mut Vec<Path>) {
    if are_maps(&[before, after]) {
        for key in keys([before, after]) {
            compare(&before[key], &after[key], path.key(key), fields);
        }
    } else if before != after {
        fields.push(path);
    }
}

pub(crate) fn change_in_words(path: &Path, before: &Value, after: &Value) -> String {
    let show = |value: &Value| if value.is_null() { "(not set)".into() } else { value.to_string() };
    format!("{path}: {} → {}", show(before), show(after))
}
