//! Users' own tokens.

use super::{
    database::TestDatabase,
    record::memory,
    replica::{Answer, Replica},
    until,
    world::World,
};
use axum::{body::to_bytes, http::Request};
use pooldeck_shared::time::{DAY, HOUR};
use serde_json::{Value, json};

on_both_databases!(
    a_token_has_its_owners_last_groups_for_so_long_on_every_replica,
    a_backup_brings_no_revoked_token_back
);

const TOKENS: &str = "/api/v1/tokens";
const ADA: [(&str, &str); 2] = [("x-user", "ada"), ("x-groups", "ops")];

async fn host(world: &World, database: crate::database::Location) -> Replica {
    let roles =
        json!([{ "role": "admin", "groups": ["ops"] }, { "role": "viewer", "groups": ["all"] }]);
    Replica::start_with(world, database, json!({ "roles": roles })).await
}

async fn call(
    replica: &Replica,
    headers: &[(&str, &str)],
    method: &str,
    path: &str,
    body: Value,
) -> Answer {
    let path =
        if path.starts_with("/api") { path.into() } else { format!("/api/v1/clusters/test{path}") };
    let request = Request::builder().method(method).uri(path);
    let request =
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let response = replica.respond_to(request, body).await.unwrap();
    let status = response.status().as_u16();
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
    Answer { status, body: serde_json::from_slice(&body).unwrap() }
}

/// Gives the header that has it, and its route.
async fn make(replica: &Replica, scope: &str) -> (String, String) {
    let made =
        call(replica, &ADA, "POST", TOKENS, json!({ "name": scope, "scope": scope, "days": 7 }))
            .await;
    assert_eq!(made.status, 201, "{made:?}");
    let [secret, id] =
        [&made.body["secret"], &made.body["token"]["id"]].map(|it| it.as_str().unwrap());
    (format!("Bearer {secret}"), format!("{TOKENS}/{id}"))
}

async fn a_token_has_its_owners_last_groups_for_so_long_on_every_replica(database: &TestDatabase) {
    let world = World::new().await;
    let node = world.pool("p", 2, json!({})).await.remove(0);
    let (one, other) =
        (host(&world, database.location()).await, host(&world, database.location()).await);
    let (bearer, route) = make(&one, "write").await;
    let tries = async || {
        other.keep_up().await;
        let request = json!({ "aside": false });
        let answer = call(
            &other,
            &[("authorization", &bearer)],
            "PUT",
            &format!("/nodes/{node}/aside"),
            request,
        )
        .await;
        format!("{} {}", answer.status, answer.body["detail"])
    };
    let visit = async |groups| {
        call(
            &one,
            &[("x-user", "ada"), ("x-groups", groups)],
            "GET",
            "/api/v1/session",
            Value::Null,
        )
        .await;
        one.keep_up().await;
    };
    assert_eq!(tries().await, "200 null");
    until("it is logged", async || !other.output.lines().is_empty()).await;
    let line = &other.output.lines()[0];
    assert_eq!((&line["user"], &line["token"]), (&json!("ada"), &json!("write")));
    visit("all").await;
    assert!(tries().await.starts_with("403"));
    visit("ops").await;

    // Its own requests extend nothing, and nor does a task that it starts.
    world.clock.advance(71 * HOUR);
    assert_eq!(tries().await, "200 null");
    let drain = json!({ "kind": "drain", "nodes": [node] });
    let started = call(&other, &[("authorization", &bearer)], "POST", "/tasks", drain).await;
    assert_eq!(started.status, 201, "{started:?}");
    assert!(database.count("SELECT started - actor_seen FROM tasks").await >= 71 * HOUR);
    world.clock.advance(HOUR);
    assert!(tries().await.contains("ada has not used Pooldeck for 72 hours"));
    visit("ops").await;
    assert_eq!(tries().await, "200 null");

    let listed = call(&one, &ADA, "GET", TOKENS, Value::Null).await.body;
    assert!(listed["tokens"][0]["lastUsed"].is_i64(), "{listed}");
    let secret = bearer.trim_start_matches("Bearer pooldeck_");
    let dump = std::fs::read(database.back_up().await.path().join("backup")).unwrap();
    let kept = format!("{}{listed}{:?}", String::from_utf8_lossy(&dump), one.output.lines());
    assert!(kept.contains("owner_groups") && !kept.contains(secret));

    world.clock.advance(4 * DAY);
    visit("ops").await;
    assert!(tries().await.contains("expired on"));
    assert_eq!(call(&one, &[("x-user", "bob")], "DELETE", &route, Value::Null).await.status, 404);
    assert_eq!(call(&one, &ADA, "DELETE", &route, json!({ "dryRun": true })).await.status, 200);
    assert!(tries().await.contains("expired on"));
    assert_eq!(call(&one, &ADA, "DELETE", &route, Value::Null).await.status, 200);
    assert!(tries().await.contains("has been revoked"));
}

