//! An edit is the difference between what was opened and what is submitted, applied to what is
//! live.
//!
//! All three sides are cleaned manifests, so `null` stands for a field that is not there.

pub use super::apply::applied;

use super::Path;
use serde_json::{Map, Value};
use std::collections::BTreeSet;

/// A field that both sides changed, differently.
#[apply(wire!)]
pub struct Conflict {
    pub field: String,
    pub base: Value,
    pub mine: Value,
    pub theirs: Value,
}

pub struct Merged {
    /// Where there is a conflict, this holds the live value.
    pub manifest: Value,
    pub conflicts: Vec<Conflict>,
}

/// `keep_mine` names the conflicting fields that the user has settled in their own favour.
pub fn merge(base: &Value, mine: &Value, theirs: &Value, keep_mine: &[String]) -> Merged {
    let mut merger = Merger { keep_mine, conflicts: Vec::new() };
    let manifest = merger.value([base, mine, theirs], &Path::default());
    Merged { manifest, conflicts: merger.conflicts }
}

struct Merger<'a> {
    keep_mine: &'a [String],
    conflicts: Vec<Conflict>,
}

impl Merger<'_> {
    fn value(&mut self, sides @ [base, mine, theirs]: [&Value; 3], path: &Path) -> Value {
        if mine == base || mine == theirs {
            return theirs.clone();
        }
        if theirs == base {
            return mine.clone();
        }
        if are_maps(&sides) {
            let merged = keys([theirs, mine, base]).into_iter().map(|key| {
                (key.to_owned(), self.value(sides.map(|side| &side[key]), &path.key(key)))
            });
            let map: Map<_, _> = merged.filter(|(_, value)| !value.is_null()).collect();
            return if map.is_empty() && (mine.is_null() || theirs.is_null()) {
                Value::Null
            } else {
                map.into()
            };
        }
        if path.to_string() == "spec.nodeTaints"
            && let [Some(base), Some(mine), Some(theirs)] = sides.map(taints_by_identity)
        {
            return self.taints([&base, &mine, &theirs], path);
        }
        self.conflict(sides, path)
    }

    fn taints(&mut self, sides @ [_, mine, theirs]: [&Value; 3], path: &Path) -> Value {
        let merged = keys([theirs, mine]).into_iter().map(|id| match sides.map(|side| &side[id]) {
            [base, mine, theirs] if mine == base || mine == theirs => theirs.clone(),
            [base, mine, theirs] if theirs == base => mine.clone(),
            sides => self.conflict(sides, &path.key(id)),
        });
        let taints: Vec<Value> = merged.filter(|taint| !taint.is_null()).collect();
        if taints.is_empty() { Value::Null } else { taints.into() }
    }

    fn conflict(&mut self, [base, mine, theirs]: [&Value; 3], path: &Path) -> Value {
        let field = path.to_string();
        if self.keep_mine.contains(&field) {
            return mine.clone();
        }
        self.conflicts.push(Conflict {
            field,
            base: base.clone(),
            mine: mine.clone(),
            theirs: theirs.clone(),
        });
        theirs.clone()
    }
}

/// The taints as a map from `key:effect`, unless two share one.
pub(crate) fn taints_by_identity(taints: &Value) -> Option<Value> {
    let taints = if taints.is_null() { &[] } else { taints.as_array()?.as_slice() };
    let identity =
        |taint: &Value| Some(format!("{}:{}", taint["key"].as_str()?, taint["effect"].as_str()?));
    let map: Map<_, _> = taints
        .iter()
        .map(|taint| Some((identity(taint)?, taint.clone())))
        .collect::<Option<_>>()?;
    (map.len() == taints.len()).then(|| map.into())
}

/// One that is absent counts as an empty map.
pub(crate) fn are_maps(sides: &[&Value]) -> bool {
    sides.iter().all(|side| side.is_object() || side.is_null())
}

/// The keys of all these maps, each once, in order of appearance.
pub(crate) fn keys<const N: usize>(maps: [&Value; N]) -> Vec<&str> {
    let mut seen = BTreeSet::new();
    let all = maps.into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    all.map(String::as_str).filter(|key| seen.insert(*key)).collect()
}

/// The JSON merge patch (RFC 7386) that turns `from` into `to`.
pub fn merge_patch(from: &Value, to: &Value) -> Value {
    if !(from.is_object() && to.is_object()) {
        return to.clone();
    }
    let changed = keys([to, from]).into_iter().filter(|key| from[key] != to[key]);
    changed.map(|key| (key.to_owned(), merge_patch(&from[key], &to[key]))).collect()
}

/// `from`, with a JSON merge patch applied.
pub fn patched(from: &Value, patch: &Value) -> Value {
    if !patch.is_object() {
        return patch.clone();
    }
    let value_at = |key: &str| match patch.get(key) {
        Some(Value::Null) => None,
        Some(inner) => Some((key.to_owned(), patched(&from[key], inner))),
        None => Some((key.to_owned(), from[key].clone())),
    };
    Value::Object(keys([from, patch]).into_iter().filter_map(value_at).collect())
}
