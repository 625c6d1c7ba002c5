//! The plan for a set of files, as `pooldeck plan` prints it and a pull request carries it.

mod markdown;
mod terminal;

pub(crate) use markdown::{code, quoted};

use crate::{
    api::{Plan, PlanAction},
    model::Level,
    repository::Located,
    review::{AtStake, Code, Cost, Effect, Impact},
    text::{at_most, count, count_verb, dollars, thousands},
    time::{Seconds, timestamp},
};
use serde_json::{Value, json};

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub cluster: String,
    pub read_at: Seconds,
    pub pools: Vec<Entry>,
    /// Pools and files that have no plan.
    pub errors: Vec<String>,
    /// Changes that may be a pool's, and that a tool's plan does not show. Each trips a limit.
    pub unknown: Vec<String>,
    /// What else in a tool's plan has no review.
    pub unchecked: Vec<String>,
    pub limits: Limits,
    /// Pooldeck will write it to the cluster, and not a GitOps tool.
    pub is_direct: bool,
    /// For a change that gives Git the cluster's values: what the next sync does without it.
    pub prevented: Option<Impact>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub plan: Plan,
    pub file: String,
    pub warnings: Vec<Located>,
    /// It is the delete of a pool that is then made again.
    pub replaces: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub fails_on_ended_work: bool,
    /// In dollars, for all pools together.
    pub most_monthly_increase: Option<f64>,
}

impl Entry {
    pub fn new(plan: Plan, file: impl Into<String>, warnings: Vec<Located>) -> Self {
        Self { plan, file: file.into(), warnings, replaces: false }
    }

    pub fn changes(&self) -> bool {
        self.plan.action != PlanAction::None
    }

    /// It leaves the repository, and stays in the cluster.
    fn is_kept(&self) -> bool {
        self.plan.impact.has(Code::Kept)
    }

    /// Its file gets the cluster's values.
    fn is_adopted(&self) -> bool {
        self.plan.impact.has(Code::Adopted)
    }

    fn title(&self) -> String {
        let Plan { name, namespace, .. } = &self.plan;
        namespace.as_ref().map_or(name.clone(), |namespace| format!("{namespace}/{name}"))
    }

    fn verb(&self) -> &'static str {
        match self.plan.action {
            PlanAction::Create => "create",
            PlanAction::Update => "update",
            PlanAction::Delete if self.replaces => "delete, to replace it",
            PlanAction::Delete => "delete",
            PlanAction::None if self.is_kept() => "kept",
            PlanAction::None if self.is_adopted() => "in Git only",
            PlanAction::None => "no change",
        }
    }

    /// Nodes, GPUs and the monthly cost.
    fn figures(&self) -> [String; 3] {
        let impact = &self.plan.impact;
        let nodes = match (impact.nodes_now, impact.nodes_after) {
            _ if !self.changes() => "no change".into(),
            (now, after) if now == after => now.to_string(),
            (now, after) => format!("{now} → {after}"),
        };
        let gpus = match impact.gpus {
            None => "unknown".into(),
            Some(0) => "no change".into(),
            Some(fewer @ ..0) => format!("−{}", thousands(fewer.unsigned_abs())),
            Some(more) => format!("+{}", thousands(more.unsigned_abs())),
        };
        [nodes, gpus, Cost::of([impact]).figure()]
    }
}

impl Report {
    pub fn new(cluster: impl Into<String>, read_at: Seconds) -> Self {
        Self { cluster: cluster.into(), read_at, ..Self::default() }
    }

    pub fn changes(&self) -> impl Iterator<Item = &Entry> {
        self.pools.iter().filter(|entry| entry.changes())
    }

    fn impacts(&self) -> impl Iterator<Item = &Impact> {
        self.changes().map(|entry| &entry.plan.impact)
    }

