use super::*;
use pooldeck_shared::{
    manifest::{Path, schema::Schema},
    model::Spec,
    review::{FieldClass, class_of, could_end_work},
};
use serde_json::json;

fn leaves(schema: &Schema, path: Path) -> Vec<Path> {
    if schema.fields.is_empty() {
        return vec![path];
    }
    schema.fields.iter().flat_map(|field| leaves(field, path.key(&field.name))).collect()
}

fn documented_fields() -> Vec<Path> {
    leaves(Schema::documented().field("spec").unwrap(), Path::parse("spec"))
}

#[test]
fn every_documented_field_is_classified() {
    assert!(documented_fields().len() > 15);
    for field in documented_fields() {
        assert!(class_of(&field).is_some(), "Add {field} to review/fields.rs and docs/gate.md.");
    }
}

/// A new field of `Spec` stops this from compiling, until it says where that field is read from.
#[test]
fn every_field_that_the_rules_read_is_classified() {
    macro_rules! sources {
        ($($field:ident: $source:literal,)*) => {{
            let Spec { $($field: _,)* } = Spec::default();
            [$($source,)*]
        }};
    }
    let sources = sources! {
        instance_type: "spec.instanceType",
        spot: "spec.computeClass",
        target_nodes: "spec.targetNodes",
        target_racks: "spec.targetRacks",
        autoscaling: "spec.autoscaling",
        min_nodes: "spec.minNodes",
        max_nodes: "spec.maxNodes",
        prefer_idle: "spec.lifecycle.scaleDownStrategy",
        taints: "spec.nodeTaints",
        driver: "spec.gpu.version",
        update_strategy: "spec.nodeConfigurationUpdateStrategy.type",
        prefill_timeout: "spec.prefill.timeout",
        keeps_unhealthy: "spec.lifecycle.disableUnhealthyNodeEviction",
        priority: "spec.schedulingPriority.value",
        schedule: "metadata.annotations[pooldeck.dev/schedule]",
    };
    for source in sources {
        assert!(class_of(&Path::parse(source)).is_some(), "{source}");
    }
}

#[test]
fn the_manual_gives_each_field_the_class_that_the_review_does() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/gate.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    for field in documented_fields() {
        let class = format!("| {:?} |", class_of(&field).unwrap());
        let name = field.to_string().trim_start_matches("spec.").to_owned();
        // A map that is listed stands for all of its fields.
        let ends = name.match_indices('.').map(|(end, _)| end).chain([name.len()]);
        let names: Vec<String> = ends.map(|end| format!("`{}`", &name[..end])).collect();
        let mut rows = manual.lines().filter(|row| row.starts_with(&class));
        let is_listed = rows.any(|row| names.iter().any(|name| row.contains(name)));
        assert!(is_listed, "docs/gate.md lacks {name} in a row that starts with {class}");
    }
}

#[test]
fn a_change_whose_effect_is_unknown_is_a_warning_and_asks_people_for_the_name() {
    for patch in [
        json!({ "affinity": { "zone": "a" } }),
        json!({ "drain": {} }),
        json!({ "prefill": { "aggressive": true } }),
        json!({ "cloudInit": { "data": "reboot" } }),
        json!({ "nodeParameters": { "a": "b" } }),
        json!({ "nodeAffinity": { "preferredDuringSchedulingIgnoredDuringExecution": [] } }),
        json!({ "lifecycle": { "scaleDownStrategy": "Oldest" } }),
        json!({ "nodeConfigurationUpdateStrategy": { "type": "Rolling" } }),
    ] {
        let busy = edit(&World::new(2, 1), patch.clone());
        assert_eq!(busy.effects[0].code, Code::UnknownField, "{patch}");
        assert_eq!((busy.caution, busy.needs_confirm, busy.harms()), (true, false, false));
        assert!(edit(&World { pods_known: false, ..World::new(2, 0) }, patch.clone()).caution);

        let idle = edit(&World::new(2, 0), patch);
        assert_eq!((idle.effects.len(), idle.caution), (1, false));
    }
}

#[test]
fn removing_an_unknown_field_is_unknown_and_leaving_it_is_not() {
    let world = World::new(1, 1).set("spec.affinity.zone", "a");
    assert_eq!(
        edit(&world, json!({ "affinity": null })).effects[0].evidence,
        ["spec.affinity.zone"]
    );
    assert_eq!(edit(&world, json!({ "nodeAnnotations": { "a": "b" } })).effects, []);
}

#[test]
fn an_unknown_strategy_is_taken_to_remove_busy_nodes() {
    let world = World::new(1, 1).set("spec.lifecycle.scaleDownStrategy", "Oldest");
    assert_held(&edit(&world, json!({ "targetNodes": 0 })), Code::Busy);
}

#[test]
fn only_harmless_fields_spare_the_fresh_read() {
    let before = World::new(1, 1);
    let needs_read = |field: &str, value: Value| {
        could_end_work(&before.object, &before.clone().set(field, value).object)
    };
    for (field, value) in [
        ("metadata.labels.team", json!("a")),
        ("spec.nodeAnnotations.note", json!("a")),
        ("spec.gpu.version", json!("595")),
        ("spec.gpu.release", json!("2027.1")),
        ("spec.image.kargs.append", json!(["quiet"])),
        ("spec.computeClass", json!("default")),
        ("spec.autoscaling", json!(false)),
        (
            "spec.lifecycle",
            json!({ "scaleDownStrategy": "IdleOnly", "disableUnhealthyNodeEviction": false }),
        ),
        ("spec.prefill", json!({})),
        ("status.currentNodes", json!(9)),
    ] {
        assert!(!needs_read(field, value), "{field}");
    }
    let disabled = "spec.nodeAnnotations[cluster-autoscaler.kubernetes.io/scale-down-disabled]";
    assert_eq!(class_of(&Path::parse(disabled)), Some(FieldClass::Reviewed));
    for field in [disabled, "spec.nodeLabels.team", "spec.unheardOf", "unheardOf"] {
        assert!(needs_read(field, json!("false")), "{field}");
    }
}
