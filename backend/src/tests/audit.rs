//! The audit line says what happened, and a reader that stops loses none and holds up nobody.

use super::{
    database::TestDatabase,
    replica::{Replica, scaled},
    until,
    world::{Fault, World},
};
use crate::database::Location;
use serde_json::json;

on_both_databases!(lines_that_nobody_read_are_written_at_the_next_start);

async fn lines_that_nobody_read_are_written_at_the_next_start(database: &TestDatabase) {
    let world = World::new().await;
    world.pool("p", 1, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    replica.output.block(true);
    for target in 2..=9 {
        assert_eq!(replica.scale("p", target).await.status, 200);
    }
    until("the page says so", async || replica.notices().await.contains("not being read")).await;
    assert!(replica.crash().await.is_empty());

    let next = Replica::start(&world, database.location()).await;
    next.keep_up().await;
    assert_eq!(next.outcomes(8).await, ["done"; 8]);
    let lines = next.output.lines();
    let differences: Vec<&str> =
        lines.iter().map(|line| line["difference"][0].as_str().unwrap()).collect();
    assert_eq!(differences, (2..=9).map(|to| scaled(to - 1, to)).collect::<Vec<_>>());
    next.shut_down().await.unwrap();
    assert_eq!(database.count("SELECT COUNT(*) FROM unlogged").await, 0);
}

#[tokio::test]
async fn with_no_reader_and_no_lasting_journal_a_change_is_refused() {
    let world = World::new().await;
    world.pool("p", 1, json!({})).await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    replica.output.block(true);
    assert_eq!(replica.scale("p", 2).await.status, 200);
    until("the page says so", async || replica.notices().await.contains("not being read")).await;
    let refused = replica.scale("p", 3).await;
    assert_eq!((refused.status, &refused.body["type"]), (503, &json!("urn:pooldeck:audit")));
    assert_eq!(world.target_of("p").await, 2);

    replica.output.block(false);
    assert_eq!(replica.outcomes(2).await, ["done", "failed"]);
    until("changes work again", async || replica.scale("p", 3).await.status == 200).await;
}

#[tokio::test]
async fn a_cordon_is_logged_by_what_became_of_it() {
    let world = World::new().await;
    let nodes = world.pool("p", 1, json!({})).await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    replica.act("uncordon", &nodes).await.unwrap();
    for code in [403, 429] {
        world.misbehave_on_writes("/nodes/", Fault::Refuse(code, "no"));
        replica.act("cordon", &nodes).await.unwrap();
    }
    assert_eq!(replica.history("p").await, [""; 0]);
    world.heal();
    replica.act("cordon", &nodes).await.unwrap();
    assert_eq!(replica.outcomes(4).await, ["unchanged", "refused", "failed", "done"]);
}
