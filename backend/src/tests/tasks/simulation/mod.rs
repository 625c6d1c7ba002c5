//! Every kind of task, on a small fleet that a seed makes up, while runs come and go, Nodes fail,
//! the leader stops, answers are lost or throttled, and people interfere. Then all falls calm, and
//! the task has to end.

mod judge;
mod mishaps;

use super::{Site, drain, make_room, moving, rollout, with};
use crate::tests::{database::TestDatabase, world::POOLS};
use futures::{FutureExt, StreamExt};
use judge::Judge;
use pooldeck_shared::{model::Node, time::Seconds};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const WILD_ROUNDS: usize = 10;
const CALM_ROUNDS: usize = 90;
const MOST_HELD: usize = 2;
/// Each seed mostly waits for its watches.
const SEEDS_AT_ONCE: usize = 12;
/// In three, someone raises a target just as a move has lowered it. In the fourth, someone sets the
/// target that a leader was about to set when it died. In the last, an updated Node fails while it
/// is being given back.
const RARE_SEEDS: [u64; 5] = [2782, 2910, 4125, 6446, 9537];

struct Simulation {
    dice: fastrand::Rng,
    database: TestDatabase,
    site: Site,
    request: Value,
    id: String,
    judge: Judge,
    jobs: usize,
}

fn settings() -> Value {
    json!({ "limits": { "heldNodes": MOST_HELD } })
}

impl Simulation {
    fn one_in(&mut self, times: u32) -> bool {
        self.dice.u32(..times) == 0
    }

    /// `None` if the task is refused, which changes nothing.
    async fn start(seed: u64) -> Option<Self> {
        let (mut dice, database) = (fastrand::Rng::with_seed(seed), TestDatabase::sqlite());
        let mut site = Site::with(dice.usize(3..=5), database.location(), settings()).await;
        let chosen = site.nodes[..dice.usize(1..=2)].to_vec();
        let evict = json!({ "evict": dice.bool() });
        let request = match seed % 8 {
            0..=2 => {
                site.cks.stage_driver("595").await;
                let (soak, at_once) = (dice.u32(0..3), dice.u32(1..=3));
                rollout(
                    json!({ "soakMinutes": soak, "atOnce": at_once, "spares": dice.u32(0..=1) }),
                )
            }
            3 | 4 => with(
                drain(&chosen, evict),
                json!({ "then": dice.choice(["leave", "reboot", "reboot", "shrink", "hold"]) }),
            ),
            5 | 6 => {
                let strategy = dice.choice(["IdleOnly", "PreferIdle", "PreferIdle"]);
                site.cks
                    .pool("q", 3, json!({ "lifecycle": { "scaleDownStrategy": strategy } }))
                    .await;
                moving(2, json!({ "priority": dice.bool().then_some(7) }))
            }
            _ => make_room("big", evict),
        };
        let mut this = Self {
            dice,
            database,
            site,
            request,
            id: String::new(),
            judge: Judge::default(),
            jobs: 0,
        };
        let makes_room = this.request["kind"] == "makeRoom";
        this.start_jobs(if makes_room { 1 } else { 3 }).await;
        if makes_room {
            this.site.cks.submit("big", 2).await;
        }
        if this.request["kind"] == "drain" {
            this.cordon_beforehand(&chosen).await;
        }
        this.site.cks.tick().await;
        this.judge.note_start(&this.site.cks, &this.request).await;
        let review = this.site.post("/task-plan", this.request.clone()).await;
        let consent =
            json!({ "confirm": review.body["confirmWord"], "reviewed": review.body["impact"] });
        let started = this.site.post("/tasks", with(this.request.clone(), consent)).await;
        this.judge.note_review(&review.body);
        this.id = started.body["id"].as_str()?.into();
        Some(this)
    }

