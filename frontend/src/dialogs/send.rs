//! The buttons that send a submission: to the cluster, or to the repository.

use super::{
    cwic, delete,
    git::{self, SafeWay},
    nodes, plan,
};
use crate::{
    state::{
        Ask, Cluster,
        submit::{PlannedWrite, Progress, Route, Submission, Write},
    },
    ui::Action,
};
use leptos::prelude::*;

/// Where Pooldeck does not run `cwic`, the dialog only gives the command.
pub fn can_be_sent(submission: Submission, cluster: Cluster) -> bool {
    !matches!(submission.ask(), Ask::Cwic(..) | Ask::CancelReboots(..))
        || cluster.info.read_untracked().runs_cwic
}

#[component]
pub fn SendButtons(submission: Submission) -> impl IntoView {
    let cluster = Cluster::get();
    let safe_way = Memo::new(move |_| {
        submission.outstanding().into_iter().filter_map(|write| git::safe_way(write, cluster)).min()
    });
    let button = move |way| match way {
        SafeWay::Propose => {
            let route = Route::Repository;
            let label = label(submission, route, || "Propose change".into());
            let denial = Signal::derive(move || submission.obstacle(route));
            let run = move |()| submission.submit(route);
            view! { <Action label class="primary" run denial /> }.into_any()
        }
        SafeWay::LeaveToSync => {
            let run = move |()| cluster.close();
            view! { <Action label="Leave it to the sync" class="primary" run /> }.into_any()
        }
        SafeWay::OwnFile => {
            let run = |()| git::choose_own_file();
            view! { <Action label="Commit this instead" class="primary" run /> }.into_any()
        }
    };
    let is_second_choice = Memo::new(move |_| safe_way.get().is_some());
    view! {
        <SubmitButton submission is_second_choice />
        {move || safe_way.get().map(button)}
    }
}

fn label(
    submission: Submission,
    route: Route,
    at_rest: impl Fn() -> String + Send + Sync + 'static,
) -> Signal<String> {
    let is_sending = move |write: &Write| {
        *write.progress.read() == Progress::Sending && write.route.get() == route
    };
    Signal::derive(move || {
        if submission.writes().iter().any(is_sending) { "Sending…".into() } else { at_rest() }
    })
}

#[component]
fn SubmitButton(submission: Submission, is_second_choice: Memo<bool>) -> impl IntoView {
    let cluster = Cluster::get();
    let route = Route::Cluster;
    let face = Memo::new(move |_| face(submission).filter(|_| can_be_sent(submission, cluster)));
    let label = label(submission, route, move || {
        if is_second_choice.get() {
            return "Write to the cluster now".into();
        }
        face.get().map(|(label, _)| label).unwrap_or_default()
    });
    let denial = Signal::derive(move || {
        let own = match submission.writes().first().map(|write| write.step()) {
            Some(PlannedWrite::Nodes(action, plan)) => {
                nodes::obstacle(action, &plan, &submission.reason.read())
            }
            _ => None,
        };
        own.or_else(|| submission.obstacle(route))
    });
    // Apart from the label, so that the button keeps the focus while it sends.
    let class = Memo::new(move |_| {
        let (_, is_destructive) = face.get()?;
        Some(match (is_second_choice.get(), is_destructive) {
            (true, true) => "danger",
            (true, false) => "",
            (false, true) => "destructive",
            (false, false) => "primary",
        })
    });
    let run = move |()| submission.submit(route);
    move || class.get().map(|class| view! { <Action label class run denial /> })
}

/// The button's label and whether it is destructive, while there is something to send.
fn face(submission: Submission) -> Option<(String, bool)> {
    let outstanding = submission.outstanding();
    let first = *outstanding.first()?;
    Some(match first.step() {
        PlannedWrite::Pool(_) => plan::button(&outstanding),
        PlannedWrite::Adopt(..) => return None,
        PlannedWrite::Delete(_) => (delete::button(&first.impact.read()), true),
        PlannedWrite::Nodes(action, plan) => {
            (nodes::button(action, &plan, first), action.reboots())
        }
        PlannedWrite::Cwic(..) if outstanding.len() > 1 => {
            (format!("Cancel {} reboots", outstanding.len()), false)
        }
        PlannedWrite::Cwic(_, operation, _) => (cwic::label(&operation), false),
        PlannedWrite::Task(ask, _) => (ask.verb().into(), first.impact.read().needs_confirm),
    })
}
