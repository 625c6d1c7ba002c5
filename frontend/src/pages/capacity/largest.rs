//! The largest run of each model, in one cluster or in all.

use crate::{
    api,
    state::{Cluster, Fleet},
    ui::{Empty, Loading, link, number, table},
    url::with_query,
};
use leptos::prelude::*;
use pooldeck_shared::workloads::capacity::{Largest, LargestRuns};
use std::time::Duration;

pub const REFRESH: Duration = Duration::from_secs(15);
const TITLES: [&str; 6] =
    ["Model", "Zone", "#Free Nodes", "#One fabric", "#One leaf group", "#One rack"];

/// A run cannot span clusters, so each has its own rows. They are of the models with a free Node.
#[component]
pub fn FleetCapacity(fleet: Fleet) -> impl IntoView {
    let ask = |cluster: Cluster| {
        (cluster, api::polled::<LargestRuns>(REFRESH, move || cluster.api("/capacity")))
    };
    let answers = Vec::from_iter(fleet.clusters().into_iter().map(ask));
    move || {
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for (cluster, answer) in &answers {
            match answer.get() {
                Some(Ok(mut runs)) => {
                    runs.types.retain(|largest| largest.free > 0);
                    known.push((*cluster, runs));
                }
                _ => unknown.push(cluster.name()),
            }
        }
        if answers.iter().all(|(_, answer)| answer.read().is_none()) {
            return Loading().into_any();
        }
        let note = (!unknown.is_empty()).then(
            || view! { <p class="note">{format!("Not known for {}.", unknown.join(", "))}</p> },
        );
        ((!known.is_empty()).then(|| list(&known)), note).into_any()
    }
}

pub fn list(clusters: &[(Cluster, LargestRuns)]) -> AnyView {
    let mut rows = Vec::new();
    for (cluster, LargestRuns { zone, types }) in clusters {
        let name = (clusters.len() > 1).then(|| cluster.name());
        let place = (zone.clone().unwrap_or("unknown".into()), name);
        rows.extend(types.iter().map(|largest| (largest, *cluster, place.clone())));
    }
    if rows.is_empty() {
        return view! { <Empty title="No GPU Node is free" /> }.into_any();
    }
    rows.sort_by_key(|(largest, ..)| -largest.free * largest.gpus_per_node);
    let cells =
        |(largest, cluster, (zone, name)): (&Largest, Cluster, (String, Option<String>))| {
            let question =
                with_query(cluster.link("/capacity"), &[("type", &largest.instance_type)]);
            let nodes = |nodes: Option<i64>| nodes.map_or("–".into(), number).into_any();
            vec![
                link("", question, &largest.model),
                (zone, name.map(|name| view! { " " <span class="tag">{name}</span> })).into_any(),
                format!("{} of {}", number(largest.free), number(largest.nodes)).into_any(),
                nodes(largest.in_one_fabric),
                nodes(largest.in_one_leaf_group),
                nodes(largest.in_one_rack),
            ]
        };
    table("Largest runs", &TITLES, rows.into_iter().map(cells))
}
