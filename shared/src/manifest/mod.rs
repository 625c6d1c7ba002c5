//! Manifests as documents: reading, writing, editing, validating and merging them.
//!
//! A manifest stays a JSON value throughout, so fields that Pooldeck does not know survive.

mod apply;
pub mod assist;
mod clean;
mod comments;
mod decode;
mod diff;
mod documented;
mod edit;
mod edit_json;
pub mod merge;
mod owners;
mod path;
mod read;
mod remark;
mod scalar;
pub mod schema;
mod slips;
mod tree;
pub mod validate;
pub mod withheld;
mod write;

pub(crate) use apply::was_changed_in_cluster;
pub use apply::{Synced, note_applied, synced};
pub use clean::{clean, duplicate, pools_in, starter, without_nulls};
pub(crate) use comments::comments;
pub use decode::decode;
pub(crate) use decode::decode_any_size;
pub(crate) use diff::{change_in_words, differences, patch_of_file};
pub use diff::{changed_fields, unified_diff};
pub use edit::reshape;
pub(crate) use edit::reshape_part;
pub use owners::{spec_owners, taken_over};
pub(crate) use owners::{writer_of, written_at};
pub use path::Path;
pub(crate) use read::SEVERAL_DOCUMENTS;
pub use read::{MAX_BYTES, read, read_one, value_of};
pub use remark::{Fix, Place, Remark, Severity, has_errors};
pub use slips::refuse_bare_keys;
pub use tree::{Leaf, Tree};
pub use write::write;
