//! The objects that put the guard into a cluster.

use super::{Keys, keys::path_for};
use crate::{
    k8s::Collection,
    settings::{GuardSettings, Settings},
};
use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use pooldeck_shared::{guard::Policy, manifest};
use serde_json::{Value, json};

/// The chart's own file.
const OBJECTS: &str = include_str!("objects.yaml");
pub(super) const WEBHOOK: &str = "guard.pooldeck.dev";

pub(super) fn admission_objects(plural: &str) -> Collection {
    Collection::new("admissionregistration.k8s.io/v1", plural, None)
}

/// The policy is there even if it covers no pool, so that applying these replaces an earlier one.
pub fn objects(
    settings: &Settings,
    own: &GuardSettings,
    cluster: Option<&str>,
    keys: &Keys,
) -> Result<[Value; 3]> {
    let url = own.url.as_deref();
    let url =
        url.context("set guard.url, the address at which that API server reaches the guard")?;
    let mut all = manifest::value_of(OBJECTS).context("the guard's objects are not YAML")?;
    let mut client =
        json!({ "url": url.trim_end_matches('/').to_owned() + &path_for(&keys.secret, cluster) });
    if let Some(authority) = &keys.authority {
        client["caBundle"] = BASE64_STANDARD.encode(authority).into();
    }
    all["webhook"]["webhooks"][0]["clientConfig"] = client;

    let Policy { pools, exempt } = settings.policy(own, cluster);
    let list = |name, items: Value| json!({ "name": name, "expression": items.to_string() });
    let variables = &mut all["policy"]["spec"]["variables"];
    let rest = variables.as_array().into_iter().flatten().cloned();
    *variables = [list("protected", json!(pools)), list("exempt", json!(exempt))]
        .into_iter()
        .chain(rest)
        .collect();
    all["binding"]["spec"]["policyName"] = own.name.as_str().into();

    let labels =
        json!({ "app.kubernetes.io/name": "pooldeck", "app.kubernetes.io/component": "guard" });
    Ok(["webhook", "policy", "binding"].map(|part| {
        all[part]["metadata"] = json!({ "name": own.name, "labels": labels });
        manifest::clean(&all[part])
    }))
}

/// The lists of a policy that is in a cluster.
pub(super) fn policy_of(live: &Value) -> Option<Policy> {
    let list = |name: &str| {
        let variable =
            live["spec"]["variables"].as_array()?.iter().find(|it| it["name"] == name)?;
        serde_json::from_str::<Vec<String>>(variable["expression"].as_str()?).ok()
    };
    Some(Policy {
        pools: list("protected")?,
        exempt: pooldeck_shared::guard::Exemptions(list("exempt")?),
    })
}
