//! As much of a pool as the record follows, and a step from one such state to the next.

use super::writer::{TARGET, is_autoscalers};
use crate::{
    manifest::{Path, differences, writer_of},
    model::{OWN_WRITER, Pool, Spec},
    time::Seconds,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// It is a part of a track, and so a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PoolState {
    pub(super) uid: String,
    pub(super) is_deleting: bool,
    pub(super) manifest: Value,
    /// Its `resourceVersion` and `generation`. 0 where they are not known.
    #[serde(default)]
    pub(super) version: u64,
    #[serde(default)]
    pub(super) generation: i64,
    /// Its `managedFields`.
    #[serde(skip)]
    pub(super) owners: Value,
}

impl PoolState {
    pub fn new(pool: &Pool, version: u64, manifest: &Value, owners: &Value) -> Self {
        Self {
            uid: pool.uid.clone(),
            is_deleting: pool.deleting,
            manifest: manifest.clone(),
            version,
            generation: pool.generation,
            owners: owners.clone(),
        }
    }

    pub(super) fn target(&self) -> i64 {
        if self.is_deleting { 0 } else { Spec::of(&self.manifest).target() }
    }

    /// If the step to `after` can remove Nodes: whether it takes busy ones too.
    pub(super) fn removal_by(&self, after: Option<&Self>) -> Option<bool> {
        if self.is_deleting {
            return None;
        }
        let Some(after) = after.filter(|it| it.uid == self.uid && !it.is_deleting) else {
            return Some(true);
        };
        let [old, new] = [self, after].map(|state| Spec::of(&state.manifest));
        let most = |spec: &Spec| match spec.autoscaling {
            true => spec.target().min(spec.max_nodes),
            false => spec.target(),
        };
        let takes_busy = |spec: &Spec| spec.prefer_idle || spec.autoscaling;
        let removes = most(&new) < most(&old) || (takes_busy(&new) && !takes_busy(&old));
        removes.then(|| takes_busy(&new))
    }

    /// The generation shows a spec that has been changed and put back.
    pub fn differs_from(&self, other: &Self) -> bool {
        (&self.uid, self.is_deleting, self.generation, &self.manifest)
            != (&other.uid, other.is_deleting, other.generation, &other.manifest)
    }

    /// How it would be had only the autoscaler's move not been made, if others wrote the rest.
    pub(super) fn before_autoscalers_move(&self, earlier: &Self) -> Option<Self> {
        let target = Path::parse(TARGET);
        let (moved, rest): (Vec<_>, Vec<_>) = differences(&earlier.manifest, &self.manifest)
            .into_iter()
            .partition(|it| *it == target);
        let writer = writer_of(&self.owners, &moved)?;
        let is_anothers = |field: &Path| {
            let other = writer_of(&self.owners, std::slice::from_ref(field));
            other.is_some_and(|other| other != writer && other != OWN_WRITER)
        };
        let is_mixed = !rest.is_empty() && rest.iter().all(is_anothers);
        let was_autoscaled = Spec::of(&earlier.manifest).autoscaling;
        if !(is_mixed && was_autoscaled && is_autoscalers(Some(&writer), &moved, &self.manifest)) {
            return None;
        }
        let mut state = self.clone();
        target.set(&mut state.manifest, target.get(&earlier.manifest).cloned());
        Some(state)
    }
}

/// What a watch saw of one pool. `before` is `None` for a new one, and `after` for a deleted one.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Transition {
    pub id: String,
    pub at: Seconds,
    /// A list found it, so it may be many writes.
    pub unseen: bool,
    pub before: Option<PoolState>,
    pub after: Option<PoolState>,
}

pub(super) fn manifest_of(state: &Option<PoolState>) -> &Value {
    state.as_ref().map_or(&Value::Null, |state| &state.manifest)
}

impl Transition {
    pub fn pool(&self) -> &PoolState {
        self.after.as_ref().or(self.before.as_ref()).expect("a step has a pool on one side")
    }
}
