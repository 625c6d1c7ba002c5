use crate::world::{World, job, tolerating};
use pooldeck_shared::{
    model::{Pod, Toleration},
    review::Impact,
};
use serde_json::{Value, json};

fn edit(world: &World, changes: &[(&str, Value)]) -> Impact {
    let after =
        changes.iter().fold(world.clone(), |world, (path, value)| world.set(path, value.clone()));
    Impact::of_edit(&world.review_scene(), Some(&world.object), &after.object)
}

fn summary(impact: &Impact) -> (String, bool) {
    let effects: Vec<_> =
        impact.effects.iter().map(|effect| format!("{} {}", effect.code, effect.extent)).collect();
    (effects.join(", "), impact.needs_confirm)
}

#[test]
fn each_change_has_its_consequences() {
    let target = |nodes: i64| ("spec.targetNodes", json!(nodes));
    let prefer_idle = || ("spec.lifecycle.scaleDownStrategy", json!("PreferIdle"));
    let auto = |min: i64, max: i64| {
        vec![
            ("spec.autoscaling", json!(true)),
            ("spec.minNodes", json!(min)),
            ("spec.maxNodes", json!(max)),
        ]
    };
    let label = || ("spec.nodeLabels.team", json!("a"));
    let pool = || World::new(10, 6);
    let autoscaled = || pool().set("spec.autoscaling", true).set("spec.maxNodes", 20);
    let prefilling =
        pool().set("status.prefillNodes", 1).holds(0, "Prefill", "AwaitingIdleTimeout");
    let shrinking =
        pool().pod(9, Pod { interruptible: true, ..job("i") }).set("spec.targetNodes", 9);
    let substrate = Pod { substrate: true, owner: "DaemonSet/s".into(), ..job("s") };
    let driver = || ("spec.gpu.version", json!("580"));
    for (world, changes, effects, confirm) in [
        (pool(), vec![label()], "", false),
        (pool(), vec![target(12)], "growth 2", false),
        (pool(), vec![target(6)], "shrink 4", false),
        (pool(), vec![target(4)], "shrink 6, stall 2", false),
        (pool(), vec![target(4), prefer_idle()], "busy 2, shrink 6", true),
        (
            World::new(6, 6).set("spec.targetNodes", 4),
            vec![prefer_idle()],
            "busy 2, shrink 2",
            true,
        ),
        (
            pool().pod(9, Pod { interruptible: true, ..job("i") }),
            vec![target(9)],
            "interruptible 1, shrink 1",
            true,
        ),
        (pool().pod(9, substrate), vec![target(9)], "substrate 1, shrink 1", true),
        (
            World { pods_known: false, ..pool() },
            vec![target(9)],
            "unknown-pods 1, shrink 1, stall 1",
            true,
        ),
        (World { pods_known: false, ..pool() }, vec![label()], "unknown-pods 10", false),
        (pool(), auto(2, 20), "autoscaler 8", true),
        (autoscaled(), vec![label()], "autoscaler 10", false),
        (autoscaled(), auto(0, 5), "busy 1, autoscaler 10, shrink 5", true),
        (
            autoscaled().set("spec.minNodes", 10),
            vec![target(0), prefer_idle()],
            "busy 6, shrink 10, below-minimum 10",
            true,
        ),
        (
            World::new(10, 10).set("status.prefillNodes", 2),
            vec![target(8), prefer_idle()],
            "busy 2, shrink 2, replacement 2",
            true,
        ),
        (shrinking.clone(), vec![label()], "shrink 1, interruptible 1", false),
        (shrinking, vec![target(6)], "interruptible 1, shrink 4", true),
        (prefilling, vec![("spec.prefill.timeout", json!("30m"))], "prefill-timeout 1", true),
        (pool(), vec![("spec.prefill.timeout", json!("30m"))], "", false),
        (pool(), vec![("spec.nodeLabels[a.coreweave.com/x]", json!("1"))], "dropped 1", false),
        (pool(), vec![driver()], "staged 10", false),
        (
            pool().set("spec.nodeConfigurationUpdateStrategy.type", "Manual"),
            vec![driver()],
            "pending 10",
            false,
        ),
        (
            pool().set("metadata.annotations[argocd.argoproj.io/tracking-id]", "x"),
            vec![label()],
            "managed 1",
            false,
        ),
    ] {
        assert_eq!(summary(&edit(&world, &changes)), (effects.into(), confirm), "{changes:?}");
    }
}

#[test]
fn cost_follows_the_live_nodes_and_the_compute_class() {
    let shrink = [("spec.targetNodes", json!(5))];
    let impact = edit(&World::new(10, 0), &shrink);
    assert_eq!((impact.gpus, impact.hourly), (Some(-40), Some(-5.0 * 49.24)));
    let spot = World::new(10, 0).set("spec.computeClass", "spot");
    assert_eq!(edit(&spot, &shrink).hourly, Some(-5.0 * 19.71));
    assert_eq!(edit(&spot.set("spec.instanceType", "rtxp6000-8x-v2"), &shrink).hourly, None);
}

#[test]
fn a_no_execute_taint_evicts_all_that_do_not_tolerate_it_for_good() {
    let tolerating = |name, temporary| {
        tolerating(Toleration { key: "k".into(), temporary, ..Toleration::default() }, job(name))
    };
    let world =
        World::new(2, 1).pod(1, tolerating("stays", false)).pod(1, tolerating("later", true));
    let impact =
        edit(&world, &[("spec.nodeTaints", json!([{ "key": "k", "effect": "NoExecute" }]))]);
    assert_eq!(impact.effects[0].evidence, ["ml/train-0 (Job/train)", "ml/later (Job/train)"]);
}

#[test]
fn a_pending_update_rides_along_with_a_driver_change() {
    let world = World::new(1, 0).set(
        "status.pendingNodeConfiguration",
        json!({ "nodeProfile": "b", "summary": ["NCore Version: 2.27.0"] }),
    );
    assert_eq!(
        edit(&world, &[("spec.gpu.version", json!("580"))]).effects[0].evidence,
        ["This also stages the update that was waiting: NCore 2.27.0"]
    );
}

#[test]
fn a_review_is_outgrown_only_by_something_worse() {
    let cut = |busy| {
        edit(
            &World::new(10, busy).set("spec.lifecycle.scaleDownStrategy", "PreferIdle"),
            &[("spec.targetNodes", json!(4))],
        )
    };
    assert_eq!([cut(5), cut(6), cut(7)].map(|now| now.outgrows(&cut(6))), [false, false, true]);
}

#[test]
fn a_lower_target_removes_nodes_even_where_the_autoscaler_could_have() {
    let world = World::new(10, 0).set("spec.autoscaling", true).set("spec.maxNodes", 20);
    assert_eq!(
        [9, 11].map(|nodes| edit(&world, &[("spec.targetNodes", json!(nodes))]).harms()),
        [true, false]
    );
}
