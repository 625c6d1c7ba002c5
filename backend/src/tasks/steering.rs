//! What people do to tasks: start, pause, resume and cancel them. Any replica can.

use super::{
    Result, Tasks, refused,
    review::{check_consent, check_rights},
    views::Views,
};
use crate::{
    auth::Actor, changes::ChangeError, cluster::Cluster, database::Writer, digest::digest,
};
use pooldeck_shared::{
    api::{TaskAnswer, TaskDecision, TaskRequest},
    model::Ability,
    review::maintenance::{LONGEST_MESSAGE, Mandate},
    tasks::{Donor, Facts, Goal, Message, Task, TaskState},
    text::printable,
};
use serde_json::json;

/// The leader saves a busy task every second or so.
const MOST_TRIES: usize = 10;

fn checked_reason(reason: Option<&str>) -> Result<Option<String>> {
    let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
    if reason.is_some_and(|reason| reason.chars().count() > LONGEST_MESSAGE) {
        let advice = format!("Shorten the reason to {LONGEST_MESSAGE} characters.");
        return Err(ChangeError::BadInput(advice).into());
    }
    Ok(reason.map(printable))
}

fn standing(task: &Task, mut answer: TaskAnswer) -> TaskAnswer {
    answer.id = Some(task.id.clone());
    answer.state = Some(task.state);
    answer.title = task.goal().title();
    answer
}

fn check_live(views: &Views) -> Result<()> {
    let Some(Message { text, detail, .. }) = views.staleness() else { return Ok(()) };
    Err(refused(format!("{text} {}", detail.unwrap_or("Try again shortly.".into()))))
}

impl Tasks {
    /// What the task would do. Nothing is stored.
    pub async fn plan(&self, actor: &Actor, request: &TaskRequest) -> Result<TaskAnswer> {
        Ok(self.draft(actor, request, "0".repeat(Mandate::ID_LENGTH)).await?.1)
    }

    /// With the same `key`, the same request starts one task.
    pub async fn start(
        &self,
        actor: &Actor,
        request: &TaskRequest,
        key: Option<&str>,
    ) -> Result<TaskAnswer> {
        actor.require(Ability::TendNodes)?;
        let cluster_id = self.database.cluster_id(&actor.cluster).await;
        let key = key.map_or_else(|| fastrand::u128(..).to_string(), String::from);
        let whole = json!([cluster_id, actor.identity.user, key, request.goal]).to_string();
        let id = digest(&whole)[..Mandate::ID_LENGTH].to_owned();
        if let Some(earlier) = self.database.task(&cluster_id, &id).await.map_err(self.failure())? {
            return Ok(standing(&earlier.task, TaskAnswer::default()));
        }
        let (task, answer) = self.draft(actor, request, id).await?;
        check_consent(&answer, request.consent())?;
        let claims = self.claims_of(&task, &actor.cluster).await;
        let groups = (&actor.identity.groups[..], actor.identity.seen(task.started));
        let adding = self.database.add_task(&cluster_id, &task, groups, &claims);
        if !adding.await.map_err(self.failure())? {
            return Err(refused("Another task has just been started on the same Nodes or pool."));
        }
        self.refresh(actor.cluster.name()).await;
        Ok(standing(&task, answer))
    }

    async fn draft(
        &self,
        actor: &Actor,
        request: &TaskRequest,
        id: String,
    ) -> Result<(Task, TaskAnswer)> {
        actor.require(Ability::TendNodes)?;
        let goal = self.with_donors(actor, request.goal.clone()).await?;
        let others = match &goal {
            Goal::Move(goal) => goal.from.iter().filter_map(|it| it.cluster.as_deref()).collect(),
            _ => Vec::new(),
        };
        let views = self.views_of(&self.actors(actor, others).await?);
        check_live(&views)?;
        let cluster_id = self.database.cluster_id(&actor.cluster).await;
        let open = self.database.open_tasks(&cluster_id).await.map_err(self.failure())?;
        let taken = open.iter().flat_map(|other| other.task.nodes()).collect();
        let facts = Facts { taken, ..views.facts() };
        let timing = request.timing(facts.times).map_err(ChangeError::BadInput)?;
        let mut task = Task::plan(id, goal, &actor.identity.user, &facts).map_err(refused)?;
        (task.timing, task.reason) = (timing, checked_reason(request.reason.as_deref())?);
        if let Some(other) = self.claimant(&self.claims_of(&task, &actor.cluster).await).await? {
            return Err(refused(format!(
                "The task {other} works on the same Nodes or pool. Wait for it, or cancel it."
            )));
        }
        let has_reason = task.reason.is_some();
        let mut answer = self.review(actor, &mut task, has_reason).await?;
        answer.goal = Some(task.goal());
        Ok((task, answer))
    }

    /// A cluster is known by its id, which a new name for its context does not change.
    async fn claims_of(&self, task: &Task, own: &Cluster) -> Vec<String> {
        let mut claims = Vec::new();
        for (cluster, claim) in task.claims() {
            let cluster = cluster.map_or(Some(own), |name| Some(&self.post_of(name)?.cluster));
            if let Some(cluster) = cluster {
                claims.push(format!("{claim} {}", self.database.cluster_id(cluster).await));
            }
        }
        claims
    }

