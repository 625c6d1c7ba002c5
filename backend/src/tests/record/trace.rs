//! Replays a trace of server faults as cordons on up to 400 Nodes, through the watches, the recorder and
//! the database. `make test-trace` takes a real trace; otherwise one is made up.

use crate::tests::{database::TestDatabase, replica::Replica, until, world::World};
use pooldeck_shared::{model::Reputations, record::Outage, text::group_by, time::DAY};
use serde::Deserialize;
use serde_json::json;
use std::collections::HashMap;

const SERVERS: usize = 400;

#[derive(Deserialize)]
struct Event {
    node_id: String,
    /// In days.
    event_time: f64,
    event_type: String,
}

/// Like the real one, it has faults that overlap on one server, and faults that last no time.
fn made_up_trace(faults: usize) -> Vec<Event> {
    let mut dice = fastrand::Rng::with_seed(7665);
    let mut events = Vec::new();
    for _ in 0..faults {
        let node_id = dice.usize(..faults.min(SERVERS) / 3).to_string();
        let began = dice.f64() * faults as f64 / 2.0;
        let ended = began + if dice.u8(..10) == 0 { 0.0 } else { dice.f64() * 6.0 };
        for (event_time, kind) in [(began, "fault_start"), (ended, "fault_end")] {
            events.push(Event { node_id: node_id.clone(), event_time, event_type: kind.into() });
        }
    }
    events.sort_by(|a, b| a.event_time.total_cmp(&b.event_time));
    events
}

/// Why a Node is marked for a week after a fault, and not for the number of its faults.
fn print_what_predicts_a_fault(stored: &[Outage]) {
    let week = Reputations::SHAKY_FOR;
    let [start, end] =
        [i64::min, i64::max].map(|most| stored.iter().map(|it| it.at).reduce(most).unwrap());
    let by_node = group_by(stored, |outage| &outage.node);
    let fails_within_a_week =
        |own: &[&Outage], from: i64| own.iter().any(|it| it.at > from && it.at <= from + week);
    let share = |cases: Vec<bool>| {
        let again = cases.iter().filter(|it| **it).count();
        format!("{:.1}% of {}", 100.0 * again as f64 / cases.len().max(1) as f64, cases.len())
    };
    let returns = by_node.values().flat_map(|own| {
        let times =
            own.iter().filter_map(|outage| outage.return_time()).filter(|at| at + week <= end);
        times.map(|at| fails_within_a_week(own, at))
    });
    println!("{} returns were followed by a fault within a week", share(returns.collect()));
    for (faults, words) in
        [(1..2, "1 older fault"), (2..3, "2 older faults"), (3..usize::MAX, "more")]
    {
        let weeks = by_node.values().flat_map(|own| {
            let is_counted = |at: &i64| {
                let older = || own.iter().filter(|outage| outage.at <= *at);
                faults.contains(&older().count())
                    && older().all(|it| it.ended.unwrap() + week < *at)
            };
            let weeks =
                Vec::from_iter((start..end - week).step_by(week as usize).filter(is_counted));
            weeks.into_iter().map(|at| fails_within_a_week(own, at))
        });
        println!("{} unmarked Node-weeks with {words} had a fault", share(weeks.collect()));
    }
}

/// It prints what the record has, and fails unless that is what the trace itself comes to.
#[tokio::test]
async fn a_trace_of_faults_is_recorded_as_it_happened() {
    let faults = std::env::var("POOLDECK_FAULTS").map_or(24, |faults| faults.parse().unwrap());
    let events: Vec<Event> = match std::env::var("POOLDECK_FAULT_TRACE") {
        Ok(path) => serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap(),
        Err(_) => made_up_trace(faults),
    };
    let world = World::new().await;
    let mut unused = world.pool("p", SERVERS.min(events.len()), json!({})).await;
    let database = TestDatabase::sqlite();
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    let began = world.clock.now();

    // By server: its Node, its open faults, and since when it is down.
    let mut servers: HashMap<String, (String, u32, f64)> = HashMap::new();
    let (mut outages, mut days_down) = (0, 0.0);
    for event in events {
        let wait = began + (event.event_time * DAY as f64) as i64 - world.clock.now();
        if wait > 3 {
            world.clock.advance(3);
            replica.record_once().await;
        }
        world.clock.advance(if wait > 3 { wait - 3 } else { wait.max(0) });
        let (node, faults, since) =
            servers.entry(event.node_id).or_insert_with(|| (unused.pop().unwrap(), 0, 0.0));
        let was_down = *faults > 0;
        *faults = if event.event_type == "fault_start" { *faults + 1 } else { *faults - 1 };
        match (was_down, *faults > 0) {
            (false, true) => (outages, *since) = (outages + 1, event.event_time),
            (true, false) => days_down += event.event_time - *since,
            _ => {}
        }
        let reasons =
            [None, Some("GPUFault"), Some("GPUFault,DNSFailure")][(*faults).min(2) as usize];
        world.cordon(node, reasons).await;
        let view = || replica.app.clusters[0].view();
        let is_seen =
            async || view().host(node).unwrap().0.node.cordon_reason.as_deref() == reasons;
        until("the cordon is seen", is_seen).await;
    }
    replica.record(&world).await;

    let stored = sqlx::query_scalar::<_, String>("SELECT outage FROM outages");
    let stored = stored.fetch_all(&mut database.execute("").await).await.unwrap();
    let stored: Vec<Outage> = stored.iter().map(|row| serde_json::from_str(row).unwrap()).collect();
    let seconds: i64 = stored.iter().map(|outage| outage.ended.unwrap() - outage.at).sum();
    let days = seconds as f64 / DAY as f64;
    let nodes = group_by(&stored, |outage| &outage.node).len();
    let worst = &replica.get(&format!("/reliability?from={began}")).await["repeats"][0]["failures"];
    println!(
        "{} outages on {nodes} Nodes, {days:.2} days down, {worst} on the worst",
        stored.len()
    );
    print_what_predicts_a_fault(&stored);
    assert_eq!((stored.len(), nodes), (outages, servers.len()));
    assert!((days - days_down).abs() < 0.01, "the trace has {days_down:.2}");
}
