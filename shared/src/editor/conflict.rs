//! Settling an edit whose fields someone else has changed too.

use crate::{
    api::{Edit, Manifest, PoolFile},
    editor::change::settle_conflicts,
    manifest::{self, merge::Conflict},
};

/// The same edit, made of `latest`: with the user's values in the fields of `keep_mine`, and the
/// live ones in the other fields of `shown`.
///
/// `None` if `latest` is another pool, or brings a conflict that was not shown.
pub fn settle(
    edit: &Edit,
    latest: &Manifest,
    shown: &[Conflict],
    keep_mine: &[String],
) -> Option<Edit> {
    let opened = Manifest { yaml: edit.base.clone(), uid: edit.uid.clone() };
    let text = settle_conflicts(&edit.yaml, &opened, latest, shown, keep_mine)?;
    Some(Edit::new(&latest.yaml, text, &latest.uid))
}

/// What a file does to the pool that it was opened from, which is the only one that can conflict.
pub fn edit_in(file: &PoolFile) -> Option<Edit> {
    let opened = file.opened.as_ref()?;
    let base = manifest::value_of(&opened.yaml)?;
    let documents = manifest::read(&file.yaml).ok()?;
    let (pools, _) = manifest::pools_in(&documents);
    for pool in pools {
        let pool = pool.value();
        let namespace = &pool["metadata"]["namespace"];
        let is_beside = namespace.is_null() || *namespace == base["metadata"]["namespace"];
        if is_beside && pool["metadata"]["name"] == base["metadata"]["name"] {
            return Some(Edit::new(&opened.yaml, manifest::write(&pool), &opened.uid));
        }
    }
    None
}
