//! Changes that go to a repository, as pull requests.

use super::{Edit, PlanAction};
use crate::{review::Impact, time::Seconds};
use serde_json::Value;

/// `base`, `yaml` and `uid` are as for the write of the same change.
#[apply(wire!)]
#[derive(Default)]
#[serde(default)]
pub struct ProposalRequest {
    pub action: PlanAction,
    pub base: String,
    pub yaml: String,
    pub uid: String,
    pub reason: Option<String>,
    /// Only say what would change in the repository.
    pub dry_run: bool,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Proposed {
    /// The heading of the pull request's review.
    pub verdict: String,
    /// What a sync of the whole file would do after the merge.
    pub impact: Impact,
    /// The paths of the files that change.
    pub files: Vec<String>,
    /// For `git apply`. Empty for a user from whom free text is withheld.
    pub patch: String,
    /// Absent after a dry run, unless the same change is proposed already.
    pub request: Option<PullRequest>,
    /// The request was open before this call.
    pub was_open: bool,
}

#[apply(wire!)]
#[derive(Default)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub state: RequestState,
    pub opened_at: Option<Seconds>,
    /// It is open, and the pool or its work has changed since its review was made.
    pub outdated: bool,
}

#[apply(wire!)]
#[derive(Copy, Default)]
pub enum RequestState {
    #[default]
    Open,
    /// Merged, and the pool is not as it says: not yet, or no longer.
    Merged,
    /// Merged, and the pool is as it says.
    Arrived,
    Closed,
}

#[apply(wire!)]
#[derive(Default)]
pub struct PullRequests {
    /// Open ones first, and then the newest.
    pub requests: Vec<PullRequest>,
    /// Absent if the pool is as its file says, or no file defines it.
    pub drift: Option<Drift>,
    /// Why the pool could not be compared with its file.
    pub drift_unknown: Option<String>,
}

/// Where the pool's spec is not what its file in Git says. The next sync sets it to the file's.
#[apply(wire!)]
pub struct Drift {
    pub file: String,
    pub fields: Vec<DriftedField>,
    /// Proposed, it gives the file the cluster's values.
    pub edit: Edit,
    /// A merged request whose change the cluster lacks, and which `edit` would take back.
    pub takes_back: Option<u64>,
    /// Absent if the sync could not be reviewed.
    pub next_sync: Option<NextSync>,
}

/// The review of a sync of the pool's file as it is.
#[apply(wire!)]
pub struct NextSync {
    /// As `plan` would head it.
    pub verdict: String,
    /// What is unknown counts.
    pub can_end_work: bool,
    /// The runs that it can end, as far as the user may see them.
    pub at_stake: Vec<String>,
}

/// `null` is for a field that is not set.
#[apply(wire!)]
pub struct DriftedField {
    pub field: String,
    pub in_git: Value,
    pub in_cluster: Value,
}

/// A pool that does not exist yet.
#[apply(wire!)]
pub struct ProposedPool {
    pub name: String,
    pub request: PullRequest,
}
