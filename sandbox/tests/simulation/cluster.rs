//! An in-memory cluster with one pool, whose controller moves only when the test says so.

use http::{Method, Request, header::CONTENT_TYPE};
use pooldeck_sandbox::{controller::Controller, memory};
use pooldeck_shared::{
    cks::{self, label},
    manifest::without_nulls,
    time::Seconds,
};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub const POOLS: &str = "/apis/compute.coreweave.com/v1alpha1/nodepools";
pub const POOL: &str = "/apis/compute.coreweave.com/v1alpha1/nodepools/p";
pub const NODES: &str = "/api/v1/nodes";
pub const PODS: &str = "/api/v1/namespaces/ml/pods";
pub const DAEMON_SETS: &str = "/apis/apps/v1/namespaces/ml/daemonsets";
pub const PLAIN_TYPE: &str = "gd-8xl40s-i128";
/// The sandbox has no quota for it, so a short rack stays short.
pub const RACK_TYPE: &str = "gb300-4x";

pub struct Cluster {
    pub client: kube::Client,
    pub now: Seconds,
    controller: Controller,
}

impl Cluster {
    pub fn empty() -> Self {
        let client = kube::Client::new(memory::server(), "default");
        Self { controller: Controller::new(client.clone()), client, now: 1_800_000_000 }
    }

    /// The pool `p` with these Nodes, which have its labels and annotations already.
    pub async fn with_pool(spec: &Value, nodes: &[Value]) -> Self {
        let cluster = Self::empty();
        let pool = json!({
            "apiVersion": cks::API_VERSION,
            "kind": cks::KIND,
            "metadata": { "name": "p" },
            "spec": spec,
        });
        let pool = cluster.call(Method::POST, POOLS, &pool).await;
        for node in nodes {
            let mut object = Value::Null;
            object["metadata"]["labels"] = spec["nodeLabels"].clone();
            object["metadata"]["annotations"] = spec["nodeAnnotations"].clone();
            json_patch::merge(&mut object, &without_nulls(node));
            object["metadata"]["labels"][label::POOL_UID] = pool["metadata"]["uid"].clone();
            cluster.call(Method::POST, NODES, &object).await;
        }
        cluster
    }

    pub async fn try_call(&self, method: Method, path: &str, body: &Value) -> kube::Result<Value> {
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(CONTENT_TYPE, "application/merge-patch+json")
            .body(body.to_string().into_bytes());
        self.client.request(request.unwrap()).await
    }

    pub async fn call(&self, method: Method, path: &str, body: &Value) -> Value {
        self.try_call(method, path, body).await.unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, &Value::Null).await
    }

    pub async fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.get(path).await["items"].take()).unwrap()
    }

    pub async fn names(&self, path: &str) -> BTreeSet<String> {
        self.list(path).await.iter().map(|object| name(object).to_owned()).collect()
    }

    pub async fn run(&self, pod: &Value) {
        self.call(Method::POST, PODS, pod).await;
    }

    /// Merges `patch` into the pool's spec, and gives the pool.
    pub async fn edit(&self, patch: &Value) -> Value {
        self.call(Method::PATCH, POOL, &json!({ "spec": patch })).await
    }

    /// Lets each of these times pass, with one step of the controller after each.
    pub async fn wait(&mut self, pauses: &[Seconds]) {
        for pause in pauses {
            self.now += pause;
            self.controller.tick_at(self.now).await.unwrap();
        }
    }
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// A ready Node with 8 GPUs.
pub fn node(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": { "name": name },
        "status": {
            "allocatable": { cks::GPU: "8" },
            "conditions": [{ "type": "PhaseState", "status": "True", "reason": "production" }],
        },
    })
}

pub fn in_rack(mut node: Value, rack: usize) -> Value {
    node["metadata"]["labels"][label::NVLINK_DOMAIN] = format!("rack-{rack}").into();
    node
}

pub fn marked_for_triage(mut node: Value) -> Value {
    node["metadata"]["annotations"][cks::CORDON_REASON] = "NeedsTriage".into();
    node["spec"]["unschedulable"] = true.into();
    node
}

/// The Pod `OWNER-NODE`.
pub fn pod(kind: &str, owner: &str, node: &str, gpus: i64) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": format!("{owner}-{node}"),
            "namespace": "ml",
            "ownerReferences": [{ "kind": kind, "name": owner }],
        },
        "spec": {
            "nodeName": node,
            "containers": [{ "resources": { "requests": { cks::GPU: gpus } } }],
        },
    })
}
