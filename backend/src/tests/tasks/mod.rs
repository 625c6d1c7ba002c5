//! Tasks against the simulated controller, one round at a time.

mod canary;
mod drain;
mod evicting;
mod fleet;
mod guided;
mod holding;
mod leaders;
mod moving;
mod pausing;
mod requests;
mod rollout;
mod room;
mod schedules;
mod simulation;
mod timing;

use super::{
    replica::{Answer, Replica},
    world::{POOLS, World, manifest, pod},
};
use crate::{
    cluster::objects::{Object, RawNode},
    database::Location,
};
use pooldeck_sandbox::controller::Controller;
use pooldeck_shared::{
    cks::{self, label},
    model::{Node, pods_in},
    time::{MINUTE, Seconds},
};
use serde_json::{Value, json};

const NODES: &str = "/api/v1/nodes";
const PODS: &str = "/api/v1/namespaces/research/pods";
const TRAIN: [&str; 3] = ["Job", "train", "train-uid"];
const MEMORY: Location = Location::Memory { for_want_of_folder: None };
const TICK: Seconds = 20;
const MOST_ROUNDS: usize = 60;

/// A cluster with its simulated CKS.
struct Cks {
    world: World,
    controller: Controller,
}

impl Cks {
    async fn new() -> Self {
        Self::of(World::new().await)
    }

    fn of(world: World) -> Self {
        Self { controller: Controller::new(world.direct_client()), world }
    }

    async fn tick(&mut self) {
        self.world.clock.advance(TICK);
        self.controller.tick_at(self.world.clock.now()).await.unwrap();
    }

    /// Gives its Nodes' names. All but the first are copies, so that no quota is in the way.
    async fn pool(&mut self, name: &str, size: usize, spec: Value) -> Vec<String> {
        self.world.create(POOLS, manifest(name, 1, spec)).await;
        self.tick().await;
        self.tick().await;
        let mut node = self
            .world
            .items(&format!("{NODES}?labelSelector={}={name}", label::POOL))
            .await
            .remove(0);
        self.world.delete(format!("{NODES}/{}", node["metadata"]["name"].as_str().unwrap())).await;
        let names: Vec<String> = (0..size).map(|place| format!("{name}-{place:03}")).collect();
        for name in &names {
            node["metadata"]["name"] = name.as_str().into();
            self.world.create(NODES, node.clone()).await;
        }
        self.world.set_target(name, size).await;
        self.tick().await;
        names
    }

    async fn patch_spec(&self, pool: &str, spec: Value) {
        self.world.patch(&format!("{POOLS}/{pool}"), json!({ "spec": spec })).await;
    }

    async fn stage_driver(&mut self, version: &str) {
        self.patch_spec("p", json!({ "gpu": { "version": version } })).await;
        self.tick().await;
    }

    async fn annotate(&self, node: &str, key: &str) {
        let annotations = json!({ format!("sandbox.pooldeck.dev/{key}"): "true" });
        self.world
            .patch(
                &format!("{NODES}/{node}"),
                json!({ "metadata": { "annotations": annotations } }),
            )
            .await;
    }

    async fn nodes(&self) -> Vec<Node> {
        let slim = |node| serde_json::from_value::<RawNode>(node).unwrap().slim();
        self.world.items(NODES).await.into_iter().map(slim).collect()
    }

    async fn names_of(&self, wanted: impl Fn(&Node) -> bool) -> Vec<String> {
        self.nodes()
            .await
            .iter()
            .filter(|node| wanted(node))
            .map(|it| it.name.to_string())
            .collect()
    }

    async fn cordoned(&self) -> Vec<String> {
        self.names_of(|node| node.cordoned).await
    }

    async fn on_driver(&self, major: &str) -> Vec<String> {
        self.names_of(|node| node.label(label::DRIVER).unwrap().starts_with(major)).await
    }

    async fn pods(&self) -> Vec<String> {
        let name = |pod: &Value| pod["metadata"]["name"].as_str().unwrap().to_owned();
        self.world.items(PODS).await.iter().map(name).collect()
    }

    async fn node(&self, name: &str) -> Node {
        self.nodes().await.into_iter().find(|node| node.name == name).unwrap()
    }

    async fn offer_gpus(&self, node: &str, gpus: i64) {
        let status = json!({ "status": { "allocatable": { cks::GPU: gpus.to_string() } } });
        self.world.patch(&format!("{NODES}/{node}/status"), status).await;
    }

    /// Binds each Pending Pod of 8 GPUs, in the order of their names, to a Node that is open and empty.
    async fn schedule(&self) {
        let (placed, pending): (Vec<Value>, Vec<Value>) = self
            .world
            .items(PODS)
            .await
            .into_iter()
            .partition(|pod| pod["spec"]["nodeName"].is_string());
        let mut open = self.nodes().await;
        open.retain(|node| {
            let is_empty = placed.iter().all(|pod| pod["spec"]["nodeName"] != *node.name);
            is_empty
                && node.is_ready()
                && !node.cordoned
                && node.hold.is_none()
                && node.allocatable.gpus > 0
        });
        for mut pod in pending {
            let pool = &pod["spec"]["nodeSelector"][label::POOL];
            let suits = |node: &Node| pool.is_null() || pool.as_str() == node.label(label::POOL);
            let Some(node) = open.iter().position(suits).map(|place| open.remove(place)) else {
                continue;
            };
            self.end(pod["metadata"]["name"].as_str().unwrap()).await;
            (pod["spec"]["nodeName"], pod["status"]) =
                (json!(node.name), json!({ "phase": "Running" }));
            self.world.start(pod).await;
        }
    }

