//! Usage by team, pool, type, run or cluster, beside the period before. A row opens into its parts.

use super::{Scope, budget, csv_button, link_in};
use crate::{
    api,
    components::{Range, during, past::row_name},
    state::{Addresses, PoolId},
    ui::{More, Section, Select, figure, link, loaded, options, table},
    url::{Query, with_query},
};
use leptos::prelude::*;
use pooldeck_shared::{
    model::namespace_of,
    record::ledger::{By, HIDDEN_ROW, Projection, UNALLOCATED_ROW, Usage, UsageRow},
    text::whole_dollars,
};

const ROWS_AT_ONCE: usize = 40;
const GROUPINGS: [(&str, &str); 5] = [
    ("team", "Team"),
    ("pool", "Pool"),
    ("type", "Instance type"),
    ("workload", "Run"),
    ("cluster", "Cluster"),
];
const TITLES: [&str; 8] = [
    "Name",
    "#GPU-hours",
    "#Of them doing nothing",
    "#Allocated",
    "#Wasted",
    "#Shared",
    "#Estimated cost",
    "#Change",
];

/// What the address says of the table.
#[derive(Clone, Copy)]
struct Place {
    scope: Scope,
    range: Query,
    team: Query,
    pool: Query,
}

impl Place {
    fn link(self, cluster: &str, by: &str, team: &str, pool: &str) -> String {
        let query = [("range", &*self.range.get()), ("by", by), ("team", team), ("pool", pool)];
        with_query(link_in(cluster, ""), &query)
    }
}

#[component]
pub(super) fn Rows(scope: Scope, range: Range) -> impl IntoView {
    let [query, team, pool] = ["by", "team", "pool"].map(Query::new);
    let place = Place { scope, range: Query::new("range"), team, pool };
    let by = Memo::new(move |_| {
        By::ALL.into_iter().find(|by| by.code() == query.get()).unwrap_or(By::Team)
    });
    let path = move || {
        let query = [("by", by.get().code()), ("team", &team.get()), ("pool", &pool.get())];
        with_query(scope.api("/usage"), &query)
    };
    let usage = api::fetched_anew::<Usage>(move || range.of(path()));
    let earlier = api::fetched_anew::<Usage>(move || during(path(), range.earlier()));
    let ahead = api::fetched_from::<Projection>(|| Scope(None).api("/projection"));
    let budget_of = move |team: &str| {
        let teams = ahead.get()?.ok()?.months.into_iter().next()?.teams;
        let own = teams.iter().find(|it| it.team == team && it.budget.is_some())?;
        Some(view! { <small class="budget">"This month, in all clusters: " {budget(own)}</small> })
    };
    let list = move |usage: Usage| {
        let (shown, total) = (RwSignal::new(ROWS_AT_ONCE), usage.rows.len());
        let rows = move || {
            let earlier = earlier.get();
            let note = match &earlier {
                None => "The period before is on its way.",
                Some(Err(_)) => "No change is shown, because the period before could not be read.",
                Some(Ok(it)) if it.can_be_compared() && usage.can_be_compared() => {
                    "The change is in cost per recorded hour, against the period before."
                }
                Some(Ok(_)) => {
                    "No change is shown, because less than half of this period or the one before was recorded."
                }
            };
            let earlier = earlier.and_then(Result::ok);
            let rows = usage.rows.iter().take(shown.get());
            let rows = rows.map(|row| {
                let budget = (usage.by == By::Team).then(|| budget_of(&row.key));
                let name = (name(place, row, usage.by), budget).into_any();
                [name].into_iter().chain(figures(row, &usage, earlier.as_ref())).collect()
            });
            (table("Usage", &TITLES, rows), view! { <p class="note">{note}</p> })
        };
        view! {
            {rows}
            <More shown total=Signal::stored(total) step=ROWS_AT_ONCE />
        }
    };
    let narrowing = move || {
        let team = team.given().map(|team| row_name(&team).to_owned());
        let names = Vec::from_iter(team.into_iter().chain(pool.given())).join(", in ");
        let all = link("button", place.link(&scope.name(), "", "", ""), "Show all");
        (!names.is_empty()).then(|| (view! { <strong>"Only " {names}</strong> }, all))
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
                {narrowing}
                <span class="grow"></span>
                {csv_button(move || range.of(path()))}
            </div>
            {loaded(usage, list)}
            <p class="note">
                "Wasted is what stood unused in a team's own pools. Shared is the same in pools of no team."
            </p>
        </Section>
    }
}

fn name(place: Place, row: &UsageRow, by: By) -> AnyView {
    let (key, team) = (row.key.as_str(), place.team.get());
    let cluster = row.cluster.clone().unwrap_or_else(|| place.scope.name());
    let page = Addresses::of(cluster.clone());
    let name = match by {
        By::Workload if key == UNALLOCATED_ROW => "Not allocated".into_any(),
        _ if key == HIDDEN_ROW => row_name(key).to_owned().into_any(),
        By::Team => link("", place.link(&cluster, "pool", key, &place.pool.get()), row_name(key)),
        By::Cluster => link("", place.link(key, "team", &team, ""), key),
        By::Pool if !key.starts_with('(') => {
            let runs = link("", place.link(&cluster, "workload", &team, key), "Its runs");
            (link("", page.pool_link(&PoolId::of_key(key), ""), key), " · ", runs).into_any()
        }
        By::Workload if namespace_of(key).is_some() => link("id", page.run_link(key), key),
        By::Pool | By::Type | By::Workload => key.to_owned().into_any(),
    };
    let cluster = row.cluster.clone().filter(|_| place.scope.0.is_none());
    (name, cluster.map(|name| view! { <small>{name}</small> })).into_any()
}

fn figures(row: &UsageRow, usage: &Usage, earlier: Option<&Usage>) -> Vec<AnyView> {
    let cost = match (row.unpriced_node_hours > 0.0, row.cost) {
        (true, 0.0) => "unknown".into(),
        (true, cost) => format!("at least {}", whole_dollars(cost)),
        (false, cost) => whole_dollars(cost),
    };
    let part = |dollars: f64| if dollars < 0.005 { "–".into() } else { whole_dollars(dollars) };
    let resting = match (row.measured_gpu_hours, row.gpu_hours.allocated) {
        (_, 0.0) => "–".into(),
        (0.0, _) => "not measured".into(),
        (measured, all) if measured < 0.95 * all => {
            format!("at least {}", figure(row.resting_gpu_hours))
        }
        _ => figure(row.resting_gpu_hours),
    };
    let hours = match (row.gpu_hours.total(), row.cpu_node_hours) {
        (0.0, nodes) if nodes > 0.0 => format!("{} CPU Node-hours", figure(nodes)),
        (gpus, _) => figure(gpus),
    };
    let change = earlier.and_then(|earlier| usage.change_of(row, earlier));
    let change =
        change.map_or("–".into(), |change| format!("{:+}%", (100.0 * change).round() as i64));
    let parts = [row.cost_by_kind.allocated, row.wasted_cost(), row.shared_cost].map(part);
    let texts = [hours, resting].into_iter().chain(parts).chain([cost, change]);
    texts.map(IntoAny::into_any).collect()
}
