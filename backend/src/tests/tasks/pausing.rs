//! Why a task stops, and that it does nothing until it is resumed.

use super::{MEMORY, NODES, Site, codes, drain};
use crate::tests::{
    database::TestDatabase,
    replica::Replica,
    until,
    world::{Fault, POOLS, Seen, is_write},
};
use pooldeck_shared::time::{HOUR, MINUTE};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

on_both_databases!(
    after_ten_minutes_without_a_leader_it_pauses_and_after_fewer_it_goes_on,
    a_deposed_leader_takes_no_step_and_a_pause_from_another_replica_holds,
);

/// A drain that waits for a job, and then would reboot.
async fn waiting(site: &mut Site) -> String {
    site.run_job(0).await;
    let id = site.start(drain(&site.nodes[..1], json!({ "then": "reboot" }))).await;
    site.until(&id, "waiting", "to end").await;
    id
}

async fn assert_stays_paused(site: &mut Site, id: &str) {
    site.cks.end("train-0").await;
    let writes = site.cks.world.count(|request| is_write(request, "/nodes"));
    site.rounds(4).await;
    assert_eq!(site.task(id).await["state"], "paused");
    assert_eq!(site.cks.world.count(|request| is_write(request, "/nodes")), writes);
}

async fn after_ten_minutes_without_a_leader_it_pauses_and_after_fewer_it_goes_on(
    database: &TestDatabase,
) {
    let mut site = Site::with(1, database.location(), json!({})).await;
    let id = waiting(&mut site).await;
    for (absence, state) in [(8 * MINUTE, "waiting"), (11 * MINUTE, "paused")] {
        let next = Replica::start(&site.cks.world, database.location()).await;
        std::mem::replace(&mut site.replica, next).crash().await;
        site.cks.world.clock.advance(absence);
        site.rounds(2).await;
        assert_eq!(site.task(&id).await["state"], state);
    }
    assert_stays_paused(&mut site, &id).await;
    let gauge = r#"pooldeck_tasks{cluster="test",kind="drain",state="paused"} 1"#;
    assert!(site.replica.metrics().await.contains(gauge));
    site.steer(&id, "resume", Value::Null).await;
    site.until(&id, "done", "").await;
}

async fn a_deposed_leader_takes_no_step_and_a_pause_from_another_replica_holds(
    database: &TestDatabase,
) {
    let mut site = Site::with(1, database.location(), json!({})).await;
    let id = waiting(&mut site).await;
    let second = Replica::start(&site.cks.world, database.location()).await;
    let first = std::mem::replace(&mut site.replica, second);
    site.act().await;
    site.cks.end("train-0").await;
    first.catch_up(&site.cks.world).await;
    first.run_tasks_once().await.unwrap();
    assert_eq!(site.cks.world.nodes_with("PendingPhaseState").await, [""; 0]);

    assert_eq!(first.call("POST", &format!("/tasks/{id}/pause"), Value::Null).await.status, 200);
    assert_stays_paused(&mut site, &id).await;
    assert_eq!(site.task(&id).await["status"]["text"], "on-call paused it.");
}

#[tokio::test]
async fn it_acts_by_the_groups_of_the_last_request_and_whoever_resumes_takes_over() {
    let roles = json!([
        { "role": "admin", "users": ["on-call"] },
        { "role": "operator", "groups": ["ops"] },
        { "role": "viewer", "groups": ["staff"] },
    ]);
    let mut site = Site::with(1, MEMORY, json!({ "roles": roles })).await;
    site.run_job(0).await;
    site.replica.catch_up(&site.cks.world).await;
    let request = drain(&site.nodes, json!({ "then": "reboot" }));
    assert_eq!(
        site.replica.call_as(["ada", "staff"], "POST", "/tasks", request.clone()).await.status,
        403
    );
    let started = site.replica.call_as(["ada", "ops"], "POST", "/tasks", request).await;
    let id = started.body["id"].as_str().unwrap();
    site.until(id, "waiting", "").await;

    for verb in ["pause", "resume", "cancel"] {
        let answer = site
            .replica
            .call_as(["ada", "staff"], "POST", &format!("/tasks/{id}/{verb}"), Value::Null)
            .await;
        assert_eq!(answer.status, 403);
    }
    site.cks.end("train-0").await;
    site.until(id, "paused", "It acts as ada, who may not").await;
    site.steer(id, "resume", Value::Null).await;
    site.until(id, "done", "").await;
    let changes = site.replica.get("/history?pool=p").await["changes"].take();
    let user_of = |action: &str| {
        &changes.as_array().unwrap().iter().find(|it| it["action"] == action).unwrap()["user"]
    };
    assert_eq!([user_of("Cordon"), user_of("Safe reboot")], ["ada", "on-call"]);
}

#[tokio::test]
async fn it_pauses_when_its_actor_has_been_away_too_long_and_each_request_renews_that() {
    let mut site = Site::with(1, MEMORY, json!({ "taskAccessHours": 1 })).await;
    let id = waiting(&mut site).await;
    for (away, state) in
        [(50 * MINUTE, "waiting"), (50 * MINUTE, "waiting"), (HOUR + 10 * MINUTE, "paused")]
    {
        for _ in 0..away / (5 * MINUTE) {
            site.act().await;
            site.cks.world.clock.advance(5 * MINUTE - 10);
        }
        assert_eq!(site.task(&id).await["state"], state);
    }
    assert!(site.task(&id).await["status"].to_string().contains("has not used Pooldeck"));
    assert_stays_paused(&mut site, &id).await;
}

