//! Lets any replica notice, for the price of one row, that others were added or amended.
//!
//! A mark is a random text, renewed in the transaction that makes the change. Marks are kept among
//! the tracks, under names that no track has.

use super::{Database, error::Result, rows::Table};
use sqlx::AnyConnection;

pub const TRACKS: Table = Table { name: "tracks", keys: &["name"], values: &["track"] };
pub const INCIDENTS: &str = "mark/incidents";
pub const OUTSIDE_CHANGES: &str = "mark/outside-changes";

pub async fn renew(connection: &mut AnyConnection, cluster: &str, name: &str) -> Result<()> {
    let mark = fastrand::u64(..).to_string();
    TRACKS.put(connection, cluster, vec![vec![name.into(), mark.as_str().into()]]).await
}

impl Database {
    /// It differs whenever the unacknowledged outages or harms may. Acknowledging only lowers the count.
    pub async fn mark_of_open_incidents(&self, cluster: &str) -> Result<(i64, String)> {
        let open = "SELECT COUNT(*) + (SELECT COUNT(*) FROM harms \
                    WHERE cluster = $1 AND acknowledged_extent < extent), \
                COALESCE((SELECT track FROM tracks WHERE cluster = $1 AND name = $2), '') \
            FROM outages WHERE cluster = $1 AND incident <> '' AND acknowledged_at = 0";
        let open = sqlx::query_as(open).bind(cluster).bind(INCIDENTS);
        self.read(async |pool| Ok(open.fetch_one(&pool).await?)).await
    }

    /// How many changes there are, how many writes may yet become one, and how many changes others
    /// made, with the mark of those.
    pub async fn mark_of_history(&self, cluster: &str) -> Result<(i64, i64, i64, String)> {
        let counts = "SELECT (SELECT COUNT(*) FROM history WHERE cluster = $1), \
                (SELECT COUNT(*) FROM journal WHERE cluster = $1 AND is_open = 1), COUNT(*), \
                COALESCE((SELECT track FROM tracks WHERE cluster = $1 AND name = $2), '') \
            FROM outside_changes WHERE cluster = $1";
        let counts = sqlx::query_as(counts).bind(cluster).bind(OUTSIDE_CHANGES);
        self.read(async |pool| Ok(counts.fetch_one(&pool).await?)).await
    }
}
