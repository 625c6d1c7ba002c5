//! The plans of Terraform and Pulumi. `e2e/api/terraform.spec.ts` has OpenTofu's own. Those of
//! Pulumi and of `kubectl_manifest` are built from their source code.

use pooldeck_shared::{
    cks::API_VERSION,
    manifest::write,
    repository::{Origin, Program, SourceFile, Tool, ToolPlan, unplanned_program},
};
use serde_json::{Value, json};

const PULUMIS_UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const POOL_TYPE: &str = "kubernetes:compute.coreweave.com/v1alpha1:NodePool";

fn pool(name: &str, target: impl Into<Value>) -> Value {
    let spec = json!({ "instanceType": "b200-8x", "targetNodes": target.into(), "nodeLabels": { "a": "hush" } });
    json!({ "apiVersion": API_VERSION, "kind": "NodePool", "metadata": { "name": name }, "spec": spec })
}

fn terraform(changes: &[(&str, Value)]) -> Value {
    let changes =
        changes.iter().map(|(kind, it)| json!({ "address": "a", "type": kind, "change": it }));
    json!({ "terraform_version": "1.11.5", "resource_changes": Value::from_iter(changes) })
}

fn manifest(
    actions: &[&str],
    before: Option<Value>,
    after: Option<Value>,
) -> (&'static str, Value) {
    let [before, after] = [before, after].map(|side| side.map(|it| json!({ "manifest": it })));
    ("kubernetes_manifest", json!({ "actions": actions, "before": before, "after": after }))
}

fn pulumi(kind: &str, ops: &[&str], old: Value, new: Value) -> Value {
    let urn = format!("urn:pulumi:prod::fleet::my:Group${kind}::train");
    let step = |op| json!({ "op": op, "urn": urn, "oldState": old, "newState": new });
    json!({ "steps": Value::from_iter(ops.iter().map(step)) })
}

fn read(plan: &Value) -> ToolPlan {
    ToolPlan::read(plan.to_string().as_bytes()).unwrap().unwrap()
}

/// Its steps, and then a `?` for each unknown change and a `~` for each unchecked one.
fn summary(plan: &Value) -> String {
    let ToolPlan { steps, unknown, unchecked, .. } = read(plan);
    let steps = steps.iter().map(|step| {
        format!(
            "{:?}{} {}",
            step.sync.step.unwrap(),
            if step.replaces { "!" } else { "" },
            step.pool
        )
    });
    Vec::from_iter(steps).join(", ") + &"?".repeat(unknown.len()) + &"~".repeat(unchecked.len())
}

#[test]
fn each_action_of_terraform_is_what_it_does_to_the_pool() {
    let (p, q) = (Some(pool("p", 2)), Some(pool("q", 2)));
    let other = Some(
        json!({ "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": { "name": "p" } }),
    );
    for (changes, expected) in [
        (vec![manifest(&["no-op"], p.clone(), p.clone())], ""),
        (vec![manifest(&["delete"], other, None)], ""),
        (vec![manifest(&["create"], None, p.clone())], "Update p"),
        (vec![manifest(&["delete"], p.clone(), None)], "Delete p"),
        (vec![manifest(&["delete", "create"], p.clone(), p.clone())], "Delete! p, Create p"),
        (vec![manifest(&["create", "delete"], p.clone(), q)], "Delete! p, Update q"),
        (
            vec![manifest(&["create"], None, p.clone()), manifest(&["delete"], p.clone(), None)],
            "Create p, Delete! p",
        ),
        (vec![manifest(&["forget"], p, None)], "~"),
        (vec![("helm_release", json!({ "actions": ["update"] }))], "~"),
        (vec![("helm_release", json!({ "actions": ["no-op"] }))], ""),
    ] {
        assert_eq!(summary(&terraform(&changes)), expected, "{changes:?}");
    }
}

