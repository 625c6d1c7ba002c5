//! Why a pool has more Nodes, or more racks, than its target.

use super::{
    Cause, Deadline, Finding, Owner, Remedy,
    deadline::{CKS_TIMEOUT, since},
};
use crate::{
    cks::NODES_PER_RACK,
    model::{Host, Pod, Scene, by_name},
    text::{count, count_verb, dollars},
    time::{HOUR, MINUTE},
};

/// What has to leave. Racks go whole.
struct Surplus<'a> {
    noun: &'static str,
    extra: i64,
    /// The Nodes of each unit that could go.
    units: Vec<Vec<&'a Host>>,
    nodes: i64,
}

impl<'a> Surplus<'a> {
    fn of(scene: &Scene<'a>) -> Self {
        let Some(racks) = scene.racks() else {
            let status = &scene.pool.status;
            let extra = status.current - scene.pool.spec.target() - status.prefill;
            let units = scene.hosts.iter().map(|host| vec![host]).collect();
            return Self { noun: "Node", extra, units, nodes: extra };
        };
        let extra = racks.present - racks.target;
        let mut units: Vec<_> = scene.hosts_by_rack().into_values().collect();
        if units.is_empty() {
            units.push(scene.hosts.iter().collect());
        }
        Self { noun: "rack", extra, units, nodes: (extra * NODES_PER_RACK).min(scene.present()) }
    }

    fn idle_hosts(&self) -> Vec<&'a Host> {
        let is_idle = |unit: &&Vec<&Host>| unit.iter().all(|host| !host.is_active());
        self.units.iter().filter(is_idle).flatten().copied().collect()
    }
}

pub fn find(scene: &Scene) -> Option<Finding> {
    let spec = &scene.pool.spec;
    let surplus = Surplus::of(scene);
    let finding = if surplus.extra <= 0 {
        overlap(scene)?
    } else if !scene.nodes_known {
        let title = format!("{} above target", count(surplus.extra, surplus.noun));
        let detail = "Pooldeck cannot see the Nodes, so whether any is idle is unknown.";
        let deadline = Deadline::yours(since(scene, "AtTarget") + HOUR);
        Finding::patient(Cause::Surplus, scene, deadline, title, detail).next_if(
            Owner::You,
            "Look with kubectl for Pods that keep the Nodes active.",
            None,
        )
    } else if spec.prefer_idle || spec.autoscaling || !surplus.idle_hosts().is_empty() {
        leaving(scene, &surplus)
    } else {
        stalled(scene, surplus)
    };
    Some(finding.counts(scene))
}

fn overlap(scene: &Scene) -> Option<Finding> {
    let replacements =
        Some(scene.pool.overlap(scene.pool.status.current)).filter(|nodes| *nodes > 0)?;
    let title = format!("{} ready", count_verb(replacements, "replacement Node", "is", "are"));
    let detail = "With prefill, CKS adds a replacement before it drains the faulty Node, so the \
        pool is above its target for a while. The overlap is not billed twice.";
    let stages = scene.nodes().filter_map(|node| node.holding("Prefill")?.since);
    let started = stages.min().unwrap_or(scene.unchanged_since);
    let deadline = Deadline::coreweaves(started + scene.pool.spec.prefill_timeout + CKS_TIMEOUT);
    Some(Finding::patient(Cause::PrefillOverlap, scene, deadline, title, detail))
}

fn leaving(scene: &Scene, surplus: &Surplus) -> Finding {
    let idle = surplus.idle_hosts();
    let is_seen = scene.pool.status.reason("AtTarget") == "OverTarget";
    let asked = if is_seen { since(scene, "AtTarget") } else { scene.unchanged_since };
    let idle_since = |host: &&Host| {
        host.node.condition("CWActive").and_then(|active| active.since).unwrap_or(asked)
    };
    let due = match idle.iter().map(idle_since).min() {
        Some(first_idle) => asked.max(first_idle) + 10 * MINUTE,
        // Busy Nodes are drained first.
        None => asked + HOUR,
    };
    let waiting = count_verb(surplus.extra, surplus.noun, "is", "are");
    let title = format!("{waiting} waiting to be removed");
    let detail = "CKS should remove idle Nodes within 10 minutes.";
    Finding::patient(Cause::Surplus, scene, Deadline::coreweaves(due), title, detail)
        .on(idle.iter().map(|host| &*host.node))
}

fn stalled(scene: &Scene, mut surplus: Surplus) -> Finding {
    let noun = surplus.noun;
    let cost = scene.price().map(|price| dollars(price * surplus.nodes as f64));
    let cost = cost.map(|cost| format!(" at {cost} an hour")).unwrap_or_default();
    let detail = format!(
        "This pool gives up only idle {noun}s (IdleOnly), and none is idle, so you keep {}{cost}.",
        count(surplus.extra, &format!("extra {noun}"))
    );
    // The cheapest to empty come first: no GPU work, then few Pods.
    surplus.units.sort_by_key(|unit| {
        let pods = unit.iter().flat_map(|host| host.pods());
        let working = pods.filter(|pod| pod.keeps_active() && !pod.crash_looping).count();
        (unit.iter().map(|host| host.gpus_in_use()).sum::<i64>(), working)
    });
    let pods = surplus.units.iter().flatten().flat_map(|host| host.pods());
    let holders: Vec<&Pod> = pods.filter(|pod| pod.keeps_active()).collect();
    let (cause, title) = match holders.iter().any(|pod| pod.crash_looping) {
        true => (Cause::CrashLoopBlocksScaleDown, "A crash-looping Pod stalls the scale-down"),
        false => (Cause::Stalled, "The scale-down has stalled"),
    };
    let evidence = match scene.pods_known {
        true => by_name(holders, Some(scene.now)),
        false => scene
            .nodes()
            .filter_map(|node| Some(format!("{}: {}", node.name, node.condition("CWActive")?)))
            .collect(),
    };
    let cheapest = surplus.units.iter().take(surplus.extra as usize).flatten();
    let step = format!(
        "End or move the Pods on a {noun}, or switch to PreferIdle, which ends them for you."
    );
    Finding::new(cause, Owner::You, title, detail)
        .evidence(evidence)
        .on(cheapest.map(|host| &*host.node))
        .next(&step, scene.pods_known.then_some(Remedy::Workloads))
}
