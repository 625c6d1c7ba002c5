//! One page of the history. It is told by the change that it starts after, so newer changes move
//! nothing from one page to the next.

use crate::{
    auth::Actor,
    changes::{Address, Engine},
    database::{DatabaseError, HistoryRow},
};
use pooldeck_shared::api::{Change, History};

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

pub fn is_visible(actor: &Actor, change: &Change) -> bool {
    actor.visibility.pools.includes(change.namespace.as_deref(), &change.pool)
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
        rows.retain(|row| is_visible(actor, &row.change) && is_of_the_pool(row));
        rows
    }

    /// `rest` is where to go on if the rows do not overfill the page.
    fn of(&self, mut rows: Vec<HistoryRow>, rest: Option<String>) -> History {
        let has_more = rows.len() > self.limit;
        rows.truncate(self.limit);
        let next = if has_more { rows.last().map(|row| row.id.clone()) } else { rest };
        History {
            next,
            changes: rows.into_iter().map(|row| row.change).collect(),
            warnings: Vec::new(),
        }
    }
}

impl Engine {
    pub(super) async fn page(
        &self,
        actor: &Actor,
        cluster_id: &str,
        pool: Option<&Address>,
        page: &Page,
    ) -> Result<History, DatabaseError> {
        let key = pool.map(Address::key);
        let mut before = page.before.clone();
        let mut found = Vec::new();
        for _ in 0..MOST_READS {
            let (key, older) = (key.as_deref(), before.as_deref());
            let rows =
                self.database.history_before(cluster_id, key, older, page.outside, ROWS_AT_ONCE);
            let rows = rows.await?;
            before = rows.get(ROWS_AT_ONCE - 1).map(|last| last.id.clone());
            found.extend(page.wanted(actor, rows));
            if before.is_none() || found.len() > page.limit {
                break;
            }
        }
        Ok(page.of(found, before))
    }
}
