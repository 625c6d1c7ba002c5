use crate::world::{World, job};
use pooldeck_shared::{
    cks::label,
    findings::{Level, Owner, Owner::*, diagnose, explain_cordon},
    model::Pod,
};
use serde_json::json;

fn found(world: &World) -> Vec<(String, Owner)> {
    diagnose(&world.scene()).into_iter().map(|finding| (finding.code, finding.owner)).collect()
}

fn assert_table(table: Vec<(World, &[(&str, Owner)])>) {
    for (row, (world, expected)) in table.into_iter().enumerate() {
        let expected: Vec<_> =
            expected.iter().map(|(code, owner)| (code.to_string(), *owner)).collect();
        assert_eq!(found(&world), expected, "row {row}");
    }
}

fn short(minutes: i64) -> World {
    World::new(8, 8).set("spec.targetNodes", 10).says("AtTarget", "UnderTarget", minutes)
}

fn over(busy: usize, minutes: i64) -> World {
    World::new(4, busy).set("spec.targetNodes", 2).says("AtTarget", "OverTarget", minutes)
}

fn waiting(world: World) -> World {
    world.waiting(job("queued"))
}

#[test]
fn a_healthy_pool_has_no_findings_whatever_retired_conditions_say() {
    assert_eq!(
        found(&World::new(4, 2).says("Accepted", "InternalError", 99).says(
            "PrefillEnabled",
            "DisabledByUser",
            1
        )),
        []
    );
}

#[test]
fn each_reason_for_missing_the_target_has_its_owner() {
    let queued = |minutes| {
        short(1).set("status.queuedNodes", 2).says("Capacity", "QueuedAwaitingCapacity", minutes)
    };
    let mut reserved = short(1).says("Capacity", "Partial", 1);
    reserved.catalog.entry("gd-8xh100ib-i128").reserved = true;
    assert_table(vec![
        (short(29).set("status.inProgress", 2), &[("booting", Nobody)]),
        (short(31).set("status.inProgress", 2), &[("booting", Coreweave)]),
        (
            short(16).set("status.inProgress", 2).set("spec.instanceType", "turin-gp"),
            &[("booting", Coreweave)],
        ),
        (
            short(1).set("status.inProgress", 2).event("CWNodeDeliverFail", 3),
            &[("booting", Coreweave)],
        ),
        (queued(60), &[("queued", Nobody)]),
        (queued(3000), &[("queued", Coreweave)]),
        (queued(1).set("status.queuedNodes", 1), &[("quota-cut", You), ("queued", Nobody)]),
        (short(1).event("CWNodeRequestQueued", 1), &[("quota-cut", You)]),
        (short(1).says("Quota", "Over", 1), &[("over-quota", You)]),
        (short(1).says("Quota", "NotSet", 1), &[("no-quota", You)]),
        (short(1).says("Validated", "Invalid", 1), &[("invalid", You)]),
        (
            short(1)
                .says("Validated", "InternalError", 1)
                .set("status.conditions[0].message", "unable to create configuration"),
            &[("no-configuration", You)],
        ),
        (short(1).says("Capacity", "NoneAvailable", 1), &[("no-capacity", Nobody)]),
        (reserved, &[("no-capacity", Coreweave)]),
        (short(1).says("Capacity", "PartialNodeAffinity", 1), &[("affinity", You)]),
        (short(1).event("CWNodePoolScaledUp", 1), &[("stuck", Coreweave)]),
        (World::new(1, 0).says("Quota", "InternalError", 1), &[("internal-error", Nobody)]),
        (World::new(1, 0).says("Quota", "InternalError", 11), &[("internal-error", Coreweave)]),
        (World::new(1, 0).event("CWNodePoolDisabled", 1), &[("disabled", Coreweave)]),
        (
            World::new(1, 0).set(
                "status.nodeConfigurationRevisions",
                json!([{ "nodeProfile": "a", "disabled": true }]),
            ),
            &[("disabled-revision", Coreweave)],
        ),
        (
            waiting(World::new(3, 3).cordon(0, Some("GPUFault"))),
            &[("cordoned", Nobody), ("pending-pods", Nobody)],
        ),
        (over(4, 60).set("status.prefillNodes", 2), &[("prefill-overlap", Nobody)]),
        (over(4, 60), &[("stalled", You)]),
        (over(2, 9), &[("surplus", Nobody)]),
        (over(2, 11), &[("surplus", Coreweave)]),
        (short(1).says("Capacity", "Brownout", 1), &[("unknown-reason", Coreweave)]),
    ]);
}

