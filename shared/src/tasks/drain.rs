//! Taking Nodes out: cordon, empty, and then leave, reboot or shrink.

use super::{
    Afterwards, DrainGoal, Facts, Goal, Message, Stage, Step, Task,
    member::{Member, is_drained, is_marked_by},
    round::Next,
    side::{Side, Size, obstacle_to_giving},
    step::listed,
};
use crate::{
    model::{Host, Pod},
    review::maintenance::{NodeAction, can_be_evicted},
    text::{at_most, count, count_verb},
    time::Seconds,
};
use std::collections::BTreeSet;

const MOST_NODES: usize = 100;
const BETWEEN_EVICTIONS: Seconds = 5;

impl Task {
    pub(super) fn plan_drain(&mut self, mut goal: DrainGoal, facts: &Facts) -> Result<(), String> {
        goal.nodes = BTreeSet::from_iter(goal.nodes).into_iter().collect();
        if !(1..=MOST_NODES).contains(&goal.nodes.len()) {
            return Err(format!("Choose 1 to {MOST_NODES} Nodes."));
        }
        let mut pools = BTreeSet::new();
        for name in &goal.nodes {
            let host = facts.host(name).ok_or(format!("There is no Node {name}."))?;
            if facts.taken.contains(name) {
                return Err(format!("Another task works on {name}. Wait for it, or cancel it."));
            }
            pools.extend(facts.pool_of(name).map(|scene| scene.pool.key()));
            let mut member = Member::new(name, facts.now);
            member.was_cordoned = is_cordoned_by_a_person(host);
            self.members.push(member);
        }
        self.pools = pools.into_iter().collect();
        if goal.then == Afterwards::Shrink {
            self.sides.push(self.side_to_shrink(&goal.nodes, facts)?);
        }
        self.goal = Goal::Drain(goal);
        Ok(())
    }

    fn side_to_shrink(&self, nodes: &[String], facts: &Facts) -> Result<Side, String> {
        let is_one_pool =
            self.pools.len() == 1 && nodes.iter().all(|it| facts.pool_of(it).is_some());
        let scene = facts.pool_of(&nodes[0]).filter(|_| is_one_pool);
        let scene = scene.ok_or("To lower a target, choose Nodes of one pool that you may see.")?;
        let in_racks = (Size::of(&scene).unit > 1).then_some("It can shrink only by whole racks.");
        let too_many =
            (nodes.len() as i64 > scene.pool.spec.target()).then_some("It is too low already.");
        match obstacle_to_giving(&scene).or(in_racks).or(too_many) {
            Some(why) => Err(format!("The target of {} cannot be lowered. {why}", scene.pool.name)),
            None => Ok(Side::new(None, &scene, -(nodes.len() as i64))),
        }
    }

    pub(super) fn revise_drain(&mut self, facts: &Facts) {
        if !matches!(self.goal, Goal::Drain(_)) {
            return;
        }
        for member in self.members.iter_mut().filter(|member| member.stage == Stage::Failed) {
            member.reconsider(facts.host(&member.name), None, facts.now);
        }
        // CKS replaces a Node that has failed or gone, so that is none to give up.
        let leaving = self.names(|it| !matches!(it.stage, Stage::Gone | Stage::SetAside)).len();
        for side in self.sides.iter_mut().filter(|side| side.target == side.start) {
            side.goal = (side.start - leaving as i64).max(0);
        }
    }

    pub(super) fn next_in_drain(&self, goal: &DrainGoal, facts: &Facts) -> Next {
        let due = self.at(Stage::Due);
        if !due.is_empty() {
            return Next::Take(Step::Nodes(NodeAction::Cordon, due));
        }
        // Otherwise an evicted Pod could start again on the next Node of this task.
        if !self.at(Stage::Cordoning).is_empty() {
            return Next::Follow(Message::new("Waiting for the cluster to show the cordon."));
        }
        if let Some(step) = self.release_returned(facts) {
            return Next::Take(step);
        }
        let held = self.at(Stage::Held);
        let hosts = held.iter().filter_map(|name| facts.host(name));
        let (empty, occupied): (Vec<&Host>, Vec<&Host>) = hosts.partition(|host| is_drained(host));

        let room = facts.room_for_reboots().saturating_sub(self.at(Stage::RebootAsked).len());
        let ready = empty.iter().filter(|host| !host.node.is_rebooting()).take(room);
        let ready = names_of(ready.copied());
        if goal.then == Afterwards::Reboot && !ready.is_empty() {
            return Next::Take(Step::Nodes(NodeAction::SafeReboot, ready));
        }
        let to_evict =
            names_of(occupied.iter().copied().filter(|it| it.pods().any(can_be_evicted)));
        if !occupied.is_empty() {
            let evicts = goal.evict && !to_evict.is_empty();
            let status = self.awaited_work(&occupied, evicts);
            return match evicts && facts.now - self.evicted_at >= BETWEEN_EVICTIONS {
                true => Next::Evict(to_evict, status),
                false => Next::Wait(status),
            };
        }
        if let Some(status) = self.reboots_under_way() {
            return Next::Follow(status);
        }
        if !held.is_empty() {
            return Next::Wait(Message::new("Waiting for other reboots in the cluster to end."));
        }
        match self.sides.first() {
            Some(side) => self.next_in_shrink(side, facts),
            None => Next::Finish(Message::new(self.outcome_for_nodes())),
        }
    }

