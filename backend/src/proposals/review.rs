//! Reviews a proposal as it will be applied: the pool's whole file against the live pool, by the
//! call that `pooldeck plan` makes.

use super::{ProposalError, Proposals, Result, source::RepositoryEdit};
use crate::{auth::Actor, changes::ChangeError};
use pooldeck_shared::{
    api::PoolSync,
    manifest::{Severity, clean},
    repository::{
        InGit, PoolChange,
        proposal::{self, Sides},
        report::{Entry, Report},
    },
    review::Code,
};
use serde_json::{Value, json};

impl Proposals {
    /// A report of one pool. `live` is `Null` for a new one.
    pub(super) async fn review(
        &self,
        reader: &Actor,
        change: &PoolChange,
        edit: &RepositoryEdit,
        live: &Value,
    ) -> Result<Report> {
        let (git, file) = (edit.pool.as_ref(), &edit.changes[0].path);
        let mut report = self.review_merge(reader, change, git, file, live).await?;
        let Some(git) = git else { return Ok(report) };
        let adopted = Sides::of(git, live, reader.visibility.hides_pods()).adopted_by(change);
        if adopted.is_empty() || change.after.is_null() {
            return Ok(report);
        }
        let mut impact = report.pools[0].plan.impact.clone().with_adoption(adopted);
        // While other drift remains, a sync still comes, and the review is of that one.
        if !impact.has(Code::Drift) {
            let unmerged = self.review_next_sync(reader, git, live).await.ok();
            report.prevented = unmerged.map(|mut report| report.pools.remove(0).plan.impact);
        }
        if let Some(sync) = &report.prevented {
            impact = impact.with_prevented(sync);
        }
        report.pools[0].plan.impact = impact;
        Ok(report)
    }

    /// Of the file as it is. Nobody has asked for that change, so it gets no dry run.
    pub(super) async fn review_next_sync(
        &self,
        reader: &Actor,
        git: &InGit,
        live: &Value,
    ) -> Result<Report> {
        let nothing = proposal::change_of(&json!({}), &git.manifest);
        self.review_merge(&reader.as_viewer(), &nothing, Some(git), &git.file, live).await
    }

    /// The sync that follows a merge of the change into `file`.
    pub(super) async fn review_merge(
        &self,
        reader: &Actor,
        change: &PoolChange,
        git: Option<&InGit>,
        file: &str,
        live: &Value,
    ) -> Result<Report> {
        let mut sync = PoolSync::default();
        match git {
            Some(git) => {
                sync.base = Some(git.manifest.to_string());
                sync.yaml = change.made_in(&git.manifest).map(|after| after.to_string());
            }
            None => {
                let mut manifest = change.after.clone();
                manifest["metadata"]["namespace"] = change.namespace.clone().into();
                sync.yaml = Some(clean(&manifest).to_string());
            }
        }
        let plan = self.engine.review_sync(reader, &sync).await;
        let mut plan = plan.map_err(|error| refusal_of_file(error, file, reader))?;

        // The forge shows the difference, and the limits on direct writes do not hold there.
        plan.diff.clear();
        let mut impact = plan.impact;
        (impact.refusal, impact.denial, impact.needs_reason, impact.room) = Default::default();
        if reader.protects(&change.name) && impact.harms() {
            impact = impact.with_protection(&change.name);
        }
        if let Some(git) = git.filter(|_| sync.yaml.is_some()) {
            let drift = Sides::of(git, live, reader.visibility.hides_pods()).changes_beside(change);
            impact = impact.with_drift(drift).with_unrendered(git.unknown.clone());
        }
        plan.impact = impact.without_direct_effects();
        let mut report = Report::new(reader.cluster.name(), self.clock.now());
        report.pools.push(Entry::new(plan, file, Vec::new()));
        Ok(report)
    }
}

/// The findings are of the file, so they must not be marked in the text that the user typed.
fn refusal_of_file(error: ChangeError, file: &str, reader: &Actor) -> ProposalError {
    let ChangeError::Invalid(remarks) = error else { return error.into() };
    let errors = remarks.iter().filter(|remark| remark.severity == Severity::Error);
    // A message can quote the file's free text.
    let errors = errors.filter(|_| !reader.visibility.hides_pods());
    let causes: String = errors.map(|remark| format!(" {}", remark.message)).collect();
    ProposalError::Refused(format!(
        "The cluster would refuse {file} with this change, so it would never arrive.{causes} Mend \
         the file first."
    ))
}
