use super::*;
use serde_json::json;

/// Four busy Nodes, of which the first is faulty, and its replacement, which is busy too.
fn replacing() -> World {
    prefer_idle(World::new(5, 5))
        .set("spec.targetNodes", 4)
        .set("spec.prefill", json!({ "enabled": true, "timeout": "12h" }))
        .set("status.prefillNodes", 1)
        .cordon(0, Some("NeedsTriage"))
        .holds(0, "Prefill", "AwaitingIdleTimeout")
}

fn ways_to_stop() -> [Value; 5] {
    [
        json!({ "prefill": { "enabled": false } }),
        json!({ "prefill": { "enabled": null } }),
        json!({ "prefill": { "timeout": "48h" } }),
        json!({ "prefill": { "timeout": "2d" } }),
        json!({ "prefill": null }),
    ]
}

#[test]
fn stopping_prefill_during_a_replacement_is_held() {
    for patch in ways_to_stop() {
        assert_held(&edit(&replacing(), patch.clone()), Code::PrefillStopped);
        let idle_only = replacing().set("spec.lifecycle.scaleDownStrategy", "IdleOnly");
        assert_held(&edit(&idle_only, patch), Code::PrefillStopped);
    }
}

#[test]
fn prefill_changes_freely_while_nothing_is_replaced() {
    let calm = World::new(4, 4).set("spec.prefill", json!({ "enabled": true, "timeout": "12h" }));
    for patch in ways_to_stop() {
        assert_eq!(edit(&calm, patch).effects, []);
    }
}

#[test]
fn a_longer_timeout_is_harmless() {
    assert_eq!(edit(&replacing(), json!({ "prefill": { "timeout": "24h" } })).effects, []);
}

#[test]
fn allowing_fewer_replacements_than_are_under_way_is_held() {
    let limit = |most: i64| json!({ "prefill": { "maxNodes": most } });
    let two = replacing().set("status.prefillNodes", 2);
    assert_held(&edit(&two, limit(1)), Code::PrefillStopped);
    assert_passes(&edit(&two, limit(2)));
}

#[test]
fn starting_prefill_puts_a_deadline_on_a_faulty_nodes_work() {
    let off = World::new(2, 2).set("spec.prefill.enabled", false);
    let turn_on = || json!({ "prefill": { "enabled": true } });
    assert_passes(&edit(&off, turn_on()));
    let faulty = off.cordon(0, Some("GPUFault,NeedsTriage"));
    assert_held(&edit(&faulty, turn_on()), Code::PrefillStarted);
}

#[test]
fn shrinking_warns_that_the_replacement_can_go() {
    let mut world = replacing();
    world.hosts[3].pods.clear();
    world.hosts[4].pods.clear();
    let impact = edit(&world, json!({ "targetNodes": 3 }));
    assert_passes(&impact);
    assert_eq!(effect(&impact, Code::Replacement).unwrap().evidence, ["g0 is being replaced"]);
}
