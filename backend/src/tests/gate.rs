//! The gate judges by the cluster as it is now, and holds whatever it cannot know.

use super::{
    replica::Replica,
    world::{Fault, POOLS, World, is_list, is_watch},
};
use crate::database::Location;
use http::Method;
use serde_json::{Value, json};

const IN_MEMORY: Location = Location::Memory { for_want_of_folder: None };
const JOB: [&str; 3] = ["Job", "train", "first"];

fn evicting_taint() -> Value {
    json!({ "nodeTaints": [{ "key": "drain", "value": "now", "effect": "NoExecute" }] })
}

/// The write needs the typed name, and a Pooldeck that protects the pool refuses it even then.
async fn assert_held(world: &World, replica: &Replica, fields: Value) {
    let before = world.get(&format!("{POOLS}/p")).await;
    let mut draft = replica.draft("p", fields).await;
    assert_eq!(replica.submit("p", draft.clone()).await.unwrap().status, 428);
    let protecting =
        Replica::start_with(world, IN_MEMORY, json!({ "protectedPools": ["p"] })).await;
    draft["confirm"] = "p".into();
    assert_eq!(protecting.submit("p", draft).await.unwrap().status, 403);
    assert_eq!(world.get(&format!("{POOLS}/p")).await, before);
}

#[tokio::test]
async fn work_that_the_watch_has_not_seen_holds_an_edit_and_a_reboot() {
    let world = World::new().await;
    let nodes = world.pool("p", 2, json!({})).await;
    world.misbehave(|request| is_watch(request, "/api/v1/pods").then_some(Fault::HeadersOnly));
    let replica = Replica::start(&world, IN_MEMORY).await;
    world.has_caught(1).await;
    world.pod("train-0", &nodes[0], JOB).await;
    assert_held(&world, &replica, evicting_taint()).await;
    assert!(replica.get("/pools/p/deletion").await.to_string().contains("Job/train"));
    let reboot = replica.act("immediateReboot", &nodes[..1]).await.unwrap();
    assert!(reboot.body["impact"].to_string().contains("train-0"));
    assert!(world.get(&format!("{POOLS}/p")).await.is_object(), "a review deletes nothing");
}

#[tokio::test]
async fn mending_a_rejected_pool_is_judged_by_the_pods_as_they_are_now() {
    let world = World::new().await;
    let nodes = world.pool("p", 1, evicting_taint()).await;
    let conditions = json!([{ "type": "Validated", "status": "False" }]);
    let rejected = json!({ "status": { "conditions": conditions } });
    world.patch(&format!("{POOLS}/p/status"), rejected).await;
    world.misbehave(|request| is_watch(request, "/api/v1/pods").then_some(Fault::HeadersOnly));
    let replica = Replica::start(&world, IN_MEMORY).await;
    world.has_caught(1).await;
    world.pod("train-0", &nodes[0], JOB).await;
    assert_held(&world, &replica, json!({ "gpu": { "version": "595" } })).await;
}

#[tokio::test]
async fn nodes_or_pods_that_cannot_be_read_hold_an_edit() {
    for (path, code) in [("/api/v1/nodes", 403), ("/api/v1/pods", 403), ("/api/v1/pods", 503)] {
        let world = World::new().await;
        world.pool("p", 2, json!({})).await;
        let replica = Replica::start(&world, IN_MEMORY).await;
        let taint = replica.draft("p", evicting_taint()).await;
        assert_eq!(replica.review("p", &taint).await.body["impact"]["needsConfirm"], false);
        world.misbehave(move |request| is_list(request, path).then_some(Fault::Refuse(code, "no")));
        assert_held(&world, &replica, evicting_taint()).await;
    }
}

#[tokio::test]
async fn a_label_that_a_daemon_sets_template_needs_is_held_and_another_is_not() {
    let world = World::new().await;
    let nodes = world.pool("p", 1, json!({ "nodeLabels": { "role": "gpu", "team": "a" } })).await;
    let needed = json!({ "key": "role", "operator": "In", "values": ["gpu"] });
    let terms = json!({ "nodeSelectorTerms": [{ "matchExpressions": [needed] }] });
    let affinity =
        json!({ "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": terms } });
    let daemon_set = json!({
        "metadata": { "name": "serve", "namespace": "research" },
        "spec": { "template": { "spec": { "affinity": affinity } } },
    });
    world.create("/apis/apps/v1/namespaces/research/daemonsets", daemon_set).await;
    world.pod("serve-0", &nodes[0], ["DaemonSet", "serve", "uid"]).await;
    let replica = Replica::start(&world, IN_MEMORY).await;
    assert_held(&world, &replica, json!({ "nodeLabels": { "role": "cpu", "team": "a" } })).await;

    let new_team = |team| json!({ "nodeLabels": { "role": "gpu", "team": team } });
    let harmless = replica.draft("p", new_team("b")).await;
    assert_eq!(replica.submit("p", harmless).await.unwrap().status, 200);
    world.misbehave(|request| {
        is_list(request, "/apis/apps/v1/daemonsets").then_some(Fault::Refuse(403, "no"))
    });
    assert_held(&world, &replica, new_team("c")).await;
}

