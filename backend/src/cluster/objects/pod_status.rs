//! What a Pod's kubelet and the scheduler say of it.

use super::{Interned, pod_spec::PodSpec};
use pooldeck_shared::{
    model::{Crash, Disruption},
    time::{Seconds, parse_timestamp},
};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    pub phase: Interned,
    reason: String,
    message: String,
    start_time: Option<String>,
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: Interned,
    reason: String,
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: Interned,
    state: State,
    last_state: State,
    restart_count: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    waiting: Option<Waiting>,
    terminated: Option<Terminated>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Waiting {
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Terminated {
    exit_code: i64,
    reason: String,
    message: String,
    finished_at: Option<String>,
}

impl ContainerStatus {
    fn crash(&self) -> Option<Crash> {
        let [now, last] = [&self.state, &self.last_state]
            .map(|state| state.terminated.as_ref().filter(|it| it.exit_code != 0));
        let exit = now.or(last)?;
        let is_down = now.is_some() || self.state.waiting.is_some();
        Some(Crash {
            at: exit.finished_at.as_deref().and_then(parse_timestamp),
            code: Some(exit.exit_code),
            reason: Crash::shortened(&exit.reason),
            message: Crash::shortened(&exit.message),
            count: self.restart_count.clamp(0, i32::MAX.into()) + i64::from(is_down),
            is_down,
        })
    }
}

impl PodStatus {
    fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.container_statuses.iter().chain(&self.init_container_statuses)
    }

    pub fn started(&self) -> Option<Seconds> {
        self.start_time.as_deref().and_then(parse_timestamp)
    }

    /// Why the scheduler has not placed it.
    pub fn refusal(&self) -> Option<&str> {
        let is_refusal =
            |it: &&Condition| it.r#type == "PodScheduled" && it.reason != "SchedulingGated";
        self.conditions.iter().find(is_refusal).map(|refusal| &*refusal.message)
    }

    pub fn is_crash_looping(&self) -> bool {
        let mut waiting = self.containers().filter_map(|each| each.state.waiting.as_ref());
        waiting.any(|waiting| waiting.reason == "CrashLoopBackOff")
    }

    pub fn disruption(&self) -> Option<Disruption> {
        let is_target = |it: &&Condition| it.r#type == "DisruptionTarget" && it.status.0 == "True";
        Disruption::of(self.conditions.iter().find(is_target).map(|it| &*it.reason), &self.reason)
    }

    pub fn crash(&self, spec: &PodSpec) -> Option<Crash> {
        let crashes =
            self.containers().filter_map(|it| it.crash().filter(|_| spec.works_in(&it.name.0)));
        let merged = crashes.reduce(|one, other| {
            let (count, is_down) = (one.count + other.count, one.is_down || other.is_down);
            Crash { count, is_down, ..if other.at > one.at { other } else { one } }
        });
        // Such as `UnexpectedAdmissionError`, when a Node cannot hand out the GPUs that it offers.
        let refusal = || Crash {
            reason: Crash::shortened(&self.reason),
            message: Crash::shortened(&self.message),
            count: 1,
            is_down: true,
            ..Crash::default()
        };
        merged.or_else(|| (self.phase.0 == "Failed").then(refusal))
    }
}
