//! The writes that the guard has let pass. One says who asked, and only the watch that it was made.

use super::{
    Database, HistoryRow, Unlogged, error::Result, outside, rows::parsed, storable, stored::Stored,
};
use pooldeck_shared::{
    text::unique,
    time::{DAY, MINUTE, Seconds},
};
use sqlx::AnyConnection;

/// From its admission until a watch that is running shows a write.
const SHOWS_WITHIN: Seconds = 2 * MINUTE;
const MOST_WRITERS: i64 = 12;

#[derive(Clone)]
pub struct Admission {
    pub id: String,
    pub at: Seconds,
    /// The pool's key.
    pub pool: String,
    pub fingerprint: String,
    /// The blocked changes with this result are over, since the write starts from it.
    pub starts_from: String,
    pub user: String,
    pub is_exempt: bool,
    pub note: String,
}

/// Names in the row whoever was admitted to make that change, and leaves its audit line owing.
pub(super) async fn name_user(
    connection: &mut AnyConnection,
    cluster: &str,
    fingerprint: &str,
    is_unseen: bool,
    row: &mut HistoryRow,
) -> Result<()> {
    let earliest = row.change.at - if is_unseen { DAY } else { SHOWS_WITHIN };
    let admitted = "SELECT id, writer, is_exempt, note, change FROM admissions \
        WHERE cluster = $1 AND fingerprint = $2 AND change IN ('', $3) AND at BETWEEN $4 AND $5 \
        ORDER BY id";
    let admitted = sqlx::query_as(admitted).bind(cluster).bind(fingerprint).bind(&row.id);
    let admitted = admitted.bind(earliest).bind(row.change.at + SHOWS_WITHIN);
    let admitted: Vec<(String, String, i64, String, String)> =
        admitted.fetch_all(&mut *connection).await?;
    let Some((last, _, _, note, _)) = admitted.last() else { return Ok(()) };
    // Which of them got it through cannot be told.
    let users = unique(admitted.iter().map(|(_, user, ..)| user.as_str())).join(" or ");
    let is_new = admitted.iter().all(|(.., change)| change.is_empty());
    for (id, ..) in admitted.iter().filter(|(.., change)| change.is_empty()) {
        let made = "UPDATE admissions SET change = $3, made_by = $4, owes_line = $5 \
            WHERE cluster = $1 AND id = $2";
        let made = sqlx::query(made).bind(cluster).bind(id).bind(&row.id).bind(&users);
        made.bind(i64::from(is_new && id == last)).execute(&mut *connection).await?;
    }
    // Only a release gives one.
    let reason = parsed::<serde_json::Value>(note)?["reason"].as_str().map(String::from);
    row.change.reason = row.change.reason.take().or(reason);
    row.change.name_user(users, admitted.iter().all(|(_, _, is_exempt, ..)| *is_exempt == 1));
    Ok(())
}

impl Database {
    /// Storing it twice changes nothing.
    pub async fn add_admission(&self, cluster: &str, admission: &Admission) -> Result<()> {
        let Admission { id, at, pool: key, fingerprint, starts_from, user, is_exempt, note } =
            admission;
        self.write(async |pool| {
            let mut transaction = pool.begin().await?;
            let add = "INSERT INTO admissions (cluster, id, at, fingerprint, writer, is_exempt, note) \
                VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING";
            let add = sqlx::query(add).bind(cluster).bind(id).bind(at).bind(fingerprint);
            let add = add.bind(storable(user)).bind(i64::from(*is_exempt)).bind(note);
            add.execute(&mut *transaction).await?;
            let over = "UPDATE blocked SET is_open = 0 \
                WHERE cluster = $1 AND is_open = 1 AND result = $2 AND at <= $3";
            let over = sqlx::query(over).bind(cluster).bind(starts_from).bind(at);
            over.execute(&mut *transaction).await?;
            // After trouble with the database, the change can be stored first.
            let made = "SELECT id, change FROM outside_changes \
                WHERE cluster = $1 AND pool = $2 AND at >= $3 AND fingerprint = $4 ORDER BY id";
            let made = sqlx::query_as(made).bind(cluster).bind(storable(key)).bind(at);
            let made: Vec<(String, String)> =
                made.bind(fingerprint).fetch_all(&mut *transaction).await?;
            for (id, change) in made {
                let mut row = HistoryRow { id, change: parsed(&change).map(|Stored(it)| it)? };
                if row.change.tool.is_none() {
                    name_user(&mut transaction, cluster, fingerprint, false, &mut row).await?;
                    outside::amend(&mut transaction, cluster, &row).await?;
                }
            }
            Ok(transaction.commit().await?)
        })
        .await
    }

    /// Makes the audit lines that are owing this process's to write. `line` is given an
    /// admission's time, its users and its note.
    pub async fn take_lines_of_admissions(
        &self,
        cluster: &str,
        line: impl Fn(Seconds, String, &str) -> String,
    ) -> Result<Vec<Unlogged>> {
        let owing = "SELECT id FROM admissions WHERE cluster = $1 AND owes_line = 1 LIMIT 1";
        if self.read_texts(sqlx::query_scalar(owing).bind(cluster)).await?.is_empty() {
            return Ok(Vec::new());
        }
        self.write(async |pool| {
            let mut transaction = pool.begin().await?;
            let take = "UPDATE admissions SET owes_line = 0 WHERE cluster = $1 AND owes_line = 1 \
                RETURNING id, at, made_by, note";
            let mut taken: Vec<(String, Seconds, String, String)> =
                sqlx::query_as(take).bind(cluster).fetch_all(&mut *transaction).await?;
            taken.sort();
            let mut lines = Vec::new();
            for (id, at, users, note) in taken {
                let line = line(at, users, &note);
                let keep =
                    "INSERT INTO unlogged (id, cluster, holder, line) VALUES ($1, $2, $3, $4)";
                let keep = sqlx::query(keep).bind(&id).bind(cluster).bind(&self.holder);
                keep.bind(&line).execute(&mut *transaction).await?;
                lines.push(Unlogged { id, line });
            }
            transaction.commit().await?;
            Ok(lines)
        })
        .await
    }

    /// The controllers and ServiceAccounts that have made a change since then, the latest first.
    pub async fn system_writers(&self, cluster: &str, since: Seconds) -> Result<Vec<String>> {
        let writers = "SELECT writer FROM admissions \
            WHERE cluster = $1 AND at >= $2 AND change <> '' AND writer LIKE 'system:%' \
            GROUP BY writer ORDER BY MAX(at) DESC LIMIT $3";
        self.read_texts(sqlx::query_scalar(writers).bind(cluster).bind(since).bind(MOST_WRITERS))
            .await
    }
}
