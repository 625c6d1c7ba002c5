//! A panic leaves no page that says Live and stands still.

use super::{replica::Replica, until, world::World};
use crate::{cluster::Bug, database::Location};
use serde_json::json;

#[tokio::test]
async fn after_a_panic_the_pages_are_stale_until_the_work_succeeds_again() {
    let world = World::new().await;
    world.pool("p", 1, json!({})).await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    let cluster = &replica.app.clusters[0];
    for (bug, target) in [(Bug::InViews, 2), (Bug::InTheWatchOfPools, 3)] {
        let mut stream = replica.stream("?topic=pools").await;
        stream.until(|frame| frame["sources"]["pools"]["state"] == "live").await;
        cluster.plant(Some(bug));
        world.set_target("p", target).await;
        let frame = stream.until(|frame| frame["sources"]["pools"]["state"] == "stale").await;
        let title = &frame["sources"]["pools"]["trouble"]["title"];
        assert_eq!(title, "Pooldeck has met a bug of its own");
        assert!(replica.metrics().await.contains(r#"source="pools"} 0"#));

        cluster.plant(None);
        stream.until(|frame| frame["sources"]["pools"]["state"] == "live").await;
        let is_current = async || cluster.view().pools["p"].pool().spec.target() == target as i64;
        until("the change that it failed on is shown", is_current).await;
    }
}
