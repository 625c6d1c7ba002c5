//! Plans for a manifest of which the user sees only a part. The plan itself is made of the whole.

use crate::{
    changes::{ChangeError, Result},
    cluster::Visibility,
};
use pooldeck_shared::manifest::{
    Path, Tree,
    merge::{Conflict, merge_patch},
    validate::server_remarks,
    withheld::first_stand_in,
};
use serde_json::Value;

/// A pool before and after a change, as they are shown. `own` is what the user wrote.
pub fn sides(visibility: &Visibility, before: &Value, after: &Value, own: &Value) -> [Value; 2] {
    [before, after].map(|side| visibility.manifest(side, own))
}

/// The stand-in is never written, whoever sends it: a file can be passed on.
pub fn refuse_stand_ins(written: &Value, source: Source) -> Result<()> {
    let Some(field) = first_stand_in(written) else { return Ok(()) };
    let message = format!(
        "{field} holds the stand-in for a hidden value, and the pool has no such value there to \
         keep. Type a value of your own in its place, or remove the field."
    );
    Err(ChangeError::Invalid(server_remarks(source.text, vec![(field.to_string(), message)])))
}

pub fn refuse_new_stand_ins(merged: &Value, live: &Value, source: Source) -> Result<()> {
    refuse_stand_ins(&merge_patch(live, merged), source)
}

pub fn conflicts(
    visibility: &Visibility,
    mut conflicts: Vec<Conflict>,
    own: &Value,
) -> Vec<Conflict> {
    for Conflict { field, base, mine, theirs } in &mut conflicts {
        // One taint goes by its key and effect, and is an item of the list.
        let is_taint = field.starts_with("spec.nodeTaints") && field != "spec.nodeTaints";
        let field = Path::parse(if is_taint { "spec.nodeTaints" } else { field });
        for value in [base, mine, theirs].into_iter().filter(|value| !value.is_null()) {
            let mut manifest = Value::Null;
            let item = value.take();
            field.set(&mut manifest, Some(if is_taint { vec![item].into() } else { item }));
            let shown = visibility.manifest(&manifest, own);
            let place = if is_taint { field.index(0) } else { field.clone() };
            *value = place.get(&shown).cloned().unwrap_or_default();
        }
    }
    conflicts
}

/// A patch holds a changed list whole, with whatever is hidden in it.
pub fn command(visibility: &Visibility, command: String, patch: &Value, own: &Value) -> String {
    if visibility.manifest(patch, own) == *patch {
        return command;
    }
    "# There is no command for this change: it would have to hold values that are hidden from you."
        .into()
}

/// A manifest as it was written, for remarks that name a line.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub text: &'a str,
    pub tree: &'a Tree,
}
