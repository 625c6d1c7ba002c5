//! How each Node and pool last stood. This is a stored format, with all that it holds: a field
//! keeps its name in JSON, and a new one needs a default.

use crate::{
    record::{PoolState, Standing, spec_change::LastChange},
    time::Seconds,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NodeTrack {
    /// With the phase as it was judged.
    pub standing: Standing,
    /// The id of the outage that it is in.
    pub outage: Option<String>,
    /// The GPUs of each run on it.
    pub tenants: BTreeMap<String, i64>,
    /// Since when its reboot is over, and it is not Ready.
    pub awaited_since: Option<Seconds>,
}

impl NodeTrack {
    pub fn new(standing: Standing) -> Self {
        Self { standing, outage: None, tenants: BTreeMap::new(), awaited_since: None }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PoolTrack {
    pub state: PoolState,
    pub last_change: Option<LastChange>,
    /// The titles of those that are open, by code.
    pub findings: BTreeMap<String, String>,
}

impl PoolTrack {
    pub fn new(state: PoolState) -> Self {
        Self { state, last_change: None, findings: BTreeMap::new() }
    }
}
