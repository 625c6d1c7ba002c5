//! The flight recorder's rows: events, outages and runs.

use super::{
    Database, TextQuery,
    error::Result,
    marks::{self, TRACKS},
    rows::{Cell, NEVER, Table, json, parsed},
    storable,
    stored::{Format, Stored},
};
use pooldeck_shared::{
    record::{Acknowledged, Batch, Event, Memory, Outage, RunRecord, ledger::Period},
    time::Seconds,
};
use sqlx::{AnyConnection, AssertSqlSafe};

/// A released table keeps its name.
const EVENTS: Table =
    Table { name: "happenings", keys: &["id"], values: &["pool", "node", "happening"] };
const OUTAGES: Table =
    Table { name: "outages", keys: &["id"], values: &["at", "ended", "incident", "outage"] };
const OUTAGE_RUNS: Table = Table { name: "outage_runs", keys: &["run", "outage"], values: &[] };
const RUNS: Table = Table { name: "runs", keys: &["name"], values: &["ended", "run"] };

/// Later than any id, which starts with a time.
pub(super) const AFTER_ALL: &str = "9999999999";

pub(super) async fn store(
    connection: &mut AnyConnection,
    cluster: &str,
    batch: &Batch,
) -> Result<()> {
    let mut tracks = Vec::new();
    for (name, track) in &batch.tracks {
        match track {
            Some(track) => tracks.push(vec![name.as_str().into(), track.as_str().into()]),
            None => {
                let forget = sqlx::query("DELETE FROM tracks WHERE cluster = $1 AND name = $2");
                forget.bind(cluster).bind(name).execute(&mut *connection).await?;
            }
        }
    }
    TRACKS.put(connection, cluster, tracks).await?;
    EVENTS.put(connection, cluster, batch.events.iter().map(event_row).collect()).await?;
    OUTAGES.put(connection, cluster, batch.outages.values().map(outage_row).collect()).await?;
    let links = batch.outages.values().flat_map(|outage| {
        outage.workloads.iter().map(|run| vec![run.as_str().into(), outage.id.as_str().into()])
    });
    OUTAGE_RUNS.put(connection, cluster, links.collect()).await?;
    RUNS.put(connection, cluster, batch.runs.values().map(run_row).collect()).await?;
    super::attempts::store(connection, cluster, batch.attempts.values()).await?;
    for change in batch.changes.values() {
        super::outside::store(connection, cluster, change).await?;
    }
    if !batch.changes.is_empty() {
        marks::renew(connection, cluster, marks::OUTSIDE_CHANGES).await?;
    }
    for harm in batch.harms.values() {
        super::harms::store(connection, cluster, harm).await?;
    }
    if !batch.harms.is_empty() || batch.outages.values().any(|outage| outage.incident.is_some()) {
        marks::renew(connection, cluster, marks::INCIDENTS).await?;
    }
    Ok(())
}

fn event_row(event: &Event) -> Vec<Cell> {
    let Event { id, pool, node, .. } = event;
    vec![id.as_str().into(), pool.as_str().into(), node.as_str().into(), json(&Stored(event))]
}

fn outage_row(outage: &Outage) -> Vec<Cell> {
    let ended = outage.ended.unwrap_or(NEVER);
    let incident = outage.incident.as_deref().unwrap_or_default();
    vec![
        outage.id.as_str().into(),
        outage.at.into(),
        ended.into(),
        incident.into(),
        json(&Stored(outage)),
    ]
}

fn run_row(run: &RunRecord) -> Vec<Cell> {
    vec![run.name.as_str().into(), run.ended.unwrap_or(NEVER).into(), json(&Stored(run))]
}

