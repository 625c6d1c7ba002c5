use super::*;
use pooldeck_shared::cks::label;
use serde_json::json;

/// Racks of these sizes, in each of which this many Nodes are busy.
fn racks(racks: &[(usize, usize)]) -> World {
    let mut world = World::new(racks.iter().map(|(size, _)| size).sum(), 0)
        .set("spec", json!({ "instanceType": "gb200-4x", "targetRacks": racks.len() }));
    let mut index = 0;
    for (rack, (size, busy)) in racks.iter().enumerate() {
        for place in 0..*size {
            world = world.label(index, label::NVLINK_DOMAIN, &format!("rack-{rack}"));
            if place < *busy {
                world = world.pod(index, job(&format!("train-{index}")));
            }
            index += 1;
        }
    }
    world
}

fn one_rack() -> Value {
    json!({ "targetRacks": 1 })
}

#[test]
fn racks_go_whole() {
    let half_busy = racks(&[(18, 9), (18, 9)]);
    assert_eq!(
        edit(&half_busy, one_rack()).effects[1].title,
        "It will stall 1 rack above the target"
    );
    let forced = edit(&prefer_idle(half_busy), one_rack());
    assert_held(&forced, Code::Busy);
    assert_eq!(forced.effects[0].title, "1 busy rack must go");
    assert_passes(&edit(&prefer_idle(racks(&[(18, 18), (18, 0)])), one_rack()));
}

#[test]
fn racks_go_whole_when_the_target_is_in_nodes() {
    let world = prefer_idle(racks(&[(18, 9), (18, 9)]));
    assert_held(&edit(&world, json!({ "targetRacks": null, "targetNodes": 18 })), Code::Busy);
}

#[test]
fn busy_nodes_of_unknown_racks_are_taken_to_be_spread_out() {
    let world = prefer_idle(World::new(36, 2).set("spec.instanceType", "gb200-4x"));
    assert_held(&edit(&world, json!({ "targetNodes": 18 })), Code::Busy);
}

#[test]
fn a_short_rack_is_still_a_rack() {
    let impact = edit(&prefer_idle(racks(&[(9, 1), (8, 1)])), one_rack());
    assert_held(&impact, Code::Busy);
    assert_eq!((impact.nodes_now, impact.nodes_after), (17, 8));
}

#[test]
fn a_count_of_nodes_does_not_tell_how_many_short_racks_there_are() {
    let world = prefer_idle(racks(&[(9, 1), (8, 1)]));
    let blind = ReviewScene::new(&world.pool, &world.catalog, &world.prices, 0);
    assert_held(&review(&world, &blind, one_rack()), Code::UnknownPods);
}

#[test]
fn a_daemon_with_gpus_on_an_idle_node_is_work() {
    let shrink = |gpus| edit(&World::new(2, 0).pod(0, daemon(gpus)), json!({ "targetNodes": 1 }));
    assert_held(&shrink(8), Code::Daemons);
    assert_passes(&shrink(0));
}

#[test]
fn a_stalled_scale_down_later_takes_what_a_finished_job_leaves_behind() {
    let world = World::new(1, 1).pod(0, Pod { interruptible: true, ..job("i") });
    assert_held(&edit(&world, json!({ "targetNodes": 0 })), Code::Interruptible);
}

#[test]
fn a_target_below_the_minimum_has_one_prediction() {
    let world = World::new(6, 0)
        .set("spec.autoscaling", true)
        .set("spec.minNodes", 4)
        .set("spec.maxNodes", 9);
    let impact = edit(&world, json!({ "targetNodes": 2 }));
    let codes: Vec<&Code> = impact.effects.iter().map(|effect| &effect.code).collect();
    assert_eq!(codes, [&Code::Shrink, &Code::BelowMinimum]);
    assert_eq!(impact.nodes_after, 2);
    assert!(impact.effects[1].detail.contains("until the pool has 2, and the autoscaler then"));
}

#[test]
fn a_pool_that_waits_for_nodes_is_charged_only_for_what_the_edit_adds() {
    let stuck = World::new(4, 4).set("spec.targetNodes", 10);
    let fewer = edit(&stuck, json!({ "targetNodes": 8 }));
    assert_eq!((fewer.gpus, fewer.hourly, fewer.same_size), (Some(0), Some(0.0), true));
    assert_eq!(fewer.effects[0].title, "2 fewer Nodes are requested");
    assert!(!fewer.harms());

    let more = edit(&stuck, json!({ "targetNodes": 12 }));
    assert_eq!((more.gpus, more.hourly, more.same_size), (Some(16), Some(2.0 * 49.24), false));
    assert_eq!(edit(&stuck, json!({ "nodeLabels": { "a": "b" } })).hourly, Some(0.0));
}