#[test]
fn a_masked_or_unknown_value_is_in_no_step_and_no_sentence() {
    let fields: [&[&str]; 8] = [
        &[],
        &["spec"],
        &["spec", "nodeLabels"],
        &["spec", "nodeLabels", "a"],
        &["metadata"],
        &["metadata", "name"],
        &["metadata", "labels"],
        &["metadata", "labels", "a"],
    ];
    for (keys, mask) in
        fields.iter().flat_map(|keys| ["sensitive", "unknown"].map(|mask| (keys, mask)))
    {
        for actions in [&["update"][..], &["delete", "create"]] {
            let mut marked = pool("p", 2);
            marked["spec"]["nodeLabels"]["a"] = "plain".into();
            marked["metadata"]["labels"]["a"] = "plain".into();
            let covered = keys.iter().fold(&mut marked, |value, key| &mut value[key]);
            *covered = covered
                .to_string()
                .replace("plain", "hush")
                .replace("\"p\"", "\"hush\"")
                .parse()
                .unwrap();
            let (kind, mut change) = manifest(actions, Some(marked.clone()), Some(marked));
            for when in ["before", "after"] {
                *keys
                    .iter()
                    .fold(&mut change[format!("{when}_{mask}")]["manifest"], |value, key| {
                        &mut value[key]
                    }) = true.into();
            }
            let plan = read(&terraform(&[(kind, change)]));
            assert!(!format!("{plan:?}").contains("hush"), "{keys:?}: {plan:?}");
            assert_eq!(plan.unknown.is_empty(), keys.contains(&"labels"), "{keys:?}");
            assert!(plan.steps.iter().all(|step| step.has_gaps));
            let keeps_name = keys.contains(&"spec") || keys.contains(&"labels");
            assert_eq!(
                plan.steps.iter().any(|step| step.replaces),
                actions.len() == 2 && keeps_name
            );
        }
    }
}

#[test]
fn kubectl_manifest_is_read_from_its_parsed_body() {
    let state =
        |manifest: Value| json!({ "yaml_body": "secret", "yaml_body_parsed": write(&manifest) });
    let mut kept = state(pool("p", 2));
    kept["apply_only"] = true.into();
    let secret = state(json!({ "apiVersion": "v1", "kind": "Secret" }));
    for (actions, before, after, expected) in [
        (&["update"][..], state(pool("p", 2)), state(pool("p", 1)), "Update p"),
        (&["delete", "create"], state(pool("p", 2)), state(pool("p", 1)), "Delete! p, Create p"),
        (&["update"], state(pool("p", 2)), state(pool("p", "(sensitive value)")), "?"),
        (&["update"], state(pool("p", 2)), json!({}), "?"),
        (&["create"], Value::Null, json!({}), "?"),
        (&["update"], secret, json!({}), ""),
        (&["delete"], kept, Value::Null, "~"),
    ] {
        let masks = json!({ "yaml_body": true });
        let change = json!({
            "actions": actions, "before": before, "after": after,
            "before_sensitive": masks, "after_sensitive": masks,
        });
        assert_eq!(
            summary(&terraform(&[("kubectl_manifest", change.clone())])),
            expected,
            "{change}"
        );
    }
}

#[test]
fn each_step_of_pulumi_is_what_it_does_to_the_pool() {
    let state = |name, target: Value| json!({ "inputs": pool(name, target) });
    let (p, none) = (state("p", 2.into()), Value::Null);
    let kept = json!({ "inputs": pool("p", 2), "retainOnDelete": true });
    let patch = format!("{POOL_TYPE}Patch");
    for (kind, ops, old, new, expected) in [
        (POOL_TYPE, &["same"][..], &p, &p, ""),
        (POOL_TYPE, &["update"], &p, &p, "Update p"),
        (POOL_TYPE, &["delete"], &p, &none, "Delete p"),
        (POOL_TYPE, &["delete"], &kept, &none, "~"),
        (POOL_TYPE, &["replace"], &p, &p, "Delete! p, Create p"),
        (
            POOL_TYPE,
            &["delete-replaced", "replace", "create-replacement"],
            &p,
            &p,
            "Delete! p, Create p",
        ),
        (POOL_TYPE, &["replace"], &p, &state(PULUMIS_UNKNOWN, 2.into()), "Delete! p?"),
        (POOL_TYPE, &["update"], &p, &state("p", "[secret]".into()), "?"),
        (POOL_TYPE, &["delete"], &state("[secret]", 2.into()), &none, "?"),
        (&patch, &["create"], &none, &p, "?"),
        ("kubernetes:helm.sh/v3:Release", &["update"], &p, &p, "~"),
        ("kubernetes:core/v1:Secret", &["delete"], &p, &none, ""),
    ] {
        assert_eq!(
            summary(&pulumi(kind, ops, old.clone(), new.clone())),
            expected,
            "{ops:?} {old} {new}"
        );
    }
}

