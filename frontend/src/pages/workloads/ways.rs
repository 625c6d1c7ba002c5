//! The page of one run that waits: why, and the ways out side by side.

use super::waiting::{REFRESH, place_of};
use crate::{
    api,
    components::{
        PoolAction, blockers, of_named_run,
        past::{node_link, run_link},
        reason_badge,
    },
    state::{Cluster, Modal, Proposal},
    ui::{
        Action, Ago, Empty, Loading, PageTitle, Section, evidence, facts, figure, link, number,
        or_unknown, problem_notice,
    },
    url::with_query,
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::PoolRow,
    editor::change,
    fit::Reason,
    model::Ability,
    text::{count, dollars},
    workloads::{
        waiting::{Holder, WaitingRun},
        ways::{Victim, Way, WayKind, Ways},
    },
};
use std::sync::Arc;

const NODES_SHOWN: usize = 4;

#[component]
pub fn WaitingPage() -> impl IntoView {
    of_named_run(page)
}

fn page(name: String) -> AnyView {
    let cluster = Cluster::get();
    let path = with_query(cluster.api("/waiting/ways"), &[("name", &name)]);
    let answer = api::polled::<Ways>(REFRESH, move || path.clone());
    let own_page = cluster.run_link(&name);
    let content = move || match answer.get() {
        None => Loading().into_any(),
        Some(Err(problem)) if problem.status == 404 => {
            let own_page = link("", own_page.clone(), "Open the run's own page");
            view! {
                <Empty title="It is not among the runs that wait">
                    <p>"It may have started, or been deleted. " {own_page} "."</p>
                </Empty>
            }
            .into_any()
        }
        Some(Err(problem)) => problem_notice(&problem),
        Some(Ok(Ways { run, ways })) => {
            let cards = ways.into_iter().map(|way| card(cluster, way, &run)).collect_view();
            view! {
                {explanation(cluster, run)}
                <Section title="Ways out">
                    <div class="ways">{cards}</div>
                </Section>
            }
            .into_any()
        }
    };
    view! {
        <PageTitle title=name />
        {content}
    }
    .into_any()
}

fn explanation(cluster: Cluster, run: WaitingRun) -> AnyView {
    let mut figures = vec![
        ("Team", run.team.clone()),
        ("Waits as", place_of(&run)),
        ("GPUs", or_unknown(run.gpus.map(number))),
    ];
    if run.held_by != Holder::Scheduler {
        figures[1].0 = "Held by";
    }
    figures.extend(run.groups.iter().map(|group| ("Made of", group.clone())));
    let speaker = if run.held_by == Holder::Kueue { "Kueue says:" } else { "The scheduler says:" };
    let message = run.message.map(|message| {
        view! {
            <p class="note">{speaker}</p>
            {evidence(vec![message])}
        }
    });
    let waited = run.since.map(
        |since| view! { <span class="note">"Waiting for " <Ago at=Some(since) suffix="" /></span> },
    );
    let blockers = blockers(cluster, &run.blockers);
    view! {
        <div class="columns">
            <Section title="Why it waits">
                <div class="card stack">
                    <div class="row">{reason_badge(run.reason)} {waited}</div>
                    <p class="verdict">{run.why}</p>
                    {blockers}
                    {message}
                </div>
            </Section>
            <Section title="Run">
                <div class="card">{facts(figures)}</div>
            </Section>
        </div>
    }
    .into_any()
}

fn card(cluster: Cluster, way: Way, run: &WaitingRun) -> AnyView {
    let outcome = way.would_help.then(|| {
        let cost = match way.hourly {
            None => "unknown".into(),
            Some(0.0) => "nothing".into(),
            Some(hourly) => format!("up to {} an hour", dollars(hourly)),
        };
        let ends =
            if way.victims.is_empty() { "nothing".into() } else { count(way.victims.len(), "run") };
        let mut figures = vec![("Adds to the bill", cost), ("Interrupts", ends)];
        if way.kind == WayKind::Clear {
            let hours = way.gpu_hours_at_stake.map(|hours| format!("{} GPU-hours", figure(hours)));
            figures.push(("Work at stake", or_unknown(hours)));
        }
        let victims = way.victims.iter().map(|each| victim(cluster, each)).collect_view();
        view! {
            {facts(figures)}
            <ul class="stack">{victims}</ul>
        }
    });
    let verdict = (!way.would_help).then(|| view! { <span class="tag">"Would not help"</span> });
    let can_clear = way.would_help && matches!(run.reason, Reason::Capacity | Reason::Shape);
    let button = match way.kind {
        WayKind::Clear if can_clear => {
            let form = Modal::MakeRoom(run.name.clone());
            let (run, denial) =
                (move |()| cluster.show(form.clone()), cluster.denial(Ability::TendNodes));
            view! { <Action label="Make room" run denial /> }.into_any()
        }
        _ => button(cluster, &way),
    };
    view! {
        <section class="card stack" class:closed=!way.would_help aria-label=way.title.clone()>
            <h3>{way.title.clone()} " " {verdict}</h3>
            <p>{way.detail}</p>
            {outcome}
            {evidence(way.evidence)}
            {button}
        </section>
    }
    .into_any()
}

fn victim(cluster: Cluster, Victim { run, pods, nodes, fate, .. }: &Victim) -> AnyView {
    let shown = nodes.iter().take(NODES_SHOWN).map(|node| (" ", node_link(cluster, node)));
    let rest = nodes.len().checked_sub(NODES_SHOWN).filter(|rest| *rest > 0);
    let fate = format!(". {fate}");
    view! {
        <li>
            {run_link(cluster, run)}
            <p class="note">
                {count(*pods, "Pod")} " on" {shown.collect_view()}
                {rest.map(|rest| format!(" and {rest} more"))} {fate}
            </p>
        </li>
    }
    .into_any()
}

/// It leads to the change's review. A move may also draw on other clusters, so it is always offered.
fn button(cluster: Cluster, way: &Way) -> AnyView {
    let Some(pool) = &way.pool else { return ().into_any() };
    let (live, nodes) = (cluster.pools.row(pool.clone()), way.nodes);
    let (action, label) = match way.kind {
        WayKind::Move => (PoolAction::Move, "Choose the donors"),
        _ => (PoolAction::Scale, "Review the growth"),
    };
    let denial = Signal::derive(move || match live.get() {
        Some(row) => action.denial(cluster, &row),
        None => Some("The pool is not in the list.".into()),
    });
    let run = move |()| {
        let Some(row) = live.get() else { return };
        cluster.show(if action == PoolAction::Move {
            Modal::Move(row, Some(nodes))
        } else {
            growth(row, nodes)
        });
    };
    view! { <Action label run denial /> }.into_any()
}

fn growth(row: Arc<PoolRow>, nodes: i64) -> Modal {
    match change::grow(&row.pool.spec, nodes) {
        Some(setting) => Proposal::set(&row.pool, setting).into(),
        // That dialog explains the autoscaler's part.
        None => Modal::Scale(row),
    }
}
