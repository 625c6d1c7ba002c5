//! What a change starves: runs that could no longer restart, and runs that wait for its Nodes.

use super::{Code, Effect, Impact, labels::labels_of, removal::rack_of_node, version::Version};
use crate::{
    fit::{Capacity, Question, Remembered, Standing},
    model::{
        HIDDEN_WORKLOAD, Host, Node, Pod, Taint, Tier, Waiting, gpus_in, pods_in, without_kind,
    },
    text::{Text, at_most, count, group_by},
    time::Seconds,
};
use serde_json::Value;
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

const MOST_LINES: usize = 12;

/// The whole cluster, with nothing hidden.
pub struct Surroundings<'a> {
    pub hosts: Vec<&'a Host>,
    /// Each as it is, and as the reader may see it.
    pub waiting: Vec<(&'a Waiting, Arc<Waiting>)>,
    /// The Pods whose Nodes are gone.
    pub orphans: &'a [Arc<Pod>],
    /// What waits in Kueue is among those, or there is no Kueue.
    pub knows_queues: bool,
    /// The runs that have lately lost a Node. Any other that is smaller than it was is winding down.
    pub shaken: BTreeMap<&'a str, Remembered<'a>>,
    pub may_name: &'a dyn Fn(&str) -> bool,
    pub now: Seconds,
}

/// The room that a change takes away.
#[derive(Default)]
pub struct Loss {
    /// So many of these Nodes go. CKS picks, so each run is taken to lose those that suit it best.
    leaving: usize,
    among: BTreeSet<Text>,
    /// Nodes as they will be, where their labels or taints change.
    altered: HashMap<Text, Arc<Node>>,
}

impl Loss {
    pub fn of_nodes<'a>(hosts: impl IntoIterator<Item = &'a Host>) -> Self {
        let among = BTreeSet::from_iter(hosts.into_iter().map(|host| host.node.name.clone()));
        Self { leaving: among.len(), among, ..Self::default() }
    }

    /// `hosts` are the pool's. Busy Nodes are left out, since the review says what ends on them.
    pub fn of_edit(hosts: &[&Host], before: &Value, after: &Value, impact: &Impact) -> Self {
        let (old, new) = (Version::of(before), Version::of(after));
        let leaving = if impact.removes_nodes { impact.nodes_now - impact.nodes_after } else { 0 };
        // NVL72 racks go whole.
        let busy =
            hosts.iter().filter(|host| host.is_active() && host.node.nvlink_domain().is_some());
        let busy_racks = BTreeSet::from_iter(busy.filter_map(|host| rack_of_node(&host.node)));
        let can_go = |host: &&&Host| {
            leaving > 0
                && !host.is_active()
                && rack_of_node(&host.node).is_none_or(|it| !busy_racks.contains(it))
        };
        let (old_labels, new_labels) = (labels_of(&old), labels_of(&new));
        let is_added =
            |taint: &&Taint| taint.effect != "PreferNoSchedule" && !old.spec.taints.contains(taint);
        let keeps_labels = old_labels.iter().all(|(key, value)| new_labels.get(key) == Some(value));
        let is_altered = !keeps_labels || new.spec.taints.iter().any(|taint| is_added(&taint));
        let alter = |host: &&Host| {
            let mut node = Node::clone(&host.node);
            node.taints.retain(|taint| !old.spec.taints.contains(taint));
            node.taints.extend(new.spec.taints.iter().cloned());
            node.labels.retain(|(key, _)| {
                !old_labels.contains_key(&**key) && !new_labels.contains_key(&**key)
            });
            node.labels
                .extend(new_labels.iter().map(|(key, value)| ((*key).into(), (*value).into())));
            node.labels.sort();
            (node.name.clone(), node.into())
        };
        Self {
            leaving: leaving.max(0) as usize,
            altered: hosts.iter().filter(|_| is_altered).map(alter).collect(),
            ..Self::of_nodes(hosts.iter().filter(can_go).copied())
        }
    }

    pub fn is_empty(&self) -> bool {
        self.among.is_empty() && self.altered.is_empty()
    }
}

