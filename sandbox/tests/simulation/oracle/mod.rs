//! The oracle: no edit ends work that its review did not announce, and in `money`, each brings the
//! Nodes and the bill that it foretold.
//!
//! Each case makes up a fleet and an edit, takes the review, and lets the simulated controller
//! carry the edit out. `docs/gate.md` says how to run more cases, or one.

mod edits;
mod fleets;
mod money;
mod observer;

use crate::cluster::{Cluster, DAEMON_SETS, NODES, PODS, POOL, name};
use fastrand::Rng;
use fleets::Fleet;
use http::Method;
use observer::Sight;
use pooldeck_shared::{
    findings::Level,
    guard::{Case, GuardMode},
    manifest::{changed_fields, clean},
    model::{Catalog, Pool},
    review::{Consent, Impact, Verdict, could_end_work, gate},
    time::{HOUR, MINUTE, Seconds},
};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const DEFAULT_CASES: u64 = 600;
/// PreferIdle takes a busy rack, with the interruptible work on its idle Nodes.
const RARE_SEED: u64 = 8047;
/// Long enough for Nodes to boot and replacements to join.
const WARM_UP: [Seconds; 3] = [1, 5, 1];
/// Long enough for removals, for tolerations to run out, and for the autoscaler.
const SOON: [Seconds; 5] = [1, 5, 1, 11 * MINUTE, 1];
/// Past a prefill timeout of an hour, and short of one of twelve.
const LATER: [Seconds; 5] = [1, 2 * HOUR, 1, 11 * MINUTE, 1];

#[derive(Debug, Default)]
struct Tally {
    cases: u64,
    /// The edit ended work that would otherwise have gone on.
    ended_work: u64,
    /// The pool had work, and the review asked for no name.
    harmless: u64,
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect(name))
}

#[tokio::test]
async fn no_edit_ends_work_that_its_review_did_not_announce() {
    if let Some(seed) = setting("POOLDECK_SEED") {
        return check(seed, &mut Tally::default()).await.unwrap_or_else(|story| panic!("{story}"));
    }
    let mut tally = Tally::default();
    let mut failures = BTreeMap::new();
    for seed in (0..setting("POOLDECK_CASES").unwrap_or(0).max(DEFAULT_CASES)).chain([RARE_SEED]) {
        if let Err(story) = check(seed, &mut tally).await {
            failures.insert(seed, story);
        }
    }
    println!("{tally:?}");
    if let Some(first) = failures.values().next() {
        panic!("These seeds fail: {:?}. The first:\n{first}", failures.keys());
    }
    assert!(tally.ended_work * 100 >= tally.cases * 12, "too few edits end work: {tally:?}");
    assert!(tally.harmless * 100 >= tally.cases * 30, "too few edits are harmless: {tally:?}");
}

/// For `e2e/api/guard-oracle.spec.ts`, which sends each edit to a real API server.
#[tokio::test]
#[ignore = "it prints cases, and checks nothing"]
async fn print_cases() {
    for seed in 0..setting("POOLDECK_CASES").unwrap_or(DEFAULT_CASES) {
        let mut random = Rng::with_seed(seed);
        let fleet = Fleet::made_up(&mut random);
        let cluster = start(&fleet).await;
        let pool = cluster.get(POOL).await;
        let mut case = json!({
            "seed": seed,
            "now": cluster.now,
            "pool": pool,
            "nodes": cluster.list(NODES).await,
            "pods": cluster.list(PODS).await,
            "daemonSets": cluster.list(DAEMON_SETS).await,
        });
        let work = work_in(&cluster).await;
        case["edited"] =
            cluster.edit(&edits::made_up(&mut random, &pool["spec"])).await["spec"].take();
        case["work"] = work.iter().map(name).collect();
        case["ended"] = ended_by_edit(&fleet, &work, cluster).await.into_iter().map(name).collect();
        println!("\n{case}");
    }
}

