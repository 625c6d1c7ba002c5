//! Where a pool's spec in the cluster is not what its file in Git says.

use super::has_arrived;
use crate::{
    api::{Drift, DriftedField, Edit},
    manifest::{self, Path, change_in_words, clean, differences, synced, withheld::hide},
    repository::{InGit, PoolChange},
};
use serde_json::Value;

/// The two sides of a pool, as one reader may see them.
pub struct Sides {
    file: String,
    uid: String,
    /// Those that a sync would change. A target that moves by itself is not among them.
    fields: Vec<Path>,
    in_git: Value,
    in_cluster: Value,
}

impl Sides {
    /// `live` is the pool as the API server has it.
    pub fn of(git: &InGit, live: &Value, hides_free_text: bool) -> Self {
        let after_sync = synced(&git.manifest, Some(&git.manifest), live).manifest;
        let in_cluster = clean(live);
        let mut fields = differences(&in_cluster, &after_sync);
        fields.retain(|field| field.starts_with(&Path::parse("spec")));
        let mut in_git = in_cluster.clone();
        for field in &fields {
            field.set(&mut in_git, field.get(&after_sync).cloned());
        }
        let shown = |side: Value| if hides_free_text { hide(&side, &Value::Null) } else { side };
        Self {
            file: git.file.clone(),
            uid: live["metadata"]["uid"].as_str().unwrap_or_default().into(),
            fields,
            in_git: shown(in_git),
            in_cluster: shown(in_cluster),
        }
    }

    fn values_of(&self, field: &Path) -> [Value; 2] {
        [&self.in_git, &self.in_cluster].map(|side| field.get(side).cloned().unwrap_or_default())
    }

    /// `None` where they agree.
    pub fn drift(&self) -> Option<Drift> {
        let drifted = |field: &Path| {
            let [in_git, in_cluster] = self.values_of(field);
            DriftedField { field: field.to_string(), in_git, in_cluster }
        };
        let [base, yaml] = [&self.in_git, &self.in_cluster].map(manifest::write);
        (!self.fields.is_empty()).then(|| Drift {
            file: self.file.clone(),
            fields: self.fields.iter().map(drifted).collect(),
            edit: Edit::new(base, yaml, &self.uid),
            takes_back: None,
            next_sync: None,
        })
    }

    /// Whether the next sync brings this edit to the cluster.
    pub fn awaits(&self, wish: &Value) -> bool {
        // The wish for a new pool is a whole manifest.
        let is_edit = wish.get("kind").is_none();
        is_edit && has_arrived(wish, &self.in_git) && !has_arrived(wish, &self.in_cluster)
    }

    /// What the change does to the file, where it writes the cluster's value:
    /// `spec.targetNodes: 1 → 4`.
    pub fn adopted_by(&self, change: &PoolChange) -> Vec<String> {
        let asked = change.fields();
        let is_adopted = |field: &&Path| {
            asked.contains(field) && field.get(&change.after) == field.get(&self.in_cluster)
        };
        let line = |field: &Path| {
            let [in_git, in_cluster] = self.values_of(field);
            change_in_words(field, &in_git, &in_cluster)
        };
        self.fields.iter().filter(is_adopted).map(line).collect()
    }

    /// What a sync does besides the change: `spec.targetNodes: 4 → 1`.
    pub fn changes_beside(&self, change: &PoolChange) -> Vec<String> {
        let asked = change.fields();
        let line = |field: &Path| {
            let [in_git, in_cluster] = self.values_of(field);
            change_in_words(field, &in_cluster, &in_git)
        };
        self.fields.iter().filter(|field| !asked.contains(field)).map(line).collect()
    }
}

impl Drift {
    /// What happens next, and the way out.
    pub fn advice(&self) -> String {
        let mut text = format!("The next sync of {} gives the pool the values in Git. ", self.file);
        if self.next_sync.is_none() {
            text += "It could not be reviewed, so it may end work. ";
        }
        text += "If the cluster's values are the right ones, propose them before then.";
        if let Some(number) = self.takes_back {
            text += &format!(" That would take back #{number}, which is merged.");
        }
        text
    }
}
