//! What a run's page says of its attempts.

use super::{Everyone, Rig};
use pooldeck_shared::{
    record::{Grid, NodeAttempts, Strength, VerdictKind},
    time::HOUR,
};

const RUN: &str = "JobSet/train";

/// Five attempts fail on `n00`, which is first in four, and six go well elsewhere.
fn hunt() -> Rig {
    let mut rig = Rig::new(24);
    for turn in 0..11 {
        let mut nodes = [1 + turn, 12 + turn, 1 + (turn + 5) % 11, 12 + (turn + 7) % 11];
        let rank = turn / 2 % 4;
        let first = (turn % 2 == 1).then_some(if turn == 9 { 1 } else { rank });
        if first.is_some() {
            nodes[rank] = 0;
        }
        rig.attempt(RUN, &nodes, first);
    }
    rig
}

#[test]
fn a_bad_node_is_named_in_a_sentence() {
    let story = hunt().story(RUN);
    assert_eq!(story.verdict.title, "n00 is likely to blame");
    assert_eq!(
        story.verdict.detail,
        "n00 was in all 5 attempts that failed, and in none of the 6 that did not; it failed first in 4."
    );
    assert_eq!(
        Vec::from_iter(story.suspects.iter().map(|it| (&*it.node, it.likely))),
        [("n00", true)]
    );
}

#[test]
fn afterwards_it_says_whether_the_failures_stopped() {
    let afterwards = |rig: &Rig| {
        NodeAttempts::of("n00", &rig.attempts(), &rig.leads(), &Everyone, rig.now).afterwards
    };
    let mut rig = hunt();
    rig.attempt(RUN, &[0, 1, 2, 3], Some(0));
    assert_eq!(afterwards(&rig), None);
    let pods = rig.start(RUN, &[4, 5, 6, 7]);
    rig.wait(HOUR / 4);
    assert_eq!(afterwards(&rig).unwrap().stopped, None);
    rig.wait(HOUR);
    assert_eq!(afterwards(&rig).unwrap().stopped, Some(true));
    rig.fail(&pods[0]);
    rig.wait(1);
    assert_eq!(afterwards(&rig).unwrap().stopped, Some(false));
}

#[test]
fn a_program_that_fails_everywhere_accuses_nobody() {
    let mut rig = Rig::new(12);
    for turn in 0..6 {
        rig.attempt(RUN, &[turn, turn + 1, turn + 6], Some(0));
    }
    let story = rig.story(RUN);
    assert_eq!(story.verdict.title, "No Node explains this: it fails wherever it runs");
    assert_eq!(story.suspects, []);
}

#[test]
fn the_attempts_of_other_runs_accuse_and_acquit() {
    let others = ["Job/alpha", "Job/beta", "Job/gamma", "Job/delta"];
    for others_fail in [true, false] {
        let mut rig = Rig::new(12);
        for (turn, other) in others.into_iter().enumerate() {
            rig.attempt(other, &[turn + 5], None);
            rig.attempt(other, &[0], others_fail.then_some(0));
        }
        (0..2).for_each(|_| rig.attempt(RUN, &[0, 1], Some(1)));
        let story = rig.story(RUN);
        assert_eq!(story.suspects.len(), usize::from(others_fail));
        let kind = if others_fail { VerdictKind::LikelyHardware } else { VerdictKind::SameNodes };
        assert_eq!(story.verdict.kind, kind);
    }
}

#[test]
fn a_broken_sweep_that_keeps_landing_on_the_one_free_node_does_not_accuse_it() {
    let mut rig = Rig::new(12);
    for turn in 0..20 {
        rig.attempt("Job/steady", &[1 + turn % 11], None);
        rig.attempt(&format!("Job/sweep-{turn}"), &[0], Some(0));
    }
    assert!(!rig.leads().iter().any(|lead| lead.is_suspect()));
}

#[test]
fn an_hour_in_which_everything_fails_accuses_nobody() {
    let names = Vec::from_iter((0..24u8).map(|it| format!("Job/{}", char::from(b'a' + it))));
    let mut rig = Rig::new(24);
    for turn in 0..3 {
        for (node, run) in names.iter().enumerate() {
            rig.attempt(run, &[(node + turn + 1) % 24], None);
        }
    }
    rig.now = (rig.now / HOUR + 1) * HOUR;
    for _ in 0..8 {
        for (node, run) in names.iter().enumerate() {
            let pods = rig.start(run, &[node]);
            rig.wait(5);
            rig.fail(&pods[0]);
        }
    }
    rig.wait(1);
    assert!(rig.leads().iter().all(|lead| lead.strength != Strength::Likely));
}

#[test]
fn a_node_that_served_well_and_then_turned_bad_is_found() {
    let mut rig = Rig::new(16);
    for turn in 0..40 {
        rig.attempt(RUN, &[turn % 2 * 15, 1 + turn % 14], None);
    }
    for turn in 0..12 {
        rig.attempt(RUN, &[turn % 2 * 15, 1 + turn % 14], (turn % 2 == 0).then_some(1));
    }
    let verdict = rig.story(RUN).verdict;
    assert_eq!(verdict.title, "n00 is likely to blame");
    assert!(verdict.detail.contains("It served well until"), "{}", verdict.detail);
}

#[test]
fn the_grid_of_500_nodes_has_twelve_rows_and_every_node_once() {
    let (mut rig, mut dice) = (Rig::new(600), fastrand::Rng::with_seed(1));
    for turn in 0..10 {
        let mut nodes = dice.choose_multiple(1..600, 500);
        nodes[turn] = if turn % 2 == 0 { 0 } else { nodes[turn] };
        rig.attempt(RUN, &nodes, (turn % 2 == 0).then_some(turn));
    }
    let story = rig.story(RUN);
    let grid = Grid::of(&story.attempts, &story.leads);
    assert_eq!((grid.rows.len(), grid.has_rest, &grid.rows[0].nodes), (12, true, &vec!["n00"]));
    for column in 0..10 {
        assert_eq!(grid.rows.iter().map(|row| row.present[column]).sum::<usize>(), 500);
    }
}

#[test]
fn a_runs_own_figures_come_before_those_of_other_runs() {
    let mut rig = hunt();
    rig.attempt("Job/other", &[0, 1], Some(0));
    let detail = rig.story(RUN).verdict.detail;
    assert!(detail.starts_with("n00 was in all 5 attempts that failed, and in none of the 6"));
    assert!(detail.contains("With 1 other run") && detail.contains("6 of 6 failures"), "{detail}");
}
