//! Trying again after losing a race.

use super::{ChangeError, Result};
use std::time::{Duration, Instant};

/// It gives up only after both: the rounds are for slow attempts, and the time for a pool that an
/// autoscaler and other replicas write all the time.
const ROUNDS: u64 = 20;
const TIMEOUT: Duration = Duration::from_secs(8);

/// Runs a read-and-write again while other writers get in between, but not for ever.
pub async fn while_raced<T, F>(mut attempt: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let began = Instant::now();
    let mut round = 0;
    while round < ROUNDS || began.elapsed() < TIMEOUT {
        match attempt().await {
            Err(ChangeError::Raced) => {}
            result => return result,
        }
        let longest_pause = 5 * round.min(ROUNDS);
        tokio::time::sleep(Duration::from_millis(fastrand::u64(0..=longest_pause))).await;
        round += 1;
    }
    Err(ChangeError::Raced)
}
