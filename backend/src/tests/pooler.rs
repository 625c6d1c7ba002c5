//! PostgreSQL behind a real PgBouncer.

use super::{
    database::TestDatabase,
    replica::{Replica, scaled},
    until,
    world::World,
};
use crate::database::Location;
use serde_json::json;
use std::{
    fs::Permissions,
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        net::UnixStream,
    },
    process::{Child, Command, Stdio},
};
use tempfile::TempDir;
use url::Url;

struct PgBouncer {
    process: Child,
    location: Location,
    _folder: TempDir,
}

impl PgBouncer {
    /// With stock settings but for `more`, on a socket in a folder of its own.
    async fn start(database: &TestDatabase, more: &str) -> Self {
        let Location::Postgres { url } = database.location() else { panic!("not PostgreSQL") };
        let mut url = Url::parse(&url).unwrap();
        let server = url.query().unwrap().to_owned();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path();
        std::fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
        let at = path.display();
        let settings = format!(
            "[databases]\n* = {server}\n[pgbouncer]\nunix_socket_dir = {at}\nlisten_port = 5432\n\
             auth_file = {at}/users\n{more}\n"
        );
        std::fs::write(path.join("settings"), settings).unwrap();
        std::fs::write(path.join("users"), r#""pooldeck" "not-for-logs""#).unwrap();
        let mut command = Command::new("pgbouncer");
        // It refuses to run as root.
        if path.metadata().unwrap().uid() == 0 {
            command.args(["--user", "nobody"]);
        }
        let process = command.arg(path.join("settings")).stderr(Stdio::null()).spawn();
        url.set_query(Some(&format!("host={at}")));
        let socket = path.join(".s.PGSQL.5432");
        let pooler = Self {
            process: process.expect("pgbouncer must be installed"),
            location: Location::Postgres { url: url.into() },
            _folder: folder,
        };
        // The file is there a moment before anything listens on it.
        until("PgBouncer listens", async || UnixStream::connect(&socket).is_ok()).await;
        pooler
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[tokio::test]
async fn a_stock_pgbouncer_works() {
    let database = TestDatabase::postgres();
    let pooler = PgBouncer::start(&database, "").await;
    let world = World::new().await;
    world.pool("p", 1, json!({})).await;
    // The second gets the sessions that the first has used.
    for target in [2, 3] {
        let replica = Replica::start(&world, pooler.location.clone()).await;
        replica.check_pooler().await.unwrap();
        replica.scale("p", target).await;
        replica.record(&world).await;
        replica.record(&world).await;
        assert_eq!(replica.notices().await, "null");
        assert_eq!(replica.history("p").await.pop(), Some(scaled(target - 1, target)));
        assert!(replica.get("/usage").await["recordedSeconds"].as_i64() > Some(0));
        replica.crash().await;
    }
}

#[tokio::test]
async fn a_pgbouncer_that_shares_sessions_is_refused_before_anything_is_written() {
    let database = TestDatabase::postgres();
    let world = World::new().await;
    for mode in ["transaction", "transaction\nserver_round_robin = 1", "statement"] {
        let pooler = PgBouncer::start(&database, &format!("pool_mode = {mode}")).await;
        let replica = Replica::start(&world, pooler.location.clone()).await;
        let refusal = replica.check_pooler().await.unwrap_err().to_string();
        assert!(refusal.contains("pool_mode to session"), "{refusal}");
        // As when it could not be reached at the start.
        replica.keep_up().await;
        assert!(replica.notices().await.contains("pool_mode to session"));
    }
    let tables = "SELECT COUNT(*) FROM pg_tables WHERE schemaname = 'public'";
    assert_eq!(database.count(tables).await, 0);
}
