//! A new or changed schedule, reviewed as the targets that it sets, and against the pool's past.

use super::{Code, Effect, HOURS_PER_MONTH, Impact, ReviewScene};
use crate::{
    cks,
    model::{Due, Schedule, Spec, manager},
    text::{count, rounded_dollars},
    time::{HOUR, Seconds, in_words},
};
use serde_json::Value;

/// For Argo CD's Application, and for the Kustomization of Flux 2.9 or later.
pub(crate) fn ignoring_the_target() -> Vec<String> {
    let (group, kind) = (cks::GROUP, cks::KIND);
    vec![
        "# Argo CD, in the Application's spec. Add name: POOL to keep it to one pool.".into(),
        format!(
            "ignoreDifferences: [{{group: {group}, kind: {kind}, jsonPointers: [/spec/targetNodes]}}]"
        ),
        "syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}".into(),
        "# Flux 2.9 or later, in the Kustomization's spec. Its target takes a name too.".into(),
        format!("ignore: [{{paths: [/spec/targetNodes], target: {{kind: {kind}}}}}]"),
    ]
}

/// `before` is `Null` for a new pool.
pub(super) fn reviewed(
    impact: Impact,
    scene: &ReviewScene,
    before: &Value,
    after: &Value,
) -> Impact {
    let (old, new) = (Spec::of(before), Spec::of(after));
    let is_same = Schedule::text_in(before) == Schedule::text_in(after)
        || (old.schedule.is_some() && old.schedule == new.schedule);
    if is_same {
        let is_overridden = new.schedule.is_some() && old.target() != new.target();
        return impact.with(is_overridden.then(|| {
            Effect::info(Code::Overridden, 0)
                .title("This target stands until the schedule's next step")
                .detail("For one that lasts, change the schedule.")
        }));
    }
    let Some(text) = Schedule::text_in(after) else {
        let target = count(new.target(), "Node");
        let effect = Effect::info(Code::Overridden, 0)
            .title(format!("Without its schedule, the pool stays at {target}"));
        return impact.with(Some(effect.detail("Nothing wakes it or puts it to sleep any more.")));
    };
    let fault = || Schedule::parse(text).map_or(Some("It cannot be read.".into()), |it| it.fault());
    let why = Schedule::obstacle(&new, scene.has_racks()).map(String::from).or_else(fault);
    let (None, Some(schedule)) = (&why, &new.schedule) else {
        return impact.with_unscheduled(why.unwrap_or_default());
    };

    let [least, most] = schedule.range();
    let at_most = match scene.hourly_between(0, most) {
        Some(hourly) => {
            format!(
                "costs {} a month, beyond any reservation",
                rounded_dollars(hourly * HOURS_PER_MONTH)
            )
        }
        None => "has an unknown price".into(),
    };
    let range = if least == most { "at".into() } else { format!("between {least} and") };
    let sizes = Effect::warning(Code::Schedule, most)
        .title(format!("The schedule keeps the pool {range} {}", count(most, "Node")))
        .detail(format!(
            "At its largest the whole pool {at_most}. The schedule never ends work: it gives up only idle \
             Nodes, and keeps those that waiting work can use."
        ));
    let gives_up = least < most.max(new.target()).max(scene.present());
    let nights = gives_up.then(|| match scene.paid_between(least, most.max(new.target())) {
        Some(0) => Effect::warning(Code::Reserved, 1)
            .title("Inside your reservation the schedule saves nothing")
            .detail("Reserved Nodes cost the same, used or not."),
        _ => Effect::warning(Code::NotHeld, 1).title("Nodes that it gives up may not come back").detail(
            "They go back to CoreWeave, with what is on their disks. Waking depends on free capacity \
             and your quota, and takes 5 to 15 minutes.",
        ),
    });
    let impact = Impact { removes_nodes: impact.removes_nodes || gives_up, ..impact };
    let is_synced = scene.pool.manager.as_deref().is_some_and(manager::is_tool);
    let impact = impact.with(Some(sizes)).with(nights);
    if is_synced { impact.with_lines_to_ignore() } else { impact }
}

