//! Where the GPU hours went.

mod billed;
mod rows;
mod waste;

use crate::{
    api,
    components::{
        Range,
        past::{gap_note, usage_chart},
    },
    state::Cluster,
    ui::{PageTitle, figure, loaded, tile},
};
use leptos::prelude::*;
use pooldeck_shared::{
    record::ledger::{self, Chart, Kind, Total},
    text::rounded_dollars,
};

#[component]
pub fn Usage() -> impl IntoView {
    let range = Range::from_url(30);
    view! {
        <PageTitle title="Usage">
            <div class="toolbar buttons">{range.picker()}</div>
        </PageTitle>
        {content(range)}
    }
}

fn content(range: Range) -> AnyView {
    let cluster = Cluster::get();
    let by_pool = api::fetched_from::<ledger::Usage>(move || range.of(cluster.api("/usage")));
    let chart = api::fetched_from::<Chart>(move || range.of(cluster.api("/usage/chart")));
    let recorded = move || by_pool.get()?.ok().filter(|usage| usage.recorded_seconds > 0);
    let has_figures = Memo::new(move |_| recorded().is_some());
    view! {
        {move || recorded().map(|usage| totals(&usage))}
        {loaded(chart, |chart| usage_chart(chart, Vec::new()))}
        {move || recorded().map(|usage| waste::section(cluster, &usage))}
        {move || has_figures.get().then(|| view! { <rows::Rows range /> })}
        <billed::BilledNodes range />
    }
    .into_any()
}

fn totals(usage: &ledger::Usage) -> AnyView {
    let total = Total::of(&usage.rows);
    let of_kind = |kind: Kind| {
        let hours = total.gpu_hours.get(kind);
        let cost = rounded_dollars(total.cost_by_kind.get(kind));
        let share = total.percent(kind);
        let class = format!("swatch {}", kind.code());
        let name = view! {
            <i class=class></i>
            {kind.word()}
        };
        tile(name, figure(hours), "GPU-hours", format!("{}% · {cost}", figure(share)))
    };
    let caveat = match total.unpriced_node_hours {
        0.0 => "An estimate, not a bill".into(),
        hours => format!("Not a bill, and without {} Node-hours of no known price", figure(hours)),
    };
    let cost = tile("Estimated cost", rounded_dollars(total.cost), "", caveat);
    let kinds = Kind::ALL.map(of_kind).into_iter().collect_view();
    let waited = usage.waiting_gpu_hours.map(|hours| {
        tile("Waited for", figure(hours), "GPU-hours", "By runs that had no place".into())
    });
    let gaps = gap_note(usage.period, usage.recorded_seconds);
    view! {
        <dl class="tiles totals">{cost} {kinds} {waited}</dl>
        {gaps.map(|text| view! { <p class="note">{text}</p> })}
    }
    .into_any()
}
