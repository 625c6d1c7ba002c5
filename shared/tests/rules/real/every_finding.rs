//! What holds for every finding, on random pools in every kind of trouble.

use super::{findings, row};
use crate::world::{NOW, World, condition, job, seeded};
use pooldeck_shared::{
    api::{Health, ticket::Ticket},
    cks::label,
    findings::{Finding, Level, Owner, Remedy},
    model::{self, GpuUse, Pod},
    record::ledger::{Kind, Rater, WHOLE},
    review::maintenance::NodeAction,
    time::DAY,
    withheld,
};
use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::json;
use std::{collections::BTreeSet, sync::Arc};

/// Each takes the index of a Node, which it may use.
type Trouble = fn(World, usize) -> World;

fn target_field(world: &World) -> &'static str {
    if world.pool.spec.target_racks.is_some() { "spec.targetRacks" } else { "spec.targetNodes" }
}

fn short(world: World) -> World {
    let target = world.hosts.len() + 18;
    let field = target_field(&world);
    let target = if field == "spec.targetRacks" { 2 } else { target };
    world.set(field, target).says("AtTarget", "UnderTarget", 5)
}

fn over(world: World) -> World {
    let field = target_field(&world);
    world.set(field, 0).says("AtTarget", "OverTarget", 5)
}

fn pending(world: World, node: usize) -> World {
    world
        .holds(node, "PendingPhaseState", "production-reboot")
        .cordon(node, Some("NLCCPendingExitProduction"))
}

const TROUBLES: &[Trouble] = &[
    |world, _| short(world),
    |world, _| short(world).event("CWNodePoolScaledUp", 1),
    |world, _| short(world).event("CWNodeRequestQueued", 1),
    |world, _| short(world).set("status.inProgress", 18),
    |world, _| short(world).set("status.queuedNodes", 18),
    |world, _| short(world).says("Quota", "Over", 1),
    |world, _| short(world).says("Quota", "NotSet", 1),
    |world, _| short(world).says("Capacity", "NoneAvailable", 1),
    |world, _| short(world).says("Capacity", "PartialNodeAffinity", 1),
    |world, _| over(world),
    |world, _| over(world).set("spec.lifecycle.scaleDownStrategy", "PreferIdle"),
    |world, node| over(world).pod(node, Pod { crash_looping: true, ..job("loop") }),
    |world, _| world.set("spec.targetNodes", 5).set("status.prefillNodes", 1),
    |world, _| world.says("Validated", "Invalid", 1),
    |world, _| world.says("Validated", "InternalError", 1),
    |world, _| {
        let failed = world.says("Validated", "InternalError", 1);
        failed.set("status.conditions[0].message", "unable to create configuration")
    },
    |world, _| world.says("Capacity", "Brownout", 1),
    |world, _| world.says("PrefillEnabled", "InvalidTimeout", 1),
    |world, _| world.event("CWNodePoolDisabled", 1),
    |world, _| {
        world.set(
            "status.nodeConfigurationRevisions",
            json!([{ "nodeProfile": "a", "disabled": true }]),
        )
    },
    |world, _| world.set("status.queuedNodes", "many"),
    |world, _| world.set("status", json!({})),
    |world, _| world.set("metadata.deletionTimestamp", "2026-01-01T00:00:00Z"),
    |world, _| world.waiting(job("queued")),
    |world, _| {
        let mut gated = job("queued");
        gated.gate = Some(model::Gate::Kueue);
        world.waiting(gated)
    },
    |world, node| {
        world.set("spec.autoscaling", true).pod(node, Pod { slurm: true, ..job("slurmd") })
    },
    |world, node| world.cordon(node, None),
    |world, node| world.cordon(node, Some("GPUFault,NeedsTriage")),
    |world, node| world.cordon(node, Some("AdminPermanentFailure")),
    |world, node| world.cordon(node, Some("BrandNew")),
    |world, node| {
        world.cordon(node, Some("AdminTemporaryFailure")).holds(node, "AdminTemporaryFailure", "x")
    },
    |world, node| world.cordon(node, Some("AdminTemporaryFailure")).asked(node, NodeAction::Cordon),
    |world, node| world.cordon(node, Some("AdminSafeReboot")).asked(node, NodeAction::SafeReboot),
    |world, node| world.asked(node, NodeAction::ImmediateReboot),
    |world, node| world.cordon(node, None).label(node, label::PREEMPTION, "true"),
    |mut world, node| {
        world.link_faults.insert("f".into(), 3);
        world.cordon(node, Some("InfiniBandLinkFault")).label(node, label::FABRIC, "f")
    },
    pending,
    |world, node| pending(world, node).pod(node, Pod { crash_looping: true, ..job("loop") }),
    |world, node| pending(world, node).pod(node, Pod { owner: "Deployment/a".into(), ..job("a") }),
    |world, node| world.has(node, condition("PhaseState", "True", "production-reboot", 5)),
    |world, node| world.has(node, condition("PhaseState", "True", "production-reboot-fail", 5)),
    |world, node| world.has(node, condition("PhaseState", "True", "triage", 5)),
    |world, node| world.has(node, condition("Ready", "False", "", 5)),
    |world, node| world.holds(node, "MemoryPressure", ""),
    |world, node| world.node(node, |node| node.allocatable.gpus = 3),
    |world, node| {
        let [current, expected] = label::SPEEDS[0];
        world.label(node, current, "2800G").label(node, expected, "3200G")
    },
    |world, node| world.pod(node, Pod { terminates_at: Some(NOW - 60), ..job("stuck") }),
    |world, node| world.node(node, |node| node.hold = Some(Default::default())),
    |mut world, node| {
        let part = model::Part::node(&world.hosts[node].node.name);
        let evidence = "It was in all 5 attempts that failed.".into();
        world.hosts[node].suspicion = Some(model::Suspicion { part, evidence }.into());
        world
    },
    |world, node| world.holds(node, "SlurmDrain", ""),
    |mut world, _| {
        let (state, text) = (model::ScheduleState::Stopped, "Argo CD undid it twice.".into());
        world.schedule = Some(model::ScheduleStatus { state, text, next: None });
        world
    },
    |mut world, node| {
        let mut hung = job("hung");
        hung.owner = "Job/hung".into();
        hung.created = Some(world.now - DAY);
        hung.activity = Some(model::Activity { percent: 0, unused_for: Some(3600) });
        world.hosts[node].gpu_percent = Some(0);
        world.pod(node, hung)
    },
];

