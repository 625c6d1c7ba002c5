//! What a pool's Nodes hold at one moment, by account.

use super::{Account, Amount, Kind, Line, Sheet, WHOLE};
use crate::{
    model::{Catalog, GpuUse, Host, Pod, Pool, PriceList},
    text::Text,
};
use std::collections::BTreeMap;

/// They stand where a pool's key would. No pool can have such a name.
pub const WITHOUT_POOL: &str = "(no pool)";
pub const UNUSED_RESERVATION: &str = "(unused reservation)";
pub const WAITING: &str = "(waiting)";

#[derive(Clone, Copy)]
pub struct Rater<'a> {
    pub catalog: &'a Catalog,
    pub prices: &'a PriceList,
    /// Of the namespaces that name one.
    pub teams: &'a BTreeMap<Text, Text>,
}

/// A part of one Node. Its weight is its thousandths of a GPU or, on a CPU Node, of a core.
struct Part<'a> {
    kind: Kind,
    pod: Option<&'a Pod>,
    weight: i64,
}

impl<'a> Rater<'a> {
    pub fn new(
        catalog: &'a Catalog,
        prices: &'a PriceList,
        teams: &'a BTreeMap<Text, Text>,
    ) -> Self {
        Self { catalog, prices, teams }
    }

    pub fn team_of<'p>(&self, pod: &'p Pod) -> &'p str
    where
        'a: 'p,
    {
        pod.team_in(self.teams)
    }

    pub fn of_pool(&self, pool: &Pool, hosts: &[Host]) -> Vec<Line> {
        let present = hosts.len() as i64;
        // A Node and the replacement that prefill has brought for it are billed as one.
        let billed_share = (present - pool.overlap(present)) as f64 / present.max(1) as f64;
        let hourly = self.prices.hourly(pool).map(|hourly| hourly * billed_share);
        let mut sheet = Sheet::default();
        let mut account = Account::new(&pool.key(), &pool.spec.instance_type, Kind::Idle);
        account.team = pool.team.clone().unwrap_or_default();
        hosts.iter().for_each(|host| self.add(&mut sheet, &account, host, hourly));
        sheet.into_lines()
    }

    /// Of Nodes that are in no pool.
    pub fn of_strays<'h>(&self, hosts: impl IntoIterator<Item = &'h Host>) -> Vec<Line> {
        let mut sheet = Sheet::default();
        for host in hosts {
            let instance_type = host.node.instance_type();
            let hourly = self.prices.get(instance_type, false).map(|price| price.hourly);
            let account = Account::new(WITHOUT_POOL, instance_type, Kind::Idle);
            self.add(&mut sheet, &account, host, hourly);
        }
        sheet.into_lines()
    }

    fn add(&self, sheet: &mut Sheet, of_pool: &Account, host: &Host, hourly: Option<f64>) {
        let hardware = self.catalog.get(&of_pool.instance_type);
        let gpus = hardware.map_or(host.node.allocatable.gpus, |hardware| hardware.gpus.into());
        let parts =
            if gpus > 0 { gpu_parts(host, GpuUse::of(host, gpus)) } else { cpu_parts(host) };
        let node = Amount::new(gpus * WHOLE, WHOLE, hourly.map(thousandths));
        let whole: i64 = parts.iter().map(|part| part.weight).sum();
        let mut reached = 0;
        for Part { kind, pod, weight } in parts.into_iter().filter(|part| part.weight > 0) {
            let mut account = Account { kind, ..of_pool.clone() };
            if let Some(pod) = pod {
                account = account.of_run(self.team_of(pod), &pod.workload());
            }
            let mut amount = node.part(reached, reached + weight, whole);
            if let Some(activity) = pod.and_then(|pod| pod.activity) {
                amount.measured = amount.gpus;
                amount.resting = if activity.percent == 0 { amount.gpus } else { 0 };
            }
            sheet.add(account, amount);
            reached += weight;
        }
    }
}

fn thousandths(dollars: f64) -> i64 {
    (dollars * WHOLE as f64).round() as i64
}

/// A Node whose GPUs are shared or claimed counts as allocated whole, since nothing says which of
/// them are free.
fn gpu_parts(host: &Host, gpus: GpuUse) -> Vec<Part<'_>> {
    let held = (gpus.allocated + gpus.unknown) * WHOLE;
    let holders = host.pods().filter(|pod| pod.gpus_in_use() > 0 || pod.has_uncounted_gpus);
    let (slurmd, others): (Vec<&Pod>, Vec<&Pod>) = holders.partition(|pod| pod.slurm);
    // Under SUNK's scheduler a Pod has its GPUs from `slurmd`, which keeps the rest.
    let asked_by_others = others.iter().map(|pod| pod.gpus_in_use()).sum::<i64>() * WHOLE;
    let of_others = if slurmd.is_empty() { held } else { held.min(asked_by_others) };
    let mut parts = shared_out(of_others, &others);
    parts.extend(shared_out(held - of_others, &slurmd));
    let unheld = [
        (Kind::Stranded, gpus.stranded),
        (Kind::Idle, gpus.idle),
        (Kind::Unavailable, gpus.unavailable),
    ];
    parts.extend(unheld.map(|(kind, gpus)| Part { kind, pod: None, weight: gpus * WHOLE }));
    parts
}

fn shared_out<'a>(amount: i64, pods: &[&'a Pod]) -> Vec<Part<'a>> {
    let asked = |pod: &Pod| pod.gpus_in_use().clamp(1, WHOLE);
    let all: i64 = pods.iter().map(|pod| asked(pod)).sum();
    let mut reached = 0;
    let part = |pod: &&'a Pod| {
        let before = amount * reached / all;
        reached += asked(pod);
        Part { kind: Kind::Allocated, pod: Some(*pod), weight: amount * reached / all - before }
    };
    pods.iter().map(part).collect()
}

/// A CPU Node with any work is allocated whole, to its runs by the cores that they request.
fn cpu_parts(host: &Host) -> Vec<Part<'_>> {
    let cores = |pod: &Pod| pod.requests.milli_cpus.clamp(1, WHOLE * WHOLE);
    let of_pod = |pod| Part { kind: Kind::Allocated, pod: Some(pod), weight: cores(pod) };
    let parts: Vec<Part> = host.pods().filter(|pod| pod.is_work()).map(of_pod).collect();
    if !parts.is_empty() {
        return parts;
    }
    let kind = if host.is_idle() {
        Kind::Idle
    } else if host.node.is_out_of_service() && !host.has_work() {
        Kind::Unavailable
    } else {
        Kind::Allocated
    };
    vec![Part { kind, pod: None, weight: 1 }]
}

/// Reserved Nodes that no pool has are paid for all the same. They have no GPUs to count.
pub fn unused_reservations(prices: &PriceList) -> Vec<Line> {
    let line = |(instance_type, dollars): (&String, f64)| {
        let account = Account::new(UNUSED_RESERVATION, instance_type, Kind::Idle);
        Line(account, Amount::new(0, 0, Some(thousandths(dollars))))
    };
    prices.unused().map(line).collect()
}

/// The GPUs that all waiting runs ask for, if any.
pub fn waiting_line(gpus: i64) -> Option<Line> {
    let amount = Amount::new(gpus.saturating_mul(WHOLE), 0, Some(0));
    (gpus > 0).then(|| Line(Account::new(WAITING, "", Kind::Waiting), amount))
}
