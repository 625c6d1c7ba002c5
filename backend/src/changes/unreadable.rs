//! Entries of the journal that cannot be read. No limit counts one, and nothing settles it.

use super::{Engine, entry::Entry};
use crate::cluster::Cluster;
use pooldeck_shared::{api::Notice, text::at_most, time::DAY};

impl Engine {
    /// Looks at those that still matter: the open ones, and the last day's, which the caps count.
    pub(super) async fn look_for_unreadable_entries(&self, cluster: &Cluster) {
        let cluster_id = self.database.cluster_id(cluster).await;
        let is_readable = |entry: &str| serde_json::from_str::<Entry>(entry).is_ok();
        let since = self.clock.now() - DAY;
        // The database's own trouble has its own notice.
        let Ok(ids) = self.database.entries_unless(&cluster_id, since, is_readable).await else {
            return;
        };
        let known = self.unreadable.lock().insert(cluster.name().into(), ids.clone());
        if let Some(notice) = self.unreadable_notice(cluster).filter(|_| known != Some(ids)) {
            tracing::warn!(cluster = cluster.name(), "{}", notice.detail);
        }
    }

    pub(super) fn unreadable_notice(&self, cluster: &Cluster) -> Option<Notice> {
        let ids = self.unreadable.lock().get(cluster.name()).filter(|ids| !ids.is_empty())?.clone();
        let detail = format!(
            "The journal has writes in a form that this Pooldeck cannot read: {}. They count \
             against no limit here, and any that are open are not settled. If a newer Pooldeck \
             stored them, upgrade this one. Otherwise check those writes in the audit log, and \
             delete their rows from the table \"journal\".",
            at_most(5, ids).join(", ")
        );
        Some(Notice::new("Part of the journal cannot be read", detail))
    }
}
