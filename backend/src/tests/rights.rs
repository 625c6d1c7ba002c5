//! What asking Kubernetes about permissions costs, and how soon a stream follows the answer.

use super::{
    authorizer::{Authorizer, is_review},
    replica::Replica,
    world::{Seen, World, is_write},
};
use crate::database::Location;
use futures::future::join_all;
use pooldeck_shared::{api::ClusterInfo, model::Ability};
use serde_json::{Value, json};

const POOLS: usize = 50;
const STREAMS: usize = 500;

fn may_edit(info: &Value, pool: &str) -> bool {
    let info: ClusterInfo = serde_json::from_value(info.clone()).unwrap();
    info.denial_on(Ability::Edit, None, pool).is_none()
}

async fn fleet(authorizer: &Authorizer) -> (World, Replica) {
    let world = World::new().await;
    for place in 0..POOLS {
        world.pool(&format!("p{place}"), 0, json!({})).await;
    }
    authorizer.allow(&["get,list nodepools", "patch nodepools p7"]);
    let replica = authorizer.host(&world).await;
    (world, replica)
}

/// The reviews that it takes to open the streams, and those of a later round.
async fn reviews_for_streams(authorizer: Authorizer) -> (usize, usize) {
    let (world, replica) = fleet(&authorizer).await;
    let mut counts = Vec::new();
    for _ in 0..2 {
        let before = world.count(is_review);
        let open = async |_| {
            let mut stream = replica.stream("?info=true").await;
            let info = stream.until(|frame| frame["info"].is_object()).await["info"].take();
            assert_eq!([may_edit(&info, "p7"), may_edit(&info, "p8")], [true, false]);
        };
        join_all((0..STREAMS).map(open)).await;
        counts.push(world.count(is_review) - before);
        world.clock.advance(11);
    }
    (counts[0], counts[1])
}

// On a slow machine, opening the streams can outlast an answer. The limits leave room for that.

#[tokio::test]
async fn reviews_grow_with_neither_the_streams_nor_the_pools() {
    let (first, later) = reviews_for_streams(Authorizer::default()).await;
    assert!((1..POOLS).contains(&first) && (1..POOLS).contains(&later), "{first}, {later}");
}

#[tokio::test]
async fn where_rules_cannot_be_listed_each_pool_is_asked_about_seldom() {
    let mut authorizer = Authorizer::default();
    authorizer.is_blind = true;
    let (first, later) = reviews_for_streams(authorizer).await;
    assert!((POOLS..3 * POOLS).contains(&first) && later < POOLS, "{first}, {later}");
}

#[tokio::test]
async fn a_stream_follows_a_role_both_ways_and_repeats_nothing() {
    let authorizer = Authorizer::default();
    let (world, replica) = fleet(&authorizer).await;
    let mut stream = replica.stream("?info=true").await;
    stream.until(|frame| frame["info"].is_object()).await;

    authorizer.allow(&["get,patch nodepools p8"]);
    world.clock.advance(11);
    let frame = stream.until(|frame| frame["remove"] != json!([])).await;
    assert_eq!(frame["remove"].as_array().unwrap().len(), POOLS - 1);
    // The buttons come with the rows, or just after them.
    let has_info = |frame: &Value| frame["info"].is_object();
    let frame = if has_info(&frame) { frame } else { stream.until(has_info).await };
    assert_eq!(["p7", "p8"].map(|pool| may_edit(&frame["info"], pool)), [false, true]);

    authorizer.allow(&["get,list nodepools", "patch nodepools p8"]);
    world.clock.advance(11);
    let frame = stream.until(|frame| frame["put"] != json!([])).await;
    assert_eq!(frame["put"].as_array().unwrap().len(), POOLS - 1);
    let heartbeat = stream.until(|frame| frame["info"].is_null()).await;
    assert!(heartbeat.to_string().len() < 60, "{heartbeat}");
}

