//! The sandbox is as untidy as CKS.

use crate::cluster::{Cluster, NODES, PLAIN_TYPE, POOL, name, pod};
use http::Method;
use pooldeck_shared::{
    cks::{self, label},
    model::Pool,
    time::{HOUR, MINUTE},
};
use serde_json::{Value, json};

const TESTS: &str = "/api/v1/namespaces/cw-hpc-verification/pods";
const EVENTS: &str = "/api/v1/events";

async fn filled(spec: Value) -> Cluster {
    let mut cluster = Cluster::with_pool(&spec, &[]).await;
    cluster.wait(&[0, 5, 1]).await;
    cluster
}

#[tokio::test]
async fn a_rack_with_missing_trays_stays_short_and_at_its_target() {
    let spec = json!({ "instanceType": "gb200-4x", "targetRacks": 2 });
    let mut cluster = Cluster::with_pool(&spec, &[]).await;
    let annotations = json!({ "sandbox.pooldeck.dev/missing-trays": "2" });
    cluster.call(Method::PATCH, POOL, &json!({ "metadata": { "annotations": annotations } })).await;
    cluster.wait(&[5; 8]).await;
    let status = Pool::of(&cluster.get(POOL).await).status;
    assert_eq!((status.current, status.booting, status.racks.unwrap().current), (34, 0, 2));
    assert_eq!(status.reason("AtTarget"), "TargetMet");
}

#[tokio::test]
async fn cpu_nodes_have_empty_gpu_labels_and_a_rack_number_for_a_zone() {
    let cluster = filled(json!({ "instanceType": "turin-gp", "targetNodes": 1 })).await;
    let labels = &cluster.list(NODES).await[0]["metadata"]["labels"];
    let values =
        [label::GPU_CLASS, label::DRIVER, label::FABRIC, label::ZONE].map(|key| &labels[key]);
    assert_eq!(values, ["", "", "", "129"]);
}

#[tokio::test]
async fn verification_takes_an_idle_node_each_hour_and_yields() {
    let mut cluster = filled(json!({ "instanceType": PLAIN_TYPE, "targetNodes": 1 })).await;
    let namespace = json!({ "metadata": { "name": cks::VERIFICATION_NAMESPACE } });
    cluster.call(Method::POST, "/api/v1/namespaces", &namespace).await;
    for (pause, tests) in [(1, 1), (30 * MINUTE, 0), (30 * MINUTE, 1)] {
        cluster.wait(&[pause]).await;
        assert_eq!(cluster.list(TESTS).await.len(), tests);
    }
    cluster.run(&pod("Job", "job", name(&cluster.list(NODES).await[0]), 1)).await;
    cluster.wait(&[1]).await;
    assert_eq!(cluster.list(TESTS).await.len(), 0);
}

#[tokio::test]
async fn events_expire_after_an_hour() {
    let mut cluster = filled(json!({ "instanceType": PLAIN_TYPE, "targetNodes": 1 })).await;
    cluster.wait(&[HOUR - MINUTE]).await;
    assert!(!cluster.list(EVENTS).await.is_empty());
    cluster.wait(&[2 * MINUTE]).await;
    assert!(cluster.list(EVENTS).await.is_empty());
}
