//! Deletes what is older than the retention, a little at a time: SQLite's log must hold a whole
//! transaction, and a disk that is full has little room for it.

use super::{Database, error::Result};
use pooldeck_shared::time::Seconds;
use sqlx::{AnyPool, AssertSqlSafe};

const ROWS_AT_ONCE: usize = 200;
/// Each is a table, its key, and which of its rows go. `watched` is first, so that a day which is
/// half gone reads as a gap.
const EXPIRED: [(&str, &str, &str); 12] = [
    ("watched", "cluster, began", "ended <= $2"),
    ("sheets", "cluster, seconds, part, began", "seconds IN (300, 3600, 86400) AND began < $2"),
    ("happenings", "cluster, id", "id < SUBSTR(CAST($2 + 10000000000 AS TEXT), 2)"),
    (
        "outage_runs",
        "cluster, run, outage",
        "outage IN (SELECT id FROM outages WHERE cluster = $1 AND ended < $2)",
    ),
    ("outages", "cluster, id", "ended < $2"),
    ("runs", "cluster, name", "ended < $2"),
    ("attempts", "cluster, run, began, number", "ended < $2"),
    ("harms", "cluster, id", "at < $2"),
    ("admissions", "cluster, id", "at < $2"),
    ("blocked", "cluster, id", "at < $2"),
    ("outside_changes", "cluster, id", "at < $2"),
    ("tasks", "id", "is_open = 0 AND tended < $2"),
];

async fn delete_some(pool: &AnyPool, cluster: &str, horizon: Seconds) -> Result<bool> {
    for (table, key, condition) in EXPIRED {
        let delete = format!(
            "DELETE FROM {table} WHERE ({key}) IN ( \
                SELECT {key} FROM {table} WHERE cluster = $1 AND {condition} LIMIT {ROWS_AT_ONCE})"
        );
        let delete = sqlx::query(AssertSqlSafe(delete)).bind(cluster).bind(horizon.max(0));
        if delete.execute(pool).await?.rows_affected() > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Database {
    /// Drops some of what ended before `horizon`, which starts a day. `false` once nothing is left.
    pub async fn forget_some(&self, cluster: &str, horizon: Seconds) -> Result<bool> {
        // As a read, because that it succeeds does not show that there is room for more.
        let step = || {
            self.read(async |pool| {
                Ok(delete_some(&pool, cluster, horizon).await? || self.shrink_file(&pool).await?)
            })
        };
        self.freeing_room(step).await
    }
}
