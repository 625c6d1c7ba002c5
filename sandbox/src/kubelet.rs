//! Stands in for the kubelet of every Ready Node: it reports on Pods, and runs nothing.
//!
//! A container runs until it is told to exit. The annotations below go on a Pod, or on a Node for
//! all of its Pods.

use crate::{
    api::{self, items, name, text},
    clock::{self, now},
    objects::{holds, set_condition},
};
use anyhow::Result;
use kube::Client;
use pooldeck_shared::time::{Seconds, parse_timestamp, timestamp};
use serde_json::{Value, json};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(200);
/// Containers exit with this code, each time that they are started.
const EXIT_CODE: &str = "sandbox.pooldeck.dev/exit-code";
/// Such as `OOMKilled`.
const EXIT_REASON: &str = "sandbox.pooldeck.dev/exit-reason";
const EXIT_MESSAGE: &str = "sandbox.pooldeck.dev/exit-message";
/// How long they run before that.
const RUN_SECONDS: &str = "sandbox.pooldeck.dev/run-seconds";
/// How long they take to obey SIGTERM. Without it they are killed when the grace period is over.
const STOP_SECONDS: &str = "sandbox.pooldeck.dev/stop-seconds";
const TERMINATED: i64 = 143;
const KILLED: i64 = 137;
/// A real kubelet's back-off doubles from 10 seconds to 5 minutes.
const LONGEST_BACK_OFF: Seconds = 4;

pub async fn run(client: Client) {
    loop {
        tokio::time::sleep(TICK).await;
        if let Err(error) = tick(&client).await {
            tracing::debug!(%error, "the kubelet could not read the cluster");
        }
    }
}

/// One step at a time of the caller's choosing.
pub async fn tick_at(client: &Client, now: Seconds) -> Result<()> {
    clock::stopped_at(now, tick(client)).await
}

async fn tick(client: &Client) -> Result<()> {
    let nodes = api::list(client, api::NODES).await?;
    for old in api::list(client, api::PODS).await? {
        let node = nodes.iter().find(|node| old["spec"]["nodeName"] == name(node));
        // The Pods of a dead Node stay as they were last reported, even once they are deleted.
        let Some(node) = node.filter(|node| holds(node, "Ready")) else { continue };
        let written = match (has_ended(&old), old["metadata"]["deletionTimestamp"].is_string()) {
            (true, true) => api::delete(client, &old).await,
            (true, false) => Ok(()),
            (false, _) => api::update(client, &old, &Look { pod: &old, node }.next()).await,
        };
        // Mostly a conflict with another writer, which the next tick settles.
        if let Err(error) = written {
            tracing::debug!(%error, pod = name(&old), "the kubelet will try again");
        }
    }
    Ok(())
}

fn has_ended(pod: &Value) -> bool {
    ["Succeeded", "Failed"].contains(&text(&pod["status"]["phase"]))
}

/// One look at one Pod.
struct Look<'a> {
    pod: &'a Value,
    node: &'a Value,
}

