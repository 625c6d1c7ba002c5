//! When the inbox's items began and ended, and what people did about them.

use super::{Database, error::Result, rows::ROWS_AT_ONCE, storable};
use pooldeck_shared::{
    inbox::{InboxAction, InboxItem},
    time::Seconds,
};
use serde_json::json;
use sqlx::AssertSqlSafe;
use std::collections::BTreeMap;

pub struct Tracked {
    /// Its cluster's id, or what stands for the fleet.
    pub scope: String,
    pub opened: Seconds,
}

/// By the item's id.
#[derive(Default)]
pub struct InboxRecord {
    pub open: BTreeMap<String, Tracked>,
    /// Since it last ended, oldest first.
    pub actions: BTreeMap<String, Vec<InboxAction>>,
}

impl Database {
    pub async fn inbox(&self) -> Result<InboxRecord> {
        self.read(async |pool| {
            let open = sqlx::query_as("SELECT id, cluster, opened FROM inbox WHERE is_open = 1");
            let open: Vec<(String, String, i64)> = open.fetch_all(&pool).await?;
            let actions = "SELECT inbox.id, action FROM inbox JOIN inbox_actions ON inbox_actions.item = inbox.id \
                WHERE is_open = 1 AND at > ended ORDER BY number";
            let actions: Vec<(String, String)> = sqlx::query_as(actions).fetch_all(&pool).await?;
            let open = open.into_iter().map(|(id, scope, opened)| (id, Tracked { scope, opened }));
            let mut record = InboxRecord { open: open.collect(), actions: BTreeMap::new() };
            for (id, action) in actions {
                record.actions.entry(id).or_default().extend(serde_json::from_str::<InboxAction>(&action));
            }
            Ok(record)
        })
        .await
    }

    /// Each comes with its scope. One that is open already only gets its new words.
    pub async fn open_items(&self, items: &[(&str, &InboxItem)], now: Seconds) -> Result<()> {
        self.write(async |pool| {
            let mut transaction = pool.begin().await?;
            for chunk in items.chunks(ROWS_AT_ONCE) {
                let row = |at: usize| format!("(${}, ${}, 1, $1, 0, ${})", 3 * at + 2, 3 * at + 3, 3 * at + 4);
                let open = format!(
                    "INSERT INTO inbox (id, cluster, is_open, opened, ended, item) VALUES {} \
                    ON CONFLICT (id) DO UPDATE SET is_open = 1, cluster = excluded.cluster, \
                    item = excluded.item, \
                    opened = CASE WHEN inbox.is_open = 1 THEN inbox.opened ELSE excluded.opened END",
                    Vec::from_iter((0..chunk.len()).map(row)).join(", ")
                );
                let mut open = sqlx::query(AssertSqlSafe(open)).bind(now);
                for (scope, item) in chunk {
                    open = open.bind(&item.id).bind(*scope).bind(serde_json::to_string(item).unwrap_or_default());
                }
                open.persistent(false).execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        })
        .await
    }

    /// As if it had never ended, so that what people did still holds.
    pub async fn revive_item(&self, id: &str) -> Result<()> {
        let revive = sqlx::query("UPDATE inbox SET is_open = 1, ended = 0 WHERE id = $1");
        self.execute(revive.bind(storable(id))).await.map(drop)
    }

    /// It also forgets the items that ended before `horizon`.
    pub async fn end_items(&self, ids: &[&str], now: Seconds, horizon: Seconds) -> Result<()> {
        self.write(async |pool| {
            let mut transaction = pool.begin().await?;
            for id in ids {
                let end = sqlx::query("UPDATE inbox SET is_open = 0, ended = $2 WHERE id = $1 AND is_open = 1");
                end.bind(*id).bind(now).execute(&mut *transaction).await?;
            }
            for forget in [
                "DELETE FROM inbox_actions WHERE item IN (SELECT id FROM inbox WHERE is_open = 0 AND ended < $1)",
                "DELETE FROM inbox WHERE is_open = 0 AND ended < $1",
            ] {
                sqlx::query(forget).bind(horizon).execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        })
        .await
    }

    /// As it last was, with what people have done since it began. It has `resolved` if it has
    /// ended.
    pub async fn past_item(&self, id: &str) -> Result<Option<(InboxItem, Vec<InboxAction>)>> {
        self.read(async |pool| {
            let row =
                sqlx::query_as("SELECT is_open, opened, ended, item FROM inbox WHERE id = $1");
            let row: Option<(i64, i64, i64, String)> =
                row.bind(storable(id)).fetch_optional(&pool).await?;
            let Some((is_open, opened, ended, item)) = row else { return Ok(None) };
            let Ok(item) = serde_json::from_str::<InboxItem>(&item) else { return Ok(None) };
            let actions =
                "SELECT action FROM inbox_actions WHERE item = $1 AND at >= $2 ORDER BY number";
            let actions: Vec<String> =
                sqlx::query_scalar(actions).bind(id).bind(opened).fetch_all(&pool).await?;
            let actions = actions.iter().filter_map(|it| serde_json::from_str(it).ok()).collect();
            let (since, resolved) = (item.since.or(Some(opened)), (is_open == 0).then_some(ended));
            Ok(Some((InboxItem { since, resolved, ..item }, actions)))
        })
        .await
    }

    pub async fn add_inbox_action(&self, id: &str, action: &InboxAction) -> Result<()> {
        let add = "INSERT INTO inbox_actions (item, number, at, action) \
            SELECT $1, COALESCE(MAX(number), 0) + 1, $2, $3 FROM inbox_actions WHERE item = $1 \
            ON CONFLICT (item, number) DO NOTHING";
        // Two people can take the same number at once.
        while self
            .execute(sqlx::query(add).bind(id).bind(action.at).bind(json!(action).to_string()))
            .await?
            == 0
        {}
        Ok(())
    }
}
