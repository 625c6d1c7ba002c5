//! The databases that release 2284f2b left, opened on the cluster as it was when that stopped.
//! See `released/README.md`.

use super::{database::TestDatabase, replica::Replica, volume, world::World};
use crate::database::Location;
use pooldeck_sandbox::controller::Controller;
use pooldeck_shared::cks::label;
use serde_json::{Value, json};
use std::path::PathBuf;

on_both_databases!(all_that_the_release_answered_is_answered_again, its_tasks_go_on_to_their_end);

/// These are made from the live cluster for each answer, and their words are free to change.
const NOT_STORED: [&str; 6] = ["atRisk", "earliestEnd", "restart", "status", "ticket", "undo"];

fn recorded(database: &TestDatabase, name: &str) -> PathBuf {
    let kind = if database.is_postgres { "postgres" } else { "sqlite" };
    [env!("CARGO_MANIFEST_DIR"), "../released/2284f2b", kind, name].iter().collect()
}

fn read(database: &TestDatabase, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(recorded(database, name)).unwrap()).unwrap()
}

async fn upgraded(database: &TestDatabase, location: Location) -> (World, Replica) {
    let backup = if database.is_postgres { "dump.sql" } else { "pooldeck.sqlite" };
    database.restore(&recorded(database, backup));
    let cluster = read(database, "cluster.json");
    let half_a_minute_later = cluster["stoppedAt"].as_i64().unwrap() + 30;
    let world = World::restored(cluster["objects"].as_array().unwrap(), half_a_minute_later).await;
    let replica = Replica::start(&world, location).await;
    replica.catch_up(&world).await;
    (world, replica)
}

/// An answer may have gained fields.
fn assert_kept(then: &Value, now: &Value, place: &str) {
    match (then, now) {
        (Value::Object(fields), Value::Object(_)) => {
            for (key, value) in fields.iter().filter(|(key, _)| !NOT_STORED.contains(&key.as_str()))
            {
                assert_kept(value, &now[key], &format!("{place}.{key}"));
            }
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            for (index, (then, now)) in before.iter().zip(after).enumerate() {
                assert_kept(then, now, &format!("{place}[{index}]"));
            }
        }
        (Value::Number(before), Value::Number(after)) => {
            let difference = before.as_f64().unwrap() - after.as_f64().unwrap();
            assert!(difference.abs() < 1e-6, "{place} was {then}, and is {now}");
        }
        _ => assert!(then == now, "{place} was {then}, and is {now}"),
    }
}

async fn all_that_the_release_answered_is_answered_again(database: &TestDatabase) {
    let (world, replica) = upgraded(database, database.location()).await;
    let answers = read(database, "answers.json");
    assert_eq!(answers.as_object().unwrap().len(), 13);
    for (path, then) in answers.as_object().unwrap() {
        assert_kept(then, &replica.get(path).await, path);
    }
    assert_eq!(replica.notices().await, "null");

    // The recorder takes up what the release knew of each Node and pool, so it finds nothing new.
    for _ in 0..3 {
        replica.keep_up().await;
        replica.record(&world).await;
    }
    for path in ["/history?outside=true&limit=200", "/incidents"] {
        assert_kept(&answers[path], &replica.get(path).await, path);
    }
}

#[tokio::test]
async fn its_volume_is_taken_over_whole_and_so_is_the_backup_of_that() {
    let (database, restored) = (TestDatabase::sqlite(), TestDatabase::sqlite());
    let take = |database: &TestDatabase| volume::take(database.file().parent().unwrap()).unwrap();
    let (world, replica) = upgraded(&database, take(&database)).await;
    replica.keep_up().await;
    restored.restore(&database.file().with_file_name("backups/latest.sqlite"));
    let from_backup = Replica::start(&world, take(&restored)).await;
    from_backup.catch_up(&world).await;
    for (path, then) in read(&database, "answers.json").as_object().unwrap() {
        for each in [&replica, &from_backup] {
            assert_kept(then, &each.get(path).await, path);
        }
    }
}

async fn its_tasks_go_on_to_their_end(database: &TestDatabase) {
    let (world, replica) = upgraded(database, database.location()).await;
    for run in ["drained", "rolled", "donor"] {
        world.delete(format!("/api/v1/namespaces/default/pods/{run}-0")).await;
    }
    let mut controller = Controller::new(world.direct_client());
    let states = async || -> Value {
        let tasks = replica.get("/tasks").await["tasks"].take();
        tasks.as_array().unwrap().iter().map(|task| task["state"].clone()).collect()
    };
    assert_eq!(states().await, json!(["waiting", "waiting", "waiting"]));
    for _ in 0..15 {
        world.clock.advance(20);
        controller.tick_at(world.clock.now()).await.unwrap();
        replica.catch_up(&world).await;
        replica.run_tasks_once().await.unwrap();
    }
    assert_eq!(states().await, json!(["done", "done", "done"]));

    assert_eq!([world.target_of("donor").await, world.target_of("taker").await], [0, 3]);
    let nodes_of = async |pool: &str| {
        world.items(&format!("/api/v1/nodes?labelSelector={}={pool}", label::POOL)).await
    };
    let rolled = nodes_of("rolled").await;
    let drivers = rolled.iter().map(|node| &node["metadata"]["labels"][label::DRIVER]);
    assert_eq!(Vec::from_iter(drivers), ["595.58.03-0ubuntu1"; 2]);
    assert_ne!(nodes_of("drained").await[0]["spec"]["unschedulable"], true);
}
