//! What a review knows about one pool: its Nodes, and who runs on each.

use super::Needs;
use crate::{
    cks,
    model::{Catalog, Host, InstanceType, Node, Pod, Pool, PriceList, Scene},
    text::Text,
    time::Seconds,
};
use std::sync::Arc;

/// A Pod on one of the pool's Nodes.
#[derive(Clone, Debug)]
pub struct Tenant {
    pub pod: Arc<Pod>,
    /// The same for all Pods of one run, and different for a run that takes its place. It is shown
    /// to people who may not list the Pod, so it must name nothing.
    pub workload_id: Text,
    pub needs: Needs,
    /// When it was read, for saying how old its run is.
    pub read_at: Option<Seconds>,
}

impl Tenant {
    pub fn new(pod: Arc<Pod>, workload_id: Text, needs: Needs) -> Self {
        Self { pod, workload_id, needs, read_at: None }
    }

    /// The same for someone who may not list the Pod: it counts, but nothing names it.
    pub fn anonymous(&self) -> Self {
        Self { pod: Arc::new(self.pod.anonymous()), ..self.clone() }
    }
}

/// A Node and its tenants.
#[derive(Clone, Debug)]
pub struct Machine {
    pub node: Arc<Node>,
    /// The Node's annotation [`cks::SCALE_DOWN_DISABLED`] is `"true"`.
    pub scale_down_disabled: bool,
    pub tenants: Vec<Tenant>,
}

impl Machine {
    /// A host has no selectors and no annotations, so the worst is assumed of both. Its workloads'
    /// ids are their names, so it has to be redacted first.
    pub fn of_host(host: &Host) -> Self {
        let tenant = |pod: &Arc<Pod>| {
            Tenant::new(pod.clone(), pod.workload().as_str().into(), Needs::Unknown)
        };
        let tenants = host.pods.iter().map(tenant).collect();
        Self { node: host.node.clone(), scale_down_disabled: false, tenants }
    }

    pub fn host(&self) -> Host {
        let pods = self.tenants.iter().map(|tenant| tenant.pod.clone()).collect();
        Host::new(self.node.clone(), pods)
    }

    /// As it will be once its runs have left.
    pub fn emptied(mut self) -> Self {
        self.tenants.retain(|tenant| tenant.pod.is_fixture());
        let conditions = &mut Arc::make_mut(&mut self.node).conditions;
        conditions.retain(|condition| !["CWActive", "SlurmRunning"].contains(&&*condition.kind));
        self
    }

    pub fn read_at(mut self, now: Seconds) -> Self {
        self.tenants.iter_mut().for_each(|tenant| tenant.read_at = Some(now));
        self
    }

    pub(super) fn work(&self) -> impl Iterator<Item = &Tenant> {
        self.tenants.iter().filter(|tenant| tenant.pod.is_work())
    }

    /// The Pods that keep it from being idle by CKS's test.
    pub(super) fn holders(&self) -> impl Iterator<Item = &Tenant> {
        self.tenants.iter().filter(|tenant| tenant.pod.keeps_active())
    }

    pub(super) fn is_active(&self) -> bool {
        self.host().is_active()
    }

    pub(super) fn is_faulty(&self) -> bool {
        self.node.has_fault() || self.is_marked_for_triage()
    }

    /// CKS means to take it to triage, which is what prefill brings a replacement for.
    pub(super) fn is_marked_for_triage(&self) -> bool {
        self.node.pending_state() == Some(cks::state::TRIAGE)
            || self.node.cordon_reasons().any(|reason| reason == "NeedsTriage")
    }
}

#[derive(Clone)]
pub struct ReviewScene<'a> {
    pub pool: &'a Pool,
    pub catalog: &'a Catalog,
    pub prices: &'a PriceList,
    pub now: Seconds,
    pub machines: Vec<Machine>,
    pub nodes_known: bool,
    pub pods_known: bool,
    /// If a reservation covers the pool: the Nodes of its other pools in all clusters, if known.
    pub reserved_elsewhere: Option<i64>,
    /// A `SunkCluster` is known to list it.
    pub is_in_sunk_cluster: bool,
}

impl<'a> ReviewScene<'a> {
    /// A scene that knows neither Nodes nor Pods.
    pub fn new(pool: &'a Pool, catalog: &'a Catalog, prices: &'a PriceList, now: Seconds) -> Self {
        Self {
            pool,
            catalog,
            prices,
            now,
            machines: Vec::new(),
            nodes_known: false,
            pods_known: false,
            reserved_elsewhere: None,
            is_in_sunk_cluster: false,
        }
    }

    /// These are all of the pool's Nodes.
    pub fn with_machines(self, machines: Vec<Machine>, pods_known: bool) -> Self {
        let machines = machines.into_iter().map(|machine| machine.read_at(self.now)).collect();
        Self { machines, nodes_known: true, pods_known, ..self }
    }

