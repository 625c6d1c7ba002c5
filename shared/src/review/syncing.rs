//! What holds for a change that a sync of a repository makes, and not for a direct write.

use super::{AtStake, Code, Cost, Effect, HOURS_PER_MONTH, Impact};
use crate::{
    model::Level,
    text::{count, count_verb, rounded_dollars, unique},
};

impl Impact {
    /// For a pool that leaves its repository, and that `mark` keeps from being pruned. `deletion`
    /// is what deleting it would do.
    pub fn of_kept_pool(deletion: &Self, mark: &str) -> Self {
        let nodes = deletion.nodes_now;
        let monthly = deletion.hourly.map(|hourly| hourly.abs() * HOURS_PER_MONTH);
        let monthly = monthly.filter(|monthly| *monthly > 0.0).map(rounded_dollars);
        let cost = monthly.map(|cost| format!(", at {cost} a month")).unwrap_or_default();
        let effect = Effect::warning(Code::Kept, nodes)
            .title("The sync keeps this pool, and it is still billed")
            .detail(format!(
                "The pool has a mark that forbids pruning it, so its {}{cost}. To delete it, \
                 remove the mark first, and let that sync.",
                count_verb(nodes, "Node", "stays", "stay")
            ))
            .evidence(vec![mark.into()]);
        let impact = Self::of_effects(vec![effect]);
        Self { nodes_now: nodes, nodes_after: nodes, gpus: Some(0), hourly: Some(0.0), ..impact }
    }

    /// Adds the changes that come with the file, though nobody asked for them now.
    pub fn with_drift(self, changes: Vec<String>) -> Self {
        if changes.is_empty() {
            return self;
        }
        let fields = count(changes.len(), "other field");
        let effect = Effect::warning(Code::Drift, changes.len())
            .title(format!("The sync also changes {fields}, where Git and the cluster differ"))
            .detail(
                "A sync applies the whole file, and this review counts all of it. To keep the \
                 cluster's values, propose them first, from the pool's page.",
            )
            .evidence(changes);
        self.with(Some(effect))
    }

    /// For a change that gives the file the cluster's values. `changes` are those in the file.
    pub fn with_adoption(mut self, changes: Vec<String>) -> Self {
        if self.nodes_now == self.nodes_after {
            self.gpus.get_or_insert(0);
        }
        let effect = Effect::info(Code::Adopted, changes.len())
            .title(format!("Git gets the cluster's value of {}", count(changes.len(), "field")))
            .detail("The cluster has this already, so a sync will leave it alone.")
            .evidence(changes);
        self.with(Some(effect))
    }

    /// Adds what the next `sync` does unless the change is merged before it.
    pub fn with_prevented(self, sync: &Self) -> Self {
        let (now, after) = (sync.nodes_now, sync.nodes_after);
        let title = if now == after {
            "Without this, the next sync gives the pool the file's old values".into()
        } else {
            let after = count(after, "Node");
            format!("Without this, the next sync takes the pool from {now} to {after}")
        };
        let work = AtStake::of([sync]);
        let work = if work.runs.is_empty() {
            work.in_words(str::to_owned)
        } else {
            "can end the work below".into()
        };
        let cost = Cost::of([sync]).in_words();
        let effect = Effect::info(Code::Prevented, 1)
            .title(title)
            .detail(format!("That sync {work} ({cost}). Only a merge before then prevents it."))
            .evidence(sync.work_at_stake());
        self.with(Some(effect))
    }

    /// The lines that name the work that it can end.
    pub fn work_at_stake(&self) -> Vec<String> {
        let naming = self.effects.iter().filter(|effect| !effect.runs.is_empty());
        unique(naming.flat_map(|effect| &effect.evidence).cloned())
    }

    /// Adds the fields that a patch or a template sets on the way to the cluster.
    pub fn with_unrendered(self, fields: Vec<String>) -> Self {
        if fields.is_empty() {
            return self;
        }
        let effect = Effect::warning(Code::UnknownField, fields.len())
            .title(format!("What the sync does to {} is unknown", count(fields.len(), "field")))
            .detail(
                "A patch or a template sets the value, and this review assumes that it stays as \
                 it is. To be sure, render the files and give them to pooldeck plan.",
            )
            .evidence(fields);
        Self { caution: true, ..self }.with(Some(effect))
    }

    /// For a file that a sync is about to apply, with a target below the one that the autoscaler
    /// has set since. `reset` is what writing that target would do.
    pub fn with_harm_of_reset(self, reset: Self) -> Self {
        let is_harm = |effect: &Effect| match effect.code {
            Code::Autoscaler => false,
            Code::UnknownPods => true,
            _ => effect.level == Level::Critical,
        };
        let of_sync = |effect: Effect| Effect {
            code: Code::SyncReset,
            level: Level::Critical,
            title: format!("When the sync resets the target: {}", effect.title),
            ..effect
        };
        let harms = reset.effects.into_iter().filter(is_harm).map(of_sync);
        harms.fold(self, |impact, harm| impact.with(Some(harm)))
    }

    /// For `pooldeck apply`, which leaves the autoscaler's target alone.
    pub fn leave_out_harm_of_reset(&mut self) {
        self.effects.retain(|it| !(it.code == Code::SyncReset && it.level == Level::Critical));
    }

    /// Without what holds only for a write past the repository.
    pub fn without_direct_effects(mut self) -> Self {
        self.effects.retain(|effect| !matches!(effect.code, Code::Managed | Code::TakenOver));
        self
    }

    /// For a harmful change of a protected pool.
    pub fn with_protection(self, pool: &str) -> Self {
        let effect = Effect::warning(Code::Protected, 1)
            .title(format!("{pool} is protected in Pooldeck's settings"))
            .detail(
                "Pooldeck would refuse to write this change, since it removes Nodes or can end \
                 work. That does not stop a merge, so whoever merges it decides.",
            );
        self.with(Some(effect))
    }
}
