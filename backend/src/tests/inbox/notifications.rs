//! Notifications to receivers on loopback. `e2e/hosting/notifications.spec.ts` has the real
//! Alertmanager.

use super::{INBOX, Site, UNHEARD_OF, route_of};
use crate::{
    background::Stage,
    settings::Settings,
    tests::{
        database::TestDatabase,
        guard::{Write, busy_world, guarded},
        record::memory,
        replica::Replica,
    },
};
use axum::{Json, Router, http::StatusCode, routing::post};
use parking_lot::Mutex;
use pooldeck_shared::inbox::InboxItem;
use serde_json::{Value, json};
use std::{io::Write as _, sync::Arc};
use tempfile::NamedTempFile;

on_both_databases!(
    none_is_lost_and_none_repeats_through_failures_and_two_replicas,
    an_acknowledged_incident_is_reopened_for_every_replica_and_destination
);

/// It keeps what it has taken.
struct Receiver {
    url: String,
    file: NamedTempFile,
    taken: Arc<Mutex<Vec<Value>>>,
    status: Arc<Mutex<StatusCode>>,
}

impl Receiver {
    async fn start() -> Self {
        let (taken, status) =
            (Arc::<Mutex<Vec<Value>>>::default(), Arc::new(Mutex::new(StatusCode::OK)));
        let shared = (taken.clone(), status.clone());
        let take = async move |Json(body): Json<Value>| {
            let status = *shared.1.lock();
            shared.0.lock().extend(status.is_success().then_some(body));
            (status, if status.is_success() { "ok" } else { "channel_is_archived" })
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/secret-path", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(post(take))).into_future());
        let mut file = NamedTempFile::new().unwrap();
        writeln!(file, "{url}").unwrap();
        Self { url, file, taken, status }
    }

    fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.taken.lock())
    }
}

#[tokio::test]
async fn a_storm_is_one_message_with_the_run_the_node_the_verdict_and_the_link() {
    let [slack, hook, bare, other] = [
        Receiver::start().await,
        Receiver::start().await,
        Receiver::start().await,
        Receiver::start().await,
    ];
    let routes = json!([
        { "slackUrlFile": slack.file.path() },
        { "webhookUrlFile": hook.file.path(), "teams": ["research"], "kinds": ["incident"] },
        { "webhookUrlFile": bare.file.path(), "hideRuns": true },
        { "webhookUrlFile": other.file.path(), "teams": ["someone-else"] },
    ]);
    let site = Site::new(memory(), json!({ "notifications": routes })).await;
    for node in 0..2 {
        site.fault(node, Some("GPUFault")).await;
        site.pass(6).await;
    }
    site.pass(60).await;
    let [message] = &slack.take()[..] else { panic!("it is not one message") };
    for part in [
        "Job/train in research",
        &site.nodes[0],
        &site.nodes[1],
        "restart? No.",
        "<http://localhost/inbox/",
    ] {
        assert!(message.to_string().contains(part), "{part}: {message:#}");
    }
    let told = hook.take().remove(0)["notifications"].take();
    assert!(told.as_array().unwrap().iter().all(|it| it["kind"] == "incident"), "{told}");
    let hidden = json!(bare.take()).to_string();
    assert!(
        hidden.contains(&site.nodes[0]) && hidden.contains("Can the run restart? No."),
        "{hidden}"
    );
    assert!(!hidden.contains("train") && !hidden.contains("research"), "{hidden}");

    for incident in site.items("incident").await {
        site.handle(&incident, json!({ "action": "acknowledge" })).await;
    }
    assert_eq!(site.items("incident").await, [Value::Null; 0]);
    site.fault(0, None).await;
    site.fault(1, None).await;
    site.pass(90).await;
    let [acknowledged, resolved] = &slack.take()[..] else { panic!("they are not two messages") };
    for (message, words) in [(acknowledged, "Acknowledged by on-call: "), (resolved, "Resolved: ")]
    {
        assert!(message["text"].as_str().unwrap().contains(words), "{message}");
    }
    assert_eq!(other.take(), [Value::Null; 0]);
}

