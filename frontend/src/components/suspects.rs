//! Attempts as evidence against a Node, for the pages of runs and of Nodes.

use super::past::{local_time, node_link, run_link};
use crate::{
    calendar::date_and_time,
    state::{Ask, Cluster, Modal, TaskAsk},
    ui::{Action, legend_entry, table},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::TaskRequest,
    model::{Ability, Suspicion},
    record::{Afterwards as Since, AttemptOutcome, AttemptRow, Grid, GridRow},
    tasks::{Afterwards, DrainGoal, Goal},
    text::count,
    time::span,
};

const MOST_COLUMNS: usize = 40;
const NAMES_IN_A_HINT: usize = 12;

pub const OUTCOMES: [(AttemptOutcome, &str); 5] = [
    (AttemptOutcome::Failed, "Failed"),
    (AttemptOutcome::Succeeded, "Succeeded"),
    (AttemptOutcome::Running, "Running"),
    (AttemptOutcome::Stopped, "Stopped"),
    (AttemptOutcome::Unknown, "Not seen to end"),
];

pub fn outcome_class(outcome: AttemptOutcome) -> &'static str {
    match outcome {
        AttemptOutcome::Running => "attempt-running",
        AttemptOutcome::Succeeded => "attempt-succeeded",
        AttemptOutcome::Failed => "attempt-failed",
        AttemptOutcome::Stopped => "attempt-stopped",
        AttemptOutcome::Unknown => "attempt-unknown",
    }
}

/// It opens the review of a hold that ends no work. The ticket opens once that is started.
pub fn hold_button(nodes: Vec<String>) -> AnyView {
    let cluster = Cluster::get();
    let goal =
        DrainGoal { nodes: nodes.clone(), evict: false, then: Afterwards::Hold, hold_until: None };
    let request = TaskRequest {
        reason: Some("Runs keep failing on it.".into()),
        ..TaskRequest::new(Goal::Drain(goal))
    };
    let denial = Signal::derive(move || cluster.node_denial(Ability::TendNodes, &nodes));
    let run = move |()| cluster.review(Ask::Task(TaskAsk::Start(request.clone().into())));
    view! { <Action label="Hold it and write the ticket" class="primary" run denial /> }.into_any()
}

/// The next step for a Node that is there.
pub fn suspect_step(node: &str, is_held: bool, has_work: bool) -> AnyView {
    if !is_held {
        return hold_button(vec![node.into()]);
    }
    let (cluster, node) = (Cluster::get(), node.to_owned());
    let run = move |()| cluster.show(Modal::NodeTicket(node.clone()));
    view! {
        {has_work.then(|| view! { <p>{Suspicion::STILL_IN_USE}</p> })}
        <Action label="Ask for a replacement" run />
    }
    .into_any()
}

pub fn afterwards(since: Option<&Since>) -> AnyView {
    since.map(|since| view! { <p>{since.text.clone()}</p> }).into_any()
}

