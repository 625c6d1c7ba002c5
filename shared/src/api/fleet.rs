//! What spans all the clusters that a user may see.

use super::Problem;
use crate::api::rows::PoolRow;

#[apply(wire!)]
#[derive(Default)]
pub struct FleetPools {
    pub pools: Vec<FleetPool>,
    /// The pools, Nodes or Pods of some cluster are missing or stale.
    pub partial: bool,
}

#[apply(wire!)]
pub struct FleetPool {
    pub cluster: String,
    #[serde(flatten)]
    pub row: PoolRow,
}

#[apply(wire!)]
#[derive(Default)]
pub struct FleetMatches {
    pub pools: Vec<FleetMatch>,
    pub nodes: Vec<FleetMatch>,
    pub runs: Vec<FleetMatch>,
    /// Some cluster could not be searched.
    pub partial: bool,
}

#[apply(wire!)]
pub struct FleetMatch {
    pub cluster: String,
    /// A pool's has its namespace in front, where pools are namespaced.
    pub name: String,
}

/// One message of the stream of several clusters.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct FleetFrame<F> {
    pub cluster: String,
    /// As the cluster's own stream would send it. Absent when that stream is lost: it then starts
    /// again by itself, with all rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<F>,
    /// Why there is no frame, if the user was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Box<Problem>>,
    /// Another message follows at once, so a page can wait and add up once.
    pub more: bool,
}

impl<F> FleetFrame<F> {
    pub fn new(cluster: &str) -> Self {
        Self { cluster: cluster.into(), frame: None, problem: None, more: false }
    }
}
