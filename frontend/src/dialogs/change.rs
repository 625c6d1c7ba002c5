//! The dialog of every change. It only shows a submission, which goes on without it.

use super::{
    conflicts::Conflicts,
    cwic, delete,
    frame::{Buttons, Framed},
    git::{self, AfterMerge, AlreadyInGit, OtherProposals, ThroughGit},
    nodes,
    plan::PlanBody,
    progress::{NameField, WriteProgress},
    send::{SendButtons, can_be_sent},
    task,
};
use crate::{
    components::{GitStatus, PoolDrift},
    state::{
        Ask, Cluster, Modal, TaskAsk,
        submit::{Part, PlannedWrite, Progress, Reply, State, Submission, Write, creates},
    },
    ui::{Action, Loading, Notice, TextField, Tone, plain_notice, problem_notice},
    url::go,
};
use leptos::prelude::*;
use pooldeck_shared::{api::Problem, review::maintenance::NodeAction, text::count};

#[component]
pub fn ChangeDialog(submission: Submission) -> impl IntoView {
    submission.is_in_dialog.set(true);
    on_cleanup(move || submission.leave_dialog());
    close_when_over(submission);
    let parts = move || {
        let parts = submission.parts.get();
        match parts[..] {
            [] => Loading().into_any(),
            [part] => view! { <Section submission part is_alone=true /> }.into_any(),
            _ => {
                let section = |part| view! { <Section submission part is_alone=false /> };
                view! {
                    {parts.into_iter().map(section).collect_view()}
                    <Reason submission />
                }
                .into_any()
            }
        }
    };
    let skipped = move || {
        let skipped = submission.skipped.get();
        let note = format!("Passed over: {} of another kind.", count(skipped, "document"));
        (skipped > 0).then(|| view! { <p class="note">{note}</p> })
    };
    let cluster = Cluster::get();
    let name_field = move || {
        let [only] = submission.parts.get()[..] else { return None };
        let write = only.write().filter(|_| can_be_sent(submission, cluster))?;
        Some(view! { <NameField write /> })
    };
    let dismiss = Signal::derive(move || dismiss_label(submission));
    view! {
        <Framed title=title(
            &submission.ask(),
        )>
            {parts} {skipped} <Buttons dismiss lead=name_field.into_any()>
                <SendButtons submission />
            </Buttons>
        </Framed>
    }
}

fn title(ask: &Ask) -> String {
    let subject = ask.subject();
    match ask {
        Ask::Pools(review) => review.title.into(),
        Ask::Delete(_) => format!("Delete {subject}"),
        Ask::Nodes(action, _) => format!("{}: {subject}", action.name()),
        Ask::Cwic(_, operation) => format!("{}: {subject}", cwic::label(operation)),
        Ask::CancelReboots(_, nodes) => {
            format!("Cancel {}: {subject}", count(nodes.len(), "reboot"))
        }
        Ask::Task(TaskAsk::Start(_)) => subject,
        Ask::Task(ask) => format!("{}: {subject}", ask.verb()),
    }
}

/// Closing cancels nothing that has been sent, so the button then does not say that it does.
fn dismiss_label(submission: Submission) -> &'static str {
    let is_untouched = !submission.writes().into_iter().any(Write::may_have_effect);
    match submission.ask() {
        Ask::Nodes(..) if submission.is_finished() => "Done",
        Ask::Nodes(..) | Ask::Delete(_) if is_untouched => "Cancel",
        _ => "Close",
    }
}

/// Only the dialog closes itself, so an answer that comes late cannot close another.
fn close_when_over(submission: Submission) {
    let cluster = Cluster::get();
    let go = go();
    Effect::new(move || {
        let [only] = submission.parts.get()[..] else { return };
        if let Some(write) = only.write()
            && let Some(Reply::Task(answer)) = write.reply().as_deref()
        {
            write.was_seen_to_work.set_value(true);
            if let Some(node) = submission.ask().suspect() {
                return cluster.show(Modal::NodeTicket(node));
            }
            go.run(cluster.task_link(answer.id.as_deref().unwrap_or_default()));
        }
        if let Some(refusal) = refusal_of_manifest(only) {
            let editor = submission.review().and_then(|review| review.on_refusal);
            if editor.and_then(|editor| editor.try_run(refusal)).is_some() {
                cluster.close();
            }
        }
        let has_results_to_read =
            matches!(submission.ask(), Ask::Nodes(..) | Ask::Cwic(..) | Ask::CancelReboots(..))
                || submission.writes().into_iter().any(Write::is_proposed);
        if submission.is_finished() && !has_results_to_read {
            let next = submission.then.try_update(Option::take).flatten();
            cluster.modal.set(next.map(Modal::Change));
        }
    });
}

/// One with findings, which an editor can mark in its text.
fn refusal_of_manifest(part: Part) -> Option<Box<Problem>> {
    let problem = match part.state.get() {
        State::Refused(problem) => problem,
        State::Planned(write) => match write.progress.get() {
            Progress::Failed(problem) => problem,
            _ => return None,
        },
        _ => return None,
    };
    (!problem.findings.is_empty()).then_some(problem)
}

