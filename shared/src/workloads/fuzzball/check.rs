//! Checks Fuzzball's files against each other and against the pools.

use crate::{
    cks::{label, unconfirmed::INSTANCE_TYPE_LABEL},
    json::items,
    manifest::{
        Path, Remark, Tree,
        validate::{Report, is_object_name, suggestion},
    },
    model::Pool,
    text::nearest,
};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Definitions,
    Values,
}

pub fn kind_of(document: &Value) -> Option<FileKind> {
    // Under any key, so that a slip in the key is reported and not passed over.
    let lists = || document.as_object().into_iter().flat_map(|map| map.values());
    let any_has = |key: &str| lists().flat_map(items).any(|item| item.get(key).is_some());
    let has_provisioner = |item: &Value| item.get("provisioner").is_some();
    if any_has("provisionerSpec") || items(&document["definitions"]).iter().any(has_provisioner) {
        Some(FileKind::Definitions)
    } else {
        let has_values = any_has("definitionId") || document.get("autopatchNodePools").is_some();
        has_values.then_some(FileKind::Values)
    }
}

/// `definitions` and `pools` are all that are known; without them, what depends on them is not
/// checked.
pub fn check(
    kind: FileKind,
    text: &str,
    tree: &Tree,
    definitions: Option<&[Value]>,
    pools: Option<&[Pool]>,
) -> Vec<Remark> {
    report(kind, &tree.value(), definitions, pools).place(text, tree)
}

pub(crate) fn report(
    kind: FileKind,
    document: &Value,
    definitions: Option<&[Value]>,
    pools: Option<&[Pool]>,
) -> Report {
    let mut report = Report::default();
    match kind {
        FileKind::Definitions => check_definitions(document, &mut report),
        FileKind::Values => check_values(document, definitions, pools, &mut report),
    }
    report
}

/// The items of a list with their paths, having reported those whose `key` is missing or repeated.
fn named<'a>(
    document: &'a Value,
    list: &str,
    key: &str,
    report: &mut Report,
) -> Vec<(Path, &'a Value)> {
    let all = items(&document[list]);
    if all.is_empty() {
        report.error(
            "fuzzball-required",
            list,
            format!("{list} must be a list with at least one item."),
        );
    }
    let mut seen = std::collections::BTreeSet::new();
    let entry = |(index, item): (usize, &'a Value)| {
        let path = Path::parse(list).index(index);
        match item[key].as_str() {
            None => {
                _ = report.error(
                    "fuzzball-required",
                    path.key(key),
                    format!("Each item needs a {key}, as text."),
                )
            }
            Some(name) if !seen.insert(name) => {
                report.error(
                    "fuzzball-duplicate",
                    path.key(key),
                    format!("{name} is used twice. Rename one."),
                );
            }
            Some(_) => {}
        }
        (path, item)
    };
    all.iter().enumerate().map(entry).collect()
}

fn check_definitions(document: &Value, report: &mut Report) {
    for (path, definition) in named(document, "definitions", "id", report) {
        let spec = &definition["provisionerSpec"];
        let spec_path = path.key("provisionerSpec");
        let (needed, example) = match definition["provisioner"].as_str() {
            Some("static") => ("condition", "\"true\", in quotes"),
            Some("coreweave") => ("instanceType", "gd-8xh100ib-i128"),
            _ => {
                report.warn(
                    "fuzzball-provisioner",
                    path.key("provisioner"),
                    "On CKS the provisioner is static or coreweave.",
                );
                continue;
            }
        };
        if !spec[needed].is_string() {
            report.error(
                "fuzzball-required",
                spec_path.key(needed),
                format!("This provisioner needs {needed} as text, such as {example}."),
            );
        }
        if !spec["costPerHour"].is_number() {
            report.warn(
                "fuzzball-cost",
                spec_path.key("costPerHour"),
                "costPerHour is not a number here. Enter what a Node costs you.",
            );
        }
    }
}

