//! The few API calls that the sandbox makes, on untyped objects.

use crate::clock::now;
use anyhow::Result;
use http::{Method, Request, header::CONTENT_TYPE};
use kube::Client;
use pooldeck_shared::{
    cks,
    manifest::{merge::merge_patch, without_nulls},
    time::timestamp,
};
use serde_json::{Value, json};

pub const POOLS: &str = "/apis/compute.coreweave.com/v1alpha1/nodepools";
pub const NODES: &str = "/api/v1/nodes";
pub const PODS: &str = "/api/v1/pods";
pub const EVENTS: &str = "/api/v1/events";
pub const NAMESPACES: &str = "/api/v1/namespaces";
pub const DAEMON_SETS: &str = "/apis/apps/v1/daemonsets";

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn namespace(object: &Value) -> &str {
    text(&object["metadata"]["namespace"])
}

pub fn uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

fn collection(object: &Value) -> String {
    let version = text(&object["apiVersion"]);
    let root = if version == "v1" { "api" } else { "apis" };
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .map(|namespace| format!("namespaces/{namespace}/"));
    format!(
        "/{root}/{version}/{}{}s",
        namespace.unwrap_or_default(),
        text(&object["kind"]).to_lowercase()
    )
}

fn path(object: &Value) -> String {
    format!("{}/{}", collection(object), name(object))
}

async fn call(client: &Client, method: Method, path: &str, body: &Value) -> Result<Value> {
    let content_type =
        if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
    let body = if body.is_null() { Vec::new() } else { serde_json::to_vec(body)? };
    Ok(client
        .request(
            Request::builder()
                .method(method)
                .uri(path)
                .header(CONTENT_TYPE, content_type)
                .body(body)?,
        )
        .await?)
}

pub async fn list(client: &Client, path: &str) -> Result<Vec<Value>> {
    let mut list = call(client, Method::GET, path, &Value::Null).await?;
    let version = list["apiVersion"].take();
    let kind = Value::from(text(&list["kind"]).trim_end_matches("List"));
    let Value::Array(mut objects) = list["items"].take() else { return Ok(Vec::new()) };
    for object in &mut objects {
        object["apiVersion"] = version.clone();
        object["kind"] = kind.clone();
    }
    Ok(objects)
}

/// It differs after every write to the cluster, of whatever kind of object.
pub async fn revision(client: &Client) -> Result<String> {
    let list = call(client, Method::GET, NAMESPACES, &Value::Null).await?;
    Ok(text(&list["metadata"]["resourceVersion"]).into())
}

pub async fn serves(client: &Client, group: &str) -> bool {
    call(client, Method::GET, &format!("/apis/{group}"), &Value::Null).await.is_ok()
}

/// Creates the object, and then its status, which the API server does not take on creation.
pub async fn create(client: &Client, object: &Value) -> Result<Value> {
    let created = call(client, Method::POST, &collection(object), object).await?;
    if object["status"].is_null() || object["kind"] == "Node" {
        return Ok(created);
    }
    call(
        client,
        Method::PATCH,
        &format!("{}/status", path(object)),
        &json!({ "status": object["status"] }),
    )
    .await
}

/// Writes what differs between the two, unless someone else has written in between.
pub async fn update(client: &Client, old: &Value, new: &Value) -> Result<()> {
    if old == new {
        return Ok(());
    }
    let Value::Object(mut patch) = merge_patch(&without_nulls(old), &without_nulls(new)) else {
        return Ok(());
    };
    let mut version = old["metadata"]["resourceVersion"].clone();
    if let Some(status) = patch.remove("status") {
        let patch = json!({ "metadata": { "resourceVersion": version }, "status": status });
        let mut written = call(client, Method::PATCH, &(path(old) + "/status"), &patch).await?;
        version = written["metadata"]["resourceVersion"].take();
    }
    if !patch.is_empty() {
        let mut patch = Value::from(patch);
        patch["metadata"]["resourceVersion"] = version;
        call(client, Method::PATCH, &path(old), &patch).await?;
    }
    Ok(())
}

pub async fn patch(client: &Client, object: &Value) -> Result<()> {
    call(client, Method::PATCH, &path(object), object).await.map(drop)
}

pub async fn delete(client: &Client, object: &Value) -> Result<()> {
    call(client, Method::DELETE, &path(object), &json!({ "gracePeriodSeconds": 0 })).await.map(drop)
}

pub async fn event(client: &Client, about: &Value, reason: &str, message: &str) -> Result<()> {
    let metadata = &about["metadata"];
    let at = timestamp(now());
    let warning = ["Quota", "Capacity", "NotInZone", "Cordoned", "Sanitized"]
        .iter()
        .any(|word| reason.contains(word));
    let event = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {
            "name": format!("{}.{:x}", name(about), jiff::Timestamp::now().as_nanosecond()),
            "namespace": metadata["namespace"].as_str().unwrap_or("default"),
        },
        "involvedObject": {
            "apiVersion": if about["kind"] == cks::KIND { cks::API_VERSION } else { "v1" },
            "kind": about["kind"],
            "name": metadata["name"],
            "namespace": metadata["namespace"],
            "uid": metadata["uid"],
        },
        "type": if warning { "Warning" } else { "Normal" },
        "reason": reason,
        "message": message,
        "count": 1,
        "firstTimestamp": at,
        "lastTimestamp": at,
    });
    create(client, &event).await.map(drop)
}
