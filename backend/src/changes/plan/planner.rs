//! What every kind of plan reads.

use super::planned::Plan;
use crate::{
    auth::Actor,
    changes::{Engine, Operation, Result, claims::Claims, entry::Entry},
    cluster::{Currency, FreshNode, Occupancy},
};
use pooldeck_shared::model::PriceList;
use pooldeck_shared::{api::Edit, model::Pool, review::ReviewScene};
use std::sync::Arc;

/// Plans for one actor.
pub struct Planner<'a> {
    pub engine: &'a Engine,
    pub actor: &'a Actor,
    /// The cluster's, as they were when the plan began.
    pub prices: Arc<PriceList>,
    /// Nodes that other writes are taking out, though the cluster may not show it yet.
    pub claims: &'a Claims,
    /// The earlier tries of the same request.
    pub earlier: &'a [Entry],
    /// For a task's review: Nodes that it will have emptied by the time of this step.
    pub emptied: &'a [String],
    /// No write follows, so the right to write is not needed.
    pub is_review: bool,
}

impl<'a> Planner<'a> {
    pub fn for_review(engine: &'a Engine, actor: &'a Actor, claims: &'a Claims) -> Self {
        Self {
            engine,
            actor,
            prices: actor.cluster.prices(),
            claims,
            earlier: &[],
            emptied: &[],
            is_review: true,
        }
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
            Operation::Evict { nodes, only, uids, by_hold } => {
                self.eviction(nodes, only.as_deref(), uids.as_deref(), *by_hold).await
            }
            Operation::Mark { mark, nodes } => self.marking(mark, nodes).await,
            Operation::SetAside { node, aside } => self.setting_aside(node, *aside),
        }
    }

    fn currency(&self) -> Currency {
        if self.is_review { Currency::Recent } else { Currency::Proven }
    }

    pub(super) async fn occupancy(&self, nodes: Vec<FreshNode>) -> Occupancy {
        let Actor { cluster, visibility, .. } = self.actor;
        let mut occupancy = cluster.fresh_occupancy(nodes, self.currency(), visibility).await;
        for machine in &mut occupancy.machines {
            if self.emptied.iter().any(|name| machine.node.name == name.as_str()) {
                *machine = machine.clone().emptied();
            }
        }
        occupancy
    }

    /// A scene that knows no Node.
    pub(super) fn blank_scene<'a>(&'a self, pool: &'a Pool) -> ReviewScene<'a> {
        ReviewScene::new(pool, &self.engine.catalog, &self.prices, self.engine.clock.now())
    }

    /// The scene with what lies outside the pool: who shares its reservation, and who made it.
    pub(super) async fn with_surroundings<'a>(
        &self,
        mut scene: ReviewScene<'a>,
    ) -> ReviewScene<'a> {
        let (cluster, pool) = (&self.actor.cluster, scene.pool);
        (scene.reserved_elsewhere, scene.is_in_sunk_cluster) =
            tokio::join!(cluster.reserved_elsewhere(pool), cluster.is_in_sunk_cluster(pool));
        scene
    }

    /// The pool's Nodes and Pods as they are now: a watch cannot prove that it is current. They
    /// are read with Pooldeck's credentials, so that work counts though the actor cannot see it.
    pub(super) async fn fresh_scene<'a>(&'a self, pool: &'a Pool) -> ReviewScene<'a> {
        let cluster = &self.actor.cluster;
        let Ok(nodes) = cluster.fresh_nodes_of(pool, self.currency()).await else {
            return self.with_surroundings(self.blank_scene(pool)).await;
        };
        let occupancy = self.occupancy(nodes).await;
        let scene = self.blank_scene(pool).with_machines(occupancy.machines, occupancy.pods_known);
        self.with_surroundings(scene).await
    }
}
