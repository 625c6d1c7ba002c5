//! A watch is called live only while that is true.

use super::{
    replica::Replica,
    until,
    world::{Fault, World, is_watch},
};
use crate::database::Location;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

const PODS: &str = "/api/v1/pods";

async fn watching(world: &World) -> Replica {
    let database = Location::Memory { for_want_of_folder: None };
    Replica::start_with(world, database, json!({ "watchSeconds": 2 })).await
}

async fn pod_source(replica: &Replica) -> Value {
    replica.get("/pools").await["sources"]["pods"].clone()
}

#[tokio::test]
async fn a_watch_with_headers_and_no_body_is_stale_until_one_gets_through() {
    let world = World::new().await;
    world.misbehave(|request| is_watch(request, PODS).then_some(Fault::HeadersOnly));
    let replica = watching(&world).await;
    until("it is stale", async || pod_source(&replica).await["state"] == "stale").await;
    while world.count(|request| is_watch(request, PODS)) < 3 {
        assert_eq!(pod_source(&replica).await["state"], "stale", "headers prove nothing now");
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    world.heal();
    until("it is live", async || pod_source(&replica).await["state"] == "live").await;
}

#[tokio::test]
async fn a_gateway_that_holds_each_watch_back_is_named() {
    let world = World::new().await;
    world.misbehave(|request| is_watch(request, PODS).then_some(Fault::Buffer));
    let replica = watching(&world).await;
    let mut pods = 0..;
    let mut after_a_change_is = async |wanted: &str| {
        world.pod(&format!("pod-{}", pods.next().unwrap()), "node", ["Job", "a", "a"]).await;
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        pod_source(&replica).await.to_string().contains(wanted)
    };
    until("it is late", async || after_a_change_is("Turn off response buffering").await).await;
    world.heal();
    until("it is live", async || after_a_change_is("\"live\"").await).await;
}

#[tokio::test]
async fn after_one_lost_connection_every_feed_lists_again() {
    let backup = World::new().await;
    let nodes = backup.pool("p", 1, json!({})).await;
    backup.pod("train-0", &nodes[0], ["Job", "train", "uid"]).await;
    // Its versions are far ahead of the backup's, so a resumed watch hears nothing.
    let world = World::new().await;
    world.pool("p", 30, json!({})).await;
    let cut = CancellationToken::new();
    let fault = Fault::EndBody(cut.clone());
    world.misbehave(move |request| is_watch(request, "/api/v1/nodes").then(|| fault.clone()));
    let replica = watching(&world).await;
    world.has_caught(2).await;

    world.restore_from(&backup);
    world.heal();
    cut.cancel();
    let sees_the_job = async || replica.get("/pools/p").await.to_string().contains("Job/train");
    until("the restored Pod is seen", sees_the_job).await;
}
