//! Who made an outside change, and the incident that it is if it ended work.

use super::{Write, busy_world, guarded};
use crate::tests::{
    database::TestDatabase,
    record::{NODES, PODS, RUN, memory},
    replica::Replica,
    until,
    world::World,
};
use pooldeck_shared::{record::Incident, time::MINUTE};
use serde_json::{Value, json};

on_both_databases!(
    history_and_the_audit_log_name_the_user_once_the_write_is_made,
    a_change_that_ended_a_run_is_an_incident_until_it_is_acknowledged,
);

async fn users(replica: &Replica) -> Vec<Value> {
    let history = replica.get("/history?outside=true").await;
    history["changes"].as_array().unwrap().iter().rev().map(|it| it["user"].clone()).collect()
}

async fn incidents(replica: &Replica) -> Vec<Incident> {
    serde_json::from_value(replica.get("/incidents").await["incidents"].take()).unwrap()
}

/// As CKS and Kubernetes do in a scale-down.
async fn remove_node(world: &World, place: usize) {
    world.delete(format!("{NODES}/p-{place:03}")).await;
    world.delete(format!("{PODS}/train-{place}")).await;
}

async fn history_and_the_audit_log_name_the_user_once_the_write_is_made(database: &TestDatabase) {
    let (world, _) = busy_world().await;
    let leader = guarded(&world, database.location(), "warn", json!({})).await;
    // Admitted, and never made.
    Write::target(9).by("eve").ask(&world, &leader).await;
    Write::target(5).by("eve").dry_run().ask(&world, &leader).await;
    Write::target(5).send(&world, &leader).await;
    // While no guard answered.
    Write::target(9).make(&world).await;
    leader.record(&world).await;

    let doomed = guarded(&world, database.location(), "warn", json!({})).await;
    let delete = Write::delete().by("bob");
    delete.ask(&world, &doomed).await;
    assert_eq!(doomed.crash().await, Vec::<Value>::new());
    delete.make(&world).await;
    leader.record(&world).await;
    leader.record(&world).await;
    assert_eq!(users(&leader).await, ["ada", "Someone", "bob"]);

    leader.keep_up().await;
    leader.keep_up().await;
    assert_eq!(leader.outcomes(2).await, ["done", "done"]);
    let lines = leader.output.lines();
    let said = Vec::from_iter(lines.iter().map(|line| json!([line["user"], line["action"]])));
    assert_eq!(said, [json!(["ada", "Edit"]), json!(["bob", "Delete"])]);
}

async fn a_change_that_ended_a_run_is_an_incident_until_it_is_acknowledged(
    database: &TestDatabase,
) {
    let (world, _) = busy_world().await;
    let replica = guarded(&world, database.location(), "warn", json!({})).await;
    Write::target(3).send(&world, &replica).await;
    replica.record(&world).await;
    remove_node(&world, 3).await;
    replica.record(&world).await;
    assert_eq!(incidents(&replica).await, []);

    Write::target(2).send(&world, &replica).await;
    replica.record(&world).await;
    assert_eq!(incidents(&replica).await, [], "it has ended nothing yet");
    replica.crash().await;
    let replica = guarded(&world, database.location(), "warn", json!({})).await;
    remove_node(&world, 2).await;
    replica.record(&world).await;
    let [incident] = &incidents(&replica).await[..] else { panic!("one incident") };
    assert_eq!(incident.title(), format!("A change of p ended {RUN}"));
    assert_eq!(incident.detail(), "ada did it outside Pooldeck.");
    assert_eq!(incident.change.as_ref().unwrap().summary, ["spec.targetNodes: 3 → 2"]);
    let alert = r#"pooldeck_harmful_changes{cluster="test",pool="p"} 1"#;
    let is_raised = async || {
        replica.record(&world).await;
        replica.keep_up().await;
        replica.metrics().await.contains(alert)
    };
    until("the alert is raised", async || is_raised().await).await;

    let route = format!("/incidents/{}/acknowledgement", incident.id);
    let answer = replica.call("POST", &route, json!({ "latest": incident.latest })).await;
    assert_eq!(answer.body["acknowledged"]["user"], "on-call", "{}", answer.body);
    until("the alert ends", async || !is_raised().await).await;
}

/// Without a guard.
async fn titles_after(settings: Value, act: impl AsyncFnOnce(&World, &Replica)) -> Vec<String> {
    let (world, _) = busy_world().await;
    let replica = Replica::start_with(&world, memory(), settings).await;
    replica.record(&world).await;
    act(&world, &replica).await;
    replica.record(&world).await;
    replica.record(&world).await;
    incidents(&replica).await.iter().map(Incident::title).collect()
}

#[tokio::test]
async fn a_delete_is_an_incident_if_it_ended_work_or_the_pool_was_protected() {
    let after_the_run = async |world: &World, replica: &Replica| {
        for place in 0..3 {
            world.delete(format!("{PODS}/train-{place}")).await;
        }
        replica.record(world).await;
        Write::delete().make(world).await;
        replica.record(world).await;
        remove_node(world, 0).await;
    };
    assert_eq!(titles_after(json!({}), after_the_run).await, [""; 0]);
    let protected = json!({ "protectedPools": ["p"] });
    assert_eq!(titles_after(protected, after_the_run).await, ["The protected pool p was deleted"]);
    let under_the_run = async |world: &World, replica: &Replica| {
        Write::delete().make(world).await;
        replica.record(world).await;
        remove_node(world, 0).await;
    };
    assert_eq!(titles_after(json!({}), under_the_run).await, [format!("Deleting p ended {RUN}")]);
}

#[tokio::test]
async fn a_taint_is_blamed_only_for_what_ends_soon_after_it() {
    for (delay, incidents) in [(0, 1), (11 * MINUTE, 0)] {
        let taint = async |world: &World, replica: &Replica| {
            Write::of(json!({ "nodeTaints": [{ "key": "a", "effect": "NoExecute" }] }))
                .make(world)
                .await;
            replica.record(world).await;
            for _ in 0..delay / 10 {
                world.clock.advance(5);
                replica.record(world).await;
            }
            world.delete(format!("{PODS}/train-0")).await;
        };
        assert_eq!(titles_after(json!({}), taint).await.len(), incidents, "after {delay}s");
    }
}

#[tokio::test]
async fn what_an_admin_ends_through_pooldeck_is_no_incident() {
    let own = async |world: &World, replica: &Replica| {
        let mut draft = replica.draft("p", json!({ "targetNodes": 0 })).await;
        draft["confirm"] = "p".into();
        assert_eq!(replica.submit("p", draft).await.unwrap().status, 200);
        replica.record(world).await;
        remove_node(world, 0).await;
    };
    assert_eq!(titles_after(json!({}), own).await, [""; 0]);
}
