//! What this month and the next will cost, if the fleet goes on as it has.

use super::{By, Census, CountedHour, Grain, Line, Month, Period, Rater, UNALLOCATED_ROW, Usage};
use crate::{
    model::{Bill, Due, Host, Pool, PriceList, Reservation},
    text::group_by,
    time::{DAY, HOUR, Seconds},
};
use std::collections::{BTreeMap, BTreeSet};

/// One pool as it is now.
#[derive(Default)]
pub struct Running {
    pub cluster: String,
    pub instance_type: String,
    pub nodes: i64,
    pub can_be_reserved: bool,
    /// Without any reservation.
    pub hourly: Option<f64>,
    /// What one of its Nodes costs each team an hour, with the reservations.
    pub teams: Vec<(String, f64)>,
    /// Those of its schedule that are to come, in order.
    pub steps: Vec<Due>,
}

impl Running {
    pub fn of(cluster: &str, pool: &Pool, hosts: &[Host], rater: &Rater) -> Self {
        let (nodes, prices) = (hosts.len() as i64, rater.prices);
        let lines = rater.of_pool(pool, hosts);
        let all: i64 = lines.iter().map(|Line(_, amount)| amount.nodes).sum();
        let hourly = prices.hourly(pool).unwrap_or(0.0);
        let share = |Line(account, amount): &Line| {
            (By::Team.key(account).to_owned(), hourly * amount.nodes as f64 / all as f64)
        };
        let owner = pool.team.clone().unwrap_or(UNALLOCATED_ROW.into());
        Self {
            teams: if all > 0 { lines.iter().map(share).collect() } else { vec![(owner, hourly)] },
            steps: Vec::new(),
            cluster: cluster.into(),
            instance_type: pool.spec.instance_type.clone(),
            nodes: nodes - pool.overlap(nodes),
            can_be_reserved: pool.can_be_reserved(),
            hourly: prices.unreserved(pool),
        }
    }

    fn nodes_at(&self, time: Seconds) -> f64 {
        Due::at(&self.steps, time).map_or(self.nodes, |due| due.target_nodes) as f64
    }

    fn node_hours(&self, period: Period) -> f64 {
        match self.steps.is_empty() {
            true => self.nodes as f64 * period.seconds() as f64 / HOUR as f64,
            false => summed(period, |time| self.nodes_at(time)),
        }
    }
}

/// In dollars.
#[apply(wire!)]
pub struct MonthAhead {
    pub month: String,
    pub recorded: f64,
    /// With the Nodes that there are now, and the schedules.
    pub expected: f64,
    pub low: f64,
    pub high: f64,
    /// The costliest first, and then those that have only a budget.
    pub teams: Vec<TeamAhead>,
}

/// In dollars.
#[apply(wire!)]
#[derive(Default)]
pub struct TeamAhead {
    pub team: String,
    pub recorded: f64,
    pub expected: f64,
    pub budget: Option<f64>,
}

/// A rate for each hour of the period, taken at its middle.
fn summed(period: Period, hourly: impl Fn(Seconds) -> f64) -> f64 {
    let hours = Grain::Hour.starts_in(period).map(|it| Grain::Hour.period_at(it).within(period));
    hours.map(|it| hourly((it.from + it.to) / 2) * it.seconds() as f64 / HOUR as f64).sum()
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
    /// The first case has their Nodes only as they are now.
    scheduled: Vec<&'a Running>,
    reservations: Vec<&'a Reservation>,
    on_demand: Option<f64>,
}

impl Outlook<'_> {
    fn bill(&self, case: usize, time: Seconds) -> Bill {
        let mut nodes = self.cases[case].clone();
        for pool in self.scheduled.iter().filter(|_| case == 0) {
            let of_cluster = nodes.iter_mut().find(|(cluster, _)| *cluster == pool.cluster);
            of_cluster.into_iter().for_each(|it| it.1 += pool.nodes_at(time) - pool.nodes as f64);
        }
        Bill::of_fleet(&self.reservations, &nodes, time)
    }
}

impl Projection {
    /// How much of the past sets the range.
    pub const LOOKS_BACK: Seconds = 14 * DAY;

