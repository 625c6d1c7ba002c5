//! The routes that read the ledger.

use super::{
    App,
    extract::{InCluster, Params},
    failure::{Failure, Result},
};
use crate::{auth::Actor, changes::Address, record::Filter};
use axum::{
    Json,
    extract::State,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use pooldeck_shared::{
    record::ledger::{Billed, By, Chart, Period, Usage},
    time::{DAY, Seconds, parse_timestamp, timestamp},
};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::{IntoParams, ToSchema};

const LONGEST_RANGE: Seconds = 3660 * DAY;
/// The end of the year 9999, which is as far as dates go.
const LATEST: Seconds = 253_402_207_200;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Range {
    /// RFC 3339, a date in UTC, or seconds since 1970. A day before `to` unless it is given.
    from: Option<String>,
    /// The same. Now unless it is given.
    to: Option<String>,
}

impl Range {
    pub fn period(&self, now: Seconds) -> Result<Period> {
        let to = time("to", &self.to)?.unwrap_or(now);
        let period = Period::new(time("from", &self.from)?.unwrap_or(to - DAY), to);
        if period.from > period.to {
            return Err(Failure::BadRequest("from must not be after to.".into()));
        }
        if period.seconds() > LONGEST_RANGE {
            // Nothing is kept for longer, so this is all there is.
            let to = period.to.min(now.max(period.from));
            return Ok(Period::new(period.from.max(to - LONGEST_RANGE), to));
        }
        Ok(period)
    }
}

fn time(name: &str, text: &Option<String>) -> Result<Option<Seconds>> {
    let Some(text) = text.as_deref().filter(|text| !text.is_empty()) else { return Ok(None) };
    // The plus of an offset arrives as a space, unless it was escaped.
    let as_timestamp = || parse_timestamp(&text.replace(' ', "+"));
    let as_date = || parse_timestamp(&format!("{text}T00:00:00Z"));
    let time = text.parse().ok().or_else(as_timestamp).or_else(as_date);
    let advice =
        format!("{name} must be a time such as 2026-12-01T00:00:00Z, or seconds since 1970.");
    time.filter(|time| (0..LATEST).contains(time)).map(Some).ok_or(Failure::BadRequest(advice))
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) enum UsageFormat {
    #[default]
    Json,
    Csv,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Shape {
    #[serde(default)]
    #[param(inline)]
    pub(super) by: By,
    #[serde(default)]
    #[param(inline)]
    pub(super) format: UsageFormat,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfPool {
    /// Only the pools that have or had this name.
    pool: Option<String>,
    namespace: Option<String>,
}

impl OfPool {
    pub async fn address(&self, actor: &Actor) -> Result<Option<Address>> {
        let Some(name) = &self.pool else { return Ok(None) };
        let address = Address::find(actor, name, self.namespace.as_deref()).await?;
        match actor.refusal_of(address.namespace.as_deref(), name) {
            Some(trouble) => Err(Failure::NoData(trouble)),
            None => Ok(Some(address)),
        }
    }
}

/// GPU-hours and their estimated cost, for the time that was recorded.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/usage",
    params(InCluster, Range, Shape),
    responses((status = 200, body = Usage)),
)]
pub async fn usage(
    State(app): State<Arc<App>>,
    actor: Actor,
    Params(range): Params<Range>,
    Params(Shape { by, format }): Params<Shape>,
) -> Result<Response> {
    let usage =
        app.record.usage(&actor, range.period(app.clock.now())?, by, &Filter::default()).await?;
    Ok(in_format(usage, format))
}

pub(super) fn in_format(usage: Usage, format: UsageFormat) -> Response {
    if format == UsageFormat::Json {
        return Json(usage).into_response();
    }
    let [from, to] = [usage.period.from, usage.period.to].map(|it| timestamp(it)[..10].to_owned());
    let place = if let [only] = &usage.clusters[..] { &only.name } else { "fleet" };
    csv_file(&format!("usage-{place}-by-{}-{from}-to-{to}", usage.by.code()), usage.csv())
}

/// A cluster's name can have anything in it.
pub(super) fn csv_file(name: &str, csv: String) -> Response {
    let name = name.replace(|each: char| !each.is_ascii_alphanumeric(), "-");
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8".into()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.csv\"")),
    ];
    (headers, csv).into_response()
}

/// GPUs, Nodes and cost over time, in bars of five minutes, an hour or a day.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/usage/chart",
    params(InCluster, Range, OfPool),
    responses((status = 200, body = Chart)),
)]
pub async fn chart(
    State(app): State<Arc<App>>,
    actor: Actor,
    Params(range): Params<Range>,
    Params(pool): Params<OfPool>,
) -> Result<Json<Chart>> {
    let key = pool.address(&actor).await?.map(|address| address.key());
    Ok(Json(app.record.chart(&actor, range.period(app.clock.now())?, key.as_deref()).await?))
}

/// The Nodes that CoreWeave billed, from Prometheus.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/usage/billed",
    params(InCluster, Range, OfPool),
    responses((status = 200, body = Billed)),
)]
pub async fn billed(
    State(app): State<Arc<App>>,
    actor: Actor,
    Params(range): Params<Range>,
    Params(pool): Params<OfPool>,
) -> Result<Json<Billed>> {
    let name = pool.address(&actor).await?.map(|address| address.name);
    Ok(Json(app.record.billed(&actor, range.period(app.clock.now())?, name.as_deref()).await))
}
