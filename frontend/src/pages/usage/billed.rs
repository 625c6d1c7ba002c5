//! CoreWeave's own count of billed Nodes, which reaches back before Pooldeck was installed.

use crate::{
    api,
    components::Range,
    state::Cluster,
    ui::{Chart, Notice, Section, Series, Stack, Tone, loaded},
};
use leptos::prelude::*;
use pooldeck_shared::record::ledger::{Billed, BilledPoint, Period, Watched};

#[component]
pub fn BilledNodes(range: Range) -> impl IntoView {
    let cluster = Cluster::get();
    let billed = api::fetched_anew::<Billed>(move || range.of(cluster.api("/usage/billed")));
    let show = move |billed: Billed| {
        if let Some(why) = billed.missing {
            return view! { <p class="note">{why}</p> }.into_any();
        }
        let period = range.period.get_untracked();
        let stack = |point: &BilledPoint| Stack {
            period: Period::new(point.at, point.at + billed.step).within(period),
            values: vec![point.nodes],
        };
        let stacks: Vec<Stack> = billed.points.iter().map(stack).collect();
        let known = Watched(stacks.iter().map(|stack| stack.period).collect());
        let chart = Chart {
            unit: "Nodes that CoreWeave billed",
            series: vec![Series { class: "billed", name: "Billed".into() }],
            gaps: known.gaps_in(period),
            marks: Vec::new(),
            period,
            stacks,
        };
        let title =
            "Prometheus says that its answer may be incomplete, so these counts may be too low";
        let doubt = billed.partial.then(|| view! { <Notice tone=Tone::Warning title /> });
        (doubt, chart.show()).into_any()
    };
    view! { <Section title="Billed Nodes">{loaded(billed, show)}</Section> }
}