    /// `so_far` is the fleet's usage in `month` by team, and `census` the recent past.
    pub fn of(
        month: Month,
        so_far: &Usage,
        (running, census): (&[Running], &Census),
        (reservations, prices, budgets): (&[Reservation], &PriceList, &BTreeMap<String, f64>),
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
            let by_cluster = group_by(pools.clone(), |pool| pool.cluster.as_str()).into_iter();
            let sum = |pools: Vec<&&Running>| pools.iter().map(|pool| pool.nodes as f64).sum();
            let present = Vec::from_iter(by_cluster.map(|(name, pools)| (name, sum(pools))));
            let days = group_by(census.hours_of(name), |hour| Grain::Day.start_of(hour.start));
            let mut days = Vec::from_iter(days.into_values().map(mean_of).chain([present.clone()]));
            let nodes = |day: &Vec<(&str, f64)>| day.iter().map(|(_, nodes)| nodes).sum::<f64>();
            days.sort_by(|a, b| nodes(a).total_cmp(&nodes(b)));
            Outlook {
                cases: [present, days[0].clone(), days[days.len() - 1].clone()],
                scheduled: pools.filter(|pool| !pool.steps.is_empty()).copied().collect(),
                reservations: reservations.iter().filter(|it| it.instance_type == name).collect(),
                on_demand: prices.get(name, false).map(|price| price.hourly),
            }
        };
        let outlooks = Vec::from_iter(types.into_iter().map(outlook));
        let hourly = |case: usize, time: Seconds| -> f64 {
            let of_type = |it: &Outlook| it.bill(case, time).total(it.on_demand.or(Some(0.0)));
            let of_spot: f64 =
                spot.iter().filter_map(|it| Some(it.hourly? * it.nodes_at(time))).sum();
            of_spot + outlooks.iter().filter_map(of_type).sum::<f64>()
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
        let ahead = |month: Month, so_far: Option<&Usage>| {
            let recorded =
                so_far.iter().flat_map(|it| &it.rows).map(|row| row.cost).sum::<f64>() + 0.0;
            let unwatched = so_far.map_or(0.0, |_| unwatched);
            let rest = Period::new(month.period().from.max(now), month.period().to);
            let [expected, low, high] = [0, 1, 2].map(|case| {
                recorded + summed(rest, |time| hourly(case, time)) + hourly(case, now) * unwatched
            });
            MonthAhead {
                month: month.code(),
                recorded,
                expected,
                low: low.min(expected),
                high: high.max(expected),
                teams: teams_ahead(so_far, running, rest, budgets, now),
            }
        };
        let unpriced = outlooks.iter().filter(|it| it.on_demand.is_none());
        let unpriced = unpriced.map(|it| it.bill(0, now).on_demand_nodes as i64);
        let days = census.hours_of("").len().div_ceil(24);
        Self {
            months: vec![ahead(month, Some(so_far)), ahead(month.next(), None)],
            unpriced_nodes: unpriced
                .chain(spot.iter().filter(|it| it.hourly.is_none()).map(|it| it.nodes))
                .sum(),
            how: format!(
                "It is what was recorded, and for all other hours the Nodes that there are now, or that \
                 a schedule sets, under each day's reservations. The range has each type as on its \
                 emptiest and its fullest of the last {}. Each team is taken to keep its share of each \
                 pool, at today's prices.",
                crate::text::count(days, "recorded day")
            ),
        }
    }
}

fn teams_ahead(
    so_far: Option<&Usage>,
    running: &[Running],
    rest: Period,
    budgets: &BTreeMap<String, f64>,
    now: Seconds,
) -> Vec<TeamAhead> {
    let mut teams: BTreeMap<&str, [f64; 2]> = budgets.keys().map(|it| (&**it, [0.0; 2])).collect();
    for row in so_far.iter().flat_map(|usage| &usage.rows) {
        teams.insert(&row.key, [row.cost; 2]);
    }
    for pool in running {
        let unwatched = so_far.and_then(|usage| {
            let own = usage.clusters.iter().find(|it| it.name == pool.cluster)?;
            Some(usage.period.seconds() - own.recorded_seconds)
        });
        let gap = pool.nodes_at(now) * unwatched.unwrap_or(0) as f64 / HOUR as f64;
        let node_hours = pool.node_hours(rest) + gap;
        for (team, hourly) in &pool.teams {
            teams.entry(team).or_default()[1] += hourly * node_hours;
        }
    }
    let ahead = |(team, [recorded, expected]): (&str, [f64; 2])| TeamAhead {
        team: team.into(),
        recorded,
        expected,
        budget: budgets.get(team).copied(),
    };
    let teams = teams.into_iter().map(ahead).filter(|it| it.expected >= 0.5 || it.budget.is_some());
    let mut teams = Vec::from_iter(teams);
    teams.sort_by(|a, b| b.expected.total_cmp(&a.expected));
    teams
}

fn mean_of(hours: Vec<CountedHour<'_>>) -> Vec<(&str, f64)> {
    let mean = |place: usize| {
        hours.iter().map(|it| it.by_cluster[place].1).sum::<f64>() / hours.len() as f64
    };
    hours[0].by_cluster.iter().enumerate().map(|(place, (name, _))| (*name, mean(place))).collect()
}
