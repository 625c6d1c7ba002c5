//! What the record takes from the watches, and what the record and metrics add to them.

use super::{Cluster, store::Feed};
use crate::k8s::Call;
use pooldeck_shared::{
    api::{Source, TroubleKind},
    cks,
    model::{Budget, Measured, Reputations, ScheduleStatus, SlurmJob},
    record::{Diff, Event, Snapshot},
    time::Seconds,
};
use std::{collections::BTreeMap, sync::Arc, time::Duration};

const TIME_TIMEOUT: Duration = Duration::from_secs(2);

impl Cluster {
    /// Whether its pools and Nodes are current, and known to be of the cluster that `uid` gives.
    pub fn can_be_recorded(&self) -> bool {
        let is_identified = match self.store.lock().source(Feed::Namespaces) {
            Source::Live => true,
            Source::Missing { trouble } | Source::Stale { trouble, .. } => {
                trouble.kind == TroubleKind::Forbidden
            }
            _ => false,
        };
        let view = self.view();
        is_identified && view.sources().pools.is_live() && view.sources().nodes.is_live()
    }

    /// Oldest first. Each is given once.
    pub fn take_diffs(&self, before: Seconds) -> Vec<Diff> {
        self.store.lock().take_diffs(before)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.store.lock().snapshot()
    }

    /// By the API server's own clock. `None` if it does not say.
    pub async fn ask_the_time(&self) -> Option<Seconds> {
        let call = Call::document(&format!("/apis/{}", cks::API_VERSION));
        let answer = self.connection.answer::<serde::de::IgnoredAny>(&call);
        tokio::time::timeout(TIME_TIMEOUT, answer).await.ok()?.ok()?.at
    }

    /// Puts its clock this far ahead of the machine's. It was last known to be right at `since`.
    pub fn set_clock(&self, ahead: Seconds, since: Seconds) {
        self.update(|store| {
            self.clock.set_ahead(ahead);
            store.redate_diffs(since);
            store.dirty.time = true;
            true
        });
    }

    pub fn set_losses(&self, losses: Vec<Event>) {
        self.update(|store| store.set_losses(losses));
    }

    pub fn set_measured(&self, measured: Measured) {
        self.update(|store| {
            let old = &store.measured;
            let differs = (&old.nodes, &old.slurm_jobs) != (&measured.nodes, &measured.slurm_jobs);
            store.measured = measured.into();
            store.dirty.everything |= differs;
            differs
        });
    }

    /// After `set_measured`, if Prometheus left nothing out.
    pub fn record_slurm_jobs(&self) {
        self.store.lock().diff_slurm_jobs();
    }

    pub fn set_reputations(&self, reputations: Reputations) {
        self.update(|store| store.set_reputations(reputations));
    }

    /// By the pool's uid.
    pub fn set_schedules(&self, all: BTreeMap<String, Arc<ScheduleStatus>>) {
        self.update(|store| store.set_schedules(all));
    }

    pub fn budgets(&self) -> Arc<[Budget]> {
        self.budgets.lock().clone()
    }

    pub fn set_budgets(&self, all: Arc<[Budget]>) {
        *self.budgets.lock() = all;
    }

    pub fn pending_slurm_jobs(&self) -> Vec<SlurmJob> {
        self.store.lock().measured.pending_slurm_jobs.clone()
    }
}
