//! Reads what the doctor looks at. The only requests that are not reads ask what is allowed.

use super::{Cluster, View, Visibility};
use crate::k8s::{CallError, Collection, Mode};
use pooldeck_shared::{
    api::Source,
    findings::doctor::{Cwic, Permission, Report, Survey},
    model::{Pool, queues},
};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

/// Long enough for CKS to bring a status up to date.
const BETWEEN_LOOKS: Duration = Duration::from_secs(3);
/// The first list of 50,000 Pods takes a while.
const LOADING_TIMEOUT: Duration = Duration::from_secs(120);

impl Cluster {
    /// Of what `visibility` lets through. The permissions are those of Pooldeck's own credentials.
    pub async fn examine(
        &self,
        visibility: &Visibility,
        permissions: &[Permission],
        cwic: Cwic,
    ) -> Result<Report, CallError> {
        let mut survey = Survey::default();
        let namespaced = self.is_namespaced().await;
        survey.has_crd = !matches!(namespaced, Err(CallError::NoCrd));
        if survey.has_crd {
            namespaced?;
        }
        survey.schema = Some(self.published_schema().await);
        survey.cwic = cwic;
        self.finish_loading().await;
        survey.permissions = self.answers(permissions).await?;
        let first = self.look(&mut survey, visibility).await?;
        if !first.needs_second_look() {
            return Ok(first);
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
        Ok(first.with_second_look(self.look(&mut survey, visibility).await?))
    }

    async fn finish_loading(&self) {
        let is_loaded = |view: &Arc<View>| {
            let sources = view.sources();
            [&sources.pools, &sources.nodes, &sources.pods]
                .iter()
                .all(|each| **each != Source::Loading)
        };
        let mut views = self.views.subscribe();
        let _ = tokio::time::timeout(LOADING_TIMEOUT, views.wait_for(is_loaded)).await;
        // It waits for the Namespaces, whose labels decide which Pods keep a Node active.
        self.uid().await;
    }

    async fn look(
        &self,
        survey: &mut Survey,
        visibility: &Visibility,
    ) -> Result<Report, CallError> {
        let pools = if survey.has_crd { self.whole_pools().await? } else { None };
        survey.pools = pools.map(|mut pools| {
            pools.retain(|object| {
                let pool = Pool::of(object);
                visibility.pools.includes(pool.namespace.as_deref(), &pool.name)
            });
            pools
        });
        let everything = self.view();
        let view = visibility.restrict(&everything);
        // The Nodes of a pool that is hidden from this user are not strays.
        let is_of_hidden_pool =
            |name: &str| everything.host(name).is_some_and(|(_, pool)| pool.is_some());
        let hosts = view
            .hosts()
            .filter(|(host, pool)| pool.is_some() || !is_of_hidden_pool(&host.node.name));
        let hosts = hosts.map(|(host, pool)| (host.clone(), pool.map(|pool| pool.uid.clone())));
        survey.hosts = view.sources().nodes.is_live().then(|| hosts.collect());
        survey.pods_known = view.pods_known();
        Ok(Report::of(survey, &view.context.catalog))
    }

    /// The view keeps only the fields that Pooldeck knows. `None` if they are forbidden.
    async fn whole_pools(&self) -> Result<Option<Vec<Value>>, CallError> {
        let home = self.view().home.clone();
        for namespace in [None].into_iter().chain(home.as_deref().map(Some)) {
            match self
                .connection
                .list(&Collection::pools(namespace), None, |pool: Value| pool)
                .await
            {
                Err(error) if error.code() == Some(403) => {}
                listed => return Ok(Some(listed?.items)),
            }
        }
        Ok(None)
    }

    async fn answers(
        &self,
        permissions: &[Permission],
    ) -> Result<Vec<(Permission, bool)>, CallError> {
        let has_kueue = self.kueue_version().await?.is_some();
        let wanted =
            permissions.iter().copied().filter(|each| has_kueue || each.group != queues::GROUP);
        let ask = async |permission| Ok((permission, self.is_allowed(permission).await?));
        futures::future::try_join_all(wanted.map(ask)).await
    }

    async fn is_allowed(&self, permission: Permission) -> Result<bool, CallError> {
        let Permission { verb, group, resource, .. } = permission;
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        // A tenant needs the pools of their own namespace only.
        let namespace = self.view().home.clone().filter(|_| resource == "nodepools");
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": { "resourceAttributes": {
                "verb": verb,
                "group": group,
                "resource": resource,
                "subresource": subresource,
                "namespace": namespace.unwrap_or_default(),
            } },
        });
        let reviews = Collection::new("authorization.k8s.io/v1", "selfsubjectaccessreviews", None);
        let answer: Value = self.connection.json(&reviews.create(&review, Mode::Write)).await?;
        Ok(answer["status"]["allowed"] == true)
    }
}
