//! Brings the history of an earlier release from its ConfigMaps into the database.
//!
//! Each change is imported once. A ConfigMap goes by a context's name, which can be pointed
//! elsewhere, so a change that the database has for any cluster is never given to another.

mod config_maps;
mod merge;

use crate::{
    cluster::Cluster,
    database::{Database, DatabaseError},
    k8s::CallError,
};
use config_maps::ConfigMap;
use merge::not_among;
use parking_lot::Mutex;
use pooldeck_shared::model::pool_key;
use std::{sync::Arc, time::Duration};

/// It imports at the start, and twice more: during an upgrade the old replicas are still writing.
pub const PAUSES: [Duration; 2] = [Duration::from_secs(60), Duration::from_secs(240)];
pub const AFTER_FAILURE: Duration = Duration::from_secs(30);

/// What of a cluster's ConfigMaps is not in the database.
enum NotImported {
    /// For now.
    Failed,
    /// These ConfigMaps.
    Unreadable(Vec<String>),
}

#[derive(Debug, thiserror::Error)]
enum ImportError {
    #[error(transparent)]
    Cluster(#[from] CallError),
    #[error("The database cannot be used. {0}")]
    Database(#[from] DatabaseError),
}

/// Of one cluster's history.
pub struct Import {
    cluster: Arc<Cluster>,
    /// The cluster that has the ConfigMaps, and their namespace.
    home: Option<(Arc<Cluster>, String)>,
    database: Arc<Database>,
    missing: Mutex<Option<NotImported>>,
}

impl Import {
    pub fn new(
        cluster: &Arc<Cluster>,
        home: Option<(Arc<Cluster>, String)>,
        database: &Arc<Database>,
    ) -> Self {
        let (cluster, database) = (cluster.clone(), database.clone());
        Self { cluster, home, database, missing: Mutex::default() }
    }

    pub async fn run(&self) {
        let Some((home, namespace)) = &self.home else { return };
        let name = self.cluster.name();
        let missing = match self.import_all(home, namespace).await {
            Ok(unreadable) => {
                (!unreadable.is_empty()).then_some(NotImported::Unreadable(unreadable))
            }
            // Credentials that may not list ConfigMaps have never kept a history in them.
            Err(ImportError::Cluster(error)) if error.code() == Some(403) => None,
            Err(error) => {
                if !self.has_failed() {
                    tracing::warn!(cluster = name, "the ConfigMaps cannot be imported: {error}");
                }
                Some(NotImported::Failed)
            }
        };
        *self.missing.lock() = missing;
    }

    pub fn has_failed(&self) -> bool {
        matches!(*self.missing.lock(), Some(NotImported::Failed))
    }

    /// Everyone who reads the history sees it, so it quotes nothing that the API server said.
    pub fn warning(&self) -> Option<String> {
        Some(match self.missing.lock().as_ref()? {
            NotImported::Failed => "Any changes that an earlier Pooldeck kept in ConfigMaps have \
                not been imported yet. Pooldeck keeps trying, and its log has the cause."
                .into(),
            NotImported::Unreadable(names) => format!(
                "An earlier Pooldeck's changes in these ConfigMaps cannot be read: {}. Repair or \
                 delete them, and restart Pooldeck.",
                names.join(", ")
            ),
        })
    }

    /// Gives the names of those that cannot be read.
    async fn import_all(
        &self,
        home: &Cluster,
        namespace: &str,
    ) -> Result<Vec<String>, ImportError> {
        let maps = ConfigMap::list(home, namespace, self.cluster.name()).await?;
        let mut unreadable = Vec::new();
        if maps.is_empty() {
            return Ok(unreadable);
        }
        let cluster_id = self.database.cluster_id(&self.cluster).await;
        let known_clusters = self.database.clusters_with_history().await?;
        for ConfigMap { name, items } in maps {
            let Some(items) = items else {
                unreadable.push(name);
                continue;
            };
            let times = items.iter().map(|item| item.change.at);
            let Some((first, last)) = times.clone().min().zip(times.max()) else { continue };
            let pool = pool_key(items[0].change.namespace.as_deref(), &items[0].change.pool);
            let mut known = Vec::new();
            for each in &known_clusters {
                known.extend(self.database.history_during(each, &pool, first..=last).await?);
            }
            let new = not_among(&items, known);
            if !new.is_empty() {
                self.database.add_history(&cluster_id, &new).await?;
                tracing::info!(pool, changes = new.len(), "imported the ConfigMap {name}");
            }
        }
        Ok(unreadable)
    }
}