async fn none_is_lost_and_none_repeats_through_failures_and_two_replicas(database: &TestDatabase) {
    let (hook, second) = (Receiver::start().await, Receiver::start().await);
    let routes = json!([
        { "webhookUrlFile": hook.file.path() },
        { "name": "spare", "slackUrlFile": second.file.path(), "kinds": ["destination"] },
    ]);
    let settings = json!({ "notifications": routes });
    let mut site = Site::new(database.location(), settings.clone()).await;
    *hook.status.lock() = StatusCode::GONE;
    site.fault(3, Some(UNHEARD_OF)).await;
    site.pass(42).await;
    let failing = site.items("destination").await.remove(0);
    assert_eq!(failing["detail"], "It answered 410 Gone (channel_is_archived).");
    assert!(json!(second.take()).to_string().contains("do not reach webhook"));
    let dry = json!({ "dryRun": true });
    let dry = site.replica.call("POST", "/api/v1/notifications/spare/test", dry).await;
    assert_eq!((dry.status, second.take().len()), (200, 0));
    let test =
        site.replica.call("POST", "/api/v1/notifications/webhook/test", Value::Null).await.body;
    assert!(
        test["failure"].is_string()
            && !site.replica.get(INBOX).await.to_string().contains("secret-path")
    );

    // It is over, and its replica is dead, before the destination is back.
    site.fault(3, None).await;
    site.pass(30).await;
    let next = Replica::start_with(&site.world, database.location(), settings.clone()).await;
    std::mem::replace(&mut site.replica, next).crash().await;
    let other = Replica::start_with(&site.world, database.location(), settings).await;
    site.replica.catch_up(&site.world).await;
    other.catch_up(&site.world).await;
    *hook.status.lock() = StatusCode::OK;
    for _ in 0..25 {
        tokio::join!(site.pass(6), other.run_once(Stage::Notifying)).1.unwrap();
    }
    let resolutions =
        hook.take().into_iter().map(|message| message["notifications"][0]["resolution"].clone());
    assert_eq!(Vec::from_iter(resolutions), [Value::Null, json!("Resolved")]);
    assert_eq!(site.items("destination").await, [Value::Null; 0]);
}

#[tokio::test]
async fn an_incident_that_grows_is_announced_again_and_is_remembered_as_it_ended() {
    let hook = Receiver::start().await;
    let route = json!([{ "webhookUrlFile": hook.file.path(), "kinds": ["incident"] }]);
    let site = Site::new(memory(), json!({ "notifications": route })).await;
    site.world.pod("other-0", &site.nodes[3], ["Job", "other", "other-uid"]).await;
    let rack = json!({ "metadata": { "labels": { pooldeck_shared::cks::label::RACK: "7" } } });
    for node in &site.nodes {
        site.world.patch(&format!("/api/v1/nodes/{node}"), rack.clone()).await;
    }
    site.replica.record(&site.world).await;
    for node in [0, 3] {
        site.fault(node, Some("GPUFault")).await;
        site.pass(18).await;
    }
    let told = Vec::from_iter(hook.take().into_iter().map(|mut it| it["notifications"][0].take()));
    assert_eq!(Vec::from_iter(told.iter().map(|it| it["nodes"].as_array().unwrap().len())), [1, 2]);
    assert!(told[1]["verdict"].as_str().unwrap().starts_with("Of 2 runs, "), "{}", told[1]);

    let past = site.handle(&told[0], json!({ "action": "acknowledge" })).await;
    assert_eq!((&past["nodes"], past["resolved"].is_i64()), (&told[1]["nodes"], true));
    site.pass(18).await;
    assert_eq!(hook.take()[0]["notifications"][0]["resolution"], "Acknowledged by on-call");
}

