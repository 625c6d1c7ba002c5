//! Asks Kubernetes what a user may do, as `kubectl auth can-i` does, and remembers it briefly.
//!
//! The questions are asked once for each user, however many pages and streams they have open.

use super::{
    rights::{self, Rights},
    rules::{Permission, Rules},
};
use crate::{
    cluster::{Cluster, Places, Scope, Visibility},
    k8s::{CallError, Collection, Impersonation, Mode},
    memo::Memo,
};
use futures::{StreamExt, TryStreamExt};
use pooldeck_shared::{cks, model::queues, text::Text, time::Seconds};
use serde_json::{Value, json};
use std::{collections::BTreeSet, sync::Arc, time::Duration};

/// How long a permission that was withdrawn can still work for reading.
const REMEMBERED: Seconds = 10;
/// Where rules cannot be listed, each pool takes questions of its own, so a no is kept longer.
const BLIND_REFUSAL_REMEMBERED: Seconds = 60;
/// With many namespaces, a user's rules are listed no faster than this.
const NAMESPACES_A_SECOND: usize = 5;
const NAMESPACES_AT_ONCE: usize = 8;
const TIME_LIMIT: Duration = Duration::from_secs(3);
const AUTHORIZATION: &str = "authorization.k8s.io/v1";
/// Rules are listed for a namespace. None can have this name, so only the cluster's apply.
const NO_NAMESPACE: &str = "pooldeck.cluster-wide";

const LIST_POOLS: Permission = Permission("list", cks::GROUP, "nodepools");
const LIST_PODS: Permission = Permission("list", "", "pods");
const LIST_EVENTS: Permission = Permission("list", "", "events");
const LIST_WORKLOADS: Permission = Permission("list", queues::GROUP, "workloads");
const LIST_CLUSTER_QUEUES: Permission = Permission("list", queues::GROUP, "clusterqueues");
const LIST_DAEMON_SETS: Permission = Permission("list", "apps", "daemonsets");

#[derive(Default)]
pub struct ReviewCache {
    rights: Memo<Arc<Rights>>,
    rules: Memo<Arc<Rules>>,
    blind_answers: Memo<bool>,
}

/// Reviews for `user`, or for Pooldeck's own credentials.
pub struct Reviewer<'a> {
    pub cluster: &'a Cluster,
    pub cache: &'a ReviewCache,
    pub user: Option<&'a Impersonation>,
}

/// A permission, and where it is asked for.
#[derive(Clone, Copy, Debug)]
struct Question<'a> {
    permission: Permission,
    namespace: Option<&'a str>,
    name: Option<&'a str>,
}

