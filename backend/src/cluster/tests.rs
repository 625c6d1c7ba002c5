//! A view that is made from the last one is right, and costs only what has changed.

use super::{
    Items, NodeIndex, Places, Scope, View, Visibility,
    context::Context,
    differences,
    objects::{Namespace, Object, RawNode},
    store::{Change, Feed, Store},
};
use crate::{clock::Clock, settings::Settings};
use fastrand::Rng;
use pooldeck_shared::{
    cks::{self, label},
    findings::diagnose,
    fit::waits_for,
    model::{Constraints, Host, Node, Pod, Pool, Requirement, Resources, Scene, Terms, Waiting},
    text::{Text, group_by},
};
use serde_json::{Value, json};
use std::{collections::BTreeSet, sync::Arc};

const TYPES: [&str; 2] = ["gd-8xh100ib-i128", "gd-8xh200ib-i128"];
const TEAMS: [&str; 2] = ["red", "blue"];
const ZONE: &str = "example.com/zone";

impl View {
    /// Restricting it starts from nothing.
    pub fn without_restricted_views(&self) -> Arc<Self> {
        Self { restricted: Default::default(), ..self.clone() }.into()
    }
}

struct Fleet {
    store: Store,
    empty: View,
    view: Arc<View>,
}

impl Fleet {
    /// Three Nodes of the first type are reserved.
    fn new() -> Self {
        let reserved = json!({ "instanceType": TYPES[0], "nodes": 3, "hourly": 10 });
        let settings: Settings =
            serde_json::from_value(json!({ "reservations": [reserved] })).unwrap();
        let empty = View::empty(Context::new("test", &settings.into(), &Arc::default(), 0));
        let mut store = Store::new(&Clock::default());
        for feed in [Feed::Pools, Feed::Nodes, Feed::Pods] {
            store.report(feed, None);
        }
        Self { store, view: empty.without_restricted_views(), empty }
    }

    /// The pools `a` and `b` of the first type, and `c` and `d` of the second, with a Node each.
    fn of_four_pools() -> Self {
        let mut fleet = Self::new();
        for (place, name) in ["a", "b", "c", "d"].into_iter().enumerate() {
            fleet.store.pools(Change::Put(pool(name, None, TYPES[place / 2], 1).slim()));
            fleet.store.nodes(Change::Put(node(&format!("{name}1"), name, json!({}), false)));
        }
        fleet.judged();
        fleet
    }

    /// Makes the next view, and gives the pools that were judged for it.
    fn judged(&mut self) -> Vec<String> {
        self.view = self.view.next(self.store.take_changes(), 0).into();
        let judged = self.view.pools.iter();
        let judged = judged.filter(|(_, pool)| pool.generation == self.view.context.generation);
        judged.map(|(key, _)| key.clone()).collect()
    }

    fn view_from_scratch(&mut self) -> Arc<View> {
        self.store.dirty.everything = true;
        self.empty.without_restricted_views().next(self.store.take_changes(), 0).into()
    }
}

fn pool(name: &str, namespace: Option<&str>, instance_type: &str, nodes: u8) -> Value {
    let uid = format!("{name}-{}", namespace.unwrap_or_default());
    json!({
        "metadata": { "name": name, "namespace": namespace, "uid": uid },
        "spec": { "instanceType": instance_type, "targetNodes": nodes },
        "status": { "currentNodes": nodes },
    })
}

fn node(name: &str, pool: &str, mut labels: Value, has_link_fault: bool) -> Node {
    labels[label::POOL] = pool.into();
    let reason = if has_link_fault { "InfiniBandLinkFault" } else { "" };
    let ready = json!({ "type": "Ready", "status": "True", "message": "It runs red/0." });
    let node = json!({
        "metadata": { "name": name, "labels": labels, "annotations": { cks::CORDON_REASON: reason } },
        "spec": { "unschedulable": has_link_fault },
        "status": { "conditions": [ready], "allocatable": { cks::GPU: 8 } },
    });
    serde_json::from_value::<RawNode>(node).unwrap().slim()
}