impl Impact {
    pub fn with_starved(mut self, loss: &Loss, surroundings: &Surroundings) -> Self {
        if loss.is_empty() {
            return self;
        }
        let alter = |host: &&Host| {
            let node = loss.altered.get(&host.node.name)?.clone();
            Some((node.name.clone(), Host { node, ..Host::clone(host) }))
        };
        let altered: HashMap<Text, Host> = surroundings.hosts.iter().filter_map(alter).collect();
        let hosts = surroundings.hosts.iter().copied();
        let before = Capacity::of(hosts.clone());
        let after = hosts.clone().map(|host| altered.get(&host.node.name).unwrap_or(host));
        let after = (!altered.is_empty()).then(|| Capacity::of(after));
        let among = hosts.enumerate().filter(|(_, host)| loss.among.contains(&host.node.name));
        let change = Change {
            among: among.map(|(node, _)| node).collect(),
            after: after.as_ref().unwrap_or(&before),
            before: &before,
            loss,
            surroundings,
        };
        for effect in
            change.of_restarts().into_iter().chain(change.of_waiting()).chain(change.of_queues())
        {
            self.needs_confirm |= effect.asks_for_name();
            self = self.with(Some(effect));
        }
        self
    }

    /// For when the rest of the cluster cannot be read.
    pub fn with_starved_unknown(self) -> Self {
        let effect = Effect::warning(Code::Spares, 0).title("What this starves is unknown").detail(
            "The cluster's other Nodes and Pods cannot be read now. A run may need these Nodes to \
             restart on, or be waiting for them.",
        );
        self.with(Some(effect))
    }
}

struct Change<'c, 'a> {
    loss: &'c Loss,
    surroundings: &'c Surroundings<'a>,
    before: &'c Capacity<'c>,
    after: &'c Capacity<'c>,
    among: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Harm {
    /// It lacks Nodes now, and these would have served.
    Starved,
    /// It runs whole, and could not start again at all.
    Unstartable,
    NoSpare,
}

impl Change<'_, '_> {
    /// The Nodes that go, if CKS picks worst for a run that has this room, and is on `own`.
    fn worst(&self, room: &[i64], own: &BTreeSet<usize>) -> Vec<usize> {
        let node = |place: &usize| &self.before.hosts[*place].node;
        let domains = Tier::ALL
            .map(|tier| BTreeSet::from_iter(own.iter().filter_map(|it| node(it).domain(tier))));
        let nearness = |place: &usize| {
            let mut tiers = Tier::ALL.into_iter().zip(&domains);
            Reverse(
                tiers
                    .position(|(tier, own)| {
                        node(place).domain(tier).is_some_and(|it| own.contains(it))
                    })
                    .unwrap_or(usize::MAX),
            )
        };
        let mut going = self.among.clone();
        going
            .sort_by_cached_key(|place| Reverse((room[*place] > 0, nearness(place), room[*place])));
        going.truncate(self.loss.leaving);
        going
    }

    fn harm_to(&self, run: &Standing) -> Option<Harm> {
        if run.groups.is_empty() || self.among.iter().any(|node| run.own.contains(node)) {
            return None;
        }
        let room = self
            .before
            .room(Question { is_gone: &|it| run.makes_way(it), ..Question::now(&run.groups) });
        let going = self.worst(&room, &run.own);
        let is_lost = |failed: &[usize]| {
            !run.could_restart(self.after, &[&going, failed].concat())
                && run.could_restart(self.before, failed)
        };
        if run.lacks_nodes() && is_lost(&[]) {
            return Some(Harm::Starved);
        }
        let is_altered = !self.loss.altered.is_empty();
        if is_altered && is_lost(&[]) {
            return Some(Harm::Unstartable);
        }
        if gpus_in(&run.groups) == 0 || !(is_altered || going.iter().any(|node| room[*node] > 0)) {
            return None;
        }
        // A spare serves only its own rack, so the Node that fails is taken from there.
        let rack = |node: &usize| self.before.hosts[*node].node.nvlink_domain();
        let serving = run.own.iter().filter(|node| room[**node] > 0);
        let failed =
            serving.max_by_key(|node| going.first().is_some_and(|it| rack(it) == rack(node)))?;
        is_lost(&[*failed]).then_some(Harm::NoSpare)
    }

