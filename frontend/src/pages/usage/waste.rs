//! Each kind of waste, the pools behind it, and the way to get it back.

use crate::{
    components::{PoolAction, past::pool_link},
    state::{Cluster, PoolId},
    ui::{Section, figure, link},
};
use leptos::prelude::*;
use pooldeck_shared::{
    record::ledger::{Kind, Usage, UsageRow},
    text::rounded_dollars,
};

const POOLS_LISTED: usize = 3;
const WASTE: [(Kind, &str); 3] = [
    (
        Kind::Idle,
        "Nodes with no work. If no run waits for them, scale down; the review says what that ends.",
    ),
    (
        Kind::Stranded,
        "Free GPUs on Nodes with other work. Pack the work on fewer Nodes, then scale.",
    ),
    (
        Kind::Unavailable,
        "Nodes that were cordoned, rebooting or not Ready. The pool's page says why.",
    ),
];

pub fn section(cluster: Cluster, by_pool: &Usage) -> AnyView {
    let cards = WASTE.map(|(kind, advice)| card(cluster, by_pool, kind, advice));
    view! {
        <Section title="Waste">
            <div class="waste">{cards.into_iter().collect_view()}</div>
        </Section>
    }
    .into_any()
}

fn card(cluster: Cluster, by_pool: &Usage, kind: Kind, advice: &'static str) -> AnyView {
    let size = |row: &UsageRow| (row.cost_by_kind.get(kind), row.gpu_hours.get(kind));
    let mut worst: Vec<&UsageRow> =
        by_pool.rows.iter().filter(|row| size(row) != (0.0, 0.0)).collect();
    worst.sort_by(|a, b| size(b).partial_cmp(&size(a)).unwrap_or(std::cmp::Ordering::Equal));
    let line = |row: &&UsageRow| {
        let amount = match size(row) {
            (0.0, hours) => format!("{} GPU-hours", figure(hours)),
            (cost, _) => rounded_dollars(cost),
        };
        let name = pool_link(cluster, &row.key);
        view! { <li>{name} <span>{amount}</span> {way_back(cluster, &row.key, kind)}</li> }
    };
    let lines = worst.iter().take(POOLS_LISTED).map(line).collect_view();
    let none = worst.is_empty().then(|| view! { <li>"None in this period."</li> });
    let class = format!("swatch {}", kind.code());
    view! {
        <div class="card stack">
            <h3>
                <i class=class></i>
                {kind.word()}
            </h3>
            <p class="note">{advice}</p>
            <ul>{lines} {none}</ul>
        </div>
    }
    .into_any()
}

/// Nothing for a pool that is gone.
fn way_back(cluster: Cluster, key: &str, kind: Kind) -> AnyView {
    let live = cluster.pools.row(key.into());
    let exists = Memo::new(move |_| live.read().is_some());
    let is_awaited =
        Memo::new(move |_| live.get().is_some_and(|row| row.usage.waiting_gpus.is_some()));
    let pool = PoolId::of_key(key);
    let offer = move || {
        let (true, Some(first)) = (exists.get(), live.get_untracked()) else {
            return ().into_any();
        };
        let (path, label) = match kind {
            Kind::Idle if is_awaited.get() => {
                return link("button", cluster.link("/workloads"), "Runs wait for it");
            }
            Kind::Idle => {
                let row = Memo::new(move |_| live.get().unwrap_or(first.clone()));
                return PoolAction::Scale.button(row, None);
            }
            Kind::Stranded => ("/workloads", "See its runs"),
            _ => ("", "See why"),
        };
        link("button", cluster.pool_link(&pool, path), label)
    };
    offer.into_any()
}
