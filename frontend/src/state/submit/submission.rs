//! All that one dialog asks for: one write, or one for each pool of a file.

use super::{
    PlannedWrite, Reply, Route, Submissions, Write,
    requests::{self, Planned},
};
use crate::{
    api::Answer,
    state::{Addresses, Ask, PoolId, Review, Settlement},
};
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::{
    api::{Edit, Problem},
    editor::conflict,
    manifest::merge::Conflict,
};
use std::sync::Arc;

/// An edit, and the fields of it that someone else has changed too.
pub struct Clash {
    pool: PoolId,
    edit: Edit,
    pub conflicts: Vec<Conflict>,
    /// The user had chosen, and a field changed once more.
    pub is_repeat: bool,
}

#[derive(Clone)]
pub enum State {
    Planning,
    Unchanged(PoolId),
    Refused(Box<Problem>),
    Conflict(Arc<Clash>),
    Planned(Write),
}

/// What concerns one pool, or one selection of Nodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Part {
    subject: StoredValue<String>,
    pub state: RwSignal<State>,
    /// The dock has something to say about it while no dialog does.
    pub is_reported: RwSignal<bool>,
}

#[derive(Clone, Copy)]
pub struct Submission {
    pub cluster: Addresses,
    /// Empty until the plan has come.
    pub parts: RwSignal<Vec<Part>>,
    /// Documents of other kinds in a file.
    pub skipped: RwSignal<usize>,
    pub reason: RwSignal<String>,
    pub is_in_dialog: RwSignal<bool>,
    /// The next step, until its dialog has been opened.
    pub then: RwSignal<Option<Ask>>,
    ask: StoredValue<Ask>,
    home: StoredValue<Option<String>>,
    owner: StoredValue<Owner>,
    all: Submissions,
}

impl PartialEq for Submission {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl Part {
    fn new(subject: String, state: State) -> Self {
        Self {
            subject: StoredValue::new(subject),
            state: RwSignal::new(state),
            is_reported: RwSignal::new(false),
        }
    }

    pub fn subject(self) -> String {
        self.subject.get_value()
    }

    pub fn write(self) -> Option<Write> {
        if let State::Planned(write) = self.state.get() { Some(write) } else { None }
    }

    fn is_finished(self) -> bool {
        matches!(*self.state.read(), State::Unchanged(_))
            || self.write().is_some_and(Write::is_complete)
    }
}

fn state_of(Planned { subject, result, edit }: Planned, is_repeat: bool) -> State {
    match (result, edit) {
        (Ok((PlannedWrite::Pool(plan), _)), _) if plan.diff.is_empty() => {
            State::Unchanged(PoolId::new(&plan.name, &plan.namespace))
        }
        (Ok((step, impact)), _) => State::Planned(Write::new(&subject, step, impact)),
        (Err(problem), Some((pool, edit))) if !problem.conflicts.is_empty() => {
            State::Conflict(Clash { pool, edit, conflicts: problem.conflicts, is_repeat }.into())
        }
        (Err(problem), _) => State::Refused(problem),
    }
}

impl Submission {
    /// Starts to plan it. `home` is the namespace for new pools, if pools are namespaced.
    pub fn open(cluster: String, home: Option<String>, ask: Ask) -> Self {
        let all = Submissions::get();
        let owner = all.owner.read_value().child();
        let then = if let Ask::Pools(review) = &ask { review.then.clone() } else { None };
        let submission = owner.with(|| Self {
            cluster: Addresses::of(cluster),
            parts: RwSignal::default(),
            skipped: RwSignal::new(0),
            reason: RwSignal::new(ask.reason()),
            is_in_dialog: RwSignal::new(false),
            then: RwSignal::new(then),
            ask: StoredValue::new(ask),
            home: StoredValue::new(home),
            owner: StoredValue::new(owner.clone()),
            all,
        });
        submission.plan();
        submission
    }

    pub(super) fn dispose(self) {
        if let Some(owner) = self.owner.try_get_value() {
            owner.cleanup();
        }
    }

    /// Runs `change` unless the submission has been forgotten meanwhile. What it makes lasts as
    /// long as the submission.
    fn update(self, change: impl FnOnce()) {
        if let Some(owner) = self.owner.try_get_value() {
            owner.with(|| untrack(change));
        }
    }

    pub fn ask(self) -> Ask {
        self.ask.get_value()
    }

    pub fn review(self) -> Option<Arc<Review>> {
        if let Ask::Pools(review) = self.ask() { Some(review) } else { None }
    }

    pub fn plan(self) {
        self.parts.set(Vec::new());
        let ask = self.ask();
        let home = self.home.get_value();
        spawn_local(async move {
            let answer = ask.plan(self.cluster, home).await;
            self.update(|| match answer {
                Ok(plans) => {
                    let part =
                        |plan: Planned| Part::new(plan.subject.clone(), state_of(plan, false));
                    self.skipped.set(plans.skipped);
                    self.parts.set(plans.parts.into_iter().map(part).collect());
                }
                Err(problem) => {
                    self.parts.set(vec![Part::new(ask.subject(), State::Refused(problem))]);
                }
            });
        });
    }

    /// Plans the part again, with the user's values in the fields of `keep_mine`.
    pub fn settle(self, part: Part, clash: Arc<Clash>, keep_mine: Vec<String>) {
        part.state.set(State::Planning);
        spawn_local(async move {
            let latest = match requests::manifest_of(self.cluster, &clash.pool).await {
                Ok(latest) => latest,
                Err(problem) => return self.update(|| part.state.set(State::Refused(problem))),
            };
            let settled = conflict::settle(&clash.edit, &latest, &clash.conflicts, &keep_mine);
            if settled.is_some() {
                let shown = clash.conflicts.clone();
                self.update(|| self.tell_editor(Settlement { latest, shown, keep_mine }));
            }
            // Planned as it was, an edit that could not be settled shows its new conflicts.
            let edit = settled.unwrap_or_else(|| clash.edit.clone());
            let planned = requests::plan_edit(self.cluster, &clash.pool, edit).await;
            self.update(|| {
                part.state.set(state_of(planned, true));
                self.tell_if_finished();
            });
        });
    }

