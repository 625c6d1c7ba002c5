//! Whose the GPU-hours are, and what they cost.

use super::{PODS, TRAIN, memory};
use crate::tests::{replica::Replica, world::World};
use axum::body::to_bytes;
use pooldeck_shared::{record::ledger::Usage, time::HOUR};
use serde_json::{Value, json};

const TYPE: &str = "gd-8xl40s-i128";

/// By key, for each recorded hour.
pub(in crate::tests) async fn hourly(replica: &Replica, by: &str, figure: &str) -> Value {
    let answer = replica.get(&format!("/usage?by={by}")).await;
    let usage: Usage = serde_json::from_value(answer.clone()).unwrap();
    let hours = usage.recorded_seconds as f64 / HOUR as f64;
    let rows = answer["rows"].as_array().unwrap().iter().map(|row| {
        let amount = row.pointer(figure).unwrap().as_f64().unwrap() / hours;
        (row["key"].as_str().unwrap().to_owned(), json!((amount * 100.0).round() / 100.0))
    });
    Value::Object(rows.collect())
}

#[tokio::test]
async fn a_team_is_the_pods_label_else_its_namespaces_and_in_metrics_only_by_a_setting() {
    let world = World::new().await;
    let nodes = world.pool("p", 3, json!({})).await;
    world.pool("cpus", 2, json!({ "instanceType": "cd-gp-a192-genoa" })).await;
    world.pod("own", &nodes[0], ["Job", "=1+1", "a"]).await;
    world.pod("plain", &nodes[1], TRAIN).await;
    let label = |team| json!({ "metadata": { "labels": { "squad": team } } });
    world.patch(&format!("{PODS}/own"), label("=vision")).await;
    for (label_of_namespace, team, in_metrics) in
        [(None, "research", false), (Some("lab"), "lab", true)]
    {
        world
            .patch(
                "/api/v1/namespaces/research",
                json!({ "metadata": { "labels": { "squad": label_of_namespace } } }),
            )
            .await;
        let settings = json!({ "record": { "teamLabel": "squad", "teamsInMetrics": in_metrics } });
        let replica = Replica::start_with(&world, memory(), settings).await;
        replica.record(&world).await;
        replica.record(&world).await;
        let expected = json!({ "=vision": 8.0, team: 8.0, "(unallocated)": 0.0 });
        assert_eq!(hourly(&replica, "team", "/gpuHours/allocated").await, expected);
        assert_eq!(
            hourly(&replica, "pool", "/cpuNodeHours").await,
            json!({ "p": 0.0, "cpus": 2.0 })
        );
        let metrics = replica.metrics().await;
        assert!(metrics.contains(&format!("pool=\"p\",type=\"{TYPE}\",kind=\"idle\"}} 8.0")));
        assert_eq!((metrics.contains("vision"), metrics.contains("train")), (in_metrics, false));

        let csv =
            replica.respond("GET", "/api/v1/clusters/test/usage?by=team&format=csv", Value::Null);
        let csv = to_bytes(csv.await.unwrap().into_body(), usize::MAX).await.unwrap();
        let csv = String::from_utf8(csv.into()).unwrap();
        assert!(
            csv.starts_with("team,allocated_gpu_hours,") && csv.contains("\n'=vision,"),
            "{csv}"
        );
    }
}

#[tokio::test]
async fn reserved_nodes_cost_the_same_used_or_not_in_the_ledger_and_in_reviews() {
    let world = World::new().await;
    world.pool("p", 4, json!({})).await;
    world.pool("other", 2, json!({})).await;
    let reserving = async |nodes: u32| {
        let settings = json!({
            "instanceTypes": { TYPE: { "price": 20 } },
            "reservations": [{ "instanceType": TYPE, "nodes": nodes, "hourly": 10 }],
        });
        let replica = Replica::start_with(&world, memory(), settings).await;
        replica.record(&world).await;
        replica.record(&world).await;
        replica
    };
    let change = async |replica: &Replica, target: i64| {
        let draft = replica.draft("p", json!({ "targetNodes": target })).await;
        replica.review("p", &draft).await.body["impact"].take()
    };

    let ample = reserving(8).await;
    let expected = json!({ "p": 40.0, "other": 20.0, "(unused reservation)": 20.0 });
    assert_eq!(hourly(&ample, "pool", "/cost").await, expected);
    let shrink = change(&ample, 1).await;
    assert_eq!(shrink["hourly"], 0.0);
    assert!(shrink.to_string().contains("3 Nodes inside your reservation saves nothing"));
    assert_eq!(change(&ample, 9).await["hourly"], 60.0);

    let tight = reserving(5).await;
    assert_eq!(hourly(&tight, "type", "/cost").await, json!({ TYPE: 70.0 }));
    assert_eq!(change(&tight, 1).await["hourly"], -20.0);
}
