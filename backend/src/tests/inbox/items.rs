//! What the inbox lists, and what people can do with it.

use super::{INBOX, Site, UNHEARD_OF, route_of};
use crate::tests::{
    authorizer::Authorizer,
    database::TestDatabase,
    record::{TRAIN, memory},
    replica::Replica,
    world::{Fault, World, is_list, is_watch},
};
use pooldeck_shared::{
    inbox::{Inbox, InboxSummary},
    time::HOUR,
};
use serde_json::{Value, json};

#[tokio::test]
async fn an_item_is_taken_snoozed_and_acknowledged_and_comes_back_when_it_grows_or_recurs() {
    let site = Site::new(memory(), json!({})).await;
    site.fault(3, Some(UNHEARD_OF)).await;
    let item = site.items("finding").await.remove(0);
    assert_eq!([&item["teams"], &item["nodes"]], [&json!(["ml"]), &json!([site.nodes[3]])]);
    let counted = async || site.replica.get("").await["inbox"]["inCluster"].as_i64().unwrap();
    assert_eq!(counted().await, 1);

    site.handle(&item, json!({ "action": "acknowledge", "dryRun": true })).await;
    assert_eq!(site.replica.get(&route_of(&item)).await["actions"], json!([]));
    assert_eq!(site.handle(&item, json!({ "action": "take" })).await["takenBy"], "on-call");
    site.handle(&item, json!({ "action": "snooze", "minutes": 30 })).await;
    assert_eq!(counted().await, 0);
    site.world.clock.advance(HOUR);
    assert_eq!(counted().await, 1);

    let acknowledgement = json!({ "action": "acknowledge", "note": "Ticket 4711" });
    assert_eq!(
        site.handle(&item, acknowledgement.clone()).await["actions"][2]["note"],
        "Ticket 4711"
    );
    site.fault(2, Some(UNHEARD_OF)).await;
    let grown = site.replica.get(&route_of(&item)).await;
    assert_eq!((&grown["acknowledgedBy"], &grown["takenBy"]), (&Value::Null, &json!("on-call")));

    site.handle(&item, acknowledgement).await;
    site.fault(2, None).await;
    site.fault(3, None).await;
    site.pass(30).await;
    let past = site.replica.get(&route_of(&item)).await;
    assert!(past["resolved"].is_i64() && past["actions"].as_array().unwrap().len() == 4, "{past}");
    site.fault(3, Some(UNHEARD_OF)).await;
    site.pass(6).await;
    let anew = site.replica.get(&route_of(&item)).await;
    assert_eq!([&anew["acknowledgedBy"], &anew["takenBy"], &anew["resolved"]], [&Value::Null; 3]);

    for bad in [
        json!({ "action": "snooze" }),
        json!({ "action": "note" }),
        json!({ "action": "take", "minutes": 5 }),
    ] {
        assert_eq!(site.replica.call("POST", &route_of(&item), bad).await.status, 400);
    }
}

#[tokio::test]
async fn a_cluster_that_cannot_be_seen_is_an_item_and_resolves_none() {
    let database = TestDatabase::sqlite();
    let mut site = Site::new(database.location(), json!({})).await;
    site.fault(3, Some(UNHEARD_OF)).await;
    site.pass(6).await;
    let route = route_of(&site.items("finding").await[0]);
    site.world.misbehave(|it| {
        (is_list(it, "/api/v1/nodes") || is_watch(it, "/api/v1/nodes"))
            .then_some(Fault::Refuse(500, "down"))
    });
    site.replica = Replica::start(&site.world, database.location()).await;
    crate::tests::until("it says that it is blind", async || {
        site.items("cluster").await.len() == 1
    })
    .await;
    site.pass(60).await;
    assert_eq!(
        site.replica.get(INBOX).await["caveats"][0],
        "What happens in test now is not known."
    );
    assert_eq!(site.replica.get(&route).await["resolved"], Value::Null);
}

