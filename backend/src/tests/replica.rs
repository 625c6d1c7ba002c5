//! One Pooldeck. It has a runtime of its own, so that a test can end it as a crash would.

use super::{until, world::World};
use crate::{
    background::Stage,
    changes::AuditLog,
    commands::demo::StandIn,
    database::Location,
    http::{self, App, Surroundings},
    k8s::Connection,
};
use axum::{
    Router,
    body::{Body, to_bytes},
    extract::ConnectInfo,
    http::{Request, Response, request::Builder},
};
use parking_lot::{Condvar, Mutex};
use pooldeck_shared::manifest;
use serde_json::{Value, json};
use std::{io::Write, net::SocketAddr, sync::Arc};
use tokio::{runtime::Runtime, task::JoinHandle};
use tower::ServiceExt;

pub struct Replica {
    pub app: Arc<App>,
    pub output: Output,
    router: Router,
    runtime: OwnRuntime,
}

struct OwnRuntime(Option<Runtime>);

impl Drop for OwnRuntime {
    fn drop(&mut self) {
        self.0.take().unwrap().shutdown_background();
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub body: Value,
}

impl Replica {
    pub async fn start(world: &World, database: Location) -> Self {
        Self::start_with(world, database, json!({})).await
    }

    /// Its watches run, and its other loops only when the test asks for a round.
    pub async fn start_with(world: &World, database: Location, settings: Value) -> Self {
        Self::start_on(world, &[], database, settings).await
    }

    /// With more clusters, each by its name.
    pub async fn start_on(
        world: &World,
        others: &[(&str, &World)],
        database: Location,
        mut settings: Value,
    ) -> Self {
        let name = settings["clusters"][0]["name"].as_str().unwrap_or("test").to_owned();
        settings["publicUrl"] = "http://localhost".into();
        settings["trustedProxy"] = json!({ "userHeader": "x-user", "groupsHeader": "x-groups" });
        if settings["rbac"].is_null() && settings["roles"].is_null() {
            settings["roles"] = json!([{ "role": "admin", "users": ["on-call"] }]);
        }
        settings["writesPerMinute"] = 100_000.into();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.unwrap();
        let output = Output::default();
        let app = {
            let _inside = runtime.enter();
            let mut connections = vec![Connection::fixed(&name, world.client())];
            connections
                .extend(others.iter().map(|(name, it)| Connection::fixed(name, it.client())));
            let clients = connections
                .iter()
                .map(|each| (each.name.clone(), world.client_of("cwic")))
                .collect();
            let surroundings = Surroundings {
                address: ([127, 0, 0, 1], 0).into(),
                connections,
                audit: AuditLog::new(output.clone()),
                cwic: Box::new(StandIn(clients)),
                clock: world.clock.clone(),
                database,
            };
            Arc::new(App::start(serde_json::from_value(settings).unwrap(), surroundings).unwrap())
        };
        let router = http::router(app.clone());
        let replica = Self { app, output, router, runtime: OwnRuntime(Some(runtime)) };
        let has_pools = async || replica.app.clusters[0].view().sources().pools.is_live();
        until("the pools are watched", has_pools).await;
        replica
    }

    pub fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.runtime.0.as_ref().unwrap().spawn(task)
    }

    pub fn run_once(&self, stage: Stage) -> JoinHandle<()> {
        let app = self.app.clone();
        self.spawn(async move { app.background.run_once(stage).await })
    }

    pub async fn keep_up(&self) {
        self.run_once(Stage::Upkeep).await.unwrap();
    }

    pub async fn check_pooler(&self) -> anyhow::Result<()> {
        let app = self.app.clone();
        self.spawn(async move { app.database.check_pooler().await }).await.unwrap()
    }

    /// One round of recording, with what its watches have by now.
    pub async fn record_once(&self) {
        self.run_once(Stage::Recording).await.unwrap();
    }

    /// As SIGSTOP would, until the sender is dropped.
    pub async fn freeze(&self) -> std::sync::mpsc::Sender<()> {
        let (thaw, thawed) = std::sync::mpsc::channel();
        let (freezing, frozen) = tokio::sync::oneshot::channel();
        self.spawn(async move {
            freezing.send(()).unwrap();
            let _ = thawed.recv();
        });
        frozen.await.unwrap();
        thaw
    }

    /// One round of its tasks, to the end of the steps that it sends.
    pub fn run_tasks_once(&self) -> JoinHandle<()> {
        let app = self.app.clone();
        self.spawn(async move {
            app.background.run_once(Stage::Tasks).await;
            while !app.tasks.sending().is_empty() {
                tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            }
        })
    }

    /// What SIGTERM starts.
    pub fn shut_down(&self) -> JoinHandle<()> {
        let app = self.app.clone();
        self.spawn(async move { app.shut_down(async {}).await })
    }

    /// Every task ends where it is. The clock moves on until a lease has run out too.
    pub async fn crash(self) -> Vec<Value> {
        let engine = Arc::downgrade(&self.app.engine);
        let clock = self.app.clock.clone();
        let Self { app, output, router, mut runtime } = self;
        let running = runtime.0.replace(Runtime::new().unwrap());
        tokio::task::spawn_blocking(|| drop(running)).await.unwrap();
        drop((app, router));
        assert_eq!(engine.strong_count(), 0);
        clock.advance(16);
        output.lines()
    }

    /// `path` is whole, and the answer's body is not read.
    pub fn respond(&self, method: &str, path: &str, body: Value) -> JoinHandle<Response<Body>> {
        self.respond_to(Request::builder().method(method).uri(path), body)
    }

