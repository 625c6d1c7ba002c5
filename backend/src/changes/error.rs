//! Why a change was not planned, or not made.

use crate::{auth::AuthError, cwic::CwicError, k8s::CallError};
use pooldeck_shared::{
    manifest::{Remark, Severity, merge::Conflict, validate::server_remarks},
    review::{Code, Impact},
};
use serde_json::Value;

pub type Result<T, E = ChangeError> = std::result::Result<T, E>;

/// Its text is for the person who asked.
#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    #[error("{0}")]
    BadInput(String),
    #[error("A manifest may hold 1 MiB, and a request 4 MiB. Split it.")]
    TooLarge,
    #[error("{}", first_error(.0))]
    Invalid(Vec<Remark>),
    #[error(transparent)]
    Auth(#[from] AuthError),
    #[error("{0}")]
    Protected(String),
    #[error("{0}")]
    OverCap(String),
    /// The cluster is not in a state that allows it.
    #[error("{0}")]
    Refused(String),
    /// Something changed between our read and our write. Planning again mends it.
    #[error("Others wrote to it each time that Pooldeck tried. Nothing was written; try again.")]
    Raced,
    #[error("Someone else changed {} too. Choose which value stays.", fields(.0))]
    Conflicts(Vec<Conflict>),
    #[error("{objection}")]
    Unconfirmed { objection: String, impact: Box<Impact>, word: String },
    #[error(
        "{}. Ask whoever keeps the cluster's admission policies.",
        .0.message().trim_end_matches('.')
    )]
    Policy(#[source] CallError),
    #[error("{}. It may have been deleted.", .0.message())]
    NotFound(#[source] CallError),
    /// The API server understood, and said no.
    #[error("{}.", .0.message())]
    Rejected(#[source] CallError),
    #[error(transparent)]
    Cluster(CallError),
    #[error(transparent)]
    Cwic(#[from] CwicError),
    #[error(
        "Nothing is reading Pooldeck's standard output, so this change could not be audited and \
         was not made. Restart whatever collects its log."
    )]
    AuditBlocked,
    #[error(
        "The cluster's answer was lost, and the change may have been made. Look before trying \
         again. Pooldeck goes on checking, and adds it to the history if it was."
    )]
    OutcomeUnknown,
    #[error("The cluster shows no trace of this change, and it can no longer arrive.")]
    NeverLanded,
}

/// How an attempt ended, as the audit line has it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Done,
    Unchanged,
    Refused,
    Failed,
    Unknown,
}

impl ChangeError {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::OutcomeUnknown
            | Self::Cwic(CwicError::TimedOut { .. } | CwicError::Failed { .. }) => Outcome::Unknown,
            Self::Cluster(error) if error.code() == Some(403) => Outcome::Refused,
            Self::Cluster(_) | Self::Cwic(_) | Self::AuditBlocked | Self::NeverLanded => {
                Outcome::Failed
            }
            Self::BadInput(_)
            | Self::TooLarge
            | Self::Invalid(_)
            | Self::Auth(_)
            | Self::Protected(_)
            | Self::OverCap(_)
            | Self::Refused(_)
            | Self::Raced
            | Self::Conflicts(_)
            | Self::Unconfirmed { .. }
            | Self::Policy(_)
            | Self::NotFound(_)
            | Self::Rejected(_) => Outcome::Refused,
        }
    }

    /// Whether the same change may succeed later, though nobody does anything about it.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Cluster(cause) | Self::Auth(AuthError::Cluster(cause)) => {
                cause.is_outage() || cause.is_throttled()
            }
            Self::Unconfirmed { impact, .. } => {
                impact.effects.iter().any(|it| it.code == Code::UnknownPods)
            }
            // The cluster has changed since the change was chosen.
            Self::Raced | Self::Refused(_) | Self::NotFound(_) | Self::Conflicts(_) => true,
            _ => false,
        }
    }

    /// For a write of the manifest `text`: puts the API server's objections at their fields.
    pub(super) fn of_manifest(error: CallError, text: &str) -> Self {
        let CallError::Status { code: 400 | 422, status, .. } = &error else { return error.into() };
        let mut objections = unknown_fields(error.message());
        if objections.is_empty() {
            let causes = status["details"]["causes"].as_array().into_iter().flatten();
            objections.extend(causes.filter_map(refused_field));
        }
        if !objections.is_empty() {
            Self::Invalid(server_remarks(text, objections))
        } else if error.is_policy_denial() {
            Self::Policy(error)
        } else {
            Self::Invalid(server_remarks(text, vec![(String::new(), error.message().into())]))
        }
    }
}

/// Strict validation quotes the whole object first, and names the fields at the end.
fn unknown_fields(message: &str) -> Vec<(String, String)> {
    let Some((_, complaints)) = message.rsplit_once("strict decoding error") else {
        return Vec::new();
    };
    let quoted = complaints.split("unknown field \"").skip(1);
    let fields = quoted.filter_map(|rest| rest.split('"').next());
    fields.map(|field| (field.into(), format!("The cluster has no field {field}."))).collect()
}

fn refused_field(cause: &Value) -> Option<(String, String)> {
    let message = format!("The cluster refused this: {}", cause["message"].as_str()?);
    Some((cause["field"].as_str()?.into(), message))
}

fn first_error(remarks: &[Remark]) -> String {
    let first = remarks.iter().find(|remark| remark.severity == Severity::Error);
    first
        .map(|remark| format!("Line {}: {}", remark.place.line, remark.message))
        .unwrap_or_default()
}

fn fields(conflicts: &[Conflict]) -> String {
    let fields: Vec<&str> = conflicts.iter().map(|conflict| conflict.field.as_str()).collect();
    fields.join(", ")
}

impl From<Box<Remark>> for ChangeError {
    fn from(remark: Box<Remark>) -> Self {
        if remark.code == "too-large" { Self::TooLarge } else { Self::Invalid(vec![*remark]) }
    }
}

impl From<CallError> for ChangeError {
    fn from(error: CallError) -> Self {
        if error.is_policy_denial() {
            Self::Policy(error)
        } else if error.is_not_found() {
            Self::NotFound(error)
        } else if error.is_conflict() {
            Self::Raced
        } else if matches!(error.code(), Some(400 | 409 | 422)) {
            Self::Rejected(error)
        } else {
            Self::Cluster(error)
        }
    }
}
