//! A month's cost by team, in whole dollars that add up.

use super::{Period, UNALLOCATED_ROW, Usage, UsageRow};
use crate::time::{MINUTE, Seconds, timestamp};
use jiff::{ToSpan, civil::Date, tz::TimeZone};

/// After this long, no leader can still hold usage of a month that has ended.
const SETTLED_AFTER: Seconds = 15 * MINUTE;
/// The rule itself, since a browser has no database of time zones that we can read.
const EASTERN: &str = "EST5EDT,M3.2.0,M11.1.0";
const INVOICE_ENDS_AT_HOUR: i8 = 17;

#[apply(wire!)]
#[derive(Copy, Default)]
pub enum Basis {
    /// From midnight to midnight in UTC.
    #[default]
    Calendar,
    /// CoreWeave's, which ends at 5 p.m. Eastern time on the month's last day.
    Invoice,
}

/// It holds its first day.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Month(Date, Basis);

impl Month {
    /// Such as `2026-11`.
    pub fn parse(code: &str, basis: Basis) -> Option<Self> {
        let first: Date = format!("{code}-01").parse().ok()?;
        (1971..9999).contains(&first.year()).then_some(Self(first, basis))
    }

    pub fn at(time: Seconds, basis: Basis) -> Option<Self> {
        let month = Self::parse(timestamp(time).get(..7)?, basis)?;
        Some(if time < month.period().to { month } else { month.next() })
    }

    /// As much of it as has passed.
    pub fn so_far(self, now: Seconds) -> Period {
        let Period { from, to } = self.period();
        Period::new(from, now.clamp(from, to))
    }

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1.month()), self.1)
    }

    pub fn code(self) -> String {
        self.0.strftime("%Y-%m").to_string()
    }

    fn start(self) -> Option<Seconds> {
        let (time, zone) = match self.1 {
            Basis::Calendar => (self.0.at(0, 0, 0, 0), TimeZone::UTC),
            Basis::Invoice => (
                self.0.yesterday().ok()?.at(INVOICE_ENDS_AT_HOUR, 0, 0, 0),
                TimeZone::posix(EASTERN).ok()?,
            ),
        };
        Some(zone.to_timestamp(time).ok()?.as_second())
    }

    pub fn period(self) -> Period {
        Period::new(self.start().unwrap_or(0), self.next().start().unwrap_or(0))
    }
}

/// In whole dollars.
#[apply(wire!)]
#[derive(Default)]
pub struct StatementRow {
    pub team: String,
    pub allocated: i64,
    /// Idle, stranded or unavailable, in the team's own pools.
    pub wasted: i64,
    /// The same in pools of no team, and reservations that went unused.
    pub shared: i64,
    pub total: i64,
    pub allocated_gpu_hours: f64,
    pub unpriced_node_hours: f64,
}

#[apply(wire!)]
pub struct Statement {
    pub month: String,
    pub basis: Basis,
    #[serde(flatten)]
    pub period: Period,
    /// It is over, so its figures stay as they are.
    pub closed: bool,
    pub clusters: Vec<String>,
    /// The costliest first, and what is shared last.
    pub rows: Vec<StatementRow>,
    pub total: StatementRow,
    /// What it leaves out: gaps, hours without a price, and clusters that did not answer.
    pub caveats: Vec<String>,
}

/// Each is rounded up or down, so that their sum is the rounded sum.
fn in_whole_dollars(amounts: &[f64]) -> Vec<i64> {
    let mut whole = Vec::from_iter(amounts.iter().map(|amount| amount.floor() as i64));
    let left = amounts.iter().sum::<f64>().round() as i64 - whole.iter().sum::<i64>();
    let mut places = Vec::from_iter(0..amounts.len());
    places.sort_by(|a, b| amounts[*b].fract().total_cmp(&amounts[*a].fract()));
    places.into_iter().take(left.max(0) as usize).for_each(|place| whole[place] += 1);
    whole
}

impl Statement {
    /// `usage` is by team, of the month as far as it has come.
    pub fn of(month: Month, usage: &Usage, now: Seconds) -> Self {
        let is_empty =
            |row: &UsageRow| row.cost + row.gpu_hours.total() + row.unpriced_node_hours == 0.0;
        let mut teams = Vec::from_iter(usage.rows.iter().filter(|row| !is_empty(row)));
        teams.sort_by_key(|row| row.key == UNALLOCATED_ROW);
        let costs =
            |row: &&UsageRow| [row.cost_by_kind.allocated, row.wasted_cost(), row.shared_cost];
        let dollars = in_whole_dollars(&Vec::from_iter(teams.iter().flat_map(costs)));
        let mut total = StatementRow::default();
        let row = |(row, dollars): (&&UsageRow, &[i64])| {
            let own = StatementRow {
                team: row.key.clone(),
                allocated: dollars[0],
                wasted: dollars[1],
                shared: dollars[2],
                total: dollars.iter().sum(),
                allocated_gpu_hours: row.gpu_hours.allocated,
                unpriced_node_hours: row.unpriced_node_hours,
            };
            total.allocated += own.allocated;
            total.wasted += own.wasted;
            total.shared += own.shared;
            total.total += own.total;
            total.allocated_gpu_hours += own.allocated_gpu_hours;
            total.unpriced_node_hours += own.unpriced_node_hours;
            own
        };
        let rows = Vec::from_iter(teams.iter().zip(dollars.chunks(3)).map(row));
        let closed = now >= month.period().to + SETTLED_AFTER;
        // The last few seconds of an open month are on their way.
        let mut caveats = usage.gaps_in_words(if closed { 0 } else { MINUTE });
        if total.unpriced_node_hours > 0.0 {
            let hours = total.unpriced_node_hours;
            caveats.push(format!("{hours:.1} Node-hours have no known price, and are in no cost."));
        }
        if usage.partial {
            caveats
                .push("It leaves out a cluster that could not say whether you may see it.".into());
        }
        Self {
            month: month.code(),
            basis: month.1,
            period: month.period(),
            clusters: usage.clusters.iter().map(|cluster| cluster.name.clone()).collect(),
            closed,
            rows,
            total,
            caveats,
        }
    }

    pub fn csv(&self) -> String {
        let header = "team allocated_usd wasted_usd shared_usd total_usd allocated_gpu_hours \
            unpriced_node_hours from to closed clusters caveats";
        let record = |row: &StatementRow| {
            let mut cells = vec![row.team.clone()];
            cells.extend(
                [row.allocated, row.wasted, row.shared, row.total].map(|it| it.to_string()),
            );
            cells.extend(
                [row.allocated_gpu_hours, row.unpriced_node_hours].map(|it| format!("{it:.3}")),
            );
            cells.extend([self.period.from, self.period.to].map(timestamp));
            cells.extend([
                self.closed.to_string(),
                self.clusters.join(" "),
                self.caveats.join(" "),
            ]);
            cells
        };
        let header = header.split(' ').map(String::from).collect();
        crate::text::csv([header].into_iter().chain(self.rows.iter().map(record)))
    }
}
