//! Which pools a run waits for. A pool may have no Nodes yet, so this asks less than a fit does.

use crate::{
    cks::{label, unconfirmed},
    model::{Group, Host, NODE_NAME, Pool, Requirement, Scene, Test, Waiting},
};
use std::{
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

pub fn waits_for(run: &Waiting, pool: &Pool, hosts: &[Host]) -> bool {
    run.groups.iter().any(|group| could_use(group, pool, hosts))
}

/// Whether the Pods ask for labels that this pool's Nodes have, or would have. Those that pick no
/// hardware could use any pool that has their GPUs, and whose taints they tolerate.
pub fn could_use(group: &Group, pool: &Pool, hosts: &[Host]) -> bool {
    let is_met = |requirement: &Requirement| match requirement.key.as_str() {
        label::POOL => requirement.accepts(Some(&pool.name)),
        label::TYPE | label::KUBERNETES_TYPE | unconfirmed::INSTANCE_TYPE_LABEL => {
            requirement.accepts(Some(&pool.spec.instance_type))
        }
        NODE_NAME => hosts.iter().any(|host| requirement.accepts(Some(&host.node.name))),
        key if hosts.is_empty() => {
            key.starts_with("kubernetes.io/") && !picks(requirement) || requirement.accepts(None)
        }
        key => hosts.iter().any(|host| requirement.accepts(host.node.label(key))),
    };
    let suits = || {
        let gpus = group.requests.gpus;
        gpus > 0
            && hosts.iter().any(|host| host.node.allocatable.gpus >= gpus)
            && pool.spec.taints.iter().all(|taint| group.constraints.tolerates(taint))
    };
    let mut terms = group.constraints.nodes.0.iter();
    terms.any(|term| term.iter().all(is_met) && (term.iter().any(picks) || suits()))
}

/// The most of a pool's Nodes that the waiting runs could fill, if those Nodes were empty.
pub fn nodes_wanted(scene: &Scene) -> i64 {
    let of_group = |group: &Group| {
        let on_one = |host: &Host| {
            let share = |offered: i64, asked: i64| offered.checked_div(asked).unwrap_or(i64::MAX);
            let shares = host.node.allocatable.combine(group.requests, share);
            shares.milli_cpus.min(shares.memory).min(shares.gpus)
        };
        match scene.hosts.iter().map(on_one).max().unwrap_or(1) {
            0 => 0,
            _ if group.constraints.minds_neighbours() => group.pods,
            pods => (group.pods - 1) / pods + 1,
        }
    };
    let groups = scene.waiting.iter().flat_map(|run| &run.groups).filter(|group| {
        scene.pool.spec.taints.iter().all(|taint| group.constraints.tolerates(taint))
            && could_use(group, scene.pool, scene.hosts)
    });
    groups.map(of_group).fold(0, i64::saturating_add)
}

/// Whether it picks hardware, and not only an operating system or the like.
fn picks(Requirement { key, test }: &Requirement) -> bool {
    matches!(test, Test::In(_)) && (key == label::HOSTNAME || !key.starts_with("kubernetes.io/"))
}

/// Whether `waits_for` says the same of every run, for two states of a pool.
pub fn is_wanted_alike((pool, hosts): (&Pool, &[Host]), (other, others): (&Pool, &[Host])) -> bool {
    let is_alike = |(Host { node, .. }, Host { node: other, .. }): (&Host, &Host)| {
        Arc::ptr_eq(node, other)
            || (&node.name, &node.labels, node.allocatable)
                == (&other.name, &other.labels, other.allocatable)
    };
    (&pool.name, &pool.spec.instance_type, &pool.spec.taints, hosts.len())
        == (&other.name, &other.spec.instance_type, &other.spec.taints, others.len())
        && hosts.iter().zip(others).all(is_alike)
}

/// The GPUs that waiting runs ask of one pool.
#[apply(wire!)]
#[derive(Default)]
pub struct WaitingGpus {
    /// Their Pods name this pool and no other.
    pub own: i64,
    /// Their Pods would run on another pool too, which then counts them as well.
    pub shared: i64,
    /// The shared ones, by an id that is the same in each pool that counts them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, i64>,
}

impl WaitingGpus {
    /// `None` if none wait.
    pub fn of(scene: &Scene) -> Option<Self> {
        let groups = scene.waiting.iter().flat_map(|run| &run.groups);
        let is_here =
            |group: &&Group| group.gpus() > 0 && could_use(group, scene.pool, scene.hosts);
        let names_only_this_pool = |Requirement { key, test }: &Requirement| {
            key == label::POOL
                && matches!(test, Test::In(names) if *names == [scene.pool.name.as_str()])
        };
        let mut waiting = Self::default();
        for group in groups.filter(is_here) {
            let constraints = &group.constraints;
            if constraints.nodes.0.iter().all(|term| term.iter().any(names_only_this_pool)) {
                waiting.own = waiting.own.saturating_add(group.gpus());
                continue;
            }
            let wish = (&constraints.nodes, &constraints.tolerations, group.requests.gpus);
            let id = BuildHasherDefault::<DefaultHasher>::new().hash_one(wish) as u32;
            let part = waiting.parts.entry(format!("{id:x}")).or_default();
            *part = part.saturating_add(group.gpus());
            waiting.shared = waiting.shared.saturating_add(group.gpus());
        }
        (waiting != Self::default()).then_some(waiting)
    }

    /// Of several pools of one cluster. What more than one could take counts once.
    pub fn total<'a>(pools: impl Iterator<Item = &'a Self> + Clone) -> i64 {
        let shared: BTreeMap<&String, &i64> = pools.clone().flat_map(|pool| &pool.parts).collect();
        pools.map(|pool| pool.own).chain(shared.into_values().copied()).fold(0, i64::saturating_add)
    }
}
