//! Taking Nodes out.

use super::{MEMORY, NODES, PODS, Site, codes, drain};
use crate::tests::{
    replica::Replica,
    world::{Fault, is_write},
};
use pooldeck_shared::{
    cks,
    model::{Node, TASK_LABEL},
    review::maintenance::{Cordon, task_of},
};
use serde_json::{Value, json};

const BUDGETS: &str = "/apis/policy/v1/namespaces/research/poddisruptionbudgets";

#[tokio::test]
async fn it_cordons_both_ways_at_once_and_waits_for_the_run() {
    let mut site = Site::new(2).await;
    site.run_job(0).await;
    let id = site.start(drain(&site.nodes[..1], json!({}))).await;
    site.act().await;
    let node = site.cks.nodes().await.remove(0);
    assert_eq!((node.cordoned, task_of(&node)), (true, Some(&*id)), "before CKS has had a turn");
    assert!(site.until(&id, "waiting", "to end").await.contains("Job/train in research"));
    assert_eq!(site.cks.pods().await, ["train-0"]);
    assert_eq!(site.replica.get("").await["tasks"][0]["nodes"], json!([site.nodes[0]]));

    site.cks.end("train-0").await;
    site.until(&id, "done", "still cordoned: p-000").await;
    assert_eq!(site.cks.cordoned().await, ["p-000"]);
    let history = site.replica.get("/history?pool=p").await["changes"][0].take();
    assert_eq!(
        (&history["user"], &history["reason"]),
        (&json!("on-call"), &json!(format!("Task {id}: a bad fan")))
    );

    site.replica.act("uncordon", &site.nodes[..1]).await.unwrap();
    let node = site.cks.nodes().await.remove(0);
    assert_eq!((node.cordoned, node.label(TASK_LABEL)), (false, None));
}

#[tokio::test]
async fn an_eviction_needs_the_name_and_spares_daemons_and_slurm() {
    let mut site = Site::new(1).await;
    let (world, node) = (site.cks.world.clone(), site.nodes[0].clone());
    site.run_job(0).await;
    world.pod("agent", &node, ["DaemonSet", "agent", "a"]).await;
    world.pod("slurmd", &node, ["NodeSet", "slurmd", "s"]).await;
    let spec = json!({ "nodeName": node, "containers": [], "volumes": [{ "emptyDir": {} }] });
    world
        .create(
            PODS,
            json!({ "metadata": { "name": "bare", "namespace": "research" }, "spec": spec }),
        )
        .await;

    let mut request = drain(&site.nodes, json!({ "evict": true }));
    let held = site.post("/tasks", request.clone()).await;
    assert_eq!((held.status, &held.body["confirmWord"]), (428, &json!(node)));
    assert_eq!(
        codes(&held.body),
        ["eviction", "bare-pods", "local-data", "unattended", "passed-over"]
    );
    assert_eq!((site.cks.cordoned().await.len(), site.cks.pods().await.len()), (0, 4));

    request["confirm"] = node.into();
    let id = site.start(request).await;
    site.until(&id, "waiting", "slurmd").await;
    site.rounds(3).await;
    assert_eq!(site.cks.pods().await, ["agent", "slurmd"]);
    site.cks.end("slurmd").await;
    site.cks.world.patch(&format!("{NODES}/p-000/status"), slurm_is_idle(&site).await).await;
    site.until(&id, "done", "").await;
    assert!(
        site.replica
            .output
            .lines()
            .iter()
            .any(|line| line["action"] == "Evict" && line["outcome"] == "done")
    );
}

async fn slurm_is_idle(site: &Site) -> Value {
    let mut conditions =
        site.cks.world.get(&format!("{NODES}/p-000")).await["status"]["conditions"].take();
    conditions.as_array_mut().unwrap().retain(|condition| condition["type"] != "SlurmRunning");
    json!({ "status": { "conditions": conditions } })
}

async fn allow_disruptions(site: &Site, allowed: i64) {
    let budget = json!({ "metadata": { "name": "keep", "namespace": "research" }, "spec": { "selector": {} } });
    if site.cks.world.get(&format!("{BUDGETS}/keep")).await.is_null() {
        site.cks.world.create(BUDGETS, budget).await;
    }
    let status = json!({ "status": { "disruptionsAllowed": allowed } });
    site.cks.world.patch(&format!("{BUDGETS}/keep/status"), status).await;
}

