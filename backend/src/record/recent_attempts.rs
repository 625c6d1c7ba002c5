//! A cluster's recent attempts and their suspects, which every replica works out for itself.

use crate::database::{Database, DatabaseError};
use pooldeck_shared::{
    record::{Attempt, Lead, weigh},
    time::{DAY, MINUTE, Seconds},
};
use std::sync::Arc;

const REMEMBERED_FOR: Seconds = 14 * DAY;
const MOST: usize = 10_000;
/// An attempt that goes on comes to count as clean by the time alone.
const WEIGH_EVERY: Seconds = MINUTE;

#[derive(Clone, Default)]
pub struct RecentAttempts {
    /// The cluster's id, and the database's count of openings. With others, these are void.
    source: (String, u64),
    revision: i64,
    weighed_at: Seconds,
    /// Oldest first.
    attempts: Vec<Arc<Attempt>>,
    pub leads: Arc<[Lead]>,
}

impl RecentAttempts {
    pub fn attempts(&self) -> Vec<&Attempt> {
        self.attempts.iter().map(Arc::as_ref).collect()
    }

    /// `None` if these still hold.
    pub async fn next(
        &self,
        database: &Database,
        cluster: String,
        now: Seconds,
    ) -> Result<Option<Self>, DatabaseError> {
        let revision = database.revision_of_attempts(&cluster).await?;
        let source = (cluster, database.openings());
        let goes_on = source == self.source && revision >= self.revision;
        let is_stale = !goes_on || (now - self.weighed_at).abs() >= WEIGH_EVERY;
        let new = match goes_on {
            true if revision == self.revision && !is_stale => return Ok(None),
            true => database.attempts_after(&source.0, self.revision, MOST).await?,
            false => database.attempts_since(&source.0, now - REMEMBERED_FOR, MOST).await?,
        };
        // Only an attempt that has ended can change what the others say.
        let is_due = is_stale || new.iter().any(|attempt| attempt.ended.is_some());
        let old = self.attempts.iter().filter(|_| goes_on).cloned();
        let attempts = Vec::from_iter(new.into_iter().map(Arc::new).chain(old));
        let mut next = Self { source, revision, attempts, leads: self.leads.clone(), ..*self };
        let work = tokio::task::spawn_blocking(move || {
            next.tidy(now);
            if is_due {
                (next.leads, next.weighed_at) = (weigh(&next.attempts(), now).into(), now);
            }
            next
        });
        work.await.map(Some).map_err(|error| DatabaseError::Other(error.into()))
    }

    /// Of two versions of one attempt, the one that comes first is kept.
    fn tidy(&mut self, now: Seconds) {
        self.attempts.sort_by(|a, b| a.key().cmp(&b.key()));
        self.attempts.dedup_by(|a, b| a.key() == b.key());
        let mut excess = self.attempts.len().saturating_sub(MOST);
        self.attempts.retain(|attempt| {
            let is_dropped =
                attempt.ended.is_some_and(|at| excess > 0 || now - at > REMEMBERED_FOR);
            excess = excess.saturating_sub(is_dropped.into());
            !is_dropped
        });
    }
}
