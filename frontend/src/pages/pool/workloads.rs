//! What runs on a pool.

use super::Detail;
use crate::{
    components::{Feed, past::run_link, source_notice},
    state::Cluster,
    ui::{Ago, Badge, Empty, Tone, table},
};
use leptos::prelude::*;
use pooldeck_shared::api::Workload;

#[component]
pub fn Workloads(detail: Detail) -> impl IntoView {
    let cluster = Cluster::get();
    let sources = cluster.pools.sources;
    let row = move |workload: &Workload| {
        let crashing = (workload.crash_looping > 0).then(|| {
            view! {
                " "
                <Badge tone=Tone::Danger text=format!("{} crash-looping", workload.crash_looping) />
            }
        });
        let name = view! {
            {match workload.is_work {
                true => run_link(cluster, &workload.name),
                false => view! { <code>{workload.name.clone()}</code> }.into_any(),
            }}
            {crashing}
            {(!workload.is_work).then(|| view! { <small>"Not counted as your work"</small> })}
        };
        let gpus = match workload.has_uncounted_gpus {
            true => "unknown".into(),
            false => workload.gpus.to_string(),
        };
        vec![
            name.into_any(),
            if workload.keeps_active { "Yes" } else { "No" }.into_any(),
            workload.pods.into_any(),
            workload.nodes.into_any(),
            gpus.into_any(),
            view! { <Ago at=workload.since suffix="" /> }.into_any(),
        ]
    };
    move || {
        let workloads = &detail.read().workloads;
        let sources = sources.read();
        let list = match workloads.is_empty() {
            true => (sources.pods.is_live() && sources.nodes.is_live())
                .then(|| view! { <Empty title="Nothing runs on this pool" /> })
                .into_any(),
            false => table(
                "Workloads",
                &["Workload", ":Keeps Nodes active", "#Pods", "#Nodes", "#GPUs", "#Age"],
                workloads.iter().map(row),
            ),
        };
        view! {
            {source_notice(Feed::Nodes, &sources)}
            {source_notice(Feed::Pods, &sources)}
            {list}
        }
    }
}
