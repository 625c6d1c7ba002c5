//! Where GPUs go: each is allocated, stranded, idle or unavailable.

use crate::model::{
    catalog::Catalog,
    scene::{Host, Scene},
};
use std::iter::Sum;

#[apply(wire!)]
#[derive(Copy, Default)]
pub struct GpuUse {
    /// Requested by work.
    pub allocated: i64,
    /// Free, on a Node that has other work.
    pub stranded: i64,
    /// Free, on a Node without work.
    pub idle: i64,
    /// On a Node that is cordoned, drained, rebooting or not Ready, or that does not offer them.
    pub unavailable: i64,
    /// On a Node whose GPUs are shared or claimed, so that requests do not count them.
    pub unknown: i64,
}

impl GpuUse {
    pub fn of_host(host: &Host, catalog: &Catalog) -> Self {
        let offered = host.node.allocatable.gpus;
        let hardware = catalog.get(host.node.instance_type());
        Self::of(host, hardware.map_or(offered, |hardware| hardware.gpus.into()))
    }

    /// `None` while the Nodes or the Pods are unknown.
    pub fn of_pool(scene: &Scene) -> Option<Self> {
        let installed = scene.hardware().map(|hardware| i64::from(hardware.gpus));
        let of = |host: &Host| Self::of(host, installed.unwrap_or(host.node.allocatable.gpus));
        (scene.nodes_known && scene.pods_known).then(|| scene.hosts.iter().map(of).sum())
    }

    pub(crate) fn of(host: &Host, installed: i64) -> Self {
        let offered = host.node.allocatable.gpus;
        let requested = host.gpus_in_use();
        let is_time_sliced = offered > installed && requested > 0;
        if is_time_sliced || host.pods().any(|pod| pod.has_uncounted_gpus) {
            return Self { unknown: installed, ..Self::default() };
        }
        let allocated = requested.min(installed);
        let working = installed - host.node.missing_gpus(installed);
        let free = if host.node.is_out_of_service() { 0 } else { (working - allocated).max(0) };
        let stranded = if host.has_work() { free } else { 0 };
        Self {
            allocated,
            stranded,
            idle: free - stranded,
            unavailable: installed - allocated - free,
            unknown: 0,
        }
    }

    pub fn total(self) -> i64 {
        self.allocated + self.stranded + self.idle + self.unavailable + self.unknown
    }

    /// `None` if some may be in use without being counted.
    pub fn in_use(self) -> Option<i64> {
        (self.unknown == 0).then_some(self.allocated)
    }
}

impl Sum for GpuUse {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, each| Self {
            allocated: sum.allocated + each.allocated,
            stranded: sum.stranded + each.stranded,
            idle: sum.idle + each.idle,
            unavailable: sum.unavailable + each.unavailable,
            unknown: sum.unknown + each.unknown,
        })
    }
}
