//! The changes that others made: what the watch saw, less what the journal explains.

use super::{
    error::Result,
    rows::{Table, json},
    storable,
};
use pooldeck_shared::record::{OwnWrite, SpecChange};
use serde_json::Value;
use sqlx::AnyConnection;

const OUTSIDE_CHANGES: Table =
    Table { name: "outside_changes", keys: &["id"], values: &["pool", "at", "change"] };
/// A change can hold many writes only if nobody was recording, as when `apply` ran alone.
const WRITES_COMPARED: i64 = 50;

pub(super) async fn store(
    connection: &mut AnyConnection,
    cluster: &str,
    seen: &SpecChange,
) -> Result<()> {
    let pool = seen.pool_key();
    let latest = "SELECT entry FROM journal \
        WHERE cluster = $1 AND pool = $2 ORDER BY id DESC LIMIT $3";
    let latest = sqlx::query_scalar(latest).bind(cluster).bind(storable(&pool));
    let entries: Vec<String> = latest.bind(WRITES_COMPARED).fetch_all(&mut *connection).await?;
    let own: Vec<OwnWrite> = entries.iter().filter_map(|entry| own_write(entry)).collect();
    let rows = seen.by_others(&own);
    if rows.iter().any(|(_, change)| change.folded.is_some()) {
        // The row that it replaces was placed by the journal as it was then.
        let replaced =
            "DELETE FROM outside_changes WHERE cluster = $1 AND pool = $2 AND id LIKE $3";
        let replaced = sqlx::query(replaced).bind(cluster).bind(storable(&pool));
        replaced.bind(format!("%{}", seen.id())).execute(&mut *connection).await?;
    }
    let rows = rows.into_iter().map(|(id, change)| {
        vec![id.as_str().into(), pool.as_str().into(), change.at.into(), json(&change)]
    });
    OUTSIDE_CHANGES.put(connection, cluster, rows.collect()).await
}

/// Of an entry as the engine stores it. `None` if it changed nothing.
fn own_write(entry: &str) -> Option<OwnWrite> {
    let entry: Value = serde_json::from_str(entry).ok()?;
    let (outcome, intent) = (entry["outcome"].as_str(), &entry["intent"]);
    let seen = &intent["seen"];
    let may_have_landed = matches!(outcome, None | Some("done" | "unknown"));
    (may_have_landed && seen["deleting"] != true).then(|| OwnWrite {
        id: entry["id"].as_str().unwrap_or_default().into(),
        uid: seen["uid"].as_str().or(intent["made"].as_str()).map(String::from),
        version: seen["version"].as_str().and_then(|version| version.parse().ok()).unwrap_or(0),
        before: seen["manifest"].clone(),
        after: intent["after"].clone(),
        is_done: outcome == Some("done"),
    })
}
