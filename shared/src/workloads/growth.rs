//! What new Nodes of a pool would do for a run.

use crate::{
    cks::{NODES_PER_RACK, label},
    fit::{Capacity, Question, could_use},
    model::{Condition, Group, Host, Node, Resources, Scene, Test, Tier},
};
use std::sync::Arc;

const MOST_NEW_NODES: i64 = 2000;

/// Whether some of the Pods select the pool's Nodes, or those that it would get, and tolerate its
/// taints.
pub(super) fn would_serve(scene: &Scene, groups: &[Group]) -> bool {
    let new = Vec::from_iter(scene.hosts.is_empty().then(|| new_host(scene, groups)).flatten());
    groups.iter().any(|group| {
        scene.pool.spec.taints.iter().all(|taint| group.constraints.tolerates(taint))
            && [scene.hosts, &new].iter().any(|hosts| could_use(group, scene.pool, hosts))
    })
}

/// The fewest new Nodes of the pool with which the run has room. Racks come whole.
pub(super) fn nodes_needed(capacity: &Capacity, scene: &Scene, groups: &[Group]) -> Option<i64> {
    let unit = if scene.racks().is_some() { NODES_PER_RACK } else { 1 };
    let pods =
        groups.iter().map(|group| group.pods).fold(0, i64::saturating_add).min(MOST_NEW_NODES);
    // A rack may hold only one slice, however small.
    let most = if unit == 1 { pods } else { pods.min(MOST_NEW_NODES / unit) };
    let model = new_host(scene, groups)?;
    let new = Vec::from_iter((0..most * unit).map(|place| numbered(&model, place, unit)));
    let has_room = |units: i64| {
        let hosts = capacity.hosts.iter().copied().chain(&new[..(units * unit) as usize]);
        Capacity::of(hosts).try_out(Question::now(groups)).has_room()
    };
    let counts = Vec::from_iter(1..=most);
    counts.get(counts.partition_point(|units| !has_room(*units))).map(|units| units * unit)
}

/// As a new Node of the pool would be: like its best, or else as the catalog has it.
fn new_host(scene: &Scene, groups: &[Group]) -> Option<Host> {
    let best = scene.hosts.iter().filter(|host| !host.node.is_out_of_service());
    if let Some(host) = best.max_by_key(|host| (host.node.allocatable.gpus, host.is_idle())) {
        let fixtures = host.pods.iter().filter(|pod| pod.is_fixture());
        return Some(Host::new(host.node.clone(), fixtures.cloned().collect()));
    }
    let (hardware, spec) = (scene.hardware()?, &scene.pool.spec);
    let mut labels = Vec::from_iter(
        [label::TYPE, label::KUBERNETES_TYPE]
            .map(|key| (key.into(), hardware.name.as_str().into())),
    );
    labels.push((label::POOL.into(), scene.pool.name.as_str().into()));
    // A class such as `H100_NVLINK_80GB` starts with its model.
    let model = hardware.gpu_model.replace(' ', "_");
    let is_own = |class: &&String| {
        class.strip_prefix(&model).is_some_and(|it| it.is_empty() || it.starts_with('_'))
    };
    for wish in groups.iter().flat_map(|group| group.constraints.nodes.0.iter().flatten()) {
        if let (label::GPU_CLASS | label::GPU_MODEL, Test::In(classes)) = (&*wish.key, &wish.test) {
            labels.extend(
                classes
                    .iter()
                    .find(is_own)
                    .map(|it| (wish.key.as_str().into(), it.as_str().into())),
            );
        }
    }
    labels.sort();
    let others = groups.iter().flat_map(|group| &group.constraints.other_resources);
    let node = Node {
        labels,
        taints: spec.taints.clone(),
        conditions: vec![Condition {
            kind: "Ready".into(),
            status: "True".into(),
            ..Default::default()
        }],
        allocatable: Resources {
            milli_cpus: i64::from(hardware.vcpus) * 1000,
            memory: i64::from(hardware.ram_gb) << 30,
            gpus: hardware.gpus.into(),
        },
        other_resources: others.cloned().collect(),
        ..Node::default()
    };
    Some(Host::new(node.into(), Vec::new()))
}

fn numbered(model: &Host, place: i64, unit: i64) -> Host {
    let mut host = model.clone();
    let node = Arc::make_mut(&mut host.node);
    node.name = format!("(new Node {place})").as_str().into();
    let racks = Tier::Rack.keys().into_iter().filter(|_| unit > 1);
    let rack = format!("(new rack {})", place / unit);
    let own = Vec::from_iter(
        racks.map(|key| (key, rack.as_str())).chain([(label::HOSTNAME, &*node.name)]),
    );
    node.labels.retain(|(key, _)| own.iter().all(|(own, _)| key != own));
    node.labels.extend(own.into_iter().map(|(key, value)| (key.into(), value.into())));
    node.labels.sort();
    host
}
