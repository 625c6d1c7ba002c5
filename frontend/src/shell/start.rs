//! The start page: the fleet, or the dashboard of the only cluster.

use super::{
    dock::Dock,
    freshness::Outdated,
    later::{Screen, later, proposed_pools},
    overlays::OpenDialog,
    sidebar::Sidebar,
};
use crate::{
    components::NoAccess,
    pages::FleetPage,
    state::{Fleet, cluster_link, session},
};
use leptos::{context::Provider, prelude::*};
use leptos_router::{NavigateOptions, hooks::use_navigate};

#[component]
pub fn Start() -> impl IntoView {
    match &session().clusters[..] {
        [] => outside_clusters(NoAccess().into_any()),
        [only] => outside_clusters(go_to(cluster_link(only, ""))),
        all => {
            let fleet = Fleet::open(all);
            frame(Some(fleet), fleet_page(fleet))
        }
    }
}

/// The frame of a page that is about no single cluster.
pub fn outside_clusters(content: AnyView) -> AnyView {
    frame(None, content)
}

fn frame(fleet: Option<Fleet>, content: AnyView) -> AnyView {
    view! {
        <Sidebar cluster=None fleet />
        <main id="content" tabindex="-1">
            {content}
        </main>
        <Dock>
            <div role="status">
                <Outdated />
            </div>
        </Dock>
    }
    .into_any()
}

pub fn go_to(path: String) -> AnyView {
    let navigate = use_navigate();
    Effect::new(move || {
        navigate(&path, NavigateOptions { resolve: false, replace: true, ..Default::default() });
    });
    ().into_any()
}

fn fleet_page(fleet: Fleet) -> AnyView {
    let dialog_of = |cluster| {
        view! {
            <Provider value=cluster>
                <OpenDialog />
            </Provider>
        }
    };
    view! {
        <FleetPage
            fleet
            last_week=|fleet| later(Screen::LastWeek(fleet))
            capacity=|fleet| later(Screen::FleetCapacity(fleet))
            proposed=proposed_pools
        />
        {fleet.clusters().into_iter().map(dialog_of).collect_view()}
    }
    .into_any()
}
