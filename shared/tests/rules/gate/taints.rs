//! An eviction can empty a Node that was waiting to go, and so end what tolerates the taint.

use super::*;
use crate::world::tolerating;
use pooldeck_shared::model::Toleration;
use serde_json::json;

/// One Node with a job that the taint evicts, and Substrate, which tolerates everything.
fn shared_node() -> World {
    World::new(1, 1).pod(0, tolerating(Toleration::default(), substrate()))
}

fn ends_substrate(world: &World) -> bool {
    let impact = edit(world, json!({ "nodeTaints": [{ "key": "k", "effect": "NoExecute" }] }));
    assert_held(&impact, Code::Eviction);
    let mut workloads = impact.effects.iter().flat_map(|effect| effect.workloads.iter().flatten());
    workloads.any(|workload| workload == "DaemonSet/d in ml")
}

#[test]
fn what_tolerates_a_taint_stays_on_a_node_that_stays() {
    assert!(!ends_substrate(&shared_node()));
}

#[test]
fn what_tolerates_a_taint_goes_with_a_node_that_waited_for_the_evicted() {
    for world in [
        shared_node().cordon(0, Some("NeedsTriage")),
        shared_node().holds(0, "PendingPhaseState", "production-powerreset"),
        shared_node().set("spec.targetNodes", 0),
        shared_node().set("spec.autoscaling", true).set("spec.maxNodes", 1),
    ] {
        assert!(ends_substrate(&world), "{}", world.object);
    }
}
