//! A manifest before or after a planned change, less what the plan does not know or masks.

use crate::{
    cks,
    manifest::{Path, without_nulls},
};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gap {
    Unknown,
    Secret,
}

pub(super) struct Side {
    /// It has no masked value, so nothing that is made of it can show one.
    pub manifest: Value,
    is_pool: Option<bool>,
    gaps: Vec<(Vec<String>, Gap)>,
}

impl Side {
    /// Each mask has the manifest's shape, and `true` for what it covers.
    pub fn new(manifest: &Value, masks: [(&Value, Gap); 2]) -> Self {
        let group = cks::API_VERSION.split('/').next();
        let is_pool = manifest["kind"].as_str().map(|kind| {
            let version = manifest["apiVersion"].as_str();
            kind == cks::KIND && version.is_none_or(|version| version.split('/').next() == group)
        });
        let mut gaps = Vec::new();
        for (mask, gap) in masks {
            find_covered(mask, &mut Vec::new(), &mut |keys| gaps.push((keys.to_vec(), gap)));
        }
        let mut manifest = manifest.clone();
        for (keys, _) in &gaps {
            let field = keys.iter().fold(Path::default(), |path, key| path.key(key));
            match keys.is_empty() {
                true => manifest = Value::Null,
                false => field.set(&mut manifest, None),
            }
        }
        Self { manifest: without_nulls(&manifest), is_pool, gaps }
    }

    /// For a tool that puts these texts in the place of values.
    pub fn with_stand_ins(manifest: &Value, unknown: Option<&str>, secret: &str) -> Self {
        let mut known = manifest.clone();
        if known.is_object()
            && known["kind"].as_str().is_some_and(|kind| kind == secret || Some(kind) == unknown)
        {
            known["kind"] = Value::Null;
        }
        let [unknown, secret] = [unknown, Some(secret)].map(|text| mask_of(manifest, text));
        Self::new(&known, [(&unknown, Gap::Unknown), (&secret, Gap::Secret)])
    }

    pub fn unknown() -> Self {
        Self::new(&Value::Null, [(&true.into(), Gap::Unknown), (&Value::Null, Gap::Secret)])
    }

    /// `None` if the plan does not say.
    pub fn is_pool(&self) -> Option<bool> {
        self.is_pool
    }

    pub fn name(&self) -> Option<&str> {
        let is_placed = !self.gaps.iter().any(|(keys, _)| *keys == ["metadata", "namespace"]);
        self.manifest["metadata"]["name"].as_str().filter(|_| is_placed)
    }

    pub fn has_gaps(&self) -> bool {
        !self.gaps.is_empty()
    }

    /// Those that keep it from being reviewed, in words. A pool's own labels do nothing to it.
    pub fn gaps(&self) -> impl Iterator<Item = String> {
        let matters = |keys: &[String]| match keys {
            [first, second, ..] if first == "metadata" => {
                ["name", "namespace"].contains(&&**second)
            }
            _ => true,
        };
        self.gaps.iter().filter(move |(keys, _)| matters(keys)).map(|(keys, gap)| {
            let field = if keys.is_empty() { "its manifest".into() } else { keys.join(".") };
            match gap {
                Gap::Unknown => format!("{field} is not known until it is applied"),
                Gap::Secret => format!("{field} is masked"),
            }
        })
    }
}

/// A list is covered whole if any of it is.
fn find_covered(mask: &Value, keys: &mut Vec<String>, found: &mut impl FnMut(&[String])) {
    match mask {
        Value::Object(fields) => {
            for (key, mask) in fields {
                keys.push(key.clone());
                find_covered(mask, keys, found);
                keys.pop();
            }
        }
        _ if covers_any(mask) => found(keys),
        _ => {}
    }
}

fn covers_any(mask: &Value) -> bool {
    match mask {
        Value::Object(fields) => fields.values().any(covers_any),
        Value::Array(items) => items.iter().any(covers_any),
        _ => *mask == true,
    }
}

fn mask_of(value: &Value, stand_in: Option<&str>) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), mask_of(value, stand_in))).collect()
        }
        Value::Array(items) => items.iter().map(|item| mask_of(item, stand_in)).collect(),
        _ => (stand_in.is_some() && value.as_str() == stand_in).into(),
    }
}
