//! Each run that waits, and why.

use crate::{
    api,
    components::{blockers, reason_badge},
    state::Cluster,
    ui::{Ago, More, Section, Tone, link, or_unknown, plain_notice, table},
    url::Query,
};
use leptos::prelude::*;
use pooldeck_shared::{
    text::{count, count_verb, matches_words},
    workloads::waiting::{Holder, WaitingRun, WaitingRuns},
};
use std::time::Duration;

pub const REFRESH: Duration = Duration::from_secs(5);
const ROWS_AT_ONCE: usize = 10;

#[component]
pub fn Waiting(search: Query) -> impl IntoView {
    let cluster = Cluster::get();
    let answer = api::polled::<WaitingRuns>(REFRESH, move || cluster.api("/waiting"));
    let shown = RwSignal::new(ROWS_AT_ONCE);
    let found = Memo::new(move |_| {
        let mut runs = answer.get().and_then(Result::ok).unwrap_or_default().runs;
        let search = search.get();
        runs.retain(|run| matches_words(&search, &[&run.name, &run.team, &run.why]));
        runs
    });
    let summary = move || match answer.get() {
        None => view! { <p class="note">"Loading…"</p> }.into_any(),
        Some(Err(problem)) => {
            plain_notice(Tone::Unknown, "What waits is not known", &problem.detail)
        }
        Some(Ok(all)) => {
            let caveat = |text: &String| plain_notice(Tone::Unknown, "More may be waiting", text);
            let caveats = all.caveats.iter().map(caveat).collect_view();
            view! {
                {caveats}
                <p class="note">{totals(&all)}</p>
            }
            .into_any()
        }
    };
    let list = move || {
        let runs = found.read();
        let rows = runs.iter().take(shown.get()).map(|run| cells(cluster, run));
        let titles = ["Run", "Asks for", "#Waited", "Reason", "Why"];
        (!runs.is_empty()).then(|| table("Runs that wait", &titles, rows))
    };
    view! {
        <Section title="Waiting">
            {summary} <div class="waiting">{list}</div>
            <More shown total=Signal::derive(move || found.read().len()) step=ROWS_AT_ONCE * 4 />
        </Section>
    }
}

fn totals(all: &WaitingRuns) -> String {
    let gpus = all.runs.iter().filter_map(|run| run.gpus).fold(0, i64::saturating_add);
    let at_least = if all.runs.iter().any(|run| run.gpus.is_none()) { "at least " } else { "" };
    let mut text = match all.runs.len() {
        0 if all.hidden_runs > 0 => "None that you may list waits.".into(),
        0 if !all.caveats.is_empty() => "No run is known to wait.".into(),
        0 => "No run waits.".into(),
        runs if gpus == 0 => format!("{}.", count_verb(runs, "run", "waits", "wait")),
        runs => format!(
            "{} for {at_least}{}.",
            count_verb(runs, "run", "waits", "wait"),
            count(gpus, "GPU")
        ),
    };
    if all.hidden_runs > 0 {
        let (runs, gpus) = (count(all.hidden_runs, "other run"), count(all.hidden_gpus, "GPU"));
        text += &format!(" You may not list {runs}, with {gpus} between them.");
    }
    text
}

/// Who has it now.
pub fn place_of(run: &WaitingRun) -> String {
    match (run.held_by, &run.queue) {
        (Holder::Scheduler, _) => "Pending Pods".into(),
        (Holder::Kueue, Some(queue)) => format!("Kueue's queue {queue}"),
        (Holder::Kueue, None) => "Kueue".into(),
        (Holder::Gate, _) => "a scheduling gate".into(),
        (Holder::Slurm, _) => "Slurm".into(),
    }
}

fn cells(cluster: Cluster, run: &WaitingRun) -> Vec<AnyView> {
    let name = match run.held_by {
        Holder::Slurm => view! { <code>{run.name.clone()}</code> }.into_any(),
        _ => link("id", cluster.waiting_link(&run.name), &run.name),
    };
    let facts = [run.team.clone(), place_of(run)].into_iter().filter(|fact| !fact.is_empty());
    let gpus = or_unknown(run.gpus.map(|gpus| count(gpus, "GPU")));
    let waited = match run.since {
        Some(since) => view! { <Ago at=Some(since) suffix="" /> }.into_any(),
        None => "unknown".into_any(),
    };
    vec![
        view! { {name} <small>{Vec::from_iter(facts).join(" · ")}</small> }.into_any(),
        view! { {gpus} <small>{run.groups.join("; ")}</small> }.into_any(),
        waited,
        reason_badge(run.reason),
        (run.why.clone(), blockers(cluster, &run.blockers)).into_any(),
    ]
}
