//! What the routes make of a pool's findings. The rules themselves are tested in `shared`.

use super::{record::memory, replica::Replica, world::World};
use serde_json::json;

#[tokio::test]
async fn a_node_that_kubectl_has_only_half_uncordoned_is_explained() {
    let world = World::new().await;
    let node = world.pool("p", 2, json!({})).await.remove(0);
    let asked = json!({ "type": "AdminTemporaryFailure", "status": "True", "reason": "hot" });
    let ready = json!({ "type": "Ready", "status": "True" });
    let status = json!({ "status": { "conditions": [ready, asked] } });
    world.patch(&format!("/api/v1/nodes/{node}/status"), status).await;
    let findings =
        Replica::start(&world, memory()).await.get("/pools/p/diagnosis").await.to_string();
    assert!(findings.contains(&format!("{node}: schedulable, but")), "{findings}");
}

#[tokio::test]
async fn a_ticket_about_one_finding_leaves_out_the_customers_others() {
    let world = World::new().await;
    let nodes = world.pool("p", 3, json!({})).await;
    world.cordon(&nodes[0], Some("BrandNew")).await;
    let cordon = json!({ "spec": { "unschedulable": true } });
    world.patch(&format!("/api/v1/nodes/{}", nodes[1]), cordon).await;
    let replica = Replica::start(&world, memory()).await;
    let findings = replica.get("/pools/p/diagnosis").await["findings"].take();
    let about = |node: &str| {
        findings.as_array().unwrap().iter().find(|it| it["nodes"] == json!([node])).unwrap()
    };
    assert_eq!(about(&nodes[1])["owner"], "you", "{findings:#}");
    let headings = async |query: &str| {
        let ticket = replica.get(&format!("/pools/p/ticket{query}")).await["text"].to_string();
        [0, 1].map(|place| ticket.contains(about(&nodes[place])["title"].as_str().unwrap()))
    };
    assert_eq!(headings("").await, [true, true]);
    let code = about(&nodes[0])["code"].as_str().unwrap();
    assert_eq!(headings(&format!("?finding={code}&node={}", nodes[0])).await, [true, false]);
}
