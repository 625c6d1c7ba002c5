use pooldeck_shared::{
    editor::change::Setting,
    manifest::{Remark, read_one, schema::Schema, validate::Rules, withheld::hide},
    model::Catalog,
};
use serde_json::json;

fn pool(spec: &str) -> String {
    format!(
        "apiVersion: compute.coreweave.com/v1alpha1\nkind: NodePool\nmetadata: {{name: \
         p}}\nspec: {{{spec}}}\n"
    )
}

fn check(schema: &Schema, spec: &str, live: Option<&str>) -> Vec<String> {
    let live = live.map(|spec| read_one(&pool(spec)).unwrap().value());
    let rules = Rules { schema, catalog: &Catalog::default() };
    let (_, remarks) = rules.read_and_check(&pool(spec), live.as_ref());
    remarks.iter().map(|remark| format!("{:?} {}", remark.severity, remark.code)).collect()
}

#[test]
fn manifests_get_the_remarks_in_their_snapshots() {
    insta::glob!("manifests/*.yaml", |path| {
        let rules = Rules { schema: Schema::documented(), catalog: &Catalog::default() };
        let (pools, remarks) = rules.check_file(&std::fs::read_to_string(path).unwrap());
        let line = |r: &Remark| {
            let fix = r.fix.as_ref().map(|fix| format!(" => {}", fix.text)).unwrap_or_default();
            format!(
                "{}:{} {:?} [{}] {}{fix}\n",
                r.place.line, r.place.column, r.severity, r.code, r.message
            )
        };
        insta::assert_snapshot!(format!(
            "{pools} pools\n{}",
            remarks.iter().map(line).collect::<String>()
        ));
    });
}

#[test]
fn the_type_and_the_class_are_immutable() {
    let live = Some("instanceType: b200-8x, targetNodes: 1");
    let check = |spec| check(Schema::documented(), spec, live);
    assert_eq!(check("instanceType: b300-8x, targetNodes: 1"), ["Error immutable"]);
    assert_eq!(
        check("instanceType: b200-8x, targetNodes: 1, computeClass: spot"),
        ["Error immutable"]
    );
    assert_eq!(check("instanceType: b200-8x, targetNodes: 1, computeClass: default"), [""; 0]);
}

#[test]
fn what_was_already_wrong_does_not_block_an_unrelated_edit() {
    let check =
        |spec| check(Schema::documented(), spec, Some("instanceType: gb200-4x, targetNodes: 5"));
    assert_eq!(
        check("instanceType: gb200-4x, targetNodes: 5, nodeLabels: {a: b}"),
        ["Warning whole-racks"]
    );
    assert_eq!(check("instanceType: gb200-4x, targetNodes: 6"), ["Error whole-racks"]);
}

#[test]
fn the_clusters_schema_has_the_last_word_on_fields() {
    let fields = json!({
        "instanceType": { "type": "string" },
        "targetNodes": { "type": "integer" },
        "targetNode": { "type": "boolean" },
    });
    let schema = Schema::from_cluster(
        &json!({ "properties": { "spec": { "type": "object", "properties": fields } } }),
    );
    assert_eq!(
        check(&schema, "instanceType: b200-8x, targetNodes: 1, targetNode: true", None),
        [""; 0]
    );
    assert_eq!(
        check(&schema, "instanceType: b200-8x, targetNodes: 1, affinity: {}", None),
        ["Error unknown-field"]
    );
}

#[test]
fn what_a_real_clusters_schema_refuses_is_an_error() {
    let affinity = |inner| {
        format!("nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {inner}}}")
    };
    for (fields, code) in [
        ("autoscaling: true, minNodes: 0, maxNodes: 0", "autoscaling"),
        ("autoscaling: true, minNodes: 0", "autoscaling"),
        ("autoscaling: true, maxNodes: 4", "autoscaling"),
        ("autoscaling: true, minNodes: -1, maxNodes: 4", "range"),
        ("gpu: {}", "one-of"),
        ("gpu: {version: }", "one-of"),
        ("gpu: {version: '580', release: r}", "one-of"),
        ("gpu: {verson: '580'}", "unknown-field"),
        ("image: {kargs: {}}", "one-of"),
        ("image: {kargs: {append: [a], overwrite: []}}", "one-of"),
        ("cloudInit: {type: bash}", "required"),
        ("cloudInit: {dta: x}", "unknown-field"),
        (&affinity("{}"), "required"),
        (&affinity("{nodeSelectorTerms: [{matchFields: [{key: a}]}]}"), "required"),
        ("nodeTaints: [{key: a, effect: NoSchedule, timeAdded: today}]", "taint"),
        ("nodeLabels: {a: b$c}", "label-value"),
    ] {
        let spec = format!("instanceType: b200-8x, targetNodes: 1, {fields}");
        let mut remarks = check(Schema::documented(), &spec, None);
        remarks.retain(|remark| remark.starts_with("Error"));
        assert_eq!(remarks, [format!("Error {code}")], "{fields}");
    }
}

#[test]
fn a_script_may_have_variables_and_a_driver_may_be_a_release() {
    let spec = "instanceType: b200-8x, targetNodes: 1, gpu: {release: r}, \
                cloudInit: {data: 'echo ${HOME}'}, nodeParameters: {a: b}";
    assert_eq!(check(Schema::documented(), spec, None), [""; 0]);
}

#[test]
fn setting_a_driver_takes_the_place_of_a_release() {
    let live = pool("instanceType: b200-8x, targetNodes: 1, gpu: {release: r}");
    let edit = Setting::Driver("595".into()).edit(&live, "u").unwrap();
    assert_eq!(read_one(&edit.yaml).unwrap().value()["spec"]["gpu"], json!({ "version": "595" }));
}

#[test]
fn a_script_is_withheld_as_an_annotation_is() {
    let spec = json!({
        "cloudInit": { "data": "secret", "type": "bash" },
        "nodeParameters": { "a": "secret" },
        "image": { "kargs": { "append": ["secret"] } },
    });
    let shown = hide(&json!({ "spec": spec }), &json!(null)).to_string();
    assert!(shown.contains("bash") && !shown.contains("secret"), "{shown}");
}
