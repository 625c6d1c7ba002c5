//! CKS's rules for a pool's spec.

use super::{Report, suggestion};
use crate::{
    cks::NODES_PER_RACK,
    json::items,
    manifest::{Path, withheld::WITHHELD},
    model::{Catalog, InstanceType, SCHEDULE_KEY, Schedule, Spec},
    text::nearest,
    time::{DAY, parse_go_duration},
};
use serde_json::Value;

pub fn check(manifest: &Value, live: Option<&Value>, catalog: &Catalog, report: &mut Report) {
    let raw = &manifest["spec"];
    let spec = Spec::of(manifest);
    if let Some(live) = live {
        immutable(manifest, live, report);
    }
    if !raw.is_object() {
        return;
    }
    let hardware = catalog.get(&spec.instance_type);
    if hardware.is_none()
        && !report.is_marked("spec.instanceType")
        && !spec.instance_type.is_empty()
    {
        let likely =
            nearest(&spec.instance_type, catalog.types.iter().map(|known| known.name.as_str()));
        let message = format!(
            "{} is not in Pooldeck's catalog, so CKS decides.{}",
            spec.instance_type,
            suggestion(likely)
        );
        report.warn("unknown-instance-type", "spec.instanceType", message).replace_with(likely);
    }
    if spec.spot && hardware.is_some_and(|hardware| !hardware.offers_spot()) {
        report.error(
            "spot",
            "spec.computeClass",
            "GH200 and rack types are not offered as spot. Use default.",
        );
    }
    size(raw, &spec, hardware, report);
    bounds(raw, &spec, report);
    autoscaling(raw, &spec, hardware, live.is_none(), report);
    alternatives(raw, report);
    configuration(raw, hardware, report);
    weights(raw, report);
    prefill(raw, &spec, hardware, report);
    priority(raw, report);
    schedule(manifest, &spec, hardware, report);
}

fn schedule(manifest: &Value, spec: &Spec, hardware: Option<&InstanceType>, report: &mut Report) {
    let keys = manifest["metadata"]["annotations"].as_object().into_iter().flat_map(|it| it.keys());
    for key in
        keys.filter(|key| *key != SCHEDULE_KEY && strsim::levenshtein(key, SCHEDULE_KEY) <= 2)
    {
        let (field, message) =
            (Path::parse("metadata.annotations").key(key), suggestion(Some(SCHEDULE_KEY)));
        report
            .warn("schedule", field, format!("This is no schedule.{message}"))
            .on_key()
            .replace_with(Some(SCHEDULE_KEY));
    }
    let Some(text) = Schedule::text_in(manifest) else { return };
    let obstacle = Schedule::obstacle(spec, hardware.is_some_and(|hardware| hardware.rack));
    let fault = || Schedule::parse(text).map_or_else(Some, |schedule| schedule.fault());
    let why = obstacle.map(String::from).or_else(|| fault().filter(|_| text != WITHHELD));
    if let Some(why) = why {
        report.error("schedule", Path::parse("metadata.annotations").key(SCHEDULE_KEY), why);
    }
}

fn priority(raw: &Value, report: &mut Report) {
    let value = raw["schedulingPriority"]["value"].as_i64();
    if let Some(value) = value.filter(|value| i32::try_from(*value).is_err()) {
        let message = format!("The priority cannot be {value}. Use {} to {}.", i32::MIN, i32::MAX);
        report.error("range", "spec.schedulingPriority.value", message);
    }
}

fn weights(raw: &Value, report: &mut Report) {
    const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
    for (index, term) in items(&raw["nodeAffinity"][PREFERRED]).iter().enumerate() {
        let Some(weight) = term["weight"].as_i64().filter(|weight| !(1..=100).contains(weight))
        else {
            continue;
        };
        let field = Path::parse("spec.nodeAffinity").key(PREFERRED).index(index).key("weight");
        let message = format!("A weight goes from 1 to 100, and this is {weight}.");
        match i32::try_from(weight) {
            Ok(_) => report.warn("range", field, message),
            Err(_) => report.error("range", field, message),
        };
    }
}

/// Maps that must have exactly one of two fields.
fn alternatives(raw: &Value, report: &mut Report) {
    for (parent, first, second) in
        [("gpu", "version", "release"), ("image.kargs", "append", "overwrite")]
    {
        let Some(map) = Path::parse(parent).get(raw).filter(|map| map.is_object()) else {
            continue;
        };
        let [field, other] = [first, second].map(|key| format!("spec.{parent}.{key}"));
        let message = match (map[first].is_null(), map[second].is_null()) {
            (false, false) => {
                format!("{parent} has both {first} and {second}. Remove one of them.")
            }
            (true, true) if !report.is_marked(&field) && !report.is_marked(&other) => {
                format!("{parent} needs {first} or {second}. Set one, or remove {parent}.")
            }
            _ => continue,
        };
        report.error("one-of", field.as_str(), message).on_key();
    }
}

