//! The review of a `cwic` command. Whoever runs it, only the cluster says whether it worked.

use super::progress::NOT_LIVE;
use crate::{
    clock::Clock,
    components::consequences,
    state::{
        Cluster, Link, Live, PoolId,
        submit::{Progress, Reply, Write},
    },
    ui::{CodeBlock, Notice, Tone, evidence},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{PoolDetail, PoolRow},
    model::{Cwic, Status, rollout::has_happened},
    text::count,
    time::Seconds,
};
use std::sync::Arc;

/// After this long, a `cwic` that exited well and changed nothing is called out.
const TIMEOUT: Seconds = 8;

pub fn label(operation: &Cwic) -> String {
    match operation {
        Cwic::Stage { .. } => "Stage the configuration".into(),
        Cwic::Rollback { .. } => "Roll back".into(),
        Cwic::StartRollout => "Start the rollout".into(),
        Cwic::StopRollout => "Stop the rollout".into(),
        Cwic::Reconfigure { nodes } => format!("Reboot {}", count(nodes.len(), "Node")),
        Cwic::CancelReconfigure { .. } => "Cancel the reboot".into(),
    }
}

fn explanation(operation: &Cwic) -> &'static str {
    match operation {
        Cwic::Stage { .. } | Cwic::Rollback { .. } => {
            "New Nodes boot into it. Existing ones keep what they have until a reconfigure reboot."
        }
        Cwic::StartRollout => "CKS takes the Nodes to the staged configuration.",
        Cwic::StopRollout => "CKS starts on no further Node.",
        Cwic::Reconfigure { .. } => {
            "A safe reconfigure reboot waits for the Node's workloads, then takes an hour or more."
        }
        Cwic::CancelReconfigure { .. } => "The Node goes back into service as it is.",
    }
}

/// The versions that change, or the Nodes that it is about.
fn particulars(operation: &Cwic, status: &Status) -> Vec<String> {
    match operation {
        Cwic::Stage { profile } | Cwic::Rollback { profile } => {
            let mut revisions = status.pending.iter().chain(&status.revisions);
            match revisions.find(|revision| revision.profile == *profile) {
                Some(revision) => revision.changes_from(status.active_revision()),
                None => Vec::new(),
            }
        }
        Cwic::StartRollout | Cwic::StopRollout => Vec::new(),
        Cwic::Reconfigure { nodes } => vec![nodes.join(" ")],
        Cwic::CancelReconfigure { node } => vec![node.clone()],
    }
}

#[component]
pub fn Review(row: Arc<PoolRow>, operation: Cwic, command: String, write: Write) -> impl IntoView {
    let cluster = Cluster::get();
    let caption = if cluster.info.read_untracked().runs_cwic {
        "Pooldeck runs".into()
    } else {
        format!("Run this with {} as your current context", cluster.name())
    };
    view! {
        <p>{explanation(&operation)}</p>
        {evidence(particulars(&operation, &row.pool.status))}
        {move || consequences(&write.impact.read())}
        <CodeBlock label=caption text=command />
    }
}

/// What `cwic` printed, and whether the cluster shows that the operation has happened.
#[component]
pub fn Evidence(row: Arc<PoolRow>, operation: Cwic, write: Write) -> impl IntoView {
    let cluster = Cluster::get();
    let runs_here = cluster.info.read_untracked().runs_cwic;
    let verdict = verdict(cluster.watch_pool(&PoolId::of(&row.pool)), operation, write, runs_here);
    Effect::new(move || {
        if matches!(verdict.get(), Some((Tone::Good, _))) {
            write.was_seen_to_work.set_value(true);
        }
    });
    let printed = move || {
        let Reply::Cwic(answer) = &*write.reply()? else { return None };
        let text = answer.output.clone()?;
        Some(view! { <CodeBlock label="cwic printed" text /> })
    };
    let notice = move || verdict.get().map(|(tone, title)| view! { <Notice tone title /> });
    view! {
        {printed}
        <div role="status">{notice}</div>
    }
}

pub fn verdict(
    live: Live<PoolDetail>,
    operation: Cwic,
    write: Write,
    runs_here: bool,
) -> Signal<Option<(Tone, &'static str)>> {
    let detail = live.only();
    let clock = Clock::get();
    let finished_at = Memo::new(move |_| write.reply().map(|_| untrack(|| clock.now())));
    let takes_long = matches!(operation, Cwic::Reconfigure { .. } | Cwic::StartRollout);
    // A later command may undo this one, which has happened all the same.
    let was_shown = StoredValue::new(false);
    Signal::derive(move || {
        // What the cluster showed before anything was sent is not this command's doing, and while
        // it is sent the dialog says that.
        if runs_here && (!write.may_have_effect() || *write.progress.read() == Progress::Sending) {
            return None;
        }
        if live.link.get() != Link::Opening && !live.has_live_pools() {
            return Some((Tone::Unknown, NOT_LIVE));
        }
        let shown = detail.get().map_or(Some(false), |detail| {
            has_happened(&operation, &detail.row.pool, &detail.rollout)
        });
        if shown == Some(true) && finished_at.get().is_some() {
            was_shown.set_value(true);
        }
        let shown = if was_shown.get_value() { Some(true) } else { shown };
        Some(match (shown, finished_at.get()) {
            (Some(true), _) if takes_long => (Tone::Good, "Under way. The cluster shows it"),
            (Some(true), _) => (Tone::Good, "Done. The cluster shows it"),
            (None, finished) if !runs_here || finished.is_some() => (
                Tone::Unknown,
                "The cluster does not report this. Check that no further Node reboots",
            ),
            (_, Some(at)) if clock.now() - at > TIMEOUT => {
                (Tone::Warning, "cwic ended without an error, but the cluster shows no change yet")
            }
            (_, Some(_)) => (Tone::Waiting, "Waiting for the cluster to show it"),
            _ if !runs_here => (Tone::Waiting, "Watching the cluster for the change"),
            _ => return None,
        })
    })
}
