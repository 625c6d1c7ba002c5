//! The routes that review and make changes. Each turns its request into an `Operation`, and the
//! engine does the rest.

use super::{
    App,
    audit::Attempt,
    extract::{AtPool, Body, InCluster, Named, Namespaced, OptionalBody, Params},
    failure::{self, Failure, Result, status_of_success},
};
use crate::{
    auth::Actor,
    changes::{Note, Operation, Review, Submission},
    wording,
};
use axum::{
    Json,
    extract::{FromRequestParts, Path},
    http::request::Parts,
    response::{IntoResponse, Response},
};
use pooldeck_shared::{
    api::TaskPause,
    api::{
        CwicAnswer, CwicRequest, Deleted, Deletion, Edit, NewPool, NodeActionAnswer,
        NodeActionRequest, Plan, PlannedPool, Plans, PoolFile, PoolSync, SetAside, Written,
    },
    review::Impact,
    review::maintenance::Mark,
};
use serde::{Deserialize, Serialize};
use std::{convert::Infallible, sync::Arc};
use utoipa::{IntoParams, ToSchema};

/// The way from a request to the engine.
pub struct Desk {
    pub app: Arc<App>,
    pub attempt: Attempt,
    pub key: Option<String>,
}

const KEY_HEADER: &str = "Idempotency-Key";

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct Repeatable {
    /// Any text that is new for each change. Send it again with the same request, and what an
    /// earlier try did is not done twice.
    #[param(rename = "Idempotency-Key")]
    _key: Option<String>,
}

impl FromRequestParts<Arc<App>> for Desk {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Infallible> {
        let attempt = parts.extensions.get().cloned().unwrap_or_default();
        let key = parts.headers.get(KEY_HEADER).filter(|key| !key.is_empty());
        let key = key.map(|key| String::from_utf8_lossy(key.as_bytes()).into());
        Ok(Self { app: app.clone(), attempt, key })
    }
}

/// What a write's request has besides its operation.
#[derive(Default)]
struct Approval {
    confirm: Option<String>,
    reviewed: Option<Impact>,
    reason: Option<String>,
    dry_run: bool,
}

impl Desk {
    /// Whoever runs Pooldeck for themselves has no limit.
    pub fn count_write(&self, actor: &Actor) -> Result<()> {
        if self.app.settings.has_sign_in() && self.app.writes.excess(&actor.identity.user) > 0 {
            return Err(Failure::TooFast);
        }
        Ok(())
    }

    async fn review(&self, actor: &Actor, operation: &Operation) -> Result<Review> {
        self.attempt.needs_no_line();
        Ok(self.app.engine.review(actor, operation).await?)
    }

    /// A dry run is answered with the review.
    async fn apply(&self, actor: Actor, operation: Operation, with: Approval) -> Result<Response> {
        let Approval { confirm, reviewed, reason, dry_run } = with;
        if dry_run {
            return Ok(Json(self.review(&actor, &operation).await?).into_response());
        }
        let status = status_of_success(operation.action());
        let origin = self.attempt.origin();
        let key = self.key.clone();
        let submission =
            Submission { operation, confirm, reviewed, reason, origin, key, fence: None };
        if let Err(too_fast) = self.count_write(&actor) {
            self.attempt.note(|note| *note = Note::of(&actor, &submission));
            return Err(too_fast);
        }
        self.attempt.needs_no_line();
        Ok((status, Json(self.app.engine.apply(actor, submission).await?)).into_response())
    }
}

