//! Has each pool follow its schedule, for as long as this process leads a cluster's schedules. Every
//! process tells its pages how they stand.

use super::{Post, Result, Tasks, operations::edit_for, refused};
use crate::{
    auth::Actor,
    background::Loop,
    changes::{self, Applied, ChangeError, Operation, Outcome, Submission},
    cluster::{PoolView, View},
    database::{DatabaseError, Duty, Fence, Leadership},
    digest::digest,
};
use pooldeck_shared::{
    model::{Ability, Due, Pool, Scene, Schedule, ScheduleState, ScheduleStatus},
    review::{Code, Impact, maintenance::Mandate},
    tasks::{Circumstances, LATEST_SENDING, Progress, Step},
    time::{HOUR, Seconds, in_words},
};
use std::{collections::BTreeMap, sync::Arc, time::Duration};

const ROUND: Duration = Duration::from_secs(2);
const STEPS_AT_ONCE: usize = 4;

/// What one cluster's rounds remember.
#[derive(Default)]
struct Follower {
    leadership: Option<Leadership>,
    /// By the pool's uid, as last read.
    progress: BTreeMap<String, Progress>,
    steps: BTreeMap<String, Steps>,
}

/// A schedule's latest step and its next, which hold from one time until another.
struct Steps {
    schedule: Schedule,
    during: [Seconds; 2],
    due: Option<Due>,
    next: Option<Due>,
}

impl Follower {
    fn steps_of(&mut self, pool: &Pool, now: Seconds) -> [Option<Due>; 2] {
        let Some(schedule) = &pool.spec.schedule else { return [None; 2] };
        let holds =
            |it: &Steps| it.schedule == *schedule && (it.during[0]..it.during[1]).contains(&now);
        if !self.steps.get(&pool.uid).is_some_and(holds) {
            let (due, next) = schedule.steps_around(now);
            let during = [now, next.map_or(now + HOUR, |next| next.at)];
            self.steps
                .insert(pool.uid.clone(), Steps { schedule: schedule.clone(), during, due, next });
        }
        [self.steps[&pool.uid].due, self.steps[&pool.uid].next]
    }
}

fn is_annotated(known: &PoolView) -> bool {
    annotation_of(known).is_some()
}

fn annotation_of(known: &PoolView) -> Option<&str> {
    Schedule::text_in(&known.stored.manifest).filter(|_| !known.pool().deleting)
}

fn mandate_of(pool: &Pool) -> Mandate {
    Mandate::new(digest(&format!("schedule {}", pool.uid))[..Mandate::ID_LENGTH].into(), Vec::new())
}

impl Tasks {
    pub(super) fn schedules_loop(self: &Arc<Self>, place: usize) -> Loop {
        let name = format!("Following the schedules of {}", self.posts[place].cluster.name());
        Loop::new(name, (self.clone(), Follower::default()), move |mut state| async move {
            let (tasks, follower) = &mut *state;
            let post = &tasks.posts[place];
            let trouble = match tasks.settings.runs_schedules() {
                true => tasks.follow_schedules(post, follower).await.err(),
                false => None,
            };
            tasks.show_schedules(post, follower, trouble);
            Some(ROUND)
        })
    }

    fn show_schedules(&self, post: &Post, follower: &mut Follower, trouble: Option<DatabaseError>) {
        let (view, now) = (post.cluster.view(), self.clock.now());
        let obstacle = match (trouble, is_live(&view)) {
            _ if !self.settings.runs_schedules() => {
                let why = "This Pooldeck runs none. That needs schedules: true in its settings, and no readOnly.";
                Some((ScheduleState::Off, why.into()))
            }
            (Some(error), _) => {
                let why =
                    format!("{} Schedules take no step without it.", self.database.explain(&error));
                Some((ScheduleState::Refused, why))
            }
            (None, false) => {
                let why =
                    "The pools, Nodes or Pods cannot be seen as they are now, so it takes no step.";
                Some((ScheduleState::Waiting, why.into()))
            }
            (None, true) => None,
        };
        let mut all = BTreeMap::new();
        for pool in
            view.pools.values().filter(|known| is_annotated(known)).map(|known| known.pool())
        {
            let stored = follower.progress.get(&pool.uid).filter(|it| !it.text.is_empty());
            let (state, text) = obstacle
                .clone()
                .or(stored.map(|it| (it.state, it.text.clone())))
                .unwrap_or((ScheduleState::Waiting, "It is starting.".into()));
            let next = follower.steps_of(pool, now)[1];
            all.insert(pool.uid.clone(), ScheduleStatus { state, text, next }.into());
        }
        follower.steps.retain(|uid, _| all.contains_key(uid));
        post.cluster.set_schedules(all);
    }

