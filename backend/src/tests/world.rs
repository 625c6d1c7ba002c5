//! A cluster for one test, behind a gateway that misbehaves on request.

use crate::clock::Clock;
use axum::{
    Router,
    body::{Body, Bytes, to_bytes},
    http::{Method, Request, Response, header},
};
use futures::StreamExt;
use parking_lot::Mutex;
use pooldeck_sandbox::{controller::Controller, fleet};
use pooldeck_shared::{
    cks::{self, label},
    model::Catalog,
};
use serde_json::{Value, json};
use std::{convert::Infallible, sync::Arc};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

pub const POOLS: &str = "/apis/compute.coreweave.com/v1alpha1/nodepools";
pub const CONFIG_MAPS: &str = "/api/v1/namespaces/pooldeck/configmaps";

/// A request that Pooldeck made.
pub type Seen = Request<Bytes>;

pub fn is_write(request: &Seen, path_part: &str) -> bool {
    let uri = request.uri().to_string();
    request.method() != Method::GET && uri.contains(path_part) && !uri.contains("dryRun")
}

pub fn is_watch(request: &Seen, path: &str) -> bool {
    request.uri().path() == path && request.uri().to_string().contains("watch=true")
}

pub fn is_list(request: &Seen, path: &str) -> bool {
    request.uri().path() == path && request.method() == Method::GET && !is_watch(request, path)
}

