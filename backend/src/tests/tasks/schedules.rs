//! Pools that follow a schedule.

use super::{MEMORY, Site, TRAIN, codes};
use crate::{
    background::Stage,
    database::Location,
    tests::{
        database::TestDatabase,
        replica::Replica,
        world::{Fault, POOLS, is_list, is_write},
    },
};
use pooldeck_shared::{
    model::SCHEDULE_KEY,
    time::{DAY, HOUR, MINUTE, Seconds, timestamp},
};
use serde_json::{Value, json};

on_both_databases!(two_replicas_take_each_step_once_and_a_restart_replays_none);

const NIGHT: Seconds = HOUR;
const MORNING: Seconds = 3 * HOUR;

fn on(mut settings: Value) -> Value {
    settings["schedules"] = true.into();
    settings
}

/// Each step comes daily, so long from `now`.
fn schedule(now: Seconds, steps: &[(Seconds, i64)]) -> String {
    let step = |(from_now, nodes): &(Seconds, i64)| {
        let minute = (now + from_now) % DAY / MINUTE;
        json!({ "cron": format!("{} {} * * *", minute % 60, minute / 60), "targetNodes": nodes })
    };
    json!({ "timeZone": "UTC", "steps": Vec::from_iter(steps.iter().map(step)) }).to_string()
}

impl Site {
    /// Four Nodes by day, which it is, and none at night.
    async fn scheduled(database: Location, settings: Value) -> Self {
        let mut site = Self::with(4, database, on(settings)).await;
        site.annotate(schedule(site.cks.world.clock.now(), &[(NIGHT, 0), (MORNING, 4)])).await;
        site.follow(2).await;
        site
    }

    async fn annotate(&self, text: impl Into<Value>) {
        let patch = json!({ "metadata": { "annotations": { SCHEDULE_KEY: text.into() } } });
        self.cks.world.patch(&format!("{POOLS}/p"), patch).await;
    }

    /// Gives the pool's target after so many rounds.
    async fn follow(&mut self, rounds: usize) -> i64 {
        self.rounds(rounds).await;
        self.cks.world.target_of("p").await
    }

    async fn later(&mut self, time: Seconds) -> i64 {
        self.cks.world.clock.advance(time);
        self.follow(6).await
    }

    async fn says(&self, state: &str, words: &str) {
        let status = async || self.replica.get("/pools/p").await["schedule"].take();
        crate::tests::until(&format!("it is {state}: {words}"), async || {
            self.act().await;
            let status = status().await;
            status["state"] == state && status["text"].as_str().unwrap().contains(words)
        })
        .await;
    }

    async fn write_as(&self, manager: &str, target: i64) {
        // The in-memory API server does not keep these by itself.
        let (time, fields) =
            (timestamp(self.cks.world.clock.now()), json!({ "f:spec": { "f:targetNodes": {} } }));
        let owners = json!([{ "manager": manager, "time": time, "fieldsV1": fields }]);
        let patch =
            json!({ "metadata": { "managedFields": owners }, "spec": { "targetNodes": target } });
        self.cks.world.patch(&format!("{POOLS}/p"), patch).await;
    }

    async fn review_schedule(&self, text: &str) -> crate::tests::replica::Answer {
        self.catch_up().await;
        let mut draft = self.replica.draft("p", json!({})).await;
        let mut manifest =
            pooldeck_shared::manifest::value_of(draft["yaml"].as_str().unwrap()).unwrap();
        manifest["metadata"]["annotations"][SCHEDULE_KEY] = text.into();
        draft["yaml"] = manifest.to_string().into();
        self.replica.review("p", &draft).await
    }
}

