//! Strings: a cheaply shared one, and the wording of counts, lists and money.

use std::{borrow::Borrow, collections::BTreeMap, fmt, ops::Deref, sync::Arc};

/// A string that thousands of Nodes can share.
#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String))]
pub struct Text(Arc<str>);

impl Text {
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl Deref for Text {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        &*self.0 == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// "1 Node", "1,200 Nodes".
pub fn count(n: impl TryInto<u64>, noun: &str) -> String {
    let n = n.try_into().unwrap_or(0);
    format!("{} {noun}{}", thousands(n), if n == 1 { "" } else { "s" })
}

/// A count with the verb that agrees with it: "1 Node is", "2 Nodes are".
pub fn count_verb(n: impl TryInto<u64>, noun: &str, one: &str, many: &str) -> String {
    let n = n.try_into().unwrap_or(0);
    format!("{} {}", count(n, noun), if n == 1 { one } else { many })
}

pub fn thousands(n: u64) -> String {
    if n < 1000 { n.to_string() } else { format!("{},{:03}", thousands(n / 1000), n % 1000) }
}

/// Cents are shown below $1,000 only: above it they are noise.
pub fn dollars(amount: f64) -> String {
    let cents = (amount.abs() * 100.0).round() as u64;
    if cents >= 100_000 {
        format!("${}", thousands((cents + 50) / 100))
    } else {
        format!("${}.{:02}", cents / 100, cents % 100)
    }
}

/// Without cents, for figures that stand beside much larger ones.
pub fn whole_dollars(amount: f64) -> String {
    match amount.abs() {
        0.0 => "$0".into(),
        ..0.5 => "<$1".into(),
        dollars => format!("${}", thousands(dollars.round() as u64)),
    }
}

/// For an estimate: "$575k", "$23.7M".
pub fn rounded_dollars(amount: f64) -> String {
    match amount.abs() {
        millions @ 999_500.0.. => format!("${:.1}M", millions / 1e6),
        thousands @ 10_000.0.. => format!("${:.0}k", thousands / 1e3),
        small => dollars(small),
    }
}

/// With spaces for control characters, so that it stays on its line and steers no terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Keeps the first `most` lines and counts the rest.
pub fn at_most(most: usize, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines = lines.into_iter();
    let mut kept: Vec<String> = lines.by_ref().take(most).collect();
    match lines.count() {
        0 => {}
        rest => kept.push(format!("and {rest} more")),
    }
    kept
}

/// Groups items by key, in the keys' order.
pub fn group_by<K: Ord, T>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> BTreeMap<K, Vec<T>> {
    let mut groups: BTreeMap<K, Vec<T>> = BTreeMap::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups
}

/// Each item once, where it first appears. For short lists.
pub fn unique<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

/// Whether every word of `query` is in one of `fields`, ignoring case.
pub fn matches_words(query: &str, fields: &[&str]) -> bool {
    let contains = |field: &str, word: &str| {
        field
            .as_bytes()
            .windows(word.len())
            .any(|window| window.eq_ignore_ascii_case(word.as_bytes()))
    };
    query.split_whitespace().all(|word| fields.iter().any(|field| contains(field, word)))
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| text.to_ascii_lowercase().replace(['_', '-'], "");
    let word = fold(word);
    let tolerance = if word.len() > 5 { 2 } else { 1 };
    candidates
        .into_iter()
        .filter(|candidate| word.len() <= candidate.len() + tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &fold(candidate)), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// One word with a capital, such as `GPUFault`. No object's name is one.
pub(crate) fn is_code(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_uppercase())
        && text.chars().all(|each| each.is_ascii_alphanumeric())
}

/// The records must be of one length.
pub(crate) fn csv(records: impl Iterator<Item = Vec<String>>) -> String {
    // A spreadsheet runs a cell that starts like a formula.
    let inert = |cell: String| {
        if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{cell}") } else { cell }
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in records {
        // Writing to memory cannot fail.
        let _ = writer.write_record(record.into_iter().map(inert));
    }
    String::from_utf8(writer.into_inner().unwrap_or_default()).unwrap_or_default()
}
