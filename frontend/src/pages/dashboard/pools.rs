//! The table of pools.

use super::{row::Row, selection};
use crate::{
    components::bar_legend,
    state::{Fleet, session},
    ui::{More, QuerySelect, Search, SortHeader, empty_state, holding, steady},
    url::{Query, Sorting},
};
use leptos::{context::Provider, prelude::*};
use pooldeck_shared::api::{PoolRow, sort_pools_of};

/// About a screenful. The rest are rendered as the user scrolls.
const ROWS_AT_ONCE: usize = 16;

#[component]
pub fn Pools(fleet: Fleet) -> impl IntoView {
    let search = Query::new("q");
    let filter = Query::new("show");
    let sorting = Sorting::from_url();
    let session = session();
    // A row's key is its cluster's place in the fleet, a space, and its pool's key.
    let sorted = Memo::new(move |_| {
        let clusters = fleet.clusters();
        let lists = Vec::from_iter(clusters.iter().map(|cluster| cluster.rows()));
        let search = search.get();
        let passes = selection::filter_named(&filter.get());
        let mut found: Vec<(usize, &PoolRow)> = Vec::new();
        for (place, rows) in lists.iter().enumerate() {
            let name = if fleet.has_several() { clusters[place].name() } else { String::new() };
            let is_wanted = |row: &&PoolRow| {
                passes(row) && selection::matches(&search, row, &name, &session.catalog)
            };
            found.extend(rows.iter().map(AsRef::as_ref).filter(is_wanted).map(|row| (place, row)));
        }
        let order = sorting.get();
        sort_pools_of(&mut found, &order.column, order.descending);
        Vec::from_iter(found.into_iter().map(|(place, row)| format!("{place} {}", row.pool.key())))
    });
    // Whoever looks for updates wants to see a pool's.
    let tab = Memo::new(move |_| if filter.get() == "update" { "/configuration" } else { "" });
    let row = move |key: String| {
        let (place, key) = key.split_once(' ')?;
        let cluster = *fleet.clusters().get(place.parse::<usize>().ok()?)?;
        let key = key.to_owned();
        Some(view! {
            <Provider value=cluster>
                <Row key tab names_cluster=fleet.has_several() />
            </Provider>
        })
    };
    let all = move || -> usize {
        fleet.clusters().iter().map(|cluster| cluster.pools.rows.read().len()).sum()
    };
    let (hold, listeners) = holding();
    let shown = RwSignal::new(ROWS_AT_ONCE);
    let no_match = || empty_state("No pool matches", "Clear the search or the filter.");
    let keys = steady(sorted, hold, move || sorting.get());
    let total = Signal::derive(move || keys.read().len());
    let visible = move || keys.read().iter().take(shown.get()).cloned().collect::<Vec<_>>();
    view! {
        <div class="toolbar">
            <Search label="Search pools" query=search />
            <QuerySelect label="Show" options=selection::filter_options() query=filter />
            <span class="note">{move || format!("{} of {}", total.get(), all())}</span>
            {bar_legend()}
        </div>
        <div class="table pools">
            <table aria-label="Node Pools">
                <thead>
                    <tr>
                        <SortHeader title="Name" column="name" sorting />
                        <SortHeader title="Status" column="status" sorting />
                        <SortHeader title="Instance type" column="type" sorting />
                        <SortHeader title="Nodes" column="nodes" sorting />
                        <SortHeader title="GPUs allocated" column="gpus" sorting number=true />
                        <SortHeader title="Idle Nodes" column="idle" sorting number=true />
                        <SortHeader title="Stranded GPUs" column="stranded" sorting number=true />
                        <SortHeader title="Per hour" column="cost" sorting number=true />
                        <SortHeader title="Age" column="age" sorting number=true />
                        <th data-column="menu">
                            <span class="unseen">"Actions"</span>
                        </th>
                    </tr>
                </thead>
                <tbody {..listeners}>
                    <For each=visible key=String::clone children=row />
                </tbody>
            </table>
            {move || (total.get() == 0).then(no_match)}
        </div>
        <More shown total step=ROWS_AT_ONCE />
    }
}
