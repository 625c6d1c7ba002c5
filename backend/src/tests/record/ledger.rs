//! Every watched GPU-second is counted once, and no other.

use super::{NODES, PODS, memory, training};
use crate::tests::{
    database::TestDatabase,
    replica::Replica,
    until,
    world::{Fault, World},
};
use pooldeck_shared::{
    record::ledger::{Chart, Usage},
    time::{DAY, HOUR, MINUTE},
};
use serde_json::{Value, json};

const GPUS: f64 = 8.0;
const STEPS: usize = 70;

on_both_databases!(
    the_kinds_add_up_whatever_happens_and_whoever_leads,
    a_sleep_is_a_gap_and_what_is_older_than_the_retention_goes,
    what_was_seen_while_the_database_was_locked_is_stored_afterwards,
);

async fn usage(replica: &Replica, query: &str) -> Usage {
    serde_json::from_value(replica.get(&format!("/usage?{query}")).await).unwrap()
}

fn gpu_seconds(usage: &Usage) -> f64 {
    usage.rows.iter().map(|row| row.gpu_hours.total()).sum::<f64>() * HOUR as f64
}

fn assert_close(found: f64, expected: f64, what: &str) {
    assert!((found - expected).abs() < 0.01, "{what}: {found} for {expected}");
}

async fn the_kinds_add_up_whatever_happens_and_whoever_leads(database: &TestDatabase) {
    for seed in 0..2 {
        random_day(database, seed + 2 * u64::from(database.is_postgres)).await;
    }
}

/// It starts a little before midnight, so that slots, an hour and a day are closed on the way.
async fn random_day(database: &TestDatabase, seed: u64) {
    let mut dice = fastrand::Rng::with_seed(seed);
    let world = World::another(seed).await;
    world.clock.advance(2 * DAY - world.clock.now() % DAY - 12 * MINUTE);
    let began = world.clock.now();
    let mut nodes = world.pool("p", 3, json!({})).await;
    let start = async || Replica::start(&world, database.location()).await;
    let mut replicas = vec![start().await, start().await];
    let all = format!("from={}&to={}", began - HOUR, began + DAY);
    let (mut expected, mut recorded, mut present) = (0.0, 0, 0);
    for step in 0..STEPS {
        let node = dice.choice(&nodes).unwrap().clone();
        match dice.u8(..9) {
            0 | 1 => {
                world.pod(&format!("pod-{step}"), &node, ["Job", &format!("j{step}"), "uid"]).await
            }
            2 => world.delete(format!("{PODS}/pod-{}", dice.usize(..=step))).await,
            3 => world.cordon(&node, dice.bool().then_some("GPUFault")).await,
            4 if nodes.len() > 1 => {
                nodes.retain(|each| *each != node);
                world.delete(format!("{NODES}/{node}")).await;
            }
            4 | 5 => {
                nodes.push(format!("new-{step}"));
                world.add_node("p", &format!("new-{step}")).await;
            }
            6 => {
                replicas.remove(dice.usize(..2)).crash().await;
                replicas.push(start().await);
            }
            7 => world.clock.advance(dice.i64(0..4 * MINUTE)),
            _ => {}
        }
        for replica in &replicas {
            replica.catch_up(&world).await;
        }
        world.clock.advance(dice.i64(5..25));
        // Whoever comes first takes over from a leader that has been silent.
        if dice.u8(..6) == 0 {
            replicas.swap(0, 1);
        }
        for replica in &replicas {
            replica.record_once().await;
        }
        // Until a round has seen a change, what was there before it counts.
        let now = usage(&replicas[1], &all).await;
        expected += GPUS * present as f64 * (now.recorded_seconds - recorded) as f64;
        (recorded, present) = (now.recorded_seconds, nodes.len());
        assert_close(gpu_seconds(&now), expected, &format!("seed {seed}, step {step}"));
    }
    let reader = &replicas[0];
    let ended = world.clock.now();
    assert!(ended - began > 17 * MINUTE && (5 * MINUTE..ended - began).contains(&recorded));
    for by in ["team", "type", "workload"] {
        assert_close(gpu_seconds(&usage(reader, &format!("{all}&by={by}")).await), expected, by);
    }
    let cut = dice.i64(began..ended);
    let before = usage(reader, &format!("from={}&to={cut}", began - 3 * DAY)).await;
    let after = usage(reader, &format!("from={cut}&to={ended}")).await;
    assert_close(gpu_seconds(&before) + gpu_seconds(&after), expected, "two halves");
    for days in [0, 3, 300] {
        let route = format!("/usage/chart?pool=p&from={}&to={ended}", began - days * DAY);
        let chart: Chart = serde_json::from_value(reader.get(&route).await).unwrap();
        let bars = chart.bars.iter().map(|bar| bar.gpus.total() * bar.recorded_seconds as f64);
        assert_close(bars.sum(), expected, "the chart");
    }
}

