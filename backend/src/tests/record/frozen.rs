//! A process that freezes inside a PostgreSQL transaction holds up no other.

use super::training;
use crate::{
    background::Stage,
    tests::{database::TestDatabase, replica::Replica, until, world::World},
};
use sqlx::Connection;
use std::sync::mpsc::Sender;

const WAITING: &str = "SELECT COUNT(*) FROM pg_stat_activity \
    WHERE datname = current_database() AND wait_event_type = 'Lock'";
const IN_TRANSACTION: &str = "SELECT COUNT(*) FROM pg_stat_activity \
    WHERE datname = current_database() AND backend_xid IS NOT NULL";

/// It has begun to store a round, and stays there until the sender is dropped.
async fn freeze_while_storing(
    world: &World,
    leader: &Replica,
    database: &TestDatabase,
) -> Sender<()> {
    let hold = "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 \
            AS $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$; \
        CREATE TRIGGER hold AFTER INSERT ON watched EXECUTE FUNCTION hold(); \
        SELECT pg_advisory_lock(1)";
    let other_program = database.execute(hold).await;
    world.clock.advance(5);
    leader.run_once(Stage::Recording);
    until("it waits for the lock", async || database.count(WAITING).await == 1).await;
    let thaw = leader.freeze().await;
    other_program.close().await.unwrap();
    thaw
}

#[tokio::test]
async fn a_leader_that_is_frozen_inside_a_transaction_is_replaced_at_once() {
    let database = TestDatabase::postgres();
    let (world, first, nodes) = training(database.location()).await;
    let second = Replica::start(&world, database.location()).await;
    second.catch_up(&world).await;
    second.record_once().await;
    let thaw = freeze_while_storing(&world, &first, &database).await;

    world.cordon(&nodes[0], Some("GPUFault")).await;
    world.clock.advance(6);
    second.record(&world).await;
    assert_eq!(second.events_of(&nodes[0]).await, ["failed"]);

    drop(thaw);
    first.record(&world).await;
    assert_eq!(second.events_of(&nodes[0]).await, ["failed"]);
    assert!(!first.metrics().await.contains("pooldeck_gpus{"));
}

#[tokio::test]
async fn the_server_ends_a_frozen_transaction_though_nobody_takes_over() {
    let database = TestDatabase::postgres();
    let (world, replica, nodes) = training(database.location()).await;
    let thaw = freeze_while_storing(&world, &replica, &database).await;
    assert_eq!(database.count(IN_TRANSACTION).await, 1);
    until("its locks are gone", async || database.count(IN_TRANSACTION).await == 0).await;

    drop(thaw);
    world.cordon(&nodes[0], Some("GPUFault")).await;
    replica.record(&world).await;
    assert_eq!(replica.events_of(&nodes[0]).await, ["failed"]);
}
