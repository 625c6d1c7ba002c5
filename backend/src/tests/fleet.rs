//! The routes that span clusters, and the traffic to the page of a large pool.

use super::{
    replica::Replica,
    until,
    world::{Fault, World},
};
use crate::database::Location;
use serde_json::{Value, json};

const IN_MEMORY: Location = Location::Memory { for_want_of_folder: None };

async fn with_pool(number: u64, pool: &str) -> World {
    let world = World::another(number).await;
    let nodes = world.pool(pool, 1, json!({})).await;
    world.pod("train-0", &nodes[0], ["Job", &format!("{pool}-run"), "uid"]).await;
    world
}

fn names(list: &Value) -> Vec<String> {
    let name = |it: &Value| format!("{}/{}", it["cluster"], it["name"]).replace('"', "");
    list.as_array().unwrap().iter().map(name).collect()
}

#[tokio::test]
async fn the_fleet_has_only_the_clusters_of_a_role_and_says_when_one_is_missing() {
    let (first, west) = (with_pool(0, "a").await, with_pool(1, "b").await);
    let (private, dead) = (with_pool(2, "c").await, with_pool(3, "d").await);
    dead.misbehave(|_| Some(Fault::Refuse(503, "down")));
    let others = [("west", &west), ("private", &private), ("dead", &dead)];
    for (clusters, is_partial) in
        [(json!(["test", "west"]), false), (json!(["test", "west", "dead"]), true)]
    {
        let roles = json!([{ "role": "viewer", "users": ["on-call"], "clusters": clusters }]);
        let replica =
            Replica::start_on(&first, &others, IN_MEMORY, json!({ "roles": roles })).await;
        let get = async |path: &str| {
            let response = replica.respond("GET", path, Value::Null).await.unwrap();
            let bytes = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
            serde_json::from_slice::<Value>(&bytes).unwrap()
        };
        let search = async |text: &str| get(&format!("/api/v1/fleet/search?text={text}")).await;
        until("both runs are seen", async || names(&search("run").await["runs"]).len() == 2).await;
        until("both pools are seen", async || names(&search("").await["pools"]).len() == 2).await;

        until("all is live", async || search("x").await["partial"] == is_partial).await;
        let fleet = get("/api/v1/fleet").await;
        assert_eq!(names(&fleet["pools"]), ["test/a", "west/b"]);
        assert_eq!(fleet["partial"], is_partial);
        assert_eq!(names(&search("west+000").await["nodes"]), ["west/b-000"]);
        assert_eq!(search(&"x".repeat(301)).await["status"], 400);
    }
}

#[tokio::test]
async fn one_stream_follows_each_cluster_and_refuses_those_without_a_role() {
    let (first, private) = (with_pool(0, "a").await, with_pool(1, "secret").await);
    let dead = with_pool(2, "d").await;
    dead.misbehave(|_| Some(Fault::Refuse(503, "down")));
    let roles = json!([{ "role": "viewer", "users": ["on-call"], "clusters": ["test", "dead"] }]);
    let others = [("private", &private), ("dead", &dead)];
    let replica = Replica::start_on(&first, &others, IN_MEMORY, json!({ "roles": roles })).await;
    let path = "/api/v1/fleet/stream";
    assert_eq!(replica.respond("GET", path, Value::Null).await.unwrap().status(), 400);

    let path = format!("{path}?cluster=test&cluster=private&cluster=dead&cluster=absent");
    let about = async |cluster: &str, test: fn(&Value) -> bool| {
        let mut stream = replica.stream_at(&path).await;
        let news = stream.until(|news| news["cluster"] == cluster && test(news)).await;
        (news, stream)
    };
    let [(private, _), (absent, _)] =
        [about("private", |_| true).await, about("absent", |_| true).await];
    assert_eq!(private["problem"]["status"], 403);
    assert_eq!(private["problem"], absent["problem"]);

    dead.heal();
    let has_rows = |news: &Value| news["frame"]["put"][0].is_object();
    let (revived, mut stream) = about("dead", has_rows).await;
    assert_eq!(revived["frame"]["put"][0]["name"], "d");
    first.pool("late", 0, json!({})).await;
    let late = stream.until(|news| news["frame"]["put"].to_string().contains("late")).await;
    assert_eq!(late["cluster"], "test");
    stream.until(|news| news["more"] == false).await;
    assert!(!stream.text.contains("secret"));
}

#[tokio::test]
async fn one_pod_costs_the_page_of_a_pool_of_1500_nodes_under_two_kilobytes() {
    let world = World::new().await;
    let nodes = world.pool("p", 1500, json!({})).await;
    for (place, node) in nodes.iter().enumerate().skip(1).step_by(3) {
        let run = format!("run-{}", place / 12);
        world.pod(&format!("pod-{place}"), node, ["Job", &run, &run]).await;
    }
    let replica = Replica::start(&world, IN_MEMORY).await;
    let idle = async || replica.get("/pools/p").await["row"]["usage"]["idleNodes"] == 1000;
    until("all Pods are seen", idle).await;
    let mut stream = replica.stream("?topic=pool&pool=p&splices=true").await;
    stream.until(|frame| frame["splices"].is_array()).await;
    let whole = std::mem::take(&mut stream.text).len();

    world.pod("late-0", &nodes[0], ["Job", "late", "late"]).await;
    stream.until(|frame| frame.to_string().contains("Job/late")).await;
    println!("The whole row is {whole} bytes, and the change {}.", stream.text.len());
    assert!(whole > 20_000 && stream.text.len() < 2000, "{whole}, then {}", stream.text);
}
