//! Plans an eviction, or the label that sets a Node aside.

use super::{Plan, PlannedWrite, nodes::target_for, planned::EvictionPlan, planner::Planner};
use crate::{
    auth::AuthError,
    changes::{ChangeError, Result, entry::Target},
    k8s::{Call, CallError, Collection, Mode},
};
use futures::StreamExt;
use pooldeck_shared::review::{
    Impact,
    maintenance::{Budget, Evictee, confirm_word, review_eviction},
};
use serde_json::Value;
use std::collections::BTreeSet;

const DRY_RUNS_AT_ONCE: usize = 8;
/// A pause takes effect between two steps, so one step must not be long.
const MOST_AT_ONCE: usize = 20;

impl EvictionPlan {
    pub fn call(evictee: &Evictee, mode: Mode) -> Call {
        let pod = &evictee.tenant.pod;
        Collection::new("v1", "pods", Some(&pod.namespace)).evict(&pod.name, &evictee.uid, mode)
    }

    /// `None` if the Pod is gone, or another has its name.
    pub fn why_held_back(evictee: &Evictee, error: CallError) -> Result<Option<String>, CallError> {
        let CallError::Status { code, status, .. } = &error else { return Err(error) };
        let pod = evictee.tenant.pod.describe();
        match code {
            404 | 409 => Ok(None),
            429 if error.is_budget_refusal() => {
                let cause = status["details"]["causes"][0]["message"].as_str();
                Ok(Some(format!("{pod}: {}", cause.unwrap_or(error.message()))))
            }
            500 if error.message().contains("PodDisruptionBudget") => {
                Ok(Some(format!("{pod}: {}", error.message())))
            }
            _ => Err(error),
        }
    }
}

impl Planner<'_> {
    pub(super) async fn eviction(&self, nodes: &[String]) -> Result<Plan> {
        let cluster = &self.actor.cluster;
        let mut pods = Vec::new();
        for node in nodes {
            pods.extend(cluster.evictees_on(node).await?);
        }
        let is_hidden =
            |pod: &Evictee| !self.actor.visibility.pods.covers(Some(&pod.tenant.pod.namespace));
        let due: Vec<Evictee> = pods.iter().filter(|pod| pod.is_due()).cloned().collect();
        // The API server's own refusal would name the Pod.
        if due.iter().any(is_hidden) {
            let why = "Pods that you may not list run there, so you cannot evict them. Have the \
                       task wait for them instead.";
            return Err(AuthError::Forbidden(self.actor.advised(why)).into());
        }
        self.check_cordons(nodes).await?;
        let impact = review_eviction(&pods, self.budgets_for(&due).await.as_deref());

        let view = cluster.view();
        let targets_of = |pods: &[Evictee]| -> Vec<Target> {
            let nodes =
                BTreeSet::from_iter(pods.iter().filter_map(|it| it.tenant.pod.node.as_deref()));
            let target =
                |name| target_for(name, view.host(name).map(|(host, _)| &*host.node), &view);
            nodes.into_iter().map(target).collect()
        };
        let harmed_pools =
            targets_of(&due).into_iter().filter_map(|it| Some(it.pool?.name)).collect();
        let (mut ready, held_back) = self.try_evicting(due).await?;
        ready.truncate(MOST_AT_ONCE);
        let write =
            PlannedWrite::Evict(EvictionPlan { targets: targets_of(&ready), ready, held_back });
        Ok(Plan { impact, word: confirm_word(nodes), harmed_pools, obstacle: None, write })
    }

    /// Without the cordon, the Pods would only come back.
    pub(super) async fn check_cordons(&self, nodes: &[String]) -> Result<()> {
        let Some(mandate) = self.actor.mandate.as_ref().filter(|_| !self.is_review) else {
            return Ok(());
        };
        let found = self.actor.cluster.fresh_nodes_named(nodes).await?;
        let is_held = |name: &&String| {
            let mut nodes = found.iter().map(|fresh| &fresh.node);
            nodes.any(|node| node.name == name.as_str() && node.cordoned && mandate.holds(node))
        };
        match nodes.iter().find(|name| !is_held(name)) {
            Some(name) => {
                Err(ChangeError::Refused(format!("{name} no longer has this task's cordon.")))
            }
            None => Ok(()),
        }
    }

    async fn try_evicting(&self, due: Vec<Evictee>) -> Result<(Vec<Evictee>, Option<String>)> {
        let actor = self.actor;
        let dry_run = |pod: Evictee| async move {
            let answer = actor.call::<Value>(EvictionPlan::call(&pod, Mode::DryRun)).await;
            (pod, answer)
        };
        let answers = futures::stream::iter(due).map(dry_run).buffered(DRY_RUNS_AT_ONCE);
        let (mut ready, mut held_back) = (Vec::new(), None);
        for (pod, answer) in answers.collect::<Vec<_>>().await {
            match answer {
                Ok(_) => ready.push(pod),
                Err(error) => held_back = held_back.or(EvictionPlan::why_held_back(&pod, error)?),
            }
        }
        Ok((ready, held_back))
    }

    async fn budgets_for(&self, pods: &[Evictee]) -> Option<Vec<Budget>> {
        let namespaces: BTreeSet<_> =
            pods.iter().map(|it| it.tenant.pod.namespace.clone()).collect();
        let mut budgets = Vec::new();
        for namespace in namespaces {
            let all = Collection::new("policy/v1", "poddisruptionbudgets", Some(&namespace));
            let as_user = self.actor.as_user.as_ref();
            let listed =
                self.actor.cluster.connection.list(&all, as_user, |it: Value| Budget::of(&it));
            budgets.extend(listed.await.ok()?.items);
        }
        Some(budgets)
    }

    pub(super) fn setting_aside(&self, name: &str, aside: bool) -> Result<Plan> {
        let view = self.actor.view();
        let missing = || ChangeError::Refused(format!("There is no Node {name} that you may see."));
        let (host, _) = view.host(name).ok_or_else(missing)?;
        let write =
            PlannedWrite::SetAside { target: target_for(name, Some(&host.node), &view), aside };
        Ok(Plan::for_pool(name, Impact::default(), write))
    }
}