    /// The open task that has one of these claims. Release 2284f2b stored them under other names,
    /// so they are also worked out anew.
    async fn claimant(&self, claims: &[String]) -> Result<Option<String>> {
        for post in &self.posts {
            for other in self.refresh(post.cluster.name()).await.iter().flat_map(|open| open.iter())
            {
                if self
                    .claims_of(&other.task, &post.cluster)
                    .await
                    .iter()
                    .any(|it| claims.contains(it))
                {
                    return Ok(Some(other.task.id.clone()));
                }
            }
        }
        self.database.claimant(claims).await.map_err(self.failure())
    }

    async fn with_donors(&self, actor: &Actor, mut goal: Goal) -> Result<Goal> {
        let Goal::Move(wish) = &mut goal else { return Ok(goal) };
        if wish.from.is_empty() && wish.nodes > 0 {
            let donors = self.donors(actor, &wish.pool).await?;
            wish.from = Donor::shares(&donors, wish.nodes, wish.spares).map_err(refused)?;
        }
        for share in &mut wish.from {
            share.cluster.take_if(|name| name == actor.cluster.name());
        }
        Ok(goal)
    }

    pub async fn pause(&self, actor: &Actor, id: &str, dry_run: bool) -> Result<TaskAnswer> {
        let why = Message::new(format!("{} paused it.", actor.identity.user));
        self.amend(actor, id, dry_run, |task| match task.state.has_ended() {
            true => Err(refused("It has ended.")),
            false => {
                task.pause(why.clone(), self.clock.now());
                Ok(())
            }
        })
        .await
    }

    pub async fn cancel(
        &self,
        actor: &Actor,
        id: &str,
        decision: &TaskDecision,
    ) -> Result<TaskAnswer> {
        if let Some(answer) = self.cancel_unreadable(actor, id, decision).await? {
            return Ok(answer);
        }
        if decision.undo {
            return self.hand_over(actor, id, decision, Task::undo).await;
        }
        self.amend(actor, id, decision.dry_run, |task| {
            match task.state {
                TaskState::Done | TaskState::Failed => return Err(refused("It has ended.")),
                TaskState::Cancelled => {}
                TaskState::Running | TaskState::Waiting | TaskState::Paused => {
                    task.cancel(&actor.identity.user, self.clock.now())
                }
            }
            Ok(())
        })
        .await
    }

    pub async fn resume(
        &self,
        actor: &Actor,
        id: &str,
        decision: &TaskDecision,
    ) -> Result<TaskAnswer> {
        self.hand_over(actor, id, decision, Task::resume).await
    }

    /// A change that needs no review, because the task then does less.
    async fn amend(
        &self,
        actor: &Actor,
        id: &str,
        dry_run: bool,
        change: impl Fn(&mut Task) -> Result<()>,
    ) -> Result<TaskAnswer> {
        actor.require(Ability::TendNodes)?;
        for _ in 0..MOST_TRIES {
            let mut stored = self.visible_task(actor, id).await?;
            check_rights(actor, &stored.task)?;
            let as_it_is = standing(&stored.task, TaskAnswer::default());
            change(&mut stored.task)?;
            if dry_run {
                return Ok(as_it_is);
            }
            if self.database.save_task(&stored, Writer::Anyone).await.map_err(self.failure())? {
                self.refresh(actor.cluster.name()).await;
                return Ok(standing(&stored.task, TaskAnswer::default()));
            }
        }
        Err(ChangeError::Raced.into())
    }

    /// The user reviews what is left, and becomes its actor.
    async fn hand_over(
        &self,
        actor: &Actor,
        id: &str,
        decision: &TaskDecision,
        change: fn(&mut Task, &str, &Facts) -> std::result::Result<(), String>,
    ) -> Result<TaskAnswer> {
        actor.require(Ability::TendNodes)?;
        for _ in 0..MOST_TRIES {
            let mut stored = self.visible_task(actor, id).await?;
            let task = &mut stored.task;
            let reason = checked_reason(decision.reason.as_deref())?;
            task.reason = reason.clone().or(task.reason.take());
            check_live(&self.views_of(&self.actors(actor, task.other_clusters()).await?))?;
            let views = self.whole_views(&actor.cluster, task);
            change(task, &actor.identity.user, &views.facts()).map_err(refused)?;
            let answer = self.review(actor, task, reason.is_some()).await?;
            if decision.dry_run {
                let mut answer = standing(task, answer);
                answer.state = None;
                return Ok(answer);
            }
            check_consent(&answer, decision.consent())?;
            let writer =
                Writer::NewActor(&actor.identity.groups, actor.identity.seen(self.clock.now()));
            if self.database.save_task(&stored, writer).await.map_err(self.failure())? {
                self.refresh(actor.cluster.name()).await;
                return Ok(standing(&stored.task, answer));
            }
        }
        Err(ChangeError::Raced.into())
    }
}
