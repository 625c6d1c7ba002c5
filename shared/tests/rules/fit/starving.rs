//! What a review says that a change starves.

use super::pod_of;
use crate::world::{NOW, World, job, selecting};
use pooldeck_shared::{
    fit::Remembered,
    model::Group,
    review::{AtStake, Impact, Loss, Surroundings},
};
use serde_json::{Value, json};

fn review(world: &World, patch: Value, adjust: impl FnOnce(&mut Surroundings)) -> Impact {
    let mut after = world.object.clone();
    json_patch::merge(&mut after["spec"], &patch);
    let impact = Impact::of_edit(&world.review_scene(), Some(&world.object), &after);
    let mut surroundings = Surroundings {
        hosts: world.hosts.iter().collect(),
        waiting: world.waiting.iter().map(|run| (&**run, run.clone())).collect(),
        orphans: &[],
        knows_queues: true,
        shaken: Default::default(),
        may_name: &|_| true,
        now: NOW,
    };
    adjust(&mut surroundings);
    let loss = Loss::of_edit(&surroundings.hosts, &world.object, &after, &impact);
    impact.with_starved(&loss, &surroundings)
}

fn shrink(world: &World, nodes: usize) -> Impact {
    review(world, json!({ "targetNodes": nodes }), |_| {})
}

fn says(impact: &Impact, words: &str) -> bool {
    impact.effects.iter().any(|effect| effect.title.contains(words))
}

#[test]
fn giving_back_the_last_spare_is_said_and_needs_no_name() {
    let world = World::new(6, 4);
    assert!(!says(&shrink(&world, 5), "spare"));
    let impact = shrink(&world, 4);
    assert!(says(&impact, "train in ml would have no spare to restart on"), "{impact:#?}");
    assert!(!impact.asks_for_name());
}

#[test]
fn taking_the_room_of_a_run_that_lacks_nodes_needs_the_name() {
    let groups = Vec::leak(vec![Group::of(&job("pod"), 4)]);
    let after_a_loss = |nodes: usize, may_name: bool| {
        review(&World::new(5, 3), json!({ "targetNodes": nodes }), |it| {
            it.shaken.insert("Job/train in ml", Remembered { nodes: 4, groups });
            if !may_name {
                it.may_name = &|_| false;
            }
        })
    };
    assert!(!after_a_loss(4, true).asks_for_name());
    let (named, hidden) = (after_a_loss(3, true), after_a_loss(3, false));
    assert!(named.asks_for_name() && says(&named, "train in ml could no longer restart"));
    assert!(hidden.asks_for_name() && says(&hidden, "1 run could no longer restart"));
    assert!(!format!("{hidden:?}").contains("train"));
    let work = AtStake::of([&named]);
    assert_eq!(work.headline(str::to_owned), "Ends no work, but keeps a run from restarting");
    assert!(!work.is_harmless() && AtStake::of([&after_a_loss(4, true)]).is_harmless());
}

#[test]
fn a_run_on_a_faulty_node_lacks_that_node() {
    let world = World::new(6, 4).cordon(0, Some("GPUFault"));
    assert!(says(&shrink(&world, 5), "no spare") && !shrink(&world, 5).asks_for_name());
    assert!(says(&shrink(&world, 4), "train in ml could no longer restart"));
}

#[test]
fn runs_that_wait_are_counted_unless_what_is_left_holds_them_all() {
    let waits = |world: World, name| world.queued(2, &pod_of(name, 8, 1));
    let world = ["Job/a", "Job/b", "Job/c"].into_iter().fold(World::new(8, 0), waits);
    assert!(!says(&shrink(&world, 6), "waiting"));
    assert!(says(&shrink(&world, 5), "3 waiting runs would have used these Nodes"));
}

#[test]
fn a_label_that_a_run_selects_is_missed_at_its_next_start() {
    let world = World::new(2, 0).set("spec.nodeLabels.team", "red");
    let world = world.label(0, "team", "red").label(1, "team", "red");
    let world = world.pod(0, selecting("team", "red", job("pod")));
    let impact = review(&world, json!({ "nodeLabels": { "team": "blue" } }), |_| {});
    assert!(says(&impact, "train in ml could not start again after stopping"), "{impact:#?}");
}

#[test]
fn queues_that_cannot_be_read_are_not_taken_for_empty() {
    let impact =
        review(&World::new(2, 0), json!({ "targetNodes": 1 }), |it| it.knows_queues = false);
    assert!(says(&impact, "What waits in Kueue is unknown"));
}
