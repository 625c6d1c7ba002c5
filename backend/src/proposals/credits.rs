//! Names in the history who proposed a change that a sync has applied, why, and where.
//!
//! The credit is stored in the change's row, since the forge lists only its latest requests. Any
//! replica may write it: they all come to the same.

use super::{Proposals, marks, source::Source};
use crate::{changes::Address, database::HistoryRow, forge::Request};
use pooldeck_shared::{
    api::RequestState,
    record::ProposalLink,
    repository::proposal::Merged,
    time::{DAY, MINUTE, Seconds},
};

/// A change can be recorded late, and a forge can be slow to list a merge.
const LOOK_AGAIN_FOR: Seconds = 15 * MINUTE;
/// How far back it looks after a start, or after the forge was down.
const LONGEST_CATCH_UP: Seconds = 7 * DAY;
const CHANGES_OF_A_POOL: usize = 200;

impl Proposals {
    /// The forge is asked only after a pool was changed from outside. `last` is when it last succeeded.
    pub(super) async fn credit(&self, source: &Source, last: &mut Seconds) -> anyhow::Result<()> {
        let now = self.clock.now();
        let since = now.min(*last) - LOOK_AGAIN_FOR;
        let since = since.max(now - LONGEST_CATCH_UP);
        let cluster = self.database.cluster_id(&source.cluster).await;
        let pools = self.database.pools_changed_outside(&cluster, since).await?;
        if !pools.is_empty() {
            let requests = source.requests().await?;
            for pool in pools {
                let prefix = source.branches_of(&Address::of_key(&pool));
                let own = requests.iter().filter(|request| request.branch.starts_with(&prefix));
                let mut proposals: Vec<Merged> = own.filter_map(merged).collect();
                proposals.sort_by_key(|proposal| (proposal.at, proposal.link.number));
                if !proposals.is_empty() {
                    self.credit_pool(&cluster, &pool, &proposals).await?;
                }
            }
        }
        *last = now;
        Ok(())
    }

    async fn credit_pool(
        &self,
        cluster: &str,
        pool: &str,
        proposals: &[Merged],
    ) -> anyhow::Result<()> {
        let rows = self.database.history_before(cluster, Some(pool), None, true, CHANGES_OF_A_POOL);
        let mut rows: Vec<HistoryRow> = rows.await?;
        let is_cut = rows.len() == CHANGES_OF_A_POOL;
        rows.reverse();
        for proposal in proposals {
            // Its own change may be older than these.
            if is_cut && proposal.at < rows[0].change.at {
                continue;
            }
            let changes: Vec<_> = rows.iter().map(|row| &row.change).collect();
            if let Some(place) = proposal.arrival_in(&changes)
                && proposal.credit(&mut rows[place].change)
            {
                self.database.amend_outside_change(cluster, &rows[place]).await?;
            }
        }
        Ok(())
    }
}

fn merged(request: &Request) -> Option<Merged> {
    let at = request.merged_at.filter(|_| request.state == RequestState::Merged)?;
    let note = marks::Note::of(&request.body);
    let link = ProposalLink { number: request.number, url: request.url.clone() };
    Some(Merged { link, at, wish: note.wish?, user: note.user?, reason: note.reason })
}