    /// For an estimate, or an edit that cannot end work. See [`Machine::of_host`].
    pub fn of_scene(scene: &Scene<'a>) -> Self {
        let machine = |host| Machine::of_host(host).read_at(scene.now);
        Self {
            machines: scene.hosts.iter().map(machine).collect(),
            nodes_known: scene.nodes_known,
            pods_known: scene.pods_known,
            ..Self::new(scene.pool, scene.catalog, scene.prices, scene.now)
        }
    }

    /// Whether everything that runs in the pool is known: every Node that CKS counts, and its Pods.
    pub(super) fn is_complete(&self) -> bool {
        self.sees_every_node() && self.pods_known
    }

    pub(super) fn sees_every_node(&self) -> bool {
        self.nodes_known && self.machines.len() as i64 >= self.pool.status.current
    }

    /// Whether the number of Nodes is known. A status without `currentNodes` reads as 0, so only a
    /// larger count is CKS's word.
    pub(super) fn is_counted(&self) -> bool {
        self.nodes_known || self.pool.status.current > 0
    }

    /// The Nodes of a pool that CKS has rejected, which may not have all that its spec says. Any
    /// edit can be the one that mends it, and lets the rest through.
    pub(super) fn nodes_held_back(&self) -> impl Iterator<Item = &Node> {
        let is_rejected = self.is_rejected();
        self.machines.iter().filter(move |_| is_rejected).map(|machine| &*machine.node)
    }

    pub(super) fn is_rejected(&self) -> bool {
        self.pool.is_rejected()
    }

    pub(super) fn has_racks(&self) -> bool {
        let is_rack_type = self.hardware().is_some_and(|hardware| hardware.rack);
        is_rack_type || self.pool.spec.target_racks.is_some()
    }

    /// Whether the number of racks is known too, if it has any. Racks come short, so the number of
    /// Nodes does not tell.
    pub(super) fn knows_its_size(&self) -> bool {
        let reported = self.pool.status.racks.map_or(0, |racks| racks.current);
        let report_fits = reported * cks::NODES_PER_RACK >= self.present();
        self.is_counted() && (!self.has_racks() || self.sees_every_node() || report_fits)
    }

    pub(super) fn is_surely_empty(&self) -> bool {
        self.is_counted() && self.present() == 0
    }

    /// Nodes present, by the larger of CKS's count and ours. A pool that nobody has counted is
    /// taken to be at its target.
    pub(super) fn present(&self) -> i64 {
        let seen = self.machines.len() as i64;
        let claimed =
            if self.is_counted() { self.pool.status.current } else { self.pool.spec.target() };
        seen.max(claimed)
    }

    pub(super) fn tenants(&self) -> impl Iterator<Item = &Tenant> {
        self.machines.iter().flat_map(|machine| &machine.tenants)
    }

    pub(super) fn work(&self) -> Vec<&Tenant> {
        self.machines.iter().flat_map(Machine::work).collect()
    }

    pub(super) fn may_have_work(&self) -> bool {
        if self.is_complete() { !self.work().is_empty() } else { !self.is_surely_empty() }
    }

    pub(super) fn hardware(&self) -> Option<&'a InstanceType> {
        self.catalog.get(&self.pool.spec.instance_type)
    }

    /// How many more Nodes are paid for when the pool goes from one size to another, beyond those
    /// that are paid for anyway.
    pub(super) fn paid_between(&self, from: i64, to: i64) -> Option<i64> {
        let Some(cover) = self.prices.cover_of(self.pool) else { return Some(to - from) };
        let beyond =
            |size: i64| Some((self.reserved_elsewhere? + size - cover.prepaid_nodes()).max(0));
        Some(beyond(to)? - beyond(from)?)
    }

    /// What that adds to the bill, in dollars an hour.
    pub(super) fn hourly_between(&self, from: i64, to: i64) -> Option<f64> {
        let on_demand = self.prices.unreserved(self.pool);
        match self.prices.cover_of(self.pool) {
            _ if from == to => Some(0.0),
            Some(cover) => {
                let others = self.reserved_elsewhere?;
                cover.change(others + from, others + to, on_demand)
            }
            None => Some(on_demand? * (to - from) as f64),
        }
    }

    /// The Nodes present, with a faulty one and the replacement that prefill has brought for it as
    /// one. That is how CKS counts towards the target, and bills.
    pub(super) fn billed(&self) -> i64 {
        self.present() - self.pool.overlap(self.present())
    }

    pub(super) fn gpus_per_node(&self) -> Option<i64> {
        match self.hardware() {
            Some(hardware) => Some(hardware.gpus.into()),
            None => self.machines.iter().map(|machine| machine.node.allocatable.gpus).max(),
        }
    }
}
