//! Who else writes a pool, and may undo a change made here.

use crate::{json::items, text::is_code};
use serde_json::Value;

/// Pooldeck, as a field manager.
pub const OWN_WRITER: &str = "pooldeck";

struct Tool {
    name: &'static str,
    /// Of the labels and annotations that it leaves.
    domains: &'static [&'static str],
    /// What it calls itself as a field manager or in `managed-by`. It may add `-` and more.
    writers: &'static [&'static str],
}

impl Tool {
    fn writes_as(&self, writer: &str) -> bool {
        let mut endings = self.writers.iter().filter_map(|name| writer.strip_prefix(name));
        endings.any(|ending| ending.is_empty() || ending.starts_with('-'))
    }
}

/// Those that drive Helm come before it.
const TOOLS: [Tool; 5] = [
    Tool { name: "Argo CD", domains: &["argocd.argoproj.io"], writers: &["argocd"] },
    Tool {
        name: "Flux",
        domains: &["kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io"],
        writers: &["kustomize-controller", "helm-controller"],
    },
    Tool { name: "Pulumi", domains: &["pulumi.com"], writers: &["pulumi"] },
    Tool { name: "Helm", domains: &["meta.helm.sh", "helm.sh"], writers: &["helm"] },
    Tool { name: "Terraform", domains: &[], writers: &["terraform"] },
];

pub fn of(metadata: &Value) -> Option<String> {
    controller(metadata).or_else(|| Some(tool(metadata)?.name.into()))
}

/// Whether a tool leaves a label or an annotation with this key on what it applies.
pub fn is_mark(key: &str) -> bool {
    let domain = key.split('/').next().unwrap_or_default();
    ["app.kubernetes.io/managed-by", "app.kubernetes.io/instance"].contains(&key)
        || TOOLS.iter().any(|tool| tool.domains.contains(&domain))
}

fn controller(metadata: &Value) -> Option<String> {
    let owners = items(&metadata["ownerReferences"]);
    let kind = owners.iter().find(|owner| owner["controller"] == true)?["kind"].as_str();
    Some(kind.filter(|kind| is_code(kind)).unwrap_or("A controller").into())
}

fn tool(metadata: &Value) -> Option<&'static Tool> {
    let maps = ["labels", "annotations"].into_iter().filter_map(|key| metadata[key].as_object());
    let keys = maps.flat_map(|map| map.keys());
    let domains: Vec<&str> = keys.filter_map(|key| Some(key.split_once('/')?.0)).collect();

    let managers = items(&metadata["managedFields"]).iter().map(|entry| &entry["manager"]);
    let declared = &metadata["labels"]["app.kubernetes.io/managed-by"];
    let writers: Vec<String> =
        managers.chain([declared]).filter_map(Value::as_str).map(str::to_ascii_lowercase).collect();
    TOOLS.iter().find(|tool| {
        tool.domains.iter().any(|domain| domains.contains(domain))
            || writers.iter().any(|writer| tool.writes_as(writer))
    })
}

/// Whether the target is known to be someone else's: a write takes what it changes from all others.
pub fn has_foreign_target(metadata: &Value) -> bool {
    let owns_target = |entry: &&Value| {
        let spec = &entry["fieldsV1"]["f:spec"];
        spec.get("f:targetNodes").or(spec.get("f:targetRacks")).is_some()
    };
    let mut owners = items(&metadata["managedFields"]).iter().filter(owns_target).peekable();
    owners.peek().is_some() && owners.all(|entry| entry["manager"] != OWN_WRITER)
}

/// The tool that has this name as a field manager.
pub fn tool_that_writes_as(writer: &str) -> Option<&'static str> {
    let writer = writer.to_ascii_lowercase();
    Some(TOOLS.iter().find(|tool| tool.writes_as(&writer))?.name)
}

pub fn is_tool(name: &str) -> bool {
    TOOLS.iter().any(|tool| tool.name == name)
}
