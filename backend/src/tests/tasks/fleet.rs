//! A whole pool is updated under jobs that come and go, while a Node fails and leaders die.
//! Every limit is checked from the cluster alone. `make test-long` does it with 400 Nodes.

use super::{Cks, NODES, Site, rollout};
use crate::tests::{
    database::TestDatabase,
    replica::Replica,
    world::{Fault, is_write},
};
use pooldeck_shared::{
    cks::{NODES_PER_RACK, RACK_TOLERATES, REBOOTS_FOR_SUPPORT, label, state},
    model::Node,
    text::group_by,
};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const SPARES: usize = 3;
const MOST_ROUNDS: usize = 1000;

on_both_databases!(no_job_ends_no_limit_is_passed_and_no_node_is_rebooted_twice);

/// Plays the scheduler, and watches.
struct Witness {
    dice: fastrand::Rng,
    at_once: usize,
    /// By Node: the Pod, and the round in which it ends.
    jobs: BTreeMap<String, (String, usize)>,
    started: usize,
    rebooting: BTreeSet<String>,
    reboots: BTreeMap<String, usize>,
    out: BTreeSet<String>,
    most_out: usize,
}

impl Witness {
    async fn come_and_go(&mut self, cks: &Cks, round: usize) {
        for (_, (pod, _)) in self.jobs.extract_if(.., |_, (_, end)| *end <= round) {
            cks.end(&pod).await;
        }
        for node in cks.nodes().await.iter().filter(|node| node.is_ready() && !node.cordoned) {
            if !self.jobs.contains_key(&*node.name) && self.dice.u8(..12) == 0 {
                self.started += 1;
                let pod = format!("job-{}", self.started);
                cks.world.pod(&pod, &node.name, ["Job", &pod, &pod]).await;
                self.jobs.insert(node.name.to_string(), (pod, round + self.dice.usize(3..15)));
            }
        }
    }

    async fn check(&mut self, cks: &Cks) {
        let running = BTreeSet::from_iter(self.jobs.values().map(|(pod, _)| pod.clone()));
        assert_eq!(BTreeSet::from_iter(cks.pods().await), running, "a job has ended");
        let nodes = cks.nodes().await;
        let names = |wanted: &dyn Fn(&Node) -> bool| -> BTreeSet<String> {
            nodes.iter().filter(|node| wanted(node)).map(|node| node.name.to_string()).collect()
        };
        let out = names(&|node| node.is_unavailable() && node.state() != state::REBOOT_FAILED);
        assert!(out.len() <= self.at_once && out.len() < REBOOTS_FOR_SUPPORT, "{out:?} are out");
        assert!(out.iter().all(|node| !self.jobs.contains_key(node)), "a busy Node is cordoned");
        let unavailable = nodes.iter().filter(|node| node.is_unavailable());
        for (rack, out) in group_by(unavailable, |node| node.nvlink_domain()) {
            assert!(out.len() <= RACK_TOLERATES, "{rack:?} has {} out", out.len());
        }
        let idle = names(&|node| !node.is_unavailable() && !self.jobs.contains_key(&*node.name));
        assert!(out.is_subset(&self.out) || idle.len() >= SPARES, "it took a spare");
        let rebooting = names(&Node::is_rebooting);
        for node in rebooting.difference(&self.rebooting) {
            *self.reboots.entry(node.clone()).or_default() += 1;
        }
        self.most_out = self.most_out.max(out.len());
        (self.out, self.rebooting) = (out, rebooting);
    }
}

async fn no_job_ends_no_limit_is_passed_and_no_node_is_rebooted_twice(database: &TestDatabase) {
    let size: usize = std::env::var("POOLDECK_NODES").map_or(24, |size| size.parse().unwrap());
    let mut site = Site::with(size, database.location(), json!({})).await;
    let world = site.cks.world.clone();
    for (place, node) in site.nodes.iter().enumerate() {
        let rack = format!("rack-{}", place / NODES_PER_RACK as usize);
        world
            .patch(
                &format!("{NODES}/{node}"),
                json!({ "metadata": { "labels": { label::NVLINK_DOMAIN: rack } } }),
            )
            .await;
    }
    let failing = site.nodes[size / 2].clone();
    site.cks.annotate(&failing, "fail-reboot").await;
    site.cks.stage_driver("595").await;
    let mut witness = Witness {
        dice: fastrand::Rng::with_seed(if database.is_postgres { 4 } else { 6 }),
        at_once: size / 12,
        jobs: BTreeMap::new(),
        started: 0,
        rebooting: BTreeSet::new(),
        reboots: BTreeMap::new(),
        out: BTreeSet::new(),
        most_out: 0,
    };
    let id = site
        .start(rollout(json!({ "soakMinutes": 1, "atOnce": witness.at_once, "spares": SPARES })))
        .await;
    let mut standby = Replica::start(&world, database.location()).await;
    // One dies before its request for a reboot arrives, and one after that but before the answer.
    let mut deaths = vec![(2 * size / 3, Fault::HoldAnswer), (size / 3, Fault::never_arrives())];
    let mut pauses = Vec::new();

    for round in 0.. {
        let task = site.task(&id).await;
        assert!(round < MOST_ROUNDS, "{}", task["status"]);
        match task["state"].as_str().unwrap() {
            "done" => break,
            "paused" => {
                pauses.push(task["status"]["text"].clone());
                site.steer(&id, "resume", Value::Null).await;
            }
            _ => {}
        }
        witness.come_and_go(&site.cks, round).await;
        site.cks.tick().await;
        witness.check(&site.cks).await;
        site.replica.catch_up(&world).await;

        let due =
            deaths.last().filter(|(after, _)| task["done"].as_u64().unwrap() as usize >= *after);
        let fault = due.map(|(_, fault)| fault.clone());
        world.misbehave(move |request| {
            let is_reboot = String::from_utf8_lossy(request.body()).contains("Requested with cwic");
            fault.clone().filter(|_| is_write(request, "/status") && is_reboot)
        });
        let is_killed = tokio::select! {
            _ = site.replica.run_tasks_once() => false,
            () = world.has_caught(1) => true,
        };
        if is_killed {
            deaths.pop();
            std::mem::replace(&mut site.replica, standby).crash().await;
            world.heal();
            standby = Replica::start(&world, database.location()).await;
        }
        witness.check(&site.cks).await;
    }
    assert!(deaths.is_empty() && witness.started > size, "{} jobs ran", witness.started);
    assert_eq!(pauses, [format!("{failing} did not come back from its reboot.")]);
    assert_eq!(witness.reboots, site.nodes.iter().map(|node| (node.clone(), 1)).collect());
    assert_eq!(site.cks.on_driver("580").await, [failing]);
    assert_eq!((witness.most_out, witness.out.len()), (witness.at_once, 0));
    println!("{size} Nodes were updated under {} jobs", witness.started);
}
