//! Defaults, pruning and validation of NodePools, as an API server does them from the CRD.

use super::refusal::Refusal;
use crate::{
    api::{items, text},
    definition::crd,
};
use axum::http::StatusCode;
use pooldeck_shared::{cks, time::parse_timestamp};
use serde_json::{Value, json};
use std::sync::LazyLock;

pub fn schema() -> &'static Value {
    static SCHEMA: LazyLock<Value> =
        LazyLock::new(|| crd(false)["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take());
    &SCHEMA
}

#[derive(Default)]
struct Faults {
    unknown: Vec<String>,
    causes: Vec<Value>,
}

impl Faults {
    fn invalid(&mut self, path: &str, value: &Value, problem: &str) {
        let message = format!("Invalid value: {value}: {problem}");
        self.causes.push(json!({ "field": path, "message": message }));
    }
}

pub fn admit(
    kind: &str,
    object: &mut Value,
    old: Option<&Value>,
    strict: bool,
) -> Result<(), Refusal> {
    let mut faults = Faults::default();
    if let Some(spec) = object.get_mut("spec").filter(|_| kind == cks::KIND) {
        walk(
            spec,
            old.map_or(&Value::Null, |old| &old["spec"]),
            &schema()["properties"]["spec"],
            "spec",
            &mut faults,
        );
    }
    if strict && !faults.unknown.is_empty() {
        let (code, reason) = if old.is_some() {
            (StatusCode::UNPROCESSABLE_ENTITY, "Invalid")
        } else {
            (StatusCode::BAD_REQUEST, "BadRequest")
        };
        return Err(Refusal::new(
            code,
            reason,
            format!("strict decoding error: {}", faults.unknown.join(", ")),
        ));
    }
    let invalid =
        Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, "Invalid", "NodePool is invalid".into());
    if faults.causes.is_empty() {
        Ok(())
    } else {
        Err(Refusal { causes: faults.causes, ..invalid })
    }
}

fn walk(value: &mut Value, old: &Value, schema: &Value, path: &str, faults: &mut Faults) {
    if let Some(problem) = problem(value, schema) {
        return faults.invalid(path, value, &problem);
    }
    let faults_before = faults.causes.len();
    walk_inside(value, old, schema, path, faults);
    // The rules read values that have their defaults, and are of the right shape.
    if faults.causes.len() == faults_before {
        for rule in items(&schema["x-kubernetes-validations"]) {
            if !holds(text(&rule["rule"]), value, old) {
                faults.invalid(path, &schema["type"], text(&rule["message"]));
            }
        }
    }
}

fn walk_inside(value: &mut Value, old: &Value, schema: &Value, path: &str, faults: &mut Faults) {
    for (index, item) in value.as_array_mut().into_iter().flatten().enumerate() {
        walk(item, &old[index], &schema["items"], &format!("{path}[{index}]"), faults);
    }
    let Some(map) =
        value.as_object_mut().filter(|_| schema["x-kubernetes-preserve-unknown-fields"] != true)
    else {
        return;
    };
    for (key, field) in schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, field)| !field["default"].is_null())
    {
        map.entry(key).or_insert(field["default"].clone());
    }
    for key in items(&schema["required"]).iter().map(text).filter(|key| !map.contains_key(*key)) {
        faults
            .causes
            .push(json!({ "field": format!("{path}.{key}"), "message": "Required value" }));
    }
    map.retain(|key, child| {
        let path = format!("{path}.{key}");
        let field = schema["properties"].get(key).or(schema.get("additionalProperties"));
        match field {
            Some(field) => walk(child, &old[key], field, &path, faults),
            None => faults.unknown.push(format!("unknown field \"{path}\"")),
        }
        field.is_some()
    });
}

fn problem(value: &Value, schema: &Value) -> Option<String> {
    let fits = match text(&schema["type"]) {
        "string" => value.is_string(),
        "integer" => value.is_i64(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        _ => value.is_object(),
    };
    let least = schema["minimum"].as_i64().unwrap_or(i64::MIN);
    let most = schema["maximum"].as_i64().unwrap_or(i64::MAX);
    Some(match value.as_i64() {
        _ if !fits => format!("must be of type {}", text(&schema["type"])),
        Some(number) if number < least => format!("should be greater than or equal to {least}"),
        Some(number) if number > most => format!("should be less than or equal to {most}"),
        _ if schema["enum"].is_array() && !items(&schema["enum"]).contains(value) => {
            format!("supported values: {}", schema["enum"])
        }
        Some(number) if schema["format"] == "int32" && i32::try_from(number).is_err() => {
            "must be of type int32".into()
        }
        _ if schema["format"] == "date-time" && parse_timestamp(text(value)).is_none() => {
            "must be of type date-time".into()
        }
        _ => return None,
    })
}

/// Each of the CRD's rules, which a real API server runs as CEL.
fn holds(rule: &str, value: &Value, old: &Value) -> bool {
    let has = |key| !value[key].is_null();
    let if_autoscaled =
        |key, least| value["autoscaling"] != true || value[key].as_i64() >= Some(least);
    match rule {
        "self == oldSelf" => old.is_null() || old == value,
        "has(self.targetNodes) || has(self.targetRacks)" => {
            has("targetNodes") || has("targetRacks")
        }
        "!self.autoscaling || (has(self.minNodes) && self.minNodes >= 0)" => {
            if_autoscaled("minNodes", 0)
        }
        "!self.autoscaling || (has(self.maxNodes) && self.maxNodes > 0)" => {
            if_autoscaled("maxNodes", 1)
        }
        "has(self.version) != has(self.release)" => has("version") != has("release"),
        "has(self.append) != has(self.overwrite)" => has("append") != has("overwrite"),
        "self.name == '' || (self.kernel == '' && self.releaseTrain == 'stable')" => {
            value["name"] == "" || (value["kernel"] == "" && value["releaseTrain"] == "stable")
        }
        _ => unreachable!("the CRD's rule {rule} has no twin here"),
    }
}
