//! Where one attempt ends and the next begins.

use super::{Rig, START};
use crate::world::seeded;
use pooldeck_shared::{
    model::{Crash, Disruption, Node, Outcome, Pod, family_of},
    record::{
        Diff,
        EndCause::{self, *},
        NodeDiff, PodDiff, Standing,
    },
    time::{DAY, HOUR, MINUTE},
};
use proptest::prelude::*;
use std::collections::HashMap;

const RUN: &str = "Job/train";

fn outline(attempts: &[(&str, Option<EndCause>)]) -> Vec<(String, Option<EndCause>)> {
    attempts.iter().map(|(nodes, cause)| (nodes.to_string(), *cause)).collect()
}

fn restarted(pod: &Pod) -> Pod {
    let crash = Crash { is_down: false, ..Crash::clone(pod.crash.as_ref().unwrap()) };
    Pod { crash: Some(crash.into()), ..pod.clone() }
}

#[test]
fn a_replaced_pod_begins_an_attempt_with_those_that_are_left() {
    let mut rig = Rig::new(4);
    let pods = rig.start(RUN, &[0, 1]);
    rig.wait(HOUR);
    rig.fail(&pods[1]);
    rig.wait(6 * MINUTE);
    let replacement = rig.pod(RUN, "1-b", 2);
    rig.see(&replacement);
    rig.wait(54 * MINUTE);
    [&pods[0], &replacement].into_iter().for_each(|pod| rig.succeed(pod));
    assert_eq!(rig.outline(), outline(&[("n00 n01", Some(Crashed)), ("n00 n02", Some(Succeeded))]));

    let story = rig.story(RUN);
    let first = story.attempts[0].failed_first.clone().unwrap();
    assert_eq!((&*first.pod, &*first.node, first.exit_code), ("train-1", "n01", Some(1)));
    let uptime = story.uptime;
    assert_eq!((uptime.percent(), uptime.median_recovery_seconds), (Some(95.0), Some(6 * MINUTE)));
    assert_eq!((uptime.stalled_gpu_hours, uptime.stalled_dollars), (1.6, Some(10.0)));
    assert_eq!((uptime.dollars, uptime.is_stalled), (Some(190.0), false));
    assert_eq!(rig.attempts()[0].loss(), Some((16 * 6 * MINUTE, Some(1000))));
}

#[test]
fn a_run_that_waits_after_a_failure_is_standing_still() {
    let mut rig = Rig::new(2);
    let pods = rig.start(RUN, &[0, 1]);
    rig.wait(HOUR);
    rig.fail(&pods[1]);
    rig.wait(HOUR);
    let uptime = rig.story(RUN).uptime;
    assert_eq!((uptime.is_stalled, uptime.percent(), uptime.recoveries), (true, Some(50.0), 0));
}

#[test]
fn containers_that_restart_in_place_together_make_one_attempt_each_time() {
    let mut rig = Rig::new(3);
    let mut pods = rig.start(RUN, &[0, 1, 2]);
    for _ in 0..3 {
        rig.wait(HOUR);
        for rank in [1, 0, 2] {
            pods[rank] = rig.crashed(&pods[rank], "Error");
            rig.see(&pods[rank]);
            rig.wait(2);
            // The first is back before the last has gone.
            pods[rank] = restarted(&pods[rank]);
            rig.see(&pods[rank]);
        }
    }
    let all = "n00 n01 n02";
    let crash = (all, Some(Crashed));
    assert_eq!(rig.outline(), outline(&[crash, crash, crash, (all, None)]));
    let story = rig.story(RUN);
    assert!(story.attempts[..3].iter().all(|attempt| attempt.failed_first_on("n01")));
    assert_eq!(story.verdict.title, "These attempts all used the same Nodes, so they cannot tell");
    assert!(story.verdict.detail.starts_with("The Pod on n01 failed first in 3 of the 3"));
    assert_eq!(story.suspects, []);
}

#[test]
fn an_init_container_that_never_lets_its_pod_start_counts_each_time() {
    let mut rig = Rig::new(1);
    let mut pod = Pod { running: false, ..rig.pod(RUN, 0, 0) };
    rig.see(&pod);
    for _ in 0..3 {
        rig.wait(MINUTE);
        pod = rig.crashed(&pod, "Error");
        rig.see(&pod);
    }
    assert_eq!(rig.outline(), outline(&[("n00", Some(Crashed)); 3]));
    assert_eq!(rig.story(RUN).uptime.up_seconds, 0);
}

#[test]
fn the_first_to_fail_is_told_by_the_time_and_not_by_the_order_of_reports() {
    let mut rig = Rig::new(3);
    let pods = rig.start(RUN, &[0, 1, 2]);
    rig.wait(HOUR);
    let [early, twin] = [2, 1].map(|rank| rig.failed(&pods[rank]));
    rig.wait(3);
    rig.fail(&pods[0]);
    rig.see(&early);
    assert!(rig.story(RUN).attempts[0].failed_first_on("n02"));
    rig.see(&twin);
    assert!(rig.story(RUN).attempts[0].failed_first.as_ref().unwrap().tied);
}

