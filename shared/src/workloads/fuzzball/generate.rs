//! Writes the provisioner definitions and Helm values for chosen pools.

use crate::{
    cks::label,
    json::items,
    manifest::{read, reshape, value_of, without_nulls},
    model::{Pool, PriceList, shell},
};
use serde_json::{Value, json};

const CHART: &str = "oci://depot.ciq.com/fuzzball/fuzzball-images/helm/coreweave-substrate-static";

pub struct Choice<'a> {
    pub pool: &'a Pool,
    /// Select by instance type, which takes in every pool of that type.
    pub by_type: bool,
    /// Also let Fuzzball provision this type on demand.
    pub dynamic: bool,
}

/// Why nothing can be added to these two texts without losing some of what they hold.
pub fn obstacle(definitions: &str, values: &str) -> Option<String> {
    let is_usable = |text: &str, list: &str| match read(text).as_deref() {
        Ok([]) => true,
        Ok([only]) => {
            let document = only.value();
            let has_room = document[list].is_null() || document[list].is_array();
            document.is_null() || (document.is_object() && has_room)
        }
        _ => false,
    };
    let files =
        [("definitions.yaml", definitions, "definitions"), ("values.yaml", values, "targets")];
    let (name, _, list) = files.into_iter().find(|(_, text, list)| !is_usable(text, list))?;
    Some(format!("Fix {name} first: it must be one YAML map, in which {list} is a list."))
}

/// Adds the chosen pools to the two texts, which may be empty. What they already hold stays,
/// comments too. Both are left alone if there is an [`obstacle`].
pub fn generate_at(
    definitions: &str,
    values: &str,
    choices: &[Choice],
    prices: &PriceList,
) -> (String, String) {
    if obstacle(definitions, values).is_some() {
        return (definitions.into(), values.into());
    }
    let read = |text, default| value_of(text).filter(Value::is_object).unwrap_or(default);
    let mut new_definitions = read(definitions, json!({}));
    let defaults = json!({
        "namespace": "fuzzball",
        "imageTag": "v3.2.0",
        "imagePullSecretName": "registry-image-credentials",
        "autopatchNodePools": true,
    });
    let mut new_values = read(values, defaults);
    for Choice { pool, by_type, dynamic } in choices {
        let instance_type = &pool.spec.instance_type;
        let cost = prices.hourly(pool);
        let (key, name) = if *by_type {
            (label::KUBERNETES_TYPE, instance_type)
        } else {
            (label::POOL, &pool.name)
        };
        let id = format!("{name}-static");
        let spec = json!({ "condition": "true", "costPerHour": cost });
        add(
            &mut new_definitions["definitions"],
            "id",
            json!({ "id": id, "provisioner": "static", "provisionerSpec": spec }),
        );
        if *dynamic {
            let spec = json!({
                "instanceType": instance_type,
                "costPerHour": prices.get(instance_type, false).map(|price| price.hourly),
            });
            let definition = json!({
                "id": format!("{instance_type}-dynamic"),
                "provisioner": "coreweave",
                "provisionerSpec": spec,
            });
            add(&mut new_definitions["definitions"], "id", definition);
        }
        add(
            &mut new_values["targets"],
            "name",
            json!({ "name": name, "definitionId": id, "nodeSelector": { key: name } }),
        );
    }
    (reshape(definitions, &new_definitions), reshape(values, &new_values))
}

fn add(list: &mut Value, key: &str, item: Value) {
    if !items(list).iter().any(|existing| existing[key] == item[key]) {
        *list = items(list).iter().cloned().chain([without_nulls(&item)]).collect();
    }
}

/// What to run, once the files are saved as `definitions.yaml` and `values.yaml`.
pub fn commands(values: &Value) -> String {
    let namespace = values["namespace"].as_str().unwrap_or("fuzzball");
    let tag = values["imageTag"].as_str().unwrap_or("TAG");
    let helm = [
        "helm",
        "upgrade",
        "--install",
        super::APP,
        CHART,
        "--namespace",
        namespace,
        "--version",
        tag,
        "--values",
        "values.yaml",
    ];
    let configure = ["fuzzball", "admin", "config", "set", "definitions.yaml"];
    [shell(configure), shell(helm), shell(["fuzzball", "admin", "scheduler", "node", "list"])]
        .join("\n")
}
