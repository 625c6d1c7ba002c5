//! Kueue's queues. They are read when someone looks, as that person, and never watched.

use super::{Cluster, objects::gpus_of_template};
use crate::k8s::{Call, CallError, Collection, Impersonation};
use pooldeck_shared::model::queues::{GROUP, Queues, Waiting};
use serde_json::Value;

impl Cluster {
    /// Such as `kueue.x-k8s.io/v1beta2`. The fields that we read are the same in each version.
    pub(super) async fn kueue_version(&self) -> Result<Option<String>, CallError> {
        let group = self.connection.json::<Value>(&Call::document(&format!("/apis/{GROUP}"))).await;
        let Some(group) = unless_absent(group)? else { return Ok(None) };
        let version = group["preferredVersion"]["version"].as_str();
        let is_plain = |version: &&str| version.chars().all(|each| each.is_ascii_alphanumeric());
        Ok(version.filter(is_plain).map(|version| format!("{GROUP}/{version}")))
    }

    pub async fn queues(&self, as_user: Option<&Impersonation>) -> Result<Queues, CallError> {
        let Some(version) = self.kueue_version().await? else { return Ok(Queues::default()) };
        let [workloads, queues] =
            ["workloads", "localqueues"].map(|plural| Collection::new(&version, plural, None));
        let waiting = |workload: Value| Waiting::of(&workload, gpus_of_template);
        let (workloads, queues) = tokio::join!(
            self.connection.list(&workloads, as_user, waiting),
            self.connection.list(&queues, as_user, |queue: Value| queue),
        );
        let Some(workloads) = unless_absent(workloads)? else { return Ok(Queues::default()) };
        let queues = unless_absent(queues)?.map(|listed| listed.items).unwrap_or_default();
        Ok(Queues::of(&queues, workloads.items.into_iter().flatten().collect()))
    }
}

/// `None` for what is not installed, or is forbidden.
fn unless_absent<T>(answer: Result<T, CallError>) -> Result<Option<T>, CallError> {
    match answer {
        Err(error) if matches!(error.code(), Some(403 | 404)) => Ok(None),
        answer => answer.map(Some),
    }
}
