//! A task's Nodes as cells, grouped by what they run.

use crate::{state::Cluster, ui::Tone};
use leptos::prelude::*;
use pooldeck_shared::{
    tasks::{Stage, TaskNode},
    text::{at_most, count, group_by},
};

fn tone(stage: Stage) -> Tone {
    match stage {
        Stage::Due => Tone::Unknown,
        Stage::Cordoning | Stage::Held => Tone::Waiting,
        Stage::Done | Stage::Out => Tone::Good,
        Stage::Failed => Tone::Danger,
        Stage::SetAside => Tone::Warning,
        Stage::Gone => Tone::Resting,
        Stage::RebootAsked
        | Stage::Rebooting
        | Stage::Withdrawing
        | Stage::Returned
        | Stage::Releasing => Tone::Busy,
    }
}

pub fn grid(cluster: Cluster, nodes: Vec<TaskNode>, by_hold: bool) -> Option<AnyView> {
    if nodes.is_empty() {
        return None;
    }
    let by_word = group_by(&nodes, |node| node.stage.word(by_hold));
    let entry = |(word, nodes): (&str, Vec<&TaskNode>)| {
        let (tone, text) = (tone(nodes[0].stage), format!("{word}: {}", nodes.len()));
        view! {
            <li>
                <span class=format!("cell {}", tone.class())>{tone.icon()}</span>
                {text}
            </li>
        }
    };
    let legend = by_word.into_iter().map(entry).collect_view();
    let cell = |node: &TaskNode| {
        let tone = tone(node.stage);
        let label =
            format!("{}: {}", node.name, node.why.as_deref().unwrap_or(node.stage.word(by_hold)));
        let (class, href) = (format!("cell {}", tone.class()), cluster.node_link(&node.name));
        view! {
            <a class=class href=href title=label.clone() aria-label=label>
                {tone.icon()}
            </a>
        }
    };
    let of_run = |(runs, nodes): (Vec<String>, Vec<&TaskNode>)| {
        let runs = if runs.is_empty() { "No run".into() } else { at_most(2, runs).join(", ") };
        let cells = nodes.into_iter().map(cell).collect_view();
        view! {
            <p class="note">{runs}</p>
            <div class="cells">{cells}</div>
        }
    };
    let card = |(version, nodes): (String, Vec<&TaskNode>)| {
        let version = if version.is_empty() { "Version unknown".into() } else { version };
        let size = count(nodes.len(), "Node");
        let runs = group_by(nodes, |node| node.runs.clone()).into_iter().map(of_run).collect_view();
        view! {
            <div class="card stack">
                <h3>{version} " " <span class="tag">{size}</span></h3>
                {runs}
            </div>
        }
    };
    let cards = group_by(&nodes, |node| node.version.clone()).into_iter().map(card).collect_view();
    Some(
        view! {
            <ul class="legend">{legend}</ul>
            <div class="map versions">{cards}</div>
        }
        .into_any(),
    )
}
