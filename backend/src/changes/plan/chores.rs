//! Plans an eviction, a hold, or the label that sets a Node aside.

use super::{
    Plan, PlannedWrite,
    nodes::{idle_among, target_for},
    planned::EvictionPlan,
    planner::Planner,
};
use crate::{
    auth::AuthError,
    changes::{
        ChangeError, Result,
        entry::{NodeState, Target},
    },
    k8s::{Call, CallError, Collection, Mode},
};
use futures::StreamExt;
use pooldeck_shared::{
    cks::label,
    model::Node,
    review::{
        Impact,
        maintenance::{
            Budget, Evictee, Holdup, HoldupKind, Mark, check_holds, confirm_word, review_eviction,
        },
    },
    tasks::Evicted,
    text::group_by,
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
    pub fn holdup(evictee: &Evictee, error: CallError) -> Result<Option<Holdup>, CallError> {
        let CallError::Status { code, status, .. } = &error else { return Err(error) };
        let cause = &status["details"]["causes"][0];
        let kind = match code {
            404 | 409 => return Ok(None),
            429 if error.is_budget_refusal() => HoldupKind::Budget,
            500 if error.message().contains("PodDisruptionBudget") => HoldupKind::TwoBudgets,
            403 if cause["reason"] == "NamespaceTerminating" => HoldupKind::NamespaceEnding,
            _ => return Err(error),
        };
        let words = cause["message"].as_str().unwrap_or(error.message());
        Ok(Some(Holdup { kind, answer: format!("{}: {words}", evictee.tenant.pod.describe()) }))
    }
}

impl Planner<'_> {
    pub(super) async fn eviction(
        &self,
        nodes: &[String],
        only: Option<&[String]>,
        uids: Option<&[String]>,
        by_hold: bool,
    ) -> Result<Plan> {
        let cluster = &self.actor.cluster;
        let mut pods = Vec::new();
        for node in nodes {
            pods.extend(cluster.evictees_on(node).await?);
        }
        pods.retain(|it| only.is_none_or(|only| only.contains(&it.tenant.pod.path())));
        let is_hidden =
            |pod: &Evictee| !self.actor.visibility.pods.covers(Some(&pod.tenant.pod.namespace));
        let is_new =
            |pod: &mut Evictee| pod.is_due() && uids.is_some_and(|it| !it.contains(&pod.uid));
        let newcomers = Vec::from_iter(pods.extract_if(.., is_new));
        let due: Vec<Evictee> = pods.iter().filter(|pod| pod.is_due()).cloned().collect();
        // The API server's own refusal would name the Pod.
        if due.iter().chain(&newcomers).any(is_hidden) {
            let why = "Pods that you may not list run there, so you cannot evict them. Have the \
                       task wait for them instead.";
            return Err(AuthError::Forbidden(self.actor.advised(why)).into());
        }
        self.check_cordons(nodes).await?;
        let impact = review_eviction(&pods, self.budgets_for(&due).await.as_deref(), by_hold);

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
        let found = due.iter().map(|pod| pod.uid.clone()).collect();
        let (mut ready, holdup) = self.try_evicting(due).await?;
        let untried = Evicted { found, evicted: 0, holdup };
        ready.truncate(MOST_AT_ONCE);
        let write = PlannedWrite::Evict(EvictionPlan {
            targets: targets_of(&ready),
            ready,
            newcomers,
            untried,
        });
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
            nodes.any(|node| {
                node.name == name.as_str()
                    && (node.cordoned && mandate.holds(node) || mandate.has_hold_on(node))
            })
        };
        match nodes.iter().find(|name| !is_held(name)) {
            Some(name) => {
                Err(ChangeError::Refused(format!("{name} no longer has this task's cordon.")))
            }
            None => Ok(()),
        }
    }

    async fn try_evicting(&self, due: Vec<Evictee>) -> Result<(Vec<Evictee>, Option<Holdup>)> {
        let actor = self.actor;
        let dry_run = |pod: Evictee| async move {
            let answer = actor.call::<Value>(EvictionPlan::call(&pod, Mode::DryRun)).await;
            (pod, answer)
        };
        let answers = futures::stream::iter(due).map(dry_run).buffered(DRY_RUNS_AT_ONCE);
        let (mut ready, mut holdups) = (Vec::new(), Vec::new());
        for (pod, answer) in answers.collect::<Vec<_>>().await {
            match answer {
                Ok(_) => ready.push(pod),
                Err(error) => holdups.extend(EvictionPlan::holdup(&pod, error)?),
            }
        }
        Ok((ready, holdups.into_iter().min_by_key(|holdup| holdup.kind)))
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

    pub(super) async fn marking(&self, mark: &Mark, names: &[String]) -> Result<Plan> {
        let (everyone, view) = (self.all_nodes().await?, self.actor.cluster.view());
        let nodes = || everyone.iter().map(|fresh| &*fresh.node);
        let target = |name: &String| {
            let node = nodes().find(|node| node.name == name.as_str());
            let mut target = target_for(name, node, &view);
            let refusal = node.map_or(Some("There is no such Node."), |node| {
                mark.refusal(node, self.actor.mandate.as_ref())
            });
            refusal.into_iter().for_each(|why| target.end(NodeState::LeftAlone, why));
            target
        };
        let targets = Vec::from_iter(names.iter().map(target));
        let mut impact = Impact::default();
        if matches!(mark, Mark::Hold(hold) if !hold.makes_room) {
            let is_chosen = |node: &&Node| names.iter().any(|name| node.name == name.as_str());
            let held = nodes().filter(|node| node.is_kept_out() || is_chosen(node));
            for (pool, held) in group_by(held, |node| node.label(label::POOL)) {
                if let Some(pool) = pool.filter(|_| held.iter().any(is_chosen)) {
                    let most = self.engine.settings.limits.held_nodes();
                    check_holds(pool, held.len(), most).map_err(ChangeError::Refused)?;
                }
            }
            impact = self.with_starved(impact, |view, _| idle_among(names, view)).await;
        }
        let write = PlannedWrite::Mark { mark: mark.clone(), targets };
        Ok(Plan {
            impact,
            word: confirm_word(names),
            harmed_pools: Vec::new(),
            obstacle: None,
            write,
        })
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