#[tokio::test]
async fn a_pool_that_may_not_be_seen_is_forbidden_whether_or_not_it_exists() {
    let authorizer = Authorizer::default();
    let (_world, replica) = fleet(&authorizer).await;
    authorizer.allow(&["get nodepools p7,gone"]);
    for (pool, status) in [("p7", 200), ("p8", 403), ("absent", 403), ("gone", 404)] {
        let answer = replica.call("GET", &format!("/pools/{pool}"), Value::Null).await;
        assert_eq!(answer.status, status, "{pool}");
        let mut stream = replica.stream(&format!("?topic=pool&pool={pool}")).await;
        let source = stream.until(|_| true).await["sources"]["pools"].take();
        assert_eq!(source["trouble"]["kind"] == "forbidden", status == 403, "{pool}");
    }
}

#[tokio::test]
async fn an_unlisted_user_is_reviewed_and_acts_under_the_shared_name_and_is_told_so() {
    const SHARED: &str = "unlisted@pooldeck.invalid";
    let world = World::new().await;
    world.pool("p", 1, json!({})).await;
    let authorizer = Authorizer::default();
    authorizer.allow(&["get,list,patch nodepools"]);
    let answering = authorizer.clone();
    world.misbehave(move |request| answering.answer(request));
    let rbac = json!({ "prefix": "pd:", "groups": ["team"], "users": ["on-call"] });
    let memory = Location::Memory { for_want_of_folder: None };
    let replica = Replica::start_with(&world, memory, json!({ "rbac": rbac })).await;

    let users = [("on-call", "pd:on-call", None), ("ada", SHARED, Some("ada"))];
    for (target, (user, name, extra)) in (2..).zip(users) {
        let draft = replica.draft("p", json!({ "targetNodes": target })).await;
        let answer = replica.call_as([user, "team,other"], "PUT", "/pools/p/manifest", draft).await;
        assert_eq!(answer.status, 200, "{answer:?}");
        let is_their_write = |request: &Seen| {
            let sent = |key| Vec::from_iter(request.headers().get_all(key).iter().cloned());
            is_write(request, "nodepools")
                && sent("impersonate-user") == [name]
                && sent("impersonate-group") == ["pd:team"]
                && sent("impersonate-extra-pooldeck.dev%2fuser") == Vec::from_iter(extra)
        };
        assert_eq!(world.count(is_their_write), 1, "{user}");
        let is_their_review = |request: &Seen| {
            let review: Value = serde_json::from_slice(request.body()).unwrap_or_default();
            let spec = &review["spec"];
            spec["user"] == name && spec["extra"]["pooldeck.dev/user"][0] == json!(extra)
        };
        assert!(world.count(is_their_review) > 0, "{user}");
    }
    assert_eq!(
        world.count(|request| String::from_utf8_lossy(request.body()).contains("pd:ada")),
        0
    );
    assert_eq!(replica.get("/history").await["changes"][0]["user"], "ada");

    authorizer.allow(&["get nodepools another"]);
    world.clock.advance(11);
    for route in ["/pools/p", "/events?pool=p", "/nodes", "/events?node=p-000"] {
        for (user, is_told) in [("on-call", false), ("ada", true)] {
            let answer = replica.call_as([user, "team"], "GET", route, Value::Null).await;
            let has_advice = answer.body.to_string().contains("impersonatedUsers");
            assert_eq!((answer.status, has_advice), (403, is_told), "{route}: {answer:?}");
        }
    }

    // First the buttons say so, and then the refusal of everything.
    for rules in [&["get,list nodepools"][..], &[]] {
        authorizer.allow(rules);
        world.clock.advance(11);
        for (user, is_told) in [("on-call", false), ("ada", true)] {
            let answer = replica.call_as([user, "team"], "GET", "", Value::Null).await;
            assert_eq!(
                answer.body.to_string().contains("impersonatedUsers"),
                is_told,
                "{answer:?}"
            );
        }
    }
}
