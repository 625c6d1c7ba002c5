//! The routes that read the flight recorder.

use super::{
    App,
    audit::Attempt,
    extract::{Identified, InCluster, OptionalBody, Params},
    failure::{Failure, Result},
    usage::{OfPool, Range},
};
use crate::auth::Actor;
use axum::{
    Extension, Json,
    extract::{Path, State},
};
use pooldeck_shared::record::{
    Acknowledgement, Events, Found, Incident, Incidents, Reliability, RunStory,
};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::IntoParams;

const USUAL_PAGE: usize = 50;
const LARGEST_PAGE: usize = 200;
const MOST_BESIDE: usize = 5;
const LONGEST_SEARCH: usize = 300;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most on a page: 1 to 200, and 50 unless it is given.
    limit: Option<usize>,
    /// The `next` of the page before.
    before: Option<String>,
}

pub(super) fn page_size(limit: Option<usize>) -> Result<usize> {
    match limit.unwrap_or(USUAL_PAGE) {
        size @ 1..=LARGEST_PAGE => Ok(size),
        _ => Err(Failure::BadRequest(format!("limit must be from 1 to {LARGEST_PAGE}."))),
    }
}

/// Nodes that failed or vanished under a run, and changes from outside Pooldeck that ended one.
///
/// One rack's failure is one incident. So is any delete of a protected pool.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/incidents",
    params(InCluster, Paging),
    responses((status = 200, body = Incidents)),
)]
pub async fn incidents(
    State(app): State<Arc<App>>,
    actor: Actor,
    Params(Paging { limit, before }): Params<Paging>,
) -> Result<Json<Incidents>> {
    Ok(Json(app.record.incidents(&actor, before.as_deref(), page_size(limit)?).await?))
}

/// Takes an incident off the attention list. Doing it twice changes nothing.
#[utoipa::path(
    post,
    path = "/api/v1/clusters/{cluster}/incidents/{id}/acknowledgement",
    params(InCluster, Identified),
    request_body = Acknowledgement,
    responses((status = 200, body = Incident)),
)]
pub async fn acknowledge(
    State(app): State<Arc<App>>,
    actor: Actor,
    Extension(attempt): Extension<Attempt>,
    Path(Identified { id }): Path<Identified>,
    OptionalBody(request): OptionalBody<Acknowledgement>,
) -> Result<Json<Incident>> {
    // The incident itself keeps who did it.
    attempt.needs_no_line();
    Ok(Json(app.record.acknowledge(&actor, &id, &request).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfNode {
    /// Only this Node, which may be long gone.
    node: Option<String>,
}

/// What happened to Nodes, and findings as they opened and closed.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/events",
    params(InCluster, OfPool, OfNode, Paging),
    responses((status = 200, body = Events)),
)]
pub async fn events(
    State(app): State<Arc<App>>,
    actor: Actor,
    Params(pool): Params<OfPool>,
    Params(OfNode { node }): Params<OfNode>,
    Params(Paging { limit, before }): Params<Paging>,
) -> Result<Json<Events>> {
    if node.is_some() && !actor.visibility.nodes {
        return Err(Failure::Forbidden(actor.advised("You may not list Nodes in this cluster.")));
    }
    let key = pool.address(&actor).await?.map(|address| address.key());
    let subject = (key.as_deref(), node.as_deref());
    Ok(Json(app.record.events(&actor, subject, before.as_deref(), page_size(limit)?).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Searched {
    /// A part of a name.
    #[serde(default)]
    text: String,
}

pub(super) fn check_search_length(text: &str) -> Result<()> {
    if text.len() > LONGEST_SEARCH {
        return Err(Failure::BadRequest(format!("text may have {LONGEST_SEARCH} bytes at most.")));
    }
    Ok(())
}

/// Runs and Nodes by name, whether or not they are still there.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/search",
    params(InCluster, Searched),
    responses((status = 200, body = Found)),
)]
pub async fn search(
    State(app): State<Arc<App>>,
    actor: Actor,
    Params(Searched { text }): Params<Searched>,
) -> Result<Json<Found>> {
    check_search_length(&text)?;
    Ok(Json(app.record.search(&actor, text.trim()).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct NamedRun {
    /// As other answers give it, such as `JobSet/train in research`.
    name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Beside {
    /// Up to five parts of names, with commas. The attempts of the runs in its namespace that have
    /// one of them are set beside its own.
    #[serde(default)]
    with: String,
}

/// A run's attempts and suspects, what it lost, which of its Nodes are at risk, and whether it could restart now.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/run",
    params(InCluster, NamedRun, Beside),
    responses((status = 200, body = RunStory)),
)]
pub async fn run(
    State(app): State<Arc<App>>,
    actor: Actor,
    Params(NamedRun { name }): Params<NamedRun>,
    Params(Beside { with }): Params<Beside>,
) -> Result<Json<RunStory>> {
    let with = Vec::from_iter(with.split(',').map(str::trim).filter(|text| !text.is_empty()));
    if with.len() > MOST_BESIDE {
        let why = format!("with takes {MOST_BESIDE} names at most. Give a part that they share.");
        return Err(Failure::BadRequest(why));
    }
    Ok(Json(app.record.run(&actor, &name, &with).await?))
}

/// Failures by reason, pool and rack, and what they cost.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/reliability",
    params(InCluster, Range),
    responses((status = 200, body = Reliability)),
)]
pub async fn reliability(
    State(app): State<Arc<App>>,
    actor: Actor,
    Params(range): Params<Range>,
) -> Result<Json<Reliability>> {
    Ok(Json(app.record.reliability(&actor, range.period(app.clock.now())?).await?))
}