fn pod(team: &str, name: &str, node: Option<&str>, (key, value): (&str, &str)) -> Pod {
    Pod {
        namespace: team.into(),
        name: name.into(),
        node: node.map(Text::from),
        requests: Resources { gpus: 1, ..Resources::default() },
        constraints: Constraints {
            nodes: Terms(vec![vec![Requirement::equal(key, value)]]),
            ..Constraints::default()
        }
        .into(),
        ..Pod::default()
    }
}

fn member_of(team: &str) -> Visibility {
    let places = Places { namespaces: [team.into()].into(), ..Places::default() };
    Visibility { pods: Scope::Only(places), ..Visibility::FULL }
}

fn put_or_delete<T>(random: &mut Rng, object: T) -> Change<T> {
    match random.u8(..40) {
        0 => Change::All(vec![object]),
        1..10 => Change::Delete(object),
        _ => Change::Put(object),
    }
}

fn change_something(store: &mut Store, random: &mut Rng, has_namespaces: bool) {
    let mut pick = |names: &[&'static str]| names[random.usize(..names.len())];
    let (name, team, kind) = (pick(&["a", "a-2", "b"]), pick(&TEAMS), pick(&TYPES));
    let (zone, fabric, ncore) = (pick(&["x", "y"]), pick(&["f", "f", "g"]), pick(&["1.0", "2.0"]));
    let number = random.u8(..12).to_string();
    match random.u8(..20) {
        0..3 => {
            let mut pool = pool(name, has_namespaces.then_some(team), kind, random.u8(..4));
            let summary = [format!("NCore Version: {ncore}")];
            pool["status"]["nodeProfile"] = "p".into();
            pool["status"]["nodeConfigurationRevisions"] =
                json!([{ "nodeProfile": "p", "summary": summary }]);
            store.pools(put_or_delete(random, pool.slim()))
        }
        3..11 => {
            let uid = format!("{name}-{team}");
            let labels = json!({ ZONE: zone, label::FABRIC: fabric, label::POOL_UID: uid, label::NCORE: ncore });
            let node = node(&number, name, labels, random.bool());
            store.nodes(put_or_delete(random, node))
        }
        11..18 => {
            let wants = [(label::POOL, name), (label::TYPE, kind), (ZONE, zone)][random.usize(..3)];
            let pod = pod(team, &number, random.bool().then_some(&number), wants);
            store.pods(put_or_delete(random, pod))
        }
        18 => {
            let (name, uid, is_control_plane) = (team.into(), String::new(), random.u8(..4) == 0);
            let namespace = Namespace { name, uid, is_control_plane, team: Some(zone.into()) };
            store.namespaces(put_or_delete(random, namespace))
        }
        _ if random.bool() => std::mem::replace(&mut store.dirty.time, true),
        _ => store.report(Feed::Pods, (random.u8(..3) == 0).then(super::own_bug)),
    };
}

fn texts(items: &Items) -> Vec<(&str, &str)> {
    items.iter().map(|(key, item)| (&**key, item.json.get())).collect()
}

fn is_in_zone(host: &Host, _: Option<&Pool>) -> bool {
    host.node.label(ZONE) == Some("x")
}

/// All that can be read from it.
fn contents(view: &View) -> Value {
    let detail = |(key, pool): (&String, &Arc<super::PoolView>)| {
        json!([key, view.detail(pool), format!("{:?}", pool.waiting)])
    };
    json!({
        "pools": Vec::from_iter(view.pools.iter().map(detail)),
        "rows": texts(&view.pool_items),
        "hosts": Vec::from_iter(view.hosts().map(|(host, pool)| format!("{host:?} {:?}", pool.map(Pool::key)))),
        "names": Vec::from_iter(view.nodes.keys()),
        "nodes": texts(&view.node_items(None, |_, _| true)),
        "fleet": view.context.prices.fleet,
    })
}

/// Holds the view against the store's Nodes and Pods, without any index.
fn assert_agrees_with_a_scan(view: &View, store: &Store) {
    assert!(view.nodes.keys().eq(store.nodes.keys()));
    assert_eq!(view.hosts().count(), store.nodes.len());
    for (name, node) in &store.nodes {
        let (host, pool) = view.host(name).unwrap();
        assert_eq!((&host.node, pool), (node, store.owner_of(node).map(|owner| &owner.pool)));
    }
    let faulty = store.nodes.values().filter(|node| node.has_link_fault());
    let by_fabric = group_by(faulty, |node| Text::from(node.fabric().unwrap())).into_iter();
    let link_faults = &by_fabric.map(|(fabric, nodes)| (fabric, nodes.len())).collect();
    let runs = group_by(store.unplaced.pods().cloned(), |pod| pod.workload()).into_values();
    let runs = Vec::from_iter(runs.filter_map(|pods| Waiting::of(&pods, &[], &[])).map(Arc::new));
    let pods = store.placed.values().flatten().chain(store.unplaced.pods());
    assert_eq!(store.pod_namespaces(), pods.map(|pod| pod.namespace.clone()).collect());
    for pool in view.pools.values() {
        let is_its = |run: &&Arc<Waiting>| waits_for(run, pool.pool(), &pool.hosts);
        let waiting = &Vec::from_iter(runs.iter().filter(is_its).cloned());
        assert_eq!(*pool.waiting, **waiting);
        let scene =
            Scene { waiting, link_faults, unchanged_since: pool.changed_at, ..view.scene(pool) };
        assert_eq!(pool.findings, diagnose(&scene));
    }
}

#[test]
fn a_view_that_is_made_from_the_last_equals_one_that_is_made_from_scratch() {
    let names = [(None, "a".into()), (Some("red".into()), "a".into())].into();
    let few_pools = Scope::Only(Places { names, ..Places::default() });
    let visibilities = [
        Visibility::FULL,
        member_of("red"),
        Visibility { pools: few_pools, ..member_of("blue") },
        Visibility { nodes: false, ..member_of("blue") },
    ];
    let mut met = BTreeSet::new();
    for seed in 0..6 {
        let (mut fleet, mut random) = (Fleet::new(), Rng::with_seed(seed));
        let mut streams: [(Items, NodeIndex); 4] = Default::default();
        for turn in 0..120 {
            for _ in 0..random.u8(1..4) {
                change_something(&mut fleet.store, &mut random, seed % 2 == 0);
            }
            fleet.judged();
            assert_agrees_with_a_scan(&fleet.view, &fleet.store);
            let whole = fleet.view_from_scratch();
            for (visibility, (items, index)) in visibilities.iter().zip(&mut streams) {
                // A slow reader skips views.
                if random.bool() {
                    continue;
                }
                let (view, anew) = (visibility.restrict(&fleet.view), visibility.restrict(&whole));
                let case = format!("seed {seed}, turn {turn}, {visibility:?}");
                assert_eq!(contents(&view), contents(&anew), "{case}");
                *items = view.node_items(Some((items, index)), is_in_zone);
                *index = view.nodes.clone();
                assert_eq!(texts(items), texts(&anew.node_items(None, is_in_zone)), "{case}");
            }
            let findings = || whole.pools.values().flat_map(|pool| &pool.findings);
            let cases = [
                ("link faults", findings().any(|it| it.title.contains("InfiniBand fabric"))),
                ("Pending Pods", findings().any(|it| it.title.contains("Pending Pod"))),
                (
                    "namesakes",
                    whole.pools_named("a").filter(|it| !it.1.hosts.is_empty()).count() > 1,
                ),
                ("strays", !whole.strays.is_empty()),
                ("above the reservation", whole.context.prices.fleet.get(TYPES[0]) > Some(&3)),
            ];
            met.extend(cases.into_iter().filter(|(_, is_met)| *is_met).map(|(case, _)| case));
        }
    }
    assert_eq!(met.len(), 5, "only {met:?} came up");
}

#[test]
fn a_placed_pod_has_one_pool_judged_and_one_row_made_for_everyone() {
    let mut fleet = Fleet::of_four_pools();
    fleet.store.nodes(Change::Put(node("c2", "c", json!({}), false)));
    fleet.judged();
    let visibilities = [Visibility::FULL, member_of("blue")];
    let before = visibilities.each_ref().map(|visibility| visibility.restrict(&fleet.view));
    fleet.store.pods(Change::Put(pod("red", "p", Some("c2"), (ZONE, "x"))));
    assert_eq!(fleet.judged(), ["c"]);
    for (visibility, before) in visibilities.iter().zip(before) {
        let after = visibility.restrict(&fleet.view);
        assert_eq!(differences(&before.pools, &after.pools).count(), 1);
        let [old, new] = [before, after].map(|view| view.node_items(None, |_, _| true));
        let made = new.iter().filter(|(name, item)| !Arc::ptr_eq(&old[*name].json, &item.json));
        assert_eq!(Vec::from_iter(made.map(|(name, _)| &**name)), ["c2"]);
    }
}

#[test]
fn a_pending_pod_has_only_the_pools_judged_that_it_could_use() {
    let mut fleet = Fleet::of_four_pools();
    let mut judged_for = |wants| {
        fleet.store.pods(Change::Put(pod("red", "p", None, wants)));
        fleet.judged()
    };
    assert!(judged_for((ZONE, "nowhere")).is_empty());
    assert_eq!(judged_for((label::POOL, "a")), ["a"]);
    assert_eq!(judged_for((label::TYPE, TYPES[1])), ["a", "c", "d"]);
    assert!(judged_for((label::TYPE, TYPES[1])).is_empty());
    fleet.store.pods(Change::Put(pod("red", "p", Some("b1"), (label::TYPE, TYPES[1]))));
    assert_eq!(fleet.judged(), ["b", "c", "d"]);
}

#[test]
fn a_link_fault_has_only_the_pools_judged_that_have_one_on_its_fabric() {
    let mut fleet = Fleet::of_four_pools();
    let mut judged_for = |pool: &str, fabric: &str| {
        let labels = json!({ label::FABRIC: fabric });
        fleet.store.nodes(Change::Put(node(&format!("{pool}1"), pool, labels, true)));
        fleet.judged()
    };
    assert_eq!(judged_for("a", "f"), ["a"]);
    assert_eq!(judged_for("b", "g"), ["b"]);
    assert_eq!(judged_for("c", "f"), ["a", "c"]);
}

#[test]
fn a_new_node_has_other_pools_judged_only_if_it_moves_their_price() {
    let mut fleet = Fleet::of_four_pools();
    let mut judged_for = |name| {
        fleet.store.nodes(Change::Put(node(name, "a", json!({}), false)));
        fleet.judged()
    };
    assert_eq!(judged_for("last-reserved"), ["a"]);
    assert_eq!(judged_for("on-demand"), ["a", "b"]);
}

#[test]
fn time_has_every_pool_judged_again_but_only_a_change_touches_one() {
    let mut fleet = Fleet::of_four_pools();
    let generations = |view: &View| {
        Vec::from_iter(view.pools.values().map(|pool| (pool.generation, pool.touched_in)))
    };
    fleet.store.dirty.time = true;
    fleet.store.pools(Change::Put(pool("b", None, TYPES[0], 2).slim()));
    fleet.judged();
    assert_eq!(generations(&fleet.view), [(2, 1), (2, 2), (2, 1), (2, 1)]);

    fleet.store.dirty.time = true;
    fleet.store.dirty.everything = true;
    fleet.judged();
    assert_eq!(generations(&fleet.view), [(3, 3); 4]);
}
