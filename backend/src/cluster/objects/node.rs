//! A Node as the API server sends it. A field that is added here goes in `protobuf` too.

use super::{Interned, Metadata, Object, Quantities, amount, is_other, protobuf, resources};
use crate::{
    cluster::intern,
    k8s::{Transcode, transcode},
};
use pooldeck_shared::{
    cks,
    model::{Condition, HOLD_KEY, Node, PODS, Taint},
    time::parse_timestamp,
};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawNode {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    unschedulable: bool,
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    allocatable: Quantities,
    conditions: Option<Vec<RawCondition>>,
    addresses: Vec<Address>,
    node_info: Info,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawCondition {
    r#type: Interned,
    status: Interned,
    reason: Interned,
    message: Interned,
    last_transition_time: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    r#type: String,
    address: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Info {
    kubelet_version: Interned,
}

impl RawNode {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key).map(String::as_str)
    }
}

impl Object for RawNode {
    type Slim = Node;
    const PROTOBUF: Option<Transcode> = Some(transcode::<protobuf::Node>);

    fn version(&self) -> &str {
        &self.metadata.resource_version
    }

    fn slim(self) -> Node {
        let Self { metadata, spec, status } = self;
        let condition = |raw: RawCondition| Condition {
            kind: raw.r#type.0,
            status: raw.status.0,
            reason: raw.reason.0,
            message: raw.message.0,
            since: raw.last_transition_time.as_deref().and_then(parse_timestamp),
        };
        let mut conditions: Vec<Condition> =
            status.conditions.unwrap_or_default().into_iter().map(condition).collect();
        conditions.shrink_to_fit();
        let others = status.allocatable.iter().filter(|(name, _)| is_other(name));
        let others = others.map(|(name, offered)| (intern::text(name), amount(offered) as i64));
        let other_resources =
            others.filter(|(name, offered)| *offered > 0 || *name == PODS).collect();
        let note = metadata.annotations.get(HOLD_KEY);
        let note = || note.and_then(|note| serde_json::from_str(note).ok()).unwrap_or_default();
        Node {
            name: intern::text(&metadata.name),
            uid: metadata.uid.as_str().into(),
            hold: spec.taints.iter().any(|taint| taint.key == HOLD_KEY).then(note),
            ip: status
                .addresses
                .iter()
                .find(|address| address.r#type == "InternalIP")
                .map_or("", |a| &a.address)
                .into(),
            created: metadata.creation_timestamp.as_deref().and_then(parse_timestamp),
            cordon_reason: metadata
                .annotations
                .get(cks::CORDON_REASON)
                .filter(|r| !r.is_empty())
                .map(|r| intern::text(r)),
            labels: metadata.labels.into_iter().map(|(key, value)| (key.0, value.0)).collect(),
            taints: spec.taints,
            conditions,
            cordoned: spec.unschedulable,
            kubelet: status.node_info.kubelet_version.0,
            allocatable: resources(&status.allocatable, &[cks::GPU]),
            other_resources,
        }
    }
}
