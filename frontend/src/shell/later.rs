//! Everything but the dashboard is in a second wasm file, so that the first rows need not wait for
//! it.
//!
//! The build moves there whatever only `render` reaches. Call such a screen directly, and it is in
//! the first file again.

use crate::{
    api, dialogs,
    pages::*,
    state::{
        Cluster, Fleet, Modal, PoolId,
        submit::{Part, Submission},
    },
    ui::{Loading, PageTitle, problem_notice},
};
use leptos::{prelude::*, task::spawn_local};
use std::sync::OnceLock;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

#[derive(Clone)]
pub enum Screen {
    Editor(Option<PoolId>),
    Pool(PoolId),
    Nodes,
    Node(String),
    Workloads,
    Run,
    Waiting,
    Capacity,
    FleetCapacity(Fleet),
    Usage,
    LastWeek(Fleet),
    ProposedPools(Cluster),
    Reliability,
    Tasks,
    Task(String),
    PodSpec,
    Fuzzball,
    Owners,
    Doctor,
    Guard,
    Tokens,
    Inbox,
    InboxItem(String),
    LinkedChange,
    Blocked(String),
    History,
    Dialog(Modal),
    Report(Submission, Part),
}

fn render(screen: Screen) -> AnyView {
    match screen {
        Screen::Editor(pool) => editor_page(pool),
        Screen::Pool(pool) => view! { <PoolPage pool /> }.into_any(),
        Screen::Nodes => view! {
            <PageTitle title="Nodes" />
            <Nodes pool=None />
        }
        .into_any(),
        Screen::Node(name) => view! { <NodePage name /> }.into_any(),
        Screen::Workloads => Workloads().into_any(),
        Screen::Run => RunPage().into_any(),
        Screen::Waiting => WaitingPage().into_any(),
        Screen::Capacity => Capacity().into_any(),
        Screen::FleetCapacity(fleet) => view! { <FleetCapacity fleet /> }.into_any(),
        Screen::Usage => Usage().into_any(),
        Screen::LastWeek(fleet) => view! { <LastWeek fleet /> }.into_any(),
        Screen::ProposedPools(cluster) => view! { <ProposedPools cluster /> }.into_any(),
        Screen::Reliability => Reliability().into_any(),
        Screen::Tasks => Tasks().into_any(),
        Screen::Task(id) => view! { <TaskPage id /> }.into_any(),
        Screen::PodSpec => PodSpecPage().into_any(),
        Screen::Fuzzball => Fuzzball().into_any(),
        Screen::Owners => Owners().into_any(),
        Screen::Doctor => Doctor().into_any(),
        Screen::Inbox => Inbox().into_any(),
        Screen::InboxItem(id) => view! { <InboxItemPage id /> }.into_any(),
        Screen::Tokens => Tokens().into_any(),
        Screen::LinkedChange => LinkedChange().into_any(),
        Screen::Guard => Guard().into_any(),
        Screen::Blocked(id) => view! { <BlockedPage id /> }.into_any(),
        Screen::History => view! {
            <PageTitle title="History" />
            <History pool=None />
        }
        .into_any(),
        Screen::Dialog(modal) => dialogs::render(modal),
        Screen::Report(submission, part) => {
            view! { <dialogs::Report submission part /> }.into_any()
        }
    }
}

type Render = fn(Screen) -> AnyView;

#[wasm_split(later, fallible)]
fn load() -> Result<Render, SplitLoaderError> {
    Ok(render)
}

pub fn later(screen: Screen) -> AnyView {
    static LOADED: OnceLock<Render> = OnceLock::new();
    if let Some(render) = LOADED.get() {
        return untrack(|| render(screen));
    }
    let settled = RwSignal::new(false);
    spawn_local(async move {
        let _ = load().await.map(|render| LOADED.set(render));
        settled.set(true);
    });
    let problem =
        api::problem("This part of Pooldeck did not load", "Reload the page. Drafts are kept.");
    let is_page = !matches!(screen, Screen::Dialog(_) | Screen::Report(..));
    let view = move || match (settled.get(), LOADED.get()) {
        (false, _) => is_page.then(Loading).into_any(),
        (true, Some(render)) => untrack(|| render(screen.clone())),
        (true, None) if matches!(screen, Screen::Dialog(_)) => dialogs::failure(&problem),
        (true, None) => problem_notice(&problem),
    };
    view.into_any()
}

/// Only a cluster with a repository loads anything for it.
pub fn proposed_pools(cluster: Cluster) -> AnyView {
    let has_repository = move || cluster.info.read().repository.is_some();
    view! { <Show when=has_repository>{later(Screen::ProposedPools(cluster))}</Show> }.into_any()
}
