//! What waits in Kueue's queues. Without Kueue, or the right to read it, nothing is shown.

use crate::{
    api,
    state::Cluster,
    ui::{Ago, Notice, Section, Tone, number, or_unknown, table},
};
use leptos::prelude::*;
use pooldeck_shared::model::queues::{self, Queue};
use std::time::Duration;

const REFRESH: Duration = Duration::from_secs(15);

#[component]
pub fn Queues() -> impl IntoView {
    let cluster = Cluster::get();
    let answer = api::polled::<queues::Queues>(REFRESH, move || cluster.api("/queues"));
    let has_had_queues = StoredValue::new(false);
    move || {
        let content = match answer.get()? {
            Ok(answer) => {
                let queues = answer.queues.filter(|queues| !queues.is_empty());
                has_had_queues.set_value(queues.is_some());
                queues_table(queues?)
            }
            Err(_) if !has_had_queues.get_value() => return None,
            Err(problem) => view! {
                <Notice tone=Tone::Unknown title="The queues cannot be read now">
                    <p>{problem.detail}</p>
                </Notice>
            }
            .into_any(),
        };
        Some(view! { <Section title="Waiting in Kueue">{content}</Section> })
    }
}

fn queues_table(queues: Vec<Queue>) -> AnyView {
    let row = |queue: Queue| {
        vec![
            view! { <code>{format!("{}/{}", queue.namespace, queue.name)}</code> }.into_any(),
            or_unknown(queue.cluster_queue).into_any(),
            queue.waiting_workloads.into_any(),
            or_unknown(queue.waiting_gpus.map(number)).into_any(),
            view! { <Ago at=queue.waiting_since suffix="" /> }.into_any(),
        ]
    };
    let columns = &["Queue", ":Cluster queue", "#Workloads", "#GPUs waiting", "#Longest wait"];
    table("Kueue's queues", columns, queues.into_iter().map(row))
}
