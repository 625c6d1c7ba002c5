//! The history as the releases up to 2284f2b stored it: one ConfigMap for each pool, in Pooldeck's
//! namespace. They are only ever read.

use crate::{
    cluster::Cluster,
    database::stored,
    digest::digest,
    k8s::{CallError, Collection},
};
use pooldeck_shared::api::Change;
use serde::Deserialize;
use serde_json::Value;

const FORMAT: &str = "1";
const CLUSTER_LABEL: &str = "pooldeck.dev/history";

pub struct ConfigMap {
    pub name: String,
    /// Newest first. `None` if a person has changed it beyond reading.
    pub items: Option<Vec<Item>>,
}

#[derive(Deserialize)]
pub struct Item {
    #[serde(flatten, with = "stored")]
    pub change: Change,
    /// The first release writes none, and drops those that it finds.
    pub id: Option<String>,
}

impl ConfigMap {
    /// Those in `home` that were written for whichever cluster had this name then.
    pub async fn list(
        home: &Cluster,
        namespace: &str,
        cluster_name: &str,
    ) -> Result<Vec<Self>, CallError> {
        let labels = format!("{CLUSTER_LABEL}={}", digest(cluster_name));
        let maps = Collection::new("v1", "configmaps", Some(namespace)).with_labels(&labels);
        Ok(home.connection.list(&maps, None, Self::of).await?.items)
    }

    fn of(object: Value) -> Self {
        let data = &object["data"];
        let changes = data["changes"].as_str().filter(|_| data["version"] == FORMAT);
        Self {
            name: object["metadata"]["name"].as_str().unwrap_or_default().into(),
            items: changes.and_then(|changes| serde_json::from_str(changes).ok()),
        }
    }
}
