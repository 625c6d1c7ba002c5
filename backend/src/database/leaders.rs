//! One process does each duty for each cluster. Every write of a leader's begins by proving that
//! its term is not over.

use super::{Database, Postings, error::Result};
use pooldeck_shared::{
    record::{Batch, ledger::Grain},
    time::Seconds,
};
use sqlx::{Any, AnyPool, Transaction};

/// A leader that is alive and has written nothing for this long has lost its cluster, or hangs.
pub const SILENCE: Seconds = 10;

/// Each has a leader of its own, because a read-only Pooldeck may lead the record and no other.
#[derive(Clone, Copy)]
pub enum Duty {
    Record,
    Tasks,
    Schedules,
    /// For one destination, and not for a cluster.
    Notifications,
    /// Needs no fence, and goes by the round.
    Proposals,
}

impl Duty {
    /// Its row's key in `leaders`, which replicas of other releases use too.
    fn key(self, cluster: &str) -> String {
        match self {
            Self::Record => cluster.into(),
            Self::Tasks => format!("tasks {cluster}"),
            Self::Schedules => format!("schedules {cluster}"),
            Self::Notifications => format!("notifications {cluster}"),
            Self::Proposals => format!("proposals {cluster}"),
        }
    }
}

/// One term in one duty. Only a write proves that it still lasts.
#[derive(Clone)]
pub struct Leadership {
    duty: Duty,
    pub cluster: String,
    pub term: i64,
}

/// Where the record's last leader stopped.
pub struct Progress {
    pub closed: Seconds,
    pub heard_until: Option<Seconds>,
    pub watched_until: Seconds,
}

impl Database {
    /// `None` while another process leads.
    pub async fn try_to_lead(&self, duty: Duty, cluster: &str) -> Result<Option<Leadership>> {
        let key = &duty.key(cluster);
        let now = self.clock.now();
        let leader = self.read(async |pool| {
            let leader = "SELECT holder, term, seen FROM leaders WHERE cluster = $1";
            let leader = sqlx::query_as::<_, (String, i64, i64)>(leader).bind(key);
            Ok(leader.fetch_optional(&pool).await?)
        });
        let leader = leader.await?;
        if let Some((holder, _, seen)) = &leader
            && *holder != self.holder
            && (self.silence_of(key, *seen) <= SILENCE || self.has_failed_lately())
            && !self.is_dead(holder).await?
        {
            return Ok(None);
        }
        if let Some((_, term, _)) = leader.as_ref().filter(|_| self.is_shared()) {
            self.end_transaction_of(key, *term).await?;
        }
        // Otherwise the others would take the new leader for dead.
        self.renew_lease().await?;
        let term = leader.map_or(1, |(_, last, _)| last + 1);
        let take = "INSERT INTO leaders (cluster, holder, term, seen, closed, heard_until) \
            VALUES ($1, $2, $3, $4, $5, 0) ON CONFLICT (cluster) DO UPDATE \
            SET holder = excluded.holder, term = excluded.term, seen = excluded.seen \
            WHERE leaders.term = excluded.term - 1";
        let take = sqlx::query(take).bind(key).bind(&self.holder).bind(term);
        let taken = self.execute(take.bind(now).bind(Grain::Slot.start_of(now))).await?;
        Ok((taken == 1).then(|| Leadership { duty, cluster: cluster.into(), term }))
    }

    /// Whether the term still lasted a moment ago.
    pub(super) async fn leads(&self, leadership: &Leadership) -> Result<bool> {
        self.read(async |pool| {
            let term = sqlx::query_scalar("SELECT term FROM leaders WHERE cluster = $1");
            let term = term.bind(leadership.duty.key(&leadership.cluster)).fetch_optional(&pool);
            Ok(term.await? == Some(leadership.term))
        })
        .await
    }

    pub async fn progress(&self, cluster: &str) -> Result<Progress> {
        self.read(async |pool| {
            let state = "SELECT closed, heard_until, COALESCE(( \
                    SELECT MAX(ended) FROM watched WHERE cluster = $1 \
                ), closed) FROM leaders WHERE cluster = $1";
            let (closed, heard_until, watched_until): (i64, i64, i64) =
                sqlx::query_as(state).bind(cluster).fetch_one(&pool).await?;
            let heard_until = Some(heard_until).filter(|time| *time > 0);
            Ok(Progress { closed, heard_until, watched_until })
        })
        .await
    }

    /// For a duty that comes `every` so many seconds: whether the round that is due is this
    /// process's.
    pub async fn take_round(&self, duty: Duty, cluster: &str, every: Seconds) -> Result<bool> {
        let (key, now) = (duty.key(cluster), self.clock.now());
        let take = "INSERT INTO leaders (cluster, holder, term, seen, closed, heard_until) \
            VALUES ($1, $2, 1, $3, 0, 0) ON CONFLICT (cluster) DO UPDATE \
            SET holder = excluded.holder, seen = excluded.seen \
            WHERE ABS(excluded.seen - leaders.seen) >= $4";
        let take = sqlx::query(take).bind(key).bind(&self.holder).bind(now).bind(every);
        Ok(self.execute(take).await? == 1)
    }

    /// A leader that froze while it was writing still has its row locked.
    async fn end_transaction_of(&self, key: &str, term: i64) -> Result<()> {
        self.read(async |pool| {
            let end = "SELECT COUNT(pg_terminate_backend(pid)) FROM pg_stat_activity \
                WHERE usename = current_user \
                AND backend_xid = (SELECT xmax FROM leaders WHERE cluster = $1 AND term = $2)";
            sqlx::query(end).bind(key).bind(term).execute(&pool).await?;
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
        leadership: &Leadership,
    ) -> Result<Option<Transaction<'static, Any>>> {
        let mut transaction = pool.begin().await?;
        let renew = "UPDATE leaders SET seen = $4 WHERE cluster = $1 AND term = $2 AND holder = $3";
        let key = leadership.duty.key(&leadership.cluster);
        let renew = sqlx::query(renew).bind(key).bind(leadership.term).bind(&self.holder);
        let renewed = renew.bind(self.clock.now()).execute(&mut *transaction).await?;
        Ok((renewed.rows_affected() == 1).then_some(transaction))
    }

    /// Stores all of it or nothing. `false` if the term is over.
    pub async fn store_in(
        &self,
        leadership: &Leadership,
        postings: &Postings,
        batch: &Batch,
        heard_until: Seconds,
    ) -> Result<bool> {
        self.write(async |pool| {
            let Some(mut transaction) = self.begin_in(&pool, leadership).await? else {
                return Ok(false);
            };
            let heard = sqlx::query("UPDATE leaders SET heard_until = $2 WHERE cluster = $1");
            heard.bind(&leadership.cluster).bind(heard_until).execute(&mut *transaction).await?;
            super::ledger::post(&mut transaction, &leadership.cluster, postings).await?;
            super::flight::store(&mut transaction, &leadership.cluster, batch).await?;
            transaction.commit().await?;
            Ok(true)
        })
        .await
    }
}
