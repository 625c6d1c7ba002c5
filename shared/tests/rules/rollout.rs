use crate::world::{NOW, World, condition};
use pooldeck_shared::{
    cks::label,
    model::{
        Cwic, SET_ASIDE_LABEL,
        rollout::{Rollout, RolloutStage, has_happened, objection},
    },
    tasks::lineup::Lineup,
};
use serde_json::json;

/// Four Nodes, the first two busy; the last `done` run the active revision.
fn world(done: usize) -> World {
    let revisions = json!([
        { "nodeProfile": "old" },
        { "nodeProfile": "new", "summary": ["NCore Version: 2.27.0"] },
    ]);
    let world = World::new(4, 2)
        .set("status.nodeProfile", "new")
        .set("status.nodeConfigurationRevisions", revisions);
    (0..4).fold(world, |world, n| {
        world.label(n, label::NCORE, if n >= 4 - done { "2.27.0" } else { "2.26.0" })
    })
}

fn rollout(world: World) -> Rollout {
    Rollout::of_scene(&world.scene())
}

#[test]
fn a_canary_goes_first_then_idle_nodes_and_not_what_was_left_for_later() {
    assert!(rollout(world(0)).needs_canary() && !rollout(world(1)).needs_canary());
    assert_eq!(batch(&world(0), 1, true).0, ["g2"]);
    assert_eq!(Lineup::of(&world(1).scene()).take(2, |node| node.name != "g0"), ["g2", "g1"]);
}

#[test]
fn no_batch_starts_while_a_node_is_out_or_has_failed() {
    assert_eq!(rollout(world(1)).obstacle(), None);
    for (kind, state) in [
        ("PendingPhaseState", "production-reconfigure-powerreset"),
        ("PhaseState", "production-reconfigure-powerreset"),
        ("PhaseState", "production-reboot-fail"),
    ] {
        assert!(rollout(world(1).holds(0, kind, state)).obstacle().is_some(), "{kind} {state}");
    }
}

#[test]
fn it_is_complete_only_when_cks_and_the_labels_agree() {
    let complete =
        |done, reason| rollout(world(done).says("NodeReconfigurationRequired", reason, 1)).complete;
    assert_eq!(
        [
            complete(4, "AllNodesUpToDate"),
            complete(3, "AllNodesUpToDate"),
            complete(4, "InternalError")
        ],
        [true, false, false]
    );
}

#[test]
fn a_rollback_needs_the_manual_strategy() {
    let objects = |world: World| {
        objection(&Cwic::Rollback { profile: "old".into() }, &world.pool, &Rollout::default())
            .is_some()
    };
    assert_eq!(
        [
            objects(world(0)),
            objects(world(0).set("spec.nodeConfigurationUpdateStrategy.type", "Manual"))
        ],
        [true, false]
    );
}

fn batch(world: &World, size: usize, with_busy: bool) -> (Vec<String>, String) {
    let batch = Lineup::of(&world.scene()).batch(size, with_busy);
    (batch.nodes, batch.why_smaller.unwrap_or_default())
}

fn outdated(world: World) -> World {
    let staged = self::world(0).object["status"]["nodeConfigurationRevisions"].clone();
    let world =
        world.set("status.nodeProfile", "new").set("status.nodeConfigurationRevisions", staged);
    (0..world.hosts.len()).fold(world, |world, n| world.label(n, label::NCORE, "2.26.0"))
}

#[test]
fn a_batch_has_healthy_idle_nodes_unless_the_user_chooses_more() {
    let faulty = world(0).cordon(2, Some("GPUFault"));
    assert_eq!(batch(&faulty, 1, false), (vec!["g3".into()], String::new()));
    assert_eq!(batch(&faulty, 4, false).1, "3 other Nodes are busy or out of service.");
    assert_eq!(batch(&faulty, 4, true).0, ["g3", "g0", "g1", "g2"]);
    let unseen = World { pods_known: false, ..world(0) };
    assert_eq!(batch(&unseen, 4, false).0, [""; 0]);
}

#[test]
fn a_batch_minds_racks_and_support_and_says_so() {
    let racks = outdated(World::racks(&[18, 17, 18])).cordon(35, Some("GPUFault"));
    let (nodes, why) = batch(&racks, 4, true);
    assert_eq!((nodes, why), (["g0", "g1", "g18", "g36"].map(String::from).into(), String::new()));
    assert!(batch(&racks, 9, true).1.contains("At most two Nodes of an NVL72 rack"));
    let (nodes, why) = batch(&outdated(World::new(120, 0)), 100, false);
    assert!(nodes.len() == 49 && why.contains("at most 49 Nodes"), "{why}");
}

#[test]
fn a_failed_node_blocks_neither_once_it_is_set_aside_nor_after_a_rollback() {
    let failed = |world: World| world.holds(0, "PhaseState", "production-reboot-fail");
    assert_eq!(rollout(failed(world(1)).label(0, SET_ASIDE_LABEL, "true")).obstacle(), None);
    let revisions = json!([
        { "nodeProfile": "old", "summary": ["NCore Version: 2.26.0"] },
        { "nodeProfile": "new", "summary": ["NCore Version: 2.27.0"] },
    ]);
    let back = failed(world(1))
        .set("status.nodeConfigurationRevisions", revisions)
        .set("status.nodeProfile", "old");
    let reboot = Cwic::Reconfigure { nodes: vec!["g3".into()] };
    assert_eq!(objection(&reboot, &back.pool, &rollout(back.clone())), None);
    assert!(rollout(failed(back.label(0, label::NCORE, "2.27.0"))).obstacle().is_some());
}

#[test]
fn each_node_is_said_to_be_as_it_is() {
    let waiting = world(1).holds(0, "PendingPhaseState", "production-reconfigure-powerreset");
    assert!(rollout(waiting).obstacle().unwrap().starts_with("1 Node waits for work to end"));
    let unready = |minutes| {
        let in_production = world(2).has(3, condition("PhaseState", "True", "production", 30));
        let old = in_production.node(3, |node| node.created = Some(NOW - 86_400));
        rollout(old.has(3, condition("Ready", "False", "", minutes)))
    };
    assert_eq!((unready(5).step_of("g3"), unready(5).obstacle()), (Some(RolloutStage::Held), None));
    assert_eq!(unready(90).step_of("g3"), Some(RolloutStage::Rebooting));
    let complete = world(4).says("NodeReconfigurationRequired", "AllNodesUpToDate", 1);
    assert_eq!(
        has_happened(&Cwic::StartRollout, &complete.pool, &rollout(complete.clone())),
        Some(false)
    );
}
