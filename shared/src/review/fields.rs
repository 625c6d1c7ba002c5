//! What a change to each field of a manifest can do. A field that is not listed here is unknown.

use super::{Code, Effect};
use crate::{
    manifest::{Path, clean, merge::are_maps, schema::Schema},
    text::{at_most, count},
};
use FieldClass::{Harmless, Reviewed, Unknown};
use serde_json::Value;
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldClass {
    /// No value of it ends work.
    Harmless,
    /// It can end work, and a rule of the review says which.
    Reviewed,
    /// CoreWeave does not say what changing it does.
    Unknown,
}

/// A map that is listed stands for all of its keys, and the first match counts.
/// `docs/gate.md` has the same table.
const FIELDS: [(&str, FieldClass); 30] = [
    ("metadata.labels", Harmless),
    ("metadata.annotations[pooldeck.dev/schedule]", Reviewed),
    ("metadata.annotations", Harmless),
    // These two are immutable, and nothing says what CKS does if a cluster lets them change.
    ("spec.instanceType", Unknown),
    ("spec.computeClass", Unknown),
    ("spec.targetNodes", Reviewed),
    ("spec.targetRacks", Reviewed),
    ("spec.autoscaling", Reviewed),
    ("spec.minNodes", Reviewed),
    ("spec.maxNodes", Reviewed),
    ("spec.nodeLabels", Reviewed),
    ("spec.nodeAnnotations[cluster-autoscaler.kubernetes.io/scale-down-disabled]", Reviewed),
    ("spec.nodeAnnotations", Harmless),
    ("spec.nodeTaints", Reviewed),
    ("spec.lifecycle.scaleDownStrategy", Reviewed),
    ("spec.lifecycle.disableUnhealthyNodeEviction", Reviewed),
    // Nothing says whether CKS replaces or reboots the Nodes that are there when these change.
    ("spec.nodeAffinity", Unknown),
    ("spec.nodeParameters", Unknown),
    ("spec.cloudInit", Unknown),
    // A new configuration is staged at most: no Node reboots until someone asks.
    ("spec.gpu.version", Harmless),
    ("spec.gpu.release", Harmless),
    ("spec.image.kargs", Harmless),
    ("spec.image.name", Harmless),
    ("spec.image.kernel", Harmless),
    ("spec.image.releaseTrain", Harmless),
    ("spec.nodeConfigurationUpdateStrategy.type", Harmless),
    ("spec.prefill.enabled", Reviewed),
    ("spec.prefill.timeout", Reviewed),
    ("spec.prefill.maxNodes", Reviewed),
    ("spec.schedulingPriority.value", Harmless),
];

/// The field's entry in the table; `None` if it has none, which the review takes as unknown.
pub fn class_of(field: &Path) -> Option<FieldClass> {
    let entry = FIELDS.iter().find(|(listed, _)| field.starts_with(&Path::parse(listed)))?;
    Some(entry.1)
}

/// False only if every field that differs is harmless. Otherwise the review needs Nodes and Pods
/// that were read afresh.
pub fn could_end_work(before: &Value, after: &Value) -> bool {
    changes(before, after).iter().any(|(_, class)| *class != Harmless)
}

/// Whether all that differs is harmless, a size that goes up, or a label of the Nodes.
pub fn only_grows_or_relabels(before: &Value, after: &Value) -> bool {
    let sizes = ["targetNodes", "targetRacks", "minNodes", "maxNodes"];
    let goes_up = |field: &Path| {
        let sides = [before, after].map(|side| field.get(side).and_then(Value::as_i64));
        sizes.iter().any(|size| *field == Path::parse("spec").key(size))
            && matches!(sides, [Some(old), Some(new)] if old < new)
    };
    let labels = Path::parse("spec.nodeLabels");
    let mut fields = changes(before, after).into_iter();
    fields.all(|(field, class)| class == Harmless || goes_up(&field) || field.starts_with(&labels))
}

/// A warning about the changed fields whose effect is not known.
pub(super) fn unknown_effect(before: &Value, after: &Value) -> Option<Effect> {
    let unknown: Vec<String> = changes(before, after)
        .into_iter()
        .filter(|(_, class)| *class == Unknown)
        .map(|(field, _)| field.to_string())
        .collect();
    let subject = match unknown.as_slice() {
        [] => return None,
        [only] => only.clone(),
        several => count(several.len(), "field"),
    };
    let effect = Effect::warning(Code::UnknownField, unknown.len())
        .title(format!("The effect of changing {subject} is unknown"))
        .detail(
            "Pooldeck does not know what CKS does with this change, so it cannot tell whether \
             running work ends. Check CoreWeave's documentation or ask Support.",
        )
        .evidence(at_most(12, unknown));
    Some(effect)
}

fn changes(before: &Value, after: &Value) -> Vec<(Path, FieldClass)> {
    // Writing out a default is no change.
    let schema = Schema::documented();
    let [before, after] = [before, after].map(|side| schema.with_defaults(&clean(side)));
    let mut fields = Vec::new();
    collect_differences(&before, &after, &Path::default(), &mut fields);

    let classify = |field: Path| {
        let class = match class_of(&field) {
            Some(class) if has_documented_value(schema, &field, &after) => class,
            _ => Unknown,
        };
        (field, class)
    };
    fields.into_iter().map(classify).collect()
}

/// A strategy that CoreWeave adds later is as unknown as a new field.
fn has_documented_value(schema: &Schema, field: &Path, manifest: &Value) -> bool {
    let (Some(schema), Some(value)) = (schema.at(field), field.get(manifest)) else { return true };
    schema.values.is_empty() || schema.values.iter().any(|known| value == known)
}

/// Maps are compared key by key, and a list as a whole.
fn collect_differences(before: &Value, after: &Value, path: &Path, fields: &mut Vec<Path>) {
    if before == after {
        return;
    }
    if !are_maps(&[before, after]) {
        fields.push(path.clone());
        return;
    }
    let maps = [before, after].into_iter().filter_map(Value::as_object);
    let keys: BTreeSet<&String> = maps.flat_map(|map| map.keys()).collect();
    // An empty map can be a switch, unless it is one that we know to hold fields.
    let holds_known_fields = FIELDS.iter().any(|(listed, _)| Path::parse(listed).starts_with(path));
    if keys.is_empty() && !holds_known_fields {
        fields.push(path.clone());
    }
    for key in keys {
        collect_differences(&before[key], &after[key], &path.key(key), fields);
    }
}
