//! What others change is listed, however close it comes to a write of Pooldeck's.

use super::{memory, training};
use crate::{
    database::Database,
    tests::{
        database::TestDatabase,
        replica::Replica,
        world::{Fault, POOLS, World},
    },
};
use pooldeck_shared::{manifest, time::HOUR};
use serde_json::{Value, json};

on_both_databases!(
    a_removal_and_a_delete_just_after_our_own_write_are_listed,
    what_others_did_during_a_stop_is_told_from_our_own_writes,
    changes_between_our_own_writes_keep_their_places,
    an_amendment_of_the_same_length_moves_the_mark_of_the_history,
);

impl Replica {
    /// Oldest first, each as who made it and what it changed.
    async fn all_changes(&self) -> Vec<String> {
        let history = self.get("/history?outside=true&limit=50").await["changes"].take();
        let line = |change: &Value| {
            let lines = change["summary"].as_array().unwrap().iter().flat_map(Value::as_str);
            let what = match change["action"].as_str().unwrap() {
                "Edit" => Vec::from_iter(lines).join("; "),
                action => action.into(),
            };
            format!("{}: {what}", change["user"].as_str().unwrap())
        };
        history.as_array().unwrap().iter().rev().map(line).collect()
    }

    async fn others_changes(&self) -> Vec<String> {
        let mut changes = self.all_changes().await;
        changes.retain(|change| !change.starts_with("on-call"));
        changes
    }

    async fn set(&self, fields: Value) {
        let answer = self.submit("p", self.draft("p", fields).await).await.unwrap();
        assert_eq!(answer.status, 200, "{}", answer.body);
    }
}

async fn patch(world: &World, patch: Value) {
    world.patch(&format!("{POOLS}/p"), patch).await;
}

const REMOVED: &str = r#"Someone: spec.nodeLabels.a: "b" → (not set)"#;

async fn a_removal_and_a_delete_just_after_our_own_write_are_listed(database: &TestDatabase) {
    let (world, replica, _) = training(database.location()).await;
    replica.set(json!({ "nodeLabels": { "a": "b" } })).await;
    patch(&world, json!({ "spec": { "nodeLabels": null } })).await;
    // The very change that Pooldeck has made, but on a later version.
    patch(&world, json!({ "spec": { "nodeLabels": { "a": "b" } } })).await;
    world.delete(format!("{POOLS}/p")).await;
    replica.record(&world).await;
    let added = r#"Someone: spec.nodeLabels.a: (not set) → "b""#;
    assert_eq!(replica.others_changes().await, [REMOVED, added, "Someone: Delete"]);

    let latest = replica.get("/history?outside=true&limit=1").await["changes"][0].take();
    let brought_back = replica.call("POST", "/pools", json!({ "yaml": latest["before"] })).await;
    assert_eq!(brought_back.status, 201, "{}", brought_back.body);
    replica.record(&world).await;
    let uid = world.get(&format!("{POOLS}/p")).await["metadata"]["uid"].take();
    let route = format!("/pools/p?confirm=p&uid={}", uid.as_str().unwrap());
    assert_eq!(replica.call("DELETE", &route, Value::Null).await.status, 202);
    replica.record(&world).await;
    assert_eq!(replica.others_changes().await.len(), 3);
}

async fn what_others_did_during_a_stop_is_told_from_our_own_writes(database: &TestDatabase) {
    let (world, replica, _) = training(database.location()).await;
    let restart = async |replica: Replica| {
        replica.crash().await;
        world.clock.advance(HOUR);
        let replica = Replica::start(&world, database.location()).await;
        replica.record(&world).await;
        replica
    };
    // The pool ends as the record last had it.
    replica.set(json!({ "nodeLabels": { "a": "b" } })).await;
    patch(&world, json!({ "spec": { "nodeLabels": null } })).await;
    let replica = restart(replica).await;
    assert_eq!(replica.others_changes().await, [REMOVED]);

    world.set_target("p", 5).await;
    replica.set(json!({ "targetNodes": 6 })).await;
    replica.set(json!({ "targetNodes": 7 })).await;
    world.delete(format!("{POOLS}/p")).await;
    let replica = restart(replica).await;
    let expected = [REMOVED, "Someone: spec.targetNodes: 4 → 5", "Someone: Delete"];
    assert_eq!(replica.others_changes().await, expected);
}

