//! Whether a run could start again at its full size.

use super::{
    capacity::{Capacity, Occupant, Question},
    search::Search,
    shortage::{Fit, Reason, Verdict},
};
use crate::{
    model::{Doubt, Group, Pod, Waiting, pods_in},
    text::{count, count_verb, group_by},
};
use std::{collections::BTreeSet, sync::Arc};

/// A run at the largest that it has lately been.
#[derive(Clone, Copy, Default)]
pub struct Remembered<'a> {
    pub nodes: i64,
    /// Empty for one that an earlier release recorded.
    pub groups: &'a [Group],
}

/// A run at its full size, and what it has of that.
pub struct Standing {
    pub groups: Vec<Group>,
    /// How many Nodes that takes.
    pub nodes: i64,
    /// The Nodes that it is on.
    pub own: BTreeSet<usize>,
    /// Its place among the capacity's runs, if it has any Pod there.
    run: Option<usize>,
    /// Its Pods on Nodes that are in service.
    working: i64,
}

impl Standing {
    /// `orphans` are its Pods whose Nodes are gone. They need a place, like those that wait.
    pub fn of(
        capacity: &Capacity,
        name: &str,
        waiting: Option<&Waiting>,
        orphans: &[&Pod],
        past: Remembered,
    ) -> Self {
        let run = capacity.run_named(name);
        let all = capacity.occupants.iter().flatten();
        let members = Vec::from_iter(all.filter(|it| it.run == run && it.pod.is_member()));
        let own = BTreeSet::from_iter(members.iter().map(|it| it.node));
        let placed =
            Vec::from_iter(members.iter().map(|it| (&*capacity.hosts[it.node].node, it.pod)));
        let (mut groups, mut nodes) = (Group::of_placed(&placed), own.len() as i64);
        if pods_in(past.groups) > pods_in(&groups) {
            (groups, nodes) = (past.groups.to_vec(), past.nodes);
        }
        let known = pods_in(&groups);
        let pending =
            waiting.filter(|it| it.has_pods || known == 0).map_or(&[][..], |it| &it.groups);
        let pending =
            &[pending, &Group::merged(orphans.iter().map(|pod| Group::of(pod, 1)))].concat();
        if known == 0 {
            groups = pending.to_vec();
        }
        // A Pod that waits, or that the run says it has, is taken to be like most of the others.
        let per_node = (known / nodes.max(1)).max(1);
        let said = groups.iter().map(|group| group.constraints.run_size).max().unwrap_or(0);
        let unrecorded =
            if past.groups.is_empty() { past.nodes.saturating_mul(per_node) } else { 0 };
        let full = said
            .max(unrecorded)
            .max(pods_in(pending).saturating_add(members.len() as i64))
            .max(known);
        let more = full - pods_in(&groups);
        let is_like =
            |group: &Group| pending.first().is_some_and(|it| it.requests == group.requests);
        match (groups.iter().position(is_like), pending.first()) {
            (None, Some(other)) if more > 0 => groups.push(Group { pods: more, ..other.clone() }),
            (place, _) => {
                groups.get_mut(place.unwrap_or(0)).into_iter().for_each(|it| it.pods += more)
            }
        }
        let working = members.iter().filter(|it| capacity.in_service[it.node]).count() as i64;
        let nodes = nodes + (full - known + per_node - 1) / per_node;
        let mut standing = Self { groups, nodes, own, run, working };
        standing.drop_settled_doubts();
        standing
    }

    /// Whether some of its Pods have no Node that is in service.
    pub fn lacks_nodes(&self) -> bool {
        self.working < pods_in(&self.groups)
    }

    /// A run that has all of its places shows that they suit it, whatever it asks for.
    fn drop_settled_doubts(&mut self) {
        if !self.lacks_nodes() {
            for group in self.groups.iter_mut().filter(|group| group.constraints.doubt.is_some()) {
                Arc::make_mut(&mut group.constraints).doubt.take_if(|doubt| *doubt != Doubt::Slurm);
            }
        }
    }

    /// Its own Pods make way, and for a Slurm job so does each `slurmd` that has none.
    pub fn makes_way(&self, occupant: &Occupant) -> bool {
        let is_slurms = || self.groups.iter().any(|it| it.constraints.doubt == Some(Doubt::Slurm));
        occupant.run == self.run || (occupant.pod.is_resting_slurm() && is_slurms())
    }