/// Which outages to read.
pub enum Outages<'a> {
    Overlapping(Period),
    OfRun(&'a str),
    OfIncident(&'a str),
    /// Of every incident that nobody has acknowledged.
    Unacknowledged,
    /// Those that had not ended before this time.
    MissedSince(Seconds),
    /// Of the latest incidents with an id below `before`.
    OfIncidents {
        before: Option<&'a str>,
        most: usize,
    },
}

impl Outages<'_> {
    /// With its values, from `$2` on.
    fn condition(&self) -> (&'static str, Vec<Cell>) {
        match *self {
            Self::Overlapping(period) => {
                ("ended >= $2 AND at < $3", vec![period.from.into(), period.to.into()])
            }
            Self::OfRun(run) => (
                "id IN (SELECT outage FROM outage_runs WHERE cluster = $1 AND run = $2)",
                vec![run.into()],
            ),
            Self::OfIncident(id) => ("incident = $2 AND incident <> ''", vec![id.into()]),
            Self::Unacknowledged => (
                "incident IN (SELECT incident FROM outages \
                    WHERE cluster = $1 AND incident <> '' AND acknowledged_at = 0)",
                Vec::new(),
            ),
            Self::MissedSince(time) => ("ended >= $2", vec![time.into()]),
            Self::OfIncidents { before, most } => (
                "incident IN (SELECT DISTINCT incident FROM outages \
                    WHERE cluster = $1 AND incident <> '' AND incident < $2 \
                    ORDER BY incident DESC LIMIT $3)",
                vec![before.unwrap_or(AFTER_ALL).into(), (most as i64).into()],
            ),
        }
    }
}

/// For `LIKE … ESCAPE '!'`, on text in lower case.
pub(super) fn containing(text: &str) -> String {
    let text = storable(&text.to_lowercase());
    format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"))
}

impl Database {
    async fn read_stored<T: Format>(&self, query: TextQuery<'_>) -> Result<Vec<T>> {
        let value = |row: &String| parsed(row).map(|Stored(value)| value);
        self.read(async |pool| query.fetch_all(&pool).await?.iter().map(value).collect()).await
    }

    pub async fn memory(&self, cluster: &str, heard_until: Option<Seconds>) -> Result<Memory> {
        let recent = heard_until.unwrap_or(self.clock.now()) - Memory::RECENT;
        let outages = self.outages(cluster, Outages::MissedSince(recent)).await?;
        let tracks = sqlx::query_as("SELECT name, track FROM tracks WHERE cluster = $1");
        let tracks =
            self.read(async |pool| Ok(tracks.bind(cluster).fetch_all(&pool).await?)).await?;
        let runs = sqlx::query_scalar("SELECT run FROM runs WHERE cluster = $1 AND ended >= $2");
        let runs = self.read_stored(runs.bind(cluster).bind(recent)).await?;
        Ok(Memory { heard_until, outages, tracks, runs })
    }

    /// Newest first.
    pub async fn outages(&self, cluster: &str, wanted: Outages<'_>) -> Result<Vec<Outage>> {
        let (condition, values) = wanted.condition();
        let outages = format!(
            "SELECT outage, acknowledged_at, acknowledged_by FROM outages \
             WHERE cluster = $1 AND {condition} ORDER BY id DESC"
        );
        let mut outages = sqlx::query_as(AssertSqlSafe(outages)).bind(cluster);
        for value in values {
            outages = match value {
                Cell::Text(text) => outages.bind(text),
                Cell::Number(number) => outages.bind(number),
            };
        }
        let outage = |(outage, at, user): (String, i64, String)| {
            let Stored::<Outage>(mut outage) = parsed(&outage)?;
            outage.acknowledged = (at > 0).then_some(Acknowledged { at, user });
            Ok(outage)
        };
        self.read(async |pool| outages.fetch_all(&pool).await?.into_iter().map(outage).collect())
            .await
    }

    /// Its outages up to `latest`. Whoever was first stays on record.
    pub async fn acknowledge(
        &self,
        cluster: &str,
        incident: &str,
        latest: Option<&str>,
        by: &Acknowledged,
    ) -> Result<()> {
        let mark = "UPDATE outages SET acknowledged_at = $4, acknowledged_by = $5 \
            WHERE cluster = $1 AND incident = $2 AND id <= $3 AND acknowledged_at = 0";
        let mark = sqlx::query(mark).bind(cluster).bind(storable(incident));
        let mark = mark.bind(storable(latest.unwrap_or(AFTER_ALL))).bind(by.at);
        self.execute(mark.bind(storable(&by.user))).await.map(drop)
    }

