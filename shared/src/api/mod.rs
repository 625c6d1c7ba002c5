//! The bodies of the HTTP API that belong to no single rule.

mod fleet;
mod frame;
mod history;
pub mod links;
mod nodes;
mod pools;
mod problem;
mod proposals;
mod reads;
mod rows;
mod sign_in;
mod sources;
mod splices;
mod tasks;
pub mod ticket;
mod tokens;

pub use fleet::{FleetFrame, FleetMatch, FleetMatches, FleetPool, FleetPools};
pub use frame::{Frame, HEARTBEAT};
pub use history::{Change, History};
pub use nodes::{
    CwicAnswer, CwicRequest, NodeActionAnswer, NodeActionRequest, NodeResult, Obstacle, SetAside,
};
pub use pools::{
    Deleted, Deletion, Edit, NewPool, Plan, PlanAction, PlannedPool, Plans, PoolFile, PoolSync,
    Written,
};
pub use problem::Problem;
pub use proposals::{
    Drift, DriftedField, NextSync, ProposalRequest, Proposed, ProposedPool, PullRequest,
    PullRequests, RequestState,
};
pub use reads::{
    ClusterInfo, Diagnosis, Document, Manifest, NodeList, Notice, PoolList, RunList, Session,
};
pub use rows::*;
pub use sign_in::{PAGE_USER_HEADER, PAGE_USER_PARAMETER, SIGN_IN_FAILURE_META, SignInFailure};
pub use sources::{Source, Sources, Trouble, TroubleKind};
pub use splices::{Splice, splices};
pub use tasks::{Donors, Followed, TaskAnswer, TaskDecision, TaskList, TaskPause, TaskRequest};
pub use tokens::{MadeToken, Token, TokenList, TokenRequest, TokenScope};

/// The body of a write that has nothing else to say.
#[apply(wire!)]
#[derive(Default)]
#[serde(default)]
pub struct DryRun {
    /// Only check.
    pub dry_run: bool,
}