#[tokio::test]
async fn it_gives_up_only_idle_nodes_takes_the_rest_as_they_fall_idle_and_wakes() {
    for strategy in ["IdleOnly", "PreferIdle"] {
        let mut site = Site::scheduled(MEMORY, json!({})).await;
        site.cks.patch_spec("p", json!({ "lifecycle": { "scaleDownStrategy": strategy } })).await;
        site.run_job(0).await;
        site.run_job(2).await;
        site.says("following", "The target is 4").await;
        assert_eq!(site.later(NIGHT).await, 2, "{strategy}");
        site.says("waiting", "2 Nodes are busy").await;
        assert_eq!((site.cks.pods().await.len(), site.cks.cordoned().await.len()), (2, 0));
        site.cks.end("train-2").await;
        assert_eq!((site.follow(6).await, site.cks.pods().await), (1, vec!["train-0".into()]));
        assert_eq!(site.later(MORNING - NIGHT).await, 4);
        assert_eq!(site.cks.cordoned().await, [""; 0]);
        let history = site.replica.get("/history?pool=p").await["changes"].take();
        assert_eq!(history[0]["user"], "pooldeck:schedule", "{history}");
    }
}

#[tokio::test]
async fn a_job_that_lands_before_the_cordon_survives() {
    let mut site = Site::scheduled(MEMORY, json!({})).await;
    site.cks.patch_spec("p", json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } })).await;
    site.cks.world.clock.advance(NIGHT);
    site.act().await;
    assert_eq!((site.cks.cordoned().await.len(), site.follow(0).await), (4, 4));
    site.cks.world.pod("late", &site.nodes[1], TRAIN).await;
    assert_eq!(site.follow(8).await, 1);
    assert_eq!((site.cks.pods().await.len(), site.cks.cordoned().await.len()), (1, 0));
}

#[tokio::test]
async fn it_keeps_the_nodes_that_waiting_work_can_use() {
    let mut site = Site::scheduled(MEMORY, json!({})).await;
    site.cks.submit("queued", 3).await;
    assert_eq!(site.later(NIGHT).await, 3);
    site.says("waiting", "keeps 3 Nodes for work that waits").await;
}

#[tokio::test]
async fn a_persons_change_stands_until_the_next_step() {
    let mut site = Site::scheduled(MEMORY, json!({})).await;
    assert_eq!(site.later(NIGHT).await, 0);
    for _ in 0..3 {
        site.write_as("kubectl-patch", 4).await;
        assert_eq!(site.follow(3).await, 4);
        site.write_as("kubectl-patch", 2).await;
    }
    assert_eq!(site.follow(3).await, 2);
    site.says("overridden", "kubectl-patch").await;
    assert_eq!(site.later(MORNING - NIGHT).await, 4);
}

#[tokio::test]
async fn it_stops_when_its_step_is_undone_twice_and_says_who() {
    let mut site = Site::scheduled(MEMORY, json!({})).await;
    assert_eq!(site.later(NIGHT).await, 0);
    site.write_as("argocd-controller", 4).await;
    assert_eq!(site.follow(6).await, 0);
    site.write_as("argocd-controller", 4).await;
    assert_eq!((site.follow(6).await, site.later(DAY).await), (4, 4));
    site.says("stopped", "Argo CD undid its step twice").await;
    assert_eq!(site.replica.get("/pools/p").await["findings"][0]["code"], "schedule");
    assert_eq!(site.post("/pools/p/schedule/resume", json!({ "dryRun": true })).await.status, 200);
    assert_eq!(site.follow(6).await, 4);
    assert_eq!(site.post("/pools/p/schedule/resume", Value::Null).await.status, 200);
    assert_eq!(site.follow(6).await, 0);
}

#[tokio::test]
async fn a_freeze_stops_its_shrinks_and_never_its_waking() {
    let freeze =
        json!([{ "from": timestamp(0), "to": "2100-01-01T00:00:00Z", "reason": "Launch" }]);
    let mut site = Site::scheduled(MEMORY, json!({ "freezes": freeze })).await;
    assert_eq!(site.later(NIGHT).await, 4);
    site.says("waiting", "Launch").await;
    site.write_as("kubectl-patch", 1).await;
    site.follow(3).await;
    assert_eq!(site.later(MORNING - NIGHT).await, 4);
}

