//! How much of its time a run was up, and what the rest cost. Up means that its Pods ran: whether
//! they made progress cannot be seen from outside.

use super::{Attempt, AttemptOutcome, EndCause};
use crate::{
    record::Reader,
    time::{HOUR, Seconds},
};

const LISTED: usize = 20;

#[apply(wire!)]
#[derive(Default)]
pub struct Uptime {
    pub up_seconds: Seconds,
    /// From each interruption until it was up again.
    pub stalled_seconds: Seconds,
    /// It is interrupted now, and that time is counted.
    pub is_stalled: bool,
    pub recoveries: usize,
    pub median_recovery_seconds: Option<Seconds>,
    pub stalled_gpu_hours: f64,
    /// Absent, as is `dollars`, where a Node has no price.
    pub stalled_dollars: Option<f64>,
    /// For its share of its Nodes, while an attempt had them.
    pub dollars: Option<f64>,
    pub gpu_hours: f64,
}

impl Uptime {
    /// `attempts` are oldest first. `is_wanted` says that the run still has Pods, or waits.
    pub fn of(attempts: &[&Attempt], is_wanted: bool, now: Seconds) -> Self {
        let mut uptime = Self { stalled_dollars: Some(0.0), dollars: Some(0.0), ..Self::default() };
        let mut recoveries = Vec::new();
        for (place, attempt) in attempts.iter().enumerate() {
            let next = attempts.get(place + 1);
            let is_interrupted = attempt.cause.is_some_and(EndCause::interrupts);
            let is_awaited = is_wanted && next.is_none_or(|next| next.up.or(next.ended).is_none());
            let stall = match (attempt.ended.filter(|_| is_interrupted), attempt.stall(), next) {
                (None, ..) => 0,
                (_, Some(stall), _) => stall,
                (Some(ended), ..) if is_awaited && now - ended <= Attempt::RESUMES_WITHIN => {
                    uptime.is_stalled = true;
                    (now - ended).max(0)
                }
                // It was submitted again under another name.
                (Some(ended), _, Some(next)) if next.run != attempt.run => {
                    let stall = next.up.or(next.ended).unwrap_or(ended) - ended;
                    if (0..=Attempt::RESUMES_WITHIN).contains(&stall) { stall } else { 0 }
                }
                _ => 0,
            };
            let has_recovered = next.is_some_and(|next| next.up.is_some());
            recoveries.extend(
                (has_recovered && (stall > 0 || attempt.resumed.is_some())).then_some(stall),
            );
            let hours = |seconds: Seconds| seconds as f64 / HOUR as f64;
            let plus = |sum: Option<f64>, seconds| match seconds {
                0 => sum,
                _ => Some(sum? + attempt.hourly? * hours(seconds)),
            };
            uptime.up_seconds +=
                attempt.up.map_or(0, |up| attempt.ended.unwrap_or(now) - up).max(0);
            uptime.stalled_seconds += stall;
            uptime.stalled_gpu_hours += attempt.gpus as f64 * hours(stall);
            uptime.stalled_dollars = plus(uptime.stalled_dollars, stall);
            uptime.gpu_hours += attempt.gpus as f64 * hours(attempt.seconds(now));
            uptime.dollars = plus(uptime.dollars, attempt.seconds(now));
        }
        recoveries.sort();
        uptime.recoveries = recoveries.len();
        Self { median_recovery_seconds: recoveries.get(recoveries.len() / 2).copied(), ..uptime }
    }

    /// Rounded down, so that 100 means no stall at all.
    pub fn percent(&self) -> Option<f64> {
        let tenths =
            (1000 * self.up_seconds).checked_div(self.up_seconds + self.stalled_seconds)?;
        Some(tenths as f64 / 10.0)
    }
}

impl Attempt {
    /// A run that comes back later than this has started anew, and did not stand still.
    pub const RESUMES_WITHIN: Seconds = crate::time::DAY;

    /// What Reliability counts of it, if it failed: GPU-seconds, and their cents where that is known.
    pub fn loss(&self) -> Option<(i64, Option<i64>)> {
        self.cause.filter(|cause| cause.outcome() == AttemptOutcome::Failed)?;
        let stall = self.stall().unwrap_or(0);
        let hourly = self.hourly.or((stall == 0).then_some(0.0));
        let cents =
            hourly.map(|hourly| (hourly * stall as f64 * 100.0 / HOUR as f64).round() as i64);
        Some((self.gpus * stall, cents))
    }
}

/// What failures cost one run, or all.
#[apply(wire!)]
#[derive(Default)]
pub struct RunStalls {
    pub run: String,
    pub failed_attempts: i64,
    /// All of the run's GPUs, from each failure until it was up again.
    pub gpu_hours: f64,
    /// Of those that have a price.
    pub dollars: f64,
    pub unpriced_gpu_hours: f64,
}

/// Of the runs that the reader may list.
#[apply(wire!)]
#[derive(Default)]
pub struct Stalls {
    pub all: RunStalls,
    /// The 20 that lost the most.
    pub by_run: Vec<RunStalls>,
}

impl Stalls {
    pub fn of(mut by_run: Vec<RunStalls>, reader: &impl Reader) -> Self {
        by_run.retain(|stalls| reader.sees_run(&stalls.run));
        let mut all = RunStalls::default();
        for stalls in &by_run {
            all.failed_attempts += stalls.failed_attempts;
            all.gpu_hours += stalls.gpu_hours;
            all.dollars += stalls.dollars;
            all.unpriced_gpu_hours += stalls.unpriced_gpu_hours;
        }
        by_run.sort_by(|a, b| {
            b.gpu_hours.total_cmp(&a.gpu_hours).then(b.failed_attempts.cmp(&a.failed_attempts))
        });
        by_run.truncate(LISTED);
        Self { all, by_run }
    }
}