    /// As a person would: they read the review, and consent to it.
    async fn steer(&mut self, verb: &str, undo: bool) {
        let path = format!("/tasks/{}/{verb}", self.id);
        let review = self.site.post(&path, json!({ "undo": undo, "dryRun": true })).await.body;
        let consent =
            json!({ "undo": undo, "confirm": review["confirmWord"], "reviewed": review["impact"] });
        if review["impact"].is_object() && self.site.post(&path, consent).await.status == 200 {
            self.judge.note_review(&review);
            // The task's next write would take the target back from whoever has interfered.
            let (world, pool) = (&self.site.cks.world, format!("{POOLS}/p"));
            if world.get(&pool).await["metadata"]["managedFields"].is_array() {
                world.patch(&pool, json!({ "metadata": { "managedFields": null } })).await;
            }
        }
    }

    async fn pass(&mut self, time: Seconds) {
        self.site.cks.world.clock.advance(time);
        self.site.cks.tick().await;
        self.tell("later").await;
        self.judge.look(&self.site.cks).await;
    }

    async fn round(&mut self) {
        self.judge.before_step(&self.site.cks).await;
        self.site.act().await;
        self.judge.look(&self.site.cks).await;
    }

    /// For whoever follows one seed.
    async fn tell(&self, event: &str) {
        if std::env::var("POOLDECK_SEED").is_ok() && std::env::var("POOLDECK_TASKS").is_err() {
            let state =
                |node: &Node| format!("{} {} {:?}", node.name, node.state(), node.pending_state());
            let nodes = Vec::from_iter(self.site.cks.nodes().await.iter().map(state));
            let task = self.site.task(&self.id).await;
            println!(
                "{} {event}: {} {} {nodes:?}",
                self.site.cks.world.clock.now(),
                task["state"],
                task["status"]
            );
        }
    }

    /// Gives how the task has ended.
    async fn run(mut self) -> String {
        for _ in 0..WILD_ROUNDS {
            self.come_and_go().await;
            self.interfere().await;
            self.troubled_round().await;
            let time = self.dice.i64(0..40);
            self.pass(time).await;
        }
        self.calm_down().await;
        for _ in 0..CALM_ROUNDS {
            let task = self.site.task(&self.id).await;
            match task["state"].as_str().unwrap() {
                "paused" => self.steer("resume", false).await,
                "running" | "waiting" => {}
                ended => {
                    self.pass(0).await;
                    let pools = self.site.cks.world.items(POOLS).await;
                    self.judge.check_end(&task, &self.site.cks.nodes().await, &pools);
                    return format!("{} {ended}", self.request["kind"].as_str().unwrap());
                }
            }
            self.round().await;
            self.site.cks.schedule().await;
            self.pass(40).await;
        }
        panic!("a task that could finish does not: {:#}", self.site.task(&self.id).await);
    }
}

#[test]
fn no_task_breaks_a_promise() {
    let number = |name| Some(std::env::var(name).ok()?.parse::<u64>().unwrap());
    let first = number("POOLDECK_SEED").unwrap_or(0);
    let seeds = number("POOLDECK_TASKS").unwrap_or(if first > 0 { 1 } else { 200 });
    let run = |seed: u64| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { Some(Simulation::start(seed).await?.run().await) })
    };
    let (mut endings, mut failed) = (BTreeMap::<String, u64>::new(), Vec::new());
    let rare = RARE_SEEDS.into_iter().filter(|rare| first == 0 && *rare >= seeds);
    let results = futures::stream::iter((first..first + seeds).chain(rare)).map(|seed| {
        let (done, result) = futures::channel::oneshot::channel();
        let thread = std::thread::Builder::new().name(format!("seed {seed}"));
        thread.spawn(move || done.send(run(seed))).unwrap();
        result.map(move |result| result.map_err(|_| seed))
    });
    for result in futures::executor::block_on_stream(results.buffer_unordered(SEEDS_AT_ONCE)) {
        match result {
            Ok(ending) => *endings.entry(ending.unwrap_or("refused".into())).or_default() += 1,
            Err(seed) => failed.push(seed),
        }
    }
    println!("{endings:?}");
    assert!(failed.is_empty(), "These seeds have failed. Try one with POOLDECK_SEED: {failed:?}");
    for kind in ["drain", "rollout", "move", "makeRoom"] {
        let ended = |how: &str| endings.get(&format!("{kind} {how}")).copied().unwrap_or(0);
        assert!(
            ended("done") >= seeds / 50 && ended("cancelled") >= seeds / 200,
            "{kind}: {endings:?}"
        );
    }
}
