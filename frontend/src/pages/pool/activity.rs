//! What runs on a pool, and what has happened to it.

use super::Detail;
use crate::{
    clock::Clock,
    components::{Feed, events_table, past::run_link, source_notice},
    state::{Cluster, Modal, PoolId, TicketSubject},
    ui::{Action, Ago, Badge, Empty, Notice, Section, Tone, table},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{TimelineKind, TimelineRow, Workload},
    text::count_verb,
};

#[component]
pub fn Workloads(detail: Detail) -> impl IntoView {
    let cluster = Cluster::get();
    let sources = cluster.pools.sources;
    let row = move |workload: &Workload| {
        let crashing = (workload.crash_looping > 0).then(|| {
            view! {
                " "
                <Badge tone=Tone::Danger text=format!("{} crash-looping", workload.crash_looping) />
            }
        });
        let name = view! {
            {match workload.is_work {
                true => run_link(cluster, &workload.name),
                false => view! { <code>{workload.name.clone()}</code> }.into_any(),
            }}
            {crashing}
            {(!workload.is_work).then(|| view! { <small>"Not counted as your work"</small> })}
        };
        let gpus = match workload.has_uncounted_gpus {
            true => "unknown".into(),
            false => workload.gpus.to_string(),
        };
        vec![
            name.into_any(),
            if workload.keeps_active { "Yes" } else { "No" }.into_any(),
            workload.pods.into_any(),
            workload.nodes.into_any(),
            gpus.into_any(),
            view! { <Ago at=workload.since suffix="" /> }.into_any(),
        ]
    };
    move || {
        let workloads = &detail.read().workloads;
        let sources = sources.read();
        let list = match workloads.is_empty() {
            true => (sources.pods.is_live() && sources.nodes.is_live())
                .then(|| view! { <Empty title="Nothing runs on this pool" /> })
                .into_any(),
            false => table(
                "Workloads",
                &["Workload", ":Keeps Nodes active", "#Pods", "#Nodes", "#GPUs", "#Age"],
                workloads.iter().map(row),
            ),
        };
        view! {
            {source_notice(Feed::Nodes, &sources)}
            {source_notice(Feed::Pods, &sources)}
            {list}
        }
    }
}

#[component]
pub fn Events(detail: Detail) -> impl IntoView {
    let sources = Cluster::get().pools.sources;
    move || events_table(&detail.read().events, &sources.read())
}

#[component]
pub fn Timeline(detail: Detail) -> impl IntoView {
    let rows = Memo::new(move |_| detail.read().timeline.clone());
    let item = |TimelineRow { at, kind, text, workloads }| {
        let tone = match kind {
            TimelineKind::Start | TimelineKind::Gap => Tone::Unknown,
            TimelineKind::Joined => Tone::Good,
            TimelineKind::Left => Tone::Info,
            TimelineKind::Lost | TimelineKind::Cordoned => Tone::Warning,
            TimelineKind::Target => Tone::Busy,
        };
        let class = tone.class();
        view! {
            <li class=class>
                {tone.icon()} <span>{text} {ran(&workloads)}</span> <Ago at=Some(at) />
            </li>
        }
    };
    view! {
        <Section title="Timeline">
            <ol class="card timeline" tabindex="0" aria-label="Newest first">
                {move || rows.get().into_iter().map(item).collect_view()}
            </ol>
        </Section>
    }
}

fn ran(workloads: &[String]) -> Option<String> {
    (!workloads.is_empty()).then(|| format!(". It ran {}", workloads.join(", ")))
}

/// A pool can be healthy again long before someone asks what happened to their job.
#[component]
pub fn Losses(detail: Detail) -> impl IntoView {
    let cluster = Cluster::get();
    let clock = Clock::get();
    let pool = PoolId::of(&detail.read_untracked().row.pool);
    let losses = Memo::new(move |_| {
        let timeline = &detail.read().timeline;
        let recent = timeline.iter().filter(|row| row.is_recent_loss(clock.now()));
        recent.cloned().collect::<Vec<_>>()
    });
    let line = |row: &TimelineRow| {
        view! {
            <p>
                {row.text.clone()} {ran(&row.workloads)} ". " <small>
                    <Ago at=Some(row.at) />
                </small>
            </p>
        }
    };
    move || {
        let losses = losses.get();
        if losses.is_empty() {
            return None;
        }
        let pool = pool.clone();
        let ticket = move |()| cluster.show(Modal::Ticket(pool.clone(), TicketSubject::LostNodes));
        let title =
            format!("{} lost in the last day", count_verb(losses.len(), "Node", "was", "were"));
        let lines = losses.iter().take(5).map(line).collect_view();
        Some(view! {
            <Section title="Lost Nodes">
                <Notice tone=Tone::Warning title>
                    {lines}
                    <p>
                        <b>"Next: "</b>
                        "CKS refills the pool by itself. Restart what ran there from its \
                         checkpoint. If it repeats, open a ticket."
                    </p>
                    <Action label="Prepare a ticket about the loss" run=ticket />
                </Notice>
            </Section>
        })
    }
}
