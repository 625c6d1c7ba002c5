//! A task as it is stored, and what all kinds of task have in common.

use super::{
    Facts, Goal, Message, Timing,
    calendar::{Calendar, LONGEST_EXTENSION, Span},
    goal::name_in,
    kind::{Parts, Turn},
    kinds::Work,
    side::Side,
    step::listed,
};
use crate::{
    model::Freeze,
    review::{Impact, maintenance::Mandate},
    time::Seconds,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const MOST_LOG_LINES: usize = 200;

#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord)]
pub enum TaskState {
    Running,
    Waiting,
    Paused,
    Done,
    Failed,
    Cancelled,
}

impl TaskState {
    pub fn is_going(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }

    pub fn has_ended(self) -> bool {
        !self.is_going() && self != Self::Paused
    }

    pub fn code(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Paused => "paused",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

#[apply(wire!)]
pub struct LogLine {
    pub at: Seconds,
    pub said: Message,
}

/// Steps have been failing for a reason that can pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Retry {
    pub since: Seconds,
    pub at: Seconds,
    pub why: String,
}

/// It is stored as JSON, so a field that changes needs a new version and a migration in `stored`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub(super) version: u32,
    pub id: String,
    pub reason: Option<String>,
    pub started_by: String,
    /// Whose permissions it acts with.
    pub actor: String,
    pub started: Seconds,
    pub ended: Option<Seconds>,
    pub state: TaskState,
    #[serde(default)]
    pub timing: Timing,
    /// The outline of its latest review.
    pub ceiling: Impact,
    /// Tasks that have ended, whose cordons it may take over.
    pub succeeds: Vec<String>,
    /// The keys of the pools that it is about, without donors.
    pub pools: Vec<String>,
    /// Tells the database in which a person last set it going from a restored copy.
    pub home: Option<String>,
    pub(super) status: Message,
    pub(super) is_undoing: bool,
    pub(super) stale_since: Option<Seconds>,
    pub(super) retry: Option<Retry>,
    pub(super) log: Vec<LogLine>,
    pub(super) work: Work,
}

impl Task {
    pub(super) const VERSION: u32 = 2;

    /// The error says why it cannot be done.
    pub fn plan(id: String, goal: Goal, user: &str, facts: &Facts) -> Result<Self, String> {
        let work = Work::plan(goal, facts)?;
        let nodes = work.nodes().into_iter();
        let of_nodes =
            BTreeSet::from_iter(nodes.filter_map(|it| Some(facts.own.pool_of(&it)?.pool.key())));
        let mut task = Self {
            version: Self::VERSION,
            id,
            reason: None,
            started_by: user.into(),
            actor: user.into(),
            started: facts.now,
            ended: None,
            state: TaskState::Running,
            timing: Timing::default(),
            ceiling: Impact::default(),
            succeeds: Vec::new(),
            pools: work
                .goal()
                .pool()
                .map_or(of_nodes.into_iter().collect(), |pool| vec![pool.into()]),
            home: None,
            status: Message::new("Starting."),
            is_undoing: false,
            stale_since: None,
            retry: None,
            log: Vec::new(),
            work,
        };
        task.note(Message::new(format!("{user} started it.")), facts.now);
        Ok(task)
    }

    pub fn goal(&self) -> Goal {
        self.work.goal()
    }

    pub fn mandate(&self) -> Mandate {
        Mandate::new(self.id.clone(), self.succeeds.clone())
    }

    pub(super) fn sides(&self) -> &[Side] {
        self.work.parts().sides
    }

    /// The clusters of its donors, other than its own.
    pub fn other_clusters(&self) -> Vec<&str> {
        self.sides().iter().filter_map(|side| side.cluster.as_deref()).collect()
    }

    /// Each pool whose target it sets, as its cluster and its key.
    pub fn resized_pools(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        self.sides().iter().map(|side| (side.cluster.as_deref(), side.pool.as_str()))
    }

    /// What no other task may have meanwhile, by uid, each with its cluster.
    pub fn claims(&self) -> Vec<(Option<&str>, String)> {
        let targets =
            self.sides().iter().map(|it| (it.cluster.as_deref(), format!("target {}", it.uid)));
        targets.chain(self.work.claims().into_iter().map(|claim| (None, claim))).collect()
    }

    /// The Nodes that it works on now.
    pub fn nodes(&self) -> Vec<String> {
        self.work.nodes()
    }

    /// Those, and the ones whose turn is to come.
    pub fn members(&self) -> Vec<String> {
        self.work.parts().crew.map(|crew| crew.names(|_| true)).unwrap_or_default()
    }

    pub(super) fn turn<'t, 'a>(&self, facts: &'t Facts<'a>) -> Turn<'t, 'a> {
        let concerns = |freeze: &Freeze| {
            let pools =
                self.pools.iter().map(|key| (None, key.as_str())).chain(self.resized_pools());
            let named = |(cluster, key): (Option<&str>, &str)| {
                freeze.covers(cluster.unwrap_or(facts.own.name()), name_in(key))
            };
            freeze.pools.is_empty() || pools.into_iter().any(named)
        };
        let calendar = Calendar::new(&self.timing, facts.times, concerns);
        Turn {
            facts,
            now: facts.now,
            mandate: self.mandate(),
            calendar: if self.is_undoing { calendar.with_only_freezes() } else { calendar },
            actor: self.actor.clone(),
            reason: self.reason.clone(),
            is_undoing: self.is_undoing,
        }
    }

    /// For an admin who gives a reason. A freeze that begins later still stops it.
    pub fn pass_freezes(&mut self, facts: &Facts) {
        let freezes = self.turn(facts).calendar.freezes.into_iter();
        let start = facts.now.max(self.timing.not_before.unwrap_or(0));
        for freeze in freezes.filter(|it| it.is_on(facts.now) && start < it.to) {
            self.timing.passes.push(Span::of(freeze));
            let text = format!("{} let it go past a freeze.", self.actor);
            self.add_to_log(Message::new(text).with(freeze.notice()), facts.now);
        }
    }

    /// When it stops acting for a user whose last request was `seen` then.
    pub fn access_lapses(&self, seen: Seconds, facts: &Facts) -> Seconds {
        let access = facts.times.access;
        let end_of_hold =
            if let Goal::Drain(goal) = self.goal() { goal.end_of_hold() } else { None };
        let held = end_of_hold.map_or(0, |end| (end - seen).min(LONGEST_EXTENSION));
        self.turn(facts).calendar.lapse(seen, access).max(seen + held + access)
    }

    pub fn note(&mut self, said: Message, now: Seconds) {
        if self.log.last().is_none_or(|last| last.said != said) {
            self.add_to_log(said, now);
        }
    }

    pub(super) fn add_to_log(&mut self, said: Message, now: Seconds) {
        if self.log.len() == MOST_LOG_LINES {
            self.log.remove(0);
        }
        self.log.push(LogLine { at: now, said });
    }

    /// One that is paused already keeps its first reason.
    pub fn pause(&mut self, why: Message, now: Seconds) {
        if self.state.is_going() || self.stale_since.take().is_some() {
            self.state = TaskState::Paused;
            self.status = why.clone();
        }
        self.note(why, now);
    }

    pub fn end(&mut self, state: TaskState, why: Message, now: Seconds) {
        self.state = state;
        self.ended = Some(now);
        self.stale_since = None;
        self.status = why.clone();
        self.note(why, now);
    }

    /// In place of `advance`, while its clusters cannot be seen as they are.
    pub fn pause_for_stale_data(&mut self, why: Message, now: Seconds) {
        if self.state.is_going() {
            self.pause(why, now);
            self.stale_since = Some(now);
        }
    }

    /// It stops, and leaves all as it is.
    pub fn cancel(&mut self, user: &str, now: Seconds) {
        let mut text = format!("{user} cancelled it.");
        let Parts { crew, sides } = self.work.parts();
        let own = sides.iter().filter(|side| side.cluster.is_none()).map(|side| &side.leaving);
        let held = Vec::from_iter(
            crew.into_iter().chain(own).flat_map(|it| it.names(|it| it.stage.is_in_hand())),
        );
        if !held.is_empty() {
            let how = if self.goal().holds() { "held" } else { "cordoned or rebooting" };
            text += &format!(" Left as they were, {how}: {}.", listed(&held));
            if self.goal().holds() {
                text += " They stay held until someone lifts that, under Nodes.";
            }
        }
        self.end(TaskState::Cancelled, Message::new(text), now);
    }

    /// Takes the cluster as it now is, for `user` to review again.
    pub fn resume(&mut self, user: &str, facts: &Facts) -> Result<(), String> {
        self.hand_over(user, facts)?;
        if !self.is_undoing {
            let turn = self.turn(facts);
            self.work.revise(&turn)?;
        }
        self.note(Message::new(format!("{user} resumed it.")), facts.now);
        Ok(())
    }

    /// From now on it works backwards, for `user` to review. An eviction or a reboot stays.
    pub fn undo(&mut self, user: &str, facts: &Facts) -> Result<(), String> {
        self.hand_over(user, facts)?;
        if self.sides().iter().any(Side::is_asked) {
            return Err("A new target is on its way. Try again when the cluster shows it.".into());
        }
        if !std::mem::replace(&mut self.is_undoing, true) {
            self.work.parts_mut().sides.iter_mut().for_each(Side::reverse);
        }
        self.note(Message::new(format!("{user} cancelled it, with an undo.")), facts.now);
        Ok(())
    }

    fn hand_over(&mut self, user: &str, facts: &Facts) -> Result<(), String> {
        self.observe(facts);
        if self.state.has_ended() {
            return Err(format!("It has ended. {}", self.status.text));
        }
        let parts = self.work.parts_mut();
        parts.sides.iter_mut().for_each(|side| side.rebase(facts));
        parts.evictions.into_iter().for_each(|evictions| evictions.first_found = None);
        self.actor = user.into();
        (self.stale_since, self.retry) = (None, None);
        self.state = TaskState::Running;
        self.status = Message::new("Going on.");
        Ok(())
    }
}
