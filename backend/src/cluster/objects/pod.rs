//! A Pod as the API server sends it. Its environment, commands and volumes are never read.
//! A field that is added here, or to its spec, goes in `protobuf` too.

use super::{Interned, Metadata, Object, Reference, pod_spec::PodSpec, protobuf};
use crate::{
    cluster::intern,
    digest::digest,
    k8s::{Transcode, transcode},
};
use pooldeck_shared::{
    cks::{self, label},
    model::{Controller, Pod, run_of},
    review::Needs,
    text::Text,
    time::parse_timestamp,
    workloads::fuzzball,
};
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawPod {
    metadata: Metadata,
    spec: PodSpec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Interned,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerStatus {
    state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    waiting: Value,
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
        let controller = self.controller().map(|owner| Controller::new(&owner.kind, &owner.name));
        let node_set = controller.filter(|owner| owner.kind == "NodeSet");
        let mut statuses = status.container_statuses.iter().chain(&status.init_container_statuses);
        let safe_to_evict = metadata.annotations.get(cks::SAFE_TO_EVICT);

        Pod {
            namespace: intern::text(&metadata.namespace),
            name: metadata.name.as_str().into(),
            node: spec.node().cloned(),
            owner: intern::text(&run_of(controller, |key| metadata.label(key), created)),
            created,
            running: status.phase.0 == "Running",
            crash_looping: statuses.any(|each| each.state.waiting["reason"] == "CrashLoopBackOff"),
            interruptible: metadata.label(label::INTERRUPTIBLE) == Some("true"),
            graceful: metadata.label(label::GRACEFUL) == Some("true"),
            substrate: metadata.label("app") == Some(fuzzball::APP),
            node_set: node_set.map(|owner| intern::text(owner.name)),
            slurm: node_set.is_some() || spec.requests_any(|resource| resource == cks::SLURM_GPU),
            pinned: safe_to_evict.is_some_and(|value| value == "false"),
            requests: spec.requests(),
            has_uncounted_gpus: spec.has_uncounted_gpus(),
            gate: spec.gate(),
            tolerations: intern::tolerations(spec.tolerations()),
            wants: if spec.node().is_none() { spec.wants() } else { Vec::new() },
            ..Pod::default()
        }
    }

    fn slim_with_team(self, label: &str) -> Pod {
        let team = self.metadata.team(label);
        let mut pod = self.slim();
        pod.team = team;
        pod
    }
}