#[tokio::test]
async fn a_budget_is_shown_and_waited_for_and_a_run_that_was_not_reviewed_pauses_it() {
    let mut site = Site::new(1).await;
    site.run_job(0).await;
    allow_disruptions(&site, 0).await;
    let request = drain(&site.nodes, json!({ "evict": true, "confirm": "p-000" }));
    assert!(
        site.review(request.clone())
            .await
            .to_string()
            .contains("research/keep covers 1, and lets 0 go")
    );
    let id = site.start(request).await;
    site.until(&id, "waiting", "disruption budget").await;
    site.rounds(3).await;
    assert_eq!(site.cks.world.count(|request| is_write(request, "/eviction")), 0);

    site.cks.world.pod("other-0", "p-000", ["Job", "other", "other-uid"]).await;
    allow_disruptions(&site, 1).await;
    assert!(site.until(&id, "paused", "evicts no more").await.contains("other"));
    assert_eq!(site.cks.pods().await, ["other-0"]);
    assert_eq!(site.post(&format!("/tasks/{id}/resume"), json!({})).await.status, 428);
    site.steer(&id, "resume", json!({ "confirm": "p-000" })).await;
    site.until(&id, "done", "").await;
    assert_eq!(site.cks.pods().await, [""; 0]);
}

#[tokio::test]
async fn it_reboots_each_node_when_that_is_empty_and_puts_it_back() {
    let mut site = Site::new(2).await;
    site.run_job(0).await;
    let id = site.start(drain(&site.nodes, json!({ "then": "reboot" }))).await;
    site.rounds(10).await;
    assert_eq!(
        (site.cks.cordoned().await, site.cks.pods().await),
        (vec!["p-000".into()], vec!["train-0".into()])
    );
    site.cks.end("train-0").await;
    site.until(&id, "done", "Back in service: p-000, p-001").await;
    assert_eq!(
        site.cks.names_of(|node| node.cordoned || node.label(TASK_LABEL).is_some()).await,
        [""; 0]
    );
    let asks = |request: &_| {
        is_write(request, "/status")
            && String::from_utf8_lossy(request.body()).contains("powerreset")
    };
    assert_eq!(site.cks.world.count(asks), 2);
}

#[tokio::test]
async fn a_shrink_says_which_node_cks_really_took() {
    for (chosen, outcome) in [
        (0, "No longer in the cluster: p-000"),
        (1, "CKS picked other idle Nodes to remove: p-000"),
    ] {
        let mut site = Site::new(3).await;
        site.run_job(chosen).await;
        let request = drain(&site.nodes[chosen..=chosen], json!({ "then": "shrink" }));
        assert!(
            site.review(request.clone()).await.to_string().contains("2 other Nodes are idle now")
        );
        let id = site.start(request).await;
        site.rounds(4).await;
        assert_eq!(site.cks.world.target_of("p").await, 3);
        site.cks.end(&format!("train-{chosen}")).await;
        site.until(&id, "done", outcome).await;
        assert_eq!(site.cks.world.target_of("p").await, 2);
    }
}

#[tokio::test]
async fn no_two_tasks_have_one_node_even_in_two_pooldecks_until_the_first_has_ended() {
    let mut site = Site::new(2).await;
    site.run_job(0).await;
    let request = drain(&site.nodes[..1], json!({}));
    let id = site.start(request.clone()).await;
    assert!(
        site.refusal(drain(&site.nodes, json!({}))).await.contains("Another task works on p-000")
    );
    site.rounds(2).await;
    let stranger = Replica::start(&site.cks.world, MEMORY).await;
    let refused = stranger.call("POST", "/tasks", request.clone()).await;
    assert!(refused.status == 409 && refused.body.to_string().contains(&id), "{refused:?}");

    site.steer(&id, "cancel", Value::Null).await;
    let heir = site.start(request).await;
    site.until(&heir, "waiting", "to end").await;
    assert_eq!(task_of(&site.cks.nodes().await[0]), Some(&*heir));
}

