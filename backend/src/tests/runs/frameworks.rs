//! Pods as each framework marks them: which run they are part of, and whose their GPUs are.

use super::{fields, list, with_gpus};
use crate::tests::{
    record::{TRAIN, hourly},
    replica::Replica,
    world::{World, pod},
};
use serde_json::{Value, json};

/// The user's work in the pool `p`, each run as its name and its number of Pods.
async fn runs(replica: &Replica) -> Value {
    let pool = replica.get("/pools/p").await;
    let work = list(&pool["workloads"]).iter().filter(|run| run["isWork"] == true);
    work.map(|run| (run["name"].as_str().unwrap(), run["pods"].clone())).collect()
}

#[tokio::test]
async fn four_ownerless_pods_of_one_group_or_one_skypilot_cluster_are_one_run() {
    for (key, run) in [
        ("kueue.x-k8s.io/pod-group-name", "PodGroup/gang in research"),
        ("skypilot-cluster-name", "SkyPilot/gang in research"),
    ] {
        let world = World::new().await;
        let nodes = world.pool("p", 5, json!({})).await;
        for node in &nodes[..4] {
            let mut pod = pod(node, Some(node), TRAIN);
            pod["metadata"]["ownerReferences"].take();
            pod["metadata"]["labels"] = json!({ key: "gang" });
            world.start(pod).await;
        }
        let replica = Replica::recording(&world).await;
        assert_eq!(runs(&replica).await, json!({ run: 4 }));
        let restart = replica.story(run).await["restart"].take();
        assert_eq!(fields(&restart, &["verdict", "needed", "spares"]), json!(["yes", 4, 1]));
    }
}

#[tokio::test]
async fn rays_head_workers_and_submitter_are_one_run_and_only_a_job_is_expected_to_end() {
    for (cluster, serves, run, ends) in [
        ("tune-x7k2p", false, "RayJob/tune in research", true),
        ("chat-raycluster-b9zqd", true, "RayService/chat in research", false),
        ("lab", false, "RayCluster/lab in research", false),
    ] {
        let world = World::new().await;
        let nodes = world.pool("p", 2, json!({})).await;
        let pods = [("head", 0, 0), ("worker-0", 0, 8), ("worker-1", 1, 8)];
        for (name, place, gpus) in pods {
            let mut pod =
                with_gpus(pod(name, Some(&nodes[place]), ["RayCluster", cluster, "uid"]), gpus);
            pod["metadata"]["labels"] =
                json!({ "ray.io/cluster": cluster, "ray.io/serve": serves.then_some("true") });
            world.start(pod).await;
        }
        if ends {
            let mut submitter =
                with_gpus(pod("submitter", Some(&nodes[0]), ["Job", "tune", "job"]), 0);
            submitter["spec"]["containers"][0]["name"] = "ray-job-submitter".into();
            world.start(submitter).await;
        }
        world.start(pod("next", None, TRAIN)).await;
        let replica = Replica::recording(&world).await;
        assert_eq!(runs(&replica).await, json!({ run: pods.len() + usize::from(ends) }));
        assert_eq!(replica.waiting(1).await["runs"][0]["blockers"], json!([run]));
        let wait =
            replica.get("/waiting/ways?name=Job/train%20in%20research").await["ways"][0].take();
        assert_eq!(fields(&wait, &["kind", "wouldHelp"]), json!(["wait", ends]), "{run}");
    }
}

#[tokio::test]
async fn a_daemon_with_a_claim_and_no_gpu_is_billed_for_none() {
    let world = World::new().await;
    let nodes = world.pool("p", 2, json!({ "instanceType": "gb200-4x" })).await;
    for (node, (job, gpus)) in nodes.iter().zip([("large", 4), ("small", 1)]) {
        let daemon = with_gpus(pod(node, Some(node), ["DaemonSet", "imex", "imex"]), 0);
        for mut pod in [daemon, with_gpus(pod(job, Some(node), ["Job", job, job]), gpus)] {
            pod["spec"]["resourceClaims"] =
                json!([{ "name": "imex", "resourceClaimTemplateName": "imex" }]);
            world.start(pod).await;
        }
    }
    let replica = Replica::recording(&world).await;
    replica.record(&world).await;
    let gpus = replica.get("/pools/p").await["row"]["usage"]["gpus"].take();
    assert_eq!(fields(&gpus, &["allocated", "stranded", "unknown"]), json!([5, 3, 0]));
    assert_eq!(
        hourly(&replica, "workload", "/gpuHours/allocated").await,
        json!({ "Job/large in research": 4.0, "Job/small in research": 1.0, "(unallocated)": 0.0 })
    );
    assert_eq!(hourly(&replica, "pool", "/gpuHours/stranded").await, json!({ "p": 3.0 }));
}

#[tokio::test]
async fn a_gpu_that_kai_shares_out_is_the_runs_and_never_the_reservations() {
    let world = World::new().await;
    let nodes = world.pool("p", 2, json!({})).await;
    let mut half = with_gpus(pod("half", Some(&nodes[0]), TRAIN), 0);
    half["metadata"]["annotations"] = json!({ "gpu-fraction": "0.5" });
    let mut reservation = with_gpus(pod("gpu-reservation", Some(&nodes[0]), TRAIN), 1);
    let kai = "kai-resource-reservation";
    reservation["metadata"] =
        json!({ "name": "gpu-reservation", "namespace": kai, "labels": { "app": kai } });
    world.start(half).await;
    world.start(reservation).await;
    let replica = Replica::recording(&world).await;
    replica.record(&world).await;
    assert_eq!(runs(&replica).await, json!({ "Job/train in research": 1 }));
    let gpus = replica.get("/pools/p").await["row"]["usage"]["gpus"].take();
    assert_eq!(fields(&gpus, &["allocated", "idle", "unknown"]), json!([0, 8, 8]));
    let by_team = hourly(&replica, "team", "/gpuHours/allocated").await;
    assert_eq!(by_team, json!({ "research": 8.0, "(unallocated)": 0.0 }));
}