async fn a_sleep_is_a_gap_and_what_is_older_than_the_retention_goes(database: &TestDatabase) {
    let (world, replica, nodes) = training(database.location()).await;
    let began = world.clock.now();
    world.cordon(&nodes[0], Some("GPUFault")).await;
    replica.record(&world).await;
    world.cordon(&nodes[0], None).await;
    let all = || format!("from={}&to={}", began - DAY, world.clock.now());
    for (sleep, keeps_the_start) in
        [(0, true), (8 * HOUR, true), (380 * DAY, true), (20 * DAY, false)]
    {
        world.clock.advance(sleep);
        replica.record(&world).await;
        replica.record(&world).await;
        if !keeps_the_start {
            // It goes only once the clock has held for an hour.
            assert_ne!(replica.incidents().await, json!([]));
            for _ in 0..HOUR / 20 {
                world.clock.advance(20);
                replica.record_once().await;
            }
        }
        let found = usage(&replica, &all()).await;
        let most = 3 * MINUTE + if keeps_the_start { 0 } else { HOUR };
        assert!((5..most).contains(&found.recorded_seconds), "{}", found.recorded_seconds);
        assert_close(gpu_seconds(&found), 4.0 * GPUS * found.recorded_seconds as f64, "all");
        let start = usage(&replica, &format!("from={}&to={}", began - DAY, began + DAY)).await;
        assert_eq!(gpu_seconds(&start) > 0.0, keeps_the_start);
        assert_eq!(replica.incidents().await != json!([]), keeps_the_start);
        assert_eq!(replica.events_of(&nodes[0]).await.is_empty(), !keeps_the_start);
    }
}

async fn what_was_seen_while_the_database_was_locked_is_stored_afterwards(database: &TestDatabase) {
    let (world, replica, nodes) = training(database.location()).await;
    let lock = if database.is_postgres { "BEGIN; LOCK TABLE leaders" } else { "BEGIN IMMEDIATE" };
    let mut other_program = database.execute(lock).await;
    world.cordon(&nodes[0], Some("GPUFault")).await;
    replica.record(&world).await;
    assert!(replica.notices().await.contains("not being saved"));
    assert_eq!(replica.get("/pools/p").await["row"]["usage"]["cordonedNodes"], 1);
    sqlx::raw_sql("ROLLBACK").execute(&mut other_program).await.unwrap();
    replica.record(&world).await;
    assert_eq!(replica.events_of(&nodes[0]).await, ["failed"]);
    assert!(usage(&replica, "").await.recorded_seconds >= 10);
}

#[tokio::test]
async fn without_the_pods_nothing_is_counted_and_a_lost_node_is_still_noted() {
    let world = World::new().await;
    let nodes = world.pool("p", 2, json!({})).await;
    world.misbehave(|seen| {
        (seen.uri().path() == "/api/v1/pods").then_some(Fault::Refuse(403, "no"))
    });
    let replica = Replica::start(&world, memory()).await;
    let cluster = &replica.app.clusters[0];
    until("it can record", async || cluster.can_be_recorded()).await;
    replica.record_once().await;
    world.delete(format!("{NODES}/{}", nodes[0])).await;
    until("the Node has gone", async || cluster.view().hosts().count() == 1).await;
    for _ in 0..3 {
        world.clock.advance(5);
        replica.record_once().await;
    }
    assert_eq!(replica.events_of(&nodes[0]).await, ["lost"]);
    let found = usage(&replica, "").await;
    assert_eq!((found.recorded_seconds, found.rows), (0, Vec::new()));
}

#[tokio::test]
async fn times_are_read_as_people_write_them_and_bad_ones_are_named() {
    let (_, replica, _) = training(memory()).await;
    let period = async |query: &str| usage(&replica, query).await.period;
    let day = period("from=2026-03-01&to=2026-03-02").await;
    assert_eq!(day.seconds(), DAY);
    assert_eq!(period("from=2026-03-01T01:00:00+01:00&to=2026-03-02T00:00:00.000Z").await, day);
    assert_eq!(period(&format!("to={}", day.to)).await, day);
    for query in ["from=yesterday", "from=9&to=1", "to=-5", "to=99999999999999999", "by=colour"] {
        let answer = replica.call("GET", &format!("/usage?{query}"), Value::Null).await;
        assert_eq!(answer.status, 400, "{query}");
    }
}

#[tokio::test]
async fn no_watched_span_crosses_midnight_so_the_retention_never_cuts_one() {
    let database = TestDatabase::sqlite();
    let (world, replica, _) = training(database.location()).await;
    world.clock.advance(2 * DAY - world.clock.now() % DAY - 20);
    let began = world.clock.now();
    for _ in 0..8 {
        replica.record(&world).await;
    }
    let crossing = "SELECT COUNT(*) FROM watched WHERE began / 86400 <> (ended - 1) / 86400";
    assert_eq!(database.count(crossing).await, 0);
    let chart = replica.get(&format!("/usage/chart?from={began}")).await;
    let midnight = began - began % DAY + DAY;
    let gaps = serde_json::from_value::<Chart>(chart).unwrap().gaps;
    assert!(gaps.iter().all(|gap| gap.to < midnight || gap.from > midnight), "{gaps:?}");
}