#[test]
fn trouble_with_nodes_and_pods_is_found() {
    let looping = || Pod { crash_looping: true, ..job("loop") };
    let mut fabric =
        World::new(3, 3).cordon(0, Some("InfiniBandLinkFault")).label(0, label::FABRIC, "f1");
    fabric.link_faults.insert("f1".into(), 3);
    let rack = (0..2).fold(World::new(18, 0), |world, n| {
        world.cordon(n, Some("GPUFault")).label(n, label::NVLINK_DOMAIN, "r")
    });
    assert_table(vec![
        (over(3, 1).pod(3, looping()), &[("crash-loop-blocks-scale-down", You)]),
        (
            World::new(3, 0).pod(0, looping()).holds(
                0,
                "PendingPhaseState",
                "production-powerreset",
            ),
            &[("crash-loop-blocks-reboot", You)],
        ),
        (fabric, &[("fabric", Coreweave)]),
        (
            World::new(3, 3).cordon(0, None).label(0, label::PREEMPTION, "true"),
            &[("preempted", Nobody)],
        ),
        (rack, &[("rack", Coreweave), ("cordoned", Nobody)]),
        (waiting(World::new(1, 1)), &[("pending-pods", You)]),
        (
            World::new(3, 0).holds(0, "PhaseState", "production-reboot-fail"),
            &[("reboot-failed", Coreweave)],
        ),
    ]);
}

#[test]
fn a_node_held_by_a_system_pod_names_the_pod_its_owner_and_the_cost() {
    let system = Pod {
        namespace: "kube-system".into(),
        owner: "Deployment/konnectivity".into(),
        ..job("agent-1")
    };
    let finding =
        diagnose(&World::new(1, 0).set("spec.targetNodes", 0).pod(0, system).scene()).remove(0);
    assert_eq!(finding.evidence[0], "kube-system/agent-1 (Deployment/konnectivity)");
    assert!(finding.detail.contains("$49.24 an hour"), "{}", finding.detail);
}

#[test]
fn each_cordon_reason_says_what_comes_next() {
    for (reasons, owner, next) in [
        ("NLCCPendingExitProduction", Nobody, "CKS cordons it again"),
        ("NeedsTriage", Nobody, "removes and replaces"),
        ("GPUFallenOffBus GPUPCIFault", Nobody, "inspection at once"),
        (
            "GPUECCUncorrectableError NLCCImmediateReboot AdminImmediateReboot \
             AdminImmediatePowerCycle",
            Nobody,
            "reboots it at once",
        ),
        ("GPUFault GPUWantsReset KernelDeadlock", Nobody, "drains and reboots"),
        (
            "InfiniBandLinkFault NetworkAlertFault ConnectivityFailure \
             ConnectivityUpdateTime DNSFailure",
            Nobody,
            "until the fault clears",
        ),
        ("AdminSafeReboot AdminSafePowerCycle", Nobody, "when it is idle"),
        ("AdminMaintenanceMode AdminPermanentFailure", Coreweave, "administrator"),
        ("AdminTemporaryFailure", You, "A person"),
        ("BrandNewReason", Coreweave, "does not know"),
    ] {
        for reason in reasons.split(' ') {
            let world = World::new(3, 3).cordon(0, Some(reason));
            let story = explain_cordon(&world.hosts[0].node, None).unwrap();
            assert_eq!(
                (story.reason.as_str(), story.owner, story.next.contains(next)),
                (reason, owner, true)
            );
            assert_eq!(
                diagnose(&world.scene())[0].level == Level::Info,
                owner != Coreweave,
                "{reason}"
            );
        }
    }
    assert_eq!(
        explain_cordon(&World::new(1, 1).cordon(0, None).hosts[0].node, None).unwrap().reason,
        "kubectl cordon"
    );
}
