//! The Nodes and the cost that a review foretells, against what the simulated controller does.

use super::{edits, fleets::Fleet, observer::Sight, setting, start};
use crate::cluster::{Cluster, NODES, PODS, POOL, name};
use fastrand::Rng;
use http::Method;
use pooldeck_shared::{
    manifest::{changed_fields, clean},
    model::{Catalog, Pool},
    review::{Code, Cost, Impact},
    time::Seconds,
};
use serde_json::{Value, json};

/// The list price of a Node of the plain type, for 730 hours.
const MONTHLY: f64 = 18.0 * 730.0;
const DEFAULT_CASES: u64 = 300;
/// Long enough for Nodes to come and go, and too short for the autoscaler to find any unneeded.
const SETTLING: [Seconds; 6] = [1, 5, 1, 5, 1, 5];

#[derive(Debug, Default)]
struct Tally {
    cases: u64,
    grew: u64,
    shrank: u64,
    /// A part of the saving had to wait for jobs.
    waited: u64,
    /// The size changed while a replacement stood above the target.
    overlapped: u64,
    /// Nodes that were to leave stayed.
    kept: u64,
}

#[derive(Clone, Copy, Debug)]
struct Count {
    nodes: i64,
    /// A faulty Node and its replacement are one.
    billed: i64,
    pods: usize,
}

async fn count(cluster: &Cluster) -> Count {
    let nodes = cluster.list(NODES).await;
    let is_replaced = |node: &&Value| {
        let mut conditions = node["status"]["conditions"].as_array().unwrap().iter();
        conditions.any(|each| each["type"] == "Prefill" && each["reason"] == "AwaitingIdleTimeout")
    };
    let billed = nodes.len() - nodes.iter().filter(is_replaced).count();
    Count { nodes: nodes.len() as i64, billed: billed as i64, pods: cluster.list(PODS).await.len() }
}

/// The pool as it is soon, and as it is once every job has ended.
async fn play_out(mut cluster: Cluster) -> [Count; 2] {
    cluster.wait(&SETTLING).await;
    let soon = count(&cluster).await;
    for pod in cluster.list(PODS).await {
        cluster.call(Method::DELETE, &format!("{PODS}/{}", name(&pod)), &Value::Null).await;
    }
    cluster.wait(&SETTLING).await;
    [soon, count(&cluster).await]
}

/// Every sixth fleet has been told to shrink, which its jobs may stall.
async fn settled(fleet: &Fleet, seed: u64) -> Cluster {
    let mut cluster = start(fleet).await;
    let spec = Pool::of(&cluster.get(POOL).await).spec;
    if seed.is_multiple_of(6) && spec.target_racks.is_none() {
        let lifecycle = json!({ "scaleDownStrategy": "IdleOnly" });
        let shrink = json!({ "targetNodes": 0, "autoscaling": false, "lifecycle": lifecycle });
        cluster.edit(&shrink).await;
    }
    cluster.wait(&SETTLING).await;
    cluster
}

#[tokio::test]
async fn an_edit_brings_the_nodes_and_the_bill_that_its_review_foretold() {
    if let Some(seed) = setting("POOLDECK_SEED") {
        return check(seed, &mut Tally::default()).await.unwrap_or_else(|story| panic!("{story}"));
    }
    let mut tally = Tally::default();
    let mut failures = Vec::new();
    for seed in 0..setting("POOLDECK_CASES").unwrap_or(0).max(DEFAULT_CASES) {
        failures.extend(check(seed, &mut tally).await.err());
    }
    println!("{tally:?}");
    assert!(
        failures.is_empty(),
        "{} fail:\n{}",
        failures.len(),
        failures[..failures.len().min(8)].join("\n")
    );
    for (cases, percent) in [
        (tally.grew, 5),
        (tally.shrank, 25),
        (tally.waited, 5),
        (tally.overlapped, 2),
        (tally.kept, 5),
    ] {
        assert!(cases * 100 >= tally.cases * percent, "too few cases of a kind: {tally:?}");
    }
}

