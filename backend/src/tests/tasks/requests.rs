//! What every route that takes a body does with a dry run, and with a name that it does not know.

use super::{Site, drain};
use crate::{
    fuzz,
    tests::{
        mutation::each_mutation,
        world::{Fault, POOLS, is_write, manifest},
    },
};
use axum::body::to_bytes;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// A sound request, by its method and its route in the OpenAPI document.
type Sample = (&'static str, &'static str, Value);

/// They write nothing in any case, so they need no `dryRun`.
const ONLY_READ: [&str; 4] = ["/fit", "/placement", "/plans", "/sync-plan"];

/// `edit` is of the pool `p`.
fn samples(edit: &Value) -> Vec<Sample> {
    let (uid, file) = (&edit["uid"], json!({ "yaml": manifest("new", 1, json!({})).to_string() }));
    let drain = drain(&["p-001".into()], json!({}));
    let moving =
        json!({ "kind": "move", "pool": "p", "nodes": 1, "from": [{ "pool": "q", "nodes": 1 }] });
    vec![
        ("POST", "/pools", file.clone()),
        ("PUT", "/pools/{name}/manifest", edit.clone()),
        ("POST", "/pools/{name}/plan", edit.clone()),
        ("DELETE", "/pools/{name}", json!({ "uid": uid, "confirm": "p" })),
        ("POST", "/pools/{name}/cwic", json!({ "operation": "stage", "profile": "x", "uid": uid })),
        ("POST", "/pools/{name}/proposals", json!({ "action": "delete", "uid": uid })),
        ("POST", "/plans", file.clone()),
        ("POST", "/sync-plan", file),
        ("POST", "/fit", json!({ "instanceType": "gd-8xl40s-i128", "nodes": 1 })),
        ("POST", "/node-actions", json!({ "action": "cordon", "nodes": ["p-001"], "reason": "x" })),
        ("PUT", "/nodes/{name}/aside", json!({ "aside": true })),
        ("POST", "/nodes/{name}/release", json!({})),
        ("POST", "/tasks", drain),
        ("POST", "/task-plan", moving),
        ("POST", "/tasks/{id}/pause", json!({})),
        ("POST", "/tasks/{id}/resume", json!({})),
        ("POST", "/tasks/{id}/cancel", json!({})),
        ("POST", "/incidents/{id}/acknowledgement", json!({})),
        ("POST", "/blocked/{id}/release", json!({})),
        ("DELETE", "/blocked/{id}", json!({})),
        ("POST", "/pools/{name}/schedule/resume", json!({})),
        ("POST", "/api/v1/inbox/{id}", json!({ "action": "take" })),
        ("POST", "/api/v1/notifications/{name}/test", json!({})),
        (
            "POST",
            "/placement",
            json!({ "by": "pool", "value": "p", "job": true, "name": "x", "image": "x" }),
        ),
    ]
}

/// With a task that runs. The samples cover the document.
async fn site() -> (Site, String, Vec<Sample>) {
    let mut site = Site::new(2).await;
    site.cks.pool("q", 2, json!({})).await;
    site.run_job(0).await;
    let id = site.start(drain(&site.nodes[..1], json!({}))).await;
    let samples = samples(&site.replica.draft("p", json!({ "targetNodes": 3 })).await);

    let response = site.replica.respond("GET", "/api/v1/openapi.json", Value::Null).await.unwrap();
    let document: Value =
        serde_json::from_slice(&to_bytes(response.into_body(), usize::MAX).await.unwrap()).unwrap();
    let mut described = BTreeSet::new();
    // `tokens.rs` has the writes that are about no cluster.
    for (path, methods) in
        document["paths"].as_object().unwrap().iter().filter(|(path, _)| !path.contains("/tokens"))
    {
        let methods = methods.as_object().unwrap().keys().filter(|method| *method != "get");
        let route = path.trim_start_matches("/api/v1/clusters/{cluster}");
        described.extend(methods.map(|method| format!("{} {route}", method.to_uppercase())));
    }
    assert_eq!(
        described,
        samples.iter().map(|(method, route, _)| format!("{method} {route}")).collect()
    );
    (site, id, samples)
}

