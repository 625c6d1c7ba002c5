//! Changes that others made, as far as merged proposals are credited in them.

use super::{Database, HistoryRow, error::Result, outside};
use pooldeck_shared::time::Seconds;

impl Database {
    /// Their keys.
    pub async fn pools_changed_outside(
        &self,
        cluster: &str,
        since: Seconds,
    ) -> Result<Vec<String>> {
        let changed = "SELECT DISTINCT pool FROM outside_changes WHERE cluster = $1 AND at >= $2";
        self.read_texts(sqlx::query_scalar(changed).bind(cluster).bind(since)).await
    }

    pub async fn amend_outside_change(&self, cluster: &str, row: &HistoryRow) -> Result<()> {
        self.write(async |pool| {
            let mut transaction = pool.begin().await?;
            outside::amend(&mut transaction, cluster, row).await?;
            Ok(transaction.commit().await?)
        })
        .await
    }
}
