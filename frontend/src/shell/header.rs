//! The bar at the top: cluster, navigation, liveness, theme and user.

use super::{
    account::Account,
    navigation::Navigation,
    shortcuts::{Overlay, Shortcuts},
};
use crate::{
    components::Feed,
    glue,
    state::{Cluster, Link, cluster_link, session},
    ui::{Action, Badge, Menu, Tone, icon, icons},
};
use leptos::prelude::*;
use pooldeck_shared::api::Source;
use wasm_bindgen::JsCast;

#[component]
pub fn Header(cluster: Option<Cluster>) -> impl IntoView {
    let overlay = RwSignal::new(None);
    let skip = |event: leptos::ev::MouseEvent| {
        event.prevent_default();
        if let Some(main) = document().get_element_by_id("content") {
            let _ = main.unchecked_into::<web_sys::HtmlElement>().focus();
        }
    };
    let simulated = session().demo.then(|| {
        view! {
            <p class="demo">
                {icon(icons::LuFlaskConical)} "Simulated cluster: nothing is real or costs money."
            </p>
        }
    });
    let navigation = cluster.map(|cluster| {
        view! {
            <Switcher cluster />
            <Navigation cluster />
        }
    });
    view! {
        <header>
            <button class="skip" on:click=skip>
                "Skip to content"
            </button>
            {simulated}
            <div class="bar">
                <a class="brand" href=glue::base() + "/">
                    {icon(icons::LuLayers)}
                    <span>"Pooldeck"</span>
                </a>
                {navigation}
                <div class="tools">
                    {cluster.map(|cluster| view! { <Liveness cluster /> })}
                    <button
                        class="quiet"
                        aria-label="Find anything"
                        title="Find anything (Ctrl or ⌘ K)"
                        on:click=move |_| overlay.set(Some(Overlay::Palette))
                    >
                        {icon(icons::LuSearch)}
                    </button> <Themes /> <Account />
                </div>
            </div>
        </header>
        <Shortcuts cluster overlay />
    }
}

#[component]
fn Switcher(cluster: Cluster) -> impl IntoView {
    let clusters = session().clusters.clone();
    if clusters.len() < 2 {
        return view! {
            <span class="cluster" title="Cluster">
                {cluster.name()}
            </span>
        }
        .into_any();
    }
    let face = view! {
        <span class="cluster">{cluster.name()}</span>
        {icon(icons::LuChevronDown)}
    }
    .into_any();
    view! {
        <Menu label=format!("Cluster: {}", cluster.name()) face>
            <a role="menuitem" href=glue::base() + "/">
                "All clusters"
            </a>
            {clusters
                .iter()
                .map(|name| {
                    view! {
                        <a role="menuitem" href=cluster_link(name, "")>
                            {name.clone()}
                        </a>
                    }
                })
                .collect_view()}
        </Menu>
    }
    .into_any()
}

#[component]
fn Liveness(cluster: Cluster) -> impl IntoView {
    let state = move || {
        let sources = cluster.pools.sources.read();
        let any_stale =
            [Feed::Pools, Feed::Nodes, Feed::Pods].iter().any(|feed| feed.is_stale(&sources));
        let (tone, text) = match (cluster.pools.link.get(), &sources.pools) {
            (Link::Lost(_), _) => (Tone::Warning, "Stale"),
            (_, Source::Loading) => (Tone::Waiting, "Connecting"),
            (_, Source::Missing { .. }) => (Tone::Danger, "No data"),
            _ if any_stale => (Tone::Warning, "Stale"),
            _ => (Tone::Good, "Live"),
        };
        view! { <Badge tone text /> }
    };
    let view_only = |reason| {
        view! {
            <span class="tag" title=reason>
                {icon(icons::LuLock)}
                "View only"
            </span>
        }
    };
    let denial = Memo::new(move |_| cluster.info.read().view_only());
    view! {
        {move || denial.get().map(view_only)}
        <span class="liveness">{state}</span>
    }
}

#[component]
fn Themes() -> impl IntoView {
    let choice = |(label, theme): (&'static str, Option<&'static str>)| {
        let run = move |()| {
            glue::store("pooldeck:theme", theme);
            glue::apply_theme();
        };
        view! { <Action role="menuitem" label run /> }
    };
    view! {
        <Menu label="Theme" face=icon(icons::LuSunMoon)>
            {[("Follow the system", None), ("Light", Some("light")), ("Dark", Some("dark"))]
                .map(choice)
                .into_iter()
                .collect_view()}
        </Menu>
    }
}
