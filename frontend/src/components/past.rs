//! Parts of the record that several pages show.

use crate::{
    api, calendar,
    state::{Cluster, PoolId},
    ui::{self, Action, Mark, Series, Stack, Tone, empty_state, link, loaded, table},
    url::{Query, with_query},
};
use leptos::prelude::*;
use pooldeck_shared::{
    model::namespace_of,
    record::{
        Change, Event, Events,
        ledger::{Bar, Chart, HIDDEN_ROW, Kind, Period, TeamSeries, UNALLOCATED_ROW},
    },
    time::{Seconds, timestamp},
};

const TEAM_COLOURS: [&str; 7] =
    ["team-0", "team-1", "team-2", "team-3", "team-4", "team-5", "untold"];

/// Says how much of the period is unknown, unless that is next to nothing.
pub fn gap_note(period: Period, recorded: Seconds) -> Option<String> {
    let missing = period.seconds() - recorded;
    (missing * 200 > period.seconds()).then(|| period.gap_in_words(recorded))
}

pub fn row_name(key: &str) -> &str {
    match key {
        HIDDEN_ROW => "What you may not list",
        UNALLOCATED_ROW => "Shared",
        TeamSeries::OTHERS => "Other teams",
        key => key,
    }
}

pub fn usage_chart(chart: Chart, marks: Vec<Mark>) -> AnyView {
    if chart.bars.iter().all(|bar| bar.recorded_seconds == 0) {
        return empty_state(
            "Nothing was recorded in this period",
            "Pooldeck records while it runs and can list Nodes and Pods.",
        );
    }
    let has_gpus = chart.has_gpus();
    let by_team = has_gpus && !chart.teams.is_empty();
    let stack = |(place, bar): (usize, &Bar)| {
        let held = if has_gpus { bar.gpus } else { bar.nodes };
        let values = match by_team {
            true => chart.teams.iter().map(|team| team.gpus[place]).collect(),
            false => Kind::ALL.map(|kind| held.get(kind)).into(),
        };
        Stack { period: bar.period, values }
    };
    let of_team = |(place, it): (usize, &TeamSeries)| {
        let class = if it.team == UNALLOCATED_ROW { "stays" } else { TEAM_COLOURS[place] };
        Series { class, name: row_name(&it.team).into() }
    };
    let series = match by_team {
        true => chart.teams.iter().enumerate().map(of_team).collect(),
        false => {
            Kind::ALL.map(|kind| Series { class: kind.code(), name: kind.word().into() }).into()
        }
    };
    // The last few seconds are on their way, and a narrower gap could not be seen.
    let is_visible = |gap: &&Period| gap.seconds() * 1000 > chart.period.seconds();
    let drawn = ui::Chart {
        unit: if has_gpus { "GPUs, on average" } else { "Nodes, on average" },
        period: chart.period,
        series,
        stacks: chart
            .bars
            .iter()
            .enumerate()
            .filter(|(_, bar)| bar.recorded_seconds > 0)
            .map(stack)
            .collect(),
        gaps: chart.gaps.iter().filter(is_visible).copied().collect(),
        marks,
    };
    drawn.show()
}

pub fn local_time(at: Seconds) -> AnyView {
    view! {
        <time datetime=timestamp(at) title=timestamp(at)>
            {calendar::date_and_time(at)}
        </time>
    }
    .into_any()
}

/// A link, unless the name stands for hidden ones.
pub fn run_link(cluster: Cluster, run: &str) -> AnyView {
    if namespace_of(run).is_none() {
        return run.to_owned().into_any();
    }
    link("id", cluster.run_link(run), run)
}

pub fn node_link(cluster: Cluster, node: &str) -> AnyView {
    if node.starts_with('(') {
        return node.to_owned().into_any();
    }
    link("id", cluster.node_link(node), node)
}

/// Names in brackets stand for no pool.
pub fn pool_link(cluster: Cluster, key: &str) -> AnyView {
    if key.is_empty() || key.starts_with('(') {
        return key.to_owned().into_any();
    }
    view! { <a href=cluster.pool_link(&PoolId::of_key(key), "")>{key.to_owned()}</a> }.into_any()
}

/// The events that `path` gives, a page at a time.
pub fn recorded_events(path: impl Fn() -> String + 'static) -> AnyView {
    let cluster = Cluster::get();
    let cells = move |event: Event| {
        let codes = event.reasons.join(", ");
        let when = event.unseen.then_some("It happened at some time before, while nobody watched.");
        let runs = event.workloads.iter().map(|run| view! { <div>{run_link(cluster, run)}</div> });
        vec![
            local_time(event.at),
            view! { {event.sentence()} <small>{codes}</small> <small>{when}</small> }.into_any(),
            runs.collect_view().into_any(),
        ]
    };
    let before = Query::new("before");
    let turn = move |label: &'static str, page: String| {
        view! { <Action label run=move |()| before.set(page.clone()) /> }
    };
    let list = move |Events { events, next }| {
        if events.is_empty() && next.is_none() && before.given().is_none() {
            let text = "Nothing has happened to it while Pooldeck watched.";
            return view! { <p class="note">{text}</p> }.into_any();
        }
        view! {
            {table("Recorded events", &["When", "What", "Runs"], events.into_iter().map(cells))}
            <div class="row">
                {before.given().map(|_| turn("Newest events", String::new()))}
                {next.map(|next| turn("Older events", next))}
            </div>
        }
        .into_any()
    };
    loaded(api::fetched_from(move || with_query(path(), &[("before", &before.get())])), list)
}

pub fn mark_of_change(change: &Change) -> Mark {
    let is_edit = change.before.is_some() && change.after.is_some();
    let what = if is_edit { change.summary.join("; ") } else { change.action.clone() };
    Mark { at: change.at, tone: Tone::Busy, text: format!("{}: {what}", change.user) }
}
