//! The changes made to pools, as the page shows them.

mod mark;
mod page;

pub use page::Page;

use super::{Record, RecordError, Result};
use crate::{auth::Actor, cluster::Cluster, database::CHANGES_KEPT};
use pooldeck_shared::api::History;

/// A few for each pool, so that a deleted pool is not crowded out by a busy one.
const CHANGES_OF_EACH_POOL: usize = 5;

impl Record {
    /// Newest first: a page, or else one pool's last changes or the last few of each. `pool` is a
    /// key. The warnings say what may be missing.
    pub async fn history(
        &self,
        actor: &Actor,
        pool: Option<&str>,
        page: Option<&Page>,
    ) -> Result<History> {
        let (database, cluster) = (&self.database, &self.cluster_id(actor).await);
        let whole = |rows| (rows, None);
        let read = match (page, pool) {
            (Some(page), _) => page.read(database, actor, cluster, pool).await,
            (None, Some(pool)) => {
                database.history_of_pool(cluster, pool, CHANGES_KEPT).await.map(whole)
            }
            (None, None) => {
                database.history_of_cluster(cluster, CHANGES_OF_EACH_POOL).await.map(whole)
            }
        };
        let (rows, next) = read.map_err(|source| RecordError::History {
            explanation: database.explain(&source),
            source,
        })?;
        let mut warnings = Vec::from_iter(self.import_warning(&actor.cluster));
        let trouble = database.trouble();
        warnings.extend(trouble.map(|why| format!("Recent changes may be missing. {why}")));
        let changes = rows.into_iter().filter_map(|row| row.change.seen_by(&actor.visibility));
        Ok(History { changes: changes.collect(), warnings, next })
    }

    fn import_warning(&self, cluster: &Cluster) -> Option<String> {
        self.post_of(cluster)?.import.warning()
    }
}
