//! The changes that others made: what the watch saw, less what the journal explains.

use super::{
    HistoryRow, admissions,
    error::Result,
    marks,
    rows::{Table, json},
    storable,
    stored::Stored,
};
use crate::digest::digest;
use pooldeck_shared::record::{OwnWrite, SpecChange};
use serde::Deserialize;
use serde_json::Value;
use sqlx::AnyConnection;

const OUTSIDE_CHANGES: Table = Table {
    name: "outside_changes",
    keys: &["id"],
    values: &["pool", "at", "fingerprint", "change"],
};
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
    // A step in which Pooldeck had a part is more than one write.
    let is_whole = matches!(&rows[..], [(id, _)] if id.ends_with(seen.id()));
    let fingerprint = if is_whole { digest(&seen.fingerprint()) } else { String::new() };
    let mut cells = Vec::new();
    for (id, change) in rows {
        let mut row = HistoryRow { id, change };
        admissions::name_user(connection, cluster, &fingerprint, seen.is_unseen(), &mut row)
            .await?;
        let HistoryRow { id, change } = row;
        let [id, pool, fingerprint] = [&id, &pool, &fingerprint].map(|text| text.as_str().into());
        cells.push(vec![id, pool, change.at.into(), fingerprint, json(&Stored(&change))]);
    }
    OUTSIDE_CHANGES.put(connection, cluster, cells).await
}

/// An incident may show it too.
pub(super) async fn amend(
    connection: &mut AnyConnection,
    cluster: &str,
    row: &HistoryRow,
) -> Result<()> {
    let amend = "UPDATE outside_changes SET change = $3 WHERE cluster = $1 AND id = $2";
    let change = serde_json::json!(Stored(&row.change)).to_string();
    sqlx::query(amend).bind(cluster).bind(&row.id).bind(change).execute(&mut *connection).await?;
    marks::renew(connection, cluster, marks::OUTSIDE_CHANGES).await?;
    marks::renew(connection, cluster, marks::INCIDENTS).await
}

/// As much of the engine's stored entry as tells what a write did to a pool.
#[derive(Deserialize)]
struct Entry {
    id: String,
    intent: Intent,
    outcome: Option<Outcome>,
}

#[derive(Deserialize)]
struct Intent {
    seen: Option<Seen>,
    after: Option<Value>,
    made: Option<String>,
}

#[derive(Deserialize)]
struct Seen {
    uid: String,
    version: String,
    deleting: bool,
    manifest: Value,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum Outcome {
    Done,
    Unknown,
    #[serde(other)]
    NotMade,
}

/// `None` if it changed nothing.
fn own_write(entry: &str) -> Option<OwnWrite> {
    let Entry { id, intent, outcome } = serde_json::from_str(entry).ok()?;
    let (uid, version, before) = match intent.seen {
        Some(seen) if seen.deleting => return None,
        Some(seen) => (Some(seen.uid), seen.version.parse().unwrap_or(0), seen.manifest),
        None => (intent.made, 0, Value::Null),
    };
    let (after, is_done) = (intent.after.unwrap_or_default(), outcome == Some(Outcome::Done));
    (outcome != Some(Outcome::NotMade)).then_some(OwnWrite {
        id,
        uid,
        version,
        before,
        after,
        is_done,
    })
}
