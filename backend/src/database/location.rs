//! Where the database is.

use super::{
    folder::make_private_folder,
    volume::{self, Volume},
};
use crate::settings::{Settings, read_secret};
use anyhow::{Context, Result, ensure};
use std::{io::ErrorKind, path::PathBuf, sync::Arc};

pub const FILE_NAME: &str = "pooldeck.sqlite";

/// Not `Debug`: PostgreSQL's URL may hold a password.
#[derive(Clone)]
pub enum Location {
    /// SQLite, which several processes on one machine may share.
    Folder(PathBuf),
    /// SQLite, which this process has to itself.
    Volume(Arc<Volume>),
    Postgres {
        url: String,
    },
    /// `for_want_of_folder` says why there is no folder, unless none was wanted.
    Memory {
        for_want_of_folder: Option<String>,
    },
}

impl Location {
    pub fn configured(settings: &Settings) -> Result<Self> {
        let url = match (&settings.database_url, &settings.database) {
            (Some(url), _) => Some(url.trim().to_owned()),
            (None, Some(database)) => Some(read_secret(&database.url_file, 1)?),
            (None, None) => None,
        };
        if let Some(url) = url {
            ensure!(
                url.starts_with("postgres://") || url.starts_with("postgresql://"),
                "POOLDECK_DATABASE_URL or database.urlFile must hold a URL such as \
                 postgres://USER:PASSWORD@HOST/DATABASE. For SQLite, use --data-dir"
            );
            return Ok(Self::Postgres { url });
        }
        ensure!(
            settings.replicas <= 1,
            "replicas is {}, and several replicas need PostgreSQL to share their tasks, limits and \
             history. Set database.urlFile or POOLDECK_DATABASE_URL, or run one replica",
            settings.replicas
        );
        if settings.exclusive_data_dir {
            let folder = settings.data_dir.as_ref().context("exclusiveDataDir needs dataDir")?;
            return Ok(Self::Volume(Volume::take(std::path::absolute(folder)?)?.into()));
        }
        let usual = dirs::data_local_dir().map(|folder| folder.join("pooldeck"));
        let Some(folder) = settings.data_dir.clone().or(usual) else {
            return Ok(Self::Memory { for_want_of_folder: Some("It has no home folder".into()) });
        };
        volume::check_not_taken(&folder)?;
        Ok(Self::folder_if_writable(std::path::absolute(folder)?))
    }

    /// A database that exists, or a disk that is only full, is trouble to report and outlast, and
    /// no reason to keep a second history in memory.
    fn folder_if_writable(folder: PathBuf) -> Self {
        if folder.join(FILE_NAME).exists() {
            return Self::Folder(folder);
        }
        match make_private_folder(&folder).and_then(|()| tempfile::tempfile_in(&folder)) {
            Err(error) if error.kind() != ErrorKind::StorageFull => {
                let why = format!("It cannot write to {} ({})", folder.display(), error.kind());
                Self::Memory { for_want_of_folder: Some(why) }
            }
            _ => Self::Folder(folder),
        }
    }

    pub(super) fn file(&self) -> Option<PathBuf> {
        match self {
            Self::Folder(folder) => Some(folder.join(FILE_NAME)),
            Self::Volume(volume) => Some(volume.folder.join(FILE_NAME)),
            Self::Postgres { .. } | Self::Memory { .. } => None,
        }
    }

    /// Tells the SQLite file from another that has taken its place. `None` if there is no file.
    pub(super) fn file_id(&self) -> Option<u64> {
        let metadata = self.file()?.metadata().ok()?;
        #[cfg(unix)]
        return Some(std::os::unix::fs::MetadataExt::ino(&metadata));
        // Elsewhere an open file cannot be replaced.
        #[cfg(not(unix))]
        return metadata.is_file().then_some(0);
    }

    /// For the start of a sentence.
    pub fn describe(&self) -> String {
        match self {
            Self::Folder(_) | Self::Volume(_) => {
                format!("The database {}", self.file().unwrap_or_default().display())
            }
            Self::Postgres { .. } => "The PostgreSQL database".into(),
            Self::Memory { .. } => "The database in memory".into(),
        }
    }
}