    async fn follow_schedules(
        &self,
        post: &Post,
        follower: &mut Follower,
    ) -> std::result::Result<(), DatabaseError> {
        let cluster_id = self.database.cluster_id(&post.cluster).await;
        follower.progress = self.database.schedules(&cluster_id).await?;
        let view = post.cluster.view();
        let has_none =
            follower.progress.is_empty() && !view.pools.values().any(|it| is_annotated(it));
        if has_none || !is_live(&view) {
            return Ok(());
        }
        if follower.leadership.as_ref().is_none_or(|held| held.cluster != cluster_id) {
            follower.leadership = self.database.try_to_lead(Duty::Schedules, &cluster_id).await?;
            // The last leader may have saved since.
            follower.progress = self.database.schedules(&cluster_id).await?;
        }
        let Some(leadership) = follower.leadership.clone() else { return Ok(()) };

        let deadline = self.clock.now() + LATEST_SENDING;
        let (mut next, mut steps) = (BTreeMap::new(), Vec::new());
        for known in view.pools.values() {
            let (pool, stored) = (known.pool(), follower.progress.get(&known.pool().uid).cloned());
            if stored.is_none() && !is_annotated(known) {
                continue;
            }
            let due = follower.steps_of(pool, self.clock.now())[0];
            let circumstances = self.circumstances(post, &view, known, due);
            let mut progress = stored.unwrap_or_default();
            if steps.len() < STEPS_AT_ONCE {
                steps.extend(progress.advance(&circumstances).map(|step| (pool, due, step)));
            }
            if is_annotated(known) || circumstances.marked().next().is_some() {
                next.insert(pool.uid.clone(), progress);
            }
        }
        if !self.save_schedules(follower, &leadership, next.clone()).await? || steps.is_empty() {
            return Ok(());
        }
        let fence = Fence { leadership: leadership.clone(), task: None, deadline };
        let sending =
            steps.iter().map(|(pool, due, step)| self.send_step(post, pool, *due, step, &fence));
        let results = tokio::select! {
            results = futures::future::join_all(sending) => results,
            never = self.keep_renewing(&leadership) => match never {},
        };
        for ((pool, _, step), result) in steps.iter().zip(results) {
            if let Some(progress) = next.get_mut(&pool.uid) {
                note_result(progress, step, result, self.clock.now());
            }
        }
        self.save_schedules(follower, &leadership, next).await.map(drop)
    }

