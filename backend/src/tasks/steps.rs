//! Sends one step of a task through the engine, as the task's actor, and notes what came of it.

use super::{
    Post, Tasks,
    operations::{operation_for, reason_of},
};
use crate::{
    auth::Identity,
    changes::{Applied, ChangeError, Outcome, Result, Review, Submission},
    cluster::Cluster,
    database::{Fence, StoredTask, Writer},
};
use pooldeck_shared::{
    api::{NodeResult, Obstacle},
    findings::Level,
    review::Code,
    tasks::{Goal, Message, Step, Task},
    text::at_most,
    time::Seconds,
};
use std::sync::Arc;

const MOST_SAVES: usize = 5;

enum Sent {
    Applied(Box<Applied>),
    /// An eviction was not, because these Pods have come since the task began to evict.
    Newcomers(Vec<String>),
}

impl Tasks {
    /// The task has been stored with this step as asked for. It is sent apart from the round, so a
    /// slow one holds up nothing.
    pub(super) fn spawn_step(
        self: &Arc<Self>,
        post: &Post,
        stored: StoredTask,
        step: Step,
        fence: Fence,
    ) {
        let (tasks, cluster, id) = (self.clone(), post.cluster.clone(), stored.task.id.clone());
        let sending = tokio::spawn(async move {
            let result = tasks.send(&cluster, stored, &step, &fence).await;
            tasks.store_result(&fence, &step, &result).await;
        });
        self.sending.lock().insert(id, sending);
    }

    /// The tasks of which a step is under way. One that has panicked has ended, as in a crash.
    pub fn sending(&self) -> Vec<String> {
        let mut sending = self.sending.lock();
        sending.retain(|_, step| !step.is_finished());
        sending.keys().cloned().collect()
    }

    async fn send(
        &self,
        own: &Cluster,
        stored: StoredTask,
        step: &Step,
        fence: &Fence,
    ) -> Result<Sent> {
        let StoredTask { task, actor_groups: groups, .. } = stored;
        let identity = Identity::new(&task.actor, groups);
        let mut actor = self.access.admit(identity, step.cluster().unwrap_or(own.name())).await?;
        actor.mandate = Some(task.mandate());
        let operation = operation_for(&actor, &task, step)?;
        if matches!(step, Step::Evict { .. })
            && let Review::Eviction { is_ready, newcomers, untried, .. } =
                self.engine.review(&actor, &operation).await?
        {
            if untried.found.is_empty() && !newcomers.is_empty() {
                return Ok(Sent::Newcomers(newcomers));
            }
            // A budget can forbid it all night, and that is no attempt to put in the journal.
            if !is_ready {
                return Ok(Sent::Applied(Applied::Eviction(untried).into()));
            }
        }
        let submission = Submission {
            operation,
            confirm: None,
            reviewed: Some(task.ceiling.clone()),
            reason: Some(reason_of(&task)),
            origin: format!("task {}", task.id),
            key: None,
            fence: Some(fence.clone()),
        };
        Ok(Sent::Applied(self.engine.apply(actor, submission).await?.into()))
    }

    /// If this cannot be stored, the task finds out from the cluster, as it does after a crash.
    async fn store_result(&self, fence: &Fence, step: &Step, result: &Result<Sent>) {
        let Fence { leadership, task: Some(id), .. } = fence else { return };
        for _ in 0..MOST_SAVES {
            let Ok(Some(mut stored)) = self.database.task(&leadership.cluster, id).await else {
                return;
            };
            let before = stored.task.clone();
            note_result(&mut stored.task, step, result, self.clock.now());
            if stored.task == before
                || !matches!(
                    self.database.save_task(&stored, Writer::Leader(leadership)).await,
                    Ok(false)
                )
            {
                return;
            }
        }
    }
}

fn note_result(task: &mut Task, step: &Step, result: &Result<Sent>, now: Seconds) {
    match result {
        Ok(Sent::Newcomers(pods)) => {
            let text = "New Pods have started where it evicted others, so it evicts no more. They tolerate what \
                keeps others off, or name their Node. Change or stop their workload, and resume it.";
            task.pause(Message::new(text).with(at_most(3, pods.clone()).join(", ")), now);
        }
        Ok(Sent::Applied(applied)) => match &**applied {
            Applied::Eviction(result) => task.note_eviction(result.clone(), now),
            Applied::Nodes(answer) => note_nodes(task, step, &answer.nodes, now),
            _ => task.note_taken(),
        },
        Err(error) if error.outcome() == Outcome::Unknown => {
            task.note_doubt(step, error.to_string(), now)
        }
        Err(error) if error.may_pass() => task.note_setback(step, None, error.to_string(), now),
        // A rollout takes a Node only where its rack has room, so the engine counts what the cluster
        // does not show: a write that may still land.
        Err(ChangeError::Unconfirmed { impact, .. })
            if matches!(task.goal(), Goal::Rollout(_))
                && impact.effects.iter().any(|effect| effect.code == Code::Rack) =>
        {
            let why = "Another Node of the same rack may be about to go out.";
            task.note_setback(step, None, why.into(), now);
        }
        Err(error) => task.note_refusal(step, None, refusal(&task.actor, error), now),
    }
}

/// For a Node that is in doubt or half done, the cluster shows what came of it.
fn note_nodes(task: &mut Task, step: &Step, results: &[NodeResult], now: Seconds) {
    let those = |wanted: fn(&NodeResult) -> bool| {
        let failed = results.iter().filter(|it| wanted(it));
        let reasons =
            failed.clone().filter_map(|it| Some(format!("{}: {}", it.name, it.refusal.as_ref()?)));
        let names = Vec::from_iter(failed.map(|it| it.name.clone()));
        (!names.is_empty()).then(|| (names, at_most(3, reasons).join(" ")))
    };
    match those(|node| node.obstacle == Some(Obstacle::Passing)) {
        Some((names, why)) => task.note_setback(step, Some(&names), why, now),
        None => task.note_taken(),
    }
    if let Some((names, why)) = those(|node| node.obstacle == Some(Obstacle::Lasting)) {
        task.note_refusal(
            step,
            Some(&names),
            Message::new("A step could not be taken.").with(why),
            now,
        );
    }
}

fn refusal(actor: &str, error: &ChangeError) -> Message {
    let is_forbidden = matches!(error, ChangeError::Cluster(cause) if cause.code() == Some(403));
    match error {
        ChangeError::Unconfirmed { impact, .. } => {
            let harms = impact.effects.iter().filter(|effect| effect.level != Level::Info);
            let lines = harms.map(|effect| format!("{}. {}", effect.title, effect.runs.join(", ")));
            Message::new(
                "Its next step would do more harm than was reviewed. Review it again to go on.",
            )
            .with(at_most(3, lines).join(" "))
        }
        _ if is_forbidden || matches!(error, ChangeError::Auth(_)) => {
            Message::new(format!("It acts as {actor}, who may not take its next step."))
                .with(error.to_string())
        }
        _ => Message::new("A step could not be taken.").with(error.to_string()),
    }
}
