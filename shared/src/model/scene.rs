//! A pool together with its Nodes and Pods: what the rules read.

use crate::{
    cks::{self, NODES_PER_RACK, label},
    model::{
        catalog::{Catalog, InstanceType},
        kube_event::KubeEvent,
        node::Node,
        pool::Pool,
        prices::PriceList,
        schedule::ScheduleStatus,
        suspicion::Suspicion,
        waiting::Waiting,
        work::Pod,
    },
    text::{Text, group_by},
    time::Seconds,
};
use std::{collections::BTreeMap, sync::Arc};

/// A Node and the Pods on it.
#[derive(Clone, Debug, Default)]
pub struct Host {
    pub node: Arc<Node>,
    pub pods: Vec<Arc<Pod>>,
    /// Since when Pooldeck has seen it out of service. A cordon carries no time of its own.
    pub seen_out_since: Option<Seconds>,
    /// How busy its GPUs are on average, where that is measured.
    pub gpu_percent: Option<u8>,
    pub suspicion: Option<Arc<Suspicion>>,
    /// When it came back from a fault, if that was lately.
    pub back_from_fault: Option<Seconds>,
}

impl Host {
    pub fn new(node: Arc<Node>, pods: Vec<Arc<Pod>>) -> Self {
        Self {
            node,
            pods,
            seen_out_since: None,
            gpu_percent: None,
            suspicion: None,
            back_from_fault: None,
        }
    }

    pub fn pods(&self) -> impl Iterator<Item = &Pod> + Clone {
        self.pods.iter().map(Arc::as_ref)
    }

    /// Quick where both have the very same Node and Pods.
    pub fn is_same(&self, other: &Self) -> bool {
        fn same<T: PartialEq>((one, other): (&Arc<T>, &Arc<T>)) -> bool {
            Arc::ptr_eq(one, other) || one == other
        }
        let Self { node, pods, seen_out_since, gpu_percent, suspicion, back_from_fault } = self;
        (*seen_out_since, *gpu_percent, pods.len())
            == (other.seen_out_since, other.gpu_percent, other.pods.len())
            && (suspicion, back_from_fault) == (&other.suspicion, &other.back_from_fault)
            && same((node, &other.node))
            && pods.iter().zip(&other.pods).all(same)
    }

    /// CKS's word and the Pods can disagree for a moment; either is enough.
    pub fn is_active(&self) -> bool {
        self.node.flag("CWActive") == Some(true) || self.pods().any(Pod::keeps_active)
    }

    /// Nothing of value runs on it. CKS's own test is looser: it overlooks interruptible and
    /// control-plane Pods.
    pub fn is_unused(&self) -> bool {
        !self.is_active() && !self.pods().any(Pod::is_missed)
    }

    /// Something of the user's runs on it. If CKS calls it active and no Pod explains that, CKS is
    /// believed.
    pub fn has_work(&self) -> bool {
        let is_unexplained =
            self.node.flag("CWActive") == Some(true) && !self.pods().any(Pod::keeps_active);
        let runs_slurm_job = self.node.holding("SlurmRunning").is_some();
        is_unexplained || runs_slurm_job || self.pods().any(Pod::is_work)
    }

    /// A reboot would neither end anything nor wait for anything.
    pub fn is_empty(&self) -> bool {
        self.is_unused() && !self.has_work()
    }

    /// It could take work, and has none. CoreWeave's control plane is not idle for that.
    pub fn is_idle(&self) -> bool {
        if self.node.label(label::POOL) == Some(cks::CONTROL_PLANE_POOL) {
            return self.is_unused() && !self.node.is_out_of_service();
        }
        let serves_cks = self.pods().any(|pod| pod.control_plane && pod.is_missed());
        !(self.has_work() || serves_cks || self.node.is_out_of_service())
    }

    /// It is idle, and a run could rely on it.
    pub fn is_spare(&self) -> bool {
        self.is_idle() && self.suspicion.is_none()
    }

    /// Under SUNK's scheduler a Pod and `slurmd` request the same GPUs, which count once.
    pub fn gpus_in_use(&self) -> i64 {
        let of = |slurm: bool| -> i64 {
            self.pods().filter(|pod| pod.slurm == slurm).map(Pod::gpus_in_use).sum()
        };
        of(true).max(of(false))
    }

    pub fn workloads(&self) -> Vec<String> {
        let mut all: Vec<String> =
            self.pods().filter(|pod| pod.is_work()).map(Pod::workload).collect();
        all.sort();
        all.dedup();
        all
    }

    pub fn runs_substrate(&self) -> bool {
        self.pods().any(|pod| pod.substrate)
    }
}

