//! What the pages about runs have in common.

use super::past::run_link;
use crate::{
    state::Cluster,
    ui::{Badge, Empty, PageTitle, Tone, link},
    url::Query,
};
use leptos::prelude::*;
use pooldeck_shared::fit::Reason;

const BLOCKERS_SHOWN: usize = 4;

/// Builds `page` for the run that the address names.
pub fn of_named_run(page: fn(String) -> AnyView) -> AnyView {
    let name = Query::new("name");
    // On the way to another page the name goes before this page does.
    let name =
        Memo::new(move |last: Option<&Option<String>>| name.given().or_else(|| last?.clone()));
    let cluster = Cluster::get();
    let render = move || match name.get() {
        Some(name) => untrack(|| page(name)),
        None => view! {
            <PageTitle title="Run" />
            <Empty title="This address names no run">
                {link("", cluster.link("/workloads"), "Choose one of the workloads")}
            </Empty>
        }
        .into_any(),
    };
    render.into_any()
}

pub fn reason_badge(reason: Reason) -> AnyView {
    let (tone, text) = match reason {
        Reason::Quota => (Tone::Waiting, "Quota"),
        Reason::Capacity => (Tone::Warning, "Too few free"),
        Reason::Shape => (Tone::Warning, "Wrong shape"),
        Reason::Constraint => (Tone::Danger, "No Node suits it"),
        Reason::Preemption => (Tone::Warning, "Must preempt"),
        Reason::Starting => (Tone::Busy, "Starting"),
        Reason::Unknown => (Tone::Unknown, "Cannot tell"),
    };
    view! { <Badge tone text /> }.into_any()
}

/// The runs that have what another lacks.
pub fn blockers(cluster: Cluster, runs: &[String]) -> AnyView {
    if runs.is_empty() {
        return ().into_any();
    }
    let (first, rest) = runs.split_at(runs.len().min(BLOCKERS_SHOWN));
    let items = |runs: &[String]| {
        runs.iter().map(|run| view! { <li>{run_link(cluster, run)}</li> }).collect_view()
    };
    let more = (!rest.is_empty()).then(|| {
        view! {
            <details>
                <summary>{format!("{} more", rest.len())}</summary>
                <ul>{items(rest)}</ul>
            </details>
        }
    });
    view! {
        <div class="blockers">
            <span>"In its way:"</span>
            <ul>{items(first)}</ul>
            {more}
        </div>
    }
    .into_any()
}
