//! What can end when Nodes leave a pool. CKS picks them, so all that it could pick is shown.

use super::{
    Code, Effect, Fate, Machine, ReviewScene, Tenant, substrate, unknown_pods, version::Version,
};
use crate::{
    cks::{NODES_PER_RACK, label},
    model::{Node, Spec},
    text::{count, count_verb, group_by},
};
use std::{cmp::Reverse, collections::BTreeSet};

/// What leaves in one piece.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Node,
    Rack,
}

pub struct Removal<'a> {
    scene: &'a ReviewScene<'a>,
    unit: Unit,
    /// How many units have to go.
    leaving: i64,
    /// How many Nodes that is, at most.
    pub nodes: i64,
    /// How many units are certainly idle by CKS's test.
    idle: i64,
    /// How many of `nodes` are in units that are not idle.
    busy_nodes: i64,
}

/// Who goes on to busy Nodes once the idle ones have gone, if anyone does.
pub fn who_takes_busy_nodes(version: &Version) -> Option<&'static str> {
    let strategy = &version.field("lifecycle")["scaleDownStrategy"];
    if version.spec.prefer_idle {
        Some("PreferIdle")
    } else if version.spec.autoscaling {
        Some("The autoscaler")
    } else if strategy.is_null() || strategy == "IdleOnly" {
        None
    } else {
        Some("Pooldeck does not know this strategy, and assumes that it")
    }
}

impl<'a> Removal<'a> {
    pub fn of_nodes(scene: &'a ReviewScene, leaving: i64) -> Self {
        let idle = scene.machines.iter().filter(|machine| !machine.is_active()).count();
        let idle = if scene.is_complete() { idle as i64 } else { 0 };
        Self {
            scene,
            unit: Unit::Node,
            leaving,
            nodes: leaving,
            idle,
            busy_nodes: (leaving - idle).max(0),
        }
    }

    /// `None` unless the pool has racks, and more than `spec` asks for. Racks go whole, and some
    /// have fewer than 18 Nodes.
    pub fn of_racks(scene: &'a ReviewScene, spec: &Spec) -> Option<Self> {
        if !(scene.has_racks() || spec.target_racks.is_some()) {
            return None;
        }
        let mut by_rack = group_by(&scene.machines, |machine| rack_of(machine));
        let unplaced = by_rack.remove(&None).unwrap_or_default();
        let reported = scene.pool.status.racks.map_or(0, |racks| racks.current);
        let fewest_possible = (scene.present() + NODES_PER_RACK - 1) / NODES_PER_RACK;
        let racks = fewest_possible.max(reported).max(by_rack.len() as i64);
        let leaving = racks - spec.target() / NODES_PER_RACK;
        if leaving <= 0 || scene.present() == 0 {
            return None;
        }

        // A busy Node whose rack is not known may be the one busy Node of any rack.
        let is_busy = |machine: &&Machine| machine.is_active();
        let busy_racks = by_rack.values().filter(|rack| rack.iter().any(is_busy)).count();
        let busy_unplaced = unplaced.iter().copied().filter(is_busy).count();
        let seen_racks = if unplaced.is_empty() { by_rack.len() as i64 } else { racks };
        let idle = (seen_racks - (busy_racks + busy_unplaced) as i64).max(0);
        let idle = if scene.is_complete() { idle } else { 0 };

        let mut nodes = (leaving * NODES_PER_RACK).min(scene.present());
        let mut busy_nodes = ((leaving - idle) * NODES_PER_RACK).clamp(0, nodes);
        if scene.is_complete() && unplaced.is_empty() {
            // Idle racks go first, and of those that are alike the largest may.
            let described = |rack: &Vec<&Machine>| (rack.iter().any(is_busy), rack.len() as i64);
            let mut going: Vec<(bool, i64)> = by_rack.values().map(described).collect();
            going.sort_by_key(|(is_busy, size)| (*is_busy, Reverse(*size)));
            going.truncate(leaving as usize);
            nodes = going.iter().map(|(_, size)| size).sum();
            busy_nodes = going.iter().filter(|(is_busy, _)| *is_busy).map(|(_, size)| size).sum();
        }
        Some(Self { scene, unit: Unit::Rack, leaving, nodes, idle, busy_nodes })
    }