fn path(route: &str, id: &str) -> String {
    route.replace("nodes/{name}", "nodes/p-001").replace("{name}", "p").replace("{id}", id)
}

async fn assert_untouched(site: &Site) {
    assert_eq!(
        site.cks.world.count(|seen| is_write(seen, "nodepools") || is_write(seen, "/nodes")),
        0
    );
    let tasks = site.replica.get("/tasks").await["tasks"].take();
    assert_eq!((tasks.as_array().unwrap().len(), &tasks[0]["state"]), (1, &json!("running")));
}

#[tokio::test]
async fn every_write_honours_dry_run() {
    let (site, id, samples) = site().await;
    let mut refused = Vec::new();
    for (method, route, mut body) in
        samples.into_iter().filter(|(_, route, _)| !ONLY_READ.contains(route))
    {
        body["dryRun"] = true.into();
        let answer = site.replica.call(method, &path(route, &id), body).await;
        assert!([200, 404, 409].contains(&answer.status), "{route}: {answer:?}");
        refused.extend((answer.status != 200).then_some(route));
        assert!(answer.body["edit"]["dryRun"].is_null(), "a plan's edit carries it out");
    }
    // Nothing is staged, lost, blocked or scheduled here, and there is no repository or destination.
    let pointless = [
        "/pools/{name}/cwic",
        "/pools/{name}/proposals",
        "/incidents/{id}/acknowledgement",
        "/blocked/{id}/release",
        "/blocked/{id}",
        "/pools/{name}/schedule/resume",
        "/api/v1/inbox/{id}",
        "/api/v1/notifications/{name}/test",
    ];
    assert_eq!(refused, pointless);
    let in_query = site.replica.call("DELETE", "/pools/p?confirm=p&dryRun=true", Value::Null).await;
    assert_eq!((in_query.status, &in_query.body["needsConfirm"]), (200, &json!(true)));
    let of_another = site.replica.call("DELETE", "/pools/p?uid=x&dryRun=true", Value::Null).await;
    assert_eq!(of_another.status, 409);
    assert_untouched(&site).await;
    assert_eq!(site.replica.outcomes(1).await, ["done"], "only the task's start is audited");
}

#[tokio::test]
async fn every_write_refuses_and_names_an_unknown_field_or_parameter() {
    let (site, id, samples) = site().await;
    for (method, route, body) in samples {
        let mut misspelt = body.clone();
        misspelt["dry_run"] = true.into();
        for (query, body, name) in [("", misspelt, "\"dry_run\""), ("?force=1", body, "\"force\"")]
        {
            let answer = site.replica.call(method, &(path(route, &id) + query), body).await;
            assert_eq!(answer.status, 400, "{route}");
            assert!(answer.body["detail"].as_str().unwrap().contains(name), "{route}: {answer:?}");
        }
    }
    assert_untouched(&site).await;
}

#[tokio::test]
async fn a_refusal_names_the_field_wherever_it_is() {
    let site = Site::new(1).await;
    let share = json!({ "pool": "q", "nodes": 1, "clustr": "x" });
    let many: Vec<_> = (0..10_001).map(|_| json!([])).collect();
    for (path, body, says) in [
        (
            "/tasks",
            json!({ "kind": "move", "pool": "p", "nodes": 1, "from": [share] }),
            "\"from[0].clustr\". Did you mean cluster?",
        ),
        (
            "/tasks",
            json!({ "kind": "rollout", "pool": "p", "nodes": ["p-000"] }),
            "no field \"nodes\"",
        ),
        (
            "/tasks",
            json!({ "kind": "rollout", "pool": "p", "atOnce": -1 }),
            "atOnce must be a whole number from 0 to",
        ),
        ("/tasks", json!({ "kind": "drian" }), "kind must be one of \"drain\", "),
        ("/tasks", json!({ "kind": "drain" }), "The field nodes is missing"),
        (
            "/tasks?dryRun=true",
            json!({ "kind": "drain", "nodes": ["p-000"] }),
            "send it in the body",
        ),
        ("/task-plan", json!({ "kind": "drain", "nodes": many }), "10000 of them lists or maps"),
        (
            "/pools/p/cwic",
            json!({ "operation": "startRollout", "uid": "", "nodes": [] }),
            "no field \"nodes\"",
        ),
        (
            "/node-actions",
            json!({ "action": "cordon", "nodes": [], "dryRun": "true" }),
            "dryRun must be true or false",
        ),
        ("/pools", json!({ "yaml": "", "uid": "of-another" }), "A new pool has no base and no uid"),
        ("/tasks/x/cancel", json!([true]), "must be a map"),
    ] {
        let answer = site.post(path, body).await;
        assert!(
            answer.status == 400 && answer.body["detail"].as_str().unwrap().contains(says),
            "{answer:?}"
        );
    }
}

