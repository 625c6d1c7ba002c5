//! A cluster that has a hidden Pod's name in its text fields.

use crate::tests::world::{POOLS, World, manifest};
use pooldeck_shared::cks::{self, label};
use serde_json::{Value, json};

/// In the hidden Pod's name, its owner's and its namespace's.
pub const HIDDEN: &str = "covert";
pub const NODES: [&str; 4] = ["busy", "faulty", "lost", "own"];

/// What Kubernetes finds an object by, or checks the form of. Every other string is planted in.
const IDENTIFIERS: [&str; 17] = [
    "apiVersion",
    "kind",
    "name",
    "namespace",
    "uid",
    "labels",
    "nodeLabels",
    "nodeSelector",
    "taints",
    "key",
    "value",
    "effect",
    "nodeName",
    "nodeProfile",
    "instanceType",
    "computeClass",
    "scaleDownStrategy",
];

pub struct Planter {
    random: fastrand::Rng,
    /// Of the fields. With only some planted, the others lead the rules down their usual paths.
    share: f32,
}

impl Planter {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), share: if seed == 0 { 1.0 } else { 0.3 } }
    }

    pub fn plant(&mut self, value: &mut Value) {
        match value {
            Value::Object(map) => {
                let free = map.iter_mut().filter(|(key, _)| !IDENTIFIERS.contains(&key.as_str()));
                free.for_each(|(_, value)| self.plant(value));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.plant(item)),
            Value::String(text) if self.random.f32() < self.share => {
                *text = match self.random.u8(..5) {
                    0 => format!("{HIDDEN}-job-0"),
                    1 => format!("{text} {HIDDEN}/{HIDDEN}-job-0"),
                    2 => format!("Waiting for {HIDDEN}-job-0: {text}"),
                    3 => format!("{text},{HIDDEN}-job-0"),
                    _ => format!("{text} {HIDDEN}"),
                }
            }
            _ => {}
        }
    }

    /// The status goes in a second write, as a controller's does.
    async fn create(&mut self, world: &World, collection: &str, mut object: Value) -> Value {
        self.plant(&mut object);
        let created = world.create(collection, object.clone()).await;
        if object["status"].is_object() {
            let name = object["metadata"]["name"].as_str().unwrap();
            let status = json!({ "status": object["status"] });
            world.patch(&format!("{collection}/{name}/status"), status).await;
        }
        created
    }

    /// The pool `p`, its Nodes, and all that is said about them.
    pub async fn furnish(&mut self, world: &World) {
        world.create("/api/v1/namespaces", json!({ "metadata": { "name": HIDDEN } })).await;
        let uid = self.create(world, POOLS, pool()).await["metadata"]["uid"].take();
        for name in NODES {
            self.create(world, "/api/v1/nodes", node(name)).await;
        }
        let pods = format!("/api/v1/namespaces/{HIDDEN}/pods");
        for (place, node) in [Some("busy"), Some("lost"), None].into_iter().enumerate() {
            self.create(world, &pods, pod(place, node)).await;
        }
        let workloads = format!("/apis/kueue.x-k8s.io/v1beta2/namespaces/{HIDDEN}/workloads");
        self.create(world, &workloads, workload()).await;
        let subjects = [
            ("CWNodePoolDisabled", json!({ "kind": cks::KIND, "name": "p", "uid": uid })),
            ("CWNodeDeliverFail", json!({ "kind": cks::KIND, "name": "p", "uid": uid })),
            ("CWDrainNode", json!({ "kind": "Node", "name": "busy" })),
        ];
        for (reason, subject) in subjects {
            let event = json!({
                "metadata": metadata(&reason.to_lowercase(), json!({})),
                "involvedObject": subject,
                "reason": reason,
                "message": "It happened.",
                "type": "Warning",
                "count": 2,
            });
            self.create(world, "/api/v1/namespaces/research/events", event).await;
        }
        let daemon_sets = "/apis/apps/v1/namespaces/research/daemonsets";
        self.create(world, daemon_sets, daemon_set()).await;
    }

    /// While Pooldeck watches, so that the timeline tells of it.
    pub async fn lose_a_node(&mut self, world: &World) {
        let mut cordon = json!({
            "metadata": { "annotations": { cks::CORDON_REASON: "GPUFallenOffBus" } },
            "spec": { "unschedulable": true },
        });
        self.plant(&mut cordon);
        world.patch("/api/v1/nodes/lost", cordon).await;
        world.call(http::Method::DELETE, "/api/v1/nodes/lost", Value::Null).await;
    }
}