impl Reviewer<'_> {
    pub async fn rights(&self) -> Result<Arc<Rights>, CallError> {
        let key = format!("{:?}", self.user);
        let review = async {
            let rights = match Box::pin(self.review()).await {
                // Kubernetes judges each write anyway, so these only decide about buttons.
                Err(_) if self.user.is_none() => self.cache.rights.last(&key).unwrap_or_default(),
                rights => Arc::new(rights?),
            };
            Ok((rights, REMEMBERED))
        };
        self.cache.rights.get(key.clone(), || self.cluster.now(), review).await
    }

    async fn review(&self) -> Result<Rights, CallError> {
        let for_writes = rights::FOR_WRITES.map(async |permission| {
            Ok::<_, CallError>((permission, self.scope(permission).await?))
        });
        let for_writes = futures::future::try_join_all(for_writes);
        if self.user.is_none() {
            return Ok(Rights::new(for_writes.await?));
        }
        let (scopes, listed, pods, events, daemon_sets) = tokio::try_join!(
            for_writes,
            self.scope(LIST_POOLS),
            self.scope(LIST_PODS),
            self.holds_everywhere(LIST_EVENTS),
            self.holds_everywhere(LIST_DAEMON_SETS),
        )?;
        let mut rights = Rights::new(scopes);
        let pools = listed.with(rights.scope(rights::GET_POOLS));
        let nodes = *rights.scope(rights::LIST_NODES) == Scope::Everywhere;
        // A Node's events are in no pool's namespace, and a part must not pass for the whole.
        let events = events || (!nodes && self.may_list_events_of(&pools).await?);
        let (workloads, cluster_queues) = match self.cluster.has_kueue() {
            true => tokio::try_join!(
                self.scope(LIST_WORKLOADS),
                self.holds_everywhere(LIST_CLUSTER_QUEUES)
            )?,
            // There is nothing to hide, and whoever sees all else still sees all.
            false if pods == Scope::Everywhere => (Scope::Everywhere, true),
            false => (Scope::Only(Places::default()), false),
        };
        rights.visibility =
            Visibility { pools, pods, nodes, events, daemon_sets, workloads, cluster_queues };
        rights.is_unlisted = self.user.is_some_and(|user| user.own_name.is_some());
        Ok(rights)
    }

    async fn may_list_events_of(&self, pools: &Scope) -> Result<bool, CallError> {
        let Some(namespaces) = pools.namespaces().filter(|all| !all.is_empty()) else {
            return Ok(false);
        };
        for namespace in namespaces {
            let question =
                Question { permission: LIST_EVENTS, namespace: Some(namespace), name: None };
            if !self.ask(question).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn holds_everywhere(&self, permission: Permission) -> Result<bool, CallError> {
        self.ask(Question { permission, namespace: None, name: None }).await
    }

    /// Everywhere that the permission holds.
    async fn scope(&self, permission: Permission) -> Result<Scope, CallError> {
        if self.holds_everywhere(permission).await? {
            return Ok(Scope::Everywhere);
        }
        let namespaces: Vec<Option<Text>> = match permission {
            LIST_PODS | LIST_WORKLOADS => {
                self.cluster.pod_namespaces().await.into_iter().map(Some).collect()
            }
            Permission(.., "nodepools") => self.cluster.places_for_pools().await,
            _ => vec![None],
        };
        // At least as long as one round of questions takes.
        let rules_hold = (namespaces.len() / NAMESPACES_A_SECOND).max(2) as Seconds;
        let look = |namespace| self.places_in(namespace, permission, rules_hold);
        let found = futures::stream::iter(namespaces).map(look);
        let found: Vec<Places> = found.buffer_unordered(NAMESPACES_AT_ONCE).try_collect().await?;
        Ok(Scope::Only(found.into_iter().fold(Places::default(), Places::with)))
    }

    async fn places_in(
        &self,
        namespace: Option<Text>,
        permission: Permission,
        rules_hold: Seconds,
    ) -> Result<Places, CallError> {
        let mut places = Places::default();
        let rules = self.rules(namespace.as_deref(), rules_hold).await?;
        let whole = Question { permission, namespace: namespace.as_deref(), name: None };
        if let Some(namespace) = &namespace
            && rules.may_allow(permission)
            && self.ask_beside(&rules, whole).await?
        {
            places.namespaces.insert(namespace.clone());
            return Ok(places);
        }
        for name in self.names_to_ask_about(whole, &rules) {
            if self.ask_beside(&rules, Question { name: Some(&name), ..whole }).await? {
                places.names.insert((namespace.clone(), name));
            }
        }
        Ok(places)
    }

    fn names_to_ask_about(&self, whole: Question, rules: &Rules) -> BTreeSet<Text> {
        let listed = rules.names(whole.permission).into_iter().map(Text::from);
        match whole.permission {
            // Kubernetes judges a create before it knows the name.
            Permission("create", ..) | LIST_PODS | LIST_WORKLOADS | rights::LIST_NODES => {
                BTreeSet::new()
            }
            Permission("get" | "patch" | "delete", _, "nodepools") if rules.incomplete => {
                let view = self.cluster.view();
                let pools = view.pools.values().map(|known| known.pool());
                let here = pools.filter(|pool| pool.namespace.as_deref() == whole.namespace);
                here.map(|pool| pool.name.as_str().into()).chain(listed).collect()
            }
            _ => listed.collect(),
        }
    }

    async fn rules(&self, namespace: Option<&str>, hold: Seconds) -> Result<Arc<Rules>, CallError> {
        let list = async {
            let spec = json!({ "namespace": namespace.unwrap_or(NO_NAMESPACE) });
            let rules = match self.review_of("SelfSubjectRulesReview", spec, self.user).await {
                Ok(status) => serde_json::from_value(status).unwrap_or(Rules::UNKNOWN),
                Err(error) if error.is_outage() => return Err(error),
                // Pooldeck may not be allowed to impersonate this user, who can read all the same.
                Err(_) => Rules::UNKNOWN,
            };
            Ok((Arc::new(rules), hold))
        };
        let key = format!("{:?}", (self.user, namespace));
        self.cache.rules.get(key, || self.cluster.now(), list).await
    }

    async fn ask_beside(&self, rules: &Rules, question: Question<'_>) -> Result<bool, CallError> {
        if !rules.incomplete {
            return self.ask(question).await;
        }
        let ask = async {
            let allowed = self.ask(question).await?;
            Ok((allowed, if allowed { 0 } else { BLIND_REFUSAL_REMEMBERED }))
        };
        let key = format!("{:?}", (self.user, question));
        self.cache.blind_answers.get(key, || self.cluster.now(), ask).await
    }

    async fn ask(&self, question: Question<'_>) -> Result<bool, CallError> {
        let Permission(verb, group, resource) = question.permission;
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let mut spec = json!({ "resourceAttributes": {
            "verb": verb,
            "group": group,
            "resource": resource,
            "subresource": subresource,
            "namespace": question.namespace,
            "name": question.name,
        } });
        let mut kind = "SelfSubjectAccessReview";
        if let Some(Impersonation { user, groups, own_name }) = self.user {
            kind = "SubjectAccessReview";
            spec["user"] = json!(user);
            // The API server adds this group to whoever is impersonated, but not to a review.
            let groups = groups.iter().map(String::as_str).chain(["system:authenticated"]);
            spec["groups"] = groups.collect();
            if let Some(name) = own_name {
                spec["extra"] = json!({ Impersonation::OWN_NAME_EXTRA: [name] });
            }
        }
        Ok(self.review_of(kind, spec, None).await?["allowed"] == true)
    }

    /// The review's `status`.
    async fn review_of(
        &self,
        kind: &str,
        spec: Value,
        as_user: Option<&Impersonation>,
    ) -> Result<Value, CallError> {
        let review = json!({ "apiVersion": AUTHORIZATION, "kind": kind, "spec": spec });
        let reviews = Collection::new(AUTHORIZATION, &format!("{}s", kind.to_lowercase()), None);
        let call = reviews.create(&review, Mode::Write).within(TIME_LIMIT).on_behalf_of(as_user);
        Ok(self.cluster.connection.json::<Value>(&call).await?["status"].clone())
    }
}