impl Look<'_> {
    fn next(&self) -> Value {
        let containers = items(&self.pod["spec"]["containers"]).iter();
        let statuses: Vec<Value> = containers.map(|container| self.next_of(container)).collect();
        let codes: Option<Vec<i64>> =
            statuses.iter().map(|it| it["state"]["terminated"]["exitCode"].as_i64()).collect();
        let phase = match codes {
            None => "Running",
            Some(codes) if codes.iter().all(|code| *code == 0) => "Succeeded",
            Some(_) => "Failed",
        };
        let is_ready = statuses.iter().all(|status| status["ready"] == true);
        let reason = match phase {
            _ if is_ready => "",
            "Succeeded" => "PodCompleted",
            "Failed" => "PodFailed",
            _ => "ContainersNotReady",
        };
        let mut pod = self.pod.clone();
        pod["status"]["phase"] = phase.into();
        pod["status"]["containerStatuses"] = statuses.into();
        if pod["status"]["startTime"].is_null() {
            pod["status"]["startTime"] = timestamp(now()).into();
        }
        set_condition(&mut pod, "Initialized", true, "", "");
        for kind in ["ContainersReady", "Ready"] {
            set_condition(&mut pod, kind, is_ready, reason, "");
        }
        pod
    }

    fn next_of(&self, container: &Value) -> Value {
        let mut known = items(&self.pod["status"]["containerStatuses"]).iter();
        let known = known.find(|status| status["name"] == container["name"]);
        let mut status = known.cloned().unwrap_or_else(|| {
            json!({
                "name": container["name"],
                "image": container["image"],
                "imageID": "",
                "restartCount": 0,
                "state": running(),
            })
        });
        if let Some(started) = time(&status["state"]["running"]["startedAt"]) {
            self.go_on(&mut status, started);
        } else if status["state"]["waiting"].is_object() {
            self.back_off(&mut status);
        }
        let is_running = status["state"]["running"].is_object();
        status["ready"] = is_running.into();
        status["started"] = is_running.into();
        status
    }

    fn go_on(&self, status: &mut Value, started: Seconds) {
        let is_due = now() - started >= self.number(RUN_SECONDS).unwrap_or(1);
        let own_code = self.number(EXIT_CODE).filter(|_| is_due);
        let Some(code) = own_code.or_else(|| self.stop_code()) else { return };
        let usual_reason = if code == 0 { "Completed" } else { "Error" };
        let mut ending = json!({
            "exitCode": code,
            "reason": own_code.and(self.annotation(EXIT_REASON)).unwrap_or(usual_reason),
            "startedAt": timestamp(started),
            "finishedAt": timestamp(now()),
        });
        if let Some(message) = own_code.and(self.annotation(EXIT_MESSAGE)) {
            ending["message"] = message.into();
        }
        let restarts = match text(&self.pod["spec"]["restartPolicy"]) {
            "Never" => false,
            "OnFailure" => code != 0,
            _ => true,
        };
        if restarts && self.end_of_grace().is_none() {
            status["lastState"] = json!({ "terminated": ending });
            status["state"] = json!({ "waiting": { "reason": "CrashLoopBackOff" } });
        } else {
            status["state"] = json!({ "terminated": ending });
        }
    }

    fn back_off(&self, status: &mut Value) {
        let restarts = status["restartCount"].as_i64().unwrap_or(0);
        let exited = time(&status["lastState"]["terminated"]["finishedAt"]).unwrap_or(0);
        if self.end_of_grace().is_some() {
            status["state"] = status["lastState"].clone();
        } else if now() - exited >= (restarts + 1).min(LONGEST_BACK_OFF) {
            status["restartCount"] = (restarts + 1).into();
            status["state"] = running();
        }
    }

    /// How a container of a deleted Pod has ended, if it has.
    fn stop_code(&self) -> Option<i64> {
        let end = self.end_of_grace()?;
        let asked = end - self.pod["metadata"]["deletionGracePeriodSeconds"].as_i64().unwrap_or(0);
        match self.number(STOP_SECONDS).map(|seconds| asked + seconds) {
            Some(stopped) if stopped <= end.min(now()) => Some(TERMINATED),
            _ => (now() >= end).then_some(KILLED),
        }
    }

    fn end_of_grace(&self) -> Option<Seconds> {
        time(&self.pod["metadata"]["deletionTimestamp"])
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        [self.pod, self.node].iter().find_map(|it| it["metadata"]["annotations"][key].as_str())
    }

    fn number(&self, key: &str) -> Option<i64> {
        self.annotation(key)?.parse().ok()
    }
}

fn running() -> Value {
    json!({ "running": { "startedAt": timestamp(now()) } })
}

fn time(value: &Value) -> Option<Seconds> {
    parse_timestamp(value.as_str()?)
}
