//! The marks with which a GitOps tool leaves a pool in the cluster when it leaves the repository.
//! Each tool reads them from the live object.

use crate::json::items;
use serde_json::Value;

struct Pruner {
    /// A label or an annotation that it puts on what it applies.
    trace: &'static str,
    /// As a field manager.
    writer: &'static str,
    mark_in: fn(&Value) -> Option<String>,
}

const PRUNERS: [Pruner; 3] = [
    Pruner {
        trace: "kustomize.toolkit.fluxcd.io/name",
        writer: "kustomize-controller",
        mark_in: mark_of_flux,
    },
    Pruner {
        trace: "argocd.argoproj.io/tracking-id",
        writer: "argocd-controller",
        mark_in: mark_of_argo,
    },
    Pruner { trace: "meta.helm.sh/release-name", writer: "helm", mark_in: mark_of_helm },
];

/// The mark that keeps the pool, as it is written. No tool heeds another's.
pub fn mark_that_keeps(metadata: &Value) -> Option<String> {
    let applies = |pruner: &&Pruner| {
        let mut writers = items(&metadata["managedFields"]).iter();
        values_of(metadata, pruner.trace).next().is_some()
            || writers.any(|entry| entry["manager"] == pruner.writer)
    };
    if PRUNERS.iter().filter(applies).any(|pruner| (pruner.mark_in)(metadata).is_none()) {
        return None;
    }
    PRUNERS.iter().find_map(|pruner| (pruner.mark_in)(metadata))
}

fn values_of<'a>(metadata: &'a Value, key: &'a str) -> impl Iterator<Item = &'a str> {
    ["labels", "annotations"].into_iter().filter_map(move |map| metadata[map][key].as_str())
}

/// A label or an annotation, in any case.
fn mark_of_flux(metadata: &Value) -> Option<String> {
    let keys = ["kustomize.toolkit.fluxcd.io/prune", "kustomize.toolkit.fluxcd.io/reconcile"];
    let is_disabled =
        |key: &&str| values_of(metadata, key).any(|value| value.eq_ignore_ascii_case("disabled"));
    Some(format!("{}: disabled", keys.into_iter().find(is_disabled)?))
}

/// One of an annotation's options, between commas. With `Prune=confirm` the pool goes in the end.
fn mark_of_argo(metadata: &Value) -> Option<String> {
    let key = "argocd.argoproj.io/sync-options";
    let mut options = metadata["annotations"][key].as_str()?.split(',');
    options.any(|option| option.trim() == "Prune=false").then(|| format!("{key}: Prune=false"))
}

fn mark_of_helm(metadata: &Value) -> Option<String> {
    let key = "helm.sh/resource-policy";
    (metadata["annotations"][key] == "keep").then(|| format!("{key}: keep"))
}
