//! Holds a task to its promises, from the cluster and the reviews alone.

use super::MOST_HELD;
use crate::tests::{tasks::Cks, world::POOLS};
use pooldeck_shared::{
    cks::{label, state},
    model::{Node, TASK_LABEL},
    review::maintenance::{Cordon, task_of},
};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Judge {
    /// The jobs that have to go on, each with its Node.
    pub running: BTreeMap<String, String>,
    /// Nodes that a fault or a person has changed, so that they cannot be as they were.
    pub spoiled: BTreeSet<String>,
    request: Value,
    /// The critical effects that a person has consented to, and the failures that they were shown.
    announced: String,
    answered: String,
    cordons: BTreeMap<String, Option<Cordon>>,
    specs: Vec<Value>,
    rebooted: BTreeSet<String>,
    rebooting: BTreeSet<String>,
    /// The Nodes that were bad after their update when the leader last looked.
    failed: BTreeSet<String>,
}

fn is_good(node: &Node) -> bool {
    !node.has_fault() && node.allocatable.gpus == 8
}

fn targets(specs: &[Value]) -> i64 {
    specs.iter().map(|spec| spec["targetNodes"].as_i64().unwrap()).sum()
}

fn specs_of(pools: &[Value]) -> Vec<Value> {
    pools.iter().map(|pool| pool["spec"].clone()).collect()
}

impl Judge {
    pub async fn note_start(&mut self, cks: &Cks, request: &Value) {
        self.request = request.clone();
        self.specs = specs_of(&cks.world.items(POOLS).await);
        self.cordons =
            cks.nodes().await.iter().map(|it| (it.name.to_string(), Cordon::of(it))).collect();
    }

    pub fn note_added_node(&mut self) {
        self.specs[0]["targetNodes"] = (targets(&self.specs[..1]) + 1).into();
    }

    pub fn note_review(&mut self, review: &Value) {
        for effect in review["impact"]["effects"].as_array().into_iter().flatten() {
            let told = if effect["level"] == "critical" {
                &mut self.announced
            } else {
                &mut self.answered
            };
            *told += &effect.to_string();
        }
    }

    pub async fn before_step(&mut self, cks: &Cks) {
        let nodes = cks.nodes().await;
        let is_bad = |name: &&String| {
            let node = nodes.iter().find(|node| *node.name == ***name);
            node.is_none_or(|node| !node.is_rebooting() && !is_good(node))
        };
        self.failed = self.rebooted.iter().filter(is_bad).cloned().collect();
    }

    pub async fn look(&mut self, cks: &Cks) {
        let (nodes, pods, request) = (cks.nodes().await, cks.pods().await, &self.request);
        for (job, _) in self.running.extract_if(.., |job, _| !pods.contains(job)) {
            assert!(
                self.announced.contains(&format!("Job/{job} ")),
                "{job} has ended unannounced: {request}"
            );
        }
        let names = |wanted: &dyn Fn(&Node) -> bool| -> BTreeSet<String> {
            nodes.iter().filter(|node| wanted(node)).map(|node| node.name.to_string()).collect()
        };
        let rebooting = names(&Node::is_rebooting);
        for node in rebooting.difference(&self.rebooting) {
            assert!(self.rebooted.insert(node.clone()), "{node} is rebooted twice: {request}");
            assert!(
                !self.running.values().any(|own| own == node),
                "{node} is rebooted under a job"
            );
            let unanswered = self.failed.iter().find(|failed| !self.answered.contains(*failed));
            let goes_on = unanswered.filter(|_| request["kind"] == "rollout");
            assert!(
                goes_on.is_none(),
                "the rollout goes on to {node} after {goes_on:?} has failed"
            );
        }
        self.rebooting = rebooting;

        let is_out = |node: &Node| {
            (task_of(node).is_some() || node.is_rebooting()) && !state::is_failure(node.state())
        };
        let out = names(&|node| is_out(node) && !self.spoiled.contains(&*node.name));
        assert!(
            request["atOnce"].as_u64().is_none_or(|most| out.len() as u64 <= most),
            "{out:?} are out: {request}"
        );
        let updated =
            names(&|node| node.label(label::DRIVER).is_some_and(|it| it.starts_with("595")));
        let has_canary =
            updated.iter().any(|node| self.rebooted.contains(node)) || self.rebooted.len() <= 1;
        assert!(
            has_canary || request["kind"] != "rollout" || !self.spoiled.is_empty(),
            "there was no canary"
        );
        assert!(names(&Node::is_kept_out).len() <= MOST_HELD);
        let (now, before) =
            (targets(&specs_of(&cks.world.items(POOLS).await)), targets(&self.specs));
        assert!(
            (before - 2..=before).contains(&now),
            "the targets add up to {now}, from {before}: {request}"
        );
    }

    pub fn check_end(&self, task: &Value, nodes: &[Node], pools: &[Value]) {
        let (then, is_undone) = (&self.request["then"], task["isUndoing"] == true);
        if is_undone {
            assert_eq!(specs_of(pools), self.specs, "an undo has left a field behind: {task:#}");
        } else if self.request["kind"] == "move" {
            assert_eq!(targets(&specs_of(pools)), targets(&self.specs), "{task:#}");
        }
        if !is_undone && then.is_string() && then != "reboot" {
            return;
        }
        for node in nodes.iter().filter(|node| node.state() == state::PRODUCTION) {
            let is_marked =
                node.hold.is_some() || task_of(node).is_some() || node.label(TASK_LABEL).is_some();
            assert!(!is_marked, "{} is left marked: {task:#}", node.name);
            let before =
                self.cordons.get(&*node.name).filter(|_| !self.spoiled.contains(&*node.name));
            let is_as_found =
                before.is_none_or(|it| (it, it.is_some()) == (&Cordon::of(node), node.cordoned));
            assert!(is_as_found, "{} had {before:?}, and is {node:?}: {task:#}", node.name);
            let is_due =
                task["state"] == "done" && self.request["kind"] == "rollout" && before.is_some();
            assert!(
                !is_due || self.rebooted.contains(&*node.name),
                "{} is not updated: {task:#}",
                node.name
            );
        }
    }
}