    fn tell_editor(self, settlement: Settlement) {
        if let Some(on_settled) = self.review().and_then(|review| review.on_settled.clone()) {
            on_settled(settlement);
        }
    }

    pub fn writes(self) -> Vec<Write> {
        self.parts.get().into_iter().filter_map(Part::write).collect()
    }

    /// The writes that Submit would send.
    pub fn outstanding(self) -> Vec<Write> {
        self.writes().into_iter().filter(|write| !write.is_complete()).collect()
    }

    /// Everything that was asked for has been written.
    pub fn is_finished(self) -> bool {
        !self.writes().is_empty() && self.parts.get().into_iter().all(Part::is_finished)
    }

    /// Why Submit cannot be pressed now.
    pub fn obstacle(self, route: Route) -> Option<String> {
        let outstanding = self.outstanding();
        if outstanding.is_empty() {
            return Some("There is nothing left to send.".into());
        }
        outstanding.into_iter().find_map(|write| write.obstacle(route, &self.reason.read()))
    }

    /// Sends one write after the other. One that fails does not stop the rest.
    pub fn submit(self, route: Route) {
        let reason = self.reason.get_untracked();
        let mut tries = Vec::new();
        for part in self.parts.get_untracked() {
            if let Some(write) = untrack(|| part.write().filter(|write| !write.is_complete())) {
                part.is_reported.set(true);
                let request = (write.step(), write.key.get_value(), write.approval(reason.trim()));
                tries.push((part, write, write.begin_try(route), request));
            }
        }
        self.all.keep(self);
        *self.all.in_flight.write_value() += 1;
        spawn_local(async move {
            for (part, write, number, (step, key, approval)) in tries {
                // It has been forgotten, so a later try has finished it.
                if self.owner.is_disposed() {
                    break;
                }
                let answer = match route {
                    Route::Cluster => step.send(self.cluster, &key, approval).await,
                    Route::Repository => step.propose(self.cluster, &key, approval).await,
                };
                if write.is_news(number, &answer) {
                    self.update(|| self.take_answer(part, write, answer));
                }
                self.all.writes.notify();
            }
            self.all.in_flight.update_value(|count| *count -= 1);
        });
    }

    fn take_answer(self, part: Part, write: Write, answer: Answer<Reply>) {
        match (&answer, write.step()) {
            (Ok(reply), _) => self.announce(part, reply),
            (Err(problem), PlannedWrite::Pool(plan)) if !problem.conflicts.is_empty() => {
                let clash = Clash {
                    pool: PoolId::new(&plan.name, &plan.namespace),
                    edit: plan.edit.clone(),
                    conflicts: problem.conflicts.clone(),
                    is_repeat: false,
                };
                part.state.set(State::Conflict(clash.into()));
            }
            (Err(_), _) => {}
        }
        write.end_try(answer);
        self.tell_if_finished();
    }

    fn announce(self, part: Part, reply: &Reply) {
        for warning in reply.warnings() {
            self.all.warn(&part.subject(), warning);
        }
        if let Some(uid) = pool_uid(part, reply) {
            self.all.supersede(self, &uid);
        }
    }

    fn tell_if_finished(self) {
        let on_done = self.review().and_then(|review| review.on_done.clone());
        // A proposal may be turned down, so its draft stays.
        let is_written = self.is_finished() && !self.writes().into_iter().any(Write::is_proposed);
        let Some(on_done) = on_done.filter(|_| is_written) else { return };
        let mut written = Vec::new();
        for reply in self.writes().into_iter().filter_map(Write::reply) {
            if let Reply::Pool(pool) = &*reply {
                written.push(pool.clone());
            }
        }
        on_done(written);
    }

    pub(super) fn stop_following(self, uid: &str) {
        for part in self.parts.get_untracked() {
            let reply = part.write().and_then(Write::reply);
            if reply.is_some_and(|reply| pool_uid(part, &reply).as_deref() == Some(uid)) {
                self.dismiss(part);
            }
        }
    }

    pub fn dismiss(self, part: Part) {
        part.is_reported.set(false);
        self.forget_if_unseen();
    }

    /// An end that the dialog has shown needs no report. All else that was sent does.
    pub fn leave_dialog(self) {
        self.update(|| {
            self.is_in_dialog.set(false);
            for part in self.parts.get() {
                if !part.write().is_some_and(Write::needs_report) {
                    part.is_reported.set(false);
                }
            }
            self.forget_if_unseen();
        });
    }

    fn forget_if_unseen(self) {
        let is_reported = |part: &Part| part.is_reported.get_untracked();
        let is_in_dock = self.parts.read_untracked().iter().any(is_reported);
        if !is_in_dock && !self.is_in_dialog.get_untracked() {
            self.all.forget(self);
        }
    }
}

/// Of the pool whose manifest was written, or that was deleted.
fn pool_uid(part: Part, reply: &Reply) -> Option<String> {
    match (reply, part.write()?.step()) {
        (Reply::Pool(written), _) => Some(written.receipt.uid.clone()),
        (Reply::Delete(_), PlannedWrite::Delete(row)) => Some(row.pool.uid.clone()),
        _ => None,
    }
}