    fn awaited_work(&self, occupied: &[&Host], evicts: bool) -> Message {
        let nodes = listed(&names_of(occupied.iter().copied()));
        let pods = || occupied.iter().flat_map(|host| host.pods()).filter(|pod| is_awaited(pod));
        if let Some(why) = self.held_back.as_ref().filter(|_| evicts) {
            let text = format!("Waiting for a disruption budget to let Pods leave {nodes}.");
            return Message::new(text).with(why);
        }
        let mut text = format!("Waiting for the work on {nodes} to end.");
        if !evicts && pods().any(Pod::never_ends) {
            text += " Some of it never ends by itself: stop it, or start a task that evicts it.";
        }
        let runs = BTreeSet::from_iter(pods().map(Pod::workload));
        Message::new(text).with(at_most(5, runs).join(", "))
    }

    fn next_in_shrink(&self, side: &Side, facts: &Facts) -> Next {
        let out = self.at(Stage::Out);
        let is_active = |host: &Host| host.node.flag("CWActive") == Some(true);
        if side.is_asked() {
            return Next::Follow(Message::new("Waiting for the cluster to show the new target."));
        }
        if side.target != side.goal && out.iter().filter_map(|it| facts.host(it)).any(is_active) {
            return Next::Wait(Message::new("Waiting for CKS to count the Nodes as idle."));
        }
        if side.target != side.goal {
            return Next::Take(Step::Resize(side.resize(side.goal)));
        }
        if side.scene(facts).is_some_and(|scene| Size::of(&scene).present > side.goal) {
            return Next::Wait(Message::new(
                "The target is lowered. Waiting for CKS to remove Nodes.",
            ));
        }
        let mut text = format!("The pool is at its target of {}.", count(side.goal, "Node"));
        if !out.is_empty() {
            text += " CKS picked other idle Nodes to remove.";
        }
        Next::Finish(Message::new(format!("{text} {}", self.outcome_for_nodes())))
    }

    pub(super) fn outcome_for_nodes(&self) -> String {
        let outcomes = [
            (Stage::Out, "Empty, and still cordoned"),
            (Stage::Done, "Back in service"),
            (Stage::Gone, "No longer in the cluster"),
            (Stage::SetAside, "Set aside"),
        ];
        let sentence = |(stage, words)| {
            let nodes = self.at(stage);
            (!nodes.is_empty()).then(|| format!("{words}: {}.", listed(&nodes)))
        };
        Vec::from_iter(outcomes.into_iter().filter_map(sentence)).join(" ")
    }

    pub(super) fn release_returned(&self, facts: &Facts) -> Option<Step> {
        let is_marked = |host: &Host| is_marked_by(&self.id, &host.node);
        let nodes = self.names(|member| {
            member.stage == Stage::Returned && facts.host(&member.name).is_some_and(is_marked)
        });
        (!nodes.is_empty()).then_some(Step::Nodes(NodeAction::Uncordon, nodes))
    }

    pub(super) fn reboots_under_way(&self) -> Option<Message> {
        let out = self.names(|it| (Stage::RebootAsked..=Stage::Releasing).contains(&it.stage));
        let nodes = count_verb(out.len(), "Node", "is", "are");
        let text = format!("{nodes} rebooting: {}.", at_most(4, out.clone()).join(", "));
        (!out.is_empty()).then(|| Message::new(text))
    }
}

fn is_awaited(pod: &Pod) -> bool {
    !pod.is_fixture() && pod.is_missed()
}

fn is_cordoned_by_a_person(host: &Host) -> bool {
    let with_kubectl = host.node.cordoned && host.node.cordon_reason.is_none();
    with_kubectl || host.node.holding("AdminTemporaryFailure").is_some()
}

fn names_of<'a>(hosts: impl Iterator<Item = &'a Host>) -> Vec<String> {
    hosts.map(|host| host.node.name.to_string()).collect()
}
