//! Why a run waits, and its ways out.

use super::{in_one_rack, pod_of, taint};
use crate::world::{NOW, World, asking, selecting};
use pooldeck_shared::{
    cks::label,
    findings::diagnose,
    fit::{Capacity, Reason},
    model::{
        Gate, Pod, Waiting,
        queues::{Queued, Quota, Quotas},
    },
    time::HOUR,
    workloads::{
        waiting::Explainer,
        ways::{WayKind, Ways},
    },
};

fn explain_with(world: &World, quotas: &Quotas, run: &Waiting) -> Ways {
    let (capacity, teams) = (Some(Capacity::of(&world.hosts)), &Default::default());
    Explainer { capacity, pools: vec![world.scene()], quotas, teams, now: NOW }.ways(run)
}

fn explain(world: &World) -> Ways {
    explain_with(world, &Quotas::default(), &world.waiting[0])
}

fn helpful(ways: &Ways) -> Vec<WayKind> {
    ways.ways.iter().filter(|way| way.would_help).map(|way| way.kind).collect()
}

#[test]
fn a_large_run_is_told_what_is_free_and_who_holds_the_rest() {
    let world = World::new(64, 53).cordon(63, Some("GPUFault"));
    let world = world.queued(64, &pod_of("Job/large", 8, 1));
    let Ways { run, ways } = explain(&world);
    assert_eq!(run.why, "It needs 64 Nodes and 10 are free. 1 Node is out of service.");
    assert_eq!((run.reason, run.gpus), (Reason::Capacity, Some(512)));
    assert_eq!(run.blockers, ["Job/train in ml"]);
    assert_eq!(ways[1].title, "Grow p by 54 Nodes");
    assert_eq!(ways[1].hourly, world.scene().price().map(|price| price * 54.0));
    assert!(!ways[3].would_help, "all 63 would not do");

    let findings = diagnose(&world.scene());
    let pending = findings.iter().find(|finding| finding.code == "pending-pods").unwrap();
    assert!(pending.detail.contains("needs 64 Nodes and 10 are free"), "{}", pending.detail);
    assert!(pending.detail.contains("held by train in ml"), "{}", pending.detail);
    assert!(pending.next.starts_with("Grow the pool"), "{}", pending.next);
}

/// As in a public incident of the Marin project.
#[test]
fn one_cpu_job_in_nine_of_twelve_racks_is_named_and_cleared_from_the_cheapest() {
    let trainer = pod_of("JobSet/train", 4, 100);
    let mut world = World::idle_racks(&[18; 12]).on(0..3 * 18, &trainer);
    for rack in 3..12 {
        let cpu_nodes = if rack == 11 { 8 } else { 7 };
        world = world.on(rack * 18..rack * 18 + cpu_nodes, &pod_of("Job/tokenize", 0, 64));
    }
    let ways = explain(&world.queued(16, &in_one_rack(pod_of("Job/gang", 4, 100))));
    let why = "648 GPUs are free, but tokenize in ml sits in 9 of 12 racks. \
        It needs 16 Nodes in one rack, and in the best rack 11 are free.";
    assert_eq!((ways.run.reason, &*ways.run.why), (Reason::Shape, why));
    assert_eq!(ways.run.blockers, ["Job/tokenize in ml"]);
    assert_eq!(ways.ways[1].title, "Grow p by 18 Nodes");
    let clear = &ways.ways[3];
    assert_eq!((&*clear.title, clear.gpu_hours_at_stake), ("Clear 5 Pods", Some(0.0)));
    assert_eq!((&*clear.victims[0].run, clear.victims[0].ends_whole), ("Job/tokenize in ml", true));
}

#[test]
fn slices_count_whole_and_a_rack_can_hold_several() {
    let sliced = |size| {
        let slices = Some((size, label::NVLINK_DOMAIN.into()));
        asking(pod_of("Job/sliced", 4, 1), |it| it.shape.slices = slices)
    };
    let run = |size| explain(&World::idle_racks(&[18, 18, 15]).queued(48, &sliced(size))).run;
    assert_eq!(run(16).reason, Reason::Shape);
    assert!(run(16).why.ends_with("3 slices of 16, each in one rack, and there is room for 2."));
    assert_eq!([run(6).reason, run(8).reason], [Reason::Starting, Reason::Shape]);
}

#[test]
fn a_clearing_takes_a_services_pod_before_a_small_part_of_a_large_run() {
    let old = |pod| Pod { created: Some(NOW - 10 * HOUR), ..pod };
    let world = World::new(4, 0)
        .on([0, 1], &old(pod_of("Job/large", 8, 1)))
        .on([2], &old(pod_of("Job/small", 2, 1)))
        .on([3], &old(pod_of("Deployment/serve", 1, 1)));
    let clear = |pods| {
        let way = explain(&world.clone().queued(pods, &pod_of("Job/new", 8, 1))).ways.remove(3);
        (Vec::from_iter(way.victims.into_iter().map(|it| it.run)), way.gpu_hours_at_stake.unwrap())
    };
    assert_eq!(clear(1), (vec!["Deployment/serve in ml".into()], 0.0));
    assert_eq!(clear(2).1, 20.0);
    assert_eq!(clear(3).1, 160.0);
}

