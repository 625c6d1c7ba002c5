use crate::world::{World, job};
use pooldeck_shared::{
    cks::label,
    model::{
        Cwic, Pod, Taint,
        rollout::{Rollout, objection},
    },
    review::{
        Code, Impact,
        maintenance::{NodeAction, NodeAction::*, claim_for_reconfigure},
    },
};
use serde_json::json;
use std::ops::Range;

#[test]
fn a_condition_without_our_mark_is_never_overwritten() {
    let theirs = World::new(1, 0).holds(0, "PendingPhaseState", "production-triage").holds(
        0,
        "AdminTemporaryFailure",
        "x",
    );
    for action in [SafeReboot, CancelReboot, Cordon, Uncordon] {
        assert!(action.refusal(&theirs.hosts[0].node).unwrap().contains("may be CoreWeave's"));
    }
    let ours = theirs
        .node(0, |node| node.conditions.iter_mut().for_each(|c| c.message = "[pooldeck] x".into()));
    assert_eq!(
        [CancelReboot, Uncordon].map(|action| action.refusal(&ours.hosts[0].node)),
        [None, None]
    );
}

fn review(action: NodeAction, world: &World, chosen: Range<usize>) -> Impact {
    let machines = world.review_scene().machines;
    action.review(&Vec::from_iter(&machines[chosen]), world.scene().nodes(), true)
}

fn allows_reboots(world: &World, chosen: Range<usize>) -> bool {
    let machines = world.review_scene().machines;
    SafeReboot.check_reboots(&Vec::from_iter(&machines[chosen]), world.scene().nodes()).is_ok()
}

fn claimed(world: World, action: NodeAction, nodes: Range<usize>) -> World {
    nodes.fold(world, |world, index| world.node(index, |node| *node = action.claim(node)))
}

fn rack() -> World {
    (0..18).fold(World::new(18, 0), |world, index| world.label(index, label::NVLINK_DOMAIN, "r"))
}

#[test]
fn reboots_stop_short_of_fifty_with_those_under_way() {
    let world = (0..40).fold(World::new(60, 0), |world, n| {
        world.holds(n, "PendingPhaseState", "production-powerreset")
    });
    assert!(allows_reboots(&world, 40..49));
    assert!(!allows_reboots(&world, 40..50));
}

#[test]
fn the_third_node_out_of_a_rack_needs_confirming() {
    let rack = rack().cordon(0, None);
    assert!(!review(Cordon, &rack, 1..2).needs_confirm);
    assert!(review(Cordon, &rack, 1..3).needs_confirm);
}

#[test]
fn nodes_that_another_request_has_claimed_count_against_the_limits() {
    for action in [SafeReboot, ImmediateReboot] {
        assert!(!allows_reboots(&claimed(World::new(80, 0), action, 0..40), 40..80));
    }
    for action in [SafeReboot, ImmediateReboot, Cordon] {
        assert!(review(Cordon, &claimed(rack(), action, 0..2), 2..3).needs_confirm);
    }
}

#[test]
fn a_claim_to_free_a_node_frees_nothing_yet() {
    let cordoned = claimed(rack(), Cordon, 0..2);
    assert!(review(Cordon, &claimed(cordoned, Uncordon, 0..2), 2..3).needs_confirm);
}

#[test]
fn a_claimed_canary_stops_the_next_one() {
    let revision = json!({ "nodeProfile": "new", "summary": ["NCore Version: 2"] });
    let outdated = World::new(2, 0)
        .set("status.nodeProfile", "new")
        .set("status.nodeConfigurationRevisions", json!([revision]))
        .label(0, label::NCORE, "1")
        .label(1, label::NCORE, "1");
    let second = Cwic::Reconfigure { nodes: vec!["g1".into()] };
    let objection =
        |world: &World| objection(&second, &world.pool, &Rollout::of_scene(&world.scene()));
    assert_eq!(objection(&outdated), None);
    let claimed = outdated.node(0, |node| *node = claim_for_reconfigure(node));
    assert_eq!(objection(&claimed).unwrap(), "1 Node has not returned yet.");
}

#[test]
fn a_reboot_warns_of_the_users_no_execute_taint() {
    let world = World::new(1, 0).node(0, |node| {
        node.taints.push(Taint { key: "mine".into(), value: "".into(), effect: "NoExecute".into() })
    });
    assert_eq!(review(SafeReboot, &world, 0..1).effects[0].code, Code::NoExecute);
}

#[test]
fn a_safe_reboot_ends_a_daemon_that_holds_gpus() {
    let world = World::new(1, 0).pod(0, Pod { owner: "DaemonSet/d".into(), ..job("d") });
    assert!(review(SafeReboot, &world, 0..1).needs_confirm);
}

#[test]
fn the_mark_of_an_uncordon_does_not_make_a_later_cordon_ours() {
    let left_behind =
        Uncordon.status_patch("u", "", 0)["status"]["conditions"][0]["message"].clone();
    let world = World::new(1, 0)
        .holds(0, "AdminTemporaryFailure", "x")
        .node(0, |node| node.conditions[0].message = left_behind.as_str().unwrap().into());
    assert!(Uncordon.refusal(&world.hosts[0].node).unwrap().contains("may be CoreWeave's"));
}
