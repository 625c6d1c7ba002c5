//! What Pooldeck remembers and measures. One process records each cluster, and any answers from
//! the database.

mod history;
mod import;
mod meter;
mod metrics_source;
mod money;
mod open_incidents;
mod recent_attempts;
mod recorder;
mod simulated;
mod stories;
mod timekeeper;
mod usage;

pub use history::Page;
pub use metrics_source::MetricsSource;
pub use usage::Filter;

use crate::{
    auth::{Actor, AuthError},
    background::{Driver, Loop, Stage},
    clock::Clock,
    cluster::{Cluster, Visibility},
    database::{Database, DatabaseError, Harms, Outages},
    memo::Memo,
    settings::Settings,
};
use import::Import;
use open_incidents::{OpenIncidents, SeenIncidents};
use parking_lot::Mutex;
use pooldeck_shared::{
    api::Notice,
    model::Reputations,
    record::{
        Outage, Timeline,
        ledger::{Line, Table},
    },
    time::Seconds,
};
use recent_attempts::RecentAttempts;
use recorder::Recorder;
use std::{sync::Arc, time::Duration};
use tokio::sync::Semaphore;

const ROUND: Duration = Duration::from_secs(1);
const FLUSH_LIMIT: Duration = Duration::from_secs(3);
const READ_LOSSES_EVERY: Seconds = 5;
/// More would only take memory, and the connections that the journal needs.
const LEDGER_READS_AT_ONCE: usize = 2;

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("{explanation}")]
    Database { explanation: String, source: DatabaseError },
    #[error("{explanation}")]
    History { explanation: String, source: DatabaseError },
    #[error("{0}")]
    NotFound(String),
    #[error("That is more than {} rows. Choose a shorter period.", Table::MOST_ROWS)]
    TooManyRows,
    #[error(transparent)]
    Auth(#[from] AuthError),
}

type Result<T> = std::result::Result<T, RecordError>;

pub struct Record {
    database: Arc<Database>,
    clock: Clock,
    settings: Arc<Settings>,
    posts: Vec<Post>,
    ledger_reads: Semaphore,
    /// By cluster name: how far the history is.
    history_marks: Memo<String>,
}

/// What this process has of one cluster.
struct Post {
    cluster: Arc<Cluster>,
    recorder: tokio::sync::Mutex<Recorder>,
    source: MetricsSource,
    import: Import,
    open: Mutex<Arc<OpenIncidents>>,
    losses_read_at: Mutex<Seconds>,
    /// It is locked while it is renewed.
    attempts: tokio::sync::Mutex<Arc<RecentAttempts>>,
    reputations: Mutex<Reputations>,
    /// The recorder's.
    notice: Mutex<Option<Notice>>,
    /// What each pool holds now, while this process leads.
    rates: Mutex<Vec<Arc<[Line]>>>,
}

impl Post {
    fn amend_reputations(&self, change: impl FnOnce(&mut Reputations)) {
        let mut reputations = self.reputations.lock();
        change(&mut reputations);
        self.cluster.set_reputations(reputations.clone());
    }
}

impl Record {
    /// The sources are in the order of the clusters.
    pub fn new(
        settings: &Arc<Settings>,
        database: &Arc<Database>,
        clock: &Clock,
        clusters: impl IntoIterator<Item = (Arc<Cluster>, MetricsSource)>,
    ) -> Self {
        let mut clusters = clusters.into_iter().peekable();
        // The first may hold an earlier release's history.
        let home = clusters.peek().map(|(first, _)| first.clone()).zip(settings.namespace.clone());
        let post = |(cluster, source)| Post {
            import: Import::new(&cluster, home.clone(), database),
            recorder: Recorder::new(&cluster, database, settings, clock).into(),
            open: Mutex::default(),
            losses_read_at: Mutex::default(),
            attempts: Default::default(),
            reputations: Mutex::default(),
            notice: Mutex::default(),
            rates: Mutex::default(),
            cluster,
            source,
        };
        let posts = clusters.map(post).collect();
        Self {
            database: database.clone(),
            clock: clock.clone(),
            settings: settings.clone(),
            posts,
            ledger_reads: Semaphore::new(LEDGER_READS_AT_ONCE),
            history_marks: Memo::default(),
        }
    }

    pub fn add_loops(self: &Arc<Self>, driver: &mut Driver) {
        for (place, post) in self.posts.iter().enumerate() {
            let name = |what| format!("{what} {}", post.cluster.name());
            let recording = Loop::new(name("Recording"), self.clone(), move |record| async move {
                record.round(&record.posts[place]).await;
                Some(ROUND)
            });
            let measuring = Loop::new(name("Measuring"), self.clone(), move |record| async move {
                let Post { source, cluster, .. } = &record.posts[place];
                source.round(cluster).await
            });
            let state = (self.clone(), import::PAUSES.into_iter());
            let importing =
                Loop::new(name("Importing the history of"), state, move |mut state| async move {
                    let (record, pauses) = &mut *state;
                    let import = &record.posts[place].import;
                    import.run().await;
                    import.has_failed().then_some(import::AFTER_FAILURE).or_else(|| pauses.next())
                });
            driver.add(Stage::Upkeep, importing);
            driver.add(Stage::Recording, recording);
            driver.add(Stage::Measuring, measuring);
        }
    }

