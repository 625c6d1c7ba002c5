//! The routes that read Nodes.

use super::{
    App,
    extract::{InCluster, Named, Params, loaded},
    failure::{Failure, Result},
    topics::{NodeFilter, list_response, node_detail},
    usage::OfPool,
};
use crate::auth::Actor;
use axum::{
    Json,
    extract::{Path, State},
    response::Response,
};
use pooldeck_shared::{
    api::{Document, Footprint, NodeDetail, NodeList, RunList, ticket::Ticket},
    model::Pool,
    record::NodeAttempts,
};
use std::sync::Arc;

/// Every Node.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/nodes",
    operation_id = "list_nodes",
    params(InCluster, NodeFilter),
    responses((status = 200, body = NodeList)),
)]
pub async fn list(actor: Actor, Params(filter): Params<NodeFilter>) -> Result<Response> {
    let view = loaded(&actor, |sources| sources.nodes.clone()).await?;
    Ok(list_response("nodes", filter.items(&view, None)?.values(), view.sources()))
}

/// Each run that is on a Node, with the most GPUs first.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/runs",
    operation_id = "list_runs",
    params(InCluster, OfPool),
    responses((status = 200, body = RunList)),
)]
pub async fn runs(actor: Actor, Params(of_pool): Params<OfPool>) -> Result<Json<RunList>> {
    loaded(&actor, |sources| sources.nodes.clone()).await?;
    let view = loaded(&actor, |sources| sources.pods.clone()).await?;
    let key = of_pool.address(&actor).await?.map(|address| address.key());
    let hosts = view.hosts().filter(|(_, pool)| key.is_none() || pool.map(Pool::key) == key);
    let rows = Vec::from_iter(hosts.map(|(host, pool)| view.context.node_row(host, pool)));
    Ok(Json(RunList { runs: Footprint::all(rows.iter()), sources: view.sources().clone() }))
}

/// All that the Node's page shows.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/nodes/{name}",
    operation_id = "node",
    params(InCluster, Named),
    responses((status = 200, body = NodeDetail)),
)]
pub async fn detail(actor: Actor, Path(Named { name }): Path<Named>) -> Result<Json<NodeDetail>> {
    let view = loaded(&actor, |sources| sources.nodes.clone()).await?;
    node_detail(&actor, &view, &name)
        .map(Json)
        .ok_or(Failure::NotFound(format!("There is no Node {name}.")))
}

/// Whether runs fail on this Node, with their attempts as evidence. It may be gone.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/nodes/{name}/attempts",
    operation_id = "node_attempts",
    params(InCluster, Named),
    responses((status = 200, body = NodeAttempts)),
)]
pub async fn attempts(
    State(app): State<Arc<App>>,
    actor: Actor,
    Path(Named { name }): Path<Named>,
) -> Result<Json<NodeAttempts>> {
    if !actor.visibility.nodes {
        return Err(Failure::Forbidden(actor.advised("You may not list Nodes in this cluster.")));
    }
    Ok(Json(app.record.node_attempts(&actor, &name).await))
}

/// Markdown for a Support ticket about this Node.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/nodes/{name}/ticket",
    operation_id = "node_ticket",
    params(InCluster, Named),
    responses((status = 200, body = Document)),
)]
pub async fn ticket(
    State(app): State<Arc<App>>,
    actor: Actor,
    Path(Named { name }): Path<Named>,
) -> Result<Json<Document>> {
    let view = loaded(&actor, |sources| sources.nodes.clone()).await?;
    let Some((host, Some(pool))) = view.host(&name) else {
        return Err(Failure::NotFound(format!("No pool that you may see has a Node {name}.")));
    };
    let past = app.record.node_attempts(&actor, &name).await;
    let zone = actor.cluster.connection.zone();
    let ticket = Ticket::new(actor.cluster.name(), zone.as_deref(), view.scene_of(pool));
    let events = actor.cluster.node_events(&name, &actor.visibility);
    Ok(Json(Document { text: ticket.for_node(host, &events, &past) }))
}
