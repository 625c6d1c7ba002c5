//! "Would it fit?", asked well and badly.

use super::{TYPE, assert_says, fields};
use crate::tests::record::{RUN, memory, training};
use pooldeck_shared::cks;
use serde_json::{Value, json};

fn job(parallelism: Value, gpus: Value) -> Value {
    let container = json!({ "name": "main", "resources": { "limits": { cks::GPU: gpus } } });
    let spec = json!({ "parallelism": parallelism, "template": { "spec": { "containers": [container] } } });
    json!({ "yaml": json!({ "kind": "Job", "spec": spec }).to_string() })
}

fn nodes(nodes: Value) -> Value {
    json!({ "instanceType": TYPE, "nodes": nodes })
}

#[tokio::test]
async fn a_yes_has_a_placement_and_a_no_names_who_holds_the_rest() {
    let (_world, replica, names) = training(memory()).await;
    let largest = replica.get("/capacity").await["types"][0].take();
    assert_eq!(fields(&largest, &["instanceType", "nodes", "free"]), json!([TYPE, 4, 1]));
    for (one, two) in
        [(nodes(json!(1)), nodes(json!(2))), (job(json!(1), json!(8)), job(json!(2), json!("8")))]
    {
        let yes = replica.call("POST", "/fit", one).await.body;
        assert_eq!(yes["placement"], json!([{ "group": 0, "node": names[3], "pods": 1 }]), "{yes}");
        let no = replica.call("POST", "/fit", two).await.body;
        assert_eq!(
            fields(&no, &["verdict", "why", "blockers"]),
            json!(["no", "It needs 2 Nodes and 1 is free.", [RUN]])
        );
    }
}

#[tokio::test]
async fn a_bad_question_is_refused_with_what_is_wrong() {
    let (_world, replica, _) = training(memory()).await;
    let four =
        |field: &str, value: Value| json!({ "instanceType": TYPE, "nodes": 4, field: value });
    let yaml = |text: &str| json!({ "yaml": text });
    let cases = [
        (json!({}), "Send either yaml alone, or instanceType and nodes"),
        (four("yaml", json!("kind: Job")), "Send either"),
        (json!({ "instanceType": "absent", "nodes": 1 }), "No Node here is of the type \"absent\""),
        (nodes(json!(0)), "Ask for 1 to 100000 Nodes"),
        (nodes(json!(i64::MAX)), "Ask for 1 to 100000 Nodes"),
        (nodes(json!("four")), "nodes"),
        (four("sliceSize", json!(3)), "4 Nodes do not make whole slices"),
        (four("sliceSize", json!(0)), "do not make whole slices"),
        (four("within", json!("rack")), "No Node of this type says which rack it is in"),
        (four("within", json!("room")), "within"),
        (four("slices", json!(2)), "slices"),
        (yaml("kind: Job\nspec: [\n"), "Line "),
        (yaml("kind: Deployment"), "Paste one Job or one JobSet"),
        (yaml("- a list"), "Paste one Job"),
        (yaml("kind: Job\nspec: {}"), "A Job has no containers"),
        (yaml("kind: JobSet\nspec: {}"), "It has no Pods"),
        (
            yaml("kind: Job\nspec: {template: {spec: {containers: [main]}}}"),
            "A Pod's template cannot be read",
        ),
        (
            yaml(
                "kind: Job\nspec: {template: {spec: {containers: [{}], resources: {limits: {a/gpu: 8}}}}}",
            ),
            "Indent resources under one",
        ),
        (job(json!(-1), json!(8)), "parallelism must be a whole number"),
        (job(json!(0), json!(8)), "It has no Pods"),
        (job(json!(1), json!("eight")), "eight"),
        (job(json!(1), json!(-8)), "-8"),
        (job(json!(1), json!(0.5)), "0.5"),
    ];
    let mut wrong = Vec::new();
    for (question, words) in cases {
        let answer = replica.call("POST", "/fit", question.clone()).await;
        if answer.status != 400 || !answer.body["detail"].as_str().unwrap().contains(words) {
            wrong.push(format!("{question}: {answer:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_says(&replica.call("GET", "/waiting/ways", Value::Null).await.body["detail"], "name");
}

#[tokio::test]
async fn a_job_set_is_found_beside_its_service_and_its_pods_have_their_jobs_name() {
    let (_world, replica, _) = training(memory()).await;
    let selector = json!({ "matchLabels": { "job-name": "set-workers-0" } });
    let term = json!({ "topologyKey": "kubernetes.io/hostname", "labelSelector": selector });
    let apart = json!({ "requiredDuringSchedulingIgnoredDuringExecution": [term] });
    let spec =
        json!({ "containers": [{ "name": "main" }], "affinity": { "podAntiAffinity": apart } });
    let job = json!({ "spec": { "parallelism": 5, "template": { "spec": spec } } });
    for (replicas, verdict) in [(1, "no"), (2, "unknown")] {
        let jobs = json!([{ "name": "workers", "replicas": replicas, "template": job }]);
        let set = json!({ "kind": "JobSet", "metadata": { "name": "set" }, "spec": { "replicatedJobs": jobs } });
        let question = json!({ "yaml": format!("kind: Service\n---\n{set}") });
        assert_eq!(replica.call("POST", "/fit", question).await.body["verdict"], verdict);
    }
}
