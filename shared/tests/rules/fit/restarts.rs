//! Whether a run could start again.

use super::{pod_of, taint};
use crate::world::{NOW, World, asking, job};
use pooldeck_shared::{
    cks::{self, label},
    fit::{Capacity, Reason, Remembered, Restart, Standing, Verdict},
    model::{Doubt, Group, Pod},
};

fn restart_of(world: &World, name: &str, past: Remembered) -> Restart {
    let capacity = Capacity::of(&world.hosts);
    Restart::of(&capacity, &Standing::of(&capacity, name, None, &[], past))
}

fn restart(world: &World) -> Restart {
    restart_of(world, "Job/train in ml", Remembered::default())
}

/// A run on four Nodes, of which the first has failed, beside one spare.
fn shaken() -> World {
    World::new(5, 4).cordon(0, Some("GPUFault"))
}

#[test]
fn a_pod_and_its_replacement_count_once() {
    let mut world = shaken().pod(4, job("replacement"));
    world.hosts[0].pods = vec![Pod { terminates_at: Some(NOW + 600), ..job("old") }.into()];
    let restart = restart(&world);
    assert_eq!((restart.verdict, restart.needed, restart.healthy), (Verdict::Yes, 4, 4));
}

#[test]
fn a_cpu_head_needs_no_gpu_node_and_a_worker_needs_a_whole_one() {
    let [head, worker] = [0, 8].map(|gpus| pod_of("RayCluster/ray", gpus, 4));
    let ray = |nodes| {
        let world = World::new(nodes, 0).node(0, |node| node.allocatable.gpus = 0);
        world.on([0], &head).on([1, 2], &worker).cordon(1, Some("GPUFault"))
    };
    let verdict =
        |world: &World| restart_of(world, "RayCluster/ray in ml", Remembered::default()).verdict;
    assert_eq!(verdict(&ray(4).pod(3, pod_of("Job/other", 2, 1))), Verdict::No);
    assert_eq!(verdict(&ray(5)), Verdict::Yes);
}

#[test]
fn a_spare_that_cannot_serve_is_none_and_the_reason_is_given() {
    assert_eq!((restart(&shaken()).verdict, restart(&shaken()).spares), (Verdict::Yes, 1));
    let in_racks = (0..5).fold(shaken(), |world, node| {
        world.label(node, label::NVLINK_DOMAIN, if node < 4 { "own" } else { "other" })
    });
    for (world, why) in [
        (
            shaken().node(4, |node| node.taints.push(taint())),
            "1 free Node has the taint team=red:NoSchedule, which it does not tolerate.",
        ),
        (
            shaken().node(4, |node| node.allocatable.gpus = 0),
            "1 free Node does not offer enough GPUs.",
        ),
        (in_racks, "It needs 4 Nodes in one rack, and in the best rack 3 are free."),
    ] {
        let restart = restart(&world);
        assert_eq!((restart.verdict, restart.spares), (Verdict::No, 0), "{why}");
        assert!(restart.why.contains(why), "{}", restart.why);
    }
}

#[test]
fn a_run_that_fits_only_in_another_rack_is_told_so() {
    let rack = |node| if node < 2 { "own" } else { "other" };
    let world =
        (0..4).fold(World::new(4, 2), |it, node| it.label(node, label::NVLINK_DOMAIN, rack(node)));
    let restart = restart(&world.cordon(0, Some("GPUFault")));
    assert!(restart.verdict == Verdict::Yes && restart.figures().ends_with("as in another rack."));
}

#[test]
fn a_member_that_has_lost_a_gpu_is_not_healthy() {
    let restart = restart(&World::new(4, 4).node(2, |node| node.allocatable.gpus = 7));
    assert_eq!((restart.verdict, restart.needed, restart.healthy), (Verdict::No, 4, 3));
}

#[test]
fn coreweaves_test_leaves_a_spare_free_and_a_lower_priority_does_not() {
    let test = Pod { namespace: cks::VERIFICATION_NAMESPACE.into(), ..job("test") };
    assert_eq!(restart(&shaken().pod(4, test)).verdict, Verdict::Yes);
    let filler = asking(pod_of("Job/filler", 8, 1), |it| it.priority = -1);
    let restart = restart(&shaken().pod(4, filler));
    assert_eq!((restart.verdict, restart.reason), (Verdict::No, Some(Reason::Preemption)));
    assert_eq!(restart.blockers, ["Job/filler in ml"]);
}

#[test]
fn what_is_not_modelled_takes_away_a_yes_and_leaves_a_no() {
    let pod = asking(job("pod"), |it| it.doubt = Some(Doubt::Volume));
    let with = |nodes| restart(&World::new(nodes, 0).on(0..4, &pod).cordon(0, None));
    assert_eq!([with(5).verdict, with(4).verdict], [Verdict::Unknown, Verdict::No]);
    assert!(with(5).why.contains("claim a volume"));
}

#[test]
fn a_run_whose_pods_are_gone_is_tried_as_it_was() {
    let groups = &[Group::of(&job("pod"), 4)];
    let verdict = |nodes, groups| {
        restart_of(&World::new(nodes, 0), "Job/train in ml", Remembered { nodes: 4, groups })
            .verdict
    };
    assert_eq!([verdict(4, groups), verdict(3, groups)], [Verdict::Yes, Verdict::No]);
    assert_eq!(verdict(9, &[]), Verdict::Unknown);
}
