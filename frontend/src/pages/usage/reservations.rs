//! Each type's Nodes against its reservations.

use super::{Scope, notes, renewal};
use crate::{
    api,
    clock::Clock,
    components::Range,
    glue::encode,
    ui::{Chart, Section, Series, Stack, evidence, figure, link, loaded, or_unknown, table, tile},
    url::{Query, with_query},
};
use leptos::prelude::*;
use pooldeck_shared::{
    model::Reservation,
    record::ledger::{Period, ReservedType, ReservedTypes, TypeBar, TypeUse, Watched},
    text::{count, whole_dollars},
    time::{DAY, Seconds, timestamp},
};

pub fn page(scope: Scope) -> AnyView {
    let (range, chosen) = (Range::from_url(90), Query::new("type"));
    let content = move || match chosen.given() {
        Some(name) => untrack(|| one_type(scope, range, name)),
        None => untrack(|| all_types(scope, range)),
    };
    view! {
        <div class="toolbar">
            {range.picker()}
            <span class="note">"Reservations are counted across all clusters."</span>
        </div>
        {content}
    }
    .into_any()
}

fn in_words(reservation: &Reservation, now: Seconds) -> String {
    let day = |time: Seconds| timestamp(time)[..10].to_owned();
    let place = reservation.cluster.as_ref().map(|name| format!(", in {name}"));
    let starts =
        reservation.starts.filter(|starts| *starts > now).map(|it| format!(", from {}", day(it)));
    let ends = match reservation.ends {
        None => ", with no end".into(),
        Some(ends) if ends <= now => format!(", ended on {}", day(ends - 1)),
        Some(ends) => {
            format!(", until {}, which is in {}", day(ends - 1), count((ends - now) / DAY, "day"))
        }
    };
    reservation.in_words() + &String::from_iter(place.into_iter().chain(starts)) + &ends
}

fn all_types(scope: Scope, range: Range) -> AnyView {
    let (now, period) = (Clock::get().now_once(), Query::new("range"));
    let types =
        api::fetched_anew::<ReservedTypes>(move || range.of(Scope(None).api("/reservations")));
    let cells = move |it: &ReservedType| {
        let query = [("type", it.instance_type.as_str()), ("range", &period.get())];
        let terms = it.reservations.iter().map(|it| view! { <div>{in_words(it, now)}</div> });
        let none = it.reservations.is_empty().then_some("None");
        vec![
            link("id whole", with_query(scope.link("/reservations"), &query), &it.instance_type),
            (terms.collect_view(), none).into_any(),
            or_unknown((it.hours > 0).then(|| figure(it.mean_nodes))).into_any(),
            or_unknown((it.hours > 0).then(|| whole_dollars(it.unused_cost))).into_any(),
            or_unknown((it.hours > 0).then(|| figure(it.on_demand_node_hours))).into_any(),
        ]
    };
    let titles = [
        "Instance type",
        "Reserved",
        "#Nodes, on average",
        "#Went unused",
        "#Node-hours on demand",
    ];
    loaded(types, move |all| match all.types.is_empty() {
        true => notes(vec![
            "The settings have no reservation, and no whole hour is recorded yet.".into(),
        ]),
        false => table("Instance types", &titles, all.types.iter().map(cells)),
    })
}

fn one_type(scope: Scope, range: Range, name: String) -> AnyView {
    let [hourly, holding] = ["hourly", "holding"].map(Query::new);
    let route = StoredValue::new(format!("/reservations/{}", encode(&name)));
    let answer = api::fetched_anew::<TypeUse>(move || {
        let holding = holding.given().filter(|_| hourly.given().is_some()).unwrap_or_default();
        let offer = [("hourly", &*hourly.get()), ("holdingHourly", &holding)];
        range.of(with_query(Scope(None).api(&route.get_value()), &offer))
    });
    let now = Clock::get().now_once();
    let past = loaded(answer, move |found| past(&found, range.period.get_untracked(), now));
    let (form, curve) =
        (renewal::form(hourly, holding), move || Some(renewal::curve(&answer.get()?.ok()?)));
    view! {
        <Section title=name>
            <div>{link("", scope.link("/reservations"), "All types")}</div>
            {past}
        </Section>
        <Section title="What should we renew?">{form} {curve}</Section>
    }
    .into_any()
}

fn past(TypeUse { summary, bars, .. }: &TypeUse, period: Period, now: Seconds) -> AnyView {
    let terms = evidence(summary.reservations.iter().map(|it| in_words(it, now)).collect());
    if summary.hours == 0 {
        return (terms, notes(vec!["No whole hour of this period was counted.".into()])).into_any();
    }
    let beyond =
        summary.on_demand_hourly.map(|price| whole_dollars(price * summary.on_demand_node_hours));
    let tiles = [
        tile("In use", figure(summary.mean_nodes), "Nodes", "On average".into()),
        tile(
            "Went unused",
            figure(summary.unused_node_hours),
            "Node-hours",
            whole_dollars(summary.unused_cost),
        ),
        tile(
            "On demand",
            figure(summary.on_demand_node_hours),
            "Node-hours",
            beyond.unwrap_or("At an unknown price".into()),
        ),
        tile("Cost", or_unknown(summary.cost.map(whole_dollars)), "", "By today's settings".into()),
    ];
    let stack = |bar: &TypeBar| Stack {
        period: bar.period.within(period),
        values: vec![bar.covered, bar.unused, bar.on_demand],
    };
    let stacks = Vec::from_iter(bars.iter().map(stack));
    let series = [
        ("allocated", "Reserved and used"),
        ("idle", "Reserved and unused"),
        ("stranded", "On demand"),
    ];
    let chart = Chart {
        unit: "Nodes, on average",
        series: series.map(|(class, name)| Series { class, name: name.into() }).into(),
        gaps: Watched(stacks.iter().map(|stack| stack.period).collect()).gaps_in(period),
        marks: Vec::new(),
        period,
        stacks,
    };
    view! {
        {terms}
        <dl class="tiles totals">{tiles.into_iter().collect_view()}</dl>
        {chart.show()}
    }
    .into_any()
}
