//! A run's attempts: in figures, in time, against its Nodes, and one by one.

use super::timeline::timeline;
use crate::{
    components::suspects::{attempts_table, grid},
    state::Cluster,
    ui::{Section, figure, or_unknown, tile},
    url::Query,
};
use leptos::{html, prelude::*};
use pooldeck_shared::{
    record::{RunStory, Uptime},
    text::{count, whole_dollars},
    time::span,
};

pub fn sections(cluster: Cluster, story: &RunStory, beside: Query) -> AnyView {
    let (uptime, use_now) = (expect_context::<Memo<Option<Uptime>>>(), story.gpu_percent);
    let tiles = move || uptime.get().map(|uptime| tiles(&uptime, use_now));
    let cut = story.attempts_cut.then(|| {
        let text = format!(
            "These are its latest {} attempts. Earlier ones are in no figure here.",
            story.attempts.len()
        );
        view! { <p class="note">{text}</p> }
    });
    let has_nodes = story.attempts.iter().any(|attempt| !attempt.nodes.is_empty());
    let grid = (has_nodes && story.attempts.len() > 1).then(|| {
        let suspects = Vec::from_iter(story.suspects.iter().map(|suspect| suspect.node.clone()));
        let grid = grid(cluster, &story.attempts, &story.leads, &suspects);
        view! { <Section title="Attempts against Nodes">{grid}</Section> }
    });
    let (timeline, table) =
        (timeline(cluster, story), attempts_table(cluster, &story.attempts, None));
    let form = beside_form(beside, story.alike.clone());
    view! {
        <dl class="tiles totals">{tiles}</dl>
        {cut}
        <Section title="Timeline">{timeline}</Section>
        {grid}
        <Section title="Attempts">{table} {form}</Section>
    }
    .into_any()
}

fn tiles(uptime: &Uptime, use_now: Option<u8>) -> Vec<AnyView> {
    let (up, stalled) = (span(uptime.up_seconds), span(uptime.stalled_seconds));
    let percent = uptime.percent().map_or("–".into(), |percent| format!("{percent}%"));
    let (recovery, basis) = match (uptime.median_recovery_seconds, uptime.recoveries) {
        (Some(seconds), 1) => (span(seconds), "After its one interruption".into()),
        (Some(seconds), all) => (span(seconds), format!("The median of {}", count(all, "restart"))),
        (None, _) => ("–".into(), "It has not restarted".into()),
    };
    let dollars = |amount: Option<f64>| or_unknown(amount.map(whole_dollars));
    let lost = match (uptime.stalled_seconds, uptime.stalled_dollars) {
        (0, _) => "No time between attempts".into(),
        (_, None) => format!("{stalled}, at an unknown price"),
        (_, Some(amount)) => format!("{} in {stalled}", whole_dollars(amount)),
    };
    let lost = lost + if uptime.is_stalled { ", and counting" } else { "" };
    let mut tiles = vec![
        tile("Uptime", percent, "", format!("Its Pods ran for {up}")),
        tile("Time to recover", recovery, "", basis),
        tile("Stood still", figure(uptime.stalled_gpu_hours), "GPU-hours", lost),
        tile(
            "Cost",
            dollars(uptime.dollars),
            "",
            format!("For the {} GPU-hours of its attempts", figure(uptime.gpu_hours)),
        ),
    ];
    tiles.extend(
        use_now.map(|it| tile("Measured use", format!("{it}%"), "", "Of its GPUs, now".into())),
    );
    tiles
}

/// For runs that were submitted again under a new name.
fn beside_form(beside: Query, alike: Option<String>) -> AnyView {
    let (input, typed) = (NodeRef::<html::Input>::new(), untrack(|| beside.get()));
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        beside.set(input.get().map(|input| input.value()).unwrap_or_default());
    };
    let suggestion = alike.filter(|_| typed.is_empty()).map(|stem| {
        let label = format!("Add the runs named like {stem}");
        view! {
            <button type="button" on:click=move |_| beside.set(stem.clone())>
                {label}
            </button>
        }
    });
    view! {
        <form class="beside" on:submit=submit>
            <label class="field">
                <span>"Submitted again under another name? Give a part of it"</span>
                <input node_ref=input value=typed maxlength="300" />
            </label>
            <button>"Set side by side"</button>
            {suggestion}
        </form>
    }
    .into_any()
}
