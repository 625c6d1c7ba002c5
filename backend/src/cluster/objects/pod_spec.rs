//! What a Pod, or a template of one, asks of a Node.

use super::{Interned, Labels, Quantities, resources};
use crate::cluster::intern;
use pooldeck_shared::{
    cks,
    model::{Demand, Gate, Resources, Toleration, is_gpu_share},
    review::Needs,
    text::Text,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json};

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

/// The GPUs of one Pod of a template; `None` if they cannot be counted.
pub fn gpus_of_template(spec: &Value) -> Option<i64> {
    // The API server does this for a Pod, and not for a template.
    let mut spec = spec.clone();
    for list in ["containers", "initContainers"] {
        let containers = spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        containers.filter_map(|container| container.get_mut("resources")).for_each(request_limits);
    }
    let spec = PodSpec::deserialize(spec).ok()?;
    (!spec.has_uncounted_gpus()).then(|| spec.requests().gpus)
}

fn request_limits(resources: &mut Value) {
    let Some(mut requests) = resources["limits"].as_object().cloned() else { return };
    requests.extend(resources["requests"].as_object().cloned().unwrap_or_default());
    resources["requests"] = requests.into();
}

impl PodSpec {
    pub fn node(&self) -> Option<&Text> {
        self.node_name.as_ref().map(|name| &name.0).filter(|name| !name.is_empty())
    }

    pub fn requests(&self) -> Resources {
        let of = |container: &Container| resources(&container.resources.requests, &GPUS);
        let mut demand = Demand::default();
        for init in &self.init_containers {
            if init.restart_policy.as_ref().is_some_and(|policy| policy.0 == "Always") {
                demand.add_lasting_container(of(init));
            } else {
                demand.add_init_container(of(init));
            }
        }
        for container in self.containers.iter().flatten() {
            demand.add_lasting_container(of(container));
        }
        demand.total(resources(&self.resources.requests, &[]), resources(&self.overhead, &[]))
    }

    pub fn requests_any(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let mut containers = self.containers.iter().flatten().chain(&self.init_containers);
        containers.any(|each| each.resources.requests.keys().any(|resource| is_wanted(resource)))
    }

    /// Beside whole GPUs a claim is for something else, such as an NVLink domain.
    pub fn has_uncounted_gpus(&self) -> bool {
        let may_claim_gpus = !self.resource_claims.is_empty() && self.requests().gpus == 0;
        may_claim_gpus || self.requests_any(is_gpu_share)
    }

    pub fn gate(&self) -> Option<Gate> {
        Gate::of(self.scheduling_gates.iter().map(|gate| gate.name.as_str()))
    }

    pub fn tolerations(&self) -> Vec<Toleration> {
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

    pub fn wants(&self) -> Vec<Vec<(Text, Vec<Text>)>> {
        let selector =
            || self.node_selector.iter().map(|(key, value)| (key.0.clone(), vec![value.0.clone()]));
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let text = |value: &Value| intern::text(value.as_str().unwrap_or_default());
        let term = |term: &Value| {
            let among = items(&term["matchExpressions"])
                .into_iter()
                .filter(|expression| expression["operator"] == "In");
            among
                .map(|e| (text(&e["key"]), items(&e["values"]).iter().map(text).collect()))
                .chain(selector())
                .collect()
        };
        let affinity = &self.affinity["nodeAffinity"];
        let required = &affinity["requiredDuringSchedulingIgnoredDuringExecution"];
        match items(&required["nodeSelectorTerms"]) {
            terms if terms.is_empty() => vec![selector().collect()],
            terms => terms.iter().map(term).collect(),
        }
    }
}
