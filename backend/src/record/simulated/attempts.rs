//! Made-up attempts: the ordinary ones of each day's runs, one bad Node, and one bad program.

use super::dice::dice;
use crate::cluster::{PoolView, View};
use pooldeck_shared::{
    model::Host,
    record::{Attempt, Batch, EndCause, FirstFailure, RunRecord},
    text::group_by,
    time::{HOUR, MINUTE, Seconds},
};

/// Both are in the demo's fleet.
const ON_BAD_NODE: &str = "Job/ablation-17 in pretraining";
const BAD_PROGRAM: &str = "Job/sweep-lr in research";
const GPU_ERROR: &str = "RuntimeError: CUDA error: unspecified launch failure";
const OWN_ERROR: &str = "ValueError: loss is NaN at step 1200; lower the learning rate";
const USUAL_ERRORS: [&str; 3] = [
    "OSError: [Errno 116] Stale file handle: '/data/shards/00417.tar'",
    "KeyError: 'optimizer_state'",
    "requests.exceptions.ReadTimeout: the tracking server did not answer",
];

struct Maker<'a> {
    view: &'a View,
    run: &'a str,
    pool: &'a PoolView,
    dice: fastrand::Rng,
    attempts: Vec<Attempt>,
    /// When the next begins.
    time: Seconds,
}

impl<'a> Maker<'a> {
    fn new(view: &'a View, run: &'a str, pool: &'a PoolView, time: Seconds) -> Self {
        Self { view, run, pool, dice: dice(run), attempts: Vec::new(), time }
    }

    fn some_of(&mut self, hosts: &[&'a Host], count: usize) -> Vec<&'a Host> {
        let mut some = self.dice.choose_multiple(hosts.iter().copied(), count);
        self.dice.shuffle(&mut some);
        some
    }

    /// With a failure, it is given the place among `hosts` of the first to fail, and its message.
    fn add(
        &mut self,
        hosts: &[&Host],
        seconds: Seconds,
        cause: EndCause,
        first: Option<(usize, &str)>,
    ) {
        let (began, up) = (self.time, self.time + self.dice.i64(MINUTE..4 * MINUTE));
        let hourly = self.view.context.prices.hourly(self.pool.pool());
        let (name, team) = self.run.rsplit_once(" in ").unwrap_or_default();
        let mut attempt = Attempt {
            run: self.run.into(),
            team: team.into(),
            began,
            up: Some(up),
            ended: Some(up + seconds),
            cause: Some(cause),
            pods: hosts.len(),
            gpus: hosts.iter().map(|host| host.node.allocatable.gpus).sum(),
            hourly: hourly.map(|hourly| hourly * hosts.len() as f64),
            first: first.map(|(rank, message)| FirstFailure {
                pod: format!("{}-{rank}", name.split_once('/').unwrap_or_default().1),
                node: hosts[rank].node.name.to_string(),
                role: Some(rank.to_string()),
                at: up + seconds,
                code: Some(if message == GPU_ERROR { 134 } else { 1 }),
                reason: "Error".into(),
                message: message.into(),
                is_tied: false,
            }),
            ..Attempt::default()
        };
        hosts.iter().for_each(|host| attempt.seat(&host.node));
        let interrupted =
            self.attempts.last_mut().filter(|it| it.cause.is_some_and(EndCause::interrupts));
        interrupted.into_iter().for_each(|last| last.resumed = Some(up));
        self.attempts.push(attempt);
        self.time = up + seconds + self.dice.i64(4 * MINUTE..25 * MINUTE);
    }

    /// Moves them so that the next would begin at this time, and has the last wait for that.
    fn lead_up_to(&mut self, next: Seconds) {
        let shift = |time: &mut Seconds| *time += next - self.time;
        for Attempt { began, up, ended, resumed, first, .. } in &mut self.attempts {
            let failed = first.as_mut().map(|first| &mut first.at);
            [Some(began), up.as_mut(), ended.as_mut(), resumed.as_mut(), failed]
                .into_iter()
                .flatten()
                .for_each(shift);
        }
        self.attempts.last_mut().into_iter().for_each(|last| last.resumed = Some(next));
    }

    fn put_in(self, batch: &mut Batch) {
        batch
            .attempts
            .extend(self.attempts.into_iter().map(|it| ((it.run.clone(), it.began, 0), it)));
    }
}

/// The pool of a run that is there now, its Nodes, and when it began.
fn present<'a>(view: &'a View, run: &str) -> Option<(&'a PoolView, Vec<&'a Host>, Seconds)> {
    let pool = view
        .pools
        .values()
        .find(|it| it.hosts.iter().any(|host| host.workloads().iter().any(|it| it == run)))?;
    let mut hosts = group_by(pool.hosts.iter(), |host| host.workloads().iter().any(|it| it == run));
    let own = hosts.remove(&true)?;
    let pods = own.iter().flat_map(|host| host.pods()).filter(|pod| pod.workload() == run);
    let began = pods.filter_map(|pod| pod.started).min()?;
    Some((pool, own, began))
}

/// It is idle now, since its last victim has moved on.
fn bad_node(view: &View) -> Option<&Host> {
    present(view, ON_BAD_NODE)?.0.hosts.iter().rfind(|host| host.is_idle())
}

fn good_hosts<'a>(pool: &'a PoolView, bad: Option<&Host>) -> Vec<&'a Host> {
    pool.hosts.iter().filter(|host| bad.is_none_or(|bad| bad.node.name != host.node.name)).collect()
}