/// `leads` go first, and `suspects` are marked.
pub fn grid(
    cluster: Cluster,
    all: &[AttemptRow],
    leads: &[String],
    suspects: &[String],
) -> AnyView {
    let skipped = all.len().saturating_sub(MOST_COLUMNS);
    let attempts = &all[skipped..];
    let Grid { rows, has_rest } = Grid::of(attempts, leads);
    let heading = |(place, attempt): (usize, &AttemptRow)| {
        let title = format!("{}, {}", attempt.word(), date_and_time(attempt.began));
        view! {
            <th scope="col" class=outcome_class(attempt.outcome) title=title>
                {skipped + place + 1}
            </th>
        }
    };
    let row = |(place, row): (usize, &GridRow)| {
        let name = match row.nodes[..] {
            [only] => node_link(cluster, only),
            _ if has_rest && place + 1 == rows.len() => {
                count(row.nodes.len(), "other Node").into_any()
            }
            _ => format!("{} and {} more", row.nodes[0], row.nodes.len() - 1).into_any(),
        };
        let hint = row.nodes[..row.nodes.len().min(NAMES_IN_A_HINT)].join(", ");
        let is_suspect = suspects.iter().any(|suspect| row.nodes.contains(&suspect.as_str()));
        let cells =
            attempts.iter().enumerate().map(|(column, it)| cell(row, column, it)).collect_view();
        view! {
            <tr class:suspect=is_suspect>
                <th scope="row" title=hint>
                    {name}
                </th>
                {cells}
            </tr>
        }
    };
    let headings = attempts.iter().enumerate().map(heading).collect_view();
    let body = rows.iter().enumerate().map(row).collect_view();
    let shown =
        OUTCOMES.iter().filter(|(outcome, _)| attempts.iter().any(|it| it.outcome == *outcome));
    let legend =
        shown.map(|(outcome, word)| legend_entry(outcome_class(*outcome), word)).collect_view();
    let caption = match skipped {
        0 => "Each column is an attempt. Nodes that fared alike share a row.".into(),
        _ => format!("The latest {MOST_COLUMNS} attempts. Nodes that fared alike share a row."),
    };
    view! {
        <figure class="chart card">
            <figcaption>
                <span>{caption}</span>
                <ul class="legend">{legend} <li>"✕ Failed first"</li></ul>
            </figcaption>
            <div
                class="grid"
                tabindex="0"
                role="group"
                aria-label="Which Nodes were in each attempt"
            >
                <table>
                    <thead>
                        <tr>
                            <th scope="col">"Attempt"</th>
                            {headings}
                        </tr>
                    </thead>
                    <tbody>{body}</tbody>
                </table>
            </div>
        </figure>
    }
    .into_any()
}

fn cell(row: &GridRow, column: usize, attempt: &AttemptRow) -> AnyView {
    let (present, is_first) = (row.present[column], row.first[column]);
    if present == 0 {
        return view! { <td></td> }.into_any();
    }
    let is_some = present < row.nodes.len();
    let mark = match (is_some, is_first) {
        (true, _) => present.to_string(),
        (false, true) => "✕".into(),
        (false, false) => String::new(),
    };
    let words = format!(" {}{}", attempt.word(), if is_first { ", and failed first" } else { "" });
    view! {
        <td class=outcome_class(attempt.outcome) class:some=is_some>
            {mark}
            <span class="unseen">{words}</span>
        </td>
    }
    .into_any()
}

/// Newest first. With a Node, it says which attempts that was in.
pub fn attempts_table(cluster: Cluster, attempts: &[AttemptRow], node: Option<&str>) -> AnyView {
    let names_runs = node.is_some() || attempts.iter().any(|it| it.run != attempts[0].run);
    let cells = |(place, attempt): (usize, &AttemptRow)| {
        let run = names_runs.then(|| view! { <small>{run_link(cluster, &attempt.run)}</small> });
        let class = format!("swatch {}", outcome_class(attempt.outcome));
        let outcome = format!("{}. {}", place + 1, attempt.word());
        let with = node.map(|it| if attempt.has(it) { ", with it" } else { ", without it" });
        let first = attempt.failed_first.as_ref().map(|first| {
            let place = (!first.node.is_empty()).then(|| (" on ", node_link(cluster, &first.node)));
            let tie = first.tied.then_some(", at once with others");
            let exit =
                Some(first.exit()).filter(|exit| !exit.is_empty()).map(|exit| format!(": {exit}"));
            let pod = if first.pod.is_empty() { "A Pod".into() } else { first.pod.clone() };
            let message = (!first.message.is_empty())
                .then(|| view! { <small class="message">{first.message.clone()}</small> });
            (pod, place, tie, exit, message)
        });
        vec![
            view! { <span class="outcome"><i class=class></i>{outcome}</span> }.into_any(),
            (local_time(attempt.began), run).into_any(),
            attempt.ended.map_or("–".into(), |ended| span(ended - attempt.began)).into_any(),
            format!("{}{}", attempt.node_count, with.unwrap_or_default()).into_any(),
            first.into_any(),
        ]
    };
    let titles = ["Attempt", "Began", ":Lasted", ":Nodes", "First to end"];
    let table =
        table("Attempts, newest first", &titles, attempts.iter().enumerate().rev().map(cells));
    view! { <div class="attempts">{table}</div> }.into_any()
}
