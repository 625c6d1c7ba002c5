//! Tasks whose rows cannot be read. Nothing carries one on, and its cordons and claims stay.

use super::{Post, Result, Tasks};
use crate::{auth::Actor, cluster::Cluster};
use pooldeck_shared::{
    api::{Notice, TaskAnswer, TaskDecision},
    model::Ability,
    tasks::TaskState,
};

pub(super) fn explanation(id: &str) -> String {
    format!(
        "The task {id} is stored in a form that this Pooldeck cannot read, so it takes no step \
         here, and any Nodes that it cordoned stay so. If a newer Pooldeck stored it, upgrade this \
         one. Otherwise cancel it with POST /api/v1/clusters/CLUSTER/tasks/{id}/cancel, and \
         uncordon its Nodes."
    )
}

impl Post {
    /// Logs each once.
    pub(super) fn note_unreadable(&self, ids: Vec<String>) {
        let mut known = self.unreadable.lock();
        for id in ids.iter().filter(|id| !known.contains(id)) {
            tracing::warn!(cluster = self.cluster.name(), "{}", explanation(id));
        }
        *known = ids;
    }
}

impl Tasks {
    /// The ids of those that are open. It never waits for the database.
    pub fn unreadable(&self, cluster: &Cluster) -> Vec<String> {
        self.post_of(cluster.name()).map(|post| post.unreadable.lock().clone()).unwrap_or_default()
    }

    pub fn notices(&self, cluster: &Cluster) -> Vec<Notice> {
        let notice = |id: &String| Notice::new("A task cannot be read", explanation(id));
        self.unreadable(cluster).iter().map(notice).collect()
    }

    /// `None` unless it is such a task, and is to be cancelled without an undo.
    pub(super) async fn cancel_unreadable(
        &self,
        actor: &Actor,
        id: &str,
        decision: &TaskDecision,
    ) -> Result<Option<TaskAnswer>> {
        actor.require(Ability::TendNodes)?;
        let cluster_id = self.database.cluster_id(&actor.cluster).await;
        let is_unreadable = self.database.is_task_unreadable(&cluster_id, id).await;
        if !is_unreadable.map_err(self.failure())? || decision.undo {
            return Ok(None);
        }
        // Nobody knows which Nodes it has, so it takes the right to all of them.
        actor.require_on(Ability::TendNodes, None, "")?;
        let mut answer = TaskAnswer { id: Some(id.into()), ..TaskAnswer::default() };
        if !decision.dry_run {
            self.database.end_unreadable_task(id).await.map_err(self.failure())?;
            let (cluster, user) = (actor.cluster.name(), &actor.identity.user);
            tracing::warn!(cluster, user, id, "cancelled a task that cannot be read");
            self.refresh(cluster).await;
            answer.state = Some(TaskState::Cancelled);
        }
        Ok(Some(answer))
    }
}
