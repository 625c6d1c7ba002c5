//! What the dashboard and the alerts take from the record.

use super::{NODES, PODS, RUN, TRAIN, training};
use crate::{
    database::Location,
    tests::{database::TestDatabase, replica::Replica, until, world::World},
};
use pooldeck_shared::time::DAY;
use serde_json::json;

on_both_databases!(
    every_open_incident_is_counted_and_a_storm_hides_no_other_pool,
    a_lost_node_is_on_the_dashboard_for_a_day_whoever_saw_it_go,
    an_open_incident_shows_a_reason_that_comes_later,
);

async fn every_open_incident_is_counted_and_a_storm_hides_no_other_pool(database: &TestDatabase) {
    let world = World::new().await;
    let pools = [world.pool("a", 1, json!({})).await, world.pool("b", 200, json!({})).await];
    for node in pools.iter().flatten() {
        world.pod(&format!("train-{node}"), node, TRAIN).await;
    }
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    for nodes in &pools {
        for node in nodes {
            world.cordon(node, Some("GPUFault")).await;
        }
        replica.record(&world).await;
    }
    let counts = async |pool: &str, open: usize| {
        let series = format!("open_incidents{{cluster=\"test\",pool=\"{pool}\"}} {open}\n");
        replica.metrics().await.contains(&series)
    };
    assert!(counts("a", 1).await && counts("b", 200).await);
    let info = replica.get("").await;
    let listed = info["incidents"].as_array().unwrap();
    assert_eq!((listed.len(), &listed[29]["pool"]), (30, &json!("a")));
    assert_eq!(info["moreIncidents"], 171);

    let route = format!("/incidents/{}/acknowledgement", listed[0]["id"].as_str().unwrap());
    assert_eq!(replica.call("POST", &route, json!({})).await.status, 200);
    assert!(counts("b", 199).await);
}

async fn an_open_incident_shows_a_reason_that_comes_later(database: &TestDatabase) {
    let (world, replica, nodes) = training(database.location()).await;
    for reason in ["GPUFault", "DNSFailure"] {
        world.cordon(&nodes[0], Some(reason)).await;
        replica.record(&world).await;
    }
    assert_eq!(replica.get("").await["incidents"][0]["reasons"], json!(["GPUFault", "DNSFailure"]));
}

async fn a_lost_node_is_on_the_dashboard_for_a_day_whoever_saw_it_go(database: &TestDatabase) {
    let (world, replica, nodes) = training(database.location()).await;
    let shows = async |replica: &Replica, lost: usize| {
        replica.record(&world).await;
        let row = async || replica.get("/pools/p").await["row"]["lostNodes"] == lost;
        until(&format!("{lost} Nodes show as lost"), row).await;
    };
    world.cordon(&nodes[0], Some("GPUFallenOffBus")).await;
    for (place, node) in nodes[..2].iter().enumerate() {
        world.delete(format!("{PODS}/train-{place}")).await;
        world.delete(format!("{NODES}/{node}")).await;
    }
    shows(&replica, 2).await;
    replica.crash().await;

    let replica = Replica::start(&world, database.location()).await;
    shows(&replica, 2).await;
    let timeline = replica.get("/pools/p").await["timeline"].take();
    let losses = timeline.as_array().unwrap().iter().filter(|row| row["kind"] == "lost");
    let mut losses = Vec::from_iter(losses.map(|it| json!([it["text"], it["workloads"]])));
    losses.sort_by_key(ToString::to_string);
    let expected = [
        json!(["p-000 left after a GPU fault (GPUFallenOffBus)", [RUN]]),
        json!(["p-001 left without a reason", [RUN]]),
    ];
    assert_eq!(losses, expected);
    world.clock.advance(DAY);
    // Any change spares the wait for the next view.
    world.cordon(&nodes[3], Some("a test")).await;
    shows(&replica, 0).await;
}

#[tokio::test]
async fn a_replica_that_records_nothing_has_a_timeline_all_the_same() {
    let world = World::new().await;
    let nodes = world.pool("p", 3, json!({})).await;
    world.pod("train-0", &nodes[0], TRAIN).await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    replica.catch_up(&world).await;
    world.cordon(&nodes[0], Some("GPUFault")).await;
    world.cordon(&nodes[1], Some("NLCCPendingReboot")).await;
    world.delete(format!("{NODES}/{}", nodes[0])).await;
    replica.catch_up(&world).await;
    world.set_target("p", 1).await;
    replica.catch_up(&world).await;
    world.delete(format!("{NODES}/{}", nodes[2])).await;
    replica.catch_up(&world).await;

    let pool = replica.get("/pools/p").await;
    let rows = pool["timeline"].as_array().unwrap().iter().rev();
    let expected = [
        json!(["start", "Pooldeck began watching this pool", []]),
        json!(["cordoned", "p-000 was cordoned for GPUFault", [RUN]]),
        json!(["cordoned", "p-001 was cordoned for NLCCPendingReboot", []]),
        json!(["lost", "p-000 left after a GPU fault (GPUFault)", [RUN]]),
        json!(["target", "Target changed from 3 to 1", []]),
        json!(["left", "p-002 left in a scale-down", []]),
    ];
    let rows = rows.map(|row| json!([row["kind"], row["text"], row["workloads"]]));
    assert_eq!(Vec::from_iter(rows), expected);
    assert_eq!(pool["row"]["lostNodes"], 1);
    assert_eq!(replica.get("/events").await["events"], json!([]));
}