    pub fn respond_to(&self, request: Builder, body: Value) -> JoinHandle<Response<Body>> {
        let has_user = request.headers_ref().unwrap().contains_key("x-user");
        let request = if has_user { request } else { request.header("x-user", "on-call") };
        let request = request
            .header("host", "localhost")
            .extension(ConnectInfo(SocketAddr::from(([127, 0, 0, 1], 1))))
            .body(if body.is_null() { Body::empty() } else { body.to_string().into() });
        let answering = self.router.clone().oneshot(request.unwrap());
        self.spawn(async move { answering.await.unwrap() })
    }

    /// The request goes on whether or not its answer is waited for.
    pub fn send(&self, method: &str, path: &str, body: Value) -> JoinHandle<Answer> {
        self.send_with(Request::builder(), method, path, body)
    }

    pub fn send_with_key(
        &self,
        key: &str,
        method: &str,
        path: &str,
        body: Value,
    ) -> JoinHandle<Answer> {
        self.send_with(Request::builder().header("idempotency-key", key), method, path, body)
    }

    fn send_with(
        &self,
        request: Builder,
        method: &str,
        path: &str,
        body: Value,
    ) -> JoinHandle<Answer> {
        let cluster = format!("/api/v1/clusters/{}", self.app.clusters[0].name());
        let path = if path.starts_with("/api/") { path.into() } else { cluster + path };
        let answering = self.respond_to(request.method(method).uri(path), body);
        self.spawn(async move {
            let response = answering.await.unwrap();
            let status = response.status().as_u16();
            let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
            Answer { status, body: serde_json::from_slice(&body).unwrap() }
        })
    }

    pub async fn call(&self, method: &str, path: &str, body: Value) -> Answer {
        self.send(method, path, body).await.unwrap()
    }

    pub async fn call_as(
        &self,
        [user, groups]: [&str; 2],
        method: &str,
        path: &str,
        body: Value,
    ) -> Answer {
        let request = Request::builder().header("x-user", user).header("x-groups", groups);
        self.send_with(request, method, path, body).await.unwrap()
    }

    pub async fn get(&self, path: &str) -> Value {
        let answer = self.call("GET", path, Value::Null).await;
        assert_eq!(answer.status, 200, "{path}: {}", answer.body);
        answer.body
    }

    /// The body of an edit that sets these fields of the spec.
    pub async fn draft(&self, pool: &str, fields: Value) -> Value {
        let opened = self.get(&format!("/pools/{pool}/manifest")).await;
        let mut edited = manifest::read_one(opened["yaml"].as_str().unwrap()).unwrap().value();
        edited["spec"].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        json!({ "base": opened["yaml"], "uid": opened["uid"], "yaml": edited.to_string() })
    }

    pub async fn review(&self, pool: &str, draft: &Value) -> Answer {
        self.call("POST", &format!("/pools/{pool}/plan"), draft.clone()).await
    }

    pub fn submit(&self, pool: &str, draft: Value) -> JoinHandle<Answer> {
        self.send("PUT", &format!("/pools/{pool}/manifest"), draft)
    }

    pub async fn start_scaling(&self, pool: &str, target: i64) -> JoinHandle<Answer> {
        self.submit(pool, self.draft(pool, json!({ "targetNodes": target })).await)
    }

    pub async fn scale(&self, pool: &str, target: i64) -> Answer {
        self.start_scaling(pool, target).await.await.unwrap()
    }

    pub fn act(&self, action: &str, nodes: &[String]) -> JoinHandle<Answer> {
        let request = json!({ "action": action, "nodes": nodes, "reason": "a test" });
        self.send("POST", "/node-actions", request)
    }

    /// The lines of every change's summary, oldest first. One of unknown outcome starts with `?`.
    pub async fn history(&self, pool: &str) -> Vec<String> {
        let history = self.get(&format!("/history?pool={pool}")).await;
        let mut lines = Vec::new();
        for change in history["changes"].as_array().unwrap().iter().rev() {
            let mark = if change["unknown"] == true { "?" } else { "" };
            let summary = change["summary"].as_array().unwrap().iter();
            lines.extend(summary.map(|line| format!("{mark}{}", line.as_str().unwrap())));
        }
        lines
    }

    /// The outcomes of its audit lines, once there are this many.
    pub async fn outcomes(&self, at_least: usize) -> Vec<String> {
        until("the audit lines are written", async || self.output.lines().len() >= at_least).await;
        self.output.lines().iter().map(|line| line["outcome"].as_str().unwrap().into()).collect()
    }

    pub async fn notices(&self) -> String {
        self.get("").await["notices"].to_string()
    }
}

/// The history's line for a change of the target.
pub fn scaled(from: i64, to: i64) -> String {
    format!("spec.targetNodes: {from} → {to}")
}

/// Standard output, whose reader can stop reading.
#[derive(Clone, Default)]
pub struct Output {
    bytes: Arc<Mutex<Vec<u8>>>,
    blocked: Arc<(Mutex<bool>, Condvar)>,
}

impl Output {
    pub fn lines(&self) -> Vec<Value> {
        let text = String::from_utf8(self.bytes.lock().clone()).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn block(&self, is_blocked: bool) {
        *self.blocked.0.lock() = is_blocked;
        self.blocked.1.notify_all();
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let (blocked, changed) = &*self.blocked;
        changed.wait_while(&mut blocked.lock(), |blocked| *blocked);
        self.bytes.lock().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
