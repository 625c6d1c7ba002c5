//! Asks how a pool's Nodes are to be updated.

use super::{Number, timing_and_review};
use crate::{
    dialogs::frame::Framed,
    ui::{Check, Select},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{PoolDetail, Workload},
    model::namespace_of,
    tasks::{Goal, RolloutGoal, lineup::Candidate},
    text::count,
};
use std::{collections::BTreeSet, sync::Arc};

#[component]
pub fn RolloutForm(detail: Arc<PoolDetail>) -> impl IntoView {
    let usual = RolloutGoal::default();
    let soak = Number::new("Minutes to watch the canary", usual.soak_minutes);
    let at_once = Number::new("Nodes out at once", usual.at_once);
    let spares = Number::new("Idle Nodes to keep", usual.spares);
    let canary = RwSignal::new(String::new());
    let runs = RwSignal::new(BTreeSet::<String>::new());
    let pool = detail.row.pool.key();
    let goal = move || {
        let goal = RolloutGoal {
            pool: pool.clone(),
            canary: Some(canary.get()).filter(|name| !name.is_empty()),
            soak_minutes: soak.get()?,
            at_once: at_once.get()?,
            spares: spares.get()?,
            cordon_runs: runs.get().into_iter().collect(),
        };
        Ok(Goal::Rollout(goal))
    };
    let choice = |node: &Candidate| {
        (
            node.name.clone(),
            format!("{}, {}", node.name, if node.is_idle { "idle" } else { "busy" }),
        )
    };
    // It is not named in the goal, so that the task need not wait for it if it gets work first.
    let (picked, mut why) = detail.lineup.canary();
    if picked.is_some() {
        why += " If it has work by then, the task picks another.";
    }
    let caption = picked.map_or("The first Node that can be spared".into(), |name| {
        format!("{name}, picked for you")
    });
    let mut canaries = vec![(String::new(), caption)];
    canaries.extend(detail.lineup.due.iter().filter(|node| node.is_healthy).map(choice));
    let check = move |run: &Workload| {
        let name = StoredValue::new(run.name.clone());
        let label = format!("{}, on {}", run.name, count(run.nodes, "Node"));
        let value = Signal::derive(move || runs.read().contains(&*name.read_value()));
        let set = move |is_chosen: bool| match is_chosen {
            true => _ = runs.write().insert(name.get_value()),
            false => _ = runs.write().remove(&*name.read_value()),
        };
        view! { <Check label value set /> }
    };
    let work =
        detail.workloads.iter().filter(|run| run.is_work && namespace_of(&run.name).is_some());
    let checks: Vec<_> = work.map(check).collect();
    let busy = (!checks.is_empty()).then(|| {
        view! {
            <fieldset class="stack runs">
                <legend>"Cordon these runs' Nodes while they are busy"</legend>
                <p class="note">
                    "Then no other job can take such a Node when the run ends. It counts as out \
                     meanwhile. Other busy Nodes are left alone until they fall idle."
                </p>
                {checks}
            </fieldset>
        }
    });
    let title = format!("Update the Nodes of {}", detail.row.pool.name);
    view! {
        <Framed title>
            <p>
                "A task reboots a canary, watches it, and then takes the other Nodes as they fall idle."
            </p>
            <Select label="Canary" options=canaries value=canary set=move |new| canary.set(new) />
            <p class="note" hidden=move || !canary.read().is_empty()>
                {why}
            </p>
            <div class="numbers">{soak.field()} {at_once.field()} {spares.field()}</div>
            {busy}
            {timing_and_review(goal)}
        </Framed>
    }
}
