//! The review of a reboot or a cordon, and its result for each Node.

use crate::{
    clock::Clock,
    components::{ENDS_NO_WORK, particulars, verdict},
    state::{
        Cluster, session,
        submit::{Reply, Write},
    },
    ui::{Badge, Command, Tone, table},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{NodeActionAnswer, NodeResult},
    review::maintenance::{LONGEST_MESSAGE, NodeAction},
    text::count,
};
use std::sync::Arc;

fn explanation(action: NodeAction) -> &'static str {
    match action {
        NodeAction::SafeReboot => {
            "CKS cordons the Node, waits for its workloads and then reboots it, which takes \
             10 minutes or more."
        }
        NodeAction::ImmediateReboot => "CKS reboots the Node without waiting for its workloads.",
        NodeAction::CancelReboot => "Withdraws a safe reboot that has not started.",
        NodeAction::Cordon => {
            "The Node takes no new Pods, and what runs on it stays. CKS respects this \
             cordon until a reboot."
        }
        NodeAction::Uncordon => "Lifts a cordon that was set from Pooldeck.",
    }
}

/// Those that the action is not refused for.
pub fn ready(answer: &NodeActionAnswer) -> Vec<String> {
    let ready = answer.nodes.iter().filter(|node| node.refusal.is_none());
    ready.map(|node| node.name.clone()).collect()
}

pub fn obstacle(action: NodeAction, plan: &NodeActionAnswer, reason: &str) -> Option<String> {
    if ready(plan).is_empty() {
        return Some("This cannot be done to any of these Nodes.".into());
    }
    if action == NodeAction::Cordon && reason.trim().is_empty() {
        return Some("Give a reason first.".into());
    }
    let is_too_long = reason.trim().chars().count() > LONGEST_MESSAGE;
    is_too_long.then(|| format!("Shorten the reason to {LONGEST_MESSAGE} characters first."))
}

pub fn button(action: NodeAction, plan: &NodeActionAnswer, write: Write) -> String {
    match write.reply() {
        Some(reply) => format!("Try {} again", count(write.step().missed(&reply), "Node")),
        None => format!("{}: {}", action.name(), count(ready(plan).len(), "Node")),
    }
}

#[component]
pub fn Review(
    action: NodeAction,
    plan: Arc<NodeActionAnswer>,
    write: Write,
    reason: RwSignal<String>,
) -> impl IntoView {
    let context = Cluster::get().name();
    let user = session().user.clone();
    let clock = Clock::get();
    let nodes = ready(&plan);
    let has_command = !nodes.is_empty();
    let command = Signal::derive(move || {
        let patch = action.status_patch(&user, reason.read().trim(), untrack(|| clock.now()));
        action.kubectl(&context, &nodes, &patch)
    });
    let reply = Memo::new(move |_| write.reply());
    let nodes = move || match reply.get().as_deref() {
        Some(Reply::Nodes(answer)) => results(answer, Tone::Good, "Requested"),
        _ => view! {
            <p>{explanation(action)}</p>
            {results(&plan, Tone::Info, "Can be done")}
        }
        .into_any(),
    };
    let is_outstanding = Memo::new(move |_| !write.is_complete());
    let rest = move || {
        view! {
            {move || particulars(&write.impact.read())}
            {has_command.then(|| view! { <Command text=command /> })}
        }
    };
    let opening = move || {
        (has_command && is_outstanding.get()).then(|| verdict(&write.impact.read(), ENDS_NO_WORK))
    };
    view! {
        {opening}
        {nodes}
        {move || is_outstanding.get().then(rest)}
    }
}

/// Those that were left alone come first. The others get a badge of this `tone` and `word`.
fn results(answer: &NodeActionAnswer, tone: Tone, word: &'static str) -> AnyView {
    let mut nodes = answer.nodes.clone();
    nodes.sort_by_key(|node| node.refusal.is_none());
    let row = |NodeResult { name, refusal, unknown, .. }| {
        let result = match refusal {
            Some(why) => view! {
                <Badge tone=Tone::Warning text=if unknown { "Unknown" } else { "Left alone" } />
                " "
                {why}
            }
            .into_any(),
            None => view! { <Badge tone text=word /> }.into_any(),
        };
        vec![view! { <code>{name}</code> }.into_any(), result]
    };
    table("Result for each Node", &["Node", "Result"], nodes.into_iter().map(row))
}
