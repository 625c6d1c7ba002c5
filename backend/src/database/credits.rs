//! Changes that others made, as far as merged proposals are credited in them.

use super::{Database, HistoryRow, error::Result};
use pooldeck_shared::time::{DAY, Seconds};

impl Database {
    /// Their keys.
    pub async fn pools_changed_outside(
        &self,
        cluster: &str,
        since: Seconds,
    ) -> Result<Vec<String>> {
        self.read(async |pool| {
            let changed =
                "SELECT DISTINCT pool FROM outside_changes WHERE cluster = $1 AND at >= $2";
            Ok(sqlx::query_scalar(changed).bind(cluster).bind(since).fetch_all(&pool).await?)
        })
        .await
    }

    pub async fn amend_outside_change(&self, cluster: &str, row: &HistoryRow) -> Result<()> {
        self.write(async |pool| {
            let amend = "UPDATE outside_changes SET change = $3 WHERE cluster = $1 AND id = $2";
            let change = serde_json::json!(row.change).to_string();
            sqlx::query(amend).bind(cluster).bind(&row.id).bind(change).execute(&pool).await?;
            Ok(())
        })
        .await
    }

    /// A number that changes when one of the last day's is credited.
    pub async fn size_of_outside_changes(&self, cluster: &str) -> Result<i64> {
        let since = self.clock.now() - DAY;
        self.read(async |pool| {
            let size = "SELECT CAST(COALESCE(SUM(LENGTH(change)), 0) AS BIGINT) \
                FROM outside_changes WHERE cluster = $1 AND at >= $2";
            Ok(sqlx::query_scalar(size).bind(cluster).bind(since).fetch_one(&pool).await?)
        })
        .await
    }
}
