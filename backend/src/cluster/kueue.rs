//! Kueue, which a cluster may have, or get later.

use super::{
    Cluster,
    objects::{KueueObject, Object, RawWorkload},
    store::{Feed, Store},
    watch::Watch,
};
use crate::{
    background::Loop,
    k8s::{Call, CallError, Collection, Impersonation},
};
use pooldeck_shared::model::queues::{GROUP, Queues, Quotas};
use serde_json::Value;
use std::{sync::Arc, time::Duration};

const LOOK_EVERY: Duration = Duration::from_secs(5);

impl Cluster {
    /// Such as `kueue.x-k8s.io/v1beta2`. The fields that we read are the same in each version.
    pub(super) async fn kueue_version(&self) -> Result<Option<String>, CallError> {
        let group = self.connection.json::<Value>(&Call::document(&format!("/apis/{GROUP}"))).await;
        let Some(group) = unless_absent(group)? else { return Ok(None) };
        let version = group["preferredVersion"]["version"].as_str();
        let is_plain = |version: &&str| version.chars().all(|each| each.is_ascii_alphanumeric());
        Ok(version.filter(is_plain).map(|version| format!("{GROUP}/{version}")))
    }

    /// Starts its watches once it is there.
    pub(super) fn look_for_kueue(self: &Arc<Self>) {
        let name = format!("Looking for Kueue in {}", self.name());
        let looking = Loop::new(name, self.clone(), |cluster| async move {
            // The other watches say what is wrong with the connection.
            let mut views = cluster.views.subscribe();
            let _ = views
                .wait_for(|view| view.sources().pools.is_live() || view.sources().nodes.is_live())
                .await;
            let trouble = match cluster.kueue_version().await {
                Ok(Some(version)) => {
                    cluster.watch_kueue(&version);
                    return None;
                }
                Ok(None) => None,
                Err(error) => Some(error.trouble()),
            };
            cluster.update(|store| store.report(Feed::Workloads, trouble));
            Some(LOOK_EVERY)
        });
        looking.spawn();
    }

    fn watch_kueue(self: &Arc<Self>, version: &str) {
        self.update(Store::expect_kueue);
        let all = |plural| Collection::new(version, plural, None);
        Watch::<RawWorkload>::start(self, Feed::Workloads, all("workloads"), Store::workloads);
        Watch::<KueueObject>::start(
            self,
            Feed::LocalQueues,
            all("localqueues"),
            Store::local_queues,
        );
        Watch::<KueueObject>::start(
            self,
            Feed::ClusterQueues,
            all("clusterqueues"),
            Store::cluster_queues,
        );
        Watch::<KueueObject>::start(self, Feed::Flavors, all("resourceflavors"), Store::flavors);
    }

    pub fn has_kueue(&self) -> bool {
        self.store.lock().has_kueue
    }

    pub fn quotas(&self) -> Quotas {
        self.store.lock().unplaced.quotas.clone()
    }

    /// Read now, as that user.
    pub async fn queues(&self, as_user: Option<&Impersonation>) -> Result<Queues, CallError> {
        let Some(version) = self.kueue_version().await? else { return Ok(Queues::default()) };
        let [workloads, queues] =
            ["workloads", "localqueues"].map(|plural| Collection::new(&version, plural, None));
        let (workloads, queues) = tokio::join!(
            self.connection.list(&workloads, as_user, RawWorkload::slim),
            self.connection.list(&queues, as_user, |queue: Value| queue),
        );
        let Some(workloads) = unless_absent(workloads)? else { return Ok(Queues::default()) };
        let queues = unless_absent(queues)?.map(|listed| listed.items).unwrap_or_default();
        Ok(Queues::of(&queues, workloads.items))
    }
}

/// `None` for what is not installed, or is forbidden.
fn unless_absent<T>(answer: Result<T, CallError>) -> Result<Option<T>, CallError> {
    match answer {
        Err(error) if matches!(error.code(), Some(403 | 404)) => Ok(None),
        answer => answer.map(Some),
    }
}
