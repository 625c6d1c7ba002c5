//! The history that earlier releases kept in ConfigMaps is imported once, and never written.

use super::{
    database::TestDatabase,
    replica::{Replica, scaled},
    world::{CONFIG_MAPS, Fault, World, is_list, is_write},
};
use crate::{database::Location, digest::digest};
use serde_json::{Value, json};

on_both_databases!(
    each_change_is_imported_once_though_an_old_replica_goes_on_writing,
    what_the_database_has_already_is_not_imported,
    a_context_that_is_pointed_at_another_cluster_inherits_no_history,
);

async fn start(world: &World, database: Location) -> Replica {
    start_with(world, &[], database).await
}

async fn start_with(world: &World, others: &[(&str, &World)], database: Location) -> Replica {
    let settings = json!({ "namespace": "pooldeck" });
    let replica = Replica::start_on(world, others, database, settings).await;
    replica.keep_up().await;
    replica
}

/// As a release stored these changes, newest first, of one pool in the cluster of that name.
pub async fn store_config_map(world: &World, cluster: &str, changes: &[Value]) {
    let pool = changes[0]["pool"].as_str().unwrap();
    let name = format!("pooldeck-history-{}", digest(&format!("{cluster}\n{pool}")));
    let map = json!({
        "metadata": { "name": name, "labels": { "pooldeck.dev/history": digest(cluster) } },
        "data": { "version": "1", "changes": json!(changes).to_string() },
    });
    if world
        .call(http::Method::PATCH, &format!("{CONFIG_MAPS}/{name}"), map.clone())
        .await
        .is_null()
    {
        world.create(CONFIG_MAPS, map).await;
    }
}

pub fn old_change(at: i64, summary: &str) -> Value {
    json!({ "at": at, "user": "ada", "action": "Edit", "pool": "p", "summary": [summary] })
}

async fn each_change_is_imported_once_though_an_old_replica_goes_on_writing(
    database: &TestDatabase,
) {
    let mut random = fastrand::Rng::with_seed(7665);
    let world = World::new().await;
    let mut replica = start(&world, database.location()).await;
    let (mut stored, mut made) = (Vec::<Value>::new(), Vec::new());
    let mut at = world.clock.now() - 1000;
    for step in 0..30 {
        // Often the very same change again, within the same second.
        at += random.i64(0..2);
        let summary = scaled(0, random.i64(1..3));
        stored.insert(0, old_change(at, &summary));
        made.push(summary);
        if random.bool() {
            stored[0]["id"] = format!("{at:010}{:06}-{step:08x}", 1000 * (step + 1)).into();
        } else {
            // The first release knows no ids, and drops them.
            stored.iter_mut().for_each(|change| change["id"] = Value::Null);
        }
        store_config_map(&world, "test", &stored).await;
        if random.u8(..5) == 0 {
            replica.crash().await;
            replica = start(&world, database.location()).await;
        }
        replica.keep_up().await;
        assert_eq!(replica.history("p").await, made, "step {step}");
    }
}

async fn what_the_database_has_already_is_not_imported(database: &TestDatabase) {
    let world = World::new().await;
    world.pool("p", 1, json!({})).await;
    let replica = start(&world, database.location()).await;
    replica.scale("p", 2).await;
    let own = replica.get("/history").await["changes"][0].take();
    let older = old_change(world.clock.now() - 60, "older");
    store_config_map(&world, "test", &[own, older]).await;
    replica.keep_up().await;
    assert_eq!(replica.history("p").await, ["older".into(), scaled(1, 2)]);

    let lists = world.count(|request| is_list(request, CONFIG_MAPS));
    replica.scale("p", 3).await;
    replica.history("p").await;
    replica.shut_down().await.unwrap();
    assert_eq!(world.count(|request| is_list(request, CONFIG_MAPS)), lists);
    assert_eq!(world.count(|request| is_write(request, "configmaps")), 0);
}

async fn a_context_that_is_pointed_at_another_cluster_inherits_no_history(database: &TestDatabase) {
    let home = World::new().await;
    store_config_map(&home, "prod", &[old_change(home.clock.now() - 60, "of the first")]).await;
    let (first, second) = (World::another(0).await, World::another(1).await);
    for (prod, changes) in [(&first, 1), (&second, 0), (&first, 1)] {
        let replica = start_with(&home, &[("prod", prod)], database.location()).await;
        let answer = replica.respond("GET", "/api/v1/clusters/prod/history", Value::Null);
        let body = axum::body::to_bytes(answer.await.unwrap().into_body(), usize::MAX).await;
        let history: Value = serde_json::from_slice(&body.unwrap()).unwrap();
        assert_eq!(history["changes"].as_array().unwrap().len(), changes, "{history}");
        replica.crash().await;
    }
}

#[tokio::test]
async fn an_import_that_fails_is_reported_and_made_later() {
    let world = World::new().await;
    store_config_map(&world, "test", &[old_change(world.clock.now() - 60, "old")]).await;
    let refuse = |code| {
        let fault = Fault::Refuse(code, "free text");
        world.misbehave(move |request| is_list(request, CONFIG_MAPS).then(|| fault.clone()));
    };
    refuse(500);
    let replica = start(&world, Location::Memory { for_want_of_folder: None }).await;
    let warnings = async || replica.get("/history").await["warnings"].to_string();
    let warning = warnings().await;
    assert!(warning.contains("not been imported yet") && !warning.contains("free"), "{warning}");

    refuse(403);
    replica.keep_up().await;
    assert_eq!(warnings().await, "null", "a new installation needs no such permission");

    world.heal();
    let labels = json!({ "pooldeck.dev/history": digest("test") });
    let metadata = json!({ "name": "edited", "labels": labels });
    let data = json!({ "version": "1", "changes": "[{" });
    world.create(CONFIG_MAPS, json!({ "metadata": metadata, "data": data })).await;
    replica.keep_up().await;
    assert_eq!(replica.history("p").await, ["old"]);
    assert!(warnings().await.contains("cannot be read: edited."));
}
