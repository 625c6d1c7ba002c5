//! What a Pod asks of its Node's labels.

use super::{Requirement, Test};
use crate::json::items;
use serde_json::Value;
use std::sync::Arc;

/// A Pod's `nodeSelector` and required Node affinity, as far as they concern labels.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Needs {
    /// It may need any label.
    #[default]
    Unknown,
    Known(Terms),
}

/// Alternatives: a Node has to meet every requirement of at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Terms(Arc<[Vec<Requirement>]>);

impl Needs {
    /// Reads a Pod's `spec`, or that of a DaemonSet's template.
    ///
    /// The DaemonSet controller replaces the template's affinity with the name of the Pod's Node.
    /// So what a DaemonSet's Pod needs is its own needs [`and`](Self::and) its template's.
    pub fn of(pod_spec: &Value) -> Self {
        read_terms(pod_spec).map_or(Self::Unknown, |terms| Self::Known(Terms(terms.into())))
    }

    /// The needs of a Pod that has to satisfy both.
    pub fn and(self, other: Self) -> Self {
        let (Self::Known(first), Self::Known(second)) = (self, other) else {
            return Self::Unknown;
        };
        let mut terms = Vec::new();
        for left in first.0.iter() {
            for right in second.0.iter() {
                terms.push([left.as_slice(), right.as_slice()].concat());
            }
        }
        Self::Known(Terms(terms.into()))
    }
}

impl Terms {
    pub(super) fn mention(&self, key: &str) -> bool {
        self.0.iter().flatten().any(|requirement| requirement.key == key)
    }

    pub(super) fn are_met<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().any(|term| term.iter().all(|requirement| requirement.is_met(&label)))
    }
}

/// `None` if any part cannot be read.
fn read_terms(pod_spec: &Value) -> Option<Vec<Vec<Requirement>>> {
    pod_spec.as_object()?;
    let mut selector = Vec::new();
    for (key, value) in pod_spec["nodeSelector"].as_object().into_iter().flatten() {
        let test = Test::In(vec![value.as_str()?.into()]);
        selector.push(Requirement { key: key.clone(), test });
    }

    let affinity = &pod_spec["affinity"]["nodeAffinity"];
    let required = &affinity["requiredDuringSchedulingIgnoredDuringExecution"];
    let mut terms = Vec::new();
    for term in items(&required["nodeSelectorTerms"]) {
        // A term without expressions picks Nodes by name, or none at all. As an alternative that
        // every Node meets, it would hide what the other terms ask.
        let expressions = items(&term["matchExpressions"]);
        if expressions.is_empty() {
            continue;
        }
        let mut requirements = selector.clone();
        for expression in expressions {
            requirements.push(Requirement::of(expression)?);
        }
        terms.push(requirements);
    }
    // An alternative that also names Nodes may not be open to this Pod's Node, so none can be
    // counted on to stand in for another.
    let names_nodes = |term: &Value| !items(&term["matchFields"]).is_empty();
    if items(&required["nodeSelectorTerms"]).iter().any(names_nodes) && terms.len() > 1 {
        return Some(vec![terms.concat()]);
    }
    if terms.is_empty() {
        terms.push(selector);
    }
    Some(terms)
}
