//! The doctor is clean on the sandbox, catches each broken assumption, and names nothing of the
//! user's.

use super::{
    replica::Replica,
    until,
    world::{Fault, POOLS, World},
};
use crate::database::Location;
use axum::http::Method;
use pooldeck_shared::cks::{self, label};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const OPENAPI: &str = "/openapi/v3/apis/compute.coreweave.com/v1alpha1";
const SECRET: &str = "acme";

async fn report(world: &World) -> Value {
    let replica = Replica::start(world, Location::Memory { for_want_of_folder: None }).await;
    let has_pods = async || replica.get("/pools").await["sources"]["pods"]["state"] != "loading";
    until("the Pods are listed", has_pods).await;
    replica.get("/doctor").await
}

fn with_verdict(report: &Value, verdict: &str) -> BTreeSet<String> {
    let checks = report["checks"].as_array().unwrap().iter();
    let wanted = checks.filter(|check| check["verdict"] == verdict);
    wanted.map(|check| check["id"].as_str().unwrap().into()).collect()
}

fn detail<'a>(report: &'a Value, id: &str) -> &'a str {
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.find(|check| check["id"] == id).unwrap()["detail"].as_str().unwrap()
}

/// The path of the pool's Node at this place in the list.
async fn node_of(world: &World, pool: &str, place: usize) -> String {
    let nodes = world.get(&format!("/api/v1/nodes?labelSelector={}={pool}", label::POOL)).await;
    format!("/api/v1/nodes/{}", nodes["items"][place]["metadata"]["name"].as_str().unwrap())
}

async fn set_condition(world: &World, path: &str, new: Value) {
    let mut all = world.get(path).await["status"]["conditions"].as_array().unwrap().clone();
    all.retain(|old| old["type"] != new["type"]);
    all.push(new);
    world.patch(&format!("{path}/status"), json!({ "status": { "conditions": all } })).await;
}

async fn set_label(world: &World, path: &str, key: &str, value: Value) {
    world.patch(path, json!({ "metadata": { "labels": { key: value } } })).await;
}

async fn cordon(world: &World, path: &str, reason: &str) {
    let metadata = json!({ "annotations": { cks::CORDON_REASON: reason } });
    world.patch(path, json!({ "metadata": metadata, "spec": { "unschedulable": true } })).await;
}

fn holding(kind: &str, reason: &str) -> Value {
    json!({ "type": kind, "status": "True", "reason": reason, "message": SECRET })
}

#[tokio::test]
async fn the_sandbox_confirms_every_assumption_that_it_shows_and_is_only_read() {
    let world = World::demo().await;
    let report = report(&world).await;
    assert_eq!(with_verdict(&report, "contradicted"), BTreeSet::new(), "{report:#}");
    assert_eq!(with_verdict(&report, "notSeen"), ["observed-generation".into()].into());
    assert_eq!(report["missingRole"], Value::Null);
    let is_review = |path: &str| path.ends_with("reviews");
    assert_eq!(
        world.count(|seen| seen.method() != Method::GET && !is_review(seen.uri().path())),
        0
    );
}

