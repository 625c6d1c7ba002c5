//! Where each run is, across pools.

use super::{NodeRow, RunOnNode};
use crate::{model::mean_percent, text::group_by, time::Seconds};
use std::cmp::Reverse;

#[apply(wire!)]
pub struct Footprint {
    pub workload: String,
    pub pools: Vec<String>,
    pub nodes: usize,
    /// Those that it requests; absent if some cannot be counted.
    pub gpus: Option<i64>,
    /// When its oldest Pod was made.
    pub since: Option<Seconds>,
    /// How busy its GPUs are, where that is measured.
    pub gpu_percent: Option<u8>,
}

impl Footprint {
    /// Most GPUs first.
    pub fn all<'a>(rows: impl Iterator<Item = &'a NodeRow>) -> Vec<Self> {
        let placed = rows.flat_map(|row| row.runs.iter().map(move |run| (run, row)));
        let footprint = |(workload, placed): (&String, Vec<(&RunOnNode, &NodeRow)>)| Self {
            workload: workload.clone(),
            pools: group_by(&placed, |(_, row)| row.pool.clone()).into_keys().collect(),
            nodes: placed.len(),
            gpus: placed.iter().map(|(run, _)| run.gpus).sum(),
            since: placed.iter().filter_map(|(run, _)| run.since).min(),
            gpu_percent: mean_percent(placed.iter().map(|(run, _)| run.gpu_percent)),
        };
        let mut all: Vec<Self> =
            group_by(placed, |(run, _)| &run.name).into_iter().map(footprint).collect();
        all.sort_by_key(|footprint| Reverse(footprint.gpus));
        all
    }
}
