//! Users with different rights share restricted copies of a pool, and never each other's Pods.

use super::{
    replica::Replica,
    until,
    world::{POOLS, World},
};
use crate::{
    cluster::{Items, Places, Scope, View, Visibility},
    database::Location,
};
use http::Method;
use pooldeck_shared::cks;
use serde_json::{Value, json};
use std::{collections::BTreeSet, sync::Arc};

const TEAMS: [&str; 3] = ["red", "green", "blue"];

fn member_of(team: &str) -> Visibility {
    let places = Places { namespaces: [team.into()].into(), ..Places::default() };
    Visibility { pods: Scope::Only(places), ..Visibility::FULL }
}

/// Without a Node, it waits for one of the pool `kept`.
async fn start_pod(world: &World, team: &str, name: &str, node: Option<&str>) {
    let container = json!({ "name": "main", "resources": { "requests": { cks::GPU: 1 } } });
    let pod = json!({
        "metadata": { "name": name, "namespace": team },
        "spec": {
            "nodeName": node,
            "nodeSelector": { cks::label::POOL: "kept" },
            "containers": [container],
        },
    });
    world.create(&format!("/api/v1/namespaces/{team}/pods"), pod).await;
}

fn pod_names(view: &View) -> BTreeSet<String> {
    let placed = view.hosts().flat_map(|(host, _)| &host.pods);
    let waiting = view.pools.values().flat_map(|pool| &*pool.waiting);
    let waiting =
        waiting.filter_map(|run| Some(run.name.strip_prefix("Pod/")?.split_once(" in ")?.0));
    placed.map(|pod| &*pod.name).chain(waiting).map(String::from).collect()
}

async fn view_where(replica: &Replica, test: impl Fn(&View) -> bool) -> Arc<View> {
    let cluster = &replica.app.clusters[0];
    until("the view shows it", async || test(&cluster.view())).await;
    cluster.view()
}

fn texts(items: &Items) -> Vec<&str> {
    items.values().map(|item| item.json.get()).collect()
}

#[tokio::test]
async fn each_team_sees_its_own_pods_and_the_latest_rows_whatever_changes() {
    let mut random = fastrand::Rng::with_seed(7);
    let world = World::new().await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    let mut nodes = world.pool("kept", 2, json!({})).await;
    nodes.extend(world.pool("hidden", 1, json!({})).await);
    let mut visibilities = TEAMS.map(member_of);
    let names = ["extra", "kept"].map(|name| (None, name.into()));
    visibilities[2].pools = Scope::Only(Places { names: names.into(), ..Places::default() });
    let mut has_extra = false;
    for turn in 0..40 {
        if random.u8(0..5) == 0 {
            match has_extra {
                true => {
                    _ = world.call(Method::DELETE, &format!("{POOLS}/extra"), Value::Null).await
                }
                false => _ = world.pool("extra", 0, json!({})).await,
            }
            has_extra = !has_extra;
        }
        let team = TEAMS[random.usize(..TEAMS.len())];
        let name = format!("{team}-{turn}");
        let node = nodes.get(random.usize(..=nodes.len()));
        start_pod(&world, team, &name, node.map(String::as_str)).await;
        let is_current = |view: &View| {
            pod_names(view).contains(&name) && view.pools.contains_key("extra") == has_extra
        };
        let view = view_where(&replica, is_current).await;

        for (team, visibility) in TEAMS.iter().zip(&visibilities) {
            // A slow reader skips views.
            if random.bool() {
                continue;
            }
            let restricted = visibility.restrict(&view);
            let anew = visibility.restrict(&view.without_restricted_views());
            assert_eq!(
                texts(&restricted.pool_items),
                texts(&anew.pool_items),
                "turn {turn}, {team}"
            );

            let (mut seen, mut own) = (pod_names(&restricted), pod_names(&view));
            seen.retain(|name| TEAMS.iter().any(|team| name.starts_with(team)));
            own.retain(|name| name.starts_with(team));
            assert_eq!(seen, own, "turn {turn}");
        }
    }
}

#[tokio::test]
async fn a_pool_is_judged_once_for_all_who_have_no_pod_in_it() {
    let world = World::new().await;
    let nodes = world.pool("p", 1, json!({})).await;
    start_pod(&world, "red", "red-0", Some(&nodes[0])).await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    let is_loaded = |view: &View| view.pools.len() == 1 && pod_names(view).len() == 1;
    let view = view_where(&replica, is_loaded).await;
    let [red, green, blue] = TEAMS.map(|team| member_of(team).restrict(&view).pools["p"].clone());
    assert!(Arc::ptr_eq(&green, &blue) && !Arc::ptr_eq(&red, &blue));
}

#[tokio::test]
async fn a_row_that_is_judged_again_and_comes_out_the_same_is_the_very_same_value() {
    let world = World::new().await;
    let nodes = world.pool("p", 1, json!({})).await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    let is_loaded = |view: &View| {
        let is_live = view.pods_known() && view.sources().nodes.is_live();
        is_live && view.hosts().any(|(_, pool)| pool.is_some())
    };
    let before = view_where(&replica, is_loaded).await;
    let owner =
        json!({ "apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "1" });
    let agent = json!({
        "metadata": { "name": "agent", "namespace": "red", "ownerReferences": [owner] },
        "spec": { "nodeName": nodes[0], "containers": [{ "name": "main" }] },
    });
    world.create("/api/v1/namespaces/red/pods", agent).await;
    let after = view_where(&replica, |view| pod_names(view).len() == 1).await;
    assert!(!Arc::ptr_eq(&before.pools["p"], &after.pools["p"]));
    assert!(Arc::ptr_eq(&before.pool_items["p"].json, &after.pool_items["p"].json));
}
