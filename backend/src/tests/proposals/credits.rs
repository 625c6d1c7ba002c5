//! The history names who proposed what a sync applied.

use super::{POOLS, Site, TestDatabase};
use crate::background::Stage;
use serde_json::{Value, json};

on_both_databases!(a_merged_proposal_is_credited_with_who_why_and_its_link);

impl Site {
    /// Records what has happened, credits it, and gives the pool's changes, newest first.
    async fn history(&self) -> Vec<Value> {
        self.replica.record(&self.world).await;
        self.world.clock.advance(11);
        self.replica.run_once(Stage::Proposals).await.unwrap();
        let mut history = self.replica.get("/history?pool=p&outside=true").await;
        serde_json::from_value(history["changes"].take()).unwrap()
    }
}

fn credit_in(change: &Value) -> Value {
    json!([change["user"], change["reason"], change["proposals"][0]["url"]])
}

async fn a_merged_proposal_is_credited_with_who_why_and_its_link(database: &TestDatabase) {
    let site = Site::new(database, 2, 2).await;
    site.history().await;
    let mut request = site.edit(json!({ "targetNodes": 5 })).await;
    request["reason"] = "a launch".into();
    site.propose("ada", request).await;
    site.propose("grace", site.deletion().await).await;
    site.forge.merge(1);
    site.world.set_target("p", 5).await;
    let link = |number| format!("https://github.example.com/a/b/pull/{number}");
    let credit = json!(["ada", "a launch", link(1)]);
    assert_eq!(credit_in(&site.history().await[0]), credit);

    // Whoever sets the same value later has not proposed it.
    for target in [3, 5] {
        site.world.set_target("p", target).await;
        site.history().await;
    }
    site.forge.merge(2);
    site.world.delete(format!("{POOLS}/p")).await;
    site.history().await;
    // The credit is stored, and outlasts the forge's list.
    site.forge.state().pulls.clear();
    let changes = site.history().await;
    assert_eq!(credit_in(&changes[0]), json!(["grace", null, link(2)]));
    assert!(changes[1..3].iter().all(|change| change["proposals"].is_null()), "{changes:?}");
    assert_eq!(credit_in(&changes[3]), credit);

    site.world.clock.advance(3600);
    site.history().await;
    let calls = site.forge.state().answered.len();
    site.history().await;
    assert_eq!(site.forge.state().answered.len(), calls, "nothing changed, so nothing is asked");
}

#[tokio::test]
async fn a_note_of_version_1_is_found_again_arrives_and_is_credited() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    site.history().await;
    site.propose_target("ada", 5).await;
    let released = include_str!("../../../../released/2284f2b/proposal.json");
    let released: Value = serde_json::from_str(released).unwrap();
    site.forge.state().pulls[0]["body"] = released["body"].clone();
    assert_eq!(site.propose_target("grace", 5).await["wasOpen"], true);
    site.forge.merge(1);
    site.world.set_target("p", 5).await;
    assert_eq!(site.page().await["requests"][0]["state"], "arrived");
    let link = "https://github.example.com/a/b/pull/1";
    assert_eq!(credit_in(&site.history().await[0]), json!(["on-call", "a launch", link]));
}
