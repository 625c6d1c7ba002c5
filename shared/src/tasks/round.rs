//! One round of a task: follow the cluster, choose a step, and note what became of it.

use super::{
    Afterwards, Facts, Goal, Message, Stage, Step, Task, TaskState, member::Lens, step::listed,
};
use crate::{
    model::Cwic,
    review::maintenance::NodeAction,
    text::count,
    time::{MINUTE, Seconds},
};

/// Data that is back within this long costs no pause that a person has to lift.
const BRIEF_OUTAGE: Seconds = MINUTE;
/// About a minute of tries.
const MOST_FAILED_EVICTIONS: u8 = 12;
const SHORTEST_PROBATION: Seconds = 30 * MINUTE;

/// What a task does now.
pub(super) enum Next {
    Take(Step),
    /// It is tried again and again while the task waits, so it is no news.
    Evict(Vec<String>, Message),
    /// The cluster is at work on something that the task asked for.
    Follow(Message),
    Wait(Message),
    Pause(Message),
    Finish(Message),
}

impl Task {
    /// The step that it gives must not be sent before this task has been stored.
    pub fn advance(&mut self, facts: &Facts) -> Option<Step> {
        let now = facts.now;
        match self.stale_since.take() {
            Some(since) if now - since <= BRIEF_OUTAGE => self.state = TaskState::Waiting,
            Some(_) => {
                self.status =
                    Message::new("Its data was stale for over a minute. It is live again.")
            }
            None => {}
        }
        self.observe(facts);
        if !self.state.is_going() {
            return None;
        }
        let next = match &self.goal {
            _ if self.is_undoing => self.next_to_undo(facts),
            Goal::Drain(goal) => self.next_in_drain(goal, facts),
            Goal::Rollout(goal) => self.next_in_rollout(goal, facts),
            Goal::Move(goal) => self.next_in_move(goal.spares.into(), facts),
        };
        match next {
            Next::Take(step) => {
                self.note_asked(&step, facts);
                return Some(step);
            }
            Next::Evict(nodes, status) => {
                (self.state, self.status) = (TaskState::Waiting, status);
                self.evicted_at = now;
                return Some(Step::Evict(nodes));
            }
            Next::Follow(status) => (self.state, self.status) = (TaskState::Running, status),
            Next::Wait(status) => (self.state, self.status) = (TaskState::Waiting, status),
            Next::Pause(why) => self.pause(why, now),
            Next::Finish(why) if self.is_undoing => self.end(TaskState::Cancelled, why, now),
            Next::Finish(why) => self.end(TaskState::Done, why, now),
        }
        None
    }

    /// It goes on while the task is paused, so that the page stays true.
    pub(super) fn observe(&mut self, facts: &Facts) {
        let now = facts.now;
        if self.state.has_ended() {
            return;
        }
        let rolled = self.staged.as_ref().map(|staged| facts.pool(None, &staged.uid));
        if matches!(rolled, Some(None)) || self.sides.iter().any(|side| side.scene(facts).is_none())
        {
            let why = Message::new("A pool that it works on has been deleted.");
            return self.end(TaskState::Failed, why, now);
        }
        let mut surprises = Vec::new();
        for side in &mut self.sides {
            surprises.extend(side.scene(facts).and_then(|scene| side.follow(&scene, now)));
        }
        let status = rolled.flatten().map(|scene| &scene.pool.status);
        let profile = self.staged.as_ref().map(|staged| &staged.profile);
        if status.is_some_and(|status| status.profile.as_ref() != profile) && !self.is_undoing {
            surprises
                .push(Message::new("Someone has staged another configuration, or rolled back."));
        }
        // These last, and would fill the log of a task that is paused.
        surprises.retain(|_| self.state.is_going());

        let then = if let Goal::Drain(goal) = &self.goal { Some(goal.then) } else { None };
        let is_shrinking =
            self.sides.iter().any(|side| side.is_asked() || side.target != side.start);
        let mut revisions = status.iter().flat_map(|status| &status.revisions);
        let lens = Lens {
            task: &self.id,
            now,
            revision: revisions.rfind(|revision| Some(&revision.profile) == profile),
            probation: match &self.goal {
                Goal::Rollout(goal) => SHORTEST_PROBATION.max(goal.soak()),
                _ => 0,
            },
            stays_out: matches!(then, Some(Afterwards::Leave | Afterwards::Shrink)),
            may_leave: then == Some(Afterwards::Leave) || is_shrinking || self.is_undoing,
        };
        let mut returned = Vec::new();
        for member in &mut self.members {
            let was = member.stage;
            surprises.extend(member.follow(facts.host(&member.name), &lens));
            if was != Stage::Done && member.stage == Stage::Done && member.was_rebooted() {
                returned.push(member.name.clone());
            }
        }
        if !returned.is_empty() {
            self.note(Message::new(format!("Back from the reboot: {}.", listed(&returned))), now);
        }
        for surprise in surprises {
            self.pause(surprise, now);
        }
    }

    fn note_asked(&mut self, step: &Step, facts: &Facts) {
        let now = facts.now;
        let stage = match step {
            Step::Nodes(NodeAction::Cordon, _) => Stage::Cordoning,
            Step::Nodes(NodeAction::Uncordon, _) => Stage::Releasing,
            Step::Nodes(NodeAction::CancelReboot, _)
            | Step::Cwic { command: Cwic::CancelReconfigure { .. }, .. } => Stage::Withdrawing,
            _ => Stage::RebootAsked,
        };
        for member in self.members.iter_mut().filter(|it| step.nodes().contains(&it.name)) {
            match facts.host(&member.name) {
                Some(host) if stage == Stage::RebootAsked => member.note_reboot(&host.node, now),
                _ => member.enter(stage, now),
            }
        }
        if let Step::Resize(resize) = step {
            let subject = self.sides.iter_mut().filter(|side| side.is_subject_of(resize));
            subject.for_each(|side| side.note_asked(Some((resize.to, now))));
        }
        self.state = TaskState::Running;
        self.status = step.message();
        self.note(step.message(), now);
    }

    /// The step was refused, for `nodes` or else as a whole, so there is nothing to wait for.
    pub fn note_refusal(
        &mut self,
        step: &Step,
        nodes: Option<&[String]>,
        why: Message,
        now: Seconds,
    ) {
        let nodes = nodes.unwrap_or(step.nodes());
        for member in self.members.iter_mut().filter(|member| nodes.contains(&member.name)) {
            member.step_back(now);
        }
        if let Step::Resize(resize) = step {
            let subject = self.sides.iter_mut().filter(|side| side.is_subject_of(resize));
            subject.for_each(|side| side.note_asked(None));
        }
        self.pause(why, now);
    }

    /// It may have landed, which the cluster will show. If not, it is sent again, a few times.
    pub fn note_doubt(&mut self, step: &Step, error: String, now: Seconds) {
        if matches!(step, Step::Evict(_)) {
            self.failed_evictions = (self.failed_evictions + 1) % MOST_FAILED_EVICTIONS;
            if self.failed_evictions == 0 {
                return self
                    .pause(Message::new("Evicting has failed again and again.").with(error), now);
            }
        }
        self.note(Message::new("The last step may not have been taken.").with(error), now);
    }

    pub fn note_eviction(&mut self, evicted: usize, held_back: Option<String>, now: Seconds) {
        self.held_back = held_back;
        self.failed_evictions = 0;
        if evicted > 0 {
            let said = Message::new(format!("Evicted {}.", count(evicted, "Pod")));
            // Two evictions of the same size are two lines.
            self.add_to_log(said, now);
        }
    }
}
