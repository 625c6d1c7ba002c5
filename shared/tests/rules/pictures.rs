//! What bars, the fleet's table and a review's picture are drawn from.

use crate::world::{World, job, seeded, selecting};
use pooldeck_shared::{
    api::{COLUMNS, NodeRow, Placed, PoolRow, Shares, Supply, splices},
    cks::label,
    model::{Pod, Resources},
    record::ledger::{Chart, Kind},
    review::Impact,
};
use proptest::prelude::*;
use serde_json::json;

fn row(world: &World) -> PoolRow {
    PoolRow::new(&world.scene(), &[], 0, false)
}

#[test]
fn a_bar_shares_out_every_node_and_calls_none_idle_that_is_unknown() {
    let half = Pod { requests: Resources { gpus: 4, ..Resources::default() }, ..job("half") };
    let world = World::new(6, 2).pod(2, half).cordon(3, None).set("status.queuedNodes", 2);
    let shares = Shares::of(&row(&world));
    assert_eq!(Kind::ALL.map(|kind| shares.by_kind.get(kind)), [2.5, 0.5, 2.0, 1.0]);
    assert_eq!((shares.unknown, shares.arriving, shares.scale), (0.0, 2.0, 8.0));

    let blind = Shares::of(&row(&World { pods_known: false, ..world }));
    assert_eq!((blind.by_kind.total(), blind.unknown), (0.0, 6.0));
}

#[test]
fn a_pod_that_two_pools_could_take_waits_once_and_unknown_pods_are_not_zero() {
    let anywhere = Pod { owner: "Job/anywhere".into(), ..job("anywhere") };
    let anywhere = selecting(label::TYPE, "gd-8xh100ib-i128", anywhere);
    let world = World::new(4, 3).waiting(job("pinned")).pending(anywhere);
    let rows = [row(&world), row(&world.clone().set("metadata.name", "q"))];
    let blind = row(&World { pods_known: false, ..world.clone() });
    let east =
        rows.iter().map(|row| Placed { cluster: "a", zone: Some("EAST"), row, knows_queues: true });
    let pools = east.chain([Placed { cluster: "b", zone: None, row: &blind, knows_queues: true }]);
    let figures = |supply: Supply| {
        (supply.zone, supply.owned, supply.gpus.map(|gpus| gpus.allocated), supply.waiting)
    };
    assert_eq!(
        Vec::from_iter(Supply::all(pools, &world.catalog).into_iter().map(figures)),
        [("EAST".into(), 64, Some(48), Some(16)), ("b".into(), 32, None, None)]
    );
}

#[test]
fn nodes_that_leave_go_now_wait_or_end_work() {
    let fate = |impact: Impact| impact.fate.map(|fate| [fate.go_now, fate.wait, fate.end_work]);
    let scaled = |world: &World, path: &str, target: i64| {
        let after = world.clone().set(path, target);
        fate(Impact::of_edit(&world.review_scene(), Some(&world.object), &after.object))
    };
    let pool = World::new(10, 6);
    let forced = pool.clone().set("spec.lifecycle.scaleDownStrategy", "PreferIdle");
    let blind = World { pods_known: false, ..pool.clone() };
    assert_eq!(scaled(&pool, "spec.targetNodes", 12), None);
    assert_eq!(scaled(&pool, "spec.targetNodes", 8), Some([2, 0, 0]));
    assert_eq!(scaled(&pool, "spec.targetNodes", 3), Some([4, 3, 0]));
    assert_eq!(scaled(&forced, "spec.targetNodes", 3), Some([4, 0, 3]));
    let interruptible = pool.clone().pod(9, Pod { interruptible: true, ..job("i") });
    assert_eq!(scaled(&interruptible, "spec.targetNodes", 8), Some([1, 0, 1]));
    assert_eq!(scaled(&blind, "spec.targetNodes", 3), None);
    assert_eq!(scaled(&World::racks(&[18, 18]), "spec.targetRacks", 1), Some([0, 18, 0]));
    assert_eq!(fate(Impact::of_delete(&pool.review_scene())), Some([4, 0, 6]));
}

#[test]
fn charts_add_up_and_keep_the_gaps_of_both() {
    let chart = |to: i64, allocated: f64, [gap_from, gap_to]: [i64; 2]| -> Chart {
        let held = json!({ "allocated": allocated, "stranded": 0, "idle": 1, "unavailable": 0 });
        let bar = json!({
            "from": 0, "to": to, "recordedSeconds": 50, "gpus": held, "nodes": held, "cost": 2,
        });
        let gaps = [json!({ "from": gap_from, "to": gap_to })];
        serde_json::from_value(json!({ "from": 0, "to": to, "bars": [bar], "gaps": gaps })).unwrap()
    };
    let sum = chart(100, 8.0, [20, 70]).plus(&chart(100, 16.0, [0, 50])).unwrap();
    let bar = &sum.bars[0];
    assert_eq!((bar.gpus.allocated, bar.gpus.idle, bar.cost), (24.0, 2.0, 4.0));
    assert_eq!(Vec::from_iter(sum.gaps.iter().map(|gap| (gap.from, gap.to))), [(0, 70)]);
    assert_eq!(sum.plus(&chart(200, 8.0, [0, 1])), None);
}

#[test]
fn no_cell_of_the_node_table_is_a_raw_true() {
    let world = World::new(1, 0).cordon(0, None);
    let node = NodeRow::new(&world.hosts[0], Some(&world.pool), true, &world.catalog);
    let cells = Vec::from_iter(COLUMNS.iter().map(|column| column.words(&node)));
    assert!(cells.contains(&"Yes".into()) && !cells.contains(&"true".into()), "{cells:?}");
}

#[test]
fn a_narrow_cell_gives_the_meaning_and_a_search_finds_that_and_the_code() {
    let world = World::new(1, 0);
    let node = NodeRow {
        cordon: Some("NeedsTriage, GPUFault,Novel,GPUFallenOffBus,GPUWantsReset".into()),
        workloads: Some(vec!["JobSet/atlas in research".into(), "SlurmJob/4711 in ops".into()]),
        driver: "580.105.08-0ubuntu1".into(),
        ..NodeRow::new(&world.hosts[0], Some(&world.pool), true, &world.catalog)
    };
    let brief = |id| COLUMNS.iter().find(|column| column.id == id).unwrap().brief(&node);
    assert_eq!(brief("cordon"), "GPU lost: its jobs end, GPU fault, Novel, CKS will inspect it");
    assert_eq!(brief("work"), "atlas in research, SlurmJob/4711 in ops");
    assert_eq!(brief("driver"), "580.105.08");
    for search in ["", "inspect lost", "fallenoff", "jobset/ATLAS 4711", "ubuntu"] {
        assert!(node.matches(search), "{search}");
    }
    assert!(!node.matches("atlas kernel"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn splices_turn_any_text_into_any_other(before in "[abé,]{0,60}", after in "[abé,]{0,60}") {
        let mut pieces: Vec<&str> = before.split(',').collect();
        for (start, removed, inserted) in splices(&before, &after) {
            pieces.splice(start..start + removed, inserted);
        }
        prop_assert_eq!(pieces.join(","), after.as_str());
    }
}