fn check_values(
    document: &Value,
    definitions: Option<&[Value]>,
    pools: Option<&[Pool]>,
    report: &mut Report,
) {
    if !document["imageTag"].is_string() {
        report.error(
            "fuzzball-required",
            "imageTag",
            "Set imageTag to Fuzzball's version, such as \"v3.2.0\".",
        );
    }
    let targets = named(document, "targets", "name", report);
    let definitions = definitions.map(by_id);
    let mut first_targets = BTreeMap::new();
    for (path, target) in &targets {
        if target["name"].as_str().is_some_and(|name| !is_object_name(name)) {
            report.error(
                "fuzzball-required",
                path.key("name"),
                "This names a DaemonSet. Use lower-case letters, digits and hyphens.",
            );
        }
        check_reference(target, path, definitions.as_ref(), report);
        let selector = &target["nodeSelector"];
        let selector_path = path.key("nodeSelector");
        if selector.as_object().is_none_or(|selector| selector.is_empty()) {
            report.error(
                "fuzzball-required",
                selector_path,
                format!("Add a nodeSelector on {} or {}.", label::POOL, label::KUBERNETES_TYPE),
            );
            continue;
        }
        if pools
            .is_some_and(|pools| !pools.iter().any(|pool| selects(selector, pool) != Some(false)))
        {
            report.warn(
                "fuzzball-no-pool",
                selector_path.clone(),
                "This selector matches no Node Pool, so Substrate runs nowhere.",
            );
        }
        check_reach(selector, &selector_path, pools.unwrap_or_default(), report);
        let mut earlier = None;
        for ground in grounds(selector, pools.unwrap_or_default()) {
            let first = *first_targets.entry(ground).or_insert(*target);
            earlier = earlier.or((!std::ptr::eq(first, *target)).then_some(first));
        }
        if let Some(other) = earlier {
            let message = format!(
                "The target {} already runs on these Nodes. Keep one of the two.",
                other["name"].as_str().unwrap_or("above")
            );
            report.error("fuzzball-overlap", selector_path, message);
        }
    }
}

/// Two targets overlap if they share one of these.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Ground<'a> {
    Selector(BTreeMap<&'a String, String>),
    /// By its place in the list.
    Pool(usize),
}

fn grounds<'a>(selector: &'a Value, pools: &[Pool]) -> Vec<Ground<'a>> {
    let labels = selector.as_object().into_iter().flatten();
    let own = Ground::Selector(labels.map(|(key, value)| (key, value.to_string())).collect());
    let reached = (0..pools.len()).filter(|place| selects(selector, &pools[*place]) == Some(true));
    reached.map(Ground::Pool).chain([own]).collect()
}

/// Of two with one id, the first counts.
fn by_id(definitions: &[Value]) -> BTreeMap<&str, &Value> {
    let with_ids = definitions.iter().rev().filter_map(|each| Some((each["id"].as_str()?, each)));
    with_ids.collect()
}

fn check_reach(selector: &Value, path: &Path, pools: &[Pool], report: &mut Report) {
    let reached = pools.iter().filter(|pool| selects(selector, pool) == Some(true));
    let names: Vec<&str> = reached.map(|pool| pool.name.as_str()).collect();
    if names.len() > 1 {
        let message = format!(
            "This selector reaches {} pools, so Substrate runs on all of them: {}. To reach one, \
             select by the pool's name.",
            names.len(),
            names.join(", ")
        );
        report.warn("fuzzball-several-pools", path.clone(), message);
    }
}

fn check_reference(
    target: &Value,
    path: &Path,
    definitions: Option<&BTreeMap<&str, &Value>>,
    report: &mut Report,
) {
    let path = path.key("definitionId");
    let Some(id) = target["definitionId"].as_str() else {
        report.error("fuzzball-required", path, "Each target needs a definitionId, as text.");
        return;
    };
    let Some(definitions) = definitions else { return };
    match definitions.get(id) {
        None => {
            let likely =
                if report.is_full() { None } else { nearest(id, definitions.keys().copied()) };
            let message =
                format!("No provisioner definition has the id {id}.{}", suggestion(likely));
            report.error("fuzzball-definition", path, message).replace_with(likely);
        }
        Some(definition) if definition["provisioner"] != "static" => {
            report.warn(
                "fuzzball-definition",
                path,
                format!("{id} is not a static definition, and a target needs one."),
            );
        }
        Some(_) => {}
    }
}

/// `None` when the selector has a label that cannot be told from a pool's manifest.
fn selects(selector: &Value, pool: &Pool) -> Option<bool> {
    let verdicts = selector.as_object()?.iter().map(|(key, value)| match key.as_str() {
        label::POOL => Some(*value == pool.name),
        INSTANCE_TYPE_LABEL | label::TYPE | label::KUBERNETES_TYPE => {
            Some(*value == pool.spec.instance_type)
        }
        _ => None,
    });
    let verdicts: Vec<_> = verdicts.collect();
    if verdicts.contains(&Some(false)) { Some(false) } else { verdicts.into_iter().min().flatten() }
}
