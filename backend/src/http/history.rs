//! The route that reads the history.

use super::{
    App,
    extract::{InCluster, Params},
    failure::Result,
    flight::page_size,
};
use crate::{auth::Actor, changes::Address, record::Page};
use axum::{Json, extract::State};
use pooldeck_shared::api::History;
use serde::Deserialize;
use std::sync::Arc;
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    /// Only the pools that have or had this name.
    pool: Option<String>,
    namespace: Option<String>,
    /// Only this very pool.
    uid: Option<String>,
    /// The most changes on a page: 1 to 200, and 50 unless it is given.
    limit: Option<usize>,
    /// The `next` of the page before.
    before: Option<String>,
    /// Also the changes of a spec that were made by anything else.
    #[serde(default)]
    outside: bool,
}

/// Changes made through Pooldeck, deleted pools included.
///
/// With `limit`, `before`, `uid` or `outside` it gives a page of them all. Otherwise it gives one pool's last
/// 50, or the last 5 of each pool.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/history",
    params(InCluster, Wanted),
    responses((status = 200, body = History)),
)]
pub async fn history(
    State(app): State<Arc<App>>,
    actor: Actor,
    Params(Wanted { pool, namespace, uid, limit, before, outside }): Params<Wanted>,
) -> Result<Json<History>> {
    let is_paged = limit.is_some() || before.is_some() || uid.is_some() || outside;
    let limit = page_size(limit)?;
    let address = match &pool {
        Some(name) => Some(Address::find(&actor, name, namespace.as_deref()).await?),
        None => None,
    };
    let page = is_paged.then_some(Page { limit, before, uid, outside });
    let key = address.as_ref().map(Address::key);
    app.engine.settle_briefly(&actor.cluster).await;
    let mut history = app.record.history(&actor, key.as_deref(), page.as_ref()).await?;
    history.warnings.extend(app.engine.unsettled(&actor, address.as_ref()).await);
    Ok(Json(history))
}