#[test]
fn what_is_no_whole_plan_is_refused_and_one_reads_however_it_was_saved() {
    let plan = terraform(&[manifest(&["delete"], Some(pool("p", 2)), None)]);
    let text = format!("{plan:#}\n").replace('\n', "\r\n");
    let utf16 = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(ToolPlan::read(&utf16).unwrap().unwrap().steps, read(&plan).steps);
    let wrapped =
        format!("[command]terraform-bin show -json tfplan\n{plan}\n::debug::exitcode: 0\n");
    assert_eq!(ToolPlan::read(wrapped.as_bytes()).unwrap().unwrap().steps, read(&plan).steps);
    // Wherever it is cut, it never passes for a plan.
    for end in 0..text.trim_end().len() {
        assert!(ToolPlan::read(&text.as_bytes()[..end]).is_none_or(|read| read.is_err()), "{end}");
    }
    let failed =
        json!({ "steps": [], "diagnostics": [{ "urn": "urn:pulumi:a", "severity": "error" }] });
    for (file, cause) in [
        (r#"{"terraform_version": "1", "values": {}}"#, "a state"),
        (r#"{"terraform_version": "1", "planned_values": {}, "errored": true}"#, "failed"),
        ("{\"@module\": \"terraform.ui\"}\n{\"@module\": \"terraform.ui\"}", "show -json"),
        ("PK\x03\x04", "binary"),
        (&failed.to_string(), "failed"),
    ] {
        assert!(ToolPlan::read(file.as_bytes()).unwrap().unwrap_err().contains(cause), "{file}");
    }
    let mut mentions = pool("p", 2);
    mentions["metadata"]["annotations"] = json!({ "terraform_version": "urn:pulumi:a" });
    assert!(ToolPlan::read(mentions.to_string().as_bytes()).is_none());
}

#[test]
fn a_program_needs_a_plan_if_it_has_a_pool_or_reads_one() {
    let files = [SourceFile::new(
        "infra/pools/train.yaml",
        pool("p", 2).to_string().as_bytes(),
        Origin::Found,
    )];
    // Whether it needs one from the pool's own folder, and from above the folder that was named.
    for (text, expected) in [
        (r#"{ apiVersion = "compute.coreweave.com/v1alpha1", kind = "NodePool" }"#, [true, false]),
        (r#"yamldecode(file("pools/train.yaml"))"#, [true, true]),
        (r#"for_each = fileset(".", "pools/*.json")"#, [true, true]),
        (r#"module "p" { dir = "${path.module}/pools" }"#, [true, true]),
        (r#"module "network" { source = "../network" }"#, [true, false]),
        ("# The NodePools of compute.coreweave.com are elsewhere.", [false, false]),
        (r#"resource "coreweave_cks_cluster" "c" {}"#, [false, false]),
    ] {
        let needs_plan = |is_above, planned| {
            let (path, text) = ("infra/main.tf".into(), text.into());
            let programs = [Program { tool: Tool::Terraform, path, text, is_above }];
            unplanned_program(&programs, &files, &[planned]).is_some()
        };
        assert_eq!(
            [false, true].map(|is_above| needs_plan(is_above, Tool::Pulumi)),
            expected,
            "{text}"
        );
        assert!(!needs_plan(false, Tool::Terraform));
    }
}

#[test]
fn a_plan_that_takes_the_whole_cluster_away_does_not_pass() {
    let by_terraform = |actions: &[&str]| {
        summary(&terraform(&[("coreweave_cks_cluster", json!({ "actions": actions }))]))
    };
    let asked = [&["delete"][..], &["create", "delete"], &["update"], &["create"], &["forget"]];
    assert_eq!(asked.map(by_terraform), ["?", "?", "", "", ""]);
    let by_pulumi =
        |op| summary(&pulumi("coreweave:index/cksCluster:CksCluster", &[op], json!({}), json!({})));
    assert_eq!(["delete", "replace", "update"].map(by_pulumi), ["?", "?", ""]);
}
