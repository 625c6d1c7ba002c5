//! The routes of the changes that the guard has blocked.

use super::{
    App,
    changes::Desk,
    extract::{Body, Identified, InCluster, OptionalBody},
    failure::Result,
};
use crate::{auth::Actor, changes::Action, guard::GuardError};
use axum::{
    Json,
    extract::{Path, State},
};
use pooldeck_shared::{
    api::DryRun,
    guard::{BlockedChange, BlockedChanges, BlockedReview, ReleaseRequest},
};
use std::sync::Arc;

/// The writes from outside Pooldeck that the guard has refused. Without a guard there are none.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/blocked",
    operation_id = "list_blocked",
    params(InCluster),
    responses((status = 200, body = BlockedChanges)),
)]
pub async fn list(State(app): State<Arc<App>>, actor: Actor) -> Result<Json<BlockedChanges>> {
    let changes = match &app.guard {
        Some(guard) => guard.list(&actor).await?,
        None => Vec::new(),
    };
    Ok(Json(BlockedChanges { changes }))
}

/// What a blocked change would do if it were made now.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/blocked/{id}",
    operation_id = "review_blocked",
    params(InCluster, Identified),
    responses((status = 200, body = BlockedReview)),
)]
pub async fn review(
    State(app): State<Arc<App>>,
    actor: Actor,
    Path(Identified { id }): Path<Identified>,
) -> Result<Json<BlockedReview>> {
    Ok(Json(app.guard.as_ref().ok_or(GuardError::NotFound)?.review(&actor, &id).await?))
}

/// Lets its user make that change once, within an hour. It needs an admin, and `confirm`.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/blocked/{id}/release",
    operation_id = "release_blocked",
    params(InCluster, Identified),
    request_body = ReleaseRequest,
    responses((status = 200, body = BlockedReview)),
)]
pub async fn release(
    desk: Desk,
    actor: Actor,
    Path(Identified { id }): Path<Identified>,
    Body(request): Body<ReleaseRequest>,
) -> Result<Json<BlockedReview>> {
    if request.dry_run {
        desk.attempt.needs_no_line();
        return review(State(desk.app), actor, Path(Identified { id })).await;
    }
    desk.attempt.note(|note| {
        (note.action, note.object) = (Some(Action::Unblock), Some(id.clone()));
        note.reason = request.reason.clone();
    });
    desk.count_write(&actor)?;
    let guard = desk.app.guard.as_ref().ok_or(GuardError::NotFound)?;
    let review = guard.release(&actor, &id, &request).await?;
    desk.attempt.note(|note| note.difference = vec![review.change.title()]);
    Ok(Json(review))
}

/// Takes it off the list, and withdraws its release. It needs an admin.
#[utoipa::path(
    delete,
    path = "/api/v1/clusters/{cluster}/blocked/{id}",
    operation_id = "dismiss_blocked",
    params(InCluster, Identified),
    request_body = DryRun,
    responses((status = 200, body = BlockedChange)),
)]
pub async fn dismiss(
    Desk { app, attempt, .. }: Desk,
    actor: Actor,
    Path(Identified { id }): Path<Identified>,
    OptionalBody(DryRun { dry_run }): OptionalBody<DryRun>,
) -> Result<Json<BlockedChange>> {
    attempt.note(|note| (note.action, note.object) = (Some(Action::Dismiss), Some(id.clone())));
    if dry_run {
        attempt.needs_no_line();
    }
    let change =
        app.guard.as_ref().ok_or(GuardError::NotFound)?.dismiss(&actor, &id, dry_run).await?;
    attempt.note(|note| note.difference = vec![change.title()]);
    Ok(Json(change))
}
