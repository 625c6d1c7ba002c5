//! A rollout goes on only while the Nodes that it has updated are good.

use super::{NODES, Site, rollout};
use crate::tests::database::TestDatabase;
use pooldeck_shared::time::MINUTE;
use serde_json::{Value, json};

#[tokio::test]
async fn a_canary_that_is_ready_without_its_gpus_has_failed() {
    let mut site = Site::staged(3).await;
    let id = site.start(rollout(json!({}))).await;
    site.until(&id, "running", "rebooting: p-000").await;
    site.cks.offer_gpus("p-000", 0).await;
    site.until(&id, "paused", "p-000 came back from its reboot with GPUs missing").await;
    assert_eq!(site.cks.on_driver("595").await, ["p-000"]);
}

#[tokio::test]
async fn a_canary_that_died_while_nobody_watched_stops_it_however_late() {
    for absence in [9 * MINUTE, 300 * MINUTE] {
        let database = TestDatabase::sqlite();
        let mut site = Site::with(3, database.location(), json!({})).await;
        site.cks.stage_driver("595").await;
        let id = site.start(rollout(json!({ "soakMinutes": 30 }))).await;
        site.until(&id, "waiting", "watches it").await;
        site.wait(24 * MINUTE).await;
        site.restart(database.location(), json!({}), absence).await;
        site.cks.world.cordon("p-000", Some("GPUFault")).await;
        site.until(&id, "paused", "").await;
        assert!(site.task(&id).await["log"].to_string().contains("p-000 failed after its update"));
        site.steer(&id, "resume", Value::Null).await;
        site.until(&id, "waiting", "watches it").await;
        assert_eq!(site.cks.on_driver("580").await, ["p-002"], "it needs another canary");
    }
}

#[tokio::test]
async fn a_failed_canary_that_cks_has_removed_is_shown_and_is_no_progress() {
    let mut site = Site::staged(2).await;
    let id = site.start(rollout(json!({}))).await;
    for node in ["p-000", "p-001"] {
        site.cks.annotate(node, "fail-reboot").await;
        site.until(&id, "paused", &format!("{node} did not come back")).await;
        site.cks.world.delete(format!("{NODES}/{node}")).await;
        let review =
            site.post(&format!("/tasks/{id}/resume"), json!({ "dryRun": true })).await.body;
        let words =
            format!("{node} did not come back from its reboot. It has left the cluster since.");
        assert!(review.to_string().contains(&words), "{review}");
        site.steer(&id, "resume", Value::Null).await;
    }
    site.until(&id, "failed", "Failed, and no longer in the cluster: p-000, p-001").await;
    let task = site.task(&id).await;
    assert_eq!([&task["done"], &task["total"]], [0, 2]);
}