    fn of_restarts(&self) -> Vec<Effect> {
        let Surroundings { shaken, waiting, may_name, .. } = self.surroundings;
        let orphans =
            group_by(self.surroundings.orphans.iter().map(Arc::as_ref), |it| it.workload());
        let present = self.before.runs.iter().chain(orphans.keys()).map(String::as_str);
        let names = BTreeSet::from_iter(present.chain(shaken.keys().copied()));
        let mut harmed: BTreeMap<Harm, Vec<(&str, Standing)>> = BTreeMap::new();
        for name in names {
            let pending = waiting.iter().map(|(run, _)| *run).find(|run| run.name == name);
            let past = shaken.get(name).copied().unwrap_or_default();
            let orphans = orphans.get(name).map_or(&[][..], Vec::as_slice);
            let run = Standing::of(self.before, name, pending, orphans, past);
            if let Some(harm) = self.harm_to(&run) {
                harmed
                    .entry(harm)
                    .or_default()
                    .push((if may_name(name) { name } else { HIDDEN_WORKLOAD }, run));
            }
        }
        let effect = |(harm, mut runs): (Harm, Vec<(&str, Standing)>)| {
            runs.sort_by_key(|(_, run)| Reverse(gpus_in(&run.groups)));
            let first = Some(runs[0].0).filter(|name| *name != HIDDEN_WORKLOAD).map(without_kind);
            let who = match (first, runs.len()) {
                (None, all) => count(all, "run"),
                (Some(name), 1) => name.into(),
                (Some(name), all) => format!("{name} and {}", count(all - 1, "other run")),
            };
            let (code, title, detail) = match harm {
                Harm::Starved => (
                    Code::Starved,
                    "could no longer restart",
                    "Such a run lacks Nodes now, and has room to restart only with those that this \
                     change can take away.",
                ),
                Harm::Unstartable => (
                    Code::Unstartable,
                    "could not start again after stopping",
                    "Too few Nodes would have the labels that such a run selects, and only taints \
                     that it tolerates.",
                ),
                Harm::NoSpare => (
                    Code::Spares,
                    "would have no spare to restart on",
                    "If one of its Nodes fails, such a run then has to wait until CKS brings another.",
                ),
            };
            let line =
                |(name, run): &(&str, Standing)| format!("{name}: {}", count(run.nodes, "Node"));
            let effect = Effect::warning(code, runs.len()).title(format!("{who} {title}"));
            effect.detail(detail).evidence(at_most(MOST_LINES, runs.iter().map(line)))
        };
        harmed.into_iter().map(effect).collect()
    }

    fn of_waiting(&self) -> Option<Effect> {
        let mut hungry = Vec::new();
        for (run, shown) in
            self.surroundings.waiting.iter().filter(|(run, _)| !run.groups.is_empty())
        {
            let question = Question::now(&run.groups);
            let room = self.before.room(question);
            let without = &self.worst(&room, &BTreeSet::new());
            let left = self
                .after
                .room(Question { without, ..question })
                .into_iter()
                .fold(0, i64::saturating_add);
            if left < room.into_iter().fold(0, i64::saturating_add) {
                hungry.push((
                    shown,
                    left,
                    self.after.try_out(Question { without, ..question }).has_room(),
                ));
            }
        }
        let pods = hungry.iter().map(|(run, ..)| pods_in(&run.groups)).fold(0, i64::saturating_add);
        if hungry.iter().all(|(_, left, fits)| *fits && *left >= pods) {
            return None;
        }
        let gpus = hungry.iter().map(|(run, ..)| run.gpus()).fold(0, i64::saturating_add);
        let asked =
            if gpus > 0 { format!("They ask for {}. ", count(gpus, "GPU")) } else { String::new() };
        let lines = hungry.iter().map(|(run, ..)| run.line(self.surroundings.now));
        // A queue's length changes by the minute, and must not void a review each time.
        let effect = Effect::warning(Code::Waiting, 1)
            .title(format!("{} would have used these Nodes", count(hungry.len(), "waiting run")))
            .detail(format!(
                "{asked}What is left has no room for all that waits. The Workloads page says why."
            ))
            .evidence(at_most(MOST_LINES, lines));
        Some(effect)
    }

    fn of_queues(&self) -> Option<Effect> {
        let effect = Effect::info(Code::Waiting, 0)
            .title("What waits in Kueue is unknown")
            .detail("Its Workloads cannot be read, so runs may be waiting there for these Nodes.");
        (!self.surroundings.knows_queues).then_some(effect)
    }
}
