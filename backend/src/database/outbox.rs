//! What each destination is still to be told, and which destinations fail.

use super::{Database, Leadership, error::Result, storable};
use pooldeck_shared::{inbox::Notification, time::Seconds};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

/// One item's news for one destination. It is stored as JSON: a field keeps its name.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Letter {
    pub notification: Notification,
    /// When it was written, or last delivered.
    pub at: Seconds,
    /// The message that it is a part of, from just before that is first sent until it is delivered.
    pub message: Option<String>,
    pub is_delivered: bool,
}

#[derive(Clone)]
pub struct Failing {
    pub since: Seconds,
    pub retry_at: Seconds,
    pub cause: String,
}

impl Database {
    /// By the item's id.
    pub async fn outbox(&self, destination: &str) -> Result<BTreeMap<String, Letter>> {
        self.read(async |pool| {
            let all = sqlx::query_as("SELECT item, letter FROM outbox WHERE destination = $1");
            let all: Vec<(String, String)> = all.bind(destination).fetch_all(&pool).await?;
            Ok(all
                .into_iter()
                .filter_map(|(id, it)| Some((id, serde_json::from_str(&it).ok()?)))
                .collect())
        })
        .await
    }

    /// Stores where `new` differs from `old`. `false` if the term is over.
    pub async fn save_outbox(
        &self,
        leadership: &Leadership,
        old: &BTreeMap<String, Letter>,
        new: &BTreeMap<String, Letter>,
    ) -> Result<bool> {
        self.write(async |pool| {
            let Some(mut transaction) = self.begin_in(&pool, leadership).await? else {
                return Ok(false);
            };
            let of_item = |sql, id| sqlx::query(sql).bind(&leadership.cluster).bind(id);
            for id in old.keys().filter(|id| !new.contains_key(*id)) {
                let forget = "DELETE FROM outbox WHERE destination = $1 AND item = $2";
                of_item(forget, id).execute(&mut *transaction).await?;
            }
            for (id, letter) in new.iter().filter(|(id, letter)| old.get(*id) != Some(letter)) {
                let save = "INSERT INTO outbox (destination, item, letter) VALUES ($1, $2, $3) \
                    ON CONFLICT (destination, item) DO UPDATE SET letter = excluded.letter";
                of_item(save, id)
                    .bind(json!(letter).to_string())
                    .execute(&mut *transaction)
                    .await?;
            }
            transaction.commit().await?;
            Ok(true)
        })
        .await
    }

    /// By name.
    pub async fn failing_destinations(&self) -> Result<BTreeMap<String, Failing>> {
        self.read(async |pool| {
            let all =
                sqlx::query_as("SELECT name, since, retry_at, cause FROM failing_destinations");
            let all: Vec<(String, i64, i64, String)> = all.fetch_all(&pool).await?;
            Ok(all
                .into_iter()
                .map(|(name, since, retry_at, cause)| (name, Failing { since, retry_at, cause }))
                .collect())
        })
        .await
    }

    /// `None` for one that has taken a message.
    pub async fn note_delivery(&self, name: &str, failure: Option<&Failing>) -> Result<()> {
        let note = "INSERT INTO failing_destinations (name, since, retry_at, cause) VALUES ($1, $2, $3, $4) \
            ON CONFLICT (name) DO UPDATE SET retry_at = excluded.retry_at, cause = excluded.cause";
        let query = match failure {
            Some(it) => sqlx::query(note)
                .bind(name)
                .bind(it.since)
                .bind(it.retry_at)
                .bind(storable(&it.cause)),
            None => sqlx::query("DELETE FROM failing_destinations WHERE name = $1").bind(name),
        };
        self.execute(query).await.map(drop)
    }
}
