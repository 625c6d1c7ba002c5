//! Reads the cluster for a review as the backend does, with or without blind spots.

use super::fleets::{chance, pick};
use crate::cluster::{Cluster, DAEMON_SETS, NODES, PODS, name};
use fastrand::Rng;
use pooldeck_shared::{
    cks::{self, label},
    model::{
        Catalog, Condition, Constraints, Node, Pod, Pool, PriceList, Resources, Taint, Toleration,
    },
    review::{Machine, Needs, ReviewScene, Tenant},
    text::Text,
    time::Seconds,
    workloads::fuzzball,
};
use serde_json::{Value, json};
use std::sync::{Arc, LazyLock};

static PRICES: LazyLock<PriceList> = LazyLock::new(|| PriceList::of(&Catalog::default()));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sight {
    Everything,
    NoDaemonSets,
    NoPods,
    NoNodes,
    /// The Nodes are forbidden, and the pool has a status without counts.
    NoCount,
    /// The list of Nodes looks whole, but lacks one.
    OneNodeShort,
}

impl Sight {
    pub fn made_up(random: &mut Rng) -> Self {
        use Sight::*;
        if chance(random, 65) {
            return Everything;
        }
        pick(random, [NoDaemonSets, NoDaemonSets, NoPods, NoNodes, NoCount, OneNodeShort])
    }

    pub fn sees_all_pods(self) -> bool {
        matches!(self, Self::Everything | Self::NoDaemonSets)
    }

    pub fn pool(self, object: &Value) -> Value {
        let mut object = object.clone();
        if self == Self::NoCount {
            object["status"] = json!({ "conditions": object["status"]["conditions"] });
        }
        object
    }

    pub fn scene<'a>(
        self,
        pool: &'a Pool,
        catalog: &'a Catalog,
        now: Seconds,
        machines: Vec<Machine>,
    ) -> ReviewScene<'a> {
        let scene = ReviewScene::new(pool, catalog, &PRICES, now);
        match self {
            Self::NoNodes | Self::NoCount => scene,
            _ => scene.with_machines(machines, self != Self::NoPods),
        }
    }

    pub async fn machines(self, cluster: &Cluster) -> Vec<Machine> {
        let pods = if self == Self::NoPods { Vec::new() } else { cluster.list(PODS).await };
        let daemon_sets = cluster.list(DAEMON_SETS).await;
        let mut machines = Vec::new();
        for object in cluster.list(NODES).await {
            let tenants = pods
                .iter()
                .filter(|pod| pod["spec"]["nodeName"] == name(&object))
                .map(|pod| self.tenant(pod, &daemon_sets))
                .collect();
            let is_disabled = object["metadata"]["annotations"][cks::SCALE_DOWN_DISABLED] == "true";
            machines.push(Machine {
                node: Arc::new(node(&object)),
                scale_down_disabled: is_disabled,
                tenants,
            });
        }
        if self == Self::OneNodeShort {
            machines.pop();
        }
        machines
    }

    fn tenant(self, object: &Value, daemon_sets: &[Value]) -> Tenant {
        let own = Needs::of(&object["spec"]);
        let needs = match daemon_sets.iter().find(|set| name(set) == workload_id(object)) {
            None => own,
            Some(_) if self == Self::NoDaemonSets => Needs::Unknown,
            Some(set) => own.and(Needs::of(&set["spec"]["template"]["spec"])),
        };
        Tenant::new(Arc::new(pod(object)), workload_id(object).into(), needs)
    }
}

/// As the backend's cache has it, which serves for edits of harmless fields.
pub fn forget_selectors_and_annotations(machine: &mut Machine) {
    machine.scale_down_disabled = false;
    for tenant in &mut machine.tenants {
        tenant.needs = Needs::Unknown;
    }
}

pub fn workload_id(pod: &Value) -> &str {
    pod["metadata"]["ownerReferences"][0]["name"].as_str().unwrap()
}

fn text(value: &Value) -> Text {
    value.as_str().unwrap_or_default().into()
}

fn node(object: &Value) -> Node {
    let metadata = &object["metadata"];
    let labels = metadata["labels"].as_object().unwrap().iter();
    let mut labels: Vec<(Text, Text)> =
        labels.map(|(key, value)| (key.as_str().into(), text(value))).collect();
    labels.sort();
    let taints = object["spec"]["taints"].as_array().into_iter().flatten();
    let conditions = object["status"]["conditions"].as_array().unwrap();
    Node {
        name: name(object).into(),
        labels,
        taints: taints.map(Taint::of).collect(),
        conditions: conditions.iter().map(Condition::of).collect(),
        cordoned: object["spec"]["unschedulable"] == true,
        cordon_reason: metadata["annotations"][cks::CORDON_REASON].as_str().map(Text::from),
        ..Node::default()
    }
}

fn pod(object: &Value) -> Pod {
    let metadata = &object["metadata"];
    let labels = &metadata["labels"];
    let spec = &object["spec"];
    let kind = text(&metadata["ownerReferences"][0]["kind"]);
    let gpus = spec["containers"][0]["resources"]["requests"][cks::GPU].as_i64().unwrap();
    let tolerations = spec["tolerations"].as_array().unwrap().iter().map(toleration).collect();
    Pod {
        namespace: text(&metadata["namespace"]),
        name: name(object).into(),
        node: Some(text(&spec["nodeName"])),
        owner: format!("{kind}/{}", workload_id(object)).as_str().into(),
        running: true,
        interruptible: labels[label::INTERRUPTIBLE] == "true",
        graceful: labels[label::GRACEFUL] == "true",
        substrate: labels["app"] == fuzzball::APP,
        pinned: metadata["annotations"][cks::SAFE_TO_EVICT] == "false",
        requests: Resources { gpus, ..Resources::default() },
        constraints: Constraints { tolerations, ..Constraints::default() }.into(),
        ..Pod::default()
    }
}

fn toleration(object: &Value) -> Toleration {
    Toleration {
        key: text(&object["key"]),
        value: (object["operator"] != "Exists").then(|| text(&object["value"])),
        effect: text(&object["effect"]),
        temporary: !object["tolerationSeconds"].is_null(),
    }
}
