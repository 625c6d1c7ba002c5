//! What this month and the next will cost, if the fleet goes on as it has.

use super::{Census, CountedHour, Grain, Month, Period, Usage};
use crate::{
    model::{Bill, Pool, PriceList, Reservation},
    text::group_by,
    time::{DAY, HOUR, Seconds},
};
use std::collections::BTreeSet;

/// One pool as it is now.
pub struct Running {
    pub cluster: String,
    pub instance_type: String,
    pub nodes: i64,
    pub can_be_reserved: bool,
    /// Without any reservation.
    pub hourly: Option<f64>,
}

impl Running {
    pub fn of(cluster: &str, pool: &Pool, nodes: i64, prices: &PriceList) -> Self {
        Self {
            cluster: cluster.into(),
            instance_type: pool.spec.instance_type.clone(),
            nodes: nodes - pool.overlap(nodes),
            can_be_reserved: pool.can_be_reserved(),
            hourly: prices.unreserved(pool),
        }
    }
}

/// In dollars.
#[apply(wire!)]
pub struct MonthAhead {
    pub month: String,
    pub recorded: f64,
    /// With the Nodes that there are now.
    pub expected: f64,
    pub low: f64,
    pub high: f64,
}

#[apply(wire!)]
pub struct Projection {
    /// This one and the next.
    pub months: Vec<MonthAhead>,
    /// Of those that there are now. They are in no figure.
    pub unpriced_nodes: i64,
    pub how: String,
}

/// One type's Nodes by cluster: as now, and as on its emptiest and its fullest recent day.
struct Outlook<'a> {
    cases: [Vec<(&'a str, f64)>; 3],
    reservations: Vec<&'a Reservation>,
    on_demand: Option<f64>,
}

impl Outlook<'_> {
    fn bill(&self, case: usize, time: Seconds) -> Bill {
        Bill::of_fleet(&self.reservations, &self.cases[case], time)
    }
}

impl Projection {
    /// How much of the past sets the range.
    pub const LOOKS_BACK: Seconds = 14 * DAY;

    /// `so_far` is the fleet's usage in `month` by cluster, and `census` the recent past.
    pub fn of(
        month: Month,
        so_far: &Usage,
        (running, census): (&[Running], &Census),
        (reservations, prices): (&[Reservation], &PriceList),
        now: Seconds,
    ) -> Self {
        let (reservable, spot): (Vec<_>, Vec<_>) =
            running.iter().partition(|it| it.can_be_reserved);
        let mut types = BTreeSet::from_iter(reservable.iter().map(|it| it.instance_type.as_str()));
        types.extend(
            census.types().into_iter().chain(reservations.iter().map(|it| &*it.instance_type)),
        );
        let outlook = |name: &str| {
            let pools = reservable.iter().filter(|pool| pool.instance_type == name);
            let present =
                Vec::from_iter(pools.map(|pool| (pool.cluster.as_str(), pool.nodes as f64)));
            let days = group_by(census.hours_of(name), |hour| Grain::Day.start_of(hour.start));
            let mut days = Vec::from_iter(days.into_values().map(mean_of).chain([present.clone()]));
            let nodes = |day: &Vec<(&str, f64)>| day.iter().map(|(_, nodes)| nodes).sum::<f64>();
            days.sort_by(|a, b| nodes(a).total_cmp(&nodes(b)));
            Outlook {
                cases: [present, days[0].clone(), days[days.len() - 1].clone()],
                reservations: reservations.iter().filter(|it| it.instance_type == name).collect(),
                on_demand: prices.get(name, false).map(|price| price.hourly),
            }
        };
        let outlooks = Vec::from_iter(types.into_iter().map(outlook));
        let of_spot: f64 = spot.iter().filter_map(|it| Some(it.hourly? * it.nodes as f64)).sum();
        let hourly = |case: usize, time: Seconds| -> f64 {
            let of_type = |it: &Outlook| it.bill(case, time).total(it.on_demand.or(Some(0.0)));
            of_spot + outlooks.iter().filter_map(of_type).sum::<f64>()
        };
        // Reservations start and end at midnight.
        let during = |case: usize, period: Period| -> f64 {
            let days =
                Grain::Day.starts_in(period).map(|day| Grain::Day.period_at(day).within(period));
            days.map(|day| hourly(case, day.from) * day.seconds() as f64 / HOUR as f64).sum()
        };
        // CoreWeave bills the gaps too. Each cluster's is taken at its share of the Nodes.
        let all_nodes = running.iter().map(|pool| pool.nodes).sum::<i64>().max(1) as f64;
        let unwatched = so_far.clusters.iter().map(|cluster| {
            let nodes: i64 =
                running.iter().filter(|it| it.cluster == cluster.name).map(|it| it.nodes).sum();
            (so_far.period.seconds() - cluster.recorded_seconds) as f64 / HOUR as f64 * nodes as f64
                / all_nodes
        });
        let unwatched: f64 = unwatched.sum();
        let ahead = |month: Month, recorded: f64, unwatched: f64| {
            let rest = Period::new(month.period().from.max(now), month.period().to);
            let [expected, low, high] =
                [0, 1, 2].map(|case| recorded + during(case, rest) + hourly(case, now) * unwatched);
            MonthAhead {
                month: month.code(),
                recorded,
                expected,
                low: low.min(expected),
                high: high.max(expected),
            }
        };
        let recorded = so_far.rows.iter().map(|row| row.cost).sum();
        let unpriced = outlooks.iter().filter(|it| it.on_demand.is_none());
        let unpriced = unpriced.map(|it| it.bill(0, now).on_demand_nodes as i64);
        let days = census.hours_of("").len().div_ceil(24);
        Self {
            months: vec![ahead(month, recorded, unwatched), ahead(month.next(), 0.0, 0.0)],
            unpriced_nodes: unpriced
                .chain(spot.iter().filter(|it| it.hourly.is_none()).map(|it| it.nodes))
                .sum(),
            how: format!(
                "It is what was recorded, and the Nodes that there are now for all other hours, under \
                 each day's reservations. The range has each type as on its emptiest and its fullest of \
                 the last {}. Spot pools are taken to stay as they are.",
                crate::text::count(days, "recorded day")
            ),
        }
    }
}

fn mean_of(hours: Vec<CountedHour<'_>>) -> Vec<(&str, f64)> {
    let mean = |place: usize| {
        hours.iter().map(|it| it.by_cluster[place].1).sum::<f64>() / hours.len() as f64
    };
    hours[0].by_cluster.iter().enumerate().map(|(place, (name, _))| (*name, mean(place))).collect()
}
