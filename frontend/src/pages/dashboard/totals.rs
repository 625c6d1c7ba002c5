//! The totals of a cluster, or of all.

use crate::{
    components::unallocated_gpus,
    state::{Cluster, Fleet, session},
    ui::{number, or_unknown},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::Summary,
    text::{at_most, count, count_verb, thousands, whole_dollars},
};

#[component]
pub fn Totals(fleet: Fleet) -> impl IntoView {
    let session = session();
    let summary = Memo::new(move |_| {
        let lists = Vec::from_iter(fleet.clusters().into_iter().map(Cluster::rows));
        let rows = lists.iter().flatten().map(AsRef::as_ref);
        let unused =
            fleet.clusters().into_iter().filter_map(|it| it.info.read().unused_reservations);
        Summary { unused_reservations: unused.sum(), ..Summary::of(rows, &session.catalog) }
    });
    let is_partial = Memo::new(move |_| !fleet.missing().is_empty());
    let tiles = move || {
        let summary = summary.read();
        let tiles = [pools_tile, nodes_tile, gpus_tile, cost_tile];
        tiles.into_iter().map(|tile| tile(&summary).show(is_partial.get())).collect_view()
    };
    view! { <dl class="tiles">{tiles}</dl> }
}

struct Tile {
    name: &'static str,
    figure: String,
    unit: String,
    /// Each list of notes gets a line.
    lines: Vec<Vec<String>>,
}

impl Tile {
    fn show(self, is_partial: bool) -> AnyView {
        let line = |notes: &Vec<String>| {
            // No-break spaces keep a count with its word.
            let notes = Vec::from_iter(notes.iter().map(|note| note.replacen(' ', "\u{a0}", 1)));
            view! { <small>{notes.join(" · ")}</small> }
        };
        view! {
            <div>
                <dt>{self.name} {is_partial.then_some(" (partial)")}</dt>
                <dd>
                    <strong>{self.figure}</strong>
                    " "
                    {self.unit}
                    {self.lines.iter().map(line).collect_view()}
                </dd>
            </div>
        }
        .into_any()
    }
}

fn pools_tile(summary: &Summary) -> Tile {
    let healthy = summary.pools - summary.needing_attention - summary.changing;
    let states = [
        (summary.failing, "failing"),
        (summary.needing_attention - summary.failing, "to look at"),
        (summary.changing, "changing"),
        (healthy, "healthy"),
    ];
    let present = states.into_iter().filter(|(pools, _)| *pools > 0);
    let notes =
        present.map(|(pools, state)| format!("{} {state}", thousands(pools as u64))).collect();
    let figure = thousands(summary.needing_attention as u64);
    let unit = format!("of {}", thousands(summary.pools as u64));
    Tile { name: "Pools needing attention", figure, unit, lines: vec![notes] }
}

fn nodes_tile(summary: &Summary) -> Tile {
    let mut notes = vec![format!("Target {}", number(summary.target))];
    let states =
        [(summary.booting, "booting"), (summary.queued, "queued"), (summary.cordoned, "cordoned")];
    for (nodes, state) in states {
        if nodes > 0 {
            notes.push(format!("{} {state}", number(nodes)));
        }
    }
    if summary.uncounted > 0 {
        notes.push(format!("{} not counted", count(summary.uncounted, "unreadable pool")));
    }
    Tile { name: "Nodes", figure: number(summary.nodes), unit: String::new(), lines: vec![notes] }
}

fn gpus_tile(summary: &Summary) -> Tile {
    let models = summary.gpus_by_model.iter();
    let models = at_most(3, models.map(|(model, gpus)| format!("{} {model}", number(*gpus))));
    let in_use = or_unknown(summary.gpu_use.map(|gpus| number(gpus.allocated)));
    let unallocated = summary.gpu_use.map(unallocated_gpus).unwrap_or_default();
    let unit = format!("of {}", number(summary.gpus));
    Tile { name: "GPUs allocated", figure: in_use, unit, lines: vec![unallocated, models] }
}

fn cost_tile(summary: &Summary) -> Tile {
    let mut notes = vec![match summary.idle_hourly {
        Some(idle) => format!("{} of it idle", whole_dollars(idle)),
        None => "Idle share unknown".into(),
    }];
    if summary.stranded_hourly > 0.0 {
        notes.push(format!("{} stranded", whole_dollars(summary.stranded_hourly)));
    }
    if summary.unused_reservations > 0.0 {
        notes.push(format!("{} reserved and unused", whole_dollars(summary.unused_reservations)));
    }
    if summary.unpriced_nodes > 0 {
        let nodes_have = count_verb(summary.unpriced_nodes, "Node", "has", "have");
        notes.push(format!("{nodes_have} no known price"));
    }
    let figure = whole_dollars(summary.hourly + summary.unused_reservations);
    Tile { name: "Estimated cost", figure, unit: "per hour".into(), lines: vec![notes] }
}
