//! Makes one pool's change in one file, and leaves every other byte as it is.

use super::{
    SourceFile,
    removal::{without_document, without_item},
};
use crate::manifest::{
    self, Path, Tree, clean, differences, patch_of_file, reshape_part, validate::is_placeholder,
    withheld::first_stand_in,
};
use serde_json::Value;

/// What someone wants of a pool. Only the fields in which the two manifests differ are written.
#[derive(Clone, Debug, PartialEq)]
pub struct PoolChange {
    pub name: String,
    pub namespace: Option<String>,
    /// `Null` for a new pool.
    pub before: Value,
    /// `Null` to delete it.
    pub after: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    pub path: String,
    /// `None` for a new file.
    pub before: Option<String>,
    /// `None` if the file goes.
    pub after: Option<String>,
}

impl FileChange {
    /// For `git apply`.
    pub fn patch(&self) -> String {
        patch_of_file(&self.path, self.before.as_deref(), self.after.as_deref())
    }

    pub(super) fn of(file: &SourceFile, after: Option<String>) -> Self {
        Self { path: file.path.clone(), before: Some(file.text.clone()), after }
    }
}

impl PoolChange {
    /// From the texts of the manifests. An empty text stands for no pool.
    pub fn new(name: &str, namespace: Option<&str>, before: &str, after: &str) -> Self {
        let read = |text| manifest::read_one(text).map(|tree| clean(&tree.value()));
        Self {
            name: name.into(),
            namespace: namespace.map(String::from),
            before: read(before).unwrap_or_default(),
            after: read(after).unwrap_or_default(),
        }
    }

    pub(super) fn is_about(&self, manifest: &Value) -> bool {
        let namespace = manifest["metadata"]["namespace"].as_str();
        let is_elsewhere = namespace.zip(self.namespace.as_deref()).is_some_and(|(a, b)| a != b);
        manifest["metadata"]["name"] == self.name && !is_elsewhere
    }

    pub(crate) fn fields(&self) -> Vec<Path> {
        let mut fields = differences(&self.before, &self.after);
        fields.retain(|field| *field != Path::parse("metadata.namespace"));
        fields
    }

    /// `manifest` with the change. `None` for a delete.
    pub fn made_in(&self, manifest: &Value) -> Option<Value> {
        let mut changed = manifest.clone();
        for field in self.fields() {
            field.set(&mut changed, field.get(&self.after).cloned());
        }
        (!self.after.is_null()).then_some(changed)
    }

    fn find<'a>(&self, documents: &'a [Tree]) -> Vec<&'a Tree> {
        let (mut pools, _) = manifest::pools_in(documents);
        pools.retain(|tree| self.is_about(&tree.value()));
        pools
    }
}

/// For an edit or a delete. The error is a sentence with the way out.
pub fn edit_file(file: &SourceFile, change: &PoolChange) -> Result<FileChange, String> {
    let path = &file.path;
    let name = &change.name;
    let documents = file.documents.as_ref().map_err(|remark| {
        format!("{path} cannot be edited. Line {}: {}", remark.place.line, remark.message)
    })?;
    let tree = match change.find(documents)[..] {
        [only] => only,
        [] => return Err(format!("{path} does not define the pool {name}. Choose its file.")),
        _ => return Err(format!("{path} defines {name} twice. Remove one of the two first.")),
    };
    if !file.is_verbatim {
        return Err(format!("{path} is not UTF-8, or is larger than 1 MiB. Edit it by hand."));
    }
    let edited = match change.made_in(&tree.value()) {
        None => without_pool(&file.text, documents, tree),
        Some(wanted) => {
            refuse_unwritable(&tree.value(), change).map_err(|why| format!("In {path}, {why}"))?;
            reshape_part(&file.text, &wanted, |documents| change.find(documents).pop())
        }
    };
    let others = |text: &str| everything_else(text, change);
    let edited = edited.filter(|edited| others(edited) == others(&file.text)).ok_or(format!(
        "{path} cannot be edited without changing more than {name}, as when pools share a YAML \
         anchor. Edit it by hand."
    ))?;
    let is_empty = manifest::read(&edited).is_ok_and(|documents| documents.is_empty());
    Ok(FileChange::of(file, (!is_empty).then_some(edited)))
}

fn refuse_unwritable(manifest: &Value, change: &PoolChange) -> Result<(), String> {
    for field in change.fields() {
        let new = field.get(&change.after);
        if has_placeholder_at(manifest, &field) {
            return Err(format!(
                "{field} comes from a template. Change it where its value is set."
            ));
        }
        if new.and_then(first_stand_in).is_some() {
            return Err(format!("{field} holds a value that is hidden from you. Edit it by hand."));
        }
    }
    Ok(())
}

/// In the field, or in place of a map above it.
pub(super) fn has_placeholder_at(manifest: &Value, field: &Path) -> bool {
    let holds_one = |place: &Path| match place.get(manifest) {
        Some(Value::String(text)) => is_placeholder(text),
        Some(list @ Value::Array(_)) => is_placeholder(&list.to_string()),
        _ => false,
    };
    let mut places = differences(&Value::Null, manifest).into_iter();
    places.any(|place| field.starts_with(&place) && holds_one(&place))
}

fn without_pool(text: &str, documents: &[Tree], pool: &Tree) -> Option<String> {
    let place = documents.iter().rposition(|document| document.span.start <= pool.span.start)?;
    let Some(items) = documents[place].entry("items").map(|entry| entry.value.items()) else {
        return Some(without_document(text, documents, place));
    };
    let own = items.iter().position(|item| item.span == pool.span)?;
    without_item(text, items, own).or_else(|| {
        let mut list = documents[place].value();
        list["items"].as_array_mut()?.remove(own);
        reshape_part(text, &list, |documents| documents.get(place))
    })
}

/// Every object in the text but the pool.
fn everything_else(text: &str, change: &PoolChange) -> Option<Vec<Value>> {
    let documents = manifest::read(text).ok()?;
    let (pools, others) = manifest::pools_in(&documents);
    let other_pools = pools.into_iter().map(Tree::value).filter(|pool| !change.is_about(pool));
    Some(other_pools.chain(others.into_iter().map(Tree::value)).collect())
}