    /// The database's trouble is kept by the record, and shown as a notice.
    async fn round(&self, post: &Post) {
        self.share_reservations(post);
        let mut recorder = post.recorder.lock().await;
        let _ = recorder.tick().await;
        *post.rates.lock() = recorder.rates();
        *post.notice.lock() = recorder.notice();
        drop(recorder);
        self.refresh_incidents(post).await;
        self.refresh_losses(post).await;
    }

    /// Lets the round under way end, and stores what is not stored yet.
    pub async fn shut_down(&self) {
        let all = self.posts.iter().map(async |post| post.recorder.lock().await.finish().await);
        let _ = tokio::time::timeout(FLUSH_LIMIT, futures::future::join_all(all)).await;
    }

    /// An incident does not leave the attention list because the database is down.
    async fn refresh_incidents(&self, post: &Post) {
        let cluster_id = self.database.cluster_id(&post.cluster).await;
        let Ok(mark) = self.database.mark_of_open_incidents(&cluster_id).await else { return };
        if post.open.lock().mark == mark {
            return;
        }
        if let Ok(outages) = self.database.outages(&cluster_id, Outages::Unacknowledged).await
            && let Ok(changes) = self.database.harms(&cluster_id, Harms::Unacknowledged).await
        {
            *post.open.lock() = OpenIncidents::new(mark, outages, changes).into();
        }
    }

    /// While the database is down, it gives those that were last read.
    async fn recent_attempts(&self, post: &Post) -> Arc<RecentAttempts> {
        let mut recent = post.attempts.lock().await;
        let cluster_id = self.database.cluster_id(&post.cluster).await;
        if let Ok(Some(next)) = recent.next(&self.database, cluster_id, post.cluster.now()).await {
            let suspicions = next.leads.iter().filter_map(|lead| lead.suspicion());
            let suspicions = suspicions.map(|it| (it.part.clone(), it.into())).collect();
            post.amend_reputations(|reputations| reputations.suspicions = suspicions);
            *recent = next.into();
        }
        recent.clone()
    }

    /// So that every replica shows the same lost Nodes and suspects, also after a restart.
    async fn refresh_losses(&self, post: &Post) {
        let now = post.cluster.now();
        let is_due = (now - *post.losses_read_at.lock()).abs() >= READ_LOSSES_EVERY;
        if !is_due || self.database.trouble().is_some() {
            return;
        }
        let cluster_id = self.database.cluster_id(&post.cluster).await;
        let recent = Outages::MissedSince(now - Reputations::SHAKY_FOR);
        if let Ok(outages) = self.database.outages(&cluster_id, recent).await {
            *post.losses_read_at.lock() = now;
            let back = |it: &Outage| Some((it.node.as_str().into(), it.return_time()?));
            let returns = outages.iter().rev().filter_map(back).collect();
            post.amend_reputations(|reputations| reputations.returns = returns);
            let is_missed = |it: &Outage| it.ended.is_none_or(|at| at >= now - Timeline::RECENT);
            let losses = outages.into_iter().filter(is_missed).filter_map(Outage::into_loss);
            post.cluster.set_losses(losses.collect());
            self.recent_attempts(post).await;
        }
    }

    fn post_of(&self, cluster: &Cluster) -> Option<&Post> {
        self.posts.iter().find(|post| post.cluster.name() == cluster.name())
    }

    /// It never waits for the database.
    pub fn open_incidents(&self, cluster: &Cluster, visibility: &Visibility) -> Arc<SeenIncidents> {
        let open = self.post_of(cluster).map(|post| post.open.lock().clone()).unwrap_or_default();
        open.seen_by(visibility)
    }

    /// What is held now. Empty in every process but the leader, so that replicas do not add up.
    pub fn rates(&self, cluster: &Cluster) -> Vec<Arc<[Line]>> {
        self.post_of(cluster).map(|post| post.rates.lock().clone()).unwrap_or_default()
    }

    pub fn notices(&self, cluster: &Cluster) -> Vec<Notice> {
        let notices = |post: &Post| [post.notice.lock().clone(), post.source.notice()];
        self.post_of(cluster).map(notices).into_iter().flatten().flatten().collect()
    }

    async fn cluster_id(&self, actor: &Actor) -> String {
        self.database.cluster_id(&actor.cluster).await
    }

    fn failure(&self) -> impl Fn(DatabaseError) -> RecordError {
        |source| RecordError::Database { explanation: self.database.explain(&source), source }
    }
}
