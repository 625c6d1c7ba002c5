//! Connects to the database, checks it, and brings its schema up to date.

use super::{
    DatabaseError, Location,
    driver::install_drivers,
    error::Result,
    folder::{announce, make_private_folder},
    location::FILE_NAME,
    pooler::check_sessions,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::{
    AnyConnection, AnyPool, Connection, SqlSafeStr,
    any::AnyPoolOptions,
    migrate::{Migration, MigrationType, Migrator},
};
use std::{fs::File, path::Path, time::Duration};

/// In order. The position is the version.
const MIGRATIONS: [(&str, &str); 8] = [
    ("journal", include_str!("../../migrations/0001_journal.sql")),
    ("record", include_str!("../../migrations/0002_record.sql")),
    ("tasks", include_str!("../../migrations/0003_tasks.sql")),
    ("guard", include_str!("../../migrations/0004_guard.sql")),
    ("tokens", include_str!("../../migrations/0005_tokens.sql")),
    ("attempts", include_str!("../../migrations/0006_attempts.sql")),
    ("schedules", include_str!("../../migrations/0007_schedules.sql")),
    ("inbox", include_str!("../../migrations/0008_inbox.sql")),
];

/// A commit must outlast a power cut, since a write is sent on the strength of it.
const SQLITE_SESSION: &str = "PRAGMA busy_timeout = 2000; PRAGMA synchronous = FULL";
/// A process that freezes inside a transaction would keep its locks for ever. One that runs has
/// given the transaction up by then.
const POSTGRES_SESSION: &str =
    "SET lock_timeout = 2000; SET idle_in_transaction_session_timeout = 5000";
const CONNECTING: Duration = Duration::from_secs(10);

pub struct Opened {
    pub pool: AnyPool,
    pub file_id: Option<u64>,
    /// Locked while this process lives.
    _presence: Option<File>,
    /// A database in memory, and SQLite's lock on a volume, last as long as a connection.
    anchor: Option<AnyConnection>,
}

impl Opened {
    pub async fn close(self) {
        self.pool.close().await;
        if let Some(anchor) = self.anchor {
            // What it could not move from the log into the file is found there by the next.
            let _ = anchor.close().await;
        }
    }
}

pub async fn open(location: &Location, holder: &str) -> Result<Opened> {
    let mut presence = None;
    let mut anchor = None;
    let pool = match location {
        Location::Folder(folder) => {
            let (url, lock) = prepare_file(folder, holder).await?;
            presence = Some(lock);
            pool(&url, 4, SQLITE_SESSION)?
        }
        Location::Volume(volume) => {
            let (url, connection) = prepare_volume(&volume.folder).await?;
            anchor = Some(connection);
            pool(&url, 4, SQLITE_SESSION)?
        }
        Location::Postgres { url } => {
            check_sessions(connect(url).await?, connect(url).await?).await?;
            migrate(connect(url).await?).await?.close().await?;
            pool(url, 4, POSTGRES_SESSION)?
        }
        Location::Memory { .. } => {
            let url = format!("sqlite:file:{holder}?mode=memory");
            anchor = Some(migrate(connect(&url).await?).await?);
            pool(&url, 1, SQLITE_SESSION)?
        }
    };
    Ok(Opened { pool, file_id: location.file_id(), _presence: presence, anchor })
}

/// Gives its URL, and the lock that shows this process to be alive.
async fn prepare_file(folder: &Path, holder: &str) -> Result<(String, File)> {
    make_private_folder(folder)?;
    // SQLite has no lock for migrations, so processes that start together take turns here.
    let turn = File::create(folder.join("opening.lock"))?;
    let locking = tokio::task::spawn_blocking(move || turn.lock().map(|()| turn));
    let _turn = locking.await.map_err(std::io::Error::other)??;

    let file = file_url(folder);
    refuse_damage(&format!("{file}?mode=ro"), "").await?;
    let url = format!("{file}?mode=rwc");
    connect_to_file(&url).await?.close().await?;
    Ok((url, announce(folder, holder)?))
}

/// Gives its URL, and the connection that keeps other programs out.
///
/// The write-ahead log's index is usually in shared memory, which a network file system cannot
/// provide. `unix-excl` keeps it on the heap, and takes one lock for all of a process's connections.
async fn prepare_volume(folder: &Path) -> Result<(String, AnyConnection)> {
    let file = file_url(folder);
    // Read-only, it could not take that lock. This way needs no shared memory either.
    let alone = "PRAGMA locking_mode = EXCLUSIVE";
    refuse_damage(&format!("{file}?mode=ro&vfs=unix-none"), alone).await?;
    let url = format!("{file}?mode=rwc&vfs=unix-excl");
    let connection = connect_to_file(&url).await?;
    Ok((url, connection))
}

fn file_url(folder: &Path) -> String {
    let path = folder.join(FILE_NAME);
    format!("sqlite:{}", utf8_percent_encode(&path.to_string_lossy(), NON_ALPHANUMERIC))
}

async fn connect_to_file(url: &str) -> Result<AnyConnection> {
    let mut connection = connect(url).await?;
    sqlx::raw_sql(SQLITE_SESSION).execute(&mut connection).await?;
    let pages: i64 = sqlx::query_scalar("PRAGMA page_count").fetch_one(&mut connection).await?;
    if pages == 0 {
        // Only a new file can be made able to shrink.
        sqlx::raw_sql("PRAGMA auto_vacuum = INCREMENTAL").execute(&mut connection).await?;
    }
    let mut connection = migrate(connection).await?;
    // Readers then never wait for a writer.
    sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&mut connection).await?;
    Ok(connection)
}

/// Whatever else is wrong, such as that there is no file yet, shows when it is opened.
async fn refuse_damage(url: &str, session: &'static str) -> Result<()> {
    match check(url, session).await {
        Err(damage @ DatabaseError::Damaged(_)) => Err(damage),
        _ => Ok(()),
    }
}

/// It takes a read-only URL: a connection that may write moves the log into the file as it closes.
async fn check(url: &str, session: &'static str) -> Result<()> {
    let mut connection = connect(url).await?;
    sqlx::raw_sql(session).execute(&mut connection).await?;
    let check = sqlx::query_scalar::<_, String>("PRAGMA quick_check(1)");
    let verdict = check.fetch_one(&mut connection).await;
    connection.close().await?;
    match verdict? {
        verdict if verdict == "ok" => Ok(()),
        verdict => Err(DatabaseError::Damaged(verdict.into())),
    }
}

async fn connect(url: &str) -> Result<AnyConnection> {
    install_drivers();
    let connecting = tokio::time::timeout(CONNECTING, AnyConnection::connect(url));
    Ok(connecting.await.map_err(|_| DatabaseError::TimedOut)??)
}

async fn migrate(mut connection: AnyConnection) -> Result<AnyConnection> {
    let mut migrations = Vec::new();
    for (version, (name, sql)) in (1..).zip(MIGRATIONS) {
        let kind = MigrationType::Simple;
        migrations.push(Migration::new(version, name.into(), kind, sql.into_sql_str(), false));
    }
    Migrator::with_migrations(migrations).run_direct(None, &mut connection, false).await?;
    Ok(connection)
}

fn pool(url: &str, connections: u32, session: &'static str) -> Result<AnyPool> {
    let options =
        AnyPoolOptions::new().max_connections(connections).after_connect(move |connection, _| {
            Box::pin(async move { sqlx::raw_sql(session).execute(connection).await.map(drop) })
        });
    Ok(options.connect_lazy(url)?)
}
