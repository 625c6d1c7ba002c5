//! What is done for proposals though nobody is looking.

use super::Proposals;
use crate::background::{Driver, Loop, Stage};
use std::{mem::replace, sync::Arc, time::Duration};

const ROUND: Duration = Duration::from_secs(10);

/// Of one repository.
struct Upkeep {
    proposals: Arc<Proposals>,
    /// Among the sources.
    place: usize,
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
        let credited = self.proposals.credit(source).await;
        if let (false, Err(error)) = (replace(&mut self.cannot_credit, credited.is_err()), credited)
        {
            tracing::warn!(%error, cluster, "cannot credit merged proposals in the history");
        }
        let Some(rechecked) = self.proposals.recheck_if_due(source).await else { return };
        if let (false, Err(error)) =
            (replace(&mut self.cannot_recheck, rechecked.is_err()), rechecked)
        {
            tracing::warn!(%error, cluster, "cannot check that open proposals still end no work");
        }
    }
}