async fn an_acknowledged_incident_is_reopened_for_every_replica_and_destination(
    database: &TestDatabase,
) {
    let hook = Receiver::start().await;
    let route = json!([{ "webhookUrlFile": hook.file.path(), "kinds": ["incident"] }]);
    let site = Site::new(database.location(), json!({ "notifications": route })).await;
    let other = Replica::start(&site.world, database.location()).await;
    site.fault(0, Some("GPUFault")).await;
    site.fault(0, None).await;
    site.pass(18).await;
    let incident = site.items("incident").await.remove(0);
    let health = async || {
        other.catch_up(&site.world).await;
        other.record_once().await;
        let listed = other.get("/pools").await["pools"][0]["health"].take();
        assert_eq!(listed, other.get("/pools/p").await["row"]["health"]);
        listed
    };
    site.handle(&incident, json!({ "action": "take", "note": "Ticket 4711" })).await;
    // The second time its resolution waits to be sent. By the third the item has ended.
    for wait in [0, 6, 60] {
        site.handle(&incident, json!({ "action": "acknowledge" })).await;
        site.pass(wait).await;
        let listed = site.replica.get(&format!("{INBOX}?acknowledged=true")).await["items"].take();
        assert_eq!(
            [&listed[0]["id"], &listed[0]["acknowledgedBy"]],
            [&incident["id"], &json!("on-call")]
        );
        site.handle(&incident, json!({ "action": "reopen", "dryRun": true })).await;
        assert_eq!(health().await, "healthy");
        let reopened = site.handle(&incident, json!({ "action": "reopen" })).await;
        assert_eq!([&reopened["resolved"], &reopened["acknowledgedBy"]], [&Value::Null; 2]);
        assert_eq!(
            [&reopened["takenBy"], &reopened["actions"][0]["note"]],
            ["on-call", "Ticket 4711"]
        );
        assert_eq!(health().await, "attention");
        site.pass(18).await;
    }
    let told = hook.take().into_iter().map(|mut it| it["notifications"][0]["resolution"].take());
    assert_eq!(json!(Vec::from_iter(told)), json!([null, "Acknowledged by on-call", null]));
}

#[tokio::test]
async fn a_blocked_change_is_announced_with_what_it_would_end() {
    let (hook, bare) = (Receiver::start().await, Receiver::start().await);
    let routes = json!([
        { "webhookUrlFile": hook.file.path() },
        { "webhookUrlFile": bare.file.path(), "hideRuns": true },
    ]);
    let (world, _) = busy_world().await;
    let replica = guarded(&world, memory(), "enforce", json!({ "notifications": routes })).await;
    Write::of(json!({ "targetNodes": 1 })).refusal(&world, &replica).await;
    replica.keep_up().await;
    let site = Site { world, replica, nodes: Vec::new() };
    site.pass(24).await;
    let item = site.replica.get(&route_of(&site.items("blocked").await[0])).await;
    assert!(item["verdict"].as_str().unwrap().starts_with("Can end train ("), "{item}");
    assert_eq!(hook.take()[0]["notifications"][0]["verdict"], item["verdict"]);
    let hidden = json!(bare.take()).to_string();
    assert!(hidden.contains("Can end running work") && !hidden.contains("train"), "{hidden}");
}

#[tokio::test]
async fn alerts_are_sent_again_while_they_are_open() {
    let manager = Receiver::start().await;
    let site =
        Site::new(memory(), json!({ "notifications": [{ "alertmanagerUrl": manager.url }] })).await;
    site.fault(3, Some(UNHEARD_OF)).await;
    site.pass(150).await;
    assert_eq!(manager.take().len(), 3);
}

#[test]
fn a_route_that_could_not_work_is_refused_by_name() {
    for (route, why) in [
        ("{name: a}", "takes one of"),
        ("{slackUrlFile: a, webhookUrlFile: b}", "takes one of"),
        ("{slackUrlFile: a, teams: []}", "empty list"),
        ("{slackUrlFile: a, kinds: [incidents]}", "incident"),
        ("{slackUrlFile: a}, {slackUrlFile: b, name: slack}", "name of its own"),
    ] {
        let error = Settings::parse(format!("notifications: [{route}]").as_bytes()).err().unwrap();
        assert!(format!("{error:#}").contains(why), "{error:#}");
    }
}

#[test]
fn a_team_hears_that_a_cluster_cannot_be_seen_unless_its_route_leaves_that_cluster_out() {
    let routes = "notifications: [{slackUrlFile: a, teams: [ml], clusters: [east]}]";
    let route = &Settings::parse(routes.as_bytes()).unwrap().notifications[0];
    assert!(route.takes(&InboxItem::of_blindness("east", "")));
    assert!(!route.takes(&InboxItem::of_blindness("west", "")));
    assert!(!route.takes(&InboxItem::of_destination("other", "", 0)));
}
