//! What the dashboard and the alerts take from the record.

use super::{NODES, PODS, RUN, TRAIN, training};
use crate::tests::{database::TestDatabase, replica::Replica, until, world::World};
use pooldeck_shared::time::DAY;
use serde_json::json;

on_both_databases!(
    every_open_incident_is_counted_and_a_storm_hides_no_other_pool,
    a_lost_node_is_on_the_dashboard_for_a_day_whoever_saw_it_go,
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
    let losses = timeline.as_array().unwrap().iter().filter(|moment| moment["kind"] == "lost");
    let mut losses = Vec::from_iter(losses.map(|it| json!([it["text"], it["workloads"]])));
    losses.sort_by_key(ToString::to_string);
    let expected = [
        json!(["p-000 left after a GPU fault", [RUN]]),
        json!(["p-001 left without a reason", [RUN]]),
    ];
    assert_eq!(losses, expected);
    world.clock.advance(DAY);
    // Any change spares the wait for the next view.
    world.cordon(&nodes[3], Some("a test")).await;
    shows(&replica, 0).await;
}
