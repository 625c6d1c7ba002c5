//! The ledger's rows: when was watched, what each pool held lately, and the sheets of before.

use super::{
    Database,
    error::Result,
    rows::{NEVER, Table, each_parsed, json},
    storable,
};
use futures::TryStreamExt;
use pooldeck_shared::{
    record::ledger::{Grain, Line, Period, Watched},
    time::Seconds,
};
use sqlx::AnyConnection;
use std::collections::BTreeMap;

const WATCHED: Table = Table { name: "watched", keys: &["began"], values: &["ended"] };
const RATES: Table = Table { name: "rates", keys: &["pool", "began"], values: &["lines"] };

/// Which lines of a period are wanted.
#[derive(Clone, PartialEq)]
pub enum Part {
    Whole,
    /// One line for each kind.
    Kinds,
    KindsOfPool(String),
    /// The Nodes of each type. Its hours are kept for the whole retention.
    Counts,
}

impl Part {
    pub(super) fn name(&self) -> String {
        match self {
            Self::Whole => "whole".into(),
            Self::Kinds => "kinds".into(),
            Self::Counts => "counts".into(),
            Self::KindsOfPool(key) => format!("pool:{}", storable(key)),
        }
    }

    fn has(&self, pool: &str) -> bool {
        !matches!(self, Self::KindsOfPool(key) if key != pool)
    }
}

/// What has yet to be stored. Storing it twice changes nothing.
#[derive(Default)]
pub struct Postings {
    /// The end of each span, by its start.
    pub watched: BTreeMap<Seconds, Seconds>,
    /// By pool and time.
    pub rates: BTreeMap<(String, Seconds), Vec<Line>>,
}

/// All that is needed beside the sheets and the rates.
#[derive(Default)]
pub struct Books {
    pub closed: Seconds,
    pub watched: Watched,
}

pub(super) async fn post(
    connection: &mut AnyConnection,
    cluster: &str,
    postings: &Postings,
) -> Result<()> {
    let spans = postings.watched.iter().map(|(from, to)| vec![(*from).into(), (*to).into()]);
    WATCHED.put(connection, cluster, spans.collect()).await?;
    let rates = postings.rates.iter();
    let rates =
        rates.map(|((pool, at), lines)| vec![pool.as_str().into(), (*at).into(), json(lines)]);
    RATES.put(connection, cluster, rates.collect()).await
}

pub(super) async fn closed(
    connection: &mut AnyConnection,
    cluster: &str,
) -> Result<Option<Seconds>> {
    let closed = sqlx::query_scalar("SELECT closed FROM leaders WHERE cluster = $1");
    Ok(closed.bind(cluster).fetch_optional(connection).await?)
}

pub(super) async fn books(
    connection: &mut AnyConnection,
    cluster: &str,
    period: Period,
) -> Result<Books> {
    let Some(closed) = closed(connection, cluster).await? else { return Ok(Books::default()) };
    // A sheet at either end is shared out by all of its watched seconds.
    let days = period.in_whole_days();
    let spans = "SELECT began, ended FROM watched \
        WHERE cluster = $1 AND ended > $2 AND began < $3 ORDER BY began";
    let spans = sqlx::query_as(spans).bind(cluster).bind(days.from).bind(days.to);
    let spans: Vec<(i64, i64)> = spans.fetch_all(&mut *connection).await?;
    let watched = Watched(spans.into_iter().map(|(from, to)| Period::new(from, to)).collect());
    Ok(Books { closed, watched })
}

/// Gives `add` what the rates come to in the watched part of each period, with that period's place.
/// Under churn a large pool has a long row every few seconds, so only one is held at a time.
pub(super) async fn each_accrued(
    connection: &mut AnyConnection,
    cluster: &str,
    part: &Part,
    (periods, watched): (&[Period], &Watched),
    mut add: impl FnMut(usize, Line),
) -> Result<()> {
    let rates = "SELECT pool, began, lines FROM rates WHERE cluster = $1 ORDER BY pool, began";
    let mut rows =
        sqlx::query_as::<_, (String, i64, String)>(rates).bind(cluster).fetch(connection);
    let mut row = rows.try_next().await?;
    while let Some((pool, began, lines)) = row {
        row = rows.try_next().await?;
        let next = row.as_ref().filter(|next| next.0 == pool);
        let in_force = Period::new(began, next.map_or(NEVER, |next| next.1));
        let seconds = periods.iter().map(|period| watched.seconds_in(in_force.within(*period)));
        let seconds: Vec<_> = seconds.enumerate().filter(|(_, seconds)| *seconds > 0).collect();
        if part.has(&pool) && !seconds.is_empty() {
            each_parsed(&lines, |Line(account, rate)| {
                for (place, seconds) in &seconds {
                    add(*place, Line(account.clone(), rate.times(*seconds)));
                }
            })?;
        }
    }
    Ok(())
}

/// Gives `add` the lines of the sheets that start within `starts`, each with its sheet's start.
pub(super) async fn each_in_sheets(
    connection: &mut AnyConnection,
    cluster: &str,
    part: &Part,
    (grain, starts): (Grain, Period),
    mut add: impl FnMut(Seconds, Line),
) -> Result<()> {
    let sheets = "SELECT began, lines FROM sheets \
        WHERE cluster = $1 AND seconds = $2 AND part = $3 AND began >= $4 AND began < $5";
    let sheets = sqlx::query_as::<_, (i64, String)>(sheets).bind(cluster).bind(grain.seconds());
    let mut rows = sheets.bind(part.name()).bind(starts.from).bind(starts.to).fetch(connection);
    while let Some((start, lines)) = rows.try_next().await? {
        each_parsed(&lines, |line| add(start, line))?;
    }
    Ok(())
}

impl Database {
    pub async fn books(&self, cluster: &str, period: Period) -> Result<Books> {
        self.read(async |pool| books(&mut *pool.acquire().await?, cluster, period).await).await
    }

    pub async fn closed_until(&self, cluster: &str) -> Result<Option<Seconds>> {
        self.read(async |pool| closed(&mut *pool.acquire().await?, cluster).await).await
    }

    pub async fn each_accrued(
        &self,
        cluster: &str,
        part: &Part,
        when: (&[Period], &Watched),
        add: impl FnMut(usize, Line),
    ) -> Result<()> {
        self.read(|pool| async move {
            each_accrued(&mut *pool.acquire().await?, cluster, part, when, add).await
        })
        .await
    }

    pub async fn each_in_sheets(
        &self,
        cluster: &str,
        part: &Part,
        which: (Grain, Period),
        add: impl FnMut(Seconds, Line),
    ) -> Result<()> {
        self.read(|pool| async move {
            each_in_sheets(&mut *pool.acquire().await?, cluster, part, which, add).await
        })
        .await
    }

    /// The keys of all that have rates, whether or not they are still there.
    pub async fn rated_pools(&self, cluster: &str) -> Result<Vec<String>> {
        let pools = sqlx::query_scalar("SELECT DISTINCT pool FROM rates WHERE cluster = $1");
        self.read_texts(pools.bind(cluster)).await
    }
}
