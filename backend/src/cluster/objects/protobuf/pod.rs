//! A Pod in protobuf.

use super::{Metadata, Quantity, Time, free_text};
use prost::{Message, bytes::Bytes};
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;

#[derive(Message, Serialize)]
pub struct Pod {
    #[prost(message, required, tag = 1)]
    metadata: Metadata,
    #[prost(message, required, tag = 2)]
    spec: Spec,
    #[prost(message, required, tag = 3)]
    status: Status,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    #[prost(message, repeated, tag = 1)]
    volumes: Vec<Volume>,
    #[prost(message, repeated, tag = 2)]
    containers: Vec<Container>,
    #[prost(btree_map = "string, string", tag = 7)]
    node_selector: BTreeMap<String, String>,
    #[prost(string, tag = 10)]
    node_name: String,
    #[prost(bool, tag = 11)]
    host_network: bool,
    #[prost(message, required, tag = 18)]
    affinity: Affinity,
    #[prost(message, repeated, tag = 20)]
    init_containers: Vec<Container>,
    #[prost(message, repeated, tag = 22)]
    tolerations: Vec<Toleration>,
    #[prost(int32, tag = 25)]
    priority: i32,
    #[prost(string, tag = 31)]
    preemption_policy: String,
    #[prost(btree_map = "string, message", tag = 32)]
    overhead: BTreeMap<String, Quantity>,
    #[prost(message, repeated, tag = 33)]
    topology_spread_constraints: Vec<Spread>,
    #[prost(message, repeated, tag = 38)]
    scheduling_gates: Vec<Named>,
    #[prost(message, repeated, tag = 39)]
    resource_claims: Vec<Named>,
    #[prost(message, required, tag = 40)]
    resources: Requirements,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Container {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(message, repeated, tag = 6)]
    ports: Vec<Port>,
    #[prost(message, required, tag = 8)]
    resources: Requirements,
    #[prost(string, tag = 24)]
    restart_policy: String,
}

#[derive(Message, Serialize)]
struct Requirements {
    #[prost(btree_map = "string, message", tag = 2)]
    requests: BTreeMap<String, Quantity>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Toleration {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    operator: String,
    #[prost(string, tag = 3)]
    value: String,
    #[prost(string, tag = 4)]
    effect: String,
    #[prost(int64, optional, tag = 5)]
    toleration_seconds: Option<i64>,
}

#[derive(Message, Serialize)]
struct Named {
    #[prost(string, tag = 1)]
    name: String,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Affinity {
    #[prost(message, optional, tag = 1)]
    node_affinity: Option<NodeAffinity>,
    #[prost(message, optional, tag = 2)]
    pod_affinity: Option<PodAffinity>,
    #[prost(message, optional, tag = 3)]
    pod_anti_affinity: Option<PodAffinity>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct PodAffinity {
    #[prost(message, repeated, tag = 1)]
    required_during_scheduling_ignored_during_execution: Vec<PodTerm>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct PodTerm {
    #[prost(message, optional, tag = 1)]
    label_selector: Option<LabelSelector>,
    #[prost(string, repeated, tag = 2)]
    namespaces: Vec<String>,
    #[prost(string, tag = 3)]
    topology_key: String,
    #[prost(message, optional, tag = 4)]
    namespace_selector: Option<Present>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct LabelSelector {
    #[prost(btree_map = "string, string", tag = 1)]
    match_labels: BTreeMap<String, String>,
    #[prost(message, repeated, tag = 2)]
    match_expressions: Vec<Expression>,
}

/// A message of which it matters only that it is there.
#[derive(Message, Serialize)]
struct Present {}

#[derive(Message, Serialize)]
#[serde(transparent)]
struct Volume {
    #[prost(message, required, tag = 2)]
    source: VolumeSource,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct VolumeSource {
    #[prost(message, optional, tag = 10)]
    persistent_volume_claim: Option<Present>,
    #[prost(message, optional, tag = 29)]
    ephemeral: Option<Present>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Port {
    #[prost(int32, tag = 2)]
    host_port: i32,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Spread {
    #[prost(string, tag = 3)]
    when_unsatisfiable: String,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct NodeAffinity {
    #[prost(message, optional, tag = 1)]
    required_during_scheduling_ignored_during_execution: Option<Selector>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Selector {
    #[prost(message, repeated, tag = 1)]
    node_selector_terms: Vec<Term>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Term {
    #[prost(message, repeated, tag = 1)]
    match_expressions: Vec<Expression>,
    #[prost(message, repeated, tag = 2)]
    match_fields: Vec<Expression>,
}

#[derive(Message, Serialize)]
struct Expression {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    operator: String,
    #[prost(bytes = "bytes", repeated, tag = 3)]
    #[serde(serialize_with = "each_free_text")]
    values: Vec<Bytes>,
}

fn each_free_text<S: Serializer>(texts: &[Bytes], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(texts.iter().map(|bytes| String::from_utf8_lossy(bytes)))
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    #[prost(bytes = "bytes", tag = 1)]
    #[serde(serialize_with = "free_text")]
    phase: Bytes,
    #[prost(message, repeated, tag = 2)]
    conditions: Vec<Condition>,
    #[prost(bytes = "bytes", tag = 3)]
    #[serde(serialize_with = "free_text")]
    message: Bytes,
    #[prost(bytes = "bytes", tag = 4)]
    #[serde(serialize_with = "free_text")]
    reason: Bytes,
    #[prost(message, required, tag = 7)]
    start_time: Time,
    #[prost(message, repeated, tag = 8)]
    container_statuses: Vec<ContainerStatus>,
    #[prost(message, repeated, tag = 10)]
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Message, Serialize)]
struct Condition {
    #[prost(bytes = "bytes", tag = 1)]
    #[serde(serialize_with = "free_text")]
    r#type: Bytes,
    #[prost(bytes = "bytes", tag = 2)]
    #[serde(serialize_with = "free_text")]
    status: Bytes,
    #[prost(bytes = "bytes", tag = 5)]
    #[serde(serialize_with = "free_text")]
    reason: Bytes,
    #[prost(bytes = "bytes", tag = 6)]
    #[serde(serialize_with = "free_text")]
    message: Bytes,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct ContainerStatus {
    #[prost(bytes = "bytes", tag = 1)]
    #[serde(serialize_with = "free_text")]
    name: Bytes,
    #[prost(message, required, tag = 2)]
    state: State,
    #[prost(message, required, tag = 3)]
    last_state: State,
    #[prost(int32, tag = 5)]
    restart_count: i32,
}

#[derive(Message, Serialize)]
struct State {
    #[prost(message, optional, tag = 1)]
    waiting: Option<Waiting>,
    #[prost(message, optional, tag = 3)]
    terminated: Option<Terminated>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Terminated {
    #[prost(int32, tag = 1)]
    exit_code: i32,
    #[prost(bytes = "bytes", tag = 3)]
    #[serde(serialize_with = "free_text")]
    reason: Bytes,
    #[prost(bytes = "bytes", tag = 4)]
    #[serde(serialize_with = "free_text")]
    message: Bytes,
    #[prost(message, required, tag = 6)]
    finished_at: Time,
}

#[derive(Message, Serialize)]
struct Waiting {
    #[prost(bytes = "bytes", tag = 1)]
    #[serde(serialize_with = "free_text")]
    reason: Bytes,
}
