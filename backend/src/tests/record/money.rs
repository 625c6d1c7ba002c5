//! Money across clusters.

use super::{TRAIN, memory};
use crate::{
    settings::Settings,
    tests::{
        database::TestDatabase,
        replica::Replica,
        until,
        world::{POOLS, World},
    },
};
use axum::body::to_bytes;
use pooldeck_shared::time::{DAY, HOUR, MINUTE, parse_timestamp};
use serde_json::{Value, json};

const TYPE: &str = "gd-8xl40s-i128";

on_both_databases!(a_closed_month_stays_the_same_and_its_hours_stay_counted);

fn settings(reservations: Value) -> Value {
    json!({ "instanceTypes": { TYPE: { "price": 20 } }, "reservations": reservations })
}

async fn fleet(replica: &Replica, route: &str) -> Value {
    let answer =
        replica.respond("GET", &format!("/api/v1/fleet{route}"), Value::Null).await.unwrap();
    let (status, body) = (answer.status(), to_bytes(answer.into_body(), usize::MAX).await.unwrap());
    assert_eq!(status, 200, "{body:?}");
    serde_json::from_slice(&body).unwrap()
}

/// Waits until each cluster's Nodes of the type have this price.
async fn await_price(replica: &Replica, price: f64) {
    until("the price", async || {
        replica.record_once().await;
        let prices = fleet(replica, "").await["pools"].take();
        let prices =
            Vec::from_iter(prices.as_array().unwrap().iter().map(|it| it["price"].as_f64()));
        prices == vec![Some(price); replica.app.clusters.len()]
    })
    .await;
}

#[tokio::test]
async fn clusters_fill_one_reservation_together_until_it_ends() {
    let (here, there) = (World::new().await, World::another(1).await);
    let nodes = here.pool("p", 4, json!({})).await;
    there.pool("p", 2, json!({})).await;
    here.pod("train-0", &nodes[0], TRAIN).await;
    here.patch(&format!("{POOLS}/p"), json!({ "metadata": { "labels": { "team": "lab" } } })).await;
    let last_day = &pooldeck_shared::time::timestamp(here.clock.now() + DAY)[..10];
    let settings = settings(json!([
        { "instanceType": TYPE, "nodes": 4, "hourly": 8, "holdingHourly": 5, "ends": last_day },
        { "instanceType": TYPE, "nodes": 3, "hourly": 10, "ends": last_day },
        { "instanceType": TYPE, "nodes": 9, "hourly": 1, "starts": "2999-01-01" },
    ]));
    let replica = Replica::start_on(&here, &[("other", &there)], memory(), settings).await;
    await_price(&replica, 11.5).await;
    assert_eq!(replica.get("").await["unusedReservations"], 5.0);

    replica.record(&here).await;
    let from = here.clock.now();
    for _ in 0..4 {
        replica.record(&here).await;
    }
    let hourly = async |query: &str| -> Value {
        let usage = fleet(&replica, &format!("/usage?from={from}&to={}&{query}", from + 10)).await;
        let rate = |row: &Value| (row["cost"].as_f64().unwrap() * 360.0 * 100.0).round() / 100.0;
        usage["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["key"], it["cluster"], rate(it)]))
            .collect()
    };
    assert_eq!(hourly("by=cluster").await, json!([["test", null, 51.0], ["other", null, 23.0]]));
    let teams =
        json!([["lab", null, 34.5], ["(unallocated)", null, 28.0], ["research", null, 11.5]]);
    assert_eq!(hourly("by=team").await, teams);
    assert_eq!(hourly("by=pool&team=research").await, json!([["p", "test", 11.5]]));
    assert_eq!(hourly("by=pool&cluster=other").await, json!([["p", "other", 23.0]]));

    let change = async |target: i64| {
        let draft = replica.draft("p", json!({ "targetNodes": target })).await;
        replica.review("p", &draft).await.body["impact"]["hourly"].take()
    };
    assert_eq!([change(6).await, change(2).await], [json!(8.0 + 20.0), json!(-16.0)]);
    here.clock.advance(2 * DAY);
    await_price(&replica, 20.0).await;
}

async fn a_closed_month_stays_the_same_and_its_hours_stay_counted(database: &TestDatabase) {
    let world = World::new().await;
    let start = parse_timestamp("2099-03-30T09:58:00Z").unwrap();
    world.clock.advance(start - world.clock.now());
    world.pool("p", 3, json!({})).await;
    let reserved = json!([{ "instanceType": TYPE, "nodes": 5, "hourly": 10 }]);
    let replica = Replica::start_with(&world, database.location(), settings(reserved)).await;
    let record_for = async |seconds: i64| {
        // The real clock runs too, and a step past `LONGEST_STEP` would be a gap.
        for _ in 0..seconds / 20 {
            world.clock.advance(15);
            replica.record(&world).await;
        }
    };
    record_for(HOUR + 10 * MINUTE).await;
    let (statement, kind) =
        ("/statement?month=2099-03", format!("/reservations/{TYPE}?from={start}"));
    assert_eq!(fleet(&replica, statement).await["closed"], false);
    world.clock.advance(3 * DAY);
    record_for(10 * MINUTE).await;
    let closed = fleet(&replica, statement).await;
    assert_eq!(closed["closed"], true);
    // Five Nodes at $10 for 70 minutes, and for as long as the test itself takes.
    assert!((57..=60).contains(&closed["total"]["shared"].as_i64().unwrap()), "{closed}");
    assert!(closed["caveats"][0].as_str().unwrap().contains("of these 744 hours"));

    // Long enough for the sheets of hours to be thinned out.
    world.clock.advance(40 * DAY);
    record_for(HOUR + 10 * MINUTE).await;
    assert_eq!(fleet(&replica, statement).await, closed);
    let kind = fleet(&replica, &format!("{kind}&to={}", start + HOUR + 2 * MINUTE)).await;
    let figures = ["hours", "estimatedHours", "meanNodes", "unusedNodeHours"]
        .map(|it| kind[it].as_f64().unwrap());
    assert_eq!(figures, [1.0, 0.0, 3.0, 2.0]);
    assert_eq!(
        (&kind["renewal"]["cheapest"]["nodes"], &kind["renewal"]["saved"]),
        (&json!(3), &json!(20.0))
    );
}

#[test]
fn a_reservation_that_would_be_misread_is_refused_by_name() {
    let plain = format!("instanceType: {TYPE}, nodes: 2, hourly: 9");
    for (entries, refusal) in [
        (format!("{{{plain}, ends: 31.12.2027}}"), "reservations[0].ends takes a date"),
        (format!("{{{plain}, starts: 2027-02-01, ends: 2027-01-31}}"), "must not be before starts"),
        (format!("{{{plain}, holdingHourly: -1}}"), "holdingHourly takes dollars"),
        (format!("{{{plain}}}, {{{plain}}}"), "repeats"),
        (format!("{{{plain}}}, {{{plain}, cluster: a}}"), "for one cluster and for all"),
    ] {
        let error = Settings::parse(format!("reservations: [{entries}]").as_bytes()).err().unwrap();
        assert!(error.to_string().contains(refusal), "{error}");
    }
    let in_turn = format!(
        "reservations: [{{{plain}, ends: 2027-01-31}}, {{{plain}, cluster: a, starts: 2027-02-01}}]"
    );
    assert_eq!(Settings::parse(in_turn.as_bytes()).unwrap().reservations().len(), 2);
}
