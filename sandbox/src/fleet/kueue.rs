//! The demo's queues, shaped as Kueue's API defines them. Nothing here admits a Workload.

use crate::clock::now;
use pooldeck_shared::{
    cks,
    model::queues,
    time::{HOUR, timestamp},
};
use serde_json::{Value, json};

pub fn objects() -> Vec<Value> {
    let mut admitted = workload("pretraining", "atlas-70b", "training", 48, 222);
    let since = &admitted["metadata"]["creationTimestamp"];
    let condition = json!({
        "type": "Admitted",
        "status": "True",
        "reason": "Admitted",
        "message": "",
        "lastTransitionTime": since,
    });
    admitted["status"] = json!({ "conditions": [condition] });
    vec![
        local_queue("pretraining", "training", "h100"),
        local_queue("research", "experiments", "research"),
        admitted,
        workload("pretraining", "ablation-18", "training", 16, 5),
        workload("pretraining", "ablation-19", "training", 8, 2),
        workload("research", "eval-suite", "experiments", 1, 1),
    ]
}

fn object(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({
        "apiVersion": format!("{}/v1beta2", queues::GROUP),
        "kind": kind,
        "metadata": { "name": name, "namespace": namespace },
        "spec": spec,
    })
}

fn local_queue(namespace: &str, name: &str, cluster_queue: &str) -> Value {
    object("LocalQueue", namespace, name, json!({ "clusterQueue": cluster_queue }))
}

fn workload(namespace: &str, name: &str, queue: &str, pods: i64, hours: i64) -> Value {
    let container = json!({ "name": "main", "resources": { "limits": { cks::GPU: 8 } } });
    let template = json!({ "spec": { "containers": [container] } });
    let pod_set = json!({ "name": "main", "count": pods, "template": template });
    let spec = json!({ "queueName": queue, "active": true, "podSets": [pod_set] });
    let mut workload = object("Workload", namespace, name, spec);
    workload["metadata"]["creationTimestamp"] = timestamp(now() - hours * HOUR).into();
    workload
}
