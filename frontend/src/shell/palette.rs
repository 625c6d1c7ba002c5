//! The command palette.

use super::navigation::{MAIN_PAGES, SIDE_PAGES};
use crate::{
    api,
    components::{Intent, PoolAction},
    state::{Addresses, Ask, Cluster, Modal, PoolId, cluster_link, session},
    ui::Dialog,
    url::{go, with_query},
};
use leptos::{ev::KeyboardEvent, prelude::*};
use pooldeck_shared::{
    api::{FleetMatch, FleetMatches, Footprint, NodeList},
    record::Found,
    review::maintenance::NodeAction,
    text::matches_words,
};

const SHOWN: usize = 10;
const SEARCHED_LENGTHS: std::ops::Range<usize> = 3..300;

#[derive(Clone)]
struct Entry {
    title: String,
    kind: &'static str,
    intent: Intent,
}

/// What the palette offers besides pools, fetched when it opens.
#[derive(Default, PartialEq)]
struct Names {
    nodes: Vec<String>,
    workloads: Vec<String>,
}

impl Names {
    fn of(list: NodeList) -> Self {
        let footprints = Footprint::all(list.nodes.iter());
        Self {
            workloads: footprints.into_iter().map(|footprint| footprint.workload).collect(),
            nodes: list.nodes.into_iter().map(|node| node.name).collect(),
        }
    }
}

/// The first few entries that match a query.
struct Matches<'a> {
    query: &'a str,
    entries: Vec<Entry>,
}

impl Matches<'_> {
    /// The intent is made only for a match, because a large cluster has thousands of candidates.
    fn offer(&mut self, title: String, kind: &'static str, intent: &dyn Fn() -> Intent) {
        if self.entries.len() < SHOWN && matches_words(self.query, &[&title, kind]) {
            self.entries.push(Entry { title, kind, intent: intent() });
        }
    }

    fn offer_places(&mut self, cluster: Cluster, names: &Names) {
        for (title, path) in MAIN_PAGES.into_iter().chain(SIDE_PAGES) {
            self.offer(title.into(), "Page", &|| Intent::Go(cluster.link(path)));
        }
        self.offer("New Node Pool".into(), "Page", &|| Intent::Go(cluster.link("/new")));
        for row in cluster.pools.rows.read_untracked().values() {
            let link = || cluster.pool_link(&PoolId::of(&row.pool), "");
            self.offer(row.pool.key(), "Pool", &|| Intent::Go(link()));
        }
        for node in &names.nodes {
            self.offer(node.clone(), "Node", &|| Intent::Go(cluster.node_link(node)));
        }
        for workload in &names.workloads {
            self.offer(workload.clone(), "Workload", &|| Intent::Go(cluster.run_link(workload)));
        }
    }

    /// What is still there has been offered already.
    fn offer_past(&mut self, cluster: Cluster, names: &Names, past: &Found) {
        for run in past.runs.iter().filter(|run| !names.workloads.contains(&run.name)) {
            self.offer(run.name.clone(), "Past run", &|| Intent::Go(cluster.run_link(&run.name)));
        }
        for node in past.nodes.iter().filter(|node| !names.nodes.contains(&node.name)) {
            self.offer(node.name.clone(), "Past Node", &|| {
                Intent::Go(cluster.node_link(&node.name))
            });
        }
    }

    /// What is in this cluster has been offered already.
    fn offer_elsewhere(&mut self, here: Option<String>, found: &FleetMatches) {
        type Link = fn(Addresses, &str) -> String;
        let kinds: [(&'static str, &[FleetMatch], Link); 3] = [
            ("Pool", &found.pools, |cluster, key| cluster.pool_link(&PoolId::of_key(key), "")),
            ("Node", &found.nodes, Addresses::node_link),
            ("Workload", &found.runs, Addresses::run_link),
        ];
        for (kind, all, link) in kinds {
            for FleetMatch { cluster, name, .. } in all {
                let go = || Intent::Go(link(Addresses::of(cluster.clone()), name));
                if here.as_ref() != Some(cluster) {
                    self.offer(format!("{name} · {cluster}"), kind, &go);
                }
            }
        }
    }

    fn offer_actions(&mut self, cluster: Cluster, names: &Names) {
        let pools = cluster.pools.rows.read_untracked();
        for action in PoolAction::ALL {
            let offered = pools.values().filter(|row| action.is_offered(cluster, row));
            for row in offered.filter(|row| action.denial(cluster, row).is_none()) {
                let title = format!("{} {}", action.label(), row.pool.key());
                self.offer(title, "Action", &|| action.intent(cluster, row));
            }
        }
        for action in NodeAction::ALL {
            let info = cluster.info.read();
            let is_allowed =
                |node: &&String| info.denial_on(action.ability(), None, node).is_none();
            for node in names.nodes.iter().filter(is_allowed) {
                let show = || Intent::Show(Modal::Change(Ask::Nodes(action, vec![node.clone()])));
                self.offer(format!("{} {node}", action.name()), "Action", &show);
            }
        }
    }
}

