//! What the engine does unasked: settling, catching up with the database, importing an earlier
//! release's history, and ending in good order.

use super::{Engine, settle::SettleError};
use crate::cluster::Cluster;
use std::{sync::Arc, time::Duration};
use tokio::time::{Instant, sleep, timeout, timeout_at};

const ROUND: Duration = Duration::from_secs(2);
/// At the start, and twice more: during an upgrade the old replicas are still writing.
const ROUNDS_THAT_IMPORT: [u64; 3] = [0, 30, 150];
const ROUNDS_BETWEEN_RETRIES: u64 = 15;
const ROUNDS_BETWEEN_CHECKS: u64 = 30;
/// How long a request waits for settling, which then goes on without it.
const SETTLING_TIMEOUT: Duration = Duration::from_secs(2);
/// After SIGTERM: when a long action stops starting on further Nodes, and when it is given up on.
const HALT_AFTER: Duration = Duration::from_secs(15);
const GIVE_UP_AFTER: Duration = Duration::from_secs(20);
const LAST_WORDS: Duration = Duration::from_secs(2);
const FLUSH_LIMIT: Duration = Duration::from_secs(5);

/// What one cluster's upkeep remembers from round to round.
#[derive(Default)]
struct Rounds {
    count: u64,
    identified_as: Option<String>,
    settling_failure: Option<String>,
    reported_names: Vec<String>,
}

impl Engine {
    /// Runs until it is dropped. A slow cluster holds up neither another nor the lease.
    pub async fn keep_up(&self) {
        let clusters = self.clusters.iter().map(async |cluster| {
            let mut rounds = Rounds::default();
            loop {
                self.round(cluster, &mut rounds).await;
                rounds.count += 1;
                sleep(ROUND).await;
            }
        });
        tokio::join!(self.database.keep_up(), futures::future::join_all(clusters));
    }

    /// What fails here is tried again in a later round, and the notices or the log say why.
    async fn round(&self, cluster: &Cluster, rounds: &mut Rounds) {
        if let Some(uid) = cluster.uid().await
            && rounds.identified_as.as_ref() != Some(&uid)
            && self.database.identify_cluster(&cluster.address(), &uid).await.is_ok()
        {
            rounds.identified_as = Some(uid);
        }
        let _ = self.journal.catch_up().await;
        let failure = match self.settle(cluster).await {
            Err(SettleError::Cluster(error)) => Some(error.to_string()),
            _ => None,
        };
        if let Some(why) = failure.as_ref().filter(|_| failure != rounds.settling_failure) {
            tracing::warn!(cluster = cluster.name(), "a write's outcome cannot be checked: {why}");
        }
        rounds.settling_failure = failure;
        self.report_unknown_protected_names(cluster, &mut rounds.reported_names);
        if rounds.count.is_multiple_of(ROUNDS_BETWEEN_CHECKS) {
            self.look_for_unreadable_entries(cluster).await;
        }

        let is_retry =
            rounds.count.is_multiple_of(ROUNDS_BETWEEN_RETRIES) && self.import_has_failed(cluster);
        if is_retry || ROUNDS_THAT_IMPORT.contains(&rounds.count) {
            self.import_history(cluster).await;
        }
    }

    /// One round with nothing skipped, for tests that move the clock and do not want to wait.
    #[cfg(test)]
    pub async fn keep_up_once(&self) {
        let _ = self.database.renew_lease().await;
        let _ = self.database.forget_what_is_old().await;
        self.database.back_up_if_due().await;
        for cluster in &self.clusters {
            self.round(cluster, &mut Rounds::default()).await;
        }
    }

    pub(super) async fn settle_briefly(self: &Arc<Self>, cluster: &Arc<Cluster>) {
        if self.database.trouble().is_some() {
            return;
        }
        let engine = self.clone();
        let cluster = cluster.clone();
        let settling = tokio::spawn(async move { engine.settle(&cluster).await });
        let _ = timeout(SETTLING_TIMEOUT, settling).await;
    }

    /// Gives the writes under way, and the requests that `requests` waits for, time to end. Then
    /// stores what is not stored yet.
    pub async fn shut_down(&self, requests: impl Future) {
        let began = Instant::now();
        self.writes.close();
        let mut ended = std::pin::pin!(async {
            requests.await;
            self.writes.wait().await;
        });
        if timeout_at(began + HALT_AFTER, &mut ended).await.is_err() {
            self.halt.cancel();
            if timeout_at(began + GIVE_UP_AFTER, &mut ended).await.is_err() {
                self.give_up.cancel();
                let _ = timeout(LAST_WORDS, ended).await;
            }
        }
        let _ = timeout(FLUSH_LIMIT, self.flush()).await;
        let unsaved = self.journal.unsaved().len();
        if unsaved > 0 {
            tracing::warn!(unsaved, "stopping with changes that only the audit log has");
        }
        self.database.close().await;
    }

    async fn flush(&self) {
        let _ = self.journal.catch_up().await;
        self.audit_lines.close();
        if !self.audit.is_stuck() {
            self.audit_lines.wait().await;
        }
    }
}
