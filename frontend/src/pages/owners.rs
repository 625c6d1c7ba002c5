//! Whose problem it is, for problems beyond pools.

use crate::{
    api,
    state::Cluster,
    ui::{Empty, PageTitle, Search, Section, Tone, loaded, plain_notice, table},
    url::Query,
};
use leptos::prelude::*;
use pooldeck_shared::{
    findings::{
        Owner,
        ownership::{Component, Components, LAYERS, Layer},
    },
    text::matches_words,
};

fn whose(owner: Option<Owner>) -> &'static str {
    match owner {
        Some(Owner::You) => "Yours",
        Some(Owner::Coreweave) => "CoreWeave's",
        _ => "Unknown",
    }
}

#[component]
pub fn Owners() -> impl IntoView {
    let cluster = Cluster::get();
    let chosen = Query::new("layer");
    let search = Query::new("q");
    let choice = move |layer: &'static Layer| {
        view! {
            <button
                class="choice"
                aria-pressed=move || (chosen.get() == layer.id).to_string()
                on:click=move |_| chosen.set(layer.id.into())
            >
                <strong>{layer.name}</strong>
                <small>{layer.examples}</small>
            </button>
        }
    };
    let answer = move || match LAYERS.iter().find(|layer| layer.id == chosen.get()) {
        Some(layer) => plain_notice(
            Tone::Info,
            &format!("{}: {}", layer.name, whose(Some(layer.owner))),
            layer.next,
        ),
        None => plain_notice(
            Tone::Unknown,
            "Choose where the problem is",
            "You get its owner and the next step.",
        ),
    };
    let components = api::fetched_from::<Components>(move || cluster.api("/components"));
    let row = |Component { kind, namespace, name, owner, evidence }| {
        vec![
            view! { <code>{format!("{namespace}/{name}")}</code> }.into_any(),
            kind.into_any(),
            whose(owner).into_any(),
            evidence.into_any(),
        ]
    };
    let list = move |Components { mut components }| {
        components.retain(|component| {
            matches_words(
                &search.get(),
                &[&component.name, &component.namespace, whose(component.owner)],
            )
        });
        match components.is_empty() {
            true => view! { <Empty title="No Deployment or DaemonSet matches" /> }.into_any(),
            false => table(
                "Components",
                &["Component", "Kind", "Owner", "Evidence"],
                components.into_iter().map(row),
            ),
        }
    };
    view! {
        <PageTitle title="Troubleshoot" />
        <div class="choices">{LAYERS.iter().map(choice).collect_view()}</div>
        <div role="status">{answer}</div>
        <Section title="This cluster's components">
            <div class="toolbar">
                <Search label="Search components" query=search />
            </div>
            {loaded(components, list)}
        </Section>
    }
}
