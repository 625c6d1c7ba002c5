//! SQLite's folder, and the file locks that show which processes are using it.

use std::{
    fs::{File, TryLockError},
    io::ErrorKind,
    path::{Path, PathBuf},
};

pub fn make_private_folder(folder: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn lock_files(folder: &Path) -> PathBuf {
    folder.join("running")
}

/// Takes this process's lock, and clears away those of the dead. The caller holds the opening
/// lock, so no file is seen between being made and being locked.
pub fn announce(folder: &Path, holder: &str) -> std::io::Result<File> {
    let folder = lock_files(folder);
    std::fs::create_dir_all(&folder)?;
    for entry in std::fs::read_dir(&folder)? {
        let path = entry?.path();
        if !is_locked(&path)? {
            std::fs::remove_file(path)?;
        }
    }
    let file = File::create(folder.join(holder))?;
    file.lock()?;
    Ok(file)
}

pub fn is_alive(folder: &Path, holder: &str) -> std::io::Result<bool> {
    is_locked(&lock_files(folder).join(holder))
}

pub fn is_any_alive(folder: &Path) -> std::io::Result<bool> {
    for entry in std::fs::read_dir(lock_files(folder)).into_iter().flatten() {
        if is_locked(&entry?.path())? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn is_locked(path: &Path) -> std::io::Result<bool> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        file => file?,
    };
    match file.try_lock_shared() {
        Ok(()) => Ok(false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
