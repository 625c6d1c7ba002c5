//! The routes about money that span clusters: usage, statements, projections and reservations.

use super::{
    App,
    extract::{Named, Params},
    failure::{Failure, Result},
    session::actors,
    usage::{Range, Shape, UsageFormat, csv_file, in_format},
};
use crate::{
    auth::{Actor, Identity},
    cluster::Scope,
    record::Filter,
};
use axum::{
    Extension, Json,
    extract::{Path, State},
    response::{IntoResponse, Response},
};
use pooldeck_shared::{
    model::{PriceList, Reservation},
    record::ledger::{
        Basis, By, Census, Chart, Month, Projection, ReservedTypes, Statement, TypeUse, Usage,
    },
};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfCluster {
    /// Only this one.
    cluster: Option<String>,
}

/// Reservations are filled by the whole fleet, so their figures tell of every pool.
async fn actors_of_whole_fleet(app: &App, identity: &Identity) -> Result<Vec<Actor>> {
    let (actors, is_partial) = actors(app, identity, None).await?;
    let sees_all = |actor: &Actor| actor.visibility.pools == Scope::Everywhere;
    if actors.len() == app.clusters.len() && actors.iter().all(sees_all) {
        return Ok(actors);
    }
    let why = match is_partial {
        true => "A cluster could not say whether you may list its Node Pools. Try again later.",
        false => {
            "These figures are of the whole fleet, so you need to list the Node Pools of every cluster."
        }
    };
    Err(Failure::Forbidden(why.into()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Within {
    /// Only this team's.
    team: Option<String>,
    /// Only this pool's, by the key of its row.
    pool: Option<String>,
}

/// As a cluster's usage, for all that you may see.
#[utoipa::path(
    get,
    path = "/api/v1/fleet/usage",
    operation_id = "fleet_usage",
    params(OfCluster, Range, Shape, Within),
    responses((status = 200, body = Usage)),
)]
pub async fn usage(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    Params(OfCluster { cluster }): Params<OfCluster>,
    Params(range): Params<Range>,
    Params(Shape { by, format }): Params<Shape>,
    Params(Within { team, pool }): Params<Within>,
) -> Result<Response> {
    let (actors, partial) = actors(&app, &identity, cluster.as_deref()).await?;
    let period = range.period(app.clock.now())?;
    let usage = app.record.fleet_usage(&actors, period, by, &Filter { team, pool }).await?;
    Ok(in_format(Usage { partial, ..usage }, format))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Stacking {
    /// Also give each team's GPUs.
    #[serde(default)]
    teams: bool,
}

/// As a cluster's chart, for all that you may see. A gap of one cluster is a gap of the whole.
#[utoipa::path(
    get,
    path = "/api/v1/fleet/usage/chart",
    operation_id = "fleet_chart",
    params(OfCluster, Range, Stacking),
    responses((status = 200, body = Chart)),
)]
pub async fn chart(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    Params(OfCluster { cluster }): Params<OfCluster>,
    Params(range): Params<Range>,
    Params(Stacking { teams }): Params<Stacking>,
) -> Result<Json<Chart>> {
    let (actors, partial) = actors(&app, &identity, cluster.as_deref()).await?;
    let chart = app.record.fleet_chart(&actors, range.period(app.clock.now())?, teams).await?;
    Ok(Json(Chart { partial, ..chart }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfBasis {
    #[serde(default)]
    #[param(inline)]
    basis: Basis,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfMonth {
    /// Such as `2026-11`. This one unless it is given.
    month: Option<String>,
    #[serde(default)]
    #[param(inline)]
    format: UsageFormat,
}

fn month_of(app: &App, code: Option<&str>, basis: Basis) -> Result<Month> {
    let month = code.map_or(Month::at(app.clock.now(), basis), |code| Month::parse(code, basis));
    month.ok_or(Failure::BadRequest("month must be one such as 2026-11.".into()))
}

/// A month's cost by team, in whole dollars.
#[utoipa::path(
    get,
    path = "/api/v1/fleet/statement",
    params(OfCluster, OfMonth, OfBasis),
    responses((status = 200, body = Statement)),
)]
pub async fn statement(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    Params(OfCluster { cluster }): Params<OfCluster>,
    Params(OfMonth { month, format }): Params<OfMonth>,
    Params(OfBasis { basis }): Params<OfBasis>,
) -> Result<Response> {
    let (actors, partial) = actors(&app, &identity, cluster.as_deref()).await?;
    let month = month_of(&app, month.as_deref(), basis)?;
    let period = month.so_far(app.clock.now());
    let usage = app.record.fleet_usage(&actors, period, By::Team, &Filter::default()).await?;
    let statement = Statement::of(month, &Usage { partial, ..usage }, app.clock.now());
    if format == UsageFormat::Json {
        return Ok(Json(statement).into_response());
    }
    let kind = if basis == Basis::Invoice { "invoice" } else { "calendar" };
    let place = cluster.as_deref().unwrap_or("fleet");
    Ok(csv_file(&format!("statement-{place}-{}-{kind}", statement.month), statement.csv()))
}

/// What this month and the next will cost, as a range.
#[utoipa::path(
    get,
    path = "/api/v1/fleet/projection",
    params(OfBasis),
    responses((status = 200, body = Projection)),
)]
pub async fn projection(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    Params(OfBasis { basis }): Params<OfBasis>,
) -> Result<Json<Projection>> {
    let actors = actors_of_whole_fleet(&app, &identity).await?;
    Ok(Json(app.record.projection(&actors, month_of(&app, None, basis)?).await?))
}

