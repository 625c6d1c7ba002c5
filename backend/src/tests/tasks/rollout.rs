//! A rollout by itself.

use super::{Site, codes, drain, rollout};
use crate::tests::world::POOLS;
use pooldeck_shared::{model::TASK_LABEL, time::MINUTE};
use serde_json::{Value, json};

#[tokio::test]
async fn a_healthy_canary_soaks_and_a_busy_node_is_left_alone_until_it_is_idle() {
    let mut site = Site::staged(5).await;
    site.cks.world.cordon("p-000", Some("InfiniBandLinkFault")).await;
    site.run_job(1).await;
    site.run_job(2).await;
    let request = rollout(json!({ "soakMinutes": 8 }));
    let review = site.review(request.clone()).await;
    assert_eq!(codes(&review), ["staged", "two-drivers", "unattended", "awaited"]);
    assert!(review.to_string().contains("Job/train in research would"));
    let id = site.start(request).await;
    site.until(&id, "waiting", "watches it for another 8m").await;
    site.rounds(5).await;
    assert_eq!(site.cks.on_driver("595").await, ["p-003"]);
    let end = site.task(&id).await["earliestEnd"].as_i64().unwrap() - site.cks.world.clock.now();
    assert!((6 * MINUTE..12 * MINUTE).contains(&end), "{end}");

    site.until(&id, "waiting", "to fall idle").await;
    assert_eq!(
        (site.cks.on_driver("595").await.len(), site.cks.cordoned().await),
        (2, vec!["p-000".into()])
    );
    site.cks.end("train-1").await;
    site.cks.end("train-2").await;
    site.until(&id, "waiting", "out of service").await;
    site.replica.call("PUT", "/nodes/p-000/aside", json!({ "aside": true })).await;
    site.until(&id, "done", "Set aside: p-000").await;
    assert_eq!(site.cks.on_driver("595").await, site.nodes[1..]);
}

#[tokio::test]
async fn a_chosen_run_is_cordoned_while_busy_and_no_other() {
    let mut site = Site::staged(4).await;
    site.run_job(0).await;
    site.cks.world.pod("other-0", "p-001", ["Job", "other", "other-uid"]).await;
    let request =
        rollout(json!({ "canary": "p-003", "spares": 1, "cordonRuns": ["Job/train in research"] }));
    let id = site.start(request).await;
    site.until(&id, "running", "rebooting: p-003").await;
    site.until(&id, "waiting", "work on p-000").await;
    assert_eq!((site.cks.cordoned().await, site.cks.pods().await.len()), (vec!["p-000".into()], 2));
    site.cks.end("train-0").await;
    site.until(&id, "waiting", "to fall idle").await;
    assert_eq!(site.cks.on_driver("580").await, ["p-001"]);
}

#[tokio::test]
async fn a_job_that_beats_the_cordon_gets_its_node_back() {
    let mut site = Site::staged(1).await;
    let id = site.start(rollout(json!({}))).await;
    site.act().await;
    site.run_job(0).await;
    site.until(&id, "waiting", "to fall idle").await;
    assert_eq!((site.cks.cordoned().await.len(), site.cks.pods().await.len()), (0, 1));
    assert_eq!(site.cks.on_driver("580").await, ["p-000"]);
}

#[tokio::test]
async fn spares_are_kept_and_another_tasks_node_is_passed_over() {
    let mut site = Site::staged(3).await;
    site.run_job(0).await;
    let id = site.start(rollout(json!({ "spares": 2 }))).await;
    site.until(&id, "waiting", "keeps 2 Nodes spare").await;
    assert!(site.refusal(rollout(json!({}))).await.contains(&id));
    site.steer(&id, "cancel", Value::Null).await;

    let draining = site.start(drain(&site.nodes[..1], json!({}))).await;
    site.steer(&draining, "pause", Value::Null).await;
    site.cks.end("train-0").await;
    let id = site.start(rollout(json!({}))).await;
    site.until(&id, "waiting", "another task's: p-000").await;
    assert_eq!(site.cks.on_driver("580").await, ["p-000"]);
}

#[tokio::test]
async fn a_canary_that_fails_in_its_soak_stops_it() {
    let mut site = Site::staged(3).await;
    let id = site.start(rollout(json!({ "soakMinutes": 5 }))).await;
    site.until(&id, "waiting", "watches it").await;
    site.cks.world.cordon("p-000", Some("GPUFault")).await;
    assert!(site.until(&id, "paused", "p-000 failed").await.contains("GPUFault"));
    site.rounds(20).await;
    assert_eq!(site.cks.on_driver("595").await, ["p-000"]);
    let items = site.replica.get("/api/v1/inbox").await["items"].take();
    let item = items.as_array().unwrap().iter().find(|item| item["kind"] == "task").unwrap();
    assert!(item["detail"].as_str().unwrap().contains("GPUFault"), "{item}");
    site.steer(&id, "resume", Value::Null).await;
    site.until(&id, "waiting", "watches it").await;
    assert_eq!(site.cks.on_driver("595").await, ["p-000", "p-001"], "it needs another canary");
}

