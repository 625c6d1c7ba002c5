//! A wrong clock deletes nothing, and does not stop the record.

use super::TRAIN;
use crate::tests::{
    database::TestDatabase,
    replica::Replica,
    world::{Fault, World},
};
use pooldeck_shared::{
    cks,
    record::ledger::Usage,
    time::{DAY, HOUR, MINUTE, Seconds},
};
use serde_json::json;

const GPUS: f64 = 16.0;
const STEP: Seconds = 20;

on_both_databases!(
    while_the_machines_clock_is_wrong_the_record_goes_by_the_clusters,
    a_clock_that_is_wrong_from_the_start_and_for_good_deletes_nothing,
    when_the_only_clock_has_been_ahead_recording_goes_on,
    while_the_only_clock_is_behind_nothing_is_dropped,
    a_leader_that_hangs_with_its_clock_ahead_is_replaced,
);

/// A cluster of two Nodes, and a Pooldeck on a machine whose clock can be set apart.
struct Site {
    /// With the true time.
    world: World,
    machine: World,
    replica: Replica,
    began: Seconds,
}

impl Site {
    /// It has recorded ten minutes.
    async fn new(database: &TestDatabase) -> Self {
        let world = World::new().await;
        let nodes = world.pool("p", 2, json!({})).await;
        world.pod("train-0", &nodes[0], TRAIN).await;
        let mut machine = world.clone();
        machine.clock = world.clock.derived();
        let replica = Replica::start(&machine, database.location()).await;
        let site = Self { began: world.clock.now(), world, machine, replica };
        site.pass(10 * MINUTE).await;
        site
    }

    fn let_the_api_server_tell_the_time(&self) {
        let clock = self.world.clock.clone();
        self.world.misbehave(move |seen| {
            seen.uri().path().ends_with(cks::API_VERSION).then(|| Fault::Dated(clock.now()))
        });
    }

    async fn pass(&self, seconds: Seconds) {
        self.replica.catch_up(&self.world).await;
        for start in (0..seconds).step_by(STEP as usize) {
            self.world.clock.advance(STEP.min(seconds - start));
            self.replica.record_once().await;
        }
    }

    async fn restart_with_clock_ahead(self, seconds: Seconds, database: &TestDatabase) -> Self {
        self.replica.crash().await;
        self.machine.clock.set_ahead(seconds);
        Self { replica: Replica::start(&self.machine, database.location()).await, ..self }
    }

    /// The seconds that are recorded from its start until now. Each must have its GPUs, once.
    async fn recorded(&self) -> Seconds {
        let route = format!("/usage?from={}&to={}", self.began, self.world.clock.now() + 1);
        let usage: Usage = serde_json::from_value(self.replica.get(&route).await).unwrap();
        let hours: f64 = usage.rows.iter().map(|row| row.gpu_hours.total()).sum();
        let expected = GPUS * usage.recorded_seconds as f64;
        assert!((hours * HOUR as f64 - expected).abs() < 0.01, "{usage:?}");
        usage.recorded_seconds
    }

    async fn has_nothing_in_the_future(&self) -> bool {
        let now = self.world.clock.now();
        let route = format!("/usage?from={}&to={}", now + MINUTE, now + 500 * DAY);
        self.replica.get(&route).await["recordedSeconds"] == 0
    }
}

async fn while_the_machines_clock_is_wrong_the_record_goes_by_the_clusters(
    database: &TestDatabase,
) {
    let site = Site::new(database).await;
    site.let_the_api_server_tell_the_time();
    for (place, error) in [DAY, 430 * DAY, -DAY, 1000 - site.began].into_iter().enumerate() {
        let (before, from) = (site.recorded().await, site.world.clock.now());
        site.machine.clock.set_ahead(error);
        site.world.cordon("p-001", (place % 2 == 0).then_some("GPUFault")).await;
        site.pass(7).await;
        assert!(site.replica.notices().await.contains("A clock is wrong"), "{error}");
        site.machine.clock.set_ahead(0);
        site.pass(MINUTE).await;

        assert!(site.recorded().await >= before + MINUTE, "{error}");
        assert!(site.has_nothing_in_the_future().await, "{error}");
        assert_eq!(site.replica.notices().await, "null");
        let events = site.replica.get("/events?node=p-001").await["events"].take();
        assert_eq!(events.as_array().unwrap().len(), place + 1, "{error}");
        let at = events[0]["at"].as_i64().unwrap();
        assert!((from..=site.world.clock.now()).contains(&at), "{error}: {events}");
    }
}

