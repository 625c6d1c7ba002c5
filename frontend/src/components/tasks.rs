//! Tasks, as the pages of pools and Nodes show them too.

use crate::{
    api,
    state::{Cluster, Link, Live, Modal},
    ui::{Badge, Notice, Section, Tone, table},
    url::with_query,
};
use gloo_net::http::Method;
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::{
    api::{Followed, Problem},
    tasks::{Message, TaskRow, TaskState},
    text::count,
};
use serde::de::DeserializeOwned;
use std::sync::Arc;

pub fn look(task: &TaskRow) -> (Tone, &'static str) {
    match task.state {
        TaskState::Running | TaskState::Waiting if task.is_undoing => (Tone::Busy, "Undoing"),
        TaskState::Running => (Tone::Busy, "Running"),
        TaskState::Waiting => (Tone::Waiting, "Waiting"),
        TaskState::Paused => (Tone::Warning, "Paused"),
        TaskState::Done if task.is_rolled_back => (Tone::Resting, "Rolled back"),
        TaskState::Done => (Tone::Good, "Done"),
        TaskState::Failed => (Tone::Danger, "Failed"),
        TaskState::Cancelled => (Tone::Resting, "Cancelled"),
    }
}

pub fn state_badge(task: &TaskRow) -> AnyView {
    let (tone, text) = look(task);
    view! { <Badge tone text /> }.into_any()
}

pub fn message(said: &Message) -> AnyView {
    let detail = said.detail.clone().map(|detail| {
        view! {
            " "
            <small>{detail}</small>
        }
    });
    view! {
        {said.text.clone()}
        {detail}
    }
    .into_any()
}

pub fn progress(task: &TaskRow) -> AnyView {
    let text = format!("{} of {}", task.done, count(task.total, "Node"));
    view! {
        <div class="task-progress">
            <progress
                aria-label=format!("Progress of {}", task.title)
                max=task.total.max(1)
                value=task.done
            ></progress>
            <span>{text}</span>
        </div>
    }
    .into_any()
}

/// Each task comes with the address of its page, and a note to go under its title.
pub fn task_table<'a>(
    title: &'static str,
    tasks: impl Iterator<Item = (&'a TaskRow, String, AnyView)>,
) -> AnyView {
    let cells = |(task, href, note): (&TaskRow, String, AnyView)| {
        let name = task.title.clone();
        let name = view! {
            <a href=href>{name}</a>
            <small>{note}</small>
        }
        .into_any();
        vec![name, state_badge(task), progress(task), message(&task.status)]
    };
    let list = table(title, &["Task", "State", "Progress", "Status"], tasks.map(cells));
    view! {
        <Section title>
            <div class="tasks">{list}</div>
        </Section>
    }
    .into_any()
}

/// A notice for each open task that is `wanted`.
pub fn task_notices(wanted: impl Fn(&TaskRow) -> bool + Send + Sync + 'static) -> AnyView {
    let cluster = Cluster::get();
    let own = Memo::new(move |_| {
        Vec::from_iter(cluster.info.read().tasks.iter().filter(|task| wanted(task)).cloned())
    });
    let notice = move |task: TaskRow| {
        let (tone, word) = look(&task);
        let (said, href) = (message(&task.status), cluster.task_link(&task.id));
        let tag = format!("{word}: {} of {}", task.done, task.total);
        view! {
            <Notice tone title=task.title>
                <span class="tag">{tag}</span>
                <p>{said} " " <a href=href>"Open the task"</a></p>
            </Notice>
        }
    };
    (move || own.get().into_iter().map(notice).collect_view()).into_any()
}

/// What a stream of tasks has said.
pub struct Streamed<T: Send + Sync + 'static> {
    /// It stays while there is no newer.
    pub latest: Memo<Option<Arc<T>>>,
    pub problem: Memo<Option<Problem>>,
}

pub fn streamed<T>(query: &[(&str, &str)]) -> Streamed<T>
where
    T: Clone + DeserializeOwned + PartialEq + Send + Sync + 'static,
{
    let path = with_query(Cluster::get().api("/stream"), query);
    let live = Live::<Followed<T>>::open(move || path.clone());
    let row = live.only();
    let latest = Memo::new(move |last: Option<&Option<Arc<T>>>| match row.get().as_deref() {
        Some(Followed::Answer(answer)) => Some(answer.clone().into()),
        _ => last.cloned().flatten(),
    });
    let problem = Memo::new(move |_| match (live.link.get(), row.get().as_deref()) {
        (Link::Lost(Some(problem)), _) => Some(*problem),
        (Link::Lost(None), _) => Some(*api::problem(
            "This may be out of date",
            "Pooldeck does not answer. The page tries again.",
        )),
        (_, Some(Followed::Problem(problem))) => Some(Problem::clone(problem)),
        _ => None,
    });
    Streamed { latest, problem }
}

/// Pauses or cancels it. Neither needs a review, and both can be asked for twice.
pub fn steer(cluster: Cluster, id: &str, verb: &str) {
    let path = cluster.task_api(id, verb);
    spawn_local(async move {
        if let Err(problem) = api::call(Method::POST, &path, None).await {
            cluster.show(Modal::Problem(problem));
        }
        cluster.writes.notify();
    });
}
