//! A row in the dock for each write that no dialog shows: on its way, failed, or followed until
//! the cluster has answered it.

mod followed;
mod row;

use super::{
    cwic,
    progress::{EARLIER_TRY, OVERDUE},
};
use crate::{
    state::submit::{Part, PlannedWrite, Progress, Route, State, Submission, Write, creates},
    ui::Tone,
};
use leptos::prelude::*;
use pooldeck_shared::api::Problem;
use row::{Line, Row};

#[component]
pub fn Report(submission: Submission, part: Part) -> impl IntoView {
    let reply = Memo::new(move |_| part.write().and_then(Write::reply));
    move || {
        let line = match (reply.get(), untrack(|| part.write())) {
            (Some(reply), Some(write)) => untrack(|| followed::line(submission, write, reply)),
            _ => Signal::derive(move || unfinished(part)),
        };
        view! { <Row submission part line /> }
    }
}

/// What was asked for, in a word or two.
fn action(part: Part) -> String {
    if part.write().is_some_and(|write| write.route.get() == Route::Repository) {
        return "Propose".into();
    }
    match part.write().map(Write::step) {
        Some(PlannedWrite::Pool(plan)) if creates(&plan) => "Create".into(),
        Some(PlannedWrite::Pool(_) | PlannedWrite::Adopt(..)) | None => "Edit".into(),
        Some(PlannedWrite::Delete(_)) => "Delete".into(),
        Some(PlannedWrite::Nodes(action, _)) => action.name().into(),
        Some(PlannedWrite::Cwic(_, operation, _)) => cwic::label(&operation),
        Some(PlannedWrite::Task(ask, _)) => ask.verb().into(),
    }
}

fn unfinished(part: Part) -> Line {
    let State::Planned(write) = part.state.get() else {
        return Line::trouble(Tone::Warning, "Not saved: someone else changed the same fields")
            .with_way_on("Choose what stays");
    };
    let in_words = |problem: &Problem| format!("{}. {}", problem.title, problem.detail);
    match write.progress.get() {
        Progress::Overdue => {
            Line::trouble(Tone::Warning, "No answer yet").with(OVERDUE).with_way_on("Open")
        }
        Progress::Unknown(problem) => {
            Line::trouble(Tone::Warning, "It is unknown whether it was made")
                .with(problem.detail)
                .with_way_on("Open")
        }
        Progress::Failed(problem) if write.had_doubt.get() => {
            Line::trouble(Tone::Danger, "This try failed")
                .with(format!("{} {EARLIER_TRY}", in_words(&problem)))
                .with_way_on("Open")
        }
        Progress::Failed(problem) => Line::trouble(Tone::Danger, "It failed, and was not made")
            .with(in_words(&problem))
            .with_way_on("Open"),
        Progress::Ready | Progress::Sending | Progress::Done(_) => {
            Line::trouble(Tone::Busy, "Sending…")
        }
    }
}
