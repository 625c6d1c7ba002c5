//! The one review of a task, which becomes its ceiling.

use super::{Result, Tasks, operations::operation_for, refused, views::Actors};
use crate::{
    auth::Actor,
    changes::{ChangeError, Review},
    cluster::Cluster,
};
use pooldeck_shared::{
    api::TaskAnswer,
    findings::Level,
    model::{Ability, Freeze, Pool, TASK_LABEL},
    review::{Code, Consent, Effect, Impact, gate, maintenance::task_of},
    tasks::{Goal, Resize, Step, Task},
    text::at_most,
};
use std::collections::BTreeSet;

const IN_GIT: &str = "A pool of this task is changed through Git, which would undo what the task \
    writes. Propose the new targets there: the lower ones first, and the higher one once those \
    Nodes have left.";

/// Whether the user may do all that the task does in its own cluster.
pub fn check_rights(actor: &Actor, task: &Task) -> Result<()> {
    if !matches!(task.goal(), Goal::Move(_)) {
        actor.require(Ability::TendNodes)?;
        for node in task.nodes() {
            actor.require_on(Ability::TendNodes, None, &node)?;
        }
    }
    let resized = task.resized_pools().filter(|(cluster, _)| cluster.is_none()).map(|(_, key)| key);
    for key in resized {
        let (name, namespace) = key.split_once('/').map_or((key, None), |(a, b)| (a, Some(b)));
        actor.require_on(Ability::Edit, namespace, name)?;
    }
    Ok(())
}

/// Whether this consent is enough to set it going.
pub fn check_consent(answer: &TaskAnswer, consent: Consent) -> Result<()> {
    let TaskAnswer { impact, confirm_word: word, .. } = answer;
    if let Some(why) = impact.obstacle() {
        return Err(refused(why));
    }
    if let Some(why) = &impact.needs_reason {
        return Err(ChangeError::BadInput(why.clone()).into());
    }
    let Some(objection) = gate(impact, word, consent).objection(word) else { return Ok(()) };
    let (impact, word) = (impact.clone().into(), word.clone());
    Err(ChangeError::Unconfirmed { objection, impact, word }.into())
}

impl Tasks {
    /// Sets the task's ceiling, and stores nothing. `has_reason` is about this request.
    pub(super) async fn review(
        &self,
        actor: &Actor,
        task: &mut Task,
        has_reason: bool,
    ) -> Result<TaskAnswer> {
        check_rights(actor, task)?;
        if matches!(task.goal(), Goal::Rollout(_)) && !self.engine.runs_cwic(actor) {
            return Err(refused(
                "This Pooldeck does not run cwic, and only cwic can ask for a reconfigure reboot. \
                 Use the guided rollout on the pool's Configuration tab.",
            ));
        }
        task.succeeds = self.ended_holders(&actor.cluster, task).await?;
        let mut actor = actor.clone();
        actor.mandate = Some(task.mandate());
        let actors = self.actors(&actor, task.other_clusters()).await?;
        let views = self.views_of(&actors);
        let facts = views.facts();
        let freeze = task.freeze_at_start(&facts);
        if actor.is_admin() && has_reason {
            task.pass_freezes(&facts);
        }
        let mut reviewed = Vec::new();
        for step in task.steps_to_review(&facts) {
            let impact = self.review_step(&actors, task, &step).await?;
            reviewed.push((step, impact));
        }
        let mut answer = TaskAnswer {
            proposals: self.proposals_for(&actors, &reviewed),
            ..TaskAnswer::default()
        };
        let more = self.unattended().into_iter().chain(unknown_zones(&actors, task)).collect();
        answer.impact = task.impact(reviewed, more, &facts);
        if !answer.proposals.is_empty() {
            answer.impact.refusal = Some(IN_GIT.into());
        }
        if let Some(notice) = freeze.filter(|_| answer.impact.harms()).map(Freeze::notice) {
            if !actor.is_admin() {
                answer.impact.refusal =
                    Some(format!("{notice} Start the task after it, or ask an admin."));
            } else if !has_reason {
                answer.impact.needs_reason =
                    Some(format!("{notice} Going past it needs a reason."));
            }
        }
        task.home = Some(self.database.home().await.map_err(self.failure())?);
        answer.title = task.goal().title();
        answer.steps = task.steps_in_words(&facts);
        answer.confirm_word = task.goal().confirm_word();
        task.ceiling = answer.impact.outline();
        Ok(answer)
    }

