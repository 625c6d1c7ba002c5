//! On the chart's volume one process has SQLite to itself, and backs it up.
//! `e2e/hosting/volume.spec.ts` tries it with several real processes.

use super::{
    alone::is_alone_on_a_disk,
    database::TestDatabase,
    replica::{Replica, scaled},
    until,
    world::{Fault, World},
};
use crate::database::Location;
use pooldeck_shared::time::{DAY, HOUR};
use serde_json::{Value, json};
use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

fn folder(database: &TestDatabase) -> PathBuf {
    database.file().parent().unwrap().into()
}

fn configured(settings: Value) -> Result<Location, String> {
    let location = Location::configured(&serde_json::from_value(settings).unwrap());
    location.map_err(|error| format!("{error:#}"))
}

pub(super) fn take(folder: &Path) -> Result<Location, String> {
    configured(json!({ "dataDir": folder, "exclusiveDataDir": true }))
}

async fn start(world: &World, database: &TestDatabase) -> Replica {
    let mut location = None;
    // A program that another test is just starting holds a copy of each lock for a moment.
    let is_free = async || {
        location = take(&folder(database)).ok();
        location.is_some()
    };
    until("the volume is free", is_free).await;
    Replica::start(world, location.unwrap()).await
}

/// A pool at 2, whose history has one change.
async fn used(database: &TestDatabase) -> (World, Replica) {
    let world = World::new().await;
    world.pool("p", 1, json!({})).await;
    let replica = start(&world, database).await;
    replica.scale("p", 2).await;
    (world, replica)
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

async fn history_in_backup(world: &World, backup: PathBuf) -> Vec<String> {
    let restored = TestDatabase::sqlite();
    std::fs::copy(backup, restored.file()).unwrap();
    start(world, &restored).await.history("p").await
}

#[test]
fn several_replicas_need_postgresql() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = configured(json!({ "replicas": 2, "dataDir": folder.path() })).err().unwrap();
    assert!(refusal.contains("several replicas need PostgreSQL"), "{refusal}");
    let url = folder.path().join("url");
    std::fs::write(&url, "postgres://localhost/pooldeck").unwrap();
    assert!(configured(json!({ "replicas": 2, "database": { "urlFile": url } })).is_ok());
}

#[tokio::test]
async fn a_second_process_is_refused_whichever_came_first() {
    let database = TestDatabase::sqlite();
    let shared = || configured(json!({ "dataDir": folder(&database) }));
    let (world, replica) = used(&database).await;
    for second in [take(&folder(&database)), shared()] {
        assert!(second.err().unwrap().contains("another Pooldeck is using the database"));
    }
    replica.shut_down().await.unwrap();
    replica.crash().await;

    let sharing = Replica::start(&world, database.location()).await;
    assert_eq!(sharing.history("p").await, [scaled(1, 2)]);
    assert!(take(&folder(&database)).err().unwrap().contains("another Pooldeck"));
    until("others may share the folder", async || shared().is_ok()).await;
}

#[test]
fn a_volume_that_cannot_be_written_stops_the_start() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert!(take(&file.path().join("below")).err().unwrap().contains("cannot write to and lock"));
}

#[tokio::test]
async fn a_crash_loses_nothing_and_no_memory_is_ever_shared() {
    let database = TestDatabase::sqlite();
    let (world, replica) = used(&database).await;
    world.misbehave_on_writes("nodepools", Fault::HoldAnswer);
    let _unanswered = replica.start_scaling("p", 3).await;
    world.has_caught(1).await;
    world.heal();
    // What a killed process leaves: nothing has been moved from the log into the file.
    let left = TestDatabase::sqlite();
    for name in names_in(&folder(&database)) {
        std::fs::copy(folder(&database).join(&name), folder(&left).join(&name)).unwrap();
    }

    let next = start(&world, &left).await;
    next.keep_up().await;
    assert_eq!(next.history("p").await, [scaled(1, 2), scaled(2, 3)]);
    let files = ["backups", "exclusive.lock", "pooldeck.sqlite", "pooldeck.sqlite-wal"];
    assert_eq!(names_in(&folder(&left)), files);
}