    /// A Job of so many Pending Pods, which need the pool `p`.
    async fn submit(&self, job: &str, pods: usize) {
        for place in 0..pods {
            let mut pod = pod(&format!("{job}-{place}"), None, ["Job", job, job]);
            pod["spec"]["nodeSelector"] = json!({ label::POOL: "p" });
            self.world.start(pod).await;
        }
    }

    async fn end(&self, pod: &str) {
        self.world.delete(format!("{PODS}/{pod}")).await;
    }
}

struct Site {
    cks: Cks,
    replica: Replica,
    /// Those of the pool `p`.
    nodes: Vec<String>,
}

impl Site {
    async fn new(size: usize) -> Self {
        Self::with(size, MEMORY, json!({})).await
    }

    async fn with(size: usize, database: Location, settings: Value) -> Self {
        let mut cks = Cks::new().await;
        let nodes = cks.pool("p", size, json!({})).await;
        let replica = Replica::start_with(&cks.world, database, settings).await;
        Self { cks, replica, nodes }
    }

    async fn run_job(&mut self, place: usize) {
        self.cks.world.pod(&format!("train-{place}"), &self.nodes[place], TRAIN).await;
        self.cks.tick().await;
    }

    /// With a new driver staged.
    async fn staged(size: usize) -> Self {
        let mut site = Self::new(size).await;
        site.cks.stage_driver("595").await;
        site
    }

    /// Also with the Pods that have no Node.
    async fn catch_up(&self) {
        self.replica.catch_up(&self.cks.world).await;
        let pods = self.cks.world.items(PODS).await;
        let pending = pods.iter().filter(|pod| pod["spec"]["nodeName"].is_null()).count() as i64;
        let is_current = async || {
            let view = self.replica.app.clusters[0].view();
            let waiting =
                view.waiting.iter().filter(|run| run.has_pods).map(|run| pods_in(&run.groups));
            view.sources().queues.is_live() && waiting.sum::<i64>() == pending
        };
        super::until("the view has what waits", is_current).await;
    }

    /// Another process takes over, after so long.
    async fn restart(&mut self, database: Location, settings: Value, absence: Seconds) {
        let next = Replica::start_with(&self.cks.world, database, settings).await;
        std::mem::replace(&mut self.replica, next).crash().await;
        self.cks.world.clock.advance(absence);
    }

    /// Lets that much time pass, with a leader that looks every few minutes.
    async fn wait(&mut self, time: Seconds) {
        let end = self.cks.world.clock.now() + time;
        while self.cks.world.clock.now() < end {
            self.cks
                .world
                .clock
                .advance((end - self.cks.world.clock.now() - TICK).clamp(0, 8 * MINUTE));
            self.rounds(1).await;
        }
    }

    async fn post(&self, path: &str, body: Value) -> Answer {
        self.catch_up().await;
        self.replica.call("POST", path, body).await
    }

    async fn start(&self, request: Value) -> String {
        let answer = self.post("/tasks", request).await;
        assert_eq!(answer.status, 201, "{}", answer.body);
        answer.body["id"].as_str().unwrap().into()
    }

    async fn review(&self, request: Value) -> Value {
        let answer = self.post("/task-plan", request).await;
        assert_eq!(answer.status, 200, "{}", answer.body);
        answer.body
    }

    async fn refusal(&self, request: Value) -> String {
        let answer = self.post("/tasks", request).await;
        assert!((400..500).contains(&answer.status), "{answer:?}");
        answer.body["detail"].as_str().unwrap().into()
    }

    async fn steer(&self, id: &str, verb: &str, body: Value) {
        let answer = self.post(&format!("/tasks/{id}/{verb}"), body).await;
        assert_eq!(answer.status, 200, "{}", answer.body);
    }

    async fn task(&self, id: &str) -> Value {
        self.replica.get(&format!("/tasks/{id}")).await
    }

    /// Pooldeck's turn, without CKS's.
    async fn act(&self) {
        self.catch_up().await;
        self.replica.run_tasks_once().await.unwrap();
    }

    async fn rounds(&mut self, count: usize) {
        for _ in 0..count {
            self.act().await;
            self.cks.tick().await;
        }
    }

    /// Runs until the task is in this state and says this. Gives all that it says.
    async fn until(&mut self, id: &str, state: &str, says: &str) -> String {
        for _ in 0..MOST_ROUNDS {
            self.rounds(1).await;
            let task = self.task(id).await;
            if task["state"] == state && task["status"].to_string().contains(says) {
                return task["status"].to_string();
            }
        }
        panic!("it never was {state} with “{says}”: {:#}", self.task(id).await);
    }
}

fn codes(review: &Value) -> Vec<&str> {
    let effects = review["impact"]["effects"].as_array().unwrap();
    effects.iter().map(|effect| effect["code"].as_str().unwrap()).collect()
}

fn drain(nodes: &[String], more: Value) -> Value {
    with(json!({ "kind": "drain", "nodes": nodes, "reason": "a bad fan" }), more)
}

fn rollout(more: Value) -> Value {
    with(json!({ "kind": "rollout", "pool": "p", "soakMinutes": 0 }), more)
}

fn moving(nodes: u32, more: Value) -> Value {
    with(json!({ "kind": "move", "pool": "p", "nodes": nodes }), more)
}

fn make_room(job: &str, more: Value) -> Value {
    with(json!({ "kind": "makeRoom", "run": format!("Job/{job} in research") }), more)
}

fn with(mut request: Value, more: Value) -> Value {
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request
}
