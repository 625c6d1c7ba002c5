//! What the engine does unasked: settling, catching up with the database, and ending in good
//! order.

use super::{Engine, settle::SettleError};
use crate::{
    background::{Driver, Loop, Stage},
    cluster::Cluster,
};
use std::{sync::Arc, time::Duration};
use tokio::time::{Instant, timeout, timeout_at};

const SETTLE_EVERY: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_secs(60);
/// How long a request waits for settling, which then goes on without it.
const SETTLING_TIMEOUT: Duration = Duration::from_secs(2);
/// After SIGTERM: when a long action stops starting on further Nodes, and when it is given up on.
const HALT_AFTER: Duration = Duration::from_secs(15);
const GIVE_UP_AFTER: Duration = Duration::from_secs(20);
const LAST_WORDS: Duration = Duration::from_secs(2);
const FLUSH_LIMIT: Duration = Duration::from_secs(5);

/// What one cluster's settling remembers from round to round.
struct Settling {
    engine: Arc<Engine>,
    cluster: Arc<Cluster>,
    identified_as: Option<String>,
    failure: Option<String>,
    reported_names: Vec<String>,
}

impl Settling {
    /// What fails here is tried again in a later round, and the notices or the log say why.
    async fn round(&mut self) {
        let (engine, cluster) = (&self.engine, &self.cluster);
        if let Some(uid) = cluster.uid().await
            && self.identified_as.as_ref() != Some(&uid)
            && engine.database.identify_cluster(&cluster.address(), &uid).await.is_ok()
        {
            self.identified_as = Some(uid);
        }
        let _ = engine.journal.catch_up().await;
        let failure = match engine.settle(cluster).await {
            Err(SettleError::Cluster(error)) => Some(error.to_string()),
            _ => None,
        };
        if let Some(why) = failure.as_ref().filter(|_| failure != self.failure) {
            tracing::warn!(cluster = cluster.name(), "a write's outcome cannot be checked: {why}");
        }
        self.failure = failure;
        engine.report_unknown_protected_names(cluster, &mut self.reported_names);
    }
}

impl Engine {
    /// With those of its database.
    pub fn add_loops(self: &Arc<Self>, driver: &mut Driver) {
        self.database.add_loops(driver);
        for cluster in &self.clusters {
            let name = |what| format!("{what} of {}", cluster.name());
            let state = Settling {
                engine: self.clone(),
                cluster: cluster.clone(),
                identified_as: None,
                failure: None,
                reported_names: Vec::new(),
            };
            let settling = Loop::new(name("Settling the writes"), state, |mut state| async move {
                state.round().await;
                Some(SETTLE_EVERY)
            });
            let state = (self.clone(), cluster.clone());
            let checking = Loop::new(name("Checking the journal"), state, |state| async move {
                let (engine, cluster) = &*state;
                engine.look_for_unreadable_entries(cluster).await;
                Some(CHECK_EVERY)
            });
            driver.add(Stage::Upkeep, settling);
            driver.add(Stage::Upkeep, checking);
        }
    }

    pub async fn settle_briefly(self: &Arc<Self>, cluster: &Arc<Cluster>) {
        if self.database.trouble().is_some() {
            return;
        }
        let engine = self.clone();
        let cluster = cluster.clone();
        let settling = tokio::spawn(async move { engine.settle(&cluster).await });
        let _ = timeout(SETTLING_TIMEOUT, settling).await;
    }

    /// Gives the writes under way, and the requests that `requests` waits for, time to end. Then
    /// stores what is not stored yet, and stops the last loops.
    pub async fn shut_down(&self, requests: impl Future, driver: &Driver) {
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
        driver.stop_through(Stage::Upkeep).await;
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
