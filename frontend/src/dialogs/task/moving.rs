//! Asks how many Nodes a pool is to get, and shows who could give them.

use super::{Number, timing_and_review};
use crate::{
    api,
    dialogs::frame::Framed,
    state::{Cluster, PoolId},
    ui::{TextField, empty_state, loaded, table},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{Donors, PoolRow},
    cks::NODES_PER_RACK,
    tasks::{Donor, Goal, MoveGoal, Share},
};
use std::sync::Arc;

#[component]
pub fn MoveForm(row: Arc<PoolRow>, nodes: Option<i64>) -> impl IntoView {
    let path = Cluster::get().pool_api(&PoolId::of(&row.pool), "/donors");
    let donors = api::fetched_from::<Donors>(move || path.clone());
    let title = format!("Move Nodes to {}", row.pool.name);
    let form = move |found: Donors| untrack(|| form(&row, nodes, found.donors));
    view! { <Framed title>{loaded(donors, form)}</Framed> }
}

fn form(row: &PoolRow, nodes: Option<i64>, donors: Vec<Donor>) -> AnyView {
    if donors.is_empty() {
        let text = format!(
            "No other pool that you may see has {} Nodes of this compute class and zone.",
            row.pool.spec.instance_type
        );
        return empty_state("There is no donor", &text);
    }
    let unit = if row.pool.spec.target_racks.is_some() { NODES_PER_RACK } else { 1 };
    let nodes = Number::new("Nodes to move", nodes.unwrap_or(unit));
    let spares = Number::new("Idle Nodes that each donor keeps", 0);
    let priority = RwSignal::new(String::new());
    let gifts: Vec<RwSignal<String>> = donors.iter().map(|_| RwSignal::default()).collect();
    let rows: Vec<_> = donors.iter().zip(&gifts).map(|(donor, gift)| cells(donor, *gift)).collect();
    let offers = StoredValue::new(Vec::from_iter(donors.iter().cloned().zip(gifts)));

    let suggestion = Memo::new(move |_| Donor::shares(&donors, nodes.get()?, spares.get()?));
    Effect::new(move || {
        let shares = suggestion.get().unwrap_or_default();
        for (donor, gift) in offers.read_value().iter() {
            let own = shares.iter().find(|it| it.cluster == donor.cluster && it.pool == donor.pool);
            gift.set(own.map_or(0, |share| share.nodes).to_string());
        }
    });
    let pool = row.pool.key();
    let goal = move || {
        let mut goal = MoveGoal {
            pool: pool.clone(),
            nodes: nodes.get()?,
            spares: spares.get()?,
            ..MoveGoal::default()
        };
        let typed = priority.get();
        let value = Some(typed.trim()).filter(|text| !text.is_empty()).map(str::parse).transpose();
        goal.priority = value.map_err(|_| "The priority is a whole number, or empty.")?;
        for (donor, gift) in offers.read_value().iter() {
            let given = gift.read().trim().parse().unwrap_or(0);
            goal.from.extend((given > 0).then(|| Share {
                cluster: donor.cluster.clone(),
                pool: donor.pool.clone(),
                nodes: given,
            }));
        }
        let given: u64 = goal.from.iter().map(|share| u64::from(share.nodes)).sum();
        if given == 0 || given != u64::from(goal.nodes) {
            suggestion.get()?;
            return Err(format!("The donors give {given}. Make that the number to move."));
        }
        Ok(Goal::Move(goal))
    };
    let titles = ["Donor", "#Idle now", "#When runs end", "#If packed", "#Gives"];
    view! {
        <p>
            "A task lowers each donor as its Nodes fall idle, and raises this pool as they leave."
        </p>
        <div class="numbers">{nodes.field()} {spares.field()}</div>
        {table("Donors, best first", &titles, rows)}
        <TextField label="schedulingPriority for this pool (optional)" value=priority />
        <p class="note">
            "Released Nodes are not held. A higher priority puts this pool ahead of your other \
             pools that wait for the same kind of Node."
        </p>
        {timing_and_review(goal)}
    }
    .into_any()
}

fn cells(donor: &Donor, gift: RwSignal<String>) -> Vec<AnyView> {
    let remarks = [
        donor.cluster.as_ref().map(|cluster| format!("In {cluster}.")),
        donor.zone_is_unknown.then(|| "Its zone is unknown.".into()),
        donor.lives_in_git.then(|| "It lives in Git.".into()),
        donor.obstacle.clone(),
        (!donor.runs.is_empty()).then(|| format!("Runs {}.", donor.runs.join(", "))),
    ];
    let remarks = Vec::from_iter(remarks.into_iter().flatten()).join(" ");
    let field = view! {
        <input
            class="gift"
            type="number"
            min="0"
            aria-label=format!("Nodes from {}", donor.pool)
            disabled=donor.obstacle.is_some()
            prop:value=gift
            on:input=move |event| gift.set(event_target_value(&event))
        />
    };
    vec![
        view! { <code>{donor.pool.clone()}</code> <small>{remarks}</small> }.into_any(),
        donor.idle.into_any(),
        donor.when_runs_end.into_any(),
        donor.if_packed.into_any(),
        field.into_any(),
    ]
}