    /// Or another process would take over while a step reads a large cluster.
    async fn keep_renewing(&self, leadership: &Leadership) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(ROUND).await;
            // Apart, so that no transaction is cut short when the steps end.
            let (database, leadership) = (self.database.clone(), leadership.clone());
            tokio::spawn(async move { database.save_schedules(&leadership, &[]).await });
        }
    }

    /// `false` if the term is over.
    async fn save_schedules(
        &self,
        follower: &mut Follower,
        leadership: &Leadership,
        next: BTreeMap<String, Progress>,
    ) -> std::result::Result<bool, DatabaseError> {
        let last = &follower.progress;
        let uids = next.keys().chain(last.keys().filter(|uid| !next.contains_key(*uid)));
        let changed = uids.filter(|uid| last.get(*uid) != next.get(*uid));
        let changed = Vec::from_iter(changed.map(|uid| (uid.as_str(), next.get(uid))));
        let is_saved = self.database.save_schedules(leadership, &changed).await?;
        match is_saved {
            true => follower.progress = next,
            false => follower.leadership = None,
        }
        Ok(is_saved)
    }

    fn circumstances<'a>(
        &'a self,
        post: &Post,
        view: &'a View,
        known: &'a PoolView,
        due: Option<Due>,
    ) -> Circumstances<'a> {
        let (cluster, pool, now) = (post.cluster.name(), known.pool(), self.clock.now());
        let key = pool.key();
        let (mut is_worked_on, mut is_resized) = (false, false);
        for other in &self.posts {
            let home = other.cluster.name();
            for task in other.open.lock().iter().map(|stored| &stored.task) {
                is_worked_on |= home == cluster && task.pools.contains(&key);
                is_resized |=
                    task.resized_pools().any(|(at, it)| at.unwrap_or(home) == cluster && it == key);
            }
        }
        Circumstances {
            scene: Scene { now, ..view.scene(known) },
            annotation: annotation_of(known),
            due,
            owners: &known.stored.owners,
            mandate: mandate_of(pool),
            is_protected: self.settings.protects(cluster, &pool.name),
            freeze: self.settings.freeze_on(cluster, &pool.name, now),
            is_worked_on,
            is_resized,
            knows_queues: view.sources().queues.is_live(),
        }
    }

    async fn send_step(
        &self,
        post: &Post,
        pool: &Pool,
        due: Option<Due>,
        step: &Step,
        fence: &Fence,
    ) -> changes::Result<Applied> {
        let mandate = mandate_of(pool);
        let reason = match due {
            Some(due) => format!(
                "The schedule of {} sets {} from {}",
                pool.name,
                due.target_nodes,
                in_words(due.at)
            ),
            None => format!("The schedule of {}", pool.name),
        };
        let message = mandate.reason(&reason);
        let actor = self.access.schedules_actor(&post.cluster, mandate);
        let operation = match step.clone() {
            Step::Resize(resize) => edit_for(&actor, &resize)?,
            Step::Nodes { action, nodes, .. } => Operation::Nodes { action, nodes, message },
            Step::Mark(..) | Step::Evict { .. } | Step::Cwic { .. } => {
                unreachable!("a schedule takes no such step")
            }
        };
        let submission = Submission {
            operation,
            confirm: None,
            reviewed: Some(Impact::ceiling_of_schedules()),
            reason: Some(reason),
            origin: "schedule".into(),
            key: None,
            fence: Some(fence.clone()),
        };
        self.engine.apply(actor, submission).await
    }

    /// It starts afresh, with its latest step.
    pub async fn resume_schedule(
        &self,
        actor: &Actor,
        known: &PoolView,
        dry_run: bool,
    ) -> Result<()> {
        let pool = known.pool();
        actor.require_on(Ability::Edit, pool.namespace.as_deref(), &pool.name)?;
        if !is_annotated(known) || !self.settings.runs_schedules() {
            return Err(refused(format!("{} has no schedule that this Pooldeck runs.", pool.name)));
        }
        if dry_run {
            return Ok(());
        }
        let cluster_id = self.database.cluster_id(&actor.cluster).await;
        self.database.forget_schedule(&cluster_id, &pool.uid).await.map_err(self.failure())
    }
}

fn is_live(view: &View) -> bool {
    let sources = view.sources();
    sources.pools.is_live() && sources.nodes.is_live() && sources.pods.is_live()
}

/// Where the outcome is unknown, the cluster shows what came of it.
fn note_result(
    progress: &mut Progress,
    step: &Step,
    result: changes::Result<Applied>,
    now: Seconds,
) {
    match result {
        Ok(Applied::Manifest(written)) => progress.note_landed(written.receipt.generation),
        Ok(Applied::Nodes(answer)) => {
            let refusal = answer
                .nodes
                .iter()
                .find_map(|it| Some(format!("{}: {}", it.name, it.refusal.as_ref()?)));
            refusal.iter().for_each(|why| progress.note_failure(step, why, true, now));
        }
        Ok(_) => {}
        Err(error) if error.outcome() == Outcome::Unknown => {}
        Err(ChangeError::Unconfirmed { impact, .. }) => {
            let harm = impact.effects.first().map_or("", |effect| &effect.title);
            // Work that has just started shows in the next view, and is then waited for.
            let may_pass = !impact.has(Code::Operator);
            progress.note_failure(step, &format!("The gate held it: {harm}."), may_pass, now);
        }
        Err(ChangeError::OverCap(why)) => {
            let why = format!(
                "All schedules together are under one operator's cap, which refused it: {why}"
            );
            progress.note_failure(step, &why, false, now);
        }
        Err(error) => progress.note_failure(step, &error.to_string(), error.may_pass(), now),
    }
}
