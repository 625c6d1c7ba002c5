//! Where GPUs go: each is allocated, stranded, idle or unavailable.

use crate::{
    model::{
        catalog::Catalog,
        resources::Resources,
        scene::{Host, Scene},
        work::Pod,
    },
    text::group_by,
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
    /// On a Node that is cordoned, drained, rebooting or not Ready.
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
        // A Node that is split by MIG offers none under this name, and has lost none.
        let working = if offered == 0 { installed } else { offered.min(installed) };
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

/// The GPUs that unscheduled Pods ask of one pool.
#[apply(wire!)]
#[derive(Copy, Default)]
pub struct WaitingGpus {
    /// Their Pods name this pool and no other.
    pub own: i64,
    /// Their Pods would run on another pool too, which then counts them as well.
    pub shared: i64,
}

/// How tightly a pool's work could be packed.
#[apply(wire!)]
#[derive(Copy)]
pub struct Packing {
    pub nodes_with_work: i64,
    /// By its requests alone: affinities and ports may need more.
    pub fits_on: i64,
}

impl Packing {
    /// `None` unless the work would fit on fewer Nodes than it has.
    pub fn of(scene: &Scene) -> Option<Self> {
        let busy: Vec<&Host> = scene.hosts.iter().filter(|host| host.has_work()).collect();
        let can_move = |pod: &Pod| pod.is_work() && !pod.is_fixture() && !pod.slurm;
        // Slurm and Fuzzball place their own work, and an unexplained Node cannot be emptied.
        let is_movable = |host: &&Host| {
            let work = || host.pods().filter(|pod| pod.is_work());
            work().next().is_some() && work().all(|pod| can_move(pod) && !pod.has_uncounted_gpus)
        };
        let movable: Vec<&Host> = busy.iter().copied().filter(is_movable).collect();
        let room =
            movable.iter().map(|host| room_on(host)).reduce(|a, b| a.combine(b, i64::min))?;
        let pods = movable.iter().flat_map(|host| host.pods()).filter(|pod| can_move(pod));
        let needed = nodes_for(pods.map(|pod| pod.requests), room)?;
        let fits_on = (busy.len() - movable.len() + needed) as i64;
        let nodes_with_work = busy.len() as i64;
        (fits_on < nodes_with_work).then_some(Self { nodes_with_work, fits_on })
    }
}

fn room_on(host: &Host) -> Resources {
    let fixtures = host.pods().filter(|pod| pod.is_fixture()).map(|pod| pod.requests);
    host.node.allocatable.combine(Resources::total(fixtures), i64::saturating_sub)
}

/// First fit, largest first. Pods of one size are placed together, since fleets have few sizes and
/// many Pods. `None` if one fits no Node.
fn nodes_for(requests: impl Iterator<Item = Resources>, room: Resources) -> Option<usize> {
    let by_size = group_by(requests, |size| (size.gpus, size.milli_cpus, size.memory));
    let mut free_on_nodes: Vec<Resources> = Vec::new();
    for same in by_size.into_values().rev() {
        let size = same[0];
        if !room.holds(size) {
            return None;
        }
        let mut left = same.len() as i64;
        for place in 0.. {
            if left == 0 {
                break;
            }
            if place == free_on_nodes.len() {
                free_on_nodes.push(room);
            }
            let free = &mut free_on_nodes[place];
            while left > 0 && free.holds(size) {
                *free = free.combine(size, i64::saturating_sub);
                left -= 1;
            }
        }
    }
    Some(free_on_nodes.len())
}
