//! A task as it is shown.

use super::{
    Facts, Goal, LogLine, Message, Stage, Task, TaskState, explain::runs_on_two_drivers,
    member::Member, rolling::Trust, side::Size,
};
use crate::{
    cks::label,
    model::Host,
    time::{HOUR, MINUTE, Seconds},
    withheld::WITHHELD,
};

/// CoreWeave's figure for a reconfigure reboot, until the task has measured its own.
const USUAL_RECONFIGURE: Seconds = HOUR;

#[apply(wire!)]
pub struct TaskRow {
    pub id: String,
    /// `drain`, `rollout` or `move`.
    pub kind: String,
    pub title: String,
    pub state: TaskState,
    /// What it does or waits for, why it is paused, or how it ended.
    pub status: Message,
    pub is_undoing: bool,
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
    /// What it runs now. Empty if that is unknown.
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
    pub members: Vec<TaskNode>,
    pub sides: Vec<TaskPool>,
    /// For a rollout: its end, if every Node is idle when its turn comes.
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
        match &mut task.goal {
            Goal::Drain(_) => {}
            Goal::Rollout(goal) => goal.cordon_runs.fill(WITHHELD.into()),
            Goal::Move(goal) => {
                goal.from.clear();
                task.sides.truncate(1);
            }
        }
        task
    }

    pub fn row(&self) -> TaskRow {
        let (done, total) = match (&self.goal, self.sides.first()) {
            (Goal::Move(_), Some(receiver)) => {
                let change = |target: i64| target.abs_diff(receiver.start) as usize;
                (change(receiver.target), change(receiver.goal))
            }
            _ => (self.names(|member| member.stage.is_through()).len(), self.members.len()),
        };
        let mut pools = self.pools.clone();
        let donors =
            self.sides.iter().filter(|it| it.cluster.is_none() && !self.pools.contains(&it.pool));
        pools.extend(donors.map(|side| side.pool.clone()));
        TaskRow {
            id: self.id.clone(),
            kind: self.goal.kind().into(),
            title: self.goal.title(),
            state: self.state,
            status: self.status.clone(),
            is_undoing: self.is_undoing,
            done,
            total,
            pools,
            nodes: self.nodes(),
            started_by: self.started_by.clone(),
            actor: self.actor.clone(),
            started: self.started,
            ended: self.ended,
        }
    }

    /// `facts` are as the reader may see them.
    pub fn detail(&self, facts: &Facts) -> TaskDetail {
        let member = |member: &Member| {
            let host = facts.host(&member.name);
            TaskNode {
                name: member.name.clone(),
                stage: member.stage,
                version: host.map(version_of).unwrap_or_default(),
                runs: host.map(Host::workloads).unwrap_or_default(),
                why: member.why.clone(),
            }
        };
        let sides = self.sides.iter().map(|side| TaskPool {
            cluster: side.cluster.clone(),
            pool: side.pool.clone(),
            start: side.start,
            target: side.target,
            goal: side.goal,
            present: side.scene(facts).map(|scene| Size::of(&scene).present),
        });
        let is_open = !self.state.has_ended();
        let rolled =
            self.staged.as_ref().and_then(|it| facts.pool(None, &it.uid)).filter(|_| is_open);
        TaskDetail {
            row: self.row(),
            goal: self.goal.clone(),
            reason: self.reason.clone(),
            members: self.members.iter().map(member).collect(),
            sides: sides.collect(),
            earliest_end: self.earliest_end(facts.now),
            on_two_drivers: rolled.as_ref().map(runs_on_two_drivers).unwrap_or_default(),
            undo: if is_open { self.undo_in_words(facts) } else { Vec::new() },
            log: self.log.clone(),
        }
    }

    fn earliest_end(&self, now: Seconds) -> Option<Seconds> {
        let Goal::Rollout(goal) = &self.goal else { return None };
        let left = self.names(|member| !member.stage.is_through()).len() as i64;
        if !self.state.is_going() || self.is_undoing || left == 0 {
            return None;
        }
        let measured: Vec<Seconds> = self.members.iter().filter_map(Member::reboot_took).collect();
        let average = measured.iter().sum::<Seconds>().checked_div(measured.len() as i64);
        let each = average.unwrap_or(USUAL_RECONFIGURE);
        let out = self.members.iter().filter(|member| member.stage == Stage::Rebooting);
        let began = out.map(|member| member.since).min().unwrap_or(now).max(now - each);
        let (start, left) = match self.trust(goal, now) {
            Trust::NeedsCanary if left > 1 => (began + each + goal.soak(), left - 1),
            Trust::SoakingUntil(end) => (end, left),
            _ => (began, left),
        };
        let waves = (left + i64::from(goal.at_once) - 1) / i64::from(goal.at_once);
        Some((start + waves * each + MINUTE) / MINUTE * MINUTE)
    }
}

fn version_of(host: &Host) -> String {
    let parts = [("Driver", label::DRIVER), ("NCore", label::NCORE)];
    let part =
        |(name, key)| Some(format!("{name} {}", host.node.filled_label(key)?.split('-').next()?));
    Vec::from_iter(parts.into_iter().filter_map(part)).join(" · ")
}
