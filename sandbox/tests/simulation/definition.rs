//! The sandbox's CRD, held against what Pooldeck knows of a pool without a cluster.

use pooldeck_shared::{
    manifest::{Path, schema::Schema},
    review::class_of,
};
use serde_json::{Value, json};

/// They stand for what CoreWeave has not published.
const SANDBOX_ONLY: [&str; 2] = ["spec.sandboxExtras", "spec.sandboxLimit"];

fn openapi() -> Value {
    pooldeck_sandbox::crd(false)["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take()
}

fn unclassified(schema: &Value, path: Path) -> Vec<String> {
    match schema["properties"].as_object() {
        Some(fields) => {
            fields.iter().flat_map(|(name, field)| unclassified(field, path.key(name))).collect()
        }
        None if class_of(&path).is_none() => vec![path.to_string()],
        None => Vec::new(),
    }
}

#[test]
fn every_field_of_the_crd_is_classified_but_those_that_stand_for_the_unknown() {
    assert_eq!(unclassified(&openapi()["properties"]["spec"], Path::parse("spec")), SANDBOX_ONLY);
}

/// A line for each field, with all that validation reads of it.
fn facts(schema: &Schema, path: Path) -> Vec<String> {
    let own = json!([schema.kind, schema.values, schema.default, schema.required]);
    let fields = schema.fields.iter().flat_map(|field| facts(field, path.key(&field.name)));
    let each = schema.each.iter().flat_map(|each| facts(each, path.index(0)));
    let mut lines: Vec<String> = fields.chain(each).chain([format!("{path} {own}")]).collect();
    lines.sort();
    lines
}

#[test]
fn the_documented_schema_has_the_crds_fields_types_defaults_and_requirements() {
    let of_spec = |schema: Schema| facts(schema.field("spec").unwrap(), Path::parse("spec"));
    let mut served = of_spec(Schema::from_cluster(&openapi()));
    served.retain(|line| !SANDBOX_ONLY.iter().any(|field| line.starts_with(field)));
    assert_eq!(of_spec(Schema::documented().clone()), served);
}