/// Creates a pool.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/pools",
    params(InCluster, Namespaced, Repeatable),
    request_body = NewPool,
    responses((status = 201, body = Written), (status = 200, body = Plan, description = "With `dryRun`")),
)]
pub async fn create(
    desk: Desk,
    actor: Actor,
    Params(Namespaced { namespace }): Params<Namespaced>,
    Body(pool): Body<NewPool>,
) -> Result<Response> {
    let NewPool { yaml, confirm, reviewed, reason, dry_run, base, uid } = pool;
    if !base.is_empty() || !uid.is_empty() {
        let advice = "A new pool has no base and no uid. To edit a pool, PUT this to its manifest.";
        return Err(Failure::BadRequest(advice.into()));
    }
    let approval = Approval { confirm, reviewed, reason, dry_run };
    desk.apply(actor, Operation::Create { yaml, namespace }, approval).await
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes an answer")]
enum WrittenOrPlan {
    Written(Box<Written>),
    Plan(Box<Plan>),
}

/// Applies the difference between `base` and `yaml` to the live pool. With `dryRun`, it gives the plan.
#[utoipa::path(
    put,
    path = "/api/v1/clusters/{cluster}/pools/{name}/manifest",
    params(InCluster, Named, Namespaced, Repeatable),
    request_body = Edit,
    responses((status = 200, body = WrittenOrPlan)),
)]
pub async fn edit(desk: Desk, at: AtPool, Body(edit): Body<Edit>) -> Result<Response> {
    let operation = Operation::edit(at.address, &edit);
    let Edit { confirm, reviewed, reason, dry_run, .. } = edit;
    desk.apply(at.actor, operation, Approval { confirm, reviewed, reason, dry_run }).await
}

/// What an edit would do. Writes nothing.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/pools/{name}/plan",
    params(InCluster, Named, Namespaced),
    request_body = Edit,
    responses((status = 200, body = Plan)),
)]
pub async fn plan(desk: Desk, at: AtPool, Body(edit): Body<Edit>) -> Result<Json<Review>> {
    let mut review = desk.review(&at.actor, &Operation::edit(at.address, &edit)).await?;
    // A script may send this back as it is, and keeps its reason.
    if let Review::Manifest(plan) = &mut review {
        plan.edit = edit;
        plan.edit.dry_run = false;
    }
    Ok(Json(review))
}

/// What applying a file of one or more pools would do to each. Writes nothing.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/plans",
    params(InCluster, Namespaced),
    request_body = PoolFile,
    responses((status = 200, body = Plans)),
)]
pub async fn plan_file(
    desk: Desk,
    actor: Actor,
    Params(Namespaced { namespace }): Params<Namespaced>,
    Body(file): Body<PoolFile>,
) -> Result<Json<Plans>> {
    desk.attempt.needs_no_line();
    let planned = desk.app.engine.review_file(&actor, &file, namespace.as_deref()).await?;
    let pools = planned.pools.into_iter().map(|(name, result)| match result {
        Ok(plan) => PlannedPool::planned(name, plan),
        Err(error) => PlannedPool::refused(name, failure::of_change(&error)),
    });
    Ok(Json(Plans { pools: pools.collect(), skipped: planned.skipped }))
}

/// What a sync of one pool from a repository would do, as `pooldeck plan` asks. Writes nothing.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/sync-plan",
    params(InCluster),
    request_body = PoolSync,
    responses((status = 200, body = Plan)),
)]
pub async fn plan_sync(desk: Desk, actor: Actor, Body(sync): Body<PoolSync>) -> Result<Json<Plan>> {
    desk.attempt.needs_no_line();
    Ok(Json(desk.app.engine.review_sync(&actor, &sync).await?))
}

