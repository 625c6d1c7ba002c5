//! Every write that lands is in the history once, and every attempt has an audit line.

use super::{
    database::TestDatabase,
    replica::{Replica, scaled},
    until,
    world::{Fault, POOLS, World, is_watch, is_write, manifest},
};
use crate::database::Location;
use pooldeck_shared::time::{DAY, HOUR};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

on_both_databases!(
    a_pools_life_is_kept_without_a_namespace_and_outlasts_a_restart,
    a_write_that_lands_after_a_504_is_unknown_and_then_settled,
    a_write_that_never_lands_is_failed_once_it_no_longer_can,
    a_write_that_others_have_covered_stays_unknown,
    a_cordon_that_lands_after_a_504_is_settled,
    a_late_reboot_is_done_if_the_watch_saw_it_and_unknown_if_nobody_did,
    a_second_delete_of_a_pool_that_is_going_changes_nothing,
    a_shutdown_waits_for_a_long_action,
    history_goes_by_the_cluster_and_not_by_its_name,
    text_with_a_nul_is_kept,
);

const CORDON: &str = "AdminTemporaryFailure";
const GATEWAY_TIMEOUT: Fault = Fault::Refuse(504, "the gateway gave up");

async fn a_pools_life_is_kept_without_a_namespace_and_outlasts_a_restart(database: &TestDatabase) {
    let world = World::new().await;
    let replica = Replica::start(&world, database.location()).await;
    let new_pool = json!({ "yaml": manifest("p", 0, json!({})).to_string() });
    let created = replica.call("POST", "/pools", new_pool).await;
    assert_eq!(replica.scale("p", 3).await.status, 200);
    assert_eq!(world.target_of("p").await, 3);
    assert_eq!(replica.scale("p", 3).await.body["changed"], false);
    let deletion =
        json!({ "confirm": "p", "uid": created.body["receipt"]["uid"], "reason": "done" });
    assert_eq!(replica.call("DELETE", "/pools/p", deletion).await.status, 202);
    assert_eq!(world.get(&format!("{POOLS}/p")).await, Value::Null);
    assert_eq!(replica.outcomes(4).await, ["done", "done", "unchanged", "done"]);
    replica.shut_down().await.unwrap();
    replica.crash().await;

    let next = Replica::start(&world, database.location()).await;
    let history = next.get("/history").await;
    let changes = history["changes"].as_array().unwrap();
    let actions: Vec<&Value> = changes.iter().map(|change| &change["action"]).collect();
    assert_eq!(actions, ["Delete", "Edit", "Create"]);
    assert_eq!(changes[0]["reason"], "done");
    assert!(changes[0]["before"].as_str().unwrap().contains("targetNodes: 3"));
    assert_eq!(history["warnings"], Value::Null);
    assert_eq!(next.output.lines(), [Value::Null; 0], "no line is written twice");
}

