//! Says when what is shown is not live.

use crate::{
    clock::Clock,
    components::{Feed, source_notice},
    state::{Cluster, Link},
    ui::{Notice, Tone, plain_notice, problem_notice},
};
use leptos::prelude::*;
use pooldeck_shared::api::Sources;

#[component]
pub fn Freshness() -> impl IntoView {
    let pools = Cluster::get().pools;
    let stale = move || stale_notice(pools.link.get(), &pools.sources.read());
    view! { <div role="status">{stale} <Outdated /></div> }
}

#[component]
pub fn Outdated() -> impl IntoView {
    let clock = Clock::get();
    // In the development loop, a new build is what was asked for.
    Effect::new(move || {
        if cfg!(debug_assertions) && clock.outdated.get() {
            let _ = window().location().reload();
        }
    });
    let outdated = || {
        view! {
            <Notice tone=Tone::Info title="Pooldeck has been updated">
                <p>"Drafts are kept."</p>
                <button on:click=|_| _ = window().location().reload()>"Reload"</button>
            </Notice>
        }
    };
    move || clock.outdated.get().then(outdated)
}

fn stale_notice(link: Link, sources: &Sources) -> Option<AnyView> {
    let Link::Lost(refusal) = link else {
        let feeds = [Feed::Pools, Feed::Nodes, Feed::Pods, Feed::Events];
        let stale = feeds.into_iter().find(|feed| feed.is_stale(sources))?;
        return Some(source_notice(stale, sources));
    };
    // With nothing to show, the page itself says why.
    if !sources.pools.has_data() {
        return None;
    }
    Some(match refusal {
        Some(problem) => view! {
            <Notice tone=Tone::Warning title="Stale: this page is no longer updated" />
            {problem_notice(&problem)}
        }
        .into_any(),
        None => plain_notice(
            Tone::Warning,
            "Stale: the connection to Pooldeck is lost",
            "Reconnecting…",
        ),
    })
}
