//! What is done for proposals though nobody is looking.

use super::Proposals;
use std::{sync::atomic::Ordering, time::Duration};

const PULSE: Duration = Duration::from_secs(10);

impl Proposals {
    /// Never ends.
    pub async fn keep_up(&self) {
        loop {
            self.keep_up_once().await;
            tokio::time::sleep(PULSE).await;
        }
    }

    /// A failure that lasts is logged once.
    pub async fn keep_up_once(&self) {
        for source in &self.sources {
            let cluster = source.cluster.name();
            let credited = self.credit(source).await;
            let was_failing = source.cannot_credit.swap(credited.is_err(), Ordering::Relaxed);
            if let (Err(error), false) = (credited, was_failing) {
                tracing::warn!(%error, cluster, "cannot credit merged proposals in the history");
            }
            let Some(rechecked) = self.recheck_if_due(source).await else { continue };
            let was_failing = source.cannot_recheck.swap(rechecked.is_err(), Ordering::Relaxed);
            if let (Err(error), false) = (rechecked, was_failing) {
                tracing::warn!(%error, cluster, "cannot check that open proposals still end no work");
            }
        }
    }
}
