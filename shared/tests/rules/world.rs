//! Builders for pools, Nodes and Pods, and generators for property tests.

use pooldeck_shared::{
    cks::label,
    manifest::Path,
    model::{
        Catalog, Condition, Constraints, Host, KubeEvent, Node, Pod, Pool, PriceList, Requirement,
        Resources, Scene, Terms, Toleration, Waiting,
    },
    review::{ReviewScene, maintenance::NodeAction},
    text::{Text, group_by},
    time::timestamp,
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use std::{collections::BTreeMap, sync::Arc};

pub const NOW: i64 = 1_800_000_000;

#[derive(Clone)]
pub struct World {
    pub object: Value,
    pub pool: Pool,
    pub hosts: Vec<Host>,
    pub events: Vec<KubeEvent>,
    pub unscheduled: Vec<Arc<Pod>>,
    /// The runs of those.
    pub waiting: Vec<Arc<Waiting>>,
    pub link_faults: BTreeMap<Text, usize>,
    pub pods_known: bool,
    pub schedule: Option<pooldeck_shared::model::ScheduleStatus>,
    pub catalog: Catalog,
    pub prices: PriceList,
    pub now: i64,
}

impl World {
    /// A healthy pool of H100s, with a job on the first `busy` Nodes.
    pub fn new(nodes: usize, busy: usize) -> Self {
        let host = |index| {
            let node = Node {
                labels: vec![(label::POOL.into(), "p".into())],
                name: format!("g{index}").as_str().into(),
                conditions: vec![
                    condition("Ready", "True", "", 0),
                    condition("PhaseState", "True", "production", 0),
                ],
                allocatable: Resources { milli_cpus: 128_000, memory: 2000 << 30, gpus: 8 },
                ..Node::default()
            };
            let pod = (index < busy).then(|| Arc::new(job(&format!("train-{index}"))));
            Host::new(node.into(), pod.into_iter().collect())
        };
        let world = Self {
            object: json!({
                "metadata": { "name": "p", "uid": "u" },
                "spec": { "instanceType": "gd-8xh100ib-i128" },
            }),
            pool: Pool::default(),
            hosts: (0..nodes).map(host).collect(),
            events: Vec::new(),
            unscheduled: Vec::new(),
            waiting: Vec::new(),
            link_faults: BTreeMap::new(),
            schedule: None,
            pods_known: true,
            catalog: Catalog::default(),
            prices: PriceList::of(&Catalog::default()),
            now: NOW,
        };
        let healthy = [
            ("Validated", "Valid"),
            ("Quota", "Under"),
            ("Capacity", "Sufficient"),
            ("AtTarget", "TargetMet"),
        ];
        let world = healthy.iter().fold(world, |world, (kind, reason)| world.says(kind, reason, 1));
        world.set("spec.targetNodes", nodes).set("status.currentNodes", nodes)
    }

    pub fn set(mut self, path: &str, value: impl Into<Value>) -> Self {
        Path::parse(path).set(&mut self.object, Some(value.into()));
        Self { pool: Pool::of(&self.object), ..self }
    }

    pub fn says(self, kind: &str, reason: &str, minutes_ago: i64) -> Self {
        let mut all = self.object["status"]["conditions"].as_array().cloned().unwrap_or_default();
        all.retain(|condition| condition["type"] != kind);
        all.insert(
            0,
            json!({
                "type": kind,
                "reason": reason,
                "lastTransitionTime": timestamp(NOW - minutes_ago * 60),
            }),
        );
        self.set("status.conditions", all)
    }

    pub fn event(mut self, reason: &str, count: i64) -> Self {
        self.events.insert(
            0,
            KubeEvent { reason: reason.into(), count, at: NOW - 60, ..KubeEvent::default() },
        );
        self
    }

    pub fn node(mut self, index: usize, change: impl FnOnce(&mut Node)) -> Self {
        change(Arc::make_mut(&mut self.hosts[index].node));
        self
    }

    pub fn label(self, index: usize, key: &str, value: &str) -> Self {
        self.node(index, |node| {
            node.labels.retain(|(known, _)| *known != key);
            node.labels.push((key.into(), value.into()));
            node.labels.sort();
        })
    }

    pub fn holds(self, index: usize, kind: &str, reason: &str) -> Self {
        self.node(index, |node| node.conditions.insert(0, condition(kind, "True", reason, 60)))
    }

    pub fn cordon(self, index: usize, reason: Option<&str>) -> Self {
        self.node(index, |node| {
            (node.cordoned, node.cordon_reason) = (true, reason.map(Text::from))
        })
    }

    pub fn pod(mut self, index: usize, pod: Pod) -> Self {
        self.hosts[index].pods.push(Arc::new(pod));
        self
    }

    /// A Pod that is not scheduled, and asks for this pool.
    pub fn waiting(self, pod: Pod) -> Self {
        self.pending(selecting(label::POOL, "p", pod))
    }

    pub fn pending(mut self, pod: Pod) -> Self {
        self.unscheduled.push(Arc::new(pod));
        let runs = group_by(self.unscheduled.iter().cloned(), |pod| pod.workload()).into_values();
        self.waiting = runs.filter_map(|pods| Waiting::of(&pods, &[], &[])).map(Arc::new).collect();
        self
    }

    /// A pool of GB200 racks with so many Nodes each, all busy, that CKS calls at its target.
    pub fn racks(sizes: &[usize]) -> Self {
        let nodes = sizes.iter().sum();
        let racks = json!({ "target": sizes.len(), "current": sizes.len() });
        let mut world = Self::new(nodes, nodes)
            .set("spec", json!({ "instanceType": "gb200-4x", "targetRacks": sizes.len() }))
            .set("status.rackStatus", racks);
        let of_nodes = sizes.iter().enumerate().flat_map(|(rack, size)| vec![rack; *size]);
        for (index, rack) in of_nodes.enumerate() {
            world = world.label(index, label::NVLINK_DOMAIN, &format!("r{rack:02}"));
        }
        world
    }

    pub fn has(self, index: usize, new: Condition) -> Self {
        self.node(index, |node| {
            node.conditions.retain(|old| old.kind != new.kind);
            node.conditions.push(new);
        })
    }

    /// As Pooldeck leaves a Node when alice asks for the action.
    pub fn asked(self, index: usize, action: NodeAction) -> Self {
        let patch = action.status_patch("alice@example.com", "Bad fan. Really.", NOW - 60);
        self.has(index, Condition::of(&patch["status"]["conditions"][0]))
    }

    pub fn later(self, seconds: i64) -> Self {
        Self { now: self.now + seconds, ..self }
    }

    pub fn review_scene(&self) -> ReviewScene<'_> {
        ReviewScene::of_scene(&self.scene())
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene {
            hosts: &self.hosts,
            events: &self.events,
            waiting: &self.waiting,
            link_faults: &self.link_faults,
            nodes_known: true,
            pods_known: self.pods_known,
            unchanged_since: NOW,
            schedule: self.schedule.as_ref(),
            ..Scene::new(&self.pool, &self.catalog, &self.prices, self.now)
        }
    }
}

