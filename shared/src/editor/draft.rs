//! A draft that follows its pool.
//!
//! An edit is the difference between a base and a text. Where the two agree, both take what the
//! cluster has now, so the text shows the live pool and any value that is typed is a change to it.
//! Where the user has made a change, the base stays, so that the review finds a conflict if
//! someone else made one too.

use crate::{
    api::Manifest,
    manifest::{
        self, Path, Tree, change_in_words, clean,
        merge::{are_maps, keys, merge, taints_by_identity},
        pools_in, reshape_part,
    },
};
use serde_json::Value;

pub use crate::manifest::value_of;

/// A draft at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub text: String,
    pub base: Manifest,
}

impl Version {
    pub fn new(text: impl Into<String>, base: Manifest) -> Self {
        Self { text: text.into(), base }
    }

    pub fn untouched(base: Manifest) -> Self {
        Self { text: base.yaml.clone(), base }
    }

    pub fn is_changed(&self) -> bool {
        self.text != self.base.yaml
    }

    /// The same changes, as a draft of `live`. `seen` is the manifest that it followed last, or
    /// else its base.
    ///
    /// `None` if the text does not hold the pool, or would have to be written anew.
    pub fn follow(&self, seen: &str, live: &Manifest) -> Option<Self> {
        let base = value_of(&self.base.yaml)?;
        let theirs = value_of(&live.yaml)?;
        let documents = manifest::read(&self.text).ok()?;
        let mine = own_pool(&documents, &base)?.value();
        let root = Path::default();

        let base = Pass::TypedBack.run([&base, &mine, &value_of(seen)?], &root);
        if base == mine && !self.is_changed() {
            return Some(Self::untouched(live.clone()));
        }
        let wanted = Pass::Text.run([&base, &mine, &theirs], &root);
        let text = reshape_part(&self.text, &wanted, |documents| own_pool(documents, &base))?;
        // In a list of pools, an alias can carry the edit into another one.
        if other_pools(&manifest::read(&text).ok()?, &base) != other_pools(&documents, &base) {
            return None;
        }
        let base = Pass::Base.run([&base, &mine, &theirs], &root);
        let yaml = if base == theirs { live.yaml.clone() } else { manifest::write(&base) };
        Some(Self { text, base: Manifest { yaml, uid: live.uid.clone() } })
    }

    /// What is left of this draft once `sent`, an earlier version of it, has been written.
    pub fn after_writing(&self, sent: &Self) -> Self {
        let written = || {
            let sent_base = value_of(&sent.base.yaml)?;
            let sent_pool = pool_in(&sent.text, &sent_base)?;
            Some(merge(&sent_base, &sent_pool, &value_of(&self.base.yaml)?, &[]).manifest)
        };
        let mut rest = self.clone();
        if let Some(written) = written().filter(|_| self.base.uid == sent.base.uid) {
            rest.base.yaml = manifest::write(&written);
        }
        rest
    }

    /// The draft changes something, and `live` has all of it already.
    pub fn is_written_in(&self, live: &Manifest) -> bool {
        let sides = [&self.base.yaml, &self.text, &live.yaml].map(|yaml| value_of(yaml));
        let [Some(base), Some(mine), Some(theirs)] = sides else { return false };
        let mine = clean(&mine);
        let merged = merge(&base, &mine, &theirs, &[]);
        live.uid == self.base.uid
            && mine != base
            && merged.conflicts.is_empty()
            && merged.manifest == theirs
    }
}

/// The cleaned manifest that `text`, which may be a file of several, has for the pool of `base`.
pub fn pool_in(text: &str, base: &Value) -> Option<Value> {
    Some(clean(&own_pool(&manifest::read(text).ok()?, base)?.value()))
}

fn own_pool<'a>(documents: &'a [Tree], base: &Value) -> Option<&'a Tree> {
    if let [only] = documents
        && only.entry("items").is_none()
    {
        return only.entry("spec").is_some().then_some(only);
    }
    let (mut pools, _) = pools_in(documents);
    pools.retain(|pool| is_same_pool(&pool.value(), base));
    if let [only] = pools[..] { Some(only) } else { None }
}

fn other_pools(documents: &[Tree], base: &Value) -> Vec<Value> {
    let own = own_pool(documents, base).map(|own| own.span.start);
    let (pools, _) = pools_in(documents);
    pools.into_iter().filter(|pool| Some(pool.span.start) != own).map(Tree::value).collect()
}

