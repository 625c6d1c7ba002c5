//! The routes that read pools.

use super::{
    App,
    extract::{AtPool, InCluster, Named, Namespaced, Params, loaded},
    failure::Result,
    topics::{list_response, pool_detail},
};
use crate::{auth::Actor, cluster::Item};
use axum::{Json, extract::State, response::Response};
use pooldeck_shared::{
    api::{Diagnosis, Document, Manifest, PoolDetail, PoolList, TimelineRow, ticket::Ticket},
    findings::Owner,
    manifest::{clean, schema::Schema, withheld::write_hidden},
    model::Pool,
};
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;
use utoipa::IntoParams;

/// Every pool, with its status, its open incidents and its findings.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/pools",
    operation_id = "list_pools",
    params(InCluster, Namespaced),
    responses((status = 200, body = PoolList)),
)]
pub async fn list(
    State(app): State<Arc<App>>,
    actor: Actor,
    Params(Namespaced { namespace }): Params<Namespaced>,
) -> Result<Response> {
    let view = loaded(&actor, |sources| sources.pools.clone()).await?;
    let wanted = view.pools.values().zip(view.pool_items.values()).filter(|(pool, _)| {
        namespace.is_none() || view.home.is_none() || pool.pool().namespace == namespace
    });
    let incidents = app.record.open_incidents(&actor.cluster, &actor.visibility);
    let rows = Vec::from_iter(wanted.map(|(pool, item)| {
        let row = pool.row.with_incidents(incidents.titles_in(&pool.pool().key()));
        row.map_or(item.clone(), |row| Item::new(&row))
    }));
    Ok(list_response("pools", rows.iter(), view.sources()))
}

/// All that the pool's page shows.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/pools/{name}",
    operation_id = "pool",
    params(InCluster, Named, Namespaced),
    responses((status = 200, body = PoolDetail)),
)]
pub async fn detail(State(app): State<Arc<App>>, at: AtPool) -> Result<Json<PoolDetail>> {
    let (view, pool) = at.watched().await?;
    let detail = pool_detail(&at.actor, &view, &pool);
    let incidents = app.record.open_incidents(&at.actor.cluster, &at.actor.visibility);
    let titles = incidents.titles_in(&pool.pool().key());
    let row = detail.row.with_incidents(titles).unwrap_or(detail.row);
    Ok(Json(PoolDetail { row, ..detail }))
}

/// The manifest, without status and server bookkeeping.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/pools/{name}/manifest",
    params(InCluster, Named, Namespaced),
    responses((status = 200, body = Manifest)),
)]
pub async fn manifest(at: AtPool) -> Result<Json<Manifest>> {
    let live = at.address.read(&at.actor).await?;
    let shown = at.actor.visibility.manifest(&clean(&live), &Value::Null);
    Ok(Json(Manifest { yaml: write_hidden(&shown), uid: Pool::of(&live).uid }))
}

/// Findings, worst first; none when the pool is healthy.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/pools/{name}/diagnosis",
    params(InCluster, Named, Namespaced),
    responses((status = 200, body = Diagnosis)),
)]
pub async fn diagnosis(at: AtPool) -> Result<Json<Diagnosis>> {
    let (view, pool) = at.watched().await?;
    Ok(Json(Diagnosis { findings: pool.findings.clone(), sources: view.sources().clone() }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Subject {
    /// The code of the finding to lead with, or `lost` for Nodes that have gone.
    finding: Option<String>,
    /// Among findings with that code, the one about this Node.
    node: Option<String>,
    /// Ask for this ncore image instead.
    image: Option<String>,
}

/// Markdown for a Support ticket.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/pools/{name}/ticket",
    params(InCluster, Named, Namespaced, Subject),
    responses((status = 200, body = Document)),
)]
pub async fn ticket(at: AtPool, Params(subject): Params<Subject>) -> Result<Json<Document>> {
    let (view, pool) = at.watched().await?;
    let zone = at.actor.cluster.connection.zone();
    let ticket = Ticket::new(at.actor.cluster.name(), zone.as_deref(), view.scene(&pool));
    let mut findings = pool.findings.clone();
    findings.retain(|_| subject.finding.as_deref() != Some("lost"));
    findings.sort_by_key(|finding| {
        let has_code = Some(&finding.code) == subject.finding.as_ref();
        let has_node = subject.node.as_ref().is_some_and(|node| finding.nodes.contains(node));
        (!has_code, !has_node)
    });
    // A ticket about one thing tells Support nothing else that is only the customer's business.
    if subject.finding.is_some() && !findings.is_empty() {
        let others = findings.split_off(1).into_iter();
        findings.extend(others.filter(|finding| finding.owner == Owner::Coreweave));
    }
    let text = subject.image.map_or_else(
        || ticket.for_findings(&findings, &TimelineRow::all(&pool.timeline)),
        |image| ticket.for_image(&image),
    );
    Ok(Json(Document { text }))
}

/// A NodePool's fields, from the cluster's own schema where it can be read.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/schema",
    params(InCluster),
    responses((status = 200, body = Schema)),
)]
pub async fn schema(actor: Actor) -> Json<Schema> {
    Json((*actor.cluster.schema().await).clone())
}
