//! Tasks and donors, as one user may see them.

use super::{
    Result, TaskError, Tasks, refused, runner::LONGEST_UNTENDED, unreadable, views::Views,
};
use crate::{auth::Actor, cluster::Cluster, database::StoredTask};
use pooldeck_shared::{
    tasks::{Donor, Goal, Message, Offer, Task, TaskDetail, TaskRow, donors_for},
    time::span,
};
use std::{cmp::Reverse, sync::Arc};

fn sees_pool(actor: &Actor, key: &str) -> bool {
    let (name, namespace) = key.split_once('/').map_or((key, None), |(a, b)| (a, Some(b)));
    actor.visibility.pools.includes(namespace, name)
}

fn sees(actor: &Actor, task: &Task) -> bool {
    let sees_its_nodes = actor.visibility.nodes || matches!(task.goal(), Goal::Move(_));
    sees_its_nodes && task.pools.iter().all(|key| sees_pool(actor, key))
}

impl Tasks {
    /// Reads the cluster's open tasks again. If that fails, the last reading stays.
    pub(super) async fn refresh(&self, cluster: &str) -> Option<Arc<Vec<StoredTask>>> {
        let post = self.post_of(cluster)?;
        let cluster_id = self.database.cluster_id(&post.cluster).await;
        let found = self.database.find_open_tasks(&cluster_id).await.ok()?;
        post.note_unreadable(found.unreadable);
        let open = Arc::new(found.readable);
        *post.open.lock() = open.clone();
        Some(open)
    }

    /// Oldest first. It never waits for the database.
    pub fn open_tasks(&self, cluster: &Cluster) -> Vec<Task> {
        let open = self.post_of(cluster.name()).map(|post| post.open.lock().clone());
        open.unwrap_or_default().iter().map(|stored| self.as_it_stands(stored)).collect()
    }

    /// What is stored says "running" when nobody can store anything else.
    fn as_it_stands(&self, stored: &StoredTask) -> Task {
        let (mut task, now) = (stored.task.clone(), self.clock.now());
        let why = match self.database.trouble() {
            _ if !task.state.is_going() => return task,
            Some(trouble) => Message::new("It takes no step without the database.").with(trouble),
            None if now - stored.tended > LONGEST_UNTENDED => Message::new(format!(
                "No Pooldeck has looked after it for over {}.",
                span(LONGEST_UNTENDED)
            )),
            None => return task,
        };
        task.pause(why, now);
        task
    }

    /// `None` if the user may not see it at all.
    async fn shown(&self, actor: &Actor, task: Task) -> Option<(Task, Views)> {
        if !sees(actor, &task) {
            return None;
        }
        let actors = self.actors(actor, task.other_clusters()).await.ok().filter(|actors| {
            let sees_all =
                |actor: &Actor, key| sees_pool(actor, key) && !actor.visibility.hides_pods();
            !actor.visibility.hides_pods()
                && task.resized_pools().all(|(at, key)| sees_all(actors.at(at), key))
        });
        Some(match actors {
            Some(actors) => (task, self.views_of(&actors)),
            None => (task.withheld(), self.own_view(actor)),
        })
    }

    async fn rows(&self, actor: &Actor, tasks: Vec<Task>) -> Vec<TaskRow> {
        let mut rows = Vec::new();
        for task in tasks {
            rows.extend(self.shown(actor, task).await.map(|(task, _)| task.row()));
        }
        rows
    }

    pub async fn open_rows(&self, actor: &Actor) -> Vec<TaskRow> {
        self.rows(actor, self.open_tasks(&actor.cluster)).await
    }

    /// Newest first.
    pub async fn list(&self, actor: &Actor) -> Result<Vec<TaskRow>> {
        let cluster_id = self.database.cluster_id(&actor.cluster).await;
        let mut all = self.database.open_tasks(&cluster_id).await.map_err(self.failure())?;
        let ended = self.database.latest_ended_tasks(&cluster_id).await.map_err(self.failure())?;
        // One can end between the two readings.
        all.retain(|open| ended.iter().all(|it| it.task.id != open.task.id));
        all.extend(ended);
        all.sort_by_key(|stored| Reverse(stored.task.started));
        Ok(self.rows(actor, all.iter().map(|stored| self.as_it_stands(stored)).collect()).await)
    }

    pub(super) async fn visible_task(&self, actor: &Actor, id: &str) -> Result<StoredTask> {
        let cluster_id = self.database.cluster_id(&actor.cluster).await;
        let stored = self.database.task(&cluster_id, id).await.map_err(self.failure())?;
        if stored.is_none()
            && self.database.is_task_unreadable(&cluster_id, id).await.map_err(self.failure())?
        {
            return Err(refused(unreadable::explanation(id)));
        }
        stored.filter(|it| sees(actor, &it.task)).ok_or_else(|| TaskError::NotFound(id.into()))
    }

    pub async fn detail(&self, actor: &Actor, id: &str) -> Result<TaskDetail> {
        let task = match self.visible_task(actor, id).await {
            Ok(stored) => self.as_it_stands(&stored),
            Err(error @ TaskError::Database { .. }) => {
                self.open_tasks(&actor.cluster).into_iter().find(|it| it.id == id).ok_or(error)?
            }
            Err(error) => return Err(error),
        };
        let shown = self.shown(actor, task).await;
        let (task, views) = shown.ok_or_else(|| TaskError::NotFound(id.into()))?;
        Ok(task.detail(&views.facts()))
    }

    /// In every cluster to which the user has access.
    pub async fn donors(&self, actor: &Actor, pool: &str) -> Result<Vec<Donor>> {
        let own = self.own_view(actor);
        let receiver = own.facts().pool_named(None, pool).map_err(refused)?.pool.clone();
        let mut seen = Vec::new();
        for post in &self.posts {
            if let Ok(there) = self.access.admit(actor.identity.clone(), post.cluster.name()).await
            {
                seen.push((there.view(), there));
            }
        }
        let mut offers = Vec::new();
        for (view, there) in &seen {
            let name = Some(there.cluster.name()).filter(|name| *name != actor.cluster.name());
            for pool in view.pools.values() {
                let offer = Offer {
                    lives_in_git: self.lives_in_git(&there.cluster, pool.pool()),
                    is_protected: there.protects(&pool.pool().name),
                    cluster: name,
                    zone: there.cluster.connection.zone(),
                    scene: view.scene(pool),
                };
                offers.push(offer);
            }
        }
        Ok(donors_for(&receiver, actor.cluster.connection.zone().as_deref(), &offers))
    }
}
