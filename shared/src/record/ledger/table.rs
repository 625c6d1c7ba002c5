//! Usage as a table, and as CSV.

use super::{Account, Amount, Kind, Line, Period, Watched, in_hours};
use crate::{
    text::group_by,
    time::{Seconds, timestamp},
};
use std::collections::{BTreeMap, HashMap};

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
    Cluster,
}

impl By {
    pub const ALL: [Self; 5] = [Self::Team, Self::Pool, Self::Type, Self::Workload, Self::Cluster];

    pub fn code(self) -> &'static str {
        self.into()
    }

    /// Whether its rows tell something of Pods.
    pub fn names_work(self) -> bool {
        matches!(self, Self::Team | Self::Workload)
    }

    pub fn key(self, account: &Account) -> &str {
        let key = match self {
            Self::Pool => &account.pool,
            Self::Type => &account.instance_type,
            // `Usage::of_fleet` names it.
            Self::Cluster => "",
            Self::Team if !account.team.is_empty() => &account.team,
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
            Kind::Waiting | Kind::Counted => 0.0,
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
#[derive(Default)]
pub struct UsageRow {
    pub key: String,
    /// Of a pool or a run, in the fleet's table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    pub gpu_hours: ByKind,
    /// Of Nodes without GPUs.
    pub cpu_node_hours: f64,
    pub node_hours: f64,
    /// An estimate in dollars, at the prices of the time.
    pub cost: f64,
    pub cost_by_kind: ByKind,
    /// Node-hours whose price is unknown, and which the cost therefore leaves out.
    pub unpriced_node_hours: f64,
    /// The part of the cost that was not allocated, and is no team's.
    #[serde(default)]
    pub shared_cost: f64,
    /// The allocated GPU-hours whose use was measured, and those of them that did nothing.
    #[serde(default)]
    pub measured_gpu_hours: f64,
    #[serde(default)]
    pub resting_gpu_hours: f64,
}

impl UsageRow {
    /// Not allocated, in a pool that a team owns. With `cost_by_kind.allocated` and `shared_cost`
    /// it makes the cost.
    pub fn wasted_cost(&self) -> f64 {
        (self.cost_by_kind.waste() - self.shared_cost).max(0.0)
    }

    pub(super) fn add(&mut self, other: &Self) {
        let plus =
            |own: ByKind, other: ByKind| ByKind::from_fn(|kind| own.get(kind) + other.get(kind));
        self.gpu_hours = plus(self.gpu_hours, other.gpu_hours);
        self.cost_by_kind = plus(self.cost_by_kind, other.cost_by_kind);
        self.cpu_node_hours += other.cpu_node_hours;
        self.node_hours += other.node_hours;
        self.cost += other.cost;
        self.unpriced_node_hours += other.unpriced_node_hours;
        self.shared_cost += other.shared_cost;
        self.measured_gpu_hours += other.measured_gpu_hours;
        self.resting_gpu_hours += other.resting_gpu_hours;
    }
}

#[apply(wire!)]
pub struct ClusterRecord {
    pub name: String,
    pub recorded_seconds: Seconds,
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
    /// Those that are in it. `recordedSeconds` above is the most of any.
    #[serde(default)]
    pub clusters: Vec<ClusterRecord>,
    /// It leaves out a cluster that could not say whether you may see it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

#[derive(Default)]
struct Sums {
    by_kind: [Amount; 4],
    cpu_nodes: i64,
    shared_cost: i64,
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
        match account.kind {
            Kind::Waiting => return self.waiting += *amount,
            Kind::Counted => return,
            _ => {}
        }
        let key = if is_hidden { HIDDEN_ROW } else { self.by.key(account) };
        let is_full = self.rows.len() > Self::MOST_ROWS;
        let sums = match self.rows.get_mut(key) {
            Some(sums) => sums,
            None if is_full => return,
            None => self.rows.entry(key.into()).or_default(),
        };
        sums.by_kind[account.kind as usize] += *amount;
        if account.kind != Kind::Allocated && account.team.is_empty() {
            sums.shared_cost += amount.cost;
        }
        if amount.gpus == 0 {
            sums.cpu_nodes += amount.nodes;
        }
    }

    /// `None` if it has too many rows.
    pub fn finish(self, cluster: &str, period: Period, watched: &Watched) -> Option<Usage> {
        if self.rows.len() > Self::MOST_ROWS {
            return None;
        }
        let row = |(key, sums): (String, Sums)| {
            let hours = |figure: fn(Amount) -> i64| {
                ByKind::from_fn(|kind| in_hours(figure(sums.by_kind[kind as usize])))
            };
            let cost_by_kind = hours(|amount| amount.cost);
            UsageRow {
                key: if self.by == By::Cluster { cluster.into() } else { key },
                cluster: None,
                shared_cost: in_hours(sums.shared_cost),
                measured_gpu_hours: hours(|amount| amount.measured).total(),
                resting_gpu_hours: hours(|amount| amount.resting).total(),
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
            clusters: vec![ClusterRecord {
                name: cluster.into(),
                recorded_seconds: watched.seconds_in(period),
            }],
            partial: false,
        })
    }
}

impl Usage {
    /// Each part is one cluster's. A pool or a run is of its cluster, and a team or a type of all.
    pub fn of_fleet(parts: Vec<Self>, period: Period, by: By) -> Self {
        let mut rows: BTreeMap<_, UsageRow> = BTreeMap::new();
        for part in &parts {
            let is_local = matches!(by, By::Pool | By::Workload);
            let cluster = part.clusters.first().filter(|_| is_local).map(|it| &it.name);
            for row in &part.rows {
                let blank = || UsageRow {
                    key: row.key.clone(),
                    cluster: cluster.cloned(),
                    ..UsageRow::default()
                };
                rows.entry((&row.key, cluster)).or_insert_with(blank).add(row);
            }
        }
        let mut rows = Vec::from_iter(rows.into_values());
        rows.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        Self {
            rows,
            period,
            by,
            recorded_seconds: parts.iter().map(|part| part.recorded_seconds).max().unwrap_or(0),
            waiting_gpu_hours: parts
                .iter()
                .filter_map(|it| it.waiting_gpu_hours)
                .reduce(|a, b| a + b),
            clusters: parts.iter().flat_map(|part| part.clusters.clone()).collect(),
            partial: false,
        }
    }

    /// Less than half of a period says little about the rest of it.
    pub fn can_be_compared(&self) -> bool {
        self.clusters.iter().all(|cluster| 2 * cluster.recorded_seconds >= self.period.seconds())
    }

    /// The gaps of more than `ignored` seconds. Clusters that have the same share a sentence.
    pub fn gaps_in_words(&self, ignored: Seconds) -> Vec<String> {
        let has_gap = |it: &&ClusterRecord| self.period.seconds() - it.recorded_seconds > ignored;
        let with_gaps = self.clusters.iter().filter(has_gap);
        let alike = group_by(with_gaps, |it| self.period.gap_in_words(it.recorded_seconds));
        let sentence = |(gap, clusters): (String, Vec<&ClusterRecord>)| {
            format!("In {}: {gap}", Vec::from_iter(clusters.iter().map(|it| &*it.name)).join(", "))
        };
        alike.into_iter().map(sentence).collect()
    }

    /// How much a row's cost differs from that in `earlier`, as a fraction. Each is taken per
    /// recorded second, so that a gap or a month that has only begun is no change. `None` where
    /// there is nothing to compare with.
    pub fn change_of(&self, row: &UsageRow, earlier: &Self) -> Option<f64> {
        let before =
            earlier.rows.iter().find(|it| (&it.key, &it.cluster) == (&row.key, &row.cluster))?;
        (self.can_be_compared() && earlier.can_be_compared()).then_some(())?;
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
        let costs = ["allocated_cost_usd", "wasted_cost_usd", "shared_cost_usd"];
        let last = ["measured_gpu_hours", "resting_gpu_hours", "clusters"];
        header.extend(costs.into_iter().chain(last).map(Into::into));
        let all = Vec::from_iter(self.clusters.iter().map(|it| it.name.as_str())).join(" ");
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
                format!("{:.2}", row.cost_by_kind.allocated),
                format!("{:.2}", row.wasted_cost()),
                format!("{:.2}", row.shared_cost),
                format!("{:.3}", row.measured_gpu_hours),
                format!("{:.3}", row.resting_gpu_hours),
                if self.by == By::Cluster {
                    &row.key
                } else {
                    row.cluster.as_ref().unwrap_or(&all)
                }
                .clone(),
            ]);
            cells
        };
        crate::text::csv([header].into_iter().chain(self.rows.iter().map(record)))
    }
}
