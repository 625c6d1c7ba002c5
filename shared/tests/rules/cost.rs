//! What a review says that a change costs.

use crate::world::{World, job};
use pooldeck_shared::{
    model::{Cover, Reservation},
    review::{Code, Cost, Impact},
};
use serde_json::{Value, json};

fn edit(world: &World, patch: Value) -> Impact {
    let mut after = world.object.clone();
    json_patch::merge(&mut after["spec"], &patch);
    let mut scene = world.review_scene();
    scene.reserved_elsewhere = Some(0);
    Impact::of_edit(&scene, Some(&world.object), &after)
}

fn scale(world: &World, target: i64) -> Impact {
    edit(world, json!({ "targetNodes": target }))
}

fn headline(impact: &Impact) -> String {
    Cost::of([impact]).headline()
}

fn autoscaled() -> World {
    World::new(14, 0)
        .set("spec.instanceType", "gd-8xl40s-i128")
        .set("spec.autoscaling", true)
        .set("spec.minNodes", 4)
        .set("spec.maxNodes", 24)
}

/// Sixteen Nodes: ten are idle, one job has four, and another has two.
fn partly_busy() -> World {
    let other = |name| {
        let mut pod = job(name);
        pod.owner = "Job/other".into();
        pod
    };
    World::new(16, 4).pod(4, other("a")).pod(5, other("b"))
}

#[test]
fn a_prefill_replacement_is_no_node_of_the_target() {
    let world = World::new(65, 0).set("spec.targetNodes", 64).set("status.prefillNodes", 1);
    let figures =
        |impact: &Impact| (impact.nodes_now, impact.nodes_after, impact.gpus, headline(impact));
    let one_more = scale(&world, 65);
    assert_eq!(figures(&one_more), (65, 66, Some(8), "+$36k a month".into()));
    assert_eq!(one_more.effects[0].title, "1 Node is requested");
    assert!(one_more.has(Code::Overlap) && !one_more.same_size);
    assert_eq!(figures(&scale(&world, 66)), (65, 67, Some(16), "+$72k a month".into()));
    assert_eq!(figures(&scale(&world, 63)), (65, 64, Some(-8), "Saves $36k a month".into()));
    for emptied in [scale(&world, 0), Impact::of_delete(&world.review_scene())] {
        assert_eq!(figures(&emptied), (65, 0, Some(-512), "Saves $2.3M a month".into()));
        assert_eq!(emptied.fate.unwrap().go_now, 65);
    }
    let labelled = edit(&world, json!({ "nodeLabels": { "a": "b" } }));
    assert_eq!(
        (figures(&labelled), labelled.effects),
        ((65, 65, Some(0), "Same cost".into()), vec![])
    );
}

#[test]
fn a_higher_maximum_costs_up_to_what_the_autoscaler_can_add() {
    let raise = |world: &World| edit(world, json!({ "maxNodes": 30 }));
    assert_eq!(headline(&raise(&autoscaled())), "Up to +$79k a month");
    assert_eq!(Cost::of([&raise(&autoscaled())]).figure(), "no change, up to +$79k");
    let both = edit(&autoscaled(), json!({ "targetNodes": 16, "maxNodes": 30 }));
    assert_eq!(headline(&both), "+$26k a month, and up to +$79k with autoscaling");
    assert!(Cost::of([&edit(&autoscaled(), json!({ "maxNodes": 20 }))]).is_nothing());

    let unpriced = raise(&autoscaled().set("spec.instanceType", "unheard-of"));
    assert_eq!(headline(&unpriced), "Same cost, and autoscaling can add an unknown amount");
    let mut reserved = autoscaled();
    reserved.prices.covers.insert(
        "gd-8xl40s-i128".into(),
        Cover::new(vec![Reservation { nodes: 28, hourly: 9.0, ..Reservation::default() }]),
    );
    assert_eq!(headline(&raise(&reserved)), "Up to +$26k a month");
}

