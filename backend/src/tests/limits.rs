//! The canary, rack and reboot limits hold for requests that overlap, and nothing else waits.

use super::{
    database::TestDatabase,
    replica::{Answer, Replica},
    world::{Fault, POOLS, World, is_list, is_watch, is_write},
};
use futures::future::join_all;
use pooldeck_sandbox::controller::Controller;
use pooldeck_shared::cks::label;
use serde_json::json;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

on_both_databases!(
    two_batches_of_forty_that_count_at_the_same_moment_are_not_both_accepted,
    a_racks_third_node_needs_consent_while_the_first_two_are_still_being_written,
    of_four_canaries_at_once_one_is_accepted,
);

async fn statuses(answers: impl IntoIterator<Item = JoinHandle<Answer>>) -> Vec<u16> {
    let answers = join_all(answers).await;
    let mut statuses: Vec<u16> = answers.into_iter().map(|answer| answer.unwrap().status).collect();
    statuses.sort();
    statuses
}

async fn two_batches_of_forty_that_count_at_the_same_moment_are_not_both_accepted(
    database: &TestDatabase,
) {
    let world = World::new().await;
    let nodes = world.pool("p", 80, json!({})).await;
    let first = Replica::start(&world, database.location()).await;
    let second = Replica::start(&world, database.location()).await;
    // Both have read the journal before either has written to it, and then no reboot shows.
    let counted = CancellationToken::new();
    let written = CancellationToken::new();
    let holds = [counted.clone(), written.clone()].map(Fault::HoldRequest);
    world.misbehave(move |request| {
        let is_count = is_list(request, "/api/v1/nodes");
        (is_count || is_write(request, "/nodes/")).then(|| holds[usize::from(!is_count)].clone())
    });
    let batches = [first.act("safeReboot", &nodes[..40]), second.act("safeReboot", &nodes[40..])];
    world.has_caught(2).await;
    counted.cancel();
    let (refused, _, accepted) = futures::future::select_all(batches).await;
    let refused = refused.unwrap();
    assert_eq!(refused.status, 409);
    assert!(refused.body["detail"].as_str().unwrap().starts_with("That makes 80 reboots"));
    written.cancel();
    assert_eq!(statuses(accepted).await, [200]);
    assert_eq!(world.nodes_with("PendingPhaseState").await.len(), 40);
}

async fn a_racks_third_node_needs_consent_while_the_first_two_are_still_being_written(
    database: &TestDatabase,
) {
    let world = World::new().await;
    let nodes = world.pool("p", 18, json!({})).await;
    for node in &nodes {
        let in_rack = json!({ "metadata": { "labels": { label::NVLINK_DOMAIN: "nvl-1" } } });
        world.patch(&format!("/api/v1/nodes/{node}"), in_rack).await;
    }
    let first = Replica::start(&world, database.location()).await;
    let second = Replica::start(&world, database.location()).await;
    let release = CancellationToken::new();
    world.misbehave_on_writes("/nodes/", Fault::HoldRequest(release.clone()));
    let two = first.act("cordon", &nodes[..2]);
    world.has_caught(2).await;
    for replica in [&first, &second] {
        let third = replica.act("cordon", &nodes[2..3]).await.unwrap();
        assert_eq!(
            (third.status, &third.body["impact"]["effects"][0]["code"]),
            (428, &json!("rack"))
        );
    }
    release.cancel();
    assert_eq!(two.await.unwrap().status, 200);
    assert_eq!(second.act("cordon", &nodes[2..3]).await.unwrap().status, 428);
}

async fn of_four_canaries_at_once_one_is_accepted(database: &TestDatabase) {
    let world = World::new().await;
    let pool = world.create(POOLS, super::world::manifest("p", 4, json!({}))).await;
    let mut controller = Controller::new(world.direct_client());
    for step in 0..20 {
        if step == 10 {
            let new_driver = json!({ "spec": { "gpu": { "version": "595" } } });
            world.patch(&format!("{POOLS}/p"), new_driver).await;
        }
        world.clock.advance(5);
        controller.tick_at(world.clock.now()).await.unwrap();
    }
    let replicas = [
        Replica::start(&world, database.location()).await,
        Replica::start(&world, database.location()).await,
    ];
    let nodes = world.nodes_with("Ready").await;
    let release = CancellationToken::new();
    world.misbehave_on_writes("/nodes/", Fault::HoldRequest(release.clone()));
    let canary = |(node, replica): (&String, &Replica)| {
        let uid = &pool["metadata"]["uid"];
        let request = json!({ "operation": "reconfigure", "nodes": [node], "uid": uid });
        replica.send("POST", "/pools/p/cwic", request)
    };
    let canaries: Vec<_> = nodes.iter().zip(replicas.iter().cycle()).map(canary).collect();
    let answered = || canaries.iter().filter(|canary| canary.is_finished()).count();
    super::until("three are answered", async || answered() == 3).await;
    release.cancel();
    assert_eq!(statuses(canaries).await, [200, 409, 409, 409]);
    assert_eq!(world.nodes_with("PendingPhaseState").await.len(), 1);
}