#[tokio::test]
async fn stale_data_pauses_it_and_only_a_brief_outage_lifts_itself() {
    for (outage, afterwards) in [(0, "waiting"), (2 * MINUTE, "paused")] {
        let mut site = Site::new(1).await;
        let (world, cut) = (site.cks.world.clone(), CancellationToken::new());
        let ending = cut.clone();
        world.misbehave(move |request| match ending.is_cancelled() {
            true => Some(Fault::Refuse(503, "down")),
            false => request
                .uri()
                .to_string()
                .contains("watch=true")
                .then(|| Fault::EndBody(ending.clone())),
        });
        site.replica = Replica::start(&world, MEMORY).await;
        let id = waiting(&mut site).await;
        cut.cancel();
        until("the Pods are stale", async || !site.replica.app.clusters[0].view().pods_known())
            .await;
        site.replica.run_tasks_once().await.unwrap();
        let task = site.task(&id).await;
        assert!(
            task["state"] == "paused" && task["status"].to_string().contains("cannot be seen"),
            "{task}"
        );
        world.clock.advance(outage);
        world.heal();
        site.act().await;
        assert_eq!(site.task(&id).await["state"], afterwards);
    }
}

#[tokio::test]
async fn without_the_database_it_takes_no_step_and_says_so() {
    let database = TestDatabase::own_postgres();
    let mut site = Site::with(1, database.location(), json!({})).await;
    let id = waiting(&mut site).await;
    database.kill();
    site.cks.end("train-0").await;
    site.cks.world.clock.advance(2 * MINUTE);
    site.act().await;
    assert_eq!(site.cks.world.nodes_with("PendingPhaseState").await, [""; 0]);
    assert!(site.task(&id).await["status"].to_string().contains("without the database"));
    database.start();
    site.until(&id, "paused", "The database could not be used for").await;
    assert_stays_paused(&mut site, &id).await;
}

#[tokio::test]
async fn what_someone_else_does_to_its_node_pauses_it() {
    for (deed, says) in
        [("uncordon", "by someone else"), ("state", "does not know"), ("delete", "has left")]
    {
        let mut site = Site::new(1).await;
        let id = waiting(&mut site).await;
        let world = site.cks.world.clone();
        let paused =
            json!({ "metadata": { "annotations": { "sandbox.pooldeck.dev/paused": "true" } } });
        world.patch(&format!("{POOLS}/p"), paused).await;
        let state = json!({ "type": "PhaseState", "status": "True", "reason": "zapping" });
        let strange = json!({ "status": { "conditions": [state] } });
        match deed {
            "uncordon" => world.cordon("p-000", None).await,
            "state" => world.patch(&format!("{NODES}/p-000/status"), strange).await,
            _ => world.delete(format!("{NODES}/p-000")).await,
        }
        site.until(&id, "paused", says).await;
        assert_stays_paused(&mut site, &id).await;
    }
}

#[tokio::test]
async fn a_step_that_leaves_no_trace_is_sent_three_times_and_never_early() {
    let mut site = Site::new(1).await;
    site.cks.world.misbehave_on_writes("/nodes/", Fault::Refuse(504, "lost"));
    let id = site.start(drain(&site.nodes, json!({}))).await;
    let writes = |site: &Site| site.cks.world.count(|request| is_write(request, "/nodes/"));
    site.rounds(4).await;
    assert_eq!(writes(&site), 1);
    site.until(&id, "paused", "not reacted to 3 requests").await;
    assert_eq!(writes(&site), 3);
}

#[tokio::test]
async fn where_it_runs_decides_what_the_review_says() {
    let database = TestDatabase::sqlite();
    let kept = Site::with(1, database.location(), json!({})).await;
    let request = drain(&kept.nodes, json!({}));
    assert_eq!(codes(&kept.review(request.clone()).await), [""; 0]);
    assert_eq!(codes(&Site::new(1).await.review(request.clone()).await), ["unattended"]);

    kept.start(request).await;
    let reader =
        Replica::start_with(&kept.cks.world, database.location(), json!({ "readOnly": true }))
            .await;
    reader.catch_up(&kept.cks.world).await;
    reader.run_tasks_once().await.unwrap();
    assert_eq!(kept.cks.cordoned().await, [""; 0]);
    kept.act().await;
    assert_eq!(kept.cks.cordoned().await, ["p-000"]);
}

#[tokio::test]
async fn one_throttled_request_or_lost_answer_anywhere_costs_no_pause() {
    for fault in [Fault::Refuse(429, "slow down"), Fault::LoseAnswer] {
        for nth in 0..8 {
            let mut site = Site::new(1).await;
            site.run_job(0).await;
            let request = json!({ "evict": true, "then": "reboot", "confirm": "p-000" });
            let id = site.start(drain(&site.nodes, request)).await;
            let is_wanted =
                |it: &Seen| it.method() != "GET" && it.uri().path().starts_with("/api/v1/");
            site.cks.world.misbehave_once(nth, is_wanted, fault.clone());
            site.until(&id, "done", "Back in service").await;
            assert!(!site.task(&id).await["log"].to_string().contains("budget"));
            site.cks.world.has_caught(1).await;
        }
    }
}

#[tokio::test]
async fn steps_that_go_on_failing_pause_it_after_half_an_hour() {
    let mut site = Site::new(1).await;
    site.cks.world.misbehave_on_writes("/nodes/", Fault::Refuse(429, "slow down"));
    let id = site.start(drain(&site.nodes, json!({}))).await;
    site.wait(25 * MINUTE).await;
    assert_ne!(site.task(&id).await["state"], "paused");
    assert!(site.until(&id, "paused", "have failed for 30m").await.contains("p-000"));
}
