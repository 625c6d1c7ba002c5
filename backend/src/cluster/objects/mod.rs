//! Kubernetes objects, read only as far as Pooldeck shows them. The rest is skipped while parsing.

mod kueue;
mod node;
mod pod;
mod pod_spec;
mod pod_status;
mod protobuf;

pub use kueue::{KueueObject, RawWorkload};
pub use node::RawNode;
pub use pod::{RawPod, pod_of_template};

use super::intern::Interned;
use crate::k8s::Transcode;
use pooldeck_shared::{
    cks, manifest,
    model::{CPU, KubeEvent, MEMORY, Pool, Resources, quantity},
    review::Needs,
    text::Text,
    time::parse_timestamp,
    workloads::fuzzball::{self, Target},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use std::collections::BTreeMap;

pub trait Object: DeserializeOwned + Send + 'static {
    type Slim: Send;
    /// For the kinds of which a cluster has so many that their list holds up the start.
    const PROTOBUF: Option<Transcode> = None;

    fn version(&self) -> &str;
    fn slim(self) -> Self::Slim;

    /// The same with its team, for the kinds that have one.
    fn slim_with_team(self, _label: &str) -> Self::Slim {
        self.slim()
    }
}

type Labels = BTreeMap<Interned, Interned>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    uid: String,
    pub resource_version: String,
    creation_timestamp: Option<String>,
    deletion_timestamp: Option<String>,
    labels: Labels,
    pub annotations: BTreeMap<String, String>,
    owner_references: Vec<Reference>,
}

impl Metadata {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(|value| &*value.0)
    }

    fn team(&self, label: &str) -> Option<Text> {
        self.labels.get(label).map(|value| value.0.clone()).filter(|team| !team.is_empty())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    api_version: String,
    kind: String,
    name: String,
    uid: String,
    controller: bool,
}

type Quantities = BTreeMap<String, Value>;

fn amount(value: &Value) -> f64 {
    value.as_f64().or_else(|| quantity(value.as_str()?)).unwrap_or(0.0)
}

fn resources(quantities: &Quantities, gpu_keys: &[&str]) -> Resources {
    let amount = |key: &str| quantities.get(key).map_or(0.0, amount);
    Resources {
        milli_cpus: (amount(CPU) * 1000.0).round() as i64,
        memory: amount(MEMORY) as i64,
        gpus: gpu_keys.iter().map(|key| amount(key) as i64).max().unwrap_or(0),
    }
}

/// Whether `Resources` has no field for it.
fn is_other(resource: &str) -> bool {
    ![CPU, MEMORY, cks::GPU, cks::SLURM_GPU].contains(&resource)
}

pub struct StoredPool {
    pub pool: Pool,
    pub manifest: Value,
    /// Who wrote which field of its spec and labels.
    pub owners: Value,
    /// Its `resourceVersion`, or 0 if that is no number.
    pub version: u64,
}

/// The version also moves with fields that nothing shows.
impl PartialEq for StoredPool {
    fn eq(&self, other: &Self) -> bool {
        (&self.pool, &self.manifest, &self.owners) == (&other.pool, &other.manifest, &other.owners)
    }
}

/// A NodePool.
impl Object for Value {
    type Slim = StoredPool;

    fn version(&self) -> &str {
        self["metadata"]["resourceVersion"].as_str().unwrap_or_default()
    }

    fn slim(self) -> StoredPool {
        let owners = manifest::spec_owners(&self);
        let version = self.version().parse().unwrap_or(0);
        StoredPool { pool: Pool::of(&self), manifest: manifest::clean(&self), owners, version }
    }

    fn slim_with_team(self, label: &str) -> StoredPool {
        let team = Pool::team_in(&self, label);
        let mut stored = self.slim();
        stored.pool.team = team;
        stored
    }
}

/// Any object, of which only the metadata is read.
#[derive(Deserialize)]
pub struct Bare {
    pub metadata: Metadata,
}

pub struct Namespace {
    pub name: String,
    pub uid: String,
    /// It is labelled as CoreWeave's.
    pub is_control_plane: bool,
    pub team: Option<Text>,
}

impl Object for Bare {
    type Slim = Namespace;

    fn version(&self) -> &str {
        &self.metadata.resource_version
    }

    fn slim(self) -> Self::Slim {
        let is_control_plane =
            self.metadata.label(cks::label::NAMESPACE_ORG) == Some("control-plane");
        Namespace { name: self.metadata.name, uid: self.metadata.uid, is_control_plane, team: None }
    }

    fn slim_with_team(self, label: &str) -> Namespace {
        let team = self.metadata.team(label);
        Namespace { team, ..self.slim() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RawKubeEvent {
    metadata: Metadata,
    involved_object: Reference,
    reason: String,
    message: String,
    #[serde(rename = "type")]
    kind: String,
    count: Option<i64>,
    series: Value,
    last_timestamp: Option<String>,
    event_time: Option<String>,
}

pub struct StoredKubeEvent {
    pub id: String,
    /// Of the object that it is about: a pool made again under one name does not inherit events.
    pub uid: String,
    /// About Karpenter's or another project's NodePool.
    pub foreign: bool,
    pub event: KubeEvent,
}

impl Object for RawKubeEvent {
    type Slim = StoredKubeEvent;

    fn version(&self) -> &str {
        &self.metadata.resource_version
    }

    fn slim(self) -> StoredKubeEvent {
        let times = [
            self.last_timestamp.as_deref(),
            self.event_time.as_deref(),
            self.series["lastObservedTime"].as_str(),
        ];
        let at = times
            .into_iter()
            .flatten()
            .max()
            .or(self.metadata.creation_timestamp.as_deref())
            .and_then(parse_timestamp);
        let about = self.involved_object;
        StoredKubeEvent {
            id: format!("{}/{}", self.metadata.namespace, self.metadata.name),
            uid: about.uid,
            foreign: about.api_version.contains('/') && !about.api_version.starts_with(cks::GROUP),
            event: KubeEvent {
                object: about.name,
                reason: self.reason,
                message: self.message,
                warning: self.kind == "Warning",
                count: self.series["count"].as_i64().or(self.count).unwrap_or(1),
                at: at.unwrap_or(0),
            },
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawDaemonSet {
    metadata: Metadata,
    spec: Value,
    status: Value,
}

impl RawDaemonSet {
    /// Its namespace and its name as its Pods' `owner`, and the labels that its template needs.
    pub fn needs(self) -> ((String, String), Needs) {
        let owner = format!("DaemonSet/{}", self.metadata.name);
        ((self.metadata.namespace, owner), Needs::of(&self.spec["template"]["spec"]))
    }
}

impl Object for RawDaemonSet {
    type Slim = Target;

    fn version(&self) -> &str {
        &self.metadata.resource_version
    }

    fn slim(self) -> Target {
        let pod = &self.spec["template"]["spec"];
        let number = |key: &str| self.status[key].as_i64().unwrap_or(0);
        let image = pod["containers"][0]["image"].as_str().unwrap_or_default();
        let tag =
            image.split('@').next().and_then(|image| image.rsplit('/').next()?.split_once(':'));
        Target {
            name: self.metadata.name.trim_start_matches(fuzzball::DAEMON_SET_PREFIX).into(),
            namespace: self.metadata.namespace.clone(),
            selector: serde_json::from_value(pod["nodeSelector"].clone()).unwrap_or_default(),
            desired: number("desiredNumberScheduled"),
            ready: number("numberReady"),
            up_to_date: number("updatedNumberScheduled"),
            version: tag.map_or("unknown", |(_, tag)| tag).into(),
            nodes: None,
            pools: Vec::new(),
        }
    }
}
