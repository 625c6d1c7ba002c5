//! Someone who may not list Pods is told no Pod's name, wherever it is stored.

mod manifests;
mod planting;
mod stored;

use super::{
    authorizer::{Authorizer, is_review},
    guard::{Write, route_in},
    replica::Replica,
    until,
    world::{Fault, POOLS, World, is_write, manifest},
};
use axum::{body::to_bytes, http::Method};
use planting::{HIDDEN, NODES, Planter};
use pooldeck_shared::{cks, withheld::WITHHELD};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const ALL: [&str; 1] = ["* *"];
const ALL_BUT_PODS: [&str; 1] = ["* nodepools,nodes,nodes/status,events,daemonsets,deployments"];
const CLUSTER: &str = "/api/v1/clusters/{cluster}";
const SEEDS: u64 = 6;

/// Admission policies can say what they like.
const POLICIES: [Option<Fault>; 4] = [
    None,
    Some(Fault::Warn("covert-job-0 would end")),
    Some(Fault::Refuse(403, "admission webhook \"guard\" denied the request: covert-job-0 runs")),
    Some(Fault::Refuse(422, "NodePool is invalid: {\"note\": \"covert-job-0\"}")),
];

struct Site {
    world: World,
    authorizer: Authorizer,
    replica: Replica,
    /// The id of a drain that waits for a hidden run.
    task: Value,
    /// The route of a change that the guard has refused.
    blocked: String,
}

impl Site {
    async fn planted(seed: u64) -> Self {
        let world = World::new().await;
        let mut planter = Planter::new(seed);
        planter.furnish(&world).await;
        let authorizer = Authorizer::default();
        authorizer.allow(&ALL);
        let replica = authorizer.host(&world).await;
        replica.get("/pools/p").await;
        replica.record(&world).await;
        planter.lose_a_node(&world).await;
        let has_gone = async || replica.get("/pools/p").await.to_string().contains("lost left");
        until("the Node has gone", has_gone).await;
        let evicting = json!({
            "nodeTaints": [{ "key": "out", "effect": "NoExecute" }],
            "nodeAnnotations": { "note": format!("{HIDDEN}-job-0") },
        });
        let blocked = route_in(&Write::of(evicting).refusal(&world, &replica).await);
        let mut site = Self { world, authorizer, replica, task: Value::Null, blocked };
        site.make_history().await;
        site.start_a_task().await;
        site.world.clock.advance(60);
        let note =
            json!({ "spec": { "nodeAnnotations": { "more": format!("by {HIDDEN}-job-0") } } });
        site.world.patch(&format!("{POOLS}/p"), note).await;
        site.replica.record(&site.world).await;
        site.replica.record(&site.world).await;
        site
    }

    /// Each kind of write, with the name in all that its maker can type.
    async fn make_history(&self) {
        let reason = format!("for {HIDDEN}-job-0");
        let write = async |method: &str, path: &str, mut body: Value| {
            body["reason"] = reason.clone().into();
            let answer = self.replica.call(method, path, body).await;
            assert!(answer.status < 300, "{path}: {answer:?}");
            answer.body
        };
        let notes = json!({ "nodeAnnotations": { "note": reason, "more": reason } });
        let yaml = manifest("gone", 0, notes.clone()).to_string();
        let uid = write("POST", "/pools", json!({ "yaml": yaml })).await["receipt"]["uid"].take();
        write("DELETE", "/pools/gone", json!({ "uid": uid, "confirm": "gone" })).await;
        write("PUT", "/pools/p/manifest", self.replica.draft("p", notes).await).await;
        write("POST", "/node-actions", json!({ "action": "cordon", "nodes": NODES })).await;
    }

    async fn start_a_task(&mut self) {
        let node = &self.world.pool("drained", 1, json!({})).await[0];
        let run = format!("{HIDDEN}-job");
        self.world.pod(&format!("{run}-9"), node, ["Job", &run, "uid"]).await;
        let has_pod = async || {
            self.replica
                .call("GET", "/pools/drained", Value::Null)
                .await
                .body
                .to_string()
                .contains(&run)
        };
        until("the run is seen", has_pod).await;
        let request = json!({ "kind": "drain", "nodes": [node], "reason": format!("for {run}") });
        self.task = self.replica.call("POST", "/tasks", request).await.body["id"].take();
        let is_waiting = async || {
            self.replica.run_tasks_once().await.unwrap();
            self.replica.get("/tasks").await["tasks"][0]["state"] == "waiting"
        };
        until("the task waits", is_waiting).await;
    }

