//! One cell for each Node, by pool and by NVL72 rack.

use super::colouring::{Colouring, Look};
use crate::{
    state::{Cluster, Live},
    ui::{More, Select, Tone},
    url::Query,
};
use leptos::prelude::*;
use pooldeck_shared::{api::NodeRow, text::group_by};

/// Up to so many Nodes get large cells.
const FEW: usize = 450;

#[component]
pub fn NodeMap(nodes: Live<NodeRow>, names: Memo<Vec<String>>) -> impl IntoView {
    let colour = Query::new("colour");
    let colouring = Memo::new(move |_| Colouring::from_url(&colour.get()));
    let commonest = Memo::new(move |_| {
        let rows = nodes.rows.read();
        colouring.get().commonest(names.read().iter().filter_map(|name| Some(&**rows.get(name)?)))
    });
    let shown = RwSignal::new(16);
    let groups = Memo::new(move |_| {
        let rows = nodes.rows.read();
        let names = names.read();
        let listed = names.iter().filter_map(|name| rows.get(name));
        let mut groups: Vec<(String, Vec<String>)> = Vec::new();
        for ((pool, rack), members) in group_by(listed, |row| (&row.pool, &row.rack)) {
            let pool = if pool.is_empty() { "No pool" } else { pool };
            let title = rack.as_ref().map_or(pool.into(), |rack| format!("{pool} · rack {rack}"));
            groups.push((title, members.iter().map(|row| row.name.clone()).collect()));
        }
        groups
    });
    let titles = move || {
        let groups = groups.read();
        groups.iter().take(shown.get()).map(|(title, _)| title.clone()).collect::<Vec<_>>()
    };
    let group = move |title: String| {
        let own = title.clone();
        let names = Memo::new(move |_| {
            let groups = groups.read();
            let group = groups.iter().find(|(title, _)| *title == own);
            group.map(|(_, names)| names.clone()).unwrap_or_default()
        });
        view! { <Group title names nodes colouring commonest /> }
    };
    let key = |look: Look| {
        let (class, mark, word) = (look.class(), look.mark(), look.word().to_owned());
        view! {
            <li>
                <span class=class>{mark}</span>
                {word}
            </li>
        }
    };
    let are_few = move || names.read().len() <= FEW;
    let legend =
        move || colouring.get().legend(&commonest.read()).into_iter().map(key).collect_view();
    view! {
        <div class="toolbar">
            <Select
                label="Colour by"
                options=Colouring::options()
                value=colour.signal()
                set=move |value| colour.set(value)
            />
            <ul class="legend" aria-label="Legend">
                {legend}
            </ul>
        </div>
        <div class="map" class:few=are_few data-arrows="">
            <For each=titles key=String::clone children=group />
        </div>
        <More shown total=Signal::derive(move || groups.read().len()) step=8 />
    }
}

/// Tab stops once in each group; the arrow keys do the rest.
#[component]
fn Group(
    title: String,
    names: Memo<Vec<String>>,
    nodes: Live<NodeRow>,
    colouring: Memo<Colouring>,
    commonest: Memo<Vec<String>>,
) -> impl IntoView {
    let cluster = Cluster::get();
    let cell = move |name: String| {
        let row = nodes.row(name.clone());
        let own = name.clone();
        let look = Memo::new(move |_| {
            let look = row.get().map(|row| colouring.get().look(&row, &commonest.read()));
            look.unwrap_or(Look::Status(Tone::Unknown, "Gone"))
        });
        let first = Memo::new(move |_| names.read().first() == Some(&own));
        let href = cluster.node_link(&name);
        let label = Signal::derive(move || format!("{name}: {}", look.read().word()));
        view! {
            <a
                href=href
                class=move || look.read().class()
                title=label
                aria-label=label
                tabindex=move || if first.get() { 0 } else { -1 }
            >
                {move || look.read().mark()}
            </a>
        }
    };
    // About three rows high, so that the groups on a line are much alike.
    let columns = move || names.read().len().div_ceil(3).to_string();
    view! {
        <section class="card" aria-label=title.clone() style=("--columns", columns)>
            <h2>{title.clone()} " " <small>{move || names.read().len()}</small></h2>
            <div class="cells">
                <For each=move || names.get() key=String::clone children=cell />
            </div>
        </section>
    }
}
