//! Reads kubeconfig files, and merges them: the first to give a name or a current context wins.

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use serde_saphyr::DuplicateKeyPolicy;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// Each of these is relative to the file that it is in.
const PATH_FIELDS: [&str; 4] =
    ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

pub struct Entry {
    /// None is empty, and paths are absolute.
    pub fields: Value,
    pub file: PathBuf,
}

pub struct Merged {
    files: Vec<(PathBuf, Value)>,
}

impl Merged {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            let document = read(path)
                .with_context(|| format!("cannot use the kubeconfig {}", path.display()))?;
            files.push((std::path::absolute(path)?, document));
        }
        Ok(Self { files })
    }

    pub fn current_context(&self) -> Option<&str> {
        let mut names = self.files.iter().filter_map(|(_, file)| file["current-context"].as_str());
        names.find(|name| !name.is_empty())
    }

    pub fn context_names(&self) -> Vec<&str> {
        self.items("context").filter_map(|(_, item)| item["name"].as_str()).collect()
    }

    /// `kind` is `context`, `cluster` or `user`.
    pub fn find(&self, kind: &str, name: &str) -> Option<Entry> {
        let (file, item) = self.items(kind).find(|(_, item)| item["name"] == name)?;
        let mut fields = item[kind].as_object().cloned().unwrap_or_default();
        fields.retain(|_, value| !value.is_null() && value != "");
        resolve_paths(&mut fields, file.parent()?);
        Some(Entry { fields: fields.into(), file: file.clone() })
    }

    fn items(&self, kind: &str) -> impl Iterator<Item = (&PathBuf, &Value)> {
        let list = format!("{kind}s");
        self.files.iter().flat_map(move |(path, document)| {
            document[&list].as_array().into_iter().flatten().map(move |item| (path, item))
        })
    }
}

fn resolve_paths(fields: &mut Map<String, Value>, folder: &Path) {
    let resolve = |path: &mut String| *path = folder.join(&path).to_string_lossy().into();
    for key in PATH_FIELDS {
        if let Some(Value::String(path)) = fields.get_mut(key) {
            resolve(path);
        }
    }
    // A bare name is looked for on PATH.
    let command = fields.get_mut("exec").and_then(|exec| exec.get_mut("command"));
    if let Some(Value::String(command)) = command
        && command.contains(std::path::is_separator)
    {
        resolve(command);
    }
}

fn read(path: &Path) -> Result<Value> {
    let document = parse(&contents(path)?)?;
    ensure!(document.is_object() || document.is_null(), "it is not a kubeconfig");
    Ok(document)
}

/// A pipe, as in `--kubeconfig <(…)`, can be read only once.
fn contents(path: &Path) -> std::io::Result<Vec<u8>> {
    static PIPED: Mutex<BTreeMap<PathBuf, Vec<u8>>> = Mutex::new(BTreeMap::new());
    if let Some(bytes) = PIPED.lock().get(path) {
        return Ok(bytes.clone());
    }
    let is_file = path.metadata()?.is_file();
    let bytes = std::fs::read(path)?;
    if !is_file {
        PIPED.lock().insert(path.into(), bytes.clone());
    }
    Ok(bytes)
}

/// The first document of some YAML or JSON, as leniently as kubectl reads it.
pub fn parse(mut bytes: &[u8]) -> Result<Value> {
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        // Files that were joined with `cat` can have one.
        bom_inside_document_as_content: true,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    let first = serde_saphyr::read_with_options(&mut bytes, options).next();
    // The parser's own message quotes the text, which may hold a token.
    first.unwrap_or(Ok(Value::Null)).map_err(|error| match error.location() {
        Some(location) => anyhow!("it is not valid YAML, at line {}", location.line()),
        None => anyhow!("it is not valid YAML"),
    })
}
