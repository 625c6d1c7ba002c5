//! Sends what the gate has cleared. Nothing is ever sent twice: when an answer is lost, the cluster
//! is asked what happened.

mod chores;
mod cwic;
mod nodes;
mod pool;

use super::{ChangeError, Engine, Result, gate::Cleared, journal::Sending, plan::PlannedWrite};
use crate::{auth::Actor, database::Fence};
use pooldeck_shared::{
    api::{CwicAnswer, Deleted, NodeActionAnswer, SetAside, Written},
    tasks::Evicted,
};

pub use pool::unchanged;

/// What came of an operation.
#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Applied {
    Manifest(Written),
    Deletion(Deleted),
    Nodes(NodeActionAnswer),
    Cwic(CwicAnswer),
    Eviction(Evicted),
    SetAside(SetAside),
}

impl Applied {
    pub(super) fn warn(&mut self, warning: Option<String>) {
        match self {
            Self::Manifest(answer) => answer.warnings.extend(warning),
            Self::Deletion(answer) => answer.warnings.extend(warning),
            Self::Nodes(answer) => answer.warnings.extend(warning),
            Self::Cwic(answer) => answer.warnings.extend(warning),
            // The cluster's notices say the same.
            Self::Eviction(_) | Self::SetAside(_) => {}
        }
    }
}

struct Sender<'a, 'journal> {
    engine: &'a Engine,
    actor: &'a Actor,
    guard: Guard<'a>,
    sending: &'a mut Sending<'journal>,
}

#[derive(Clone, Copy)]
struct Guard<'a> {
    engine: &'a Engine,
    fence: Option<&'a Fence>,
}

impl Guard<'_> {
    /// A process can be frozen for any time, so this comes last before each write of a task's step.
    async fn check(self) -> Result<()> {
        let Some(fence) = self.fence else { return Ok(()) };
        let is_current = self.engine.database.is_current(fence).await.unwrap_or(false);
        if is_current && self.engine.clock.now() <= fence.deadline {
            return Ok(());
        }
        let why =
            "The step was not sent: it is too old, or its task has stopped or has another leader.";
        Err(ChangeError::Refused(why.into()))
    }
}

pub async fn send(
    engine: &Engine,
    actor: &Actor,
    cleared: Cleared,
    fence: Option<&Fence>,
    sending: &mut Sending<'_>,
) -> Result<Applied> {
    let plan = cleared.plan();
    let mut sender = Sender { engine, actor, guard: Guard { engine, fence }, sending };
    Ok(match &plan.write {
        PlannedWrite::Create(change) => Applied::Manifest(sender.create(change).await?),
        PlannedWrite::Edit { live, change } => {
            sender.guard.check().await?;
            Applied::Manifest(sender.edit(live, change).await?)
        }
        PlannedWrite::Delete { address, live } => {
            Applied::Deletion(sender.delete(address, live).await?)
        }
        PlannedWrite::Nodes(nodes) => Applied::Nodes(sender.node_action(plan, nodes).await),
        PlannedWrite::Cwic(cwic) => Applied::Cwic(sender.cwic(plan, cwic).await?),
        PlannedWrite::Evict(eviction) => sender.evict(eviction).await?,
        PlannedWrite::Mark { mark, .. } => Applied::Nodes(sender.mark(plan, mark).await?),
        PlannedWrite::SetAside { target, aside } => sender.set_aside(&target.name, *aside).await?,
    })
}

/// A policy's warning about the write itself, which a script sees in no review.
fn from_policy(warnings: Vec<String>) -> Vec<String> {
    warnings.iter().map(|warning| format!("The cluster warns: {warning}")).collect()
}
