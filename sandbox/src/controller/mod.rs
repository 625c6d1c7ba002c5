//! Acts as CKS's documents say that it does, with most minutes shrunk to seconds. It also plays
//! the Cluster Autoscaler, and Kubernetes' DaemonSet and taint controllers.
//!
//! Its rules are written apart from the console's review, so that each checks the other. Where the
//! documents are silent, it does what ends more work.

mod autoscaler;
mod chores;
mod configuration;
mod evictions;
mod growth;
mod node;
mod pool;
mod scale_down;
mod slurm;
mod supply;
mod triage;
mod world;

use crate::{
    api::{name, uid},
    clock,
};
use anyhow::Result;
use kube::Client;
use pooldeck_shared::{
    model::{Catalog, Pool},
    time::Seconds,
};
use serde_json::Value;
use std::{collections::HashMap, time::Duration};
use world::World;

const TICK: Duration = Duration::from_millis(400);
/// A pool with this annotation is left alone, so that a test can write its status.
const PAUSED: &str = "sandbox.pooldeck.dev/paused";

/// Reasons and messages.
type Events = Vec<(&'static str, String)>;

pub struct Controller {
    /// A kubelet and Kubernetes' own controllers end the Pods that it otherwise would.
    pub leaves_pods: bool,
    client: Client,
    catalog: Catalog,
    /// By the pool's uid.
    memories: HashMap<String, Memory>,
    random: fastrand::Rng,
    chores: chores::Chores,
    world: Option<World>,
}

/// What the controller keeps about one pool between ticks.
#[derive(Default)]
struct Memory {
    /// When each booting Node will be ready, in milliseconds.
    booting: Vec<i64>,
    /// The target when last seen.
    target: Option<i64>,
    /// The spec that last reached the Nodes.
    applied: Value,
    /// Since when each Node has been one that the autoscaler can do without.
    unneeded_since: HashMap<String, Seconds>,
    /// Since when each Pod, by uid, has been under a taint that it tolerates for a while.
    tainted_since: HashMap<String, Seconds>,
}

/// One tick's work on one pool.
struct Turn<'a> {
    leaves_pods: bool,
    client: &'a Client,
    catalog: &'a Catalog,
    random: &'a mut fastrand::Rng,
    memory: &'a mut Memory,
    /// How many Nodes are booting for each of the other pools, by uid.
    booting_elsewhere: HashMap<String, i64>,
    world: &'a World,
    /// The pool as it was read.
    pool: Pool,
    /// The pool as it will be written.
    object: Value,
    nodes: &'a [Value],
    events: Events,
}

impl Controller {
    pub fn new(client: Client) -> Self {
        Self {
            leaves_pods: false,
            client,
            catalog: Catalog::default(),
            memories: HashMap::new(),
            random: fastrand::Rng::with_seed(7665),
            chores: chores::Chores::default(),
            world: None,
        }
    }

    pub async fn run(mut self) {
        loop {
            tokio::time::sleep(TICK).await;
            if let Err(error) = self.tick().await {
                tracing::debug!(%error, "the sandbox could not read the cluster");
            }
        }
    }

    /// One step at a time of the caller's choosing. A Node boots within 4 seconds, and the
    /// autoscaler waits its full 10 minutes.
    pub async fn tick_at(&mut self, now: Seconds) -> Result<()> {
        clock::stopped_at(now, self.tick()).await
    }

    pub async fn tick(&mut self) -> Result<()> {
        let world = World::read(&self.client, self.world.take()).await?;
        self.memories.retain(|known, _| world.pools.iter().any(|pool| uid(pool) == known));
        for pool in &world.pools {
            if !pool["metadata"]["annotations"][PAUSED].is_null() {
                continue;
            }
            // Mostly a conflict with another writer, which the next tick settles.
            if let Err(error) = self.turn(pool, &world).reconcile(pool).await {
                tracing::debug!(%error, pool = name(pool), "the sandbox will try again");
            }
        }
        if let Err(error) = self.chores.run(&self.client, &world).await {
            tracing::debug!(%error, "the sandbox will try its chores again");
        }
        self.world = Some(world);
        Ok(())
    }

    fn turn<'a>(&'a mut self, pool: &Value, world: &'a World) -> Turn<'a> {
        let booting_elsewhere = self
            .memories
            .iter()
            .filter(|(other, _)| *other != uid(pool))
            .map(|(other, memory)| (other.clone(), memory.booting.len() as i64))
            .collect();
        Turn {
            leaves_pods: self.leaves_pods,
            client: &self.client,
            catalog: &self.catalog,
            random: &mut self.random,
            memory: self.memories.entry(uid(pool).into()).or_default(),
            booting_elsewhere,
            world,
            pool: Pool::of(pool),
            object: pool.clone(),
            nodes: world.nodes_of(pool),
            events: Events::new(),
        }
    }
}