#[tokio::test]
async fn after_a_failure_the_same_task_rolls_back_with_the_failed_node_set_aside() {
    let mut site = Site::staged(6).await;
    site.cks.annotate("p-002", "fail-reboot").await;
    let id = site.start(rollout(json!({ "atOnce": 2 }))).await;
    site.until(&id, "paused", "p-002 did not come back").await;
    site.rounds(3).await;
    assert_eq!(site.cks.on_driver("595").await, ["p-000", "p-001"]);
    let resume = format!("/tasks/{id}/resume");
    let forwards = site.post(&resume, json!({ "dryRun": true })).await.body["impact"].take();

    site.cks
        .patch_spec("p", json!({ "nodeConfigurationUpdateStrategy": { "type": "Manual" } }))
        .await;
    let pool = site.cks.world.get(&format!("{POOLS}/p")).await;
    let old = &pool["status"]["nodeConfigurationRevisions"][0]["nodeProfile"];
    let back = json!({ "operation": "rollback", "profile": old, "uid": pool["metadata"]["uid"] });
    assert_eq!(site.post("/pools/p/cwic", back).await.status, 200);
    assert_eq!(site.post(&resume, json!({ "reviewed": forwards })).await.status, 428);
    let backwards = site.post(&resume, json!({ "dryRun": true })).await.body.to_string();
    assert!(
        backwards.contains("reboot 1 more Node ")
            && backwards.contains("without 1 Node that failed"),
        "{backwards}"
    );
    site.steer(&id, "resume", Value::Null).await;
    site.until(&id, "done", "Rolled back: ").await;
    let task = site.task(&id).await;
    assert!(
        task["isRolledBack"] == true && task["status"].to_string().contains("Set aside: p-002")
    );
    assert_eq!(site.cks.names_of(|node| node.label(TASK_LABEL).is_some()).await, ["p-002"]);
    assert_eq!(site.cks.on_driver("595").await, [""; 0]);
}

#[tokio::test]
async fn another_staged_configuration_pauses_it() {
    let mut site = Site::staged(2).await;
    site.run_job(1).await;
    let id = site.start(rollout(json!({}))).await;
    site.until(&id, "waiting", "to fall idle").await;
    site.cks.stage_driver("570").await;
    site.cks.end("train-1").await;
    site.until(&id, "paused", "staged another").await;
    assert_eq!(site.cks.on_driver("570").await, [""; 0]);
}

#[tokio::test]
async fn an_undo_cancels_a_reboot_that_has_not_begun() {
    let mut site = Site::staged(1).await;
    let id = site.start(rollout(json!({}))).await;
    site.rounds(1).await;
    site.act().await;
    site.run_job(0).await;
    site.rounds(1).await;
    site.steer(&id, "cancel", json!({ "undo": true })).await;
    site.until(&id, "cancelled", "undone").await;
    assert_eq!(site.cks.names_of(|node| node.is_unavailable()).await, [""; 0]);
    assert_eq!((site.cks.on_driver("580").await.len(), site.cks.pods().await.len()), (1, 1));
}

#[tokio::test]
async fn the_clusters_limit_counts_the_reboots_of_others() {
    let mut site = Site::staged(3).await;
    let others = site.cks.world.pool("others", 48, json!({})).await;
    let paused =
        json!({ "metadata": { "annotations": { "sandbox.pooldeck.dev/paused": "true" } } });
    site.cks.world.patch(&format!("{POOLS}/others"), paused).await;
    assert_eq!(site.replica.act("safeReboot", &others).await.unwrap().status, 200);
    let id = site.start(rollout(json!({}))).await;
    while site.task(&id).await["state"] != "done" {
        site.act().await;
        assert!(site.cks.names_of(|node| node.is_rebooting()).await.len() < 50);
        assert_ne!(site.task(&id).await["state"], "paused");
        site.cks.tick().await;
    }
}

