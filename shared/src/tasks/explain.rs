//! A task's review: what it will do, and the consequences of all of that at once.

use super::{
    Afterwards, DrainGoal, Facts, Goal, MoveGoal, RolloutGoal, Stage, Step, Task,
    member::is_drained, rolling::Trust, step::listed,
};
use crate::{
    cks::label,
    model::{Host, Pod, Scene},
    review::{Code, Effect, Impact, Machine, maintenance::NodeAction},
    text::{at_most, count, count_verb, group_by},
    time::span,
};
use std::collections::BTreeSet;

const MOST_LINES: usize = 10;

impl Task {
    /// What the engine has to review: all that is left, as if it were done at once. A rollout has
    /// nothing here, because it reboots only Nodes that are empty.
    pub fn steps_to_review(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        if let (Goal::Drain(goal), false) = (&self.goal, self.is_undoing) {
            let ahead =
                self.names(|it| matches!(it.stage, Stage::Due | Stage::Cordoning | Stage::Held));
            steps.push(Step::Nodes(NodeAction::Cordon, self.at(Stage::Due)));
            steps.extend(goal.evict.then(|| Step::Evict(ahead.clone())));
            let reboots = goal.then == Afterwards::Reboot;
            steps.extend(reboots.then_some(Step::Nodes(NodeAction::SafeReboot, ahead)));
            steps.retain(|step| !step.nodes().is_empty());
        }
        let unfinished = self.sides.iter().filter(|side| side.target != side.goal);
        steps.extend(unfinished.map(|side| Step::Resize(side.resize(side.goal))));
        steps
    }

    /// The Nodes that those steps will find empty.
    pub fn emptied_nodes(&self) -> Vec<String> {
        if matches!(self.goal, Goal::Drain(_)) { self.nodes() } else { Vec::new() }
    }

    pub fn steps_in_words(&self, facts: &Facts) -> Vec<String> {
        let mut steps = match &self.goal {
            _ if self.is_undoing => return self.undo_in_words(facts),
            Goal::Drain(goal) => self.drain_in_words(goal),
            Goal::Rollout(goal) => self.rollout_in_words(goal, facts),
            Goal::Move(goal) => self.move_in_words(goal),
        };
        let aside = self.names(|it| it.stage == Stage::SetAside && it.why.is_none());
        if !aside.is_empty() {
            steps.insert(0, format!("Skip the Nodes that are set aside: {}.", listed(&aside)));
        }
        steps
    }

    fn drain_in_words(&self, goal: &DrainGoal) -> Vec<String> {
        let due = self.at(Stage::Due);
        let cordon = format!("Cordon {}, for CKS and for the scheduler.", listed(&due));
        let empty = match goal.evict {
            true => "Evict the Pods, as their disruption budgets allow.",
            false => "Wait for the runs to end, without a time limit. No Pod is evicted.",
        };
        let then = match (goal.then, self.sides.first()) {
            (_, Some(side)) => format!(
                "Lower the target of {} from {} to {}.",
                side.place(),
                side.start,
                side.goal
            ),
            (Afterwards::Reboot, _) => {
                "Reboot each Node when it is empty, and put it back in service.".into()
            }
            _ => "Leave each Node cordoned.".into(),
        };
        (!due.is_empty()).then_some(cordon).into_iter().chain([empty.into(), then]).collect()
    }

