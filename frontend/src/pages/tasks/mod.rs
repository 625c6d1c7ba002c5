//! The list of tasks.

mod grid;
mod page;

pub use page::TaskPage;

use crate::{
    components::tasks::{Streamed, streamed, task_table},
    state::Cluster,
    ui::{Ago, Empty, Loading, PageTitle, problem_notice},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::TaskList,
    tasks::{TaskRow, TaskState},
};

#[component]
pub fn Tasks() -> impl IntoView {
    let cluster = Cluster::get();
    let Streamed { latest, problem } = streamed::<TaskList>(&[("topic", "tasks")]);
    let content = move || match (problem.get(), latest.get()) {
        (None, None) => Loading().into_any(),
        // The cluster's stream still has those that were open when the database was last read.
        (Some(problem), _) => view! {
            {problem_notice(&problem)}
            {section(cluster, "Under way", cluster.info.read().tasks.clone())}
        }
        .into_any(),
        (None, Some(list)) if list.tasks.is_empty() => nothing_yet(cluster),
        (None, Some(list)) => {
            let (ended, mut open): (Vec<_>, Vec<_>) =
                list.tasks.iter().cloned().partition(|task| task.state.has_ended());
            open.sort_by_key(|task| task.state != TaskState::Paused);
            view! {
                {section(cluster, "Under way", open)}
                {section(cluster, "Ended", ended)}
            }
            .into_any()
        }
    };
    view! {
        <PageTitle title="Tasks" />
        {content}
    }
}

fn nothing_yet(cluster: Cluster) -> AnyView {
    view! {
        <Empty title="No tasks yet">
            <p>
                "A task is reviewed once, and finishes by itself. "
                <a href=cluster.link("/nodes")>"Take a Node out"</a> ", "
                <a href=cluster.link(super::UPDATES)>"roll out an update"</a>
                ", or choose Move Nodes here in " <a href=cluster.link("")>"a pool's menu"</a> "."
            </p>
        </Empty>
    }
    .into_any()
}

fn section(cluster: Cluster, title: &'static str, tasks: Vec<TaskRow>) -> Option<AnyView> {
    if tasks.is_empty() {
        return None;
    }
    let rows = tasks.iter().map(|task| {
        let (by, at) = (format!("Started by {}, ", task.started_by), Some(task.started));
        (task, cluster.task_link(&task.id), (by, view! { <Ago at /> }).into_any())
    });
    Some(task_table(title, rows))
}
