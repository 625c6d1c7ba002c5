//! Usage as a table, and as CSV.

use super::{Account, Amount, Kind, Line, Period, Watched, in_hours};
use crate::time::{Seconds, timestamp};
use std::collections::HashMap;

/// No pool, type, team or run can have one of these names.
pub const HIDDEN_ROW: &str = "(hidden)";
pub const UNALLOCATED_ROW: &str = "(unallocated)";
const UNNAMED_ROW: &str = "(unknown)";

#[apply(wire!)]
#[derive(Copy, Default, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum By {
    #[default]
    Pool,
    Team,
    Type,
    Workload,
}

impl By {
    pub const ALL: [Self; 4] = [Self::Team, Self::Pool, Self::Type, Self::Workload];

    pub fn code(self) -> &'static str {
        self.into()
    }

    /// Whether its rows tell something of Pods.
    pub fn names_work(self) -> bool {
        matches!(self, Self::Team | Self::Workload)
    }

    fn key(self, account: &Account) -> &str {
        let key = match self {
            Self::Pool => &account.pool,
            Self::Type => &account.instance_type,
            _ if account.kind != Kind::Allocated => UNALLOCATED_ROW,
            Self::Team => &account.team,
            Self::Workload => &account.run,
        };
        if key.is_empty() { UNNAMED_ROW } else { key }
    }
}

#[apply(wire!)]
#[derive(Copy, Default)]
pub struct ByKind {
    pub allocated: f64,
    pub stranded: f64,
    pub idle: f64,
    pub unavailable: f64,
}

impl ByKind {
    pub fn from_fn(figure: impl Fn(Kind) -> f64) -> Self {
        let [allocated, stranded, idle, unavailable] = Kind::ALL.map(figure);
        Self { allocated, stranded, idle, unavailable }
    }

    pub fn get(self, kind: Kind) -> f64 {
        match kind {
            Kind::Allocated => self.allocated,
            Kind::Stranded => self.stranded,
            Kind::Idle => self.idle,
            Kind::Unavailable => self.unavailable,
            Kind::Waiting => 0.0,
        }
    }

    pub fn total(self) -> f64 {
        self.allocated + self.stranded + self.idle + self.unavailable
    }

    /// All that is not allocated.
    pub fn waste(self) -> f64 {
        self.stranded + self.idle + self.unavailable
    }
}

#[apply(wire!)]
pub struct UsageRow {
    pub key: String,
    pub gpu_hours: ByKind,
    /// Of Nodes without GPUs.
    pub cpu_node_hours: f64,
    pub node_hours: f64,
    /// An estimate in dollars, at the prices of the time.
    pub cost: f64,
    pub cost_by_kind: ByKind,
    /// Node-hours whose price is unknown, and which the cost therefore leaves out.
    pub unpriced_node_hours: f64,
}

#[apply(wire!)]
// Schemas share one set of names, and a pool's row has a `Usage` already.
#[cfg_attr(feature = "openapi", schema(as = UsageReport))]
pub struct Usage {
    /// The costliest first.
    pub rows: Vec<UsageRow>,
    /// How much of the period somebody was recording. The rest is unknown, and in no figure.
    pub recorded_seconds: Seconds,
    #[serde(flatten)]
    pub period: Period,
    pub by: By,
    /// What waiting runs asked for. Absent if none is recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_gpu_hours: Option<f64>,
}

#[derive(Default)]
struct Sums {
    by_kind: [Amount; 4],
    cpu_nodes: i64,
}

/// Adds up lines into rows.
pub struct Table {
    by: By,
    rows: HashMap<String, Sums>,
    waiting: Amount,
}

impl Table {
    /// More would not fit in the backend's memory, or on a page.
    pub const MOST_ROWS: usize = 50_000;

    pub fn new(by: By) -> Self {
        Self { by, rows: HashMap::new(), waiting: Amount::default() }
    }

    pub fn add(&mut self, Line(account, amount): &Line, is_hidden: bool) {
        if account.kind == Kind::Waiting {
            self.waiting += *amount;
            return;
        }
        let key = if is_hidden { HIDDEN_ROW } else { self.by.key(account) };
        let is_full = self.rows.len() > Self::MOST_ROWS;
        let sums = match self.rows.get_mut(key) {
            Some(sums) => sums,
            None if is_full => return,
            None => self.rows.entry(key.into()).or_default(),
        };
        sums.by_kind[account.kind as usize] += *amount;
        if amount.gpus == 0 {
            sums.cpu_nodes += amount.nodes;
        }
    }

    /// `None` if it has too many rows.
    pub fn finish(self, period: Period, watched: &Watched) -> Option<Usage> {
        if self.rows.len() > Self::MOST_ROWS {
            return None;
        }
        let row = |(key, sums): (String, Sums)| {
            let hours = |figure: fn(Amount) -> i64| {
                ByKind::from_fn(|kind| in_hours(figure(sums.by_kind[kind as usize])))
            };
            let cost_by_kind = hours(|amount| amount.cost);
            UsageRow {
                key,
                gpu_hours: hours(|amount| amount.gpus),
                cpu_node_hours: in_hours(sums.cpu_nodes),
                node_hours: hours(|amount| amount.nodes).total(),
                cost: cost_by_kind.total(),
                cost_by_kind,
                unpriced_node_hours: hours(|amount| amount.unpriced).total(),
            }
        };
        let mut rows: Vec<UsageRow> = self.rows.into_iter().map(row).collect();
        rows.sort_by(|a, b| b.cost.total_cmp(&a.cost).then_with(|| a.key.cmp(&b.key)));
        let waiting_gpu_hours = (self.waiting.gpus > 0).then(|| in_hours(self.waiting.gpus));
        Some(Usage {
            rows,
            recorded_seconds: watched.seconds_in(period),
            period,
            by: self.by,
            waiting_gpu_hours,
        })
    }
}

impl Usage {
    /// How much a row's cost differs from that in `earlier`, as a fraction. Each is taken per
    /// recorded second, so that a gap or a month that has only begun is no change. `None` where
    /// there is nothing to compare with.
    pub fn change_of(&self, row: &UsageRow, earlier: &Self) -> Option<f64> {
        let before = earlier.rows.iter().find(|each| each.key == row.key)?;
        let is_priced = row.unpriced_node_hours + before.unpriced_node_hours == 0.0;
        let pace = |cost: f64, usage: &Self| cost / usage.recorded_seconds as f64;
        let change = pace(row.cost, self) / pace(before.cost, earlier) - 1.0;
        (is_priced && change.is_finite()).then_some(change)
    }

    pub fn csv(&self) -> String {
        let mut header = vec![self.by.code().to_owned()];
        header.extend(Kind::ALL.map(|kind| format!("{}_gpu_hours", kind.code())));
        let others = ["cpu_node_hours", "estimated_cost_usd", "unpriced_node_hours"];
        header.extend(others.into_iter().chain(["from", "to", "recorded_seconds"]).map(Into::into));
        let record = |row: &UsageRow| {
            let mut cells = vec![row.key.clone()];
            cells.extend(Kind::ALL.map(|kind| format!("{:.3}", row.gpu_hours.get(kind))));
            cells.extend([
                format!("{:.3}", row.cpu_node_hours),
                format!("{:.2}", row.cost),
                format!("{:.3}", row.unpriced_node_hours),
                timestamp(self.period.from),
                timestamp(self.period.to),
                self.recorded_seconds.to_string(),
            ]);
            cells
        };
        crate::text::csv([header].into_iter().chain(self.rows.iter().map(record)))
    }
}
