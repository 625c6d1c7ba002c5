//! Trying again after losing a race.

use super::{ChangeError, Result};
use backon::Retryable;
use std::time::{Duration, Instant};

/// It gives up only after both: the rounds are for slow attempts, and the time for a pool that an
/// autoscaler and other replicas write all the time.
const ROUNDS: u64 = 20;
const TIMEOUT: Duration = Duration::from_secs(8);

/// Runs a read-and-write again while other writers get in between, but not for ever.
pub async fn while_raced<T, F>(attempt: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let began = Instant::now();
    let pauses = (0..).map_while(move |round: u64| {
        let pause = Duration::from_millis(fastrand::u64(0..=5 * round.min(ROUNDS)));
        (round + 1 < ROUNDS || began.elapsed() < TIMEOUT).then_some(pause)
    });
    attempt.retry(pauses).when(|error| matches!(error, ChangeError::Raced)).await
}
