//! What is an incident and what is not, and what outlasts the Node.

use super::{NODES, PODS, RUN, RUN_ROUTE, TRAIN, memory, training};
use crate::tests::{
    database::TestDatabase,
    replica::Replica,
    world::{POOLS, World},
};
use pooldeck_shared::{
    api::{ClusterInfo, Health, PoolList},
    cks::label,
    time::{HOUR, MINUTE},
};
use serde_json::{Value, json};

on_both_databases!(
    a_loss_outlasts_its_node_its_pool_and_a_restart,
    what_vanished_while_nobody_watched_is_found_and_marked,
    replicas_show_the_same_and_a_new_leader_repeats_nothing,
    another_cluster_at_the_same_address_has_no_past,
);

async fn a_loss_outlasts_its_node_its_pool_and_a_restart(database: &TestDatabase) {
    let (world, replica, nodes) = training(database.location()).await;
    assert_eq!(replica.incidents().await, json!([]));
    // All of it between two rounds.
    world.cordon(&nodes[0], Some("GPUFallenOffBus")).await;
    world.delete(format!("{PODS}/train-0")).await;
    world.delete(format!("{NODES}/{}", nodes[0])).await;
    replica.record(&world).await;
    assert!(replica.metrics().await.contains("open_incidents{cluster=\"test\",pool=\"p\"} 1"));
    world.delete(format!("{POOLS}/p")).await;
    replica.record(&world).await;
    replica.crash().await;

    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    assert_eq!(replica.incidents().await, json!([[[nodes[0]], [RUN]]]));
    assert_eq!(replica.events_of(&nodes[0]).await, ["failed", "lost"]);
    let found = replica.get("/search?text=P-000").await;
    assert_eq!(found["nodes"][0]["last"]["reasons"], json!(["GPUFallenOffBus"]));
    assert_eq!(replica.get("/search?text=TRAIN").await["runs"][0]["nodes"], 3);
    assert_eq!(replica.get("/search?text=train%20job").await["runs"][0]["nodes"], 3);
    assert_eq!(replica.get("/search?text=train%20other").await["runs"], json!([]));
    assert_eq!(replica.get("/search?text=%25").await, json!({ "runs": [], "nodes": [] }));

    let open = replica.get("").await["incidents"].take();
    assert_eq!((&open[0]["pool"], &open[0]["blame"]), (&json!("p"), &json!("coreweave")));
    let route = format!("/incidents/{}/acknowledgement", open[0]["id"].as_str().unwrap());
    assert_eq!(replica.call("POST", &route, json!({ "dryRun": true })).await.status, 200);
    assert!(replica.get("/incidents").await["incidents"][0]["acknowledged"].is_null());
    let first = replica.call("POST", &route, Value::Null).await.body;
    assert_eq!(first["acknowledged"]["user"], "on-call");
    world.clock.advance(9);
    assert_eq!(replica.call("POST", &route, Value::Null).await.body, first);
    assert!(replica.get("").await["incidents"].is_null());
    assert!(!replica.metrics().await.contains("open_incidents{"));
}

async fn what_vanished_while_nobody_watched_is_found_and_marked(database: &TestDatabase) {
    let (world, replica, nodes) = training(database.location()).await;
    replica.shut_down().await.unwrap();
    drop(replica);
    world.delete(format!("{PODS}/train-0")).await;
    world.delete(format!("{NODES}/{}", nodes[0])).await;
    world.clock.advance(10 * MINUTE);
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    assert_eq!(replica.incidents().await, json!([[[nodes[0]], [RUN]]]));
    assert_eq!(replica.get("/incidents").await["incidents"][0]["unseen"], true);

    // After a long gap nobody knows what ran there.
    replica.crash().await;
    world.delete(format!("{PODS}/train-1")).await;
    world.delete(format!("{NODES}/{}", nodes[1])).await;
    world.clock.advance(9 * HOUR);
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    assert_eq!(replica.events_of(&nodes[1]).await, ["lost"]);
    assert_eq!(replica.incidents().await, json!([[[nodes[0]], [RUN]]]));
}

