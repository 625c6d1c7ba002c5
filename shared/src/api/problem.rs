//! What a request that failed is answered with.

use crate::{
    manifest::{Remark, merge::Conflict},
    review::Impact,
};

/// An error, as in RFC 9457.
#[apply(wire!)]
#[derive(Default)]
#[serde(default)]
pub struct Problem {
    /// `urn:pooldeck:` and a name for the kind of problem.
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    pub detail: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Remark>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<Conflict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impact: Option<Impact>,
    /// With `impact`: what to send as `confirm`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirm_word: Option<String>,
}

impl Problem {
    pub fn new(
        kind: impl Into<String>,
        title: impl Into<String>,
        status: u16,
        detail: impl Into<String>,
    ) -> Self {
        Self {
            kind: kind.into(),
            title: title.into(),
            status,
            detail: detail.into(),
            ..Self::default()
        }
    }
}
