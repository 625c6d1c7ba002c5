//! A review may read Pods from the API server's cache, and a write must prove that it is current.

use super::{
    replica::Replica,
    world::{Fault, Seen, World, is_list},
};
use crate::{
    cluster::{Cluster, Extent},
    database::Location,
    k8s::Connection,
    settings::Settings,
};
use serde_json::json;
use std::sync::Arc;

fn asks_for(request: &Seen, part: &str) -> bool {
    is_list(request, "/api/v1/pods") && request.uri().to_string().contains(part)
}

#[tokio::test]
async fn a_write_finds_the_work_that_a_stale_cache_kept_from_its_review() {
    let world = World::new().await;
    let nodes =
        world.pool("p", 2, json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } })).await;
    world.pod("train-0", &nodes[0], ["Job", "train", "uid"]).await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    let draft = replica.draft("p", json!({ "targetNodes": 0 })).await;
    let empty = |next: &str| {
        Fault::Answer(
            json!({ "metadata": { "resourceVersion": "77", "continue": next }, "items": [] }),
        )
    };

    // The Pod is on no first page, and the cache first reaches the page's version and then cannot.
    for is_cache_behind in [false, true] {
        let mut has_answered = false;
        world.misbehave(move |request| match request {
            _ if asks_for(request, "resourceVersion=0") => Some(empty("")),
            _ if asks_for(request, "resourceVersion=77") => {
                is_cache_behind.then_some(Fault::Refuse(504, "Too large resource version"))
            }
            _ if asks_for(request, "limit=") && !std::mem::replace(&mut has_answered, true) => {
                Some(empty("more"))
            }
            _ => None,
        });
        assert_eq!(replica.review("p", &draft).await.body["impact"]["needsConfirm"], false);
        let refusal = replica.submit("p", draft.clone()).await.unwrap();
        assert_eq!(refusal.status, 428);
        let worst = &refusal.body["impact"]["effects"][0];
        assert!(worst["level"] == "critical" && worst.to_string().contains("Job/train"), "{worst}");
        assert_eq!(world.target_of("p").await, 2);
    }
    assert!(world.count(|request| asks_for(request, "resourceVersionMatch=NotOlderThan")) > 2);
}

#[tokio::test]
async fn a_question_about_one_pool_makes_etcd_read_no_pods() {
    let world = World::new().await;
    let nodes = world.pool("p", 2, json!({})).await;
    world.pod("train-0", &nodes[0], ["Job", "train", "uid"]).await;
    let settings = Arc::new(Settings::parse(b"{}").unwrap());
    let (connection, catalog) = (Connection::fixed("c", world.client()), settings.catalog());
    let cluster = Cluster::unwatched(connection, &settings, &catalog.unwrap().into(), &world.clock);
    cluster.read_once(Extent::Around("p")).await;
    assert!(cluster.view().host(&nodes[0]).unwrap().0.pods.iter().any(|it| &*it.name == "train-0"));
    // One list for each Node, and one of the Pods that wait.
    assert_eq!(world.count(|request| asks_for(request, "resourceVersion=0")), 3);
    assert_eq!(world.count(|request| asks_for(request, "")), 3);
}
