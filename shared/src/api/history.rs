//! The changes that were made to pools.

pub use crate::record::Change;

#[apply(wire!)]
pub struct History {
    /// Newest first.
    pub changes: Vec<Change>,
    /// Why changes may be missing from the list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// For a page: the `before` that gives the older changes, if there may be any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}
