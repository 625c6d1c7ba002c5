//! Leaders that are frozen, renamed or restored.

use super::{Site, drain, rollout};
use crate::tests::{
    database::TestDatabase,
    replica::Replica,
    world::{Fault, Seen, is_list},
};
use futures::StreamExt;
use pooldeck_shared::time::MINUTE;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

on_both_databases!(a_step_that_is_old_or_of_an_old_term_is_not_sent, a_restored_task_is_paused);

async fn a_step_that_is_old_or_of_an_old_term_is_not_sent(database: &TestDatabase) {
    let mut site = Site::with(1, database.location(), json!({})).await;
    site.cks.stage_driver("595").await;
    let world = site.cks.world.clone();
    let reboots = || world.nodes_with("PendingPhaseState");
    let id = site.start(rollout(json!({}))).await;
    site.rounds(1).await;
    for is_deposed in [false, true] {
        // The plan of a reboot reads the Pods after it has seen the cordon.
        let release = CancellationToken::new();
        let is_last_read = |request: &Seen| is_list(request, "/api/v1/pods");
        world.misbehave_once(0, is_last_read, Fault::DelayAnswer(release.clone()));
        site.catch_up().await;
        let mut round = site.replica.run_tasks_once();
        // A leader that has been silent first has to renew its term.
        while tokio::select! { () = world.has_caught(1) => false, _ = &mut round => true } {
            assert_eq!(reboots().await, [""; 0]);
            world.clock.advance(10);
            round = site.replica.run_tasks_once();
        }
        world.clock.advance(if is_deposed { 20 } else { 2 * MINUTE });
        let mut frozen = None;
        if is_deposed {
            let next = Replica::start(&world, database.location()).await;
            frozen = Some(std::mem::replace(&mut site.replica, next));
            site.act().await;
            world.clock.advance(20);
            site.act().await;
        }
        release.cancel();
        round.await.unwrap();
        drop(frozen);
        assert_eq!(reboots().await, [""; 0], "deposed: {is_deposed}");
        world.clock.advance(10);
    }
    site.until(&id, "done", "Updated: p-000").await;
}

#[tokio::test]
async fn a_new_name_for_the_cluster_frees_no_claim() {
    let database = TestDatabase::sqlite();
    let mut site = Site::with(2, database.location(), json!({})).await;
    site.cks.stage_driver("595").await;
    let id = site.start(rollout(json!({}))).await;
    site.restart(database.location(), json!({ "clusters": [{ "name": "renamed" }] }), 0).await;
    let second = site.post("/tasks", rollout(json!({}))).await;
    assert!(second.status == 409 && second.body.to_string().contains(&id), "{second:?}");
}

async fn a_restored_task_is_paused(database: &TestDatabase) {
    let mut site = Site::with(1, database.location(), json!({})).await;
    site.run_job(0).await;
    let id = site.start(drain(&site.nodes, json!({ "evict": true, "confirm": "p-000" }))).await;
    site.act().await;
    let backup = database.back_up().await;
    site.steer(&id, "cancel", Value::Null).await;

    let Site { cks, replica, nodes } = site;
    replica.app.database.close().await;
    replica.crash().await;
    database.put_back(backup.path());
    let replica = Replica::start(&cks.world, database.location()).await;
    let mut site = Site { cks, replica, nodes };
    site.until(&id, "paused", "restored from a backup").await;
    assert_eq!(site.cks.pods().await, ["train-0"]);
    site.steer(&id, "resume", json!({ "confirm": "p-000" })).await;
    site.until(&id, "done", "").await;
}

#[tokio::test]
async fn a_task_and_the_list_are_streamed() {
    let mut site = Site::new(1).await;
    let id = site.start(drain(&site.nodes, json!({}))).await;
    site.until(&id, "done", "").await;
    let topics = [
        (format!("task&task={id}"), r#""answer":{"id":"#),
        ("tasks".into(), r#""answer":{"tasks":[{"#),
        ("task&task=absent".into(), "There is no task absent"),
    ];
    for (topic, words) in topics {
        let path = format!("/api/v1/clusters/test/stream?topic={topic}");
        let body = site.replica.respond("GET", &path, Value::Null).await.unwrap().into_body();
        let frames =
            body.into_data_stream().map(|it| String::from_utf8(it.unwrap().into()).unwrap());
        let frames: Vec<String> = frames
            .skip_while(|it| std::future::ready(!it.contains(r#""put":[{"#)))
            .take(1)
            .collect()
            .await;
        assert!(frames[0].contains(words), "{frames:?}");
    }
}
