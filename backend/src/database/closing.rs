//! Closing the books: rates become five-minute sheets, those hours, and those days.

use super::{
    Database, Leadership, Part,
    error::Result,
    ledger::{books, closed, each_accrued, each_in_sheets},
    rows::{Table, json},
};
use pooldeck_shared::{
    record::ledger::{COUNTED, Grain, Line, Period, Sheet, by_kind},
    text::group_by,
    time::Seconds,
};
use sqlx::AnyConnection;

const SHEETS: Table =
    Table { name: "sheets", keys: &["seconds", "part", "began"], values: &["lines"] };

async fn put_sheet(
    connection: &mut AnyConnection,
    cluster: &str,
    grain: Grain,
    start: Seconds,
    lines: &[Line],
) -> Result<()> {
    let row = |part: Part, lines| {
        vec![grain.seconds().into(), part.name().as_str().into(), start.into(), lines]
    };
    let mut rows = vec![row(Part::Whole, json(&lines)), row(Part::Kinds, json(&by_kind(lines)))];
    for (pool, lines) in group_by(lines, |Line(account, _)| &account.pool) {
        rows.push(match pool.as_str() {
            COUNTED => row(Part::Counts, json(&lines)),
            _ => row(Part::KindsOfPool(pool.clone()), json(&by_kind(lines))),
        });
    }
    SHEETS.put(connection, cluster, rows).await
}

/// Closes all that lies between the last closing and `until`.
async fn close(connection: &mut AnyConnection, cluster: &str, until: Seconds) -> Result<()> {
    let from = closed(connection, cluster).await?.unwrap_or(until);
    let books = books(connection, cluster, Period::new(from, until)).await?;
    let period = Period::new(books.closed, until);
    if period.seconds() == 0 {
        return Ok(());
    }
    let slots = books.watched.slots_in(period);
    let periods = Vec::from_iter(slots.iter().map(|start| Grain::Slot.period_at(*start)));
    let mut sheets = vec![Sheet::default(); slots.len()];
    let add = |place: usize, Line(account, amount)| sheets[place].add(account, amount);
    each_accrued(connection, cluster, &Part::Whole, (&periods, &books.watched), add).await?;
    for (start, sheet) in slots.iter().zip(sheets) {
        put_sheet(connection, cluster, Grain::Slot, *start, &sheet.into_lines()).await?;
    }
    for (grain, finer) in [(Grain::Hour, Grain::Slot), (Grain::Day, Grain::Hour)] {
        // The one that was open at the last closing may have nothing new, and be complete now.
        let mut starts = Vec::from_iter([&period.from].into_iter().chain(&slots).copied());
        starts.iter_mut().for_each(|start| *start = grain.start_of(*start));
        starts.dedup();
        for whole in starts.into_iter().map(|start| grain.period_at(start)) {
            if whole.to <= until {
                let mut sheet = Sheet::default();
                let add = |_, Line(account, amount)| sheet.add(account, amount);
                each_in_sheets(connection, cluster, &Part::Whole, (finer, whole), add).await?;
                put_sheet(connection, cluster, grain, whole.from, &sheet.into_lines()).await?;
            }
        }
    }
    for statement in [
        "UPDATE leaders SET closed = $2 WHERE cluster = $1",
        "DELETE FROM rates WHERE cluster = $1 AND began < ( \
            SELECT MAX(began) FROM rates AS later \
            WHERE later.cluster = $1 AND later.pool = rates.pool AND later.began <= $2)",
        "DELETE FROM rates WHERE cluster = $1 AND began <= $2 AND lines = '[]'",
    ] {
        sqlx::query(statement).bind(cluster).bind(until).execute(&mut *connection).await?;
    }
    Ok(())
}

