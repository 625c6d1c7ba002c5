//! Tells an open History page when to ask again, whichever replica made the change.

use crate::{auth::Actor, cluster::Cluster, digest::digest, record::Record};
use pooldeck_shared::time::Seconds;
use std::convert::Infallible;

/// However many pages are open, the database is asked no more often.
const MARK_HOLDS: Seconds = 2;

impl Record {
    /// A text that differs whenever this actor's history may.
    pub async fn history_mark(&self, actor: &Actor) -> String {
        let cluster = &actor.cluster;
        let look =
            async { Ok::<_, Infallible>((self.state_of_history(cluster).await, MARK_HOLDS)) };
        let Ok(state) =
            self.history_marks.get(cluster.name().into(), || self.clock.now(), look).await;
        digest(&format!("{state} {:?}", actor.visibility))[..16].into()
    }

    async fn state_of_history(&self, cluster: &Cluster) -> String {
        let cluster_id = self.database.cluster_id(cluster).await;
        let mark = self.database.mark_of_history(&cluster_id).await.ok();
        format!("{:?}", (mark, self.database.trouble(), self.import_warning(cluster)))
    }
}