async fn a_clock_that_is_wrong_from_the_start_and_for_good_deletes_nothing(
    database: &TestDatabase,
) {
    let site = Site::new(database).await;
    site.let_the_api_server_tell_the_time();
    let before = site.recorded().await;
    let site = site.restart_with_clock_ahead(430 * DAY, database).await;
    site.pass(HOUR + 5 * MINUTE).await;
    assert!(site.recorded().await >= before + HOUR);
    assert!(site.has_nothing_in_the_future().await);
}

async fn when_the_only_clock_has_been_ahead_recording_goes_on(database: &TestDatabase) {
    let mut site = Site::new(database).await;
    // In the last, the books are closed in the future, and the next process finds them so.
    for (error, lasting, wait) in
        [(DAY, 7, 0), (430 * DAY, 7, 0), (430 * DAY, 7 * MINUTE, 7 * MINUTE)]
    {
        let before = site.recorded().await;
        site.machine.clock.set_ahead(error);
        site.pass(4).await;
        site.pass(lasting - 4).await;
        site.machine.clock.set_ahead(0);
        if wait > 0 {
            site = site.restart_with_clock_ahead(0, database).await;
        }
        site.pass(wait + 4 * MINUTE).await;
        assert!(site.recorded().await >= before + 2 * MINUTE, "{error} for {lasting}");
        assert!(site.has_nothing_in_the_future().await, "{error} for {lasting}");
    }
    // Through the end of an hour and a day, whose sheets had been closed early.
    let before = site.recorded().await;
    site.world.clock.advance(2 * DAY);
    site.pass(2 * MINUTE).await;
    assert!(site.recorded().await >= before + MINUTE);
}

async fn while_the_only_clock_is_behind_nothing_is_dropped(database: &TestDatabase) {
    let site = Site::new(database).await;
    let before = site.recorded().await;
    site.machine.clock.set_ahead(-DAY);
    site.world.cordon("p-001", Some("GPUFault")).await;
    site.pass(2 * MINUTE).await;
    assert!(site.replica.notices().await.contains("Usage is not being recorded"));
    assert_eq!(site.replica.events_of("p-001").await, ["failed"]);
    site.machine.clock.set_ahead(0);
    site.pass(2 * MINUTE).await;
    assert!(site.recorded().await >= before + MINUTE);
    assert_eq!(site.replica.notices().await, "null");
}

async fn a_leader_that_hangs_with_its_clock_ahead_is_replaced(database: &TestDatabase) {
    let site = Site::new(database).await;
    site.let_the_api_server_tell_the_time();
    site.machine.clock.set_ahead(DAY);
    let second = Replica::start(&site.world, database.location()).await;
    let leads = async || second.metrics().await.contains("pooldeck_gpus{");
    for _ in 0..3 {
        site.pass(STEP).await;
        site.replica.keep_up().await;
        second.record(&site.world).await;
        assert!(!leads().await);
    }
    site.world.clock.advance(11);
    second.record(&site.world).await;
    assert!(leads().await);
}

#[tokio::test]
async fn a_change_is_not_dated_by_the_wrong_clock_of_an_earlier_one() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database).await;
    site.machine.clock.set_ahead(DAY);
    site.replica.scale("p", 3).await;
    site.machine.clock.set_ahead(0);
    site.replica.scale("p", 4).await;
    let history = site.replica.get("/history").await["changes"].take();
    let is_second = |change: &&serde_json::Value| change["summary"][0] == "spec.targetNodes: 3 → 4";
    let second = history.as_array().unwrap().iter().find(is_second).unwrap();
    assert!(second["at"].as_i64().unwrap() <= site.world.clock.now());
}