#[tokio::test]
async fn a_reader_sees_and_handles_only_what_kubernetes_allows() {
    let world = World::new().await;
    let rights = Authorizer::default();
    rights.allow(&["* *"]);
    let nodes = world.pool("p", 2, json!({})).await;
    world.pod("train-0", &nodes[0], TRAIN).await;
    let answering = rights.clone();
    world.misbehave(move |request| answering.answer(request));
    let replica =
        Replica::start_with(&world, memory(), json!({ "rbac": { "prefix": "pd:" } })).await;
    replica.record(&world).await;
    world.cordon(&nodes[0], Some("GPUFault")).await;
    replica.record(&world).await;
    let route = route_of(&replica.get(INBOX).await["items"][0]);
    let note = json!({ "action": "note", "note": "train is restarting" });
    assert_eq!(replica.call("POST", &route, note.clone()).await.status, 200);

    rights.allow(&["list nodepools", "list nodes"]);
    let as_reader =
        async |method, route, body| replica.call_as(["rita", ""], method, route, body).await;
    for answer in
        [as_reader("GET", INBOX, Value::Null).await, as_reader("GET", &route, Value::Null).await]
    {
        let text = answer.body.to_string();
        assert!(
            text.contains(&nodes[0]) && !text.contains("train") && !text.contains("research"),
            "{text}"
        );
    }
    assert_eq!(as_reader("POST", &route, note).await.status, 403);
    let denial = as_reader("GET", &route, Value::Null).await.body["denial"].take();
    assert!(denial.as_str().unwrap().starts_with("Only someone who may edit the pool"));

    rights.allow(&["* *"]);
    assert_eq!(replica.call("POST", &route, json!({ "action": "acknowledge" })).await.status, 200);
    rights.allow(&["list nodepools", "list nodes"]);
    assert_eq!(as_reader("POST", &route, json!({ "action": "reopen" })).await.status, 403);
    let listing = format!("{INBOX}?acknowledged=true");
    for route in [&route, &listing] {
        let text = as_reader("GET", route, Value::Null).await.body.to_string();
        assert!(text.contains("on-call") && !text.contains("train"), "{text}");
    }
}

#[tokio::test]
async fn a_clusters_summary_is_the_head_of_the_list_whatever_has_been_handled() {
    let site = Site::new(memory(), json!({})).await;
    for name in ["a", "b", "c", "d", "e", "f", "g", "h"] {
        let node = site.world.pool(name, 1, json!({})).await.remove(0);
        site.world.cordon(&node, Some(UNHEARD_OF)).await;
        site.replica.record(&site.world).await;
        site.pass(6).await;
    }
    site.fault(0, Some(UNHEARD_OF)).await;

    let handlings = [
        (0, json!({ "action": "take" })),
        (2, json!({ "action": "snooze", "minutes": 30 })),
        (3, json!({ "action": "acknowledge" })),
        (7, json!({ "action": "note", "note": "Seen" })),
    ];
    for (place, handling) in handlings {
        site.handle(&site.replica.get(INBOX).await["items"][place], handling).await;
        site.pass(6).await;
        let list: Inbox = serde_json::from_value(site.replica.get(INBOX).await).unwrap();
        let expected = InboxSummary::of(&list.items);
        assert!(expected.in_cluster > InboxSummary::LINES + 2, "{expected:?}");
        assert_eq!(site.replica.get("").await["inbox"], json!(expected));
    }
}

#[tokio::test]
async fn a_racks_incident_comes_before_a_newer_one_of_one_node() {
    let site = Site::new(memory(), json!({})).await;
    for (node, rack) in ["a", "a", "b"].into_iter().enumerate() {
        let labels = json!({ "metadata": { "labels": { "node.coreweave.cloud/rack": rack } } });
        site.world.patch(&format!("/api/v1/nodes/{}", site.nodes[node]), labels).await;
        site.replica.record(&site.world).await;
        site.fault(node, Some("GPUFallenOffBus")).await;
        site.world.clock.advance(1);
    }
    let items = site.items("incident").await;
    assert_eq!(Vec::from_iter(items.iter().map(|item| &item["reach"])), [2, 1]);
    assert!(items[0]["since"].as_i64() < items[1]["since"].as_i64());
    assert_eq!(site.replica.get("").await["inbox"]["first"][0]["id"], items[0]["id"]);
}
