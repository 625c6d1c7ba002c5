//! What a rollout says of itself: in its review, and of its end.

use super::rollout::{Rollout, Trust};
use crate::{
    cks::label,
    model::{Host, Scene},
    review::{Code, Effect, Machine, maintenance::NodeAction},
    tasks::{
        Facts, RolloutGoal, Stage,
        crew::MOST_LINES,
        evictions::awaited,
        kind::{Kind, Turn},
        step::listed,
    },
    text::{at_most, count, group_by},
    time::{MINUTE, Seconds, span},
};
use std::collections::BTreeSet;

impl Rollout {
    pub(super) fn in_words(&self, turn: &Turn) -> Vec<String> {
        let (goal, mut steps) = (&self.goal, Vec::new());
        let aside = self.crew.names(|it| it.stage == Stage::SetAside && it.why.is_none());
        if !aside.is_empty() {
            steps.push(format!("Skip the Nodes that are set aside or held: {}.", listed(&aside)));
        }
        let mut left = self.crew.names(|member| !member.stage.is_through()).len();
        if self.trust(turn) == Trust::NeedsCanary && left > 0 {
            let chosen =
                goal.canary.as_ref().filter(|name| self.crew.at(Stage::Due).contains(name));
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
        steps.push(
            "Pause as soon as a Node that it has updated fails. No busy Node is rebooted.".into(),
        );
        steps
    }

    pub(super) fn effects_on(&self, scene: &Scene, turn: &Turn) -> Vec<Effect> {
        let hosts = self.crew.hosts(turn.facts, Stage::is_ahead);
        let machines = Vec::from_iter(hosts.iter().map(|host| Machine::of_host(host).emptied()));
        let reboots =
            NodeAction::SafeReboot.review(&Vec::from_iter(&machines), std::iter::empty(), true);
        let mut effects = reboots.effects;
        effects.retain(|effect| effect.code == Code::NoExecute);
        effects.extend(staged(scene));
        effects.extend(two_drivers(scene, &hosts));
        effects.extend(self.chosen_runs(scene));
        let busy = Vec::from_iter(hosts.into_iter().filter(|host| !host.is_empty()));
        let pods = busy.iter().flat_map(|host| host.pods()).filter(|pod| pod.is_missed());
        effects.extend(awaited(pods, busy.len()));
        effects
    }

    fn chosen_runs(&self, scene: &Scene) -> Option<Effect> {
        let chosen = Some(&self.goal.cordon_runs).filter(|runs| !runs.is_empty())?;
        // Whoever resumes it may not see every run that its starter chose.
        let shown: BTreeSet<String> = scene.hosts.iter().flat_map(Host::workloads).collect();
        let effect = Effect::warning(Code::Task, chosen.len())
            .title(format!("The Nodes of {} are cordoned while busy", count(chosen.len(), "run")))
            .detail(format!(
                "That is after the canary, and {} at a time while other Nodes are due. They go on \
                 running. A Pod of theirs that has to start again cannot do so on such a Node.",
                self.goal.most_cordoned_while_busy()
            ));
        Some(effect.evidence(shown.into_iter().filter(|run| chosen.contains(run)).collect()))
    }

    /// If every Node is idle when its turn comes.
    pub fn earliest_end(&self, turn: &Turn) -> Option<Seconds> {
        let (each, soak) = (self.reboot_time(), self.goal.soak());
        let wave_after =
            |time: Seconds| Some(turn.calendar.start(time, self.longest_step())? + each);
        let out = self.crew.members.iter().filter(|member| member.stage.is_rebooting());
        let back = out.map(|member| (member.since + each).max(turn.now)).max();
        let mut left = self.crew.names(|member| member.stage.is_ahead()).len();
        let mut end = back.or((left > 0).then_some(turn.now))?;
        let trust = self.trust(turn);
        if trust == Trust::NeedsCanary && back.is_none() {
            (end, left) = (wave_after(end)?, left - 1);
        }
        match trust {
            Trust::NeedsCanary if left > 0 => end += soak,
            Trust::SoakingUntil(soaked) if left > 0 => end = soaked,
            _ => {}
        }
        let waves = left.div_ceil(self.goal.at_once as usize);
        let end = (0..waves).try_fold(end, |time, _| wave_after(time))?;
        Some((end + MINUTE) / MINUTE * MINUTE)
    }

    pub fn runs_on_two_drivers(&self, facts: &Facts) -> Vec<String> {
        self.scene(facts).as_ref().map(runs_on_two_drivers).unwrap_or_default()
    }
}

fn staged(scene: &Scene) -> Option<Effect> {
    let active = scene.pool.status.active_revision()?;
    let effect = Effect::warning(Code::Staged, 1)
        .title(format!("The Nodes reboot into {}", active.changes_from(None).join(" · ")))
        .detail("Each is out of service for an hour or more.");
    Some(effect.consented_for(vec![active.profile.clone()]))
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

fn runs_on_two_drivers(scene: &Scene) -> Vec<String> {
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
