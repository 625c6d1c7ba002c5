//! What waits in Kueue counts everywhere, and where Kueue cannot be read that is said.

use super::{KUEUE, assert_says, coded, condition, fields, list, workload};
use crate::tests::{
    record::memory,
    replica::Replica,
    world::{Fault, Seen, World, is_watch},
};
use pooldeck_shared::{record::ledger::Usage, time::HOUR};
use serde_json::{Value, json};

const WAITING_GPUS: &str = r#"pooldeck_waiting_gpus{cluster="test",held_by="kueue"}"#;

fn is_for_kueue(request: &Seen) -> bool {
    request.uri().path().starts_with("/apis/kueue.x-k8s.io")
}

/// Four idle Nodes, and 192 GPUs that wait for them.
async fn queueing() -> World {
    let world = World::new().await;
    world.pool("p", 4, json!({})).await;
    world.queue().await;
    world.start(workload("large", 16)).await;
    world.start(workload("small", 8)).await;
    world
}

#[tokio::test]
async fn its_gpus_count_in_the_list_the_pools_row_the_review_the_record_and_the_metrics() {
    let world = queueing().await;
    let replica = Replica::start(&world, memory()).await;
    replica.get_once("/waiting", |all| all.to_string().contains("has used")).await;
    let large = replica.waiting(2).await["runs"][0].take();
    assert_eq!(
        fields(&large, &["name", "heldBy", "queue", "pods", "gpus", "reason", "message"]),
        json!([
            "Job/large in research",
            "kueue",
            "main",
            16,
            128,
            "quota",
            "insufficient unused quota"
        ])
    );
    assert_says(&large["why"], "Its queue has used 480 of its 512 GPUs, and it asks for 128.");
    assert_says(&large["why"], "It needs 16 Nodes and 4 are free.");
    replica.record(&world).await;
    replica.record(&world).await;
    assert_eq!(replica.get("/pools/p").await["row"]["usage"]["waitingGpus"]["own"], 192);

    let impact = replica.impact_of(0).await;
    let effect = coded(&impact["effects"], "waiting");
    assert_eq!(effect["title"], "2 waiting runs would have used these Nodes");
    assert_says(&effect["detail"], "They ask for 192 GPUs.");
    assert_eq!(impact["needsConfirm"], false);
    assert!(coded(&replica.impact_of(5).await["effects"], "waiting").is_null());

    let usage: Usage = serde_json::from_value(replica.get("/usage").await).unwrap();
    let hours = usage.recorded_seconds as f64 / HOUR as f64;
    assert_eq!((usage.waiting_gpu_hours.unwrap() / hours).round(), 192.0);
    assert_eq!(Vec::from_iter(usage.rows.iter().map(|row| &*row.key)), ["p"]);
    let chart = replica.get("/usage/chart").await;
    let mut recorded = list(&chart["bars"]).iter().filter(|bar| bar["recordedSeconds"] != 0);
    assert_eq!(recorded.next().unwrap()["waitingGpus"], 192.0);
    let metrics = replica.metrics().await;
    assert!(metrics.contains(&format!("{WAITING_GPUS} 192\n")), "{metrics}");
    assert!(!metrics.contains(r#"kind="waiting""#), "{metrics}");
}

#[tokio::test]
async fn a_workload_that_is_on_hold_admitted_or_gone_does_not_wait() {
    let world = queueing().await;
    world.start(workload("third", 1)).await;
    let replica = Replica::recording(&world).await;
    replica.waiting(3).await;
    let path = |name: &str| format!("{KUEUE}/namespaces/research/workloads/{name}");
    let on_hold = json!({ "status": condition("QuotaReserved", "OnHold", "") });
    world.patch(&path("large/status"), on_hold).await;
    assert!(!replica.waiting(2).await.to_string().contains("large"));
    let queue = replica.get("/queues").await["queues"][0].take();
    assert_eq!(fields(&queue, &["waitingWorkloads", "waitingGpus"]), json!([2, 72]));

    let admitted =
        json!({ "status": { "conditions": [{ "type": "Admitted", "status": "True" }] } });
    world.patch(&path("small/status"), admitted).await;
    world.delete(path("third")).await;
    replica.waiting(0).await;
    assert!(replica.get("/pools/p").await["row"]["usage"]["waitingGpus"].is_null());
    assert!(coded(&replica.impact_of(0).await["effects"], "waiting").is_null());
    assert!(replica.metrics().await.contains(&format!("{WAITING_GPUS} 0\n")));
}

#[tokio::test]
async fn kueue_is_watched_once_it_is_installed() {
    let world = queueing().await;
    world.misbehave(|request| is_for_kueue(request).then_some(Fault::Refuse(404, "not found")));
    let replica = Replica::recording(&world).await;
    replica.waiting(0).await;
    assert!(coded(&replica.impact_of(0).await["effects"], "waiting").is_null());
    assert_eq!(world.count(|request| is_watch(request, &format!("{KUEUE}/workloads"))), 0);
    world.heal();
    replica.waiting(2).await;
    assert_eq!(replica.get("/pools/p").await["row"]["usage"]["waitingGpus"]["own"], 192);
}

#[tokio::test]
async fn without_the_permission_what_waits_there_is_unknown_and_not_zero() {
    let world = queueing().await;
    let is_refused = |request: &Seen| request.uri().path().starts_with(KUEUE);
    world.misbehave(move |request| is_refused(request).then_some(Fault::Refuse(403, "forbidden")));
    let replica = Replica::recording(&world).await;
    let is_said = |all: &Value| all["caveats"].to_string().contains("cannot be seen");
    let all = replica.get_once("/waiting", is_said).await;
    assert_eq!(all["runs"], json!([]));
    assert_says(&all["caveats"][0], "Kueue's Workloads cannot be seen");
    assert_eq!(replica.get("/pools").await["sources"]["queues"]["state"], "missing");
    let impact = replica.impact_of(0).await;
    assert_eq!(coded(&impact["effects"], "waiting")["title"], "What waits in Kueue is unknown");
    let metrics = replica.metrics().await;
    assert!(!metrics.contains(WAITING_GPUS) && metrics.contains("pooldeck_gpus{"), "{metrics}");
}

#[tokio::test]
async fn with_the_workloads_alone_runs_are_listed_without_their_queues_figures() {
    let world = queueing().await;
    let is_refused = |request: &Seen| {
        ["queues", "flavors"].iter().any(|kind| request.uri().path().ends_with(kind))
    };
    world.misbehave(move |request| is_refused(request).then_some(Fault::Refuse(403, "forbidden")));
    let replica = Replica::recording(&world).await;
    assert_says(&replica.waiting(2).await["runs"][0]["why"], "It waits for Kueue's quota.");
}
