//! Nodes, of one pool or of the whole cluster.

mod colouring;
mod columns;
mod held;
mod map;
mod page;
mod recycling;
mod reputation;
mod selection;
mod table;

pub use page::NodePage;

use crate::{
    components::{Feed, source_notice, when_known},
    glue,
    state::{Ask, Cluster, Live, Modal, PoolId},
    ui::{
        Action, Empty, Notice, QuerySelect, Search, Tone, icon, icons, next_task, options,
        window_size,
    },
    url::{Query, Sorting, with_query},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{NodeRow, NodeStatus, Selector, to_csv},
    model::Ability,
    review::maintenance::NodeAction,
    text::count,
};
use selection::Filter;
use std::collections::BTreeSet;

fn tone(status: NodeStatus) -> Tone {
    match status {
        NodeStatus::Busy => Tone::Good,
        NodeStatus::Idle => Tone::Resting,
        NodeStatus::Rebooting => Tone::Busy,
        NodeStatus::Cordoned => Tone::Warning,
        NodeStatus::Faulty => Tone::Danger,
        NodeStatus::Unknown => Tone::Unknown,
    }
}

#[component]
pub fn Nodes(pool: Option<PoolId>) -> impl IntoView {
    let cluster = Cluster::get();
    let search = Query::new("q");
    let run = Query::new("run");
    let filter = Query::new("show");
    let selector = Query::new("labels");
    let layout = Query::new("view");
    let sorting = Sorting::from_url();
    let mistake = Memo::new(move |_| Selector::parse(&selector.get()).err());
    let last_valid_selector = Memo::new(move |last: Option<&String>| {
        if mistake.read().is_none() { selector.get() } else { last.cloned().unwrap_or_default() }
    });
    let pool = pool.unwrap_or_default();
    let nodes = Live::<NodeRow>::open(move || {
        let selector = last_valid_selector.get();
        let query = [("topic", "nodes"), ("pool", &pool.name), ("selector", &selector)];
        pool.within(with_query(cluster.api("/stream"), &query))
    });
    let asked = next_task(move || selection::Criteria {
        search: search.get(),
        run: run.given(),
        filter: Filter::from_url(&filter.get()),
        order: sorting.get(),
    });
    // Most changes leave the list as it is, and then its thousands of names are not copied.
    let names = Memo::new_owning(move |last: Option<Vec<String>>| {
        let rows = nodes.rows.read();
        let names = asked.read().names(rows.values().map(AsRef::as_ref));
        match last {
            Some(last) if last == names => (last, false),
            _ => (names.into_iter().map(String::from).collect(), true),
        }
    });
    let order = Signal::derive(move || asked.read().order.clone());
    let selection = RwSignal::new(BTreeSet::new());
    let export = move |()| {
        let rows = nodes.rows.read();
        let names = names.read();
        let listed = names.iter().filter_map(|name| rows.get(name));
        glue::download("nodes.csv", &to_csv(listed.map(AsRef::as_ref)));
    };
    let pods_trouble = move || {
        let sources = nodes.sources.read();
        sources.pods.trouble().map(|_| source_notice(Feed::Pods, &sources))
    };
    let only_run = move || {
        let name = run.given()?;
        let clear = move |_| run.set(String::new());
        Some(view! {
            <button aria-label=format!("Only the Nodes of {name}. Show all") on:click=clear>
                <code>{name.clone()}</code>
                {icon(icons::LuX)}
            </button>
        })
    };
    let has_all = Signal::derive(move || last_valid_selector.read().trim().is_empty());
    let window = window_size();
    let columns = columns::Columns::from_url(window);
    let is_choosing = RwSignal::new(false);
    let content = move || {
        view! {
            <Show
                when=move || layout.get() != "map"
                fallback=move || view! { <map::NodeMap nodes names has_all /> }
            >
                {move || is_choosing.get().then(|| columns.chooser())}
                <Selected selection names />
                <table::NodeTable nodes names sorting order selection columns window />
            </Show>
            {move || names.read().is_empty().then(|| view! { <Empty title="No Node matches" /> })}
        }
    };
    view! {
        <held::HeldNodes nodes />
        <div class="toolbar">
            <Search label="Search Nodes" query=search />
            <Search label="Labels: key=value" query=selector />
            <QuerySelect label="Show" options=Filter::options() query=filter />
            <QuerySelect
                label="View"
                options=options(&[("", "Table"), ("map", "Map")])
                query=layout
            />
            {only_run}
            <span class="note">
                {move || {
                    nodes.sources.read().nodes.has_data().then(|| count(names.read().len(), "Node"))
                }}
            </span>
            <button
                hidden=move || layout.get() == "map"
                aria-expanded=move || is_choosing.get().to_string()
                on:click=move |_| is_choosing.update(|open| *open = !*open)
            >
                "Columns"
            </button>
            <Action label="Export CSV" run=export />
        </div>
        {move || mistake.get().map(|title| view! { <Notice tone=Tone::Warning title /> })}
        {pods_trouble}
        {when_known(nodes, Feed::Nodes, content)}
    }
}

/// Acts only on selected Nodes that the filters still show.
#[component]
fn Selected(selection: RwSignal<BTreeSet<String>>, names: Memo<Vec<String>>) -> impl IntoView {
    let chosen = Memo::new(move |_| {
        let selection = selection.read();
        names.read().iter().filter(|name| selection.contains(*name)).cloned().collect::<Vec<_>>()
    });
    let hint =
        || view! { <span class="note">"Select Nodes to cordon, reboot or take them out."</span> };
    view! {
        <div class="row selection" role="group" aria-label="Node actions">
            <Show when=move || !chosen.read().is_empty() fallback=hint>
                <span class="note selected">
                    {move || format!("{} selected", chosen.read().len())}
                </span>
                {take_out_button(chosen.into(), "")}
                {action_buttons(chosen.into(), None, Callback::new(|_| None))}
            </Show>
        </div>
    }
}

/// `obstacle` says why an action makes no sense for these Nodes.
fn action_buttons(
    nodes: Signal<Vec<String>>,
    role: Option<&'static str>,
    obstacle: Callback<NodeAction, Option<String>>,
) -> AnyView {
    let cluster = Cluster::get();
    let button = move |action: NodeAction| {
        let denied = move || cluster.node_denial(action.ability(), &nodes.read());
        let denial = Signal::derive(move || denied().or(obstacle.run(action)));
        view! {
            <Action
                label=action.name()
                nostrip:role=role
                run=move |()| cluster.review(Ask::Nodes(action, nodes.get()))
                denial
            />
        }
    };
    NodeAction::ALL.map(button).into_iter().collect_view().into_any()
}

fn take_out_button(nodes: Signal<Vec<String>>, class: &'static str) -> AnyView {
    let cluster = Cluster::get();
    let denial = Signal::derive(move || cluster.node_denial(Ability::TendNodes, &nodes.read()));
    let run = move |()| cluster.show(Modal::Drain(nodes.get()));
    view! { <Action label="Take out" class run denial /> }.into_any()
}
