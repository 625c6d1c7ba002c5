//! A task as it is shown.

use super::{Facts, Goal, LogLine, Message, Stage, Task, TaskState, kinds::Work, member::Member};
use crate::{model::Host, time::Seconds, withheld::WITHHELD};

#[apply(wire!)]
pub struct TaskRow {
    pub id: String,
    /// `drain`, `rollout`, `move` or `makeRoom`.
    pub kind: String,
    pub title: String,
    pub state: TaskState,
    /// What it does or waits for, why it is paused, or how it ended.
    pub status: Message,
    pub is_undoing: bool,
    /// For a rollout: it has been resumed for an older configuration than it was started for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_rolled_back: bool,
    /// In Nodes.
    pub done: usize,
    pub total: usize,
    /// The keys of its pools in this cluster.
    pub pools: Vec<String>,
    /// The Nodes that it works on now.
    pub nodes: Vec<String>,
    pub started_by: String,
    /// Whose permissions it acts with.
    pub actor: String,
    pub started: Seconds,
    pub ended: Option<Seconds>,
}

#[apply(wire!)]
pub struct TaskNode {
    pub name: String,
    pub stage: Stage,
    /// What it runs, or ran when the task ended. Empty if that is unknown.
    pub version: String,
    pub runs: Vec<String>,
    pub why: Option<String>,
}

/// A pool whose target it sets.
#[apply(wire!)]
pub struct TaskPool {
    /// Absent for the task's own.
    pub cluster: Option<String>,
    pub pool: String,
    pub start: i64,
    pub target: i64,
    pub goal: i64,
    /// Absent if unknown.
    pub present: Option<i64>,
}

#[apply(wire!)]
pub struct TaskDetail {
    #[serde(flatten)]
    pub row: TaskRow,
    pub goal: Goal,
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Seconds>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<String>,
    pub members: Vec<TaskNode>,
    pub sides: Vec<TaskPool>,
    /// For a rollout: its end, if every Node is idle when its turn comes. It counts windows and freezes.
    pub earliest_end: Option<Seconds>,
    /// Runs that have Nodes of two drivers now.
    pub on_two_drivers: Vec<String>,
    /// What a cancel could undo.
    pub undo: Vec<String>,
    /// The latest 200 lines, oldest first.
    pub log: Vec<LogLine>,
}

impl Task {
    /// The same for someone who may not see every Pod and donor.
    pub fn withheld(&self) -> Self {
        let mut task = self.clone();
        let sayings = task.log.iter_mut().map(|line| &mut line.said).chain([&mut task.status]);
        for text in sayings.filter_map(|said| said.detail.as_mut()).chain(&mut task.reason) {
            *text = WITHHELD.into();
        }
        task.work.withhold();
        task
    }

    pub fn row(&self) -> TaskRow {
        let (goal, (done, total)) = (self.goal(), self.work.progress());
        let own = self.resized_pools().filter(|(cluster, _)| cluster.is_none());
        let donors = own.map(|(_, key)| key.to_owned()).filter(|key| !self.pools.contains(key));
        TaskRow {
            id: self.id.clone(),
            kind: goal.kind().into(),
            title: goal.title(),
            state: self.state,
            status: self.status.clone(),
            is_undoing: self.is_undoing,
            is_rolled_back: matches!(&self.work, Work::Rollout(it) if it.is_rolled_back),
            done,
            total,
            pools: self.pools.iter().cloned().chain(donors).collect(),
            nodes: self.nodes(),
            started_by: self.started_by.clone(),
            actor: self.actor.clone(),
            started: self.started,
            ended: self.ended,
        }
    }

    /// `facts` are as the reader may see them. One that has ended is shown as it was then.
    pub fn detail(&self, facts: &Facts) -> TaskDetail {
        let (turn, is_open) = (self.turn(facts), !self.state.has_ended());
        let member = |member: &Member| TaskNode {
            name: member.name.clone(),
            stage: member.stage,
            version: member.version_in(facts),
            runs: facts
                .own
                .host(&member.name)
                .filter(|_| is_open)
                .map(Host::workloads)
                .unwrap_or_default(),
            why: member.why.clone(),
        };
        let sides = self.sides().iter().map(|side| TaskPool {
            cluster: side.cluster.clone(),
            pool: side.pool.clone(),
            start: side.before,
            target: side.target,
            goal: side.goal,
            present: side.present,
        });
        let rollout = if let Work::Rollout(rollout) = &self.work { Some(rollout) } else { None };
        let rollout = rollout.filter(|_| is_open);
        let is_heading_on = self.state.is_going() && !self.is_undoing;
        TaskDetail {
            row: self.row(),
            goal: self.goal(),
            reason: self.reason.clone(),
            not_before: self.timing.not_before,
            window: self.timing.window.clone(),
            members: self.work.parts().crew.iter().flat_map(|it| &it.members).map(member).collect(),
            sides: sides.collect(),
            earliest_end: rollout.filter(|_| is_heading_on).and_then(|it| it.earliest_end(&turn)),
            on_two_drivers: rollout.map(|it| it.runs_on_two_drivers(facts)).unwrap_or_default(),
            undo: if is_open { self.work.undo_in_words(&turn) } else { Vec::new() },
            log: self.log.clone(),
        }
    }
}
