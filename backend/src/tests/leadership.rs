//! In a rolling upgrade, replicas of two releases elect their leaders through the same rows.

use super::database::TestDatabase;
use crate::{
    clock::Clock,
    database::{Database, Duty, SILENCE},
};

#[tokio::test]
async fn a_replica_of_an_earlier_release_takes_turns_with_this_one() {
    let (server, clock) = (TestDatabase::postgres(), Clock::default());
    let database = Database::new(server.location(), &clock);
    let lead = async |duty| database.try_to_lead(duty, "c").await.unwrap();
    let take_round = async || database.take_round(Duty::Proposals, "c", 600).await.unwrap();
    let (record, tasks) = (lead(Duty::Record).await.unwrap(), lead(Duty::Tasks).await.unwrap());
    assert!(take_round().await && database.tend_tasks(&tasks).await.unwrap());

    // What release 2284f2b leaves once it has taken all three over.
    let take_over = "INSERT INTO holders (id, seen) SELECT 'old', MAX(seen) FROM leaders; \
        UPDATE leaders SET holder = 'old', term = term + 1 WHERE cluster IN ('c', 'tasks c'); \
        UPDATE leaders SET holder = 'old' WHERE cluster = 'proposals c'";
    server.execute(take_over).await;
    assert_eq!(server.count("SELECT COUNT(*) FROM leaders WHERE holder = 'old'").await, 3);
    assert!(!database.tend_tasks(&tasks).await.unwrap());
    assert!(!database.close_books(&record, clock.now(), 0).await.unwrap());
    assert!(lead(Duty::Record).await.is_none() && lead(Duty::Tasks).await.is_none());

    clock.advance(SILENCE + 1);
    assert_eq!(
        [lead(Duty::Record).await, lead(Duty::Tasks).await].map(|it| it.unwrap().term),
        [3, 3]
    );
    assert!(!take_round().await);
    clock.advance(600);
    assert!(take_round().await);
}
