//! The last week's use and waste, added up over the clusters.

use crate::{
    api,
    clock::Clock,
    components::{
        during,
        past::{gap_note, usage_chart},
    },
    state::{Cluster, Fleet},
    ui::{Loading, Notice, Tone, figure, tile},
};
use leptos::prelude::*;
use pooldeck_shared::{
    record::ledger::{Chart, Kind, Period, Total, Usage, UsageRow},
    text::rounded_dollars,
    time::DAY,
};

#[derive(Clone)]
struct Week {
    usage: Usage,
    chart: Chart,
}

/// Each cluster answers by itself, so a dead one delays no other.
#[component]
pub fn LastWeek(fleet: Fleet) -> impl IntoView {
    let now = Clock::get().now_once();
    let period = Period::new(now - 7 * DAY, now);
    let ask = move |cluster: Cluster| {
        // Every answer says that history is kept, so until then there has been none.
        let has_answered = Memo::new(move |_| cluster.info.read().keeps_history);
        let answer = api::fetched(move || week_of(cluster, period, has_answered.get()));
        (cluster.name(), answer)
    };
    let answers = Vec::from_iter(fleet.clusters().into_iter().map(ask));
    move || {
        let mut sum = Sum::default();
        for (name, answer) in &answers {
            sum.add(name, answer.get().and_then(Result::ok).flatten());
        }
        let is_loading = answers.iter().any(|(_, answer)| answer.read().is_none());
        sum.show(is_loading)
    }
}

async fn week_of(
    cluster: Cluster,
    period: Period,
    has_answered: bool,
) -> api::Answer<Option<Week>> {
    if !has_answered {
        return Ok(None);
    }
    let paths = ["/usage?by=type", "/usage/chart"].map(|path| during(cluster.api(path), period));
    Ok(Some(Week { usage: api::get(&paths[0]).await?, chart: api::get(&paths[1]).await? }))
}

#[derive(Default)]
struct Sum {
    rows: Vec<UsageRow>,
    chart: Option<Chart>,
    left_out: Vec<String>,
    /// Clusters that were not recorded all week.
    with_gaps: Vec<String>,
}

impl Sum {
    fn add(&mut self, cluster: &str, week: Option<Week>) {
        let week = week.filter(|week| week.usage.recorded_seconds > 0);
        let with_chart = |Week { usage, chart }| match &self.chart {
            Some(others) => Some((usage, others.plus(&chart)?)),
            None => Some((usage, chart)),
        };
        let Some((usage, chart)) = week.and_then(with_chart) else {
            return self.left_out.push(cluster.into());
        };
        if gap_note(usage.period, usage.recorded_seconds).is_some() {
            self.with_gaps.push(cluster.into());
        }
        self.rows.extend(usage.rows);
        self.chart = Some(chart);
    }

    fn show(mut self, is_loading: bool) -> AnyView {
        let Some(chart) = self.chart.take() else {
            let title = "No usage of the last 7 days is known";
            return match is_loading {
                true => Loading().into_any(),
                false => view! { <Notice tone=Tone::Unknown title /> }.into_any(),
            };
        };
        let notes = self.caveats().into_iter().map(|text| view! { <p class="note">{text}</p> });
        view! {
            <dl class="tiles totals">{self.tiles()}</dl>
            {usage_chart(chart, Vec::new())}
            {notes.collect_view()}
        }
        .into_any()
    }

    fn tiles(&self) -> Vec<AnyView> {
        let total = Total::of(&self.rows);
        let share = total.percent(Kind::Allocated);
        let waste = total.cost_by_kind.waste();
        let wasted_hours = format!("{} GPU-hours", figure(total.gpu_hours.waste()));
        vec![
            tile("Estimated cost", rounded_dollars(total.cost), "", "Not a bill".into()),
            tile("Allocated", format!("{}%", figure(share)), "", "Of all GPU-hours".into()),
            tile("Waste", rounded_dollars(waste), "", wasted_hours),
        ]
    }

    fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if !self.left_out.is_empty() {
            caveats.push(format!("Partial: this leaves out {}.", self.left_out.join(", ")));
        }
        if !self.with_gaps.is_empty() {
            let clusters = self.with_gaps.join(", ");
            caveats.push(format!("Partial: some of the week was not recorded in {clusters}."));
        }
        if self.rows.iter().any(|row| row.unpriced_node_hours > 0.0) {
            caveats.push("The cost leaves out Nodes that have no known price.".into());
        }
        caveats
    }
}
