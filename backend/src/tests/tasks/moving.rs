//! Moving capacity.

use super::{Cks, MEMORY, Site, TRAIN, codes, moving};
use crate::tests::{
    replica::Replica,
    world::{Fault, POOLS, World, is_write},
};
use pooldeck_shared::time::MINUTE;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

/// `p` has one Node, and `q` five, of which two are busy.
async fn two_pools(spec: Value) -> Site {
    let mut site = Site::new(1).await;
    for node in &site.cks.pool("q", 5, spec).await[..2] {
        site.cks.world.pod(&format!("on-{node}"), node, TRAIN).await;
    }
    site.cks.tick().await;
    site
}

async fn targets(site: &Site) -> [i64; 2] {
    [site.cks.world.target_of("p").await, site.cks.world.target_of("q").await]
}

#[tokio::test]
async fn it_gives_up_only_idle_nodes_beyond_the_spares_and_grows_when_they_have_left() {
    let mut site = two_pools(json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } })).await;
    let request = moving(4, json!({ "spares": 1, "priority": 7 }));
    let review = site.review(request.clone()).await;
    assert_eq!(review["goal"]["from"], json!([{ "cluster": null, "pool": "q", "nodes": 4 }]));
    assert!(
        codes(&review).contains(&"not-held") && review["impact"]["needsConfirm"] == false,
        "{review}"
    );
    let id = site.start(request).await;
    site.act().await;
    assert_eq!((targets(&site).await, site.cks.cordoned().await.len()), ([1, 5], 2));
    site.act().await;
    assert_eq!(targets(&site).await, [1, 3], "CKS has removed nothing yet");
    site.until(&id, "waiting", "to fall idle").await;
    assert_eq!((targets(&site).await, site.cks.pods().await.len()), ([3, 3], 2));

    site.cks.end("on-q-000").await;
    site.cks.end("on-q-001").await;
    site.until(&id, "done", "").await;
    let pool = site.cks.world.get(&format!("{POOLS}/p")).await;
    assert_eq!(targets(&site).await, [5, 1]);
    assert_eq!(
        [&pool["status"]["currentNodes"], &pool["spec"]["schedulingPriority"]["value"]],
        [5, 7]
    );
}

#[tokio::test]
async fn an_undo_moves_them_back() {
    let mut site = two_pools(json!({})).await;
    site.cks.patch_spec("p", json!({ "schedulingPriority": { "value": 3 } })).await;
    let id = site.start(moving(4, json!({ "priority": 7 }))).await;
    site.until(&id, "waiting", "to fall idle").await;
    assert_eq!(targets(&site).await, [4, 2]);
    site.steer(&id, "cancel", json!({ "undo": true })).await;
    site.until(&id, "cancelled", "undone").await;
    let pool = site.cks.world.get(&format!("{POOLS}/p")).await;
    assert_eq!(
        (targets(&site).await, &pool["spec"]["schedulingPriority"]["value"]),
        ([1, 5], &json!(3))
    );
}

#[tokio::test]
async fn anothers_change_of_a_target_pauses_it_and_a_deleted_pool_fails_it() {
    let mut site = two_pools(json!({})).await;
    let id = site.start(moving(4, json!({}))).await;
    site.until(&id, "waiting", "to fall idle").await;
    site.cks.world.set_target("p", 6).await;
    assert!(
        site.until(&id, "paused", "Someone else").await.contains("p has 6, where the task left 4")
    );
    site.steer(&id, "resume", Value::Null).await;
    site.rounds(3).await;
    assert_eq!(site.task(&id).await["sides"][0]["goal"], 7);
    site.cks.world.delete(format!("{POOLS}/q")).await;
    site.until(&id, "failed", "deleted").await;
    assert_eq!(site.cks.world.target_of("p").await, 6);
}

#[tokio::test]
async fn no_more_is_given_up_while_cks_does_not_deliver() {
    let mut site = two_pools(json!({})).await;
    let paused =
        json!({ "metadata": { "annotations": { "sandbox.pooldeck.dev/paused": "true" } } });
    site.cks.world.patch(&format!("{POOLS}/p"), paused).await;
    let id = site.start(moving(4, json!({}))).await;
    site.until(&id, "waiting", "to deliver").await;
    assert_eq!(site.task(&id).await["done"], 0);
    site.cks.end("on-q-000").await;
    for _ in 0..15 {
        site.cks.world.clock.advance(4 * MINUTE);
        site.rounds(1).await;
    }
    site.until(&id, "paused", "has not delivered").await;
    assert_eq!(targets(&site).await, [4, 2]);
}