async fn changes_between_our_own_writes_keep_their_places(database: &TestDatabase) {
    let (world, leader, _) = training(database.location()).await;
    let mut expected = Vec::new();
    let mut target = 4;
    // By the other replica's clock, our writes come after all that the leader sees, and then before.
    for ahead in [0, 2, -2] {
        let other = Replica::start(&world.with_clock_ahead(ahead), database.location()).await;
        for user in ["Someone", "on-call", "Someone", "Someone", "on-call", "Someone"] {
            expected.push(format!("{user}: spec.targetNodes: {target} → {}", target + 1));
            target += 1;
            match user {
                "on-call" => other.set(json!({ "targetNodes": target })).await,
                _ => world.set_target("p", target).await,
            }
        }
        leader.record(&world).await;
        assert_eq!(leader.all_changes().await, expected, "{ahead}");
    }
}

#[tokio::test]
async fn a_change_of_another_pool_keeps_its_place_too() {
    let (world, replica, _) = training(memory()).await;
    replica.set(json!({ "targetNodes": 5 })).await;
    world.pool("other", 0, json!({})).await;
    replica.catch_up(&world).await;
    replica.set(json!({ "targetNodes": 6 })).await;
    replica.record(&world).await;
    let changes = replica.all_changes().await;
    assert_eq!((changes.len(), changes[1].as_str()), (3, "Someone: Create"), "{changes:?}");
}

#[tokio::test]
async fn a_write_that_failed_or_is_still_open_explains_only_what_it_says() {
    let (world, replica, _) = training(memory()).await;
    world.misbehave_on_writes("/nodepools/", Fault::Refuse(403, "no"));
    assert_eq!(replica.scale("p", 5).await.status, 403);
    world.set_target("p", 5).await;
    world.misbehave_on_writes("/nodepools/", Fault::never_arrives());
    let _waiting = replica.start_scaling("p", 6).await;
    world.has_caught(1).await;
    world.set_target("p", 7).await;
    replica.record(&world).await;
    let expected = ["Someone: spec.targetNodes: 4 → 5", "Someone: spec.targetNodes: 5 → 7"];
    assert_eq!(replica.all_changes().await, expected);
}

/// Few values, so that the same change is often made by both sides. What the outside rows add up to
/// must be what others did, and while Pooldeck runs each of their changes must have its row.
#[tokio::test]
async fn in_any_mix_of_writers_and_crashes_the_rows_add_up_to_what_others_did() {
    for (seed, crashes) in [(0, false), (1, true), (2, true)] {
        let mut dice = fastrand::Rng::with_seed(seed);
        let (world, database) = (World::new().await, TestDatabase::sqlite());
        world.pool("p", 0, json!({ "nodeLabels": { "n": "0" } })).await;
        let mut replica = Replica::start(&world, database.location()).await;
        replica.record(&world).await;
        let (mut value, mut by_others) = (0, Vec::new());
        for _ in 0..24 {
            let next = (value + dice.i64(1..3)) % 3;
            let fields = json!({ "nodeLabels": { "n": next.to_string() } });
            if dice.bool() {
                replica.set(fields).await;
            } else {
                patch(&world, json!({ "spec": fields })).await;
                by_others.push(next - value);
            }
            value = next;
            match dice.u8(..6) {
                0 => replica.record(&world).await,
                1 if crashes => {
                    replica.crash().await;
                    replica = Replica::start(&world, database.location()).await;
                }
                _ => {}
            }
        }
        replica.record(&world).await;
        let history = replica.get("/history?outside=true&limit=50").await["changes"].take();
        let value_in = |side: &Value| -> i64 {
            let pool = manifest::read_one(side.as_str().unwrap()).unwrap().value();
            pool["spec"]["nodeLabels"]["n"].as_str().unwrap().parse().unwrap()
        };
        let rows = history.as_array().unwrap().iter().rev().filter(|row| row["outside"] == true);
        let rows =
            Vec::from_iter(rows.map(|row| value_in(&row["after"]) - value_in(&row["before"])));
        assert_eq!(rows.iter().sum::<i64>(), by_others.iter().sum::<i64>(), "seed {seed}");
        assert!(
            if crashes { rows.len() <= by_others.len() } else { rows == by_others },
            "seed {seed}"
        );
        assert!(rows.len() > 3, "seed {seed}");
    }
}

