//! Keeping a Node out.

use super::{MEMORY, Site, drain, rollout};
use pooldeck_shared::time::{HOUR, timestamp};
use serde_json::{Value, json};

fn holding(nodes: &[String]) -> Value {
    drain(nodes, json!({ "then": "hold" }))
}

#[tokio::test]
async fn a_hold_outlasts_a_reboot_and_is_unavailable_priced_and_ticketed_until_it_is_lifted() {
    let mut site = Site::staged(2).await;
    let taints = site.cks.node("p-000").await.taints;
    let id = site.start(holding(&site.nodes[..1])).await;
    site.until(&id, "done", "Empty, and held: p-000").await;
    site.replica.act("safeReboot", &site.nodes[..1]).await.unwrap();
    site.rounds(5).await;
    let node = site.cks.node("p-000").await;
    let hold = node.hold.unwrap();
    assert_eq!([hold.by, hold.why], ["on-call", "a bad fan"]);
    assert_eq!(node.taints.last().unwrap().to_string(), "pooldeck.dev/hold=true:NoSchedule");

    site.catch_up().await;
    let pool = site.replica.get("/pools/p").await;
    assert_eq!(pool["row"]["usage"]["gpus"]["unavailable"], 8);
    let findings = pool["findings"].to_string();
    assert!(
        findings.contains("at $18.00 an hour") && findings.contains("by on-call: a bad fan"),
        "{findings}"
    );
    let ticket = site.replica.get("/nodes/p-000/ticket").await["text"].to_string();
    assert!(ticket.contains("Please replace the Node") && ticket.contains("a bad fan"), "{ticket}");
    assert!(site.refusal(holding(&site.nodes[..1])).await.contains("held already"));
    let shrink = site.replica.draft("p", json!({ "targetNodes": 1 })).await;
    assert!(site.post("/pools/p/plan", shrink).await.body.to_string().contains("p-000 is held"));
    let reboot = site.start(drain(&site.nodes[..1], json!({ "then": "reboot" }))).await;
    site.until(&reboot, "done", "Still cordoned or held, but not by this task: p-000").await;
    let update = site.start(rollout(json!({}))).await;
    site.until(&update, "done", "Set aside: p-000").await;

    assert_eq!(site.post("/nodes/p-000/release", Value::Null).await.status, 200);
    assert_eq!(site.cks.node("p-000").await.taints, taints);
    assert_eq!(site.post("/nodes/p-000/release", Value::Null).await.status, 409);
}

#[tokio::test]
async fn a_hold_with_an_end_is_lifted_then_though_its_user_has_been_away() {
    let mut site = Site::with(1, MEMORY, json!({ "taskAccessHours": 1 })).await;
    let end = timestamp(site.cks.world.clock.now() + 2 * HOUR);
    let id = site.start(drain(&site.nodes, json!({ "then": "hold", "holdUntil": end }))).await;
    site.wait(2 * HOUR - 60).await;
    assert!(site.cks.node("p-000").await.hold.is_some());
    site.wait(120).await;
    assert!(site.cks.node("p-000").await.hold.is_none());
    site.until(&id, "done", "The hold has ended. Back in service: p-000").await;
}

#[tokio::test]
async fn the_cap_holds_in_the_review_and_between_tasks() {
    let mut site = Site::with(3, MEMORY, json!({ "limits": { "heldNodes": 1 } })).await;
    assert!(site.refusal(holding(&site.nodes[..2])).await.contains("limits.heldNodes allows 1"));
    let late = json!({ "then": "hold", "holdUntil": "2998-01-01T00:00:00Z", "notBefore": "2999-01-01T00:00:00Z" });
    assert!(site.refusal(drain(&site.nodes[..1], late)).await.contains("before it begins"));
    for place in 0..2 {
        site.start(holding(&site.nodes[place..=place])).await;
    }
    site.rounds(4).await;
    assert_eq!(site.cks.names_of(|node| node.hold.is_some()).await.len(), 1);
    for (more, cause) in [
        (json!({ "then": "hold", "holdUntil": "soon" }), "RFC 3339"),
        (json!({ "then": "hold", "holdUntil": "2020-01-01T00:00:00Z" }), "in the past"),
        (json!({ "holdUntil": "2999-01-01T00:00:00Z" }), "only with then: hold"),
    ] {
        assert!(site.refusal(drain(&site.nodes[2..], more)).await.contains(cause), "{cause}");
    }
}
