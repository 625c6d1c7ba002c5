//! Asks whether a cancelled task should take back what it did.

use crate::{
    components::tasks::{Streamed, steer, streamed},
    dialogs::frame::{Buttons, Framed},
    state::{Ask, Cluster, TaskAsk},
    ui::{Action, Loading, problem_notice},
};
use leptos::prelude::*;
use pooldeck_shared::tasks::TaskDetail;

/// The task goes on while this is open, so it follows what there is to undo.
#[component]
pub fn Cancel(id: String, title: String) -> impl IntoView {
    let cluster = Cluster::get();
    let Streamed { latest, problem } = streamed::<TaskDetail>(&[("topic", "task"), ("task", &id)]);
    let lines = Memo::new(move |_| Some(latest.get()?.undo.clone()));
    let has_undo = Memo::new(move |_| Some(!lines.read().as_ref()?.is_empty()));
    let undo = TaskAsk::Undo(id.clone(), title.clone());
    let review_undo = Callback::new(move |()| cluster.review(Ask::Task(undo.clone())));
    let stop = Callback::new(move |()| {
        cluster.close();
        steer(cluster, &id, "/cancel");
    });
    let text = move || {
        match lines.get() {
        None => Loading().into_any(),
        Some(lines) if lines.is_empty() => {
            view! { <p>"Cancelling stops the task. None of its steps can be undone."</p> }.into_any()
        }
        Some(lines) => view! {
            <p>
                "Cancelling stops the task. Evictions and reboots cannot be undone, but these steps can:"
            </p>
            <ol class="steps">
                {lines.into_iter().map(|line| view! { <li>{line}</li> }).collect_view()}
            </ol>
        }
        .into_any(),
    }
    };
    let buttons = move || match has_undo.get()? {
        false => {
            Some(view! { <Action label="Cancel the task" class="primary" run=stop /> }.into_any())
        }
        true => Some(
            view! {
                <Action label="Cancel, and undo nothing" run=stop />
                <Action label="Review the undo" class="primary" run=review_undo />
            }
            .into_any(),
        ),
    };
    view! {
        <Framed title=format!(
            "Cancel: {title}",
        )>
            {move || problem.get().map(|problem| problem_notice(&problem))} {text}
            <Buttons dismiss="Keep it">{buttons}</Buttons>
        </Framed>
    }
}
