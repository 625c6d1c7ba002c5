//! The inbox. Its items are worked out for each reader from what is live, so it never waits for the
//! database. That keeps when each began and ended, and what people did about it.

mod items;
mod tracking;

use crate::{
    auth::{Access, Actor, AuthError},
    clock::Clock,
    cluster::{Cluster, Restricted},
    database::{Database, DatabaseError, Failing, InboxRecord},
    guard::Guard,
    record::{Record, RecordError},
    settings::Settings,
    tasks::Tasks,
};
use parking_lot::Mutex;
use pooldeck_shared::{
    inbox::{Handling, InboxItem, InboxKind, InboxSummary, InboxVerb},
    record::Acknowledgement,
    tasks::TaskRow,
    time::Seconds,
};
use std::{collections::BTreeMap, sync::Arc};

/// Each reads the database, and weighs the whole cluster.
const MOST_RUNS_JUDGED: usize = 12;

#[derive(Debug, thiserror::Error)]
pub enum InboxError {
    #[error("There is no such item that you may see.")]
    NotFound,
    #[error("{0}")]
    BadInput(String),
    #[error(transparent)]
    Record(#[from] RecordError),
}

impl From<AuthError> for InboxError {
    fn from(error: AuthError) -> Self {
        Self::Record(error.into())
    }
}

type Result<T> = std::result::Result<T, InboxError>;

/// What the items come from.
pub struct Sources {
    pub settings: Arc<Settings>,
    pub clock: Clock,
    pub clusters: Vec<Arc<Cluster>>,
    pub database: Arc<Database>,
    pub access: Arc<Access>,
    pub record: Arc<Record>,
    pub tasks: Arc<Tasks>,
    pub guard: Option<Arc<Guard>>,
}

/// The database's part, as last read.
#[derive(Default)]
pub struct Remembered {
    pub record: InboxRecord,
    /// By name.
    pub failing: BTreeMap<String, Failing>,
}

/// Of one cluster, for one second.
type Summaries = (Seconds, Arc<Restricted<InboxSummary>>);

pub struct Inbox {
    sources: Sources,
    remembered: Mutex<Arc<Remembered>>,
    /// By cluster name. Every stream asks for one.
    summaries: Mutex<BTreeMap<String, Summaries>>,
}

impl Inbox {
    pub fn new(sources: Sources) -> Self {
        Self { sources, remembered: Mutex::default(), summaries: Mutex::default() }
    }

    pub fn remembered(&self) -> Arc<Remembered> {
        self.remembered.lock().clone()
    }

    pub async fn refresh(&self) -> std::result::Result<Arc<Remembered>, DatabaseError> {
        let database = &self.sources.database;
        let new = Remembered {
            record: database.inbox().await?,
            failing: database.failing_destinations().await?,
        };
        let new = Arc::new(new);
        *self.remembered.lock() = new.clone();
        Ok(new)
    }

    /// Pooldeck itself, in each cluster.
    pub fn own_actors(&self) -> Vec<Actor> {
        self.sources.clusters.iter().map(|cluster| self.sources.access.own_actor(cluster)).collect()
    }

    /// `tasks` are the open ones that the actor sees.
    pub fn summary(&self, actor: &Actor, tasks: &[TaskRow]) -> InboxSummary {
        let (now, mut all) = (self.sources.clock.now(), self.summaries.lock());
        let known = all.entry(actor.cluster.name().into()).or_default();
        if known.0 != now {
            *known = (now, Arc::default());
        }
        let summaries = known.1.clone();
        drop(all);
        let summary = || {
            let mut items = [self.of_cluster(actor, tasks), self.of_fleet(actor)].concat();
            InboxItem::sort(&mut items);
            InboxSummary::of(&items)
        };
        InboxSummary::clone(&summaries.get(&actor.visibility, summary))
    }

    /// Worst first. There is one actor for each cluster that admits the reader.
    pub async fn list(&self, actors: &[Actor]) -> Vec<InboxItem> {
        let mut items =
            Vec::from_iter(self.with_actors(actors).await.into_values().map(|(item, _)| item));
        InboxItem::sort(&mut items);
        items
    }