async fn replicas_show_the_same_and_a_new_leader_repeats_nothing(database: &TestDatabase) {
    let (world, first, nodes) = training(database.location()).await;
    let second = Replica::start(&world, database.location()).await;
    second.catch_up(&world).await;
    world.cordon(&nodes[0], Some("GPUFault")).await;
    second.catch_up(&world).await;
    first.record(&world).await;
    second.record_once().await;
    assert_eq!(second.get("").await["incidents"], first.get("").await["incidents"]);
    assert!(first.metrics().await.contains("pooldeck_gpus{"));
    assert!(!second.metrics().await.contains("pooldeck_gpus{"));

    // The leader hangs, and has a failure in its queue when it wakes.
    world.cordon(&nodes[1], Some("KernelDeadlock")).await;
    first.catch_up(&world).await;
    world.clock.advance(11);
    second.record(&world).await;
    first.record(&world).await;
    second.record(&world).await;
    for replica in [&first, &second] {
        assert_eq!(replica.incidents().await, json!([[[nodes[1]], [RUN]], [[nodes[0]], [RUN]]]));
        assert_eq!(replica.events_of(&nodes[1]).await, ["failed"]);
        assert_eq!(replica.get("/incidents").await["incidents"][0]["unseen"], false);
    }
    assert!(!first.metrics().await.contains("pooldeck_gpus{"));
}

async fn another_cluster_at_the_same_address_has_no_past(database: &TestDatabase) {
    let (old, new) = (World::new().await, World::another(0).await);
    let nodes = old.pool("p", 2, json!({})).await;
    old.pod("train-0", &nodes[0], TRAIN).await;
    let replica = Replica::start(&old, database.location()).await;
    replica.record(&old).await;
    old.cordon(&nodes[0], Some("GPUFault")).await;
    replica.record(&old).await;
    replica.crash().await;

    new.pool("p", 1, json!({})).await;
    let replica = Replica::start(&new, database.location()).await;
    replica.record(&new).await;
    assert_eq!(replica.incidents().await, json!([]));
    assert_eq!(replica.get("/events?node=p-001").await["events"], json!([]));
    assert_eq!(replica.get("/usage").await["rows"], json!([]));
    replica.crash().await;
    let replica = Replica::start(&old, database.location()).await;
    assert_eq!(replica.incidents().await, json!([[[nodes[0]], [RUN]]]));
}

#[tokio::test]
async fn a_node_that_vanishes_just_after_its_pods_is_an_incident_and_later_it_is_none() {
    let (world, replica, nodes) = training(memory()).await;
    for (place, pause) in [(0, 3 * MINUTE), (1, 6 * MINUTE)] {
        world.delete(format!("{PODS}/train-{place}")).await;
        replica.record(&world).await;
        world.clock.advance(pause);
        replica.record(&world).await;
        world.delete(format!("{NODES}/{}", nodes[place])).await;
        replica.record(&world).await;
        assert_eq!(replica.events_of(&nodes[place]).await, ["lost"]);
    }
    assert_eq!(replica.incidents().await, json!([[[nodes[0]], [RUN]]]));
    let incident = replica.get("/incidents").await["incidents"][0].take();
    assert_eq!(
        (&incident["reasons"], &incident["blame"]),
        (&json!(["Vanished"]), &json!("unknown"))
    );
}

