//! The Nodes that are kept out, and what that costs.

use crate::{
    api, calendar,
    clock::Clock,
    components::past::node_link,
    state::{Cluster, Live, Modal, PoolId, session},
    ui::{Action, Section, or_unknown, table},
};
use gloo_net::http::Method;
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::{
    api::NodeRow,
    model::{Ability, Hold},
    text::dollars,
    time::MINUTE,
};
use std::sync::Arc;

const TITLES: [&str; 5] = ["Node", "Why", "Until", "#An hour", "Actions"];

#[component]
pub fn HeldNodes(nodes: Live<NodeRow>) -> impl IntoView {
    let cluster = Cluster::get();
    let held = Memo::new(move |_| {
        Vec::from_iter(nodes.rows.read().values().filter(|row| row.hold.is_some()).cloned())
    });
    let cells = move |row: &Arc<NodeRow>| {
        let (hold, name) = (row.hold.as_deref()?, row.name.clone());
        let pools = cluster.pools.rows.read_untracked();
        let pool = pools.get(&PoolId::new(&row.pool, &row.namespace).key());
        let hourly = pool.and_then(|row| session().prices.unreserved(&row.pool));
        let ticket = move |()| cluster.show(Modal::NodeTicket(name.clone()));
        let is_suspect = !hold.makes_room;
        Some(vec![
            (node_link(cluster, &row.name), view! { <small>{row.pool.clone()}</small> }).into_any(),
            story(hold),
            end_of(hold).into_any(),
            or_unknown(hourly.map(dollars)).into_any(),
            view! {
                <div class="row">
                    {is_suspect.then(|| view! { <Action label="Ask for a replacement" run=ticket /> })}
                    {release_button(cluster, &row.name)}
                </div>
            }
            .into_any(),
        ])
    };
    move || {
        let held = held.read();
        let list = (!held.is_empty())
            .then(|| table("Held Nodes", &TITLES, held.iter().filter_map(cells)))?;
        Some(view! { <Section title="Held out, and billed">{list}</Section> })
    }
}

/// Only its task lifts a hold, and that can have been paused or cancelled.
fn end_of(hold: &Hold) -> impl IntoView + use<> {
    let (clock, until) = (Clock::get(), hold.until);
    move || match until {
        None => "No end".into(),
        Some(end) if end + MINUTE < clock.now() => {
            format!("Overdue since {}: its task has stopped", calendar::date_and_time(end))
        }
        Some(end) => calendar::date_and_time(end),
    }
}

/// Why, by whom and since when.
pub fn story(hold: &Hold) -> AnyView {
    let why = if hold.why.is_empty() { "No reason was given.".into() } else { hold.why.clone() };
    let by = hold.since.map(|since| format!("{}, {}", hold.by, calendar::date_and_time(since)));
    view! {
        {why}
        " "
        <small>{by.unwrap_or("Not set in Pooldeck".into())}</small>
    }
    .into_any()
}

pub fn release_button(cluster: Cluster, node: &str) -> AnyView {
    let (path, nodes) = (cluster.api(&format!("/nodes/{node}/release")), [node.to_owned()]);
    let denial = Signal::derive(move || cluster.node_denial(Ability::TendNodes, &nodes));
    let run = move |()| {
        let path = path.clone();
        spawn_local(async move {
            if let Err(problem) = api::call(Method::POST, &path, None).await {
                cluster.show(Modal::Problem(problem));
            }
        });
    };
    view! { <Action label="Lift the hold" run denial /> }.into_any()
}
