//! Rolling a staged configuration out: a canary, a soak, and then Nodes as they fall idle.
//!
//! A Node is cordoned first, and rebooted only if it is empty after that. So no job can slip onto
//! it in between, and no reboot ever waits for one.

use super::{
    Facts, Goal, Message, RolloutGoal, Stage, Step, Task,
    member::{Member, is_marked_by},
    round::Next,
    step::listed,
    task::Staged,
};
use crate::{
    cks::{REBOOTS_FOR_SUPPORT, state},
    model::{Cwic, Host, Pod, Scene, rollout::is_outdated},
    review::maintenance::NodeAction,
    tasks::lineup::{Candidate, Lineup},
    text::{at_most, count, count_verb},
    time::{DAY, MINUTE, Seconds, span},
};
use std::collections::BTreeSet;

const LONGEST_SOAK: Seconds = 7 * DAY;

/// The runs that keep it from being empty. A service of CoreWeave's is among them, though no work.
fn occupants(host: &Host) -> BTreeSet<String> {
    host.pods().filter(|pod| pod.is_missed()).map(Pod::workload).collect()
}

impl RolloutGoal {
    pub(super) fn soak(&self) -> Seconds {
        Seconds::from(self.soak_minutes) * MINUTE
    }

    /// All that runs on it is of the runs that the user chose.
    fn may_cordon_while_busy(&self, host: &Host) -> bool {
        let runs = occupants(host);
        !runs.is_empty() && runs.iter().all(|run| self.cordon_runs.contains(run))
    }

    fn check(&self, scene: &Scene) -> Result<(), String> {
        let most = REBOOTS_FOR_SUPPORT - 1;
        let runs: BTreeSet<String> = scene.hosts.iter().flat_map(Host::workloads).collect();
        let objection = if scene.pool.spec.rolls_out_on_command() {
            "CKS rolls this pool out by itself. Start that on its Configuration tab.".into()
        } else if !(1..=most).contains(&(self.at_once as usize)) {
            format!("Take 1 to {most} Nodes out at once. For more, ask CoreWeave Support.")
        } else if self.soak() > LONGEST_SOAK {
            format!("The canary can be watched for {} at most.", span(LONGEST_SOAK))
        } else if self.spares as usize >= scene.hosts.len().max(1) {
            format!("The pool has {}, so keep fewer spare.", count(scene.hosts.len(), "Node"))
        } else if let Some(run) = self.cordon_runs.iter().find(|run| !runs.contains(*run)) {
            format!("The pool has no run {run}. Choose from its workloads.")
        } else {
            return Ok(());
        };
        Err(objection)
    }
}

/// How far a rollout trusts its configuration.
#[derive(PartialEq)]
pub(super) enum Trust {
    NeedsCanary,
    SoakingUntil(Seconds),
    Proven,
}

impl Task {
    pub(super) fn plan_rollout(
        &mut self,
        mut goal: RolloutGoal,
        facts: &Facts,
    ) -> Result<(), String> {
        let scene = facts.pool_named(None, &goal.pool)?;
        goal.check(&scene)?;
        goal.pool = scene.pool.key();
        self.pools = vec![goal.pool.clone()];
        self.enrol(&scene, facts)?;
        let due = self.at(Stage::Due);
        if due.is_empty() {
            return Err("No Node of this pool is due for a reconfigure reboot.".into());
        }
        if let Some(canary) = &goal.canary {
            let is_fit = |it: &Candidate| it.name == *canary && it.is_healthy;
            if !Lineup::of(&scene).due.iter().any(is_fit) {
                return Err(format!(
                    "{canary} is not a healthy Node that is due. Choose another canary."
                ));
            }
        }
        self.goal = Goal::Rollout(goal);
        Ok(())
    }

