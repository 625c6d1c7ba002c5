//! One pool, where a file defines it.

use super::{Located, SourceFile};
use crate::manifest::{Path, Place, Remark, Tree, validate::named_twice};
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Definition<'a> {
    pub file: &'a SourceFile,
    /// As it is written.
    pub manifest: Value,
    tree: &'a Tree,
}

impl<'a> Definition<'a> {
    pub(super) fn all_in(file: &'a SourceFile) -> impl Iterator<Item = Self> {
        file.pools().into_iter().map(move |tree| Self { file, manifest: tree.value(), tree })
    }

    pub fn name(&self) -> &str {
        self.manifest["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.manifest["metadata"]["namespace"].as_str()
    }

    /// A remark that was made of this manifest alone, at its field in the file.
    pub fn locate(&self, remark: &Remark) -> Located {
        let span = self.tree.locate(&Path::parse(&remark.field), false);
        let remark =
            Remark { place: Place::of(&self.file.text, span), fix: None, ..remark.clone() };
        Located { file: self.file.path.clone(), remark }
    }

    pub fn named_twice(&self) -> Vec<Located> {
        let message = format!("{} is defined twice. Rename or remove one.", self.name());
        let remarks = named_twice(&self.file.text, self.tree).into_iter();
        remarks.map(|remark| self.locate(&Remark { message: message.clone(), ..remark })).collect()
    }
}
