//! A period's totals, its chart, and who used what.

use super::{Scope, billed, notes, rows, waste};
use crate::{
    api,
    components::{Range, past::usage_chart},
    ui::{QuerySelect, figure, loaded, options, tile},
    url::{Query, with_query},
};
use leptos::prelude::*;
use pooldeck_shared::{
    record::ledger::{Chart, Kind, Total, Usage},
    text::{rounded_dollars, whole_dollars},
};

pub fn page(scope: Scope) -> AnyView {
    let (range, stack) = (Range::from_url(30), Query::new("stack"));
    let by_pool = api::fetched_anew::<Usage>(move || range.of(scope.api("/usage")));
    let chart = api::fetched_anew::<Chart>(move || {
        let teams = if stack.get() == "team" { "true" } else { "" };
        range.of(with_query(scope.api("/usage/chart"), &[("teams", teams)]))
    });
    let recorded = move || by_pool.get()?.ok().filter(|usage| usage.recorded_seconds > 0);
    let waste = move || Some(waste::section(scope.0?, &recorded()?));
    let stacks = options(&[("", "Kind of use"), ("team", "Team")]);
    view! {
        <div class="toolbar">
            {range.picker()} <QuerySelect label="Stack by" options=stacks query=stack />
        </div>
        {loaded(by_pool, |usage| (usage.recorded_seconds > 0).then(|| totals(&usage)))}
        {loaded(chart, drawn)}
        {waste}
        <rows::Rows scope range />
        {scope.0.map(|_| view! { <billed::BilledNodes range /> })}
    }
    .into_any()
}

fn drawn(chart: Chart) -> AnyView {
    let partial = chart
        .partial
        .then(|| "Partial: the chart leaves out a cluster that did not answer.".into());
    (usage_chart(chart, Vec::new()), notes(Vec::from_iter(partial))).into_any()
}

fn totals(usage: &Usage) -> AnyView {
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
    let cost = tile("Estimated cost", whole_dollars(total.cost), "", caveat);
    let kinds = Kind::ALL.map(of_kind).into_iter().collect_view();
    let waited = usage.waiting_gpu_hours.map(|hours| {
        tile("Waited for", figure(hours), "GPU-hours", "By runs that had no place".into())
    });
    let mut caveats = usage.gaps_in_words(usage.period.seconds() / 200);
    caveats.extend(
        usage.partial.then(|| "Partial: this leaves out a cluster that did not answer.".into()),
    );
    view! {
        <dl class="tiles totals">{cost} {kinds} {waited}</dl>
        {notes(caveats)}
    }
    .into_any()
}
