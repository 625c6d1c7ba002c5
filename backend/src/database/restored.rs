//! Tells a database that was restored from a backup, in which a task may be going that someone has
//! stopped since.

use super::{Database, error::Result};
use pooldeck_shared::time::{DAY, Seconds};
use std::{fs, path::PathBuf};

impl Database {
    /// It differs for a copy: PostgreSQL makes a restored table anew, and a file has its birth.
    pub async fn home(&self) -> Result<String> {
        if !self.is_shared() {
            let born = self.location.file().and_then(|file| file.metadata().ok()?.created().ok());
            return Ok(born
                .and_then(|born| born.duration_since(std::time::UNIX_EPOCH).ok())
                .unwrap_or_default()
                .as_nanos()
                .to_string());
        }
        let table = "SELECT 'tasks'::regclass::oid::text";
        self.read(async |pool| Ok(sqlx::query_scalar(table).fetch_one(&pool).await?)).await
    }

    /// A file that is written over keeps its birth, so the latest save is also noted beside it.
    fn witness(&self) -> Option<PathBuf> {
        Some(self.location.file()?.with_file_name("latest-task"))
    }

    pub(super) fn note_save(&self, task: &str, revision: i64) {
        if let Some(witness) = self.witness() {
            // Without it, a backup that is over ten minutes old is still told by its age.
            let _ = fs::write(
                witness,
                serde_json::json!([task, revision, self.clock.now()]).to_string(),
            );
        }
    }

    /// Whether it lacks a save of a task that it once had.
    pub async fn has_gone_back(&self) -> Result<bool> {
        let read = |witness| serde_json::from_slice(&fs::read(witness).ok()?).ok();
        let latest: Option<(String, i64, Seconds)> = self.witness().and_then(read);
        // An ended task is deleted in time.
        let Some((task, revision, _)) = latest.filter(|(.., at)| self.clock.now() - at < DAY)
        else {
            return Ok(false);
        };
        self.read(async |pool| {
            let stored = sqlx::query_scalar("SELECT revision FROM tasks WHERE id = $1").bind(&task);
            Ok(stored.fetch_optional(&pool).await? < Some(revision))
        })
        .await
    }
}