fn metadata(name: &str, labels: Value) -> Value {
    let annotations = json!({ "note": "Why", "meta.helm.sh/release-name": "release" });
    json!({ "name": name, "labels": labels, "annotations": annotations })
}

fn condition(kind: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({ "type": kind, "status": status, "reason": reason, "message": message })
}

fn pool() -> Value {
    let taints = json!([{ "key": "team", "value": "a", "effect": "NoSchedule" }]);
    let spec = json!({ "nodeAnnotations": { "note": "Why" }, "nodeTaints": taints });
    let revision = |profile: &str| {
        let summary = ["NCore Version: 2.26.0", "GPU Driver Version: 580", "A remark"];
        json!({ "nodeProfile": profile, "activeNodes": 4, "summary": summary })
    };
    let mut pool = manifest("p", 6, spec);
    pool["metadata"] = metadata("p", json!({ "team": "a" }));
    pool["status"] = json!({
        "currentNodes": 4,
        "inProgress": 1,
        "nodeProfile": "first",
        "nodeConfigurationRevisions": [revision("first")],
        "pendingNodeConfiguration": revision("second"),
        "conditions": [
            condition("Validated", "True", "Valid", "It is valid."),
            condition("Quota", "False", "Over", "It is over."),
            condition("Capacity", "False", "InternalError", "It failed."),
            condition("AtTarget", "False", "UnderTarget", "A Pod is Pending."),
        ],
    });
    pool
}

fn node(name: &str) -> Value {
    let mut conditions = vec![
        condition("Ready", if name == "busy" { "False" } else { "True" }, "KubeletReady", "Fine"),
        condition("PhaseState", "True", "production", "It runs."),
        condition("CWActive", "True", "Active", "It has Pods."),
    ];
    let labels = json!({ label::POOL: "p", label::NVLINK_DOMAIN: "rack" });
    let mut metadata = metadata(name, labels);
    let is_cordoned = ["faulty", "own"].contains(&name);
    if name == "faulty" {
        metadata["annotations"][cks::CORDON_REASON] = "NeedsTriage".into();
        conditions.push(condition("PendingPhaseState", "True", "production-triage", "It waits."));
        conditions.push(condition("Prefill", "True", "AwaitingReplacement", "One comes."));
    } else if name == "own" {
        metadata["annotations"][cks::CORDON_REASON] = "AdminTemporaryFailure".into();
        conditions.push(condition("AdminTemporaryFailure", "True", "a fan", "[pooldeck] Cordon"));
    }
    json!({
        "metadata": metadata,
        "spec": { "unschedulable": is_cordoned, "providerID": "id" },
        "status": {
            "conditions": conditions,
            "addresses": [{ "type": "InternalIP", "address": "10.0.0.1" }],
            "nodeInfo": { "kubeletVersion": "v1.35.0", "osImage": "Linux" },
        },
    })
}

fn pod(place: usize, node: Option<&str>) -> Value {
    let mut metadata = metadata(&format!("{HIDDEN}-job-{place}"), json!({ "run": HIDDEN }));
    metadata["namespace"] = HIDDEN.into();
    metadata["ownerReferences"] = json!([{ "kind": "Job", "name": HIDDEN, "uid": HIDDEN }]);
    json!({
        "metadata": metadata,
        "spec": {
            "nodeName": node,
            "nodeSelector": { label::POOL: "p" },
            "tolerations": [{ "key": HIDDEN, "operator": "Exists" }],
            "containers": [{ "name": HIDDEN, "resources": { "requests": { cks::GPU: 8 } } }],
        },
        "status": {
            "phase": "Running",
            "message": "It runs.",
            "conditions": [condition("PodScheduled", "False", "Unschedulable", "No Node suits it.")],
        },
    })
}

fn workload() -> Value {
    let name = format!("{HIDDEN}-queued");
    let mut metadata = metadata(&name, json!({ "run": HIDDEN }));
    metadata["namespace"] = HIDDEN.into();
    metadata["ownerReferences"] = json!([{ "kind": "Job", "name": name, "uid": name }]);
    let pod_set = json!({ "name": HIDDEN, "count": 2, "template": pod(0, None) });
    json!({
        "metadata": metadata,
        "spec": { "queueName": "queue", "podSets": [pod_set] },
        "status": { "conditions": [condition("QuotaReserved", "False", "Pending", "It waits.")] },
    })
}

fn daemon_set() -> Value {
    let containers = json!([{ "name": "main", "image": "substrate:3.1" }]);
    json!({
        "metadata": metadata("substrate", json!({ "app": pooldeck_shared::workloads::fuzzball::APP })),
        "spec": { "template": { "spec": { "containers": containers } } },
    })
}
