//! A folder that one process has to itself, as the chart's volume is.
//!
//! It may be on a network file system, where processes on two machines cannot share SQLite's
//! write-ahead log. So a second process is kept out before it has opened the database.

use super::folder::{is_any_alive, is_locked, make_private_folder};
use anyhow::{Context, Result, ensure};
use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
};

const LOCK_FILE: &str = "exclusive.lock";

pub struct Volume {
    pub folder: PathBuf,
    /// The system releases it when the process ends, however that happens.
    _lock: File,
}

impl Volume {
    pub fn take(folder: PathBuf) -> Result<Self> {
        let cannot = || {
            format!(
                "cannot write to and lock {}. Let Pooldeck's user write to that volume, which \
                 must support file locks, or use PostgreSQL",
                folder.display()
            )
        };
        make_private_folder(&folder).with_context(cannot)?;
        // NFS gives an exclusive lock only on a file that is open for writing.
        let lock = File::options().create(true).append(true).open(folder.join(LOCK_FILE));
        let lock = lock.with_context(cannot)?;
        let is_taken = match lock.try_lock() {
            Ok(()) => is_any_alive(&folder).with_context(cannot)?,
            Err(TryLockError::WouldBlock) => true,
            Err(TryLockError::Error(error)) => return Err(error).with_context(cannot),
        };
        ensure!(!is_taken, in_use(&folder));
        Ok(Self { folder, _lock: lock })
    }
}

/// For a process that would share the folder.
pub(super) fn check_not_taken(folder: &Path) -> Result<()> {
    // A folder that cannot be read is trouble for the record to report.
    ensure!(!is_locked(&folder.join(LOCK_FILE)).unwrap_or(false), in_use(folder));
    Ok(())
}

fn in_use(folder: &Path) -> String {
    format!(
        "another Pooldeck is using the database in {}, which serves one at a time. Start this one \
         when that one has stopped. Several replicas need PostgreSQL. If the other's Node has \
         crashed, its lock lasts until that Node has restarted: see \"A lock that is left behind\" \
         in docs/chart.md",
        folder.display()
    )
}
