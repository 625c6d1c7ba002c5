//! Works out what an operation would do, from the cluster as it is now. Nothing is written here.

mod chores;
mod cwic;
mod dry_run;
mod file;
mod nodes;
mod pool;
mod withheld;

pub use chores::EvictionPlan;
pub use cwic::CwicPlan;
pub use file::PlannedFile;
pub use nodes::{NodesPlan, refusal_for, without_message};
pub use pool::{ManifestPlan, guarded_patch};

use super::{
    Address, ChangeError, Engine, Operation, Result,
    claims::Claims,
    entry::Target,
    repeat::{EarlierTries, NO_EARLIER_TRIES},
};
use crate::{
    auth::Actor,
    cluster::{Currency, FreshNode, Occupancy},
};
use pooldeck_shared::{
    api,
    api::{CwicAnswer, Edit, NodeActionAnswer},
    model::pool::Pool,
    review::{Impact, ReviewScene},
};
use serde_json::Value;

pub struct Plan {
    pub impact: Impact,
    /// What to type to confirm it.
    pub word: String,
    /// The pools that would refuse it if they were protected.
    pub harmed_pools: Vec<String>,
    /// What stops the write, but not its review.
    pub obstacle: Option<ChangeError>,
    pub step: PlannedWrite,
}

pub enum PlannedWrite {
    Create(ManifestPlan),
    Edit { live: Value, change: ManifestPlan },
    Delete { address: Address, live: Value },
    Nodes(NodesPlan),
    Cwic(CwicPlan),
    Evict(EvictionPlan),
    SetAside { target: Target, aside: bool },
}

/// A plan as it is shown.
#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Review {
    Manifest(Box<api::Plan>),
    Impact(Impact),
    Nodes(NodeActionAnswer),
    Cwic(CwicAnswer),
    Eviction { impact: Impact, ready: usize, held_back: Option<String> },
}

impl Review {
    pub fn into_impact(self) -> Impact {
        match self {
            Self::Manifest(plan) => plan.impact,
            Self::Nodes(answer) => answer.impact,
            Self::Cwic(answer) => answer.impact,
            Self::Impact(impact) | Self::Eviction { impact, .. } => impact,
        }
    }
}

impl Plan {
    fn for_pool(name: &str, impact: Impact, step: PlannedWrite) -> Self {
        let harmed_pools = if impact.harms() { vec![name.into()] } else { Vec::new() };
        Self { impact, word: name.into(), harmed_pools, obstacle: None, step }
    }

    pub(super) fn into_review(self) -> Review {
        match self.step {
            PlannedWrite::Create(change) | PlannedWrite::Edit { change, .. } => {
                Review::Manifest(change.into_review(self.impact).into())
            }
            PlannedWrite::Delete { .. } | PlannedWrite::SetAside { .. } => {
                Review::Impact(self.impact)
            }
            PlannedWrite::Evict(EvictionPlan { ready, held_back, .. }) => {
                Review::Eviction { impact: self.impact, ready: ready.len(), held_back }
            }
            PlannedWrite::Nodes(nodes) => {
                let results = nodes.targets.iter().map(|target| target.result()).collect();
                Review::Nodes(NodeActionAnswer {
                    nodes: results,
                    impact: self.impact,
                    confirm_word: self.word,
                    kubectl: nodes.kubectl,
                    warnings: Vec::new(),
                })
            }
            PlannedWrite::Cwic(cwic) => Review::Cwic(CwicAnswer {
                command: cwic.command_line(),
                impact: self.impact,
                output: None,
                warnings: Vec::new(),
            }),
        }
    }
}

/// Plans for one actor.
pub(super) struct Planner<'a> {
    pub engine: &'a Engine,
    pub actor: &'a Actor,
    /// Nodes that other writes are taking out, though the cluster may not show it yet.
    pub claims: &'a Claims,
    pub earlier: &'a EarlierTries,
    /// For a task's review: Nodes that it will have emptied by the time of this step.
    pub emptied: &'a [String],
    /// No write follows, so the right to write is not needed.
    pub is_review: bool,
}

impl<'a> Planner<'a> {
    pub fn for_review(engine: &'a Engine, actor: &'a Actor, claims: &'a Claims) -> Self {
        Self { engine, actor, claims, earlier: &NO_EARLIER_TRIES, emptied: &[], is_review: true }
    }
}

impl Planner<'_> {
    pub async fn plan(&self, operation: &Operation) -> Result<Plan> {
        match operation {
            Operation::Create { yaml, namespace } => self.create(yaml, namespace.as_deref()).await,
            Operation::Edit { address, uid, base, yaml, applied } => {
                let request = Edit { applied: applied.clone(), ..Edit::new(base, yaml, uid) };
                self.edit(address, request).await
            }
            Operation::Delete { address, uid } => self.delete(address, uid.as_deref()).await,
            Operation::Nodes { action, nodes, message } => {
                self.node_action(*action, nodes, message).await
            }
            Operation::Cwic { address, uid, command } => self.cwic(address, uid, command).await,
            Operation::Evict { nodes } => self.eviction(nodes).await,
            Operation::SetAside { node, aside } => self.setting_aside(node, *aside),
        }
    }

    async fn occupancy(&self, nodes: Vec<FreshNode>) -> Occupancy {
        let currency = if self.is_review { Currency::Recent } else { Currency::Proven };
        let mut occupancy =
            self.actor.cluster.fresh_occupancy(nodes, currency, &self.actor.visibility).await;
        for machine in &mut occupancy.machines {
            if self.emptied.iter().any(|name| machine.node.name == name.as_str()) {
                *machine = machine.clone().emptied();
            }
        }
        occupancy
    }

    /// A census that knows no Node.
    fn blank_scene<'a>(&'a self, pool: &'a Pool) -> ReviewScene<'a> {
        ReviewScene::new(
            pool,
            &self.engine.catalog,
            &self.actor.cluster.prices,
            self.engine.clock.now(),
        )
    }

    /// The census with what lies outside the pool: who shares its reservation, and who made it.
    async fn with_surroundings<'a>(&self, mut scene: ReviewScene<'a>) -> ReviewScene<'a> {
        let (cluster, pool) = (&self.actor.cluster, scene.pool);
        (scene.reserved_elsewhere, scene.is_in_sunk_cluster) =
            tokio::join!(cluster.reserved_elsewhere(pool), cluster.is_in_sunk_cluster(pool));
        scene
    }

    /// The pool's Nodes and Pods as they are now: a watch cannot prove that it is current. They
    /// are read with Pooldeck's credentials, so that work counts though the actor cannot see it.
    async fn fresh_scene<'a>(&'a self, pool: &'a Pool) -> ReviewScene<'a> {
        let cluster = &self.actor.cluster;
        let Ok(nodes) = cluster.fresh_nodes_of(pool).await else {
            return self.with_surroundings(self.blank_scene(pool)).await;
        };
        let occupancy = self.occupancy(nodes).await;
        let scene = self.blank_scene(pool).with_machines(occupancy.machines, occupancy.pods_known);
        self.with_surroundings(scene).await
    }
}
