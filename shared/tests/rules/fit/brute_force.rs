//! The rule against trying every placement, on fleets that are small enough for that.

use super::{pod_of, taint};
use crate::world::{World, asking, seeded, selecting};
use pooldeck_shared::{
    cks::label,
    fit::{Capacity, Occupant, Question, Verdict},
    model::{Group, Pod, PodTerm, Requirement, Shape, Toleration},
};
use proptest::{option, prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};

/// The labels that a run may keep within.
const LEVELS: [&str; 2] = [label::NVLINK_DOMAIN, label::FABRIC];
const CPUS: i64 = 8;
const OWNERS: [&str; 5] = ["Job/a", "Job/b", "Deployment/c", "Job/d", "Job/e"];

#[derive(Clone, Debug)]
struct SmallNode {
    gpus: i64,
    rack: Option<usize>,
    is_tainted: bool,
    is_cordoned: bool,
    is_new: bool,
    /// The GPUs and CPUs of each Pod that is there.
    occupants: Vec<[i64; 2]>,
}

impl SmallNode {
    /// Two racks share a fabric.
    fn domain(&self, level: usize) -> Option<usize> {
        Some(self.rack? >> level)
    }
}

#[derive(Clone, Debug)]
struct SmallGroup {
    pods: usize,
    requests: [i64; 2],
    tolerates: bool,
    wants_new: bool,
    /// A level, and the set that shares one domain of it.
    within: Option<(usize, usize)>,
    in_pairs: bool,
    /// The group whose Pods it will not share a Node with.
    shuns: Option<usize>,
}

fn nodes() -> impl Strategy<Value = Vec<SmallNode>> {
    let rarely = || prop::bool::weighted(0.12);
    let occupants = prop::collection::vec([0..3i64, 0..3i64], 0..3);
    let gpus = select(vec![8, 8, 8, 7, 4]);
    let rack = option::weighted(0.9, 0..3usize);
    let node = (gpus, rack, rarely(), rarely(), prop::bool::weighted(0.7), occupants).prop_map(
        |(gpus, rack, is_tainted, is_cordoned, is_new, occupants)| SmallNode {
            gpus,
            rack,
            is_tainted,
            is_cordoned,
            is_new,
            occupants,
        },
    );
    prop::collection::vec(node, 2..7)
}

fn groups() -> impl Strategy<Value = Vec<SmallGroup>> {
    let sometimes = || prop::bool::weighted(0.25);
    let requests = (select(vec![0, 1, 2, 3, 4, 5, 8]), 0..6i64);
    let within = option::weighted(0.3, (0..2usize, 0..2usize));
    let shuns = option::weighted(0.25, 0..3usize);
    let group = (1..5usize, requests, any::<bool>(), sometimes(), within, sometimes(), shuns)
        .prop_map(|(pods, (gpus, cpus), tolerates, wants_new, within, in_pairs, shuns)| {
            let in_pairs = in_pairs && pods % 2 == 0;
            let requests = [gpus, cpus];
            SmallGroup { pods, requests, tolerates, wants_new, within, in_pairs, shuns }
        });
    prop::collection::vec(group, 1..4)
}

/// Each Pod's group and Node.
type Placement = Vec<(usize, usize)>;

/// Whether nothing so far breaks a rule. Slices are left to `has_whole_slices`.
fn is_allowed(nodes: &[SmallNode], groups: &[SmallGroup], placement: &Placement) -> bool {
    placement.iter().enumerate().all(|(pod, &(own, place))| {
        let (group, node) = (&groups[own], &nodes[place]);
        let here = placement.iter().filter(|it| it.1 == place).map(|it| groups[it.0].requests);
        let all = here.chain(node.occupants.iter().copied());
        let has = |it: usize, offered| all.clone().map(|each| each[it]).sum::<i64>() <= offered;
        let suits = |(other, &(theirs, there)): (usize, &(usize, usize))| {
            let is_shunned = other != pod && group.shuns == Some(theirs) && there == place;
            let is_astray = group.within.is_some_and(|(level, _)| {
                groups[theirs].within == group.within
                    && nodes[there].domain(level) != node.domain(level)
            });
            !is_shunned && !is_astray
        };
        !node.is_cordoned
            && (group.tolerates || !node.is_tainted)
            && (node.is_new || !group.wants_new)
            && (node.rack.is_some() || (group.within.is_none() && !group.in_pairs))
            && has(0, node.gpus)
            && has(1, CPUS)
            && placement.iter().enumerate().all(suits)
    })
}

fn has_whole_slices(nodes: &[SmallNode], groups: &[SmallGroup], placement: &Placement) -> bool {
    placement.iter().filter(|it| groups[it.0].in_pairs).all(|&(group, node)| {
        let in_rack = |it: &&(usize, usize)| it.0 == group && nodes[it.1].rack == nodes[node].rack;
        placement.iter().filter(in_rack).count() % 2 == 0
    })
}

fn can_be_completed(nodes: &[SmallNode], groups: &[SmallGroup], placement: &mut Placement) -> bool {
    let mut pods = groups.iter().enumerate().flat_map(|(place, group)| vec![place; group.pods]);
    let Some(group) = pods.nth(placement.len()) else {
        return has_whole_slices(nodes, groups, placement);
    };
    // The Pods of a group are alike, so their order does not matter.
    let first = placement.last().filter(|last| last.0 == group).map_or(0, |last| last.1);
    (first..nodes.len()).any(|node| {
        placement.push((group, node));
        let fits =
            is_allowed(nodes, groups, placement) && can_be_completed(nodes, groups, placement);
        placement.pop();
        fits
    })
}

