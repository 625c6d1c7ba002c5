//! What each mode says and refuses, to whom, and when things around it fail.

use super::{Response, Write, busy_world, freeze, guarded};
use crate::tests::{
    database::TestDatabase,
    record::memory,
    world::{Fault, is_list, is_write},
};
use serde_json::json;
use tokio_util::sync::CancellationToken;

#[tokio::test]
async fn each_mode_refuses_what_the_one_before_it_does_and_more() {
    let (world, _) = busy_world().await;
    let protected = json!({ "protectedPools": ["p"] });
    // A growth, the idle Node, a busy Node, and the pool.
    let writes = [Write::target(5), Write::target(3), Write::target(2), Write::delete()];
    for (mode, settings, expected) in [
        ("warn", protected.clone(), [false; 4]),
        ("warn", freeze(), [false; 4]),
        ("protect", json!({}), [false; 4]),
        ("protect", protected.clone(), [false, true, true, true]),
        ("enforce", json!({}), [false, false, true, true]),
        ("enforce", freeze(), [false, true, true, true]),
        ("enforce", protected, [false, true, true, true]),
    ] {
        let replica = guarded(&world, memory(), mode, settings.clone()).await;
        let mut refused = Vec::new();
        for write in &writes {
            refused.push(write.ask(&world, &replica).await.refusal.is_some());
        }
        assert_eq!(refused, expected, "{mode} {settings}");
    }
}

#[tokio::test]
async fn a_warning_names_runs_only_to_whoever_may_list_their_pods() {
    let (world, rights) = busy_world().await;
    let replica = guarded(&world, memory(), "warn", json!({})).await;
    let harmless = Write::of(json!({ "targetNodes": 5, "nodeAnnotations": { "a": "b" } }));
    assert_eq!(harmless.ask(&world, &replica).await, Response::default());
    for (rule, is_named) in
        [("list pods", true), ("list pods in research", true), ("list pods in other", false)]
    {
        rights.allow(&[rule]);
        for write in [Write::target(0), Write::target(0).dry_run(), Write::delete()] {
            let said = write.ask(&world, &replica).await.warnings.join("\n");
            assert!(said.starts_with("p: Can end ") && said.contains(" a month."), "{said}");
            assert_eq!(said.contains("train (3 Nodes"), is_named, "{rule}: {said}");
            assert_eq!(said.contains("train") || said.contains("research"), is_named, "{said}");
        }
    }
}

#[tokio::test]
async fn only_the_clusters_own_controllers_are_exempt() {
    let (world, _) = busy_world().await;
    let replica = guarded(&world, memory(), "enforce", json!({ "protectedPools": ["p"] })).await;
    for (user, is_exempt) in [
        ("system:kube-controller-manager", true),
        ("system:serviceaccount:kube-system:cluster-autoscaler", true),
        ("system:serviceaccount:cw-nodepools:controller", true),
        ("system:serviceaccount:argocd:argocd-application-controller", false),
        ("system:serviceaccount:kube-system-2:default", false),
        ("system:serviceaccount:kube-system:namespace-controller", false),
        ("system:serviceaccount:kube-system:generic-garbage-collector", false),
        ("system", false),
    ] {
        let response = Write::delete().by(user).ask(&world, &replica).await;
        assert_eq!(response == Response::default(), is_exempt, "{user}");
    }
}

#[tokio::test]
async fn what_cannot_be_judged_in_time_is_refused_only_by_enforce() {
    let (world, rights) = busy_world().await;
    let warning = guarded(&world, memory(), "warn", json!({})).await;
    let enforcing = guarded(&world, memory(), "enforce", json!({})).await;
    world.misbehave(move |request| {
        let is_fresh_look = is_list(request, "/api/v1/nodes") || is_list(request, "/api/v1/pods");
        rights.answer(request).or(is_fresh_look.then(Fault::never_arrives))
    });
    let write = Write::target(3);
    let (warned, refusal) =
        tokio::join!(write.ask(&world, &warning), write.refusal(&world, &enforcing));
    assert_eq!((warned.refusal, warned.warnings.is_empty()), (None, false));
    assert!(refusal.contains("/blocked/"), "{refusal}");
    assert_eq!(Write::target(5).ask(&world, &enforcing).await, Response::default());
}