fn immutable(manifest: &Value, live: &Value, report: &mut Report) {
    let fields = [
        ("metadata.name", ""),
        ("metadata.namespace", ""),
        ("spec.instanceType", ""),
        ("spec.computeClass", "default"),
    ];
    for (field, default) in fields {
        let [now, was] =
            [manifest, live].map(|side| Path::parse(field).get(side).and_then(Value::as_str));
        // A cluster-scoped pool ignores a namespace, as it does under kubectl.
        let ignored = field == "metadata.namespace" && was.is_none();
        if now.unwrap_or(default) != was.unwrap_or(default) && !ignored && !report.is_marked(field)
        {
            let was = was.unwrap_or(default);
            let message =
                format!("{field} cannot be changed from {was}. Create a new pool instead.");
            report.error("immutable", field, message).replace_with(now.map(|_| was));
        }
    }
}

fn size(raw: &Value, spec: &Spec, hardware: Option<&InstanceType>, report: &mut Report) {
    for key in ["targetNodes", "targetRacks"] {
        if let Some(number) =
            raw[key].as_i64().filter(|number| !(0..=i32::MAX.into()).contains(number))
        {
            let limit = if number < 0 { "0 or more" } else { "a smaller number" };
            report.error(
                "range",
                Path::parse("spec").key(key),
                format!("{key} cannot be {number}. Use {limit}."),
            );
        }
    }
    let rack = hardware.map(|hardware| hardware.rack);
    match (&raw["targetNodes"], &raw["targetRacks"]) {
        (Value::Null, Value::Null)
            if !report.is_marked("spec.targetNodes") && !report.is_marked("spec.targetRacks") =>
        {
            report.error(
                "target",
                "spec.targetNodes",
                "Set targetNodes, or targetRacks for a rack type.",
            );
        }
        (_, Value::Null) => {}
        (Value::Null, _) if rack == Some(false) => {
            let message =
                format!("{} does not come in racks. Use targetNodes.", spec.instance_type);
            report.error("target", "spec.targetRacks", message).on_key();
        }
        (Value::Null, _) => {}
        _ => {
            _ = report
                .error("target", "spec.targetRacks", "Set targetNodes or targetRacks, not both.")
                .on_key()
        }
    }
    if let Some(nodes) =
        spec.target_nodes.filter(|nodes| rack == Some(true) && nodes % NODES_PER_RACK != 0)
    {
        let message = format!(
            "{nodes} is not a whole number of racks. Use a multiple of {NODES_PER_RACK}, or \
             targetRacks."
        );
        report.error("whole-racks", "spec.targetNodes", message);
    }
}

/// The API server looks at them only while autoscaling is on.
fn bounds(raw: &Value, spec: &Spec, report: &mut Report) {
    for key in ["minNodes", "maxNodes"] {
        let Some(number @ ..0) = raw[key].as_i64() else { continue };
        let field = Path::parse("spec").key(key);
        let message = format!("{key} cannot be {number}. Use 0 or more.");
        match spec.autoscaling {
            true => report.error("range", field, message),
            false => report.warn("range", field, message),
        };
    }
}

fn autoscaling(
    raw: &Value,
    spec: &Spec,
    hardware: Option<&InstanceType>,
    is_new: bool,
    report: &mut Report,
) {
    let min = spec.min_nodes;
    let max = spec.max_nodes;
    let target = spec.target();
    if !spec.autoscaling {
        if min > 0 || max > 0 {
            let field = if max > 0 { "spec.maxNodes" } else { "spec.minNodes" };
            report.warn(
                "autoscaling",
                field,
                "minNodes and maxNodes have no effect while autoscaling is off.",
            );
        }
        return;
    }
    let has_racks = spec.target_racks.is_some() || hardware.is_some_and(|hardware| hardware.rack);
    if !has_racks && raw["minNodes"].is_null() && !report.is_marked("spec.minNodes") {
        let message = "Autoscaling needs minNodes. Add it: 0 lets the pool give up every Node.";
        report.error("autoscaling", "spec.minNodes", message);
    }
    if has_racks {
        report.error(
            "autoscaling",
            "spec.autoscaling",
            "Rack types cannot autoscale. Turn autoscaling off.",
        );
    } else if report.is_marked("spec.maxNodes") {
        // What is no number reads as 0, which says nothing of the range.
    } else if max == 0 {
        report.error(
            "autoscaling",
            "spec.maxNodes",
            "Autoscaling needs a maxNodes of 1 or more. Set it.",
        );
    } else if min > max {
        report.error(
            "autoscaling",
            "spec.minNodes",
            format!("minNodes ({min}) is above maxNodes ({max}). Raise maxNodes."),
        );
    } else if !(min..=max).contains(&target) {
        let message = format!("{target} is outside the autoscaler's range of {min} to {max}.");
        report.warn("autoscaling", "spec.targetNodes", message);
    } else if is_new && target == 0 {
        let message = "A pool that never had a Node may not scale up from zero. Start it with targetNodes: 1.";
        report.warn("autoscaling", "spec.targetNodes", message);
    }
    if spec.prefer_idle {
        report.warn(
            "autoscaling",
            "spec.lifecycle.scaleDownStrategy",
            "The autoscaler ignores the scale-down strategy.",
        );
    }
}

