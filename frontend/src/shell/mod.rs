//! The frame around every page, and the routes.

mod account;
mod dock;
mod freshness;
mod later;
mod navigation;
mod notices;
mod overlays;
mod palette;
mod place;
mod shortcuts;
mod sidebar;
mod signed_out;
mod start;
mod starting;

use crate::{
    api,
    clock::Clock,
    glue,
    pages::{Dashboard, UPDATES},
    state::{Cluster, Fleet, PoolId, submit::Submissions},
    ui::{Empty, Loading, PageTitle},
    url::Query,
};
use dock::Dock;
use freshness::Freshness;
use later::{Screen, later, proposed_pools};
use leptos::prelude::*;
use leptos_router::{
    components::{Outlet, ParentRoute, Route, Router, Routes},
    hooks::use_params_map,
    params::ParamsMap,
    path,
};
use notices::Banner;
use overlays::OpenDialog;
use sidebar::Sidebar;
use std::sync::Arc;

#[component]
pub fn App() -> impl IntoView {
    Clock::start();
    if let Some(page) = signed_out::page_without_session() {
        return page;
    }
    let session = starting::fetch_session();
    let render = move || match session.get() {
        None => view! {
            <main>
                <Loading />
            </main>
        }
        .into_any(),
        Some(Err(problem)) => starting::not_started(&problem),
        Some(Ok(session)) => {
            api::sign_in::begin(&session);
            provide_context(Arc::new(session));
            Pages().into_any()
        }
    };
    render.into_any()
}

#[component]
fn Pages() -> impl IntoView {
    Submissions::provide();
    let missing = || {
        view! {
            <main>
                <PageTitle title="Not found" />
                <Empty title="There is no such page">
                    <a href=glue::base() + "/">"Go to the dashboard"</a>
                </Empty>
            </main>
        }
    };
    view! {
        <Router base=glue::base()>
            <Routes fallback=missing>
                <Route path=path!("") view=start::Start />
                <Route
                    path=path!("tokens")
                    view=|| start::outside_clusters(later(Screen::Tokens))
                />
                <Route
                    path=path!("usage/:tab?")
                    view=|| start::outside_clusters(later(Screen::Usage))
                />
                <Route path=path!("inbox") view=|| start::outside_clusters(later(Screen::Inbox)) />
                <Route
                    path=path!("inbox/:id")
                    view=|| start::outside_clusters(
                        per_param("id", |id| later(Screen::InboxItem(id))),
                    )
                />
                <ParentRoute
                    path=path!("c/:cluster")
                    view=|| per_param("cluster", |name| view! { <InCluster name /> })
                >
                    <Route path=path!("") view=|| view! { <Dashboard proposed=proposed_pools /> } />
                    <Route path=path!("new") view=|| later(Screen::Editor(None)) />
                    <Route
                        path=path!("pools/:name/edit")
                        view=|| per_pool(|pool| later(Screen::Editor(Some(pool))))
                    />
                    <Route
                        path=path!("pools/:name/:tab?")
                        view=|| per_pool(|pool| later(Screen::Pool(pool)))
                    />
                    <Route path=path!("nodes") view=|| later(Screen::Nodes) />
                    <Route
                        path=path!("nodes/:name")
                        view=|| per_param("name", |name| later(Screen::Node(name)))
                    />
                    <Route path=path!("workloads") view=|| later(Screen::Workloads) />
                    <Route path=path!("workloads/run") view=|| later(Screen::Run) />
                    <Route path=path!("workloads/waiting") view=|| later(Screen::Waiting) />
                    <Route path=path!("capacity") view=|| later(Screen::Capacity) />
                    <Route path=path!("usage/:tab?") view=|| later(Screen::Usage) />
                    <Route path=path!("reliability") view=|| later(Screen::Reliability) />
                    <Route
                        path=path!("updates")
                        view=|| start::go_to(Cluster::get().link(UPDATES))
                    />
                    <Route path=path!("tasks") view=|| later(Screen::Tasks) />
                    <Route
                        path=path!("tasks/:id")
                        view=|| per_param("id", |id| later(Screen::Task(id)))
                    />
                    <Route path=path!("run") view=|| later(Screen::PodSpec) />
                    <Route path=path!("fuzzball") view=|| later(Screen::Fuzzball) />
                    <Route path=path!("owners") view=|| later(Screen::Owners) />
                    <Route path=path!("doctor") view=|| later(Screen::Doctor) />
                    <Route path=path!("review") view=|| later(Screen::LinkedChange) />
                    <Route path=path!("guard") view=|| later(Screen::Guard) />
                    <Route
                        path=path!("blocked/:id")
                        view=|| per_param("id", |id| later(Screen::Blocked(id)))
                    />
                    <Route path=path!("history") view=|| later(Screen::History) />
                </ParentRoute>
            </Routes>
        </Router>
    }
}

/// Builds `page` anew for each value of `key`, so that nothing of one pool or cluster is left on
/// another's page.
fn per_value<K, V>(
    key: impl Fn(&ParamsMap) -> Option<K> + Send + Sync + 'static,
    page: fn(K) -> V,
) -> AnyView
where
    K: Clone + Eq + std::hash::Hash + Send + Sync + 'static,
    V: IntoView + 'static,
{
    let params = use_params_map();
    let value =
        Memo::new(move |last: Option<&Option<K>>| key(&params.read()).or(last.cloned().flatten()));
    view! { <For each=move || value.get() key=K::clone children=page /> }.into_any()
}

fn per_param<V: IntoView + 'static>(name: &'static str, page: fn(String) -> V) -> AnyView {
    per_value(move |params| params.get(name), page)
}

fn per_pool<V: IntoView + 'static>(page: fn(PoolId) -> V) -> AnyView {
    let namespace = Query::new("namespace");
    let pool = move |params: &ParamsMap| {
        Some(PoolId { name: params.get("name")?, namespace: namespace.given() })
    };
    per_value(pool, page)
}

#[component]
fn InCluster(name: String) -> impl IntoView {
    let cluster = Cluster::open(name);
    provide_context(cluster);
    view! {
        <Sidebar cluster=Some(cluster) fleet=Some(Fleet::of(cluster)) />
        <main id="content" tabindex="-1">
            <Banner />
            <Outlet />
        </main>
        <Dock>
            <Freshness />
        </Dock>
        <OpenDialog />
    }
}
