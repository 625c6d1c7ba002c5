//! The form's actions that change several fields of a pool's size at once.

use super::{Input, sheet::Sheet};
use crate::{cks::NODES_PER_RACK, manifest::Path, model::Spec};
use serde_json::Value;

/// The API server refuses autoscaling without a range. The one that is made up starts at the
/// pool's size, so that no Node goes, and leaves room for a quarter more.
pub fn start_autoscaling(sheet: &mut Sheet, base: &Value) {
    let spec = Spec::of(&sheet.manifest);
    let before = Spec::of(base);
    sheet.set(Input::Autoscaling, true.into());
    if spec.max_nodes > 0 {
        if Input::MinNodes.value_in(&sheet.manifest).is_null() {
            sheet.set(Input::MinNodes, spec.target().min(spec.max_nodes).into());
        }
        return;
    }
    if before.autoscaling && before.max_nodes > 0 {
        return restore_range(sheet, base);
    }
    let has_target = spec.target_nodes.or(spec.target_racks).is_some();
    let size = if has_target { spec.target() } else { before.target() };
    let least = if spec.min_nodes > 0 { spec.min_nodes } else { size };
    let top = size.max(least);
    sheet.set(Input::MinNodes, least.into());
    sheet.set(Input::MaxNodes, top.saturating_add((top / 4).max(1)).into());
}

pub fn stop_autoscaling(sheet: &mut Sheet, base: &Value) {
    let was_on = Spec::of(base).autoscaling;
    restore_range(sheet, if was_on { &Value::Null } else { base });
    sheet.tick(Input::Autoscaling, false, base);
}

fn restore_range(sheet: &mut Sheet, from: &Value) {
    for input in [Input::MinNodes, Input::MaxNodes] {
        sheet.set(input, input.value_in(from).clone());
    }
}

pub fn count_in(sheet: &mut Sheet, in_racks: bool) {
    let nodes = Spec::of(&sheet.manifest).target();
    let (from, to, target) = if in_racks {
        ("targetNodes", "targetRacks", (nodes + NODES_PER_RACK - 1) / NODES_PER_RACK)
    } else {
        ("targetRacks", "targetNodes", nodes)
    };
    let spec = Path::parse("spec");
    let has_target = [from, to].iter().any(|key| sheet.manifest["spec"][key].is_i64());
    if sheet.manifest["spec"].get(to).is_some() {
        sheet.put(&spec.key(from), Value::Null);
        sheet.tidy(&spec.key(from));
    } else {
        sheet.rename(&spec, from, to);
    }
    // Any value makes the line. A target that was empty then stays so, and does not become 0.
    sheet.put(&spec.key(to), target.into());
    if !has_target {
        sheet.put(&spec.key(to), Value::Null);
    }
}
