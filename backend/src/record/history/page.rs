//! One page of the history. It is told by the change that it starts after, so newer changes move
//! nothing from one page to the next.

use crate::{
    auth::Actor,
    database::{Database, DatabaseError, HistoryRow},
};

const ROWS_AT_ONCE: usize = 250;
/// For someone who sees few of very many changes, a page ends early rather than take long.
const MOST_READS: usize = 40;

pub struct Page {
    pub limit: usize,
    /// A row's id.
    pub before: Option<String>,
    pub uid: Option<String>,
    /// With the changes that were not made through Pooldeck.
    pub outside: bool,
}

impl Page {
    /// Those of `rows`, newest first, that belong on this page or an older one.
    fn wanted(&self, actor: &Actor, mut rows: Vec<HistoryRow>) -> Vec<HistoryRow> {
        let view = actor.view();
        let mut pools = view.pools.values().map(|known| known.pool());
        let live = pools.find(|pool| Some(&pool.uid) == self.uid.as_ref());
        let is_of_the_pool = |row: &HistoryRow| match live {
            // It knows its changes from before uids were recorded.
            Some(live) => row.pool_key() == live.key() && row.change.is_about(live),
            None => self.uid.is_none() || row.change.uid == self.uid,
        };
        rows.retain(|row| row.change.is_visible_to(&actor.visibility) && is_of_the_pool(row));
        rows
    }

    /// Its rows, and the `before` of the next page if there may be one.
    pub(super) async fn read(
        &self,
        database: &Database,
        actor: &Actor,
        cluster_id: &str,
        pool: Option<&str>,
    ) -> Result<(Vec<HistoryRow>, Option<String>), DatabaseError> {
        let mut before = self.before.clone();
        let mut found = Vec::new();
        for _ in 0..MOST_READS {
            let older = before.as_deref();
            let rows = database.history_before(cluster_id, pool, older, self.outside, ROWS_AT_ONCE);
            let rows = rows.await?;
            before = rows.get(ROWS_AT_ONCE - 1).map(|last| last.id.clone());
            found.extend(self.wanted(actor, rows));
            if before.is_none() || found.len() > self.limit {
                break;
            }
        }
        if found.len() > self.limit {
            found.truncate(self.limit);
            before = found.last().map(|row| row.id.clone());
        }
        Ok((found, before))
    }
}