/// All that is known about one pool at one time.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub pool: &'a Pool,
    pub hosts: &'a [Host],
    /// Newest first.
    pub events: &'a [KubeEvent],
    /// At least all runs that wait for this pool.
    pub waiting: &'a [Arc<Waiting>],
    /// Across the cluster, how many Nodes on each fabric have a link fault.
    pub link_faults: &'a BTreeMap<Text, usize>,
    pub nodes_known: bool,
    pub pods_known: bool,
    pub catalog: &'a Catalog,
    pub prices: &'a PriceList,
    pub now: Seconds,
    /// Since when Pooldeck has seen the pool as it is. Waits that CKS gives no time for start here.
    pub unchanged_since: Seconds,
    pub schedule: Option<&'a ScheduleStatus>,
}

/// The racks of a pool that has them.
#[derive(Clone, Copy)]
pub(crate) struct RackCount {
    pub target: i64,
    pub present: i64,
    /// Nodes that those racks lack, and that are not booting.
    pub absent_nodes: i64,
}

impl<'a> Scene<'a> {
    /// A scene that knows nothing of Nodes, Pods or events.
    pub fn new(pool: &'a Pool, catalog: &'a Catalog, prices: &'a PriceList, now: Seconds) -> Self {
        static NO_FAULTS: BTreeMap<Text, usize> = BTreeMap::new();
        Self {
            pool,
            hosts: &[],
            events: &[],
            waiting: &[],
            link_faults: &NO_FAULTS,
            nodes_known: false,
            pods_known: false,
            catalog,
            prices,
            now,
            unchanged_since: now,
            schedule: None,
        }
    }

    pub(crate) fn hosts_by_rack(&self) -> BTreeMap<&'a str, Vec<&'a Host>> {
        let groups = group_by(self.hosts, |host| host.node.nvlink_domain());
        groups.into_iter().filter_map(|(rack, hosts)| Some((rack?, hosts))).collect()
    }

    pub(crate) fn racks(&self) -> Option<RackCount> {
        let Pool { spec, status, .. } = self.pool;
        let is_rack_type = self.hardware().is_some_and(|hardware| hardware.rack);
        if !is_rack_type && spec.target_racks.is_none() {
            return None;
        }
        let reported = status.racks.map_or(0, |racks| racks.current);
        let fewest_possible = (status.current + NODES_PER_RACK - 1) / NODES_PER_RACK;
        let present = reported.max(fewest_possible).max(self.hosts_by_rack().len() as i64);
        let absent_nodes = (present * NODES_PER_RACK - self.present() - status.booting).max(0);
        Some(RackCount { target: spec.target() / NODES_PER_RACK, present, absent_nodes })
    }

    pub fn hardware(&self) -> Option<&'a InstanceType> {
        self.catalog.get(&self.pool.spec.instance_type)
    }

    pub fn pods(&self) -> impl Iterator<Item = &'a Pod> + Clone + use<'a> {
        self.hosts.iter().flat_map(Host::pods)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'a Node> + Clone + use<'a> {
        self.hosts.iter().map(|host| &*host.node)
    }

    /// Nodes present, by the larger of CKS's count and ours.
    pub fn present(&self) -> i64 {
        self.pool.status.current.max(self.hosts.len() as i64)
    }

    pub fn price(&self) -> Option<f64> {
        self.prices.hourly(self.pool)
    }

    pub fn gpus_per_node(&self) -> Option<i64> {
        let from_nodes = || self.nodes().map(|node| node.allocatable.gpus).max();
        self.hardware().map(|hardware| hardware.gpus.into()).or_else(from_nodes)
    }

    pub fn last_event(&self, reasons: &[&str]) -> Option<&'a KubeEvent> {
        self.events.iter().find(|event| reasons.contains(&event.reason.as_str()))
    }
}

/// A Node that prefill is replacing.
#[apply(wire!)]
pub struct Replacement {
    pub node: String,
    pub stage: String,
    /// Known once the replacement has joined.
    pub drains_at: Option<Seconds>,
}

impl Replacement {
    pub fn of(node: &Node, timeout: Seconds) -> Option<Self> {
        let prefill = node.holding("Prefill")?;
        let (stage, drains_at) = match &*prefill.reason {
            "AwaitingReplacement" => ("Waiting for its replacement to join", None),
            "AwaitingIdleTimeout" => (
                "Replacement joined; waiting for its work to end",
                prefill.since.map(|t| t + timeout),
            ),
            "TimeoutExceeded" => ("Out of time; being drained", None),
            other => (other, None),
        };
        Some(Self { node: node.name.to_string(), stage: stage.into(), drains_at })
    }
}
