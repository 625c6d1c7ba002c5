//! Assumptions about the CRD and the pools.

use super::{Check, Survey, survey::Subject, tally::Tally};
use crate::{
    cks::POOL_CONDITIONS,
    manifest::{
        Path,
        schema::{FieldKind, Schema},
        validate::is_object_name,
    },
    model::{Catalog, Reporting},
    text::{at_most, is_code},
};
use serde_json::Value;

const STATUS_FIELDS: [&str; 11] = [
    "allocatedNodes",
    "currentNodes",
    "inProgress",
    "queuedNodes",
    "prefillNodes",
    "rackStatus",
    "nodeProfile",
    "conditions",
    "pendingNodeConfiguration",
    "nodeConfigurationRevisions",
    "observedGeneration",
];

pub fn checks(survey: &Survey, subjects: &[Subject], catalog: &Catalog) -> Vec<Check> {
    let served = survey
        .schema
        .as_ref()
        .filter(|schema| schema["properties"]["spec"]["properties"].is_object());
    let served = served.map(Schema::from_cluster);
    vec![
        Tally::of([survey.has_crd]).check(
            "crd",
            "The cluster serves compute.coreweave.com/v1alpha1 Node Pools.",
            "cluster",
            "Pooldeck has nothing to show. Choose a CKS cluster with --context.",
        ),
        definition(served.as_ref()),
        spec_fields(subjects, served.as_ref()),
        status_fields(subjects),
        conditions(subjects),
        instance_types(subjects, catalog),
    ]
}

/// Every field under `spec` that has no fields of its own.
fn leaves(schema: &Schema) -> Vec<(Path, &Schema)> {
    fn walk<'a>(schema: &'a Schema, path: Path, found: &mut Vec<(Path, &'a Schema)>) {
        if schema.fields.is_empty() {
            return found.push((path, schema));
        }
        schema.fields.iter().for_each(|field| walk(field, path.key(&field.name), found));
    }
    let mut found = Vec::new();
    schema.field("spec").into_iter().for_each(|spec| walk(spec, Path::parse("spec"), &mut found));
    found
}

fn definition(served: Option<&Schema>) -> Check {
    let documented = Schema::documented();
    let mut tally = Tally::default();
    let mut extra = Vec::new();
    if let Some(served) = served {
        for (path, ours) in leaves(documented) {
            let agrees = served.at(&path).is_some_and(|theirs| {
                let has_no_new_values =
                    theirs.values.iter().all(|value| ours.values.contains(value));
                let is_same_kind = [ours.kind, FieldKind::Any].contains(&theirs.kind);
                is_same_kind && (ours.values.is_empty() || has_no_new_values)
            });
            tally.add_named(agrees, Some(&path.to_string()));
        }
        let unknown = leaves(served).into_iter().filter(|(path, _)| documented.at(path).is_none());
        extra.extend(unknown.map(|(path, _)| path.to_string()));
    }
    let note =
        (!extra.is_empty()).then(|| format!("The CRD also has {}.", at_most(12, extra).join(", ")));
    tally.with_note(note).check(
        "crd-fields",
        "The CRD has each documented field, with its type and no other values.",
        "field",
        "The form may offer what the cluster refuses. The dry run before each write catches that.",
    )
}

/// The paths at which `value` has a field that `schema` lacks.
fn unknown_fields(value: &Value, schema: &Schema, path: &Path, found: &mut Vec<Path>) {
    // The keys of labels and annotations are the user's, and are no fields.
    let Some(map) = value.as_object().filter(|_| !schema.fields.is_empty()) else { return };
    for (key, child) in map {
        match schema.field(key) {
            Some(field) => unknown_fields(child, field, &path.key(key), found),
            None => found.push(path.key(key)),
        }
    }
}

fn spec_fields(subjects: &[Subject], served: Option<&Schema>) -> Check {
    let documented = Schema::documented();
    let mut tally = Tally::default();
    let spec_path = Path::parse("spec");
    for (subject, spec) in subjects.iter().zip(documented.field("spec").into_iter().cycle()) {
        let mut unknown = Vec::new();
        unknown_fields(&subject.object["spec"], spec, &spec_path, &mut unknown);
        // A field that the CRD does not declare is a word of the user's.
        let is_declared = |path: &&Path| {
            served.and_then(|served| served.at(path)).is_some_and(|field| !field.name.is_empty())
        };
        let name = unknown.iter().find(is_declared).map(Path::to_string);
        tally.add_named(unknown.is_empty(), name.as_deref());
    }
    tally.check(
        "spec-fields",
        "Pools set only fields that Pooldeck knows.",
        "pool",
        "Such a field is kept as it is. A review of a change to it says that its effect is unknown.",
    )
}

fn status_fields(subjects: &[Subject]) -> Check {
    let mut tally = Tally::default();
    for subject in subjects.iter().filter(|each| each.pool.status.reporting != Reporting::Silent) {
        let mut keys = subject.object["status"].as_object().into_iter().flat_map(|map| map.keys());
        let unknown = keys.find(|key| !STATUS_FIELDS.contains(&key.as_str()));
        let is_readable = subject.pool.status.reporting == Reporting::Reported;
        let is_field_name = |key: &&String| key.chars().all(|each| each.is_ascii_alphanumeric());
        let name = unknown.filter(is_field_name).map(|key| format!("status.{key}"));
        tally.add_named(is_readable && unknown.is_none(), name.as_deref());
    }
    tally.check(
        "status-fields",
        "A pool's status has only the documented fields, in their documented shapes.",
        "pool",
        "A new field is ignored. A pool whose counts cannot be read is shown as Unknown.",
    )
}

fn conditions(subjects: &[Subject]) -> Check {
    let mut tally = Tally::default();
    for condition in subjects.iter().flat_map(|subject| &subject.pool.status.conditions) {
        let (kind, reason) = (&*condition.kind, &*condition.reason);
        let reasons = POOL_CONDITIONS.iter().find(|(known, _)| *known == kind);
        let is_known =
            reasons.is_some_and(|(_, all)| reason == "InternalError" || all.contains(&reason));
        let name = match (is_code(kind), is_code(reason)) {
            (true, true) => Some(format!("{kind}: {reason}")),
            (true, false) => Some(kind.into()),
            _ => None,
        };
        tally.add_named(is_known, name.as_deref());
    }
    tally.check(
        "pool-conditions",
        "Pools have only the documented conditions and reasons.",
        "condition",
        "Pooldeck shows it as CKS gave it, and cannot say whose problem it is.",
    )
}

fn instance_types(subjects: &[Subject], catalog: &Catalog) -> Check {
    let mut tally = Tally::default();
    // A type that CKS has not accepted is whatever the user typed.
    for subject in subjects.iter().filter(|each| each.pool.status.reason("Validated") == "Valid") {
        let name = subject.pool.spec.instance_type.as_str();
        tally
            .add_named(catalog.get(name).is_some(), Some(name).filter(|name| is_object_name(name)));
    }
    tally.check(
        "instance-types",
        "The instance type of each valid pool is in Pooldeck's catalog.",
        "pool",
        "Its price and hardware are unknown. Add it under instanceTypes in the settings.",
    )
}
