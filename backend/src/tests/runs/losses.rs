//! A run that has lost Nodes: what is remembered of it, what it needs, and what its ticket says.

use super::{assert_says, coded, fields};
use crate::tests::{
    database::TestDatabase,
    record::{NODES, PODS, RUN, TRAIN, memory, training},
    replica::Replica,
    world::{POOLS, World, pod},
};
use pooldeck_shared::{
    cks::label,
    time::{MINUTE, timestamp},
};
use serde_json::{Value, json};

on_both_databases!(a_run_and_what_it_selects_are_remembered_after_its_pods_and_a_restart);

async fn lose(world: &World, replica: &Replica, node: &str, pods: &[usize]) {
    world.cordon(node, Some("GPUFallenOffBus")).await;
    replica.record(world).await;
    for place in pods {
        world.delete(format!("{PODS}/train-{place}")).await;
    }
    world.delete(format!("{NODES}/{node}")).await;
    replica.record(world).await;
}

async fn a_run_and_what_it_selects_are_remembered_after_its_pods_and_a_restart(
    database: &TestDatabase,
) {
    let world = World::new().await;
    let nodes = world.pool("p", 4, json!({})).await;
    world.pool("other", 5, json!({})).await;
    for (place, node) in nodes[..3].iter().enumerate() {
        let mut pod = pod(&format!("train-{place}"), Some(node), TRAIN);
        pod["spec"]["nodeSelector"] = json!({ label::POOL: "p" });
        world.start(pod).await;
    }
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    let restart = async |replica: &Replica| {
        let story = replica.story(RUN).await;
        assert_eq!(story["nodesNow"], 0);
        fields(&story["restart"], &["verdict", "groups", "needed", "spares"])
    };
    lose(&world, &replica, &nodes[0], &[0, 1, 2]).await;
    let remembered = json!(["yes", ["3 Pods of 8 GPUs"], 3, 3]);
    assert_eq!(restart(&replica).await, remembered);

    replica.crash().await;
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    assert_eq!(restart(&replica).await, remembered);
    assert!(coded(&replica.impact_of(2).await["effects"], "starved").is_object());
    world.pod("next", &nodes[3], ["Job", "next", "next"]).await;
    replica.record(&world).await;
    assert_eq!(restart(&replica).await, json!(["no", ["3 Pods of 8 GPUs"], 3, 2]));
}

#[tokio::test]
async fn keeping_only_what_is_in_use_just_after_a_loss_asks_for_the_name() {
    let (world, replica, nodes) = training(memory()).await;
    let before = replica.impact_of(3).await;
    let spares = coded(&before["effects"], "spares");
    assert_eq!(spares["title"], "train in research would have no spare to restart on");
    assert_eq!(before["needsConfirm"], false);

    lose(&world, &replica, &nodes[0], &[0]).await;
    let status = json!({ "status": { "currentNodes": 3 } });
    world.patch(&format!("{POOLS}/p/status"), status).await;
    replica.record(&world).await;
    let after = replica.impact_of(2).await;
    let starved = coded(&after["effects"], "starved");
    assert_eq!(starved["title"], "train in research could no longer restart", "{after}");
    assert_eq!(after["needsConfirm"], true);
    let mut draft = replica.draft("p", json!({ "targetNodes": 2 })).await;
    assert_eq!(replica.submit("p", draft.clone()).await.unwrap().status, 428);
    assert_eq!(world.target_of("p").await, 4);
    draft["confirm"] = "p".into();
    assert_eq!(replica.submit("p", draft).await.unwrap().status, 200);
}

#[tokio::test]
async fn a_pod_whose_node_is_gone_counts_towards_its_run_though_nothing_was_recorded() {
    let world = World::new().await;
    let nodes = world.pool("p", 4, json!({})).await;
    for (place, node) in nodes[..3].iter().enumerate() {
        world.pod(&format!("train-{place}"), node, TRAIN).await;
    }
    let witness = Replica::start(&world, memory()).await;
    witness.catch_up(&world).await;
    world.delete(format!("{NODES}/{}", nodes[0])).await;
    world.patch(&format!("{POOLS}/p/status"), json!({ "status": { "currentNodes": 3 } })).await;
    for replica in [&witness, &Replica::start(&world, memory()).await] {
        replica.catch_up(&world).await;
        let starved = coded(&replica.impact_of(2).await["effects"], "starved").clone();
        assert_eq!(starved["evidence"], json!([format!("{RUN}: 3 Nodes")]));
        assert_eq!(replica.story(RUN).await["restart"]["needed"], 3);
    }
    world.delete(format!("{PODS}/train-0")).await;
    witness
        .get_once("/run?name=Job/train%20in%20research", |it| it["restart"]["needed"] == 2)
        .await;
}

#[tokio::test]
async fn a_pod_that_had_succeeded_loses_nothing_with_its_node_and_one_that_failed_does() {
    let (world, replica, nodes) = training(memory()).await;
    for (place, phase) in ["Succeeded", "Failed"].into_iter().enumerate() {
        let status = json!({ "status": { "phase": phase } });
        world.patch(&format!("{PODS}/train-{place}/status"), status).await;
        replica.record(&world).await;
        lose(&world, &replica, &nodes[place], &[place]).await;
    }
    assert_eq!(replica.incidents().await, json!([[[nodes[1]], [RUN]]]));
}

async fn ticket(replica: &Replica) -> Value {
    replica.story(RUN).await["ticket"].take()
}

#[tokio::test]
async fn a_ticket_counts_a_node_that_failed_twice_once_and_claims_no_loss_without_one() {
    let (world, replica, nodes) = training(memory()).await;
    assert_says(&ticket(&replica).await, &format!("# {RUN}: a question\n"));
    assert_says(&replica.get("/pools/p/ticket").await["text"], "# p: Question\n");
    for reason in [Some("GPUFault"), None, Some("GPUFault")] {
        world.cordon(&nodes[0], reason).await;
        replica.record(&world).await;
        world.clock.advance(20 * MINUTE);
        replica.record(&world).await;
    }
    assert_says(&ticket(&replica).await, &format!("# {RUN} lost 1 Node, in 2 failures\n"));
}

#[tokio::test]
async fn a_ticket_gives_no_time_for_a_node_that_left_during_a_stop() {
    let database = TestDatabase::sqlite();
    let (world, replica, nodes) = training(database.location()).await;
    replica.crash().await;
    world.delete(format!("{PODS}/train-0")).await;
    world.delete(format!("{NODES}/{}", nodes[0])).await;
    world.clock.advance(10 * MINUTE);
    let replica = Replica::start(&world, database.location()).await;
    replica.record(&world).await;
    let noticed = replica.story(RUN).await["losses"][0]["at"].as_i64().unwrap();
    let row = format!("| Unknown, before {} | {} |", timestamp(noticed), nodes[0]);
    assert_says(&ticket(&replica).await, &row);
}
