//! Someone who writes straight to a cluster, and what they may be told.

use super::{Access, Actor};
use crate::{
    cluster::{Cluster, Places, Scope, Visibility},
    k8s::{Collection, Mode},
};
use pooldeck_shared::{model::Host, text::Text};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{collections::BTreeSet, sync::Arc, time::Duration};

/// The runs of any further namespace go unnamed.
const MOST_NAMESPACES: usize = 16;
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// As the API server names them in an admission request.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Requester {
    pub username: String,
    uid: Value,
    groups: Value,
    extra: Value,
}

impl Requester {
    /// Without an answer they may not.
    async fn may_list_pods(&self, cluster: &Cluster, namespace: Option<&str>) -> bool {
        let version = "authorization.k8s.io/v1";
        let Self { username, uid, groups, extra } = self;
        let question = json!({ "verb": "list", "resource": "pods", "namespace": namespace });
        let spec = json!({
            "user": username, "uid": uid, "groups": groups, "extra": extra,
            "resourceAttributes": question,
        });
        let review = json!({ "apiVersion": version, "kind": "SubjectAccessReview", "spec": spec });
        let call =
            Collection::new(version, "subjectaccessreviews", None).create(&review, Mode::Write);
        let answer = cluster.connection.json::<Value>(&call.within(TIME_LIMIT)).await;
        answer.is_ok_and(|answer| answer["status"]["allowed"] == true)
    }
}

impl Access {
    /// For a review on their behalf of the pool that has these hosts. It can write nothing.
    pub async fn requester(
        &self,
        cluster: &Arc<Cluster>,
        who: &Requester,
        hosts: &[Host],
    ) -> Actor {
        let mut actor = self.own_actor(cluster);
        if who.may_list_pods(cluster, None).await {
            return actor;
        }
        let work = hosts.iter().flat_map(Host::pods).filter(|pod| pod.is_work());
        let namespaces = BTreeSet::from_iter(work.map(|pod| pod.namespace.clone()));
        let ask = async |name: Text| who.may_list_pods(cluster, Some(&name)).await.then_some(name);
        let answers =
            futures::future::join_all(namespaces.into_iter().take(MOST_NAMESPACES).map(ask));
        let namespaces = answers.await.into_iter().flatten().collect();
        let pods = Scope::Only(Places { namespaces, ..Places::default() });
        actor.visibility = Visibility {
            pools: Scope::Everywhere,
            workloads: pods.clone(),
            pods,
            nodes: false,
            events: false,
            daemon_sets: false,
            cluster_queues: false,
        };
        actor
    }
}