fn worlds() -> impl Strategy<Value = World> {
    let base = (0..4usize).prop_map(|kind| match kind {
        0 => World::racks(&[17]),
        _ => World::new(6, kind * 2),
    });
    let troubles = prop::collection::vec((0..TROUBLES.len(), 0..4usize), 1..6);
    (base, troubles, prop::sample::select(vec![0, DAY / 12, 2 * DAY])).prop_map(
        |(base, troubles, age)| {
            let world =
                troubles.into_iter().fold(base, |world, (kind, node)| TROUBLES[kind](world, node));
            world.later(age)
        },
    )
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:#?}", findings(self))
    }
}

fn needs_no_action(finding: &Finding) -> bool {
    finding.owner == Owner::Nobody && finding.level == Level::Info
}

fn assert_remedy_works(world: &World, finding: &Finding) {
    let nodes =
        || world.scene().nodes().filter(|node| finding.nodes.contains(&node.name.to_string()));
    assert!(!finding.next.is_empty());
    if let Some(action) = finding.undo {
        assert!(nodes().count() > 0 && nodes().all(|node| action.refusal(node).is_none()));
    }
    if let Some(arguments) = &finding.kubectl {
        assert_eq!(arguments[1..], finding.nodes);
        assert!(nodes().all(|node| node.cordoned && node.cordon_reason.is_none()));
    }
    match finding.remedy {
        Some(Remedy::Uncordon) => assert_eq!(finding.undo, Some(NodeAction::Uncordon)),
        Some(Remedy::Ticket) => {
            let ticket = Ticket::new("c", None, world.scene());
            let text = ticket.for_findings(std::slice::from_ref(finding), &[]);
            assert!(text.starts_with(&format!("# p: {}\n", finding.title)));
        }
        Some(Remedy::Workloads) if finding.code != "pressure" => {
            assert!(world.scene().pods().any(|pod| pod.keeps_active()));
        }
        Some(Remedy::Hold) => assert!(nodes().count() > 0 && nodes().all(|it| it.hold.is_none())),
        // The page has these for every pool that is not being deleted.
        Some(Remedy::Scale) => assert!(!world.pool.is_rejected()),
        _ => {}
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_wait_has_a_deadline_after_which_it_is_someones(world in worlds()) {
        for finding in findings(&world).iter().filter(|finding| needs_no_action(finding)) {
            prop_assert!(finding.wait_until > Some(world.now), "{}", finding.code);
            prop_assert!(matches!(finding.later_owner, Some(Owner::You | Owner::Coreweave)));
        }
        prop_assert!(!findings(&world.later(30 * DAY)).iter().any(needs_no_action));
    }

    #[test]
    fn every_remedy_works(world in worlds()) {
        findings(&world).iter().for_each(|finding| assert_remedy_works(&world, finding));
    }

    #[test]
    fn a_pool_with_half_of_its_nodes_out_is_not_healthy(world in worlds()) {
        let out = world.scene().nodes().filter(|node| node.is_out_of_service()).count();
        prop_assert!(out * 2 < world.hosts.len() || row(&world).health != Health::Healthy);
    }

    #[test]
    fn every_gpu_and_every_dollar_is_in_one_account_of_the_ledger(world in worlds()) {
        let teams = Default::default();
        let lines = Rater::new(&world.catalog, &world.prices, &teams).of_pool(&world.pool, &world.hosts);
        let gpus = GpuUse::of_pool(&world.scene()).unwrap();
        let expected = [gpus.allocated + gpus.unknown, gpus.stranded, gpus.idle, gpus.unavailable];
        let of_kind = |kind| lines.iter().filter(|line| line.0.kind == kind).map(|line| line.1.gpus).sum::<i64>();
        prop_assert_eq!(Kind::ALL.map(of_kind), expected.map(|gpus| gpus * WHOLE));
        let present = world.hosts.len() as i64;
        prop_assert_eq!(lines.iter().map(|line| line.1.nodes).sum::<i64>(), present * WHOLE);
        let billed = (present - world.pool.overlap(present)) as f64;
        let cost = lines.iter().map(|line| line.1.cost).sum::<i64>() as f64 / WHOLE as f64;
        prop_assert!((cost - billed * world.scene().price().unwrap_or(0.0)).abs() < 0.01);
    }

    #[test]
    fn those_who_may_not_list_pods_get_the_same_verdicts(mut world in worlds()) {
        // Whether a whole run is unused cannot be told where hidden runs are one.
        world.hosts.iter_mut().for_each(|host| host.gpu_percent = None);
        let mut hidden = world.clone();
        for host in &mut hidden.hosts {
            host.node = withheld::node(&host.node).into();
            host.pods = host.pods().map(|pod| Arc::new(pod.anonymous())).collect();
        }
        let verdicts = |world| BTreeSet::from_iter(super::verdicts(world));
        prop_assert_eq!(verdicts(&hidden), verdicts(&world));
    }
}

#[test]
fn the_random_pools_reach_every_finding_in_the_manual() {
    let mut runner = TestRunner::new(seeded());
    let mut seen = BTreeSet::new();
    for _ in 0..seeded().cases {
        let world = worlds().new_tree(&mut runner).unwrap().current();
        seen.extend(findings(&world).into_iter().map(|finding| finding.code));
    }
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/diagnosis.md"));
    let manual = manual.unwrap();
    let first_cells =
        manual.lines().filter_map(|line| line.strip_prefix("| `")?.split(" | ").next());
    let codes = first_cells.flat_map(|cell| cell.split(", ")).map(|code| code.replace('`', ""));
    assert_eq!(seen, codes.collect());
}
