//! The page of one pool.

mod activity;
mod activity_row;
mod configuration;
mod finding;
mod overview;
mod rollout;
mod schedule;
mod usage;
mod workloads;

use super::{History, Nodes};
use crate::{
    components::{
        Feed, GitStatus, PoolAction, PoolDrift, PoolMenu, Proposals, StatusCard, marks,
        tasks::task_notices, when_known,
    },
    state::{Cluster, PoolId},
    ui::{Badge, CodeBlock, Empty, PageTitle},
};
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use pooldeck_shared::{
    api::{Health, PoolDetail, PoolRow},
    model::Ability,
    withheld::WITHHELD,
};
use std::{mem::discriminant, sync::Arc};

type Detail = Memo<Arc<PoolDetail>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tab {
    Overview,
    /// With the filter that it opens with.
    Activity(&'static str),
    Nodes,
    Workloads,
    Usage,
    Configuration,
    Manifest,
}

/// Each tab, with its title and its path within the pool.
const TABS: [(Tab, &str, &str); 7] = [
    (Tab::Overview, "Overview", ""),
    (Tab::Activity("all"), "Activity", "/activity"),
    (Tab::Nodes, "Nodes", "/nodes"),
    (Tab::Workloads, "Workloads", "/workloads"),
    (Tab::Usage, "Usage", "/usage"),
    (Tab::Configuration, "Configuration", "/configuration"),
    (Tab::Manifest, "Manifest", "/manifest"),
];

impl Tab {
    fn from_url(segment: &str) -> Self {
        let named = TABS.iter().find(|(.., path)| path.trim_start_matches('/') == segment);
        match segment {
            "history" => Self::Activity("changes"),
            "events" => Self::Activity("events"),
            _ => named.map_or(Self::Overview, |(tab, ..)| *tab),
        }
    }
}

/// Why the user may not change this pool.
fn edit_denial(row: Memo<Arc<PoolRow>>) -> Signal<Option<String>> {
    Cluster::get().pool_denial(Ability::Edit, &PoolId::of(&row.read_untracked().pool))
}

#[component]
pub fn PoolPage(pool: PoolId) -> impl IntoView {
    let cluster = Cluster::get();
    let title = pool.name.clone();
    let live = cluster.watch_pool(&pool);
    let latest = live.only();
    let uid = Memo::new(move |_| latest.read().as_ref().map(|detail| detail.row.pool.uid.clone()));
    let git = GitStatus::follow(pool.clone());
    let page = move |_| {
        let first = latest.get_untracked()?;
        // The last detail stays while a deleted pool's page is taken down.
        let detail = Memo::new(move |last| latest.get().or(last.cloned()).unwrap_or(first.clone()));
        Some(view! { <Existing detail git /> })
    };
    let params = use_params_map();
    let pool = StoredValue::new(pool);
    let gone = move || {
        let tab = Tab::from_url(&params.read().get("tab").unwrap_or_default());
        let is_history = matches!(tab, Tab::Activity(_));
        let history = is_history.then(|| view! { <History pool=Some(pool.get_value()) /> });
        view! {
            <Empty title="This pool does not exist, or has been deleted">
                <p>
                    <a href=cluster.link("")>"All pools"</a>
                    " · "
                    <a href=cluster.pool_link(&pool.read_value(), "/history")>"History"</a>
                </p>
            </Empty>
            {move || git.drift_tone().is_none().then(|| view! { <PoolDrift git /> })}
            <Proposals git />
            {history}
        }
    };
    let content = move || {
        view! {
            <For each=move || uid.get() key=String::clone children=page />
            {move || uid.read().is_none().then(gone)}
        }
    };
    view! {
        {move || uid.read().is_none().then(|| view! { <PageTitle title=title.clone() /> })}
        {when_known(live, Feed::Pools, content)}
    }
}

#[component]
fn Existing(detail: Detail, git: GitStatus) -> impl IntoView {
    let cluster = Cluster::get();
    let params = use_params_map();
    let row = Memo::new(move |_| cluster.with_incidents(Arc::new(detail.read().row.clone())));
    let pool = StoredValue::new(PoolId::of(&row.read_untracked().pool));
    let open_tab = Memo::new(move |_| Tab::from_url(&params.read().get("tab").unwrap_or_default()));
    let link = move |(tab, title, path): (Tab, &'static str, &str)| {
        let href = cluster.pool_link(&pool.read_value(), path);
        let current =
            move || (discriminant(&open_tab.get()) == discriminant(&tab)).then_some("page");
        view! {
            <a href=href data-noscroll="" aria-current=current>
                {title}
            </a>
        }
    };
    let manifest = Memo::new(move |_| detail.read().manifest.clone());
    let manifest_block = move || {
        let file = format!("{}.yaml", pool.read_value().name);
        // kubectl would write the stand-ins of hidden values.
        match manifest.get() {
            text if text.contains(WITHHELD) => {
                view! { <CodeBlock label="Manifest" text /> }.into_any()
            }
            text => view! { <CodeBlock label="Manifest" text file /> }.into_any(),
        }
    };
    let body = move |tab| match tab {
        Tab::Overview => view! { <overview::Overview detail row git /> }.into_any(),
        Tab::Nodes => view! { <Nodes pool=Some(pool.get_value()) /> }.into_any(),
        Tab::Workloads => view! { <workloads::Workloads detail /> }.into_any(),
        Tab::Usage => view! { <usage::SizeAndUse pool=pool.get_value() /> }.into_any(),
        Tab::Activity(usual) => view! { <activity::ActivityList detail usual /> }.into_any(),
        Tab::Configuration => view! { <configuration::Configuration detail row /> }.into_any(),
        Tab::Manifest => manifest_block.into_any(),
    };
    let is_viewer = Memo::new(move |_| PoolAction::PreviewEdit.is_offered(cluster, &row.read()));
    let buttons = move || match is_viewer.get() {
        true => vec![PoolAction::PreviewEdit.button(row, None)],
        false => vec![PoolAction::Scale.button(row, None), PoolAction::Edit.button(row, None)],
    };
    let drift = Memo::new(move |_| git.drift_tone());
    // Green is a promise, which the next sync may break.
    let shows_health = move || drift.get().is_none() || row.read().health != Health::Healthy;
    view! {
        <PageTitle title=pool
            .get_value()
            .name>
            {move || drift.get().map(|tone| view! { <Badge tone text="Differs from Git" /> })}
            <Show when=shows_health>
                <StatusCard row />
            </Show> <div class="tags">{move || marks(cluster, &row.read())}</div>
            <div class="buttons">{buttons} <PoolMenu row /></div>
        </PageTitle>
        {task_notices(move |task| task.pools.contains(&pool.read_value().key()))}
        <nav class="tabs" aria-label="Pool">
            {TABS.map(link).into_iter().collect_view()}
        </nav>
        <For each=move || [open_tab.get()] key=|tab| *tab children=body />
    }
}
