//! The inbox. Its items are worked out for each reader from what is live, so it never waits for the
//! database. That keeps when each began and ended, and what people did about it.

mod acknowledged;
mod handling;
mod items;
mod tracking;
mod verdicts;

pub use items::id_of;

use crate::{
    auth::{Access, Actor, AuthError},
    clock::Clock,
    cluster::{Cluster, Restricted},
    database::{Database, DatabaseError, Failing, InboxRecord},
    guard::Guard,
    memo::Memo,
    record::{Record, RecordError},
    settings::Settings,
    tasks::Tasks,
};
use items::Draft;
use parking_lot::Mutex;
use pooldeck_shared::{
    inbox::{InboxItem, InboxKind, InboxSummary, Outline},
    tasks::TaskRow,
    time::Seconds,
};
use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

/// A round of each destination.
const OWN_ITEMS_HOLD_FOR: Seconds = 2;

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

/// By id, each with Pooldeck's own actor in its cluster.
type OwnItems = Arc<BTreeMap<String, (InboxItem, Actor)>>;

pub struct Inbox {
    sources: Sources,
    remembered: Mutex<Arc<Remembered>>,
    /// By cluster name. Every stream asks for one.
    summaries: Mutex<BTreeMap<String, Summaries>>,
    own_items: Memo<OwnItems>,
    /// The verdicts of blocked changes.
    reviews: Memo<String>,
}

impl Inbox {
    pub fn new(sources: Sources) -> Self {
        let (remembered, summaries, own_items, reviews) = Default::default();
        Self { sources, remembered, summaries, own_items, reviews }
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

    /// Worked out once for all destinations, and anew when someone has handled one.
    pub async fn own_items(&self) -> OwnItems {
        let remembered = self.remembered();
        let actions = remembered.record.actions.values().flatten();
        let key = format!("{} {:?}", actions.clone().count(), actions.map(|it| it.at).max());
        let gather = async {
            let actors = self.own_actors();
            let all = self.with_actors(&actors).await.into_iter();
            let all = all.map(|(id, (item, actor))| (id, (item, actor.clone())));
            Ok::<_, Infallible>((Arc::new(all.collect()), OWN_ITEMS_HOLD_FOR))
        };
        let Ok(items) = self.own_items.get(key, || self.sources.clock.now(), gather).await;
        items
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
        InboxSummary::clone(&summaries.get(&actor.visibility, || self.summarise(actor, tasks)))
    }

    /// An incident or a finding that nobody has handled needs attention, so all but the worst of
    /// those are only counted.
    fn summarise(&self, actor: &Actor, tasks: &[TaskRow]) -> InboxSummary {
        let (remembered, mut counted) = (self.remembered(), 0);
        let is_plain = |draft: &mut Draft| {
            let Outline { id, kind, .. } = &draft.outline;
            matches!(kind, InboxKind::Incident | InboxKind::Suspect | InboxKind::Finding)
                && !remembered.record.actions.contains_key(id)
        };
        let mut items = self.items(actor, tasks, |drafts| {
            let mut plain = Vec::from_iter(drafts.extract_if(.., is_plain));
            counted = plain.len().saturating_sub(InboxSummary::LINES);
            if counted > 0 {
                plain.select_nth_unstable_by(InboxSummary::LINES, |a, b| a.outline.cmp(&b.outline));
            }
            drafts.extend(plain.into_iter().take(InboxSummary::LINES));
        });
        InboxItem::sort(&mut items);
        let summary = InboxSummary::of(&items);
        InboxSummary { in_cluster: summary.in_cluster + counted, ..summary }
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
            for item in self.whole_items(actor, |_| true).await {
                all.entry(item.id.clone()).or_insert((item, actor));
            }
        }
        all
    }

    /// With the first actor who sees it.
    async fn live_item<'a>(&self, actors: &'a [Actor], id: &str) -> Option<(InboxItem, &'a Actor)> {
        for actor in actors {
            if let Some(item) = self.whole_items(actor, |it| it.outline.id == id).await.pop() {
                return Some((item, actor));
            }
        }
        None
    }

    /// One that is resolved is still found, so that a link in a chat leads somewhere.
    pub async fn item(&self, actors: &[Actor], id: &str) -> Result<InboxItem> {
        if let Some((item, actor)) = self.live_item(actors, id).await {
            return Ok(InboxItem { verdict: self.verdict(actor, actor, &item).await, ..item });
        }
        if let Some(past) = self.past_item(actors, id).await? {
            return Ok(past);
        }
        let found = self.acknowledged_incident(actors, id, None).await?;
        let item = found.and_then(|(incident, actor)| acknowledged::item_of(&incident, actor));
        item.ok_or(InboxError::NotFound)
    }

    async fn past_item(&self, actors: &[Actor], id: &str) -> Result<Option<InboxItem>> {
        let past = self.sources.database.past_item(id).await.map_err(self.failure())?;
        let Some((item, actions)) = past else { return Ok(None) };
        let is_in = |actor: &&Actor| {
            item.cluster.as_deref().is_none_or(|name| name == actor.cluster.name())
        };
        // What was stored is whole, and cannot be worked out again for a reader who sees less.
        let reader = actors
            .iter()
            .filter(is_in)
            .find(|actor| actor.sees_all_work() && actor.visibility.nodes);
        let Some(reader) = reader else { return Ok(None) };
        let now = self.sources.clock.now();
        let resolved = item.resolved.or(self.is_known(&reader.cluster).then_some(now));
        let (taken_by, snoozed_until, acknowledged_by) = (None, None, None);
        let denial = items::denial(reader, &item);
        let past = InboxItem { resolved, denial, actions: Vec::new(), ..item }
            .handled(&actions, false, now);
        Ok(Some(InboxItem { taken_by, snoozed_until, acknowledged_by, ..past }))
    }

    fn failure(&self) -> impl Fn(DatabaseError) -> InboxError {
        |source| {
            RecordError::Database { explanation: self.sources.database.explain(&source), source }
                .into()
        }
    }
}
