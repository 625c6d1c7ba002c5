//! What is done for proposals though nobody is looking.

use super::{Proposals, recheck};
use crate::background::{Driver, Loop, Stage};
use pooldeck_shared::time::Seconds;
use std::{mem::replace, sync::Arc, time::Duration};

const ROUND: Duration = Duration::from_secs(10);

/// Of one repository.
struct Upkeep {
    proposals: Arc<Proposals>,
    /// Among the sources.
    place: usize,
    /// When merged proposals were last credited in the history.
    credited_at: Seconds,
    /// When this process last tried for a round of checking open requests.
    rechecked_at: Seconds,
    cannot_credit: bool,
    cannot_recheck: bool,
}

impl Proposals {
    pub fn add_loops(self: &Arc<Self>, driver: &mut Driver) {
        for (place, source) in self.sources.iter().enumerate() {
            let name = format!("Following the proposals of {}", source.cluster.name());
            let upkeep = Upkeep {
                proposals: self.clone(),
                place,
                credited_at: 0,
                rechecked_at: self.clock.now(),
                cannot_credit: false,
                cannot_recheck: false,
            };
            let following = Loop::new(name, upkeep, |mut upkeep| async move {
                upkeep.round().await;
                Some(ROUND)
            });
            driver.add(Stage::Proposals, following);
        }
    }
}

impl Upkeep {
    /// A failure that lasts is logged once.
    async fn round(&mut self) {
        let source = &self.proposals.sources[self.place];
        let cluster = source.cluster.name();
        let credited = self.proposals.credit(source, &mut self.credited_at).await;
        if let (false, Err(error)) = (replace(&mut self.cannot_credit, credited.is_err()), credited)
        {
            tracing::warn!(%error, cluster, "cannot credit merged proposals in the history");
        }
        let now = self.proposals.clock.now();
        if self.proposals.is_read_only || (now - self.rechecked_at).abs() < recheck::ROUND {
            return;
        }
        self.rechecked_at = now;
        let Some(rechecked) = self.proposals.recheck_if_ours(source).await else { return };
        if let (false, Err(error)) =
            (replace(&mut self.cannot_recheck, rechecked.is_err()), rechecked)
        {
            tracing::warn!(%error, cluster, "cannot check that open proposals still end no work");
        }
    }
}
