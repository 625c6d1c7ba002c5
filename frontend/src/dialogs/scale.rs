//! Asks for a new target, and hands it to the review, which alone says what will happen.

use super::frame::{Buttons, Framed};
use crate::{
    state::{Cluster, PoolId, Proposal, session},
    ui::{Action, Notice, TextField, Tone, Validity, or_unknown},
};
use leptos::{ev::KeyboardEvent, prelude::*};
use pooldeck_shared::{
    api::PoolRow,
    cks::NODES_PER_RACK,
    editor::change,
    model::Pool,
    text::{at_most, count},
};
use std::sync::Arc;

const MISTAKE_ID: &str = "target-mistake";

#[component]
pub fn Scale(row: Arc<PoolRow>) -> impl IntoView {
    let cluster = Cluster::get();
    let spec = &row.pool.spec;
    let title = format!("Scale {}", row.pool.name);
    let label = if spec.target_racks.is_some() { "Target racks" } else { "Target Nodes" };
    let typed = RwSignal::new(spec.target_racks.unwrap_or(spec.target()).to_string());
    let wanted = Memo::new(move |_| typed.read().trim().parse::<u32>().ok());
    let has_racks = session().catalog.get(&spec.instance_type).is_some_and(|known| known.rack);
    let own_spec = spec.clone();
    let denial = Signal::derive(move || match wanted.get() {
        None => Some("Enter a whole number, 0 or more.".to_owned()),
        Some(target) => change::broken_rack(&own_spec, target).filter(|_| has_racks),
    });
    let validity = Signal::derive(move || Validity {
        is_invalid: denial.read().is_some(),
        message_id: Some(MISTAKE_ID.into()),
    });
    let pool = row.pool.clone();
    let review = Callback::new(move |()| {
        if let Some(target) = wanted.get().filter(|_| denial.read().is_none()) {
            cluster.show(Proposal::set(&pool, change::scale(&pool.spec, target)).into());
        }
    });
    let review_on_enter = move |event: KeyboardEvent| {
        if event.key() == "Enter" {
            event.prevent_default();
            review.run(());
        }
    };
    let autoscaler = spec.autoscaling.then(|| autoscaler_note(cluster, &row.pool, wanted));
    let shrink = change::target_in_use(&row).map(|nodes| {
        let label = format!("Keep only what is in use: {nodes}");
        view! { <Action label run=move |()| typed.set(nodes.to_string()) /> }
    });
    let uid = row.pool.uid.clone();
    let live = cluster.pools.row(row.pool.key());
    let size = move || match live.get().filter(|live| live.pool.uid == uid) {
        Some(live) => size_now(&live),
        None => "This pool is no longer in the list. It may have been deleted.".into(),
    };
    view! {
        <Framed title>
            <p>{size}</p>
            {autoscaler}
            {quota_note(cluster, &row)}
            <div class="row ends">
                <div class="grow" on:keydown=review_on_enter>
                    <TextField label number=true autofocus=true value=typed validity />
                </div>
                {shrink}
            </div>
            <p id=MISTAKE_ID class="mistake" role="status">
                {denial}
            </p>
            <Buttons>
                <Action label="Review" class="primary" run=review denial />
            </Buttons>
        </Framed>
    }
}

fn size_now(row: &PoolRow) -> String {
    let idle = match row.usage.idle_nodes {
        Some(idle) => format!("{idle} without work"),
        None => "their use is unknown".into(),
    };
    let mut text = format!("It has {} now, {idle}.", count(row.pool.status.current, "Node"));
    if row.pool.spec.target_racks.is_some() {
        text += &format!(" A rack has {NODES_PER_RACK} Nodes.");
    }
    text
}

fn autoscaler_note(cluster: Cluster, pool: &Pool, wanted: Memo<Option<u32>>) -> AnyView {
    let min = pool.spec.min_nodes;
    let max = pool.spec.max_nodes;
    // The range does not stop CKS from acting on a target outside it, so it promises nothing then.
    let sentence = move || match wanted.get().map(i64::from) {
        Some(target) if !(min..=max).contains(&target) => {
            format!("{target} is outside its range of {min} to {max}: Review shows what happens.")
        }
        _ => format!("It keeps it between {min} and {max}, and may change yours within minutes."),
    };
    let href = cluster.pool_link(&PoolId::of(pool), "/edit");
    let edit = view! {
        <a href=href on:click=move |_| cluster.close()>
            "edit the range"
        </a>
    };
    view! {
        <Notice tone=Tone::Info title="The Cluster Autoscaler owns this number">
            <p>{sentence} " For a lasting change, " {edit} "."</p>
        </Notice>
    }
    .into_any()
}

/// Pooldeck cannot see the quota, but it can see who else in this cluster draws on it.
fn quota_note(cluster: Cluster, row: &PoolRow) -> Option<impl IntoView + use<>> {
    let rows = cluster.pools.rows.get_untracked();
    let others = rows.values().filter(|other| {
        other.pool.uid != row.pool.uid && other.pool.spec.shares_quota(&row.pool.spec)
    });
    let describe = |other: &Arc<PoolRow>| {
        let nodes = count(other.pool.status.current, "Node");
        format!("{} ({nodes}, {} idle)", other.pool.name, or_unknown(other.usage.idle_nodes))
    };
    let others = at_most(4, others.map(describe)).join(", ");
    if others.is_empty() {
        return None;
    }
    let note = format!(
        "It shares its quota with {others}. \
        Use Move Nodes here, in the pool's menu, to take some of theirs."
    );
    Some(view! { <p class="note">{note}</p> })
}