#[tokio::test]
async fn donors_are_ranked_across_clusters_and_one_task_changes_both() {
    let mut here = Cks::new().await;
    let mut there = Cks::of(World::another(0).await);
    let nodes = here.pool("p", 1, json!({})).await;
    here.pool("q", 2, json!({})).await;
    here.pool("spot", 9, json!({ "computeClass": "spot" })).await;
    here.pool("scaled", 9, json!({ "autoscaling": true, "minNodes": 1, "maxNodes": 9 })).await;
    there.pool("far", 3, json!({})).await;
    let replica =
        Replica::start_on(&here.world, &[("other", &there.world)], MEMORY, json!({})).await;
    let mut site = Site { cks: here, replica, nodes };
    let ranked = async || {
        let donors = site.replica.get("/pools/p/donors").await["donors"].take();
        Value::from_iter(
            donors
                .as_array()
                .unwrap()
                .iter()
                .map(|it| json!([it["pool"], it["idle"], it["obstacle"].is_null()])),
        )
    };
    let expected = json!([["far", 3, true], ["q", 2, true], ["scaled", 9, false]]);
    crate::tests::until("both clusters are seen", async || ranked().await == expected).await;

    let request = moving(4, json!({}));
    assert!(site.review(request.clone()).await.to_string().contains("may be in another zone"));
    let id = site.start(request).await;
    let is_done = async || {
        there.tick().await;
        site.rounds(1).await;
        site.task(&id).await["state"] == "done"
    };
    crate::tests::until("it is done", is_done).await;
    assert_eq!((targets(&site).await, there.world.target_of("far").await), ([5, 0], 1));
}

#[tokio::test]
async fn a_pool_in_git_gets_proposals_and_what_cannot_be_moved_is_refused() {
    let site = two_pools(json!({})).await;
    for (request, cause) in [
        (moving(6, json!({})), "can give 5 Nodes"),
        (moving(2, json!({ "from": [{ "pool": "q", "nodes": 1 }] })), "The donors give 1 Node"),
        (moving(1, json!({ "from": [{ "pool": "p", "nodes": 1 }] })), "is to get them"),
        (moving(1, json!({ "from": [{ "cluster": "x", "pool": "q", "nodes": 1 }] })), "no access"),
    ] {
        let refusal = site.refusal(request).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    let argo = json!({ "metadata": { "annotations": { "argocd.argoproj.io/tracking-id": "x" } } });
    site.cks.world.patch(&format!("{POOLS}/q"), argo).await;
    let proposals = site.review(moving(2, json!({}))).await["proposals"].take();
    let targets: Vec<_> =
        proposals.as_array().unwrap().iter().map(|it| json!([it["pool"], it["to"]])).collect();
    assert_eq!(targets, [json!(["q", 3]), json!(["p", 3])]);
    assert!(site.refusal(moving(2, json!({}))).await.contains("through Git"));
}

#[tokio::test]
async fn a_pod_that_lands_on_a_prefer_idle_donor_just_before_the_write_ends_no_job() {
    let mut site = two_pools(json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } })).await;
    let id = site.start(moving(3, json!({}))).await;
    let (world, release) = (site.cks.world.clone(), CancellationToken::new());
    world.misbehave_once(0, |it| is_write(it, ""), Fault::HoldRequest(release.clone()));
    let round = site.replica.run_tasks_once();
    world.has_caught(1).await;
    world.pod("late", "q-002", ["Job", "late", "late"]).await;
    release.cancel();
    round.await.unwrap();
    site.until(&id, "waiting", "to fall idle").await;
    assert_eq!(site.cks.pods().await, ["late", "on-q-000", "on-q-001"]);
    assert_eq!((targets(&site).await, site.cks.cordoned().await.len()), ([3, 3], 0));
}

#[tokio::test]
async fn a_target_that_someone_changes_right_after_the_task_is_not_raised_twice() {
    let mut site = two_pools(json!({})).await;
    let id = site.start(moving(2, json!({}))).await;
    site.until(&id, "running", "Raising").await;
    site.cks.world.set_target("p", 2).await;
    site.until(&id, "paused", "Someone else").await;
    site.steer(&id, "resume", Value::Null).await;
    site.until(&id, "done", "").await;
    assert_eq!(targets(&site).await, [2, 3]);
}

#[tokio::test]
async fn an_undo_leaves_no_priority_behind_and_ends_only_when_the_nodes_are_back() {
    let mut site = two_pools(json!({})).await;
    let id = site.start(moving(4, json!({ "priority": 7 }))).await;
    site.until(&id, "waiting", "to fall idle").await;
    site.steer(&id, "cancel", json!({ "undo": true })).await;
    site.until(&id, "cancelled", "undone").await;
    let [p, q] = [
        site.cks.world.get(&format!("{POOLS}/p")).await,
        site.cks.world.get(&format!("{POOLS}/q")).await,
    ];
    assert_eq!(
        (p["spec"].get("schedulingPriority"), &q["status"]["currentNodes"]),
        (None, &json!(5))
    );
    let sides = site.task(&id).await["sides"].take();
    assert_eq!([&sides[0]["start"], &sides[1]["start"]], [1, 5]);
    site.cks.world.set_target("q", 2).await;
    site.rounds(3).await;
    assert_eq!(site.task(&id).await["sides"], sides, "it is shown as it ended");
}
