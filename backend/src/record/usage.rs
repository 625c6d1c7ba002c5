//! Reads the ledger: closed sheets for most of a period, and the latest rates for the rest.

use super::{MetricsSource, Record, RecordError, Result};
use crate::{
    auth::Actor,
    database::{Books, DatabaseError, Part},
};
use pooldeck_shared::record::{
    Reader,
    ledger::{
        Account, Billed, By, Chart, HIDDEN_ROW, Kind, Line, Period, Piece, Sheet, Table,
        TeamSeries, Usage, WHOLE, Watched, bars_of, pieces,
    },
};
use std::collections::BTreeMap;

/// Whole sheets are large, and SQLite reads ahead of whoever takes its rows.
const WHOLE_SHEETS_AT_ONCE: usize = 8;
const SMALL_SHEETS_AT_ONCE: usize = 500;

/// Only this team's usage, and only this pool's.
#[derive(Default)]
pub struct Filter {
    pub team: Option<String>,
    /// Its key.
    pub pool: Option<String>,
}

impl Filter {
    /// What is hidden matches nothing, or a filter would answer guesses at it.
    fn keeps(&self, actor: &Actor, account: &Account) -> bool {
        let matches = |wanted: &Option<String>, by: By| {
            wanted.as_ref().is_none_or(|it| it == by.key(account) && !is_hidden(actor, by, account))
        };
        matches(&self.team, By::Team) && matches(&self.pool, By::Pool)
    }
}

/// A whole cluster's totals are for every reader.
fn is_hidden(actor: &Actor, by: By, account: &Account) -> bool {
    let names_a_run = by.names_work() && account.kind == Kind::Allocated;
    by != By::Cluster
        && (!actor.visibility.sees_pool_key(&account.pool)
            || (names_a_run && !actor.visibility.sees_run(&account.run)))
}

impl Record {
    /// Of the pool with this name, or of all.
    pub async fn billed(&self, actor: &Actor, period: Period, pool: Option<&str>) -> Billed {
        let source = self.post_of(&actor.cluster).map_or(&MetricsSource::None, |post| &post.source);
        source.billed(&actor.cluster, period, pool).await
    }

    pub async fn usage(
        &self,
        actor: &Actor,
        period: Period,
        by: By,
        filter: &Filter,
    ) -> Result<Usage> {
        Ok(self.usage_and_watched(actor, period, by, filter).await?.0)
    }

    pub(super) async fn usage_and_watched(
        &self,
        actor: &Actor,
        period: Period,
        by: By,
        filter: &Filter,
    ) -> Result<(Usage, Watched)> {
        let cluster = self.cluster_id(actor).await;
        let _turn = self.ledger_reads.acquire().await;
        loop {
            let books = self.database.books(&cluster, period).await.map_err(self.failure())?;
            let mut table = Table::new(by);
            let add = |_, line: Line| {
                if filter.keeps(actor, &line.0) {
                    table.add(&line, is_hidden(actor, by, &line.0));
                }
            };
            let periods = [period];
            let read = self.read(&cluster, &books, &Part::Whole, &periods, add);
            if read.await.map_err(self.failure())? {
                let usage = table.finish(actor.cluster.name(), period, &books.watched);
                return Ok((usage.ok_or(RecordError::TooManyRows)?, books.watched));
            }
        }
    }

    /// One actor for each cluster.
    pub async fn fleet_usage(
        &self,
        actors: &[Actor],
        period: Period,
        by: By,
        filter: &Filter,
    ) -> Result<Usage> {
        let parts = actors.iter().map(|actor| self.usage(actor, period, by, filter));
        let usage = Usage::of_fleet(futures::future::try_join_all(parts).await?, period, by);
        if usage.rows.len() > Table::MOST_ROWS { Err(RecordError::TooManyRows) } else { Ok(usage) }
    }

    pub async fn fleet_chart(
        &self,
        actors: &[Actor],
        period: Period,
        by_team: bool,
    ) -> Result<Chart> {
        let part = if by_team { Part::Whole } else { Part::Kinds };
        let (mut fleet, mut teams) = (None::<Chart>, BTreeMap::<String, Vec<f64>>::new());
        let periods = bars_of(period, self.clock.now());
        for actor in actors {
            let (chart, own) = self.bars(actor, period, &part, Some(&periods)).await?;
            for (team, sums) in own {
                let all = teams.entry(team).or_insert_with(|| vec![0.0; periods.len()]);
                for ((all, sum), bar) in all.iter_mut().zip(sums).zip(&chart.bars) {
                    *all += sum as f64 / (WHOLE * bar.recorded_seconds.max(1)) as f64;
                }
            }
            fleet = fleet.and_then(|others| others.plus(&chart)).or(Some(chart));
        }
        let chart = fleet.unwrap_or_else(|| Chart::new(period, Vec::new(), &Watched::default()));
        Ok(Chart { teams: TeamSeries::largest(teams), ..chart })
    }

