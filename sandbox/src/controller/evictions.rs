//! Pods that leave a Node that stays: by an eviction, a reboot, a taint, or their DaemonSet's selector.

use super::{Turn, world::is_daemon};
use crate::{
    api::{self, items, name, text, uid},
    clock::now,
    objects::reason,
};
use anyhow::Result;
use pooldeck_shared::{cks::state, time::Seconds};
use serde_json::Value;

impl Turn<'_> {
    /// `node` is as this tick has left it.
    pub(super) async fn evict_from(&mut self, node: &Value) -> Result<()> {
        let is_rebooting = state::is_reboot(reason(node, "PhaseState"));
        for pod in self.world.pods_on(node) {
            let is_rebooted = is_rebooting && !is_daemon(pod);
            if is_rebooted || (!self.leaves_pods && self.kubernetes_ends(pod, node)) {
                self.memory.tainted_since.remove(uid(pod));
                api::delete(self.client, pod).await?;
            }
        }
        Ok(())
    }

    /// What the kubelet and the DaemonSet and taint controllers would do, where they do not run.
    fn kubernetes_ends(&mut self, pod: &Value, node: &Value) -> bool {
        pod["metadata"]["deletionTimestamp"].is_string()
            || (is_daemon(pod) && !self.daemon_belongs(pod, node))
            || self.is_out_of_time(pod, node)
    }

    /// The DaemonSet controller asks the template. A Pod without a DaemonSet stands in for its own.
    fn daemon_belongs(&self, pod: &Value, node: &Value) -> bool {
        let template = self.world.daemon_set_of(pod).map_or(pod, |set| &set["spec"]["template"]);
        selects(&template["spec"], node)
    }

    fn is_out_of_time(&mut self, pod: &Value, node: &Value) -> bool {
        let Some(allowed) = time_allowed(pod, node) else {
            self.memory.tainted_since.remove(uid(pod));
            return false;
        };
        let since = *self.memory.tainted_since.entry(uid(pod).into()).or_insert_with(now);
        now() - since >= allowed
    }
}

/// How long the Node's `NoExecute` taints let the Pod stay; `None` for ever.
fn time_allowed(pod: &Value, node: &Value) -> Option<Seconds> {
    let tolerations = items(&pod["spec"]["tolerations"]);
    let taints = items(&node["spec"]["taints"]).iter();
    // Kubernetes uses the first toleration that matches, not the most generous.
    let allowed = |taint| match tolerations.iter().find(|toleration| tolerates(toleration, taint)) {
        Some(toleration) => toleration["tolerationSeconds"].as_i64(),
        None => Some(0),
    };
    taints.filter(|taint| taint["effect"] == "NoExecute").filter_map(allowed).min()
}

fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let is_open_or_same = |field: &str| {
        let wanted = text(&toleration[field]);
        wanted.is_empty() || wanted == text(&taint[field])
    };
    let has_value = match text(&toleration["operator"]) {
        "Exists" => true,
        "" | "Equal" => text(&toleration["value"]) == text(&taint["value"]),
        _ => false,
    };
    is_open_or_same("effect") && is_open_or_same("key") && has_value
}

fn selects(pod_spec: &Value, node: &Value) -> bool {
    let labels = &node["metadata"]["labels"];
    let mut selector = pod_spec["nodeSelector"].as_object().into_iter().flatten();
    if selector.any(|(key, value)| labels[key] != *value) {
        return false;
    }
    let required =
        &pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    required.is_null() || items(&required["nodeSelectorTerms"]).iter().any(|term| fits(term, node))
}

fn fits(term: &Value, node: &Value) -> bool {
    let expressions = items(&term["matchExpressions"]);
    let fields = items(&term["matchFields"]);
    let label = |expression: &Value| node["metadata"]["labels"][text(&expression["key"])].as_str();
    let is_empty = expressions.is_empty() && fields.is_empty();
    !is_empty
        && expressions.iter().all(|expression| accepts(expression, label(expression)))
        && fields.iter().all(|field| accepts(field, Some(name(node))))
}

fn accepts(expression: &Value, actual: Option<&str>) -> bool {
    let operator = text(&expression["operator"]);
    let Some(actual) = actual else { return ["NotIn", "DoesNotExist"].contains(&operator) };
    let is_listed = items(&expression["values"]).iter().any(|value| value == actual);
    let numbers = actual.parse::<i64>().ok().zip(text(&expression["values"][0]).parse().ok());
    match operator {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => true,
        "Gt" => numbers.is_some_and(|(actual, bound)| actual > bound),
        "Lt" => numbers.is_some_and(|(actual, bound)| actual < bound),
        _ => false,
    }
}
