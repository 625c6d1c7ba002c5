//! Lines of evidence about Pods. People think in runs, so a wall of names is never shown.

use super::Pod;
use crate::{
    text::{at_most, count, group_by},
    time::{MINUTE, Seconds, span},
};

const MOST_LINES: usize = 12;
/// A run with more Pods than this gets one line for them all.
const MOST_PODS_NAMED: usize = 4;

/// One line for each run, the largest first: "JobSet/train in ml: 8 Pods, 64 GPUs, 3d old".
/// Without `now` the age is left out.
pub fn by_workload<'a>(
    pods: impl IntoIterator<Item = &'a Pod>,
    now: Option<Seconds>,
) -> Vec<String> {
    at_most(MOST_LINES, runs(pods).iter().map(|(name, pods)| run_line(name, pods, now)))
}

/// Each Pod with its Node, for someone who has to find it. They keep their order.
pub fn by_name<'a>(pods: impl IntoIterator<Item = &'a Pod>, now: Option<Seconds>) -> Vec<String> {
    let pods: Vec<&Pod> = pods.into_iter().collect();
    let mut unsaid = group_by(pods.iter().copied(), |pod| pod.workload());
    let line = |pod: &Pod| {
        let name = pod.workload();
        let is_of_small_run = unsaid.get(&name).is_some_and(|run| run.len() <= MOST_PODS_NAMED);
        if is_of_small_run || pod.crash_looping {
            return Some(pod.describe());
        }
        unsaid.remove(&name).map(|run| run_line(&name, &run, now))
    };
    at_most(MOST_LINES, pods.into_iter().filter_map(line))
}

/// Their names, the largest first.
pub(crate) fn largest_runs<'a>(pods: impl IntoIterator<Item = &'a Pod>) -> Vec<String> {
    runs(pods).into_iter().take(MOST_LINES).map(|(name, _)| name).collect()
}

fn runs<'a>(pods: impl IntoIterator<Item = &'a Pod>) -> Vec<(String, Vec<&'a Pod>)> {
    let mut runs = Vec::from_iter(group_by(pods, |pod| pod.workload()));
    runs.sort_by_key(|(_, pods)| -gpus(pods));
    runs
}

fn gpus(pods: &[&Pod]) -> i64 {
    pods.iter().map(|pod| pod.gpus_in_use()).sum()
}

fn run_line(name: &str, pods: &[&Pod], now: Option<Seconds>) -> String {
    let mut facts = vec![count(pods.len(), "Pod")];
    if pods.iter().any(|pod| pod.has_uncounted_gpus) {
        facts.push("an unknown number of GPUs".into());
    } else if gpus(pods) > 0 {
        facts.push(count(gpus(pods), "GPU"));
    }
    let started = pods.iter().filter_map(|pod| pod.created).min();
    let age = now.zip(started).map(|(now, started)| now - started).filter(|age| *age >= MINUTE);
    facts.extend(age.map(|age| format!("{} old", span(age))));
    format!("{name}: {}", facts.join(", "))
}