#[component]
fn Section(submission: Submission, part: Part, is_alone: bool) -> impl IntoView {
    let is_named = submission.review().is_some() && !part.subject().is_empty();
    let heading = move || {
        let verb = match part.state.get() {
            State::Refused(problem) if problem.status == 0 => "Not reviewed:",
            State::Refused(_) => "Refused:",
            State::Planned(write) if matches!(write.step(), PlannedWrite::Pool(plan) if creates(&plan)) => {
                "Create"
            }
            State::Planned(write) if matches!(write.step(), PlannedWrite::Adopt(..)) => {
                "Change the file of"
            }
            _ => "Change the existing pool",
        };
        is_named.then(|| view! { <h3>{verb} " " <code>{part.subject()}</code></h3> })
    };
    let body = move || match part.state.get() {
        State::Planning => Loading().into_any(),
        State::Unchanged(pool) => view! {
            <Notice tone=Tone::Info title="No change">
                <p>"The pool already has these values."</p>
            </Notice>
            <PoolDrift git=GitStatus::follow(pool) />
        }
        .into_any(),
        State::Refused(problem) => {
            let review_again = move |()| submission.plan();
            view! {
                {problem_notice(&problem)}
                <div hidden=!is_alone>
                    <Action label="Check again" run=review_again />
                </div>
            }
            .into_any()
        }
        State::Conflict(clash) => view! { <Conflicts submission part clash /> }.into_any(),
        State::Planned(write) => view! { <Planned submission write is_alone /> }.into_any(),
    };
    view! {
        <section class="stack" aria-label=is_named.then(|| part.subject())>
            {heading}
            {body}
        </section>
    }
}

#[component]
fn Planned(submission: Submission, write: Write, is_alone: bool) -> impl IntoView {
    let mut afterword = ().into_any();
    let review = match write.step() {
        PlannedWrite::Pool(plan) => view! { <PlanBody plan write /> }.into_any(),
        PlannedWrite::Adopt(..) => ().into_any(),
        PlannedWrite::Delete(row) => view! { <delete::Review row write /> }.into_any(),
        PlannedWrite::Nodes(action, plan) => {
            view! { <nodes::Review action plan write reason=submission.reason /> }.into_any()
        }
        PlannedWrite::Task(_, review) => view! { <task::Review review write /> }.into_any(),
        PlannedWrite::Cwic(row, operation, command) => {
            afterword =
                view! { <cwic::Evidence row=row.clone() operation=operation.clone() write /> }
                    .into_any();
            view! { <cwic::Review row operation command write /> }.into_any()
        }
    };
    let cluster = Cluster::get();
    // The field of a change that is alone is with the buttons.
    let has_own_field = !is_alone && can_be_sent(submission, cluster);
    let obstacle = move || {
        let why = write.impact.read().obstacle().filter(|_| !write.is_complete())?.to_owned();
        let (tone, title) = if git::is_proposable(write, cluster) {
            (Tone::Info, "You can propose this, but not write it directly")
        } else {
            (Tone::Warning, "This is only a preview")
        };
        Some(plain_notice(tone, title, &why))
    };
    view! {
        <AfterMerge write />
        <AlreadyInGit write />
        {review}
        {write.step().proposal().is_some().then(|| view! { <OtherProposals write /> })}
        <ThroughGit submission write />
        {obstacle}
        {is_alone.then(|| view! { <Reason submission /> })}
        {has_own_field.then(|| view! { <NameField write /> })}
        <WriteProgress write />
        {afterword}
    }
}

#[component]
fn Reason(submission: Submission) -> impl IntoView {
    let cluster = Cluster::get();
    let text = submission.reason;
    let need = untrack(|| {
        submission.writes().into_iter().find_map(|write| write.impact.get().needs_reason)
    });
    let label = match submission.ask() {
        Ask::Nodes(NodeAction::Cordon, _) => "Reason",
        Ask::Nodes(..) => "Reason (optional)",
        _ if need.is_some() => "Reason",
        Ask::Task(_) => "Reason (optional)",
        _ if cluster.info.read_untracked().repository.is_some() => "Reason (optional)",
        _ => "Reason, for the audit log (optional)",
    };
    // With another reason, a second try would be another request, and could be made too.
    let disabled =
        Signal::derive(move || submission.outstanding().into_iter().any(Write::may_have_effect));
    let is_wanted = Memo::new(move |_| {
        let can_go = |write: Write| {
            write.impact.read().obstacle().is_none() || git::is_proposable(write, cluster)
        };
        submission.outstanding().into_iter().any(can_go) && can_be_sent(submission, cluster)
    });
    let field = move || {
        view! {
            <TextField label value=text disabled />
            {need.clone().map(|why| view! { <p class="note">{why}</p> })}
        }
    };
    move || is_wanted.get().then(&field)
}
