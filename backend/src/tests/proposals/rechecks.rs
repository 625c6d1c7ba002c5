//! A request that says it ends no work is marked once it can, though nobody is looking.

use super::{Replica, Site, TestDatabase};
use crate::{
    background::Stage,
    tests::world::{Fault, is_list},
};
use serde_json::json;

on_both_databases!(a_request_is_marked_once_and_by_one_replica_when_work_arrives);

impl Site {
    async fn next_round(&self) {
        self.world.clock.advance(61);
        self.replica.run_once(Stage::Proposals).await.unwrap();
    }

    fn is_marked(&self, number: usize) -> bool {
        self.forge.pull(number)["title"].as_str().unwrap().starts_with("[Outdated] ")
    }
}

async fn a_request_is_marked_once_and_by_one_replica_when_work_arrives(database: &TestDatabase) {
    let site = Site::new(database, 2, 2).await;
    let other = Replica::start_with(&site.world, database.location(), site.settings.clone()).await;
    site.propose_target("ada", 0).await;
    site.propose("ada", site.deletion().await).await;
    site.propose_target("ada", 3).await;
    let review = site.forge.body(1);
    site.next_round().await;
    assert_eq!([1, 2, 3].map(|number| site.is_marked(number)), [false; 3]);

    site.keep_busy().await;
    site.forge.state().answered.clear();
    other.run_once(Stage::Proposals).await.unwrap();
    assert!(site.forge.state().answered.is_empty(), "the other replica has had this round");
    site.next_round().await;
    assert_eq!([1, 2, 3].map(|number| site.is_marked(number)), [true, true, false]);
    let body = site.forge.body(1);
    assert!(body.starts_with("### ⛔ Outdated\n\nMerging this can now end"), "{body}");
    assert!(body.ends_with(&review) && !body.contains("atlas"), "{body}");
    let page = site.page().await;
    assert_eq!(
        [0, 1, 2].map(|place| page["requests"][place]["outdated"] == true),
        [false, true, true]
    );

    // The new request says what it ends, so it stays, and the old one is not marked twice.
    assert_eq!(site.propose_target("ada", 0).await["request"]["number"], 4);
    site.next_round().await;
    assert_eq!((site.forge.body(1), site.is_marked(4)), (body, false));
    site.forge.state().answered.clear();
    site.next_round().await;
    assert_eq!(site.forge.state().answered, [304, 304], "the open requests, and the branch");
}

#[tokio::test]
async fn neither_unknown_pods_nor_a_refusal_of_the_forge_decides_for_good() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    site.propose_target("ada", 0).await;
    site.keep_busy().await;
    site.world
        .misbehave(|request| is_list(request, "/api/v1/pods").then_some(Fault::Refuse(403, "no")));
    site.next_round().await;
    assert!(!site.is_marked(1));

    // In RBAC mode the chart lets Pooldeck list pools, and neither get nor change one.
    site.world.misbehave(|request| {
        request.uri().path().contains("nodepools/").then_some(Fault::Refuse(403, "no"))
    });
    let limit = (429, vec![("retry-after", "90".into())], String::new());
    site.forge.state().refusals.push_back(("PATCH", limit));
    site.next_round().await;
    assert!(site.forge.state().refusals.is_empty());
    site.forge.state().answered.clear();
    site.next_round().await;
    assert!(site.forge.state().answered.is_empty() && !site.is_marked(1));
    site.next_round().await;
    assert!(site.is_marked(1));
}

#[tokio::test]
async fn drift_that_arrives_after_a_harmless_request_marks_it() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    site.keep_busy().await;
    site.propose("ada", site.edit(json!({ "nodeLabels": { "team": "ml" } })).await).await;
    site.next_round().await;
    assert!(!site.is_marked(1));
    let spec = json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } });
    site.forge.push("p.yaml", &super::write(&super::manifest("p", 1, spec)));
    site.next_round().await;
    assert!(site.is_marked(1));
}

#[tokio::test]
async fn a_read_only_pooldeck_marks_nothing_and_leaves_the_round_to_others() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    let mut settings = site.settings.clone();
    settings["readOnly"] = true.into();
    let read_only = Replica::start_with(&site.world, database.location(), settings).await;
    site.propose_target("ada", 0).await;
    site.keep_busy().await;
    site.world.clock.advance(61);
    read_only.run_once(Stage::Proposals).await.unwrap();
    assert!(!site.is_marked(1));
    site.replica.run_once(Stage::Proposals).await.unwrap();
    assert!(site.is_marked(1));
}
