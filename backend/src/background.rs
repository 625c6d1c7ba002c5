//! Everything that Pooldeck does unasked is a `Loop`: a round, a pause, and the next round. Each
//! has a task of its own, so a slow one holds up no other, and a panic ends none.

use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};
use tokio::{sync::OwnedMutexGuard, task::JoinHandle};

const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(1);

/// What a loop is for, in the order in which they stop.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Stage {
    Notifying,
    Inbox,
    Proposals,
    Tasks,
    Guarding,
    Measuring,
    Recording,
    /// Of the journal and the database. The last writes still need the lease that it renews.
    Upkeep,
}

#[derive(Clone)]
pub struct Loop {
    name: String,
    round: Arc<dyn Fn() -> BoxFuture<'static, Option<Duration>> + Send + Sync>,
    on_panic: Arc<dyn Fn() + Send + Sync>,
}

impl Loop {
    /// `name` begins a sentence. `round` gets the state as the last round left it, and gives the
    /// pause before the next, or `None` if there is no more to do.
    pub fn new<S: Send + 'static, F: Future<Output = Option<Duration>> + Send>(
        name: impl Into<String>,
        state: S,
        round: impl Fn(OwnedMutexGuard<S>) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        let state = Arc::new(tokio::sync::Mutex::new(state));
        let round = move || {
            let (state, round) = (state.clone(), round.clone());
            async move { round(state.lock_owned().await).await }.boxed()
        };
        Self { name: name.into(), round: Arc::new(round), on_panic: Arc::new(|| ()) }
    }

    pub fn on_panic(self, on_panic: impl Fn() + Send + Sync + 'static) -> Self {
        Self { on_panic: Arc::new(on_panic), ..self }
    }

    /// Without a driver it runs for as long as the process.
    pub fn spawn(self) -> JoinHandle<()> {
        tokio::spawn(async move {
            let mut last_cause = None;
            loop {
                let ended = AssertUnwindSafe((self.round)()).catch_unwind().await;
                let pause = ended.unwrap_or_else(|panic| {
                    let text = panic.downcast_ref::<String>().map(String::as_str);
                    let cause = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                    if last_cause.replace(cause.to_owned()).as_deref() != Some(cause) {
                        let name = &self.name;
                        tracing::error!(
                            cause,
                            "{name} failed on a bug in Pooldeck, and is started again"
                        );
                    }
                    (self.on_panic)();
                    Some(PAUSE_AFTER_PANIC)
                });
                let Some(pause) = pause else { return };
                tokio::time::sleep(pause).await;
            }
        })
    }
}

/// Starts and stops the loops that write.
#[derive(Default)]
pub struct Driver {
    loops: Vec<(Stage, Loop)>,
    running: Mutex<Vec<(Stage, JoinHandle<()>)>>,
}

impl Driver {
    pub fn add(&mut self, stage: Stage, new: Loop) {
        self.loops.push((stage, new));
    }

    pub fn start(&self) {
        let running = self.loops.iter().map(|(stage, each)| (*stage, each.clone().spawn()));
        self.running.lock().extend(running);
    }

    /// Stops this stage and those before it. A round under way ends where it is, as in a crash.
    pub async fn stop_through(&self, last: Stage) {
        let ending: Vec<_> = self.running.lock().extract_if(.., |(it, _)| *it <= last).collect();
        ending.iter().for_each(|(_, task)| task.abort());
        futures::future::join_all(ending.into_iter().map(|(_, task)| task)).await;
    }

    /// One round of each of the stage's loops, for tests that move the clock and do not wait.
    #[cfg(test)]
    pub async fn run_once(&self, stage: Stage) {
        for (_, each) in self.loops.iter().filter(|(it, _)| *it == stage) {
            (each.round)().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Seek;
    use tokio::sync::mpsc::{error::TryRecvError, unbounded_channel};

    #[tokio::test]
    async fn a_panic_is_logged_and_the_work_is_started_again() {
        let mut log = tempfile::tempfile().unwrap();
        let subscriber = tracing_subscriber::fmt().with_writer(log.try_clone().unwrap()).finish();
        let _logging = tracing::subscriber::set_default(subscriber);
        let (starts, panics) = (Arc::new(Mutex::new(0)), Arc::new(Mutex::new(0)));
        let counting = Loop::new("Counting", starts.clone(), |starts| async move {
            *starts.lock() += 1;
            assert!(*starts.lock() > 1, "the first try");
            None
        });
        let counted = panics.clone();
        counting.on_panic(move || *counted.lock() += 1).spawn().await.unwrap();
        assert_eq!((*starts.lock(), *panics.lock()), (2, 1));
        log.rewind().unwrap();
        let log = std::io::read_to_string(log).unwrap();
        assert!(log.contains("Counting failed on a bug") && log.contains("the first try"), "{log}");
    }

    #[tokio::test]
    async fn a_round_that_hangs_holds_up_neither_another_loop_nor_a_stop() {
        let mut driver = Driver::default();
        driver.add(Stage::Tasks, Loop::new("Hanging", (), |_| std::future::pending()));
        let [mut tasks, mut upkeep] = [Stage::Tasks, Stage::Upkeep].map(|stage| {
            let (sender, rounds) = unbounded_channel();
            let round = |sender: OwnedMutexGuard<tokio::sync::mpsc::UnboundedSender<()>>| async move {
                sender.send(()).ok().map(|()| Duration::from_millis(1))
            };
            driver.add(stage, Loop::new("Counting", sender, round));
            rounds
        });
        driver.start();
        tasks.recv().await;
        driver.stop_through(Stage::Recording).await;
        while tasks.try_recv().is_ok() {}
        for _ in 0..upkeep.len() + 3 {
            upkeep.recv().await;
        }
        assert_eq!(tasks.try_recv(), Err(TryRecvError::Empty));
    }
}
