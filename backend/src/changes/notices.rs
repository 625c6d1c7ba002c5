//! What is wrong with Pooldeck's own set-up, for the page and the log.

use super::Engine;
use crate::{cluster::Cluster, settings::NamedPool};
use pooldeck_shared::api::Notice;

impl Engine {
    pub fn notices(&self, cluster: &Cluster) -> Vec<Notice> {
        let mut notices = Vec::new();
        for name in self.unknown_names(cluster, self.settings.protected()) {
            notices.push(Notice::new("A protected pool does not exist", protects_nothing(&name)));
        }
        for name in self.unknown_names(cluster, self.settings.frozen(self.clock.now())) {
            let detail = format!(
                "A freeze names \"{name}\", but no pool has that name, so that holds nothing. Give \
                 each pool's whole name in freezes."
            );
            notices.push(Notice::new("A frozen pool does not exist", detail));
        }
        notices.extend(self.database.notice());
        notices.extend(self.unreadable_notice(cluster));
        notices.extend(self.database.backup_notice());
        if self.audit.is_stuck() {
            let detail = "Nothing is reading Pooldeck's standard output. Changes are refused once \
                their audit lines cannot be kept. Restart whatever collects its log.";
            notices.push(Notice::new("The audit log is not being read", detail));
        }
        notices
    }

    /// Logs each name once. `reported` holds those that have been.
    pub(super) fn report_unknown_protected_names(
        &self,
        cluster: &Cluster,
        reported: &mut Vec<String>,
    ) {
        let unknown = self.unknown_names(cluster, self.settings.protected());
        for name in unknown.iter().filter(|name| !reported.contains(name)) {
            tracing::warn!(cluster = cluster.name(), "{}", protects_nothing(name));
        }
        *reported = unknown;
    }

    /// Names that are meant to hold in this cluster, and that no pool is known to have.
    fn unknown_names<'a>(
        &self,
        cluster: &Cluster,
        pools: impl Iterator<Item = NamedPool<'a>>,
    ) -> Vec<String> {
        let is_unknown = |named: &NamedPool| {
            let mut meant = self.clusters.iter().filter(|each| named.holds_in(each.name()));
            meant.all(|each| is_known_to_lack(each, named.pool))
        };
        let here = pools.filter(|named| named.holds_in(cluster.name()));
        here.filter(is_unknown).map(|named| named.pool.into()).collect()
    }
}

fn is_known_to_lack(cluster: &Cluster, name: &str) -> bool {
    let view = cluster.view();
    view.sources().pools.is_live() && view.pools.values().all(|known| known.pool().name != name)
}

fn protects_nothing(name: &str) -> String {
    format!(
        "Pooldeck is told to protect \"{name}\", but no pool has that name, so it protects \
         nothing. Check the spelling in --protect or protectedPools."
    )
}
