//! Usage over time.

use super::{Amount, ByKind, Grain, Kind, Line, Period, UNALLOCATED_ROW, WHOLE, Watched, in_hours};
use crate::time::Seconds;
use std::collections::BTreeMap;

/// The finest grain that gives no more bars than this is used.
const MOST_BARS: i64 = 200;

#[apply(wire!)]
pub struct Bar {
    #[serde(flatten)]
    pub period: Period,
    pub recorded_seconds: Seconds,
    /// Averages over the recorded seconds.
    pub gpus: ByKind,
    pub nodes: ByKind,
    /// What waiting runs asked for, on average. 0 too where an earlier release recorded it.
    #[serde(default)]
    pub waiting_gpus: f64,
    pub cost: f64,
}

#[apply(wire!)]
pub struct Chart {
    #[serde(flatten)]
    pub period: Period,
    pub bars: Vec<Bar>,
    /// When nobody was recording.
    pub gaps: Vec<Period>,
    /// If they were asked for: the largest teams, then all others as one, then what is shared.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub teams: Vec<TeamSeries>,
    /// It leaves out a cluster that could not say whether you may see it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

#[apply(wire!)]
pub struct TeamSeries {
    pub team: String,
    /// For each bar, on average, whether allocated or wasted.
    pub gpus: Vec<f64>,
}

impl TeamSeries {
    pub const OTHERS: &str = "(other teams)";
    const MOST: usize = 6;

    /// `all` has each team's figures, and those of no team under `UNALLOCATED_ROW`.
    pub fn largest(mut all: BTreeMap<String, Vec<f64>>) -> Vec<Self> {
        let shared = all.remove_entry(UNALLOCATED_ROW);
        let mut teams = Vec::from_iter(all);
        teams.sort_by(|(_, a), (_, b)| b.iter().sum::<f64>().total_cmp(&a.iter().sum()));
        let rest = teams.split_off(teams.len().min(Self::MOST)).into_iter().map(|(_, gpus)| gpus);
        let rest = rest.reduce(|a, b| a.iter().zip(b).map(|(a, b)| a + b).collect());
        let all =
            teams.into_iter().chain(rest.map(|gpus| (Self::OTHERS.into(), gpus))).chain(shared);
        all.map(|(team, gpus)| Self { team, gpus }).collect()
    }
}

/// The periods of a chart's bars.
pub fn bars_of(period: Period, closed: Seconds) -> Vec<Period> {
    let fits = |grain: &Grain| {
        let is_all_kept = || grain.starts_in(period).all(|start| grain.is_kept(start, closed));
        period.seconds() / grain.seconds() <= MOST_BARS && is_all_kept()
    };
    let grain = [Grain::Slot, Grain::Hour].into_iter().find(fits).unwrap_or(Grain::Day);
    grain.starts_in(period).map(|start| grain.period_at(start).within(period)).collect()
}

impl Chart {
    /// Each bar comes with all that accrued in it.
    pub fn new(period: Period, bars: Vec<(Period, Vec<Line>)>, watched: &Watched) -> Self {
        let bar = |(period, lines): (Period, Vec<Line>)| {
            let mut sums = [Amount::default(); Kind::Counted as usize + 1];
            lines.iter().for_each(|Line(account, amount)| sums[account.kind as usize] += *amount);
            let recorded_seconds = watched.seconds_in(period);
            let average = |figure: i64| figure as f64 / (WHOLE * recorded_seconds.max(1)) as f64;
            Bar {
                period,
                recorded_seconds,
                gpus: ByKind::from_fn(|kind| average(sums[kind as usize].gpus)),
                nodes: ByKind::from_fn(|kind| average(sums[kind as usize].nodes)),
                waiting_gpus: average(sums[Kind::Waiting as usize].gpus),
                cost: sums.iter().map(|amount| in_hours(amount.cost)).sum(),
            }
        };
        Self {
            period,
            bars: bars.into_iter().map(bar).collect(),
            gaps: watched.gaps_in(period),
            teams: Vec::new(),
            partial: false,
        }
    }

    /// Two clusters as one. A gap of either is a gap of both, since the sum is partial there.
    /// `None` unless their bars cover the same periods.
    pub fn plus(&self, other: &Self) -> Option<Self> {
        let periods = |chart: &Self| Vec::from_iter(chart.bars.iter().map(|bar| bar.period));
        let bar = |(a, b): (&Bar, &Bar)| Bar {
            period: a.period,
            recorded_seconds: a.recorded_seconds.max(b.recorded_seconds),
            gpus: ByKind::from_fn(|kind| a.gpus.get(kind) + b.gpus.get(kind)),
            nodes: ByKind::from_fn(|kind| a.nodes.get(kind) + b.nodes.get(kind)),
            waiting_gpus: a.waiting_gpus + b.waiting_gpus,
            cost: a.cost + b.cost,
        };
        let mut gaps = [&self.gaps[..], &other.gaps].concat();
        gaps.sort_by_key(|gap| gap.from);
        gaps.dedup_by(|later, earlier| {
            let overlaps = later.from <= earlier.to;
            if overlaps {
                earlier.to = earlier.to.max(later.to);
            }
            overlaps
        });
        let bars = self.bars.iter().zip(&other.bars).map(bar).collect();
        (periods(self) == periods(other)).then_some(Self {
            period: self.period,
            bars,
            gaps,
            teams: Vec::new(),
            partial: false,
        })
    }

    pub fn has_gpus(&self) -> bool {
        self.bars.iter().any(|bar| bar.gpus.total() > 0.0)
    }
}

/// The Nodes that CoreWeave billed, by its own metric.
#[apply(wire!)]
#[derive(Default)]
pub struct Billed {
    /// The seconds between points. Where one is missing, Prometheus has no figure.
    pub step: Seconds,
    pub points: Vec<BilledPoint>,
    /// Why there are none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing: Option<String>,
    /// Prometheus has said that its answer may be incomplete, so points may be too low.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

#[apply(wire!)]
#[derive(Copy)]
pub struct BilledPoint {
    pub at: Seconds,
    pub nodes: f64,
}
