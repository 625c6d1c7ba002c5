//! Brings the history of an earlier release from its ConfigMaps into the database.
//!
//! Each change is imported once. A ConfigMap goes by a context's name, which can be pointed
//! elsewhere, so a change that the database has for any cluster is never given to another.

use super::{config_maps::ConfigMap, merge::not_among};
use crate::{changes::Engine, cluster::Cluster, database::DatabaseError, k8s::CallError};
use pooldeck_shared::model::pool::pool_key;

/// What of a cluster's ConfigMaps is not in the database.
pub enum NotImported {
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

impl Engine {
    pub(in crate::changes) async fn import_history(&self, cluster: &Cluster) {
        let (Some(home), Some(namespace)) = (self.clusters.first(), &self.settings.namespace)
        else {
            return;
        };
        let name = cluster.name();
        let missing = match self.import_all(home, namespace, cluster).await {
            Ok(unreadable) => {
                (!unreadable.is_empty()).then_some(NotImported::Unreadable(unreadable))
            }
            // Credentials that may not list ConfigMaps have never kept a history in them.
            Err(ImportError::Cluster(error)) if error.code() == Some(403) => None,
            Err(error) => {
                if !self.import_has_failed(cluster) {
                    tracing::warn!(cluster = name, "the ConfigMaps cannot be imported: {error}");
                }
                Some(NotImported::Failed)
            }
        };
        let mut not_imported = self.not_imported.lock();
        not_imported.remove(name);
        not_imported.extend(missing.map(|missing| (name.into(), missing)));
    }

    pub(in crate::changes) fn import_has_failed(&self, cluster: &Cluster) -> bool {
        matches!(self.not_imported.lock().get(cluster.name()), Some(NotImported::Failed))
    }

    /// Everyone who reads the history sees it, so it quotes nothing that the API server said.
    pub(super) fn import_warning(&self, cluster: &Cluster) -> Option<String> {
        Some(match self.not_imported.lock().get(cluster.name())? {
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
        cluster: &Cluster,
    ) -> Result<Vec<String>, ImportError> {
        let maps = ConfigMap::list(home, namespace, cluster.name()).await?;
        let mut unreadable = Vec::new();
        if maps.is_empty() {
            return Ok(unreadable);
        }
        let cluster_id = self.cluster_id(cluster).await;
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