    /// By id, each with an actor who sees it.
    pub async fn with_actors<'a>(
        &self,
        actors: &'a [Actor],
    ) -> BTreeMap<String, (InboxItem, &'a Actor)> {
        let mut all = BTreeMap::new();
        for actor in actors {
            let tasks = self.sources.tasks.open_rows(actor).await;
            for item in self.of_cluster(actor, &tasks).into_iter().chain(self.of_fleet(actor)) {
                all.entry(item.id.clone()).or_insert((item, actor));
            }
        }
        all
    }

    /// One that is resolved is still found, so that a link in a chat leads somewhere.
    pub async fn item(&self, actors: &[Actor], id: &str) -> Result<InboxItem> {
        if let Some((item, actor)) = self.with_actors(actors).await.remove(id) {
            return Ok(InboxItem { verdict: self.verdict(actor, actor, &item).await, ..item });
        }
        let past = self.sources.database.past_item(id).await.map_err(self.failure())?;
        let (item, actions) = past.ok_or(InboxError::NotFound)?;
        let is_in = |actor: &&Actor| {
            item.cluster.as_deref().is_none_or(|name| name == actor.cluster.name())
        };
        // What was stored is whole, and cannot be worked out again for a reader who sees less.
        let reader = actors
            .iter()
            .filter(is_in)
            .find(|actor| actor.sees_all_work() && actor.visibility.nodes);
        let reader = reader.ok_or(InboxError::NotFound)?;
        let now = self.sources.clock.now();
        let resolved = item.resolved.or(self.is_known(&reader.cluster).then_some(now));
        let (taken_by, snoozed_until, acknowledged_by) = (None, None, None);
        let past =
            InboxItem { resolved, actions: Vec::new(), ..item }.handled(&actions, false, now);
        Ok(InboxItem { taken_by, snoozed_until, acknowledged_by, ..past })
    }

    /// Whether an incident's runs can restart, as `actor` finds. `reader` may see less.
    pub async fn verdict(&self, actor: &Actor, reader: &Actor, item: &InboxItem) -> Option<String> {
        let runs = item.runs.iter().filter(|_| item.kind == InboxKind::Incident);
        let mut restarts = Vec::new();
        for run in runs.take(MOST_RUNS_JUDGED) {
            let story = self.sources.record.run(actor, run, &[]).await;
            restarts.push(story.ok().and_then(|story| story.restart));
        }
        item.verdict_of(&restarts, reader.visibility == actor.visibility)
    }

    /// It writes to no cluster, so read-only is no obstacle.
    pub async fn handle(
        &self,
        actors: &[Actor],
        id: &str,
        handling: &Handling,
    ) -> Result<InboxItem> {
        let Some((item, actor)) = self.with_actors(actors).await.remove(id) else {
            self.item(actors, id).await?;
            return Err(InboxError::BadInput(
                "It is no longer open, so there is nothing to do.".into(),
            ));
        };
        actor.may_acknowledge(item.pool.as_deref().unwrap_or_default())?;
        let own = [self.sources.access.own_actor(&actor.cluster)];
        let whole = self.with_actors(&own).await.remove(id).map(|(whole, _)| whole);
        let (whole, now) = (whole.ok_or(InboxError::NotFound)?, self.sources.clock.now());
        let action =
            handling.action_on(&whole, &actor.identity.user, now).map_err(InboxError::BadInput)?;
        if handling.dry_run {
            return Ok(item);
        }
        let (database, scope) =
            (&self.sources.database, self.scope_of(&whole, &actor.cluster).await);
        database.open_items(&[(&scope, &whole)], now).await.map_err(self.failure())?;
        if let Some(incident) =
            self.incident_of(actor, id).filter(|_| action.action == InboxVerb::Acknowledge)
        {
            self.sources
                .record
                .acknowledge(actor, &incident.id, &Acknowledgement::of(&incident))
                .await?;
        }
        database.add_inbox_action(id, &action).await.map_err(self.failure())?;
        self.refresh().await.map_err(self.failure())?;
        self.summaries.lock().clear();
        match self.item(actors, id).await {
            Err(InboxError::NotFound) => Ok(InboxItem { resolved: Some(now), ..item }),
            handled => handled,
        }
    }

    fn failure(&self) -> impl Fn(DatabaseError) -> InboxError {
        |source| {
            RecordError::Database { explanation: self.sources.database.explain(&source), source }
                .into()
        }
    }
}
