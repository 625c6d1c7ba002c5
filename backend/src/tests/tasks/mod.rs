//! Tasks against the simulated controller, one round at a time.

mod drain;
mod fleet;
mod guided;
mod moving;
mod pausing;
mod requests;
mod rollout;

use super::{
    replica::{Answer, Replica},
    world::{POOLS, World, manifest},
};
use crate::{
    cluster::objects::{Object, RawNode},
    database::Location,
};
use pooldeck_sandbox::controller::Controller;
use pooldeck_shared::{cks::label, model::Node, time::Seconds};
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

    async fn post(&self, path: &str, body: Value) -> Answer {
        self.replica.catch_up(&self.cks.world).await;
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
        self.replica.catch_up(&self.cks.world).await;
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

fn with(mut request: Value, more: Value) -> Value {
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request
}
