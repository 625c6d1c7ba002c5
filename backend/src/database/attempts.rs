//! The attempts of runs.

use super::{
    Database, TextQuery,
    error::Result,
    flight::containing,
    rows::{NEVER, Table, json, parsed},
    storable,
};
use pooldeck_shared::{
    record::{Attempt, RunStalls, ledger::Period},
    time::{HOUR, Seconds},
};
use sqlx::AnyConnection;

const ATTEMPTS: Table = Table {
    name: "attempts",
    keys: &["run", "began", "number"],
    values: &["ended", "revision", "lost_gpu_seconds", "lost_cents", "attempt"],
};
const LATEST_REVISION: &str = "SELECT COALESCE(MAX(revision), 0) FROM attempts WHERE cluster = $1";
const NONE: i64 = -1;

/// Only the leader does this, so revisions are committed in their order.
pub(super) async fn store<'a>(
    connection: &mut AnyConnection,
    cluster: &str,
    attempts: impl Iterator<Item = &'a Attempt> + Clone,
) -> Result<()> {
    let Some(newest) = attempts.clone().map(|attempt| attempt.began).max() else { return Ok(()) };
    let latest = sqlx::query_scalar::<_, i64>(LATEST_REVISION).bind(cluster);
    // By the time too, or it would start again once the retention has taken every row.
    let revision = newest.max(latest.fetch_one(&mut *connection).await? + 1);
    let row = |attempt: &Attempt| {
        let (gpu_seconds, cents) = attempt.loss().unwrap_or((NONE, None));
        let ended = attempt.ended.unwrap_or(NEVER);
        let numbers = [attempt.began, attempt.number, ended, revision, gpu_seconds];
        let numbers = numbers.into_iter().chain([cents.unwrap_or(NONE)]).map(Into::into);
        [attempt.run.as_str().into()].into_iter().chain(numbers).chain([json(attempt)]).collect()
    };
    ATTEMPTS.put(connection, cluster, attempts.map(row).collect()).await
}

impl Database {
    async fn read_attempts(&self, query: TextQuery<'_>) -> Result<Vec<Attempt>> {
        self.read_texts(query).await?.iter().map(|row| parsed(row)).collect()
    }

    pub async fn revision_of_attempts(&self, cluster: &str) -> Result<i64> {
        let latest = sqlx::query_scalar(LATEST_REVISION).bind(cluster);
        self.read(async |pool| Ok(latest.fetch_one(&pool).await?)).await
    }

    /// Those that were written after this revision, the latest first.
    pub async fn attempts_after(
        &self,
        cluster: &str,
        revision: i64,
        most: usize,
    ) -> Result<Vec<Attempt>> {
        let new = "SELECT attempt FROM attempts WHERE cluster = $1 AND revision > $2 \
            ORDER BY revision DESC LIMIT $3";
        self.read_attempts(sqlx::query_scalar(new).bind(cluster).bind(revision).bind(most as i64))
            .await
    }

    /// Those that had not ended before this time, the latest first.
    pub async fn attempts_since(
        &self,
        cluster: &str,
        time: Seconds,
        most: usize,
    ) -> Result<Vec<Attempt>> {
        let recent = "SELECT attempt FROM attempts WHERE cluster = $1 AND ended >= $2 \
            ORDER BY ended DESC LIMIT $3";
        self.read_attempts(sqlx::query_scalar(recent).bind(cluster).bind(time).bind(most as i64))
            .await
    }

    /// The latest first.
    pub async fn attempts_of(&self, cluster: &str, run: &str, most: usize) -> Result<Vec<Attempt>> {
        let own = "SELECT attempt FROM attempts WHERE cluster = $1 AND run = $2 \
            ORDER BY began DESC, number DESC LIMIT $3";
        let own = sqlx::query_scalar(own).bind(cluster).bind(storable(run));
        self.read_attempts(own.bind(most as i64)).await
    }

    /// Of the runs in this namespace whose names have this text, the latest first.
    pub async fn attempts_like(
        &self,
        cluster: &str,
        text: &str,
        namespace: &str,
        most: usize,
    ) -> Result<Vec<Attempt>> {
        // Only the keys are searched, since the rows are many times their size.
        let like = "SELECT attempt FROM attempts WHERE cluster = $1 AND (run, began, number) IN ( \
            SELECT run, began, number FROM attempts \
            WHERE cluster = $1 AND LOWER(run) LIKE $2 ESCAPE '!' ORDER BY began DESC LIMIT $3)";
        let ending = containing(&format!(" in {namespace}"));
        let pattern = containing(text) + &ending[1..ending.len() - 1];
        self.read_attempts(sqlx::query_scalar(like).bind(cluster).bind(pattern).bind(most as i64))
            .await
    }

    /// For each run, of its attempts that failed in the period.
    pub async fn stalls(&self, cluster: &str, period: Period) -> Result<Vec<RunStalls>> {
        let sums = "SELECT run, COUNT(*), CAST(SUM(lost_gpu_seconds) AS BIGINT), \
                CAST(SUM(CASE WHEN lost_cents < 0 THEN 0 ELSE lost_cents END) AS BIGINT), \
                CAST(SUM(CASE WHEN lost_cents < 0 THEN lost_gpu_seconds ELSE 0 END) AS BIGINT) \
            FROM attempts WHERE cluster = $1 AND ended >= $2 AND ended < $3 AND lost_gpu_seconds >= 0 \
            GROUP BY run";
        let sums = sqlx::query_as(sums).bind(cluster).bind(period.from).bind(period.to);
        let hours = |seconds: i64| seconds as f64 / HOUR as f64;
        let stalls =
            |(run, failed_attempts, all, cents, unpriced): (String, i64, i64, i64, i64)| {
                RunStalls {
                    run,
                    failed_attempts,
                    gpu_hours: hours(all),
                    dollars: cents as f64 / 100.0,
                    unpriced_gpu_hours: hours(unpriced),
                }
            };
        self.read(async |pool| Ok(sums.fetch_all(&pool).await?.into_iter().map(stalls).collect()))
            .await
    }
}
