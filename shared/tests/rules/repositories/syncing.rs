//! `e2e/api/applying.spec.ts` holds the same rules against kubectl.

use pooldeck_shared::{
    manifest::{note_applied, synced, taken_over},
    repository::proposal::has_arrived,
};
use serde_json::{Value, json};

fn manifest(target: i64) -> Value {
    let spec =
        json!({ "instanceType": "t", "autoscaling": true, "maxNodes": 20, "targetNodes": target });
    json!({ "metadata": { "name": "a" }, "spec": spec })
}

fn applied_on_the_server(mut live: Value, fields: Value) -> Value {
    let entry =
        json!({ "manager": "flux", "operation": "Apply", "fieldsV1": { "f:spec": fields } });
    live["metadata"]["managedFields"] = json!([entry]);
    live
}

#[test]
fn the_autoscalers_number_is_a_change_only_if_the_file_changed_it() {
    let target = |file, base: Option<i64>, live: &Value| {
        let synced = synced(&manifest(file), base.map(manifest).as_ref(), live);
        (synced.manifest["spec"]["targetNodes"].as_i64().unwrap(), synced.stale_target)
    };
    let mut live = manifest(14);
    assert_eq!(target(4, None, &live), (4, None), "nothing says what the file had");
    assert_eq!(target(4, Some(4), &live), (14, Some(4)));
    assert_eq!(target(6, Some(4), &live), (6, None));
    note_applied(&mut live, &manifest(4));
    assert_eq!(target(4, None, &live), (14, Some(4)));
    assert_eq!(target(6, None, &live), (6, None));
    let taken = applied_on_the_server(manifest(14), json!({ "f:instanceType": {} }));
    assert_eq!(target(4, None, &taken), (14, Some(4)));

    let mut fixed = manifest(4);
    fixed["spec"]["autoscaling"] = false.into();
    assert_eq!(synced(&fixed, None, &live).manifest["spec"]["targetNodes"], 4);
}

#[test]
fn a_field_that_left_the_repository_goes_and_a_tools_marks_stay() {
    let mut base = manifest(4);
    base["spec"]["nodeLabels"] = json!({ "team": "a" });
    let mut live = base.clone();
    live["spec"]["nodeLabels"]["by-hand"] = "x".into();
    live["metadata"]["annotations"] = json!({ "argocd.argoproj.io/tracking-id": "pools" });
    let marked = json!({ "metadata": live["metadata"] });
    note_applied(&mut live, &marked);
    let result = synced(&manifest(4), Some(&base), &live).manifest;
    assert_eq!(result["spec"]["nodeLabels"], json!({ "by-hand": "x" }));
    assert_eq!(result["metadata"], marked["metadata"]);
}

#[test]
fn only_a_changed_value_that_an_applier_owns_is_taken_over() {
    let live =
        applied_on_the_server(manifest(4), json!({ "f:targetNodes": {}, "f:autoscaling": {} }));
    let mut after = manifest(8);
    after["spec"]["maxNodes"] = 30.into();
    after["spec"].as_object_mut().unwrap().remove("autoscaling");
    assert_eq!(taken_over(&live, &manifest(4), &after), ["spec.targetNodes"]);
}

#[test]
fn a_field_that_leaves_its_file_comes_back_as_its_default_and_so_has_arrived() {
    let with = |lifecycle: Value| {
        let mut pool = manifest(4);
        pool["spec"]["lifecycle"] = lifecycle;
        pool
    };
    let stored = |strategy: &str| {
        with(json!({ "scaleDownStrategy": strategy, "disableUnhealthyNodeEviction": false }))
    };
    let mut live = stored("PreferIdle");
    note_applied(&mut live, &with(json!({ "scaleDownStrategy": "PreferIdle" })));
    assert_eq!(synced(&manifest(4), None, &live).manifest, stored("IdleOnly"));

    for dropped in [json!(null), json!({ "scaleDownStrategy": null })] {
        let wish = json!({ "spec": { "lifecycle": dropped } });
        assert!(has_arrived(&wish, &stored("IdleOnly")) && has_arrived(&wish, &manifest(4)));
        assert!(!has_arrived(&wish, &live));
    }
    assert!(has_arrived(&Value::Null, &Value::Null) && !has_arrived(&Value::Null, &live));
}
