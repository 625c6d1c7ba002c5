//! Made-up failures, at about the rate that large GPU fleets report.

use super::{dice::dice, usage::Fleet};
use crate::cluster::View;
use pooldeck_shared::{
    model::Host,
    record::{Acknowledged, Batch, Ending, Event, EventKind, Outage, ledger::Period},
    time::{DAY, HOUR, MINUTE, Seconds},
};

const PER_THOUSAND_NODE_DAYS: i64 = 4;
const REASONS: [&str; 8] = [
    "GPUFallenOffBus",
    "GPUFault",
    "GPUFault",
    "GPUECCUncorrectableError",
    "InfiniBandLinkFault",
    "InfiniBandLinkFault",
    "NotReady",
    "KernelDeadlock",
];

/// The last is under the largest run that is there now, and nobody has acknowledged it.
pub fn of(view: &View, fleet: &Fleet, period: Period) -> Batch {
    let pooled = view.hosts().filter_map(|(host, pool)| Some((host, pool?.key())));
    let hosts: Vec<_> = pooled.filter(|(host, _)| host.node.allocatable.gpus > 0).collect();
    let mut batch = Batch::default();
    let mut dice = dice(period.from);
    let failures = hosts.len() as i64 * period.seconds() / DAY * PER_THOUSAND_NODE_DAYS / 1000;
    for number in 0..failures {
        let at = dice.i64(period.from..period.to - DAY);
        // One Node keeps failing, and keeps coming back.
        let is_lemon = number % 5 == 0;
        let (host, pool) = &hosts[if is_lemon { 0 } else { dice.usize(..hosts.len()) }];
        let mut outage = outage(number, at, host, pool, fleet.run_at(pool, at));
        outage.reasons = vec![REASONS[dice.usize(..REASONS.len())].into()];
        outage.ended = Some(at + dice.i64(20 * MINUTE..3 * HOUR));
        outage.acknowledged = Some(Acknowledged { at: at + 12 * MINUTE, user: "demo".into() });
        if is_lemon || dice.bool() {
            outage.ending = Some(Ending::Returned);
        } else {
            outage.node = format!("g{:06x}", dice.u32(..1 << 24));
            outage.left = Some(at + 4 * MINUTE);
        }
        add(&mut batch, outage);
    }
    let runs = hosts
        .iter()
        .flat_map(|(host, pool)| host.workloads().into_iter().map(move |run| (run, *host, pool)));
    let runs = pooldeck_shared::text::group_by(runs, |(run, ..)| run.clone());
    if let Some(mut largest) = runs.into_values().max_by_key(Vec::len) {
        let (run, host, pool) = largest.remove(0);
        let mut outage = outage(failures, period.to - 47 * MINUTE, host, pool, run);
        outage.node = format!("g{:06x}", dice.u32(..1 << 24));
        outage.reasons = vec![REASONS[0].into()];
        outage.left = Some(outage.at + 3 * MINUTE);
        outage.ended = Some(outage.at + 38 * MINUTE);
        add(&mut batch, outage);
    }
    batch
}

fn id_at(at: Seconds, number: i64) -> String {
    format!("{at:010}000000-{number:016}")
}

fn outage(number: i64, at: Seconds, like: &Host, pool: &str, run: String) -> Outage {
    let node = &like.node;
    let mut outage = Outage { id: id_at(at, number), ..Outage::default() };
    outage.incident = Some(outage.id.clone());
    outage.at = at;
    outage.node = node.name.to_string();
    outage.pool = pool.into();
    outage.rack = node.rack().map(String::from);
    outage.gpus = node.allocatable.gpus;
    outage.workloads = vec![run];
    outage.ending = Some(Ending::Replaced);
    outage
}

fn add(batch: &mut Batch, outage: Outage) {
    let sequel = match outage.left {
        Some(left) => (left, EventKind::Lost),
        None => (outage.ended.unwrap_or(outage.at), EventKind::BackInService),
    };
    for (at, kind) in [(outage.at, EventKind::Failed), sequel] {
        let id = id_at(at, batch.events.len() as i64);
        let mut event = Event::new(id, at, kind, &outage.pool, &outage.node);
        if kind != EventKind::BackInService {
            event.reasons = outage.reasons.clone();
            event.workloads = outage.workloads.clone();
        }
        batch.events.push(event);
    }
    batch.outages.insert(outage.id.clone(), outage);
}
