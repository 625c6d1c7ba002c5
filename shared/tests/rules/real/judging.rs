use super::{finding, findings, row, verdicts};
use crate::world::{World, condition, job};
use pooldeck_shared::{
    api::{Health, NodeRow, NodeStatus},
    cks::label,
    findings::{Level, Owner::*, Remedy, explain_cordon},
    model::{self, Condition, Pod},
    review::{Code, Impact, Machine, maintenance::NodeAction},
    time::{DAY, HOUR},
};

const SHORT_RACKS: [usize; 12] = [18, 16, 17, 17, 16, 17, 16, 17, 17, 16, 17, 17];
const LEAVING: Option<&str> = Some("NLCCPendingExitProduction");

#[test]
fn racks_that_come_short_are_coreweaves_and_are_named() {
    let world = World::racks(&SHORT_RACKS);
    assert_eq!(world.hosts.len(), 201);
    assert_eq!(verdicts(&world), [("short-racks".into(), Coreweave)]);
    let short = finding(&world, "short-racks");
    assert_eq!(short.title, "15 Nodes are missing from 11 racks");
    assert_eq!(short.evidence[0], "Rack r01 has 16 of 18 Nodes");
    assert_eq!(row(&world).health, Health::Attention);
    assert!(world.pool.is_at_target());
    assert_eq!(row(&World::racks(&[18, 18])).health, Health::Healthy);
}

#[test]
fn a_rack_pool_shrinks_and_stalls_in_whole_racks() {
    let world = World::racks(&SHORT_RACKS);
    let smaller = world.clone().set("spec.targetRacks", 11);
    let impact = Impact::of_edit(&world.review_scene(), Some(&world.object), &smaller.object);
    assert_eq!(impact.nodes_now - impact.nodes_after, 18);
    assert!(finding(&smaller, "stalled").detail.contains("1 extra rack"));

    // Fewer Nodes than the new target, and still a rack too many.
    let very_short = World::racks(&[8, 8]).set("spec.targetRacks", 1);
    assert_eq!(finding(&very_short, "stalled").nodes.len(), 8);
}

#[test]
fn nodes_that_a_rack_lacks_count_as_out() {
    let reboot = |sizes: &[usize], nodes: usize| {
        let world = World::racks(sizes);
        let machines = Vec::from_iter(world.hosts[..nodes].iter().map(Machine::of_host));
        let impact =
            NodeAction::SafeReboot.review(&Vec::from_iter(&machines), world.scene().nodes(), true);
        impact.effects.iter().any(|effect| effect.code == Code::Rack)
    };
    assert_eq!(
        [reboot(&[18], 2), reboot(&[17], 1), reboot(&[17], 2), reboot(&[16], 1)],
        [false, false, true, true]
    );
    let rack = finding(&World::racks(&[16]).cordon(0, Some("GPUFault")), "rack");
    assert_eq!((rack.title.as_str(), rack.level), ("Rack r00 has 3 Nodes out", Level::Critical));
}

#[test]
fn of_a_list_of_cordon_reasons_the_worst_decides() {
    for list in
        ["KernelDeadlock,NLCCPendingExitProduction", "NLCCPendingExitProduction, KernelDeadlock"]
    {
        let world = World::new(3, 3).cordon(0, Some(list));
        let story = explain_cordon(&world.hosts[0].node, None).unwrap();
        assert_eq!((story.owner, story.next.contains("drains and reboots")), (Nobody, true));
        assert!(world.hosts[0].node.has_fault());
    }
    let mut world = World::new(3, 3).label(0, label::FABRIC, "f1");
    world = world.cordon(0, Some("NLCCPendingExitProduction,InfiniBandLinkFault"));
    world.link_faults.insert("f1".into(), 3);
    assert_eq!(verdicts(&world), [("fabric".into(), Coreweave)]);
}

#[test]
fn a_reboot_that_waits_for_a_deployment_is_yours_and_one_for_a_job_is_not() {
    let pending =
        World::new(3, 0).cordon(0, LEAVING).holds(0, "PendingPhaseState", "production-reboot");
    let served = pending.clone().pod(0, Pod { owner: "Deployment/api".into(), ..job("api-1") });
    assert_eq!(verdicts(&served)[0], ("blocked-reboot".into(), You));
    assert_eq!(row(&served).health, Health::Attention);

    let training = pending.pod(0, job("train"));
    assert_eq!(verdicts(&training), [("cordoned".into(), Nobody)]);
    assert_eq!(verdicts(&training.later(DAY)), [("cordoned".into(), You)]);
}