    fn rollout_in_words(&self, goal: &RolloutGoal, facts: &Facts) -> Vec<String> {
        let mut steps = Vec::new();
        let mut left = self.names(|member| !member.stage.is_through()).len();
        if self.trust(goal, facts.now) == Trust::NeedsCanary && left > 0 {
            let chosen = goal.canary.as_ref().filter(|name| self.at(Stage::Due).contains(name));
            let canary = chosen.map_or("one healthy, idle Node", String::as_str);
            steps.push(format!("Reboot {canary} into the staged configuration, as a canary."));
            steps.extend((goal.soak() > 0).then(|| format!("Watch it for {}.", span(goal.soak()))));
            left -= 1;
        }
        if left > 0 {
            let RolloutGoal { at_once, spares, .. } = goal;
            steps.push(format!(
                "Cordon and reboot {} as they fall idle, with at most {at_once} out at once and \
                 {spares} kept spare. Racks and the cluster's limit of reboots can make that fewer.",
                count(left, "more Node")
            ));
        }
        steps.push("Pause at the first failure. No busy Node is rebooted.".into());
        steps
    }

    fn move_in_words(&self, goal: &MoveGoal) -> Vec<String> {
        let mut steps = Vec::new();
        for side in self.sides.iter().rev().filter(|side| side.target != side.goal) {
            let (place, from, to) = (side.place(), side.target, side.goal);
            steps.push(match side.gives() {
                true => format!(
                    "Lower {place} from {from} to {to}, only by Nodes that are idle, keeping {} spare.",
                    goal.spares
                ),
                false => format!("Raise {place} from {from} to {to}, as those Nodes leave and free their quota."),
            });
            steps.extend(
                side.priority
                    .map(|value| format!("Set its schedulingPriority to {value}, which stays.")),
            );
        }
        steps.push("Wait until CKS has delivered the Nodes.".into());
        steps
    }

    /// `reviewed` has the engine's impact for each of `steps_to_review`, and `more` is what only
    /// the caller knows.
    pub fn impact(
        &self,
        reviewed: Vec<(Step, Impact)>,
        more: Vec<Effect>,
        facts: &Facts,
    ) -> Impact {
        let mut effects = Vec::new();
        for (step, impact) in &reviewed {
            effects.extend(impact.effects.iter().filter_map(|effect| self.as_part(effect, step)));
        }
        match &self.goal {
            _ if self.is_undoing => {}
            Goal::Drain(goal) => effects.extend(self.effects_of_drain(goal, facts)),
            Goal::Rollout(goal) => effects.extend(self.effects_of_rollout(goal, facts)),
            Goal::Move(goal) => effects.extend(self.effects_of_move(goal, facts)),
        }
        effects.extend(self.failed_nodes().filter(|_| !self.is_undoing));
        effects.extend(more);
        let mut whole = Impact::of_effects(effects);
        let resizes =
            || reviewed.iter().filter(|(step, _)| matches!(step, Step::Resize(_))).map(|it| &it.1);
        whole.nodes_now = resizes().map(|impact| impact.nodes_now).sum();
        whole.nodes_after = resizes().map(|impact| impact.nodes_after).sum();
        whole.gpus = resizes().map(|impact| impact.gpus).sum();
        whole.hourly = resizes().map(|impact| impact.hourly).sum();
        whole.removes_nodes = resizes().any(|impact| impact.removes_nodes);
        whole.denial = resizes().find_map(|impact| impact.denial.clone());
        whole.refusal = resizes().find_map(|impact| impact.refusal.clone());
        whole.needs_reason = resizes().find_map(|impact| impact.needs_reason.clone());
        whole.needs_reason.take_if(|_| self.reason.is_some());
        whole
    }

    /// A task gives up only idle Nodes, so what a shrink at once would do to busy ones is left
    /// out. That keeps it out of the ceiling too.
    fn as_part(&self, effect: &Effect, step: &Step) -> Option<Effect> {
        let is_own_cordon =
            effect.code == Code::CordonCleared && !self.members.iter().any(|it| it.was_cordoned);
        if is_own_cordon || matches!(effect.code, Code::Busy | Code::Stall) {
            return None;
        }
        let title = match step {
            Step::Resize(resize) if self.sides.len() > 1 => {
                format!("{}: {}", resize.place(), effect.title)
            }
            _ => effect.title.clone(),
        };
        Some(effect.clone().title(title))
    }

