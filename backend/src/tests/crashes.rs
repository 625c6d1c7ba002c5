//! What a crash leaves open is settled by the next process, and only then.

use super::{
    database::TestDatabase,
    replica::{Replica, scaled},
    world::{Fault, POOLS, World, is_write, manifest},
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

on_both_databases!(
    a_create_an_edit_and_a_delete_that_landed_are_found_at_the_next_start,
    the_nodes_that_a_cordon_reached_are_found_at_the_next_start,
    a_cordon_that_is_lifted_before_it_is_settled_is_still_found,
    a_create_that_nobody_looked_for_in_time_is_unknown,
    a_living_replicas_write_is_left_to_it,
    any_mix_of_crashes_and_retries_leaves_each_landed_write_in_the_history_once,
);

async fn a_create_an_edit_and_a_delete_that_landed_are_found_at_the_next_start(
    database: &TestDatabase,
) {
    let world = World::new().await;
    for (action, status) in [("Create", 201), ("Edit", 200), ("Delete", 202)] {
        let replica = Replica::start(&world, database.location()).await;
        world.misbehave_on_writes("nodepools", Fault::HoldAnswer);
        let uid = world.get(&format!("{POOLS}/p")).await["metadata"]["uid"].clone();
        let _unanswered = match action {
            "Create" => {
                let yaml = manifest("p", 0, json!({})).to_string();
                replica.send("POST", "/pools", json!({ "yaml": yaml }))
            }
            "Edit" => replica.start_scaling("p", 3).await,
            _ => replica.send("DELETE", "/pools/p", json!({ "confirm": "p", "uid": uid })),
        };
        world.has_caught(1).await;
        assert_eq!(replica.crash().await, [Value::Null; 0]);

        let next = Replica::start(&world, database.location()).await;
        next.keep_up().await;
        assert_eq!(next.outcomes(1).await, ["done"]);
        let line = &next.output.lines()[0];
        assert_eq!([&line["action"], &line["user"]], [action, "on-call"]);
        assert_eq!(line["status"], status);
        assert_eq!(next.get("/history").await["changes"][0]["action"], action);
        next.shut_down().await.unwrap();
        next.crash().await;
    }
    assert_eq!(database.count("SELECT COUNT(*) FROM history").await, 3);
}

async fn the_nodes_that_a_cordon_reached_are_found_at_the_next_start(database: &TestDatabase) {
    let world = World::new().await;
    let nodes = world.pool("p", 30, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    let in_flight = nodes[8..16].to_vec();
    world.misbehave(move |request| {
        let place = in_flight.iter().position(|node| is_write(request, node))?;
        Some(if place < 3 { Fault::HoldAnswer } else { Fault::never_arrives() })
    });
    let _unanswered = replica.act("cordon", &nodes);
    world.has_caught(8).await;
    replica.crash().await;
    world.heal();
    let cordoned = world.nodes_with("AdminTemporaryFailure").await;
    assert_eq!(cordoned, nodes[..11]);

    let next = Replica::start(&world, database.location()).await;
    next.keep_up().await;
    assert_eq!(next.outcomes(1).await, ["unknown"], "five may still land");
    let logged = next.output.lines()[0]["difference"].to_string();
    assert_eq!(logged.matches(": done").count(), 11);
    world.clock.advance(121);
    next.keep_up().await;
    assert_eq!(next.outcomes(2).await, ["unknown", "done"]);
    assert_eq!(next.history("p").await, cordoned);
}

async fn a_cordon_that_is_lifted_before_it_is_settled_is_still_found(database: &TestDatabase) {
    let world = World::new().await;
    let nodes = world.pool("p", 1, json!({})).await;
    let sender = Replica::start(&world, database.location()).await;
    let other = Replica::start(&world, database.location()).await;
    world.misbehave_on_writes("/nodes/", Fault::HoldAnswer);
    let _unanswered = sender.act("cordon", &nodes);
    world.has_caught(1).await;
    world.heal();
    assert_eq!(
        other.act("uncordon", &nodes).await.unwrap().body["nodes"][0]["refusal"],
        Value::Null
    );
    sender.crash().await;
    other.keep_up().await;
    assert_eq!(other.history("p").await, ["p-000", "p-000"]);
}

async fn a_create_that_nobody_looked_for_in_time_is_unknown(database: &TestDatabase) {
    let world = World::new().await;
    for (name, is_looked_for, outcome) in [("late", false, "unknown"), ("prompt", true, "failed")] {
        let replica = Replica::start(&world, database.location()).await;
        world.misbehave_on_writes("nodepools", Fault::never_arrives());
        let yaml = manifest(name, 0, json!({})).to_string();
        let _unanswered = replica.send("POST", "/pools", json!({ "yaml": yaml }));
        world.has_caught(1).await;
        replica.crash().await;
        let next = Replica::start(&world, database.location()).await;
        if is_looked_for {
            next.keep_up().await;
        }
        world.clock.advance(3600);
        next.keep_up().await;
        assert_eq!(next.outcomes(1).await, [outcome]);
        next.shut_down().await.unwrap();
    }
}

#[tokio::test]
async fn a_replica_that_was_taken_for_dead_corrects_the_history() {
    let database = TestDatabase::postgres();
    let world = World::new().await;
    let nodes = world.pool("p", 30, json!({})).await;
    let sender = Replica::start(&world, database.location()).await;
    let other = Replica::start(&world, database.location()).await;
    let release = CancellationToken::new();
    world.misbehave_on_writes("p-010", Fault::HoldRequest(release.clone()));
    let answer = sender.act("cordon", &nodes);
    world.has_caught(1).await;
    world.clock.advance(16);
    other.keep_up().await;
    assert!(other.history("p").await.len() < 16);

    release.cancel();
    answer.await.unwrap();
    other.keep_up().await;
    let mut history = other.history("p").await;
    history.sort();
    assert_eq!(history, nodes);
    assert_eq!(database.count("SELECT COUNT(*) FROM journal WHERE is_open = 1").await, 0);
}

async fn a_living_replicas_write_is_left_to_it(database: &TestDatabase) {
    let world = World::new().await;
    world.pool("p", 2, json!({})).await;
    let sender = Replica::start(&world, database.location()).await;
    let other = Replica::start(&world, database.location()).await;
    let release = CancellationToken::new();
    world.misbehave_on_writes("nodepools", Fault::HoldRequest(release.clone()));
    let answer = sender.start_scaling("p", 3).await;
    world.has_caught(1).await;
    // Long enough for it to be called failed, if anyone were settling it.
    world.clock.advance(300);
    sender.keep_up().await;
    other.keep_up().await;
    release.cancel();
    assert_eq!(answer.await.unwrap().status, 200);
    assert_eq!(other.history("p").await, [scaled(2, 3)]);
    assert_eq!(sender.outcomes(1).await, ["done"]);
    assert_eq!(other.output.lines(), [Value::Null; 0]);
}

/// The cluster is the oracle: a write has landed if the pool's target changed.
async fn any_mix_of_crashes_and_retries_leaves_each_landed_write_in_the_history_once(
    database: &TestDatabase,
) {
    let mut random = fastrand::Rng::with_seed(7665 + u64::from(database.is_postgres));
    let world = World::new().await;
    world.pool("p", 1, json!({})).await;
    let mut replica = Replica::start(&world, database.location()).await;
    let mut landed = Vec::new();
    let mut unlanded = 0;
    for _ in 0..45 {
        // After a write that did not land, the very same one is tried again.
        let before = world.target_of("p").await;
        let fault = [None, Some(Fault::HoldAnswer), Some(Fault::never_arrives())];
        match random.choice(fault).unwrap() {
            None => assert_eq!(replica.scale("p", before + 1).await.status, 200),
            Some(fault) => {
                world.misbehave_on_writes("nodepools", fault);
                let _unanswered = replica.start_scaling("p", before + 1).await;
                world.has_caught(1).await;
                replica.crash().await;
                world.heal();
                replica = Replica::start(&world, database.location()).await;
                if random.u8(..4) == 0 {
                    replica.keep_up().await;
                }
                if random.u8(..3) == 0 {
                    world.deliver_caught().await;
                }
            }
        }
        match world.target_of("p").await {
            after if after == before => unlanded += 1,
            after => landed.push(scaled(before, after)),
        }
        if random.bool() {
            let status = json!({ "status": { "queuedNodes": random.u8(..) } });
            world.patch(&format!("{POOLS}/p/status"), status).await;
        }
    }
    assert!(unlanded >= 3 && landed.len() >= 20, "the seed no longer gives a mix");
    world.clock.advance(121);
    replica.keep_up().await;
    assert_eq!(replica.history("p").await, landed);
    assert_eq!(database.count("SELECT COUNT(*) FROM journal WHERE is_open = 1").await, 0);
}
