//! What happens around a task.

use super::{Simulation, settings};
use crate::tests::{
    replica::Replica,
    tasks::{NODES, PODS},
    world::{Fault, POOLS, Seen},
};
use pooldeck_shared::{
    cks::{label, state},
    model::Node,
    review::maintenance::task_of,
    time::MINUTE,
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

fn is_of_a_step(request: &Seen) -> bool {
    !request.uri().to_string().contains("watch=true")
}

impl Simulation {
    async fn some_node(&mut self, wanted: impl Fn(&Node) -> bool) -> Option<String> {
        let names = self.site.cks.names_of(wanted).await;
        self.dice.choice(names)
    }

    /// Plays the scheduler: one in so many Nodes that are open and empty gets a job.
    pub(super) async fn start_jobs(&mut self, times: u32) {
        let pods = self.site.cks.world.items(PODS).await;
        for node in self.site.cks.nodes().await {
            let is_empty = pods.iter().all(|pod| pod["spec"]["nodeName"] != *node.name);
            let is_open = node.is_ready() && !node.cordoned && node.hold.is_none();
            if is_empty && is_open && self.one_in(times) {
                self.jobs += 1;
                let job = format!("job-{}", self.jobs);
                self.site.cks.world.pod(&job, &node.name, ["Job", &job, &job]).await;
                self.judge.running.insert(job, node.name.to_string());
            }
        }
    }

    async fn end_jobs(&mut self, times: u32) {
        for job in Vec::from_iter(self.judge.running.keys().cloned()) {
            if self.one_in(times) {
                self.judge.running.remove(&job);
                self.site.cks.end(&job).await;
            }
        }
    }

    pub(super) async fn come_and_go(&mut self) {
        self.end_jobs(5).await;
        self.site.cks.schedule().await;
        self.start_jobs(8).await;
        let is_updated =
            |node: &Node| node.label(label::DRIVER).is_some_and(|it| it.starts_with("595"));
        let is_rolled = self.request["kind"] == "rollout" && self.dice.bool();
        let wanted = |node: &Node| !is_rolled || is_updated(node) || node.is_rebooting();
        let Some(node) = self.some_node(wanted).await.filter(|_| self.one_in(6)) else { return };
        let cks = &self.site.cks;
        match self.dice.u8(..4) {
            0 => cks.offer_gpus(&node, 0).await,
            1 => cks.world.cordon(&node, Some("GPUFault")).await,
            2 => cks.annotate(&node, "fail-reboot").await,
            _ => {
                self.judge.running.retain(|_, own| *own != node);
                self.judge.spoiled.insert(node.clone());
                cks.world.cordon(&node, Some("GPUFallenOffBus")).await;
                return;
            }
        }
        self.judge.spoiled.insert(node);
    }

    pub(super) async fn cordon_beforehand(&mut self, nodes: &[String]) {
        for node in nodes {
            match self.dice.u8(..4) {
                0 => _ = self.site.replica.act("cordon", std::slice::from_ref(node)).await,
                1 => {
                    self.site
                        .cks
                        .world
                        .patch(
                            &format!("{NODES}/{node}"),
                            json!({ "spec": { "unschedulable": true } }),
                        )
                        .await
                }
                _ => {}
            }
        }
    }

    pub(super) async fn interfere(&mut self) {
        let task = self.site.task(&self.id).await;
        match self.dice.u8(..30) {
            0 => self.steer("cancel", true).await,
            1 => _ = self.site.post(&format!("/tasks/{}/pause", self.id), Value::Null).await,
            2 | 3 => {
                let Some(node) =
                    self.some_node(|node| task_of(node).is_some() || node.hold.is_some()).await
                else {
                    return;
                };
                self.site.post(&format!("/nodes/{node}/release"), Value::Null).await;
                self.site.replica.act("uncordon", std::slice::from_ref(&node)).await.unwrap();
                self.judge.spoiled.insert(node);
            }
            4 if self.request["kind"] != "makeRoom" => {
                let world = &self.site.cks.world;
                // The in-memory API server does not keep the owners by itself.
                let fields = json!({ "f:spec": { "f:targetNodes": {} } });
                let owners = json!([{ "manager": "kubectl-edit", "fieldsV1": fields }]);
                let spec = json!({ "targetNodes": world.target_of("p").await + 1 });
                let patch = json!({ "metadata": { "managedFields": owners }, "spec": spec });
                world.patch(&format!("{POOLS}/p"), patch).await;
                self.judge.note_added_node();
            }
            15.. if task["state"] == "paused" => self.steer("resume", false).await,
            _ => {}
        }
    }

    /// One of the step's requests, whichever, meets a fault.
    pub(super) async fn troubled_round(&mut self) {
        let (world, release) = (self.site.cks.world.clone(), CancellationToken::new());
        let mishap = self.dice.u8(..12);
        let fault = match mishap {
            0 => Fault::Refuse(429, "slow down"),
            1 => Fault::Refuse(503, "down"),
            2 => Fault::LoseAnswer,
            3 => Fault::HoldAnswer,
            4 | 5 => Fault::DelayAnswer(release.clone()),
            6 | 7 => Fault::HoldRequest(release.clone()),
            _ => return self.round().await,
        };
        self.judge.before_step(&self.site.cks).await;
        self.site.catch_up().await;
        // A `cwic` that is frozen after it has been started is the gap that the manual states.
        let spares_cwic = matches!(fault, Fault::DelayAnswer(_));
        let is_wanted = move |it: &Seen| {
            is_of_a_step(it) && !(spares_cwic && it.headers()["user-agent"] == "cwic")
        };
        world.misbehave_once(self.dice.usize(..6), is_wanted, fault);
        let mut round = self.site.replica.run_tasks_once();
        let is_caught = tokio::select! {
            _ = &mut round => false,
            () = world.has_caught(1), if mishap > 2 => true,
        };
        world.heal();
        let absence = self.dice.choice([0, 1, 3, 9, 30]).unwrap() * MINUTE;
        let task = self.site.task(&self.id).await;
        let causes = ["is unknown", "slow down", "HTTP 50"];
        let is_for_nothing = causes.iter().any(|cause| task["status"].to_string().contains(cause));
        assert!(task["state"] != "paused" || !is_for_nothing, "a hiccup pauses it: {task:#}");
        self.tell(&format!("mishap {mishap}, met: {is_caught}")).await;
        match mishap {
            _ if !is_caught => {}
            3 => {
                self.site.restart(self.database.location(), settings(), 0).await;
                self.pass(absence).await;
            }
            // The leader is frozen, and another carries on meanwhile.
            4 | 5 => {
                let next = Replica::start_with(&world, self.database.location(), settings()).await;
                let frozen = std::mem::replace(&mut self.site.replica, next);
                for _ in 0..self.dice.usize(2..9) {
                    self.pass(absence.min(MINUTE) + 20).await;
                    self.round().await;
                }
                self.start_jobs(2).await;
                self.judge.before_step(&self.site.cks).await;
                release.cancel();
                round.await.unwrap();
                frozen.crash().await;
            }
            // Jobs land just before the request does.
            _ => {
                self.start_jobs(2).await;
                release.cancel();
                round.await.unwrap();
            }
        }
        self.judge.look(&self.site.cks).await;
    }

    /// Every job ends, and every Node is mended, or else removed, so that CKS brings another.
    pub(super) async fn calm_down(&mut self) {
        self.end_jobs(1).await;
        let (cks, world) = (&self.site.cks, &self.site.cks.world);
        for node in cks.nodes().await.iter().filter(|it| self.judge.spoiled.contains(&*it.name)) {
            let path = format!("{NODES}/{}", node.name);
            let annotations = json!({ "sandbox.pooldeck.dev/fail-reboot": null });
            world.patch(&path, json!({ "metadata": { "annotations": annotations } })).await;
            cks.offer_gpus(&node.name, 8).await;
            if node.has_fault() || node.state() == state::REBOOT_FAILED {
                world.delete(path).await;
            }
        }
    }
}