#[tokio::test]
async fn a_damaged_file_is_left_as_it_is_and_replaces_no_backup() {
    let database = TestDatabase::sqlite();
    let (world, replica) = used(&database).await;
    replica.keep_up().await;
    replica.shut_down().await.unwrap();
    replica.crash().await;
    let mut bytes = std::fs::read(database.file()).unwrap();
    bytes[4096 * 3..4096 * 6].fill(0x5a);
    std::fs::write(database.file(), &bytes).unwrap();

    world.clock.advance(2 * DAY);
    let replica = start(&world, &database).await;
    replica.keep_up().await;
    assert!(replica.notices().await.contains("It is damaged"));
    assert!(std::fs::read(database.file()).unwrap() == bytes);
    let backup = folder(&database).join("backups/latest.sqlite");
    assert_eq!(history_in_backup(&world, backup).await, [scaled(1, 2)]);
}

#[tokio::test]
async fn a_backup_is_written_each_day_and_the_last_two_are_kept() {
    let database = TestDatabase::sqlite();
    let backups = folder(&database).join("backups");
    let (world, replica) = used(&database).await;
    let changes_in = async |name| history_in_backup(&world, backups.join(name)).await.len();
    // The last is the day on which a wrong clock is set right.
    for (target, passed, latest) in [(3, 0, 2), (4, HOUR, 2), (5, DAY, 4), (6, -2 * DAY, 5)] {
        replica.scale("p", target).await;
        world.clock.advance(passed);
        replica.keep_up().await;
        assert_eq!(changes_in("latest.sqlite").await, latest, "at {target}");
    }
    assert_eq!(changes_in("previous.sqlite").await, 4);
    assert_eq!(names_in(&backups), ["latest.sqlite", "previous.sqlite"]);
}

#[tokio::test]
async fn a_backup_that_fails_is_reported_and_one_that_was_interrupted_is_made_again() {
    let database = TestDatabase::sqlite();
    let backups = folder(&database).join("backups");
    std::fs::write(&backups, "in the way").unwrap();
    let (world, replica) = used(&database).await;
    replica.keep_up().await;
    assert!(replica.notices().await.contains("The database is not being backed up"));
    assert_eq!(replica.scale("p", 3).await.body["warnings"], Value::Null);

    std::fs::remove_file(&backups).unwrap();
    std::fs::create_dir(&backups).unwrap();
    std::fs::write(backups.join("unfinished.tmp"), "half of one").unwrap();
    replica.keep_up().await;
    assert_eq!(replica.notices().await, "null");
    assert_eq!(history_in_backup(&world, backups.join("latest.sqlite")).await.len(), 2);
}

/// On a real file system of 8 MiB, which only this test's process sees.
#[tokio::test]
async fn backups_give_way_to_the_database_and_the_last_one_stays() {
    let name = "backups_give_way_to_the_database_and_the_last_one_stays";
    if !is_alone_on_a_disk(module_path!(), name, 8) {
        return;
    }
    let database = TestDatabase::sqlite();
    let backups = folder(&database).join("backups");
    let (world, replica) = used(&database).await;
    for _ in 0..2 {
        world.clock.advance(DAY);
        replica.keep_up().await;
    }
    assert_eq!(names_in(&backups), ["latest.sqlite", "previous.sqlite"]);

    let mut other = File::create(folder(&database).join("other")).unwrap();
    while other.write_all(&[1; 4096]).is_ok() {}
    replica.keep_up().await;
    assert_eq!(names_in(&backups), ["latest.sqlite"]);

    while other.write_all(&[1; 4096]).is_ok() {}
    world.clock.advance(DAY);
    replica.keep_up().await;
    assert!(replica.notices().await.contains("the volume is too full"));
    assert_eq!(names_in(&backups), ["latest.sqlite"]);

    other.set_len(0).unwrap();
    replica.keep_up().await;
    assert_eq!(names_in(&backups), ["latest.sqlite", "previous.sqlite"]);
}

#[tokio::test]
async fn a_folder_that_may_be_shared_is_not_backed_up() {
    let database = TestDatabase::sqlite();
    Replica::start(&World::new().await, database.location()).await.keep_up().await;
    assert!(!folder(&database).join("backups").exists());
}
