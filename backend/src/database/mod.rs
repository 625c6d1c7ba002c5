//! The database: SQLite or PostgreSQL, through one set of queries and migrations.
//!
//! It is opened when first needed and again after trouble, and every use has a time limit, so
//! nothing above has to wait for it to be well.

mod admissions;
mod attempts;
mod backup;
mod blocked;
mod closing;
mod clusters;
mod credits;
mod driver;
mod error;
mod flight;
mod folder;
mod harms;
mod history;
mod holders;
mod inbox;
mod journal;
mod leaders;
mod ledger;
mod location;
mod marks;
mod open;
mod outbox;
mod outside;
mod pooler;
mod reserve;
mod restored;
mod retention;
mod rows;
mod schedules;
pub mod stored;
mod tasks;
mod tokens;
mod upkeep;
mod volume;

pub use admissions::Admission;
pub use blocked::{Blocked, Refusal};
#[cfg(test)]
pub use driver::install_drivers;
pub use error::DatabaseError;
pub use flight::Outages;
pub use harms::Harms;
pub use history::{CHANGES_KEPT, HistoryRow};
pub use inbox::InboxRecord;
pub use journal::{JournalRow, Save, Saved, Unlogged};
pub use leaders::{Duty, Leadership, SILENCE};
pub use ledger::{Books, Part, Postings};
pub use location::Location;
pub use outbox::{Failing, Letter};
pub use tasks::{Fence, StoredTask, Writer};
pub use tokens::StoredToken;

use crate::clock::Clock;
use error::Result;
use open::Opened;
use parking_lot::Mutex;
use pooldeck_shared::{api::Notice, time::Seconds};
use rows::storable;
use sqlx::{Any, AnyPool, any::AnyArguments};
use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicI64, AtomicU64, Ordering},
    },
    time::Duration,
};

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// Someone on call should not wait long for a database that is known to be in trouble.
const TIME_LIMIT_IN_TROUBLE: Duration = Duration::from_secs(1);
const START_UP_TIMEOUT: Duration = Duration::from_secs(2);

type Statement<'q> = sqlx::query::Query<'q, Any, AnyArguments>;
/// A query of one column of text.
type TextQuery<'q> = sqlx::query::QueryScalar<'q, Any, String, AnyArguments>;

pub struct Database {
    location: Location,
    /// This process's name in the database.
    holder: String,
    clock: Clock,
    opened: Arc<tokio::sync::Mutex<Option<Opened>>>,
    openings: AtomicU64,
    health: Mutex<Health>,
    /// By lease: a time in the future that its holder wrote, and when that was first read.
    future_leases: Mutex<HashMap<String, (Seconds, Seconds)>>,
    /// When a database in memory last forgot.
    forgot_at: AtomicI64,
    using_reserve: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Health {
    /// Until a write succeeds: a full or locked database can still be read.
    trouble: Option<String>,
    last_failure: Option<Seconds>,
    /// Its next use opens it again, which checks it, and picks up a restored or emptied one.
    is_suspect: bool,
    /// Only an entry that is stored ends the trouble then: a full disk still takes small writes.
    refuses_entries: bool,
    backup_trouble: Option<String>,
}

impl Database {
    pub fn new(location: Location, clock: &Clock) -> Self {
        Self {
            location,
            holder: format!("{:032x}", fastrand::u128(..)),
            clock: clock.clone(),
            opened: Arc::default(),
            openings: AtomicU64::new(0),
            health: Mutex::default(),
            future_leases: Mutex::default(),
            forgot_at: AtomicI64::new(clock.now()),
            using_reserve: Default::default(),
        }
    }

    /// For the start: opens PostgreSQL, which checks it. Any trouble but a pooler that shares
    /// sessions can pass by itself, and is no reason not to run.
    pub async fn check_pooler(&self) -> anyhow::Result<()> {
        if self.is_shared()
            && let Ok(Err(error @ DatabaseError::SharedSessions)) =
                tokio::time::timeout(START_UP_TIMEOUT, self.pool()).await
        {
            anyhow::bail!(self.explain(&error));
        }
        Ok(())
    }

    /// Lets the next process take over at once.
    pub async fn close(&self) {
        let _ = self.end_lease().await;
        let Ok(mut slot) = self.opened.try_lock() else { return };
        if let Some(opened) = slot.take() {
            let _ = tokio::time::timeout(TIME_LIMIT_IN_TROUBLE, opened.close()).await;
        }
    }

    /// While this stays the same, what was stored is still there.
    pub fn openings(&self) -> u64 {
        self.openings.load(Ordering::Relaxed)
    }

    pub fn outlasts_the_process(&self) -> bool {
        !matches!(self.location, Location::Memory { .. })
    }

