//! Schedules: their times, their week, their replay, and what a sync makes of their target.

use crate::world::{World, seeded};
use pooldeck_shared::{
    editor::week::Weekly,
    manifest::synced,
    model::{Due, SCHEDULE_KEY, Schedule, ScheduleStep},
    review::{Impact, PoolHour, Replay},
    time::{DAY, HOUR, MINUTE, parse_timestamp, timestamp},
};
use proptest::prelude::*;
use serde_json::json;

fn schedule(zone: &str, steps: &[(&str, i64)]) -> Schedule {
    let step =
        |(cron, nodes): &(&str, i64)| ScheduleStep { cron: (*cron).into(), target_nodes: *nodes };
    Schedule { time_zone: zone.into(), steps: steps.iter().map(step).collect() }
}

fn times(schedule: &Schedule, from: &str, days: i64) -> Vec<String> {
    let from = parse_timestamp(from).unwrap();
    let steps = schedule.steps_during(from, from + days * DAY).into_iter();
    steps.skip(1).map(|due| timestamp(due.at)).collect()
}

#[test]
fn a_change_of_the_clocks_skips_and_doubles_no_step() {
    let nightly = schedule("Europe/Berlin", &[("30 2 * * *", 0)]);
    let spring = ["2027-03-27T01:30:00Z", "2027-03-28T01:30:00Z", "2027-03-29T00:30:00Z"];
    assert_eq!(times(&nightly, "2027-03-27T00:00:00Z", 3), spring);
    let autumn = ["2027-10-30T00:30:00Z", "2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"];
    assert_eq!(times(&nightly, "2027-10-30T00:00:00Z", 3), autumn);
}

#[test]
fn the_latest_step_counts_however_long_ago_it_was() {
    let now = parse_timestamp("2027-06-15T12:00:00Z").unwrap();
    let yearly = schedule("Asia/Kolkata", &[("0 0 1 1 *", 3), ("0 0 1 1 *", 7), ("0 0 1 12 *", 1)]);
    let (due, next) = yearly.steps_around(now);
    let at = parse_timestamp("2026-12-31T18:30:00Z").unwrap();
    assert_eq!((due, next), (Some(Due { at, target_nodes: 7 }), None));
}

#[test]
fn a_replay_counts_what_sleep_saves_and_the_hours_that_work_would_wait() {
    let world = World::new(4, 0);
    let price = world.scene().price().unwrap();
    let steps =
        schedule("UTC", &[("0 8 * * *", 4), ("0 20 * * *", 0)]).steps_during(10 * DAY, 12 * DAY);
    // Two Nodes work on until 22:00, and one starts at 05:00.
    let busy = |hour| match hour % 24 {
        8..22 => 2.0,
        5..8 => 1.0,
        _ => 0.0,
    };
    let past = Vec::from_iter((8..32).map(|hour| PoolHour {
        start: 10 * DAY + hour * HOUR,
        nodes: 4.0,
        busy: busy(hour),
    }));
    let replay = Replay::of(&world.review_scene(), &steps, &past);
    assert_eq!((replay.hours, replay.waited), (24, 3));
    assert!((replay.saved.unwrap() - price * (2.0 * 2.0 + 10.0 * 4.0)).abs() < 0.01, "{replay:?}");
    let title = &Impact::default().with_replay(Some(replay), None, 4).effects[0].title;
    assert!(title.ends_with("work would have waited 3 hours"), "{title}");
}

#[test]
fn a_sync_leaves_the_target_to_the_schedule_and_says_how_to_have_a_tool_do_so() {
    let mut file = World::new(4, 0).object;
    file["metadata"]["annotations"] = json!({ SCHEDULE_KEY: Schedule::usual("UTC", 4).write() });
    let mut live = file.clone();
    live["spec"]["targetNodes"] = 0.into();
    let after = synced(&file, Some(&file), &live);
    assert_eq!((after.stale_target, &after.manifest["spec"]["targetNodes"]), (Some(4), &json!(0)));
    let spec = pooldeck_shared::model::Spec::of(&live);
    let said = format!("{:?}", Impact::default().with_sync_reset(&spec, 4).effects);
    assert!(
        said.contains("The schedule owns") && said.contains("RespectIgnoreDifferences"),
        "{said}"
    );
}

fn weekly() -> impl Strategy<Value = Weekly> {
    let days = any::<[bool; 7]>().prop_filter("no day", |days| days.contains(&true));
    (days, 0..24 * 60u32).prop_map(|(days, minute)| Weekly { days, minute })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_forms_week_is_what_the_steps_do(steps in prop::collection::vec((weekly(), 0..9i64), 1..5)) {
        let step = |(weekly, nodes): &(Weekly, i64)| ScheduleStep { cron: weekly.cron(), target_nodes: *nodes };
        let schedule = Schedule { time_zone: "UTC".into(), steps: steps.iter().map(step).collect() };
        prop_assert_eq!(Schedule::parse(&schedule.write()), Ok(schedule.clone()));
        prop_assert_eq!(schedule.fault(), None);
        prop_assert_eq!(Weekly::of(&schedule.steps[0].cron), Some(steps[0].0));
        let monday = parse_timestamp("2027-01-04T00:00:00Z").unwrap();
        let dues = schedule.steps_during(monday, monday + 7 * DAY);
        for (day, stretches) in (0..).zip(schedule.week().unwrap()) {
            prop_assert_eq!(stretches.iter().map(|it| it.to - it.from).sum::<u32>(), 24 * 60);
            for (stretch, minute) in stretches.iter().flat_map(|it| [(it, it.from), (it, it.to - 1)]) {
                let due = Due::at(&dues, monday + day * DAY + i64::from(minute) * MINUTE);
                prop_assert_eq!(due.unwrap().target_nodes, stretch.target_nodes);
            }
        }
    }

    #[test]
    fn no_text_makes_the_reader_panic(cron in "[0-9*,/#LW -]{0,14}", zone in "[A-Za-z/+0-9]{0,8}") {
        let schedule = schedule(if zone.is_empty() { "UTC" } else { &zone }, &[(&format!("5 {cron}"), 1)]);
        let steps = schedule.steps_during(1_800_000_000, 1_800_000_000 + DAY);
        prop_assert!(steps.is_empty() || schedule.fault().is_none());
    }
}
