//! What can be done to a pool, for menus, buttons and the palette alike.

use crate::{
    api, glue,
    state::{Ask, Cluster, Modal, PoolId},
    ui::{Action, Menu, icon, icons},
    url::{go, with_query},
};
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::{
    api::{Manifest, PoolRow},
    model::{Ability, Pool, protection_notice},
    withheld::WITHHELD,
};
use std::sync::Arc;

/// What choosing a menu item or a palette entry leads to.
#[derive(Clone)]
pub enum Intent {
    Go(String),
    Show(Modal),
    Download(PoolId),
}

impl Intent {
    pub fn carry_out(self, cluster: Option<Cluster>, go: Callback<String>) {
        match (self, cluster) {
            (Self::Go(path), _) => go.run(path),
            (Self::Show(modal), Some(cluster)) => cluster.show(modal),
            (Self::Download(pool), Some(cluster)) => download_manifest(cluster, pool),
            (_, None) => {}
        }
    }
}

pub fn download_manifest(cluster: Cluster, pool: PoolId) {
    spawn_local(async move {
        match api::get::<Manifest>(&cluster.pool_api(&pool, "/manifest")).await {
            Ok(manifest) if manifest.yaml.contains(WITHHELD) => {
                let why = format!(
                    "Some of its values are hidden from you, and applying such a file would overwrite \
                     them. For the whole manifest, run: kubectl get nodepool {} -o yaml",
                    pool.name
                );
                cluster.show(Modal::Problem(api::problem("The manifest was not downloaded", &why)));
            }
            Ok(manifest) => glue::download(&format!("{}.yaml", pool.name), &manifest.yaml),
            Err(problem) => cluster.show(Modal::Problem(problem)),
        }
    });
}

#[derive(Clone, Copy, PartialEq)]
pub enum PoolAction {
    Edit,
    Scale,
    Move,
    Duplicate,
    Download,
    Run,
    Delete,
    /// These two are for whoever may not make the change.
    PreviewEdit,
    PreviewDelete,
}

impl PoolAction {
    pub const ALL: [Self; 9] = [
        Self::Edit,
        Self::Scale,
        Self::Move,
        Self::PreviewEdit,
        Self::Duplicate,
        Self::Download,
        Self::Run,
        Self::Delete,
        Self::PreviewDelete,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Edit => "Edit",
            Self::Scale => "Scale",
            Self::Move => "Move Nodes here",
            Self::Duplicate => "Duplicate",
            Self::Download => "Download YAML",
            Self::Run => "Run on this pool",
            Self::Delete => "Delete",
            Self::PreviewEdit => "Preview a change",
            Self::PreviewDelete => "Preview deleting it",
        }
    }

    pub fn is_offered(self, cluster: Cluster, row: &PoolRow) -> bool {
        let is_denied = |action: Self| !row.pool.deleting && action.denial(cluster, row).is_some();
        match self {
            Self::PreviewEdit => is_denied(Self::Edit),
            Self::PreviewDelete => is_denied(Self::Delete),
            _ => true,
        }
    }

    pub fn denial(self, cluster: Cluster, row: &PoolRow) -> Option<String> {
        let Pool { name, namespace, deleting, .. } = &row.pool;
        let (info, pool) = (cluster.info.read(), PoolId::of(&row.pool));
        let may_propose = info.may_propose(Ability::Delete, namespace.as_deref(), name);
        match self {
            Self::Download | Self::Run | Self::PreviewEdit | Self::PreviewDelete => None,
            Self::Duplicate => cluster.create_denial(),
            _ if *deleting => Some("It is being deleted.".into()),
            Self::Delete if row.protected && !may_propose => Some(protection_notice(name)),
            Self::Delete => cluster.review_denial(Ability::Delete, &pool),
            Self::Edit | Self::Scale => cluster.review_denial(Ability::Edit, &pool),
            Self::Move => info.denial_on(Ability::Edit, namespace.as_deref(), name),
        }
    }

    pub fn intent(self, cluster: Cluster, row: &Arc<PoolRow>) -> Intent {
        let pool = PoolId::of(&row.pool);
        match self {
            Self::Edit | Self::PreviewEdit => Intent::Go(cluster.pool_link(&pool, "/edit")),
            Self::Scale => Intent::Show(Modal::Scale(row.clone())),
            Self::Move => Intent::Show(Modal::Move(row.clone(), None)),
            Self::Duplicate => {
                Intent::Go(pool.within(with_query(cluster.link("/new"), &[("from", &pool.name)])))
            }
            Self::Download => Intent::Download(pool),
            Self::Run => Intent::Go(with_query(cluster.link("/run"), &[("value", &pool.name)])),
            Self::Delete | Self::PreviewDelete => {
                Intent::Show(Modal::Change(Ask::Delete(row.clone())))
            }
        }
    }

    pub fn button(self, row: Memo<Arc<PoolRow>>, role: Option<&'static str>) -> AnyView {
        let cluster = Cluster::get();
        let go = go();
        let run = move |()| self.intent(cluster, &row.get()).carry_out(Some(cluster), go);
        let denial = Signal::derive(move || self.denial(cluster, &row.read()));
        let class = if self == Self::Delete { "danger" } else { "" };
        view! { <Action label=self.label() nostrip:role=role class run denial /> }.into_any()
    }
}

#[component]
pub fn PoolMenu(row: Memo<Arc<PoolRow>>) -> impl IntoView {
    let label = format!("Actions for {}", row.read_untracked().pool.name);
    let cluster = Cluster::get();
    let item = move |action: PoolAction| {
        let is_offered = Memo::new(move |_| action.is_offered(cluster, &row.read()));
        move || is_offered.get().then(|| action.button(row, Some("menuitem")))
    };
    view! {
        <Menu label face=icon(icons::LuEllipsisVertical)>
            {PoolAction::ALL.into_iter().map(item).collect_view()}
        </Menu>
    }
}