    fn failed_nodes(&self) -> Option<Effect> {
        let failed =
            self.members.iter().filter(|it| it.stage == Stage::SetAside && it.why.is_some());
        let names: Vec<String> = failed.clone().map(|member| member.name.clone()).collect();
        let effect = Effect::warning(Code::PassedOver, names.len())
            .title(format!("It goes on without {} that failed", count(names.len(), "Node")))
            .detail("If the task itself is the cause, more can fail. It pauses again at the next.")
            .evidence(at_most(MOST_LINES, failed.filter_map(|member| member.why.clone())));
        (!names.is_empty()).then(|| consented_for(names, effect))
    }

    fn hosts_ahead<'a>(&self, facts: &Facts<'a>) -> Vec<&'a Host> {
        let ahead =
            self.names(|it| matches!(it.stage, Stage::Due | Stage::Cordoning | Stage::Held));
        ahead.iter().filter_map(|name| facts.host(name)).collect()
    }

    fn effects_of_drain(&self, goal: &DrainGoal, facts: &Facts) -> Vec<Effect> {
        let hosts = self.hosts_ahead(facts);
        let mut effects = Vec::new();
        let busy: Vec<&Host> = hosts.into_iter().filter(|host| !is_drained(host)).collect();
        if !goal.evict && !busy.is_empty() {
            effects.push(awaited(&busy));
        }
        for scene in self.sides.iter().filter_map(|side| side.scene(facts)) {
            let is_other = |host: &&Host| {
                !host.is_active() && !goal.nodes.contains(&host.node.name.to_string())
            };
            let others = scene.hosts.iter().filter(is_other).count();
            let now = match others {
                0 => "No other Node is idle now, but one may be by then.".into(),
                _ => format!(
                    "{} idle now, and may go instead.",
                    count_verb(others, "other Node", "is", "are")
                ),
            };
            let effect = Effect::warning(Code::Pick, 1).title("CKS picks which idle Node goes");
            effects.push(
                effect.detail(format!(
                    "{now} The Node that you chose then stays, cordoned and billed."
                )),
            );
        }
        effects
    }

    fn effects_of_rollout(&self, goal: &RolloutGoal, facts: &Facts) -> Vec<Effect> {
        let Some(scene) = self.staged.as_ref().and_then(|it| facts.pool(None, &it.uid)) else {
            return Vec::new();
        };
        let hosts = self.hosts_ahead(facts);
        let machines: Vec<Machine> =
            hosts.iter().map(|host| Machine::of_host(host).emptied()).collect();
        let reboots =
            NodeAction::SafeReboot.review(&Vec::from_iter(&machines), std::iter::empty(), true);
        let mut effects = reboots.effects;
        effects.retain(|effect| effect.code == Code::NoExecute);
        effects.extend(staged(&scene));
        effects.extend(two_drivers(&scene, &hosts));
        if !goal.cordon_runs.is_empty() {
            // Whoever resumes it may not see every run that its starter chose.
            let shown: BTreeSet<String> = scene.hosts.iter().flat_map(Host::workloads).collect();
            let effect = Effect::warning(Code::Task, goal.cordon_runs.len())
                .title(format!("The Nodes of {} are cordoned while busy", count(goal.cordon_runs.len(), "run")))
                .detail("They go on running. A Pod of theirs that has to start again cannot do so on such a Node.")
                .evidence(shown.into_iter().filter(|run| goal.cordon_runs.contains(run)).collect());
            effects.push(effect);
        }
        let busy: Vec<&Host> = hosts.into_iter().filter(|host| !host.is_empty()).collect();
        effects.extend((!busy.is_empty()).then(|| awaited(&busy)));
        effects
    }

    fn effects_of_move(&self, goal: &MoveGoal, facts: &Facts) -> Vec<Effect> {
        let priority = match goal.priority {
            Some(_) => "The schedulingPriority orders only your own pools.",
            None => "A schedulingPriority would put this pool ahead of your others.",
        };
        let not_held = Effect::warning(Code::NotHeld, 1).title("Released Nodes are not held for you").detail(format!(
            "They go back to CoreWeave, and another pool or customer can get them first. {priority}"
        ));
        let mut effects = vec![not_held];
        let donors = self.sides.iter().filter(|side| side.gives() && side.target != side.goal);
        for side in
            donors.filter(|side| side.scene(facts).is_some_and(|it| it.pool.spec.prefer_idle))
        {
            let effect = Effect::warning(Code::Pick, 1)
                .title(format!("{} is PreferIdle", side.place()))
                .detail(
                    "A job that starts on an idle Node just after the target is lowered can lose \
                     that Node. With IdleOnly it could not.",
                );
            effects.push(effect);
        }
        effects
    }
}