#[test]
fn a_pool_that_is_out_of_service_is_never_healthy() {
    let down = |world: World, index| {
        world
            .cordon(index, Some("NeedsTriage"))
            .has(index, condition("Ready", "False", "", 10 * 24 * 60))
    };
    let dead = (0..4).fold(World::new(4, 0), down);
    assert_eq!(
        verdicts(&dead),
        [("out-of-service".into(), Coreweave), ("cordoned".into(), Coreweave)]
    );
    assert_eq!(row(&dead).health, Health::Failing);

    let just_now =
        (0..2).fold(World::new(4, 4), |world, index| world.cordon(index, Some("GPUFault")));
    assert_eq!(row(&just_now).health, Health::Attention);
    assert_eq!(finding(&just_now, "out-of-service").owner, Nobody);
    assert_eq!(row(&World::new(4, 4).cordon(0, Some("GPUFault"))).health, Health::Healthy);
}

#[test]
fn a_long_reboot_is_coreweaves_and_pressure_is_yours() {
    let rebooting = World::new(3, 0).holds(0, "PhaseState", "production-powerreset");
    assert_eq!(verdicts(&rebooting), [("rebooting".into(), Nobody)]);
    assert_eq!(verdicts(&rebooting.later(2 * DAY)), [("rebooting".into(), Coreweave)]);
    assert_eq!(
        verdicts(&World::new(3, 3).holds(0, "DiskPressure", "")),
        [("pressure".into(), You)]
    );
}

#[test]
fn what_the_user_did_is_theirs_by_name_with_the_way_back() {
    let cordoned =
        World::new(3, 3).asked(0, NodeAction::Cordon).cordon(0, Some("AdminTemporaryFailure"));
    let rebooting = World::new(3, 3).asked(0, NodeAction::SafeReboot).cordon(0, LEAVING);
    for (world, title, undo) in [
        (cordoned, "alice@example.com cordoned 1 Node", NodeAction::Uncordon),
        (rebooting, "alice@example.com asked to reboot 1 Node", NodeAction::CancelReboot),
    ] {
        let own = finding(&world, "cordoned");
        assert_eq!((own.title.as_str(), own.owner, own.undo), (title, You, Some(undo)));
        assert_ne!(own.remedy, Some(Remedy::Ticket));
    }
    let now = World::new(3, 0).asked(0, NodeAction::ImmediateReboot);
    assert_eq!(finding(&now, "rebooting").title, "alice@example.com is rebooting 1 Node");
    assert_eq!(finding(&now.later(4 * HOUR), "rebooting").owner, Coreweave);

    let rollout = World::new(3, 3).cordon(0, LEAVING);
    let rollout = rollout.holds(0, "PendingPhaseState", "production-reconfigure-powercycle-test");
    assert_eq!(verdicts(&rollout), [("cordoned".into(), You)]);

    let own =
        |world: World, index| world.asked(index, NodeAction::SafeReboot).cordon(index, LEAVING);
    let rack = (0..2).fold(World::racks(&[18]), own);
    assert!(findings(&rack).iter().all(|finding| finding.owner == You));
    assert_eq!(finding(&rack, "rack").remedy, None);
}

#[test]
fn a_kubectl_cordon_gets_the_command_and_no_button_that_is_refused() {
    let cordon = finding(&World::new(3, 3).cordon(1, None), "cordoned");
    assert_eq!((cordon.remedy, cordon.undo), (None, None));
    assert_eq!(cordon.kubectl.unwrap(), ["uncordon", "g1"]);
}

#[test]
fn without_the_events_of_the_request_nobody_is_blamed_for_missing_nodes() {
    let short = World::new(8, 8).set("spec.targetNodes", 10).says("AtTarget", "UnderTarget", 90);
    assert_eq!(verdicts(&short), [("unexplained".into(), Nobody)]);
    assert_eq!(row(&short).health, Health::Attention);
    let requested = short.event("CWNodePoolScaledUp", 1);
    assert_eq!(verdicts(&requested), [("stuck".into(), Coreweave)]);
    assert_eq!(verdicts(&requested.event("CWNodeRequestQueued", 1)), [("quota-cut".into(), You)]);
}

