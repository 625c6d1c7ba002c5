//! Pods and Kueue's objects, as their makers write them.

use super::{
    replica::Replica,
    world::{Fault, World},
};
use crate::{
    cluster::objects::{Object, RawPod},
    database::Location,
};
use pooldeck_shared::{
    cks,
    model::{Gate, Pod},
};
use serde_json::{Value, json};

fn pod(metadata: Value, spec: Value) -> Pod {
    serde_json::from_value::<RawPod>(json!({ "metadata": metadata, "spec": spec })).unwrap().slim()
}

fn container(requests: Value) -> Value {
    json!({ "resources": { "requests": requests } })
}

#[test]
fn the_controller_names_the_run_wherever_it_stands_among_the_owners() {
    let owners = json!([
        { "kind": "Workload", "name": "job-x" },
        { "kind": "Job", "name": "nightly-29400000", "controller": true },
    ]);
    let metadata =
        json!({ "ownerReferences": owners, "creationTimestamp": "2026-01-01T00:00:00Z" });
    assert_eq!(pod(metadata, json!({})).owner, "CronJob/nightly");
}

#[test]
fn a_cpu_slurmd_without_a_job_is_no_work() {
    let slurmd = |resting: &str| {
        let labels = json!({ cks::label::INTERRUPTIBLE: resting });
        pod(json!({ "labels": labels, "ownerReferences": [{ "kind": "NodeSet" }] }), json!({}))
    };
    assert_eq!([slurmd("true").is_work(), slurmd("false").is_work()], [false, true]);
}

#[test]
fn sidecars_pod_level_requests_shares_claims_and_gates_are_read() {
    let mut sidecar = container(json!({ cks::GPU: "1" }));
    sidecar["restartPolicy"] = "Always".into();
    let spec = json!({
        "initContainers": [sidecar, container(json!({ cks::GPU: "4" }))],
        "containers": [container(json!({ cks::GPU: "2", "cpu": "1" }))],
        "resources": { "requests": { "cpu": "16" } },
        "resourceClaims": [{ "name": "imex" }],
        "schedulingGates": [{ "name": "example.com/a" }, { "name": "kueue.x-k8s.io/admission" }],
    });
    let whole = pod(json!({}), spec);
    assert_eq!((whole.requests.gpus, whole.requests.milli_cpus), (5, 16_000));
    assert_eq!((whole.has_uncounted_gpus, whole.gate), (false, Some(Gate::Kueue)));
    for spec in [
        json!({ "containers": [container(json!({ "nvidia.com/mig-1g.10gb": "1" }))] }),
        json!({ "containers": [container(json!({ "nvidia.com/gpu.shared": "1" }))] }),
        json!({ "resourceClaims": [{ "name": "gpu" }] }),
    ] {
        assert!(pod(json!({}), spec).has_uncounted_gpus);
    }
}

#[tokio::test]
async fn kueues_queues_are_read_and_stay_away_where_absent_or_forbidden() {
    let world = World::new().await;
    let limited = json!({ "resources": { "limits": { cks::GPU: "8" } } });
    let template = json!({ "spec": { "containers": [limited, { "name": "bare" }] } });
    let spec = json!({ "queueName": "q", "podSets": [{ "count": 3, "template": template }] });
    let workload = json!({ "metadata": { "name": "w", "namespace": "research" }, "spec": spec });
    world.create("/apis/kueue.x-k8s.io/v1beta2/namespaces/research/workloads", workload).await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    assert_eq!(replica.get("/queues").await["queues"][0]["waitingGpus"], 24);

    let refuse = |part: &'static str, code| {
        world.misbehave(move |seen| {
            seen.uri().path().contains(part).then_some(Fault::Refuse(code, "no"))
        });
    };
    refuse("localqueues", 403);
    assert_eq!(replica.get("/queues").await["queues"][0]["waitingGpus"], 24);
    for (part, code) in [("workloads", 403), ("kueue", 404)] {
        refuse(part, code);
        assert_eq!(replica.get("/queues").await, json!({ "queues": null }));
    }
    refuse("workloads", 500);
    assert!(replica.call("GET", "/queues", Value::Null).await.status >= 500);
}
