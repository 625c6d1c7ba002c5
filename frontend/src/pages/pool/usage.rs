//! A pool's size and use over time, with marks for changes and faults.

use crate::{
    api,
    components::{
        Range,
        past::{mark_of_change, usage_chart},
    },
    state::{Cluster, PoolId},
    ui::{Mark, Section, Tone, loaded},
    url::with_query,
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::History,
    record::{Event, EventKind, Events, ledger::Chart},
};

const MOST_MARKS: &str = "200";

#[component]
pub fn SizeAndUse(pool: PoolId) -> impl IntoView {
    let cluster = Cluster::get();
    let range = Range::from_url(7);
    let pool = StoredValue::new(pool);
    let about = move |route: &str| {
        let pool = pool.get_value();
        pool.within(with_query(cluster.api(route), &[("pool", &pool.name)]))
    };
    let answer = api::fetched(move || {
        cluster.writes.track();
        let chart = range.of(about("/usage/chart"));
        let events = with_query(about("/events"), &[("limit", MOST_MARKS)]);
        let changes = with_query(about("/history"), &[("limit", MOST_MARKS), ("outside", "true")]);
        async move {
            let chart: Chart = api::get(&chart).await?;
            Ok((chart, api::get(&events).await?, api::get(&changes).await?))
        }
    });
    let content = loaded(answer, |(chart, events, history): (Chart, Events, History)| {
        let mut marks: Vec<Mark> = events.events.iter().filter_map(mark_of_fault).collect();
        marks.extend(history.changes.iter().map(mark_of_change));
        marks.retain(|mark| (chart.period.from..=chart.period.to).contains(&mark.at));
        marks.sort_by_key(|mark| -mark.at);
        usage_chart(chart, marks)
    });
    view! {
        <Section title="Size and use">
            <div class="toolbar">{range.picker()}</div>
            {content}
        </Section>
    }
}

fn mark_of_fault(event: &Event) -> Option<Mark> {
    let is_fault = matches!(event.kind, EventKind::Failed | EventKind::Lost);
    is_fault.then(|| Mark { at: event.at, tone: Tone::Danger, text: event.sentence() })
}
