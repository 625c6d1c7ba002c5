//! Incidents, and how often Nodes fail.

mod incidents;

use crate::{
    api,
    components::{
        Range,
        past::{gap_note, local_time, node_link, pool_link, run_link},
    },
    state::Cluster,
    ui::{Empty, PageTitle, Section, figure, loaded, or_unknown, table, tile},
};
use leptos::prelude::*;
use pooldeck_shared::{
    record::{self, FailureRate, RepeatFailure, RunStalls},
    text::{count, whole_dollars},
    time::span,
};

#[component]
pub fn Reliability() -> impl IntoView {
    let cluster = Cluster::get();
    let incidents = Memo::new(move |_| cluster.info.read().incidents.clone());
    let range = Range::following(30, move || incidents.with(|_| ()));
    let answer = api::fetched_from(move || range.of(cluster.api("/reliability")));
    view! {
        <PageTitle title="Reliability" />
        <incidents::Open />
        <div class="toolbar">{range.picker()}</div>
        {loaded(answer, move |reliability| figures(cluster, reliability))}
        <incidents::All />
    }
}

fn figures(cluster: Cluster, found: record::Reliability) -> AnyView {
    if found.recorded_seconds == 0 && found.all.failures == 0 {
        return view! { <Empty title="Nothing was recorded in this period" /> }.into_any();
    }
    let gaps = gap_note(found.period, found.recorded_seconds);
    let tiles = tiles(&found);
    let stalls = (!found.stalls.by_run.is_empty()).then(|| {
        let table = stalls(cluster, &found.stalls.by_run);
        view! {
            <div class="pairs">
                <Section title="Runs that failures cost the most">{table}</Section>
            </div>
        }
    });
    let has_failures = !found.by_reason.is_empty();
    let text = |key: &str| key.to_owned().into_any();
    let tables = has_failures.then(|| {
        let by_reason = rates("Reason", &found.by_reason, &text);
        let by_pool = rates("Pool", &found.by_pool, &|key| pool_link(cluster, key));
        let by_rack = rates("Rack", &found.by_rack, &text);
        let repeats = repeats(cluster, found.repeats);
        view! {
            <div class="pairs">
                <Section title="By reason">{by_reason}</Section>
                <Section title="By pool">{by_pool}</Section>
                <Section title="By rack">{by_rack}</Section>
                <Section title="Nodes that fail again and again">{repeats}</Section>
            </div>
        }
    });
    view! {
        <dl class="tiles totals">{tiles}</dl>
        {gaps.map(|text| view! { <p class="note">{text}</p> })}
        <p class="note">
            "Usage counts more GPU-hours as unavailable than failed Nodes lost here: it also has cordons by \
             people, reboots, holds, and GPUs that a Node does not offer."
        </p>
        {stalls}
        {tables}
    }
    .into_any()
}

fn tiles(found: &record::Reliability) -> Vec<AnyView> {
    let rate = or_unknown(found.all.per_thousand_node_days.map(figure));
    let failures = count(found.all.failures, "failure");
    let basis = format!("{failures} in {} Node-days", figure(found.node_days));
    let (wait, replaced) = match found.median_replacement_seconds {
        Some(wait) => (span(wait), format!("The median of {}", count(found.replacements, "Node"))),
        None => ("–".into(), "No Node was replaced".into()),
    };
    let down = format!("{} Node-days out of service", figure(found.node_days_down));
    let stalls = &found.stalls.all;
    let stalled =
        format!("{}, after {}", cost_of(stalls), count(stalls.failed_attempts, "failed attempt"));
    vec![
        tile("Failures", rate, "per 1,000 Node-days", basis),
        tile("Time to replacement", wait, "", replaced),
        tile("Lost on failed Nodes", figure(found.all.gpu_hours_lost), "GPU-hours", down),
        tile("Lost by stalled runs", figure(stalls.gpu_hours), "GPU-hours", stalled),
    ]
}

fn cost_of(stalls: &RunStalls) -> String {
    match (stalls.dollars, stalls.unpriced_gpu_hours > 0.0) {
        (0.0, true) => "An unknown sum".into(),
        (dollars, true) => format!("At least {}", whole_dollars(dollars)),
        (dollars, false) => whole_dollars(dollars),
    }
}

fn stalls(cluster: Cluster, by_run: &[RunStalls]) -> AnyView {
    let cells = |stalls: &RunStalls| {
        vec![
            run_link(cluster, &stalls.run),
            stalls.failed_attempts.into_any(),
            figure(stalls.gpu_hours).into_any(),
            cost_of(stalls).into_any(),
        ]
    };
    let titles = ["Run", "#Failed attempts", "#GPU-hours stood still", "#Cost"];
    table("Stalled runs", &titles, by_run.iter().map(cells))
}

fn rates(title: &'static str, rates: &[FailureRate], name: &dyn Fn(&str) -> AnyView) -> AnyView {
    if rates.is_empty() {
        let why = "The Nodes that failed have no label for this.";
        return view! { <p class="note">{why}</p> }.into_any();
    }
    let cells = |rate: &FailureRate| {
        vec![
            name(&rate.key),
            rate.failures.into_any(),
            or_unknown(rate.per_thousand_node_days.map(figure)).into_any(),
            figure(rate.gpu_hours_lost).into_any(),
        ]
    };
    let titles = [title, "#Failures", "#Per 1,000 Node-days", "#GPU-hours lost"];
    table(title, &titles, rates.iter().map(cells))
}

fn repeats(cluster: Cluster, repeats: Vec<RepeatFailure>) -> AnyView {
    if repeats.is_empty() {
        return view! { <p class="note">"No Node failed twice in this period."</p> }.into_any();
    }
    let cells = |repeat: RepeatFailure| {
        let reasons = repeat.last_reasons.join(", ");
        vec![
            node_link(cluster, &repeat.node),
            pool_link(cluster, &repeat.pool),
            view! { {local_time(repeat.last_at)} <small>{reasons}</small> }.into_any(),
            repeat.failures.into_any(),
        ]
    };
    table("Repeat failures", &["Node", "Pool", "Last", "#Failures"], repeats.into_iter().map(cells))
}
