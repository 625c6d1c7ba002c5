//! Totals over a cluster's pools.

use super::{Health, PoolRow};
use crate::model::{Catalog, GpuUse, Reporting};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub pools: usize,
    pub needing_attention: usize,
    /// Of those that need attention.
    pub failing: usize,
    pub changing: usize,
    pub cordoned: i64,
    /// Pools whose status cannot be read, and which the totals therefore leave out.
    pub uncounted: usize,
    pub nodes: i64,
    pub target: i64,
    pub booting: i64,
    pub queued: i64,
    pub gpus: i64,
    /// Most numerous first.
    pub gpus_by_model: Vec<(String, i64)>,
    pub gpus_in_use: Option<i64>,
    /// Absent while that of any pool is unknown.
    pub gpu_use: Option<GpuUse>,
    pub hourly: f64,
    pub unpriced_nodes: i64,
    pub idle_hourly: Option<f64>,
    pub stranded_hourly: f64,
    /// No pool has it, so it is not in `hourly`.
    pub unused_reservations: f64,
}

impl Summary {
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a PoolRow>, catalog: &Catalog) -> Self {
        let mut sum = Self {
            gpus_in_use: Some(0),
            gpu_use: Some(GpuUse::default()),
            idle_hourly: Some(0.0),
            ..Self::default()
        };
        for row in rows {
            let spec = &row.pool.spec;
            let status = &row.pool.status;
            sum.pools += 1;
            sum.needing_attention += usize::from(row.health.needs_attention());
            sum.failing += usize::from(row.health == Health::Failing);
            sum.changing += usize::from(row.health.is_changing());
            sum.cordoned += row.usage.cordoned_nodes.unwrap_or(0);
            if status.reporting == Reporting::Unreadable {
                sum.uncounted += 1;
                continue;
            }
            sum.nodes += status.current;
            sum.target += spec.target();
            sum.booting += status.booting;
            sum.queued += status.queued;
            sum.gpus_in_use = sum.gpus_in_use.zip(row.usage.gpus_in_use).map(|(a, b)| a + b);
            sum.gpu_use = sum.gpu_use.zip(row.usage.gpus).map(|(a, b)| [a, b].into_iter().sum());
            sum.stranded_hourly += row.stranded_hourly().unwrap_or(0.0);
            sum.idle_hourly = row
                .usage
                .idle_nodes
                .and(sum.idle_hourly)
                .map(|a| a + row.idle_hourly().unwrap_or(0.0));
            match row.hourly() {
                Some(hourly) => sum.hourly += hourly,
                None => sum.unpriced_nodes += row.billed_nodes(),
            }
            if let Some(gpus @ 1..) = row.gpus() {
                sum.add_gpus(
                    catalog.get(&spec.instance_type).map_or("other", |known| &known.gpu_model),
                    gpus,
                );
            }
        }
        sum.gpus_by_model.sort_by_key(|(_, gpus)| -gpus);
        sum
    }

    fn add_gpus(&mut self, model: &str, gpus: i64) {
        self.gpus += gpus;
        match self.gpus_by_model.iter_mut().find(|(known, _)| known == model) {
            Some((_, total)) => *total += gpus,
            None => self.gpus_by_model.push((model.into(), gpus)),
        }
    }
}
