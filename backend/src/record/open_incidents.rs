//! The incidents that nobody has acknowledged, as last read.

use crate::cluster::{Restricted, Visibility};
use pooldeck_shared::record::{HarmfulChange, Incident, Outage};
use std::{collections::BTreeSet, sync::Arc};

#[derive(Default)]
pub struct OpenIncidents {
    /// The record's, when the outages were read.
    pub mark: (i64, String),
    outages: Vec<Outage>,
    changes: Vec<HarmfulChange>,
    by_visibility: Restricted<SeenIncidents>,
}

/// Newest first.
pub struct SeenIncidents {
    pub all: Vec<Incident>,
    /// Every stream asks for these, so they are chosen once and shared.
    pub listed: Arc<Vec<Incident>>,
    /// The keys of the pools that have incidents, of which none is listed.
    pub unlisted_pools: Arc<BTreeSet<String>>,
}

impl SeenIncidents {
    fn new(all: Vec<Incident>) -> Self {
        let listed = Incident::listed(&all);
        let mut pools = BTreeSet::from_iter(all.iter().map(|incident| &incident.pool));
        pools.retain(|pool| listed.iter().all(|incident| incident.pool != **pool));
        let unlisted_pools = Arc::new(pools.into_iter().cloned().collect());
        Self { listed: listed.into(), unlisted_pools, all }
    }

    pub fn titles_in(&self, pool_key: &str) -> Vec<String> {
        self.all.iter().filter(|incident| incident.pool == pool_key).map(Incident::title).collect()
    }
}

impl OpenIncidents {
    pub fn new(mark: (i64, String), outages: Vec<Outage>, changes: Vec<HarmfulChange>) -> Self {
        Self { mark, outages, changes, by_visibility: Restricted::default() }
    }

    pub fn seen_by(&self, visibility: &Visibility) -> Arc<SeenIncidents> {
        self.by_visibility.get(visibility, || {
            SeenIncidents::new(Incident::all(
                self.outages.clone(),
                self.changes.clone(),
                visibility,
            ))
        })
    }
}
