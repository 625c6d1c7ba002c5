//! Assumptions about each Node by itself.

use super::{Check, Survey, tally::Tally};
use crate::{
    cks::{NODES_PER_RACK, label, state},
    findings::is_known_reason,
    model::{Catalog, Host, Node},
    text::{group_by, is_code},
};

const CONDITIONS: [&str; 7] = [
    "CWActive",
    "CWRegistered",
    "CWNodeRemoval",
    "SlurmRunning",
    "SlurmDrain",
    "SlurmCordon",
    "SlurmNotResponding",
];
const PREFILL_STAGES: [&str; 3] = ["AwaitingReplacement", "AwaitingIdleTimeout", "TimeoutExceeded"];

pub fn checks(survey: &Survey, hosts: &[&Host], catalog: &Catalog) -> Vec<Check> {
    let nodes: Vec<&Node> = hosts.iter().map(|host| &*host.node).collect();
    let has_pool = survey.hosts.iter().flatten().map(|(_, pool)| pool.is_some());
    vec![
        Tally::of(has_pool.filter(|_| survey.pools.is_some())).check(
            "node-pools",
            "Each Node's label names a pool that exists.",
            "Node",
            "Such a Node is listed, but counts towards no pool and no review.",
        ),
        marks(&nodes),
        conditions(&nodes),
        states(&nodes),
        cordon_reasons(&nodes),
        hardware(&nodes, catalog),
        racks(&nodes, catalog),
    ]
}

fn marks(nodes: &[&Node]) -> Check {
    let mut tally = Tally::default();
    // A Node that is still joining has not been given them.
    for node in nodes.iter().filter(|node| node.is_ready()) {
        let labels = [label::TYPE, label::STATE, label::NCORE];
        let missing_label = labels.into_iter().find(|key| node.filled_label(key).is_none());
        let conditions = ["PhaseState", "CWActive"];
        let missing_condition = conditions.into_iter().find(|kind| node.condition(kind).is_none());
        let missing = missing_label.or(missing_condition);
        tally.add_named(missing.is_none(), missing);
    }
    tally.check(
        "node-marks",
        "Each Ready Node has CKS's labels for type, state and image, and PhaseState and CWActive.",
        "Node",
        "Without PhaseState a Node cannot be rebooted or cordoned. The rest is shown as unknown.",
    )
}

/// Any operator can add conditions to a Node, so only CoreWeave's prefixes are looked at.
fn conditions(nodes: &[&Node]) -> Check {
    let mut tally = Tally::default();
    for condition in nodes.iter().flat_map(|node| &node.conditions) {
        let kind = &*condition.kind;
        if kind == "Prefill" && condition.is_true() {
            let stage = &*condition.reason;
            tally.add_named(
                PREFILL_STAGES.contains(&stage),
                Some(stage).filter(|stage| is_code(stage)),
            );
        } else if kind.starts_with("CW") || kind.starts_with("Slurm") {
            tally.add_named(CONDITIONS.contains(&kind), Some(kind).filter(|kind| is_code(kind)));
        }
    }
    tally.check(
        "node-conditions",
        "CKS and Slurm set only the documented conditions on Nodes.",
        "condition",
        "The Node's page shows it, and no finding takes it into account.",
    )
}

fn states(nodes: &[&Node]) -> Check {
    let mut tally = Tally::default();
    let of_node = |node: &&'_ Node| -> Vec<String> {
        [node.state()].into_iter().chain(node.pending_state()).map(String::from).collect()
    };
    for name in nodes.iter().flat_map(of_node).filter(|name| !name.is_empty()) {
        let is_plain = name.chars().all(|each| each.is_ascii_lowercase() || each == '-');
        let is_coreweaves = is_plain && name.starts_with("production-");
        tally.add_named(state::DOCUMENTED.contains(&&*name), is_coreweaves.then_some(&name));
    }
    tally.check(
        "node-states",
        "Nodes are in the documented states, and wait for no other.",
        "state",
        "Pooldeck shows the state as it is, and refuses to reboot or cordon a Node that is in it.",
    )
}

fn cordon_reasons(nodes: &[&Node]) -> Check {
    let mut tally = Tally::default();
    for node in nodes {
        // A word between the commas of somebody's sentence is no code.
        let are_codes = node.cordon_reasons().all(is_code);
        for reason in node.cordon_reasons() {
            tally.add_named(is_known_reason(reason), are_codes.then_some(reason));
        }
    }
    tally.check(
        "cordon-reasons",
        "Nodes are cordoned only for the documented reasons.",
        "cordon reason",
        "Pooldeck cannot say what CKS does next, and tells you to ask CoreWeave.",
    )
}

fn hardware(nodes: &[&Node], catalog: &Catalog) -> Check {
    let mut tally = Tally::default();
    // One Node may have lost a GPU, so the best of each type is compared.
    for (name, same) in group_by(nodes, |node| node.instance_type()) {
        let most = same.iter().map(|node| node.allocatable.gpus).max();
        if let Some(known) = catalog.get(name) {
            tally.add_named(most == Some(known.gpus.into()), Some(&known.name));
        }
    }
    tally.check(
        "gpu-counts",
        "Nodes offer as many whole GPUs as the catalog says.",
        "instance type",
        "With MIG or time-slicing, the allocated GPUs are shown as unknown.",
    )
}

fn racks(nodes: &[&Node], catalog: &Catalog) -> Check {
    let is_of_rack_type =
        |node: &&&Node| catalog.get(node.instance_type()).is_some_and(|known| known.rack);
    let mut tally = Tally::default();
    for (rack, members) in
        group_by(nodes.iter().filter(is_of_rack_type), |node| node.nvlink_domain())
    {
        let holds = rack.is_some() && members.len() as i64 <= NODES_PER_RACK;
        members.iter().for_each(|_| tally.add(holds));
    }
    tally.check(
        "racks",
        "Each Node of a rack type names its NVLink domain, which has at most 18 Nodes.",
        "rack Node",
        "Pooldeck cannot tell how many Nodes of a rack are out, and may let too many be rebooted.",
    )
}
