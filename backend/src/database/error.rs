//! Why the database cannot be used, and what to do about it.

use sqlx::migrate::MigrateError;
use std::io::ErrorKind;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// No text here holds PostgreSQL's URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum DatabaseError {
    #[error("Its disk is full. Free some space, and Pooldeck carries on by itself.")]
    Full(#[source] Cause),
    /// A network file system reports its quota this way.
    #[error(
        "Its disk refuses to be written. If the volume is full, free some space, and Pooldeck \
         carries on by itself."
    )]
    Unwritable(#[source] Cause),
    #[error("Another program has locked it. Close that one, and Pooldeck carries on by itself.")]
    Locked(#[source] Cause),
    #[error(
        "It is damaged, and Pooldeck stores nothing more in it. Move it away, with any -wal and \
         -shm file beside it, and put a backup in its place if you have one."
    )]
    Damaged(#[source] Cause),
    #[error(
        "A newer Pooldeck has written it (schema version {0}), and this one leaves it as it is. \
         Upgrade Pooldeck, or give this one another database."
    )]
    Newer(i64),
    #[error(
        "Its URL leads to a pooler that shares one session among connections, where Pooldeck's \
         locks and time limits do not hold. Set PgBouncer's pool_mode to session for this \
         database, or use PostgreSQL's own address."
    )]
    SharedSessions,
    #[error("It cannot be reached ({0}). Check that it runs. Pooldeck keeps trying.")]
    Unreachable(#[source] Cause),
    #[error("It did not answer in time. Check that it runs. Pooldeck keeps trying.")]
    TimedOut,
    #[error("It reported: {0}. Pooldeck keeps trying.")]
    Other(#[source] Cause),
}

impl DatabaseError {
    pub fn may_lack_room(&self) -> bool {
        matches!(self, Self::Full(_) | Self::Unwritable(_))
    }
}

pub type Result<T, E = DatabaseError> = std::result::Result<T, E>;

impl From<sqlx::Error> for DatabaseError {
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::Database(error) => classify(error),
            sqlx::Error::Io(error) => Self::Unreachable(error.into()),
            sqlx::Error::PoolTimedOut => Self::TimedOut,
            sqlx::Error::Configuration(_) => Self::Other("its URL is not valid".into()),
            other => Self::Other(other.into()),
        }
    }
}

fn classify(error: Box<dyn sqlx::error::DatabaseError>) -> DatabaseError {
    let code = error.code().unwrap_or_default().into_owned();
    let is_sqlite = error.try_downcast_ref::<sqlx::sqlite::SqliteError>().is_some();
    let cause = error.into_error();
    if is_sqlite {
        const BUSY: u32 = 5;
        const LOCKED: u32 = 6;
        const CORRUPT: u32 = 11;
        const FULL: u32 = 13;
        const NOT_A_DATABASE: u32 = 26;
        /// The write-ahead log's index could not be made larger.
        const NO_ROOM_FOR_INDEX: u32 = 4874;
        const WRITE_FAILED: u32 = 778;
        const SYNC_FAILED: u32 = 1034;
        let extended: u32 = code.parse().unwrap_or_default();
        return match extended & 0xff {
            BUSY | LOCKED => DatabaseError::Locked(cause),
            CORRUPT | NOT_A_DATABASE => DatabaseError::Damaged(cause),
            FULL => DatabaseError::Full(cause),
            _ if extended == NO_ROOM_FOR_INDEX => DatabaseError::Full(cause),
            _ if [WRITE_FAILED, SYNC_FAILED].contains(&extended) => {
                DatabaseError::Unwritable(cause)
            }
            _ => DatabaseError::Other(cause),
        };
    }
    // PostgreSQL's manual, appendix A.
    match code.as_str() {
        "53100" => DatabaseError::Full(cause),
        "55P03" => DatabaseError::Locked(cause),
        "XX001" | "XX002" => DatabaseError::Damaged(cause),
        "25P03" | "57P01" | "57P02" | "57P03" => DatabaseError::Unreachable(cause),
        _ => DatabaseError::Other(cause),
    }
}

impl From<MigrateError> for DatabaseError {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(version) => Self::Newer(version),
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
            other => Self::Other(other.into()),
        }
    }
}

impl From<std::io::Error> for DatabaseError {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Self::Full(error.into()),
            _ => Self::Other(error.into()),
        }
    }
}