    pub fn effects(&self, version: &Version) -> Vec<Effect> {
        let forced_by = who_takes_busy_nodes(version);
        let mut effects = vec![self.summary()];
        if !self.scene.is_complete() {
            effects.push(unknown_pods(self.nodes));
        }
        effects.extend(self.overlooked_work(forced_by.is_some()));
        if self.shortfall() > 0 {
            effects.push(match forced_by {
                Some(who) => self.busy_units_go(who),
                None => self.stall(),
            });
        }
        if self.scene.pool.is_control_plane() {
            let effect = Effect::critical(Code::ControlPlane, self.nodes)
                .title("This pool is CoreWeave's")
                .detail(
                    "It runs CKS's own components. Ask CoreWeave Support before you shrink it.",
                );
            effects.push(effect);
        }
        effects.extend(substrate(self.scene.machines.iter()));
        effects.extend(self.lost_replacement());
        effects.extend(self.held_nodes());
        effects
    }

    pub fn fate(&self, version: &Version) -> Option<Fate> {
        let busy = self.busy_nodes;
        let wait = if who_takes_busy_nodes(version).is_some() { 0 } else { busy };
        // CKS can pick those first that only look idle to it.
        let looks_idle =
            |machine: &&Machine| !machine.is_active() && machine.work().next().is_some();
        let overlooked = self.scene.machines.iter().filter(looks_idle).count() as i64;
        let go_now = (self.nodes - busy - overlooked).max(0);
        let jobs = if wait > 0 { self.jobs_in_the_way() } else { 0 };
        let fate = Fate { go_now, wait, jobs, end_work: self.nodes - go_now - wait };
        self.scene.is_complete().then_some(fate)
    }

    /// How many jobs free enough units by ending, if those that free the most end first.
    fn jobs_in_the_way(&self) -> i64 {
        let busy = self.scene.machines.iter().filter(|machine| machine.is_active());
        let units = group_by(busy, |machine| match self.unit {
            Unit::Node => Some(&*machine.node.name),
            Unit::Rack => rack_of(machine),
        });
        // Slurm's jobs share the id of their `slurmd`, and hidden runs share a name.
        let job = |tenant: &Tenant| (tenant.workload_id.clone(), tenant.pod.workload());
        let jobs_of_units = units.into_values().map(|machines| {
            machines.into_iter().flat_map(Machine::holders).map(job).collect::<BTreeSet<_>>()
        });
        let mut alike = Vec::from_iter(group_by(jobs_of_units, BTreeSet::clone));
        alike.sort_by_key(|(jobs, units)| (Reverse(units.len()), jobs.len()));
        let mut ending = BTreeSet::new();
        let mut freed = 0;
        for (jobs, units) in alike {
            if freed < self.shortfall() {
                ending.extend(jobs);
                freed += units.len() as i64;
            }
        }
        ending.len() as i64
    }

    /// The units that have to go beyond the idle ones.
    fn shortfall(&self) -> i64 {
        self.leaving - self.idle
    }

