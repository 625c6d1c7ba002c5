//! Which of the processes that share a database are alive. Only a dead one's work is taken over.
//!
//! On SQLite a process holds a file lock, which goes the moment that it dies. On PostgreSQL it
//! renews a lease. On a volume it is alone.

use super::{Database, Location, error::Result, folder::is_alive};
use pooldeck_shared::time::Seconds;

pub const LEASE: Seconds = 15;

impl Database {
    /// It is also the small write that shows whether a database in trouble is well again.
    pub(super) async fn renew_lease(&self) -> Result<()> {
        let now = self.clock.now();
        let renew = "INSERT INTO holders (id, seen) VALUES ($1, $2) \
            ON CONFLICT (id) DO UPDATE SET seen = excluded.seen";
        self.execute(sqlx::query(renew).bind(&self.holder).bind(now)).await.map(drop)
    }

    pub(super) async fn end_lease(&self) -> Result<()> {
        let end = sqlx::query("DELETE FROM holders WHERE id = $1");
        self.execute(end.bind(&self.holder)).await.map(drop)
    }

    /// After an outage every lease has run out, and the others need time to renew theirs.
    pub(super) fn has_failed_lately(&self) -> bool {
        self.health.lock().last_failure.is_some_and(|at| (self.clock.now() - at).abs() <= LEASE)
    }

    /// For how long nobody has renewed this lease. A time in the future is by a wrong clock, theirs
    /// or ours, and counts from when it was first read.
    pub(super) fn silence_of(&self, lease: &str, seen: Seconds) -> Seconds {
        let now = self.clock.now();
        let mut leases = self.future_leases.lock();
        let known = leases.remove(lease);
        if seen <= now {
            return now - seen;
        }
        let since = known.filter(|(known, _)| *known == seen).map_or(now, |(_, at)| at.min(now));
        leases.insert(lease.into(), (seen, since));
        now - since
    }

    pub(super) async fn is_dead(&self, holder: &str) -> Result<bool> {
        match &self.location {
            Location::Folder(folder) => return Ok(!is_alive(folder, holder)?),
            Location::Volume(_) => return Ok(holder != self.holder),
            Location::Postgres { .. } | Location::Memory { .. } => {}
        }
        if self.has_failed_lately() {
            return Ok(false);
        }
        self.read(async |pool| {
            let seen = sqlx::query_scalar("SELECT seen FROM holders WHERE id = $1");
            let seen: Option<i64> = seen.bind(holder).fetch_optional(&pool).await?;
            Ok(seen.is_none_or(|seen| self.silence_of(holder, seen) > LEASE))
        })
        .await
    }
}