#[test]
fn nodes_that_wait_for_jobs_give_one_figure_for_now_and_one_for_later() {
    let world = partly_busy();
    assert_eq!(headline(&scale(&world, 0)), "Saves $359k a month now, and $575k once 2 jobs end");
    assert_eq!(Cost::of([&scale(&world, 0)]).figure(), "−$359k now, −$575k later");
    assert_eq!(headline(&scale(&world, 2)), "Saves $359k a month now, and $503k once 1 job ends");
    assert_eq!(headline(&scale(&world, 6)), "Saves $359k a month");
    assert_eq!(
        headline(&scale(&World::new(2, 2), 0)),
        "Saves nothing now, and $72k a month once 1 job ends"
    );
    let forced = world.clone().set("spec.lifecycle.scaleDownStrategy", "PreferIdle");
    assert_eq!(headline(&scale(&forced, 0)), "Saves $575k a month");
    assert_eq!(
        headline(&scale(&World { pods_known: false, ..world }, 0)),
        "Saves $575k a month once the jobs end, and an unknown amount until then"
    );
}

#[test]
fn a_reservation_takes_the_saving_of_the_nodes_that_go_last() {
    let mut world = partly_busy();
    world.prices.covers.insert(
        "gd-8xh100ib-i128".into(),
        Cover::new(vec![Reservation { nodes: 6, hourly: 30.0, ..Reservation::default() }]),
    );
    assert_eq!(headline(&scale(&world, 0)), "Saves $359k a month");
}

#[test]
fn several_pools_add_up_for_now_and_for_later() {
    let shrink = scale(&partly_busy(), 0);
    let beside = |other: Impact| Cost::of([&shrink, &other]).headline();
    assert_eq!(
        beside(edit(&autoscaled(), json!({ "maxNodes": 30 }))),
        "Saves $359k a month now, and $575k once 2 jobs end, and autoscaling can add $79k"
    );
    let growth = |nodes| scale(&World::new(0, 0), nodes);
    assert_eq!(beside(growth(12)), "+$72k a month now, and saves $144k once 2 jobs end");
    assert_eq!(beside(growth(16)), "+$216k a month now, and the same cost once 2 jobs end");
}

#[test]
fn only_what_the_edit_does_for_good_is_its_saving() {
    let stalled = World::new(6, 6).set("spec.targetNodes", 4);
    assert!(Cost::of([&edit(&stalled, json!({ "nodeLabels": { "a": "b" } }))]).is_nothing());
    let forced = edit(&stalled, json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } }));
    assert_eq!(headline(&forced), "Saves $72k a month");
    assert_eq!(headline(&scale(&autoscaled(), 0)), "Saves $131k a month", "it comes back to 4");
}

#[test]
fn idle_racks_go_first_however_short_they_are() {
    let mut world = World::racks(&[18, 17, 16]);
    world.hosts[35..].iter_mut().for_each(|host| host.pods.clear());
    let impact = edit(&world, json!({ "targetRacks": 1 }));
    assert_eq!(impact.fate.map(|fate| [fate.go_now, fate.wait]), Some([16, 18]));
}

#[test]
fn a_further_shrink_saves_only_what_the_stalled_one_would_not() {
    let stalled = World::new(4, 4).set("spec.targetNodes", 1);
    let impact = scale(&stalled, 0);
    let cost = Cost::of([&impact]);
    assert_eq!((impact.gpus, cost.now), (Some(-8), Some(0.0)));
    assert!(cost.headline().contains("$36k a month"), "{}", cost.headline());
}

#[test]
fn a_higher_target_costs_the_saving_that_a_stalled_shrink_would_have_brought() {
    let stalled = World::new(6, 6).set("spec.targetNodes", 4);
    for (target, staying, says) in [
        (5, "1 Node that was", "The same cost now, and +$36k a month once the jobs end"),
        (6, "2 Nodes that were", "The same cost now, and +$72k a month once the jobs end"),
        (8, "2 Nodes that were", "+$72k a month now, and +$144k once the jobs end"),
    ] {
        let impact = scale(&stalled, target);
        assert_eq!(headline(&impact), says);
        let effect = impact.effects.iter().find(|effect| effect.code == Code::Staying).unwrap();
        assert!(effect.title.starts_with(staying) && !impact.asks_for_name(), "{effect:?}");
    }
    let one_idle = World::new(6, 5).set("spec.targetNodes", 4);
    assert_eq!(headline(&scale(&one_idle, 6)), "+$36k a month now, and +$72k once the jobs end");
    let all_idle = World::new(6, 0).set("spec.targetNodes", 4);
    assert_eq!(headline(&scale(&all_idle, 6)), "+$72k a month");
}