fn entries(
    query: &str,
    clusters: &[String],
    cluster: Option<Cluster>,
    names: &Names,
    past: &Found,
    elsewhere: &FleetMatches,
) -> Vec<Entry> {
    let mut matches = Matches { query, entries: Vec::new() };
    if let Some(cluster) = cluster {
        matches.offer_places(cluster, names);
        matches.offer_actions(cluster, names);
        matches.offer_past(cluster, names, past);
    }
    for name in clusters {
        matches.offer(name.clone(), "Cluster", &|| Intent::Go(cluster_link(name, "")));
    }
    matches.offer_elsewhere(cluster.map(|cluster| cluster.name()), elsewhere);
    matches.entries
}

/// Only where there are several clusters.
fn search_fleet(query: RwSignal<String>) -> Memo<FleetMatches> {
    let has_several = session().clusters.len() > 1;
    let answer = api::fetched(move || {
        let text = query.get();
        async move {
            if !has_several || !(1..SEARCHED_LENGTHS.end).contains(&text.trim().len()) {
                return Ok(FleetMatches::default());
            }
            api::get(&with_query("api/v1/fleet/search".into(), &[("text", text.trim())])).await
        }
    });
    let failed = |_| FleetMatches { partial: true, ..FleetMatches::default() };
    Memo::new(move |_| answer.get().map(|answer| answer.unwrap_or_else(failed)).unwrap_or_default())
}

/// The record is asked for the longest word, and the others narrow down what it finds.
fn search_record(cluster: Option<Cluster>, query: RwSignal<String>) -> Memo<Found> {
    let word = Memo::new(move |_| {
        let query = query.read();
        let longest = query.split_whitespace().max_by_key(|word| word.len());
        longest.filter(|word| SEARCHED_LENGTHS.contains(&word.len())).map(String::from)
    });
    let answer = api::fetched(move || {
        let path = cluster.zip(word.get());
        let path =
            path.map(|(cluster, word)| with_query(cluster.api("/search"), &[("text", &word)]));
        async move {
            match path {
                Some(path) => api::get(&path).await,
                None => Ok(Found::default()),
            }
        }
    });
    Memo::new(move |_| answer.get().and_then(Result::ok).unwrap_or_default())
}

#[component]
pub fn Palette(cluster: Option<Cluster>, close: Callback<()>) -> impl IntoView {
    let query = RwSignal::new(String::new());
    let active = RwSignal::new(0);
    let go = go();
    let clusters = session().clusters.clone();
    let list = cluster.map(|cluster| api::fetched_from::<NodeList>(move || cluster.api("/nodes")));
    let names = Memo::new(move |_| {
        list.and_then(|list| list.get()?.ok()).map(Names::of).unwrap_or_default()
    });
    let past = search_record(cluster, query);
    let elsewhere = search_fleet(query);
    let found = Signal::derive(move || {
        entries(&query.read(), &clusters, cluster, &names.read(), &past.read(), &elsewhere.read())
    });
    let choose = move |index: usize| {
        if let Some(entry) = found.get_untracked().get(index) {
            close.run(());
            entry.intent.clone().carry_out(cluster, go);
        }
    };
    let key = move |event: KeyboardEvent| {
        match event.key().as_str() {
            "ArrowDown" => active.set((active.get() + 1).min(found.read().len().saturating_sub(1))),
            "ArrowUp" => active.set(active.get().saturating_sub(1)),
            "Enter" => choose(active.get()),
            _ => return,
        }
        event.prevent_default();
    };
    let option = move |(index, entry): (usize, Entry)| {
        view! {
            <li
                id=format!("found-{index}")
                role="option"
                aria-selected=move || (active.get() == index).to_string()
                on:click=move |_| choose(index)
            >
                {entry.title}
                <small>{entry.kind}</small>
            </li>
        }
    };
    let typed = move |event| {
        query.set(event_target_value(&event));
        active.set(0);
    };
    view! {
        <Dialog title="Find anything" close>
            <input
                role="combobox"
                aria-label="A cluster, pool, Node, workload or action"
                placeholder="A cluster, pool, Node, workload or action"
                aria-expanded="true"
                aria-controls="found"
                aria-activedescendant=move || {
                    (!found.read().is_empty()).then(|| format!("found-{}", active.get()))
                }
                autofocus
                on:input=typed
                on:keydown=key
            />
            <ul id="found" class="palette" role="listbox" aria-label="Results">
                {move || found.get().into_iter().enumerate().map(option).collect_view()}
            </ul>
            <p class="note" hidden=move || !elsewhere.read().partial>
                "A cluster does not answer, so there may be more."
            </p>
        </Dialog>
    }
}