pub fn add_troubles(batch: &mut Batch, view: &View) {
    let bad = bad_node(view);
    if let Some(((pool, own, began), bad)) = present(view, ON_BAD_NODE).zip(bad) {
        let (mut maker, good) =
            (Maker::new(view, ON_BAD_NODE, pool, 0), good_hosts(pool, Some(bad)));
        for (place, has_it) in [0, 0, 1, 0, 1, 1, 0, 0, 1, 1].into_iter().enumerate() {
            let mut hosts =
                maker.some_of(&good[good.len().saturating_sub(3 * own.len())..], own.len());
            let rank = place % hosts.len();
            if has_it == 1 {
                hosts[rank] = bad;
                let lasts = maker.dice.i64(20 * MINUTE..80 * MINUTE);
                let first = if place == 5 { 0 } else { rank };
                maker.add(&hosts, lasts, EndCause::Crashed, Some((first, GPU_ERROR)));
            } else {
                let lasts = maker.dice.i64(3 * HOUR..6 * HOUR);
                maker.add(&hosts, lasts, EndCause::Preempted, None);
            }
        }
        maker.lead_up_to(began);
        maker.put_in(batch);
    }
    if let Some((pool, own, began)) = present(view, BAD_PROGRAM) {
        let (mut maker, good) = (Maker::new(view, BAD_PROGRAM, pool, 0), good_hosts(pool, bad));
        for turn in 0..8 {
            let hosts = Vec::from_iter(good.iter().copied().cycle().skip(5 * turn).take(own.len()));
            let lasts = maker.dice.i64(3 * HOUR + 20 * MINUTE..4 * HOUR);
            maker.add(&hosts, lasts, EndCause::Crashed, Some((0, OWN_ERROR)));
        }
        maker.lead_up_to(began);
        maker.put_in(batch);
    }
}

/// For each run in the batch. One in five fails once or twice before it succeeds.
pub fn add_ordinary(batch: &mut Batch, view: &View) {
    let bad = bad_node(view);
    let mut by_pool = group_by(batch.runs.values().cloned(), |run| run.pools[0].clone());
    for (pool, runs) in
        view.pools.iter().filter_map(|(key, pool)| Some((pool, by_pool.remove(key)?)))
    {
        let good = good_hosts(pool, bad);
        for RunRecord { name, first_seen, ended, nodes, .. } in &runs {
            let mut maker = Maker::new(view, name, pool, *first_seen);
            let end = ended.unwrap_or(*first_seen) - 5 * MINUTE;
            let crashes = [0, 0, 0, 0, 0, 0, 0, 0, 1, 2][maker.dice.usize(..10)];
            for _ in (0..crashes).filter(|_| end - first_seen > 10 * HOUR) {
                let (hosts, lasts) =
                    (maker.some_of(&good, *nodes as usize), maker.dice.i64(MINUTE..3 * HOUR));
                let first = (maker.dice.usize(..hosts.len()), USUAL_ERRORS[maker.dice.usize(..3)]);
                maker.add(&hosts, lasts, EndCause::Crashed, Some(first));
            }
            let hosts = maker.some_of(&good, *nodes as usize);
            if end > maker.time {
                maker.add(&hosts, end - maker.time, EndCause::Succeeded, None);
            }
            maker.put_in(batch);
        }
    }
}