    /// Of one pool, by its key, or of all.
    pub async fn chart(&self, actor: &Actor, period: Period, pool: Option<&str>) -> Result<Chart> {
        let part = pool.map_or(Part::Kinds, |key| Part::KindsOfPool(key.into()));
        Ok(self.bars(actor, period, &part, None).await?.0)
    }

    /// With `Part::Whole` it also gives each team's GPU-seconds in each bar. Clusters that are to be
    /// added up need the same `periods`.
    async fn bars(
        &self,
        actor: &Actor,
        period: Period,
        part: &Part,
        periods: Option<&[Period]>,
    ) -> Result<(Chart, BTreeMap<String, Vec<i64>>)> {
        let cluster = self.cluster_id(actor).await;
        let _turn = self.ledger_reads.acquire().await;
        loop {
            let books = self.database.books(&cluster, period).await.map_err(self.failure())?;
            let periods = periods.map_or_else(|| bars_of(period, books.closed), Vec::from);
            let (mut sums, mut teams) = (vec![Sheet::default(); periods.len()], BTreeMap::new());
            let add = |place: usize, line: Line| {
                sums[place].add_by_kind(&line);
                let Line(account, amount) = &line;
                if *part == Part::Whole && Kind::ALL.contains(&account.kind) {
                    let is_hidden = is_hidden(actor, By::Team, account);
                    let team = if is_hidden { HIDDEN_ROW } else { By::Team.key(account) };
                    teams.entry(team.into()).or_insert_with(|| vec![0; periods.len()])[place] +=
                        amount.gpus;
                }
            };
            if self.read(&cluster, &books, part, &periods, add).await.map_err(self.failure())? {
                let bars = periods.into_iter().zip(sums.into_iter().map(Sheet::into_lines));
                return Ok((Chart::new(period, bars.collect(), &books.watched), teams));
            }
        }
    }

    /// Gives `add` all that accrued in each period, with that period's place. `false` if the books
    /// were closed meanwhile, which moves some of it and happens once in five minutes.
    async fn read(
        &self,
        cluster: &str,
        books: &Books,
        part: &Part,
        periods: &[Period],
        mut add: impl FnMut(usize, Line),
    ) -> std::result::Result<bool, DatabaseError> {
        let Books { closed, watched } = books;
        let mut wanted: Vec<(usize, Piece)> = Vec::new();
        for (place, period) in periods.iter().enumerate() {
            let pieces = pieces(*period, *closed).into_iter();
            let watched_pieces = pieces.filter(|piece| watched.seconds_in(piece.wanted) > 0);
            wanted.extend(watched_pieces.map(|piece| (place, piece)));
        }
        let open = |period: &Period| Period::new(period.from.max(*closed), period.to);
        let open: Vec<Period> = periods.iter().map(open).collect();
        if open.iter().any(|period| period.seconds() > 0) {
            self.database.each_accrued(cluster, part, (&open, watched), &mut add).await?;
        }
        let most = if *part == Part::Whole { WHOLE_SHEETS_AT_ONCE } else { SMALL_SHEETS_AT_ONCE };
        let of_one_grain = wanted.chunk_by(|a, b| a.1.grain == b.1.grain);
        let chunks: Vec<_> = of_one_grain.flat_map(|alike| alike.chunks(most)).collect();
        for chunk in chunks {
            let (first, last) = (chunk[0].1, chunk[chunk.len() - 1].1);
            let starts = Period::new(first.start, last.start + 1);
            let share =
                |(place, piece): &(usize, Piece)| (piece.start, (*place, piece.share(watched)));
            let shares: BTreeMap<_, _> = chunk.iter().map(share).collect();
            let add = |start, Line(account, amount)| {
                if let Some(&(place, (from, to, whole))) = shares.get(&start) {
                    add(place, Line(account, amount.part(from, to, whole)));
                }
            };
            self.database.each_in_sheets(cluster, part, (first.grain, starts), add).await?;
        }
        Ok(self.database.closed_until(cluster).await?.unwrap_or(0) == *closed)
    }
}
