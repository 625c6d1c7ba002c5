//! A task as it is stored, and what all kinds of task have in common.

use super::{Facts, Goal, Stage, member::Member, message::Message, side::Side};
use crate::{
    review::{Impact, maintenance::Mandate},
    time::Seconds,
};
use serde::{Deserialize, Serialize};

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

/// The configuration that a rollout was reviewed for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Staged {
    pub pool: String,
    pub uid: String,
    pub profile: String,
}

/// It is stored as JSON, so a field that changes needs a new version and a migration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    version: u32,
    pub id: String,
    pub goal: Goal,
    pub reason: Option<String>,
    pub started_by: String,
    /// Whose permissions it acts with.
    pub actor: String,
    pub started: Seconds,
    pub ended: Option<Seconds>,
    pub state: TaskState,
    /// The outline of its latest review.
    pub ceiling: Impact,
    /// Tasks that have ended, whose cordons it may take over.
    pub succeeds: Vec<String>,
    /// The keys of the pools that it is about, without donors.
    pub pools: Vec<String>,
    pub(super) status: Message,
    pub(super) members: Vec<Member>,
    pub(super) sides: Vec<Side>,
    pub(super) staged: Option<Staged>,
    pub(super) is_undoing: bool,
    pub(super) evicted_at: Seconds,
    /// Why the last eviction left Pods behind.
    pub(super) held_back: Option<String>,
    /// In a row.
    pub(super) failed_evictions: u8,
    pub(super) stale_since: Option<Seconds>,
    pub(super) log: Vec<LogLine>,
}

impl Task {
    const VERSION: u32 = 1;

    /// The error says why it cannot be done. A move must name its donors.
    pub fn plan(id: String, goal: Goal, user: &str, facts: &Facts) -> Result<Self, String> {
        let mut task = Self {
            version: Self::VERSION,
            id,
            goal: goal.clone(),
            reason: None,
            started_by: user.into(),
            actor: user.into(),
            started: facts.now,
            ended: None,
            state: TaskState::Running,
            ceiling: Impact::default(),
            succeeds: Vec::new(),
            pools: Vec::new(),
            status: Message::new("Starting."),
            members: Vec::new(),
            sides: Vec::new(),
            staged: None,
            is_undoing: false,
            evicted_at: 0,
            held_back: None,
            failed_evictions: 0,
            stale_since: None,
            log: Vec::new(),
        };
        match goal {
            Goal::Drain(goal) => task.plan_drain(goal, facts)?,
            Goal::Rollout(goal) => task.plan_rollout(goal, facts)?,
            Goal::Move(goal) => task.plan_move(goal, facts)?,
        }
        task.note(Message::new(format!("{user} started it.")), facts.now);
        Ok(task)
    }

    /// `None` for one that a later Pooldeck has stored.
    pub fn read(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().filter(|task: &Self| task.version == Self::VERSION)
    }

    pub fn mandate(&self) -> Mandate {
        Mandate::new(self.id.clone(), self.succeeds.clone())
    }

    /// The clusters of its donors, other than its own.
    pub fn other_clusters(&self) -> Vec<&str> {
        self.sides.iter().filter_map(|side| side.cluster.as_deref()).collect()
    }

    /// Each pool whose target it sets, as its cluster and its key.
    pub fn resized_pools(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        self.sides.iter().map(|side| (side.cluster.as_deref(), side.pool.as_str()))
    }

    /// What no other task may have meanwhile. A rollout takes each Node only when its turn comes.
    pub fn claims(&self, cluster: &str) -> Vec<String> {
        let of_side = |side: &Side| {
            format!("target {} {}", side.uid, side.cluster.as_deref().unwrap_or(cluster))
        };
        let mut claims: Vec<String> = self.sides.iter().map(of_side).collect();
        match &self.staged {
            Some(staged) => claims.push(format!("rollout {} {cluster}", staged.uid)),
            None => claims.extend(self.nodes().iter().map(|node| format!("node {node} {cluster}"))),
        }
        claims
    }

    /// The Nodes that it works on now.
    pub fn nodes(&self) -> Vec<String> {
        let is_rollout = self.staged.is_some();
        self.names(|member| {
            !is_rollout || member.stage.is_in_hand() || member.stage == Stage::Failed
        })
    }

    pub(super) fn names(&self, wanted: impl Fn(&Member) -> bool) -> Vec<String> {
        self.members.iter().filter(|member| wanted(member)).map(|it| it.name.clone()).collect()
    }

    pub(super) fn at(&self, stage: Stage) -> Vec<String> {
        self.names(|member| member.stage == stage)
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

    /// Takes the cluster as it now is, for `user` to review again.
    pub fn resume(&mut self, user: &str, facts: &Facts) -> Result<(), String> {
        self.hand_over(user, facts)?;
        if !self.is_undoing {
            self.revise_rollout(facts)?;
            self.revise_drain(facts);
        }
        self.note(Message::new(format!("{user} resumed it.")), facts.now);
        Ok(())
    }

    pub(super) fn hand_over(&mut self, user: &str, facts: &Facts) -> Result<(), String> {
        self.observe(facts);
        if self.state.has_ended() {
            return Err(format!("It has ended. {}", self.status.text));
        }
        for side in &mut self.sides {
            if let Some(scene) = side.scene(facts) {
                side.rebase(&scene, facts.now);
            }
        }
        self.actor = user.into();
        self.stale_since = None;
        self.state = TaskState::Running;
        self.status = Message::new("Going on.");
        Ok(())
    }
}