#[tokio::test]
async fn a_job_that_takes_the_place_of_the_one_shown_is_shown_again() {
    let world = World::new().await;
    let nodes = world.pool("p", 1, json!({})).await;
    world.pod("train-0", &nodes[0], JOB).await;
    let replica = Replica::start(&world, IN_MEMORY).await;
    let mut draft = replica.draft("p", evicting_taint()).await;
    draft["confirm"] = "p".into();
    draft["reviewed"] = replica.review("p", &draft).await.body["impact"].clone();
    let shown = replica.get("/pools/p/deletion").await;
    let deletion = json!({ "confirm": "p", "uid": draft["uid"], "reviewed": shown });

    world.call(Method::DELETE, "/api/v1/namespaces/research/pods/train-0", json!({})).await;
    world.pod("train-0", &nodes[0], ["Job", "train", "second"]).await;
    assert_eq!(replica.call("DELETE", "/pools/p", deletion).await.status, 428);
    let again = replica.submit("p", draft.clone()).await.unwrap();
    assert_eq!(again.status, 428);
    draft["reviewed"] = again.body["impact"].clone();
    assert_eq!(replica.submit("p", draft).await.unwrap().status, 200);
}

#[tokio::test]
async fn what_is_no_impact_is_not_taken_for_a_review() {
    let world = World::new().await;
    let nodes = world.pool("p", 1, json!({})).await;
    world.pod("train-0", &nodes[0], JOB).await;
    let before = world.get(&format!("{POOLS}/p")).await;
    let replica = Replica::start(&world, IN_MEMORY).await;
    let mut draft = replica.draft("p", evicting_taint()).await;
    let plan = replica.review("p", &draft).await.body;
    let uid = draft["uid"].as_str().unwrap();
    let deletion = format!("/pools/p?confirm=p&uid={uid}&reviewed=%7B%7D");
    let mut answers = vec![replica.call("DELETE", &deletion, Value::Null).await];
    draft["confirm"] = "p".into();
    for reviewed in [json!({}), json!(true), plan] {
        draft["reviewed"] = reviewed;
        answers.push(replica.submit("p", draft.clone()).await.unwrap());
    }
    for answer in answers {
        let is_told = answer.body.to_string().contains("does not say what was reviewed");
        assert!(answer.status == 400 && is_told, "{answer:?}");
    }
    assert_eq!(world.get(&format!("{POOLS}/p")).await, before);
}

#[tokio::test]
async fn protected_names_are_trimmed_and_one_that_no_pool_has_is_reported() {
    let world = World::new().await;
    world.pool("a", 1, json!({})).await;
    world.pool("b", 1, json!({})).await;
    let settings = json!({ "protectedPools": ["a, test / b", " typo ", ""] });
    let replica = Replica::start_with(&world, IN_MEMORY, settings).await;
    for pool in ["a", "b"] {
        assert_eq!(replica.scale(pool, 0).await.status, 403);
    }
    let notices = replica.get("").await["notices"].clone();
    assert_eq!(notices.as_array().unwrap().len(), 1);
    assert!(notices[0]["detail"].as_str().unwrap().contains("\"typo\", but no pool has that name"));
}

#[tokio::test]
async fn a_policys_warning_and_denial_are_shown_as_the_policys() {
    let world = World::new().await;
    let nodes = world.pool("p", 1, json!({})).await;
    let replica = Replica::start(&world, IN_MEMORY).await;
    let draft = replica.draft("p", json!({ "targetNodes": 2 })).await;
    let on_writes = |fault: Fault| {
        world.misbehave(move |request| (request.method() != Method::GET).then(|| fault.clone()));
    };
    on_writes(Fault::Warn("ask \"finance\" first"));
    for impact in [
        replica.review("p", &draft).await.body["impact"].clone(),
        replica.get("/pools/p/deletion").await,
    ] {
        let mut effects = impact["effects"].as_array().unwrap().iter();
        let policy = effects.find(|effect| effect["code"] == "policy").unwrap();
        assert!(policy.to_string().contains(r#"ask \"finance\" first"#));
    }

    on_writes(Fault::Refuse(403, "admission webhook \"freeze\" denied the request: not today"));
    for answer in [
        replica.submit("p", draft).await.unwrap(),
        replica.call("GET", "/pools/p/deletion", Value::Null).await,
    ] {
        assert_eq!((answer.status, &answer.body["type"]), (403, &json!("urn:pooldeck:policy")));
        assert!(answer.body["detail"].as_str().unwrap().contains("not today"));
    }
    let refusal = replica.act("cordon", &nodes).await.unwrap().body["nodes"][0].to_string();
    assert!(refusal.contains("not today") && !refusal.contains("grant it"));
}
