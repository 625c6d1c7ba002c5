//! The writes that the guard has refused, and their releases.

use super::{Database, error::Result, rows::parsed};
use pooldeck_shared::{
    guard::{Objection, Release},
    time::Seconds,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::{Any, any::AnyArguments, query::QueryAs};

/// It is stored as JSON: a field keeps its name, and a new one needs a default.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Refusal {
    pub user: String,
    pub pool: String,
    pub namespace: Option<String>,
    pub uid: String,
    /// The pool's, at the last try.
    pub generation: i64,
    /// With the schedule among its fields. `Null` for a delete.
    pub spec: Value,
    pub fields: Vec<String>,
    pub objection: Objection,
    pub is_dry_run: bool,
}

#[derive(Clone)]
pub struct Blocked {
    pub id: String,
    pub at: Seconds,
    pub tries: i64,
    pub is_open: bool,
    pub refusal: Refusal,
    pub release: Option<Release>,
}

type Row = (String, Seconds, i64, i64, String, String);

impl Database {
    async fn read_blocked(
        &self,
        query: QueryAs<'_, Any, Row, AnyArguments>,
    ) -> Result<Vec<Blocked>> {
        let blocked = |(id, at, tries, is_open, refusal, release): Row| {
            let release = (!release.is_empty()).then(|| parsed(&release)).transpose()?;
            Ok(Blocked {
                id,
                at,
                tries,
                is_open: is_open == 1,
                refusal: parsed(&refusal)?,
                release,
            })
        };
        self.read(async |pool| query.fetch_all(&pool).await?.into_iter().map(blocked).collect())
            .await
    }

    pub async fn blocked(&self, cluster: &str, id: &str) -> Result<Option<Blocked>> {
        let one = "SELECT id, at, tries, is_open, refusal, released FROM blocked \
            WHERE cluster = $1 AND id = $2";
        let one = sqlx::query_as(one).bind(cluster).bind(super::storable(id));
        Ok(self.read_blocked(one).await?.pop())
    }

    /// Newest first.
    pub async fn open_blocked(&self, cluster: &str, most: usize) -> Result<Vec<Blocked>> {
        let open = "SELECT id, at, tries, is_open, refusal, released FROM blocked \
            WHERE cluster = $1 AND is_open = 1 ORDER BY at DESC, id LIMIT $2";
        self.read_blocked(sqlx::query_as(open).bind(cluster).bind(most as i64)).await
    }

    /// Counts one more try. One that was over begins anew, without its release.
    pub async fn block(
        &self,
        cluster: &str,
        [id, result]: [&str; 2],
        at: Seconds,
        refusal: &Refusal,
    ) -> Result<()> {
        let block = "INSERT INTO blocked (cluster, id, result, at, tries, is_open, refusal, released) \
            VALUES ($1, $2, $3, $4, 1, 1, $5, '') \
            ON CONFLICT (cluster, id) DO UPDATE SET at = excluded.at, refusal = excluded.refusal, \
                tries = blocked.tries * blocked.is_open + 1, is_open = 1, \
                released = CASE WHEN blocked.is_open = 1 THEN blocked.released ELSE '' END";
        let block = sqlx::query(block).bind(cluster).bind(id).bind(result).bind(at);
        self.execute(block.bind(json!(refusal).to_string())).await.map(drop)
    }

    /// `false` if it is over.
    pub async fn release(&self, cluster: &str, id: &str, release: &Release) -> Result<bool> {
        let set = "UPDATE blocked SET released = $3 WHERE cluster = $1 AND id = $2 AND is_open = 1";
        let set = sqlx::query(set).bind(cluster).bind(id).bind(json!(release).to_string());
        Ok(self.execute(set).await? == 1)
    }

    /// Its release goes with it.
    pub async fn dismiss_blocked(&self, cluster: &str, id: &str) -> Result<()> {
        let close = sqlx::query("UPDATE blocked SET is_open = 0 WHERE cluster = $1 AND id = $2");
        self.execute(close.bind(cluster).bind(id)).await.map(drop)
    }

    /// Unless it has been tried again since it was read.
    pub async fn close_blocked(&self, cluster: &str, blocked: &Blocked) -> Result<()> {
        let close =
            "UPDATE blocked SET is_open = 0 WHERE cluster = $1 AND id = $2 AND refusal = $3";
        let close = sqlx::query(close).bind(cluster).bind(&blocked.id);
        self.execute(close.bind(json!(blocked.refusal).to_string())).await.map(drop)
    }
}
