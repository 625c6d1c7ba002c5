//! What waits in Kueue's queues, from its Workloads and LocalQueues.

use crate::{
    json::{items, time},
    text::group_by,
    time::Seconds,
};
use serde_json::Value;

pub const GROUP: &str = "kueue.x-k8s.io";

/// A Workload that Kueue has yet to admit.
#[derive(Clone, Debug)]
pub struct Waiting {
    pub namespace: String,
    pub queue: String,
    /// `None` if its Pods ask for GPUs in a way that cannot be counted.
    pub gpus: Option<i64>,
    pub since: Option<Seconds>,
}

impl Waiting {
    /// `gpus_of` counts the GPUs of one Pod's spec.
    pub fn of(workload: &Value, gpus_of: impl Fn(&Value) -> Option<i64>) -> Option<Self> {
        let spec = &workload["spec"];
        let condition = |kind: &str| {
            let conditions = items(&workload["status"]["conditions"]);
            conditions.iter().find(|each| each["type"] == kind && each["status"] == "True")
        };
        if spec["active"] == false || condition("Admitted").or(condition("Finished")).is_some() {
            return None;
        }
        let gpus_of_set = |set: &Value| {
            let pods = set["count"].as_i64().unwrap_or(1);
            Some(gpus_of(&set["template"]["spec"])?.saturating_mul(pods))
        };
        let mut sets = items(&spec["podSets"]).iter();
        // One that was evicted has waited only since then.
        let evicted = condition("Evicted").and_then(|each| time(&each["lastTransitionTime"]));
        Some(Self {
            namespace: workload["metadata"]["namespace"].as_str()?.into(),
            queue: spec["queueName"].as_str().unwrap_or_default().into(),
            gpus: sets.try_fold(0, |sum: i64, set| Some(sum.saturating_add(gpus_of_set(set)?))),
            since: evicted.or(time(&workload["metadata"]["creationTimestamp"])),
        })
    }
}

/// A LocalQueue.
#[apply(wire!)]
#[derive(Default)]
pub struct Queue {
    pub namespace: String,
    pub name: String,
    /// Absent if the LocalQueue does not exist, or may not be read.
    pub cluster_queue: Option<String>,
    pub waiting_workloads: usize,
    /// Absent if some cannot be counted.
    pub waiting_gpus: Option<i64>,
    /// Of the Workload that has waited longest.
    pub waiting_since: Option<Seconds>,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Queues {
    /// Most GPUs first. Absent where Kueue is not installed, or its Workloads may not be listed.
    pub queues: Option<Vec<Queue>>,
}

impl Queues {
    pub fn of(local_queues: &[Value], waiting: Vec<Waiting>) -> Self {
        let mut by_queue = group_by(waiting, |each| (each.namespace.clone(), each.queue.clone()));
        let mut queues = Vec::new();
        for local in local_queues {
            let text = |key: &str| local["metadata"][key].as_str().unwrap_or_default().to_owned();
            let key = (text("namespace"), text("name"));
            let waiting = by_queue.remove(&key).unwrap_or_default();
            let cluster_queue = local["spec"]["clusterQueue"].as_str().map(String::from);
            queues.push(Queue { cluster_queue, ..Queue::of(key, &waiting) });
        }
        queues.extend(by_queue.into_iter().map(|(key, waiting)| Queue::of(key, &waiting)));
        queues.sort_by_key(|queue| std::cmp::Reverse(queue.waiting_gpus.unwrap_or(i64::MAX)));
        Self { queues: Some(queues) }
    }
}

impl Queue {
    fn of((namespace, name): (String, String), waiting: &[Waiting]) -> Self {
        let add = |sum: i64, each: &Waiting| Some(sum.saturating_add(each.gpus?));
        Self {
            namespace,
            name,
            cluster_queue: None,
            waiting_workloads: waiting.len(),
            waiting_gpus: waiting.iter().try_fold(0, add),
            waiting_since: waiting.iter().filter_map(|each| each.since).min(),
        }
    }
}
