//! Tables sort by what their columns show.

use crate::world::World;
use pooldeck_shared::{
    api::{COLUMNS, Health, NodeRow, NodeStatus, PoolRow, sort_nodes, sort_pools_of},
    model::Reporting,
};

/// `set` makes a row of each value; the values are in ascending order, and the last is unknown.
fn pools_sort<T: Copy>(column: &str, values: [T; 3], set: impl Fn(&mut PoolRow, T)) {
    let row = |place: usize| {
        // The lower in the column, the larger and dearer by every other measure.
        let mut row = PoolRow::new(&World::new(9 - place, 0).scene(), &[], 0, false);
        row.pool.name = place.to_string();
        row.price = Some(100.0 / (place + 1).pow(4) as f64);
        set(&mut row, values[place]);
        row
    };
    let rows = [2, 1, 0].map(row);
    for (descending, expected) in [(false, ["0", "1", "2"]), (true, ["1", "0", "2"])] {
        let mut sorted = rows.each_ref().map(|row| ((), row));
        sort_pools_of(&mut sorted, column, descending);
        assert_eq!(sorted.map(|(_, row)| &*row.pool.name), expected, "{column}");
    }
}

#[test]
fn pools_sort_by_each_columns_own_figure_and_unknown_comes_last_both_ways() {
    let figures = [Some(2), Some(10), None];
    pools_sort("gpus", figures, |row, gpus| row.usage.gpus_in_use = gpus);
    pools_sort("idle", figures, |row, idle| row.usage.idle_nodes = idle);
    pools_sort("cost", figures, |row, price| row.price = price.map(|price| price as f64));
    pools_sort("age", figures, |row, age| row.pool.created = age.map(|age| 100 - age));
    pools_sort("type", ["a", "b", ""], |row, name| row.pool.spec.instance_type = name.into());
    pools_sort("nodes", figures, |row, nodes| match nodes {
        Some(nodes) => row.pool.status.current = nodes,
        None => row.pool.status.reporting = Reporting::Unreadable,
    });
}

#[test]
fn statuses_sort_worst_first() {
    let world = World::new(1, 0);
    let pool = |health| PoolRow { health, ..PoolRow::new(&world.scene(), &[], 0, false) };
    let pools = [Health::Healthy, Health::Attention, Health::Failing].map(pool);
    let mut sorted = pools.each_ref().map(|row| ((), row));
    sort_pools_of(&mut sorted, "status", false);
    assert_eq!(sorted.map(|(_, row)| row.health.word()), ["Failing", "Attention", "Healthy"]);

    let node =
        |status| NodeRow { status, ..NodeRow::new(&world.hosts[0], None, true, &world.catalog) };
    let nodes = [NodeStatus::Busy, NodeStatus::Cordoned, NodeStatus::Faulty].map(node);
    let mut sorted = nodes.each_ref();
    sort_nodes(&mut sorted, "status", false);
    assert_eq!(sorted.map(|row| row.status.word()), ["Faulty", "Cordoned", "Busy"]);
}

/// Low, high or without a value, in every column.
fn node(place: usize) -> NodeRow {
    let word = || ["a", "b", ""][place].to_owned();
    let dotted = || ["2.9.0.1", "2.10.0.1", ""][place].to_owned();
    let flag = [Some(false), Some(true), None][place];
    let world = World::new(1, 0);
    NodeRow {
        name: word(),
        status: NodeStatus::Busy,
        ip: dotted(),
        instance_type: word(),
        reserved: word(),
        pool: word(),
        namespace: None,
        ready: flag,
        active: flag,
        cordon: flag.map(|_| word()),
        reconfigure: flag,
        version: dotted(),
        state: word(),
        pending_state: word(),
        gpus: 16,
        gpus_in_use: [Some(2), Some(10), None][place],
        workloads: flag.map(|_| vec![["a", "z", ""][place].into()]),
        driver: dotted(),
        ncore: dotted(),
        prefill: word(),
        rack: None,
        slurm: Some(word()),
        gpu_percent: [Some(9), Some(80), None][place],
        ..NodeRow::new(&world.hosts[0], None, true, &world.catalog)
    }
}

#[test]
fn runs_and_cordons_sort_by_the_words_shown_and_not_by_kind_or_code() {
    let mut rows = [1, 0].map(node);
    rows[0].workloads = Some(vec!["Job/zeta in research".into()]);
    rows[1].workloads = Some(vec!["RayJob/alpha in research".into()]);
    rows[0].cordon = Some("AdminSafeReboot".into());
    rows[1].cordon = Some("GPUFault".into());
    for column in ["work", "cordon"] {
        let mut sorted = rows.each_ref();
        sort_nodes(&mut sorted, column, false);
        assert_eq!(sorted.map(|row| &*row.name), ["a", "b"], "{column}");
    }
}

#[test]
fn every_column_of_nodes_sorts_by_its_cells_and_one_without_a_value_comes_last_both_ways() {
    let rows = [2, 1, 0].map(node);
    for column in COLUMNS.iter().filter(|column| column.id != "status") {
        for (descending, expected) in [(false, ["a", "b", ""]), (true, ["b", "a", ""])] {
            let mut sorted = rows.each_ref();
            sort_nodes(&mut sorted, column.id, descending);
            assert_eq!(sorted.map(|row| &*row.name), expected, "{}", column.id);
        }
    }
}
