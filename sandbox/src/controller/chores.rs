//! What goes on in a cluster beside its pools: CoreWeave's tests of idle Nodes, and events that
//! expire.

use super::world::{World, is_daemon};
use crate::{
    api::{self, name, namespace, text},
    clock::now,
    objects::{self, has_gpus, holds},
};
use anyhow::Result;
use kube::Client;
use pooldeck_shared::{
    cks::{self, label},
    time::{HOUR, MINUTE, Seconds, parse_timestamp},
};
use serde_json::{Value, json};

const VERIFICATION: Seconds = 25 * MINUTE;
/// Kubernetes' default.
const EVENT_LIFETIME: Seconds = HOUR;

#[derive(Default)]
pub struct Chores {
    started: Option<Seconds>,
    last_expiry: Seconds,
}

impl Chores {
    pub async fn run(&mut self, client: &Client, world: &World) -> Result<()> {
        let started = *self.started.get_or_insert_with(now);
        if now() - self.last_expiry >= MINUTE {
            self.last_expiry = now();
            expire_events(client).await?;
        }
        // A cluster without the namespace is not verified, which keeps a test's Nodes empty.
        if !world.has_namespace(cks::VERIFICATION_NAMESPACE) {
            return Ok(());
        }
        let nodes = world.pools.iter().flat_map(|pool| world.nodes_of(pool));
        for (place, node) in nodes.filter(|node| has_gpus(node)).enumerate() {
            // Each Node has its own part of the hour, so that some are always being tested.
            let in_its_hour = (now() - started + place as i64 * 7 * MINUTE) % HOUR;
            verify(client, world, node, in_its_hour < VERIFICATION).await?;
        }
        Ok(())
    }
}

async fn verify(client: &Client, world: &World, node: &Value, is_due: bool) -> Result<()> {
    let is_test = |pod: &&Value| namespace(pod) == cks::VERIFICATION_NAMESPACE;
    let pods = world.pods_on(node);
    let is_idle = pods.iter().all(|pod| is_test(&pod) || (is_daemon(pod) && !holds_gpus(pod)));
    let takes_pods = holds(node, "Ready") && node["spec"]["unschedulable"] != true;
    match (pods.iter().find(is_test), is_due && is_idle && takes_pods) {
        (Some(test), false) => api::delete(client, test).await,
        (None, true) => {
            let gpus = json!({ cks::GPU: node["status"]["allocatable"][cks::GPU] });
            let run = format!("Job/hpc-verification-{}", name(node));
            let mut test = objects::pod(cks::VERIFICATION_NAMESPACE, &run, name(node), gpus);
            test["metadata"]["labels"][label::INTERRUPTIBLE] = "true".into();
            test["spec"]["tolerations"] = json!([{ "operator": "Exists" }]);
            api::create(client, &test).await.map(drop)
        }
        _ => Ok(()),
    }
}

fn holds_gpus(pod: &Value) -> bool {
    !pod["spec"]["containers"][0]["resources"]["requests"][cks::GPU].is_null()
}

async fn expire_events(client: &Client) -> Result<()> {
    for event in api::list(client, api::EVENTS).await? {
        let at = parse_timestamp(text(&event["lastTimestamp"]));
        let made = parse_timestamp(text(&event["metadata"]["creationTimestamp"]));
        if at.max(made).is_some_and(|at| now() - at > EVENT_LIFETIME) {
            api::delete(client, &event).await?;
        }
    }
    Ok(())
}