async fn check(seed: u64, tally: &mut Tally) -> Result<(), String> {
    let mut random = Rng::with_seed(seed);
    let fleet = Fleet::made_up(&mut random);
    let cluster = settled(&fleet, seed).await;
    let live = cluster.get(POOL).await;
    let pool = Pool::of(&live);
    let is_stalled = pool.spec.target_racks.is_none() && pool.status.current > pool.spec.target();
    let patch = match random.u8(0..10) {
        _ if is_stalled && seed.is_multiple_of(6) => {
            json!({ "targetNodes": pool.spec.target() + random.i64(1..=3) })
        }
        0..3 => edits::resize(&mut random, &live["spec"]),
        3..7 if pool.spec.target_racks.is_none() => json!({ "targetNodes": random.i64(0..=1) }),
        _ => edits::made_up(&mut random, &live["spec"]),
    };
    let was = count(&cluster).await;
    let machines = Sight::Everything.machines(&cluster).await;
    let [before, after] = [clean(&live), clean(&cluster.edit(&patch).await)];
    // CKS acts on no spec that it has rejected, and the sandbox has no quota for more racks.
    let racks = after["spec"]["targetRacks"].as_i64();
    if pool.is_rejected() || racks.is_some_and(|racks| Some(racks) >= pool.spec.target_racks) {
        return Ok(());
    }
    let catalog = Catalog::default();
    let scene = Sight::Everything.scene(&pool, &catalog, cluster.now, machines);
    let impact = Impact::of_edit(&scene, Some(&before), &after);

    let [soon, end] = play_out(cluster).await;
    let [_, left_alone] = play_out(settled(&fleet, seed).await).await;
    let outcome = Outcome { was, soon, end, left_alone, has_racks: racks.is_some() };
    tally.cases += 1;
    tally.grew += u64::from(end.billed > was.billed);
    tally.shrank += u64::from(end.billed < was.billed);
    tally.waited += u64::from(Cost::of([&impact]).comes_in_two_steps());
    tally.overlapped += u64::from(was.nodes > was.billed && end.billed != was.billed);
    tally.kept += u64::from(left_alone.billed < was.billed.min(end.billed));
    let Some(fault) = outcome.fault(&impact) else { return Ok(()) };
    Err(format!(
        "POOLDECK_SEED={seed}: {fault}\nedit: {:?}\n{outcome:?}\nspec: {}\nforetold: {} → {}, {:?}, {:?}\n",
        changed_fields(&before, &after),
        before["spec"],
        impact.nodes_now,
        impact.nodes_after,
        impact.fate,
        Cost::of([&impact]),
    ))
}

#[derive(Debug)]
struct Outcome {
    was: Count,
    soon: Count,
    end: Count,
    /// The end of the same fleet without the edit.
    left_alone: Count,
    has_racks: bool,
}

impl Outcome {
    fn fault(&self, impact: &Impact) -> Option<&'static str> {
        let Self { was, soon, end, left_alone, has_racks } = *self;
        if impact.nodes_now != was.nodes {
            return Some("the pool had another number of Nodes");
        }
        let above_target = if end.nodes == 0 { 0 } else { was.nodes - was.billed };
        let foretold = impact.nodes_after - above_target;
        // CKS picks among racks of different sizes, so the review gives the most that can go. An
        // eviction lets it pick among all.
        let has_evicted = impact.has(Code::Eviction) && soon.pods < was.pods;
        if has_racks {
            return (end.nodes < foretold && !has_evicted)
                .then_some("more Nodes went with the racks than foretold");
        }
        if end.nodes != foretold && !impact.has(Code::BelowMinimum) {
            return Some("the pool ends with another number of Nodes");
        }

        let cost = Cost::of([impact]);
        let is = |monthly: Option<f64>, nodes: i64| {
            (monthly.unwrap() - nodes as f64 * MONTHLY).abs() < 0.01
        };
        if end.billed == left_alone.billed && !impact.needs_confirm {
            return (!is(cost.later, 0))
                .then_some("it is credited with a shrink that was under way");
        }
        let hastens = end.billed < was.billed && impact.needs_confirm;
        let anyway = if hastens { was.billed } else { left_alone.billed.min(was.billed) };
        if !is(cost.later, end.billed - anyway) {
            return Some("the bill ends at another amount");
        }
        // The review says that what becomes of such a replacement is not documented.
        if impact.has(Code::PrefillStopped) {
            return None;
        }
        // The sandbox takes a surplus Node for a faulty one's replacement, and bills the two as one.
        // At a target of 0 it parts them again. CoreWeave documents neither, so the review foretells
        // no change of the bill for that.
        let more_pairs = (soon.nodes - soon.billed) - (was.nodes - was.billed);
        let is_paired = more_pairs > 0 && (impact.has(Code::Staying) || soon.nodes == was.nodes);
        if is_paired || (more_pairs < 0 && end.nodes == 0 && soon.nodes > 0) {
            return None;
        }
        // The sandbox's autoscaler grows a pool to its minimum only after a replacement is done.
        if impact.has(Code::BelowMinimum) && was.nodes > was.billed && soon.billed == was.billed {
            return None;
        }
        // An eviction frees Nodes sooner, so then the saving is at least what was foretold.
        let change = soon.billed - was.billed;
        let saves_more = has_evicted && change as f64 * MONTHLY < cost.now.unwrap();
        (!is(cost.now, change) && !saves_more).then_some("the bill is another until the jobs end")
    }
}
