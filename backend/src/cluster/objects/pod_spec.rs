//! What a Pod, or a template of one, asks of a Node.

use super::{Interned, Labels, Quantities, amount, is_other, resources};
use crate::cluster::intern;
use pooldeck_shared::{
    cks,
    model::{
        Constraints, Demand, Doubt, Gate, NODE_NAME, PodTerm, Requirement, Resources, Terms,
        Toleration, is_gpu_share,
    },
    review::Needs,
    text::Text,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;

const GPUS: [&str; 2] = [cks::GPU, cks::SLURM_GPU];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    node_name: Option<Interned>,
    node_selector: Labels,
    affinity: Value,
    tolerations: Vec<RawToleration>,
    containers: Option<Vec<Container>>,
    init_containers: Vec<Container>,
    resources: Requirements,
    overhead: Quantities,
    resource_claims: Vec<IgnoredAny>,
    scheduling_gates: Vec<SchedulingGate>,
    priority: i32,
    preemption_policy: Option<Interned>,
    host_network: bool,
    volumes: Vec<Volume>,
    topology_spread_constraints: Vec<Spread>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawToleration {
    key: Interned,
    operator: Interned,
    value: Interned,
    effect: Interned,
    toleration_seconds: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: Interned,
    ports: Vec<Port>,
    resources: Requirements,
    restart_policy: Option<Interned>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirements {
    requests: Quantities,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SchedulingGate {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Port {
    host_port: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    persistent_volume_claim: Option<IgnoredAny>,
    ephemeral: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spread {
    when_unsatisfiable: String,
}

impl Container {
    fn is_sidecar(&self) -> bool {
        self.restart_policy.as_ref().is_some_and(|policy| policy.0 == "Always")
    }
}

impl PodSpec {
    pub fn node(&self) -> Option<&Text> {
        self.node_name.as_ref().map(|name| &name.0).filter(|name| !name.is_empty())
    }

    /// Takes the name of its Node away, as a requirement.
    pub fn unpin(&mut self) -> Option<Requirement> {
        let pin = self.node().map(|name| Requirement::equal(NODE_NAME, name));
        self.node_name = None;
        pin
    }

    /// A limit on the whole Pod is also its request, unless it or a container has one.
    pub fn request_own_limits(&mut self, limits: Map<String, Value>) {
        for (name, limit) in limits {
            if !self.requests_any(|resource| resource == name) {
                self.resources.requests.entry(name).or_insert(limit);
            }
        }
    }

    fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().flatten().chain(&self.init_containers)
    }

    pub fn first_container(&self) -> &str {
        self.all_containers().next().map_or("", |container| &container.name.0)
    }

    /// Whether this container's failure is the run's. A sidecar's is not, and neither is that of a
    /// container without GPUs beside one that has some.
    pub fn works_in(&self, container: &str) -> bool {
        let has_gpus = |it: &Container| resources(&it.resources.requests, &GPUS).gpus > 0;
        let mut main = self.containers.iter().flatten();
        match main.clone().find(|it| it.name.0 == container) {
            Some(own) => has_gpus(own) || !main.any(has_gpus),
            None => {
                !self.init_containers.iter().any(|it| it.name.0 == container && it.is_sidecar())
            }
        }
    }

    fn demand(&self, of: impl Fn(&Quantities) -> Resources) -> Demand {
        let mut demand = Demand::default();
        for init in &self.init_containers {
            if init.is_sidecar() {
                demand.add_lasting_container(of(&init.resources.requests));
            } else {
                demand.add_init_container(of(&init.resources.requests));
            }
        }
        for container in self.containers.iter().flatten() {
            demand.add_lasting_container(of(&container.resources.requests));
        }
        demand
    }

    pub fn requests(&self) -> Resources {
        let demand = self.demand(|requests| resources(requests, &GPUS));
        demand.total(resources(&self.resources.requests, &[]), resources(&self.overhead, &[]))
    }

    /// Each adds up as memory does.
    fn other_resources(&self) -> Vec<(Text, i64)> {
        let names = self.all_containers().flat_map(|each| each.resources.requests.keys());
        let names = names.chain(self.resources.requests.keys()).chain(self.overhead.keys());
        let total = |name: &String| {
            let of = |all: &Quantities| Resources {
                memory: all.get(name).map_or(0.0, amount) as i64,
                ..Resources::default()
            };
            let total = self.demand(of).total(of(&self.resources.requests), of(&self.overhead));
            (total.memory > 0).then(|| (intern::text(name), total.memory))
        };
        BTreeSet::from_iter(names.filter(|name| is_other(name)))
            .into_iter()
            .filter_map(total)
            .collect()
    }

    pub fn requests_any(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.all_containers().any(|each| each.resources.requests.keys().any(|it| is_wanted(it)))
    }

    /// Beside whole GPUs a claim is for something else, such as an NVLink domain. So is an agent's.
    pub fn has_uncounted_gpus(&self, is_fixture: bool) -> bool {
        let may_claim_gpus =
            !is_fixture && !self.resource_claims.is_empty() && self.requests().gpus == 0;
        may_claim_gpus || self.requests_any(is_gpu_share)
    }

    pub fn gate(&self) -> Option<Gate> {
        Gate::of(self.scheduling_gates.iter().map(|gate| gate.name.as_str()))
    }

    fn tolerations(&self) -> Vec<Toleration> {
        let toleration = |raw: &RawToleration| Toleration {
            key: raw.key.0.clone(),
            value: (raw.operator.0 != "Exists").then(|| raw.value.0.clone()),
            effect: raw.effect.0.clone(),
            temporary: raw.toleration_seconds.is_some(),
        };
        self.tolerations.iter().map(toleration).collect()
    }

    pub fn needs(&self) -> Needs {
        let pairs = self.node_selector.iter();
        let selector: Map<String, Value> =
            pairs.map(|(key, value)| (key.0.to_string(), json!(&*value.0))).collect();
        Needs::of(&json!({ "nodeSelector": selector, "affinity": self.affinity }))
    }

    pub fn selector_keys(&self) -> Vec<&str> {
        self.node_selector.keys().map(|key| &*key.0).collect()
    }

    /// Without the keys `left_out` of its selector.
    pub fn constraints(&self, left_out: &[&str]) -> Constraints {
        let selector = self.node_selector.iter().filter(|(key, _)| !left_out.contains(&&*key.0));
        let selector = selector.map(|(key, value)| Requirement::equal(&key.0, &value.0)).collect();
        let nodes = Terms::of(selector, &self.affinity);
        let [affinity, anti_affinity] =
            ["podAffinity", "podAntiAffinity"].map(|key| PodTerm::all(&self.affinity[key]));
        let has_host_port = |port: &Port| self.host_network || port.host_port > 0;
        let is_claimed =
            |it: &Volume| it.persistent_volume_claim.is_some() || it.ephemeral.is_some();
        let doubts = [
            (nodes.is_none() || affinity.is_none() || anti_affinity.is_none(), Doubt::Affinity),
            (
                self.topology_spread_constraints
                    .iter()
                    .any(|it| it.when_unsatisfiable == "DoNotSchedule"),
                Doubt::Spread,
            ),
            (self.all_containers().flat_map(|it| &it.ports).any(has_host_port), Doubt::HostPort),
            (!self.resource_claims.is_empty(), Doubt::Claim),
            (self.volumes.iter().any(is_claimed), Doubt::Volume),
        ];
        Constraints {
            other_resources: self.other_resources(),
            nodes: nodes.unwrap_or_default(),
            tolerations: self.tolerations(),
            affinity: affinity.unwrap_or_default(),
            anti_affinity: anti_affinity.unwrap_or_default(),
            priority: self.priority,
            never_preempts: self
                .preemption_policy
                .as_ref()
                .is_some_and(|policy| policy.0 == "Never"),
            doubt: doubts.into_iter().find_map(|(applies, doubt)| applies.then_some(doubt)),
            ..Constraints::default()
        }
    }
}
