//! One finding, with its next step.

use crate::{
    calendar::date_and_time,
    components::{PoolAction, level_tone, suspects::hold_button},
    state::{Ask, Cluster, Modal, PoolId, TicketSubject},
    ui::{Action, CodeBlock, Notice, evidence, link},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::PoolRow,
    findings::{Finding, Owner, Remedy},
    model::command,
    review::maintenance::NodeAction,
};
use std::sync::Arc;

const NODES_LINKED: usize = 8;

#[component]
pub fn Card(finding: Finding, row: Memo<Arc<PoolRow>>) -> impl IntoView {
    let cluster = Cluster::get();
    let node_link = |node: &String| link("button id", cluster.node_link(node), node);
    let links = finding.nodes.iter().take(NODES_LINKED).map(node_link).collect_view();
    let undo = finding.undo.map(|action| node_action(action, finding.nodes.clone()));
    let button = finding.remedy.and_then(|remedy| button(remedy, &finding, row));
    let kubectl = finding.kubectl.as_ref().map(|arguments| {
        let context = cluster.name();
        let start = ["kubectl", "--context", &context];
        let text = command::shell(start.into_iter().chain(arguments.iter().map(String::as_str)));
        view! { <CodeBlock label="Command" text /> }
    });
    let Finding { level, owner, title, detail, evidence: lines, next, .. } = finding.clone();
    let later = match finding.later_owner {
        Some(Owner::You) => "It is yours to act on",
        _ => "Contact CoreWeave",
    };
    let deadline = |until| format!(" {later} if it still lasts on {}.", date_and_time(until));
    let wait = finding.wait_until.map(deadline);
    view! {
        <article aria-label=title.clone()>
            <Notice tone=level_tone(level) title=title.clone()>
                <span class="tag">{owner.word_at(level)}</span>
                <p>{detail}</p>
                {folded(lines)}
                <p>
                    <b>"Next: "</b>
                    {next}
                    {wait}
                </p>
                {kubectl}
                <div class="row">{undo} {button} {links}</div>
            </Notice>
        </article>
    }
}

fn node_action(action: NodeAction, nodes: Vec<String>) -> AnyView {
    let cluster = Cluster::get();
    let chosen = nodes.clone();
    let denial = Signal::derive(move || cluster.node_denial(action.ability(), &chosen));
    let run = move |()| cluster.review(Ask::Nodes(action, nodes.clone()));
    view! { <Action label=action.name() run denial /> }.into_any()
}

fn button(remedy: Remedy, finding: &Finding, row: Memo<Arc<PoolRow>>) -> Option<AnyView> {
    let cluster = Cluster::get();
    let pool = PoolId::of(&row.read_untracked().pool);
    Some(match remedy {
        Remedy::Scale => PoolAction::Scale.button(row, None),
        Remedy::Edit => PoolAction::Edit.button(row, None),
        Remedy::Duplicate => PoolAction::Duplicate.button(row, None),
        Remedy::Workloads => {
            link("button", cluster.pool_link(&pool, "/workloads"), "See the workloads")
        }
        Remedy::Ticket => {
            let node = finding.nodes.first().cloned();
            let subject = TicketSubject::Finding { code: finding.code.clone(), node };
            let run = move |()| cluster.show(Modal::Ticket(pool.clone(), subject.clone()));
            view! { <Action label="Prepare a ticket" run /> }.into_any()
        }
        Remedy::Hold => hold_button(finding.nodes.clone()),
        // `undo` has it too.
        Remedy::Uncordon => return None,
    })
}

/// The next step stays in view, however many Nodes and runs there are.
fn folded(mut lines: Vec<String>) -> AnyView {
    const IN_VIEW: usize = 4;
    if lines.len() <= IN_VIEW + 1 {
        return evidence(lines);
    }
    let rest = lines.split_off(IN_VIEW);
    let more = format!("Show {} more lines", rest.len());
    view! {
        {evidence(lines)}
        <details>
            <summary>{more}</summary>
            {evidence(rest)}
        </details>
    }
    .into_any()
}
