use crate::world::{World, job};
use pooldeck_shared::{
    api::{Health, NodeRow, PoolRow, Selector, TimelineKind, TimelineRow, to_csv},
    model::{Blocking, Pod, quantity},
    record::{Timeline, TimelineEntry},
};

#[test]
fn keeping_a_node_active_and_blocking_a_reboot_are_different_tests() {
    let pod = || job("p");
    for (pod, active, blocks) in [
        (Pod { owner: "DaemonSet/d".into(), graceful: true, ..pod() }, false, Blocking::No),
        (Pod { interruptible: true, ..pod() }, false, Blocking::No),
        (
            Pod { interruptible: true, graceful: true, control_plane: true, ..pod() },
            true,
            Blocking::GracePeriod,
        ),
        (Pod { control_plane: true, ..pod() }, false, Blocking::Yes),
        (Pod { crash_looping: true, ..pod() }, true, Blocking::Yes),
        (Pod { running: false, ..pod() }, true, Blocking::No),
    ] {
        assert_eq!((pod.keeps_active(), pod.blocks_reboot()), (active, blocks), "{pod:?}");
    }
}

#[test]
fn gpus_in_use_count_slurm_jobs_but_not_resting_slurmd_or_coreweaves_tests() {
    let world = World::new(3, 0)
        .pod(0, Pod { slurm: true, ..job("working") })
        .pod(1, Pod { slurm: true, interruptible: true, ..job("resting") })
        .pod(2, Pod { namespace: "cw-hpc-verification".into(), ..job("test") });
    assert_eq!(PoolRow::new(&world.scene(), &[], 0, false).usage.gpus_in_use, Some(8));
    assert_eq!(
        PoolRow::new(&World { pods_known: false, ..world }.scene(), &[], 0, false)
            .usage
            .gpus_in_use,
        None
    );
}

#[test]
fn a_status_of_an_unexpected_shape_is_unknown_not_zero() {
    let row =
        PoolRow::new(&World::new(1, 0).set("status.currentNodes", "many").scene(), &[], 0, false);
    assert_eq!((row.health, row.hourly()), (Health::Unknown, None));
}

#[test]
fn selectors_match_as_in_kubectl() {
    let matches = |text| Selector::parse(text).unwrap().matches(|key| (key == "a").then_some("1"));
    assert_eq!(
        ["a", "a=1", "a==1,!b", "a in (1, 2),b!=1", "b notin (1)", ""].map(matches),
        [true; 6]
    );
    assert_eq!(["!a", "a!=1", "a notin (1)", "a,b"].map(matches), [false; 4]);
    assert_eq!(["a>0", "a<2", "a>1", "b<2"].map(matches), [true, true, false, false]);
    assert!(Selector::parse("a in (1").is_err() && Selector::parse("a b").is_err());
}

#[test]
fn csv_cells_stay_text() {
    let world = World::new(1, 0).cordon(0, Some("=HYPERLINK(\"x\"),y"));
    assert!(
        to_csv([&NodeRow::new(&world.hosts[0], None, true, &world.catalog)])
            .contains(r#","'=HYPERLINK(""x""),y","#)
    );
}

#[test]
fn quantities_are_read_with_their_suffixes() {
    assert_eq!(
        ["500m", "2Ki", "1e3", "3M", "x"].map(quantity),
        [Some(0.5), Some(2048.0), Some(1e3), Some(3e6), None]
    );
}

#[test]
fn a_full_timeline_marks_where_it_now_starts() {
    let mut timeline = Timeline::default();
    (0..500).for_each(|at| timeline.add(TimelineEntry::Target { at, from: 1, to: 2 }));
    let rows = TimelineRow::all(&timeline);
    assert_eq!(
        (rows.len(), rows[0].at, rows.last().unwrap().kind),
        (Timeline::KEPT, 499, TimelineKind::Start)
    );
}