fn is_same_pool(one: &Value, other: &Value) -> bool {
    let [name, other_name] = [one, other].map(|pool| &pool["metadata"]["name"]);
    let [home, other_home] = [one, other].map(|pool| &pool["metadata"]["namespace"]);
    name == other_name && (home == other_home || home.is_null() || other_home.is_null())
}

/// Each gives the fields where mine is as the base the value that theirs has.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Text,
    Base,
    /// Moves the base alone. Whoever types the old value into a field that both sides changed
    /// means that value. Whoever only removes what both added does not mean to remove the other's.
    TypedBack,
}

impl Pass {
    fn run(self, sides @ [base, mine, theirs]: [&Value; 3], path: &Path) -> Value {
        let own = if self == Self::Text { mine } else { base };
        if theirs == base {
            return own.clone();
        }
        if mine == base && self != Self::TypedBack {
            return theirs.clone();
        }
        if are_maps(&sides) {
            return self
                .each_key(sides, |key| self.run(sides.map(|side| &side[key]), &path.key(key)));
        }
        if let Some([base, mine, theirs]) = as_taints(sides, path) {
            let own = if self == Self::Text { &mine } else { &base };
            let taint = |id: &str| {
                let side = if mine[id] == base[id] { &theirs } else { own };
                side[id].clone()
            };
            return match self.each_key([&base, &mine, &theirs], taint) {
                Value::Object(taints) if !taints.is_empty() => taints.into_values().collect(),
                _ => Value::Null,
            };
        }
        if mine == base { theirs.clone() } else { own.clone() }
    }

    fn each_key(self, [base, mine, theirs]: [&Value; 3], value: impl Fn(&str) -> Value) -> Value {
        let own = if self == Self::Text { mine } else { base };
        let mut result = own.clone();
        for key in keys([theirs, base]) {
            if self == Self::TypedBack && mine.get(key).is_none() {
                continue;
            }
            let value = value(key);
            if value == own[key] {
                continue;
            }
            result[key] = value;
            if result[key].is_null() {
                Path::default().key(key).set(&mut result, None);
            }
        }
        let is_emptied = result != *own && result.as_object().is_some_and(|map| map.is_empty());
        if is_emptied && theirs.is_null() { Value::Null } else { result }
    }
}

/// Taints go by key and effect, as in a merge.
fn as_taints<const N: usize>(sides: [&Value; N], path: &Path) -> Option<[Value; N]> {
    if *path != Path::parse("spec.nodeTaints") {
        return None;
    }
    let maps: Option<Vec<Value>> = sides.into_iter().map(taints_by_identity).collect();
    maps?.try_into().ok()
}

/// A field in which a draft is not as the live pool.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// `spec.targetNodes: 12 → 10`, from the live value to the draft's.
    pub change: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Someone else changed it too, so the review will ask.
    Contested,
    /// It puts back what someone else has changed since the editor was opened.
    Undoes,
    /// The text has not followed yet. The live value will stay.
    Behind,
    Edited,
}

/// What needs a second look comes first. All four are cleaned manifests.
pub fn differences(opened: &Value, base: &Value, mine: &Value, live: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare([opened, base, mine, live], &Path::default(), &mut found);
    found.sort_by_key(|difference| difference.cause);
    found
}

fn compare(sides @ [_, _, mine, live]: [&Value; 4], path: &Path, found: &mut Vec<Difference>) {
    if mine == live {
        return;
    }
    if are_maps(&[mine, live]) {
        for key in keys([mine, live]).into_iter().filter(|key| mine[key] != live[key]) {
            compare(sides.map(|side| &side[key]), &path.key(key), found);
        }
    } else if let Some(taints @ [_, _, mine, live]) = &as_taints(sides, path) {
        for id in keys([mine, live]).into_iter().filter(|id| mine[id] != live[id]) {
            found.push(difference(taints.each_ref().map(|side| &side[id]), &path.key(id)));
        }
    } else {
        found.push(difference(sides, path));
    }
}

fn difference([opened, base, mine, live]: [&Value; 4], path: &Path) -> Difference {
    let cause = if mine == base {
        Cause::Behind
    } else if base != live {
        Cause::Contested
    } else if mine == opened {
        Cause::Undoes
    } else {
        Cause::Edited
    };
    Difference { change: change_in_words(path, live, mine), cause }
}
