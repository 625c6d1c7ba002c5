//! The incidents that nobody has acknowledged, as last read.

use crate::cluster::{Restricted, Visibility};
use pooldeck_shared::record::{Incident, Outage};
use std::sync::Arc;

#[derive(Default)]
pub struct OpenIncidents {
    /// The record's, when the outages were read.
    pub mark: (i64, String),
    outages: Vec<Outage>,
    by_visibility: Restricted<Vec<Incident>>,
}

impl OpenIncidents {
    pub fn new(mark: (i64, String), outages: Vec<Outage>) -> Self {
        Self { mark, outages, by_visibility: Restricted::default() }
    }

    /// All of them, newest first.
    pub fn seen_by(&self, visibility: &Visibility) -> Arc<Vec<Incident>> {
        self.by_visibility.get(visibility, || Incident::all(self.outages.clone(), visibility))
    }
}