/// Takes back what is dated after `now`, and gives the time until which the books are then closed.
async fn reopen(connection: &mut AnyConnection, cluster: &str, now: Seconds) -> Result<Seconds> {
    let slot = Grain::Slot.period_at(Grain::Slot.start_of(now));
    let books = books(connection, cluster, slot).await?;
    // A sheet cannot become rates again.
    let is_in_use = books.watched.seconds_in(slot) > 0;
    let closed = books.closed.min(if is_in_use { slot.to } else { slot.from });
    for (statement, time) in [
        ("UPDATE leaders SET closed = $2 WHERE cluster = $1", closed),
        ("DELETE FROM sheets WHERE cluster = $1 AND began + seconds > $2", closed),
        ("DELETE FROM rates WHERE cluster = $1 AND began > $2", closed.max(now)),
        ("DELETE FROM watched WHERE cluster = $1 AND began >= $2", closed.max(now)),
        ("UPDATE watched SET ended = $2 WHERE cluster = $1 AND ended > $2", closed.max(now)),
    ] {
        sqlx::query(statement).bind(cluster).bind(time).execute(&mut *connection).await?;
    }
    Ok(closed)
}

/// Drops the fine sheets that have grown old.
async fn thin_out(connection: &mut AnyConnection, cluster: &str, closed: Seconds) -> Result<()> {
    for grain in [Grain::Slot, Grain::Hour] {
        let starts = "SELECT began FROM sheets WHERE cluster = $1 AND seconds = $2 AND part = $3";
        let starts = sqlx::query_scalar(starts).bind(cluster).bind(grain.seconds());
        let starts: Vec<i64> = starts.bind(Part::Kinds.name()).fetch_all(&mut *connection).await?;
        for start in starts.into_iter().filter(|start| !grain.is_kept(*start, closed)) {
            let drop = "DELETE FROM sheets WHERE cluster = $1 AND seconds = $2 AND began = $3 \
                AND part <> $4";
            let kept = if grain == Grain::Hour { Part::Counts.name() } else { String::new() };
            let drop = sqlx::query(drop).bind(cluster).bind(grain.seconds()).bind(start).bind(kept);
            drop.execute(&mut *connection).await?;
        }
    }
    Ok(())
}

impl Database {
    /// `until` starts a slot, and nothing more is posted before it. It is at least `certain` by now,
    /// whatever the clock says. `false` if the term is over.
    pub async fn close_books(
        &self,
        leadership: &Leadership,
        until: Seconds,
        certain: Seconds,
    ) -> Result<bool> {
        self.write(async |pool| {
            let Some(mut transaction) = self.begin_in(&pool, leadership).await? else {
                return Ok(false);
            };
            close(&mut transaction, &leadership.cluster, until).await?;
            thin_out(&mut transaction, &leadership.cluster, until.min(certain)).await?;
            transaction.commit().await?;
            Ok(true)
        })
        .await
    }

    /// For books that a wrong clock has carried into the future. Gives the time until which they
    /// stay closed, or `None` if the term is over.
    pub async fn reopen_books(
        &self,
        leadership: &Leadership,
        now: Seconds,
    ) -> Result<Option<Seconds>> {
        self.write(async |pool| {
            let Some(mut transaction) = self.begin_in(&pool, leadership).await? else {
                return Ok(None);
            };
            let closed = reopen(&mut transaction, &leadership.cluster, now).await?;
            transaction.commit().await?;
            Ok(Some(closed))
        })
        .await
    }

    /// For a simulated past.
    pub async fn add_sheets(
        &self,
        leadership: &Leadership,
        all: &[(Grain, Seconds, Vec<Line>)],
    ) -> Result<()> {
        self.write(async |pool| {
            let Some(mut transaction) = self.begin_in(&pool, leadership).await? else {
                return Ok(());
            };
            for (grain, start, lines) in all {
                let (cluster, is_thinned) =
                    (&leadership.cluster, lines.iter().all(|it| it.0.pool == COUNTED));
                if is_thinned {
                    let cells = vec![
                        grain.seconds().into(),
                        Part::Counts.name().as_str().into(),
                        (*start).into(),
                        json(lines),
                    ];
                    SHEETS.put(&mut transaction, cluster, vec![cells]).await?;
                } else {
                    put_sheet(&mut transaction, cluster, *grain, *start, lines).await?;
                }
            }
            Ok(transaction.commit().await?)
        })
        .await
    }
}