#[tokio::test]
async fn reboots_are_counted_though_the_watch_has_not_seen_them() {
    let world = World::new().await;
    let nodes = world.pool("p", 80, json!({})).await;
    world.misbehave(|request| is_watch(request, "/api/v1/nodes").then_some(Fault::HeadersOnly));
    // They share no database either.
    let databases = [TestDatabase::sqlite(), TestDatabase::sqlite()];
    let first = Replica::start(&world, databases[0].location()).await;
    let second = Replica::start(&world, databases[1].location()).await;
    assert_eq!(first.act("safeReboot", &nodes[..40]).await.unwrap().status, 200);
    let again = [&first, &second].map(|replica| replica.act("safeReboot", &nodes[40..]));
    assert_eq!(statuses(again).await, [409, 409]);
}

#[tokio::test]
async fn replicas_without_a_shared_database_count_again_as_they_go() {
    let world = World::new().await;
    let nodes = world.pool("p", 80, json!({})).await;
    let databases = [TestDatabase::sqlite(), TestDatabase::sqlite()];
    let first = Replica::start(&world, databases[0].location()).await;
    let second = Replica::start(&world, databases[1].location()).await;
    let release = CancellationToken::new();
    world.misbehave_on_writes("/nodes/", Fault::HoldRequest(release.clone()));
    let batches = [first.act("safeReboot", &nodes[..40]), second.act("safeReboot", &nodes[40..])];
    world.has_caught(16).await;
    release.cancel();
    let answers = format!("{:?}", join_all(batches).await);
    assert!(answers.contains("need the help of CoreWeave Support"));
    assert!(world.nodes_with("PendingPhaseState").await.len() < 50);
}

#[tokio::test]
async fn a_long_action_delays_no_review_no_edit_and_no_other_action() {
    let world = World::new().await;
    let nodes = world.pool("p", 100, json!({})).await;
    let others = world.pool("other", 2, json!({})).await;
    let database = TestDatabase::sqlite();
    let replica = Replica::start(&world, database.location()).await;
    let release = CancellationToken::new();
    world.misbehave_on_writes("/nodes/p-", Fault::HoldRequest(release.clone()));
    let long = replica.act("cordon", &nodes);
    world.has_caught(1).await;

    let shrink = replica.draft("p", json!({ "targetNodes": 1 })).await;
    assert_eq!(replica.review("p", &shrink).await.status, 200);
    let review = json!({ "action": "safeReboot", "nodes": others, "dryRun": true });
    assert_eq!(replica.call("POST", "/node-actions", review).await.status, 200);
    assert_eq!(replica.scale("other", 3).await.status, 200);
    assert_eq!(replica.act("cordon", &others).await.unwrap().status, 200);
    assert_eq!(world.count(|request| is_write(request, "/nodes/p-")), 8, "it is still waiting");
    release.cancel();
    long.await.unwrap();
    assert_eq!(world.nodes_with("AdminTemporaryFailure").await.len(), 102);
}

#[tokio::test]
async fn only_a_rack_type_counts_the_nodes_that_its_rack_lacks() {
    for (instance_type, status) in [("gb200-4x", 428), ("gd-8xl40s-i128", 200)] {
        let world = World::new().await;
        let nodes = world.pool("p", 16, json!({ "instanceType": instance_type })).await;
        for node in &nodes {
            let in_rack = json!({ "metadata": { "labels": { label::NVLINK_DOMAIN: "nvl-1" } } });
            world.patch(&format!("/api/v1/nodes/{node}"), in_rack).await;
        }
        let database = TestDatabase::sqlite();
        let replica = Replica::start(&world, database.location()).await;
        assert_eq!(replica.act("cordon", &nodes[..1]).await.unwrap().status, status);
    }
}