async fn a_write_that_lands_after_a_504_is_unknown_and_then_settled(database: &TestDatabase) {
    let world = World::new().await;
    world.pool("p", 2, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    world.misbehave_on_writes("nodepools", GATEWAY_TIMEOUT);
    let answer = replica.scale("p", 3).await;
    assert_eq!(
        (answer.status, &answer.body["type"]),
        (504, &json!("urn:pooldeck:outcome-unknown"))
    );
    let history = replica.get("/history?pool=p").await;
    assert_eq!(history["changes"], json!([]));
    assert!(history["warnings"].to_string().contains("its outcome is not known yet"));

    world.deliver_caught().await;
    replica.keep_up().await;
    replica.keep_up().await;
    assert_eq!(replica.history("p").await, [scaled(2, 3)]);
    assert_eq!(replica.outcomes(2).await, ["unknown", "done"]);
    assert_eq!(world.count(|request| is_write(request, "nodepools")), 1);
}

async fn a_write_that_never_lands_is_failed_once_it_no_longer_can(database: &TestDatabase) {
    let world = World::new().await;
    world.pool("p", 2, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    world.misbehave_on_writes("nodepools", GATEWAY_TIMEOUT);
    replica.scale("p", 3).await;
    world.clock.advance(60);
    replica.keep_up().await;
    assert_eq!(replica.outcomes(1).await, ["unknown"]);
    world.clock.advance(61);
    replica.keep_up().await;
    assert_eq!(replica.outcomes(2).await, ["unknown", "failed"]);
    assert_eq!(replica.get("/history?pool=p").await, json!({ "changes": [] }));
}

async fn a_write_that_others_have_covered_stays_unknown(database: &TestDatabase) {
    let world = World::new().await;
    world.pool("p", 2, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    world.misbehave_on_writes("nodepools", GATEWAY_TIMEOUT);
    replica.scale("p", 3).await;
    for target in [7, 8] {
        world.patch(&format!("{POOLS}/p"), json!({ "spec": { "targetNodes": target } })).await;
    }
    replica.keep_up().await;
    assert_eq!(replica.history("p").await, [format!("?{}", scaled(2, 3))]);
}

async fn a_cordon_that_lands_after_a_504_is_settled(database: &TestDatabase) {
    let world = World::new().await;
    let nodes = world.pool("p", 3, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    world.misbehave_on_writes("p-001", GATEWAY_TIMEOUT);
    let answer = replica.act("cordon", &nodes).await.unwrap();
    assert_eq!(answer.body["nodes"][1]["unknown"], true);
    assert_eq!(replica.history("p").await, ["p-000", "p-002"]);
    world.deliver_caught().await;
    replica.keep_up().await;
    assert_eq!(replica.history("p").await, ["p-000", "p-002", "p-001"]);
    assert_eq!(replica.outcomes(2).await, ["unknown", "done"]);
}

async fn a_late_reboot_is_done_if_the_watch_saw_it_and_unknown_if_nobody_did(
    database: &TestDatabase,
) {
    for (pool, is_watched, line) in [("seen", true, "seen-000"), ("unseen", false, "?unseen-000")] {
        let world = World::new().await;
        let nodes = world.pool(pool, 1, json!({})).await;
        world.misbehave(move |request| {
            (!is_watched && is_watch(request, "/api/v1/nodes")).then_some(Fault::HeadersOnly)
        });
        let replica = Replica::start(&world, database.location()).await;
        until("the Nodes are watched", async || {
            world.count(|request| is_watch(request, "/api/v1/nodes")) > 0
        })
        .await;
        world.misbehave(move |request| match is_write(request, "/nodes/") {
            true => Some(GATEWAY_TIMEOUT),
            false => {
                (!is_watched && is_watch(request, "/api/v1/nodes")).then_some(Fault::HeadersOnly)
            }
        });
        replica.act("safeReboot", &nodes).await.unwrap();
        replica.keep_up().await;

        // It lands, and CKS begins the reboot before Pooldeck next looks.
        world.deliver_caught().await;
        let begun = json!([{ "type": "PendingPhaseState", "status": "False", "reason": "begun" }]);
        let status = format!("/api/v1/nodes/{}/status", nodes[0]);
        world.patch(&status, json!({ "status": { "conditions": begun } })).await;
        let node = format!("/nodes/{}", nodes[0]);
        let shows_it =
            async || !is_watched || replica.get(&node).await.to_string().contains("begun");
        until("the watch has caught up", shows_it).await;
        assert_eq!(replica.history(pool).await, [line]);
    }
}

async fn a_second_delete_of_a_pool_that_is_going_changes_nothing(database: &TestDatabase) {
    let world = World::new().await;
    let mut pool = manifest("p", 0, json!({}));
    pool["metadata"]["finalizers"] = json!(["example.com/slow"]);
    let uid = world.create(POOLS, pool).await["metadata"]["uid"].clone();
    let replica = Replica::start(&world, database.location()).await;
    for _ in 0..2 {
        let deletion = json!({ "confirm": "p", "uid": uid });
        assert_eq!(replica.call("DELETE", "/pools/p", deletion).await.status, 202);
    }
    assert_eq!(replica.outcomes(2).await, ["done", "unchanged"]);
    assert_eq!(replica.get("/history").await["changes"].as_array().unwrap().len(), 1);
}

async fn a_shutdown_waits_for_a_long_action(database: &TestDatabase) {
    let world = World::new().await;
    let nodes = world.pool("p", 20, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    let release = CancellationToken::new();
    world.misbehave_on_writes("p-010", Fault::HoldRequest(release.clone()));
    // Whoever asked has gone, so only the engine knows of it.
    let asked = replica.act("cordon", &nodes);
    world.has_caught(1).await;
    asked.abort();
    let stopping = replica.shut_down();
    tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    assert!(!stopping.is_finished());
    release.cancel();
    stopping.await.unwrap();
    let lines = replica.crash().await;
    assert_eq!((lines.len(), &lines[0]["outcome"]), (1, &json!("done")));
    assert_eq!(world.nodes_with(CORDON).await, nodes);
    assert_eq!(Replica::start(&world, database.location()).await.history("p").await, nodes);
}

async fn history_goes_by_the_cluster_and_not_by_its_name(database: &TestDatabase) {
    let named = |name| json!({ "clusters": [{ "name": name }] });
    let world = World::new().await;
    world.pool("p", 2, json!({})).await;
    Replica::start_with(&world, database.location(), named("old")).await.scale("p", 3).await;
    let renamed = Replica::start_with(&world, database.location(), named("new")).await;
    assert_eq!(renamed.history("p").await, [scaled(2, 3)]);

    // Without the right to list Namespaces, the address says which cluster it is.
    renamed.keep_up().await;
    world.misbehave(|request| {
        (request.uri().path() == "/api/v1/namespaces").then_some(Fault::Refuse(403, "forbidden"))
    });
    let tenant = Replica::start_with(&world, database.location(), named("new")).await;
    assert_eq!(tenant.history("p").await, [scaled(2, 3)]);

    let other = World::another(0).await;
    let namesake = Replica::start_with(&other, database.location(), named("new")).await;
    assert_eq!(namesake.history("p").await, [""; 0]);
}

async fn text_with_a_nul_is_kept(database: &TestDatabase) {
    let world = World::new().await;
    world.pool("p", 2, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    let mut draft = replica.draft("p", json!({ "targetNodes": 3 })).await;
    draft["reason"] = "a\0'); DROP TABLE history; --".into();
    assert_eq!(replica.submit("p", draft.clone()).await.unwrap().body["warnings"], Value::Null);
    assert_eq!(replica.get("/history").await["changes"][0]["reason"], draft["reason"]);
    assert_eq!(replica.history("p%00").await, [""; 0]);
}

#[tokio::test]
async fn without_a_folder_a_day_is_kept_and_the_page_says_so() {
    let world = World::new().await;
    world.pool("p", 2, json!({})).await;
    let not_a_folder = tempfile::NamedTempFile::new().unwrap();
    let settings = json!({ "dataDir": not_a_folder.path().join("data") });
    let location = Location::configured(&serde_json::from_value(settings).unwrap()).unwrap();
    let replica = Replica::start(&world, location).await;
    assert!(replica.notices().await.contains("keeps its journal in memory"));
    replica.scale("p", 3).await;
    // A pool's latest 50 stay, however old.
    for target in 4..54 {
        replica.scale("p", target).await;
    }
    let kept = async || {
        replica.keep_up().await;
        replica.get("/history?limit=60").await["changes"].as_array().unwrap().len()
    };
    world.clock.advance(DAY - HOUR);
    assert_eq!([kept().await, kept().await], [51, 51]);
    // One reading of the clock deletes nothing.
    world.clock.advance(2 * HOUR);
    assert_eq!([kept().await, kept().await], [51, 50]);
}
