//! All clusters on one screen.

mod clusters;
mod supply;
mod tasks;
mod week;

pub use week::LastWeek;

use super::dashboard::{Attention, Pools, Totals};
use crate::{
    glue,
    state::{Cluster, Fleet, Link},
    ui::{Loading, PageTitle, Section, after_paint},
};
use leptos::prelude::*;
use pooldeck_shared::text::count;
use std::time::Duration;

/// A part that is passed in, because it is loaded later than the rest.
type Later = fn(Fleet) -> AnyView;

#[component]
pub fn FleetPage(
    fleet: Fleet,
    last_week: Later,
    capacity: Later,
    proposed: fn(Cluster) -> AnyView,
) -> impl IntoView {
    let has_news = Memo::new(move |_| {
        fleet.clusters().iter().any(|cluster| cluster.pools.link.get() != Link::Opening)
    });
    view! {
        <PageTitle title="Fleet">
            <p class="note" role="status">
                {move || has_news.get().then(|| coverage(fleet))}
            </p>
        </PageTitle>
        <Show when=move || has_news.get() fallback=Loading>
            {sections(fleet, last_week, capacity)}
            {fleet.clusters().into_iter().map(proposed).collect_view()}
        </Show>
    }
}

fn sections(fleet: Fleet, last_week: Later, capacity: Later) -> AnyView {
    // Their code and their requests would otherwise hold up the pools.
    let is_painted = RwSignal::new(false);
    after_paint(Duration::ZERO, move || _ = is_painted.try_set(true));
    let later = move |part: Later| {
        move || if is_painted.get() { part(fleet) } else { Loading().into_any() }
    };
    view! {
        <div class="glance">
            <Totals fleet />
            <Attention fleet />
        </div>
        <clusters::Clusters fleet />
        <div class="halves">
            <Section title="GPUs by model and zone">{supply::by_model(fleet)}</Section>
            <Section title="The last 7 days">
                {later(last_week)} <div>
                    <a href=glue::base() + "/usage">"Usage, statements and reservations"</a>
                </div>
            </Section>
        </div>
        <Section title="The largest run that could start now">{later(capacity)}</Section>
        {tasks::under_way(fleet)}
        <Section title="All pools">
            <Pools fleet />
        </Section>
    }
    .into_any()
}

/// What the totals are of.
fn coverage(fleet: Fleet) -> String {
    let (missing, stale) = (fleet.missing(), fleet.stale());
    let mut sentences = Vec::new();
    if !missing.is_empty() {
        sentences.push(format!("The totals are partial: they leave out {}.", missing.join(", ")));
    }
    if !stale.is_empty() {
        sentences.push(format!("The figures of {} are stale.", stale.join(", ")));
    }
    if sentences.is_empty() {
        return format!("{}, all live", count(fleet.clusters().len(), "cluster"));
    }
    sentences.join(" ")
}
