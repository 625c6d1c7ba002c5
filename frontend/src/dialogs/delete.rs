//! What deleting a pool ends.

use crate::{
    api,
    components::{consequences, download_manifest},
    state::{Cluster, PoolId, submit::Write},
    ui::{Action, Command, evidence},
    url::with_query,
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{NodeList, PoolRow},
    model::command,
    review::Impact,
    text::{at_most, count},
};
use std::sync::Arc;

const NODES_NAMED: usize = 40;

pub fn button(impact: &Impact) -> String {
    match impact.nodes_now {
        0 => "Delete the pool".into(),
        nodes => format!("Delete {}", count(nodes, "Node")),
    }
}

#[component]
pub fn Review(row: Arc<PoolRow>, write: Write) -> impl IntoView {
    let cluster = Cluster::get();
    let pool = StoredValue::new(PoolId::of(&row.pool));
    let kubectl = command::kubectl(&cluster.name(), "delete", &row.pool, &[]);
    let download = move |()| download_manifest(cluster, pool.get_value());
    view! {
        {move || consequences(&write.impact.read())}
        <NodeNames pool=pool.get_value() />
        <div>
            <Action label="Download its manifest" run=download />
        </div>
        <Command text=kubectl />
    }
}

#[component]
fn NodeNames(pool: PoolId) -> impl IntoView {
    let path = pool.within(with_query(Cluster::get().api("/nodes"), &[("pool", &pool.name)]));
    let list = api::fetched_from::<NodeList>(move || path.clone());
    move || {
        let nodes = list.get()?.ok()?.nodes;
        if nodes.is_empty() {
            return None;
        }
        let names = at_most(NODES_NAMED, nodes.into_iter().map(|node| node.name));
        Some(view! {
            <details>
                <summary>"Show the Nodes that go"</summary>
                {evidence(vec![names.join(" ")])}
            </details>
        })
    }
}