#[tokio::test]
async fn a_scale_down_a_reboot_a_cordon_and_a_deleted_pool_are_no_failures() {
    let (world, replica, nodes) = training(memory()).await;
    let reboot = json!({ "action": "immediateReboot", "nodes": [nodes[1]], "confirm": nodes[1] });
    assert_eq!(replica.call("POST", "/node-actions", reboot).await.status, 200);
    let report = async |ready: &str, state: &str| {
        let conditions = json!([
            { "type": "Ready", "status": ready },
            { "type": "PhaseState", "status": "True", "reason": state },
        ]);
        let status = json!({ "status": { "conditions": conditions } });
        world.patch(&format!("{NODES}/{}/status", nodes[1]), status).await;
        replica.record(&world).await;
    };
    report("Unknown", "production-powerreset").await;
    report("False", "production").await;
    report("True", "production").await;
    assert_eq!(replica.events_of(&nodes[1]).await, ["rebooting", "backInService"]);

    world.cordon(&nodes[2], Some("NLCCPendingExitProduction")).await;
    world.delete(format!("{PODS}/train-0")).await;
    replica.catch_up(&world).await;
    // The watch of Nodes may be ahead of the watch of pools.
    world.delete(format!("{NODES}/{}", nodes[0])).await;
    replica.catch_up(&world).await;
    world.set_target("p", 3).await;
    replica.record(&world).await;
    assert_eq!(replica.events_of(&nodes[0]).await, ["scaledDown"]);

    assert_eq!(replica.incidents().await, json!([]));

    world.delete(format!("{POOLS}/p")).await;
    replica.catch_up(&world).await;
    world.delete(format!("{NODES}/{}", nodes[2])).await;
    replica.record(&world).await;
    assert_eq!(replica.events_of(&nodes[2]).await, ["cordoned", "scaledDown"]);
    // The delete is one, of no Node.
    assert_eq!(replica.incidents().await, json!([[[], [RUN]]]));
    assert_eq!(replica.get("/reliability").await["all"]["failures"], 0);
}

#[tokio::test]
async fn a_rack_is_one_incident_which_more_failures_open_again() {
    let (world, replica, nodes) = training(memory()).await;
    for node in &nodes {
        let labels = json!({ "metadata": { "labels": { label::NVLINK_DOMAIN: "rack-1" } } });
        world.patch(&format!("{NODES}/{node}"), labels).await;
    }
    world.cordon(&nodes[0], Some("GPUFault")).await;
    world.cordon(&nodes[1], Some("NeedsTriage")).await;
    replica.record(&world).await;
    let shown = replica.get("").await["incidents"][0].take();
    world.clock.advance(2 * MINUTE);
    world.cordon(&nodes[2], Some("NeedsTriage")).await;
    replica.record(&world).await;
    assert_eq!(replica.incidents().await, json!([[nodes[..3], [RUN]]]));

    let route = format!("/incidents/{}/acknowledgement", shown["id"].as_str().unwrap());
    let stale = replica.call("POST", &route, json!({ "latest": shown["latest"] })).await.body;
    assert!(stale["acknowledged"].is_null());
    let current = replica.call("POST", &route, json!({ "latest": stale["latest"] })).await.body;
    assert_eq!(current["acknowledged"]["user"], "on-call");
}

#[tokio::test]
async fn a_run_is_told_whether_it_can_restart_and_the_fleet_how_long_a_replacement_took() {
    let (world, replica, nodes) = training(memory()).await;
    let restart = async || {
        let restart = replica.get(RUN_ROUTE).await["restart"].take();
        json!(["verdict", "needed", "healthy", "spares"].map(|field| &restart[field]))
    };
    let lose = async |place: usize| {
        world.cordon(&nodes[place], Some("GPUFallenOffBus")).await;
        replica.record(&world).await;
        assert_eq!(replica.get(RUN_ROUTE).await["atRisk"][0]["node"], nodes[place]);
        world.delete(format!("{PODS}/train-{place}")).await;
        world.delete(format!("{NODES}/{}", nodes[place])).await;
        replica.record(&world).await;
    };
    lose(0).await;
    assert_eq!(restart().await, json!(["yes", 3, 2, 1]));
    lose(1).await;
    assert_eq!(restart().await, json!(["no", 3, 1, 1]));

    world.clock.advance(20 * MINUTE);
    world.add_node("p", "new").await;
    replica.record(&world).await;
    let story = replica.get(RUN_ROUTE).await;
    assert_eq!(restart().await, json!(["yes", 3, 1, 2]));
    let ticket = story["ticket"].as_str().unwrap();
    assert!(ticket.contains("| p-000 |  | GPUFallenOffBus | Replaced |"), "{ticket}");
    assert!(ticket.contains("| p-001 |  | GPUFallenOffBus | Gone, and not yet replaced |"));
    let reliability = replica.get("/reliability").await;
    assert_eq!(reliability["byReason"][0]["failures"], 2);
    let wait = reliability["medianReplacementSeconds"].as_i64().unwrap();
    assert!((20 * MINUTE..22 * MINUTE).contains(&wait), "{wait}");
    assert_eq!(replica.call("GET", "/run?name=other", Value::Null).await.status, 404);
}