    fn become_one_who_may(&self, rules: &[&str]) {
        self.authorizer.allow(rules);
        self.world.clock.advance(11);
    }

    fn obey(&self, policy: Option<Fault>) {
        let authorizer = self.authorizer.clone();
        self.world.misbehave(move |request| {
            if is_review(request) {
                return authorizer.answer(request);
            }
            // `/queues` reads as the user, whom a real API server would refuse.
            let is_the_users = request.headers().contains_key("impersonate-user");
            if is_the_users && request.uri().path().ends_with("/workloads") {
                return Some(Fault::Refuse(403, "forbidden"));
            }
            policy.clone().filter(|_| request.method() != Method::GET)
        });
    }

    async fn text_of(&self, method: &str, path: &str, body: Value) -> String {
        let response = self.replica.respond(method, path, body).await.unwrap();
        let bytes = to_bytes(response.into_body(), usize::MAX).await.unwrap();
        String::from_utf8(bytes.into()).unwrap()
    }

    /// What to ask a route: each a query and a body. One that is not known here is only asked
    /// plainly, and fails the test if it takes a body.
    async fn requests(&self, method: &str, route: &str) -> Vec<(&'static str, Value)> {
        let bodies = |bodies: Vec<Value>| bodies.into_iter().map(|body| ("", body)).collect();
        let queries = |all: &[&'static str]| all.iter().map(|one| (*one, Value::Null)).collect();
        let uid = self.replica.get("/pools/p/manifest").await["uid"].take();
        match (method, route.trim_start_matches(CLUSTER)) {
            ("GET", "/history") => {
                queries(&["", "?pool=p", "?pool=gone", "?limit=200", "?outside=true"])
            }
            ("GET", "/usage") => queries(&["?by=team", "?by=workload", "?by=workload&format=csv"]),
            ("GET", "/search") => queries(&["?text=cov", "?text=lost"]),
            ("GET", "/run") => queries(&["?name=Job/covert%20in%20covert"]),
            ("GET", "/waiting/ways") => queries(&[
                "?name=Job/covert%20in%20covert",
                "?name=Job/covert-queued%20in%20covert",
            ]),
            ("POST", "/fit") => {
                let pod = json!({ "containers": [{ "resources": { "limits": { cks::GPU: 8 } } }] });
                let spec = json!({ "parallelism": 9, "template": { "spec": pod } });
                bodies(vec![
                    json!({ "instanceType": "gd-8xl40s-i128", "nodes": 9 }),
                    json!({ "yaml": json!({ "kind": "Job", "spec": spec }).to_string() }),
                ])
            }
            ("POST", "/incidents/{id}/acknowledgement") => bodies(vec![json!({ "latest": "0" })]),
            ("GET", "/pools/{name}/ticket") => queries(&["", "?finding=lost", "?image=2"]),
            ("GET", _) => queries(&[""]),
            ("POST", "/placement") => bodies(vec![
                json!({ "by": "pool", "value": "p", "job": true, "name": "x", "image": "x" }),
            ]),
            ("POST", "/pools" | "/plans") => {
                let file = |name| json!({ "yaml": manifest(name, 1, json!({})).to_string() });
                bodies(vec![file("p"), file("new")])
            }
            ("POST", "/pools/{name}/plan") | ("PUT", "/pools/{name}/manifest") => {
                bodies(self.edits().await)
            }
            ("POST", "/sync-plan") => {
                let file = manifest("p", 0, json!({})).to_string();
                bodies(vec![json!({ "yaml": file, "base": file }), json!({ "base": file })])
            }
            ("POST", "/pools/{name}/proposals") => {
                bodies(vec![json!({ "action": "delete", "uid": uid })])
            }
            ("POST", "/pools/{name}/cwic") => bodies(vec![
                json!({ "operation": "reconfigure", "nodes": ["busy"], "uid": uid, "dryRun": true }),
                json!({ "operation": "stage", "profile": "second", "uid": uid, "dryRun": true }),
                json!({ "operation": "startRollout", "uid": uid }),
            ]),
            ("POST", "/node-actions") => {
                let actions =
                    ["cordon", "uncordon", "safeReboot", "cancelReboot", "immediateReboot"];
                let act =
                    |action, node| json!({ "action": action, "nodes": [node], "reason": "x" });
                bodies(
                    actions.iter().flat_map(|action| NODES.map(|node| act(action, node))).collect(),
                )
            }
            ("POST", "/tasks" | "/task-plan") => {
                let drain = |node, evict| json!({ "kind": "drain", "nodes": [node], "evict": evict, "then": "reboot" });
                let mut all =
                    Vec::from_iter(NODES.iter().flat_map(|it| [drain(it, true), drain(it, false)]));
                all.push(json!({ "kind": "rollout", "pool": "p" }));
                all.push(json!({ "kind": "move", "pool": "p", "nodes": 1 }));
                all.push(json!({ "kind": "makeRoom", "run": "Job/absent in default" }));
                bodies(all)
            }
            ("POST", "/tasks/{id}/pause" | "/nodes/{name}/release" | "/blocked/{id}/release") => {
                queries(&[""])
            }
            ("POST", "/tasks/{id}/resume" | "/tasks/{id}/cancel") => {
                bodies(vec![json!({ "dryRun": true, "undo": true })])
            }
            ("PUT", "/nodes/{name}/aside") => bodies(vec![json!({ "aside": false })]),
            ("DELETE", "/blocked/{id}") => bodies(vec![json!({ "dryRun": true })]),
            ("POST", "/api/v1/inbox/{id}") => bodies(vec![json!({ "action": "take" })]),
            ("POST", "/pools/{name}/schedule/resume" | "/api/v1/notifications/{name}/test") => {
                queries(&[""])
            }
            ("POST", "/api/v1/tokens") | ("DELETE", "/api/v1/tokens/{id}") => queries(&[""]),
            ("DELETE", "/pools/{name}") => bodies(vec![json!({ "uid": uid })]),
            _ => panic!("say here what to send to {method} {route}"),
        }
    }

    /// One that is written, two that are held, and one that conflicts with every annotation.
    async fn edits(&self) -> Vec<Value> {
        let evicting = json!({ "nodeTaints": [{ "key": "out", "effect": "NoExecute" }] });
        let shrinking =
            json!({ "targetNodes": 0, "lifecycle": { "scaleDownStrategy": "PreferIdle" } });
        let growing = json!({ "targetNodes": self.world.target_of("p").await + 1 });
        let mut edits = Vec::new();
        for fields in [growing, evicting, shrinking] {
            edits.push(self.replica.draft("p", fields).await);
        }
        let mut stale = edits[0].clone();
        let with = |note| manifest("p", 1, json!({ "nodeAnnotations": { "note": note } }));
        stale["base"] = with("old").to_string().into();
        stale["yaml"] = with("mine").to_string().into();
        edits.push(stale);
        edits
    }

    /// By route or topic, all that the OpenAPI document has.
    async fn answers(&self) -> BTreeMap<String, String> {
        let document = self.text_of("GET", "/api/v1/openapi.json", Value::Null).await;
        let document: Value = serde_json::from_str(&document).unwrap();
        let mut answers = BTreeMap::new();
        for (route, methods) in document["paths"].as_object().unwrap() {
            for (method, operation) in methods.as_object().unwrap() {
                if route.ends_with("/fleet/stream") {
                    let mut stream = self.replica.stream_at(&format!("{route}?cluster=test")).await;
                    stream.until(|news| news["frame"]["info"].is_object()).await;
                    answers.insert("stream fleet".into(), stream.text);
                    continue;
                }
                if route.ends_with("/stream") {
                    answers.extend(self.streams(operation).await);
                    continue;
                }
                let method = method.to_uppercase();
                let label = format!("{method} {}", route.trim_start_matches(CLUSTER));
                answers.insert(label, self.answers_of(&method, route).await);
            }
        }
        answers
    }

    async fn answers_of(&self, method: &str, route: &str) -> String {
        let names: &[&str] = if route.contains("/nodes/") { &NODES } else { &["p"] };
        let id = match route.contains("/tasks/") {
            true => self.task.clone(),
            false => self.replica.get("/incidents").await["incidents"][0]["id"].take(),
        };
        let route_with_id =
            route.replace("/blocked/{id}", &self.blocked).replace("{id}", id.as_str().unwrap());
        let mut text = String::new();
        for name in names {
            let path = route_with_id.replace("{cluster}", "test").replace("{name}", name);
            for (query, body) in self.requests(method, route).await {
                text += &self.text_of(method, &format!("{path}{query}"), body).await;
            }
        }
        text
    }

    async fn streams(&self, operation: &Value) -> BTreeMap<String, String> {
        let mut parameters = operation["parameters"].as_array().unwrap().iter();
        let topic = parameters.find(|parameter| parameter["name"] == "topic").unwrap();
        let mut streams = BTreeMap::new();
        for topic in topic["schema"]["enum"].as_array().unwrap() {
            let topic = topic.as_str().unwrap();
            let task = self.task.as_str().unwrap();
            let query = format!("?topic={topic}&pool=p&node=faulty&task={task}&info=true");
            let mut stream = self.replica.stream(&query).await;
            stream.until(|frame| frame["info"].is_object()).await;
            streams.insert(format!("stream {topic}"), stream.text);
        }
        streams
    }

    async fn verdicts(&self) -> BTreeSet<String> {
        let findings = self.replica.get("/pools/p/diagnosis").await["findings"].take();
        let nodes = self.replica.get("/nodes").await["nodes"].take();
        let of_finding = |it: &Value| format!("{} {} {}", it["code"], it["level"], it["owner"]);
        let of_node = |it: &Value| format!("{} {}", it["name"], it["status"]);
        let findings = findings.as_array().unwrap().iter().map(of_finding);
        findings.chain(nodes.as_array().unwrap().iter().map(of_node)).collect()
    }
}

#[tokio::test]
async fn a_name_planted_in_every_text_field_is_in_no_answer_and_no_stream() {
    for seed in 0..SEEDS {
        let site = Site::planted(seed).await;
        site.become_one_who_may(&ALL_BUT_PODS);
        let policies = if seed < 2 { &POLICIES[..] } else { &POLICIES[..1] };
        for policy in policies.iter().cloned() {
            site.obey(policy);
            for (route, text) in site.answers().await {
                let Some(at) = text.find(HIDDEN) else { continue };
                let start = text.floor_char_boundary(at.saturating_sub(200));
                panic!("seed {seed}, {route}: …{}", &text[start..at + HIDDEN.len()]);
            }
        }
        assert!(site.world.count(|request| is_write(request, "nodepools/p")) > 1);
    }
}

#[tokio::test]
async fn whoever_may_list_pods_finds_it_and_the_others_are_told_that_it_is_hidden() {
    let site = Site::planted(0).await;
    let having = async |text: &str| -> BTreeSet<String> {
        let mut answers = site.answers().await;
        answers.retain(|_, answer| answer.contains(text));
        answers.into_keys().collect()
    };
    let open = having(HIDDEN).await;
    site.become_one_who_may(&ALL_BUT_PODS);
    let withheld = having(WITHHELD).await;
    let with_free_text = [
        "GET /blocked/{id}",
        "GET /components",
        "GET /history",
        "GET /nodes",
        "GET /nodes/{name}",
        "GET /pools",
        "GET /pools/{name}",
        "GET /pools/{name}/manifest",
        "GET /pools/{name}/ticket",
        "GET /tasks/{id}",
        "POST /plans",
        "POST /pools/{name}/plan",
        "PUT /pools/{name}/manifest",
        "stream fleet",
        "stream node",
        "stream nodes",
        "stream pool",
        "stream pools",
    ];
    for route in
        ["/runs", "/usage", "/incidents", "/events", "/search", "/run", "/waiting", "/waiting/ways"]
    {
        assert!(open.contains(&format!("GET {route}")), "{route} is not among {open:?}");
    }
    for route in with_free_text {
        assert!(open.contains(route), "{route} is not among {open:?}");
        assert!(withheld.contains(route), "{route} is not among {withheld:?}");
    }
}

#[tokio::test]
async fn withholding_changes_no_verdict() {
    for seed in 0..SEEDS {
        let site = Site::planted(seed).await;
        let open = site.verdicts().await;
        site.become_one_who_may(&ALL_BUT_PODS);
        assert_eq!(site.verdicts().await, open, "seed {seed}");
    }
}
