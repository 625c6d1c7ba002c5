//! The routes of tasks and schedules.

use super::{
    App,
    changes::{Desk, Repeatable},
    extract::{AtPool, Body, Identified, InCluster, Named, Namespaced, OptionalBody, loaded},
    failure::Result,
};
use crate::{auth::Actor, changes::Action};
use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use pooldeck_shared::{
    api::{Donors, DryRun, PoolRow, TaskAnswer, TaskDecision, TaskList, TaskPause, TaskRequest},
    tasks::TaskDetail,
};
use std::sync::Arc;

impl Desk {
    /// Fills in the request's audit line, which is written when it has been answered.
    fn note_task(
        &self,
        actor: &Actor,
        id: Option<&str>,
        what: &str,
        reason: Option<&str>,
        dry_run: bool,
    ) -> Result<()> {
        if dry_run {
            self.attempt.needs_no_line();
            return Ok(());
        }
        self.attempt.note(|note| {
            note.action = Some(Action::Task);
            note.object = id.map(String::from);
            note.difference = vec![what.into()];
            note.reason = reason.map(String::from);
        });
        self.count_write(actor)
    }
}

/// A script that starts with Pooldeck should not be told that its data is stale.
async fn wait_for_watches(actor: &Actor) {
    let _ = loaded(actor, |sources| sources.pools.clone()).await;
    let _ = loaded(actor, |sources| sources.nodes.clone()).await;
    let _ = loaded(actor, |sources| sources.pods.clone()).await;
}

/// The tasks, each with its progress and what it waits for.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/tasks",
    operation_id = "list_tasks",
    params(InCluster),
    responses((status = 200, body = TaskList)),
)]
pub async fn list(State(app): State<Arc<App>>, actor: Actor) -> Result<Json<TaskList>> {
    Ok(Json(TaskList { tasks: app.tasks.list(&actor).await? }))
}

/// What a task would do, and the most harm that it could. Writes nothing.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/task-plan",
    operation_id = "plan_task",
    params(InCluster),
    request_body = TaskRequest,
    responses((status = 200, body = TaskAnswer)),
)]
pub async fn plan(
    desk: Desk,
    actor: Actor,
    Body(request): Body<TaskRequest>,
) -> Result<Json<TaskAnswer>> {
    desk.attempt.needs_no_line();
    wait_for_watches(&actor).await;
    Ok(Json(desk.app.tasks.plan(&actor, &request).await?))
}

/// Starts a task. One that can end work is answered with 428 until it has `confirm`.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/tasks",
    operation_id = "start_task",
    params(InCluster, Repeatable),
    request_body = TaskRequest,
    responses((status = 201, body = TaskAnswer), (status = 200, body = TaskAnswer, description = "With `dryRun`")),
)]
pub async fn start(
    desk: Desk,
    actor: Actor,
    Body(request): Body<TaskRequest>,
) -> Result<(StatusCode, Json<TaskAnswer>)> {
    if request.dry_run {
        return Ok((StatusCode::OK, plan(desk, actor, Body(request)).await?));
    }
    let what = format!("start: {}", request.goal.title());
    desk.note_task(&actor, None, &what, request.reason.as_deref(), request.dry_run)?;
    wait_for_watches(&actor).await;
    let answer = desk.app.tasks.start(&actor, &request, desk.key.as_deref()).await?;
    desk.attempt.note(|note| note.object = answer.id.clone());
    Ok((StatusCode::CREATED, Json(answer)))
}

/// All that the task's page shows.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/tasks/{id}",
    operation_id = "task",
    params(InCluster, Identified),
    responses((status = 200, body = TaskDetail)),
)]
pub async fn detail(
    State(app): State<Arc<App>>,
    actor: Actor,
    Path(Identified { id }): Path<Identified>,
) -> Result<Json<TaskDetail>> {
    Ok(Json(app.tasks.detail(&actor, &id).await?))
}

/// It takes no further step. What it has asked of CKS goes on.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/tasks/{id}/pause",
    operation_id = "pause_task",
    params(InCluster, Identified),
    request_body = Option<TaskPause>,
    responses((status = 200, body = TaskAnswer)),
)]
pub async fn pause(
    desk: Desk,
    actor: Actor,
    Path(Identified { id }): Path<Identified>,
    OptionalBody(TaskPause { reason, dry_run }): OptionalBody<TaskPause>,
) -> Result<Json<TaskAnswer>> {
    desk.note_task(&actor, Some(&id), "pause", reason.as_deref(), dry_run)?;
    Ok(Json(desk.app.tasks.pause(&actor, &id, dry_run).await?))
}

/// Reviews what is left, and goes on as you. A Node that has failed is set aside.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/tasks/{id}/resume",
    operation_id = "resume_task",
    params(InCluster, Identified),
    request_body = Option<TaskDecision>,
    responses((status = 200, body = TaskAnswer)),
)]
pub async fn resume(
    desk: Desk,
    actor: Actor,
    Path(Identified { id }): Path<Identified>,
    OptionalBody(decision): OptionalBody<TaskDecision>,
) -> Result<Json<TaskAnswer>> {
    desk.note_task(&actor, Some(&id), "resume", decision.reason.as_deref(), decision.dry_run)?;
    wait_for_watches(&actor).await;
    Ok(Json(desk.app.tasks.resume(&actor, &id, &decision).await?))
}

/// Ends it at once. With `undo` it first takes back, as you, what it did.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/tasks/{id}/cancel",
    operation_id = "cancel_task",
    params(InCluster, Identified),
    request_body = Option<TaskDecision>,
    responses((status = 200, body = TaskAnswer)),
)]
pub async fn cancel(
    desk: Desk,
    actor: Actor,
    Path(Identified { id }): Path<Identified>,
    OptionalBody(decision): OptionalBody<TaskDecision>,
) -> Result<Json<TaskAnswer>> {
    let what = if decision.undo { "cancel and undo" } else { "cancel" };
    desk.note_task(&actor, Some(&id), what, decision.reason.as_deref(), decision.dry_run)?;
    Ok(Json(desk.app.tasks.cancel(&actor, &id, &decision).await?))
}

/// The pools that could give Nodes to this one, in every cluster that you may see.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/pools/{name}/donors",
    params(InCluster, Named, Namespaced),
    responses((status = 200, body = Donors)),
)]
pub async fn donors(State(app): State<Arc<App>>, at: AtPool) -> Result<Json<Donors>> {
    at.watched().await?;
    Ok(Json(Donors { donors: app.tasks.donors(&at.actor, &at.address.key()).await? }))
}

/// Has the pool's schedule start afresh with its latest step, after it has stopped or been overridden.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/pools/{name}/schedule/resume",
    params(InCluster, Named, Namespaced),
    request_body = Option<DryRun>,
    responses((status = 200, body = PoolRow)),
)]
pub async fn resume_schedule(
    desk: Desk,
    at: AtPool,
    OptionalBody(DryRun { dry_run }): OptionalBody<DryRun>,
) -> Result<Json<PoolRow>> {
    desk.note_task(&at.actor, Some(&at.address.key()), "resume the schedule", None, dry_run)?;
    let (_, known) = at.watched().await?;
    desk.app.tasks.resume_schedule(&at.actor, &known, dry_run).await?;
    Ok(Json(known.row.clone()))
}
