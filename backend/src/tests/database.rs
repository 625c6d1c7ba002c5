//! A real database for one test.

use crate::database::Location;
use sqlx::{AnyConnection, Connection};
use std::{
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct TestDatabase {
    folder: TempDir,
    pub is_postgres: bool,
    /// The folder of the socket of a server that other tests use too, and this database's name there.
    shared: Option<(String, String)>,
    as_root: bool,
}

impl TestDatabase {
    pub fn sqlite() -> Self {
        Self::new(false)
    }

    /// An empty database, in the server of `scripts/with-postgres` where that runs.
    pub fn postgres() -> Self {
        let Ok(socket) = std::env::var("POOLDECK_TEST_POSTGRES") else {
            return Self::own_postgres();
        };
        let mut database = Self::new(true);
        let name = format!("test_{:x}", fastrand::u64(..));
        succeed(Command::new("createdb").args(["--host", &socket, "--username=pooldeck", &name]));
        database.shared = Some((socket, name));
        database
    }

    /// For a test that harms the server: one with stock settings, on a socket in its folder.
    pub fn own_postgres() -> Self {
        let database = Self::new(true);
        if database.as_root {
            std::os::unix::fs::chown(database.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        database.run("initdb", &["--no-sync", "--username=pooldeck", "--auth=trust", "-E", "UTF8"]);
        database.start();
        database
    }

    fn new(is_postgres: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let as_root = folder.path().metadata().unwrap().uid() == 0;
        Self { folder, is_postgres, shared: None, as_root }
    }

    /// As the manual says to make one.
    pub async fn back_up(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        let backup = folder.path().join("backup");
        if self.is_postgres {
            succeed(
                Command::new("pg_dump").args(["--clean", "--file"]).arg(backup).arg(self.url()),
            );
        } else {
            let copy = sqlx::query("VACUUM INTO $1").bind(backup.to_str().unwrap());
            copy.execute(&mut self.execute("").await).await.unwrap();
        }
        folder
    }

    /// Over the database that is there, from the folder that `back_up` gave.
    pub fn put_back(&self, folder: &Path) {
        for extension in ["sqlite-wal", "sqlite-shm"] {
            let _ = std::fs::remove_file(self.file().with_extension(extension));
        }
        self.restore(&folder.join("backup"));
    }

    /// From a SQLite file, or from what `pg_dump` wrote.
    pub fn restore(&self, backup: &Path) {
        if self.is_postgres {
            let options = ["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file"];
            succeed(Command::new("psql").args(options).arg(backup).arg(self.url()));
        } else {
            std::fs::copy(backup, self.file()).unwrap();
        }
    }

    pub fn start(&self) {
        let options = format!("-c listen_addresses= -k {}", self.folder.path().display());
        self.run("pg_ctl", &["start", "--wait", "--log=log", "-o", &options]);
    }

    pub fn kill(&self) {
        self.run("pg_ctl", &["stop", "--mode=immediate"]);
    }

    fn run(&self, program: &str, arguments: &[&str]) {
        assert!(self.shared.is_none(), "other tests use this server: take `own_postgres`");
        succeed(self.command(program).args(arguments));
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("PGDATA", self.folder.path().join("data"));
        if self.as_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn file(&self) -> PathBuf {
        self.folder.path().join("pooldeck.sqlite")
    }

    fn url(&self) -> String {
        if let Some((socket, name)) = &self.shared {
            format!("postgres://pooldeck:not-for-logs@localhost/{name}?host={socket}")
        } else if self.is_postgres {
            let socket = self.folder.path().display();
            format!("postgres://pooldeck:not-for-logs@localhost/postgres?host={socket}")
        } else {
            format!("sqlite:{}", self.file().display())
        }
    }

    pub fn location(&self) -> Location {
        if self.is_postgres {
            Location::Postgres { url: self.url() }
        } else {
            Location::Folder(self.folder.path().into())
        }
    }

    /// Runs this as another program would. The connection keeps any lock that it took.
    pub async fn execute(&self, sql: &'static str) -> AnyConnection {
        crate::database::install_drivers();
        let mut connection = AnyConnection::connect(&self.url()).await.unwrap();
        sqlx::raw_sql(sql).execute(&mut connection).await.unwrap();
        connection
    }

    pub async fn count(&self, sql: &'static str) -> i64 {
        sqlx::query_scalar(sql).fetch_one(&mut self.execute("").await).await.unwrap()
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        if self.is_postgres && self.shared.is_none() {
            let _ = self.command("pg_ctl").args(["stop", "--mode=immediate"]).output();
        }
    }
}

fn succeed(command: &mut Command) {
    let output = command.output();
    let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}. Use `make check`."));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}
