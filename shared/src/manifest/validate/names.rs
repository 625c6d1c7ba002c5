//! The pool's identity, and Kubernetes' syntax for names, labels and taints.

use super::{Report, is_placeholder};
use crate::{cks, json::items, manifest::Path, time::parse_timestamp};
use serde_json::Value;

const KEY_RULE: &str =
    "Use up to 63 letters, digits, -, _ and ., with an optional prefix such as example.com/.";
const VALUE_RULE: &str =
    "Use up to 63 letters, digits, -, _ and ., starting and ending with a letter or digit.";

pub fn is_object_name(name: &str) -> bool {
    let is_part = |part: &str| {
        is_word(part, |c| c == '-') && !part.contains(|c: char| c.is_ascii_uppercase())
    };
    name.len() <= 253 && name.split('.').all(is_part)
}

pub fn is_label_value(value: &str) -> bool {
    value.is_empty() || (value.len() <= 63 && is_word(value, |c| "-_.".contains(c)))
}

pub fn is_label_key(key: &str) -> bool {
    let (prefix, name) =
        key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_object_name) && !name.is_empty() && is_label_value(name)
}

fn is_word(word: &str, inner: fn(char) -> bool) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    word.starts_with(edge) && word.ends_with(edge) && word.chars().all(|c| edge(c) || inner(c))
}

pub fn check(manifest: &Value, report: &mut Report) {
    for field in ["apiVersion", "kind", "metadata.name", "spec.instanceType"] {
        let missing =
            Path::parse(field).get(manifest).is_none_or(|value| value.is_null() || value == "");
        if missing && !report.is_marked(field) {
            report.error("required", field, format!("{field} is required. Add it."));
        }
    }
    if let Some(name) =
        manifest["metadata"]["name"].as_str().filter(|_| !report.is_marked("metadata.name"))
    {
        if !is_object_name(name) {
            let message =
                format!("{name} is not a valid name. Use lower-case letters, digits and hyphens.");
            let mended = name.to_ascii_lowercase().replace(['_', ' '], "-");
            report
                .error("name", "metadata.name", message)
                .replace_with(is_object_name(&mended).then_some(&mended));
        } else if !is_label_value(name) {
            report.warn(
                "name",
                "metadata.name",
                "The name becomes a Node label, which holds 63 characters. Shorten it.",
            );
        }
    }
    for field in
        ["metadata.labels", "metadata.annotations", "spec.nodeLabels", "spec.nodeAnnotations"]
    {
        check_metadata(manifest, field, report);
    }
    check_taints(items(&manifest["spec"]["nodeTaints"]), report);
}

fn check_metadata(manifest: &Value, field: &str, report: &mut Report) {
    let parent = Path::parse(field);
    for (key, value) in parent.get(manifest).and_then(Value::as_object).into_iter().flatten() {
        let path = parent.key(key);
        let is_label = field.ends_with("abels");
        let label_value = value.as_str().filter(|value| is_label && !is_placeholder(value));
        // Kubernetes ignores the case of an annotation's key.
        if !(is_label_key(key) || (!is_label && is_label_key(&key.to_ascii_lowercase()))) {
            report
                .error("label-key", path, format!("\"{key}\" is not a valid key. {KEY_RULE}"))
                .on_key();
        } else if field.starts_with("spec") && cks::is_reserved_key(key) {
            let message = format!(
                "CKS drops {key}: keys under coreweave.com and coreweave.cloud are its own."
            );
            report.warn("reserved-key", path, message).on_key();
        } else if let Some(value) = label_value.filter(|value| !is_label_value(value)) {
            report.error(
                "label-value",
                path,
                format!("\"{value}\" is not a valid value for {key}. {VALUE_RULE}"),
            );
        }
    }
}

fn check_taints(taints: &[Value], report: &mut Report) {
    let mut seen = std::collections::BTreeSet::new();
    for (index, taint) in taints.iter().enumerate().filter(|(_, taint)| taint.is_object()) {
        let path = Path::parse("spec.nodeTaints").index(index);
        let [key, value, effect] =
            ["key", "value", "effect"].map(|field| taint[field].as_str().unwrap_or_default());
        if !is_label_key(key) {
            report.error(
                "taint",
                path.key("key"),
                format!("\"{key}\" is not a valid taint key. {KEY_RULE}"),
            );
        }
        if !is_label_value(value) {
            report.error(
                "taint",
                path.key("value"),
                format!("\"{value}\" is not a valid taint value. {VALUE_RULE}"),
            );
        }
        if let Some(time) =
            taint["timeAdded"].as_str().filter(|time| parse_timestamp(time).is_none())
        {
            let message =
                format!("\"{time}\" is not a time such as 2027-01-15T08:00:00Z. Remove timeAdded.");
            report.error("taint", path.key("timeAdded"), message);
        }
        if taint["effect"].is_null() {
            report.error(
                "taint",
                path.key("key"),
                format!("The taint {key} needs an effect, such as NoSchedule."),
            );
        } else if !seen.insert((key, effect)) {
            report.error(
                "taint",
                path.key("key"),
                format!("The taint {key}:{effect} is listed twice. Remove one."),
            );
        } else if effect == "NoExecute" {
            let message = "NoExecute evicts Pods that do not tolerate it, and blocks CKS's health \
                 check after a reboot.";
            report.warn("no-execute", path.key("effect"), message);
        }
    }
}