#[tokio::test]
async fn each_scope_opens_only_its_own_routes() {
    let world = World::new().await;
    let replica = host(&world, memory()).await;
    let document = call(&replica, &ADA, "GET", "/api/v1/openapi.json", Value::Null).await.body;
    let mut opened = Vec::new();
    for scope in ["read", "propose", "write"] {
        let (bearer, _) = make(&replica, scope).await;
        let (mut open, mut closed) = (Vec::new(), Vec::new());
        for (route, methods) in document["paths"].as_object().unwrap() {
            let is_of_tokens = route.starts_with(TOKENS);
            for method in
                methods.as_object().unwrap().keys().filter(|it| *it != "get" || is_of_tokens)
            {
                let path = route.replace("{cluster}", "test").replace(['{', '}'], "");
                let answer = call(
                    &replica,
                    &[("authorization", &bearer)],
                    &method.to_uppercase(),
                    &path,
                    Value::Null,
                )
                .await;
                let list = if answer.status == 403 { &mut closed } else { &mut open };
                list.push(route.rsplit('/').next().unwrap());
            }
        }
        opened.push(if scope == "write" { closed } else { open });
    }
    opened.iter_mut().for_each(|routes| routes.sort());
    assert_eq!(opened[0], ["fit", "placement", "plan", "plans", "sync-plan", "task-plan"]);
    assert_eq!(
        opened[1],
        ["fit", "placement", "plan", "plans", "proposals", "sync-plan", "task-plan"]
    );
    assert_eq!(opened[2], ["tokens", "tokens", "{id}"], "closed to write");
}

#[tokio::test]
async fn a_bad_request_or_a_dry_run_makes_no_token() {
    let world = World::new().await;
    let replica = host(&world, memory()).await;
    make(&replica, "read").await;
    for (mut request, status) in [
        (json!({ "name": " read " }), 400),
        (json!({ "name": " " }), 400),
        (json!({ "name": "a\nb" }), 400),
        (json!({ "name": "a", "days": 367 }), 400),
        (json!({ "name": "a", "dry_run": true }), 400),
        (json!({ "name": "a", "dryRun": true }), 200),
    ] {
        (request["scope"], request["days"]) =
            ("read".into(), request["days"].as_i64().unwrap_or(1).into());
        let answer = call(&replica, &ADA, "POST", TOKENS, request).await;
        assert_eq!((answer.status, &answer.body["secret"]), (status, &Value::Null), "{answer:?}");
    }
    assert_eq!(
        call(&replica, &ADA, "GET", TOKENS, Value::Null).await.body["tokens"][1],
        Value::Null
    );
}

async fn a_backup_brings_no_revoked_token_back(database: &TestDatabase) {
    let world = World::new().await;
    let replica = host(&world, database.location()).await;
    let ((leaked, route), (kept, _)) =
        (make(&replica, "write").await, make(&replica, "read").await);
    let backup = database.back_up().await;
    assert_eq!(call(&replica, &ADA, "DELETE", &route, Value::Null).await.status, 200);
    let is_shared = replica.app.database.is_shared();
    replica.app.database.close().await;
    replica.crash().await;
    database.put_back(backup.path());

    let replica = host(&world, database.location()).await;
    let status = async |bearer: &str| {
        call(&replica, &[("authorization", bearer)], "GET", "/pools", Value::Null).await.status
    };
    assert_eq!(
        [status(&leaked).await, status(&kept).await],
        [401, if is_shared { 401 } else { 200 }]
    );
    let (namesake, _) = make(&replica, "write").await;
    assert_eq!([status(&namesake).await, status(&leaked).await], [200, 401]);
}