#[test]
fn what_is_stopped_preempted_evicted_or_out_of_memory_accuses_no_node() {
    type Ending = fn(&Rig, &Pod) -> Pod;
    fn disrupted(rig: &Rig, pod: &Pod, how: Disruption) -> Pod {
        Pod { disruption: Some(how), ..rig.failed(pod) }
    }
    let endings: [(Ending, EndCause); 5] = [
        (|rig, pod| Pod { terminates_at: Some(rig.now), ..rig.failed(pod) }, Stopped),
        (|rig, pod| disrupted(rig, pod, Disruption::Deadline), Stopped),
        (|rig, pod| disrupted(rig, pod, Disruption::Preempted), Preempted),
        (|rig, pod| disrupted(rig, pod, Disruption::Evicted), Evicted),
        (
            |rig, pod| Pod { outcome: Some(Outcome::Other), ..rig.crashed(pod, "OOMKilled") },
            OutOfMemory,
        ),
    ];
    for (ending, cause) in endings {
        let mut rig = Rig::new(16);
        for other in 1..8 {
            let pods = rig.start(RUN, &[other, 0]);
            rig.wait(10 * MINUTE);
            rig.see(&ending(&rig, &pods[1]));
            rig.wait(1);
            rig.fail(&pods[0]);
            rig.wait(MINUTE);
            assert_eq!(rig.outline().last().unwrap().1, Some(cause));
            rig.attempt(RUN, &[other, other + 8], None);
        }
        assert_eq!(rig.leads(), []);
    }
}

#[test]
fn a_kill_that_turns_out_to_be_an_eviction_is_no_failure() {
    let mut rig = Rig::new(1);
    let pods = rig.start(RUN, &[0]);
    rig.wait(HOUR);
    let killed = rig.crashed(&pods[0], "Error");
    rig.see(&killed);
    rig.wait(2);
    rig.see(&Pod {
        disruption: Some(Disruption::Evicted),
        outcome: Some(Outcome::Other),
        ..killed
    });
    assert_eq!(rig.outline(), outline(&[("n00", Some(Evicted))]));
}

#[test]
fn a_crash_just_before_its_node_goes_out_of_service_is_a_lost_node() {
    let mut rig = Rig::new(2);
    let ready = serde_json::json!({ "type": "Ready", "status": "True" });
    let conditions = vec![pooldeck_shared::model::Condition::of(&ready)];
    let good = Node { conditions, ..Node::clone(&rig.nodes["n01"]) };
    let bad = Node { cordoned: true, cordon_reason: Some("GPUFault".into()), ..good.clone() };
    let show = |rig: &mut Rig, node: &Node| {
        let seen =
            NodeDiff { name: "n01".into(), before: None, after: Some(Standing::of(node, "p")) };
        rig.feed(Diff::of_node(rig.now, seen, Vec::new(), true));
    };
    show(&mut rig, &good);
    let pods = rig.start(RUN, &[0, 1]);
    rig.wait(HOUR);
    rig.fail(&pods[0]);
    rig.wait(2 * MINUTE);
    show(&mut rig, &bad);
    assert_eq!(rig.outline(), outline(&[("n00 n01", Some(LostNode))]));
}

#[test]
fn workers_that_are_removed_once_their_launcher_is_done_have_succeeded() {
    for (run, cause) in [("MPIJob/train", Succeeded), (RUN, Stopped)] {
        let mut rig = Rig::new(2);
        let pods = rig.start(run, &[0, 1]);
        rig.wait(HOUR);
        rig.succeed(&pods[0]);
        rig.wait(3);
        rig.delete(&pods[1]);
        assert_eq!(rig.outline(), outline(&[("n00 n01", Some(cause))]));
    }
}

#[test]
fn an_elastic_run_goes_on_without_the_pod_that_was_taken() {
    let mut rig = Rig::new(2);
    let pods = rig.start("RayJob/train", &[0, 1]);
    rig.wait(HOUR);
    rig.delete(&pods[1]);
    rig.wait(2 * MINUTE);
    assert_eq!(rig.outline(), outline(&[("n00 n01", Some(Stopped)), ("n00", None)]));
    assert_eq!(rig.story("RayJob/train").uptime.percent(), Some(100.0));
}

#[test]
fn after_a_gap_an_ending_is_known_only_from_a_pod_that_restarts_in_place() {
    let mut rig = Rig::new(6);
    rig.start("Job/gone", &[0]);
    let kept = rig.start("Job/kept", &[1, 2]);
    let steady = rig.start("Job/steady", &[3]);
    rig.wait(HOUR);
    let broken_since = rig.now;
    rig.now += HOUR;
    let failed = rig.crashed(&kept[1], "Error");
    rig.now += HOUR;
    let again = rig.pod("Job/kept", "again", 4);
    rig.now += HOUR;
    rig.list(&[again, failed, steady[0].clone()], broken_since);
    let expected =
        [("n00", Some(Unseen)), ("n01 n02", Some(Crashed)), ("n03", None), ("n02 n04", None)];
    assert_eq!(rig.outline(), outline(&expected));
    let hours = |it: &&pooldeck_shared::record::Attempt| {
        ((it.began - START) / HOUR, it.ended.map(|ended| (ended - START) / HOUR))
    };
    let times = Vec::from_iter(rig.attempts().iter().map(hours));
    assert_eq!(times, [(0, Some(1)), (0, Some(2)), (0, None), (3, None)]);
}