async fn check(seed: u64, tally: &mut Tally) -> Result<(), String> {
    let mut random = Rng::with_seed(seed);
    let fleet = Fleet::made_up(&mut random);
    let cluster = start(&fleet).await;
    let before = cluster.get(POOL).await;
    let patch = edits::made_up(&mut random, &before["spec"]);
    let sight = Sight::made_up(&mut random);

    let work = work_in(&cluster).await;
    let mut machines = sight.machines(&cluster).await;
    let after = clean(&cluster.edit(&patch).await);
    let pool = Pool::of(&sight.pool(&before));
    if !could_end_work(&before, &after) {
        machines.iter_mut().for_each(observer::forget_selectors_and_annotations);
    }
    let catalog = Catalog::default();
    let scene = sight.scene(&pool, &catalog, cluster.now, machines);
    let before = clean(&before);
    let impact = Impact::of_edit(&scene, Some(&before), &after);

    let ended = ended_by_edit(&fleet, &work, cluster).await;
    tally.cases += 1;
    tally.ended_work += u64::from(!ended.is_empty());
    tally.harmless += u64::from(!work.is_empty() && !impact.asks_for_name());
    let Some(fault) = fault(&impact, &ended, sight, &before, &after) else { return Ok(()) };
    Err(format!(
        "POOLDECK_SEED={seed}: {fault}\nsight: {sight:?}\nedit: {:?}\nended: {:?}\n{fleet}\n{:#}",
        changed_fields(&before, &after),
        Vec::from_iter(ended.iter().map(|pod| name(pod))),
        json!(impact.effects),
    ))
}

/// What is wrong with the review, given that the edit `ended` these Pods.
fn fault(
    impact: &Impact,
    ended: &[&Value],
    sight: Sight,
    before: &Value,
    after: &Value,
) -> Option<&'static str> {
    if ended.is_empty() {
        return None;
    }
    if !could_end_work(before, after) && before["spec"]["gpu"]["version"] != fleets::NO_SUCH_DRIVER
    {
        return Some("work ended in a valid pool, and the changed fields are classed as harmless");
    }
    if (Case { mode: GuardMode::Enforce, impact, is_protected: false, freeze: None })
        .objection()
        .is_none()
    {
        return Some("work ended, and the guard would have let it");
    }
    // A new label on Pods that nobody can see is held for people, and not for scripts.
    if !sight.sees_all_pods() && impact.caution && edits::adds_a_label(before, after) {
        return None;
    }
    if gate(impact, "p", Consent::default()) == Verdict::Pass || !impact.harms() {
        return Some("work ended, and the edit was not held");
    }
    let announced = announced(impact);
    let is_announced = |pod: &&Value| announced.contains(observer::workload_id(pod));
    if sight.sees_all_pods() && !ended.iter().all(is_announced) {
        return Some("work ended that the review did not name");
    }
    None
}

async fn start(fleet: &Fleet) -> Cluster {
    let mut cluster = fleet.create().await;
    cluster.wait(&WARM_UP).await;
    cluster
}

async fn work_in(cluster: &Cluster) -> Vec<Value> {
    let mut pods = cluster.list(PODS).await;
    pods.retain(fleets::is_work);
    pods
}

/// Those of `work` that end in `edited`, and that go on in the same fleet left alone.
async fn ended_by_edit<'a>(fleet: &Fleet, work: &'a [Value], edited: Cluster) -> Vec<&'a Value> {
    let survivors = play_out(edited).await;
    let mut ended: Vec<&Value> = work.iter().filter(|pod| !survivors.contains(name(pod))).collect();
    if !ended.is_empty() {
        let survivors_anyway = play_out(start(fleet).await).await;
        ended.retain(|pod| survivors_anyway.contains(name(pod)));
    }
    ended
}

/// Lets time pass, in which some jobs finish. Gives the Pods that finished or still run.
async fn play_out(mut cluster: Cluster) -> BTreeSet<String> {
    cluster.wait(&SOON).await;
    for pod in cluster.list(PODS).await.iter().filter(|pod| fleets::finishes(pod)) {
        let status = json!({ "status": { "phase": "Succeeded" } });
        cluster.call(Method::PATCH, &format!("{PODS}/{}/status", name(pod)), &status).await;
    }
    cluster.wait(&LATER).await;
    cluster.names(PODS).await
}

fn announced(impact: &Impact) -> BTreeSet<&str> {
    let critical = impact.effects.iter().filter(|effect| effect.level == Level::Critical);
    critical.flat_map(|effect| effect.workloads.iter().flatten()).map(String::as_str).collect()
}
