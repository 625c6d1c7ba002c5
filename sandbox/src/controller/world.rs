//! The cluster as it was at the start of a tick, and CKS's two tests of "busy".

use crate::api::{self, items, name, namespace, text, uid};
use anyhow::Result;
use kube::Client;
use pooldeck_shared::{cks::label, text::group_by};
use serde_json::Value;
use std::collections::BTreeMap;

pub struct World {
    revision: String,
    pub pools: Vec<Value>,
    /// By their pool's uid.
    nodes: BTreeMap<String, Vec<Value>>,
    /// Unfinished ones, by their Node's name.
    pods: BTreeMap<String, Vec<Value>>,
    daemon_sets: Vec<Value>,
    namespaces: Vec<String>,
    control_plane: Vec<String>,
}

impl World {
    /// Most ticks find that nothing has been written, and keep the `last` one.
    pub async fn read(client: &Client, last: Option<Self>) -> Result<Self> {
        let revision = api::revision(client).await?;
        if let Some(last) = last.filter(|last| last.revision == revision) {
            return Ok(last);
        }
        let pools = api::list(client, api::POOLS).await?;
        let nodes = api::list(client, api::NODES).await?;
        let mut pods = api::list(client, api::PODS).await?;
        let daemon_sets = api::list(client, api::DAEMON_SETS).await?;
        let mut namespaces = api::list(client, api::NAMESPACES).await?;
        pods.retain(|pod| !["Succeeded", "Failed"].contains(&text(&pod["status"]["phase"])));
        let all_namespaces = namespaces.iter().map(|namespace| name(namespace).into()).collect();
        namespaces.retain(|namespace| label_of(namespace, label::NAMESPACE_ORG) == "control-plane");
        Ok(Self {
            revision,
            pools,
            nodes: group_by(nodes, |node| label_of(node, label::POOL_UID).to_owned()),
            pods: group_by(pods, |pod| text(&pod["spec"]["nodeName"]).to_owned()),
            daemon_sets,
            namespaces: all_namespaces,
            control_plane: namespaces.iter().map(|namespace| name(namespace).into()).collect(),
        })
    }

    pub fn has_namespace(&self, name: &str) -> bool {
        self.namespaces.iter().any(|known| known == name)
    }

    pub fn nodes_of(&self, pool: &Value) -> &[Value] {
        self.nodes.get(uid(pool)).map_or(&[], Vec::as_slice)
    }

    pub fn pods_on(&self, node: &Value) -> &[Value] {
        self.pods.get(name(node)).map_or(&[], Vec::as_slice)
    }

    pub fn daemon_set_of(&self, pod: &Value) -> Option<&Value> {
        let owner = daemon_set_name(pod)?;
        self.daemon_sets.iter().find(|set| name(set) == owner && namespace(set) == namespace(pod))
    }

    pub fn keeps_active(&self, pod: &Value) -> bool {
        let is_control_plane = self.control_plane.iter().any(|known| known == namespace(pod));
        let is_exempt = is_control_plane || is_labelled(pod, label::INTERRUPTIBLE);
        !is_daemon(pod) && (is_labelled(pod, label::GRACEFUL) || !is_exempt)
    }

    pub fn is_active(&self, node: &Value) -> bool {
        self.pods_on(node).iter().any(|pod| self.keeps_active(pod))
    }
}

pub fn blocks_reboot(pod: &Value) -> bool {
    let yields = is_labelled(pod, label::INTERRUPTIBLE) || is_labelled(pod, label::GRACEFUL);
    !is_daemon(pod) && !yields && pod["status"]["phase"] == "Running"
}

pub fn is_daemon(pod: &Value) -> bool {
    daemon_set_name(pod).is_some()
}

fn daemon_set_name(pod: &Value) -> Option<&str> {
    let owners = items(&pod["metadata"]["ownerReferences"]);
    owners.iter().find(|owner| owner["kind"] == "DaemonSet")?["name"].as_str()
}

pub fn label_of<'a>(object: &'a Value, key: &str) -> &'a str {
    text(&object["metadata"]["labels"][key])
}

pub fn is_labelled(object: &Value, key: &str) -> bool {
    label_of(object, key) == "true"
}
