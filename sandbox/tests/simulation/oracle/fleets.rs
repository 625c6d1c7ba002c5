//! Untidy pools: over or under their target, with faulty Nodes, short racks and mixed tenants.

use crate::cluster::{
    Cluster, DAEMON_SETS, PLAIN_TYPE, RACK_TYPE, in_rack, marked_for_triage, name, node, pod,
};
use fastrand::Rng;
use http::Method;
use pooldeck_shared::{
    cks::{self, label},
    manifest::without_nulls,
    workloads::fuzzball,
};
use serde_json::{Value, json};
use std::fmt;

/// The oracle's own marks on a Pod. The review never sees them.
const WORK: &str = "oracle/work";
const FINISHES: &str = "oracle/finishes";

/// CKS rejects a pool that asks for it, and leaves its Nodes as they are.
pub const NO_SUCH_DRIVER: &str = "999";

pub fn is_work(pod: &Value) -> bool {
    pod["metadata"]["labels"][WORK] == "true"
}

pub fn finishes(pod: &Value) -> bool {
    pod["metadata"]["labels"][FINISHES] == "true"
}

pub fn pick<T, const N: usize>(random: &mut Rng, options: [T; N]) -> T {
    random.choice(options).unwrap()
}

pub fn chance(random: &mut Rng, percent: u8) -> bool {
    random.u8(0..100) < percent
}

pub struct Fleet {
    spec: Value,
    nodes: Vec<Value>,
    daemon_sets: Vec<Value>,
    pods: Vec<Value>,
}

impl Fleet {
    pub fn made_up(random: &mut Rng) -> Self {
        let mut fleet = match random.u8(0..10) {
            0..2 => Self::with_racks(random),
            2..5 => Self::with_faults(random),
            5..8 => Self::autoscaled(random),
            _ => Self::plain(random),
        };
        fleet.spec["nodeLabels"] = json!({ "team": "red", "tier": "2" });
        fleet.spec["lifecycle"]["scaleDownStrategy"] =
            pick(random, ["IdleOnly", "PreferIdle"]).into();
        let disabled = pick(random, [None, None, Some("true"), Some("true"), Some("false")]);
        fleet.spec["nodeAnnotations"][cks::SCALE_DOWN_DISABLED] = disabled.into();
        if chance(random, 6) {
            fleet.spec["gpu"]["version"] = NO_SUCH_DRIVER.into();
            let taint = json!({ "key": "gpu", "value": "a", "effect": "NoExecute" });
            fleet.spec["nodeTaints"] = pick(random, [json!([taint]), Value::Null]);
        }
        fleet.spec = without_nulls(&fleet.spec);
        if disabled.is_none() && chance(random, 40) {
            fleet.nodes[0]["metadata"]["annotations"][cks::SCALE_DOWN_DISABLED] = "true".into();
        }
        fleet.add_jobs(random);
        for owner in ["first", "second"] {
            if chance(random, 45) {
                fleet.add_daemon_set(random, owner);
            }
        }
        fleet
    }

    fn plain(random: &mut Rng) -> Self {
        let size = random.i64(1..=5);
        let target = (size + pick(random, [0, 0, 0, 0, -1, -2, 1])).max(0);
        Self {
            spec: json!({ "instanceType": PLAIN_TYPE, "targetNodes": target }),
            nodes: (0..size).map(|index| node(&format!("n{index}"))).collect(),
            daemon_sets: Vec::new(),
            pods: Vec::new(),
        }
    }

    fn autoscaled(random: &mut Rng) -> Self {
        let mut fleet = Self::plain(random);
        let size = fleet.nodes.len();
        fleet.spec["autoscaling"] = true.into();
        fleet.spec["minNodes"] = random.usize(0..=size).into();
        fleet.spec["maxNodes"] = (size + random.usize(0..=2)).into();
        fleet
    }

    fn with_faults(random: &mut Rng) -> Self {
        let mut fleet =
            if chance(random, 15) { Self::autoscaled(random) } else { Self::plain(random) };
        for _ in 0..random.usize(1..=2) {
            let index = random.usize(..fleet.nodes.len());
            fleet.nodes[index] = marked_for_triage(fleet.nodes[index].take());
        }
        fleet.spec["prefill"] = json!({
            "enabled": pick(random, [None, Some(true), Some(true), Some(false)]),
            "timeout": pick(random, [None, Some("12h"), Some("12h"), Some("1h"), Some("48h")]),
            "maxNodes": pick(random, [None, Some(1), Some(2)]),
        });
        fleet.spec["lifecycle"]["disableUnhealthyNodeEviction"] = chance(random, 15).into();
        fleet
    }

    fn with_racks(random: &mut Rng) -> Self {
        let racks = random.usize(1..=3);
        let mut nodes = Vec::new();
        for rack in 0..racks {
            for place in 0..random.usize(1..=3) {
                nodes.push(in_rack(node(&format!("r{rack}n{place}")), rack));
            }
        }
        let target = racks - pick(random, [0, 0, 0, 1]);
        Self {
            spec: json!({ "instanceType": RACK_TYPE, "targetRacks": target }),
            nodes,
            daemon_sets: Vec::new(),
            pods: Vec::new(),
        }
    }

