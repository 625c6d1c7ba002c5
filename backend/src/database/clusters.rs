//! The ids under which clusters are recorded: the uid of `kube-system`, else the server's address.

use super::{Database, error::Result};
use crate::cluster::Cluster;
use sqlx::AssertSqlSafe;

/// `leaders` is last, since it tells whether a cluster has a record.
const TABLES_OF_THE_RECORD: [&str; 14] = [
    "watched",
    "rates",
    "sheets",
    "tracks",
    "happenings",
    "outages",
    "outage_runs",
    "runs",
    "attempts",
    "outside_changes",
    "harms",
    "admissions",
    "blocked",
    "leaders",
];

impl Database {
    /// The name under which the cluster is recorded. A context's name would not do: people rename
    /// contexts, and use one name for many clusters.
    pub async fn cluster_id(&self, cluster: &Cluster) -> String {
        if let Some(uid) = cluster.uid().await {
            return uid;
        }
        let address = cluster.address();
        let last_there = sqlx::query_scalar("SELECT id FROM clusters WHERE address = $1");
        let mut ids = self.read_texts(last_there.bind(&address)).await.unwrap_or_default();
        ids.pop().unwrap_or(address)
    }

    /// Notes who answers at this address. What was recorded while only the address was known
    /// becomes that cluster's.
    pub async fn identify_cluster(&self, address: &str, uid: &str) -> Result<()> {
        let statements = [
            "INSERT INTO clusters (address, id) VALUES ($1, $2) \
             ON CONFLICT (address) DO UPDATE SET id = excluded.id",
            "UPDATE journal SET cluster = $2, turn = NULL WHERE cluster = $1",
            "UPDATE tasks SET cluster = $2 WHERE cluster = $1",
            "UPDATE unlogged SET cluster = $2 WHERE cluster = $1",
            "DELETE FROM history \
             WHERE cluster = $1 AND id IN (SELECT id FROM history WHERE cluster = $2)",
            "UPDATE history SET cluster = $2 WHERE cluster = $1",
        ];
        self.write(async |pool| {
            let mut transaction = pool.begin().await?;
            for statement in statements {
                sqlx::query(statement).bind(address).bind(uid).execute(&mut *transaction).await?;
            }
            for table in TABLES_OF_THE_RECORD {
                let rename = format!(
                    "UPDATE {table} SET cluster = $2 WHERE cluster = $1 \
                     AND NOT EXISTS (SELECT 1 FROM leaders WHERE cluster = $2)"
                );
                let rename = sqlx::query(AssertSqlSafe(rename)).bind(address).bind(uid);
                rename.execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        })
        .await
    }
}
