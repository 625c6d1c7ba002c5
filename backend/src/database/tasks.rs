//! Tasks. A save names the revision that it read, so a pause and the leader's step cannot both win.

use super::{Database, Leadership, error::Result, storable};
use pooldeck_shared::{
    tasks::Task,
    time::{MINUTE, Seconds},
};
use serde_json::json;
use sqlx::AssertSqlSafe;

const COLUMNS: &str = "id, task, revision, tended, actor_seen, actor_groups";

type Row = (String, String, i64, i64, i64, String);

#[derive(Clone)]
pub struct StoredTask {
    pub task: Task,
    revision: i64,
    /// When a leader last looked after it, or a person set it going.
    pub tended: Seconds,
    /// The time and the groups of its actor's last request.
    pub actor_seen: Seconds,
    pub actor_groups: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Writer<'a> {
    /// The save fails once the term is over.
    Leader(&'a Leadership),
    Anyone,
    /// Whoever has just reviewed it, with their groups and when they had those.
    NewActor(&'a [String], Seconds),
}

/// What has to hold when a step is sent.
#[derive(Clone)]
pub struct Fence {
    pub leadership: Leadership,
    /// `None` for a schedule's.
    pub task: Option<String>,
    pub deadline: Seconds,
}

/// Those that were asked for.
#[derive(Default)]
pub struct FoundTasks {
    pub readable: Vec<StoredTask>,
    /// The ids of those that are damaged, or that a newer Pooldeck has stored.
    pub unreadable: Vec<String>,
}

fn parse(rows: Vec<Row>) -> FoundTasks {
    let mut found = FoundTasks::default();
    for (id, task, revision, tended, actor_seen, groups) in rows {
        match (Task::read(&task), serde_json::from_str(&groups)) {
            (Some(task), Ok(actor_groups)) => {
                found.readable.push(StoredTask {
                    task,
                    revision,
                    tended,
                    actor_seen,
                    actor_groups,
                });
            }
            _ => found.unreadable.push(id),
        }
    }
    found
}

impl Database {
    /// Oldest first.
    pub async fn find_open_tasks(&self, cluster: &str) -> Result<FoundTasks> {
        self.tasks_where("is_open = 1 ORDER BY started, id", cluster, None).await
    }

    pub async fn open_tasks(&self, cluster: &str) -> Result<Vec<StoredTask>> {
        Ok(self.find_open_tasks(cluster).await?.readable)
    }

    pub async fn latest_ended_tasks(&self, cluster: &str) -> Result<Vec<StoredTask>> {
        let latest = self.tasks_where("is_open = 0 ORDER BY started DESC LIMIT 50", cluster, None);
        Ok(latest.await?.readable)
    }

    pub async fn task(&self, cluster: &str, id: &str) -> Result<Option<StoredTask>> {
        Ok(self.tasks_where("id = $2", cluster, Some(id)).await?.readable.pop())
    }

    /// Whether the term lasts, and the task is going.
    pub async fn is_current(&self, fence: &Fence) -> Result<bool> {
        if let Some(id) = &fence.task {
            let stored = self.task(&fence.leadership.cluster, id).await?;
            if !stored.is_some_and(|it| it.task.state.is_going()) {
                return Ok(false);
            }
        }
        self.leads(&fence.leadership).await
    }

    pub async fn is_task_unreadable(&self, cluster: &str, id: &str) -> Result<bool> {
        Ok(!self.tasks_where("id = $2", cluster, Some(id)).await?.unreadable.is_empty())
    }

    /// Ends it and releases its claims. Its text stays, for whoever can read it.
    pub async fn end_unreadable_task(&self, id: &str) -> Result<()> {
        let end = || {
            self.write(async |pool| {
                let mut transaction = pool.begin().await?;
                for statement in [
                    "UPDATE tasks SET revision = revision + 1, is_open = 0 WHERE id = $1",
                    "DELETE FROM task_claims WHERE task = $1",
                ] {
                    sqlx::query(statement).bind(id).execute(&mut *transaction).await?;
                }
                Ok(transaction.commit().await?)
            })
        };
        self.even_if_full(end).await
    }

    async fn tasks_where(
        &self,
        rest: &'static str,
        cluster: &str,
        id: Option<&str>,
    ) -> Result<FoundTasks> {
        self.read(async |pool| {
            let select = format!("SELECT {COLUMNS} FROM tasks WHERE cluster = $1 AND {rest}");
            let mut select = sqlx::query_as::<_, Row>(AssertSqlSafe(select)).bind(cluster);
            if let Some(id) = id {
                select = select.bind(storable(id));
            }
            Ok(parse(select.fetch_all(&pool).await?))
        })
        .await
    }

    /// Which open task has one of these claims.
    pub async fn claimant(&self, claims: &[String]) -> Result<Option<String>> {
        self.read(async |pool| {
            let all = sqlx::query_as("SELECT subject, task FROM task_claims");
            let all: Vec<(String, String)> = all.fetch_all(&pool).await?;
            Ok(all.into_iter().find(|(subject, _)| claims.contains(subject)).map(|(_, task)| task))
        })
        .await
    }

    /// `false` if another task has one of the claims. One with this id is left as it is.
    pub async fn add_task(
        &self,
        cluster: &str,
        task: &Task,
        (groups, seen): (&[String], Seconds),
        claims: &[String],
    ) -> Result<bool> {
        self.write(async |pool| {
            let mut transaction = pool.begin().await?;
            let add = "INSERT INTO tasks (id, cluster, started, is_open, revision, tended, actor, \
                    actor_seen, actor_groups, task) \
                VALUES ($1, $2, $3, 1, 0, $3, $4, $7, $5, $6) ON CONFLICT (id) DO NOTHING";
            let add = sqlx::query(add).bind(&task.id).bind(cluster).bind(task.started);
            let add = add.bind(storable(&task.actor)).bind(json!(groups).to_string());
            let added =
                add.bind(json!(task).to_string()).bind(seen).execute(&mut *transaction).await?;
            if added.rows_affected() == 0 {
                return Ok(true);
            }
            for subject in claims {
                let claim = "INSERT INTO task_claims (subject, task) VALUES ($1, $2) \
                    ON CONFLICT (subject) DO NOTHING";
                let claim = sqlx::query(claim).bind(subject).bind(&task.id);
                if claim.execute(&mut *transaction).await?.rows_affected() == 0 {
                    return Ok(false);
                }
            }
            transaction.commit().await?;
            Ok(true)
        })
        .await
    }

    /// `false` if someone else has saved it since it was read, or the term is over.
    pub async fn save_task(&self, stored: &StoredTask, writer: Writer<'_>) -> Result<bool> {
        match writer {
            // Whatever else a full disk stops, a person can pause or cancel.
            Writer::Anyone => self.even_if_full(|| self.write_task(stored, writer)).await,
            Writer::Leader(_) | Writer::NewActor(..) => self.write_task(stored, writer).await,
        }
    }

    async fn write_task(&self, stored: &StoredTask, writer: Writer<'_>) -> Result<bool> {
        let StoredTask { task, revision, .. } = stored;
        self.write(async |pool| {
            let transaction = match writer {
                Writer::Leader(leadership) => self.begin_in(&pool, leadership).await?,
                Writer::Anyone | Writer::NewActor(..) => Some(pool.begin().await?),
            };
            let Some(mut transaction) = transaction else { return Ok(false) };
            let save = "UPDATE tasks SET revision = revision + 1, is_open = $3, task = $4 \
                WHERE id = $1 AND revision = $2";
            let save = sqlx::query(save).bind(&task.id).bind(revision);
            let save = save.bind(i64::from(!task.state.has_ended())).bind(json!(task).to_string());
            if save.execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(false);
            }
            if let Writer::NewActor(groups, seen) = writer {
                let hand_over = "UPDATE tasks \
                    SET actor = $2, actor_groups = $3, actor_seen = $5, tended = $4 WHERE id = $1";
                let hand_over = sqlx::query(hand_over).bind(&task.id).bind(storable(&task.actor));
                let hand_over = hand_over.bind(json!(groups).to_string()).bind(self.clock.now());
                hand_over.bind(seen).execute(&mut *transaction).await?;
            }
            if task.state.has_ended() {
                let release = sqlx::query("DELETE FROM task_claims WHERE task = $1");
                release.bind(&task.id).execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            self.note_save(&task.id, revision + 1);
            Ok(true)
        })
        .await
    }

    /// Notes that the cluster's tasks have a leader. `false` if the term is over.
    pub async fn tend_tasks(&self, leadership: &Leadership) -> Result<bool> {
        self.write(async |pool| {
            let Some(mut transaction) = self.begin_in(&pool, leadership).await? else {
                return Ok(false);
            };
            let tend =
                sqlx::query("UPDATE tasks SET tended = $2 WHERE cluster = $1 AND is_open = 1");
            tend.bind(&leadership.cluster)
                .bind(self.clock.now())
                .execute(&mut *transaction)
                .await?;
            transaction.commit().await?;
            Ok(true)
        })
        .await
    }

    /// For all open tasks that act as this user, unless they know of a later request.
    pub async fn note_request(&self, user: &str, groups: &[String], at: Seconds) -> Result<()> {
        let note = "UPDATE tasks SET actor_groups = $2, actor_seen = $3 \
            WHERE actor = $1 AND is_open = 1 AND (actor_seen <= $3 OR actor_seen > $4)";
        let note = sqlx::query(note).bind(storable(user)).bind(json!(groups).to_string());
        // A time in the future came from a wrong clock.
        self.execute(note.bind(at).bind(self.clock.now() + MINUTE)).await.map(drop)
    }
}
