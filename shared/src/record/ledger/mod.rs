//! The ledger: every GPU-second that was watched, in exactly one account.
//!
//! All figures are whole thousandths, so that sums are exact in any order.

mod census;
mod chart;
mod periods;
mod projection;
mod rates;
mod renewal;
mod statement;
mod table;
mod total;

pub use census::{COUNTED, Census, CountedHour, Counts, counted_lines};
pub use chart::{Bar, Billed, BilledPoint, Chart, TeamSeries, bars_of};
pub use periods::{Grain, Period, Piece, Watched, pieces};
pub use projection::{MonthAhead, Projection, Running, TeamAhead};
pub use rates::{
    Rater, UNUSED_RESERVATION, WAITING, WITHOUT_POOL, unused_reservations, waiting_line,
};
pub use renewal::{Renewal, RenewalOption, ReservedType, ReservedTypes, TypeBar, TypeUse};
pub use statement::{Basis, Month, Statement, StatementRow};
pub use table::{By, ByKind, ClusterRecord, HIDDEN_ROW, Table, UNALLOCATED_ROW, Usage, UsageRow};
pub use total::Total;

use crate::time::Seconds;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, ops::AddAssign};

/// One GPU, Node or dollar, in the ledger's units.
pub const WHOLE: i64 = 1000;

#[apply(wire!)]
#[derive(Copy, Default, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[cfg_attr(feature = "openapi", schema(as = UsageKind))]
pub enum Kind {
    #[default]
    Allocated,
    Stranded,
    Idle,
    Unavailable,
    /// Asked for by runs that wait. Nobody has these GPUs, so they are in no sum of the others.
    Waiting,
    /// The Nodes of a type that a reservation could cover. They are in one of the first four too.
    Counted,
}

impl Kind {
    /// Of the GPUs that there are.
    pub const ALL: [Self; 4] = [Self::Allocated, Self::Stranded, Self::Idle, Self::Unavailable];

    pub fn code(self) -> &'static str {
        match self {
            Self::Allocated => "allocated",
            Self::Stranded => "stranded",
            Self::Idle => "idle",
            Self::Unavailable => "unavailable",
            Self::Waiting => "waiting",
            Self::Counted => "counted",
        }
    }

    pub fn word(self) -> &'static str {
        self.into()
    }
}

/// Only what is allocated has a run. The team of the rest is its pool's, if that has one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    /// The pool's key.
    pub pool: String,
    pub instance_type: String,
    pub kind: Kind,
    pub team: String,
    pub run: String,
}

impl Account {
    pub fn new(pool: &str, instance_type: &str, kind: Kind) -> Self {
        Self { pool: pool.into(), instance_type: instance_type.into(), kind, ..Self::default() }
    }

    pub fn of_run(self, team: &str, run: &str) -> Self {
        Self { team: team.into(), run: run.into(), ..self }
    }
}

/// What is held at one moment or, multiplied by seconds, over a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub gpus: i64,
    pub nodes: i64,
    /// Dollars an hour.
    pub cost: i64,
    /// Those of the Nodes whose price is unknown, and so is missing from the cost.
    pub unpriced: i64,
    /// Those of the allocated GPUs whose use was measured, and those of them that did nothing.
    pub measured: i64,
    pub resting: i64,
}

impl Amount {
    pub fn new(gpus: i64, nodes: i64, cost: Option<i64>) -> Self {
        Self {
            gpus,
            nodes,
            cost: cost.unwrap_or(0),
            unpriced: cost.map_or(nodes, |_| 0),
            measured: 0,
            resting: 0,
        }
    }

    fn map(self, each: impl Fn(i64) -> i64) -> Self {
        Self::of_figures(&self.figures().map(each))
    }

    /// In the order in which they are stored.
    fn figures(self) -> [i64; 6] {
        [self.gpus, self.nodes, self.cost, self.unpriced, self.measured, self.resting]
    }

    fn of_figures(figures: &[i64]) -> Self {
        let figure = |place: usize| figures.get(place).copied().unwrap_or(0);
        let [gpus, nodes, cost, unpriced, measured, resting] = std::array::from_fn(figure);
        Self { gpus, nodes, cost, unpriced, measured, resting }
    }

    pub fn times(self, seconds: Seconds) -> Self {
        self.map(|figure| figure.saturating_mul(seconds))
    }

    /// The part of it that lies between two points of `whole`. Neighbouring parts add up exactly.
    pub fn part(self, from: i64, to: i64, whole: i64) -> Self {
        if from == 0 && to == whole {
            return self;
        }
        let until = |figure, point| i128::from(figure) * i128::from(point) / i128::from(whole);
        self.map(|figure| (until(figure, to) - until(figure, from)) as i64)
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.gpus = self.gpus.saturating_add(other.gpus);
        self.nodes = self.nodes.saturating_add(other.nodes);
        self.cost = self.cost.saturating_add(other.cost);
        self.unpriced = self.unpriced.saturating_add(other.unpriced);
        self.measured = self.measured.saturating_add(other.measured);
        self.resting = self.resting.saturating_add(other.resting);
    }
}

/// A figure of an amount over time, in hours: GPU-hours, Node-hours or dollars.
pub fn in_hours(figure: i64) -> f64 {
    figure as f64 / (WHOLE * crate::time::HOUR) as f64
}

/// An account with its amount. It is stored as a list, which is a third of the size of a map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredLine", into = "StoredLine")]
pub struct Line(pub Account, pub Amount);

/// A stored format, as is the next. The figures of measured use are left out where there are none.
#[derive(Serialize, Deserialize)]
struct StoredLine(String, String, #[serde(with = "StoredKind")] Kind, String, String, Vec<i64>);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Kind", rename_all = "camelCase")]
enum StoredKind {
    Allocated,
    Stranded,
    Idle,
    Unavailable,
    Waiting,
    Counted,
}

impl From<StoredLine> for Line {
    fn from(StoredLine(pool, instance_type, kind, team, run, figures): StoredLine) -> Self {
        let account = Account { pool, instance_type, kind, team, run };
        Self(account, Amount::of_figures(&figures))
    }
}

impl From<Line> for StoredLine {
    fn from(Line(account, amount): Line) -> Self {
        let Account { pool, instance_type, kind, team, run } = account;
        let figures = amount.figures()[..if amount.measured == 0 { 4 } else { 6 }].to_vec();
        Self(pool, instance_type, kind, team, run, figures)
    }
}

/// Amounts, added up by account.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet(BTreeMap<Account, Amount>);

impl Sheet {
    pub fn add(&mut self, account: Account, amount: Amount) {
        *self.0.entry(account).or_default() += amount;
    }

    /// Whatever else tells the accounts apart.
    pub fn add_by_kind(&mut self, Line(account, amount): &Line) {
        self.add(Account::new("", "", account.kind), *amount);
    }

    pub fn into_lines(self) -> Vec<Line> {
        self.0.into_iter().map(|(account, amount)| Line(account, amount)).collect()
    }
}

impl FromIterator<Line> for Sheet {
    fn from_iter<I: IntoIterator<Item = Line>>(lines: I) -> Self {
        let mut sheet = Self::default();
        lines.into_iter().for_each(|Line(account, amount)| sheet.add(account, amount));
        sheet
    }
}

/// One line for each kind.
pub fn by_kind<'a>(lines: impl IntoIterator<Item = &'a Line>) -> Vec<Line> {
    let mut sheet = Sheet::default();
    lines.into_iter().for_each(|line| sheet.add_by_kind(line));
    sheet.into_lines()
}