    /// Whether replicas on other machines can use it too.
    pub fn is_shared(&self) -> bool {
        matches!(self.location, Location::Postgres { .. })
    }

    /// It is in memory, though a folder was wanted.
    pub fn is_makeshift(&self) -> bool {
        matches!(self.location, Location::Memory { for_want_of_folder: Some(_) })
    }

    /// What is wrong and what to do, in whole sentences.
    pub fn trouble(&self) -> Option<String> {
        self.health.lock().trouble.clone()
    }

    pub fn explain(&self, error: &DatabaseError) -> String {
        match self.trouble() {
            // The short time limit can cut off a known cause before it is named again.
            Some(known) if matches!(error, DatabaseError::TimedOut) => known,
            _ => format!("{} cannot be used. {error}", self.location.describe()),
        }
    }

    pub fn notice(&self) -> Option<Notice> {
        if let Some(trouble) = self.trouble() {
            let detail = format!("{trouble} Changes still work, but only the audit log has them.");
            return Some(Notice::new("History is not being saved", detail));
        }
        let Location::Memory { for_want_of_folder: Some(why) } = &self.location else {
            return None;
        };
        let detail = format!(
            "{why}, so its usage and incidents hold one day, and are lost with its history and \
             tasks when it stops. Set --data-dir or a PostgreSQL database to keep everything."
        );
        Some(Notice::new("Pooldeck keeps its journal in memory", detail))
    }

    async fn read<T, F>(&self, work: impl FnOnce(AnyPool) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let limit = if self.trouble().is_some() { TIME_LIMIT_IN_TROUBLE } else { TIME_LIMIT };
        let attempt = async { work(self.pool().await?).await };
        let result = tokio::time::timeout(limit, attempt).await;
        let result = result.unwrap_or(Err(DatabaseError::TimedOut));
        if let Err(error) = &result {
            self.note_failure(error);
        }
        result
    }

    async fn write<T, F>(&self, work: impl FnOnce(AnyPool) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let value = self.read(work).await?;
        self.note_success();
        Ok(value)
    }

    async fn read_texts(&self, query: TextQuery<'_>) -> Result<Vec<String>> {
        self.read(async |pool| Ok(query.fetch_all(&pool).await?)).await
    }

    /// A write of one statement. Gives the number of rows that it changed.
    async fn execute(&self, statement: Statement<'_>) -> Result<u64> {
        self.write(async |pool| Ok(statement.execute(&pool).await?.rows_affected())).await
    }

    async fn write_entry<T, F>(&self, work: impl FnOnce(AnyPool) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let result = self.read(work).await;
        self.health.lock().refuses_entries = result.is_err();
        self.note_success();
        result
    }

    fn note_success(&self) {
        let mut health = self.health.lock();
        if !health.refuses_entries && health.trouble.take().is_some() {
            tracing::info!("the database works again");
        }
    }

    async fn pool(&self) -> Result<AnyPool> {
        let mut slot = self.opened.clone().lock_owned().await;
        // SQLite would go on writing to a file that has been deleted, and all of it would be lost.
        let file_id = self.location.file_id();
        let is_in_place = slot.as_ref().is_none_or(|opened| opened.file_id == file_id);
        let is_sound = !self.health.lock().is_suspect;
        if let Some(opened) = slot.as_ref().filter(|_| is_in_place && is_sound) {
            return Ok(opened.pool.clone());
        }
        if !is_in_place {
            tracing::warn!("{} has been deleted or replaced.", self.location.describe());
        }
        self.health.lock().is_suspect = false;
        self.openings.fetch_add(1, Ordering::Relaxed);
        let location = self.location.clone();
        let holder = self.holder.clone();
        // In its own task, so that a long migration goes on when the caller's time is up.
        let opening = tokio::spawn(async move {
            if let Some(old) = slot.take() {
                old.close().await;
            }
            let opened = open::open(&location, &holder).await?;
            Ok(slot.insert(opened).pool.clone())
        });
        opening.await.map_err(|error| DatabaseError::Other(error.into()))?
    }

    fn note_failure(&self, error: &DatabaseError) {
        let trouble = self.explain(error);
        let mut health = self.health.lock();
        // A row that a frozen process has locked is no outage, and must not delay its relief.
        if !(self.is_shared() && matches!(error, DatabaseError::Locked(_))) {
            health.last_failure = Some(self.clock.now());
        }
        // One in memory would be lost by opening it again.
        health.is_suspect |= self.outlasts_the_process()
            && matches!(
                error,
                DatabaseError::Damaged(_) | DatabaseError::Unwritable(_) | DatabaseError::Other(_)
            );
        if health.trouble.as_ref() != Some(&trouble) {
            tracing::warn!("{trouble}");
            health.trouble = Some(trouble);
        }
    }
}