#[tokio::test]
async fn history_has_the_changes_of_others_on_request_and_ours_once() {
    let (world, replica, _) = training(memory()).await;
    replica.scale("p", 5).await;
    replica.record(&world).await;
    world.clock.advance(MINUTE);
    let spec = json!({ "targetNodes": 6, "autoscaling": true, "minNodes": 0, "maxNodes": 9 });
    world.patch(&format!("{POOLS}/p"), json!({ "spec": spec })).await;
    for target in [7, 8, 9] {
        world.set_target("p", target).await;
    }
    replica.record(&world).await;
    let history = replica.get("/history?outside=true").await["changes"].take();
    let line = |change: &Value| json!([change["user"], change["folded"], change["summary"]]);
    let expected = json!([
        ["The autoscaler", 3, ["spec.targetNodes: 6 → 9"]],
        [
            "Someone",
            null,
            [
                "spec.autoscaling: false → true",
                "spec.maxNodes: (not set) → 9",
                "spec.minNodes: (not set) → 0",
                "spec.targetNodes: 5 → 6",
            ]
        ],
        ["on-call", null, ["spec.targetNodes: 4 → 5"]],
    ]);
    let mut lines: Value = history.as_array().unwrap().iter().map(line).collect();
    lines[1][2].as_array_mut().unwrap().sort_by_key(Value::to_string);
    assert_eq!(lines, expected);
    assert_eq!(replica.history("p").await, ["spec.targetNodes: 4 → 5"]);
}

#[tokio::test]
async fn a_pool_above_its_target_still_loses_a_faulty_node_and_one_that_it_would_have_kept() {
    let world = World::new().await;
    let nodes = world.pool("p", 4, json!({})).await;
    world.pod("train-0", &nodes[0], TRAIN).await;
    world.pod("train-1", &nodes[1], TRAIN).await;
    world.cordon(&nodes[0], Some("GPUFault")).await;
    let replica = Replica::start(&world, memory()).await;
    replica.record(&world).await;
    world.set_target("p", 0).await;
    replica.record(&world).await;
    world.clock.advance(10 * MINUTE);
    for (node, kind) in nodes.iter().zip(["lost", "lost", "scaledDown"]) {
        world.delete(format!("{NODES}/{node}")).await;
        replica.record(&world).await;
        assert_eq!(replica.events_of(node).await, [kind]);
    }
    assert_eq!(replica.incidents().await, json!([[[nodes[1]], [RUN]], [[nodes[0]], [RUN]]]));
}

#[tokio::test]
async fn a_node_that_stays_down_after_a_reboot_is_a_failure_and_no_incident() {
    let (world, replica, nodes) = training(memory()).await;
    for state in ["production-reboot", "production"] {
        let phase = json!({ "type": "PhaseState", "status": "True", "reason": state });
        let status = json!({ "status": { "conditions": [phase] } });
        world.patch(&format!("{NODES}/{}/status", nodes[0]), status).await;
        replica.record(&world).await;
    }
    world.clock.advance(31 * MINUTE);
    replica.record(&world).await;
    replica.record(&world).await;
    assert_eq!(replica.events_of(&nodes[0]).await, ["rebooting", "failed"]);
    assert_eq!(replica.incidents().await, json!([]));
}

