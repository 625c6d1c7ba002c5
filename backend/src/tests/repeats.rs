//! A request that is sent again with its key is made once.

use super::{
    database::TestDatabase,
    replica::{Answer, Replica, scaled},
    world::{Fault, POOLS, World, is_write, manifest},
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

on_both_databases!(
    a_create_and_a_delete_are_done_the_second_time_too,
    an_edit_that_was_undone_is_not_made_again,
    a_node_that_has_come_back_is_not_rebooted_again,
    only_the_nodes_that_were_not_reached_are_tried_again,
);

const PENDING: &str = "PendingPhaseState";

async fn keyed(replica: &Replica, key: &str, method: &str, path: &str, body: &Value) -> Answer {
    replica.send_with_key(key, method, path, body.clone()).await.unwrap()
}

fn new_pool(nodes: usize) -> Value {
    json!({ "yaml": manifest("p", nodes, json!({})).to_string() })
}

async fn set_target(world: &World, target: i64) {
    world.patch(&format!("{POOLS}/p"), json!({ "spec": { "targetNodes": target } })).await;
}

/// As CKS leaves a Node when its reboot is over.
async fn come_back(world: &World, node: &str) {
    let path = format!("/api/v1/nodes/{node}");
    let mut conditions = world.get(&path).await["status"]["conditions"].take();
    conditions.as_array_mut().unwrap().retain(|condition| condition["type"] != PENDING);
    world.patch(&format!("{path}/status"), json!({ "status": { "conditions": conditions } })).await;
    assert!(!world.nodes_with(PENDING).await.contains(&node.to_owned()));
}

async fn a_create_and_a_delete_are_done_the_second_time_too(database: &TestDatabase) {
    let world = World::new().await;
    let first = Replica::start(&world, database.location()).await;
    let second = Replica::start(&world, database.location()).await;
    let created = keyed(&first, "a", "POST", "/pools", &new_pool(1)).await;
    set_target(&world, 5).await;
    let again = keyed(&second, "a", "POST", "/pools", &new_pool(1)).await;
    assert_eq!((again.status, &again.body["changed"]), (201, &json!(false)));
    for field in ["uid", "generation"] {
        assert_eq!(again.body["receipt"][field], created.body["receipt"][field]);
    }
    assert_eq!(keyed(&second, "b", "POST", "/pools", &new_pool(1)).await.status, 409);

    let deletion = json!({ "confirm": "p", "uid": created.body["receipt"]["uid"] });
    assert_eq!(keyed(&first, "c", "DELETE", "/pools/p", &deletion).await.status, 202);
    assert_eq!(keyed(&second, "a", "POST", "/pools", &new_pool(1)).await.status, 409);
    assert_eq!(second.call("DELETE", "/pools/p", deletion.clone()).await.status, 404);
    world.pool("p", 2, json!({})).await;
    assert_eq!(keyed(&second, "c", "DELETE", "/pools/p", &deletion).await.status, 202);
    assert_eq!(world.target_of("p").await, 2, "the new pool of that name stays");
    assert_eq!(world.count(|request| is_write(request, "nodepools")), 2);
}

#[tokio::test]
async fn without_a_shared_journal_the_cluster_tells_that_it_is_done() {
    let world = World::new().await;
    let databases = [TestDatabase::sqlite(), TestDatabase::sqlite()];
    let first = Replica::start(&world, databases[0].location()).await;
    let second = Replica::start(&world, databases[1].location()).await;
    let created = keyed(&first, "a", "POST", "/pools", &new_pool(1)).await;
    assert_eq!(keyed(&second, "a", "POST", "/pools", &new_pool(1)).await.status, 201);
    assert_eq!(keyed(&second, "a", "POST", "/pools", &new_pool(2)).await.status, 409);
    assert_eq!(second.call("POST", "/pools", new_pool(1)).await.status, 409, "it has no key");

    let deletion = json!({ "confirm": "p", "uid": created.body["receipt"]["uid"] });
    keyed(&first, "b", "DELETE", "/pools/p", &deletion).await;
    assert_eq!(keyed(&second, "b", "DELETE", "/pools/p", &deletion).await.status, 202);
    assert_eq!(second.outcomes(4).await, ["unchanged", "refused", "refused", "unchanged"]);
}

async fn an_edit_that_was_undone_is_not_made_again(database: &TestDatabase) {
    let world = World::new().await;
    world.pool("p", 2, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    let draft = replica.draft("p", json!({ "targetNodes": 3 })).await;
    let first = keyed(&replica, "a", "PUT", "/pools/p/manifest", &draft).await;
    set_target(&world, 2).await;
    let again = keyed(&replica, "a", "PUT", "/pools/p/manifest", &draft).await;
    assert_eq!(again.body["receipt"]["generation"], first.body["receipt"]["generation"]);
    assert_eq!(world.target_of("p").await, 2);
    assert_eq!(replica.history("p").await, [scaled(2, 3)]);

    keyed(&replica, "b", "PUT", "/pools/p/manifest", &draft).await;
    assert_eq!(world.target_of("p").await, 3, "another key is another change");
}

async fn a_node_that_has_come_back_is_not_rebooted_again(database: &TestDatabase) {
    let world = World::new().await;
    let nodes = world.pool("p", 1, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    let reboot = json!({ "action": "safeReboot", "nodes": nodes });
    keyed(&replica, "a", "POST", "/node-actions", &reboot).await;
    replica.crash().await;
    come_back(&world, &nodes[0]).await;

    let next = Replica::start(&world, database.location()).await;
    let again = keyed(&next, "a", "POST", "/node-actions", &reboot).await;
    assert_eq!(again.body["nodes"], json!([{ "name": nodes[0], "refusal": null }]));
    assert_eq!(world.count(|request| is_write(request, "nodes")), 1);
    keyed(&next, "b", "POST", "/node-actions", &reboot).await;
    assert_eq!(world.nodes_with(PENDING).await, nodes);
}

async fn only_the_nodes_that_were_not_reached_are_tried_again(database: &TestDatabase) {
    let world = World::new().await;
    let nodes = world.pool("p", 2, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    let reboot = json!({ "action": "safeReboot", "nodes": nodes });
    let unlucky = nodes[1].clone();
    let timeout = Fault::Refuse(504, "the gateway gave up");
    world.misbehave(move |request| is_write(request, &unlucky).then(|| timeout.clone()));
    let first = keyed(&replica, "a", "POST", "/node-actions", &reboot).await;
    assert_eq!(first.body["nodes"][1]["unknown"], true);
    world.heal();
    come_back(&world, &nodes[0]).await;

    let again = keyed(&replica, "a", "POST", "/node-actions", &reboot).await;
    let results = again.body["nodes"].as_array().unwrap();
    assert!(results.iter().all(|result| result["refusal"].is_null()), "{results:?}");
    assert_eq!(world.nodes_with(PENDING).await, nodes[1..]);
}

#[tokio::test]
async fn a_second_try_waits_for_one_that_is_still_on_its_way() {
    let world = World::new().await;
    let database = TestDatabase::sqlite();
    let replica = Replica::start(&world, database.location()).await;
    let release = CancellationToken::new();
    world.misbehave_on_writes("nodepools", Fault::HoldRequest(release.clone()));
    let send = || replica.send_with_key("a", "POST", "/pools", new_pool(1));
    let first = send();
    world.has_caught(1).await;
    let second = send();
    replica.get("/pools").await;
    release.cancel();
    assert_eq!([first.await.unwrap().status, second.await.unwrap().status], [201, 201]);
    assert_eq!(world.count(|request| is_write(request, "nodepools")), 1);
}

#[tokio::test]
async fn a_second_cordon_is_said_and_keeps_the_first_reason() {
    let world = World::new().await;
    let nodes = world.pool("p", 1, json!({})).await;
    let database = TestDatabase::sqlite();
    let replica = Replica::start(&world, database.location()).await;
    let cordon = |reason| json!({ "action": "cordon", "nodes": nodes, "reason": reason });
    replica.call("POST", "/node-actions", cordon("a loud fan")).await;
    let second = replica.call("POST", "/node-actions", cordon("a bad link")).await;
    assert!(second.body["nodes"][0]["refusal"].as_str().unwrap().contains("a loud fan"));
    assert_eq!(second.body["kubectl"], "");
    let node = world.get(&format!("/api/v1/nodes/{}", nodes[0])).await.to_string();
    assert!(node.contains("a loud fan") && !node.contains("a bad link"));
}
