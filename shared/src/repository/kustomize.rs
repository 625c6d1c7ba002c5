//! What Kustomize does to a pool between its file and the cluster, as far as is needed to know
//! when not to guess. Nothing is rendered here.

use super::{Origin, SourceFile, file::steps_of};
use crate::{
    cks,
    json::items,
    manifest::{self, Tree},
};
use serde_json::Value;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const PATCH_LISTS: [&str; 5] =
    ["patches", "patchesStrategicMerge", "patchesJson6902", "replacements", "transformers"];
/// These change no resource that is listed.
const PASSIVE_KEYS: [&str; 9] = [
    "apiVersion",
    "kind",
    "metadata",
    "resources",
    "bases",
    "images",
    "configMapGenerator",
    "secretGenerator",
    "generatorOptions",
];
const FLUX_GROUP: &str = "kustomize.toolkit.fluxcd.io/";
const DEEPEST_NESTING: usize = 8;

pub struct Kustomization<'a> {
    pub file: &'a SourceFile,
    pub value: Value,
}

/// Something that may set a field of a pool.
pub struct Patch<'a> {
    /// Where it is written.
    pub file: &'a SourceFile,
    text: String,
    target: Value,
}

impl<'a> Kustomization<'a> {
    pub fn all(files: &'a [SourceFile]) -> Vec<Self> {
        let named = files.iter().filter(|file| FILE_NAMES.contains(&file.name()));
        named.filter_map(|file| Some(Self { file, value: file.trees().first()?.value() })).collect()
    }

    /// Flux's objects of the same name, which have patches too.
    pub fn of_flux(files: &'a [SourceFile]) -> Vec<Self> {
        let mut found = Vec::new();
        for file in files {
            let is_fluxs = |tree: &&Tree| {
                tree.text_of("apiVersion").is_some_and(|version| version.starts_with(FLUX_GROUP))
            };
            let own = file.trees().iter().filter(is_fluxs);
            found.extend(own.map(|tree| Self { file, value: tree.value()["spec"].take() }));
        }
        found
    }

    fn resources(&self) -> impl Iterator<Item = &str> {
        let lists = ["resources", "bases"].into_iter().flat_map(|list| items(&self.value[list]));
        lists.filter_map(Value::as_str)
    }

    /// A file or folder of the same repository that it lists, and that was not read.
    pub fn unseen_resource(&self, files: &[SourceFile], all: &[Self]) -> Option<&str> {
        let is_remote = |path: &str| path.contains(':') || path.starts_with("github.com/");
        let is_read = |file: &SourceFile| file.origin != Origin::Context;
        self.resources().filter(|path| !is_remote(path)).find(|path| {
            let place = self.leads_to(path);
            let is_file = files.iter().any(|file| is_read(file) && file.steps() == place);
            !is_file && !all.iter().any(|other| is_read(other.file) && other.file.folder() == place)
        })
    }

    fn leads_to<'b>(&'b self, path: &'b str) -> Vec<&'b str> {
        steps_of(self.file.folder(), path)
    }

    pub fn names(&self, entry: &Value, file: &SourceFile) -> bool {
        let path = entry.as_str().or(entry["path"].as_str());
        path.is_some_and(|path| self.leads_to(path) == file.steps())
    }

    fn patch_entries(&self) -> impl Iterator<Item = &Value> {
        PATCH_LISTS.iter().flat_map(|list| items(&self.value[list]))
    }

    pub fn has_as_patch(&self, file: &SourceFile) -> bool {
        self.patch_entries().any(|entry| self.names(entry, file))
    }

    pub fn changes_its_resources(&self) -> bool {
        let mut keys = self.value.as_object().into_iter().flat_map(|map| map.keys());
        keys.any(|key| !PASSIVE_KEYS.contains(&key.as_str()))
    }

    /// Whether the file is among its resources, or among those of a folder that is.
    pub fn includes(&self, file: &SourceFile, all: &[Self]) -> bool {
        self.includes_within(file, all, DEEPEST_NESTING)
    }

    fn includes_within(&self, file: &SourceFile, all: &[Self], depth: usize) -> bool {
        self.resources().any(|path| {
            let place = self.leads_to(path);
            let mut inner = all.iter().filter(|other| depth > 0 && other.file.folder() == place);
            place == file.steps() || inner.any(|other| other.includes_within(file, all, depth - 1))
        })
    }

    pub fn patches(&self, files: &'a [SourceFile]) -> Vec<Patch<'a>> {
        let patch = |entry: &Value| {
            let own_file = files.iter().find(|file| self.names(entry, file));
            let inline = || entry["patch"].as_str().or(entry.as_str()).map(String::from);
            let text = own_file.map(|file| file.text.clone()).or_else(inline);
            Patch {
                file: own_file.unwrap_or(self.file),
                text: text.unwrap_or_else(|| entry.to_string()),
                target: entry["target"].clone(),
            }
        };
        self.patch_entries().map(patch).collect()
    }
}

impl Patch<'_> {
    /// False only where it surely does not.
    pub fn may_reach(&self, pool: &str) -> bool {
        if self.target.is_null() {
            return self.text.contains(cks::KIND) && self.is_for(pool).unwrap_or(true);
        }
        // Both may be regular expressions.
        let may_match = |key: &str, actual: &str| {
            let pattern = self.target[key].as_str().unwrap_or(actual);
            pattern == actual || pattern.contains(['*', '|', '[', '(', '+', '?', '^', '$'])
        };
        may_match("kind", cks::KIND) && may_match("name", pool)
    }

    /// `None` if it does not name what it is for.
    pub fn is_for(&self, pool: &str) -> Option<bool> {
        if !self.target.is_null() {
            return Some(self.target["name"].as_str()? == pool && self.may_reach(pool));
        }
        let documents = manifest::read(&self.text).ok()?;
        let (pools, _) = manifest::pools_in(&documents);
        pools.first()?;
        Some(pools.iter().any(|tree| tree.value()["metadata"]["name"] == pool))
    }

    pub fn mentions(&self, key: &str) -> bool {
        self.text.contains(key)
    }
}
