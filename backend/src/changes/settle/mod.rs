//! Settles what a crash or a lost answer left open, against the cluster.

mod nodes;
mod pool;
mod trace;

pub use trace::{Trace, trace_of_cwic, trace_of_pool};

use super::{
    Address, ChangeError, Engine, Outcome,
    audit::Ending,
    entry::{Entry, Intent, NodeState},
};
use crate::{
    cluster::Cluster,
    database::{DatabaseError, Saved},
    k8s::CallError,
};
use std::collections::BTreeMap;

const SETTLED: &str = "Its answer was lost, or Pooldeck stopped before it came. \
    This was found out from the cluster afterwards.";
const UNTELLABLE: &str = "Its answer was lost, or Pooldeck stopped before it came, \
    and the cluster does not show whether it was made.";

/// Either way the entry stays open, and is tried again.
#[derive(Debug, thiserror::Error)]
pub enum SettleError {
    #[error(transparent)]
    Cluster(#[from] CallError),
    #[error(transparent)]
    Database(#[from] DatabaseError),
}

type Result<T> = std::result::Result<T, SettleError>;

struct Settler<'a> {
    engine: &'a Engine,
    cluster: &'a Cluster,
    cluster_id: String,
}

impl Engine {
    pub(super) async fn settle(&self, cluster: &Cluster) -> Result<()> {
        let _alone = self.queues.wait_in(format!("settle {}", cluster.name())).await;
        let cluster_id = self.database.cluster_id(cluster).await;
        for unlogged in self.database.take_over_from_the_dead(&cluster_id).await? {
            self.log(unlogged.line, Some(unlogged.id)).await;
        }
        let open = self.journal.to_settle(&cluster_id).await?;
        let settler = Settler { engine: self, cluster, cluster_id };
        let mut ids_by_pool: BTreeMap<Address, Vec<String>> = BTreeMap::new();
        // One that cannot be settled must not hold up the rest.
        let mut result = Ok(());
        for entry in open {
            match &entry.intent {
                Intent::Pool(intent) => {
                    ids_by_pool.entry(intent.address.clone()).or_default().push(entry.id);
                }
                Intent::Nodes(_) => result = settler.nodes(entry).await.and(result),
                Intent::Cwic(_) => result = settler.cwic(entry).await.and(result),
                Intent::Chore { .. } => result = settler.chore(entry).await.and(result),
            }
        }
        for (address, ids) in ids_by_pool {
            result = settler.pool(&address, &ids).await.and(result);
        }
        result
    }
}

impl Settler<'_> {
    async fn cwic(&self, mut entry: Entry) -> Result<()> {
        let can_land = entry.can_still_land(self.engine.clock.now());
        let Intent::Cwic(intent) = &mut entry.intent else { return Ok(()) };
        let outcome = match trace_of_cwic(self.cluster, intent).await? {
            Trace::Landed => Outcome::Done,
            _ if can_land => return Ok(()),
            // It may have done part of its work.
            Trace::NotYet | Trace::Never | Trace::Untellable => Outcome::Unknown,
        };
        intent.visible = outcome == Outcome::Done;
        self.close(&mut entry, outcome).await.map(drop)
    }

    async fn chore(&self, mut entry: Entry) -> Result<()> {
        for target in entry.intent.targets().iter_mut().filter(|target| target.is_open()) {
            target.end(NodeState::Untellable, UNTELLABLE);
        }
        self.close(&mut entry, Outcome::Unknown).await.map(drop)
    }

    async fn close(&self, entry: &mut Entry, outcome: Outcome) -> Result<Saved> {
        entry.outcome = Some(outcome);
        self.store(entry, Some(outcome)).await
    }

    /// With an audit line, if `outcome` is given.
    async fn store(&self, entry: &mut Entry, outcome: Option<Outcome>) -> Result<Saved> {
        let engine = self.engine;
        let line = outcome
            .map(|outcome| entry.note.line(engine.clock.now(), &self.ending(entry, outcome)));
        let Some(saved) = engine.journal.update(&self.cluster_id, entry, line.as_deref()).await?
        else {
            return Ok(Saved::Overtaken);
        };
        if let Some(unlogged) = saved.unlogged {
            engine.log(unlogged.line, Some(unlogged.id)).await;
        }
        Ok(Saved::Stored)
    }

    fn ending(&self, entry: &Entry, outcome: Outcome) -> Ending {
        let (error, detail) = match outcome {
            Outcome::Done | Outcome::Unchanged | Outcome::Refused => (None, SETTLED.into()),
            Outcome::Unknown => (Some(ChangeError::OutcomeUnknown), UNTELLABLE.into()),
            Outcome::Failed => {
                (Some(ChangeError::NeverLanded), ChangeError::NeverLanded.to_string())
            }
        };
        let status = (self.engine.status_of)(entry.note.action, error.as_ref());
        Ending { outcome, status, detail: Some(detail) }
    }
}
