//! Sends one step of a task through the engine, as the task's actor, and notes what came of it.

use super::{
    Post, Tasks,
    operations::{cluster_of, operation_for, reason_of},
};
use crate::{
    auth::{AuthError, Identity},
    changes::{Applied, ChangeError, Outcome, Result, Review, Submission},
    cluster::Cluster,
    database::{StoredTask, Writer},
};
use pooldeck_shared::{
    findings::Level,
    tasks::{Message, Step, Task},
    text::at_most,
    time::Seconds,
};
use std::sync::Arc;

const MOST_SAVES: usize = 5;

impl Tasks {
    /// The task has been stored with this step as asked for. It is sent apart from the round, so a
    /// slow one holds up nothing.
    pub(super) fn spawn_step(self: &Arc<Self>, post: &Post, stored: StoredTask, step: Step) {
        let (tasks, cluster, id) = (self.clone(), post.cluster.clone(), stored.task.id.clone());
        let sending = tokio::spawn(async move {
            let result = tasks.send(&cluster, &stored, &step).await;
            tasks.store_result(&cluster, &stored.task.id, &step, &result).await;
        });
        self.sending.lock().insert(id, sending);
    }

    /// The tasks of which a step is under way. One that has panicked has ended, as in a crash.
    pub fn sending(&self) -> Vec<String> {
        let mut sending = self.sending.lock();
        sending.retain(|_, step| !step.is_finished());
        sending.keys().cloned().collect()
    }

    async fn send(&self, own: &Cluster, stored: &StoredTask, step: &Step) -> Result<Applied> {
        let task = &stored.task;
        let identity = Identity { user: task.actor.clone(), groups: stored.actor_groups.clone() };
        let mut actor = self.access.admit(identity, cluster_of(step).unwrap_or(own.name())).await?;
        actor.mandate = Some(task.mandate());
        let operation = operation_for(&actor, task, step)?;
        if matches!(step, Step::Evict(_))
            && let Review::Eviction { ready, held_back, .. } =
                self.engine.review(&actor, &operation).await?
        {
            // A budget can forbid it all night, and that is no attempt to put in the journal. And
            // the dry runs take time, in which someone may have stopped the task.
            if ready == 0 || !self.is_going(own, &task.id).await {
                return Ok(Applied::Eviction { evicted: 0, held_back });
            }
        }
        let submission = Submission {
            operation,
            confirm: None,
            reviewed: Some(task.ceiling.clone()),
            reason: Some(reason_of(task)),
            origin: format!("task {}", task.id),
            key: None,
        };
        self.engine.apply(actor, submission).await
    }

    async fn is_going(&self, cluster: &Cluster, id: &str) -> bool {
        let stored = self.database.task(&self.database.cluster_id(cluster).await, id).await;
        stored.ok().flatten().is_some_and(|stored| stored.task.state.is_going())
    }

    /// If this cannot be stored, the task finds out from the cluster, as it does after a crash.
    async fn store_result(
        &self,
        cluster: &Cluster,
        id: &str,
        step: &Step,
        result: &Result<Applied>,
    ) {
        let cluster_id = self.database.cluster_id(cluster).await;
        for _ in 0..MOST_SAVES {
            let Ok(Some(mut stored)) = self.database.task(&cluster_id, id).await else { return };
            let before = stored.task.clone();
            note_result(&mut stored.task, step, result, self.clock.now());
            if stored.task == before
                || !matches!(self.database.save_task(&stored, Writer::Anyone).await, Ok(false))
            {
                return;
            }
        }
    }
}

fn note_result(task: &mut Task, step: &Step, result: &Result<Applied>, now: Seconds) {
    match result {
        Ok(Applied::Eviction { evicted, held_back }) => {
            task.note_eviction(*evicted, held_back.clone(), now)
        }
        Ok(Applied::Nodes(answer)) => {
            let refused =
                answer.nodes.iter().filter(|node| node.refusal.is_some() && !node.unknown);
            let names: Vec<String> = refused.clone().map(|node| node.name.clone()).collect();
            let reasons =
                refused.filter_map(|it| Some(format!("{}: {}", it.name, it.refusal.as_ref()?)));
            if !names.is_empty() {
                let why =
                    Message::new("A step could not be taken.").with(at_most(3, reasons).join(" "));
                task.note_refusal(step, Some(&names), why, now);
            }
        }
        Ok(_) => {}
        Err(error) if may_pass(error) => task.note_doubt(step, error.to_string(), now),
        Err(error) => task.note_refusal(step, None, refusal(&task.actor, error), now),
    }
}

fn may_pass(error: &ChangeError) -> bool {
    match error {
        ChangeError::Cluster(cause) | ChangeError::Auth(AuthError::Cluster(cause)) => {
            cause.is_outage() || cause.is_throttled()
        }
        // Another's reboots may have used up the cluster's limit since the round counted them.
        ChangeError::Raced | ChangeError::Refused(_) => true,
        _ => error.outcome() == Outcome::Unknown,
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
