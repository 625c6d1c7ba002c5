//! What the page needs to know about one cluster, and about its user there.

use super::{
    App,
    extract::{InCluster, Namespaced, Params, loaded},
    failure::Result,
};
use crate::{
    auth::Actor,
    cluster::{PoolView, Scope},
    guard::examine,
};
use axum::{Json, extract::State};
use pooldeck_shared::{
    api::ClusterInfo,
    api::Notice,
    findings::doctor::{Need, PERMISSIONS, Report},
    model::Freeze,
};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Extras {
    /// Also ask the repository for the pools that are proposed.
    #[serde(default)]
    proposed: bool,
}

/// What you may not do in this cluster and why, and what is wrong with Pooldeck's own set-up.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}",
    params(InCluster, Namespaced, Extras),
    responses((status = 200, body = ClusterInfo)),
)]
pub async fn cluster(
    State(app): State<Arc<App>>,
    actor: Actor,
    Params(Namespaced { namespace }): Params<Namespaced>,
    Params(Extras { proposed }): Params<Extras>,
) -> Result<Json<ClusterInfo>> {
    let mut info = info(&app, &actor, namespace).await;
    if proposed {
        info.proposed_pools = app.proposals.new_pools(&actor).await?;
    }
    Ok(Json(info))
}

pub async fn info(app: &App, actor: &Actor, namespace: Option<String>) -> ClusterInfo {
    let view = loaded(actor, |sources| sources.pools.clone()).await;
    let view = view.unwrap_or_else(|_| actor.view());
    let mut info = actor.buttons(&view, namespace).await;
    info.runs_cwic = app.engine.runs_cwic(actor);
    info.keeps_history = true;
    let unused = view.context.prices.unused().map(|(_, dollars)| dollars).reduce(|a, b| a + b);
    let is_known = actor.visibility.pools == Scope::Everywhere && view.sources().nodes.has_data();
    info.unused_reservations = unused.filter(|_| is_known);
    let repository = app.settings.repository_of(actor.cluster.name());
    info.repository = repository.map(|settings| settings.repository.clone());
    info.anyone_may_propose = app.proposals.anyone_may_propose(actor);
    info.notices = app.engine.notices(&actor.cluster);
    info.notices.extend(app.record.notices(&actor.cluster));
    info.notices.extend(app.tasks.notices(&actor.cluster));
    if let Some(guard) = &app.guard {
        info.notices.extend(guard.notices(&actor.cluster));
        info.guard = guard.status(&actor.cluster, &actor.visibility);
        info.blocked = guard.listed(&actor.cluster, &actor.visibility);
    }
    let concerns = |freeze: &&Freeze| {
        let covers = |pool: &Arc<PoolView>| freeze.covers(actor.cluster.name(), &pool.pool().name);
        freeze.is_on(app.clock.now())
            && (freeze.pools.is_empty() || view.pools.values().any(covers))
    };
    info.notices.extend(app.settings.freezes.iter().filter(concerns).map(|freeze| {
        let scope = if freeze.pools.is_empty() { "any pool" } else { "the pools that it covers" };
        let detail = format!(
            "{} Tasks stand still, and only an admin can remove Nodes or end work in {scope}.",
            freeze.notice()
        );
        Notice::new("Changes are frozen", detail)
    }));
    let incidents = app.record.open_incidents(&actor.cluster, &actor.visibility);
    info.incidents = incidents.listed.clone();
    info.more_incidents = Some(incidents.all.len() - info.incidents.len()).filter(|more| *more > 0);
    info.pools_with_unlisted_incidents = incidents.unlisted_pools.clone();
    let barred = info.incidents.iter().filter(|it| actor.may_acknowledge(&it.pool).is_err());
    info.may_not_acknowledge = barred.map(|incident| incident.id.clone()).collect();
    info.tasks = app.tasks.open_rows(actor).await;
    info.inbox = app.inbox.summary(actor, &info.tasks);
    info.zone = actor.cluster.connection.zone();
    info
}

/// Each assumption that Pooldeck makes about CKS, held against this cluster.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/doctor",
    params(InCluster),
    responses((status = 200, body = Report)),
)]
pub async fn doctor(State(app): State<Arc<App>>, actor: Actor) -> Result<Json<Report>> {
    // In RBAC mode Pooldeck's own credentials only watch, and the rest is done as the user.
    let mut permissions = PERMISSIONS.to_vec();
    permissions.retain(|each| actor.as_user.is_none() || each.need == Need::Watching);
    let cwic = app.engine.examine_cwic(&actor).await;
    let mut report = actor.cluster.examine(&actor.visibility, &permissions, cwic).await?;
    if let Some(guard) = &app.guard {
        let (status, _) = examine(&actor.cluster, &app.settings, &guard.own, false).await;
        report.checks.extend(status.checks());
        if actor.visibility.pools == Scope::Everywhere {
            report.writers = guard.writers(&actor.cluster).await;
        }
    }
    Ok(Json(report))
}
