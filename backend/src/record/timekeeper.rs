//! The time that the record goes by.
//!
//! One clock can be wrong, so the API server is asked for its own at the start and whenever this
//! machine's leaps. Where the two differ, the cluster is recorded by the cluster's.

use super::meter::LONGEST_STEP;
use crate::{clock::Clock, cluster::Cluster};
use pooldeck_shared::{
    api::Notice,
    time::{HOUR, MINUTE, Seconds, span},
};
use std::sync::Arc;

const TOLERANCE: Seconds = MINUTE;
/// While the clocks differ, or the API server has not said.
const ASK_EVERY: Seconds = MINUTE;
/// Both clocks can be the same one, so a time must also have held this long to delete anything.
const CERTAIN_AFTER: Seconds = HOUR;

pub struct Timekeeper {
    cluster: Arc<Cluster>,
    machine: Clock,
    /// The machine's last reading.
    reading: Seconds,
    asked_at: Seconds,
    /// How far the cluster's clock is ahead of the machine's.
    ahead: Seconds,
    do_clocks_agree: bool,
    /// For how long the time has gone on without a leap.
    steady: Seconds,
    /// It is at least this late.
    certain: Option<Seconds>,
}

/// Whether one round can have followed the other. A second back is only rounding.
pub fn follows(earlier: Seconds, later: Seconds) -> bool {
    (-1..=LONGEST_STEP).contains(&(later - earlier))
}

impl Timekeeper {
    pub fn new(cluster: &Arc<Cluster>, machine: &Clock) -> Self {
        Self {
            cluster: cluster.clone(),
            machine: machine.clone(),
            reading: 0,
            asked_at: 0,
            ahead: 0,
            do_clocks_agree: false,
            steady: 0,
            certain: None,
        }
    }

    /// Reads the clock. `now` stays as it is until the next call, so no leap falls within a round.
    pub async fn look(&mut self) {
        let (last, last_ahead) = (self.now(), self.ahead);
        let last_reading = std::mem::replace(&mut self.reading, self.machine.now());
        if !follows(last_reading, self.reading) {
            self.ahead = 0;
            self.ask().await;
        } else if !self.do_clocks_agree && self.reading - self.asked_at >= ASK_EVERY {
            self.ask().await;
        }
        let now = self.now();
        if self.ahead != last_ahead || self.reading < last_reading {
            self.cluster.set_clock(self.ahead, if last_reading == 0 { now } else { last });
        }
        if let Some(notice) = self.notice().filter(|_| (self.ahead - last_ahead).abs() > TOLERANCE)
        {
            tracing::warn!(cluster = self.cluster.name(), "{}", notice.detail);
        }
        self.steady = if follows(last, now) { self.steady + now - last } else { 0 };
        if self.steady >= CERTAIN_AFTER {
            self.certain = Some(now.min(self.reading));
        }
    }

    async fn ask(&mut self) {
        self.asked_at = self.reading;
        let answer = self.cluster.ask_the_time().await;
        let after = self.machine.now();
        // An answer that has waited, as while this process was stopped, tells an old time.
        let ahead = answer.filter(|_| follows(self.reading, after)).map(|theirs| theirs - after);
        self.do_clocks_agree = ahead.is_some_and(|ahead| ahead.abs() <= TOLERANCE);
        if let Some(ahead) = ahead {
            self.ahead = if self.do_clocks_agree { 0 } else { ahead };
        }
    }

    pub fn now(&self) -> Seconds {
        self.reading + self.ahead
    }

    pub fn steady_for(&self) -> Seconds {
        self.steady
    }

    /// What is deleted for its age goes by this. `None` until `go_on_from` has been called.
    pub fn certain(&self) -> Option<Seconds> {
        Some(self.certain?.min(self.now()).min(self.reading))
    }

    /// `recorded` is the last time in the record, if it has any.
    pub fn go_on_from(&mut self, recorded: Option<Seconds>) {
        self.certain = Some(recorded.unwrap_or(self.now()));
    }

    pub fn notice(&self) -> Option<Notice> {
        let side = if self.ahead > 0 { "behind" } else { "ahead of" };
        let detail = format!(
            "The clock of Pooldeck's machine is {} {side} the API server's. Usage and events are \
             dated by the API server's, but your own changes, tasks and sign-ins go by the \
             machine's. Check its time service.",
            span(self.ahead.abs())
        );
        (self.ahead != 0).then(|| Notice::new("A clock is wrong", detail))
    }
}
