//! Reboots and cordons Nodes, each at the version that was checked.

use super::{Guard, Sender, from_policy};
use crate::{
    auth::Actor,
    changes::{
        ChangeError, Result,
        entry::{NodeState, Target},
        plan::{NodesPlan, Plan, refusal_for},
        retry::while_raced,
    },
    cluster::{
        FreshNode, Occupancy,
        objects::{Object, RawNode},
    },
    k8s::Collection,
};
use futures::future::join_all;
use pooldeck_shared::{api::NodeActionAnswer, model::Node, review::maintenance::NodeAction};
use serde_json::Value;
use std::{collections::BTreeSet, sync::Arc};

/// No more than these are in doubt after a crash.
const AT_ONCE: usize = 8;
const SECOND_WRITE_ATTEMPTS: usize = 5;

/// A Node whose status was patched.
struct Patched {
    warnings: Vec<String>,
    /// Why a second write that belongs to it was not made.
    unfinished: Option<String>,
}

impl Sender<'_, '_> {
    pub(super) async fn node_action(&mut self, plan: &Plan, nodes: &NodesPlan) -> NodeActionAnswer {
        let is_unsent = |index: &usize| nodes.targets[*index].state == NodeState::Unsent;
        let chosen: Vec<usize> = (0..nodes.targets.len()).filter(is_unsent).collect();
        let mut warnings = BTreeSet::new();
        for (round, batch) in chosen.chunks(AT_ONCE).enumerate() {
            let remaining = &chosen[round * AT_ONCE..];
            if let Some(why) = self.reason_to_stop(nodes, remaining, round).await {
                for index in remaining {
                    self.targets()[*index].end(NodeState::Failed, &why);
                }
                break;
            }
            for index in batch {
                self.targets()[*index].state = NodeState::Sent;
            }
            self.sending.save_progress(self.engine.clock.now()).await;
            let (actor, guard) = (self.actor, self.guard);
            let write = |index: &usize| {
                let name = &nodes.targets[*index].name;
                while_raced(move || patch(actor, guard, nodes, name))
            };
            for (index, result) in batch.iter().zip(join_all(batch.iter().map(write)).await) {
                warnings.extend(note_result(&mut self.targets()[*index], result));
            }
        }
        let warnings = from_policy(warnings.into_iter().collect());
        NodeActionAnswer { warnings, ..plan.answer(self.targets()) }
    }

    async fn reason_to_stop(
        &self,
        nodes: &NodesPlan,
        remaining: &[usize],
        round: usize,
    ) -> Option<String> {
        if self.engine.halt.is_cancelled() {
            return Some("Pooldeck was stopped before it reached this Node.".into());
        }
        if round == 0 || !nodes.action.reboots() {
            return None;
        }
        // Reboots that the journal cannot know of may have begun since the plan: kubectl's, or
        // those of a replica that shares no working database with this one.
        let everyone = match self.actor.cluster.fresh_nodes().await {
            Ok(everyone) => everyone,
            Err(error) => return Some(format!("The reboots could not be counted again. {error}")),
        };
        let is_remaining = |fresh: &&FreshNode| {
            remaining.iter().any(|index| *fresh.node.name == *nodes.targets[*index].name)
        };
        let to_come = everyone.iter().filter(is_remaining).cloned().collect();
        let to_come = Occupancy::without_pods(to_come, &self.actor.visibility).machines;
        let cluster = everyone.iter().map(|fresh| &*fresh.node);
        nodes.action.check_reboots(&Vec::from_iter(&to_come), cluster).err()
    }

    pub(super) fn targets(&mut self) -> &mut [Target] {
        self.sending.entry.intent.targets()
    }
}

/// Gives the policies' warnings.
fn note_result(target: &mut Target, result: Result<Patched>) -> Vec<String> {
    match result {
        Ok(patched) => {
            (target.state, target.why) = (NodeState::Done, patched.unfinished);
            patched.warnings
        }
        Err(error) => {
            target.fail(&error);
            Vec::new()
        }
    }
}

async fn read(actor: &Actor, name: &str) -> Result<(String, Node)> {
    let raw: RawNode = actor.call(Collection::nodes().get(name)).await?.body;
    Ok((raw.version().into(), raw.slim()))
}

async fn patch(actor: &Actor, guard: Guard<'_>, plan: &NodesPlan, name: &str) -> Result<Patched> {
    let (version, node) = read(actor, name).await?;
    if let Some(refusal) = refusal_for(actor, plan.action, &Arc::new(node)) {
        return Err(ChangeError::Refused(refusal));
    }
    guard.check().await?;
    let mut patch = plan.patch.clone();
    patch["metadata"]["resourceVersion"] = version.into();
    let call = Collection::nodes().strategic_patch_of_status(name, &patch);
    let (patched, warnings) = match actor.call::<RawNode>(call).await {
        Ok(answer) => ((answer.body.version().to_owned(), answer.body.slim()), answer.warnings),
        Err(error) if error.leaves_doubt() => match read(actor, name).await {
            Ok(found) if found.1.conditions.contains(&plan.stamp) => (found, Vec::new()),
            _ => return Err(ChangeError::OutcomeUnknown),
        },
        Err(error) => return Err(error.into()),
    };
    let left = match plan.action {
        NodeAction::Cordon => "It is cordoned for CKS, but the scheduler may not know yet.",
        NodeAction::Uncordon => "It is uncordoned for CKS, but may still be unschedulable.",
        _ => "The reboot was cancelled, but its label may be left.",
    };
    let failure = write_to_node(actor, guard, plan.action, patched).await.err();
    Ok(Patched { warnings, unfinished: failure.map(|error| format!("{left} {error}")) })
}

/// What the second write is depends on the Node, and CKS writes to that in between.
async fn write_to_node(
    actor: &Actor,
    guard: Guard<'_>,
    action: NodeAction,
    mut latest: (String, Node),
) -> Result<()> {
    for _ in 0..SECOND_WRITE_ATTEMPTS {
        let (version, node) = latest;
        if action == NodeAction::CancelReboot && node.holding("PendingPhaseState").is_some() {
            break;
        }
        let task = actor.mandate.as_ref().map(|mandate| mandate.task.as_str());
        let Some(mut patch) = action.second_write(&node, task) else {
            return Ok(());
        };
        patch["metadata"]["resourceVersion"] = version.into();
        match actor.call::<Value>(Collection::nodes().strategic_patch(&node.name, &patch)).await {
            Err(error) if error.is_conflict() => {}
            answer => return Ok(answer.map(drop)?),
        }
        latest = read(actor, &node.name).await?;
        guard.check().await?;
    }
    Err(ChangeError::Refused("The Node changed in between. Look at it again.".into()))
}