    /// Those that there is something to say about, the worst first.
    fn noteworthy(&self) -> Vec<&Entry> {
        let has_news = |entry: &&Entry| {
            entry.changes()
                || entry.plan.impact.has(Code::SyncReset)
                || entry.is_kept()
                || entry.is_adopted()
        };
        let mut entries: Vec<&Entry> = self.pools.iter().filter(has_news).collect();
        entries.sort_by_key(|entry| {
            (!entry.replaces, entry.plan.impact.spares_all_work(), !entry.changes())
        });
        entries
    }

    /// Without what holds only for a write past the repository, unless this is one, and without
    /// what is said once for all pools.
    fn effects_of<'a>(&self, entry: &'a Entry) -> Vec<&'a Effect> {
        let is_shown = |effect: &&Effect| match effect.code {
            Code::Managed | Code::TakenOver => self.is_direct,
            Code::Unchecked => false,
            _ => true,
        };
        entry.plan.impact.effects.iter().filter(is_shown).collect()
    }

    /// A sentence for each limit that the plan goes past. What is unknown goes past a limit.
    pub fn tripped_limits(&self) -> Vec<String> {
        let names = |wanted: fn(&Impact) -> bool| {
            let entries = self.changes().filter(|entry| wanted(&entry.plan.impact));
            at_most(10, entries.map(Entry::title)).join(", ")
        };
        let mut tripped = self.unknown.clone();
        let harmed = names(|impact| !impact.spares_all_work());
        if self.limits.fails_on_ended_work && !harmed.is_empty() {
            tripped.push(format!("Work can end in {harmed}, and --fail-on ends-work is set."));
        }
        let Some(most) = self.limits.most_monthly_increase else { return tripped };
        let unpriced = names(|impact| impact.commits.is_some_and(|added| added.monthly.is_none()));
        if !unpriced.is_empty() {
            tripped.push(format!(
                "The price of {unpriced} is unknown, so it cannot be checked against the limit of \
                 {} a month.",
                dollars(most)
            ));
        }
        // A shrink can stall for weeks, so what it saves is not set against a growth.
        let added: f64 = self.impacts().filter_map(|impact| impact.commits?.monthly).sum();
        if added > most {
            let (added, most) = (dollars(added), dollars(most));
            tripped.push(format!("This can add {added} a month, and the limit is {most}."));
        }
        tripped
    }

    /// Why the pools that grow are too much together, though each alone is within its user's cap.
    pub fn over_cap_together(&self) -> Option<String> {
        let room = self
            .impacts()
            .filter(|impact| impact.refusal.is_none())
            .find_map(|impact| impact.room)?;
        let added: Vec<f64> = self.impacts().filter_map(|impact| impact.commits?.monthly).collect();
        let total: f64 = added.iter().sum();
        (added.len() > 1 && total > room).then(|| {
            let (total, room) = (dollars(total), dollars(room));
            format!("Together these pools can add {total} a month, and your limit leaves {room}.")
        })
    }

    /// "Can end JobSet/atlas in ml, stalls 6 above target, +$575k a month". `name` sets off each
    /// text that comes from the cluster.
    pub fn verdict(&self, name: fn(&str) -> String) -> String {
        let unchecked = (!self.unchecked.is_empty()).then(|| {
            format!("{} unchecked", count_verb(self.unchecked.len(), "resource", "is", "are"))
        });
        let sentences = [self.replaced(name), Some(self.verdict_of_pools(name)), unchecked];
        Vec::from_iter(sentences.into_iter().flatten()).join(". ")
    }

    /// A tool shows a replace as a small change, so this is said before all else.
    fn replaced(&self, name: fn(&str) -> String) -> Option<String> {
        let replaced = self.changes().filter(|entry| entry.replaces);
        let names = at_most(10, replaced.map(|entry| name(&entry.title()))).join(", ");
        (!names.is_empty()).then(|| format!("Replaces {names}, which deletes every Node first"))
    }

    fn verdict_of_pools(&self, name: fn(&str) -> String) -> String {
        if !self.errors.is_empty() {
            return format!("Not planned in full: {}", count(self.errors.len(), "error"));
        }
        if !self.unknown.is_empty() {
            let work = AtStake::of(self.impacts());
            let known = if work.is_harmless() { String::new() } else { work.headline(name) + ". " };
            let unknown = count_verb(self.unknown.len(), "change", "is", "are");
            return format!("{known}Not planned in full: {unknown} unknown");
        }
        let kept = self.pools.iter().filter(|entry| entry.is_kept()).count();
        let kept =
            (kept > 0).then(|| format!("keeps {} out of Git, still billed", count(kept, "pool")));
        if self.changes().next().is_none() {
            if self.pools.iter().any(Entry::is_adopted) {
                return self.verdict_of_adoption(name);
            }
            if !self.unchecked.is_empty() {
                return "No change of a pool is in sight".into();
            }
            return kept
                .map_or("No pool changes".into(), |kept| format!("Deletes nothing, {kept}"));
        }
        let effects = Vec::from_iter(self.impacts().flat_map(|impact| &impact.effects)).into_iter();
        let work = AtStake::of(self.impacts());
        let mut parts = vec![work.headline(name)];
        let is_deleted =
            |entry: &&Entry| entry.plan.action == PlanAction::Delete && !entry.replaces;
        let deleted = self.changes().filter(is_deleted).count();
        if deleted > 0 {
            parts.push(format!("deletes {}", count(deleted, "pool")));
        }
        parts.extend(kept);
        let starved = [
            (Code::Spares, "takes a run's last spare"),
            (Code::Waiting, "takes Nodes from waiting runs"),
        ];
        let does = |code: &Code| effects.clone().any(|each| each.code == *code && each.extent > 0);
        parts.extend(
            starved.iter().filter(|(code, _)| does(code)).map(|(_, words)| words.to_string()),
        );
        let stalls = effects.filter(|each| each.code == Code::Stall && each.level != Level::Info);
        match stalls.map(|stall| stall.extent).sum::<i64>() {
            0 => {}
            stalled => parts.push(format!("stalls {stalled} above target")),
        }
        parts.push(Cost::of(self.impacts()).in_words());
        parts.join(", ")
    }

    fn verdict_of_adoption(&self, name: fn(&str) -> String) -> String {
        let Some(sync) = &self.prevented else { return "Changes only Git".into() };
        let work = AtStake::of([sync]);
        let harm =
            if work.is_harmless() { "would change the pool".into() } else { work.in_words(name) };
        format!("Changes only Git, and prevents a sync that {harm}")
    }

    /// What holds for the whole plan.
    fn footnotes(&self, name: fn(&str) -> String) -> Vec<String> {
        let mut notes = Vec::new();
        // A pool that is made again cannot be tried while the old one is there.
        let is_made_again = |entry: &Entry| {
            self.pools.iter().any(|old| old.replaces && old.title() == entry.title())
        };
        if self
            .changes()
            .any(|entry| entry.plan.impact.has(Code::Unchecked) && !is_made_again(entry))
        {
            let note = "The API server has not checked this change: it does that only for someone who is \
                 allowed to make it.";
            notes.push(note.into());
        }
        let unchanged = self.pools.len() - self.changes().count();
        let unchanged = if unchanged > 0 {
            format!("{} unchanged. ", count(unchanged, "pool"))
        } else {
            "".into()
        };
        notes.push(format!(
            "{unchanged}The cluster {} was read at {}. Costs are estimates.",
            name(&self.cluster),
            timestamp(self.read_at)
        ));
        notes
    }

    pub fn json(&self) -> Value {
        let pool = |Entry { plan, file, warnings, replaces }: &Entry| {
            json!({
                "name": plan.name,
                "namespace": plan.namespace,
                "file": file,
                "action": plan.action,
                "replaces": replaces,
                "impact": plan.impact,
                "diff": plan.diff,
                "findings": warnings,
            })
        };
        json!({
            "cluster": self.cluster,
            "readAt": timestamp(self.read_at),
            "verdict": self.verdict(str::to_owned),
            "pools": self.pools.iter().map(pool).collect::<Vec<_>>(),
            "errors": self.errors,
            "unchecked": self.unchecked,
            "trippedLimits": self.tripped_limits(),
        })
    }
}