/// What the gateway does with a request.
#[derive(Clone)]
pub enum Fault {
    /// It answers itself, and the request goes no further.
    Refuse(u16, &'static str),
    /// It answers itself, with success.
    Answer(Value),
    Warn(&'static str),
    /// The answer says that this is the time.
    Dated(i64),
    /// It passes the request on once this is cancelled.
    HoldRequest(CancellationToken),
    /// The request lands, and its answer never comes.
    HoldAnswer,
    /// The request lands, and its answer comes once this is cancelled.
    DelayAnswer(CancellationToken),
    /// The request lands, and a gateway's 504 comes back.
    LoseAnswer,
    HeadersOnly,
    /// The body comes in one piece, at its end.
    Buffer,
    /// The body ends, without an error, once this is cancelled.
    EndBody(CancellationToken),
}

impl Fault {
    pub fn never_arrives() -> Self {
        Self::HoldRequest(CancellationToken::new())
    }
}

type Rule = Box<dyn FnMut(&Seen) -> Option<Fault> + Send>;

#[derive(Clone)]
pub struct World {
    pub clock: Clock,
    server: Arc<Mutex<Router>>,
    rule: Arc<Mutex<Option<Rule>>>,
    seen: Arc<Mutex<Vec<Seen>>>,
    /// Those that a fault has caught, and done all to that it will.
    caught: Arc<Mutex<Vec<Seen>>>,
}

impl World {
    pub async fn new() -> Self {
        let world = Self {
            clock: Clock::default(),
            server: Arc::new(Mutex::new(pooldeck_sandbox::memory::server())),
            rule: Arc::default(),
            seen: Arc::default(),
            caught: Arc::default(),
        };
        for name in ["pooldeck", "research"] {
            world.create("/api/v1/namespaces", json!({ "metadata": { "name": name } })).await;
        }
        world
    }

    /// The demo's fleet, at rest.
    pub async fn demo() -> Self {
        let world = Self::new().await;
        for namespace in ["pooldeck", "research"] {
            world.delete(format!("/api/v1/namespaces/{namespace}")).await;
        }
        fleet::seed(&world.direct_client()).await.unwrap();
        let mut controller = Controller::new(world.direct_client());
        for _ in 0..2 {
            controller.tick().await.unwrap();
        }
        world
    }

    /// A cluster as it was saved, with the clock at `now`.
    pub async fn restored(objects: &[Value], now: i64) -> Self {
        let world = Self::new().await;
        *world.server.lock() = pooldeck_sandbox::memory::restored_server(objects);
        world.with_clock_ahead(now - world.clock.now())
    }

    /// Every new world is the same cluster to a database. Each `number` gives another.
    pub async fn another(number: u64) -> Self {
        let world = Self::new().await;
        for _ in 0..=number {
            world.call(Method::DELETE, "/api/v1/namespaces/kube-system", json!({})).await;
            let system = json!({ "metadata": { "name": "kube-system" } });
            world.create("/api/v1/namespaces", system).await;
        }
        world
    }

    /// The same cluster, for a replica whose clock is wrong.
    pub fn with_clock_ahead(&self, seconds: i64) -> Self {
        let clock = Clock::default();
        clock.advance(self.clock.now() + seconds - clock.now());
        Self { clock, ..self.clone() }
    }

    /// From now on the other's objects answer here, as after a restore from a backup.
    pub fn restore_from(&self, backup: &Self) {
        *self.server.lock() = backup.server.lock().clone();
    }

    pub fn misbehave(&self, rule: impl FnMut(&Seen) -> Option<Fault> + Send + 'static) {
        self.caught.lock().clear();
        *self.rule.lock() = Some(Box::new(rule));
    }

    pub fn misbehave_on_writes(&self, path_part: &'static str, fault: Fault) {
        self.misbehave(move |request| is_write(request, path_part).then(|| fault.clone()));
    }

    /// Only the `nth` request that is `wanted`, from 0, meets the fault.
    pub fn misbehave_once(
        &self,
        nth: usize,
        wanted: impl Fn(&Seen) -> bool + Send + 'static,
        fault: Fault,
    ) {
        let mut numbers = 0..;
        self.caught.lock().clear();
        self.misbehave(move |request| {
            (wanted(request) && numbers.next() == Some(nth)).then(|| fault.clone())
        });
    }

    pub fn heal(&self) {
        *self.rule.lock() = None;
    }

    pub fn count(&self, wanted: impl Fn(&Seen) -> bool) -> usize {
        self.seen.lock().iter().filter(|request| wanted(request)).count()
    }

    pub async fn has_caught(&self, count: usize) {
        super::until("the gateway has the requests", async || self.caught.lock().len() >= count)
            .await;
    }

    /// Delivers the writes that were caught, late.
    pub async fn deliver_caught(&self) {
        let caught = std::mem::take(&mut *self.caught.lock());
        for request in caught.into_iter().filter(|request| request.method() != Method::GET) {
            self.forward(request).await;
        }
    }

    /// For Pooldeck: through the gateway.
    pub fn client(&self) -> kube::Client {
        self.client_of("pooldeck")
    }

    /// Its requests name this user agent.
    pub fn client_of(&self, agent: &'static str) -> kube::Client {
        let world = self.clone();
        let gateway = tower::service_fn(move |request: Request<kube::client::Body>| {
            let world = world.clone();
            async move {
                let (mut head, body) = request.into_parts();
                head.headers.insert(header::USER_AGENT, agent.parse().unwrap());
                let request = Request::from_parts(head, body.collect_bytes().await.unwrap());
                Ok::<_, Infallible>(world.gateway(request).await)
            }
        });
        kube::Client::new(gateway, "default")
    }

    /// For the simulated controller.
    pub fn direct_client(&self) -> kube::Client {
        kube::Client::new(self.server.lock().clone(), "default")
    }

    async fn forward(&self, request: Seen) -> Response<Body> {
        let server = self.server.lock().clone();
        server.oneshot(request.map(Body::from)).await.unwrap()
    }

    async fn gateway(&self, request: Seen) -> Response<Body> {
        self.seen.lock().push(request.clone());
        let fault = self.rule.lock().as_mut().and_then(|rule| rule(&request));
        let Some(fault) = fault else { return self.forward(request).await };
        let mut answer = None;
        if matches!(fault, Fault::HoldAnswer | Fault::DelayAnswer(_) | Fault::LoseAnswer) {
            answer = Some(self.forward(request.clone()).await);
        }
        self.caught.lock().push(request.clone());
        match fault {
            Fault::Refuse(code, message) => {
                let status = json!({ "kind": "Status", "code": code, "message": message });
                Response::builder().status(code).body(status.to_string().into()).unwrap()
            }
            Fault::Answer(body) => Response::new(body.to_string().into()),
            Fault::Warn(text) => {
                let mut response = self.forward(request).await;
                let warning = format!("299 - {text:?}").parse().unwrap();
                response.headers_mut().insert(header::WARNING, warning);
                response
            }
            Fault::Dated(time) => {
                let mut response = self.forward(request).await;
                let time = jiff::Timestamp::from_second(time).unwrap();
                let date = time.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
                response.headers_mut().insert(header::DATE, date.parse().unwrap());
                response
            }
            Fault::HoldRequest(release) => {
                release.cancelled().await;
                self.forward(request).await
            }
            Fault::HoldAnswer => std::future::pending().await,
            Fault::DelayAnswer(release) => {
                release.cancelled().await;
                answer.unwrap()
            }
            Fault::LoseAnswer => Response::builder().status(504).body(Body::empty()).unwrap(),
            Fault::HeadersOnly => Response::new(Body::from_stream(futures::stream::pending::<
                std::io::Result<Bytes>,
            >())),
            Fault::Buffer => {
                let whole = to_bytes(self.forward(request).await.into_body(), usize::MAX);
                Response::new(Body::from_stream(futures::stream::once(whole)))
            }
            Fault::EndBody(end) => {
                let body = self.forward(request).await.into_body().into_data_stream();
                Response::new(Body::from_stream(body.take_until(end.cancelled_owned())))
            }
        }
    }

    /// As kubectl would, past the gateway. `Null` for what is not found.
    pub async fn call(&self, method: Method, path: &str, body: Value) -> Value {
        let request = Request::builder().method(method).uri(path).body(body.to_string().into());
        let response = self.forward(request.unwrap()).await;
        let status = response.status();
        let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
        if status == 404 {
            return Value::Null;
        }
        assert!(status.is_success(), "{path}: {body:?}");
        serde_json::from_slice(&body).unwrap()
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, Value::Null).await
    }

    pub async fn create(&self, path: &str, object: Value) -> Value {
        let created = self.call(Method::POST, path, object).await;
        assert!(created.is_object(), "{path} is not found");
        created
    }

    pub async fn patch(&self, path: &str, patch: Value) {
        assert!(self.call(Method::PATCH, path, patch).await.is_object(), "{path} is not found");
    }

    pub async fn target_of(&self, pool: &str) -> i64 {
        self.get(&format!("{POOLS}/{pool}")).await["spec"]["targetNodes"].as_i64().unwrap()
    }

    /// A full pool of idle Nodes, named `NAME-000` and so on.
    pub async fn pool(&self, name: &str, nodes: usize, more_spec: Value) -> Vec<String> {
        let pool = self.create(POOLS, manifest(name, nodes, more_spec)).await;
        let status = json!({ "status": { "currentNodes": nodes } });
        self.patch(&format!("{POOLS}/{name}/status"), status).await;
        let names: Vec<String> = (0..nodes).map(|place| format!("{name}-{place:03}")).collect();
        for node in &names {
            let mut labels = json!({
                label::POOL: name,
                label::TYPE: pool["spec"]["instanceType"],
                label::STATE: "production",
            });
            for (key, value) in pool["spec"]["nodeLabels"].as_object().into_iter().flatten() {
                labels[key] = value.clone();
            }
            let conditions = json!([
                { "type": "Ready", "status": "True" },
                { "type": "PhaseState", "status": "True", "reason": "production" },
            ]);
            let object = json!({
                "metadata": { "name": node, "labels": labels },
                "status": { "conditions": conditions, "allocatable": offer_of(&pool) },
            });
            self.create("/api/v1/nodes", object).await;
        }
        names
    }

    /// A running Pod with all of the Node's GPUs. `owner` is a kind, a name and a uid.
    pub async fn pod(&self, name: &str, node: &str, owner: [&str; 3]) {
        self.start(pod(name, Some(node), owner)).await;
    }

    /// Creates an object of a namespace, and then its status, as its controller would.
    pub async fn start(&self, object: Value) {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let (version, metadata) = (text(&object["apiVersion"]), &object["metadata"]);
        let all = format!(
            "/{}/{version}/namespaces/{}/{}s",
            if version == "v1" { "api" } else { "apis" },
            text(&metadata["namespace"]),
            text(&object["kind"]).to_lowercase()
        );
        self.create(&all, object.clone()).await;
        let status = json!({ "status": object["status"] });
        self.patch(&format!("{all}/{}/status", text(&metadata["name"])), status).await;
    }

    /// The Nodes on which this condition is true.
    pub async fn nodes_with(&self, kind: &str) -> Vec<String> {
        let nodes = self.get("/api/v1/nodes").await;
        let has_it = |node: &&Value| {
            let mut conditions = node["status"]["conditions"].as_array().into_iter().flatten();
            conditions.any(|condition| condition["type"] == kind && condition["status"] == "True")
        };
        let nodes = nodes["items"].as_array().unwrap().iter().filter(has_it);
        nodes.map(|node| node["metadata"]["name"].as_str().unwrap().into()).collect()
    }
}

/// What each Node of the pool offers.
pub fn offer_of(pool: &Value) -> Value {
    let catalog = Catalog::default();
    let hardware = pool["spec"]["instanceType"].as_str().and_then(|name| catalog.get(name));
    json!(hardware.map(|hardware| json!({
        "cpu": hardware.vcpus.to_string(),
        "memory": format!("{}Gi", hardware.ram_gb),
        "pods": "110",
        cks::GPU: hardware.gpus.to_string(),
    })))
}

/// A Pod of 8 GPUs, which is Pending without a Node.
pub fn pod(name: &str, node: Option<&str>, [kind, owner, uid]: [&str; 3]) -> Value {
    let owner = json!({ "kind": kind, "name": owner, "uid": uid });
    let container = json!({ "name": "main", "resources": { "requests": { cks::GPU: 8 } } });
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "name": name, "namespace": "research", "ownerReferences": [owner] },
        "spec": { "nodeName": node, "containers": [container] },
        "status": { "phase": if node.is_some() { "Running" } else { "Pending" } },
    })
}

pub fn manifest(name: &str, nodes: usize, more_spec: Value) -> Value {
    let mut spec = json!({ "instanceType": "gd-8xl40s-i128", "targetNodes": nodes });
    spec.as_object_mut().unwrap().extend(more_spec.as_object().cloned().unwrap_or_default());
    json!({
        "apiVersion": cks::API_VERSION,
        "kind": cks::KIND,
        "metadata": { "name": name },
        "spec": spec,
    })
}