/// What deleting the pool would end.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/pools/{name}/deletion",
    params(InCluster, Named, Namespaced),
    responses((status = 200, body = Impact)),
)]
pub async fn deletion(desk: Desk, at: AtPool) -> Result<Json<Review>> {
    let operation = Operation::Delete { address: at.address, uid: None };
    desk.review(&at.actor, &operation).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
pub struct DeletionQuery {
    /// The pool's name.
    confirm: Option<String>,
    uid: Option<String>,
    /// The impact that was shown, as JSON.
    reviewed: Option<String>,
    reason: Option<String>,
    /// Only check, and say what would happen.
    dry_run: Option<bool>,
}

/// Deletes the pool and all of its Nodes, without waiting for workloads.
///
/// Each parameter may be in the body instead, where a long `reviewed` fits.
#[utoipa::path(
    delete,
    path = "/api/v1/clusters/{cluster}/pools/{name}",
    params(InCluster, Named, Namespaced, DeletionQuery, Repeatable),
    request_body = Option<Deletion>,
    responses((status = 202, body = Deleted), (status = 200, body = Impact, description = "With `dryRun`")),
)]
pub async fn delete(
    desk: Desk,
    at: AtPool,
    Params(query): Params<DeletionQuery>,
    OptionalBody(body): OptionalBody<Deletion>,
) -> Result<Response> {
    if !body.base.is_empty() || !body.yaml.is_empty() {
        let advice =
            "A delete has no base and no yaml. To edit the pool, PUT this to its manifest.";
        return Err(Failure::BadRequest(advice.into()));
    }
    let read = |json| {
        let value = wording::read("reviewed", &mut serde_json::Deserializer::from_str(json))?;
        super::contract::check_reviewed(&value)?;
        wording::read("reviewed", value)
    };
    let reviewed = query.reviewed.as_deref().map(read).transpose().map_err(Failure::BadRequest)?;
    let approval = Approval {
        confirm: body.confirm.or(query.confirm),
        reviewed: body.reviewed.or(reviewed),
        reason: body.reason.or(query.reason),
        dry_run: body.dry_run || query.dry_run == Some(true),
    };
    let operation = Operation::Delete { address: at.address, uid: body.uid.or(query.uid) };
    desk.apply(at.actor, operation, approval).await
}

/// Reboots or cordons Nodes, or undoes that, with a result for each.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/node-actions",
    params(InCluster, Repeatable),
    request_body = NodeActionRequest,
    responses((status = 200, body = NodeActionAnswer)),
)]
pub async fn act(
    desk: Desk,
    actor: Actor,
    Body(request): Body<NodeActionRequest>,
) -> Result<Response> {
    let NodeActionRequest { action, nodes, confirm, reviewed, reason, dry_run, .. } = request;
    let operation = Operation::Nodes { action, nodes, message: reason.clone().unwrap_or_default() };
    desk.apply(actor, operation, Approval { confirm, reviewed, reason, dry_run }).await
}

/// Has rollouts pass the Node over, or take it again.
#[utoipa::path(
    put,
    path = "/api/v1/clusters/{cluster}/nodes/{name}/aside",
    params(InCluster, Named),
    request_body = SetAside,
    responses((status = 200, body = SetAside)),
)]
pub async fn set_aside(
    desk: Desk,
    actor: Actor,
    Path(Named { name }): Path<Named>,
    Body(request): Body<SetAside>,
) -> Result<Response> {
    let operation = Operation::SetAside { node: name, aside: request.aside };
    if request.dry_run {
        desk.review(&actor, &operation).await?;
        return Ok(Json(request).into_response());
    }
    desk.apply(actor, operation, Approval::default()).await
}

/// Lifts a Node's hold, so that it takes work again.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/nodes/{name}/release",
    params(InCluster, Named),
    request_body = Option<TaskPause>,
    responses((status = 200, body = NodeActionAnswer)),
)]
pub async fn release(
    desk: Desk,
    actor: Actor,
    Path(Named { name }): Path<Named>,
    OptionalBody(TaskPause { reason, dry_run }): OptionalBody<TaskPause>,
) -> Result<Response> {
    let operation = Operation::Mark { mark: Mark::Release, nodes: vec![name] };
    desk.apply(actor, operation, Approval { reason, dry_run, ..Approval::default() }).await
}

/// Stages, rolls back or rolls out a Node configuration, by running `cwic`.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/pools/{name}/cwic",
    params(InCluster, Named, Namespaced, Repeatable),
    request_body = CwicRequest,
    responses((status = 200, body = CwicAnswer)),
)]
pub async fn cwic(desk: Desk, at: AtPool, Body(request): Body<CwicRequest>) -> Result<Response> {
    let CwicRequest { operation: command, uid, confirm, reviewed, reason, dry_run, .. } = request;
    let operation = Operation::Cwic { address: at.address, uid, command };
    desk.apply(at.actor, operation, Approval { confirm, reviewed, reason, dry_run }).await
}
