//! The GPUs of several clusters, by model and zone.

use super::PoolRow;
use crate::{
    fit::WaitingGpus,
    model::{Catalog, GpuUse},
    text::group_by,
};

/// A pool, and where it is.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub cluster: &'a str,
    pub zone: Option<&'a str>,
    pub row: &'a PoolRow,
    /// What waits in its cluster's Kueue is known, or there is no Kueue.
    pub knows_queues: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Supply {
    pub model: String,
    /// Or the cluster's name, where its zone is unknown.
    pub zone: String,
    pub owned: i64,
    /// Both are absent while the Pods of any of its pools are unknown.
    pub gpus: Option<GpuUse>,
    pub waiting: Option<i64>,
    /// More may wait in a Kueue that cannot be read.
    pub may_be_more_waiting: bool,
}

impl Supply {
    /// The most numerous first.
    pub fn all<'a>(pools: impl IntoIterator<Item = Placed<'a>>, catalog: &Catalog) -> Vec<Self> {
        let with_gpus = pools.into_iter().filter(|pool| pool.row.gpus_per_node > Some(0));
        let kind = |pool: &Placed<'a>| {
            let hardware = catalog.get(&pool.row.pool.spec.instance_type);
            let model = hardware.map_or("other", |known| &known.gpu_model);
            (model.to_owned(), pool.zone.unwrap_or(pool.cluster))
        };
        let supply = |((model, zone), pools): ((String, &str), Vec<Placed>)| {
            let gpus: Option<GpuUse> = pools.iter().map(|pool| pool.row.usage.gpus).sum();
            Self {
                model,
                zone: zone.into(),
                owned: pools.iter().filter_map(|pool| pool.row.gpus()).sum(),
                gpus,
                waiting: gpus.map(|_| waiting(&pools)),
                may_be_more_waiting: pools.iter().any(|pool| !pool.knows_queues),
            }
        };
        let mut all: Vec<Self> = group_by(with_gpus, kind).into_iter().map(supply).collect();
        all.retain(|supply| supply.owned > 0 || supply.waiting > Some(0));
        all.sort_by_key(|supply| -supply.owned);
        all
    }
}

/// Pods that several pools of one cluster could take are counted once.
fn waiting(pools: &[Placed]) -> i64 {
    let of_cluster = |pools: Vec<&Placed>| {
        WaitingGpus::total(pools.iter().filter_map(|pool| pool.row.usage.waiting_gpus.as_ref()))
    };
    group_by(pools, |pool| pool.cluster).into_values().map(of_cluster).sum()
}
