//! The limits in the settings: the cap on cost, and reasons.

use super::{
    database::TestDatabase,
    replica::Replica,
    world::{World, manifest},
};
use crate::database::Location;
use pooldeck_shared::time::DAY;
use serde_json::{Value, json};

on_both_databases!(
    small_steps_add_up_for_a_day_across_replicas,
    replicas_that_race_do_not_pass_the_cap_together
);

const IN_MEMORY: Location = Location::Memory { for_want_of_folder: None };

/// Ten L40S Nodes.
fn capped() -> Value {
    json!({ "limits": { "monthlyIncrease": { "admin": 131_400 } } })
}

async fn small_steps_add_up_for_a_day_across_replicas(database: &TestDatabase) {
    let world = World::new().await;
    world.pool("p", 2, json!({})).await;
    let first = Replica::start_with(&world, database.location(), capped()).await;
    let second = Replica::start_with(&world, database.location(), capped()).await;
    assert_eq!(first.scale("p", 6).await.status, 200);
    let new_pool = |nodes| json!({ "yaml": manifest("q", nodes, json!({})).to_string() });
    assert_eq!(second.call("POST", "/pools", new_pool(7)).await.status, 403);
    assert_eq!(second.call("POST", "/pools", new_pool(6)).await.status, 201);

    let ceiling = json!({ "autoscaling": true, "minNodes": 6, "maxNodes": 7 });
    let draft = first.draft("p", ceiling).await;
    let review = first.review("p", &draft).await;
    assert!(review.body["impact"]["refusal"].as_str().unwrap().contains("$144,540"), "{review:?}");
    let refused = first.submit("p", draft.clone()).await.unwrap();
    assert_eq!((refused.status, &refused.body["type"]), (403, &json!("urn:pooldeck:over-cap")));
    assert_eq!(first.scale("q", 5).await.status, 200, "a shrink is never capped");
    assert_eq!(first.scale("p", 8).await.status, 403);
    world.clock.advance(DAY + 1);
    assert_eq!(first.scale("p", 16).await.status, 200);
}

async fn replicas_that_race_do_not_pass_the_cap_together(database: &TestDatabase) {
    let world = World::new().await;
    let mut racers = Vec::new();
    for pool in ["a", "b", "c", "d"] {
        world.pool(pool, 0, json!({})).await;
        let replica = Replica::start_with(&world, database.location(), capped()).await;
        replica.keep_up().await;
        let draft = replica.draft(pool, json!({ "targetNodes": 6 })).await;
        racers.push((replica, pool, draft));
    }
    let writes = racers.iter().map(|(replica, pool, draft)| replica.submit(pool, draft.clone()));
    let answers = futures::future::join_all(writes).await;
    let mut statuses: Vec<u16> = answers.into_iter().map(|answer| answer.unwrap().status).collect();
    statuses.sort();
    assert_eq!(statuses, [200, 403, 403, 403]);
}

#[tokio::test]
async fn without_the_database_a_capped_user_can_shrink_but_not_grow() {
    let world = World::new().await;
    world.pool("p", 2, json!({})).await;
    let database = TestDatabase::own_postgres();
    let replica = Replica::start_with(&world, database.location(), capped()).await;
    database.kill();
    assert_eq!(replica.scale("p", 3).await.status, 403);
    assert_eq!(replica.scale("p", 1).await.status, 200);
}

#[tokio::test]
async fn a_reason_is_needed_where_the_settings_say() {
    let world = World::new().await;
    world.pool("plain", 1, json!({})).await;
    world.pool("managed", 1, json!({})).await;
    let mark = json!({ "metadata": { "labels": { "kustomize.toolkit.fluxcd.io/name": "pools" } } });
    world.patch(&format!("{}/managed", super::world::POOLS), mark).await;
    for (setting, pool, is_needed) in [
        ("emergencyOnly", "plain", false),
        ("emergencyOnly", "managed", true),
        ("requireReason", "plain", true),
    ] {
        let replica =
            Replica::start_with(&world, IN_MEMORY, json!({ "limits": { setting: true } })).await;
        let target = world.target_of(pool).await + 1;
        let mut draft = replica.draft(pool, json!({ "targetNodes": target })).await;
        let review = replica.review(pool, &draft).await;
        assert_eq!(review.body["impact"]["needsReason"].is_string(), is_needed);
        draft["reason"] = " ".into();
        let status = replica.submit(pool, draft.clone()).await.unwrap().status;
        assert_eq!(status, if is_needed { 400 } else { 200 });
        draft["reason"] = "an outage".into();
        replica.submit(pool, draft).await.unwrap();
        assert_eq!(world.target_of(pool).await, target);
    }
}
