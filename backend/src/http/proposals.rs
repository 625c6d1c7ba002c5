//! The routes for changes that go through a repository.

use super::{
    App,
    changes::Desk,
    extract::{AtPool, Body, InCluster, Named, Namespaced},
    failure::Result,
};
use crate::changes::Action;
use axum::{Json, extract::State};
use pooldeck_shared::api::{ProposalRequest, Proposed, PullRequests};
use std::sync::Arc;

/// The pool's pull requests that Pooldeck opened, what became of them, and where the pool has
/// drifted from its file.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/pools/{name}/proposals",
    operation_id = "list_proposals",
    params(InCluster, Named, Namespaced),
    responses((status = 200, body = PullRequests)),
)]
pub async fn list(State(app): State<Arc<App>>, at: AtPool) -> Result<Json<PullRequests>> {
    Ok(Json(app.proposals.of_pool(&at.actor, &at.address).await?))
}

/// Opens a pull request with the change, unless one is open whose review still holds. It writes
/// nothing to the cluster.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/pools/{name}/proposals",
    params(InCluster, Named, Namespaced),
    request_body = ProposalRequest,
    responses((status = 200, body = Proposed)),
)]
pub async fn propose(
    desk: Desk,
    at: AtPool,
    Body(request): Body<ProposalRequest>,
) -> Result<Json<Proposed>> {
    desk.attempt.note(|note| {
        note.action = Some(Action::Propose);
        note.namespace = at.address.namespace.clone();
        note.reason = request.reason.clone();
    });
    if request.dry_run {
        desk.attempt.needs_no_line();
    } else {
        desk.count_write(&at.actor)?;
    }
    let proposed = desk.app.proposals.propose(&at.actor, &at.address, &request).await?;
    desk.attempt
        .note(|note| note.difference.extend(proposed.request.iter().map(|each| each.url.clone())));
    Ok(Json(proposed))
}
