//! A row that cannot be read is reported, and there is a way on.

use super::{database::TestDatabase, replica::Replica, world::World};
use serde_json::{Value, json};

on_both_databases!(
    a_task_that_cannot_be_read_is_reported_and_can_be_cancelled,
    an_entry_of_the_journal_that_cannot_be_read_is_reported,
);

async fn a_task_that_cannot_be_read_is_reported_and_can_be_cancelled(database: &TestDatabase) {
    let world = World::new().await;
    let nodes = world.pool("p", 3, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    replica.catch_up(&world).await;
    let drain = json!({ "kind": "drain", "nodes": [nodes[0]], "reason": "a bad fan" });
    for harm in [
        r#"UPDATE tasks SET task = REPLACE(task, '"version":2', '"version":3')"#,
        "UPDATE tasks SET task = SUBSTR(task, 1, 40)",
    ] {
        let started = replica.call("POST", "/tasks", drain.clone()).await;
        assert_eq!(started.status, 201, "{}", started.body);
        let id = started.body["id"].as_str().unwrap();
        database.execute(harm).await;
        replica.run_tasks_once().await.unwrap();

        let notices = replica.notices().await;
        assert!(notices.contains("A task cannot be read") && notices.contains(id), "{notices}");
        assert!(replica.metrics().await.contains(r#"kind="unreadable",state="paused"} 1"#));
        let page = replica.call("GET", &format!("/tasks/{id}"), Value::Null).await;
        assert!(page.body["detail"].as_str().unwrap().contains("cannot read"), "{page:?}");

        let cancel = format!("/tasks/{id}/cancel");
        assert_eq!(replica.call("POST", &cancel, json!({ "undo": true })).await.status, 409);
        assert_eq!(replica.call("POST", &cancel, json!({ "dryRun": true })).await.status, 200);
        assert_eq!(replica.call("POST", "/tasks", drain.clone()).await.status, 409);
        assert_eq!(replica.call("POST", &cancel, json!({})).await.body["state"], "cancelled");
        assert_eq!(replica.notices().await, "null");
    }
    assert_eq!(database.count("SELECT COUNT(*) FROM tasks").await, 2);
}

async fn an_entry_of_the_journal_that_cannot_be_read_is_reported(database: &TestDatabase) {
    let world = World::new().await;
    world.pool("p", 1, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    replica.scale("p", 2).await;
    replica.keep_up().await;
    assert_eq!(replica.notices().await, "null");
    for harm in ["UPDATE journal SET entry = '{'", "UPDATE journal SET is_open = 1, at = 0"] {
        database.execute(harm).await;
        replica.keep_up().await;
        assert!(replica.notices().await.contains("Part of the journal cannot be read"));
    }
    assert_eq!(replica.scale("p", 3).await.status, 200);
    database.execute("DELETE FROM journal WHERE entry = '{'").await;
    replica.keep_up().await;
    assert_eq!(replica.notices().await, "null");
}
