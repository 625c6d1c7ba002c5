//! Tells an open History page when to ask again, whichever replica made the change.

use crate::{auth::Actor, changes::Engine, cluster::Cluster, digest::digest};
use pooldeck_shared::time::Seconds;
use std::convert::Infallible;

/// However many pages are open, the database is asked no more often.
const MARK_HOLDS: Seconds = 2;

impl Engine {
    /// A text that differs whenever this actor's history may.
    pub async fn history_mark(&self, actor: &Actor) -> String {
        let cluster = &actor.cluster;
        let look =
            async { Ok::<_, Infallible>((self.state_of_history(cluster).await, MARK_HOLDS)) };
        let Ok(state) = self.marks.get(cluster.name().into(), || self.clock.now(), look).await;
        digest(&format!("{state} {:?}", actor.visibility))[..16].into()
    }

    async fn state_of_history(&self, cluster: &Cluster) -> String {
        let cluster_id = self.cluster_id(cluster).await;
        let counts = self.database.history_counts(&cluster_id).await.ok();
        let credits = self.database.size_of_outside_changes(&cluster_id).await.ok();
        format!("{:?}", (counts, credits, self.database.trouble(), self.import_warning(cluster)))
    }
}