#[tokio::test]
async fn the_same_key_starts_one_task() {
    let site = Site::new(1).await;
    site.replica.catch_up(&site.cks.world).await;
    let send = || site.replica.send_with_key("k", "POST", "/tasks", drain(&site.nodes, json!({})));
    let (first, second) = (send().await.unwrap(), send().await.unwrap());
    assert_eq!((first.status, second.status, &first.body["id"]), (201, 201, &second.body["id"]));
    assert_eq!(site.replica.get("/tasks").await["tasks"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn an_undo_lifts_only_what_the_task_did() {
    let mut site = Site::new(3).await;
    for place in 0..3 {
        site.run_job(place).await;
    }
    site.replica.act("cordon", &site.nodes[1..2]).await.unwrap();
    let id = site.start(drain(&site.nodes, json!({}))).await;
    site.until(&id, "waiting", "").await;
    let fault =
        json!({ "metadata": { "annotations": { cks::CORDON_REASON: "InfiniBandLinkFault" } } });
    site.cks.world.patch(&format!("{NODES}/p-002"), fault).await;
    let undo = json!(["Uncordon p-000, p-002.", "Put back the earlier cordon of p-001."]);
    assert_eq!(site.task(&id).await["undo"], undo);
    site.steer(&id, "cancel", json!({ "undo": true })).await;
    site.act().await;
    assert_eq!(site.cks.cordoned().await, ["p-001", "p-002"]);
    site.until(&id, "cancelled", "Cordoned, but not by this task: p-001").await;
    assert_eq!(site.cks.pods().await.len(), 3);
}

#[tokio::test]
async fn what_cannot_be_done_is_refused_with_its_cause() {
    let mut site = Site::with(2, MEMORY, json!({ "protectedPools": ["p"] })).await;
    site.run_job(0).await;
    let first = &site.nodes[..1];
    for (request, cause) in [
        (drain(&[], json!({})), "Choose 1 to 100"),
        (drain(&["nope".into()], json!({})), "no Node nope"),
        (drain(first, json!({ "reason": "x".repeat(201) })), "Shorten the reason"),
        (drain(first, json!({ "evict": true, "confirm": "p-000" })), "is protected"),
        (drain(first, json!({ "then": "shrink" })), "is protected"),
        (json!({ "kind": "sweep" }), "kind must be one of"),
    ] {
        let refusal = site.refusal(request).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    site.cks.world.misbehave(|request| {
        request.uri().path().ends_with("/eviction").then_some(Fault::Refuse(403, "no eviction"))
    });
    assert!(site.refusal(drain(first, json!({ "evict": true }))).await.contains("no eviction"));
    assert_eq!(site.replica.get("/tasks").await["tasks"], json!([]));
}

#[tokio::test]
async fn an_earlier_cordon_is_put_back_after_an_undo_and_after_a_reboot() {
    for is_undone in [true, false] {
        let mut site = Site::new(2).await;
        site.replica.act("cordon", &site.nodes[..1]).await.unwrap();
        site.cks
            .world
            .patch(&format!("{NODES}/p-001"), json!({ "spec": { "unschedulable": true } }))
            .await;
        site.run_job(0).await;
        site.run_job(1).await;
        let cordons = async |site: &Site| {
            let of =
                |node: &Node| (node.cordoned, Cordon::of(node), node.label(TASK_LABEL).is_some());
            Vec::from_iter(site.cks.nodes().await.iter().map(of))
        };
        let before = cordons(&site).await;
        let id = site.start(drain(&site.nodes, json!({ "then": "reboot" }))).await;
        site.until(&id, "waiting", "to end").await;
        assert_ne!(cordons(&site).await, before);
        if is_undone {
            site.steer(&id, "cancel", json!({ "undo": true })).await;
        } else {
            site.cks.end("train-0").await;
            site.cks.end("train-1").await;
        }
        site.until(&id, if is_undone { "cancelled" } else { "done" }, "").await;
        site.rounds(2).await;
        assert_eq!(cordons(&site).await, before);
    }
}
