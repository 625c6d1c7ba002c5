//! Pods that do not simply leave.

use super::{PODS, Site, codes, drain};
use crate::tests::world::{Fault, is_write, pod};
use pooldeck_shared::time::MINUTE;
use serde_json::{Value, json};

const BUDGETS: &str = "/apis/policy/v1/namespaces/research/poddisruptionbudgets";

fn evicting(site: &Site) -> Value {
    drain(&site.nodes, json!({ "evict": true, "confirm": "p-000" }))
}

#[tokio::test]
async fn replacements_that_tolerate_every_taint_are_foretold_and_not_evicted() {
    let mut site = Site::new(1).await;
    let replica = |name| {
        let mut pod = pod(name, Some("p-000"), ["Deployment", "serve", "serve"]);
        pod["spec"]["tolerations"] = json!([{ "operator": "Exists" }]);
        pod
    };
    site.cks.world.start(replica("first")).await;
    assert!(codes(&site.review(evicting(&site)).await).contains(&"returning"));
    let id = site.start(evicting(&site)).await;
    while !site.cks.pods().await.is_empty() {
        site.rounds(1).await;
    }
    site.cks.world.start(replica("second")).await;
    assert!(site.until(&id, "paused", "it evicts no more").await.contains("research/second"));
    assert_eq!(site.cks.world.count(|request| is_write(request, "/eviction")), 1);
}

#[tokio::test]
async fn a_pod_under_two_budgets_is_said_never_to_go() {
    let mut site = Site::new(1).await;
    site.run_job(0).await;
    for name in ["a", "b"] {
        let metadata = json!({ "name": name, "namespace": "research" });
        site.cks
            .world
            .create(BUDGETS, json!({ "metadata": metadata, "spec": { "selector": {} } }))
            .await;
    }
    let refusal = "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
    site.cks.world.misbehave(move |it| {
        it.uri().path().ends_with("/eviction").then_some(Fault::Refuse(500, refusal))
    });
    let review = site.review(evicting(&site)).await.to_string();
    assert!(
        review.contains("research/train-0 is under both a and b")
            && !review.contains("allow it now")
    );
    let id = site.start(evicting(&site)).await;
    site.until(&id, "waiting", "can never be evicted").await;
}

#[tokio::test]
async fn a_pod_that_is_stuck_terminating_is_named_as_overdue() {
    let mut site = Site::new(1).await;
    site.run_job(0).await;
    site.cks
        .world
        .patch(&format!("{PODS}/train-0"), json!({ "metadata": { "finalizers": ["a/b"] } }))
        .await;
    let id = site.start(evicting(&site)).await;
    site.wait(5 * MINUTE).await;
    assert!(site.until(&id, "waiting", "overdue by").await.contains("research/train-0"));
}

#[tokio::test]
async fn a_replacement_does_not_use_up_the_turn_of_a_pod_that_a_budget_holds() {
    let mut site = Site::new(1).await;
    let replica = |name| {
        let mut pod = pod(name, Some("p-000"), ["Deployment", "serve", "serve"]);
        pod["spec"]["tolerations"] = json!([{ "operator": "Exists" }]);
        pod
    };
    site.run_job(0).await;
    site.cks.world.start(replica("first")).await;
    let refusal = "This pod has more than one PodDisruptionBudget.";
    site.cks.world.misbehave(move |it| {
        it.uri().path().ends_with("train-0/eviction").then_some(Fault::Refuse(500, refusal))
    });
    let id = site.start(evicting(&site)).await;
    while site.cks.pods().await.len() > 1 {
        site.rounds(1).await;
    }
    site.cks.world.start(replica("second")).await;
    site.wait(MINUTE).await;
    site.cks.world.heal();
    site.until(&id, "paused", "it evicts no more").await;
    assert_eq!(site.cks.pods().await, ["second"]);
}
