//! A write as admission shows it, and the answer to it.

use crate::{
    auth::Requester,
    changes::{Action, Note},
    cluster::Cluster,
    digest::digest,
    k8s::{REVIEW_GRACE, REVIEW_MANAGER},
};
use pooldeck_shared::{
    manifest::{Path, clean},
    model::{Pool, SCHEDULE_KEY, Schedule},
};
use serde::Deserialize;
use serde_json::{Value, json};

/// Kubernetes' `AdmissionRequest`. Its `name` is left out, since a delete of all pools has none.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub uid: String,
    operation: String,
    #[serde(default)]
    sub_resource: String,
    pub user_info: Requester,
    #[serde(default)]
    pub object: Value,
    #[serde(default)]
    old_object: Value,
    #[serde(default)]
    pub dry_run: bool,
    #[serde(default)]
    options: Value,
}

pub struct Write {
    pub pool: Pool,
    /// The whole object; `Null` for a create.
    pub live: Value,
    /// A manifest; `Null` for a delete.
    pub after: Value,
}

impl Request {
    pub fn pool_name(&self) -> &str {
        let object = if self.object.is_null() { &self.old_object } else { &self.object };
        object["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn is_of_a_review(&self) -> bool {
        self.dry_run
            && (self.options["fieldManager"] == REVIEW_MANAGER
                || self.options["gracePeriodSeconds"] == REVIEW_GRACE)
    }

    /// For a Scale, whether it asks for fewer Nodes.
    pub fn scales_down(&self) -> bool {
        replicas(&self.object) < replicas(&self.old_object)
    }

    /// `None` for a Scale whose pool cannot be read.
    pub async fn write(&self, cluster: &Cluster) -> Option<Write> {
        let (mut live, mut after) = (self.old_object.clone(), clean(&self.object));
        if self.sub_resource == "scale" {
            let namespace = live["metadata"]["namespace"].as_str();
            live = cluster.fresh_pool(namespace, self.pool_name()).await.ok()??;
            after = clean(&live);
            after["spec"]["targetNodes"] = replicas(&self.object).into();
        }
        Some(Write {
            pool: Pool::of(if live.is_null() { &self.object } else { &live }),
            live,
            after,
        })
    }

    /// For the audit line.
    pub fn note(&self, cluster: &Cluster, write: &Write) -> Note {
        let action = match (&write.live, &write.after) {
            (_, Value::Null) => Action::Delete,
            (Value::Null, _) => Action::Create,
            _ => Action::Edit,
        };
        let request = format!("admission {} nodepools/{}", self.operation, self.sub_resource);
        let mut note = Note {
            user: Some(self.user_info.username.clone()),
            cluster: Some(cluster.name().into()),
            request: request.trim_end_matches('/').into(),
            action: Some(action),
            ..Note::default()
        };
        note.describe_manifests(&clean(&write.live), &write.after);
        note
    }
}

/// A Scale omits zero.
fn replicas(scale: &Value) -> i64 {
    scale["spec"]["replicas"].as_i64().unwrap_or(0)
}

/// What the guard judges of a manifest: its spec, with its schedule as if that were a field. For a
/// delete it is `Null`.
pub fn judged_part(manifest: &Value) -> Value {
    let mut spec = clean(manifest)["spec"].take();
    if let Some(text) = Schedule::text_in(manifest) {
        spec[SCHEDULE_KEY] = text.into();
    }
    spec
}

/// `manifest` as it is once that part of it is `judged`.
pub fn with_judged_part(mut manifest: Value, judged: &Value) -> Value {
    manifest["spec"] = judged.clone();
    let schedule = manifest["spec"].as_object_mut().and_then(|spec| spec.remove(SCHEDULE_KEY));
    Path::parse("metadata.annotations").key(SCHEDULE_KEY).set(&mut manifest, schedule);
    manifest
}

/// The same for all writes that give this pool this spec. For a delete that is `Null`.
pub fn result_of(uid: &str, spec: &Value) -> String {
    let mut both = json!([uid, spec]);
    both.sort_all_objects();
    digest(&both.to_string())
}

pub enum Answer {
    /// With its warnings.
    Passed(Vec<String>),
    /// With its warnings, and who released it and why.
    Released(Vec<String>, String),
    Refused(String),
}

impl Answer {
    pub const SILENT: Self = Self::Passed(Vec::new());
    /// Each is counted from 0, or Prometheus would miss its first.
    pub const OUTCOMES: [&str; 4] = ["passed", "warned", "released", "refused"];

    /// As the metric has it.
    pub fn outcome(&self) -> &'static str {
        match self {
            Self::Passed(warnings) if warnings.is_empty() => "passed",
            Self::Passed(_) => "warned",
            Self::Released(..) => "released",
            Self::Refused(_) => "refused",
        }
    }

    /// Kubernetes' `AdmissionReview`.
    pub fn into_review(self, uid: &str) -> Value {
        let response = match self {
            Self::Passed(warnings) | Self::Released(warnings, _) => {
                json!({ "uid": uid, "allowed": true, "warnings": warnings })
            }
            Self::Refused(message) => {
                let status = json!({ "code": 403, "reason": "Forbidden", "message": message });
                json!({ "uid": uid, "allowed": false, "status": status })
            }
        };
        json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response })
    }
}
