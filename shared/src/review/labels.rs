//! Changes of `nodeLabels`. Kubernetes deletes a DaemonSet's Pod from a Node that no longer matches
//! its selector, and leaves other Pods running.

use super::{Code, Effect, Needs, ReviewScene, Tenant, unknown_pods, version::Version};
use crate::{
    cks,
    model::{Level, Node},
    text::{count, count_verb},
};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// The labels that the pool gives its Nodes, before and after.
struct Relabelling<'a> {
    before: BTreeMap<&'a str, &'a str>,
    after: BTreeMap<&'a str, &'a str>,
    changed: BTreeSet<&'a str>,
}

impl<'a> Relabelling<'a> {
    fn of(scene: &ReviewScene, old: &Version<'a>, new: &Version<'a>) -> Self {
        let before = labels_of(old);
        let after = labels_of(new);
        let keys = before.keys().chain(after.keys()).copied();
        let is_changed = |key: &&str| {
            let wanted = after.get(key).copied();
            let is_held_back = scene.nodes_held_back().any(|node| node.label(key) != wanted);
            before.get(key).copied() != wanted || is_held_back
        };
        let changed = keys.filter(is_changed).collect();
        Self { before, after, changed }
    }

    fn only_adds(&self) -> bool {
        self.changed.iter().all(|key| !self.before.contains_key(key))
    }

    fn keys(&self) -> String {
        Vec::from_iter(self.changed.iter().copied()).join(", ")
    }

    /// Whether a Pod with these needs stops matching this Node; `None` if its needs are unknown.
    fn unseats(&self, needs: &Needs, node: &Node) -> Option<bool> {
        let Needs::Known(terms) = needs else { return None };
        if !self.changed.iter().any(|key| terms.mention(key)) {
            return Some(false);
        }
        // Whether a removal reaches existing Nodes is not documented, so both have to match.
        let if_kept = |key: &str| self.after.get(key).copied().or(node.label(key));
        let if_removed = |key: &str| {
            let is_removed = self.before.contains_key(key) && !self.after.contains_key(key);
            if is_removed { None } else { if_kept(key) }
        };
        Some(!(terms.are_met(if_kept) && terms.are_met(if_removed)))
    }
}

/// The keys of the Nodes' labels that an edit adds, changes or removes.
pub fn relabelled(before: &Value, after: &Value) -> Vec<String> {
    let [old, new] = [before, after].map(|side| labels_of(&Version::of(side)));
    let keys = BTreeSet::from_iter(old.keys().chain(new.keys()).copied());
    keys.into_iter().filter(|key| old.get(key) != new.get(key)).map(String::from).collect()
}

/// CKS drops the keys that are its own.
pub(super) fn labels_of<'a>(version: &Version<'a>) -> BTreeMap<&'a str, &'a str> {
    let written = version.field("nodeLabels").as_object().into_iter().flatten();
    written
        .filter(|(key, _)| !cks::is_reserved_key(key))
        .filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
        .collect()
}

pub fn effects(scene: &ReviewScene, old: &Version, new: &Version) -> Vec<Effect> {
    let relabelling = Relabelling::of(scene, old, new);
    if relabelling.changed.is_empty() || scene.is_surely_empty() {
        return Vec::new();
    }
    let mut deleted = Vec::new();
    let mut unplaceable = Vec::new();
    for machine in &scene.machines {
        for tenant in &machine.tenants {
            let pod = &tenant.pod;
            match relabelling.unseats(&tenant.needs, &machine.node) {
                Some(true) if pod.is_daemon() => deleted.push(tenant),
                None if pod.is_daemon() && pod.is_work() => deleted.push(tenant),
                Some(true) if pod.is_work() => unplaceable.push(tenant),
                _ => {}
            }
        }
    }
    let mut effects = Vec::from_iter(deletions(&relabelling, deleted));
    effects.extend(later_trouble(&relabelling, &unplaceable));
    if !scene.is_complete() {
        effects.push(unseen_daemons(scene, &relabelling));
    }
    effects
}

fn deletions(relabelling: &Relabelling, mut deleted: Vec<&Tenant>) -> Option<Effect> {
    deleted.sort_by_key(|tenant| !tenant.pod.is_work());
    let ends_work = deleted.first()?.pod.is_work();
    let is_certain = deleted.iter().all(|tenant| tenant.needs != Needs::Unknown);
    let pods = count(deleted.len(), "DaemonSet Pod");
    let doubt = if is_certain { "" } else { " Pooldeck could not read what some of these select." };
    let level = if ends_work { Level::Critical } else { Level::Warning };
    let effect = Effect::new(Code::Selector, level, deleted.len())
        .title(format!("Changing {} can end {pods}", relabelling.keys()))
        .detail(format!(
            "Labels reach existing Nodes at once, and Kubernetes deletes a DaemonSet's Pod from a \
             Node that no longer matches its selector.{doubt}"
        ))
        .naming_workloads(&deleted);
    Some(effect)
}

fn later_trouble(relabelling: &Relabelling, unplaceable: &[&Tenant]) -> Option<Effect> {
    if unplaceable.is_empty() {
        return None;
    }
    let pods = count_verb(unplaceable.len(), "Pod", "selects", "select");
    let effect = Effect::warning(Code::Unplaceable, unplaceable.len())
        .title(format!("{pods} on {}", relabelling.keys()))
        .detail("They keep running, but a Pod that replaces one of them will not fit these Nodes.")
        .naming_workloads(unplaceable);
    Some(effect)
}

fn unseen_daemons(scene: &ReviewScene, relabelling: &Relabelling) -> Effect {
    let effect = unknown_pods(scene.present());
    if !relabelling.only_adds() {
        return effect;
    }
    // Only the rare DaemonSet that shuns a label minds a new one. That is a reason for caution,
    // and not for refusing every label to someone who may not list Pods.
    Effect { level: Level::Warning, workloads: None, ..effect }.detail(
        "Pooldeck cannot see all of the Nodes and Pods as they are now. A new label ends a \
         DaemonSet's Pods only if its affinity rules that label out.",
    )
}