async fn two_replicas_take_each_step_once_and_a_restart_replays_none(database: &TestDatabase) {
    let mut site = Site::scheduled(database.location(), json!({})).await;
    let world = site.cks.world.clone();
    let writes = || world.count(|it| is_write(it, "nodepools"));
    let other = Replica::start_with(&world, database.location(), on(json!({}))).await;
    world.clock.advance(NIGHT);
    for _ in 0..4 {
        other.catch_up(&world).await;
        let (_, second) = tokio::join!(site.act(), other.run_once(Stage::Tasks));
        second.unwrap();
        site.cks.tick().await;
    }
    // A step whose leader was ousted is waited for, in case it still lands.
    other.crash().await;
    assert_eq!((site.follow(8).await, writes()), (0, 1));

    // Three nights and two mornings pass unseen, and a person's target outlasts a restart.
    site.restart(database.location(), on(json!({})), 3 * DAY).await;
    assert_eq!((site.follow(4).await, writes()), (0, 1));
    site.write_as("kubectl-patch", 2).await;
    site.follow(2).await;
    site.restart(database.location(), on(json!({})), MINUTE).await;
    assert_eq!((site.follow(4).await, site.later(MORNING - NIGHT).await, writes()), (2, 4, 2));

    // So does one that was set after a step which nobody saw.
    world.clock.advance(DAY - HOUR);
    site.write_as("kubectl-patch", 3).await;
    assert_eq!(site.follow(4).await, 3);
}

#[tokio::test]
async fn a_slow_step_does_not_cost_its_leader_the_term() {
    let database = TestDatabase::sqlite();
    let site = Site::scheduled(database.location(), json!({})).await;
    let world = &site.cks.world;
    let other = Replica::start_with(world, database.location(), on(json!({}))).await;
    other.catch_up(world).await;
    let arrives = tokio_util::sync::CancellationToken::new();
    world.misbehave_once(0, |it| is_list(it, "/api/v1/nodes"), Fault::HoldRequest(arrives.clone()));
    world.clock.advance(NIGHT);
    let sending = site.replica.run_tasks_once();
    world.has_caught(1).await;
    world.clock.advance(20);
    // The leader renews its term by the machine's time.
    tokio::time::sleep(std::time::Duration::from_secs(5)).await;
    other.run_tasks_once().await.unwrap();
    arrives.cancel();
    sending.await.unwrap();
    assert_eq!(world.target_of("p").await, 0);
}

#[tokio::test]
async fn a_lost_answer_is_not_taken_for_someone_elses_change() {
    let mut site = Site::scheduled(MEMORY, json!({})).await;
    site.run_job(0).await;
    site.cks.world.misbehave_once(0, |it| is_write(it, "nodepools"), Fault::LoseAnswer);
    assert_eq!(site.later(NIGHT).await, 1);
    site.cks.end("train-0").await;
    assert_eq!(site.follow(6).await, 0);
}

#[tokio::test]
async fn it_runs_only_where_it_is_turned_on_and_within_the_cap_and_on_no_protected_pool() {
    let mut off = Site::new(4).await;
    off.annotate(schedule(off.cks.world.clock.now(), &[(-HOUR, 0)])).await;
    assert_eq!(off.follow(3).await, 4);
    off.says("off", "schedules: true").await;

    let cap = json!({ "limits": { "monthlyIncrease": { "operator": 100_000 } } });
    for (settings, spec, steps, why) in [
        (cap, json!({}), json!(null), "operator's cap"),
        (json!({ "protectedPools": ["p"] }), json!({}), json!(null), "is protected"),
        (
            json!({}),
            json!({ "autoscaling": true, "minNodes": 4, "maxNodes": 4 }),
            json!(null),
            "autoscaled",
        ),
        (json!({}), json!({}), json!("{steps: 3"), "cannot be read"),
    ] {
        let mut site = Site::with(4, MEMORY, on(settings)).await;
        site.cks.patch_spec("p", spec).await;
        let growth = schedule(site.cks.world.clock.now(), &[(-HOUR, 20)]);
        site.annotate(if steps.is_null() { growth.into() } else { steps }).await;
        assert_eq!(site.follow(3).await, 4, "{why}");
        site.says("refused", why).await;
    }
}