fn use_of(
    app: &App,
    (census, prices): (&Census, &PriceList),
    name: &str,
    offer: Option<&Reservation>,
) -> TypeUse {
    let all = app.settings.reservations();
    let own = Vec::from_iter(all.iter().filter(|reservation| reservation.instance_type == name));
    let on_demand = prices.get(name, false).map(|price| price.hourly);
    let largest = own.iter().copied().max_by_key(|it| (it.is_in_force(app.clock.now()), it.nodes));
    TypeUse::of(name, &census.hours_of(name), &own, on_demand, offer.or(largest))
}

/// For each instance type: its reservations, what went unused, and what ran on demand.
#[utoipa::path(
    get,
    path = "/api/v1/fleet/reservations",
    params(Range),
    responses((status = 200, body = ReservedTypes)),
)]
pub async fn reservations(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    Params(range): Params<Range>,
) -> Result<Json<ReservedTypes>> {
    actors_of_whole_fleet(&app, &identity).await?;
    let census = app.record.census(range.period(app.clock.now())?).await?;
    let (reserved, mut names) = (app.settings.reservations(), census.types());
    names.extend(reserved.iter().map(|reservation| reservation.instance_type.as_str()));
    let prices = app.settings.prices(&app.catalog);
    let summary = |name| use_of(&app, (&census, &prices), name, None).summary;
    let mut types = Vec::from_iter(names.into_iter().map(summary));
    types.sort_by_key(|each| each.reservations.is_empty());
    Ok(Json(ReservedTypes { types }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    /// Dollars per Node-hour to renew at. Unless it is given, the rates of the largest reservation.
    hourly: Option<f64>,
    /// It makes the renewal Flex.
    holding_hourly: Option<f64>,
}

/// One type's Nodes against its reservations over time, and what each other size would have cost.
#[utoipa::path(
    get,
    path = "/api/v1/fleet/reservations/{name}",
    params(Named, Range, Offer),
    responses((status = 200, body = TypeUse)),
)]
pub async fn reserved_type(
    State(app): State<Arc<App>>,
    Extension(identity): Extension<Identity>,
    Path(Named { name }): Path<Named>,
    Params(range): Params<Range>,
    Params(Offer { hourly, holding_hourly }): Params<Offer>,
) -> Result<Json<TypeUse>> {
    actors_of_whole_fleet(&app, &identity).await?;
    let are_rates = [hourly, holding_hourly].iter().flatten().all(|rate| (0.0..1e6).contains(rate));
    if !are_rates || (hourly.is_none() && holding_hourly.is_some()) {
        let why =
            "hourly takes dollars per Node-hour, 0 or more, and so does holdingHourly beside it.";
        return Err(Failure::BadRequest(why.into()));
    }
    let census = app.record.census(range.period(app.clock.now())?).await?;
    if app.catalog.get(&name).is_none() && !census.types().contains(name.as_str()) {
        return Err(Failure::NotFound("No instance type that is known has that name.".into()));
    }
    let offer =
        hourly.map(|hourly| Reservation { hourly, holding_hourly, ..Reservation::default() });
    Ok(Json(use_of(&app, (&census, &app.settings.prices(&app.catalog)), &name, offer.as_ref())))
}
