//! The command palette.

use super::{
    navigation::PAGES,
    place::{is_in_fleet, link_to},
};
use crate::{
    api,
    components::{Intent, PoolAction},
    pages::UPDATES,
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

const SHOWN: usize = 50;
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

    fn offer_pages(&mut self, here: Option<&str>) {
        for (title, path, _) in PAGES.iter().filter(|page| here.is_some() || is_in_fleet(page.1)) {
            self.offer((*title).into(), "Page", &|| Intent::Go(link_to(here, path, "")));
        }
    }

    fn offer_places(&mut self, cluster: Cluster, names: &Names) {
        self.offer("Updates".into(), "Page", &|| Intent::Go(cluster.link(UPDATES)));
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
    fn offer_past(&mut self, here: Option<&str>, cluster: &str, past: &Found) {
        let place = if here == Some(cluster) { String::new() } else { format!(" · {cluster}") };
        let mut offer = |name: &str, kind, link: fn(Addresses, &str) -> String| {
            let title = format!("{name}{place}");
            if self.entries.iter().all(|entry| entry.title != title) {
                self.offer(title, kind, &|| Intent::Go(link(Addresses::of(cluster.into()), name)));
            }
        };
        past.runs.iter().for_each(|run| offer(&run.name, "Past run", Addresses::run_link));
        past.nodes.iter().for_each(|node| offer(&node.name, "Past Node", Addresses::node_link));
    }

    /// What is in this cluster has been offered already.
    fn offer_elsewhere(&mut self, here: Option<&str>, found: &FleetMatches) {
        type Link = fn(Addresses, &str) -> String;
        let kinds: [(&'static str, &[FleetMatch], Link); 3] = [
            ("Pool", &found.pools, |cluster, key| cluster.pool_link(&PoolId::of_key(key), "")),
            ("Node", &found.nodes, Addresses::node_link),
            ("Workload", &found.runs, Addresses::run_link),
        ];
        for (kind, all, link) in kinds {
            for FleetMatch { cluster, name, .. } in all {
                let go = || Intent::Go(link(Addresses::of(cluster.clone()), name));
                if here != Some(cluster) {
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
    past: &[(String, Found)],
    elsewhere: &FleetMatches,
) -> Vec<Entry> {
    let mut matches = Matches { query, entries: Vec::new() };
    let here = cluster.map(|cluster| cluster.name());
    matches.offer_pages(here.as_deref());
    if let Some(cluster) = cluster {
        matches.offer_places(cluster, names);
        matches.offer_actions(cluster, names);
    }
    for name in clusters {
        matches.offer(name.clone(), "Cluster", &|| Intent::Go(cluster_link(name, "")));
    }
    matches.offer_elsewhere(here.as_deref(), elsewhere);
    for (name, found) in past {
        matches.offer_past(here.as_deref(), name, found);
    }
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

/// The record of this cluster, or on a page of the fleet those of all, each after its name.
fn search_record(cluster: Option<Cluster>, query: RwSignal<String>) -> Memo<Vec<(String, Found)>> {
    let names = cluster.map_or_else(|| session().clusters.clone(), |cluster| vec![cluster.name()]);
    let ask = move |name: String| {
        let route = Addresses::of(name.clone()).api("/search");
        let answer = api::fetched(move || {
            let text = query.read().trim().to_owned();
            let path = with_query(route.clone(), &[("text", &text)]);
            async move {
                match SEARCHED_LENGTHS.contains(&text.len()) {
                    true => api::get(&path).await,
                    false => Ok(Found::default()),
                }
            }
        });
        (name, answer)
    };
    let answers = Vec::from_iter(names.into_iter().map(ask));
    Memo::new(move |_| {
        answers
            .iter()
            .filter_map(|(name, answer)| Some((name.clone(), answer.get()?.ok()?)))
            .collect()
    })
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
        if let Some(option) = document().get_element_by_id(&format!("found-{}", active.get())) {
            option.scroll_into_view_with_bool(false);
        }
    };
    let remark = move || match found.read().len() {
        0 => "Nothing found.".into(),
        SHOWN => format!("These are the first {SHOWN}. Type more to narrow them down."),
        _ => String::new(),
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
            <ul id="found" class="palette" role="listbox" aria-label="Results" tabindex="0">
                {move || found.get().into_iter().enumerate().map(option).collect_view()}
            </ul>
            <p class="note" role="status">
                {remark}
            </p>
            <p class="note" hidden=move || !elsewhere.read().partial>
                "A cluster does not answer, so there may be more."
            </p>
        </Dialog>
    }
}
