//! The backend in process: its real router and engine, on the in-memory API server, with a real
//! database and a clock that the tests move.

/// Makes each of these `async fn(&Database)` a test on SQLite and a test on PostgreSQL.
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $test() {
                super::$test(&$crate::tests::database::TestDatabase::sqlite()).await;
            })*
        }
        mod postgres {
            $(#[tokio::test]
            async fn $test() {
                super::$test(&$crate::tests::database::TestDatabase::postgres()).await;
            })*
        }
    };
}

mod alone;
mod authorizer;
mod database;
mod mutation;
mod replica;
mod streams;
mod world;

mod answers;
mod audit;
mod caps;
mod crashes;
mod currency;
mod diagnosis;
mod doctor;
mod files;
mod fleet;
mod gate;
mod guard;
mod history;
mod import;
mod inbox;
mod journal;
mod leadership;
mod limits;
mod openapi;
mod panics;
mod pooler;
mod proposals;
mod reading;
mod record;
mod released;
mod repeats;
mod rights;
mod runs;
mod settings;
mod sign_in;
mod tasks;
mod throttling;
mod tokens;
mod troubles;
mod unreadable;
mod visibilities;
mod volume;
mod watches;
mod withholding;

use std::time::{Duration, Instant};

/// Waits for something that happens in the background. The limit is only there to end a failure.
async fn until(what: &str, mut test: impl AsyncFnMut() -> bool) {
    let began = Instant::now();
    while !test().await {
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
