//! The changes made through Pooldeck, as the page shows them.

mod config_maps;
mod import;
mod mark;
mod merge;
mod page;

pub use import::NotImported;
pub use page::Page;

use super::{
    Address, ChangeError, Engine, Result,
    entry::{Intent, NodesIntent},
    journal,
};
use crate::{
    auth::Actor,
    database::{CHANGES_KEPT, DatabaseError},
};
use pooldeck_shared::api::{Change, History};
use std::sync::Arc;

/// A few for each pool, so that a deleted pool is not crowded out by a busy one.
const CHANGES_OF_EACH_POOL: usize = 5;

impl Engine {
    /// Newest first: a page, or else one pool's last changes or the last few of each. The warnings
    /// say what may be missing.
    pub async fn history(
        self: &Arc<Self>,
        actor: &Actor,
        pool: Option<&Address>,
        page: Option<&Page>,
    ) -> Result<History> {
        let cluster = &actor.cluster;
        let cluster_id = self.cluster_id(cluster).await;
        self.settle_briefly(cluster).await;
        let recorded = self.recorded(actor, &cluster_id, pool, page).await;
        let mut history = recorded.map_err(|source| ChangeError::History {
            explanation: self.database.explain(&source),
            source,
        })?;
        let mut warnings = Vec::from_iter(self.import_warning(cluster));
        warnings.extend(self.unsettled(actor, &cluster_id, pool).await);
        let trouble = self.database.trouble();
        warnings.extend(trouble.map(|why| format!("Recent changes may be missing. {why}")));
        let visible = history.changes.into_iter().filter(|change| page::is_visible(actor, change));
        history.changes = visible.map(|change| as_seen_by(actor, change)).collect();
        history.warnings = warnings;
        Ok(history)
    }

    async fn recorded(
        &self,
        actor: &Actor,
        cluster_id: &str,
        pool: Option<&Address>,
        page: Option<&Page>,
    ) -> Result<History, DatabaseError> {
        if let Some(page) = page {
            return self.page(actor, cluster_id, pool, page).await;
        }
        let rows = match pool {
            Some(pool) => {
                self.database.history_of_pool(cluster_id, &pool.key(), CHANGES_KEPT).await
            }
            None => self.database.history_of_cluster(cluster_id, CHANGES_OF_EACH_POOL).await,
        };
        Ok(History {
            changes: rows?.into_iter().map(|row| row.change).collect(),
            warnings: Vec::new(),
            next: None,
        })
    }

    /// A warning for each write that has been sent and may yet turn out to have landed.
    async fn unsettled(
        &self,
        actor: &Actor,
        cluster_id: &str,
        pool: Option<&Address>,
    ) -> Vec<String> {
        let open = self.database.open_entries(cluster_id).await.map(journal::parse);
        let mut warnings = Vec::new();
        for entry in open.iter().flatten() {
            let mut pools: Vec<&Address> = match &entry.intent {
                Intent::Pool(intent) => vec![&intent.address],
                Intent::Cwic(intent) => vec![&intent.address],
                Intent::Nodes(NodesIntent { targets, .. }) | Intent::Chore { targets } => {
                    targets.iter().flat_map(|target| &target.pool).collect()
                }
            };
            pools.retain(|each| {
                actor.visibility.pools.includes(each.namespace.as_deref(), &each.name)
            });
            let Some(concerned) = pools.iter().find(|each| pool.is_none_or(|pool| pool == **each))
            else {
                continue;
            };
            warnings.push(format!(
                "{} sent a change to {} ({}), and its outcome is not known yet. It appears here \
                 if it was made.",
                entry.note.user.as_deref().unwrap_or_default(),
                concerned.name,
                entry.note.action.map_or("", |action| action.name()),
            ));
        }
        warnings
    }
}

fn as_seen_by(actor: &Actor, mut change: Change) -> Change {
    if actor.visibility.hides_pods() {
        change = change.without_free_text();
    }
    if !actor.visibility.nodes {
        hide_node_names(&mut change);
    }
    change
}

/// Only an action on Nodes and a run of `cwic` have no manifest.
fn hide_node_names(change: &mut Change) {
    let is_about_the_pool = change.before.is_some()
        || change.after.is_some()
        || change.summary.iter().all(|line| line.starts_with("cwic nodepool "));
    if !is_about_the_pool {
        change.summary = vec!["Nodes that you may not list".into()];
    }
}
