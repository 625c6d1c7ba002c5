//! What a sync of the repository would do to a live pool.

use super::{found, patch, pool};
use pooldeck_shared::{
    manifest::{self, note_applied},
    model::pruning::mark_that_keeps,
    repository::{
        pool_in_git,
        proposal::{Sides, basis},
    },
};
use serde_json::{Value, json};

fn value(text: &str) -> Value {
    manifest::read_one(text).unwrap().value()
}

/// The fields that have drifted, and those that are unknown.
fn compared(files: &[(&str, &str)], live: &Value) -> [String; 2] {
    let git = pool_in_git(&found(files), live).unwrap();
    let fields = Sides::of(&git, live, false).drift().into_iter().flat_map(|drift| drift.fields);
    [fields.map(|each| each.field).collect(), git.unknown].map(|all: Vec<String>| all.join(" "))
}

#[test]
fn drift_is_what_the_next_sync_would_change() {
    let file = pool("a", 1) + "  nodeLabels: {team: ml}\n";
    let mut live = value(&(pool("a", 4) + "  nodeLabels: {old: x, by-hand: z}\n"));
    note_applied(&mut live, &value(&(pool("a", 1) + "  nodeLabels: {old: x}\n")));
    let drifted = "spec.targetNodes spec.nodeLabels.old spec.nodeLabels.team";
    assert_eq!(compared(&[("a.yaml", &file)], &live), [drifted, ""]);

    let autoscaled = |nodes| pool("a", nodes) + "  autoscaling: true\n  maxNodes: 9\n";
    assert_eq!(compared(&[("a.yaml", &autoscaled(1))], &value(&autoscaled(4))), ["", ""]);
    let label = json!({ "spec": { "nodeLabels": { "team": "ml" } } });
    let [before, after] = [1, 4].map(|nodes| value(&autoscaled(nodes)));
    assert_eq!(basis(&label, &before), basis(&label, &after));
    assert_ne!(basis(&Value::Null, &before), basis(&Value::Null, &after));
}

#[test]
fn what_a_patch_or_a_template_sets_is_no_drift_and_known_only_if_the_cluster_has_it() {
    let live = value(&pool("a", 4));
    let listing = "resources: [a.yaml]\npatches: [{path: p.yaml}]";
    for (nodes, unknown) in [(4, ""), (2, "spec.targetNodes")] {
        let (own, second) = (pool("a", 1), patch("a", &format!("{{targetNodes: {nodes}}}")));
        let files = [("a.yaml", &*own), ("kustomization.yaml", listing), ("p.yaml", &second)];
        assert_eq!(compared(&files, &live), ["", unknown]);
    }
    let template = pool("a", 1).replace(": 1", ": ${NODES}");
    assert_eq!(compared(&[("a.yaml", &template)], &live), ["", "spec.targetNodes"]);
}

#[test]
fn drift_shows_no_free_text_to_those_from_whom_it_is_hidden() {
    let noted = |text| pool("a", 1) + &format!("  nodeAnnotations: {{note: {text}}}\n");
    let live = value(&noted("secret-live"));
    let git = pool_in_git(&found(&[("a.yaml", &noted("secret-file"))]), &live).unwrap();
    let shown = json!(Sides::of(&git, &live, true).drift()).to_string();
    assert!(shown.contains("spec.nodeAnnotations.note") && !shown.contains("secret"), "{shown}");
}

#[test]
fn a_mark_keeps_a_pool_only_as_its_own_tool_reads_it() {
    let [flux, argo] = ["kustomize.toolkit.fluxcd.io", "argocd.argoproj.io"];
    let [prune, reconcile, name] =
        ["prune", "reconcile", "name"].map(|key| format!("{flux}/{key}"));
    let [options, tracking] = ["sync-options", "tracking-id"].map(|key| format!("{argo}/{key}"));
    for (labels, annotations, is_kept) in [
        (json!({ &name: "infra" }), json!({ &prune: "disabled" }), true),
        (json!({ &prune: "Disabled" }), json!({}), true),
        (json!({}), json!({ &reconcile: "disabled" }), true),
        (json!({}), json!({ &prune: "enabled" }), false),
        (json!({}), json!({ &options: "Replace=true, Prune=false", &tracking: "a" }), true),
        (json!({}), json!({ &options: "Prune=confirm,Delete=false" }), false),
        (json!({}), json!({ &options: "prune=false" }), false),
        (json!({ &name: "infra" }), json!({ &options: "Prune=false" }), false),
        (json!({}), json!({ "helm.sh/resource-policy": "keep" }), true),
        (json!({}), json!({ "helm.sh/resource-policy": "keep", &tracking: "a" }), false),
    ] {
        let metadata = json!({ "labels": labels, "annotations": annotations });
        assert_eq!(mark_that_keeps(&metadata).is_some(), is_kept, "{metadata}");
    }
}