    /// Adds the Nodes that lack the pool's active configuration.
    fn enrol(&mut self, scene: &Scene, facts: &Facts) -> Result<(), String> {
        let active = scene.pool.status.active_revision();
        let profile =
            active.ok_or("CKS does not say which configuration this pool has.")?.profile.clone();
        let is_another = self.staged.as_ref().is_some_and(|staged| staged.profile != profile);
        self.staged = Some(Staged { pool: scene.pool.key(), uid: scene.pool.uid.clone(), profile });
        for member in &mut self.members {
            if is_another {
                member.start_over(facts.now);
            } else if member.stage == Stage::Failed {
                member.reconsider(facts.host(&member.name), active, facts.now);
            }
        }
        let known: BTreeSet<String> = self.names(|_| true).into_iter().collect();
        let outdated = scene.nodes().filter(|node| is_outdated(node, active) == Some(true));
        let new = outdated.filter(|node| !known.contains(&*node.name));
        self.members.extend(new.map(|node| Member::new(&node.name, facts.now)));

        for member in self.members.iter_mut().filter(|member| member.stage == Stage::Due) {
            let Some(Host { node, .. }) = facts.host(&member.name) else { continue };
            let is_known = state::DOCUMENTED.contains(&node.state());
            if state::is_failure(node.state()) || !is_known {
                member.why = Some(format!("{} was not in production at the review.", node.name));
            }
            if member.why.is_some() || node.is_set_aside() {
                member.enter(Stage::SetAside, facts.now);
            } else if is_outdated(node, active) == Some(false) && !is_marked_by(&self.id, node) {
                member.enter(Stage::Done, facts.now);
            }
        }
        Ok(())
    }

    pub(super) fn revise_rollout(&mut self, facts: &Facts) -> Result<(), String> {
        let Some(staged) = &self.staged else { return Ok(()) };
        let Some(scene) = facts.pool(None, &staged.uid) else { return Ok(()) };
        let is_another = scene.pool.status.profile.as_ref() != Some(&staged.profile);
        let is_rebooting =
            |it: &Member| (Stage::RebootAsked..=Stage::Withdrawing).contains(&it.stage);
        if is_another && self.members.iter().any(is_rebooting) {
            let why = "Nodes are still rebooting for the last configuration. Resume it when they \
                       are back, or cancel it and start another.";
            return Err(why.into());
        }
        self.enrol(&scene, facts)
    }

    pub(super) fn trust(&self, goal: &RolloutGoal, now: Seconds) -> Trust {
        let returned =
            self.members.iter().filter(|it| it.stage == Stage::Done && it.was_rebooted());
        match returned.map(|member| member.since + goal.soak()).min() {
            None => Trust::NeedsCanary,
            Some(end) if now < end => Trust::SoakingUntil(end),
            Some(_) => Trust::Proven,
        }
    }

    pub(super) fn next_in_rollout(&self, goal: &RolloutGoal, facts: &Facts) -> Next {
        let staged = self.staged.as_ref();
        let Some((staged, scene)) = staged.and_then(|it| Some((it, facts.pool(None, &it.uid)?)))
        else {
            return Next::Pause(Message::new("Its pool cannot be found."));
        };
        if let Some(step) = self.release_returned(facts) {
            return Next::Take(step);
        }
        let held = self.at(Stage::Held);
        let those = |wanted: &dyn Fn(&Host) -> bool| -> Vec<String> {
            held.iter().filter(|name| facts.host(name).is_some_and(wanted)).cloned().collect()
        };
        // A job reached it just before the cordon did, or it turned out not to need the reboot.
        let to_give_back = those(&|host| {
            let is_current =
                is_outdated(&host.node, scene.pool.status.active_revision()) == Some(false);
            let has_other_work = !occupants(host).is_empty() && !goal.may_cordon_while_busy(host);
            has_other_work || is_current || host.node.is_set_aside()
        });
        if !to_give_back.is_empty() {
            return Next::Take(Step::Nodes(NodeAction::Uncordon, to_give_back));
        }
        let room = facts.room_for_reboots().saturating_sub(self.at(Stage::RebootAsked).len());
        let mut nodes = those(&|host| host.is_empty() && host.node.pending_state().is_none());
        nodes.truncate(room);
        if !nodes.is_empty() {
            let Staged { pool, uid, .. } = staged.clone();
            return Next::Take(Step::Cwic { pool, uid, command: Cwic::Reconfigure { nodes } });
        }
        // Racks and spares are counted from the cluster, which must first show what was asked.
        if !self.at(Stage::Cordoning).is_empty() {
            return Next::Follow(Message::new("Waiting for the cluster to show the cordon."));
        }
        let to_take = self.nodes_to_take(goal, &scene, facts, room.saturating_sub(held.len()));
        if !to_take.is_empty() {
            return Next::Take(Step::Nodes(NodeAction::Cordon, to_take));
        }
        if let Some(status) = self.reboots_under_way() {
            return Next::Follow(status);
        }
        if self.members.iter().all(|member| member.stage.is_through()) {
            return Next::Finish(Message::new(self.outcome_for_nodes()));
        }
        Next::Wait(self.awaited_in_rollout(goal, &scene, facts))
    }