#[tokio::test]
async fn a_rollout_that_cannot_work_is_refused() {
    let site = Site::new(2).await;
    assert!(site.refusal(rollout(json!({}))).await.contains("No Node of this pool is due"));
    let site = Site::staged(2).await;
    for (options, cause) in [
        (json!({ "pool": "q" }), "no pool q"),
        (json!({ "atOnce": 50 }), "1 to 49"),
        (json!({ "spares": 2 }), "keep fewer spare"),
        (json!({ "canary": "x" }), "another canary"),
        (json!({ "cordonRuns": ["Job/x in y"] }), "no run Job/x"),
    ] {
        let refusal = site.refusal(rollout(options)).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn an_undo_waits_for_a_reboot_that_has_begun_and_then_lifts_its_mark() {
    let mut site = Site::staged(2).await;
    let id = site.start(rollout(json!({}))).await;
    site.rounds(2).await;
    site.act().await;
    assert_eq!(
        site.task(&id).await["undo"],
        json!(["Put p-000 back in service after the reboot."])
    );
    site.steer(&id, "cancel", json!({ "undo": true })).await;
    site.until(&id, "cancelled", "A reboot cannot be: p-000").await;
    assert_eq!(
        site.cks.names_of(|it| it.is_unavailable() || it.label(TASK_LABEL).is_some()).await,
        [""; 0]
    );
    assert_eq!(site.cks.on_driver("580").await, ["p-001"]);
}

#[tokio::test]
async fn a_busy_node_does_not_take_the_canarys_place_while_others_may_fall_idle() {
    let mut site = Site::staged(2).await;
    site.run_job(0).await;
    site.cks.world.pod("other-0", "p-001", ["Job", "other", "other-uid"]).await;
    let id = site.start(rollout(json!({ "cordonRuns": ["Job/train in research"] }))).await;
    site.until(&id, "waiting", "to fall idle").await;
    assert_eq!(site.cks.cordoned().await, [""; 0]);
    site.cks.end("other-0").await;
    site.until(&id, "waiting", "work on p-000").await;
}

#[tokio::test]
async fn with_one_node_out_at_once_a_chosen_run_is_cordoned_as_the_review_says() {
    let mut site = Site::staged(3).await;
    site.run_job(0).await;
    site.cks.world.pod("other-0", "p-001", ["Job", "other", "other-uid"]).await;
    let request = rollout(json!({ "atOnce": 1, "cordonRuns": ["Job/train in research"] }));
    assert!(
        site.review(request.clone())
            .await
            .to_string()
            .contains("after the canary, and 1 at a time")
    );
    let id = site.start(request).await;
    site.until(&id, "waiting", "work on p-000").await;
    assert_eq!(site.cks.cordoned().await, ["p-000"]);
}

#[tokio::test]
async fn it_takes_over_the_cordons_of_a_cancelled_rollout_and_not_of_a_drain() {
    let mut site = Site::staged(4).await;
    let drained = site.start(drain(&site.nodes[3..], json!({}))).await;
    site.until(&drained, "done", "").await;
    let first = site.start(rollout(json!({}))).await;
    site.until(&first, "running", "Cordoning p-001, p-002").await;
    site.steer(&first, "cancel", Value::Null).await;
    let second = site.start(rollout(json!({ "soakMinutes": 3 }))).await;
    site.until(&second, "waiting", "watches it").await;
    assert_eq!(site.cks.on_driver("595").await, ["p-000", "p-001"], "it has a canary of its own");
    site.until(&second, "waiting", "out of service").await;
    assert_eq!(
        (site.cks.on_driver("580").await, site.cks.cordoned().await),
        (vec!["p-003".into()], vec!["p-003".into()])
    );
}

#[tokio::test]
async fn an_ended_rollout_keeps_its_versions_and_a_failed_reboot_names_it() {
    let mut site = Site::staged(2).await;
    site.cks.annotate("p-001", "fail-reboot").await;
    let id = site.start(rollout(json!({}))).await;
    site.until(&id, "paused", "p-001 did not come back").await;
    site.steer(&id, "resume", Value::Null).await;
    site.until(&id, "done", "Updated: p-000. Set aside: p-001.").await;
    let ended = site.task(&id).await;
    assert_eq!([&ended["done"], &ended["total"]], [1, 2]);
    let cordon = site.replica.get("/nodes/p-001").await["cordon"].take();
    let words = format!("did not come back from the reboot that the task {id} asked for");
    assert!(cordon["owner"] == "coreweave" && cordon.to_string().contains(&words), "{cordon}");

    site.cks.stage_driver("570").await;
    let next = site.start(rollout(json!({}))).await;
    site.until(&next, "done", "").await;
    assert_eq!(site.task(&id).await, ended);
}

#[tokio::test]
async fn setting_the_driver_back_after_a_rollback_drops_what_was_pending() {
    let mut site = Site::staged(1).await;
    site.cks
        .patch_spec("p", json!({ "nodeConfigurationUpdateStrategy": { "type": "Manual" } }))
        .await;
    let pool = site.cks.world.get(&format!("{POOLS}/p")).await;
    let old = &pool["status"]["nodeConfigurationRevisions"][0]["nodeProfile"];
    let back = json!({ "operation": "rollback", "profile": old, "uid": pool["metadata"]["uid"] });
    assert_eq!(site.post("/pools/p/cwic", back).await.status, 200);
    site.rounds(2).await;
    let draft = site.replica.draft("p", json!({ "gpu": { "version": "580" } })).await;
    let effects = site.replica.review("p", &draft).await.body["impact"]["effects"].to_string();
    assert!(
        effects.contains("drops the update that was pending") && !effects.contains("also stages"),
        "{effects}"
    );
}
