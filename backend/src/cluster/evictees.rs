//! The Pods of Nodes that are being drained, with what an eviction has to know of them.

use super::{
    Cluster,
    objects::{Object, RawPod},
};
use crate::k8s::{CallError, Collection};
use pooldeck_shared::review::{Tenant, maintenance::Evictee};
use serde::Deserialize;
use serde_json::Value;

impl Cluster {
    /// From the API server's cache, which is enough: an eviction names the uid of the one Pod that
    /// was reviewed, and a Pod that is missed here is found in the next round.
    pub async fn evictees_on(&self, node: &str) -> Result<Vec<Evictee>, CallError> {
        let pods = Collection::unfinished_pods().with_fields(&format!("spec.nodeName={node}"));
        let evictee = |object: Value| {
            let raw = RawPod::deserialize(&object).map_err(CallError::NotJson)?;
            let (workload_id, needs) = (raw.workload_id(), raw.needs());
            Ok(Evictee::new(Tenant::new(raw.slim().into(), workload_id, needs), &object))
        };
        self.connection.list_cached(&pods, "0", evictee).await?.into_iter().collect()
    }
}
