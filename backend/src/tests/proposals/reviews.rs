//! A proposal is reviewed as it will be applied.

use super::{POOLS, Site, TestDatabase, manifest, write};
use pooldeck_shared::{
    api::Drift,
    repository::report::{Entry, Report},
};
use serde_json::{Value, json};

/// The verdict, and the table of Nodes, GPUs and money.
fn head(markdown: &str) -> &str {
    markdown.split("####").next().unwrap()
}

/// The request that proposes the cluster's values.
fn adoption(drift: &Value) -> Value {
    let [base, yaml, uid] = ["base", "yaml", "uid"].map(|key| &drift["edit"][key]);
    json!({ "action": "update", "base": base, "yaml": yaml, "uid": uid })
}

fn label() -> Value {
    json!({ "nodeLabels": { "team": "ml" } })
}

#[tokio::test]
async fn the_page_plan_and_the_pull_request_give_one_verdict_on_the_whole_file() {
    for (in_git, fields, start, money) in [
        (1, label(), "Can end Job/atlas in research", "$39k a month"),
        (6, label(), "Ends no work", "+$26k a month"),
        (4, json!({ "targetNodes": 3 }), "Can end Job/atlas in research", "$13k a month"),
        (4, label(), "Ends no work", "same cost"),
    ] {
        let database = TestDatabase::sqlite();
        let site = Site::new(&database, in_git, 4).await;
        site.keep_busy().await;
        let request = site.edit(fields).await;
        let mut preview = request.clone();
        preview["dryRun"] = true.into();
        let page = site.propose("ada", preview).await;
        site.propose("ada", request).await;

        let spec = json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } });
        let base = manifest("p", in_git, spec).to_string();
        let sync = json!({ "yaml": site.forge.branch_of(1).0["p.yaml"], "base": base });
        let plan = site.replica.call("POST", "/sync-plan", sync).await.body;
        let mut report = Report::new("test", 0);
        report.pools.push(Entry::new(serde_json::from_value(plan.clone()).unwrap(), "", vec![]));

        let verdict = page["verdict"].as_str().unwrap();
        assert!(verdict.starts_with(start) && verdict.contains(money), "{verdict}");
        assert_eq!(report.json()["verdict"], verdict);
        for figure in ["nodesAfter", "gpus", "hourly", "commits", "needsConfirm"] {
            assert_eq!(page["impact"][figure], plan["impact"][figure], "{figure}");
        }
        let body = site.forge.body(1);
        assert_eq!(head(&body), head(&report.markdown()));
        assert_eq!(
            body.contains(&format!("spec.targetNodes: 4 → {in_git}")),
            in_git != 4,
            "{body}"
        );
    }
}

#[tokio::test]
async fn a_pool_shows_its_drift_and_the_clusters_value_can_be_proposed() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 1, 4).await;
    site.keep_busy().await;
    let writes = || site.world.count(|request| request.uri().to_string().contains("dryRun"));
    let writes_before = writes();
    let drift = site.page().await["drift"].take();
    let sync = &drift["nextSync"];
    assert_eq!(sync["verdict"], "Can end Job/atlas in research, saves $39k a month");
    assert!(sync["canEndWork"] == true && sync["atStake"].to_string().contains("atlas"), "{sync}");
    assert_eq!(writes(), writes_before, "looking at a pool makes no dry run");
    let field = json!({ "field": "spec.targetNodes", "inGit": 1, "inCluster": 4 });
    assert_eq!((&drift["file"], &drift["fields"]), (&json!("p.yaml"), &json!([field])));

    let answer = site.propose("ada", adoption(&drift)).await;
    let verdict = "Changes only Git, and prevents a sync that can end";
    assert_eq!(answer["verdict"], format!("{verdict} Job/atlas in research"));
    let body = site.forge.body(1);
    assert!(body.starts_with(&format!("### ✅ {verdict} `Job/atlas in research`\n")), "{body}");
    for part in ["in `p.yaml`", "`spec.targetNodes: 1 → 4`", "from 4 to 1 Node", "saves $39k"] {
        assert!(body.contains(part), "{part}: {body}");
    }
    assert!(!body.contains("unknown"), "{body}");
    assert_eq!(answer["request"]["title"], "Keep targetNodes of p as in the cluster");
    assert!(site.forge.branch_of(1).0["p.yaml"].contains("targetNodes: 4\n"));
    site.forge.merge(1);
    let page = site.page().await;
    assert_eq!((&page["drift"], &page["requests"][0]["state"]), (&Value::Null, &json!("arrived")));

    site.forge.push("again.yaml", &write(&manifest("p", 1, json!({}))));
    assert!(site.page().await["driftUnknown"].as_str().unwrap().starts_with("Both"));
}

#[tokio::test]
async fn keeping_the_clusters_values_names_no_run_where_runs_are_hidden() {
    let database = TestDatabase::sqlite();
    let site = Site::with(&database, [1, 4], json!({}), json!({ "hideRuns": true })).await;
    site.keep_busy().await;
    site.propose("ada", adoption(&site.page().await["drift"])).await;
    let body = site.forge.body(1);
    assert!(body.contains("prevents a sync that can end `Pods not named here`"), "{body}");
    assert!(!body.contains("atlas") && !body.contains("research"), "{body}");
}

