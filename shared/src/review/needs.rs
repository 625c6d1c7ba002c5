//! What a Pod asks of its Node's labels.

use crate::model::{Requirement, Terms};
use serde_json::Value;
use std::sync::Arc;

/// A Pod's `nodeSelector` and required Node affinity, as far as they concern labels.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Needs {
    /// It may need any label.
    #[default]
    Unknown,
    Known(Arc<Terms>),
}

impl Needs {
    /// Reads a Pod's `spec`, or that of a DaemonSet's template.
    ///
    /// The DaemonSet controller replaces the template's affinity with the name of the Pod's Node.
    /// So what a DaemonSet's Pod needs is its own needs [`and`](Self::and) its template's.
    pub fn of(pod_spec: &Value) -> Self {
        let read = || {
            let pairs = pod_spec.as_object()?.get("nodeSelector").and_then(Value::as_object);
            let equal =
                |(key, value): (&String, &Value)| Some(Requirement::equal(key, value.as_str()?));
            let selector = pairs.into_iter().flatten().map(equal).collect::<Option<_>>()?;
            Terms::of(selector, &pod_spec["affinity"])
        };
        read().map_or(Self::Unknown, |terms| Self::Known(terms.by_labels().into()))
    }

    pub fn may_mention(&self, key: &str) -> bool {
        match self {
            Self::Unknown => true,
            Self::Known(terms) => terms.mention(key),
        }
    }

    /// The needs of a Pod that has to satisfy both.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Known(first), Self::Known(second)) => Self::Known(first.and(&second).into()),
            _ => Self::Unknown,
        }
    }
}
