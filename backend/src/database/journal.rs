//! The journal's rows. What an entry says is the engine's business; here it is text.

use super::{Database, HistoryRow, Statement, error::Result, history, storable};
use futures::TryStreamExt;
use pooldeck_shared::time::Seconds;
use sqlx::AnyPool;

#[derive(Clone)]
pub struct JournalRow {
    pub id: String,
    pub cluster: String,
    /// The pool's key for a create, an edit or a delete, and otherwise empty.
    pub pool: String,
    pub at: Seconds,
    pub revision: i64,
    pub is_open: bool,
    pub claims_until: Seconds,
    /// The same for each try of one request. Empty if it came without a key.
    pub request: String,
    pub entry: String,
}

/// An audit line that standard output has not taken yet.
#[derive(Clone)]
pub struct Unlogged {
    pub id: String,
    pub line: String,
}

/// What is stored together or not at all.
#[derive(Clone)]
pub struct Save {
    pub row: JournalRow,
    pub history: Vec<HistoryRow>,
    pub unlogged: Option<Unlogged>,
}

#[derive(Clone, Copy, PartialEq)]
#[must_use]
pub enum Saved {
    Stored,
    /// Someone else was first, and nothing was stored.
    Overtaken,
}

macro_rules! insert_row {
    ($on_conflict:literal) => {
        concat!(
            "INSERT INTO journal \
             (id, cluster, pool, at, holder, revision, is_open, claims_until, request, entry, \
             turn) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ",
            $on_conflict
        )
    };
}

