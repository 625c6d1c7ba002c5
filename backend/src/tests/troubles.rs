//! A database in trouble gets a clear message, loses no data, and stops neither pages nor changes.

use super::{
    database::TestDatabase,
    replica::{Replica, scaled},
    until,
    world::{Fault, World},
};
use crate::database::DatabaseError;
use serde_json::json;
use sqlx::Connection;

on_both_databases!(
    a_locked_database_gets_the_change_once_it_is_free,
    a_newer_schema_is_left_as_it_is,
    replicas_that_start_together_migrate_once,
);

/// A pool at 2, whose history has one change.
async fn used(database: &TestDatabase) -> (World, Replica) {
    let world = World::new().await;
    world.pool("p", 1, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    replica.scale("p", 2).await;
    (world, replica)
}

async fn restart(
    world: &World,
    replica: Replica,
    database: &TestDatabase,
    harm: impl Future,
) -> Replica {
    replica.shut_down().await.unwrap();
    replica.crash().await;
    harm.await;
    Replica::start(world, database.location()).await
}

/// Scales the pool to 3.
async fn assert_usable_and_explained(world: &World, replica: &Replica, cause: &str) {
    let lines = replica.output.lines().len();
    let answer = replica.scale("p", 3).await;
    assert_eq!((answer.status, world.target_of("p").await), (200, 3));
    let warning = answer.body["warnings"][0].as_str().unwrap();
    assert!(warning.starts_with("Only the audit line has this change."), "{warning}");
    assert_eq!(replica.outcomes(lines + 1).await[lines], "done");
    assert_eq!(replica.get("/pools").await["sources"]["pools"]["state"], "live");
    let notices = replica.notices().await;
    assert!(notices.contains(cause) && warning.contains(cause), "{notices} {warning}");
    assert!(!notices.contains("not-for-logs"));
}

async fn assert_recovers(replica: &Replica) {
    let is_well = async || {
        replica.keep_up().await;
        replica.notices().await == "null"
    };
    until("the notice is gone", is_well).await;
    assert_eq!(replica.history("p").await, [scaled(1, 2), scaled(2, 3)]);
}

async fn a_locked_database_gets_the_change_once_it_is_free(database: &TestDatabase) {
    let (world, replica) = used(database).await;
    let lock = if database.is_postgres { "BEGIN; LOCK TABLE journal" } else { "BEGIN EXCLUSIVE" };
    let holder = database.execute(lock).await;
    assert_usable_and_explained(&world, &replica, "Another program has locked it").await;
    holder.close().await.unwrap();
    assert_recovers(&replica).await;
}

async fn a_newer_schema_is_left_as_it_is(database: &TestDatabase) {
    let (world, replica) = used(database).await;
    let newer = "INSERT INTO _sqlx_migrations (version, description, success, checksum, \
        execution_time) SELECT 999, 'later', success, checksum, 0 FROM _sqlx_migrations LIMIT 1";
    let replica = restart(&world, replica, database, database.execute(newer)).await;
    assert_usable_and_explained(&world, &replica, "A newer Pooldeck has written it").await;
    let history = replica.call("GET", "/history", json!(null)).await;
    assert_eq!((history.status, &history.body["type"]), (503, &json!("urn:pooldeck:database")));
    assert_eq!(database.count("SELECT COUNT(*) FROM journal").await, 1);
}

async fn replicas_that_start_together_migrate_once(database: &TestDatabase) {
    let world = World::new().await;
    let starting = (0..4).map(|_| Replica::start(&world, database.location()));
    let replicas = futures::future::join_all(starting).await;
    let reads = replicas.iter().map(|replica| replica.get("/history"));
    assert_eq!(futures::future::join_all(reads).await, vec![json!({ "changes": [] }); 4]);
    assert_eq!(database.count("SELECT COUNT(*) FROM _sqlx_migrations").await, 8);
}

#[tokio::test]
async fn a_damaged_file_is_left_as_it_is_until_it_is_restored() {
    // Its header, or a page in the middle.
    for damaged in [0..100, 4096 * 3..4096 * 6] {
        let database = TestDatabase::sqlite();
        let (world, replica) = used(&database).await;
        let replica = restart(&world, replica, &database, async {}).await;
        let backup = std::fs::read(database.file()).unwrap();
        let mut bytes = backup.clone();
        bytes[damaged].fill(0x5a);
        std::fs::write(database.file(), &bytes).unwrap();

        assert_usable_and_explained(&world, &replica, "It is damaged").await;
        assert!(std::fs::read(database.file()).unwrap() == bytes);
        std::fs::write(database.file(), backup).unwrap();
        assert_recovers(&replica).await;
    }
}

#[tokio::test]
async fn a_file_that_is_deleted_underneath_is_started_again() {
    let database = TestDatabase::sqlite();
    let (world, replica) = used(&database).await;
    replica.keep_up().await;
    std::fs::remove_file(database.file()).unwrap();
    replica.scale("p", 3).await;
    replica.keep_up().await;
    replica.crash().await;
    let next = Replica::start(&world, database.location()).await;
    assert_eq!(next.history("p").await, [scaled(2, 3)]);
}

#[tokio::test]
async fn a_postgres_that_has_lost_its_tables_gets_new_ones() {
    let database = TestDatabase::postgres();
    let (_world, replica) = used(&database).await;
    database.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public").await;
    replica.scale("p", 3).await;
    replica.keep_up().await;
    assert_eq!(replica.history("p").await, [scaled(2, 3)]);
    assert_eq!(replica.notices().await, "null");
}

#[tokio::test]
async fn the_claim_of_a_lost_write_ends_though_nothing_can_be_settled() {
    let database = TestDatabase::sqlite();
    std::fs::write(database.file(), "this is no database").unwrap();
    let world = World::new().await;
    let nodes = world.pool("p", 50, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    world.misbehave_on_writes("/nodes/", Fault::Refuse(504, "the gateway gave up"));
    replica.act("safeReboot", &nodes[..8]).await.unwrap();
    world.heal();
    assert_eq!(replica.act("safeReboot", &nodes[8..]).await.unwrap().status, 409);
    world.clock.advance(121);
    assert_eq!(replica.act("safeReboot", &nodes[8..]).await.unwrap().status, 200);
}

#[tokio::test]
async fn a_dead_postgres_gets_the_change_once_it_is_back() {
    let database = TestDatabase::own_postgres();
    let (world, replica) = used(&database).await;
    database.kill();
    assert_usable_and_explained(&world, &replica, "Check that it runs").await;
    database.start();
    assert_recovers(&replica).await;
}

/// A test cannot fill a disk, so the server is made to raise the error that it would.
#[tokio::test]
async fn a_full_postgres_gets_the_change_once_there_is_room() {
    let database = TestDatabase::postgres();
    let (world, replica) = used(&database).await;
    let fill = "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql \
        AS $$ BEGIN RAISE disk_full; END $$; \
        CREATE TRIGGER no_room BEFORE INSERT ON journal EXECUTE FUNCTION no_room()";
    database.execute(fill).await;
    assert_usable_and_explained(&world, &replica, "Its disk is full").await;
    database.execute("DROP TRIGGER no_room ON journal").await;
    assert_recovers(&replica).await;
}

/// SQLite gives the same error at its page limit as on a full disk.
#[tokio::test]
async fn a_full_sqlite_is_recognised() {
    let database = TestDatabase::sqlite();
    used(&database).await;
    let mut connection = database.execute("PRAGMA max_page_count = 1").await;
    let large = sqlx::raw_sql("INSERT INTO holders VALUES (hex(randomblob(1000000)), 0)");
    let error = large.execute(&mut connection).await.unwrap_err();
    assert!(matches!(DatabaseError::from(error), DatabaseError::Full(_)));
}
