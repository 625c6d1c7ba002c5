//! Changes that others made, as far as merged proposals are credited in them.

use super::{Database, HistoryRow, error::Result, marks, stored::Stored};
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
            let amend = "UPDATE outside_changes SET change = $3 WHERE cluster = $1 AND id = $2";
            let change = serde_json::json!(Stored(&row.change)).to_string();
            let amend = sqlx::query(amend).bind(cluster).bind(&row.id).bind(change);
            let mut transaction = pool.begin().await?;
            amend.execute(&mut *transaction).await?;
            marks::renew(&mut transaction, cluster, marks::OUTSIDE_CHANGES).await?;
            Ok(transaction.commit().await?)
        })
        .await
    }
}
