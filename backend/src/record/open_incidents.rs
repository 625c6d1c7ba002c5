//! The incidents that nobody has acknowledged, as last read.

use crate::cluster::{Restricted, Visibility};
use pooldeck_shared::record::{HarmfulChange, Incident, Outage};
use std::sync::Arc;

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
}

impl OpenIncidents {
    pub fn new(mark: (i64, String), outages: Vec<Outage>, changes: Vec<HarmfulChange>) -> Self {
        Self { mark, outages, changes, by_visibility: Restricted::default() }
    }

    pub fn seen_by(&self, visibility: &Visibility) -> Arc<SeenIncidents> {
        self.by_visibility.get(visibility, || {
            let all = Incident::all(self.outages.clone(), self.changes.clone(), visibility);
            SeenIncidents { listed: Incident::listed(&all).into(), all }
        })
    }
}
