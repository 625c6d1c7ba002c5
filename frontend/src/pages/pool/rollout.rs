//! A pool's rollout: by a task, or guided, as a canary and batches that the user starts.

use super::Detail;
use crate::{
    api,
    components::{Feed, source_notice},
    glue::encode,
    state::{Ask, Cluster, Modal},
    ui::{Action, Badge, Check, More, Notice, Section, TextField, Tone, link, table},
};
use gloo_net::http::Method;
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::{
    api::{PoolRow, SetAside},
    model::{
        Ability, Cwic,
        rollout::{Rollout, RolloutNode, RolloutStage},
    },
    text::count,
};
use std::sync::Arc;

type Row = Memo<Arc<PoolRow>>;

const WITHOUT_CWIC: &str = "This Pooldeck does not run cwic, so you start each batch yourself.";

fn look(step: RolloutStage) -> (Tone, &'static str) {
    match step {
        RolloutStage::Failed => (Tone::Danger, "Failed"),
        RolloutStage::Rebooting => (Tone::Busy, "Rebooting"),
        RolloutStage::Waiting => (Tone::Waiting, "Waiting for its work"),
        RolloutStage::Outdated => (Tone::Info, "Needs a reboot"),
        RolloutStage::Held => (Tone::Warning, "Out of service, or held"),
        RolloutStage::Unknown => (Tone::Unknown, "Unknown"),
        RolloutStage::Done => (Tone::Good, "Up to date"),
    }
}

#[component]
pub fn RolloutPanel(detail: Detail, row: Row) -> impl IntoView {
    let cluster = Cluster::get();
    let rollout = Memo::new(move |_| detail.read().rollout.clone());
    let set_aside = Memo::new(move |_| detail.read().lineup.set_aside.clone());
    let has_task = Memo::new(move |_| {
        let key = row.read().pool.key();
        cluster
            .info
            .read()
            .tasks
            .iter()
            .any(|task| task.kind == "rollout" && task.pools.contains(&key))
    });
    // A task takes no other reboots than its own, and its page steers those.
    let may_reboot = Memo::new(move |_| {
        let is_ours = !has_task.get() && !row.read().pool.spec.rolls_out_on_command();
        is_ours && rollout.read().obstacle().is_none()
    });
    let shown = RwSignal::new(50);
    let controls = Memo::new(move |_| {
        if row.read().pool.spec.rolls_out_on_command() {
            return Controls::OnCommand;
        }
        if has_task.get() { Controls::None } else { Controls::Batches }
    });
    let controls = move || match controls.get() {
        Controls::OnCommand => untrack(|| on_command(row)),
        Controls::Batches => view! { <Batches detail row /> }.into_any(),
        Controls::None => ().into_any(),
    };
    let nodes = move || {
        let line = |node: RolloutNode| {
            let is_aside = set_aside.read().contains(&node.name);
            cells(row, node, is_aside, may_reboot.get())
        };
        let titles = ["Node", "Step", "Work", ":NCore", ":Driver", "#Actions"];
        table(
            "Nodes and their versions",
            &titles,
            rollout.get().nodes.into_iter().take(shown.get()).map(line),
        )
    };
    view! {
        <Section title="Rollout">
            {move || source_notice(Feed::Nodes, &cluster.pools.sources.read())}
            {move || progress(&rollout.read())} {controls}
            <div class="capped">
                {nodes}
                <More shown total=Signal::derive(move || rollout.read().nodes.len()) step=50 />
            </div>
        </Section>
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Controls {
    OnCommand,
    Batches,
    None,
}

fn progress(rollout: &Rollout) -> AnyView {
    let done = rollout.at(RolloutStage::Done);
    let all = rollout.nodes.len();
    let (tone, title) = match rollout.obstacle() {
        _ if rollout.complete => {
            (Tone::Good, "Complete: CKS and the Nodes' labels agree that all are up to date".into())
        }
        Some(obstacle) if rollout.at(RolloutStage::Failed) > 0 => (Tone::Danger, obstacle),
        Some(obstacle) => (Tone::Busy, obstacle),
        None if done == all => (Tone::Waiting, "CKS has not yet said AllNodesUpToDate".into()),
        None => (Tone::Info, format!("{} to go", count(all - done, "Node"))),
    };
    view! {
        <Notice tone title>
            <p>{format!("{done} of {all} up to date")}</p>
            <progress aria-label="Nodes up to date" max=all.max(1) value=done></progress>
        </Notice>
    }
    .into_any()
}

fn cells(row: Row, node: RolloutNode, is_aside: bool, may_reboot: bool) -> Vec<AnyView> {
    let cluster = Cluster::get();
    let RolloutNode { name, step, busy, ncore, driver } = node;
    let denial = cluster.denial(Ability::TendNodes);
    let cwic = |label: &'static str, operation: Cwic| {
        let run = move |()| cluster.review(Ask::Cwic(row.get(), operation.clone()));
        view! { <Action label run denial /> }.into_any()
    };
    let mark = |label: &'static str, aside: bool| {
        let name = name.clone();
        view! { <Action label run=move |()| set_aside(cluster, &name, aside) denial /> }.into_any()
    };
    let mut actions = Vec::new();
    match step {
        RolloutStage::Waiting => {
            actions.push(cwic("Cancel the reboot", Cwic::CancelReconfigure { node: name.clone() }))
        }
        _ if is_aside => actions.push(mark("Bring back", false)),
        RolloutStage::Outdated if may_reboot => {
            actions.push(cwic("Reboot", Cwic::Reconfigure { nodes: vec![name.clone()] }));
            actions.push(mark("Skip", true));
        }
        RolloutStage::Outdated | RolloutStage::Held => actions.push(mark("Skip", true)),
        RolloutStage::Failed => actions.push(mark("Set aside", true)),
        RolloutStage::Rebooting | RolloutStage::Unknown | RolloutStage::Done => {}
    }
    let (tone, text) = if is_aside && step == RolloutStage::Held {
        (Tone::Resting, "Set aside")
    } else {
        look(step)
    };
    vec![
        link("id", cluster.node_link(&name), &name),
        view! { <Badge tone text /> }.into_any(),
        if busy { "Busy" } else { "Idle" }.into_any(),
        ncore.into_any(),
        driver.into_any(),
        view! { <div class="buttons">{actions}</div> }.into_any(),
    ]
}

