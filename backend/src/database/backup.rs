//! The daily backup of a volume's database, which no other program can open to copy it.

use super::{Database, Location, location::FILE_NAME};

use pooldeck_shared::{
    api::Notice,
    time::{DAY, Seconds},
};
use sqlx::AnyPool;
use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::Path,
    time::{Duration, UNIX_EPOCH},
};

const LATEST: &str = "latest.sqlite";
const PREVIOUS: &str = "previous.sqlite";
const UNFINISHED: &str = "unfinished.tmp";

/// A database needs room more than its backups do, so they leave this part of its size free.
const PART_LEFT_FREE: u64 = 4;

#[derive(Debug, thiserror::Error)]
enum BackupError {
    #[error("the volume is too full. Make it four times as large as the database")]
    NoRoom,
    #[error("{0}")]
    File(#[from] io::Error),
    #[error("{0}")]
    Database(#[from] sqlx::Error),
}

impl Database {
    pub(super) async fn back_up_if_due(&self) {
        let Location::Volume(volume) = &self.location else { return };
        let folder = volume.folder.join("backups");
        if !has_room(&folder, 0).unwrap_or(true) {
            let _ = in_background(&folder, make_room).await;
        }
        let now = self.clock.now();
        // One from the future was written while the clock was wrong.
        if written_at(&folder.join(LATEST)).is_some_and(|at| (now - at).abs() < DAY) {
            return;
        }
        // A database that cannot be opened has a notice of its own.
        let Ok(pool) = self.pool().await else { return };
        let trouble = back_up(&pool, &folder, now).await.err().map(|error| {
            let _ = remove_unfinished(&folder);
            let folder = folder.display();
            format!("No backup could be written to {folder}: {error}. The next try is in an hour.")
        });
        match &trouble {
            Some(trouble) => tracing::warn!("{trouble}"),
            None => tracing::info!(folder = %folder.display(), "the database is backed up"),
        }
        self.health.lock().backup_trouble = trouble;
    }

    pub fn backup_notice(&self) -> Option<Notice> {
        let trouble = self.health.lock().backup_trouble.clone()?;
        Some(Notice::new("The database is not being backed up", trouble))
    }
}

/// It has no time limit, and holds up no write: it reads one snapshot.
async fn back_up(pool: &AnyPool, folder: &Path, now: Seconds) -> Result<(), BackupError> {
    in_background(folder, make_room).await?;
    if !has_room(folder, 1)? {
        return Err(BackupError::NoRoom);
    }
    let unfinished = folder.join(UNFINISHED).to_string_lossy().into_owned();
    sqlx::query("VACUUM INTO $1").bind(unfinished).execute(pool).await?;
    Ok(in_background(folder, move |folder| put_in_place(folder, now)).await?)
}

/// For so many more copies of the database beside `folder`.
fn has_room(folder: &Path, copies: u64) -> io::Result<bool> {
    let size = folder.with_file_name(FILE_NAME).metadata()?.len();
    Ok(fs4::available_space(folder)? >= copies * size + size / PART_LEFT_FREE)
}

/// A gigabyte takes a while to sync or to delete over a network.
async fn in_background(
    folder: &Path,
    work: impl FnOnce(&Path) -> io::Result<()> + Send + 'static,
) -> io::Result<()> {
    let folder = folder.to_owned();
    tokio::task::spawn_blocking(move || work(&folder)).await?
}

fn written_at(path: &Path) -> Option<Seconds> {
    let modified = path.metadata().ok()?.modified().ok()?;
    Some(modified.duration_since(UNIX_EPOCH).ok()?.as_secs() as Seconds)
}

/// There are never more than two copies, and never none once there has been one.
fn make_room(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    remove_unfinished(folder)?;
    if folder.join(LATEST).exists() {
        unless_absent(fs::remove_file(folder.join(PREVIOUS)))?;
    }
    Ok(())
}

fn remove_unfinished(folder: &Path) -> io::Result<()> {
    unless_absent(fs::remove_file(folder.join(UNFINISHED)))?;
    unless_absent(fs::remove_file(folder.join(format!("{UNFINISHED}-journal"))))
}

fn put_in_place(folder: &Path, now: Seconds) -> io::Result<()> {
    let copy = File::options().write(true).open(folder.join(UNFINISHED))?;
    copy.set_modified(UNIX_EPOCH + Duration::from_secs(now as u64))?;
    copy.sync_all()?;
    unless_absent(fs::rename(folder.join(LATEST), folder.join(PREVIOUS)))?;
    fs::rename(folder.join(UNFINISHED), folder.join(LATEST))
}

fn unless_absent(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