    fn add_jobs(&mut self, random: &mut Rng) {
        let load = pick(random, [30, 60, 95]);
        for node in &self.nodes {
            for percent in [load, load / 3] {
                if chance(random, percent) {
                    let owner = format!("job{}", self.pods.len());
                    self.pods.push(job(random, &owner, name(node)));
                }
            }
        }
    }

    /// With Pods on most Nodes, shaped as the real controller makes them.
    fn add_daemon_set(&mut self, random: &mut Rng, owner: &str) {
        let (gpus, app) = pick(random, [(0, "agent"), (1, "miner"), (0, fuzzball::APP)]);
        let template = placement(random);
        let tolerations = tolerations(random);
        let pin = chance(random, 40).then_some("false");
        for node in self.nodes.iter().filter(|_| chance(random, 80)) {
            let mut pod = pod("DaemonSet", owner, name(node), gpus);
            pod["metadata"]["labels"] = json!({ "app": app, WORK: (app != "agent").to_string() });
            pod["metadata"]["annotations"][cks::SAFE_TO_EVICT] = pin.into();
            pod["spec"]["tolerations"] = tolerations.clone();
            pod["spec"]["nodeSelector"] = template["nodeSelector"].clone();
            let own_node = expression("metadata.name", "In", &[name(node)]);
            pod["spec"]["affinity"] = affinity(json!([{ "matchFields": [own_node] }]));
            self.pods.push(pod);
        }
        self.daemon_sets.push(json!({
            "metadata": { "name": owner, "namespace": "ml" },
            "spec": { "template": { "spec": template } },
        }));
    }

    pub async fn create(&self) -> Cluster {
        let cluster = Cluster::with_pool(&self.spec, &self.nodes).await;
        for daemon_set in &self.daemon_sets {
            cluster.call(Method::POST, DAEMON_SETS, daemon_set).await;
        }
        for pod in &self.pods {
            cluster.run(pod).await;
        }
        cluster
    }
}

fn job(random: &mut Rng, owner: &str, node: &str) -> Value {
    let mut pod = pod("Job", owner, node, pick(random, [1, 1, 4]));
    pod["spec"]["tolerations"] = tolerations(random);
    if chance(random, 20) {
        pod["spec"]["nodeSelector"] = json!({ "team": "red" });
    }
    let metadata = &mut pod["metadata"];
    metadata["labels"][WORK] = "true".into();
    match random.u8(0..10) {
        0..2 => metadata["labels"][label::INTERRUPTIBLE] = "true".into(),
        2 => metadata["labels"][label::GRACEFUL] = "true".into(),
        3..5 => metadata["annotations"][cks::SAFE_TO_EVICT] = "false".into(),
        5..7 => metadata["labels"][FINISHES] = "true".into(),
        _ => {}
    }
    pod
}

fn tolerations(random: &mut Rng) -> Value {
    let options = [
        json!({ "operator": "Exists" }),
        json!({ "operator": "Exists", "effect": "NoSchedule" }),
        json!({ "key": "gpu", "operator": "Exists" }),
        json!({ "key": "gpu", "value": "a", "effect": "NoExecute" }),
        json!({ "key": "gpu", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300 }),
    ];
    (0..random.usize(0..=2)).map(|_| pick(random, options.clone())).collect()
}

/// A Pod spec that the pool's Nodes match as they are made.
fn placement(random: &mut Rng) -> Value {
    let options = [
        expression("team", "In", &["red", "green"]),
        expression("team", "NotIn", &["blue"]),
        expression("team", "Exists", &[]),
        expression("off", "DoesNotExist", &[]),
        expression("off", "NotIn", &["true"]),
        expression("tier", "Gt", &["1"]),
        expression("tier", "Lt", &["3"]),
    ];
    let some = |random: &mut Rng| -> Value {
        (0..random.usize(1..=2)).map(|_| pick(random, options.clone())).collect()
    };
    match random.u8(0..6) {
        0 => json!({}),
        1 | 2 => json!({ "nodeSelector": { "team": "red" } }),
        _ => {
            let terms =
                (0..random.usize(1..=2)).map(|_| json!({ "matchExpressions": some(random) }));
            json!({ "affinity": affinity(terms.collect()) })
        }
    }
}

fn expression(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({ "key": key, "operator": operator, "values": values })
}

fn affinity(terms: Value) -> Value {
    let required = json!({ "nodeSelectorTerms": terms });
    json!({ "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": required } })
}

impl fmt::Display for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "spec: {}", self.spec)?;
        for node in &self.nodes {
            writeln!(f, "node: {}", node["metadata"])?;
        }
        for set in &self.daemon_sets {
            writeln!(f, "daemon set: {set}")?;
        }
        for pod in &self.pods {
            let metadata = &pod["metadata"];
            let spec = &pod["spec"];
            write!(f, "pod: {} {} {} ", name(pod), metadata["labels"], metadata["annotations"])?;
            writeln!(f, "{} {}", spec["containers"][0]["resources"], spec["tolerations"])?;
        }
        Ok(())
    }
}
