//! The sidebar: cluster, navigation, liveness, theme and user. A narrow window has it at the top.

use super::{
    account::Account,
    navigation::Navigation,
    place::Place,
    shortcuts::{Overlay, Shortcuts},
};
use crate::{
    components::Feed,
    glue,
    state::{Cluster, Fleet, Link, session},
    ui::{Action, Badge, Menu, Tone, icon, icons},
};
use leptos::prelude::*;
use pooldeck_shared::api::Source;

const FLEET: &str = "All clusters";

/// `fleet` is the clusters that the page follows live.
#[component]
pub fn Sidebar(cluster: Option<Cluster>, fleet: Option<Fleet>) -> impl IntoView {
    let overlay = RwSignal::new(None);
    let skip = |event: leptos::ev::MouseEvent| {
        event.prevent_default();
        glue::focus("#content");
    };
    let simulated = session().demo.then(|| {
        view! {
            <p class="demo">
                {icon(icons::LuFlaskConical)} "Simulated cluster: nothing is real or costs money."
            </p>
        }
    });
    let place = Place::follow(cluster.map(|cluster| cluster.name()));
    let has_clusters = !session().clusters.is_empty();
    let navigation = has_clusters.then(|| {
        view! {
            <div class="picker">
                <Picker place />
            </div>
            <Navigation cluster fleet place />
        }
    });
    view! {
        <header>
            <button class="skip" on:click=skip>
                "Skip to content"
            </button>
            <div class="bar">
                <a class="brand" href=glue::base() + "/">
                    {icon(icons::LuLayers)}
                    <span>"Pooldeck"</span>
                </a>
                {navigation}
                {simulated}
                <div class="tools">
                    {cluster.map(|cluster| view! { <Liveness cluster /> })}
                    <button
                        class="quiet find"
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
fn Picker(place: Memo<Place>) -> impl IntoView {
    let picked = Memo::new(move |_| place.get().cluster.unwrap_or(FLEET.into()));
    let clusters = StoredValue::new(session().clusters.clone());
    if clusters.read_value().len() < 2 {
        return view! {
            <span class="cluster" title="Cluster">
                {picked}
            </span>
        }
        .into_any();
    }
    let item = move |cluster: Option<String>| {
        let title = cluster.clone().unwrap_or(FLEET.into());
        view! {
            <a role="menuitem" href=move || place.read().in_other(cluster.as_deref())>
                {title}
            </a>
        }
    };
    let menu = move || {
        let face =
            (view! { <span class="cluster">{picked.get()}</span> }, icon(icons::LuChevronsUpDown));
        view! {
            <Menu label=format!("Cluster: {}", picked.get()) face=face.into_any()>
                {item(None)}
                {clusters.get_value().into_iter().map(Some).map(item).collect_view()}
            </Menu>
        }
    };
    menu.into_any()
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
                <span>"View only"</span>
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