#[tokio::test]
async fn a_new_leader_that_saw_a_loss_late_does_not_record_it_again() {
    let database = TestDatabase::sqlite();
    let (world, first, nodes) = training(database.location()).await;
    let late = world.with_clock_ahead(MINUTE);
    let second = Replica::start(&late, database.location()).await;
    second.catch_up(&world).await;
    world.delete(format!("{NODES}/{}", nodes[0])).await;
    second.catch_up(&world).await;
    first.record(&world).await;
    first.crash().await;
    second.record(&late).await;
    assert_eq!(second.events_of(&nodes[0]).await, ["lost"]);
    assert_eq!(second.incidents().await, json!([[[nodes[0]], [RUN]]]));
}

#[tokio::test]
async fn the_first_events_of_a_storm_are_stored_at_once_and_the_next_within_seconds() {
    let world = World::new().await;
    let nodes = world.pool("p", 30, json!({})).await;
    let replica = Replica::start(&world, memory()).await;
    replica.record(&world).await;
    let events_two_seconds_later = async || {
        replica.catch_up(&world).await;
        world.clock.advance(2);
        replica.record_once().await;
        replica.events_of(&nodes[0]).await.len()
    };
    for node in &nodes {
        world.cordon(node, Some("GPUFault")).await;
    }
    assert_eq!(events_two_seconds_later().await, 1);
    world.cordon(&nodes[0], None).await;
    assert_eq!(events_two_seconds_later().await, 1);
    assert_eq!(events_two_seconds_later().await, 2);

    // The storm is over.
    world.cordon(&nodes[0], Some("GPUFault")).await;
    assert_eq!(events_two_seconds_later().await, 3);
}

#[tokio::test]
async fn a_pool_that_was_made_again_during_a_stop_has_not_lost_the_old_ones_nodes() {
    let database = TestDatabase::sqlite();
    let (world, first, nodes) = training(database.location()).await;
    first.crash().await;
    world.delete(format!("{POOLS}/p")).await;
    for node in &nodes {
        world.delete(format!("{NODES}/{node}")).await;
    }
    world.create(POOLS, crate::tests::world::manifest("p", 4, json!({}))).await;
    let second = Replica::start(&world, database.location()).await;
    second.record(&world).await;
    assert_eq!(second.events_of(&nodes[0]).await, ["scaledDown"]);
    // The one incident is the delete, which has no Nodes.
    assert_eq!(second.incidents().await, json!([[[], [RUN]]]));
}

#[tokio::test]
async fn the_timeline_gives_no_exact_time_to_a_node_that_was_lost_during_a_stop() {
    let database = TestDatabase::sqlite();
    let (world, first, nodes) = training(database.location()).await;
    first.crash().await;
    world.delete(format!("{NODES}/{}", nodes[0])).await;
    let second = Replica::start(&world, database.location()).await;
    let is_marked = async || {
        second.record(&world).await;
        let timeline = second.get("/pools/p").await["timeline"].to_string();
        timeline.contains("left without a reason, at some time before, while nobody watched")
    };
    crate::tests::until("the timeline has the loss", is_marked).await;
}

#[tokio::test]
async fn no_pool_passes_for_healthy_in_a_storm_that_is_too_large_to_list() {
    let (world, mut nodes) = (World::new().await, Vec::new());
    for place in 0..32 {
        let name = format!("p{place}");
        nodes.extend(world.pool(&name, 1, json!({})).await);
        world.pod(&name, &nodes[place], ["Job", &name, &name]).await;
    }
    let replica = Replica::start(&world, memory()).await;
    replica.record(&world).await;
    for reason in [Some("GPUFault"), None] {
        for node in &nodes {
            world.cordon(node, reason).await;
        }
        replica.record(&world).await;
    }
    let info: ClusterInfo = serde_json::from_value(replica.get("").await).unwrap();
    let PoolList { pools, .. } = serde_json::from_value(replica.get("/pools").await).unwrap();
    assert_eq!((info.more_incidents, pools.len()), (Some(2), 32));
    for row in pools {
        assert!(row.health == Health::Attention && row.findings[0].is_incident, "{row:?}");
        assert_eq!(info.incidents_of(&row.pool.key()).len(), 1);
    }
}