#[tokio::test]
async fn drift_says_which_merged_request_the_clusters_values_would_take_back() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    let advice = async || {
        let drift: Drift = serde_json::from_value(site.page().await["drift"].take()).unwrap();
        drift.advice()
    };
    site.propose_target("ada", 3).await;
    site.forge.merge(1);
    assert!(advice().await.ends_with("before then. That would take back #1, which is merged."));

    // There is nothing left to propose, and the page is told so apart from a refusal.
    let again = site.send("ada", site.edit(json!({ "targetNodes": 3 })).await).await;
    let kind = json!("urn:pooldeck:already-in-repository");
    assert_eq!((again.status, &again.body["type"]), (409, &kind));

    // Git has moved on, so the drift is not that request's.
    let spec = json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } });
    site.forge.push("p.yaml", &write(&manifest("p", 5, spec)));
    assert!(advice().await.ends_with("propose them before then."));
}

#[tokio::test]
async fn a_sync_that_cannot_be_reviewed_is_not_called_safe() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    site.forge.push("p.yaml", &write(&manifest("p", 1, json!({ "maxNodes": "many" }))));
    let drift: Drift = serde_json::from_value(site.page().await["drift"].take()).unwrap();
    assert!(drift.next_sync.is_none() && drift.advice().contains("may end work"));
}

#[tokio::test]
async fn what_a_patch_sets_is_unknown_and_not_safe() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 1, 4).await;
    let patch = "[{op: replace, path: /spec/targetNodes, value: 2}]";
    let listing = json!({
        "resources": ["p.yaml"],
        "patches": [{ "target": { "kind": "NodePool" }, "patch": patch }],
    });
    site.forge.push("kustomization.yaml", &write(&listing));
    let answer = site.propose("ada", site.edit(label()).await).await;
    assert_eq!(answer["verdict"], "May end work, same cost");
    assert!(site.forge.body(1).contains("`spec.targetNodes`"));
}

#[tokio::test]
async fn a_file_that_the_cluster_would_refuse_is_not_proposed() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    site.forge.push("p.yaml", &write(&manifest("p", 2, json!({ "maxNodes": "many" }))));
    let answer = site.send("ada", site.edit(label()).await).await;
    let detail = answer.body["detail"].as_str().unwrap();
    assert!(answer.status == 409 && detail.contains("would refuse p.yaml"), "{detail}");
    assert!(site.forge.state().pulls.is_empty());
}

#[tokio::test]
async fn a_pool_that_the_sync_does_not_prune_is_kept_and_still_billed() {
    let flux = json!({ "kustomize.toolkit.fluxcd.io/prune": "disabled" });
    let argo = json!({ "argocd.argoproj.io/sync-options": "ServerSideApply=true, Prune=false" });
    for annotations in [flux, argo] {
        let database = TestDatabase::sqlite();
        let site = Site::new(&database, 2, 2).await;
        site.keep_busy().await;
        let patch = json!({ "metadata": { "annotations": annotations } });
        site.world.patch(&format!("{POOLS}/p"), patch).await;
        let answer = site.propose("ada", site.deletion().await).await;
        assert_eq!(answer["verdict"], "Deletes nothing, keeps 1 pool out of Git, still billed");
        let body = site.forge.body(1);
        assert!(body.contains("2 Nodes stay, at $26k a month") && !body.contains('−'), "{body}");

        let sync = json!({ "base": manifest("p", 2, json!({})).to_string() });
        let plan = site.replica.call("POST", "/sync-plan", sync).await.body;
        assert_eq!((&plan["action"], &plan["impact"]["nodesAfter"]), (&json!("none"), &json!(2)));
    }
}

#[tokio::test]
async fn whoever_merges_reads_of_protection_and_is_not_told_what_they_may_not_list() {
    let database = TestDatabase::sqlite();
    let settings = json!({ "protectedPools": ["p"] });
    let site = Site::with(&database, [2, 2], settings, json!({ "hideRuns": true })).await;
    site.keep_busy().await;
    let answer = site.propose("ada", site.deletion().await).await;
    assert!(answer["verdict"].as_str().unwrap().starts_with("Can end Job/atlas in research"));
    let body = site.forge.body(1);
    assert!(body.contains("p is protected") && body.contains("does not stop a merge"), "{body}");
    assert!(body.contains("Can end `Pods not named here`, deletes 1 pool"), "{body}");
    assert!(!body.contains("you may not") && !body.contains("atlas"), "{body}");

    site.propose_target("ada", 3).await;
    assert!(!site.forge.body(2).contains("protected"));
}

#[tokio::test]
async fn the_reset_of_an_autoscaled_target_counts_where_it_can_end_work() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 4).await;
    let mut spec = json!({ "autoscaling": true, "minNodes": 1, "maxNodes": 4 });
    site.world.patch(&format!("{POOLS}/p"), json!({ "spec": spec })).await;
    spec["lifecycle"] = json!({ "scaleDownStrategy": "PreferIdle" });
    site.forge.push("p.yaml", &write(&manifest("p", 2, spec)));
    let verdict = async || {
        let answer = site.propose("ada", site.edit(label()).await).await;
        answer["verdict"].as_str().unwrap().to_owned()
    };
    assert!(verdict().await.starts_with("Ends no work"));
    site.keep_busy().await;
    assert!(verdict().await.starts_with("Can end Job/atlas in research"));
    let body = site.forge.body(2);
    assert!(!head(&body).contains('✅') && body.contains("resets the target"), "{body}");
}

#[tokio::test]
async fn removing_what_only_the_cluster_has_is_refused_and_never_half_proposed() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 4, 4).await;
    site.world.patch(&format!("{POOLS}/p"), json!({ "spec": label() })).await;
    for target in [4, 5] {
        let edit = site.edit(json!({ "nodeLabels": null, "targetNodes": target })).await;
        let answer = site.send("ada", edit).await;
        let detail = answer.body["detail"].as_str().unwrap_or_default();
        assert!(answer.status == 409 && detail.contains("no sync would remove it"), "{answer:?}");
    }
}
