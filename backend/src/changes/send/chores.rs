//! Evicts Pods, and marks Nodes.

use super::{Applied, Guard, Sender};
use crate::{
    auth::Actor,
    changes::{
        ChangeError, Result,
        entry::NodeState,
        plan::{EvictionPlan, Plan},
        retry::while_raced,
    },
    cluster::objects::{Object, RawNode},
    k8s::{CallError, Collection, Mode},
};
use futures::future::join_all;
use pooldeck_shared::{
    api::{NodeActionAnswer, SetAside},
    model::SET_ASIDE_LABEL,
    review::maintenance::Mark,
    time::Seconds,
};
use serde::Deserialize;
use serde_json::{Value, json};

/// Nodes that are opened together are opened within moments of each other.
const MARKS_AT_ONCE: usize = 32;

fn failure(error: CallError) -> ChangeError {
    if error.leaves_doubt() { ChangeError::OutcomeUnknown } else { error.into() }
}

impl Sender<'_, '_> {
    /// One Pod after the other, since each may use up its budget.
    pub(super) async fn evict(&mut self, plan: &EvictionPlan) -> Result<Applied> {
        let (mut result, engine) = (plan.untried.clone(), self.engine);
        for pod in plan.ready.iter().take_while(|_| !engine.halt.is_cancelled()) {
            let answer = match self.guard.check().await {
                Ok(()) => self.actor.call::<Value>(EvictionPlan::call(pod, Mode::Write)).await,
                Err(_) if result.evicted > 0 => break,
                Err(error) => return Err(error),
            };
            match answer {
                Ok(_) => {
                    result.evicted += 1;
                    let node = pod.tenant.pod.node.as_deref();
                    let targets = self.targets().iter_mut().filter(|it| Some(&*it.name) == node);
                    targets.for_each(|it| it.state = NodeState::Done);
                }
                Err(error) => {
                    result.holdup =
                        result.holdup.or(EvictionPlan::holdup(pod, error).map_err(failure)?);
                }
            }
        }
        Ok(Applied::Eviction(result))
    }

    /// It fails as a whole only if no Node was marked.
    pub(super) async fn mark(&mut self, plan: &Plan, mark: &Mark) -> Result<NodeActionAnswer> {
        let (actor, guard, now, mut first_error) =
            (self.actor, self.guard, self.engine.clock.now(), None);
        let mut chosen =
            Vec::from_iter(self.targets().iter_mut().filter(|it| it.state == NodeState::Unsent));
        for batch in chosen.chunks_mut(MARKS_AT_ONCE) {
            let writes = batch
                .iter()
                .map(|it| while_raced(|| write_mark(actor, guard, mark, &it.name, now)));
            let results = join_all(writes).await;
            for (target, result) in batch.iter_mut().zip(results) {
                match &result {
                    Ok(()) => target.state = NodeState::Done,
                    Err(error) => target.fail(error),
                }
                first_error = first_error.or(result.err());
            }
        }
        let targets = self.targets();
        let is_all_lost =
            targets.iter().all(|it| !matches!(it.state, NodeState::Done | NodeState::Sent));
        let is_in_doubt = targets.iter().all(|it| it.state == NodeState::Sent);
        let refusal = || Some(ChangeError::Refused(targets.first()?.why.clone()?));
        match first_error.or_else(refusal).filter(|_| is_all_lost || is_in_doubt) {
            Some(error) => Err(error),
            None => Ok(plan.answer(targets)),
        }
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

/// Each write is of the version that was checked.
async fn write_mark(
    actor: &Actor,
    guard: Guard<'_>,
    mark: &Mark,
    name: &str,
    now: Seconds,
) -> Result<()> {
    let mut object: Value = actor.call(Collection::nodes().get(name)).await?.body;
    let node = RawNode::deserialize(&object).map_err(CallError::NotJson)?.slim();
    if let Some(refusal) = mark.refusal(&node, actor.mandate.as_ref()) {
        return Err(ChangeError::Refused(refusal.into()));
    }
    guard.check().await?;
    let at_version = |mut patch: Value, object: &Value| {
        patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
        patch
    };
    let patch = at_version(mark.patch(&object["spec"]), &object);
    object =
        actor.call(Collection::nodes().strategic_patch(name, &patch)).await.map_err(failure)?.body;
    if let Some(patch) = mark.status_patch(now) {
        let call = Collection::nodes().strategic_patch_of_status(name, &at_version(patch, &object));
        actor.call::<Value>(call).await.map_err(failure)?;
    }
    Ok(())
}
