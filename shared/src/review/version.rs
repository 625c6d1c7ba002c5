//! A pool as it is before an edit, or after it.

use crate::{cks, model::Spec};
use serde_json::Value;

/// One side of an edit.
pub struct Version<'a> {
    pub manifest: &'a Value,
    pub spec: Spec,
}

impl<'a> Version<'a> {
    pub fn of(manifest: &'a Value) -> Self {
        Self { manifest, spec: Spec::of(manifest) }
    }

    /// A field of the spec as it is written, for what `Spec` leaves out.
    pub fn field(&self, name: &str) -> &'a Value {
        &self.manifest["spec"][name]
    }
}

/// Whether the edit can take `scale-down-disabled: "true"` off a Node.
pub fn loses_protection(old: &Version, new: &Version) -> bool {
    annotation(old) != annotation(new) && !disables_scale_down(new)
}

pub(super) fn annotation<'a>(version: &Version<'a>) -> Option<&'a str> {
    version.field("nodeAnnotations")[cks::SCALE_DOWN_DISABLED].as_str()
}

pub(super) fn disables_scale_down(version: &Version) -> bool {
    annotation(version) == Some("true")
}
