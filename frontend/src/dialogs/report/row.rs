//! How a report looks, and when it clears itself.

use crate::{
    state::{
        Cluster, Modal,
        submit::{Part, PlannedWrite, Submission, Write},
    },
    ui::{Action, Tone, icon, icons, link},
};
use leptos::prelude::*;
use pooldeck_shared::review::outcome::{Stage, Verdict};
use std::time::Duration;

/// How long news that asks nothing of the user stays in sight.
const READING_TIME: Duration = Duration::from_secs(10);
/// A GitOps controller may take this long to undo a write, so it is followed out of sight.
const AFTER_SUCCESS: Duration = Duration::from_secs(180);
const WHILE_WAITING: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, PartialEq)]
enum Course {
    /// It stays until it is over, or dismissed.
    Trouble,
    /// It was made, and the cluster is still at work.
    Waiting,
    Success,
}

#[derive(Clone, PartialEq)]
pub struct Line {
    course: Course,
    tone: Tone,
    title: String,
    detail: Option<String>,
    pub stages: Vec<Stage>,
    /// The label of the button that opens its dialog again.
    way_on: Option<&'static str>,
}

impl Line {
    pub fn trouble(tone: Tone, title: impl Into<String>) -> Self {
        let course = Course::Trouble;
        Self { course, tone, title: title.into(), detail: None, stages: Vec::new(), way_on: None }
    }

    pub fn waiting(title: impl Into<String>) -> Self {
        Self { course: Course::Waiting, ..Self::trouble(Tone::Waiting, title) }
    }

    pub fn success(title: impl Into<String>) -> Self {
        Self { course: Course::Success, ..Self::trouble(Tone::Good, title) }
    }

    pub fn with(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    pub fn with_way_on(self, label: &'static str) -> Self {
        Self { way_on: Some(label), ..self }
    }
}

#[component]
pub fn Row(submission: Submission, part: Part, line: Signal<Line>) -> impl IntoView {
    let line = Memo::new(move |_| line.get());
    let is_hidden = clear_when_calm(submission, part, line);
    let subject = part.subject();
    let name = match untrack(|| part.write()).map(Write::step) {
        Some(PlannedWrite::Delete(_)) => None,
        step => step.and_then(|step| step.pool()),
    };
    let name = match name {
        Some(pool) => {
            view! { <a href=submission.cluster.pool_link(&pool, "")>{subject.clone()}</a> }
                .into_any()
        }
        None => view! { <b>{subject.clone()}</b> }.into_any(),
    };
    let here = use_context::<Cluster>().filter(|here| here.name() == submission.cluster.name());
    let elsewhere = here.is_none().then(|| format!(" in {}", submission.cluster.name()));
    let way_on = Memo::new(move |_| line.read().way_on);
    let way_on = move || {
        let label = way_on.get()?;
        Some(match here {
            Some(cluster) => {
                let run = move |()| cluster.show(Modal::Resume(submission));
                view! { <Action label run /> }.into_any()
            }
            None => link("button", submission.cluster.link(""), "Go to its cluster"),
        })
    };
    // Its answer would have nowhere to go.
    let is_sending = move || part.write().is_some_and(Write::is_sending);
    view! {
        <section
            class=move || format!("report {}", line.read().tone.class())
            aria-label=format!("Outcome for {subject}")
            hidden=is_hidden
        >
            {move || line.read().tone.icon()}
            <div>
                <p>
                    {name} {elsewhere} <span class="tag">{untrack(|| super::action(part))}</span>
                    <strong>{move || line.read().title.clone()}</strong>
                </p>
                {move || line.get().detail.map(|detail| view! { <p class="lines">{detail}</p> })}
                {move || stages(line.get().stages)}
            </div>
            {way_on}
            <button
                class="quiet"
                aria-label="Dismiss"
                hidden=is_sending
                on:click=move |_| submission.dismiss(part)
            >
                {icon(icons::LuX)}
            </button>
        </section>
    }
}

fn stages(stages: Vec<Stage>) -> Option<impl IntoView> {
    let stage = |Stage { name, verdict, note }| {
        let tone = match verdict {
            Verdict::Passed => Tone::Good,
            Verdict::NoObjection => Tone::Unknown,
            Verdict::Waiting => Tone::Waiting,
            Verdict::Refused => Tone::Danger,
        };
        view! { <li class=tone.class()>{tone.icon()} <b>{name}</b> <span>{note}</span></li> }
    };
    (!stages.is_empty()).then(|| view! { <ol>{stages.into_iter().map(stage).collect_view()}</ol> })
}

/// Says whether the report is out of sight. It comes back for trouble, and once for the success.
fn clear_when_calm(submission: Submission, part: Part, line: Memo<Line>) -> RwSignal<bool> {
    let is_hidden = RwSignal::new(false);
    let course = Memo::new(move |_| line.read().course);
    Effect::new(move |had_succeeded: Option<bool>| {
        let had_succeeded = had_succeeded == Some(true);
        let course = course.get();
        if course == Course::Trouble || !had_succeeded {
            is_hidden.set(false);
        }
        let has_succeeded = had_succeeded || course == Course::Success;
        if course != Course::Trouble {
            after(READING_TIME, move || is_hidden.set(true));
            let end = if has_succeeded { AFTER_SUCCESS } else { WHILE_WAITING };
            after(end, move || submission.dismiss(part));
        }
        has_succeeded
    });
    is_hidden
}

/// Unless the effect that calls this runs again first, or ends.
fn after(delay: Duration, run: impl FnOnce() + 'static) {
    if let Ok(timer) = set_timeout_with_handle(run, delay) {
        on_cleanup(move || timer.clear());
    }
}
