//! One file, and whether it is ours to judge. A repository holds much else.

use crate::{
    cks,
    manifest::{self, MAX_BYTES, Remark, Tree},
    text::nearest,
};

/// A file or a stream that holds other documents too may be this large.
pub const MOST_BYTES_TO_SIFT: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Named,
    /// Standard input, such as the output of `helm template`.
    Piped,
    /// It was in a folder that was named.
    Found,
    /// It was not asked for, and only tells what the others are: a kustomization beside them.
    Context,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub path: String,
    pub(super) origin: Origin,
    pub(super) text: String,
    pub(super) documents: Result<Vec<Tree>, Box<Remark>>,
    /// `text` is the file byte for byte, so an edit of it changes nothing else.
    pub(super) is_verbatim: bool,
}

pub fn has_manifest_name(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    [".yaml", ".yml", ".json"].iter().any(|ending| path.ends_with(ending))
}

impl SourceFile {
    pub fn new(path: impl Into<String>, bytes: &[u8], origin: Origin) -> Self {
        let mut is_verbatim = false;
        let text = match manifest::decode(bytes) {
            Ok(text) => {
                let raw = str::from_utf8(bytes).ok();
                let same = raw.filter(|raw| raw.trim_start_matches('\u{feff}') == text);
                is_verbatim = same.is_some();
                Ok(same.map_or(text.clone(), String::from))
            }
            Err(remark) if origin == Origin::Named => Err(remark),
            Err(remark) => sift(bytes, origin).ok_or(remark),
        };
        let documents = text.clone().and_then(|text| manifest::read(&text));
        let is_unreadable = text.is_err();
        let text = text.unwrap_or_default();
        let mut file = Self { path: path.into(), origin, text, documents, is_verbatim };
        if file.documents.is_err() && !is_unreadable && !file.looks_like_ours() {
            file.documents = Ok(Vec::new());
        }
        file
    }

    /// For a text that is not valid YAML.
    fn looks_like_ours(&self) -> bool {
        let is_fuzzballs = ["provisionerSpec", "definitionId", "autopatchNodePools"]
            .iter()
            .any(|key| values_of(&self.text, key).next().is_some());
        let was_asked_for = matches!(self.origin, Origin::Named | Origin::Piped);
        was_asked_for || is_fuzzballs || self.looks_like_a_pool()
    }

    pub(super) fn is_empty_though_asked_for(&self) -> bool {
        matches!(self.origin, Origin::Named | Origin::Piped) && self.trees().is_empty()
    }

    pub(super) fn looks_like_a_pool(&self) -> bool {
        looks_like_a_pool(&self.text)
    }

    pub(super) fn trees(&self) -> &[Tree] {
        self.documents.as_deref().unwrap_or_default()
    }

    pub(super) fn pools(&self) -> Vec<&Tree> {
        // Other projects have a kind of this name, and a chart's values may well mention it.
        let hints_at_cks =
            ["coreweave", "instanceType"].iter().any(|word| self.text.contains(word));
        match self.origin {
            Origin::Context => Vec::new(),
            Origin::Found if !hints_at_cks => Vec::new(),
            _ => manifest::pools_in(self.trees()).0,
        }
    }

    pub(super) fn name(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// The folder that it is in, as steps.
    pub(super) fn folder(&self) -> Vec<&str> {
        let mut steps = steps_of(Vec::new(), &self.path);
        steps.pop();
        steps
    }

    pub(super) fn steps(&self) -> Vec<&str> {
        steps_of(Vec::new(), &self.path)
    }

    /// Whether Helm renders it before anything reads it.
    pub(super) fn is_chart_template(&self, files: &[Self]) -> bool {
        let steps = self.steps();
        let is_its_chart = |chart: &Self| {
            let mut templates = chart.folder();
            templates.push("templates");
            steps.starts_with(&templates)
        };
        let mut charts = files.iter().filter(|file| file.name() == "Chart.yaml");
        self.text.contains("{{") && charts.any(is_its_chart)
    }
}

/// Where `path` leads from `folder`.
pub(super) fn steps_of<'a>(mut folder: Vec<&'a str>, path: &'a str) -> Vec<&'a str> {
    for step in path.split(['/', '\\']) {
        match step {
            "" | "." => {}
            ".." if folder.last().is_some_and(|last| *last != "..") => _ = folder.pop(),
            _ => folder.push(step),
        }
    }
    folder
}

/// The pools of a file that is too large to read whole, or not Unicode, each on its own line as
/// before. `None` if the fault is in a pool.
fn sift(bytes: &[u8], origin: Origin) -> Option<String> {
    // Without its zeros, UTF-16 is good enough to look at.
    let text = String::from_utf8_lossy(bytes).replace('\0', "");
    if bytes.len() > MOST_BYTES_TO_SIFT {
        return (origin != Origin::Piped && !looks_like_a_pool(&text)).then(String::new);
    }
    if !looks_like_a_pool(&text) {
        return (origin != Origin::Piped).then(String::new);
    }
    let mut sifted = String::new();
    for document in split_documents(str::from_utf8(bytes).ok().filter(|raw| !raw.contains('\0'))?) {
        if looks_like_a_pool(document) {
            sifted += document;
        } else {
            sifted.extend(document.matches('\n'));
        }
    }
    (sifted.len() <= MAX_BYTES).then_some(sifted)
}

/// Each part but the first starts with its `---`.
fn split_documents(text: &str) -> Vec<&str> {
    let is_marker = |at: &usize| text[at + 4..].chars().next().is_none_or(char::is_whitespace);
    let markers = text.match_indices("\n---").map(|(at, _)| at).filter(is_marker);
    let mut parts = Vec::new();
    let mut start = 0;
    for line_break in markers {
        parts.push(&text[start..=line_break]);
        start = line_break + 1;
    }
    parts.push(&text[start..]);
    parts
}

fn looks_like_a_pool(text: &str) -> bool {
    let has_kind = values_of(text, "kind").any(|kind| nearest(kind, [cks::KIND]).is_some());
    values_of(text, "apiVersion").any(|version| {
        let may_be_cks = version.contains("coreweave") || version.contains("{{");
        version.contains("compute.coreweave.") || (has_kind && may_be_cks)
    })
}

/// What follows `key:`, wherever that stands, without parsing.
fn values_of<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    const QUOTES: [char; 4] = ['"', '\'', '“', '”'];
    text.match_indices(key).filter_map(move |(at, _)| {
        let rest = text[at + key.len()..].trim_start_matches(QUOTES).strip_prefix(':')?;
        Some(rest.split([',', '}', '\n', '#']).next()?.trim().trim_matches(QUOTES))
    })
}
