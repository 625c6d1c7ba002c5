//! One write, from its review and the typed name to its answer.

use super::requests::{Approval, PlannedWrite, Reply};
use crate::api::{Answer, Fetched, ProblemKind};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{Problem, Proposed},
    review::Impact,
};
use std::{sync::Arc, time::Duration};

/// After this long without an answer it may be sent again. The first try still counts.
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, PartialEq)]
pub enum Progress {
    Ready,
    Sending,
    /// Still on its way, as far as the browser knows.
    Overdue,
    /// This try was not made.
    Failed(Box<Problem>),
    /// It may have been made.
    Unknown(Box<Problem>),
    Done(Arc<Reply>),
}

/// Where a change is sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Cluster,
    Repository,
}

#[derive(Clone, Copy)]
pub struct Write {
    step: StoredValue<PlannedWrite>,
    /// What has to be typed, if the impact asks for a name.
    word: StoredValue<String>,
    /// The same for every try.
    pub(super) key: StoredValue<String>,
    tries: StoredValue<u32>,
    pub typed: RwSignal<String>,
    /// The plan's, until the gate answers with another.
    pub impact: RwSignal<Impact>,
    pub progress: RwSignal<Progress>,
    /// Of the last try.
    pub route: RwSignal<Route>,
    /// What proposing it would change. `None` until that is known, or without a repository.
    pub in_repository: Fetched<Proposed>,
    /// A try has gone unanswered, so no later refusal means that nothing was changed.
    pub had_doubt: RwSignal<bool>,
    /// Its dialog has shown that the cluster confirms it, so a report would be no news.
    pub was_seen_to_work: StoredValue<bool>,
}

impl Write {
    pub(super) fn new(subject: &str, step: PlannedWrite, impact: Impact) -> Self {
        let word = match &step {
            PlannedWrite::Nodes(_, plan) => plan.confirm_word.clone(),
            PlannedWrite::Task(_, review) => review.confirm_word.clone(),
            _ => subject.into(),
        };
        Self {
            step: StoredValue::new(step),
            word: StoredValue::new(word),
            key: StoredValue::new(format!("{}-{}", js_sys::Date::now(), js_sys::Math::random())),
            tries: StoredValue::new(0),
            typed: RwSignal::default(),
            impact: RwSignal::new(impact),
            progress: RwSignal::new(Progress::Ready),
            route: RwSignal::new(Route::Cluster),
            in_repository: RwSignal::new(None),
            had_doubt: RwSignal::new(false),
            was_seen_to_work: StoredValue::new(false),
        }
    }

    pub fn step(self) -> PlannedWrite {
        self.step.get_value()
    }

    pub fn word(self) -> String {
        self.word.get_value()
    }

    pub fn reply(self) -> Option<Arc<Reply>> {
        if let Progress::Done(reply) = self.progress.get() { Some(reply) } else { None }
    }

    pub fn is_sending(self) -> bool {
        matches!(*self.progress.read(), Progress::Sending | Progress::Overdue)
    }

    /// Made, with nothing left to try again.
    pub fn is_complete(self) -> bool {
        self.reply().is_some_and(|reply| self.step().missed(&reply) == 0)
    }

    /// Some of it was made, or may have been.
    pub fn may_have_effect(self) -> bool {
        self.is_sending() || self.reply().is_some() || self.had_doubt.get()
    }

    /// The user has yet to learn how it ends.
    pub(super) fn needs_report(self) -> bool {
        self.may_have_effect() && !(self.is_complete() && self.was_seen_to_work.get_value())
    }

    pub fn asks_for_name(self) -> bool {
        let impact = self.impact.read();
        impact.asks_for_name() && impact.obstacle().is_none() && !self.is_complete()
    }

    pub fn is_proposed(self) -> bool {
        self.reply().is_some_and(|reply| matches!(*reply, Reply::Proposal(_)))
    }

    /// Why it cannot be sent now.
    pub(super) fn obstacle(self, route: Route, reason: &str) -> Option<String> {
        if *self.progress.read() == Progress::Sending {
            return Some("It is being sent.".into());
        }
        if route == Route::Repository {
            if self.may_have_effect() && self.route.get() == Route::Cluster {
                return Some("It may have been written already. Send that again first.".into());
            }
            return match self.in_repository.get() {
                None => Some("Pooldeck is reading the repository.".into()),
                Some(Ok(found)) => found.was_open.then(|| "It is proposed already.".into()),
                Some(Err(problem)) => Some(problem.detail),
            };
        }
        let impact = self.impact.get();
        let lacks_reason = impact.needs_reason.as_deref().filter(|_| reason.trim().is_empty());
        if let Some(why) = impact.obstacle().or(lacks_reason) {
            return Some(why.into());
        }
        let word = self.word();
        let lacks_name = self.asks_for_name() && *self.typed.read() != word;
        lacks_name.then(|| format!("Type {word} first."))
    }

    pub(super) fn approval(self, reason: &str) -> Approval {
        Approval {
            confirm: Some(self.typed.get_untracked()),
            reviewed: Some(self.impact.read_untracked().outline()),
            reason: (!reason.is_empty()).then(|| reason.into()),
        }
    }

    /// Gives the try's number.
    pub(super) fn begin_try(self, route: Route) -> u32 {
        self.route.set(route);
        if *self.progress.read_untracked() == Progress::Overdue {
            self.had_doubt.set(true);
        }
        let number = self.tries.get_value() + 1;
        self.tries.set_value(number);
        self.progress.set(Progress::Sending);
        let grow_impatient = move || {
            let is_latest = self.tries.try_get_value() == Some(number);
            if is_latest && *self.progress.read_untracked() == Progress::Sending {
                self.progress.set(Progress::Overdue);
            }
        };
        set_timeout(grow_impatient, TIMEOUT);
        number
    }

    /// Whether this answer is news. A success always is, unless another try has brought it first.
    pub(super) fn is_news(self, number: u32, answer: &Answer<Reply>) -> bool {
        let Some(latest) = self.tries.try_get_value() else { return false };
        !untrack(|| self.is_complete()) && (number == latest || answer.is_ok())
    }

    pub(super) fn end_try(self, answer: Answer<Reply>) {
        let problem = match answer {
            Ok(reply) => return self.progress.set(Progress::Done(reply.into())),
            Err(problem) => problem,
        };
        // A `cwic` that fails may have done its work first.
        let has_run_cwic = matches!(self.step(), PlannedWrite::Cwic(..)) && problem.status == 502;
        if has_run_cwic || ProblemKind::of(&problem) == ProblemKind::Unanswered {
            self.had_doubt.set(true);
            return self.progress.set(Progress::Unknown(problem));
        }
        // A name that was typed for the last review does not count for this one.
        if let Some(impact) = &problem.impact {
            self.impact.set(impact.clone());
            self.typed.set(String::new());
        }
        self.progress.set(Progress::Failed(problem));
    }
}