    async fn review_step(&self, actors: &Actors, task: &Task, step: &Step) -> Result<Impact> {
        let actor = actors.at(step.cluster());
        let operation = operation_for(actor, task, step)?;
        if let Step::Resize(resize) = step
            && resize.to < resize.from
            && actor.view().pools.get(&resize.pool).is_some_and(|it| it.pool().spec.prefer_idle)
        {
            // Its Nodes are cordoned first.
            actor.require_on(Ability::TendNodes, None, "")?;
        }
        let review = self.engine.review_later(actor, &operation, &task.emptied_nodes()).await?;
        if let Review::Nodes(answer) = &review {
            let refusals = answer
                .nodes
                .iter()
                .filter_map(|node| Some(format!("{}: {}", node.name, node.refusal.as_ref()?)));
            let refusals = at_most(5, refusals);
            if !refusals.is_empty() {
                return Err(refused(refusals.join("\n")));
            }
        }
        Ok(review.into_impact())
    }

    /// The tasks of this database that have ended, and left their cordon on one of its Nodes. A
    /// rollout takes over only a rollout's, since a drain meant its Node to stay out.
    async fn ended_holders(&self, cluster: &Cluster, task: &Task) -> Result<Vec<String>> {
        let view = cluster.view();
        let holder = |name: String| {
            let node = &view.host(&name)?.0.node;
            Some(task_of(node).or(node.label(TASK_LABEL))?.to_owned())
        };
        let holders: BTreeSet<String> = task.members().into_iter().filter_map(holder).collect();
        let is_rollout = |task: &Task| matches!(task.goal(), Goal::Rollout(_));
        let is_succeeded =
            |old: &Task| old.state.has_ended() && (is_rollout(old) || !is_rollout(task));
        let cluster_id = self.database.cluster_id(cluster).await;
        let mut ended = Vec::new();
        for id in holders {
            let holder = self.database.task(&cluster_id, &id).await.map_err(self.failure())?;
            ended.extend(holder.filter(|it| is_succeeded(&it.task)).map(|_| id));
        }
        Ok(ended)
    }

    pub(super) fn lives_in_git(&self, cluster: &Cluster, pool: &Pool) -> bool {
        pool.manager.is_some() || self.settings.repository_of(cluster.name()).is_some()
    }

    /// All of its resizes, the shrinks first, if one of them is of a pool that lives in Git.
    fn proposals_for(&self, actors: &Actors, reviewed: &[(Step, Impact)]) -> Vec<Resize> {
        let resize = |(step, _): &(Step, Impact)| match step {
            Step::Resize(resize) => Some(resize.clone()),
            _ => None,
        };
        let resizes: Vec<Resize> = reviewed.iter().rev().filter_map(resize).collect();
        let is_in_git = |resize: &Resize| {
            let cluster = &actors.at(resize.cluster.as_deref()).cluster;
            cluster
                .view()
                .pools
                .get(&resize.pool)
                .is_some_and(|it| self.lives_in_git(cluster, it.pool()))
        };
        if resizes.iter().any(is_in_git) { resizes } else { Vec::new() }
    }

    fn unattended(&self) -> Option<Effect> {
        let detail = if !self.database.outlasts_the_process() {
            "This Pooldeck keeps nothing, so the task is lost with it. Its cordons and targets stay \
             as they are then."
        } else if !self.settings.has_sign_in() {
            "It runs on this computer. If that sleeps or Pooldeck is stopped for more than ten \
             minutes, the task pauses until you resume it."
        } else {
            return None;
        };
        let effect = Effect::new(Code::Unattended, Level::Warning, 1);
        Some(effect.title("The task stops when this Pooldeck does").detail(detail))
    }
}

fn unknown_zones(actors: &Actors, task: &Task) -> Option<Effect> {
    let zone = |cluster: Option<&str>| actors.at(cluster).cluster.connection.zone();
    let others = task.other_clusters();
    let is_same = |other: &&str| zone(None).is_some() && zone(None) == zone(Some(other));
    (!others.iter().all(is_same)).then(|| {
        Effect::new(Code::NotHeld, Level::Warning, 1)
            .title("A donor may be in another zone")
            .detail(
                "Quota is per zone, so its Nodes free nothing for this pool unless they share one.",
            )
    })
}
