//! What `pulumi preview --json` prints.

use super::{Action, Resource, ToolPlan, side::Side};
use crate::{cks, text::group_by};
use serde::Deserialize;
use serde_json::Value;

const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const MASKED: &str = "[secret]";
const HELM_RELEASE: &str = "kubernetes:helm.sh/v3:Release";
const CLUSTER: &str = "coreweave:index/cksCluster:CksCluster";
const OUR_TYPES: &str = "kubernetes:compute.coreweave.com/";

#[derive(Deserialize)]
struct Preview {
    steps: Vec<Step>,
    #[serde(default)]
    diagnostics: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    op: String,
    urn: String,
    old_state: Option<State>,
    new_state: Option<State>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct State {
    inputs: Value,
    retain_on_delete: bool,
}

pub(super) fn read(text: &str, found: &mut ToolPlan) -> Result<Vec<Resource>, &'static str> {
    let preview: Preview =
        serde_json::from_str(text).or(Err("it is not one whole preview in JSON"))?;
    if preview.diagnostics.iter().any(|said| said["severity"] == "error") {
        return Err("the preview failed, so it is not whole");
    }
    // A replace is one step or three, as the preview was asked.
    let by_resource = group_by(&preview.steps, |step| step.urn.as_str());
    Ok(by_resource.into_iter().filter_map(|(urn, steps)| resource(urn, &steps, found)).collect())
}

/// A URN is `urn:pulumi:STACK::PROJECT::PARENT$TYPE::NAME`.
fn resource(urn: &str, steps: &[&Step], found: &mut ToolPlan) -> Option<Resource> {
    let [_, _, types, name] = urn.splitn(4, "::").collect::<Vec<_>>()[..] else { return None };
    let kind = types.rsplit('$').next()?;
    let does = |ops: &[&str]| steps.iter().any(|step| ops.contains(&step.op.as_str()));
    let replaces = does(&["replace", "create-replacement", "import-replacement"]);
    let old = steps.iter().find_map(|step| step.old_state.as_ref());
    let new = steps.iter().find_map(|step| step.new_state.as_ref());
    let is_kept = old.is_some_and(|old| old.retain_on_delete);
    let deletes = replaces || does(&["delete", "delete-replaced"]);
    let action = match (deletes, replaces || does(&["create", "update"])) {
        (false, false) => return None,
        (true, false) if is_kept => Action::Forget,
        (true, false) => Action::Delete,
        (true, true) if !is_kept => Action::Replace,
        (_, true) => Action::Write,
    };
    let address = format!("{} {name}", kind.rsplit(':').next()?);
    if kind == HELM_RELEASE && action != Action::Forget {
        found.note_helm_release(&address);
    }
    if kind == CLUSTER {
        found.note_cluster(&address, action);
    }
    let (_, own_kind) = kind.strip_prefix(OUR_TYPES)?.split_once(':')?;
    if own_kind.strip_prefix(cks::KIND)? == "Patch" {
        found.unknown.push(format!(
            "{address} is a patch, so the plan does not show the pool that results. Review the \
             change in Pooldeck's editor."
        ));
        return None;
    }
    let side = |state: &State| Side::with_stand_ins(&state.inputs, Some(UNKNOWN), MASKED);
    let is_written = [Action::Write, Action::Replace].contains(&action);
    let after = is_written.then(|| new.map_or_else(Side::unknown, side));
    let before = old.map(side).or_else(|| deletes.then(Side::unknown));
    Some(Resource { address, action, before, after })
}