pub fn condition(kind: &str, status: &str, reason: &str, minutes_ago: i64) -> Condition {
    let since = Some(NOW - minutes_ago * 60);
    Condition {
        kind: kind.into(),
        status: status.into(),
        reason: reason.into(),
        since,
        ..Condition::default()
    }
}

pub fn job(name: &str) -> Pod {
    let requests = Resources { gpus: 8, ..Resources::default() };
    Pod {
        namespace: "ml".into(),
        name: name.into(),
        owner: "Job/train".into(),
        running: true,
        requests,
        ..Pod::default()
    }
}

pub fn asking(mut pod: Pod, change: impl FnOnce(&mut Constraints)) -> Pod {
    change(Arc::make_mut(&mut pod.constraints));
    pod
}

pub fn selecting(key: &str, value: &str, pod: Pod) -> Pod {
    asking(pod, |it| it.nodes = Terms(vec![vec![Requirement::equal(key, value)]]))
}

pub fn tolerating(toleration: Toleration, pod: Pod) -> Pod {
    asking(pod, |it| it.tolerations.push(toleration))
}

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(7665),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Maps over few keys, so that independently drawn ones collide, with scalars that YAML likes to
/// misread.
pub fn documents() -> impl Strategy<Value = Value> {
    let awkward = [
        "yes",
        "n",
        "1_000",
        "0777",
        "1e3",
        "",
        " x",
        "a: b",
        "#c",
        "two\nlines\n",
        "“q”",
        "é",
        "<<",
        "~",
        "[",
        "-",
    ];
    let scalar = prop_oneof![
        (0..3).prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        prop::sample::select(awkward.to_vec()).prop_map(Value::from),
    ];
    let map = |values: BoxedStrategy<Value>| {
        let key = prop::sample::select(vec!["a", "b", "c", "on", "x.io/y"]);
        prop::collection::vec((key, values), 1..4)
            .prop_map(|pairs| pairs.into_iter().collect::<Value>())
    };
    let value = scalar.prop_recursive(3, 16, 3, move |inner| {
        prop_oneof![3 => map(inner.clone()), 1 => prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    });
    map(value.boxed())
}
