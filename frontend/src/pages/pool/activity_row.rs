//! One entry of a pool's activity.

use crate::{
    components::past::{local_time, run_link},
    pages::history::{description, origin, way_back},
    state::Cluster,
    ui::Tone,
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{Activity, Change, TimelineKind},
    record::{Event, EventKind},
};

/// When, what, and the way back. `all` are newest first.
pub fn cells(cluster: Cluster, all: &[Activity], place: usize) -> Vec<AnyView> {
    let entry = &all[place];
    let (is_trouble, what) = match entry {
        Activity::Change(change) => (false, changed(change, &all[..place])),
        Activity::Recorded(event) => {
            let is_trouble = matches!(event.kind, EventKind::Failed | EventKind::Lost);
            (is_trouble, recorded(cluster, event))
        }
        Activity::Seen(row) => {
            let is_trouble = matches!(row.kind, TimelineKind::Lost | TimelineKind::Gap);
            let runs = row.workloads.join(", ");
            let ran = (!runs.is_empty()).then(|| format!(". It ran {runs}"));
            (is_trouble, (row.text.clone(), ran).into_any())
        }
        Activity::Kubernetes(event) => {
            let times = (event.count > 1).then(|| format!(", {} times", event.count));
            let source =
                view! { <small>"Kubernetes event " {event.reason.clone()} {times}</small> };
            (event.warning, (event.message.clone(), source).into_any())
        }
    };
    let mark = is_trouble.then(|| view! { <span class="warning">{Tone::Warning.icon()}</span> });
    let undo = match entry {
        Activity::Change(change) => way_back(cluster, Change::clone(change)),
        _ => ().into_any(),
    };
    vec![local_time(entry.at()), (mark, what).into_any(), undo]
}

fn changed(change: &Change, later: &[Activity]) -> AnyView {
    // Only the next change of its spec can have undone it.
    let next = later.iter().rev().find_map(|entry| match entry {
        Activity::Change(next) if next.after.is_some() => Some(std::slice::from_ref(&**next)),
        _ => None,
    });
    view! {
        {description(change, change.undone_by(next.unwrap_or_default()))}
        <div class="note">"By " {change.user.clone()} " " {origin(change)}</div>
    }
    .into_any()
}

fn recorded(cluster: Cluster, event: &Event) -> AnyView {
    let alone = Event { workloads: Vec::new(), ..event.clone() };
    let runs = event.workloads.iter().enumerate().map(|(place, run)| {
        (if place == 0 { ", while running " } else { ", " }, run_link(cluster, run))
    });
    // A finding's only reason is its code.
    let codes = if event.node.is_empty() { String::new() } else { event.reasons.join(", ") };
    let when = event.unseen.then_some("It happened at some time before, while nobody watched.");
    view! {
        {alone.sentence()}
        {runs.collect_view()}
        <small>{codes}</small>
        <small>{when}</small>
    }
    .into_any()
}