    /// Takes back the acknowledgement of an incident of either sort.
    pub async fn reopen_incident(&self, cluster: &str, incident: &str) -> Result<()> {
        self.write(async |pool| {
            let mut transaction = pool.begin().await?;
            for reopen in [
                "UPDATE outages SET acknowledged_at = 0 WHERE cluster = $1 AND incident = $2",
                "UPDATE harms SET acknowledged_extent = 0 WHERE cluster = $1 AND id = $2",
            ] {
                let reopen = sqlx::query(reopen).bind(cluster).bind(storable(incident));
                reopen.execute(&mut *transaction).await?;
            }
            marks::renew(&mut transaction, cluster, marks::INCIDENTS).await?;
            Ok(transaction.commit().await?)
        })
        .await
    }

    /// Newest first. Of one Node, else of one pool, else of all.
    pub async fn events(
        &self,
        cluster: &str,
        (pool, node): (Option<&str>, Option<&str>),
        before: Option<&str>,
        most: usize,
    ) -> Result<Vec<Event>> {
        let (condition, value) = match (node, pool) {
            (Some(node), _) => ("node = $2", node),
            (None, Some(pool)) => ("pool = $2", pool),
            (None, None) => ("$2 = ''", ""),
        };
        let latest = format!(
            "SELECT happening FROM happenings \
             WHERE cluster = $1 AND {condition} AND id < $3 ORDER BY id DESC LIMIT $4"
        );
        let latest = sqlx::query_scalar(AssertSqlSafe(latest)).bind(cluster).bind(storable(value));
        let latest = latest.bind(storable(before.unwrap_or(AFTER_ALL))).bind(most as i64);
        self.read_stored(latest).await
    }

    pub async fn run(&self, cluster: &str, name: &str) -> Result<Option<RunRecord>> {
        let run = sqlx::query_scalar("SELECT run FROM runs WHERE cluster = $1 AND name = $2");
        Ok(self.read_stored(run.bind(cluster).bind(storable(name))).await?.pop())
    }

    /// Those that have lost a Node since `lost`, and had not ended before `ended`.
    pub async fn shaken_runs(
        &self,
        cluster: &str,
        lost: Seconds,
        ended: Seconds,
    ) -> Result<Vec<RunRecord>> {
        let runs = "SELECT run FROM runs WHERE cluster = $1 AND ended >= $3 AND name IN ( \
            SELECT run FROM outage_runs WHERE cluster = $1 AND outage IN ( \
                SELECT id FROM outages WHERE cluster = $1 AND ended >= $2))";
        self.read_stored(sqlx::query_scalar(runs).bind(cluster).bind(lost).bind(ended)).await
    }

    /// The latest whose names have this text, in `namespace` or in any.
    pub async fn runs_like(
        &self,
        cluster: &str,
        text: &str,
        namespace: Option<&str>,
        most: usize,
    ) -> Result<Vec<RunRecord>> {
        // No namespace has a character that means something to LIKE.
        let ending = namespace.map_or("%".into(), |namespace| format!("% in {namespace}"));
        let like = "SELECT run FROM runs \
            WHERE cluster = $1 AND name LIKE $3 AND LOWER(name) LIKE $2 ESCAPE '!' \
            ORDER BY ended DESC LIMIT $4";
        let like = sqlx::query_scalar(like).bind(cluster).bind(containing(text)).bind(ending);
        self.read_stored(like.bind(most as i64)).await
    }

    /// The last event of each Node whose name has this text, newest first.
    pub async fn nodes_like(&self, cluster: &str, text: &str, most: usize) -> Result<Vec<Event>> {
        let like = "SELECT happening FROM happenings WHERE cluster = $1 AND id IN ( \
                SELECT MAX(id) FROM happenings \
                WHERE cluster = $1 AND node LIKE $2 ESCAPE '!' AND node <> '' GROUP BY node \
            ) ORDER BY id DESC LIMIT $3";
        let like = sqlx::query_scalar(like).bind(cluster).bind(containing(text)).bind(most as i64);
        self.read_stored(like).await
    }
}
