//! Attempts, from the watch of Pods through the database to every replica's answers.

use super::{NODES, PODS, RUN, RUN_ROUTE, TRAIN, memory, training};
use crate::tests::{database::TestDatabase, replica::Replica, until, world::World};
use pooldeck_shared::time::{DAY, HOUR, MINUTE, timestamp};
use serde_json::{Value, json};

on_both_databases!(a_bad_node_is_a_suspect_on_every_replica_and_after_a_restart);

impl World {
    async fn set_status(&self, pod: &str, status: Value) {
        self.patch(&format!("{PODS}/{pod}/status"), json!({ "status": status })).await;
    }

    async fn exit(&self, pod: &str, code: i64) {
        let exit = json!({
            "exitCode": code, "reason": "Error", "message": "secret", "finishedAt": timestamp(self.clock.now()),
        });
        let phase = if code == 0 { "Succeeded" } else { "Failed" };
        let container = json!({ "name": "main", "state": { "terminated": exit } });
        self.set_status(pod, json!({ "phase": phase, "containerStatuses": [container] })).await;
    }
}

fn outcomes(story: &Value) -> Value {
    story["attempts"].as_array().unwrap().iter().map(|it| it["outcome"].clone()).collect()
}

async fn a_bad_node_is_a_suspect_on_every_replica_and_after_a_restart(database: &TestDatabase) {
    let world = World::new().await;
    let nodes = world.pool("p", 9, json!({})).await;
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    for turn in 0..8 {
        let is_bad = turn % 2 == 1;
        let names = [0, 1].map(|rank| format!("train-{turn}-{rank}"));
        world.pod(&names[0], &nodes[if is_bad { 0 } else { 1 + turn / 2 }], TRAIN).await;
        world.pod(&names[1], &nodes[5 + turn / 2], TRAIN).await;
        replica.record(&world).await;
        world.clock.advance(20);
        for name in &names {
            world.exit(name, is_bad.into()).await;
            replica.record(&world).await;
        }
    }
    let story = replica.get(RUN_ROUTE).await;
    assert_eq!(outcomes(&story), json!(["succeeded", "failed"].repeat(4)));
    assert_eq!(story["attempts"][1]["nodes"], json!([nodes[0], nodes[5]]));
    assert_eq!(story["attempts"][1]["failedFirst"]["message"], "secret");
    assert_eq!(
        (&story["suspects"][0]["node"], &story["suspects"][1]),
        (&json!(nodes[0]), &Value::Null)
    );
    replica.crash().await;

    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    let again = replica.get(RUN_ROUTE).await;
    assert_eq!((&again["attempts"], &again["suspects"]), (&story["attempts"], &story["suspects"]));
    let findings = async || replica.get("/pools/p").await["findings"].take();
    until("the finding", async || findings().await[0]["code"] == "suspect").await;
    assert_eq!(findings().await[0]["nodes"], json!([nodes[0]]));
    // Of the nine idle Nodes.
    let restart = &replica.get(RUN_ROUTE).await["restart"];
    assert_eq!((&restart["spares"], &restart["suspects"]), (&json!(8), &json!(1)));

    let ticket = replica.get(&format!("/nodes/{}/ticket", nodes[0])).await["text"].to_string();
    assert!(ticket.contains("Please replace") && ticket.contains("in all 4 attempts that failed"));
    assert_eq!((ticket.matches("| yes |").count(), ticket.matches("| no |").count()), (4, 4));
    assert!(!ticket.contains("secret"));
    let stalls = &replica.get("/reliability").await["stalls"]["byRun"][0];
    assert_eq!((&stalls["run"], &stalls["failedAttempts"]), (&json!(RUN), &json!(4)));

    world.clock.advance(15 * DAY);
    replica.record(&world).await;
    until("it is forgotten", async || findings().await == json!([])).await;
    assert_eq!(replica.get(RUN_ROUTE).await["suspects"][0]["node"], nodes[0]);
}