impl Database {
    fn bind_row(&self, sql: &'static str, row: &JournalRow, turn: Option<i64>) -> Statement<'_> {
        sqlx::query(sql)
            .bind(row.id.clone())
            .bind(row.cluster.clone())
            .bind(storable(&row.pool))
            .bind(row.at)
            .bind(self.holder.clone())
            .bind(row.revision)
            .bind(i64::from(row.is_open))
            .bind(row.claims_until)
            .bind(row.request.clone())
            .bind(row.entry.clone())
            .bind(turn)
    }

    /// Stores an intent, unless another write has taken `turn`.
    pub async fn begin(&self, row: &JournalRow, turn: Option<i64>) -> Result<Saved> {
        // The others must see this process as alive before they see its intent.
        if self.is_shared() {
            self.renew_lease().await?;
        }
        self.write_entry(async |pool| {
            let insert = self.bind_row(insert_row!("ON CONFLICT DO NOTHING"), row, turn);
            let inserted = insert.execute(&pool).await?.rows_affected();
            Ok(if inserted == 1 { Saved::Stored } else { Saved::Overtaken })
        })
        .await
    }

    /// It is overtaken if another process holds the entry now, or this revision is stored already.
    pub async fn save(&self, save: &Save) -> Result<Saved> {
        let upsert = insert_row!(
            "ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, \
             is_open = excluded.is_open, claims_until = excluded.claims_until, \
             entry = excluded.entry \
             WHERE journal.holder = excluded.holder AND journal.revision < excluded.revision"
        );
        self.write_entry(async |pool| {
            let mut transaction = pool.begin().await?;
            let stored = self.bind_row(upsert, &save.row, None).execute(&mut *transaction).await?;
            if stored.rows_affected() == 0 {
                return Ok(Saved::Overtaken);
            }
            for row in &save.history {
                history::insert(&save.row.cluster, row).execute(&mut *transaction).await?;
            }
            if let Some(Unlogged { id, line }) = &save.unlogged {
                let insert = "INSERT INTO unlogged (id, cluster, holder, line) \
                    VALUES ($1, $2, $3, $4)";
                let insert = sqlx::query(insert).bind(id).bind(&save.row.cluster);
                insert.bind(&self.holder).bind(line).execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(Saved::Stored)
        })
        .await
    }

    /// Makes the entry this process's again, and gives it as it is stored.
    pub async fn take_back(&self, id: &str) -> Result<String> {
        self.write(async |pool| {
            let take = "UPDATE journal SET holder = $1 WHERE id = $2 RETURNING entry";
            // All rows, so that SQLite runs the statement to its end and commits.
            let rows =
                sqlx::query_scalar(take).bind(&self.holder).bind(id).fetch_all(&pool).await?;
            Ok(rows.into_iter().next().unwrap_or_default())
        })
        .await
    }

    pub async fn mark_logged(&self, id: &str) -> Result<()> {
        self.execute(sqlx::query("DELETE FROM unlogged WHERE id = $1").bind(id)).await.map(drop)
    }

    /// The next free turn, and the entries that claim Nodes. Any entry that is not among them has
    /// either ended or taken that turn.
    pub async fn claims(&self, cluster: &str) -> Result<(i64, Vec<String>)> {
        let now = self.clock.now();
        self.read(async |pool| {
            let last = "SELECT COALESCE(MAX(turn), 0) FROM journal WHERE cluster = $1";
            let last: i64 = sqlx::query_scalar(last).bind(cluster).fetch_one(&pool).await?;
            let claiming = "SELECT entry FROM journal WHERE cluster = $1 AND claims_until > $2";
            let claiming = sqlx::query_scalar(claiming).bind(cluster).bind(now);
            Ok((last + 1, claiming.fetch_all(&pool).await?))
        })
        .await
    }

    /// This process's open entries, oldest first.
    pub async fn own_open_entries(&self, cluster: &str) -> Result<Vec<String>> {
        let open = "SELECT entry FROM journal \
            WHERE cluster = $1 AND is_open = 1 AND holder = $2 ORDER BY id";
        self.read_texts(sqlx::query_scalar(open).bind(cluster).bind(&self.holder)).await
    }

    /// Everyone's open entries.
    pub async fn open_entries(&self, cluster: &str) -> Result<Vec<String>> {
        let open = "SELECT entry FROM journal WHERE cluster = $1 AND is_open = 1";
        self.read_texts(sqlx::query_scalar(open).bind(cluster)).await
    }

    /// The ids of the entries that are open or from `since` on, and that fail the test.
    pub async fn entries_unless(
        &self,
        cluster: &str,
        since: Seconds,
        test: fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        self.read(async |pool| {
            let all = "SELECT id, entry FROM journal WHERE cluster = $1 AND is_open = 1 \
                UNION ALL SELECT id, entry FROM journal \
                WHERE id >= $2 AND cluster = $1 AND is_open = 0";
            let all = sqlx::query_as::<_, (String, String)>(all).bind(cluster);
            let mut rows = all.bind(format!("{since:010}")).fetch(&pool);
            let mut ids = Vec::new();
            while let Some((id, entry)) = rows.try_next().await? {
                ids.extend((!test(&entry)).then_some(id));
            }
            ids.sort();
            Ok(ids)
        })
        .await
    }

    /// Every try of one request.
    pub async fn tries_of(&self, cluster: &str, request: &str) -> Result<Vec<String>> {
        let tries = "SELECT entry FROM journal WHERE cluster = $1 AND request = $2";
        self.read_texts(sqlx::query_scalar(tries).bind(cluster).bind(request)).await
    }

    /// The creates, edits and deletes of every cluster from `first_id` on.
    pub async fn pool_entries_since(&self, first_id: &str) -> Result<Vec<String>> {
        let since = "SELECT entry FROM journal WHERE id >= $1 AND pool <> ''";
        self.read_texts(sqlx::query_scalar(since).bind(first_id)).await
    }

    /// The Node actions and `cwic` runs from `first_id` on.
    pub async fn other_entries_since(&self, cluster: &str, first_id: &str) -> Result<Vec<String>> {
        self.entries_since(cluster, "", first_id).await
    }

    /// A pool's entries from `first_id` on, newest first.
    pub async fn entries_since(
        &self,
        cluster: &str,
        pool_key: &str,
        first_id: &str,
    ) -> Result<Vec<String>> {
        let since = "SELECT entry FROM journal \
            WHERE cluster = $1 AND pool = $2 AND id >= $3 ORDER BY id DESC";
        let since = sqlx::query_scalar(since).bind(cluster).bind(storable(pool_key));
        self.read_texts(since.bind(first_id)).await
    }

    /// Takes over what dead processes left open in this cluster, and gives the audit lines that
    /// they still owed.
    pub async fn take_over_from_the_dead(&self, cluster: &str) -> Result<Vec<Unlogged>> {
        let holders = "SELECT holder FROM journal WHERE cluster = $1 AND is_open = 1 \
            UNION SELECT holder FROM unlogged WHERE cluster = $1";
        let holders = self.read_texts(sqlx::query_scalar(holders).bind(cluster)).await?;
        let mut owed = Vec::new();
        for holder in &holders {
            if *holder != self.holder && self.is_dead(holder).await? {
                owed.extend(self.write(|pool| self.take_over(pool, cluster, holder)).await?);
            }
        }
        owed.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(owed)
    }

    async fn take_over(&self, pool: AnyPool, cluster: &str, dead: &str) -> Result<Vec<Unlogged>> {
        let mut transaction = pool.begin().await?;
        let entries = "UPDATE journal SET holder = $1 \
            WHERE cluster = $2 AND holder = $3 AND is_open = 1";
        let entries = sqlx::query(entries).bind(&self.holder).bind(cluster).bind(dead);
        entries.execute(&mut *transaction).await?;
        let lines = "UPDATE unlogged SET holder = $1 \
            WHERE cluster = $2 AND holder = $3 RETURNING id, line";
        let lines = sqlx::query_as(lines).bind(&self.holder).bind(cluster).bind(dead);
        let lines: Vec<(String, String)> = lines.fetch_all(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(lines.into_iter().map(|(id, line)| Unlogged { id, line }).collect())
    }
}
