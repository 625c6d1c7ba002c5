//! A month by team, to hand to finance, and what is still to come.

use super::{Scope, budget, csv_button, notes};
use crate::{
    api,
    calendar::Day,
    clock::Clock,
    components::past::row_name,
    ui::{QuerySelect, Section, figure, loaded, options, table, tile},
    url::{Query, with_query},
};
use leptos::prelude::*;
use pooldeck_shared::{
    record::ledger::{MonthAhead, Projection, Statement, StatementRow, TeamAhead},
    text::{count_verb, rounded_dollars, whole_dollars},
    time::in_words,
};

const MONTHS_OFFERED: i32 = 14;

fn month_in_words(code: &str) -> String {
    Day::parse(code).map_or(code.into(), Day::month_in_words)
}

pub fn page(scope: Scope) -> AnyView {
    let [month, basis] = ["month", "basis"].map(Query::new);
    let today = Day::of(Clock::get().now_once());
    let months = (0..MONTHS_OFFERED).map(|back| today.months_on(-back));
    let months = months.map(|month| (month.month_code(), month.month_in_words()));
    let months = Vec::from_iter([(String::new(), "This month".into())].into_iter().chain(months));
    let bases = options(&[("", "The calendar, in UTC"), ("invoice", "CoreWeave's invoice")]);
    let path = move || {
        with_query(scope.api("/statement"), &[("month", &month.get()), ("basis", &basis.get())])
    };
    let statement = api::fetched_anew::<Statement>(path);
    let ahead = api::fetched_anew::<Projection>(move || {
        with_query(Scope(None).api("/projection"), &[("basis", &basis.get())])
    });
    view! {
        <div class="toolbar">
            <QuerySelect label="Month" options=months query=month />
            <QuerySelect label="By" options=bases query=basis />
            <span class="grow"></span>
            <button on:click=|_| _ = window().print()>"Print"</button>
            {csv_button(path)}
        </div>
        {loaded(statement, sheet)}
        <div class="unprinted">
            <Section title="What the whole fleet will cost">{loaded(ahead, projection)}</Section>
        </div>
    }
    .into_any()
}

fn sheet(statement: Statement) -> AnyView {
    let cells = |row: &StatementRow| {
        let name = if row.team.is_empty() { "Total" } else { row_name(&row.team) };
        let dollars =
            [row.allocated, row.wasted, row.shared, row.total].map(|it| whole_dollars(it as f64));
        let texts = [name.to_owned(), figure(row.allocated_gpu_hours)].into_iter().chain(dollars);
        texts.map(IntoAny::into_any).collect()
    };
    let titles = ["Team", "#Allocated GPU-hours", "#Allocated", "#Wasted", "#Shared", "#Total"];
    let table =
        table("Statement", &titles, statement.rows.iter().chain([&statement.total]).map(cells));
    let [from, to] = [statement.period.from, statement.period.to].map(in_words);
    let state =
        if statement.closed { "It is closed, so these figures stay." } else { "It is still open." };
    let about = format!("From {from} to {to}, in {}. {state}", statement.clusters.join(", "));
    let method = "An estimate from what Pooldeck recorded and the prices in its settings, and not a bill. \
        Wasted is what stood unused in a team's own pools. Shared is the same in pools of no team, with \
        reservations that went unused.";
    let caveats = notes([statement.caveats, vec![method.into()]].concat());
    view! {
        <Section title=format!("Statement for {}", month_in_words(&statement.month))>
            <p>{about}</p>
            <div class="statement">{table}</div>
            {caveats}
        </Section>
    }
    .into_any()
}

fn projection(projection: Projection) -> AnyView {
    let month = |it: &MonthAhead| {
        let range = match [it.low, it.high].map(rounded_dollars) {
            [low, high] if low == high => "The same on all recent days".into(),
            [low, high] => format!("From {low} to {high}"),
        };
        let so_far = Some(it.recorded)
            .filter(|it| *it > 0.0)
            .map(|it| format!(", with {} recorded", rounded_dollars(it)));
        tile(
            month_in_words(&it.month),
            rounded_dollars(it.expected),
            "",
            range + &so_far.unwrap_or_default(),
        )
    };
    let tiles = projection.months.iter().map(month).collect_view();
    let unpriced = (projection.unpriced_nodes > 0).then(|| {
        let nodes = count_verb(projection.unpriced_nodes, "Node", "has", "have");
        format!("{nodes} no known price, which leaves the figures too low.")
    });
    view! {
        <dl class="tiles totals">{tiles}</dl>
        {teams_ahead(&projection.months[0], projection.months.get(1))}
        {notes([projection.how].into_iter().chain(unpriced).collect())}
    }
    .into_any()
}

fn teams_ahead(month: &MonthAhead, next: Option<&MonthAhead>) -> Option<AnyView> {
    let cells = |it: &TeamAhead| {
        let later = next.and_then(|next| next.teams.iter().find(|other| other.team == it.team));
        let dollars = [it.recorded, it.expected, later.map_or(0.0, |later| later.expected)];
        let [recorded, expected, later] = dollars.map(|it| rounded_dollars(it).into_any());
        vec![row_name(&it.team).to_owned().into_any(), recorded, expected, budget(it), later]
    };
    let titles = ["Team", "#So far", "#By the month's end", "Budget", "#Next month"];
    (!month.teams.is_empty())
        .then(|| table("Projection by team", &titles, month.teams.iter().map(cells)))
}