    /// The pool's lineup, cut down to the healthy Nodes that are this task's to take.
    fn lineup(&self, scene: &Scene, facts: &Facts) -> Lineup {
        let due: BTreeSet<String> = self.at(Stage::Due).into_iter().collect();
        let mut lineup = Lineup::of(scene);
        lineup.due.retain(|it| {
            it.is_healthy && due.contains(&it.name) && !facts.taken.contains(&it.name)
        });
        lineup
    }

    fn nodes_to_take(
        &self,
        goal: &RolloutGoal,
        scene: &Scene,
        facts: &Facts,
        reboots: usize,
    ) -> Vec<String> {
        let mut lineup = self.lineup(scene, facts);
        let at_once = match self.trust(goal, facts.now) {
            Trust::NeedsCanary => {
                let is_due = |name: &&String| lineup.due.iter().any(|it| it.name == **name);
                if let Some(canary) = goal.canary.as_ref().filter(is_due) {
                    lineup.due.retain(|node| node.name == *canary);
                }
                1
            }
            Trust::SoakingUntil(_) => 0,
            Trust::Proven => goal.at_once as usize,
        };
        let out = self.names(|member| member.stage.is_in_hand()).len();
        let room = at_once.saturating_sub(out).min(reboots);
        let idle = scene.hosts.iter().filter(|host| host.is_idle()).count();
        let beyond_spares = idle.saturating_sub(goal.spares as usize);
        let mut nodes = lineup.take(room.min(beyond_spares), |node| node.is_idle);

        let is_chosen = |node: &Candidate| {
            facts.host(&node.name).is_some_and(|host| goal.may_cordon_while_busy(host))
        };
        // A busy Node can wait for days, so one place stays free for others that may fall idle.
        let kept_free = usize::from(!lineup.due.iter().all(is_chosen));
        let for_busy = at_once.saturating_sub(kept_free + self.at(Stage::Held).len());
        nodes.extend(lineup.take((room - nodes.len()).min(for_busy), is_chosen));
        nodes
    }

    fn awaited_in_rollout(&self, goal: &RolloutGoal, scene: &Scene, facts: &Facts) -> Message {
        let runs_on = |nodes: &[String]| {
            let runs = nodes.iter().filter_map(|name| facts.host(name)).flat_map(occupants);
            at_most(5, BTreeSet::from_iter(runs)).join(", ")
        };
        let trust = self.trust(goal, facts.now);
        if let Trust::SoakingUntil(end) = trust {
            // In whole minutes, so that the task is not stored again every second.
            let left = span((end - facts.now + MINUTE - 1) / MINUTE * MINUTE);
            return Message::new(format!(
                "The canary is back. The task watches it for another {left} before it goes on."
            ));
        }
        if facts.room_for_reboots() == 0 {
            return Message::new("Waiting for other reboots in the cluster to end.");
        }
        let held = self.at(Stage::Held);
        if !held.is_empty() {
            let text = format!("Waiting for the work on {} to end.", listed(&held));
            return Message::new(text).with(runs_on(&held));
        }
        let (due, lineup) = (self.at(Stage::Due), self.lineup(scene, facts));
        let is_busy = |name: &&String| lineup.due.iter().any(|it| it.name == **name && !it.is_idle);
        let canary = goal.canary.as_ref().filter(|_| trust == Trust::NeedsCanary).filter(is_busy);
        let idle = scene.hosts.iter().filter(|host| host.is_idle()).count();
        let text = if let Some(canary) = canary {
            format!("Waiting for the canary, {canary}, to fall idle.")
        } else if lineup.due.is_empty() {
            let nodes = listed(&due);
            format!(
                "What is left is out of service, or another task's: {nodes}. Skip it to finish."
            )
        } else if !lineup.due.iter().any(|node| node.is_idle) {
            format!(
                "Waiting for Nodes to fall idle. {} to go.",
                count_verb(due.len(), "Node", "is", "are")
            )
        } else if idle <= goal.spares as usize {
            format!(
                "Waiting for more Nodes to fall idle: it keeps {} spare.",
                count(goal.spares, "Node")
            )
        } else {
            "Waiting for room in a rack: at most two Nodes of an NVL72 rack may be out.".into()
        };
        let mut awaited = due;
        awaited.retain(|name| canary.is_none_or(|canary| canary.as_str() == name.as_str()));
        Message::new(text).with(runs_on(&awaited))
    }
}
