//! One type's use against its reservations, and what other sizes would have cost.

use super::{CountedHour, Grain, Period};
use crate::{
    model::{Bill, Reservation},
    text::group_by,
    time::{DAY, Seconds},
};

const MOST_OPTIONS: i64 = 100;
const HOURLY_BARS_UP_TO: Seconds = 8 * DAY;

#[apply(wire!)]
#[derive(Default)]
pub struct ReservedTypes {
    /// Each type that has a reservation or had on-demand Nodes, those with a reservation first.
    pub types: Vec<ReservedType>,
}

/// One instance type over the hours of a period that were counted.
#[apply(wire!)]
pub struct ReservedType {
    pub instance_type: String,
    /// Past and future ones too.
    pub reservations: Vec<Reservation>,
    pub on_demand_hourly: Option<f64>,
    pub hours: usize,
    /// Those of them in which some cluster has a gap.
    pub estimated_hours: usize,
    pub mean_nodes: f64,
    pub unused_node_hours: f64,
    pub unused_cost: f64,
    pub on_demand_node_hours: f64,
    /// By today's settings. Absent if some Nodes were on demand at an unknown price.
    pub cost: Option<f64>,
}

#[apply(wire!)]
pub struct TypeBar {
    #[serde(flatten)]
    pub period: Period,
    /// Nodes on average: reserved and used, reserved and not, and on demand.
    pub covered: f64,
    pub unused: f64,
    pub on_demand: f64,
    pub estimated: bool,
}

#[apply(wire!)]
pub struct TypeUse {
    #[serde(flatten)]
    pub summary: ReservedType,
    pub bars: Vec<TypeBar>,
    /// Absent without a rate to reserve at, an on-demand price, or a counted hour.
    pub renewal: Option<Renewal>,
}

#[apply(wire!)]
#[derive(Copy)]
pub struct RenewalOption {
    pub nodes: i64,
    /// Of the counted hours, with that many Nodes reserved and the rest on demand.
    pub cost: f64,
}

#[apply(wire!)]
pub struct Renewal {
    pub hourly: f64,
    pub holding_hourly: Option<f64>,
    /// About a hundred sizes at most, in order.
    pub options: Vec<RenewalOption>,
    /// Of all sizes; the smallest, if several cost the same.
    pub cheapest: RenewalOption,
    /// Against the reservations as they were. Below 0 where those were better.
    pub saved: Option<f64>,
}

impl TypeUse {
    /// `reservations` are the type's. `offer` has the rates of a renewal.
    pub fn of(
        instance_type: &str,
        hours: &[CountedHour],
        reservations: &[&Reservation],
        on_demand: Option<f64>,
        offer: Option<&Reservation>,
    ) -> Self {
        let bills = hours
            .iter()
            .map(|hour| (hour, Bill::of_fleet(reservations, &hour.by_cluster, hour.start)));
        let bills = Vec::from_iter(bills);
        let sum = |bills: &[(&CountedHour, Bill)]| {
            let nodes: f64 = bills.iter().map(|(hour, _)| hour.nodes()).sum();
            (nodes, bills.iter().fold(Bill::default(), |sum, (_, bill)| sum.plus(*bill)))
        };
        let (nodes, whole) = sum(&bills);
        let cost = whole.total(on_demand);
        let length =
            hours.last().zip(hours.first()).map_or(0, |(last, first)| last.start - first.start);
        let grain = if length <= HOURLY_BARS_UP_TO { Grain::Hour } else { Grain::Day };
        let bar = |(start, bills): (Seconds, Vec<(&CountedHour, Bill)>)| {
            let ((nodes, bill), hours) = (sum(&bills), bills.len() as f64);
            TypeBar {
                period: grain.period_at(start),
                covered: (nodes - bill.on_demand_nodes).max(0.0) / hours,
                unused: bill.unused_nodes / hours,
                on_demand: bill.on_demand_nodes / hours,
                estimated: bills.iter().any(|(hour, _)| hour.is_estimated),
            }
        };
        let renewal =
            offer.zip(on_demand).filter(|_| !hours.is_empty()).map(|(offer, on_demand)| {
                Renewal::of(hours.iter().map(CountedHour::nodes).collect(), offer, on_demand, cost)
            });
        Self {
            summary: ReservedType {
                instance_type: instance_type.into(),
                reservations: reservations.iter().copied().cloned().collect(),
                on_demand_hourly: on_demand,
                hours: hours.len(),
                estimated_hours: hours.iter().filter(|hour| hour.is_estimated).count(),
                mean_nodes: nodes / hours.len().max(1) as f64,
                unused_node_hours: whole.unused_nodes,
                unused_cost: whole.unused,
                on_demand_node_hours: whole.on_demand_nodes,
                cost,
            },
            bars: group_by(bills, |(hour, _)| grain.start_of(hour.start))
                .into_iter()
                .map(bar)
                .collect(),
            renewal,
        }
    }
}

impl Renewal {
    /// `counts` has the Nodes of each hour, and `actual` is what they did cost.
    pub fn of(
        mut counts: Vec<f64>,
        offer: &Reservation,
        on_demand: f64,
        actual: Option<f64>,
    ) -> Self {
        counts.sort_by(f64::total_cmp);
        let (hours, all) = (counts.len() as f64, counts.iter().sum::<f64>());
        let most = counts.last().map_or(0, |most| most.ceil() as i64);
        // Each size would otherwise take a pass over a year of hours.
        let (mut below, mut sum_below) = (0, 0.0);
        let option = |nodes: i64| {
            while counts.get(below).is_some_and(|count| *count <= nodes as f64) {
                (sum_below, below) = (sum_below + counts[below], below + 1);
            }
            let used = sum_below + nodes as f64 * (hours - below as f64);
            let unused = nodes as f64 * hours - used;
            let reserved = used * offer.rate_if_used() + unused * offer.rate_if_unused();
            RenewalOption { nodes, cost: reserved + (all - used) * on_demand }
        };
        let mut options = Vec::from_iter((0..=most + most / 10 + 1).map(option));
        let cents = |option: &&RenewalOption| (option.cost * 100.0).round() as i64;
        let cheapest = *options.iter().min_by_key(cents).unwrap_or(&options[0]);
        let step = most / MOST_OPTIONS + 1;
        options.retain(|option| (option.nodes - cheapest.nodes) % step == 0);
        Self {
            hourly: offer.hourly,
            holding_hourly: offer.holding_hourly,
            saved: actual.map(|actual| actual - cheapest.cost),
            options,
            cheapest,
        }
    }
}
