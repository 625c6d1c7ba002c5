//! Nodes and Pods shaped as on CKS, and their conditions.

use crate::{
    api::{items, name, text, uid},
    clock::now,
    profile::Profile,
};
use pooldeck_shared::{
    cks::{self, label, state},
    model::InstanceType,
    time::{DAY, parse_timestamp, timestamp},
};
use serde_json::{Value, json};

pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    items(&object["status"]["conditions"])
        .iter()
        .find(|condition| condition["type"] == kind)
        .unwrap_or(&Value::Null)
}

pub fn holds(object: &Value, kind: &str) -> bool {
    condition(object, kind)["status"] == "True"
}

pub fn reason<'a>(object: &'a Value, kind: &str) -> &'a str {
    text(&condition(object, kind)["reason"])
}

pub fn age(object: &Value, kind: &str) -> i64 {
    now() - parse_timestamp(text(&condition(object, kind)["lastTransitionTime"])).unwrap_or(0)
}

/// Says whether this was a transition.
pub fn set_condition(
    object: &mut Value,
    kind: &str,
    holds: bool,
    reason: &str,
    message: &str,
) -> bool {
    let old = condition(object, kind);
    let status = if holds { "True" } else { "False" };
    let moved = old["status"] != status || old["reason"] != reason;
    if moved || text(&old["message"]) != message {
        let since = if moved { timestamp(now()).into() } else { old["lastTransitionTime"].clone() };
        let new = json!({
            "type": kind,
            "status": status,
            "reason": reason,
            "message": message,
            "lastTransitionTime": since,
        });
        let mut all = items(&object["status"]["conditions"]).to_vec();
        match all.iter_mut().find(|condition| condition["type"] == kind) {
            Some(slot) => *slot = new,
            None => all.push(new),
        }
        object["status"]["conditions"] = all.into();
    }
    moved
}

pub fn cordon(node: &mut Value, reason: Option<&str>) {
    node["spec"]["unschedulable"] = reason.map(|_| true).into();
    node["metadata"]["annotations"][cks::CORDON_REASON] = reason.into();
}

pub fn cordon_reason(node: &Value) -> &str {
    text(&node["metadata"]["annotations"][cks::CORDON_REASON])
}

/// The annotation is a list.
pub fn cordon_reasons(node: &Value) -> impl Iterator<Item = &str> {
    cordon_reason(node).split(',').filter(|reason| !reason.is_empty())
}

pub fn has_gpus(node: &Value) -> bool {
    !text(&node["metadata"]["labels"][label::GPU_CLASS]).is_empty()
}

pub fn own_taint(has_gpus: bool) -> Value {
    match has_gpus {
        true => json!({ "key": "is_gpu", "value": "true", "effect": "PreferNoSchedule" }),
        false => json!({ "key": "is_cpu_compute", "effect": "NoSchedule" }),
    }
}

/// The rack of the Node at this position in the pool.
pub fn rack_name(pool: &Value, place: usize) -> String {
    format!("{}-{}", &uid(pool)[..4], place as i64 / cks::NODES_PER_RACK + 1)
}

