//! One cell for each Node, by pool or by a level of the network.

use super::colouring::{Colouring, Look};
use crate::{
    state::{Cluster, Live},
    ui::{More, QuerySelect, Select, Tone, options},
    url::Query,
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::NodeRow,
    cks::NODES_PER_RACK,
    text::{count, group_by},
};
use std::sync::Arc;

/// Up to so many Nodes get large cells.
const FEW: usize = 450;

const GROUPINGS: [(&str, &str); 4] =
    [("", "Pool"), ("rack", "Rack"), ("leaf", "Leaf group"), ("fabric", "Fabric")];

/// Whether a group comes last, its title, and the rack that it is.
type Place<'a> = (bool, String, Option<&'a String>);

fn place_of<'a>(row: &'a NodeRow, grouping: &str) -> Place<'a> {
    let at = |level: &str, place: &Option<String>| match place {
        Some(place) => (false, format!("{level} {place}")),
        None => (true, format!("No {}", level.to_lowercase())),
    };
    let pool = if row.pool.is_empty() { "No pool" } else { &row.pool };
    let ((is_last, title), rack) = match (grouping, row.rack.as_ref()) {
        ("leaf", _) => (at("Leaf group", &row.leaf_group), None),
        ("fabric", _) => (at("Fabric", &row.fabric), None),
        ("rack", rack) => (at("Rack", &row.rack), rack),
        (_, Some(rack)) => ((false, format!("{pool} · rack {rack}")), Some(rack)),
        (_, None) => ((false, pool.into()), None),
    };
    (is_last, title, rack)
}

#[derive(Clone, Default, PartialEq)]
struct Members {
    names: Vec<String>,
    missing_trays: usize,
}

/// `has_all` says that `nodes` holds every Node of their racks.
#[component]
pub fn NodeMap(
    nodes: Live<NodeRow>,
    names: Memo<Vec<String>>,
    has_all: Signal<bool>,
) -> impl IntoView {
    let grouping = Query::new("group");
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
        let racks = group_by(rows.values().filter_map(|row| row.rack.as_ref()), |rack| *rack);
        let grouping = grouping.get();
        let group = |((_, title, rack), members): (Place, Vec<&Arc<NodeRow>>)| {
            let trays =
                rack.and_then(|rack| racks.get(rack)).filter(|_| has_all.get()).map(Vec::len);
            let missing_trays =
                trays.map_or(0, |trays| (NODES_PER_RACK as usize).saturating_sub(trays));
            (
                title,
                Members {
                    names: members.iter().map(|row| row.name.clone()).collect(),
                    missing_trays,
                },
            )
        };
        Vec::from_iter(group_by(listed, |row| place_of(row, &grouping)).into_iter().map(group))
    });
    let titles = move || {
        let groups = groups.read();
        groups.iter().take(shown.get()).map(|(title, _)| title.clone()).collect::<Vec<_>>()
    };
    let group = move |title: String| {
        let own = title.clone();
        let members = Memo::new(move |_| {
            let groups = groups.read();
            let group = groups.iter().find(|(title, _)| *title == own);
            group.map(|(_, members)| members.clone()).unwrap_or_default()
        });
        view! { <Group title members nodes colouring commonest /> }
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
            <QuerySelect label="Group by" options=options(&GROUPINGS) query=grouping />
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
    members: Memo<Members>,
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
        let first = Memo::new(move |_| members.read().names.first() == Some(&own));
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
    let size = move || match (members.read().names.len(), members.read().missing_trays) {
        (nodes, 0) => nodes.to_string(),
        (nodes, trays) => format!("{nodes}, and {} missing", count(trays, "tray")),
    };
    let gap = |_| view! { <span class="cell missing" title="A missing tray"></span> };
    // About three rows high, so that the groups on a line are much alike.
    let columns = move || members.read().names.len().div_ceil(3).to_string();
    view! {
        <section class="card" aria-label=title.clone() style=("--columns", columns)>
            <h2>{title.clone()} " " <small>{size}</small></h2>
            <div class="cells">
                <For each=move || members.get().names key=String::clone children=cell />
                {move || (0..members.read().missing_trays).map(gap).collect_view()}
            </div>
        </section>
    }
}
