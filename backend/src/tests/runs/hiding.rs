//! A reader of one namespace learns that other runs wait or hold Nodes, and nothing of them.

use super::{TYPE, about, assert_says, coded, condition, fields, list, workload};
use crate::tests::{
    authorizer::Authorizer,
    record::{RUN, TRAIN},
    replica::Replica,
    world::{World, pod},
};
use pooldeck_shared::model::{HIDDEN_WORKLOAD, Measured, SlurmJob};
use serde_json::{Value, json};

const HIDDEN: &str = "covert";
const ALL: [&str; 1] = ["* *"];
const OF_RESEARCH: [&str; 2] = ["* nodepools,nodes", "list pods,workloads in research"];

/// The word is in its namespace, its labels, its tolerations and what is said of it.
fn covert(mut object: Value) -> Value {
    object["metadata"]["namespace"] = HIDDEN.into();
    object["metadata"]["labels"] = json!({ "team": HIDDEN, HIDDEN: "true" });
    object["spec"]["tolerations"] = json!([{ "key": HIDDEN, "operator": "Exists" }]);
    object
}

/// A hidden run holds both Nodes. Two hidden runs wait, and two of the namespace `research`.
async fn shared_cluster() -> (World, Authorizer, Replica) {
    let world = World::new().await;
    for node in world.pool("p", 2, json!({})).await {
        world.start(covert(pod(&node, Some(&node), ["Job", "covert-holder", "a"]))).await;
    }
    let mut pending = covert(pod("covert-0", None, ["Job", "covert-pending", "b"]));
    pending["status"] = condition("PodScheduled", "Unschedulable", "covert-0 does not fit");
    let mut queued = covert(workload("covert-queued", 3));
    queued["status"] = condition("QuotaReserved", "Pending", "covert has no quota");
    for object in [pending, queued, pod("train-0", None, TRAIN), workload("own", 1)] {
        world.start(object).await;
    }
    world.queue().await;
    let authorizer = Authorizer::default();
    authorizer.allow(&ALL);
    let replica = authorizer.host(&world).await;
    replica.catch_up(&world).await;
    replica.get_once("/waiting", |all| all.to_string().contains("has used")).await;
    replica.waiting(4).await;
    (world, authorizer, replica)
}

#[tokio::test]
async fn no_name_message_or_label_of_another_namespace_is_in_any_answer() {
    let (world, authorizer, replica) = shared_cluster().await;
    let answers = async || {
        let fit = replica.call("POST", "/fit", json!({ "instanceType": TYPE, "nodes": 1 })).await;
        let ways = replica.get(&about("/waiting/ways", RUN)).await;
        [replica.get("/waiting").await, ways, fit.body, replica.get("/pools/p").await]
    };
    let capacity = replica.get("/capacity").await;
    for answer in answers().await {
        assert!(answer.to_string().contains(HIDDEN), "{answer}");
    }

    authorizer.allow(&OF_RESEARCH);
    world.clock.advance(11);
    let [all, ways, fit, pool] = answers().await;
    for answer in [&all, &ways, &fit, &pool, &capacity] {
        assert!(!answer.to_string().contains(HIDDEN), "{answer}");
    }
    assert_eq!(replica.get("/capacity").await, capacity);
    assert_eq!(fields(&all, &["hiddenRuns", "hiddenGpus"]), json!([2, 32]));
    assert_eq!(list(&all["runs"]).len(), 2);
    // Nor may they list ClusterQueues.
    assert!(!all.to_string().contains("has used"), "{all}");
    assert_eq!(
        fields(&ways["run"], &["reason", "blockers"]),
        json!(["capacity", [HIDDEN_WORKLOAD]])
    );
    assert_eq!(fields(&fit, &["verdict", "blockers"]), json!(["no", [HIDDEN_WORKLOAD]]));

    let ways_of = async |run| replica.call("GET", &about("/waiting/ways", run), Value::Null).await;
    let absent = ways_of("Job/absent in covert").await;
    assert_eq!(absent.status, 404);
    for run in ["Job/covert-pending in covert", "Job/covert-queued in covert", HIDDEN_WORKLOAD] {
        assert_eq!(ways_of(run).await.body["detail"], absent.body["detail"], "{run}");
    }
}

#[tokio::test]
async fn a_pasted_job_cannot_ask_whether_a_hidden_pod_has_a_label() {
    let (world, authorizer, replica) = shared_cluster().await;
    let beside = async |label: &str| {
        let selector = json!({ "matchLabels": { label: "true" } });
        let term = json!({ "topologyKey": "kubernetes.io/hostname", "labelSelector": selector });
        let affinity =
            json!({ "podAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [term] } });
        let template =
            json!({ "spec": { "containers": [{ "name": "main" }], "affinity": affinity } });
        let job = json!({ "kind": "Job", "metadata": { "namespace": HIDDEN }, "spec": { "template": template } });
        replica.call("POST", "/fit", json!({ "yaml": job.to_string() })).await.body
    };
    assert_eq!(beside(HIDDEN).await["verdict"], "yes");
    assert_eq!(beside("other").await["verdict"], "no");
    authorizer.allow(&OF_RESEARCH);
    world.clock.advance(11);
    assert_eq!(beside(HIDDEN).await["verdict"], "unknown");
    assert_eq!(beside(HIDDEN).await, beside("other").await);
}

#[tokio::test]
async fn a_review_counts_the_hidden_runs_that_it_starves_and_names_none() {
    let (world, authorizer, replica) = shared_cluster().await;
    world.delete(format!("/api/v1/namespaces/{HIDDEN}/pods/p-001")).await;
    replica.catch_up(&world).await;
    authorizer.allow(&OF_RESEARCH);
    world.clock.advance(11);
    let impact = replica.impact_of(1).await;
    assert_eq!(
        coded(&impact["effects"], "waiting")["title"],
        "4 waiting runs would have used these Nodes"
    );
    assert!(!impact.to_string().contains(HIDDEN), "{impact}");
}

#[tokio::test]
async fn slurms_pending_jobs_are_listed_for_those_who_may_list_its_pods() {
    let world = World::new().await;
    let nodes = world.pool("p", 1, json!({})).await;
    world.start(covert(pod("slurmd-0", Some(&nodes[0]), ["NodeSet", "slurmd", "a"]))).await;
    let authorizer = Authorizer::default();
    authorizer.allow(&["* nodepools,nodes", "list pods in covert"]);
    let replica = authorizer.host(&world).await;
    replica.catch_up(&world).await;
    let pending_slurm_jobs = vec![SlurmJob::new("4711", "fold", "genomics", 0)];
    replica.app.clusters[0].set_measured(Measured { pending_slurm_jobs, ..Measured::default() });
    let job = replica.waiting(1).await["runs"][0].take();
    assert_eq!(
        fields(&job, &["name", "team", "heldBy", "reason", "gpus"]),
        json!(["SlurmJob/fold-4711 in covert", "genomics", "slurm", "unknown", null])
    );
    assert_says(&job["why"], "scontrol show job 4711");

    authorizer.allow(&OF_RESEARCH);
    world.clock.advance(11);
    assert_eq!(fields(&replica.get("/waiting").await, &["runs", "hiddenRuns"]), json!([[], 1]));
}
