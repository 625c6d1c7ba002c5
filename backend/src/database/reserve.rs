//! Room on a full disk. SQLite needs some even to delete, so a file beside the database holds it.

use super::{Database, error::Result};
use sqlx::AnyPool;
use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

const FILE_NAME: &str = "reserve";
/// Twice what the write-ahead log holds before it is moved into the database.
const LARGEST: u64 = 8 << 20;
/// A transaction of these fits in a small reserve.
const GIVE_BACK_PAGES: &str = "PRAGMA incremental_vacuum(128)";

/// How much of the disk's free room the reserve may take.
#[derive(Clone, Copy)]
enum Share {
    /// The disk is full, and other writes would soon have used up what is left.
    All,
    Quarter,
}

impl Database {
    /// For the few small writes that must work when no others do.
    pub async fn even_if_full<T, F>(&self, work: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        match work().await {
            Err(error) if error.may_lack_room() && self.reserve().is_some() => {
                self.using_reserve(work(), |_| Share::All).await
            }
            result => result,
        }
    }

    /// The same for a step that says whether it has freed anything.
    pub(super) async fn freeing_room<F>(&self, step: impl Fn() -> F) -> Result<bool>
    where
        F: Future<Output = Result<bool>>,
    {
        match step().await {
            Err(error) if error.may_lack_room() && self.reserve().is_some() => {
                let share = |has_freed: &bool| if *has_freed { Share::Quarter } else { Share::All };
                self.using_reserve(step(), share).await
            }
            Ok(true) => self.empty_log().await.map(|()| true),
            Ok(false) => {
                let _alone = self.using_reserve.lock().await;
                self.fill_reserve(Share::Quarter).await;
                Ok(false)
            }
            failed => failed,
        }
    }

    async fn using_reserve<T>(
        &self,
        work: impl Future<Output = Result<T>>,
        share: impl Fn(&T) -> Share,
    ) -> Result<T> {
        let _alone = self.using_reserve.lock().await;
        // If it cannot be removed, the work fails again and says why.
        let _ = self.reserve().map(std::fs::remove_file);
        let result = work.await;
        let _ = self.empty_log().await;
        self.fill_reserve(result.as_ref().map_or(Share::All, share)).await;
        result
    }

    fn reserve(&self) -> Option<PathBuf> {
        Some(self.location.file()?.with_file_name(FILE_NAME))
    }

    async fn fill_reserve(&self, share: Share) {
        let Some(path) = self.reserve() else { return };
        // It ends early on a full disk, and has then taken what there was.
        let _ = tokio::task::spawn_blocking(move || fill(&path, share)).await;
    }

    /// Moves the write-ahead log into the database, and gives its room back.
    async fn empty_log(&self) -> Result<()> {
        if self.location.file().is_none() {
            return Ok(());
        }
        self.read(async |pool| {
            sqlx::raw_sql("PRAGMA wal_checkpoint(TRUNCATE)").execute(&pool).await?;
            Ok(())
        })
        .await
    }

    /// Gives some unused pages back to the disk. `false` if there are none, or if the file was made
    /// without that ability, and uses them again instead.
    pub(super) async fn shrink_file(&self, pool: &AnyPool) -> Result<bool> {
        if self.location.file().is_none() {
            return Ok(false);
        }
        let spare =
            "SELECT freelist_count * auto_vacuum FROM pragma_freelist_count, pragma_auto_vacuum";
        let can_shrink = sqlx::query_scalar::<_, i64>(spare).fetch_one(pool).await? > 0;
        if can_shrink {
            sqlx::raw_sql(GIVE_BACK_PAGES).execute(pool).await?;
        }
        Ok(can_shrink)
    }
}

/// It never makes the file smaller.
fn fill(path: &Path, share: Share) -> std::io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    let held = file.metadata()?.len();
    let wanted = match share {
        Share::All => LARGEST,
        Share::Quarter => LARGEST.min((held + fs4::available_space(path)?) / 4),
    };
    // Zeros would take no room on a file system that compresses.
    let mut block = vec![0; 1 << 16];
    fastrand::fill(&mut block);
    for _ in 0..wanted.saturating_sub(held) / block.len() as u64 {
        file.write_all(&block)?;
    }
    Ok(())
}