/// A review that showed other ids than these is no consent to the effect.
fn consented_for(ids: Vec<String>, mut effect: Effect) -> Effect {
    effect.workloads = Some(ids);
    effect
}

fn staged(scene: &Scene) -> Option<Effect> {
    let active = scene.pool.status.active_revision()?;
    let effect = Effect::warning(Code::Staged, 1)
        .title(format!("The Nodes reboot into {}", active.changes_from(None).join(" · ")))
        .detail("Each is out of service for an hour or more.");
    Some(consented_for(vec![active.profile.clone()], effect))
}

fn awaited(busy: &[&Host]) -> Effect {
    let pods = || busy.iter().flat_map(|host| host.pods()).filter(|pod| pod.is_missed());
    let line = |pod: &Pod| match pod.never_ends() {
        true => format!("{}, which never ends by itself", pod.workload()),
        false => pod.workload(),
    };
    Effect::info(Code::Awaited, busy.len())
        .title(format!("It waits for the work on {}", count(busy.len(), "Node")))
        .detail("There is no time limit.")
        .evidence(at_most(MOST_LINES, BTreeSet::from_iter(pods().map(line))))
}

/// Each run that has several Nodes, with their drivers.
fn drivers_by_run<'a>(scene: &Scene<'a>) -> Vec<(String, BTreeSet<&'a str>)> {
    let placed = scene.hosts.iter().flat_map(|host| {
        let driver = host.node.filled_label(label::DRIVER);
        host.workloads().into_iter().map(move |run| (run, driver))
    });
    let runs =
        group_by(placed, |(run, _)| run.clone()).into_iter().filter(|(_, nodes)| nodes.len() > 1);
    runs.map(|(run, nodes)| (run, nodes.into_iter().filter_map(|(_, driver)| driver).collect()))
        .collect()
}

pub(super) fn runs_on_two_drivers(scene: &Scene) -> Vec<String> {
    let runs = drivers_by_run(scene).into_iter();
    runs.filter(|(_, drivers)| drivers.len() > 1).map(|(run, _)| run).collect()
}

fn two_drivers(scene: &Scene, ahead: &[&Host]) -> Option<Effect> {
    let new = scene.pool.status.active_revision()?.version("GPU Driver")?;
    let mut drivers = ahead.iter().filter_map(|host| host.node.filled_label(label::DRIVER));
    let old = drivers.find(|driver| !crate::cks::unconfirmed::same_version(driver, new))?;
    let line = |(run, drivers): (String, BTreeSet<&str>)| match drivers.len() {
        ..=1 => format!("{run} would, if it started again"),
        _ => format!("{run} does already"),
    };
    let effect = Effect::warning(Code::TwoDrivers, 1)
        .title("A run can span two drivers")
        .detail(format!(
            "Until the rollout ends, the pool has both {old} and {new}. A run that starts on \
             several Nodes can get some of each, unless it selects one by {}.",
            label::DRIVER
        ))
        .evidence(at_most(MOST_LINES, drivers_by_run(scene).into_iter().map(line)));
    Some(effect)
}
