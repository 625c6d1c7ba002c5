use super::*;
use crate::world::tolerating;
use pooldeck_shared::{cks::SCALE_DOWN_DISABLED, model::Toleration};
use serde_json::json;

fn to_zero() -> Value {
    json!({ "autoscaling": true, "minNodes": 0, "maxNodes": 9 })
}

fn annotate(value: Value) -> Value {
    json!({ "nodeAnnotations": { SCALE_DOWN_DISABLED: value } })
}

fn autoscaled(world: World) -> World {
    world.set("spec.autoscaling", true).set("spec.maxNodes", 9)
}

#[test]
fn a_daemons_safe_to_evict_pins_nothing() {
    let beside = |pod| edit(&World::new(1, 1).pod(0, Pod { pinned: true, ..pod }), to_zero());
    assert_held(&beside(daemon(0)), Code::Autoscaler);
    assert_passes(&beside(job("pin")));
}

#[test]
fn evicting_the_pod_that_pins_a_node_exposes_its_neighbours() {
    let tolerant = tolerating(
        Toleration::default(),
        Pod { owner: "Job/neighbour".into(), ..job("neighbour") },
    );
    let world =
        autoscaled(World::new(1, 0)).pod(0, tolerant).pod(0, Pod { pinned: true, ..job("pin") });
    let impact = edit(&world, json!({ "nodeTaints": [{ "key": "k", "effect": "NoExecute" }] }));
    let exposed = effect(&impact, Code::Autoscaler).unwrap().workloads.clone().unwrap();
    assert!(exposed.contains(&"Job/neighbour in ml".into()), "{impact:#?}");
}

#[test]
fn taking_scale_down_disabled_off_busy_nodes_is_held() {
    let world = autoscaled(World::new(3, 3))
        .set("spec.nodeAnnotations", json!({ SCALE_DOWN_DISABLED: "true" }));
    let mut seen = world.review_scene();
    seen.machines.iter_mut().for_each(|machine| machine.scale_down_disabled = true);
    let blind = ReviewScene::new(&world.pool, &world.catalog, &world.prices, 0);
    for scene in [seen, world.review_scene(), blind] {
        for value in [json!("false"), Value::Null] {
            assert_held(&review(&world, &scene, annotate(value)), Code::Autoscaler);
        }
    }
}

#[test]
fn exposing_one_more_node_of_a_job_that_was_exposed_already_is_held() {
    let world = autoscaled(World::new(3, 3)).set("spec.minNodes", 2);
    let mut scene = world.review_scene();
    scene.machines[0].scale_down_disabled = true;
    assert_held(&review(&world, &scene, annotate(json!("false"))), Code::Autoscaler);
}

#[test]
fn nodes_with_scale_down_disabled_are_not_removable() {
    let world = World::new(5, 2);
    let mut scene = world.review_scene();
    scene.machines[0].scale_down_disabled = true;
    assert_held(&review(&world, &scene, to_zero()), Code::Autoscaler);
    scene.machines[1].scale_down_disabled = true;
    let impact = review(&world, &scene, to_zero());
    assert_passes(&impact);
    assert_eq!(impact.effects[0].title, "The autoscaler may remove up to 3 Nodes");
}

#[test]
fn protecting_the_nodes_or_leaving_them_as_they_are_is_harmless() {
    let world = autoscaled(World::new(3, 3));
    assert_passes(&edit(&world, annotate(json!("true"))));
    assert_passes(&edit(&world, annotate(json!("false"))));
    assert_passes(&edit(&world, json!({ "targetNodes": 5 })));
}

#[test]
fn new_nodes_above_the_minimum_let_it_take_the_old_ones() {
    let at_minimum = autoscaled(World::new(3, 3)).set("spec.minNodes", 3);
    assert_held(&edit(&at_minimum, json!({ "targetNodes": 5 })), Code::Autoscaler);
}

#[test]
fn a_lower_target_takes_pinned_nodes_whatever_the_strategy() {
    let world = autoscaled(World::new(1, 0)).pod(0, Pod { pinned: true, ..job("pin") });
    assert_held(&edit(&world, json!({ "targetNodes": 0 })), Code::Busy);
}

#[test]
fn a_pin_protects_nothing_while_prefill_is_replacing_a_node() {
    let world = World::new(3, 0).pod(0, Pod { pinned: true, ..job("pin") });
    assert_passes(&edit(&world, to_zero()));
    let replacing = world.set("spec.targetNodes", 2).set("status.prefillNodes", 1);
    assert_held(&edit(&replacing, to_zero()), Code::Autoscaler);
}
