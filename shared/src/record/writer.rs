//! Who changed a pool, by the name of their field manager.

use crate::{
    manifest::Path,
    model::manager::{OWN_WRITER, is_tool, tool_that_writes_as},
    text::printable,
};
use serde_json::Value;

pub const AUTOSCALER: &str = "The autoscaler";
pub const SOMEONE: &str = "Someone";
pub const TARGET: &str = "spec.targetNodes";

pub fn name_of(writer: Option<&str>) -> String {
    match writer {
        Some(writer) => tool_that_writes_as(writer).map_or_else(|| printable(writer), Into::into),
        None => SOMEONE.into(),
    }
}

/// CoreWeave does not say what its autoscaler calls itself, so one that we do not know is taken
/// for it if all it does is move an autoscaled pool's target.
pub fn is_autoscalers(writer: Option<&str>, fields: &[Path], after: &Value) -> bool {
    let is_target = matches!(fields, [only] if only.to_string() == TARGET);
    let is_other = |writer: &str| is_known_writer(writer) || tool_that_writes_as(writer).is_some();
    is_target && after["spec"]["autoscaling"] == true && !writer.is_some_and(is_other)
}

/// Any other field manager is free text.
pub fn is_known_writer(name: &str) -> bool {
    let of_kubectl = ["", "-edit", "-patch", "-label", "-create", "-replace", "-client-side-apply"];
    name.strip_prefix("kubectl").is_some_and(|rest| of_kubectl.contains(&rest))
        || [OWN_WRITER, AUTOSCALER, SOMEONE].contains(&name)
        || is_tool(name)
}