#[test]
fn a_slurm_job_ends_as_its_state_says_even_if_that_comes_later() {
    let mut rig = Rig::new(2);
    let job = |node| Pod { slurm: true, created: None, ..rig.pod("SlurmJob/fit-7", node, node) };
    let running: std::sync::Arc<[_]> = [0, 1].map(|node| rig.sighting(&job(node), false)).into();
    let show = |rig: &mut Rig, is_running: bool, state: Option<&str>| {
        let ended = HashMap::from_iter(state.map(|it| ("SlurmJob/fit-7".into(), it.into())));
        let running = if is_running { running.clone() } else { Default::default() };
        rig.wait(15);
        rig.feed(Diff::of_pods(rig.now, PodDiff::Slurm(running, ended)));
        Vec::from_iter(rig.outline().into_iter().map(|(_, cause)| cause))
    };
    assert_eq!(show(&mut rig, true, None), [None]);
    assert_eq!(show(&mut rig, true, None), [None]);
    assert_eq!(show(&mut rig, false, None), [Some(Unseen)]);
    assert_eq!(show(&mut rig, false, Some("FAILED")), [Some(Crashed)]);
    assert_eq!(show(&mut rig, true, None), [Some(Crashed), None]);
    assert_eq!(show(&mut rig, true, Some("cancelled")), [Some(Crashed), Some(Stopped)]);
    show(&mut rig, true, None);
    rig.wait(2 * HOUR);
    assert_eq!(rig.outline()[2], ("n00 n01".into(), Some(Unseen)));
}

#[test]
fn a_track_is_dropped_once_nothing_can_be_added() {
    let mut rig = Rig::new(1);
    rig.attempt("Job/good", &[0], None);
    rig.attempt("Job/bad", &[0], Some(0));
    assert_eq!(Vec::from_iter(rig.tracks.keys()), ["run/Job/bad in ml"]);
    rig.wait(DAY);
    assert!(rig.tracks.is_empty());
}

#[test]
fn runs_that_differ_by_a_number_or_a_random_ending_are_of_one_family() {
    for name in
        ["train", "train-2", "train-v3-x7k2q", "train_20261231-0412", "train7", "train-bcdfg"]
    {
        assert_eq!(family_of(&format!("Job/{name} in ml")), ("Job/train", "ml"));
    }
    assert_eq!(family_of("Job/train-large in ml").0, "Job/train-large");
}

#[test]
fn a_long_message_keeps_its_end_and_no_control_character() {
    let short =
        Crash::shortened(&format!("{}\n\u{1b}[31m\u{202e}fin\u{1b}[0m\n", "é".repeat(5000)));
    assert_eq!((short.chars().count(), short.ends_with("é fin")), (200, true));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, ..seeded() })]

    /// Each step is what happens, to which Pod, the pause after it, and whether the leader changes.
    #[test]
    fn attempts_never_overlap_and_a_new_leader_makes_the_same(
        steps in prop::collection::vec(
            (0..7u8, 0..4usize, prop::sample::select(vec![1, 4, 20, 400]), any::<bool>()),
            1..40,
        ),
    ) {
        let play = |with_failovers: bool| {
            let (mut rig, mut pods) = (Rig::new(8), [const { None::<Pod> }; 4]);
            for (serial, (what, rank, pause, fails_over)) in steps.iter().enumerate() {
                pods[*rank] = match (pods[*rank].take(), what) {
                    (None, _) => Some(rig.pod(RUN, rank, serial % 8)),
                    (Some(pod), 0) => Some(rig.failed(&pod)),
                    (Some(pod), 1) => Some(Pod { outcome: Some(Outcome::Succeeded), ..pod }),
                    (Some(pod), 2) => Some(Pod { terminates_at: Some(rig.now), ..pod }),
                    (Some(pod), _) if pod.crash.as_ref().is_some_and(|it| it.is_down) => Some(restarted(&pod)),
                    (Some(pod), _) => Some(rig.crashed(&pod, "Error")),
                };
                rig.see(pods[*rank].as_ref().unwrap());
                pods[*rank].take_if(|pod| pod.outcome.is_some() || pod.terminates_at.is_some());
                rig.wait(0);
                if with_failovers && *fails_over {
                    rig.fail_over();
                }
                rig.wait(*pause);
            }
            Vec::from_iter(rig.stored.into_values())
        };
        let attempts = play(false);
        for pair in attempts.windows(2) {
            prop_assert!(pair[0].ended.is_some_and(|ended| ended <= pair[1].began));
        }
        for attempt in &attempts {
            prop_assert!(!attempt.nodes.is_empty() && attempt.ended.is_some() == attempt.cause.is_some());
            prop_assert!(attempt.first.as_ref().is_none_or(|first| attempt.nodes.contains(&first.node)));
        }
        prop_assert_eq!(play(true), attempts);
    }
}