#[tokio::test]
async fn its_review_prices_it_at_its_largest_and_refuses_what_cannot_run() {
    let settings = json!({ "limits": { "monthlyIncrease": { "admin": 5000 } } });
    let site = Site::with(4, MEMORY, on(settings)).await;
    let now = site.cks.world.clock.now();
    let review = site.review_schedule(&schedule(now, &[(-HOUR, 0), (HOUR, 10)])).await.body;
    assert_eq!(codes(&review), ["schedule", "not-held", "replay", "replay"], "{review}");
    let impact = &review["impact"];
    assert_eq!([&impact["commits"]["nodes"], &impact["upTo"]["nodes"]], [6, 6]);
    assert!(impact["refusal"].as_str().unwrap().contains("your limit"), "{impact}");
    assert_eq!((&impact["removesNodes"], &impact["needsConfirm"]), (&json!(true), &json!(false)));

    let good = schedule(now, &[(HOUR, 1)]);
    for (text, why) in [
        (good.replace("UTC", "Mars/Olympus"), "timeZone"),
        (good.replace("* * *", "30 2 *"), "never comes round"),
        (good.replace("* * *", "* *"), "five fields"),
        (good.replace("* * *", "* * 9"), "weekday"),
        (good.replace("targetNodes", "nodes"), "unknown field"),
        (good.replace(":1}", ":-1}"), "from 0"),
    ] {
        let refusal = site.review_schedule(&text).await;
        assert!(refusal.status == 422 && refusal.body.to_string().contains(why), "{refusal:?}");
    }

    let protected = Site::with(4, MEMORY, on(json!({ "protectedPools": ["p"] }))).await;
    let review = protected.review_schedule(&schedule(now, &[(HOUR, 9)])).await.body;
    assert!(review["impact"]["refusal"].as_str().unwrap().contains("cannot have a schedule"));
}

#[tokio::test]
async fn its_review_says_that_it_saves_nothing_only_inside_a_reservation() {
    for (nodes, says) in [(4, "reserved"), (3, "not-held")] {
        let reservation = json!({ "instanceType": "gd-8xl40s-i128", "nodes": nodes, "hourly": 10 });
        let site = Site::with(4, MEMORY, on(json!({ "reservations": [reservation] }))).await;
        let text = schedule(site.cks.world.clock.now(), &[(-HOUR, 4), (HOUR, 0)]);
        let review = site.review_schedule(&text).await.body;
        let mut said = codes(&review);
        said.retain(|code| ["reserved", "not-held"].contains(code));
        assert_eq!(said, [says], "{review}");
    }
}

#[tokio::test]
async fn a_budget_shows_in_reviews_and_needs_attention_once_the_projection_passes_it() {
    let budgets = json!({ "budgets": { "ml": 1000, "rich": 1e9 } });
    let site = Site::with(4, MEMORY, budgets).await;
    site.cks.patch_spec("p", json!({ "nodeLabels": { "team": "ml" } })).await;
    site.replica.record(&site.cks.world).await;
    site.replica.run_once(Stage::Measuring).await.unwrap();
    let items = site.replica.get("/api/v1/inbox").await["items"].take();
    let passed = items.as_array().unwrap().iter().filter(|item| item["kind"] == "budget");
    assert_eq!(Vec::from_iter(passed.map(|item| &item["teams"][0])), ["ml"], "{items}");
    let draft = site.replica.draft("p", json!({ "targetNodes": 5 })).await;
    let review = site.replica.review("p", &draft).await.body;
    let effects = review["impact"]["effects"].as_array().unwrap();
    let budget = effects.iter().find(|it| it["code"] == "team-budget").unwrap();
    assert_eq!(budget["level"], "warning", "{budget}");
    assert_eq!(site.replica.scale("p", 5).await.status, 200);
}
