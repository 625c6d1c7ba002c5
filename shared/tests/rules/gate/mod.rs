//! Edits that can end work are held, and those that cannot are not.

mod autoscaler;
mod consent;
mod fields;
mod labels;
mod prefill;
mod rejected;
mod size;
mod slurm;
mod taints;
mod unhealthy;
mod unseen;

use crate::world::{World, job};
use pooldeck_shared::{
    model::{Pod, Resources},
    review::{Code, Effect, Impact, ReviewScene},
};
use serde_json::Value;

fn review(world: &World, scene: &ReviewScene, patch: Value) -> Impact {
    let mut after = world.object.clone();
    json_patch::merge(&mut after["spec"], &patch);
    Impact::of_edit(scene, Some(&world.object), &after)
}

fn edit(world: &World, patch: Value) -> Impact {
    review(world, &world.review_scene(), patch)
}

fn effect(impact: &Impact, code: Code) -> Option<&Effect> {
    impact.effects.iter().find(|effect| effect.code == code)
}

/// It needs the typed name, and a protected pool refuses it.
#[track_caller]
fn assert_held(impact: &Impact, code: Code) {
    assert!(impact.needs_confirm && impact.harms(), "{impact:#?}");
    assert_eq!(impact.effects[0].code, code, "{impact:#?}");
}

#[track_caller]
fn assert_passes(impact: &Impact) {
    assert!(!impact.asks_for_name(), "{impact:#?}");
}

fn daemon(gpus: i64) -> Pod {
    let requests = Resources { gpus, ..Resources::default() };
    Pod { owner: "DaemonSet/d".into(), requests, ..job("d") }
}

fn substrate() -> Pod {
    Pod { substrate: true, ..daemon(0) }
}

fn prefer_idle(world: World) -> World {
    world.set("spec.lifecycle.scaleDownStrategy", "PreferIdle")
}
