//! Where a pool has drifted from its file, and what the next sync makes of that.

use super::{ProposalError, Proposals, Result, marks::Note, source::Source};
use crate::{auth::Actor, digest::digest, forge::Request};
use pooldeck_shared::{
    api::{Drift, NextSync, RequestState},
    repository::{InGit, proposal::Sides},
    time::Seconds,
};
use serde_json::Value;

/// A review reads the pool's Pods afresh, and every open page asks again and again.
const REVIEW_LIFETIME: Seconds = 30;

impl Proposals {
    /// `requests` are the pool's, newest first.
    pub(super) async fn drift(
        &self,
        actor: &Actor,
        source: &Source,
        live: &Value,
        requests: &[&Request],
    ) -> Result<Option<Drift>> {
        let Some(git) = source.pool(live).await? else { return Ok(None) };
        let sides = Sides::of(&git, live, actor.visibility.hides_pods());
        let Some(mut drift) = sides.drift() else { return Ok(None) };
        let is_awaited = |request: &&&Request| {
            request.state == RequestState::Merged
                && Note::of(&request.body).wish.is_some_and(|wish| sides.awaits(&wish))
        };
        drift.takes_back = requests.iter().find(is_awaited).map(|request| request.number);
        drift.next_sync = self.next_sync(actor, &git, live).await.ok();
        Ok(Some(drift))
    }

    async fn next_sync(&self, actor: &Actor, git: &InGit, live: &Value) -> Result<NextSync> {
        let review = async {
            let report = self.review_next_sync(actor, git, live).await?;
            let impact = &report.pools[0].plan.impact;
            let sync = NextSync {
                verdict: report.verdict(str::to_owned),
                can_end_work: !impact.spares_all_work(),
                at_stake: impact.work_at_stake(),
            };
            Ok::<_, ProposalError>((sync, REVIEW_LIFETIME))
        };
        // Only those who see the same share a review.
        let (cluster, visibility) = (actor.cluster.name(), &actor.visibility);
        let (uid, spec) = (&live["metadata"]["uid"], &live["spec"]);
        let key = digest(&format!("{cluster} {uid} {spec} {git:?} {visibility:?}"));
        self.next_syncs.get(key, || self.clock.now(), review).await
    }
}
