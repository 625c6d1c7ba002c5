//! The files that people keep their pools in: checking them, finding the pools in them, and editing
//! them.

mod check;
mod definition;
mod definitions;
mod edit;
mod file;
mod in_git;
mod kustomize;
mod locate;
pub mod proposal;
mod removal;
mod rendering;
pub mod report;
mod tool_plan;

pub use check::{Checked, Located, check};
pub use definition::Definition;
pub use definitions::{Pair, Unplannable, definitions, pair_up};
pub use edit::{FileChange, PoolChange, edit_file};
pub use file::{MOST_BYTES_TO_SIFT, Origin, SourceFile, has_manifest_name};
pub use in_git::{InGit, pool_in_git};
pub use locate::{NotProposable, edit_repository};
pub use tool_plan::{PULUMI_PROJECTS, Program, Tool, ToolPlan, ToolStep, unplanned_program};