/// A patch, with the `managedFields` that an API server would then have.
fn written(mut patch: Value) -> Value {
    let labels = json!({ "f:metadata": { "f:labels": { "f:team": {}, "f:cost": {} } } });
    patch["metadata"]["managedFields"] = json!([
        { "manager": "kubectl-label", "time": "2026-01-01T00:00:00Z", "fieldsV1": labels },
        {
            "manager": "scaler",
            "time": "2026-01-01T00:01:00Z",
            "fieldsV1": { "f:spec": { "f:targetNodes": {} } },
        },
    ]);
    patch
}

#[tokio::test]
async fn what_comes_between_two_moves_of_the_autoscaler_is_not_its_doing() {
    let database = TestDatabase::sqlite();
    let world = World::new().await;
    world.pool("p", 1, json!({ "autoscaling": true, "minNodes": 1, "maxNodes": 9 })).await;
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    let target = |nodes: i64| json!({ "spec": { "targetNodes": nodes } });
    let label = |key: &str| json!({ "metadata": { "labels": { key: "a" } } });
    let note = json!({ "metadata": { "annotations": { "note": "a" } } });
    for change in [target(2), label("team"), target(3), note, target(4), target(5)] {
        patch(&world, written(change)).await;
    }
    replica.record(&world).await;
    replica.crash().await;
    for change in [label("cost"), target(6)] {
        patch(&world, written(change)).await;
    }
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    let expected = [
        "The autoscaler: spec.targetNodes: 1 → 2",
        r#"kubectl-label: metadata.labels.team: (not set) → "a""#,
        "The autoscaler: spec.targetNodes: 2 → 3",
        "The autoscaler: spec.targetNodes: 3 → 5",
        r#"kubectl-label: metadata.labels.cost: (not set) → "a""#,
        "The autoscaler: spec.targetNodes: 5 → 6",
    ];
    assert_eq!(replica.all_changes().await, expected);
}

#[tokio::test]
async fn a_delete_in_the_second_of_our_own_create_is_listed_after_it() {
    let (world, replica, _) = training(memory()).await;
    let yaml = crate::tests::world::manifest("brief", 0, json!({})).to_string();
    assert_eq!(replica.call("POST", "/pools", json!({ "yaml": yaml })).await.status, 201);
    replica.catch_up(&world).await;
    world.delete(format!("{POOLS}/brief")).await;
    replica.record(&world).await;
    assert_eq!(replica.all_changes().await, ["on-call: Create", "Someone: Delete"]);
}

async fn an_amendment_of_the_same_length_moves_the_mark_of_the_history(database: &TestDatabase) {
    let (world, replica, _) = training(database.location()).await;
    world.set_target("p", 5).await;
    replica.record(&world).await;
    let other = Database::new(database.location(), &world.clock);
    let cluster = other.cluster_id(&replica.app.clusters[0]).await;
    let mark = async || other.mark_of_history(&cluster).await.unwrap();
    let before = mark().await;
    replica.record(&world).await;
    assert_eq!(mark().await, before);

    let mut row = other.history_before(&cluster, None, None, true, 1).await.unwrap().remove(0);
    row.change.user = "x".repeat(row.change.user.len());
    other.amend_outside_change(&cluster, &row).await.unwrap();
    assert_ne!(mark().await, before);
}
