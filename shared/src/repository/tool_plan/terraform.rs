//! What `terraform show -json` and `tofu show -json` print of a plan.

use super::{
    Action, Resource, ToolPlan,
    side::{Gap, Side},
};
use crate::manifest;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

/// What `kubectl_manifest` puts in the place of its `sensitive_fields`.
const MASKED: &str = "(sensitive value)";

#[derive(Deserialize)]
struct Plan {
    planned_values: Option<IgnoredAny>,
    resource_changes: Option<Vec<ResourceChange>>,
    #[serde(default)]
    deferred_changes: Vec<Deferred>,
    #[serde(default)]
    errored: bool,
}

/// One that a later plan will make.
#[derive(Deserialize)]
struct Deferred {
    resource_change: ResourceChange,
}

#[derive(Deserialize)]
struct ResourceChange {
    address: String,
    #[serde(rename = "type")]
    kind: String,
    change: Value,
}

pub(super) fn read(text: &str, found: &mut ToolPlan) -> Result<Vec<Resource>, &'static str> {
    let plan: Plan = serde_json::from_str(text).or(Err("it is not one whole plan in JSON"))?;
    if plan.errored {
        return Err("the planning failed, so the plan is not whole");
    }
    if plan.planned_values.is_none() && plan.resource_changes.is_none() {
        return Err("it is a state, and no plan");
    }
    let deferred = plan.deferred_changes.into_iter().map(|later| later.resource_change);
    let changes = plan.resource_changes.into_iter().flatten().chain(deferred);
    Ok(changes.filter_map(|change| resource(change, found)).collect())
}

fn resource(
    ResourceChange { address, kind, change }: ResourceChange,
    found: &mut ToolPlan,
) -> Option<Resource> {
    let does =
        |word: &str| change["actions"].as_array().is_some_and(|all| all.contains(&word.into()));
    let is_kept = does("forget") || change["before"]["apply_only"] == true;
    let action = match (does("delete") || does("forget"), does("create") || does("update")) {
        (false, false) => return None,
        (true, false) if is_kept => Action::Forget,
        (true, false) => Action::Delete,
        (true, true) if !is_kept => Action::Replace,
        (_, true) => Action::Write,
    };
    let side: fn(&Value, &str) -> Side = match kind.as_str() {
        "kubernetes_manifest" => side_of_kubernetes,
        "kubectl_manifest" => side_of_kubectl,
        "helm_release" if action != Action::Forget => {
            found.note_helm_release(&address);
            return None;
        }
        "coreweave_cks_cluster" => {
            found.note_cluster(&address, action);
            return None;
        }
        _ => return None,
    };
    let [before, after] =
        ["before", "after"].map(|when| change[when].is_object().then(|| side(&change, when)));
    Some(Resource { address, action, before, after })
}

/// What covers one attribute. A mask of `true` covers them all.
fn mask<'a>(change: &'a Value, name: &str, attribute: &str) -> &'a Value {
    if change[name] == true { &change[name] } else { &change[name][attribute] }
}

fn side_of_kubernetes(change: &Value, when: &str) -> Side {
    let mut manifest = change[when]["manifest"].clone();
    if let Some(spec) = manifest.get_mut("spec") {
        take_planned_values(spec, &change[when]["object"]["spec"]);
    }
    let [unknown, secret] =
        ["unknown", "sensitive"].map(|what| mask(change, &format!("{when}_{what}"), "manifest"));
    Side::new(&manifest, [(unknown, Gap::Unknown), (secret, Gap::Secret)])
}

/// The provider turns "3" into 3, and leaves one of its `computed_fields` as the cluster has it.
/// `object` shows both, but is full of unknowns, so only the manifest says which fields are sent.
fn take_planned_values(written: &mut Value, planned: &Value) {
    match written {
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, value)| take_planned_values(value, &planned[key]));
        }
        Value::Array(_) | Value::Null => {}
        _ if planned.is_null() || planned.is_object() || planned.is_array() => {}
        _ => *written = planned.clone(),
    }
}

/// `yaml_body` is always sensitive, and `yaml_body_parsed` is the same with its secrets masked.
fn side_of_kubectl(change: &Value, when: &str) -> Side {
    let text = change[when]["yaml_body_parsed"].as_str();
    let Some(manifest) = text.and_then(manifest::value_of) else {
        // Too large or too odd for a pool, if its kind is known.
        let kind = change[when]["kind"].as_str().filter(|kind| *kind != crate::cks::KIND);
        let other = |kind| Side::with_stand_ins(&serde_json::json!({ "kind": kind }), None, MASKED);
        return kind.map_or_else(Side::unknown, other);
    };
    match mask(change, &format!("{when}_sensitive"), "yaml_body_parsed") {
        whole @ Value::Bool(true) => {
            Side::new(&manifest, [(&Value::Null, Gap::Unknown), (whole, Gap::Secret)])
        }
        _ => Side::with_stand_ins(&manifest, None, MASKED),
    }
}
