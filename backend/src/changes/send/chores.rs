//! Evicts Pods, and sets Nodes aside.

use super::{Applied, Sender};
use crate::{
    changes::{ChangeError, Result, entry::NodeState, plan::EvictionPlan},
    k8s::{CallError, Collection, Mode},
};
use pooldeck_shared::{api::SetAside, model::SET_ASIDE_LABEL};
use serde_json::{Value, json};

fn failure(error: CallError) -> ChangeError {
    if error.leaves_doubt() { ChangeError::OutcomeUnknown } else { error.into() }
}

impl Sender<'_, '_> {
    /// One Pod after the other, since each may use up its budget.
    pub(super) async fn evict(&mut self, plan: &EvictionPlan) -> Result<Applied> {
        let (mut evicted, mut held_back) = (0, plan.held_back.clone());
        for pod in plan.ready.iter().take_while(|_| !self.engine.halt.is_cancelled()) {
            match self.actor.call::<Value>(EvictionPlan::call(pod, Mode::Write)).await {
                Ok(_) => {
                    evicted += 1;
                    let node = pod.tenant.pod.node.as_deref();
                    let targets = self.sending.entry.intent.targets().iter_mut();
                    targets
                        .filter(|it| Some(&*it.name) == node)
                        .for_each(|it| it.state = NodeState::Done);
                }
                Err(error) => {
                    held_back =
                        held_back.or(EvictionPlan::why_held_back(pod, error).map_err(failure)?);
                }
            }
        }
        Ok(Applied::Eviction { evicted, held_back })
    }

    pub(super) async fn set_aside(&mut self, node: &str, aside: bool) -> Result<Applied> {
        let patch =
            json!({ "metadata": { "labels": { SET_ASIDE_LABEL: aside.then_some("true") } } });
        let call = Collection::nodes().strategic_patch(node, &patch);
        self.actor.call::<Value>(call).await.map_err(failure)?;
        self.sending.entry.intent.targets()[0].state = NodeState::Done;
        Ok(Applied::SetAside(SetAside { aside, dry_run: false }))
    }
}
