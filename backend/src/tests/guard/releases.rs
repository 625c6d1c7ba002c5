//! What a release covers, and for how long.

use super::{Response, Write, busy_world, freeze, guarded, route_in};
use crate::tests::{
    database::TestDatabase,
    record::{PODS, memory},
    replica::Replica,
    world::{POOLS, World},
};
use pooldeck_shared::time::HOUR;
use serde_json::{Value, json};

on_both_databases!(a_release_covers_one_user_and_one_spec_and_is_spent_by_the_write);

/// Has the write refused, and releases it. Gives the blocked change's route.
async fn release(write: &Write, world: &World, replica: &Replica) -> String {
    let route = route_in(&write.refusal(world, replica).await);
    let answer = replica.call("POST", &format!("{route}/release"), json!({ "confirm": "p" })).await;
    assert_eq!(answer.status, 200, "{}", answer.body);
    route
}

async fn a_release_covers_one_user_and_one_spec_and_is_spent_by_the_write(database: &TestDatabase) {
    let (world, _) = busy_world().await;
    let one = guarded(&world, database.location(), "enforce", json!({})).await;
    let other = guarded(&world, database.location(), "enforce", json!({})).await;
    let shrink = Write::target(1);
    let route = route_in(&shrink.clone().dry_run().refusal(&world, &other).await);
    assert_eq!(release(&shrink, &world, &one).await, route);
    let listed = other.get("/blocked").await["changes"].take();
    assert_eq!((&listed[0]["tries"], &listed[0]["state"]), (&json!(2), &json!("released")));
    assert_eq!((&listed[0]["fields"], &listed[1]), (&json!(["targetNodes: 4 → 1"]), &Value::Null));

    shrink.clone().by("bob").refusal(&world, &other).await;
    Write::target(2).refusal(&world, &other).await;
    Write::of(json!({ "targetNodes": 1, "nodeLabels": { "a": "b" } }))
        .refusal(&world, &other)
        .await;
    // Neither a dry run spends it, nor a write that the API server then fails to store.
    for write in [shrink.clone().dry_run(), shrink.clone(), shrink.clone()] {
        let Response { warnings, refusal } = write.ask(&world, &other).await;
        assert_eq!(refusal, None);
        assert!(warnings[0].contains("on-call has released it."), "{warnings:?}");
        other.keep_up().await;
    }

    // Back and forth, before any round has looked.
    shrink.send(&world, &other).await;
    Write::target(4).send(&world, &one).await;
    assert_eq!(route_in(&shrink.refusal(&world, &other).await), route);
    let again = one.get(&route).await["change"].take();
    assert_eq!((&again["tries"], &again["released"]), (&json!(1), &Value::Null));

    release(&shrink, &world, &one).await;
    shrink.send(&world, &one).await;
    one.catch_up(&world).await;
    one.keep_up().await;
    Write::target(4).make(&world).await;
    assert_eq!(other.get(&route).await["change"]["state"], "over");
    shrink.refusal(&world, &other).await;
}

#[tokio::test]
async fn a_release_ends_with_its_hour_a_new_run_a_dismissal_and_its_pool() {
    let (world, _) = busy_world().await;
    let replica = guarded(&world, memory(), "enforce", json!({})).await;
    let delete = Write::delete();
    let route = release(&delete, &world, &replica).await;
    world.clock.advance(HOUR);
    assert!(delete.refusal(&world, &replica).await.contains("Its release ran out"));

    release(&delete, &world, &replica).await;
    let reviewed = replica.get(&route).await["impact"].take();
    world.pod("late", "p-003", ["Job", "late", "late-uid"]).await;
    assert!(delete.refusal(&world, &replica).await.contains("outgrown its release"));
    assert_eq!(replica.get(&route).await["change"]["state"], "blocked");
    let stale = json!({ "confirm": "p", "reviewed": reviewed });
    assert_eq!(replica.call("POST", &format!("{route}/release"), stale).await.status, 428);

    // What the page calls blocked stays so, though the new run has gone.
    world.delete(format!("{PODS}/late")).await;
    delete.refusal(&world, &replica).await;

    release(&delete, &world, &replica).await;
    assert_eq!(replica.call_as(["olga", ""], "DELETE", &route, Value::Null).await.status, 403);
    assert_eq!(replica.call("DELETE", &route, Value::Null).await.body["state"], "over");
    assert_eq!(replica.get("/blocked").await["changes"], json!([]));
    release(&delete, &world, &replica).await;
    let mut namesake = pooldeck_shared::manifest::clean(&world.get(&format!("{POOLS}/p")).await);
    delete.make(&world).await;
    namesake["spec"]["targetNodes"] = 4.into();
    world.create(POOLS, namesake).await;
    assert_ne!(route_in(&delete.refusal(&world, &replica).await), route);
}

#[tokio::test]
async fn a_release_needs_an_admin_the_name_and_in_a_freeze_a_reason() {
    let (world, _) = busy_world().await;
    let replica = guarded(&world, memory(), "enforce", freeze()).await;
    let shrink = Write::target(3);
    let refusal = shrink.refusal(&world, &replica).await;
    assert!(refusal.contains("Launch"), "{refusal}");
    let route = route_in(&refusal) + "/release";
    for (user, body, status) in [
        ("olga", json!({ "confirm": "p", "reason": "why" }), 403),
        ("on-call", json!({ "reason": "why" }), 428),
        ("on-call", json!({ "confirm": "p", "reason": " " }), 400),
        ("on-call", json!({ "confirm": "p", "reason": "why", "dryRun": true }), 200),
    ] {
        let answer = replica.call_as([user, ""], "POST", &route, body).await;
        assert_eq!(answer.status, status, "{}", answer.body);
        shrink.refusal(&world, &replica).await;
    }
    let answer = replica.call("POST", &route, json!({ "confirm": "p", "reason": "why" })).await;
    assert_eq!(answer.status, 200);
    shrink.send(&world, &replica).await;
    let is_its_line =
        |line: &Value| line["action"] == "Release a blocked change" && line["outcome"] == "done";
    crate::tests::until("it is logged", async || replica.output.lines().iter().any(is_its_line))
        .await;
    replica.record(&world).await;
    assert_eq!(
        replica.get("/history?outside=true").await["changes"][0]["reason"],
        "Released by on-call: why"
    );
    assert_eq!(replica.call("GET", "/blocked/none", Value::Null).await.status, 404);
}
