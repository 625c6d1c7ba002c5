//! The routes that span clusters. Each cluster admits the user, or not, by its own rules.

use super::{
    App,
    extract::Params,
    failure::Result,
    flight::check_search_length,
    session::{Admission, TIMEOUT, admit_within},
};
use crate::{auth::Identity, cluster::View};
use axum::{Extension, Json, extract::State};
use pooldeck_shared::{
    api::{FleetMatch, FleetMatches, FleetPool, FleetPools, Source, Sources, TroubleKind},
    model::namespace_of,
    text::matches_words,
};
use serde::Deserialize;
use std::{collections::BTreeSet, sync::Arc};
use utoipa::IntoParams;

const MATCHES_OF_A_KIND: usize = 50;

/// What the user sees of each cluster, and whether that is partial: some cluster could not say if
/// they may, or is not current.
async fn views<'a>(app: &'a App, identity: &Identity) -> (Vec<(&'a str, Arc<View>)>, bool) {
    let admissions =
        app.clusters.iter().map(|cluster| admit_within(app, identity, cluster, TIMEOUT));
    let admissions = futures::future::join_all(admissions).await;
    let mut views = Vec::new();
    let mut is_in_doubt = false;
    for (cluster, admission) in app.clusters.iter().zip(admissions) {
        match admission {
            Admission::Granted(actor) => views.push((cluster.name(), actor.view())),
            Admission::NoAnswer => is_in_doubt = true,
            Admission::Refused => {}
        }
    }
    let is_partial = is_in_doubt || !views.iter().all(|(_, view)| is_whole(view));
    (views, is_partial)
}

/// Every pool of every cluster that you may see.
#[utoipa::path(get, path = "/api/v1/fleet", responses((status = 200, body = FleetPools)))]
pub async fn fleet(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
) -> Json<FleetPools> {
    let (views, partial) = views(&app, &identity).await;
    let mut fleet = FleetPools { partial, ..FleetPools::default() };
    for (cluster, view) in views {
        let pools = view
            .pools
            .values()
            .map(|pool| FleetPool { cluster: cluster.into(), row: pool.row.clone() });
        fleet.pools.extend(pools);
    }
    Json(fleet)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Words {
    /// A name matches if each word is in it, or in its cluster's name.
    #[serde(default)]
    text: String,
}

/// The pools, Nodes and runs that are there now, by name: the first 50 of each kind.
#[utoipa::path(
    get,
    path = "/api/v1/fleet/search",
    operation_id = "search_fleet",
    params(Words),
    responses((status = 200, body = FleetMatches)),
)]
pub async fn search(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    Params(Words { text }): Params<Words>,
) -> Result<Json<FleetMatches>> {
    check_search_length(&text)?;
    let (views, partial) = views(&app, &identity).await;
    let mut found = FleetMatches { partial, ..FleetMatches::default() };
    for (cluster, view) in views {
        let hosts = || view.hosts().map(|(host, _)| host);
        // What stands for hidden runs has no namespace, and no page.
        let runs = hosts().flat_map(|host| host.workloads());
        let runs = runs.filter(|run| namespace_of(run).is_some());
        let nodes = hosts().map(|host| host.node.name.to_string());
        let pools = view.pools.values().map(|pool| pool.pool().key());
        add_matches(&mut found.runs, runs, &text, cluster);
        add_matches(&mut found.nodes, nodes, &text, cluster);
        add_matches(&mut found.pools, pools, &text, cluster);
    }
    Ok(Json(found))
}

/// Fills `list` with those of a cluster's `names` that match, in alphabetical order.
fn add_matches(
    list: &mut Vec<FleetMatch>,
    names: impl Iterator<Item = String>,
    text: &str,
    cluster: &str,
) {
    let room = MATCHES_OF_A_KIND - list.len();
    if room == 0 {
        return;
    }
    let matching = BTreeSet::from_iter(names.filter(|name| matches_words(text, &[name, cluster])));
    list.extend(
        matching.into_iter().take(room).map(|name| FleetMatch { cluster: cluster.into(), name }),
    );
}

/// Whether its pools are current, and its Nodes and Pods unless they may not be seen.
fn is_whole(view: &View) -> bool {
    let Sources { pools, nodes, pods, .. } = view.sources();
    let is_forbidden =
        |source: &Source| source.trouble().is_some_and(|why| why.kind == TroubleKind::Forbidden);
    pools.is_live() && [nodes, pods].into_iter().all(|each| each.is_live() || is_forbidden(each))
}
