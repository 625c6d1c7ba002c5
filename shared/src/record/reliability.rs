//! How often Nodes fail, and what that costs.

use super::{Ending, Outage, Stalls, reason::VANISHED};
use crate::{
    model::Node,
    record::ledger::{Period, Usage, Watched},
    text::group_by,
    time::{DAY, HOUR, Seconds},
};
use std::cmp::Reverse;

const LISTED: usize = 50;

#[apply(wire!)]
pub struct FailureRate {
    pub key: String,
    pub failures: usize,
    /// Absent where the Node-days are unknown.
    pub per_thousand_node_days: Option<f64>,
    pub gpu_hours_lost: f64,
}

#[apply(wire!)]
pub struct RepeatFailure {
    pub node: String,
    pub pool: String,
    pub failures: usize,
    pub last_at: Seconds,
    pub last_reasons: Vec<String>,
}

#[apply(wire!)]
pub struct Reliability {
    #[serde(flatten)]
    pub period: Period,
    pub recorded_seconds: Seconds,
    pub node_days: f64,
    pub all: FailureRate,
    /// Until the Node returned or was replaced, as far as that was watched.
    pub node_days_down: f64,
    /// From the failure until a new Node was in service.
    pub median_replacement_seconds: Option<Seconds>,
    pub replacements: usize,
    pub by_reason: Vec<FailureRate>,
    pub by_pool: Vec<FailureRate>,
    /// A rack is taken to have had the Nodes that it has now.
    pub by_rack: Vec<FailureRate>,
    pub repeats: Vec<RepeatFailure>,
    /// The whole runs that stood still after the attempts that failed in the period.
    pub stalls: Stalls,
}

/// What the failures are counted against.
pub struct Fleet<'a> {
    pub by_pool: &'a Usage,
    pub watched: &'a Watched,
    pub nodes_now: Vec<&'a Node>,
}

impl Reliability {
    /// `outages` are those that overlap the period. One that began before it is no failure in it,
    /// though its time down is.
    pub fn of(outages: &[Outage], fleet: &Fleet, stalls: Stalls) -> Self {
        let Usage { period, recorded_seconds, rows, .. } = fleet.by_pool;
        let down = |outage: &Outage| {
            let whole = Period::new(outage.at, outage.ended.unwrap_or(period.to));
            fleet.watched.seconds_in(whole.within(*period))
        };
        let is_new = |outage: &&Outage| outage.at >= period.from;
        let rate = |key: &str, outages: &[&Outage], node_days: f64| {
            let failures = outages.iter().copied().filter(is_new).count();
            let gpu_seconds: i64 = outages.iter().map(|outage| outage.gpus * down(outage)).sum();
            FailureRate {
                key: key.into(),
                failures,
                per_thousand_node_days: (node_days > 0.0)
                    .then(|| 1000.0 * failures as f64 / node_days),
                gpu_hours_lost: gpu_seconds as f64 / HOUR as f64,
            }
        };
        let by = |key: fn(&Outage) -> Option<&str>, node_days: &dyn Fn(&str) -> f64| {
            let groups = group_by(outages, |outage| key(outage)).into_iter();
            let rates = groups.filter_map(|(key, group)| Some(rate(key?, &group, node_days(key?))));
            let mut rates: Vec<FailureRate> = rates.collect();
            rates.sort_by_key(|rate| Reverse(rate.failures));
            rates.truncate(LISTED);
            rates
        };
        let node_days = rows.iter().map(|row| row.node_hours).sum::<f64>() / 24.0;
        let of_pool = |pool: &str| {
            rows.iter().find(|row| row.key == pool).map_or(0.0, |row| row.node_hours / 24.0)
        };
        let racks = group_by(&fleet.nodes_now, |node| node.rack());
        let of_rack = |rack: &str| {
            let nodes = racks.get(&Some(rack)).map_or(0, Vec::len);
            nodes as f64 * *recorded_seconds as f64 / DAY as f64
        };
        let new: Vec<&Outage> = outages.iter().filter(is_new).collect();
        let waits = replacement_waits(&new);
        Self {
            period: *period,
            recorded_seconds: *recorded_seconds,
            node_days,
            all: rate("", &Vec::from_iter(outages), node_days),
            node_days_down: outages.iter().map(down).sum::<i64>() as f64 / DAY as f64,
            median_replacement_seconds: waits.get(waits.len() / 2).copied(),
            replacements: waits.len(),
            by_reason: by(first_reason, &|_| node_days),
            by_pool: by(|outage| Some(&outage.pool), &of_pool),
            by_rack: by(|outage| outage.rack.as_deref(), &of_rack),
            repeats: repeats(&new),
            stalls,
        }
    }
}

fn first_reason(outage: &Outage) -> Option<&str> {
    Some(outage.reasons.first().map_or(VANISHED, String::as_str))
}

/// Shortest first.
fn replacement_waits(outages: &[&Outage]) -> Vec<Seconds> {
    let replaced = outages.iter().filter(|outage| outage.ending == Some(Ending::Replaced));
    let timed = replaced.filter(|outage| !outage.unseen);
    let mut waits: Vec<_> = timed.filter_map(|outage| Some(outage.ended? - outage.at)).collect();
    waits.sort();
    waits
}

fn repeats(outages: &[&Outage]) -> Vec<RepeatFailure> {
    let named = outages.iter().filter(|outage| outage.node != crate::record::ledger::HIDDEN_ROW);
    let repeat = |group: Vec<&&Outage>| {
        let last = group.iter().max_by_key(|outage| outage.at).filter(|_| group.len() > 1)?;
        Some(RepeatFailure {
            node: last.node.clone(),
            pool: last.pool.clone(),
            failures: group.len(),
            last_at: last.at,
            last_reasons: last.reasons.clone(),
        })
    };
    let groups = group_by(named, |outage| &outage.node).into_values();
    let mut repeats: Vec<RepeatFailure> = groups.filter_map(repeat).collect();
    repeats.sort_by_key(|repeat| Reverse((repeat.failures, repeat.last_at)));
    repeats.truncate(LISTED);
    repeats
}
