//! A Pod as the API server sends it. Its environment and commands are never read.
//! A field that is added here, or to its spec or its status, goes in `protobuf` too.

use super::{Metadata, Object, Reference, pod_spec::PodSpec, pod_status::PodStatus, protobuf};
use crate::{
    cluster::intern,
    digest::digest,
    k8s::{Transcode, transcode},
};
use pooldeck_shared::{
    cks::{self, label},
    manifest::without_nulls,
    model::{Constraints, Controller, Doubt, Marks, Outcome, Pod, Shape, Terms, run_of},
    review::Needs,
    text::Text,
    time::parse_timestamp,
    workloads::fuzzball,
};
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawPod {
    metadata: Metadata,
    spec: PodSpec,
    status: PodStatus,
}

impl RawPod {
    pub fn node_name(&self) -> Option<&str> {
        self.spec.node().map(|name| &**name)
    }

    /// The same for all Pods of one owner. The uid tells a Job from another of the same name, and
    /// keeps anyone from finding a hidden name by trying digests.
    pub fn workload_id(&self) -> Text {
        let Metadata { namespace, name, uid, .. } = &self.metadata;
        let workload = match self.controller() {
            Some(owner) => format!("{namespace}/{}/{}/{}", owner.kind, owner.name, owner.uid),
            None => format!("{namespace}/Pod/{name}/{uid}"),
        };
        digest(&workload)[..16].into()
    }

    pub fn needs(&self) -> Needs {
        self.spec.needs()
    }

    fn controller(&self) -> Option<&Reference> {
        let owners = &self.metadata.owner_references;
        owners.iter().find(|owner| owner.controller).or(owners.first())
    }

    /// `pod` is the same, but for these.
    fn constraints(&self, pod: &Pod, marks: Marks) -> Constraints {
        let chosen = marks.chosen(&self.spec.selector_keys());
        let mut constraints = self.spec.constraints(if pod.node.is_some() { &chosen } else { &[] });
        marks.add_to(&mut constraints);
        if pod.node.is_none()
            && pod.gate.is_none()
            && self.status.phase.0 == "Pending"
            && !chosen.is_empty()
        {
            // Its place in the shape has been chosen, and it waits for that alone.
            constraints.shape = Shape::default();
        }
        if pod.is_fixture() || pod.slurm {
            // Each names its own Node, which would keep tens of thousands from sharing one value.
            constraints.nodes = constraints.nodes.by_labels();
        }
        if pod.slurm {
            constraints.doubt = Some(Doubt::Slurm);
        }
        constraints
    }
}

impl Object for RawPod {
    type Slim = Pod;
    const PROTOBUF: Option<Transcode> = Some(transcode::<protobuf::Pod>);

    fn version(&self) -> &str {
        &self.metadata.resource_version
    }

    fn slim(self) -> Pod {
        let Self { metadata, spec, status } = &self;
        let created = metadata.creation_timestamp.as_deref().and_then(parse_timestamp);
        let controller = self.controller().map(|owner| {
            Controller::new(&owner.kind, &owner.name).with_container(spec.first_container())
        });
        let marks = Marks {
            label: &|key| metadata.label(key),
            annotation: &|key| metadata.annotations.get(key).map(String::as_str),
        };
        let terminates_at = metadata.deletion_timestamp.as_deref().and_then(parse_timestamp);
        let refusal = status.refusal().filter(|_| spec.node().is_none());
        let node_set = controller.filter(|owner| owner.kind == "NodeSet");
        let safe_to_evict = metadata.annotations.get(cks::SAFE_TO_EVICT);

        let mut pod = Pod {
            namespace: intern::text(&metadata.namespace),
            name: metadata.name.as_str().into(),
            node: spec.node().cloned(),
            owner: intern::text(&run_of(controller, marks, created)),
            created,
            started: status.started(),
            running: status.phase.0 == "Running",
            crash_looping: status.is_crash_looping(),
            interruptible: metadata.label(label::INTERRUPTIBLE) == Some("true"),
            graceful: metadata.label(label::GRACEFUL) == Some("true"),
            substrate: metadata.label("app") == Some(fuzzball::APP),
            node_set: node_set.map(|owner| intern::text(owner.name)),
            slurm: node_set.is_some() || spec.requests_any(|resource| resource == cks::SLURM_GPU),
            pinned: safe_to_evict.is_some_and(|value| value == "false"),
            requests: spec.requests(),
            gate: spec.gate(),
            reserves_gpus: marks.reserves_gpus(),
            labels: intern::labels(
                metadata
                    .labels
                    .iter()
                    .map(|(key, value)| (key.0.clone(), value.0.clone()))
                    .collect(),
            ),
            message: refusal.map(intern::text),
            terminates_at,
            outcome: match &*status.phase.0 {
                "Succeeded" if terminates_at.is_none() => Some(Outcome::Succeeded),
                "Succeeded" | "Failed" => Some(Outcome::Other),
                _ => None,
            },
            crash: status.crash(spec).map(Arc::new),
            disruption: status.disruption(),
            ..Pod::default()
        };
        pod.has_uncounted_gpus = spec.has_uncounted_gpus(pod.is_fixture()) || marks.shares_a_gpu();
        pod.constraints = intern::constraints(self.constraints(&pod, marks));
        pod
    }

    fn slim_with_team(self, label: &str) -> Pod {
        let team = self.metadata.team(label);
        let mut pod = self.slim();
        pod.team = team;
        pod
    }
}

/// The Pod that the API server would make of a template. `team_label` names its team.
pub fn pod_of_template(template: &Value, team_label: &str) -> serde_json::Result<Pod> {
    let mut template = without_nulls(template);
    for list in ["containers", "initContainers"] {
        let containers =
            template.pointer_mut(&format!("/spec/{list}")).and_then(Value::as_array_mut);
        let resources = containers.into_iter().flatten().filter_map(|it| it.get_mut("resources"));
        resources.for_each(request_limits);
    }
    let limits = template["spec"]["resources"]["limits"].as_object().cloned().unwrap_or_default();
    let mut raw = RawPod::deserialize(&template)?;
    raw.spec.request_own_limits(limits);
    let pin = raw.spec.unpin();
    let mut pod = raw.slim_with_team(team_label);
    let constraints = Arc::make_mut(&mut pod.constraints);
    constraints.nodes = constraints.nodes.and(&Terms(vec![Vec::from_iter(pin)]));
    // The API server works these into a Pod, and not into a template.
    let spec = &template["spec"];
    if spec["affinity"].to_string().contains("atchLabelKeys\"") {
        (constraints.affinity, constraints.anti_affinity) = Default::default();
        constraints.doubt = Some(Doubt::Affinity);
    } else if spec["runtimeClassName"].is_string() {
        constraints.doubt.get_or_insert(Doubt::RuntimeClass);
    }
    Ok(pod)
}

/// A limit is also a request, unless there is one.
fn request_limits(resources: &mut Value) {
    let Some(mut requests) = resources["limits"].as_object().cloned() else { return };
    requests.extend(resources["requests"].as_object().cloned().unwrap_or_default());
    resources["requests"] = requests.into();
}