    /// Whether nothing that is known stops a restart without these Nodes. It may preempt. A suspect
    /// is no spare, though the run keeps one that it has.
    pub fn could_restart(&self, capacity: &Capacity, without: &[usize]) -> bool {
        let suspects = capacity.suspects.iter().filter(|node| !self.own.contains(node));
        let without = &Vec::from_iter(suspects.chain(without).copied());
        let question =
            Question { groups: &self.groups, is_gone: &|it| self.makes_way(it), without };
        capacity.try_out(question).has_room() || capacity.has_room_by_preempting(question)
    }
}

#[apply(wire!)]
pub struct Restart {
    pub verdict: Verdict,
    /// For a no.
    pub reason: Option<Reason>,
    pub why: String,
    /// The runs that have what it lacks.
    pub blockers: Vec<String>,
    /// Its groups of like Pods, in words.
    pub groups: Vec<String>,
    /// Nodes, at its full size.
    pub needed: i64,
    /// Those that it has, and that could take its Pods again.
    pub healthy: i64,
    /// Others that have room for one of its largest Pods, where its shape allows.
    pub spares: i64,
    /// How many Nodes of its own or with room are left out, because they are likely suspects.
    #[serde(default)]
    pub suspects: i64,
}

impl Restart {
    pub fn of(capacity: &Capacity, standing: &Standing) -> Self {
        let Standing { groups, own, .. } = standing;
        let without = &capacity.suspects;
        let question = Question { groups, is_gone: &|it| standing.makes_way(it), without };
        let unrecorded = || Fit {
            why: "What its Pods asked for was not recorded, and none of them is left.".into(),
            ..Fit::default()
        };
        let with_suspects = Question { without: &[], ..question };
        let mut fit = if groups.is_empty() { unrecorded() } else { capacity.fit(with_suspects) };
        if fit.verdict == Verdict::Yes && !without.is_empty() {
            fit = capacity.fit(question);
            if fit.verdict == Verdict::No && fit.reason != Some(Reason::Preemption) {
                fit.why = "It has room only with a Node that is likely to be killing runs.".into();
            }
        }
        let (mut healthy, mut spares) = (0, 0);
        if let Some(search) = Search::new(capacity, question).filter(|_| !groups.is_empty()) {
            let serves =
                |node: &&usize| (0..groups.len()).any(|it| search.sure_room(it, **node) > 0);
            healthy = own.iter().filter(serves).count();
            let with_room = (0..capacity.hosts.len()).filter(|node| search.sure_room(0, *node) > 0);
            let in_domain = |nodes: Vec<usize>| {
                let kept = nodes.iter().filter(|node| own.contains(node)).count();
                (kept, nodes.len() - kept)
            };
            let domains = group_by(with_room, |node| search.domains_of(0, *node)[0]).into_values();
            spares = domains.map(in_domain).max().map_or(0, |(_, spares)| spares);
        }
        let with_all = Search::new(capacity, with_suspects);
        let would_serve = |node: &&usize| {
            with_all.as_ref().is_some_and(|it| !groups.is_empty() && it.sure_room(0, **node) > 0)
        };
        Self {
            suspects: without.iter().filter(would_serve).count() as i64,
            verdict: fit.verdict,
            reason: fit.reason,
            why: fit.why,
            blockers: fit.blockers,
            groups: groups.iter().map(Group::in_words).collect(),
            needed: standing.nodes,
            healthy: healthy as i64,
            spares: spares as i64,
        }
    }

    pub fn title(&self) -> &'static str {
        match (self.verdict, self.reason) {
            (Verdict::Yes, _) => "There are enough healthy Nodes to restart it now",
            (Verdict::No, Some(Reason::Preemption)) => "It can restart only by preempting others",
            (Verdict::No, _) => "It cannot restart at full size",
            (Verdict::Unknown, _) => "Pooldeck cannot tell whether it can restart",
        }
    }

    pub fn figures(&self) -> String {
        let has =
            format!("It needs {} and has {} in service.", count(self.needed, "Node"), self.healthy);
        let has = match self.suspects {
            0 => has,
            some => {
                format!("{has} {} not counted.", count_verb(some, "likely suspect", "is", "are"))
            }
        };
        if self.verdict == Verdict::Yes && self.healthy + self.spares < self.needed {
            return format!(
                "{has} It has room only if all of its Pods are placed anew, as in another rack."
            );
        }
        format!("{has} {} room for it.", count_verb(self.spares, "spare Node", "has", "have"))
    }
}
