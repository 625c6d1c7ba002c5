//! What cannot be seen is not taken to be empty.

use super::*;
use serde_json::json;

fn blind(world: &World) -> ReviewScene<'_> {
    ReviewScene::new(&world.pool, &world.catalog, &world.prices, 0)
}

fn uncounted() -> World {
    World::new(0, 0)
        .set("spec.targetNodes", 8)
        .set("spec.nodeLabels.team", "red")
        .set("status", json!({}))
}

fn dangerous_edits() -> [Value; 4] {
    [
        json!({ "targetNodes": 0 }),
        json!({ "nodeTaints": [{ "key": "k", "effect": "NoExecute" }] }),
        json!({ "nodeLabels": { "team": "blue" } }),
        json!({ "autoscaling": true, "maxNodes": 8 }),
    ]
}

#[track_caller]
fn assert_held_as_unknown(impact: &Impact) {
    assert!(impact.needs_confirm && impact.harms(), "{impact:#?}");
    let worst = &impact.effects[0];
    assert!(format!("{} {}", worst.title, worst.detail).contains("unknown"), "{impact:#?}");
}

#[test]
fn a_pool_that_nobody_has_counted_is_held() {
    let world = uncounted();
    for patch in dangerous_edits() {
        assert_held_as_unknown(&review(&world, &blind(&world), patch));
    }
    let deletion = Impact::of_delete(&blind(&world));
    assert_held_as_unknown(&deletion);
    assert_eq!(deletion.hourly, None);
}

#[test]
fn a_pool_with_fewer_nodes_in_sight_than_cks_counts_is_held() {
    for seen in [0, 7] {
        let world =
            World { hosts: World::new(seen, 0).hosts, ..uncounted() }.set("status.currentNodes", 8);
        for patch in dangerous_edits() {
            assert_held_as_unknown(&edit(&world, patch));
        }
        assert_held_as_unknown(&Impact::of_delete(&world.review_scene()));
    }
}

#[test]
fn an_uncounted_pool_may_be_stalled_or_replacing_a_node() {
    let world = uncounted().set("spec.targetNodes", 0);
    for patch in [
        json!({ "lifecycle": { "scaleDownStrategy": "PreferIdle" } }),
        json!({ "prefill": { "enabled": false } }),
    ] {
        assert_held_as_unknown(&review(&world, &blind(&world), patch));
    }
}

#[test]
fn a_pool_that_is_seen_to_be_empty_is_not_held() {
    for patch in dangerous_edits() {
        assert_passes(&edit(&uncounted(), patch));
    }
}

#[test]
fn harmless_edits_need_no_sight() {
    let world = uncounted();
    for patch in [json!({ "targetNodes": 9 }), json!({ "gpu": { "version": "595" } })] {
        assert_passes(&review(&world, &blind(&world), patch));
    }
    assert_passes(&Impact::of_edit(&blind(&world), None, &world.object));
}

#[test]
fn a_new_label_on_unseen_pods_asks_people_for_caution() {
    let world = uncounted();
    let impact = review(&world, &blind(&world), json!({ "nodeLabels": { "new": "x" } }));
    assert_eq!((impact.caution, impact.needs_confirm, impact.harms()), (true, false, false));
}