#[tokio::test]
async fn what_ended_while_nobody_watched_is_unknown() {
    let database = TestDatabase::sqlite();
    let (world, replica, _) = training(database.location()).await;
    replica.shut_down().await.unwrap();
    drop(replica);
    let last_seen = world.clock.now();
    world.clock.advance(HOUR);
    for rank in 0..3 {
        world.delete(format!("{PODS}/train-{rank}")).await;
    }
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    let story = replica.get(RUN_ROUTE).await;
    assert_eq!(outcomes(&story), json!(["unknown"]));
    assert!((story["attempts"][0]["ended"].as_i64().unwrap() - last_seen).abs() < MINUTE);
    assert_eq!(story["verdict"]["title"], "No attempt was seen to fail");
}

#[tokio::test]
async fn a_pod_that_its_node_refuses_has_failed_and_one_that_it_evicts_has_not() {
    for (reason, cause) in [("UnexpectedAdmissionError", "crashed"), ("Evicted", "evicted")] {
        let (world, replica, _) = training(memory()).await;
        world.set_status("train-1", json!({ "phase": "Failed", "reason": reason })).await;
        replica.record(&world).await;
        assert_eq!(replica.get(RUN_ROUTE).await["attempts"][0]["cause"], cause);
    }
}

#[tokio::test]
async fn a_pod_that_is_deleted_with_its_faulty_node_has_lost_that_node() {
    let (world, replica, nodes) = training(memory()).await;
    world.cordon(&nodes[1], Some("GPUFault")).await;
    world.delete(format!("{PODS}/train-1")).await;
    replica.record(&world).await;
    assert_eq!(replica.get(RUN_ROUTE).await["attempts"][0]["cause"], "stopped");
    world.delete(format!("{NODES}/{}", nodes[1])).await;
    replica.record(&world).await;
    assert_eq!(replica.get(RUN_ROUTE).await["verdict"]["kind"], "lostNode");
}

#[tokio::test]
async fn a_run_that_no_view_has_shown_is_found_by_its_name() {
    let (world, replica, nodes) = training(memory()).await;
    world.pod("brief-0", &nodes[3], ["Job", "brief", "brief-uid"]).await;
    world.exit("brief-0", 1).await;
    let found = async || {
        replica.record(&world).await;
        replica.get("/search?text=brief").await["runs"].get(0).cloned().unwrap_or_default()
    };
    until("it is found", async || found().await["nodes"] == 1).await;
    assert_eq!(found().await["pools"], json!(["p"]));
}

#[tokio::test]
async fn runs_under_other_names_are_set_side_by_side_within_a_namespace() {
    let (world, replica, nodes) = training(memory()).await;
    world.pod("again", &nodes[3], ["Job", "train-2", "again-uid"]).await;
    replica.record(&world).await;
    let story = replica.get(RUN_ROUTE).await;
    assert_eq!((outcomes(&story), &story["alike"]), (json!(["running"]), &json!("train")));
    for (with, attempts) in [("TRAIN", 2), ("x,%20n-2", 2), ("research", 1), ("%25", 1)] {
        let story = replica.get(&format!("{RUN_ROUTE}&with={with}")).await;
        assert_eq!(story["attempts"].as_array().unwrap().len(), attempts, "{with}");
    }
    let too_many = replica.call("GET", &format!("{RUN_ROUTE}&with=a,b,c,d,e,f"), Value::Null).await;
    assert_eq!(too_many.status, 400);
}

#[tokio::test]
async fn a_node_that_is_back_from_a_fault_is_marked_for_a_week() {
    let (world, replica, nodes) = training(memory()).await;
    for reason in [Some("GPUFault"), None] {
        world.cordon(&nodes[0], reason).await;
        replica.record(&world).await;
    }
    let risks = async || replica.get(RUN_ROUTE).await["atRisk"].to_string();
    for (wait, is_marked) in [(MINUTE, true), (6 * DAY, true), (DAY, false)] {
        world.clock.advance(wait);
        replica.record(&world).await;
        until("the mark", async || risks().await.contains("back from a fault") == is_marked).await;
    }
}
