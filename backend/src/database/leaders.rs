//! One process records each cluster. Every write of its begins by proving that it still leads.

use super::{Database, Postings, error::Result};
use pooldeck_shared::{
    record::{Batch, ledger::Grain},
    time::Seconds,
};
use sqlx::{Any, AnyPool, Transaction};

/// A leader that is alive and has written nothing for this long has lost its cluster, or hangs.
pub const SILENCE: Seconds = 10;

#[derive(Clone)]
pub struct Term {
    pub cluster: String,
    pub number: i64,
}

/// A term that has just begun, and where the last one stopped.
pub struct Lead {
    pub term: Term,
    pub closed: Seconds,
    pub heard_until: Option<Seconds>,
    pub watched_until: Seconds,
}

impl Database {
    /// `None` while another process leads.
    pub async fn try_to_lead(&self, cluster: &str) -> Result<Option<Lead>> {
        let now = self.clock.now();
        let leader = self.read(async |pool| {
            let leader = "SELECT holder, term, seen FROM leaders WHERE cluster = $1";
            let leader = sqlx::query_as::<_, (String, i64, i64)>(leader).bind(cluster);
            Ok(leader.fetch_optional(&pool).await?)
        });
        let leader = leader.await?;
        if let Some((holder, _, seen)) = &leader
            && *holder != self.holder
            && (self.silence_of(cluster, *seen) <= SILENCE || self.has_failed_lately())
            && !self.is_dead(holder).await?
        {
            return Ok(None);
        }
        if let Some((_, term, _)) = leader.as_ref().filter(|_| self.is_shared()) {
            self.end_transaction_of(cluster, *term).await?;
        }
        // Otherwise the others would take the new leader for dead.
        self.renew_lease().await?;
        let term = Term { cluster: cluster.into(), number: leader.map_or(1, |old| old.1 + 1) };
        self.write(async |pool| {
            let take = "INSERT INTO leaders (cluster, holder, term, seen, closed, heard_until) \
                VALUES ($1, $2, $3, $4, $5, 0) ON CONFLICT (cluster) DO UPDATE \
                SET holder = excluded.holder, term = excluded.term, seen = excluded.seen \
                WHERE leaders.term = excluded.term - 1";
            let take = sqlx::query(take).bind(cluster).bind(&self.holder).bind(term.number);
            let taken = take.bind(now).bind(Grain::Slot.start_of(now)).execute(&pool).await?;
            if taken.rows_affected() == 0 {
                return Ok(None);
            }
            let state = "SELECT closed, heard_until, COALESCE(( \
                    SELECT MAX(ended) FROM watched WHERE cluster = $1 \
                ), closed) FROM leaders WHERE cluster = $1";
            let (closed, heard_until, watched_until): (i64, i64, i64) =
                sqlx::query_as(state).bind(cluster).fetch_one(&pool).await?;
            let heard_until = Some(heard_until).filter(|time| *time > 0);
            Ok(Some(Lead { term, closed, heard_until, watched_until }))
        })
        .await
    }

    /// For a job that one process does `every` so many seconds, and that needs no fence: whether
    /// the round at `now` is this one's.
    pub async fn take_round(&self, job: &str, now: Seconds, every: Seconds) -> Result<bool> {
        self.write(async |pool| {
            let take = "INSERT INTO leaders (cluster, holder, term, seen, closed, heard_until) \
                VALUES ($1, $2, 1, $3, 0, 0) ON CONFLICT (cluster) DO UPDATE \
                SET holder = excluded.holder, seen = excluded.seen \
                WHERE ABS(excluded.seen - leaders.seen) >= $4";
            let take = sqlx::query(take).bind(job).bind(&self.holder).bind(now).bind(every);
            Ok(take.execute(&pool).await?.rows_affected() == 1)
        })
        .await
    }

    /// A leader that froze while it was writing still has its row locked.
    async fn end_transaction_of(&self, cluster: &str, term: i64) -> Result<()> {
        self.read(async |pool| {
            let end = "SELECT COUNT(pg_terminate_backend(pid)) FROM pg_stat_activity \
                WHERE usename = current_user \
                AND backend_xid = (SELECT xmax FROM leaders WHERE cluster = $1 AND term = $2)";
            sqlx::query(end).bind(cluster).bind(term).execute(&pool).await?;
            Ok(())
        })
        .await
    }

    /// The last time at which the cluster is known to have been recorded.
    pub async fn heard_until(&self, cluster: &str) -> Result<Option<Seconds>> {
        self.read(async |pool| {
            let heard = "SELECT heard_until FROM leaders WHERE cluster = $1 AND heard_until > 0";
            Ok(sqlx::query_scalar(heard).bind(cluster).fetch_optional(&pool).await?)
        })
        .await
    }

    /// `None` if the term is over. Until the transaction ends, no other can begin.
    pub(super) async fn begin_in(
        &self,
        pool: &AnyPool,
        term: &Term,
    ) -> Result<Option<Transaction<'static, Any>>> {
        let mut transaction = pool.begin().await?;
        let renew = "UPDATE leaders SET seen = $4 WHERE cluster = $1 AND term = $2 AND holder = $3";
        let renew = sqlx::query(renew).bind(&term.cluster).bind(term.number).bind(&self.holder);
        let renewed = renew.bind(self.clock.now()).execute(&mut *transaction).await?;
        Ok((renewed.rows_affected() == 1).then_some(transaction))
    }

    /// Stores all of it or nothing. `false` if the term is over.
    pub async fn store_in(
        &self,
        term: &Term,
        postings: &Postings,
        batch: &Batch,
        heard_until: Seconds,
    ) -> Result<bool> {
        self.write(async |pool| {
            let Some(mut transaction) = self.begin_in(&pool, term).await? else { return Ok(false) };
            let heard = sqlx::query("UPDATE leaders SET heard_until = $2 WHERE cluster = $1");
            heard.bind(&term.cluster).bind(heard_until).execute(&mut *transaction).await?;
            super::ledger::post(&mut transaction, &term.cluster, postings).await?;
            super::flight::store(&mut transaction, &term.cluster, batch).await?;
            transaction.commit().await?;
            Ok(true)
        })
        .await
    }
}