/// A ready Node. `serial` makes its name and address; `place` is its position in the pool.
pub fn node(
    pool: &Value,
    hardware: &InstanceType,
    profile: &Profile,
    serial: u32,
    place: usize,
) -> Value {
    // An odd multiplier permutes the serials, so names look random and never repeat.
    let node_name = format!("g{:06x}", serial.wrapping_mul(0x9e_3779) & 0xff_ffff);
    // CPU Nodes carry these labels too, with empty values.
    let gpu = |value: String| if hardware.gpus > 0 { value } else { String::new() };
    let model = hardware.gpu_model.replace(' ', "_");
    let rack = rack_name(pool, place);
    // Nodes without InfiniBand have the network's labels in the same way.
    let has_fabric = hardware.rack || hardware.name.contains("ib-") || model.starts_with('B');
    let linked = |value: String| if has_fabric { value } else { String::new() };
    let speed = linked(format!("{}G", hardware.gpus * 400));
    let [current_speed, expected_speed] = label::SPEEDS[0];
    let cpu = if hardware.name.contains("genoa") {
        "amd-epyc-genoa"
    } else {
        "intel-xeon-emerald-rapids"
    };
    let resources = json!({
        "cpu": format!("{}m", hardware.vcpus * 1000 - 40),
        "memory": format!("{}Gi", hardware.ram_gb * 97 / 100),
        "pods": "110",
        cks::GPU: (hardware.gpus > 0).then(|| hardware.gpus.to_string()),
    });
    let mut node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": { "name": node_name, "labels": {
            "kubernetes.io/hostname": node_name,
            label::POOL: name(pool),
            label::POOL_UID: pool["metadata"]["uid"],
            label::TYPE: hardware.name,
            label::KUBERNETES_TYPE: hardware.name,
            label::ZONE: (129 + place as i64 / cks::NODES_PER_RACK).to_string(),
            label::CLUSTER: "sandbox",
            label::RESERVED: "cw0demo",
            label::VERSION: "1.35.2",
            label::STATE: state::PRODUCTION,
            label::PENDING_STATE: state::NONE,
            label::CPU: cpu,
            label::NCORE_TYPE: "ofed-5.8-3.0.7.0",
            label::GPU_CLASS: gpu(model.clone()),
            label::GPU_MODEL: gpu(model),
            label::FABRIC: linked("fab-01".into()),
            label::SUPERPOD: linked("1".into()),
            label::LEAF_GROUP: linked(format!("leaf-{rack}")),
            current_speed: speed,
            expected_speed: speed,
            label::RACK: rack,
            label::NVLINK_DOMAIN: hardware.rack.then(|| format!("nvl-{rack}")),
        } },
        "spec": { "taints": [own_taint(hardware.gpus > 0)] },
        "status": {
            "addresses": [{
                "type": "InternalIP",
                "address": format!("10.16.{}.{}", serial / 250 % 250, serial % 250 + 1),
            }],
            "nodeInfo": { "kubeletVersion": "v1.35.2" },
            "capacity": resources,
            "allocatable": resources,
        },
    });
    profile.install(&mut node);
    set_condition(&mut node, "Ready", true, "KubeletReady", "kubelet is posting ready status");
    set_condition(&mut node, "CWRegistered", true, "Registered", "");
    set_condition(&mut node, "CWActive", false, "Idle", "");
    set_condition(&mut node, "PhaseState", true, state::PRODUCTION, "");
    set_condition(&mut node, "PendingPhaseState", false, state::NONE, "");
    pooldeck_shared::manifest::without_nulls(&node)
}

/// What an operator makes for a run: its Pods' controller, and the label that names the run.
fn controller_of(run: &str) -> (&str, &str, String, Value) {
    let (kind, name) = run.split_once('/').unwrap_or_default();
    let own = name.to_owned();
    match kind {
        "JobSet" => {
            let labels = json!({ "jobset.sigs.k8s.io/jobset-name": name });
            ("batch/v1", "Job", format!("{name}-workers-0"), labels)
        }
        "LeaderWorkerSet" => {
            let labels = json!({ "leaderworkerset.sigs.k8s.io/name": name });
            ("apps/v1", "StatefulSet", format!("{name}-0"), labels)
        }
        "Deployment" => {
            let labels = json!({ "pod-template-hash": "6d4b75cb6d" });
            ("apps/v1", "ReplicaSet", format!("{name}-6d4b75cb6d"), labels)
        }
        "CronJob" => ("batch/v1", "Job", format!("{name}-{}", now() / DAY * DAY / 60), json!({})),
        "Job" => ("batch/v1", kind, own, json!({})),
        "NodeSet" => ("sunk.coreweave.com/v1alpha1", kind, own, json!({})),
        _ => ("apps/v1", kind, own, json!({})),
    }
}

/// A running Pod. `run` is `Kind/name`.
pub fn pod(namespace: &str, run: &str, node: &str, limits: Value) -> Value {
    let (api_version, kind, owner, labels) = controller_of(run);
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": format!("{owner}-{}", node.get(2..).unwrap_or("queued")),
            "namespace": namespace,
            "labels": labels,
            "ownerReferences": [{
                "apiVersion": api_version,
                "kind": kind,
                "name": owner,
                "uid": owner,
                "controller": true,
            }],
        },
        "spec": {
            "nodeName": node,
            "containers": [{
                "name": "main",
                "image": format!("example.com/{owner}:v3.2.0"),
                "resources": { "limits": limits, "requests": limits },
            }],
        },
        "status": { "phase": "Running" },
    })
}