fn world_of(nodes: &[SmallNode]) -> World {
    let mut world = World::new(nodes.len(), 0);
    for (index, small) in nodes.iter().enumerate() {
        world = world.label(index, "new", &small.is_new.to_string()).node(index, |node| {
            (node.allocatable.gpus, node.allocatable.milli_cpus) = (small.gpus, CPUS * 1000);
            node.cordoned = small.is_cordoned;
            node.taints.extend(small.is_tainted.then(taint));
        });
        for (level, key) in LEVELS.iter().enumerate() {
            if let Some(domain) = small.domain(level) {
                world = world.label(index, key, &domain.to_string());
            }
        }
        for (place, [gpus, cpus]) in small.occupants.iter().enumerate() {
            let owner = OWNERS[(index + place * 2 + *gpus as usize) % OWNERS.len()];
            world = world.pod(index, pod_of(owner, *gpus, *cpus));
        }
    }
    world
}

fn groups_of(groups: &[SmallGroup]) -> Vec<Group> {
    let group = |(place, small): (usize, &SmallGroup)| {
        let mut pod = pod_of("Job/run", small.requests[0], small.requests[1]);
        pod.labels = [("group".into(), place.to_string().as_str().into())].into();
        let pod = if small.wants_new { selecting("new", "true", pod) } else { pod };
        let apart = |other: usize| PodTerm {
            key: label::HOSTNAME.into(),
            selector: vec![Requirement::equal("group", &other.to_string())],
            is_wide: false,
        };
        let pod = asking(pod, |it| {
            let toleration = Toleration { key: taint().key, ..Toleration::default() };
            it.tolerations.extend(small.tolerates.then_some(toleration));
            it.anti_affinity.extend(small.shuns.map(apart));
            it.shape = Shape {
                within: small.within.map(|(level, _)| LEVELS[level].into()),
                set: format!("{:?}", small.within).as_str().into(),
                slices: small.in_pairs.then(|| (2, LEVELS[0].into())),
                is_assumed: false,
            };
        });
        Group::of(&pod, small.pods as i64)
    };
    groups.iter().enumerate().map(group).collect()
}

#[test]
fn it_says_yes_with_a_sound_placement_exactly_when_there_is_one() {
    let (mut runner, mut yeses) = (TestRunner::new(seeded()), 0);
    const CASES: usize = 2000;
    for _ in 0..CASES {
        let (nodes, groups) = (nodes(), groups()).new_tree(&mut runner).unwrap().current();
        let world = world_of(&nodes);
        let fit = Capacity::of(&world.hosts).fit(Question::now(&groups_of(&groups)));
        let fits = can_be_completed(&nodes, &groups, &mut Vec::new());
        let expected = if fits { Verdict::Yes } else { Verdict::No };
        assert_eq!(fit.verdict, expected, "{nodes:?}\n{groups:?}\n{fit:?}");
        if fits {
            let pods = fit.placement.iter().flat_map(|placed| {
                vec![(placed.group, placed.node[1..].parse().unwrap()); placed.pods as usize]
            });
            let placement = Placement::from_iter(pods);
            for (place, group) in groups.iter().enumerate() {
                assert_eq!(placement.iter().filter(|it| it.0 == place).count(), group.pods);
            }
            assert!(is_allowed(&nodes, &groups, &placement), "{nodes:?}\n{groups:?}\n{fit:?}");
            assert!(has_whole_slices(&nodes, &groups, &placement));
            yeses += 1;
        }
    }
    assert!((CASES / 4..CASES * 3 / 4).contains(&yeses), "{yeses}");
}

#[test]
fn a_clearing_is_the_cheapest_that_makes_room() {
    let (mut runner, mut cleared) = (TestRunner::new(seeded()), 0);
    for _ in 0..600 {
        let (nodes, small) = (nodes(), groups()).new_tree(&mut runner).unwrap().current();
        let (small, world) = (&small[..small.len().min(2)], world_of(&nodes));
        let capacity = Capacity::of(&world.hosts);
        let pods = Vec::from_iter(capacity.occupants.iter().flatten().map(|it| it.pod));
        // Each bit of a choice is one of the Pods.
        let gives_room = |choice: &usize| {
            let (mut nodes, mut bits) = (nodes.clone(), (0..).map(|bit| choice >> bit & 1));
            nodes.iter_mut().for_each(|node| node.occupants.retain(|_| bits.next() == Some(0)));
            can_be_completed(&nodes, small, &mut Vec::new())
        };
        let cost = |choice: usize| -> i64 {
            let is_chosen = |bit: usize| choice >> bit & 1 == 1;
            let stops = |(bit, pod): &(usize, &&Pod)| match pod.is_service() {
                true => is_chosen(*bit),
                false => (0..pods.len()).any(|it| is_chosen(it) && pods[it].owner == pod.owner),
            };
            let gpus = pods.iter().enumerate().filter(stops).map(|(_, pod)| pod.requests.gpus);
            gpus.sum::<i64>() + i64::from(choice.count_ones())
        };
        let mut choices = Vec::from_iter(0..1 << pods.len());
        choices.sort_by_cached_key(|choice| cost(*choice));
        let can_be = gives_room(&((1 << pods.len()) - 1));
        let cheapest = choices.into_iter().filter(|_| can_be).find(gives_room);
        let bit_of =
            |it: &Occupant| 1 << pods.iter().position(|pod| std::ptr::eq(*pod, it.pod)).unwrap();
        let chosen =
            capacity.clearing(&groups_of(small), None).map(|it| it.iter().map(bit_of).sum());
        assert_eq!(chosen.map(cost), cheapest.map(cost), "{nodes:?}\n{small:?}");
        assert!(chosen.iter().all(gives_room));
        cleared += usize::from(chosen > Some(0));
    }
    assert!(cleared > 40, "{cleared}");
}
