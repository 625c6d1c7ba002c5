//! A run's attempts along time, with the faults and the changes of its pools.

use crate::{
    api,
    calendar::date_and_time,
    clock::Clock,
    components::{
        past::mark_of_change,
        suspects::{OUTCOMES, outcome_class},
    },
    state::{Cluster, PoolId},
    ui::{Mark, Tone, evidence, legend_entry},
    url::with_query,
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::History,
    record::{AttemptRow, Outage, RunStory, Uptime},
    time::{MINUTE, Seconds, span},
};

const MOST_POOLS: usize = 4;
const TICKS: i64 = 4;
/// Below this, the minutes of a clock would not tell the ticks apart.
const SHORT: Seconds = 4 * MINUTE;

fn mark_of_loss(loss: &Outage) -> Mark {
    let text = format!("It lost {}. {}", loss.node, loss.cause());
    Mark { at: loss.at, tone: Tone::Danger, text }
}

pub fn timeline(cluster: Cluster, story: &RunStory) -> AnyView {
    let pools = story.run.pools.iter().filter(|key| !key.is_empty() && !key.starts_with('('));
    let path = |key: &String| {
        let pool = PoolId::of_key(key);
        let query = [("pool", pool.name.as_str()), ("limit", "50"), ("outside", "true")];
        pool.within(with_query(cluster.api("/history"), &query))
    };
    let paths = Vec::from_iter(pools.take(MOST_POOLS).map(path));
    let changes = api::fetched(move || {
        let paths = paths.clone();
        async move {
            let mut changes = Vec::new();
            for path in paths {
                changes.extend(api::get::<History>(&path).await?.changes);
            }
            Ok(changes)
        }
    });
    let (mut attempts, losses) = (story.attempts.clone(), story.losses.clone());
    let now = Clock::get().now_once();
    let uptime = expect_context::<Memo<Option<Uptime>>>().get_untracked();
    if uptime.is_some_and(|uptime| uptime.is_stalled) {
        let stalled = attempts.iter_mut().rfind(|attempt| attempt.ended.is_some());
        stalled.into_iter().for_each(|attempt| attempt.resumed = Some(now));
    }
    let draw = move || {
        let changes = changes.get();
        let mut marks = Vec::from_iter(losses.iter().map(mark_of_loss));
        marks.extend(changes.iter().flatten().flatten().map(mark_of_change));
        let failure = "The changes of its pools could not be read, and are not marked.";
        let failure =
            matches!(changes, Some(Err(_))).then(|| view! { <p class="note">{failure}</p> });
        (drawing(&attempts, marks, now), failure)
    };
    draw.into_any()
}

fn drawing(attempts: &[AttemptRow], mut marks: Vec<Mark>, now: Seconds) -> AnyView {
    let from = attempts.first().map_or(now, |first| first.began);
    let to = attempts
        .iter()
        .map(|it| it.resumed.or(it.ended).unwrap_or(now))
        .max()
        .unwrap_or(now)
        .max(from + 1);
    let percent =
        move |seconds: Seconds| format!("{}%", 100.0 * seconds as f64 / (to - from) as f64);
    let bar = |class: &'static str, began: Seconds, ended: Seconds, title: String| {
        let (left, width) = (percent(began - from), percent((ended - began).max(0)));
        view! { <i class=class style:left=left style:width=width title=title></i> }
    };
    let stalls = attempts.iter().filter_map(|it| it.ended.zip(it.resumed));
    let stall = |(ended, resumed)| {
        bar("stalled", ended, resumed, format!("It stood still for {}", span(resumed - ended)))
    };
    let attempt = |(place, it): (usize, &AttemptRow)| {
        let (ended, when) = (it.ended.unwrap_or(now), date_and_time(it.began));
        let title = format!("{}. {}: {} from {when}", place + 1, it.word(), span(ended - it.began));
        bar(
            outcome_class(it.outcome),
            it.up.filter(|_| place > 0).unwrap_or(it.began),
            ended,
            title,
        )
    };
    let bars = stalls.map(stall).chain(attempts.iter().enumerate().map(attempt)).collect_view();
    marks.retain(|mark| (from..=to + (to - from) / 100).contains(&mark.at));
    marks.sort_by_key(|mark| -mark.at);
    let icons = marks.iter().map(|mark| mark.show(percent(mark.at.min(to) - from))).collect_view();
    let lines = Vec::from_iter(marks.iter().map(Mark::in_words));
    let list = (!lines.is_empty()).then(|| {
        view! {
            <details>
                <summary>{format!("Faults and changes: {}", lines.len())}</summary>
                {evidence(lines)}
            </details>
        }
    });
    let label = |at: Seconds| match at > from && to - from < SHORT {
        true => format!("+{}", span(at - from)),
        false => date_and_time(at),
    };
    let time = |tick| view! { <span>{label(from + (to - from) * tick / TICKS)}</span> };
    let times = (0..=TICKS).map(time).collect_view();
    let shown =
        OUTCOMES.iter().filter(|(outcome, _)| attempts.iter().any(|it| it.outcome == *outcome));
    let has_stalls = attempts.iter().any(|attempt| attempt.resumed.is_some());
    let legend = shown.map(|(outcome, word)| legend_entry(outcome_class(*outcome), word));
    let legend =
        legend.chain(has_stalls.then(|| legend_entry("stalled", "Stood still"))).collect_view();
    view! {
        <figure class="chart card attempts-in-time">
            <figcaption>
                <span>{format!("Over {}", span(to - from))}</span>
                <ul class="legend">{legend}</ul>
            </figcaption>
            <div
                role="img"
                aria-label="The attempts along time. The table of attempts has the same."
            >
                <div class="lane">{bars} <div class="marks">{icons}</div></div>
                <div class="times">{times}</div>
            </div>
            {list}
        </figure>
    }
    .into_any()
}
