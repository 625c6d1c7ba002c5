//! Marks an open request as outdated when its review says that it ends no work, and by now it can.
//!
//! The mark names nothing, since whoever reads the repository may not be allowed to see the Pods.

use super::{
    Proposals,
    marks::{self, Note},
    source::Source,
};
use crate::{changes::Address, database::Duty, forge::Request};
use pooldeck_shared::{
    repository::proposal,
    review::AtStake,
    time::{MINUTE, Seconds},
};
use serde_json::Value;

pub const ROUND: Seconds = MINUTE;
/// Forges limit writes more tightly than reads. The others wait for the next round.
const MOST_MARKS_IN_A_ROUND: usize = 10;
const WHY: &str = "Merging this can now end running work, which the review below does not show. \
    Close this request, and propose the change again in Pooldeck, which shows what it can end.";

impl Proposals {
    /// `None` if the round is another replica's.
    pub(super) async fn recheck_if_ours(&self, source: &Source) -> Option<anyhow::Result<()>> {
        let cluster = self.database.cluster_id(&source.cluster).await;
        match self.database.take_round(Duty::Proposals, &cluster, ROUND).await {
            Ok(true) => Some(self.recheck(source).await),
            Ok(false) => None,
            Err(error) => Some(Err(error.into())),
        }
    }

    /// One request that fails does not hold up the others.
    async fn recheck(&self, source: &Source) -> anyhow::Result<()> {
        let mut result = Ok(());
        let mut marked = 0;
        let requests = source.forge.open_requests().await?;
        let pools = pools_by_branch(source);
        for request in requests {
            match self.recheck_one(source, &pools, &request).await {
                Ok(is_marked) => marked += usize::from(is_marked),
                Err(error) => result = Err(error.context(format!("request {}", request.number))),
            }
            if marked == MOST_MARKS_IN_A_ROUND {
                break;
            }
        }
        result.map_err(|error| anyhow::anyhow!("{error:#}"))
    }

    async fn recheck_one(
        &self,
        source: &Source,
        pools: &[(String, Address)],
        request: &Request,
    ) -> anyhow::Result<bool> {
        let wish = Note::of(&request.body).wish.filter(|_| marks::promises_safety(request));
        let Some(wish) = wish else { return Ok(false) };
        // The branch's name holds a digest of the wish, so a note that was edited finds no pool.
        let is_for = |of_pool: &str| {
            request.branch.starts_with(of_pool)
                && request.branch.starts_with(&marks::branches_of_change(of_pool, &wish))
        };
        let Some((_, address)) = pools.iter().find(|(prefix, _)| is_for(prefix)) else {
            return Ok(false);
        };
        let has_worsened = self.can_end_known_work(source, address, &wish).await?;
        if has_worsened {
            source.mark_outdated(request, WHY).await?;
        }
        Ok(has_worsened)
    }

    /// A mark is for good, so Pods that cannot be read for a moment must not cause one.
    async fn can_end_known_work(
        &self,
        source: &Source,
        address: &Address,
        wish: &Value,
    ) -> anyhow::Result<bool> {
        let actor = self.access.own_actor(&source.cluster);
        let live = address.read(&actor).await?;
        let Some(git) = source.pool(&live).await? else { return Ok(false) };
        let change = proposal::change_of(wish, &git.manifest);
        let report = self.review_merge(&actor, &change, Some(&git), &git.file, &live).await?;
        Ok(!AtStake::of([&report.pools[0].plan.impact]).runs.is_empty())
    }
}

/// Each pool, with the start of its branches' names.
fn pools_by_branch(source: &Source) -> Vec<(String, Address)> {
    let view = source.cluster.view();
    let addresses = view.pools.values().map(|known| Address::of(known.pool()));
    addresses.map(|address| (source.branches_of(&address), address)).collect()
}
