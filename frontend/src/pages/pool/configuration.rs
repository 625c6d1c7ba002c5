//! Drivers and images: what is active, what is pending, and the way back.

use super::{Detail, rollout::RolloutPanel};
use crate::{
    state::{Ask, Cluster, Modal, PoolId, Proposal, Review, TicketSubject},
    ui::{
        Action, Ago, Badge, Notice, Section, TextField, Tone, evidence, facts, or_unknown, table,
    },
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::PoolRow,
    editor::change::{self, Rollback, Setting},
    model::{
        Cwic, Pool, Revision,
        rollout::{driver_behind_spec, forgotten_next, strategy_in_words, was_rolled_back},
    },
};
use std::sync::Arc;

type Row = Memo<Arc<PoolRow>>;

#[component]
pub fn Configuration(detail: Detail, row: Row) -> impl IntoView {
    let active = move || {
        let pool = &row.read().pool;
        let strategy = &pool.spec.update_strategy;
        let summary =
            pool.status.active_revision().map(|revision| revision.changes_from(None).join(" · "));
        facts(vec![
            ("Versions", or_unknown(summary)),
            ("Update strategy", format!("{strategy}. {}", strategy_in_words(strategy))),
        ])
    };
    let profile = move || format!("Profile {}", or_unknown(row.read().pool.status.profile.clone()));
    view! {
        <div class="columns">
            <div class="stack">
                <Pending row />
                <RolloutPanel detail row />
                <Revisions row />
            </div>
            <div class="stack">
                <Section title="Active configuration">
                    <div class="card stack">{active} <small class="profile">{profile}</small></div>
                </Section>
                <Changes row />
            </div>
        </div>
    }
}

#[component]
fn Pending(row: Row) -> impl IntoView {
    let cluster = Cluster::get();
    let pending = Memo::new(move |_| {
        let status = &row.read().pool.status;
        status.pending.as_ref().map(|pending| {
            (pending.profile.clone(), pending.changes_from(status.active_revision()))
        })
    });
    let rolled_back = Memo::new(move |_| was_rolled_back(&row.read().pool.status));
    move || {
        let (profile, changes) = pending.get()?;
        let run = move |()| {
            cluster.review(Ask::Cwic(row.get(), Cwic::Stage { profile: profile.clone() }))
        };
        if rolled_back.get() {
            return Some(view! { <RolledBack row changes /> }.into_any());
        }
        Some(
            view! {
                <Section title="Pending configuration">
                    <Notice tone=Tone::Waiting title="An update is waiting to be staged">
                        {evidence(changes)}
                        <Action
                            label="Stage it"
                            class="primary"
                            run
                            denial=super::edit_denial(row)
                        />
                    </Notice>
                </Section>
            }
            .into_any(),
        )
    }
}

#[component]
fn RolledBack(row: Row, changes: Vec<String>) -> impl IntoView {
    let cluster = Cluster::get();
    let pool = row.get_untracked().pool.clone();
    let set_back = driver_behind_spec(&pool).map(String::from).map(|driver| {
        let label = format!("Set the manifest's driver back to {driver}");
        let run = move |()| cluster.show(set_driver(&pool, driver.clone()));
        view! { <Action label run denial=super::edit_denial(row) /> }
    });
    view! {
        <Notice tone=Tone::Info title="What this pool was rolled back from is pending again">
            {evidence(changes)}
            <p>"It is not staged while the strategy is Manual."</p>
            {set_back}
        </Notice>
    }
}

fn set_driver(pool: &Pool, version: String) -> Modal {
    Proposal::set(pool, Setting::Driver(version)).into()
}

fn roll_back(row: Arc<PoolRow>, rollback: Rollback) -> Modal {
    let run_cwic = Ask::Cwic(row.clone(), rollback.command);
    let Some(setting) = rollback.first else { return Modal::Change(run_cwic) };
    let review = Review {
        title: "Roll back, step 1 of 2: stop automatic staging",
        then: Some(run_cwic),
        ..Review::of(Proposal::set(&row.pool, setting))
    };
    review.into()
}

#[component]
fn Revisions(row: Row) -> impl IntoView {
    let cluster = Cluster::get();
    let list = move || {
        let pool = &row.read().pool;
        let status = &pool.status;
        let line = |revision: &Revision| {
            let marks = [
                (status.active_revision() == Some(revision), Tone::Good, "Active"),
                (revision.disabled, Tone::Danger, "Disabled"),
                (forgotten_next(status) == Some(revision), Tone::Warning, "Forgotten next"),
            ];
            let marks = marks
                .into_iter()
                .filter(|(shown, ..)| *shown)
                .map(|(_, tone, text)| view! { <Badge tone text /> })
                .collect_view();
            let back = change::roll_back(pool, revision).map(|rollback| {
                let label = if rollback.is_forward { "Stage again" } else { "Roll back" };
                let run = move |()| cluster.show(roll_back(row.get(), rollback.clone()));
                view! { <Action label run denial=super::edit_denial(row) /> }
            });
            let versions = view! {
                {revision.changes_from(None).join(" · ")}
                <small class="id">{revision.profile.clone()}</small>
            };
            vec![
                versions.into_any(),
                revision.active_nodes.into_any(),
                view! { <Ago at=revision.created /> }.into_any(),
                view! { {marks} {back} }.into_any(),
            ]
        };
        table(
            "Revisions, newest first",
            &["Versions", "#Nodes", "#Created", "#State"],
            status.revisions.iter().rev().map(line),
        )
    };
    view! {
        <Section title="Revisions">
            {list}
            <p class="note">
                "A rollback first sets the update strategy to Manual, so that CKS does not \
                 stage the newer one again. Five inactive revisions are kept."
            </p>
        </Section>
    }
}

#[component]
fn Changes(row: Row) -> impl IntoView {
    let cluster = Cluster::get();
    let pool = row.get_untracked().pool.clone();
    let id = StoredValue::new(PoolId::of(&pool));
    let driver = RwSignal::new(pool.spec.driver.clone().unwrap_or_default());
    let image = RwSignal::new(String::new());
    let prepare_request =
        move |()| cluster.show(Modal::Ticket(id.get_value(), TicketSubject::Image(image.get())));
    let review = move |()| cluster.show(set_driver(&pool, driver.get()));
    let needs = move |text: RwSignal<String>| {
        text.read().is_empty().then(|| "Enter a version first.".to_owned())
    };
    let denial = super::edit_denial(row);
    let change_driver = (row.read_untracked().gpus_per_node != Some(0)).then(|| {
        view! {
            <Section title="Change the driver">
                <div class="card row">
                    <TextField label="Major version" placeholder="580" value=driver />
                    <Action
                        label="Review"
                        run=review
                        denial=Signal::derive(move || denial.get().or(needs(driver)))
                    />
                </div>
            </Section>
        }
    });
    view! {
        {change_driver}
        <Section title="Ask Support for an image">
            <div class="card row">
                <p class="note">
                    "For clusters without automated updates, and for 50 or more Nodes at once."
                </p>
                <TextField label="ncore image" placeholder="2.27.0" value=image />
                <Action
                    label="Prepare the request"
                    run=prepare_request
                    denial=Signal::derive(move || needs(image))
                />
            </div>
        </Section>
    }
}