#[test]
fn nothing_helps_a_run_that_no_node_could_take() {
    let tainted = World::new(1, 0).node(0, |node| node.taints.push(taint()));
    for (world, gpus, why) in [(tainted, 8, "the taint team=red"), (World::new(1, 0), 16, "GPUs")] {
        let ways = explain(&world.waiting(pod_of("Job/new", gpus, 1)));
        assert_eq!((ways.run.reason, helpful(&ways)), (Reason::Constraint, vec![]));
        assert!(ways.run.why.contains(why), "{}", ways.run.why);
    }
}

#[test]
fn waiting_does_not_help_behind_a_service() {
    let world = World::new(1, 0).pod(0, pod_of("Deployment/serve", 8, 1));
    let ways = explain(&world.waiting(pod_of("Job/new", 8, 1)));
    assert_eq!(helpful(&ways), [WayKind::Grow, WayKind::Clear]);
}

#[test]
fn a_run_that_has_had_room_for_long_is_not_said_to_be_starting() {
    let reason = |age: i64| {
        let pod = Pod { created: Some(NOW - age), ..pod_of("Job/new", 8, 1) };
        explain(&World::new(1, 0).waiting(pod)).run.reason
    };
    assert_eq!([reason(60), reason(HOUR)], [Reason::Starting, Reason::Unknown]);
}

#[test]
fn a_run_over_quota_is_told_the_quota_and_offered_no_nodes() {
    let world = World::new(8, 0).queued(8, &pod_of("Job/new", 8, 1));
    let quota = Quota { flavors: vec!["h100".into()], gpus: 512, reserved: 480 };
    let quotas = Quotas {
        local_queues: [(("ml".into(), "training".into()), "big".into())].into(),
        cluster_queues: [(("".into(), "big".into()), quota)].into(),
        ..Quotas::default()
    };
    let message = "insufficient unused quota for nvidia.com/gpu in flavor h100, 32 more needed";
    let queued = Queued { queue: "training".into(), message: message.into(), ..Queued::default() };
    let run =
        Waiting { gate: Some(Gate::Kueue), queued: Some(queued), ..(*world.waiting[0]).clone() };
    let ways = explain_with(&world, &quotas, &run);
    let why =
        "Its queue has used 480 of its 512 GPUs, and it asks for 64. The Nodes have room for it.";
    assert_eq!((&*ways.run.why, ways.run.message.as_deref()), (why, Some(message)));
    assert_eq!((ways.run.reason, helpful(&ways)), (Reason::Quota, vec![WayKind::Wait]));
}

#[test]
fn waiting_does_not_help_a_run_that_is_larger_than_any_rack() {
    let world = World::idle_racks(&[18, 18]).on([0, 18], &pod_of("Job/other", 4, 1));
    let ways = explain(&world.queued(20, &in_one_rack(pod_of("Job/large", 4, 1))));
    assert!(ways.run.why.contains("Even without other work, only 18"), "{}", ways.run.why);
    assert_eq!(helpful(&ways), []);
}

#[test]
fn a_run_that_ends_anyway_gives_all_that_is_needed_and_a_last_replica_is_said_to_be() {
    let world = World::new(5, 4).pod(4, pod_of("Deployment/serve", 8, 1));
    let victims = |pods| {
        explain(&world.clone().queued(pods, &pod_of("Job/new", 8, 1))).ways.remove(3).victims
    };
    assert_eq!(
        Vec::from_iter(victims(2).iter().map(|it| (&*it.run, it.pods))),
        [("Job/train in ml", 2)]
    );
    let fate =
        "The service stops, since it has no other Pod. New Pods would have no room elsewhere.";
    assert_eq!(victims(1)[0].fate, fate);
}

#[test]
fn the_resource_that_the_closest_nodes_lack_is_named() {
    let world = World::new(2, 0).node(0, |node| node.allocatable.gpus = 0);
    assert!(explain(&world.waiting(pod_of("Job/new", 8, 129))).run.why.contains("enough CPUs"));
}

#[test]
fn an_empty_pool_of_the_selected_gpu_class_can_grow() {
    let pod = selecting(label::GPU_CLASS, "H100_NVLINK_80GB", pod_of("Job/new", 8, 1));
    let ways = explain(&World::new(0, 0).pending(pod));
    assert_eq!((ways.run.reason, &*ways.ways[1].title), (Reason::Capacity, "Grow p by 1 Node"));
}