    fn noun(&self) -> &'static str {
        match self.unit {
            Unit::Node => "Node",
            Unit::Rack => "rack",
        }
    }

    /// What runs on the Nodes that `wanted` picks; nothing if that is not known.
    fn tenants<I: Iterator<Item = &'a Tenant>>(
        &self,
        wanted: impl Fn(&'a Machine) -> I,
    ) -> Vec<&'a Tenant> {
        if !self.scene.pods_known {
            return Vec::new();
        }
        self.scene.machines.iter().flat_map(wanted).collect()
    }

    fn summary(&self) -> Effect {
        let idleness = if self.scene.is_complete() {
            format!("{} idle now, as CKS sees it.", count_verb(self.idle, self.noun(), "is", "are"))
        } else {
            "How many are idle is unknown.".into()
        };
        let racks = match self.unit {
            Unit::Node => String::new(),
            Unit::Rack => {
                format!("CKS removes whole racks: {} here. ", count(self.leaving, "rack"))
            }
        };
        Effect::warning(Code::Shrink, self.nodes)
            .title(format!("{} to be removed", count(self.nodes, "Node")))
            .detail(format!(
                "{racks}{idleness} CKS picks which Nodes go. What is on their local disks is \
                 lost, and getting Nodes back depends on free capacity and your quota."
            ))
    }

    /// Work that does not keep its Node from counting as idle.
    fn overlooked_work(&self, is_forced: bool) -> Vec<Effect> {
        // A scale-down that stalls takes a busy Node later, with whatever is left on it.
        let stalls = self.shortfall() > 0 && !is_forced;
        let overlooked = self.tenants(|machine| {
            let can_go = stalls || machine.holders().next().is_none();
            machine
                .work()
                .filter(move |tenant| can_go && !tenant.pod.keeps_active() && !tenant.pod.substrate)
        });
        let (daemons, interruptible): (Vec<&Tenant>, Vec<&Tenant>) =
            overlooked.into_iter().partition(|tenant| tenant.pod.is_daemon());

        let mut effects = Vec::new();
        if !interruptible.is_empty() {
            let pods = count(interruptible.len(), "interruptible Pod");
            let effect = Effect::critical(Code::Interruptible, interruptible.len())
                .title(format!("Up to {pods} on idle Nodes can end"))
                .detail("CKS counts a Node as idle when all of its Pods are interruptible.")
                .naming_workloads(&interruptible);
            effects.push(effect);
        }
        if !daemons.is_empty() {
            let pods = count(daemons.len(), "DaemonSet Pod");
            let effect = Effect::critical(Code::Daemons, daemons.len())
                .title(format!("Up to {pods} with GPUs can end"))
                .detail("CKS does not count a DaemonSet's Pods, so their Nodes look idle to it.")
                .naming_workloads(&daemons);
            effects.push(effect);
        }
        effects
    }

    fn busy_units_go(&self, who: &str) -> Effect {
        let has_holder = |machine: &Machine| machine.holders().next().is_some();
        let held = self.scene.machines.iter().filter(|machine| has_holder(machine));
        let held_racks = BTreeSet::from_iter(held.filter(|_| self.unit == Unit::Rack).map(rack_of));
        // A busy rack takes its idle Nodes along. A Node whose rack is not known may be in any.
        let goes_along = |machine: &Machine| match rack_of(machine) {
            None => !held_racks.is_empty(),
            rack => held_racks.contains(&rack) || held_racks.contains(&None),
        };
        let at_risk = self.tenants(|machine| {
            let is_held = has_holder(machine) || goes_along(machine);
            machine.work().filter(move |_| is_held)
        });
        let units = count(self.shortfall(), &format!("busy {}", self.noun()));
        Effect::critical(Code::Busy, self.shortfall())
            .title(format!("{units} must go"))
            .detail(format!(
                "{who} removes busy Nodes when no idle one is left, and you do not choose which. \
                 Any of these runs can end."
            ))
            .naming_workloads(&at_risk)
    }

    fn stall(&self) -> Effect {
        let units = count(self.shortfall(), self.noun());
        Effect::warning(Code::Stall, self.shortfall())
            .title(format!("It will stall {units} above the target"))
            .detail(
                "IdleOnly waits for Nodes to become idle, and you pay for them until then. These \
                 Pods keep them active.",
            )
            .naming_pods(&self.tenants(Machine::holders))
    }

    fn held_nodes(&self) -> Option<Effect> {
        let held = self.scene.machines.iter().filter(|machine| machine.node.is_kept_out());
        let held = Vec::from_iter(held.map(|machine| format!("{} is held", machine.node.name)));
        let effect = Effect::warning(Code::Held, held.len())
            .title("A held Node can be among those that go")
            .detail(
                "It looks idle to CKS. Its hold goes with it, so tell Support first if you \
                 suspect it of a fault.",
            );
        (!held.is_empty()).then(|| effect.evidence(held))
    }

    fn lost_replacement(&self) -> Option<Effect> {
        let replaced: Vec<String> = self
            .scene
            .machines
            .iter()
            .filter(|machine| machine.node.holding("Prefill").is_some())
            .map(|machine| format!("{} is being replaced", machine.node.name))
            .collect();
        let replacements = self.scene.pool.status.prefill.max(replaced.len() as i64);
        if replacements == 0 {
            return None;
        }
        let effect = Effect::warning(Code::Replacement, replacements)
            .title("The replacement for a faulty Node can be removed")
            .detail(
                "A Node that prefill brings is idle until work moves onto it, and idle Nodes go \
                 first. The work on the faulty Node may then have nowhere to go when it is \
                 drained.",
            )
            .evidence(replaced);
        Some(effect)
    }
}

fn rack_of(machine: &Machine) -> Option<&str> {
    rack_of_node(&machine.node)
}

pub(super) fn rack_of_node(node: &Node) -> Option<&str> {
    let labels = [label::NVLINK_DOMAIN, label::RACK];
    labels.into_iter().find_map(|key| node.filled_label(key))
}
