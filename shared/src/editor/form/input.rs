//! The form's inputs, and the field that each stands for.

use crate::manifest::Path;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum List {
    Labels,
    Annotations,
    Taints,
}

impl List {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Labels => "label",
            Self::Annotations => "annotation",
            Self::Taints => "taint",
        }
    }

    pub(super) fn path(self) -> Path {
        Path::parse(match self {
            Self::Labels => "spec.nodeLabels",
            Self::Annotations => "spec.nodeAnnotations",
            Self::Taints => "spec.nodeTaints",
        })
    }

    /// In the text's order. Taints have none.
    pub(super) fn keys(self, manifest: &Value) -> Vec<String> {
        let map = self.path().get(manifest).and_then(Value::as_object);
        map.map(|map| map.keys().cloned().collect()).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    Name,
    ComputeClass,
    InstanceType,
    TargetNodes,
    TargetRacks,
    Autoscaling,
    MinNodes,
    MaxNodes,
    ScaleDown,
    KeepUnhealthy,
    Driver,
    DriverRelease,
    UpdateStrategy,
    ImageName,
    Kernel,
    ReleaseTrain,
    Prefill,
    PrefillTimeout,
    PrefillNodes,
    Priority,
    Schedule,
    /// These three are of a row, by its position.
    Key(List, usize),
    Value(List, usize),
    Effect(usize),
}

impl Input {
    /// `None` for a label or an annotation that is not there.
    pub(super) fn path(self, manifest: &Value) -> Option<Path> {
        let of_taint = |index, field| Some(List::Taints.path().index(index).key(field));
        let field = match self {
            Self::Name => "metadata.name",
            Self::ComputeClass => "spec.computeClass",
            Self::InstanceType => "spec.instanceType",
            Self::TargetNodes => "spec.targetNodes",
            Self::TargetRacks => "spec.targetRacks",
            Self::Autoscaling => "spec.autoscaling",
            Self::MinNodes => "spec.minNodes",
            Self::MaxNodes => "spec.maxNodes",
            Self::ScaleDown => "spec.lifecycle.scaleDownStrategy",
            Self::KeepUnhealthy => "spec.lifecycle.disableUnhealthyNodeEviction",
            Self::Driver => "spec.gpu.version",
            Self::DriverRelease => "spec.gpu.release",
            Self::UpdateStrategy => "spec.nodeConfigurationUpdateStrategy.type",
            Self::ImageName => "spec.image.name",
            Self::Kernel => "spec.image.kernel",
            Self::ReleaseTrain => "spec.image.releaseTrain",
            Self::Prefill => "spec.prefill.enabled",
            Self::PrefillTimeout => "spec.prefill.timeout",
            Self::PrefillNodes => "spec.prefill.maxNodes",
            Self::Priority => "spec.schedulingPriority.value",
            Self::Schedule => "metadata.annotations[pooldeck.dev/schedule]",
            Self::Key(List::Taints, index) => return of_taint(index, "key"),
            Self::Value(List::Taints, index) => return of_taint(index, "value"),
            Self::Effect(index) => return of_taint(index, "effect"),
            Self::Key(list, index) | Self::Value(list, index) => {
                return Some(list.path().key(list.keys(manifest).get(index)?));
            }
        };
        Some(Path::parse(field))
    }

    /// Null where the manifest has none.
    pub(super) fn value_in(self, manifest: &Value) -> &Value {
        self.path(manifest).and_then(|path| path.get(manifest)).unwrap_or(&Value::Null)
    }

    pub fn is_number(self) -> bool {
        use Input::*;
        matches!(self, TargetNodes | TargetRacks | MinNodes | MaxNodes | PrefillNodes | Priority)
    }

    /// Empty means the empty text, and not that the field is absent.
    fn is_always_text(self) -> bool {
        matches!(
            self,
            Self::Name | Self::Key(..) | Self::Value(List::Labels | List::Annotations, _)
        )
    }

    /// The target's line stays when it is empty, because its key says what the pool is counted in.
    pub(super) fn is_optional(self) -> bool {
        !self.is_always_text() && !matches!(self, Self::TargetNodes | Self::TargetRacks)
    }

    /// The value that shows as `text` again. What is no number stays text, and so is an error.
    pub(super) fn value_of(self, text: &str) -> Value {
        if text.is_empty() && !self.is_always_text() {
            return Value::Null;
        }
        let typed = match self {
            Self::Prefill => text.parse::<bool>().ok().map(Value::from),
            _ if self.is_number() => whole_number(text).map(Value::from),
            _ => None,
        };
        typed.unwrap_or_else(|| text.into())
    }
}

/// Not `010` or `+1`: the form would then show something else than was typed.
pub(super) fn whole_number(text: &str) -> Option<i64> {
    text.parse().ok().filter(|number: &i64| number.to_string() == text)
}
