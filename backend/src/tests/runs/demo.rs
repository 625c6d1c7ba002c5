//! The demo has a run that waits for each reason, and its stories agree with its fleet.

use super::{about, assert_says, coded, fields, list};
use crate::tests::{record::NODES, replica::Replica, world::World};
use pooldeck_shared::cks::label;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const WAITING: [(&str, &str, &str); 8] = [
    (
        "Job/ablation-18 in pretraining",
        "quota",
        "has used 448 of its 480 GPUs, and it asks for 128",
    ),
    ("Job/ablation-19 in pretraining", "quota", "The Nodes have room for it"),
    ("Job/distill-8b in research", "capacity", "It needs 12 Nodes in one fabric"),
    ("Job/rlhf-large in research", "shape", "28 GPUs are free, but not in the right places"),
    ("Job/upscale-archive in media", "constraint", "No Node has the labels"),
    ("Job/reward-model in research", "preemption", "Kueue is preempting"),
    ("Job/eval-suite in research", "starting", "Kueue has reserved its quota"),
    ("StatefulSet/feature-store in data", "unknown", "its Pods claim a volume"),
];

/// Once CKS has replaced the Node whose GPU fell off the bus.
async fn demo() -> (World, Replica) {
    let world = World::demo().await;
    let mut controller = pooldeck_sandbox::controller::Controller::new(world.direct_client());
    for seconds in [10, 20, 30, 40] {
        controller.tick_at(world.clock.now() + seconds).await.unwrap();
    }
    let replica = Replica::recording(&world).await;
    (world, replica)
}

#[tokio::test]
async fn a_run_waits_for_each_reason_and_the_messages_count_the_nodes_that_there_are() {
    let (world, replica) = demo().await;
    let has_quota = |all: &Value| all.to_string().contains("has used");
    replica.get_once("/waiting", has_quota).await;
    let all = replica.waiting(WAITING.len()).await;
    let by_name = BTreeMap::from_iter(
        list(&all["runs"]).iter().map(|run| (run["name"].as_str().unwrap(), run)),
    );
    for (name, reason, why) in WAITING {
        assert_eq!(by_name[name]["reason"], reason, "{}", by_name[name]);
        assert_says(&by_name[name]["why"], why);
        assert_eq!(list(&replica.get(&about("/waiting/ways", name)).await["ways"]).len(), 4);
    }
    let distill = by_name["Job/distill-8b in research"];
    assert_says(&distill["why"], "10 are free");
    assert_says(&distill["message"], "only 10 out of 12");

    let nodes = world.items(NODES).await;
    let count = |test: &dyn Fn(&Value) -> bool| nodes.iter().filter(|node| test(node)).count();
    let cordoned = count(&|node| node["spec"]["unschedulable"] == true);
    let tainted =
        count(&|node| list(&node["spec"]["taints"]).iter().any(|it| it["effect"] == "NoSchedule"));
    for (run, pool) in [
        ("Job/rlhf-large in research", "h200-finetune"),
        ("Job/upscale-archive in media", "a40-render"),
    ] {
        let selected = count(&|node| node["metadata"]["labels"][label::POOL] == pool);
        let others = nodes.len() - cordoned - tainted - selected;
        for part in [
            format!("0/{} nodes are available: {cordoned} node(s) were unschedulable", nodes.len()),
            format!(" {others} node(s) didn't match"),
            format!(" {tainted} node(s) had untolerated"),
            format!(" {} Preemption is not helpful", nodes.len() - selected),
        ] {
            assert_says(&by_name[run]["message"], &part);
        }
    }
    assert_says(
        &by_name["StatefulSet/feature-store in data"]["message"],
        &format!("0/{} ", nodes.len()),
    );
}

#[tokio::test]
async fn its_large_runs_can_restart_and_two_of_its_nodes_have_less_than_they_should() {
    let (_world, replica) = demo().await;
    for run in [
        "JobSet/atlas-70b in pretraining",
        "JobSet/atlas-moe in pretraining",
        "Job/ablation-17 in pretraining",
        "Job/sweep-lr in research",
        "Job/sft-legal in research",
        "LeaderWorkerSet/chat-api in serving",
        "Deployment/tokenizer in data",
    ] {
        let restart = replica.story(run).await["restart"].take();
        assert_eq!(restart["verdict"], "yes", "{run}: {restart}");
    }
    let slow = replica.get("/pools/gb200-frontier").await;
    assert_says(&coded(&slow["findings"], "slow-link")["evidence"][0], "runs at 1200G of 1600G");
    let at_risk = replica.story("JobSet/atlas-moe in pretraining").await["atRisk"].take();
    assert_says(&at_risk[0]["why"], "Its link runs at 1200G");
    let short = replica.get("/pools/a100-spot").await;
    assert_says(
        &coded(&short["findings"], "missing-gpus")["evidence"][0],
        "offers 7 of its 8 GPUs",
    );
    assert_eq!(fields(&short["row"]["usage"]["gpus"], &["idle", "unavailable"]), json!([23, 1]));
}