#[test]
fn growing_the_pool_is_offered_only_where_it_would_start_the_pods() {
    let mut gated = job("queued");
    gated.gate = model::Gate::of(["kueue.x-k8s.io/admission"].into_iter());
    let held = finding(&World::new(4, 1).waiting(gated), "gated-pods");
    assert_eq!((held.title.as_str(), held.remedy), ("1 Pod is held by Kueue", None));

    let rejected = World::new(0, 0).set("spec.targetNodes", 2).says("Validated", "Invalid", 1);
    let waiting = finding(&rejected.waiting(job("queued")), "pending-pods");
    assert_eq!((waiting.owner, waiting.remedy), (You, Some(Remedy::Edit)));

    let mut huge = job("queued");
    huge.requests.gpus = 16;
    assert_eq!(finding(&World::new(2, 2).waiting(huge), "pending-pods").remedy, None);
    let beside_idle = World::new(2, 1).waiting(job("queued")).later(HOUR);
    assert_eq!(finding(&beside_idle, "pending-pods").remedy, None);
    let full = World::new(2, 2).waiting(job("queued"));
    assert_eq!(finding(&full, "pending-pods").remedy, Some(Remedy::Scale));
}

#[test]
fn slurm_holds_make_a_node_unavailable_with_slurms_reason() {
    let drain = Condition { message: "bad ECC".into(), ..condition("SlurmDrain", "True", "", 5) };
    let resting =
        Pod { slurm: true, interruptible: true, owner: "NodeSet/gpu".into(), ..job("slurmd") };
    let world = World::new(5, 0).pod(0, resting).has(0, drain).holds(1, "SlurmNotResponding", "");
    let node = |index: usize| NodeRow::new(&world.hosts[index], None, true, &world.catalog);
    assert_eq!(
        (node(0).status_word(), node(0).slurm.unwrap().as_str()),
        ("Unavailable", "drained: bad ECC")
    );
    assert_eq!(node(1).status, NodeStatus::Faulty);
    let usage = row(&world).usage;
    assert_eq!((usage.idle_nodes, usage.gpus.unwrap().unavailable), (Some(3), 16));
    assert!(findings(&world).iter().any(|finding| finding.evidence.concat().contains("bad ECC")));

    let autoscaled = world.clone().set("spec.autoscaling", true).set("spec.maxNodes", 5);
    assert_eq!(finding(&autoscaled, "slurm-autoscaling").level, Level::Warning);
    let impact = Impact::of_edit(&world.review_scene(), Some(&world.object), &autoscaled.object);
    assert!(impact.effects.iter().any(|effect| effect.code == Code::SlurmAutoscaling));
}

#[test]
fn a_cordon_does_not_hide_what_slurm_said_before_it() {
    let cordoned = World::new(5, 0)
        .cordon(0, Some("AdminTemporaryFailure"))
        .has(0, condition("AdminTemporaryFailure", "True", "fan", 10));
    let has_slurm_finding = |minutes_ago| {
        let world = cordoned.clone().has(0, condition("SlurmDrain", "True", "", minutes_ago));
        verdicts(&world).iter().any(|(code, _)| code == "slurm")
    };
    assert!(has_slurm_finding(60));
    assert!(!has_slurm_finding(9));
}

#[test]
fn work_on_a_node_that_prefill_will_drain_needs_its_user() {
    let marked = |busy| {
        let world = World::new(4, busy).cordon(0, Some("GPUFault,NeedsTriage"));
        let found = finding(&world.holds(0, "Prefill", "AwaitingReplacement"), "cordoned");
        (found.owner, found.level)
    };
    assert_eq!(marked(1), (You, Level::Warning));
    assert_eq!(marked(0), (Nobody, Level::Info));
}

#[test]
fn pods_that_wait_beside_stranded_gpus_are_told_what_packing_would_free() {
    let mut notebook = job("notebook");
    notebook.requests.gpus = 1;
    let waiting = job("big");
    let spread = (0..3).fold(World::new(3, 0), |world, node| world.pod(node, notebook.clone()));
    let detail = finding(&spread.waiting(waiting), "pending-pods").detail;
    assert!(detail.contains("would fit on 1 of its 3 Nodes"), "{detail}");
}
