//! Making room for a run.

use super::{NODES, Site, codes, make_room};
use crate::tests::world::{is_write, pod};
use pooldeck_shared::{cks::label, time::MINUTE};
use serde_json::{Value, json};

const WORKLOADS: &str = "/apis/kueue.x-k8s.io/v1beta2/namespaces/research/workloads";

/// `train` has two of three Nodes and `small` the third, and `big` waits for one.
async fn crowded() -> Site {
    let mut site = Site::new(3).await;
    site.run_job(0).await;
    site.run_job(1).await;
    site.cks.world.pod("small-0", "p-002", ["Job", "small", "small"]).await;
    site.cks.submit("big", 1).await;
    site
}

fn evicting() -> Value {
    make_room("big", json!({ "evict": true, "confirm": "big" }))
}

async fn held(site: &Site) -> Vec<String> {
    site.cks.names_of(|node| node.hold.is_some()).await
}

#[tokio::test]
async fn it_opens_the_node_only_once_the_victims_replacement_is_placed_elsewhere() {
    let mut site = crowded().await;
    assert_eq!(site.post("/tasks", make_room("big", json!({ "evict": true }))).await.status, 428);
    let review = site.review(evicting()).await.to_string();
    assert!(review.contains("Job/small in research: there is no room elsewhere"), "{review}");
    let id = site.start(evicting()).await;
    site.until(&id, "waiting", "in case the cleared runs make new Pods").await;
    site.cks.world.start(pod("a-replacement", None, ["Job", "small", "small"])).await;
    site.wait(10 * MINUTE).await;
    site.until(&id, "waiting", "placed elsewhere").await;
    assert_eq!(held(&site).await, ["p-002"]);

    site.cks.pool("q", 1, json!({})).await;
    site.cks.schedule().await;
    site.until(&id, "running", "Waiting for the run to start").await;
    site.cks.schedule().await;
    site.until(&id, "done", "The run has started").await;
    assert_eq!(site.cks.pods().await, ["a-replacement", "big-0", "train-0", "train-1"]);
    assert_eq!(held(&site).await, [""; 0]);
}

#[tokio::test]
async fn it_waits_until_kueue_has_let_the_victims_workload_go() {
    let mut site = crowded().await;
    let owner = json!({ "kind": "Job", "name": "small" });
    let metadata = json!({ "name": "small", "namespace": "research", "ownerReferences": [owner] });
    let status = json!({ "conditions": [{ "type": "Admitted", "status": "True" }] });
    let kind = "kueue.x-k8s.io/v1beta2";
    let workload =
        json!({ "apiVersion": kind, "kind": "Workload", "metadata": metadata, "status": status });
    site.cks.world.start(workload).await;
    let id = site.start(evicting()).await;
    site.wait(10 * MINUTE).await;
    site.until(&id, "waiting", "for Kueue to let").await;
    assert_eq!(held(&site).await, ["p-002"]);
    site.cks.world.delete(format!("{WORKLOADS}/small")).await;
    site.until(&id, "running", "Waiting for the run to start").await;
}

#[tokio::test]
async fn when_another_run_takes_the_node_it_says_which_and_evicts_no_more() {
    let mut site = crowded().await;
    site.cks.submit("another", 1).await;
    assert!(site.review(evicting()).await.to_string().contains("1 other waiting run could take"));
    let id = site.start(evicting()).await;
    site.until(&id, "running", "Waiting for the run to start").await;
    site.cks.schedule().await;
    assert!(
        site.until(&id, "failed", "Other work has taken").await.contains("Job/another in research")
    );
    assert_eq!(site.cks.world.count(|request| is_write(request, "/eviction")), 1);
}

#[tokio::test]
async fn without_evict_it_waits_and_a_run_that_is_deleted_frees_its_nodes() {
    let mut site = crowded().await;
    let id = site.start(make_room("big", json!({}))).await;
    site.until(&id, "waiting", "work on p-002").await;
    site.cks.end("big-0").await;
    site.until(&id, "failed", "no longer waits").await;
    assert_eq!((held(&site).await.len(), site.cks.pods().await.len()), (0, 3));
}

#[tokio::test]
async fn it_is_refused_for_quota_and_where_clearing_would_not_help() {
    let site = crowded().await;
    site.cks.submit("huge", 4).await;
    let mut gated = pod("gated-0", None, ["Job", "gated", "gated"]);
    gated["spec"]["schedulingGates"] = json!([{ "name": "kueue.x-k8s.io/admission" }]);
    site.cks.world.start(gated).await;
    for (job, cause) in
        [("gated", "waits for quota"), ("huge", "would not give it room"), ("train", "No run")]
    {
        let refusal = site.refusal(make_room(job, json!({}))).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
}

/// As in a public incident of the Marin project: one CPU job on 64 GB200 Nodes in nine of twelve racks.
#[tokio::test]
async fn all_256_gpus_under_one_cpu_job_come_back_within_reach() {
    let mut site = Site::new(0).await;
    let world = site.cks.world.clone();
    let nodes = world.pool("gb", 12 * 18, json!({ "instanceType": "gb200-4x" })).await;
    let paused =
        json!({ "metadata": { "annotations": { "sandbox.pooldeck.dev/paused": "true" } } });
    world.patch(&format!("{}/gb", super::POOLS), paused).await;
    let sized = |name: &str, node: Option<&str>, job: &str, gpus: i64| {
        let mut pod = pod(name, node, ["Job", job, job]);
        pod["spec"]["containers"][0]["resources"]["requests"] =
            json!({ "cpu": 100, "nvidia.com/gpu": gpus });
        pod
    };
    let mut under_cpu_job = Vec::new();
    for (place, node) in nodes.iter().enumerate() {
        let (rack, tray) = (place / 18, place % 18);
        let labels =
            json!({ "metadata": { "labels": { label::NVLINK_DOMAIN: format!("r{rack}") } } });
        world.patch(&format!("{NODES}/{node}"), labels).await;
        let is_cpu = rack < 9 && tray < if rack == 0 { 8 } else { 7 };
        under_cpu_job.extend(is_cpu.then(|| node.clone()));
        world
            .start(sized(
                node,
                Some(node),
                if is_cpu { "tokenize" } else { "train" },
                if is_cpu { 0 } else { 4 },
            ))
            .await;
    }
    for place in 0..64 {
        world.start(sized(&format!("big-{place}"), None, "big", 4)).await;
    }
    let free = async |site: &Site| site.replica.get("/capacity").await["types"][0]["free"].take();
    let review = site.review(evicting()).await;
    assert!(
        codes(&review).contains(&"gang") && !review.to_string().contains("Job/train"),
        "{review}"
    );
    assert_eq!(free(&site).await, 0);
    let id = site.start(evicting()).await;
    site.rounds(1).await;
    assert_eq!((held(&site).await, site.cks.cordoned().await.len()), (under_cpu_job, 0));
    site.until(&id, "running", "Waiting for the run to start").await;
    assert_eq!(free(&site).await, 256 / 4);
}
