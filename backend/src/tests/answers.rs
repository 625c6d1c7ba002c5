//! `get` and `why` straight on a cluster. `e2e/api/asking.spec.ts` runs the commands themselves.

use super::{
    record::memory,
    replica::Replica,
    world::{Fault, World, is_list},
};
use crate::{
    changes::AuditLog,
    commands::{
        answers::{Asker, Filter, Kind},
        cli::Target,
        demo::StandIn,
        desk::{Desk, Direct},
    },
    http::{App, Surroundings},
    k8s::Connection,
    settings::Settings,
};
use serde_json::{Value, json};

async fn asker(world: &World) -> Asker {
    let surroundings = Surroundings {
        address: ([127, 0, 0, 1], 0).into(),
        connections: vec![Connection::fixed("test", world.client())],
        audit: AuditLog::new(std::io::sink()),
        cwic: Box::new(StandIn(Default::default())),
        clock: world.clock.clone(),
        database: memory(),
    };
    let app = App::for_command(Settings::default(), surroundings).unwrap();
    let direct = Direct::of(app, "http://localhost".into(), "test".into()).await.unwrap();
    Asker::new(Desk::Direct(direct.into()), &Target::default())
}

#[tokio::test]
async fn reading_around_a_pool_finds_what_watching_the_whole_cluster_does() {
    let world = World::demo().await;
    let (asker, replica) = (asker(&world).await, Replica::start(&world, memory()).await);
    replica.get_once("/waiting", |all| all.to_string().contains("has used")).await;
    replica.catch_up(&world).await;
    let titles = |detail: &Value| -> Vec<Value> {
        let findings = detail["findings"].as_array().unwrap().iter();
        findings.map(|it| json!([it["code"], it["owner"], it["title"], it["nodes"]])).collect()
    };
    let mut findings = 0;
    for row in replica.get("/pools").await["pools"].as_array().unwrap() {
        let name = row["name"].as_str().unwrap();
        let (own, watched) = (
            asker.why(name, None, false).await.unwrap(),
            replica.get(&format!("/pools/{name}")).await,
        );
        assert_eq!(
            (titles(&own.json), &own.json["row"]["usage"]),
            (titles(&watched), &watched["row"]["usage"]),
            "{name}"
        );
        assert_eq!(own.caveats, [""; 0]);
        findings += titles(&watched).len();
    }
    assert!(findings > 8, "{findings}");
}

#[tokio::test]
async fn why_reads_no_other_pools_nodes_and_says_what_it_cannot_see() {
    let world = World::new().await;
    let nodes = world.pool("p", 2, json!({})).await;
    world.pod("a", &nodes[0], ["Job", "train", "1"]).await;
    world.pod("b", &nodes[1], ["JobSet", "train", "2"]).await;
    let asker = asker(&world).await;
    let why = async |name| match asker.why(name, None, false).await {
        Ok(reply) => [reply.lines, reply.caveats].concat().join("\n"),
        Err(error) => error.to_string(),
    };
    assert!(why("p").await.contains("Nothing is wrong"));
    assert!(why("p-001").await.contains("JobSet/train in research"));
    let is_whole = |uri: String| {
        !["node-pool", "metadata.name", "spec.nodeName"].iter().any(|it| uri.contains(it))
    };
    let lists = ["/api/v1/nodes", "/api/v1/pods"];
    assert_eq!(
        world.count(
            |it| lists.iter().any(|path| is_list(it, path)) && is_whole(it.uri().to_string())
        ),
        0
    );
    assert_eq!(world.count(|it| it.uri().to_string().contains("watch=")), 0);

    assert!(why("train").await.contains("Job/train in research; JobSet/train in research"));
    assert!(why("jobset/train").await.starts_with("Run JobSet/train in research: on 1 Node"));
    assert!(why("node p-001").await.starts_with("Node p-001"));
    let elsewhere = Filter { namespace: Some("other"), ..Filter::default() };
    let none = asker.list(Kind::Runs, &elsewhere).await.unwrap();
    assert_eq!((none.lines.len(), &none.json["runs"]), (0, &json!([])));
    for name in ["q", "a,b=c", "pool/p-001", "node/p", "-", "../p"] {
        assert!(why(name).await.starts_with("no pool, Node or run"), "{name}: {}", why(name).await);
    }
    let tasks = asker.list(Kind::Tasks, &Filter::default()).await.err().unwrap();
    assert!(tasks.to_string().contains("Add --server"));

    world.misbehave(|request| is_list(request, "/api/v1/pods").then_some(Fault::Refuse(403, "no")));
    let blind = why("p").await;
    assert!(
        blind.contains("The Pods cannot be seen") && !blind.contains("Nothing is wrong"),
        "{blind}"
    );
    assert!(asker.list(Kind::Runs, &Filter::default()).await.is_err());
    let pools = asker.list(Kind::Pools, &Filter::default()).await.unwrap();
    assert!(pools.lines[1].contains("<unknown>"), "{:?}", pools.lines);
}
