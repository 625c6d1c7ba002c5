//! What the database needs though nobody uses it. Failures are kept in its `health`.

use super::{CHANGES_KEPT, Database, error::Result};
use crate::background::{Driver, Loop, Stage};
use pooldeck_shared::time::DAY;
use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

const RENEW_EVERY: Duration = Duration::from_secs(3);
const FORGET_EVERY: Duration = Duration::from_secs(10 * 60);
const TRY_BACKUP_EVERY: Duration = Duration::from_secs(60 * 60);

impl Database {
    pub fn add_loops(self: &Arc<Self>, driver: &mut Driver) {
        let renewing = Loop::new("Renewing the lease", self.clone(), |database| async move {
            if database.is_shared() || database.trouble().is_some() {
                let _ = database.renew_lease().await;
            }
            Some(RENEW_EVERY)
        });
        let forgetting = Loop::new("Forgetting old changes", self.clone(), |database| async move {
            let _ = database.forget_what_is_old().await;
            Some(FORGET_EVERY)
        });
        let backing_up = Loop::new("Backing up", self.clone(), |database| async move {
            database.back_up_if_due().await;
            Some(TRY_BACKUP_EVERY)
        });
        for each in [renewing, forgetting, backing_up] {
            driver.add(Stage::Upkeep, each);
        }
    }

    /// Only a database in memory forgets.
    async fn forget_what_is_old(&self) -> Result<()> {
        if self.outlasts_the_process() {
            return Ok(());
        }
        // By the earlier of two readings, since one can be wrong.
        let now = self.clock.now();
        let yesterday = now.min(self.forgot_at.swap(now, Ordering::Relaxed)) - DAY;
        self.write(async |pool| {
            let journal = sqlx::query("DELETE FROM journal WHERE at < $1 AND is_open = 0");
            journal.bind(yesterday).execute(&pool).await?;
            // A pool's latest changes stay, however old.
            let history = "DELETE FROM history WHERE at < $1 AND id IN ( \
                    SELECT id FROM ( \
                        SELECT id, ROW_NUMBER() OVER ( \
                            PARTITION BY cluster, pool ORDER BY id DESC \
                        ) AS place FROM history \
                    ) AS ranked WHERE place > $2 \
                )";
            sqlx::query(history).bind(yesterday).bind(CHANGES_KEPT as i64).execute(&pool).await?;
            Ok(())
        })
        .await
    }
}
