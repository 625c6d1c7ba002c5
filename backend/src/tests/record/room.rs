//! A full disk can be cleared, and large reads need little memory.

use super::training;
use crate::tests::{
    alone::{is_alone, is_alone_on_a_disk},
    database::TestDatabase,
    replica::Replica,
    until, volume,
    world::World,
};
use pooldeck_shared::{
    record::ledger::{Account, Amount, Kind, Line, Usage},
    time::HOUR,
};
use serde_json::{Value, json};
use sqlx::Connection;
use std::{fs::File, io::Write};

const OLD_EVENTS: &str = "SELECT COUNT(*) FROM happenings WHERE node = 'old'";

/// Some megabytes of them, from a hundred days ago.
async fn add_old_events(database: &TestDatabase) {
    let add = format!(
        "INSERT INTO happenings \
         WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000) \
         SELECT cluster, CAST(heard_until - 8640000 + i AS TEXT), 'p', 'old', '{}' \
         FROM leaders, n WHERE heard_until > 0",
        "x".repeat(1900)
    );
    database.execute(add.leak()).await.close().await.unwrap();
}

async fn records_again(world: &World, replica: &Replica) {
    let is_well = async || {
        replica.record(world).await;
        replica.notices().await == "null"
    };
    until("the notice is gone", is_well).await;
    world.cordon("p-000", Some("GPUFault")).await;
    replica.record(world).await;
    assert_eq!(replica.events_of("p-000").await, ["failed"]);
}

/// On a real file system of 32 MiB, which only this test's process sees.
#[tokio::test]
async fn on_a_full_volume_a_task_can_be_cancelled_and_a_lower_retention_frees_room() {
    let name = "on_a_full_volume_a_task_can_be_cancelled_and_a_lower_retention_frees_room";
    if !is_alone_on_a_disk(module_path!(), name, 32) {
        return;
    }
    for (is_exclusive, can_shrink) in [(false, true), (true, true), (true, false)] {
        let database = TestDatabase::sqlite();
        let (world, replica, nodes) = training(database.location()).await;
        let drain = json!({ "kind": "drain", "nodes": [nodes[3]], "reason": "a bad fan" });
        let started = replica.call("POST", "/tasks", drain).await;
        assert_eq!(started.status, 201, "{}", started.body);
        replica.shut_down().await.unwrap();
        replica.crash().await;
        add_old_events(&database).await;
        if !can_shrink {
            database.execute("PRAGMA auto_vacuum = NONE; VACUUM").await.close().await.unwrap();
        }
        let mut other_file = File::create(database.file().with_file_name("other")).unwrap();
        let mut start_full = async |settings: Value| {
            while other_file.write_all(&[1; 4096]).is_ok() {}
            let location = match is_exclusive {
                true => volume::take(database.file().parent().unwrap()).unwrap(),
                false => database.location(),
            };
            Replica::start_with(&world, location, settings).await
        };

        let replica = start_full(json!({})).await;
        let is_full = async || {
            replica.record(&world).await;
            replica.notices().await.contains("Its disk is full")
        };
        until("the disk is said to be full", is_full).await;
        let task = format!("/tasks/{}", started.body["id"].as_str().unwrap());
        let answer = replica.call("POST", &format!("{task}/cancel"), json!({})).await;
        assert_eq!(answer.status, 200, "{}", answer.body);
        replica.shut_down().await.unwrap();
        replica.crash().await;

        let size = || database.file().metadata().unwrap().len();
        let before = size();
        let replica = start_full(json!({ "record": { "retentionMonths": 1 } })).await;
        let is_cleared = async || {
            replica.record(&world).await;
            let events = replica.call("GET", "/events?node=old", Value::Null).await.body;
            events["events"] == json!([]) && (size() < before / 4 || !can_shrink)
        };
        until("the old events are gone", is_cleared).await;
        records_again(&world, &replica).await;
        assert_eq!(replica.get(&task).await["state"], "cancelled");
        replica.shut_down().await.unwrap();
        replica.crash().await;
    }
}

/// A test cannot fill the server's disk, so it is made to raise the error that it would.
#[tokio::test]
async fn a_full_postgres_forgets_though_nobody_can_take_the_lead() {
    let database = TestDatabase::postgres();
    let (world, replica, _) = training(database.location()).await;
    replica.crash().await;
    add_old_events(&database).await;
    let fill = "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
            IF EXISTS (SELECT FROM happenings WHERE node = 'old') THEN RAISE disk_full; END IF; \
            RETURN NULL; END $$; \
        CREATE TRIGGER no_room BEFORE INSERT OR UPDATE ON leaders EXECUTE FUNCTION no_room()";
    database.execute(fill).await;
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    assert!(replica.notices().await.contains("Its disk is full"));
    assert_eq!(database.count(OLD_EVENTS).await, 3000);
    replica.crash().await;

    let settings = json!({ "record": { "retentionMonths": 1 } });
    let replica = Replica::start_with(&world, database.location(), settings).await;
    records_again(&world, &replica).await;
    assert_eq!(database.count(OLD_EVENTS).await, 0);
}

fn peak_megabytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1024
}

/// What a pool of 1,000 Nodes leaves when one of its Pods changes at every reading. Held whole,
/// those rows take over 20 MB for each query.
#[tokio::test]
async fn six_usage_queries_after_churn_in_a_large_pool_need_little_memory() {
    let name = "six_usage_queries_after_churn_in_a_large_pool_need_little_memory";
    if !is_alone(module_path!(), name, &[]) {
        return;
    }
    for database in [TestDatabase::sqlite(), TestDatabase::postgres()] {
        let (_world, replica, _) = training(database.location()).await;
        let line = |place| {
            let account = Account::new("large", "gd-8xh100ib-i128", Kind::Allocated);
            let account = account.of_run("research", &format!("Job/train-{place} in research"));
            Line(account, Amount::new(8000, 1000, Some(49_240)))
        };
        let churn = format!(
            "INSERT INTO rates \
             WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 74) \
             SELECT cluster, 'large', closed + 3600 + 2 * i, '{}' FROM leaders, n; \
             INSERT INTO watched SELECT cluster, closed + 3600, closed + 3750 FROM leaders",
            json!(Vec::from_iter((0..1000).map(line)))
        );
        database.execute(churn.leak()).await.close().await.unwrap();
        let from = database.count("SELECT closed + 3600 FROM leaders").await;
        let route = format!("/usage?by=workload&from={from}&to={}", from + HOUR);

        std::fs::write("/proc/self/clear_refs", "5").unwrap();
        let before = peak_megabytes();
        for answer in futures::future::join_all((0..6).map(|_| replica.get(&route))).await {
            let usage: Usage = serde_json::from_value(answer).unwrap();
            let runs = usage.rows.iter().filter(|row| row.key.starts_with("Job/train-"));
            let hours: f64 = runs.map(|row| row.gpu_hours.allocated).sum();
            assert!((hours * HOUR as f64 - 8000.0 * 150.0).abs() < 1.0, "{hours}");
        }
        let added = peak_megabytes() - before;
        println!("six queries added {added} MB");
        assert!(added < 60);
    }
}