#[tokio::test]
async fn a_write_is_pooldecks_own_only_while_its_intent_is_open() {
    let (world, rights) = busy_world().await;
    let database = TestDatabase::postgres();
    let sender = guarded(&world, database.location(), "enforce", json!({})).await;
    let other = guarded(&world, database.location(), "enforce", json!({})).await;
    let arrives = CancellationToken::new();
    let held = Fault::HoldRequest(arrives.clone());
    let mut draft = sender.draft("p", json!({ "targetNodes": 1 })).await;
    draft["confirm"] = "p".into();
    world.misbehave(move |request| {
        is_write(request, "nodepools").then(|| held.clone()).or_else(|| rights.answer(request))
    });
    let sending = sender.submit("p", draft);
    crate::tests::until("it is sent", async || world.count(|it| is_write(it, "nodepools")) == 1)
        .await;
    for replica in [&sender, &other] {
        assert_eq!(Write::target(1).ask(&world, replica).await, Response::default());
        Write::target(0).refusal(&world, replica).await;
        Write::delete().refusal(&world, replica).await;
    }
    arrives.cancel();
    assert_eq!(sending.await.unwrap().status, 200);
    Write::target(4).send(&world, &other).await;
    Write::target(1).refusal(&world, &other).await;
}

#[tokio::test]
async fn a_dead_database_stops_no_harmless_write_and_loses_no_user() {
    let (world, _) = busy_world().await;
    let database = TestDatabase::own_postgres();
    let replica = guarded(&world, database.location(), "enforce", json!({})).await;
    database.kill();
    let refusal = Write::target(0).refusal(&world, &replica).await;
    assert!(refusal.contains("train") && refusal.contains("No release could be read"), "{refusal}");
    Write::target(3).send(&world, &replica).await;
    database.start();
    crate::tests::until("the history has the user", async || {
        replica.keep_up().await;
        replica.record(&world).await;
        let history = replica.call("GET", "/history?outside=true", json!(null)).await.body;
        history["changes"][0]["user"] == "ada"
    })
    .await;
}

#[tokio::test]
async fn a_label_is_looked_into_only_if_something_minds_it() {
    let (world, _) = busy_world().await;
    let labels = |labels| Write::of(json!({ "nodeLabels": labels }));
    labels(json!({ "agent": "on", "note": "a" })).make(&world).await;
    let selecting = json!({ "spec": { "nodeSelector": { "agent": "on" } } });
    let agent = json!({ "metadata": { "name": "agent", "namespace": "research" }, "spec": { "template": selecting } });
    world.create("/apis/apps/v1/namespaces/research/daemonsets", agent).await;
    let node = world.items("/api/v1/nodes").await[3]["metadata"]["name"].clone();
    world.pod("agent-0", node.as_str().unwrap(), ["DaemonSet", "agent", "agent-uid"]).await;
    let replica = guarded(&world, memory(), "enforce", json!({})).await;
    let looks = || world.count(|it| is_list(it, "/api/v1/nodes") || is_list(it, "/api/v1/pods"));

    let before = looks();
    for harmless in [json!({ "agent": "on", "note": "b", "new": "c" }), json!({ "agent": "on" })] {
        assert_eq!(labels(harmless).ask(&world, &replica).await, Response::default());
    }
    assert_eq!(looks(), before);
    for harmful in [json!({ "agent": "off", "note": "a" }), json!(null)] {
        let refusal = labels(harmful).refusal(&world, &replica).await;
        assert!(refusal.contains("Can end agent"), "{refusal}");
    }
}

#[tokio::test]
async fn a_schedule_is_judged_as_the_targets_that_it_sets() {
    let (world, _) = busy_world().await;
    let text = r#"{timeZone: UTC, steps: [{cron: "0 20 * * *", targetNodes: 0}]}"#;
    let write = Write::of(json!({ "pooldeck.dev/schedule": text }));
    let enforcing = guarded(&world, memory(), "enforce", json!({})).await;
    let said = write.ask(&world, &enforcing).await;
    assert!(said.refusal.is_none() && said.warnings[0].contains("Ends no work"), "{said:?}");
    let protecting = guarded(&world, memory(), "protect", json!({ "protectedPools": ["p"] })).await;
    assert!(write.refusal(&world, &protecting).await.contains("p is protected"));

    let frozen = guarded(&world, memory(), "enforce", freeze()).await;
    let route = super::route_in(&write.refusal(&world, &frozen).await);
    let diff = frozen.get(&route).await["diff"].to_string();
    assert!(diff.contains("0 20 * * *") && diff.contains("annotations"), "{diff}");
    let release = json!({ "confirm": "p", "reason": "it can wait" });
    assert_eq!(frozen.call("POST", &format!("{route}/release"), release).await.status, 200);
    let another = Write::of(json!({ "pooldeck.dev/schedule": text.replace("20", "21") }));
    another.refusal(&world, &frozen).await;
    assert_eq!(write.ask(&world, &frozen).await.refusal, None);
}