#[tokio::test]
async fn each_broken_assumption_is_caught_under_coreweaves_name_for_it() {
    let world = World::demo().await;
    let pool = |name: &str| format!("{POOLS}/{name}");
    let status = async |name: &str, status: Value| {
        world.patch(&format!("{}/status", pool(name)), json!({ "status": status })).await;
    };
    world.patch(&pool("rtx-render"), json!({ "spec": { "sandboxExtras": { "a": 1 } } })).await;
    status("rtx-render", json!({ "drainingNodes": 1, "observedGeneration": 1 })).await;
    status("b200-eval", json!({ "currentNodes": 9 })).await;
    set_condition(&world, &pool("a100-spot"), holding("Capacity", "Brownout")).await;
    let spec = json!({ "instanceType": "rubin-8x", "targetNodes": 0 });
    world.create(POOLS, json!({ "metadata": { "name": "new" }, "spec": spec })).await;
    status("new", json!({ "conditions": [holding("Validated", "Valid")] })).await;

    let node = async |place| node_of(&world, "l40s-inference", place).await;
    world.create("/api/v1/nodes", json!({ "metadata": { "name": "stray" } })).await;
    set_label(&world, &node(0).await, label::STATE, Value::Null).await;
    set_condition(&world, &node(1).await, holding("CWThermal", "Hot")).await;
    set_condition(&world, &node(2).await, holding("PhaseState", "production-nap")).await;
    cordon(&world, &node(3).await, "GPUFault,FanFault").await;
    set_label(&world, &node(4).await, label::NCORE, json!("1.0.0")).await;
    let sliced = json!({ "status": { "allocatable": { cks::GPU: "32" } } });
    world.patch(&format!("{}/status", node(5).await), sliced).await;
    let idle = json!({ "type": "CWActive", "status": "False" });
    set_condition(&world, &node_of(&world, "cpu-data", 0).await, idle).await;
    let rack_node = node_of(&world, "gb200-frontier", 0).await;
    set_label(&world, &rack_node, label::NVLINK_DOMAIN, Value::Null).await;

    let mut openapi = world.get(OPENAPI).await;
    let schema = &mut openapi["components"]["schemas"]["com.coreweave.compute.v1alpha1.NodePool"];
    schema["properties"]["spec"]["properties"]["maxNodes"]["type"] = "string".into();
    world.misbehave(move |request| {
        let asks_about_events = String::from_utf8_lossy(request.body()).contains("events");
        match request.uri().path() {
            OPENAPI => Some(Fault::Answer(openapi.clone())),
            _ => {
                asks_about_events.then(|| Fault::Answer(json!({ "status": { "allowed": false } })))
            }
        }
    });

    let report = report(&world).await;
    assert_eq!(with_verdict(&report, "confirmed"), ["crd".into(), "cwic".into()].into());
    assert_eq!(with_verdict(&report, "notSeen"), BTreeSet::new());
    for (id, name) in [
        ("permissions", "list events, watch events"),
        ("crd-fields", ": spec.maxNodes"),
        ("spec-fields", "spec.sandboxExtras"),
        ("status-fields", "status.drainingNodes"),
        ("pool-conditions", "Capacity: Brownout"),
        ("instance-types", "rubin-8x"),
        ("node-marks", label::STATE),
        ("node-conditions", "CWThermal"),
        ("node-states", "production-nap"),
        ("cordon-reasons", ": FanFault."),
        ("gpu-counts", "gd-8xl40s-i128"),
    ] {
        assert!(detail(&report, id).contains(name), "{id}: {}", detail(&report, id));
    }
    assert!(
        report["missingRole"]
            .as_str()
            .unwrap()
            .contains("resources: [events], verbs: [list, watch]")
    );
}

#[tokio::test]
async fn a_cluster_without_node_pools_is_said_to_have_none() {
    let world = World::new().await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    let is_of_pools = |path: &str| path.contains(cks::GROUP);
    world.misbehave(move |seen| is_of_pools(seen.uri().path()).then_some(Fault::Refuse(404, "no")));
    assert_eq!(with_verdict(&replica.get("/doctor").await, "contradicted"), ["crd".into()].into());
}

#[tokio::test]
async fn the_report_has_no_name_address_or_text_of_the_users() {
    let world = World::new().await;
    let own = json!({ SECRET: SECRET });
    let spec = json!({
        "instanceType": "acme-type",
        "nodeLabels": own,
        "nodeAnnotations": own,
        "nodeTaints": [{ "key": SECRET, "value": SECRET, "effect": "NoSchedule" }],
        "sandboxExtras": own,
    });
    let nodes = world.pool("acme-pool", 4, spec).await;
    let pool = format!("{POOLS}/acme-pool");
    let conditions = [holding("Validated", "acme said no"), holding("acme.io/Ready", "Acme")];
    let status = json!({ "conditions": conditions, "nodeProfile": SECRET, "acme.io/note": SECRET });
    world.patch(&format!("{pool}/status"), json!({ "status": status })).await;
    for node in &nodes {
        let path = format!("/api/v1/nodes/{node}");
        world.pod(&format!("{node}-pod"), node, ["Job", SECRET, SECRET]).await;
        for kind in
            ["AcmeHealth", "CWActive", "CW acme", "Prefill", "PhaseState", "PendingPhaseState"]
        {
            set_condition(&world, &path, holding(kind, SECRET)).await;
        }
        cordon(&world, &path, "asked by acme, Acme, thanks").await;
        for key in [label::TYPE, label::NVLINK_DOMAIN, label::CLUSTER, label::NCORE] {
            set_label(&world, &path, key, json!(SECRET)).await;
        }
        let addresses = json!([{ "type": "InternalIP", "address": "10.9.8.7" }]);
        world
            .patch(&format!("{path}/status"), json!({ "status": { "addresses": addresses } }))
            .await;
    }
    let report = report(&world).await;
    assert!(with_verdict(&report, "contradicted").len() >= 6, "{report:#}");
    let text = report.to_string().to_lowercase();
    assert!(!text.contains(SECRET) && !text.contains("10.9.8.7"), "{report:#}");
}
