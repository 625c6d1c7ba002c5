//! Made-up usage: each pool has been a little smaller at times, and how much of it is allocated
//! follows the week.

use super::dice::dice;
use crate::{cluster::View, settings::Simulation};
use pooldeck_shared::{
    record::{
        RunRecord,
        ledger::{Account, Amount, Kind, Line, Rater, WHOLE, counted_lines},
    },
    time::{DAY, HOUR, Seconds},
};

const PURPOSES: [&str; 6] = ["pretrain", "finetune", "eval", "distill", "sweep", "anneal"];

pub struct Fleet {
    pools: Vec<Pool>,
    teams: Vec<String>,
    /// In each pool, each day.
    runs: usize,
    now: Seconds,
}

struct Pool {
    account: Account,
    size: Amount,
    /// The share of it that is allocated now.
    allocated: f64,
    model: pooldeck_shared::model::Pool,
}

impl Pool {
    /// Up to a third fewer than now, in steps of some days.
    fn nodes_at(&self, hour: Seconds, now: Seconds) -> i64 {
        let (nodes, step) = (self.size.nodes / WHOLE, (now - hour) / (4 * DAY));
        nodes - if step == 0 { 0 } else { dice((&self.account.pool, step)).i64(0..=nodes / 3) }
    }
}

impl Fleet {
    pub fn of(view: &View, simulation: Simulation, now: Seconds) -> Self {
        let context = &view.context;
        let rater = Rater::new(&context.catalog, &context.prices, &context.teams);
        let mut teams: Vec<String> = Vec::new();
        let mut pools = Vec::new();
        for (key, known) in view.pools.iter().filter(|(_, known)| !known.hosts.is_empty()) {
            let mut size = Amount::default();
            let mut allocated = 0;
            for Line(account, rate) in rater.of_pool(known.pool(), &known.hosts) {
                size += Amount { measured: 0, resting: 0, ..rate };
                allocated += if account.kind == Kind::Allocated { rate.nodes } else { 0 };
                teams.extend(Some(account.team).filter(|team| !team.is_empty()));
            }
            let account = Account::new(key, &known.pool().spec.instance_type, Kind::Allocated);
            let (allocated, model) = (allocated as f64 / size.nodes as f64, known.pool().clone());
            pools.push(Pool { account, size, allocated, model });
        }
        teams.sort();
        teams.dedup();
        teams.extend((teams.len()..simulation.teams).map(|number| format!("team-{number}")));
        let runs = simulation.runs_a_day.div_ceil(pools.len().max(1));
        Self { pools, teams, runs, now }
    }

    /// Its team and its name.
    fn run(&self, pool: &str, day: Seconds, number: usize) -> (&str, String) {
        let mut dice = dice((pool, day / DAY, number));
        // The first teams are the larger.
        let team = &self.teams[(dice.f64().powi(2) * self.teams.len() as f64) as usize];
        let purpose = PURPOSES[dice.usize(..PURPOSES.len())];
        (team, format!("Job/{purpose}-{:06x} in {team}", dice.u32(..1 << 24)))
    }

    pub fn run_at(&self, pool: &str, time: Seconds) -> String {
        self.run(pool, time, 0).1
    }

    pub fn runs_of(&self, day: Seconds) -> impl Iterator<Item = RunRecord> {
        let of_pool = move |pool: &Pool, number| {
            let mut run = RunRecord {
                ended: Some(self.now.min(day + DAY)),
                nodes: (pool.size.nodes / WHOLE / self.runs as i64).max(1),
                ..RunRecord::new(&self.run(&pool.account.pool, day, number).1, day)
            };
            run.gpus = run.nodes * pool.size.gpus / pool.size.nodes;
            run.pools = vec![pool.account.pool.clone()];
            run
        };
        self.pools.iter().flat_map(move |pool| (0..self.runs).map(move |n| of_pool(pool, n)))
    }

    pub fn rates_at(&self, hour: Seconds) -> Vec<Line> {
        let sizes = self.pools.iter().map(|pool| (&pool.model, pool.nodes_at(hour, self.now)));
        self.pools
            .iter()
            .flat_map(|pool| self.rates_of(pool, hour))
            .chain(counted_lines(sizes))
            .collect()
    }

    fn rates_of(&self, pool: &Pool, hour: Seconds) -> Vec<Line> {
        let key = &pool.account.pool;
        let of_day = dice((key, hour / DAY)).f64();
        let mut of_hour = dice((key, hour));
        // The epoch was a Thursday.
        let is_weekend = matches!(hour / DAY % 7, 2 | 3);
        let of_night = (std::f64::consts::TAU * (hour % DAY / HOUR) as f64 / 24.0).cos();
        let usual = 0.35 + 0.55 * pool.allocated - if is_weekend { 0.14 } else { 0.0 };
        let allocated = (usual + 0.12 * (of_day - 0.5) - 0.04 * of_night).clamp(0.1, 0.94);
        let unavailable = if of_day > 0.8 { 0.05 } else { 0.01 * of_hour.f64() };
        let has_gpus = pool.size.gpus > 0;
        let stranded = (1.0 - allocated - unavailable) * if has_gpus { 0.3 } else { 0.0 };

        let team = pool.model.team.as_deref().unwrap_or_default();
        let of_kind = |kind| Account::new(key, &pool.account.instance_type, kind).of_run(team, "");
        let size = pool.size.part(0, pool.nodes_at(hour, self.now) * WHOLE, pool.size.nodes);
        let of_run = |number| {
            let (team, run) = self.run(key, hour, number);
            (pool.account.clone().of_run(team, &run), allocated / self.runs as f64)
        };
        let mut shares: Vec<(Account, f64)> = (0..self.runs).map(of_run).collect();
        shares.push((of_kind(Kind::Stranded), stranded));
        shares.push((of_kind(Kind::Unavailable), unavailable));
        shares.push((of_kind(Kind::Idle), 1.0));
        const PARTS: i64 = 1_000_000;
        let mut reached = 0;
        let line = |(account, share): (Account, f64)| {
            let from = reached;
            reached = PARTS.min(from + (share * PARTS as f64) as i64);
            let mut amount = size.part(from, reached, PARTS);
            if !account.run.is_empty() {
                // One run in twelve hangs for a part of its day.
                let hangs = dice(&account.run).u8(..12) == 0 && hour % DAY < 9 * HOUR;
                (amount.measured, amount.resting) =
                    (amount.gpus, if hangs { amount.gpus } else { 0 });
            }
            Line(account, amount)
        };
        shares.into_iter().map(line).collect()
    }
}