fn configuration(raw: &Value, hardware: Option<&InstanceType>, report: &mut Report) {
    let image = |key: &str| raw["image"][key].as_str().filter(|value| !value.is_empty());
    let has_image = ["name", "kernel", "releaseTrain"].into_iter().any(|key| image(key).is_some())
        || !raw["image"]["kargs"].is_null();
    if let Some(version) = raw["gpu"]["version"]
        .as_str()
        .filter(|v| !v.is_empty() && !report.is_marked("spec.gpu.version"))
    {
        let is_major =
            |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        if !is_major(version) {
            let major = version
                .split('.')
                .next()
                .filter(|major| is_major(major))
                .map(|major| format!("\"{major}\""));
            let message = format!(
                "\"{version}\" is not a driver's major version. Use digits only, such as \"580\"."
            );
            report
                .error("driver-version", "spec.gpu.version", message)
                .replace_with(major.as_deref());
        } else if has_image {
            report.warn(
                "driver-ignored",
                "spec.gpu.version",
                "CKS ignores gpu.version while image is set.",
            );
        } else if hardware.is_some_and(|hardware| hardware.gpus == 0) {
            report.warn("driver-ignored", "spec.gpu.version", "This instance type has no GPU.");
        }
    }
    if has_image {
        report.warn("image", "spec.image", "Set image only on the advice of CoreWeave Support.");
    }
    if image("name").is_some() && image("kernel").is_some() {
        report.error(
            "image",
            "spec.image.kernel",
            "With image.name, kernel must be empty. Remove one of them.",
        );
    }
    if image("name").is_some() && image("releaseTrain") == Some("latest") {
        let message = "With image.name, releaseTrain must be stable.";
        report.error("image", "spec.image.releaseTrain", message).replace_with(Some("stable"));
    }
}

/// Why CKS turns prefill off for this spec.
pub fn prefill_obstacle(spec: &Spec, hardware: Option<&InstanceType>) -> Option<&'static str> {
    if hardware.is_some_and(|hardware| hardware.rack) {
        Some("Prefill does not apply to rack types.")
    } else if spec.autoscaling {
        Some("Prefill does not apply while autoscaling is on.")
    } else {
        spec.spot.then_some("Prefill does not apply to spot pools.")
    }
}

fn prefill(raw: &Value, spec: &Spec, hardware: Option<&InstanceType>, report: &mut Report) {
    let prefill = &raw["prefill"];
    if let Some(obstacle) = prefill_obstacle(spec, hardware).filter(|_| prefill["enabled"] == true)
    {
        report.warn(
            "prefill",
            "spec.prefill.enabled",
            format!("{obstacle} CKS accepts the pool and turns it off."),
        );
    }
    if let Some(timeout) = prefill["timeout"].as_str() {
        let field = "spec.prefill.timeout";
        match parse_go_duration(timeout) {
            None | Some(..0) => {
                report.error(
                    "prefill",
                    field,
                    format!("\"{timeout}\" is not a duration. Use h, m and s, such as 1h30m."),
                );
            }
            Some(seconds) if seconds > DAY => {
                report.warn(
                    "prefill",
                    field,
                    "Above 24h CKS turns prefill off, unless CoreWeave has raised your limit.",
                );
            }
            Some(_) => {}
        }
    }
    if let Some(nodes) = prefill["maxNodes"].as_i64().filter(|nodes| !(1..=4).contains(nodes)) {
        report.error(
            "prefill",
            "spec.prefill.maxNodes",
            format!("prefill.maxNodes cannot be {nodes}. Use 1 to 4."),
        );
    }
}
