//! The history's rows: one for each pool that a write reached.

use super::{Database, Statement, error::Result, rows::parsed, storable, stored::Stored};
use pooldeck_shared::{api::Change, model::pool_key, time::Seconds};
use sqlx::{Any, any::AnyArguments, query::QueryAs};
use std::ops::RangeInclusive;

/// How many of a pool's changes its page shows.
pub const CHANGES_KEPT: usize = 50;

#[derive(Clone)]
pub struct HistoryRow {
    /// Sorts by time, and is the same wherever the change is copied to.
    pub id: String,
    pub change: Change,
}

impl HistoryRow {
    pub fn pool_key(&self) -> String {
        pool_key(self.change.namespace.as_deref(), &self.change.pool)
    }
}

pub(super) fn insert(cluster: &str, row: &HistoryRow) -> Statement<'static> {
    // Nothing reads `to_share`, but it has no default.
    let insert = "INSERT INTO history (cluster, id, pool, at, to_share, change) \
        VALUES ($1, $2, $3, $4, 0, $5) \
        ON CONFLICT (cluster, id) DO UPDATE SET change = excluded.change";
    sqlx::query(insert)
        .bind(cluster.to_owned())
        .bind(storable(&row.id))
        .bind(storable(&row.pool_key()))
        .bind(row.change.at)
        .bind(serde_json::json!(Stored(&row.change)).to_string())
}

impl Database {
    /// The query selects `id, change`.
    async fn read_history(
        &self,
        query: QueryAs<'_, Any, (String, String), AnyArguments>,
    ) -> Result<Vec<HistoryRow>> {
        let row = |(id, change): (String, String)| {
            parsed(&change).map(|Stored(change)| HistoryRow { id, change })
        };
        self.read(async |pool| query.fetch_all(&pool).await?.into_iter().map(row).collect()).await
    }

    /// A pool's latest changes, newest first.
    pub async fn history_of_pool(
        &self,
        cluster: &str,
        pool_key: &str,
        most: usize,
    ) -> Result<Vec<HistoryRow>> {
        let latest = "SELECT id, change FROM history \
            WHERE cluster = $1 AND pool = $2 ORDER BY id DESC LIMIT $3";
        let latest = sqlx::query_as(latest).bind(cluster).bind(storable(pool_key));
        self.read_history(latest.bind(most as i64)).await
    }

    /// Changes with an id below `before`, or the latest; of one pool, or of all. Newest first.
    /// `with_outside` adds those that others made.
    pub async fn history_before(
        &self,
        cluster: &str,
        pool_key: Option<&str>,
        before: Option<&str>,
        with_outside: bool,
        most: usize,
    ) -> Result<Vec<HistoryRow>> {
        let older = "SELECT id, change FROM history \
            WHERE cluster = $1 AND ($2 = '' OR pool = $2) AND id < $3 \
            UNION ALL SELECT id, change FROM outside_changes \
            WHERE cluster = $1 AND ($2 = '' OR pool = $2) AND id < $3 AND $5 = 1 \
            ORDER BY id DESC LIMIT $4";
        let older = sqlx::query_as(older).bind(cluster).bind(storable(pool_key.unwrap_or("")));
        // An id starts with a time, in sixteen digits.
        let older = older.bind(storable(before.unwrap_or("9999999999999999")));
        let older = older.bind(most as i64).bind(i64::from(with_outside));
        self.read_history(older).await
    }

    /// The latest changes of every pool, newest first.
    pub async fn history_of_cluster(
        &self,
        cluster: &str,
        most_per_pool: usize,
    ) -> Result<Vec<HistoryRow>> {
        let latest = "SELECT id, change FROM history WHERE cluster = $1 AND id IN ( \
                SELECT id FROM ( \
                    SELECT id, ROW_NUMBER() OVER (PARTITION BY pool ORDER BY id DESC) AS place \
                    FROM history WHERE cluster = $1 \
                ) AS ranked WHERE place <= $2 \
            ) ORDER BY id DESC";
        let latest = sqlx::query_as(latest).bind(cluster).bind(most_per_pool as i64);
        self.read_history(latest).await
    }

    pub async fn history_during(
        &self,
        cluster: &str,
        pool_key: &str,
        period: RangeInclusive<Seconds>,
    ) -> Result<Vec<HistoryRow>> {
        let during = "SELECT id, change FROM history \
            WHERE cluster = $1 AND pool = $2 AND at BETWEEN $3 AND $4 ORDER BY id DESC";
        let during = sqlx::query_as(during).bind(cluster).bind(storable(pool_key));
        self.read_history(during.bind(*period.start()).bind(*period.end())).await
    }

    /// Adds changes that were found in a ConfigMap.
    pub async fn add_history(&self, cluster: &str, rows: &[HistoryRow]) -> Result<()> {
        self.write(async |pool| {
            let mut transaction = pool.begin().await?;
            for row in rows {
                insert(cluster, row).execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        })
        .await
    }

    pub async fn clusters_with_history(&self) -> Result<Vec<String>> {
        self.read_texts(sqlx::query_scalar("SELECT DISTINCT cluster FROM history")).await
    }
}
