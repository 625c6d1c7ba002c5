//! Asks whether a cancelled task should take back what it did.

use crate::{
    components::tasks::steer,
    dialogs::frame::{Buttons, Framed},
    state::{Ask, Cluster, TaskAsk},
    ui::Action,
};
use leptos::prelude::*;
use pooldeck_shared::tasks::TaskDetail;
use std::sync::Arc;

#[component]
pub fn Cancel(task: Arc<TaskDetail>) -> impl IntoView {
    let cluster = Cluster::get();
    let (id, title) = (task.row.id.clone(), task.row.title.clone());
    let undo = TaskAsk::Undo(id.clone(), title.clone());
    let stop = move |()| {
        cluster.close();
        steer(cluster, &id, "/cancel");
    };
    let has_undo = !task.undo.is_empty();
    let lines = task.undo.iter().map(|line| view! { <li>{line.clone()}</li> }).collect_view();
    let text = match has_undo {
        true => {
            "Cancelling stops the task. Evictions and reboots cannot be undone, but these \
            steps can:"
        }
        false => "Cancelling stops the task. None of its steps can be undone.",
    };
    let review_undo = has_undo.then(|| {
        let run = move |()| cluster.review(Ask::Task(undo.clone()));
        view! { <Action label="Review the undo" class="primary" run /> }
    });
    let (label, class) =
        if has_undo { ("Cancel, and undo nothing", "") } else { ("Cancel the task", "primary") };
    view! {
        <Framed title=format!("Cancel: {title}")>
            <p>{text}</p>
            <ol class="steps" hidden=!has_undo>
                {lines}
            </ol>
            <Buttons dismiss="Keep it">
                <Action label class run=stop />
                {review_undo}
            </Buttons>
        </Framed>
    }
}