/// It is only a label, and the table shows it when the cluster does.
fn set_aside(cluster: Cluster, node: &str, aside: bool) {
    let path = cluster.api(&format!("/nodes/{}/aside", encode(node)));
    spawn_local(async move {
        if let Err(problem) =
            api::send::<SetAside>(Method::PUT, &path, &SetAside { aside, dry_run: false }).await
        {
            cluster.show(Modal::Problem(problem));
        }
    });
}

fn on_command(row: Row) -> AnyView {
    let cluster = Cluster::get();
    let run =
        move |operation: Cwic| move |()| cluster.review(Ask::Cwic(row.get(), operation.clone()));
    let denial = super::edit_denial(row);
    view! {
        <div class="row">
            <Action label="Start the rollout" class="primary" run=run(Cwic::StartRollout) denial />
            <Action label="Stop the rollout" run=run(Cwic::StopRollout) denial />
        </div>
    }
    .into_any()
}

#[component]
fn Batches(detail: Detail, row: Row) -> impl IntoView {
    let cluster = Cluster::get();
    let denial = cluster.denial(Ability::TendNodes);
    let size = RwSignal::new("4".to_owned());
    let with_busy = RwSignal::new(false);
    let canary = Memo::new(move |_| detail.read().rollout.needs_canary());
    let batch = Memo::new(move |_| {
        let size = if canary.get() { 1 } else { size.read().trim().parse().unwrap_or(1).max(1) };
        detail.read().lineup.batch(size, with_busy.get())
    });
    let start = move |()| {
        cluster.review(Ask::Cwic(row.get(), Cwic::Reconfigure { nodes: batch.get().nodes }))
    };
    let label = Signal::derive(move || match canary.get() {
        true => "Start with a canary".into(),
        false => format!("Start the next batch: {}", count(batch.read().nodes.len(), "Node")),
    });
    let why_empty = move || batch.get().why_smaller.filter(|_| batch.read().nodes.is_empty());
    let note = move || match (detail.read().lineup.canary(), batch.get()) {
        ((Some(name), why), batch) if canary.get() && batch.nodes == [name.clone()] => Some(why),
        (_, batch) => batch.why_smaller,
    };
    let has_due = move || !detail.read().lineup.due.is_empty();
    let no_task = Signal::derive(move || {
        let without_cwic = (!cluster.info.read().runs_cwic).then(|| WITHOUT_CWIC.into());
        denial.get().or(without_cwic)
    });
    let waiting = Memo::new(move |_| {
        let detail = detail.read();
        let waiting = detail.rollout.nodes.iter().filter(|node| node.step == RolloutStage::Waiting);
        Vec::from_iter(waiting.map(|node| node.name.clone()))
    });
    let cancel_all = move |()| cluster.review(Ask::CancelReboots(row.get(), waiting.get()));
    let has_several_waiting = move || waiting.read().len() > 1;
    view! {
        <Show when=has_several_waiting>
            <div class="row">
                <Action label="Cancel all waiting reboots" run=cancel_all denial />
            </div>
        </Show>
        <Show when=has_due>
            <div class="row">
                <Action
                    label="Roll out by itself"
                    class="primary"
                    run=move |()| cluster.show(Modal::Rollout(detail.get()))
                    denial=no_task
                />
                <span class="note">
                    {move || no_task.get().unwrap_or("Or start each batch yourself.".into())}
                </span>
            </div>
        </Show>
        <Show when=move || has_due() && detail.read().rollout.obstacle().is_none()>
            <div class="row">
                <TextField label="Batch size" number=true value=size disabled=canary />
                <Action
                    label
                    run=start
                    denial=Signal::derive(move || denial.get().or_else(why_empty))
                />
                <Check
                    label="Include busy and cordoned Nodes"
                    value=with_busy
                    set=move |is_on| with_busy.set(is_on)
                />
                <p class="note">{note}</p>
            </div>
        </Show>
    }
}
