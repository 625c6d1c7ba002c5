//! Planning files and edits.

use super::{
    replica::Replica,
    world::{Fault, World, manifest},
};
use crate::database::Location;
use pooldeck_shared::manifest::read_one;
use serde_json::{Value, json};

#[tokio::test]
async fn a_file_that_names_a_pool_twice_is_refused_whole() {
    let world = World::new().await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    let other = manifest("other", 1, json!({}));
    let first = manifest("p", 1, json!({}));
    let second = manifest("p", 2, json!({}));
    // These pools are not namespaced, so this is the same one too.
    let mut elsewhere = second.clone();
    elsewhere["metadata"]["namespace"] = "elsewhere".into();
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": [second] });

    for repeat in [&first, &second, &elsewhere, &list] {
        let yaml = format!("{first}\n---\n{other}\n---\n{repeat}\n");
        let answer = replica.call("POST", "/plans", json!({ "yaml": yaml })).await;
        assert_eq!(answer.status, 422, "{yaml}");
        assert_eq!(answer.body["findings"][0]["code"], "duplicate-pool");
        assert_eq!(answer.body["findings"][0]["line"], 5);
    }
    let yaml = format!("{first}\n---\n{other}\n");
    assert_eq!(replica.call("POST", "/plans", json!({ "yaml": yaml })).await.status, 200);
}

#[tokio::test]
async fn without_a_dry_run_a_plan_has_the_defaults_that_a_dry_run_gives() {
    let world = World::new().await;
    let forcing = json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } });
    let nodes = world.pool("p", 1, forcing.clone()).await;
    world.pod("train-0", &nodes[0], ["Job", "train", "1"]).await;
    let memory = || Location::Memory { for_want_of_folder: None };
    let writer = Replica::start(&world, memory()).await;
    let reader = Replica::start_with(&world, memory(), json!({ "readOnly": true })).await;
    let plan = async |replica: &Replica, sync: &Value| {
        let plan = replica.call("POST", "/sync-plan", sync.clone()).await.body;
        let effects = plan["impact"]["effects"].as_array().unwrap_or_else(|| panic!("{plan}"));
        let codes: Vec<Value> = effects.iter().map(|effect| effect["code"].clone()).collect();
        (read_one(plan["result"].as_str().unwrap()).unwrap().value(), codes)
    };
    let base = manifest("p", 1, forcing).to_string();
    let image = json!({ "image": { "name": "n" } });
    for sync in [
        json!({ "yaml": manifest("p", 1, json!({})).to_string(), "base": base }),
        json!({ "yaml": manifest("p", 1, image.clone()).to_string() }),
        json!({ "yaml": manifest("new", 1, image).to_string() }),
    ] {
        let (result, mut codes) = plan(&writer, &sync).await;
        assert!(!codes.contains(&"unknown-field".into()), "{sync}");
        codes.push("unchecked".into());
        assert_eq!(plan(&reader, &sync).await, (result, codes));
    }
}

#[tokio::test]
async fn a_pool_with_the_name_of_its_node_set_gets_a_warning_about_the_operator() {
    let world = World::new().await;
    for (pool, node_set) in [("h100", "h100"), ("by-hand", "another")] {
        let nodes = world.pool(pool, 1, json!({})).await;
        world.pod(&format!("{pool}-0"), &nodes[0], ["NodeSet", node_set, "1"]).await;
    }
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    for (pool, is_warned) in [("h100", true), ("by-hand", false)] {
        let draft = replica.draft(pool, json!({ "targetNodes": 2 })).await;
        let review = replica.review(pool, &draft).await.body.to_string();
        assert_eq!(review.contains("operator may undo this change"), is_warned, "{review}");
    }
}

#[tokio::test]
async fn a_pool_that_a_sunk_cluster_lists_gets_that_warning_without_any_pod() {
    let world = World::new().await;
    let pools = [("control-plane", true), ("gpu", true), ("by-hand", false)];
    for (pool, _) in pools {
        world.pool(pool, 0, json!({})).await;
    }
    let nodes = json!([
        { "name": "control-plane", "instanceType": "turin-gp", "count": 2, "controlPlane": true },
        { "name": "gpu", "instanceType": "b200-8x", "count": 0 },
    ]);
    let sunk = json!({ "kind": "SunkCluster", "metadata": { "name": "by-hand" }, "spec": { "nodes": nodes } });
    world.create("/apis/sunk.coreweave.com/v1alpha1/namespaces/research/sunkclusters", sunk).await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    let warnings = async |pool: &str| {
        let draft = replica.draft(pool, json!({ "targetNodes": 2 })).await;
        let edit = replica.review(pool, &draft).await;
        assert_eq!(edit.status, 200, "{edit:?}");
        let deletion = replica.get(&format!("/pools/{pool}/deletion")).await;
        [edit.body, deletion].map(|review| review.to_string().contains("A SunkCluster lists this"))
    };
    for (pool, is_warned) in pools {
        assert_eq!(warnings(pool).await, [is_warned; 2], "{pool}");
    }
    world.misbehave(|request| {
        request.uri().path().ends_with("/sunkclusters").then_some(Fault::Refuse(403, "no"))
    });
    assert_eq!(warnings("gpu").await, [false; 2]);
}
