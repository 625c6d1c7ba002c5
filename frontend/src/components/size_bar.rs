//! A pool's size, and what its Nodes are doing.

use crate::ui::legend_entry;
use leptos::prelude::*;
use pooldeck_shared::{
    api::{PoolRow, Shares},
    cks::NODES_PER_RACK,
    model::Reporting,
    record::ledger::Kind,
    text::count,
};
use std::sync::Arc;

/// The size against the target, and a note in small type.
fn size_in_words(row: &PoolRow) -> (String, String) {
    let spec = &row.pool.spec;
    let status = &row.pool.status;
    let main = match (status.reporting, spec.target_racks) {
        (Reporting::Unreadable, _) => {
            return (format!("unknown / {}", spec.target()), String::new());
        }
        _ if row.pool.deleting => {
            return (format!("{} leaving", count(status.current, "Node")), String::new());
        }
        (Reporting::Silent, _) => format!("no status / {}", spec.target()),
        (_, Some(racks)) => format!(
            "{} / {}",
            status.racks.map_or(status.current / NODES_PER_RACK, |racks| racks.current),
            count(racks, "rack")
        ),
        _ => format!("{} / {}", status.current, spec.target()),
    };
    let notes = [
        spec.target_racks.map(|_| count(status.current, "Node")),
        (status.booting > 0).then(|| format!("{} booting", status.booting)),
        (status.queued > 0).then(|| format!("{} queued", status.queued)),
        spec.autoscaling.then(|| format!("auto {}–{}", spec.min_nodes, spec.max_nodes)),
        spec.schedule.as_ref().map(|it| format!("scheduled {}–{}", it.range()[0], it.range()[1])),
    ];
    (main, notes.into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

/// The tick is the target. On an autoscaled pool the bar reaches to `maxNodes`.
#[component]
pub fn SizeBar(row: Memo<Arc<PoolRow>>) -> impl IntoView {
    let words = Memo::new(move |_| size_in_words(&row.read()));
    let shares = Memo::new(move |_| (Shares::of(&row.read()), row.read().pool.spec.target()));
    let parts = move || {
        let (shares, target) = shares.get();
        let length = |nodes: f64| format!("{}%", (nodes * 1000.0 / shares.scale).round() / 10.0);
        let kinds = Kind::ALL.map(|kind| (kind.code(), shares.by_kind.get(kind)));
        let others = [("untold", shares.unknown), ("arriving", shares.arriving)];
        let parts = kinds.into_iter().chain(others).filter(|(_, nodes)| *nodes > 0.0);
        let part = |(class, nodes)| view! { <i class=class style:width=length(nodes)></i> };
        view! {
            {parts.map(part).collect_view()}
            <b style:left=length(target as f64)></b>
        }
    };
    view! {
        <div class="size">
            <div>
                <span>{move || words.get().0}</span>
                <small>{move || words.get().1}</small>
            </div>
            <div class="meter" aria-hidden="true">
                {parts}
            </div>
        </div>
    }
}

pub fn bar_legend() -> AnyView {
    let kinds = Kind::ALL.map(|kind| (kind.code(), kind.word()));
    let key = |(class, word)| legend_entry(class, word);
    let keys = kinds.into_iter().chain([("arriving", "Arriving")]).map(key).collect_view();
    view! {
        <ul class="legend" aria-label="Colours of the bars">
            {keys}
        </ul>
    }
    .into_any()
}
