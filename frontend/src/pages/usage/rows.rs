//! Usage by team, pool, type or run, beside the period before.

use crate::{
    api,
    components::{
        Range, during,
        past::{pool_link, run_link},
    },
    glue,
    state::Cluster,
    ui::{More, Section, Select, figure, icon, icons, loaded, options, table},
    url::{Query, with_query},
};
use leptos::prelude::*;
use pooldeck_shared::{
    record::ledger::{By, HIDDEN_ROW, Kind, UNALLOCATED_ROW, Usage, UsageRow},
    text::rounded_dollars,
};

const ROWS_AT_ONCE: usize = 40;
const GROUPINGS: [(&str, &str); 4] =
    [("team", "Team"), ("pool", "Pool"), ("type", "Instance type"), ("workload", "Run")];

#[component]
pub fn Rows(range: Range) -> impl IntoView {
    let cluster = Cluster::get();
    let query = Query::new("by");
    let by = Memo::new(move |_| {
        By::ALL.into_iter().find(|by| by.code() == query.get()).unwrap_or(By::Team)
    });
    let path = move || with_query(cluster.api("/usage"), &[("by", by.get().code())]);
    let both = api::fetched(move || {
        let (this, earlier) = (range.of(path()), during(path(), range.earlier()));
        async move { Ok((api::get::<Usage>(&this).await?, api::get::<Usage>(&earlier).await?)) }
    });
    let csv = move || format!("{}/{}&format=csv", glue::base(), range.of(path()));
    let list = move |(usage, earlier): (Usage, Usage)| {
        let shown = RwSignal::new(ROWS_AT_ONCE);
        let total = usage.rows.len();
        let rows = move || {
            let rows = usage.rows.iter().take(shown.get());
            let titles =
                ["Name", "#GPU-hours", "#CPU Node-hours", "#Estimated cost", "#Change", "Of which"];
            let titles = &titles[..if usage.by.names_work() { 5 } else { 6 }];
            table("Usage", titles, rows.map(|row| cells(cluster, row, &usage, &earlier)))
        };
        view! {
            {rows}
            <More shown total=Signal::stored(total) step=ROWS_AT_ONCE />
        }
    };
    view! {
        <Section title="Who used it">
            <div class="toolbar">
                <Select
                    label="By"
                    options=options(&GROUPINGS)
                    value=Signal::derive(move || by.get().code().to_owned())
                    set=move |value| query.set(value)
                />
                <span class="note">
                    "The change is in cost per recorded hour, against the period before."
                </span>
                <a class="button" href=csv rel="external" download>
                    {icon(icons::LuDownload)}
                    "Download CSV"
                </a>
            </div>
            {loaded(both, list)}
        </Section>
    }
}

fn cells(cluster: Cluster, row: &UsageRow, usage: &Usage, earlier: &Usage) -> Vec<AnyView> {
    let name = match (row.key.as_str(), usage.by) {
        (HIDDEN_ROW, _) => "What you may not list".into_any(),
        (UNALLOCATED_ROW, _) => "Not allocated: stranded, idle or unavailable".into_any(),
        (key, By::Pool) => pool_link(cluster, key),
        (key, By::Workload) => run_link(cluster, key),
        (key, _) => key.to_owned().into_any(),
    };
    let cost = match (row.unpriced_node_hours > 0.0, row.cost) {
        (true, 0.0) => "unknown".into(),
        (true, cost) => format!("at least {}", rounded_dollars(cost)),
        (false, cost) => rounded_dollars(cost),
    };
    let change = usage.change_of(row, earlier);
    vec![
        name,
        figure(row.gpu_hours.total()).into_any(),
        figure(row.cpu_node_hours).into_any(),
        cost.into_any(),
        change
            .map_or("–".into(), |change| format!("{:+}%", (100.0 * change).round() as i64))
            .into_any(),
        shares(row),
    ]
}

fn shares(row: &UsageRow) -> AnyView {
    let of = if row.gpu_hours.total() > 0.0 { row.gpu_hours } else { row.cost_by_kind };
    if of.total() == 0.0 {
        return ().into_any();
    }
    let percent = |kind| 100.0 * of.get(kind) / of.total();
    let words = Kind::ALL.map(|kind| format!("{:.0}% {}", percent(kind), kind.code())).join(", ");
    let part =
        |kind: Kind| view! { <i class=kind.code() style:width=format!("{}%", percent(kind))></i> };
    let parts = Kind::ALL.map(part).into_iter().collect_view();
    view! {
        <div class="shares" role="img" aria-label=words.clone() title=words>
            {parts}
        </div>
    }
    .into_any()
}
