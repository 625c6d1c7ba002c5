//! The routes about runs that wait.

use super::{
    extract::{InCluster, Params, loaded},
    failure::{Failure, Result},
};
use crate::{auth::Actor, cluster::View};
use axum::Json;
use pooldeck_shared::{
    api::Source,
    fit::Capacity,
    model::queues::Quotas,
    workloads::{
        waiting::{Explainer, WaitingRun, WaitingRuns},
        ways::Ways,
    },
};
use serde::Deserialize;
use std::collections::BTreeSet;
use utoipa::IntoParams;

/// A Slurm queue can hold tens of thousands, of which the metrics say next to nothing.
const MOST_SLURM_JOBS: usize = 200;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfRun {
    /// Such as `Job/train in default`.
    name: String,
}

/// On a thread of its own, since a long queue on a large fleet takes tens of milliseconds.
async fn explained<T: Send + 'static>(
    actor: Actor,
    answer: impl FnOnce(&Explainer, &Actor, &View) -> T + Send + 'static,
) -> Result<T> {
    // Without either there is still a list, which says what it lacks.
    let _ = loaded(&actor, |sources| sources.nodes.clone()).await;
    let _ = loaded(&actor, |sources| sources.queues.clone()).await;
    let view = loaded(&actor, |sources| sources.pods.clone()).await?;
    let explain = move || {
        let quotas = if actor.visibility.cluster_queues {
            actor.cluster.quotas()
        } else {
            Quotas::default()
        };
        let has_nodes = view.sources().nodes.has_data();
        let explainer = Explainer {
            capacity: has_nodes.then(|| Capacity::of(view.hosts().map(|(host, _)| host))),
            pools: view.pools.values().map(|pool| view.scene(pool)).collect(),
            quotas: &quotas,
            teams: &view.context.teams,
            now: actor.cluster.now(),
        };
        answer(&explainer, &actor, &view)
    };
    let answer = tokio::task::spawn_blocking(explain).await;
    Ok(answer.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic())))
}

/// Each run that waits, as Pending Pods, in Kueue or in Slurm, and why.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/waiting",
    operation_id = "list_waiting",
    params(InCluster),
    responses((status = 200, body = WaitingRuns)),
)]
pub async fn list(actor: Actor) -> Result<Json<WaitingRuns>> {
    let all = |explainer: &Explainer, actor: &Actor, view: &View| {
        let runs = actor.waiting_in(&actor.cluster.view());
        let mut all = explainer.all(runs.iter().map(AsRef::as_ref));
        add_slurm_jobs(&mut all, actor);
        let sources = view.sources();
        let named = [
            ("Kueue's Workloads", &sources.queues),
            ("The Pods", &sources.pods),
            ("The Nodes", &sources.nodes),
        ];
        all.caveats.extend(named.into_iter().filter_map(caveat));
        all
    };
    explained(actor, all).await.map(Json)
}

fn caveat((what, source): (&str, &Source)) -> Option<String> {
    match source {
        Source::Live => None,
        Source::Loading => Some(format!("{what} are still being read.")),
        Source::Stale { trouble, .. } | Source::Missing { trouble } => {
            Some(format!("{what} cannot be seen as they are now. {}", trouble.detail))
        }
    }
}

/// A job is shown to whoever may list every `slurmd`, since the series do not say whose it is.
fn add_slurm_jobs(all: &mut WaitingRuns, actor: &Actor) {
    let jobs = actor.cluster.pending_slurm_jobs();
    if jobs.is_empty() {
        return;
    }
    let whole = actor.cluster.view();
    let slurmd = whole.hosts().flat_map(|(host, _)| host.pods()).filter(|pod| pod.slurm);
    let namespaces = BTreeSet::from_iter(slurmd.map(|pod| &*pod.namespace));
    let may_list = |namespace| actor.visibility.pods.covers(namespace);
    if !may_list(None) && (namespaces.is_empty() || !namespaces.iter().all(|it| may_list(Some(it))))
    {
        all.hidden_runs += jobs.len();
        return;
    }
    let namespace = namespaces.first().filter(|_| namespaces.len() == 1).unwrap_or(&"Slurm");
    all.runs
        .extend(jobs.iter().take(MOST_SLURM_JOBS).map(|job| WaitingRun::of_slurm(job, namespace)));
    if jobs.len() > MOST_SLURM_JOBS {
        all.caveats.push(format!(
            "Only the first {MOST_SLURM_JOBS} of Slurm's {} pending jobs are listed.",
            jobs.len()
        ));
    }
}

/// The ways out for one run that waits: wait, grow, move capacity, or clear Pods.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/waiting/ways",
    params(InCluster, OfRun),
    responses((status = 200, body = Ways)),
)]
pub async fn ways(actor: Actor, Params(OfRun { name }): Params<OfRun>) -> Result<Json<Ways>> {
    let ways = explained(actor, move |explainer, actor, _| {
        Some(explainer.ways(&*actor.waiting_run(&name)?))
    });
    let missing = || Failure::NotFound("No run that you may list waits under that name.".into());
    ways.await?.map(Json).ok_or_else(missing)
}
