//! One round of a task: follow the cluster, choose a step, and note what became of it.

use super::{
    Evicted, Facts, Message, Step, Task, TaskState,
    kind::{News, Next, PartsMut, Turn},
    side::Side,
    task::Retry,
};
use crate::{
    text::count,
    time::{MINUTE, Seconds, in_words, span},
};

/// Data that is back within this long costs no pause that a person has to lift.
const BRIEF_OUTAGE: Seconds = MINUTE;
const LONGEST_RETRYING: Seconds = 30 * MINUTE;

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
        let turn = self.turn(facts);
        let next =
            if self.is_undoing { self.work.next_to_undo(&turn) } else { self.work.next(&turn) };
        match self.postponement(&next, &turn).unwrap_or(next) {
            Next::Take(step) => {
                self.note_asked(&step, &turn);
                return Some(step);
            }
            Next::Try(step, status) => {
                (self.state, self.status) = (TaskState::Waiting, status);
                self.work.parts_mut().evictions?.tried_at = now;
                return Some(step);
            }
            Next::Follow(status) => (self.state, self.status) = (TaskState::Running, status),
            Next::Wait(status) => (self.state, self.status) = (TaskState::Waiting, status),
            Next::Pause(why) => self.pause(why, now),
            Next::Finish(why) if self.is_undoing => self.end(TaskState::Cancelled, why, now),
            Next::Finish(why) => self.end(TaskState::Done, why, now),
            Next::Fail(why) => self.end(TaskState::Failed, why, now),
        }
        None
    }

    /// What it does in place of `next`, if the time is not right for that.
    fn postponement(&self, next: &Next, turn: &Turn) -> Option<Next> {
        let (now, calendar) = (turn.now, &turn.calendar);
        let step = match next {
            Next::Take(step) | Next::Try(step, _) => step,
            Next::Wait(_) if now < calendar.not_before => return Some(self.wait_for_time(0, turn)),
            _ => return None,
        };
        let lasts = self.work.lasts(step);
        if !step.gives_back() && !turn.may_begin(lasts) {
            return Some(self.wait_for_time(lasts, turn));
        }
        let retry = self.retry.as_ref().filter(|retry| now < retry.at)?;
        Some(Next::Wait(
            Message::new("A step could not be taken just now. It tries again.").with(&retry.why),
        ))
    }

    fn wait_for_time(&self, lasts: Seconds, turn: &Turn) -> Next {
        let window = self.timing.window.as_deref().unwrap_or_default();
        let Some(start) = turn.calendar.start(turn.now, lasts) else {
            return Next::Pause(Message::new(match turn.calendar.open {
                [] => format!("The settings no longer have its window, {window}."),
                _ => format!(
                    "Its next step takes about {}, and its window, {window}, never has room for that.",
                    span(lasts)
                ),
            }));
        };
        let start = in_words(start);
        Next::Wait(Message::new(match turn.calendar.freeze_at(turn.now) {
            _ if turn.now < turn.calendar.not_before => {
                format!("Waiting until {start}, when it is to start.")
            }
            Some(freeze) => format!("{} It goes on at {start}.", freeze.notice()),
            None => format!("Waiting for its window, {window}. It goes on at {start}."),
        }))
    }

    /// It goes on while the task is paused, so that the page stays true.
    pub(super) fn observe(&mut self, facts: &Facts) {
        if self.state.has_ended() {
            return;
        }
        let (now, was_going, turn) = (facts.now, self.state.is_going(), self.turn(facts));
        for news in self.work.follow(&turn) {
            match news {
                News::Note(said) => self.note(said, now),
                News::Surprise(why) => self.pause(why, now),
                // It would fill the log of a task that is paused.
                News::Obstacle(why) if was_going => self.pause(why, now),
                News::Obstacle(_) => {}
                News::Fatal(why) => return self.end(TaskState::Failed, why, now),
            }
        }
    }

    fn note_asked(&mut self, step: &Step, turn: &Turn) {
        let PartsMut { crew, sides, .. } = self.work.parts_mut();
        let is_of_crew = crew
            .as_ref()
            .is_some_and(|crew| !crew.names(|it| step.nodes().contains(&it.name)).is_empty());
        match crew.filter(|_| is_of_crew) {
            Some(crew) => crew.note_asked(step, turn),
            None => sides.iter_mut().for_each(|side| side.note_asked(step, turn)),
        }
        self.state = TaskState::Running;
        self.status = step.message();
        // A try that is made again is no news.
        if self.retry.is_none() {
            self.note(step.message(), turn.now);
        }
    }

    /// The step was not taken, for `nodes` or else as a whole, so there is nothing to wait for.
    fn note_unsent(&mut self, step: &Step, nodes: Option<&[String]>, now: Seconds) {
        let (PartsMut { crew, sides, .. }, nodes) =
            (self.work.parts_mut(), nodes.unwrap_or(step.nodes()));
        crew.into_iter().for_each(|crew| crew.note_unsent(step, nodes, now));
        sides.iter_mut().for_each(|side| side.note_unsent(step, nodes, now));
    }

    /// It takes a person to get past this.
    pub fn note_refusal(
        &mut self,
        step: &Step,
        nodes: Option<&[String]>,
        why: Message,
        now: Seconds,
    ) {
        self.note_unsent(step, nodes, now);
        self.pause(why, now);
    }

    /// This can pass by itself, so the step is tried again, less and less often.
    pub fn note_setback(
        &mut self,
        step: &Step,
        nodes: Option<&[String]>,
        why: String,
        now: Seconds,
    ) {
        self.note_unsent(step, nodes, now);
        let earlier = self.retry.take().filter(|retry| now - retry.at < LONGEST_RETRYING);
        let since = earlier.as_ref().map_or(now, |retry| retry.since);
        if now - since > LONGEST_RETRYING {
            let text = format!("Its steps have failed for {}.", span(LONGEST_RETRYING));
            return self.pause(Message::new(text).with(why), now);
        }
        if earlier.is_none() {
            self.note(Message::new("That step could not be taken just now.").with(&why), now);
        }
        self.retry = Some(Retry { since, at: now + ((now - since) / 2).clamp(5, MINUTE), why });
    }

    /// It may have landed, which the cluster will show. If not, it is sent again, a few times.
    pub fn note_doubt(&mut self, step: &Step, why: String, now: Seconds) {
        match step {
            // It names each Pod by its uid, so it can be sent again at once.
            Step::Evict { .. } => self.note_setback(step, None, why, now),
            _ => self.note(Message::new("The last step may not have been taken.").with(why), now),
        }
    }

    pub fn note_taken(&mut self) {
        self.retry = None;
        self.work.parts_mut().sides.iter_mut().for_each(Side::note_taken);
    }

    pub fn note_eviction(&mut self, result: Evicted, now: Seconds) {
        if result.evicted > 0 {
            // Two evictions of the same size are two lines.
            self.add_to_log(
                Message::new(format!("Evicted {}.", count(result.evicted, "Pod"))),
                now,
            );
        }
        self.work.parts_mut().evictions.into_iter().for_each(|it| it.note(result.clone()));
        self.note_taken();
    }

    /// The uids of the only Pods that it may evict, once it has begun.
    pub fn evictable(&mut self) -> Option<Vec<String>> {
        self.work.parts_mut().evictions?.first_found.clone()
    }
}