#[test]
fn a_body_that_can_be_read_in_two_ways_is_refused() {
    let route = crate::http::CONTRACT.route("POST", "/api/v1/clusters/{cluster}/tasks");
    let read = |rest: &str| {
        let body = format!(r#"{{"kind": "drain", "nodes": []{rest}"#);
        route.read::<pooldeck_shared::api::TaskRequest>(body.as_bytes())
    };
    assert!(read(r#", "dryRun": true}"#).unwrap().dry_run);
    for rest in
        [r#", "dryRun": true, "dryRun": false}"#, r#", "nodes": ["a"]}"#, r#"} {"dryRun": true}"#]
    {
        assert!(read(rest).is_err(), "{rest}");
    }
}

#[test]
fn a_damaged_body_is_taken_whole_or_refused_in_plain_words() {
    let reviewed = json!({ "nodesNow": 1, "effects": [] });
    let edit =
        json!({ "base": "a", "yaml": "b", "uid": "c", "dryRun": true, "reviewed": reviewed });
    let bodies: Vec<Value> = samples(&edit).into_iter().map(|(.., body)| body).collect();
    each_mutation(&bodies, fuzz::request);
}

#[tokio::test]
async fn a_script_is_asked_about_a_very_large_growth() {
    let site = Site::new(12).await;
    let mut edit = site.replica.draft("p", json!({ "targetNodes": 1200 })).await;
    let held = site.replica.submit("p", edit.clone()).await.unwrap();
    assert_eq!((held.status, site.cks.world.target_of("p").await), (428, 12));
    edit["confirm"] = held.body["confirmWord"].clone();
    edit["reviewed"] = held.body["impact"].clone();
    assert_eq!(site.replica.submit("p", edit).await.unwrap().status, 200);
    assert_eq!(site.cks.world.target_of("p").await, 1200);

    let file = json!({ "yaml": manifest("huge", 1200, json!({})).to_string() });
    let mut edit = site.post("/plans", file).await.body["pools"][0]["plan"]["edit"].take();
    assert_eq!(site.post("/pools", edit.clone()).await.status, 428);
    assert!(site.cks.world.get(&format!("{POOLS}/huge")).await.is_null());
    edit["confirm"] = "huge".into();
    assert_eq!(site.post("/pools", edit).await.status, 201);
}

#[tokio::test]
async fn a_429_without_a_budget_neither_pauses_a_drain_nor_blames_a_budget() {
    let mut site = Site::new(1).await;
    site.run_job(0).await;
    let id = site.start(drain(&site.nodes, json!({ "evict": true, "confirm": "p-000" }))).await;
    let mut once = Some(Fault::Refuse(429, "Too many requests"));
    site.cks.world.misbehave(move |request| once.take_if(|_| is_write(request, "/eviction")));
    while site.cks.world.count(|request| is_write(request, "/eviction")) == 0 {
        site.rounds(1).await;
        assert_ne!(site.task(&id).await["state"], "paused");
    }
    site.rounds(1).await;
    assert!(!site.task(&id).await["status"].to_string().contains("budget"));
    site.until(&id, "done", "").await;
}
