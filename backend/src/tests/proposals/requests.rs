//! When a change gets a request of its own, and whose it is.

use super::{Site, TestDatabase, manifest, write};
use serde_json::{Value, json};

fn number_of(answer: &Value) -> (u64, bool) {
    (answer["request"]["number"].as_u64().unwrap(), answer["wasOpen"] == true)
}

#[tokio::test]
async fn a_request_from_another_size_is_outdated_and_replaced() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 6, 6).await;
    assert_eq!(number_of(&site.propose_target("ada", 7).await), (1, false));
    assert_eq!(number_of(&site.propose_target("grace", 7).await), (1, true));
    assert_eq!(site.page().await["requests"][0]["outdated"], false);

    site.world.set_target("p", 10).await;
    assert_eq!(site.page().await["requests"][0]["outdated"], true);
    assert_eq!(number_of(&site.propose_target("ada", 7).await), (2, false));
    assert_eq!(site.forge.pull(1)["title"], "[Outdated] Scale p from 6 to 7 Nodes");
    assert_eq!(site.forge.pull(2)["title"], "Scale p from 10 to 7 Nodes");
    let body = site.forge.body(1);
    assert!(body.starts_with("### ⛔ Outdated") && body.contains("pull/2 replaces it"), "{body}");
    assert_eq!(number_of(&site.propose_target("ada", 7).await), (2, true));
    assert_eq!(site.forge.body(1), body);

    // A request that says it is outdated does not come back to life.
    site.world.set_target("p", 6).await;
    assert_eq!(number_of(&site.propose_target("ada", 7).await), (3, false));
}

#[tokio::test]
async fn drift_since_a_request_was_opened_outdates_it() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 1, 1).await;
    let label = json!({ "nodeLabels": { "team": "ml" } });
    site.propose("ada", site.edit(label.clone()).await).await;
    site.world.set_target("p", 4).await;
    assert_eq!(number_of(&site.propose("ada", site.edit(label).await).await), (2, false));
    assert!(site.forge.body(2).contains("spec.targetNodes: 4 → 1"));
}

#[tokio::test]
async fn the_commit_names_whoever_proposed_it_this_time() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    site.propose_target("ada", 3).await;
    site.forge.close(1);
    assert_eq!(number_of(&site.propose_target("grace", 3).await), (2, false));

    // This one leaves a branch without a request.
    site.forge.state().refusals.push_back(("POST pulls", (500, vec![], String::new())));
    assert_eq!(site.send("ada", site.edit(json!({ "targetNodes": 4 })).await).await.status, 502);
    assert_eq!(number_of(&site.propose_target("grace", 4).await), (3, false));
    for number in [2, 3] {
        let (_, message) = site.forge.branch_of(number);
        assert!(message.contains("by grace.") && !message.contains("ada."), "{message}");
    }
}

#[tokio::test]
async fn a_request_whose_verdict_no_longer_holds_is_replaced() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    assert_eq!(number_of(&site.propose_target("ada", 0).await), (1, false));
    assert!(site.forge.body(1).starts_with("### ✅ Ends no work"));
    site.keep_busy().await;
    assert_eq!(number_of(&site.propose_target("ada", 0).await), (2, false));
    assert!(site.forge.body(1).starts_with("### ⛔ Outdated"));
    assert!(site.forge.body(2).contains("Can end `Job/atlas in research`"));
    assert_eq!(number_of(&site.propose_target("grace", 0).await), (2, true));
}

#[tokio::test]
async fn a_request_is_replaced_when_the_file_that_it_will_sync_has_changed() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 4, 4).await;
    let label = json!({ "nodeLabels": { "team": "ml" } });
    site.propose("ada", site.edit(label.clone()).await).await;
    let spec = json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } });
    site.forge.push("p.yaml", &write(&manifest("p", 1, spec)));
    site.world.clock.advance(11);
    assert_eq!(number_of(&site.propose("ada", site.edit(label).await).await), (2, false));
    assert!(site.forge.body(2).contains("saves $39k a month"));
}