/// One recorded hour of a pool, in Nodes.
#[derive(Clone, Copy, Debug)]
pub struct PoolHour {
    pub start: Seconds,
    pub nodes: f64,
    pub busy: f64,
}

/// What a schedule would have made of the recorded hours.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Replay {
    pub hours: usize,
    /// In dollars, at today's prices. `None` if a price is unknown.
    pub saved: Option<f64>,
    /// The hours in which there was more work than the pool would have had Nodes for.
    pub waited: usize,
}

impl Replay {
    /// Both lists are in order.
    pub fn of(scene: &ReviewScene, steps: &[Due], past: &[PoolHour]) -> Self {
        let mut replay = Self { hours: past.len(), saved: Some(0.0), waited: 0 };
        let mut size = past.first().map_or(0, |hour| hour.nodes.round() as i64);
        for hour in past {
            // A sliver of an hour's work is no reason to count a Node.
            let (had, busy) = (hour.nodes.round() as i64, (hour.busy - 0.05).ceil() as i64);
            let target = Due::at(steps, hour.start + HOUR / 2).map_or(had, |due| due.target_nodes);
            size = target.max(size.min(busy));
            replay.waited += usize::from(busy > size);
            replay.saved = replay.saved.zip(scene.hourly_between(size, had)).map(|(a, b)| a + b);
        }
        replay
    }

    fn effect(self) -> Effect {
        let effect = Effect::info(Code::Replay, 0);
        if self.hours == 0 {
            return effect
                .title("What it would have saved is unknown")
                .detail("Pooldeck has recorded no hour of this pool to replay.");
        }
        let money = match self.saved {
            None => "would have saved an unknown amount".into(),
            Some(saved) if saved.abs() < 0.5 => "would have saved nothing".into(),
            Some(saved @ 0.0..) => format!("would have saved {}", rounded_dollars(saved)),
            Some(saved) => format!("would have cost {} more", rounded_dollars(saved)),
        };
        let work = match self.waited {
            0 => "no work would have waited".into(),
            hours => format!("work would have waited {}", count(hours, "hour")),
        };
        effect.title(format!("Over the last month it {money}; {work}")).detail(format!(
            "That replays {} of this pool at today's prices. It counts no time to boot, and no cost \
             for doing later what waited.",
            count(self.hours, "recorded hour")
        ))
    }
}

impl Impact {
    /// What a schedule's step may do: no harm, but it may write to a pool that a tool applies.
    pub fn ceiling_of_schedules() -> Self {
        Self::of_effects(vec![Effect::warning(Code::Managed, i64::MAX)])
    }

    /// For a schedule that lives in a file which a tool applies.
    pub fn with_lines_to_ignore(self) -> Self {
        let effect = Effect::info(Code::Ignore, 0)
            .title("Have Argo CD or Flux leave targetNodes to the schedule")
            .detail(
                "Otherwise a sync undoes its steps, and after two such times the schedule stops.",
            )
            .evidence(ignoring_the_target());
        let is_needed = self.has(Code::Schedule) && !self.has(Code::Ignore);
        self.with(is_needed.then_some(effect))
    }

    /// Adds what a schedule does at once, and would have done. `due` is the step that counts now.
    pub fn with_replay(self, replay: Option<Replay>, due: Option<Due>, target: i64) -> Self {
        let at_once = due.filter(|due| due.target_nodes != target).map(|due| {
            Effect::info(Code::Replay, 0)
                .title(format!("It heads for {} at once", count(due.target_nodes, "Node")))
                .detail(format!("Its latest step counts, which was on {}.", in_words(due.at)))
        });
        let unread = || {
            let effect = Effect::info(Code::Replay, 0).title("What it would have saved is unknown");
            effect.detail("The pool's past cannot be read here.")
        };
        self.with(at_once).with(Some(replay.map_or_else(unread, Replay::effect)))
    }

    pub fn with_unscheduled(self, why: String) -> Self {
        let effect = Effect::warning(Code::Unscheduled, 1).title("The schedule will not run");
        self.with(Some(effect.detail(why)))
    }
}
