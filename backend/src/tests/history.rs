//! The history is paged, live and by uid.

use super::{
    database::TestDatabase,
    import::{old_change, store_config_map},
    replica::{Replica, scaled},
    world::{POOLS, World, manifest},
};
use crate::database::Location;
use pooldeck_shared::{api::Change, editor::change::revert, model::Pool};
use serde_json::{Value, json};

on_both_databases!(
    pages_hold_every_change_once_while_more_are_made,
    a_change_through_another_replica_of_the_database_reaches_the_stream,
);

const IN_MEMORY: Location = Location::Memory { for_want_of_folder: None };

fn summaries(page: &Value) -> Vec<String> {
    let changes = page["changes"].as_array().unwrap().iter();
    changes.map(|change| change["summary"][0].as_str().unwrap().into()).collect()
}

async fn pages_hold_every_change_once_while_more_are_made(database: &TestDatabase) {
    let world = World::new().await;
    world.pool("p", 0, json!({})).await;
    world.pool("other", 0, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    for target in 1..=12 {
        replica.scale("p", target).await;
    }
    let mut page = replica.get("/history?limit=4").await;
    let mut seen = summaries(&page);
    for target in 20.. {
        let Some(next) = page["next"].as_str() else { break };
        replica.scale("other", target).await;
        page = replica.get(&format!("/history?limit=4&before={next}")).await;
        assert_eq!(summaries(&page).len(), 4, "a full last page has no next");
        seen.extend(summaries(&page));
    }
    assert_eq!(seen, (1..=12).rev().map(|to| scaled(to - 1, to)).collect::<Vec<_>>());
    assert_eq!(summaries(&replica.get("/history?limit=9&pool=other").await).len(), 2);

    let released = replica.get("/history").await;
    assert_eq!((summaries(&released).len(), &released["next"]), (5 + 2, &Value::Null));
    assert_eq!(replica.call("GET", "/history?limit=0", Value::Null).await.status, 400);
}

async fn a_change_through_another_replica_of_the_database_reaches_the_stream(
    database: &TestDatabase,
) {
    let world = World::new().await;
    world.pool("p", 0, json!({})).await;
    let start = || Replica::start(&world, database.location());
    let (reader, writer) = (start().await, start().await);
    let mut stream = reader.stream("?topic=history").await;
    let has_mark = |frame: &Value| frame["put"][0].is_string();
    let first = stream.until(has_mark).await;
    writer.scale("p", 1).await;
    writer.keep_up().await;
    world.clock.advance(2);
    assert_ne!(stream.until(has_mark).await["put"], first["put"]);
    assert_eq!(summaries(&reader.get("/history?limit=1").await), [scaled(0, 1)]);
}

#[tokio::test]
async fn a_pool_that_takes_a_deleted_ones_name_takes_none_of_its_changes() {
    let world = World::new().await;
    let replica = Replica::start(&world, IN_MEMORY).await;
    let create = async || {
        let yaml = manifest("p", 0, json!({})).to_string();
        replica.call("POST", "/pools", json!({ "yaml": yaml })).await;
        Pool::of(&world.get(&format!("{POOLS}/p")).await)
    };
    let old = create().await;
    replica.scale("p", 1).await;
    replica.call("DELETE", &format!("/pools/p?confirm=p&uid={}", old.uid), Value::Null).await;
    let new = create().await;
    replica.scale("p", 2).await;

    let changes_of = async |pool: &Pool| -> Vec<Change> {
        let page = replica.get(&format!("/history?pool=p&uid={}", pool.uid)).await;
        serde_json::from_value(page["changes"].clone()).unwrap()
    };
    let [of_old, of_new] = [changes_of(&old).await, changes_of(&new).await];
    let actions = |changes: &[Change]| Vec::from_iter(changes.iter().map(|c| c.action.clone()));
    assert_eq!(actions(&of_old), ["Delete", "Edit", "Create"]);
    assert_eq!(actions(&of_new), ["Edit", "Create"]);
    assert!(revert(&of_old[1], Some(&new)).is_none() && revert(&of_new[0], Some(&new)).is_some());
}

#[tokio::test]
async fn a_change_without_a_uid_is_of_the_pool_that_was_there_when_it_was_made() {
    let world = World::new().await;
    world.pool("p", 0, json!({})).await;
    let pool = Pool::of(&world.get(&format!("{POOLS}/p")).await);
    let created = pool.created.unwrap();
    let changes = [old_change(created, "own"), old_change(created - 60, "earlier")];
    store_config_map(&world, "test", &changes).await;
    let replica = Replica::start_with(&world, IN_MEMORY, json!({ "namespace": "pooldeck" })).await;
    replica.keep_up().await;

    assert_eq!(summaries(&replica.get(&format!("/history?uid={}", pool.uid)).await), ["own"]);
    assert_eq!(summaries(&replica.get("/history?pool=p&limit=9").await), ["own", "earlier"]);
}
