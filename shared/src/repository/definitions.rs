//! The pools that a set of files defines, for planning them.

use super::{Located, Origin, SourceFile, definition::Definition, rendering::need_of_rendering};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq)]
pub enum Unplannable {
    Invalid(Vec<Located>),
    /// What reaches the cluster is not what the files say. It holds the way out.
    NotRendered(String),
}

/// One pool after and before a change. At least one of the two is there.
#[derive(Clone, Debug)]
pub struct Pair<'a> {
    pub now: Option<Definition<'a>>,
    pub base: Option<Definition<'a>>,
}

/// All or nothing: with a file missing, its pools would look removed.
pub fn definitions(files: &[SourceFile]) -> Result<Vec<Definition<'_>>, Unplannable> {
    if let Some(advice) = need_of_rendering(files) {
        return Err(Unplannable::NotRendered(advice));
    }
    let mut found = Vec::new();
    let mut errors = Vec::new();
    for file in files.iter().filter(|file| file.origin != Origin::Context) {
        if let Err(remark) = &file.documents {
            errors.push(Located { file: file.path.clone(), remark: (**remark).clone() });
        }
        found.extend(Definition::all_in(file));
    }
    let mut seen = BTreeSet::new();
    for definition in found.iter().filter(|definition| !definition.name().is_empty()) {
        if !seen.insert((definition.name(), definition.namespace())) {
            errors.extend(definition.named_twice());
        }
    }
    if errors.is_empty() { Ok(found) } else { Err(Unplannable::Invalid(errors)) }
}

/// In the order of `now`, and then the pools that have left.
pub fn pair_up<'a>(now: Vec<Definition<'a>>, mut base: Vec<Definition<'a>>) -> Vec<Pair<'a>> {
    let mut pairs: Vec<Pair> =
        now.into_iter().map(|now| Pair { now: Some(now), base: None }).collect();
    // Writing a pool's namespace out, or leaving it out, does not make it another pool.
    for needs_same_namespace in [true, false] {
        for pair in pairs.iter_mut().filter(|pair| pair.base.is_none()) {
            let Some(now) = &pair.now else { continue };
            let is_same = |old: &Definition| {
                let is_implied = old.namespace().is_none() || now.namespace().is_none();
                let is_there = old.namespace() == now.namespace();
                old.name() == now.name() && (is_there || (is_implied && !needs_same_namespace))
            };
            pair.base = base.iter().position(is_same).map(|place| base.remove(place));
        }
    }
    pairs.extend(base.into_iter().map(|old| Pair { now: None, base: Some(old) }));
    pairs
}
