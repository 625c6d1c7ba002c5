//! How far each pool has followed its schedule.

use super::{Database, Leadership, error::Result};
use pooldeck_shared::tasks::Progress;
use serde_json::json;
use std::collections::BTreeMap;

const FORGET: &str = "DELETE FROM schedules WHERE cluster = $1 AND pool = $2";

impl Database {
    /// By the pool's uid. One that cannot be read starts afresh.
    pub async fn schedules(&self, cluster: &str) -> Result<BTreeMap<String, Progress>> {
        self.read(async |pool| {
            let all = sqlx::query_as("SELECT pool, progress FROM schedules WHERE cluster = $1");
            let all: Vec<(String, String)> = all.bind(cluster).fetch_all(&pool).await?;
            let read =
                |(uid, text): (_, String)| (uid, serde_json::from_str(&text).unwrap_or_default());
            Ok(all.into_iter().map(read).collect())
        })
        .await
    }

    /// `None` forgets a pool's. It also renews the term, and gives `false` if that is over.
    pub async fn save_schedules(
        &self,
        leadership: &Leadership,
        changed: &[(&str, Option<&Progress>)],
    ) -> Result<bool> {
        self.write(async |pool| {
            let Some(mut transaction) = self.begin_in(&pool, leadership).await? else {
                return Ok(false);
            };
            for (uid, progress) in changed {
                let save = "INSERT INTO schedules (cluster, pool, progress) VALUES ($1, $2, $3) \
                    ON CONFLICT (cluster, pool) DO UPDATE SET progress = excluded.progress";
                let of_pool = |sql| sqlx::query(sql).bind(&leadership.cluster).bind(*uid);
                let query = progress
                    .map_or(of_pool(FORGET), |it| of_pool(save).bind(json!(it).to_string()));
                query.execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(true)
        })
        .await
    }

    pub async fn forget_schedule(&self, cluster: &str, uid: &str) -> Result<()> {
        self.execute(sqlx::query(FORGET).bind(cluster).bind(uid)).await.map(drop)
    }
}
