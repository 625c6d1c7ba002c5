//! How often the weighing is right, on attempts of 16 Nodes among 64. Run it with `--nocapture` for
//! the figures in docs/suspects.md.

use super::{RACK_SIZE, Rig, name_of};
use fastrand::Rng;
use pooldeck_shared::{
    model::{Part, PartKind},
    record::{Lead, Strength},
};

const FLEET: usize = 64;
const SIZE: usize = 16;
const RUN: &str = "JobSet/train";

#[derive(Clone, Copy)]
enum Placement {
    Random,
    /// Each attempt keeps all but this many of the last one's Nodes, at their ranks.
    Sticky(usize),
    WholeRacks,
}

struct Simulation {
    rig: Rig,
    dice: Rng,
    placement: Placement,
    nodes: Vec<usize>,
    bad: Vec<usize>,
    /// The share of attempts that fail from other causes.
    noise: f64,
    rank_0_is_first: bool,
    attempts: usize,
    /// The failures that the bad Nodes have caused.
    caused: usize,
}

impl Simulation {
    fn new(seed: u64, placement: Placement, bad: usize, noise: f64) -> Self {
        let mut dice = Rng::with_seed(seed);
        let (bad, nodes) = (some_of(&mut dice, bad, &[]), some_of(&mut dice, SIZE, &[]));
        let rig = Rig::new(FLEET);
        Self {
            rig,
            dice,
            placement,
            nodes,
            bad,
            noise,
            rank_0_is_first: false,
            attempts: 0,
            caused: 0,
        }
    }

    fn step(&mut self) {
        let dice = &mut self.dice;
        match self.placement {
            Placement::Random => self.nodes = some_of(dice, SIZE, &[]),
            Placement::Sticky(moved) => {
                for new in some_of(dice, moved, &self.nodes) {
                    self.nodes[dice.usize(..SIZE)] = new;
                }
            }
            Placement::WholeRacks => {
                let racks = dice.choose_multiple(0..FLEET / RACK_SIZE, SIZE / RACK_SIZE);
                self.nodes = (0..FLEET).filter(|it| racks.contains(&(it / RACK_SIZE))).collect();
            }
        }
        let is_killed = self.nodes.iter().any(|node| self.bad.contains(node)) && dice.f64() < 0.9;
        let fails = is_killed || dice.f64() < self.noise;
        let first = if self.rank_0_is_first { 0 } else { dice.usize(..SIZE) };
        self.rig.attempt(RUN, &self.nodes, fails.then_some(first));
        (self.attempts, self.caused) = (self.attempts + 1, self.caused + usize::from(is_killed));
    }

    fn leads_after_failure(&mut self, failure: usize) -> Vec<Lead> {
        while self.caused < failure {
            self.step();
        }
        self.rig.leads()
    }

    fn leads_after_attempt(&mut self, attempt: usize) -> Vec<Lead> {
        while self.attempts < attempt {
            self.step();
        }
        self.rig.leads()
    }

    fn is_bad(&self, lead: &Lead) -> bool {
        self.bad.iter().any(|node| lead.part == Part::node(&name_of(*node)))
    }

    fn finds(&self, leads: &[Lead]) -> usize {
        likely(leads).filter(|lead| self.is_bad(lead)).count()
    }

    fn accuses_another(&self, leads: &[Lead]) -> bool {
        likely(leads).any(|lead| !self.is_bad(lead))
    }
}

fn some_of(dice: &mut Rng, count: usize, not: &[usize]) -> Vec<usize> {
    let mut all = Vec::from_iter((0..FLEET).filter(|node| !not.contains(node)));
    dice.shuffle(&mut all);
    all[..count].into()
}

fn likely(leads: &[Lead]) -> impl Iterator<Item = &Lead> {
    leads.iter().filter(|lead| lead.strength == Strength::Likely)
}

/// Prints and gives the percentage of seeds for which each thing holds.
fn rates<const N: usize>(
    case: &str,
    things: [&str; N],
    trial: impl Fn(u64) -> [bool; N],
) -> [f64; N] {
    let seeds = std::env::var("POOLDECK_SEEDS").map_or(200, |seeds| seeds.parse().unwrap());
    let all = Vec::from_iter((0..seeds).map(trial));
    std::array::from_fn(|thing| {
        let rate = 100.0 * all.iter().filter(|it| it[thing]).count() as f64 / seeds as f64;
        println!("{rate:5.1}%  {case}: {}", things[thing]);
        rate
    })
}

fn one_bad_node(case: &str, placement: Placement) -> [f64; 3] {
    let things = ["first by the fourth failure", "likely by the sixth", "another is likely then"];
    rates(case, things, |seed| {
        let mut simulation = Simulation::new(seed, placement, 1, 0.1);
        let fourth = simulation.leads_after_failure(4);
        // A tie is not a first place.
        let is_alone = fourth.get(1).is_none_or(|second| second.chance != fourth[0].chance);
        let sixth = simulation.leads_after_failure(6);
        let is_first = simulation.is_bad(&fourth[0]) && is_alone;
        [is_first, simulation.finds(&sixth) == 1, simulation.accuses_another(&sixth)]
    })
}

fn only_the_code(placement: Placement, rank_0_is_first: bool) {
    for noise in [0.1, 0.5, 0.9] {
        let place = if matches!(placement, Placement::Random) { "random" } else { "sticky" };
        let order = if rank_0_is_first { ", rank 0 first" } else { "" };
        let case = format!("only the code, failing {noise}, {place}{order}");
        let [accused, _] = rates(&case, ["one is likely", "one is listed"], |seed| {
            let mut simulation =
                Simulation { rank_0_is_first, ..Simulation::new(seed, placement, 0, noise) };
            let leads = simulation.leads_after_attempt(20);
            [simulation.accuses_another(&leads), leads.iter().any(Lead::is_suspect)]
        });
        assert!(accused < 5.0, "{case}");
    }
}

#[test]
fn one_bad_node_is_found() {
    let [first, likely, _] = one_bad_node("one bad Node", Placement::Random);
    assert!(first >= 85.0 && likely >= 70.0);
}

#[test]
fn a_bad_program_accuses_no_node() {
    only_the_code(Placement::Random, false);
}

#[test]
fn a_bad_program_whose_rank_0_fails_first_accuses_no_node() {
    only_the_code(Placement::Random, true);
}

#[test]
fn a_bad_program_that_sticks_to_its_nodes_accuses_none() {
    only_the_code(Placement::Sticky(1), true);
}

#[test]
fn a_bad_node_under_sticky_placement_is_slower_to_show_and_no_other_is_blamed() {
    let [_, _, wrong] = one_bad_node("one bad Node, a quarter moves", Placement::Sticky(4));
    assert!(wrong < 5.0);
}

#[test]
fn two_bad_nodes_are_both_found() {
    let things = ["one is likely by the twentieth failure", "both are", "another is"];
    let [one, _, wrong] = rates("two bad Nodes", things, |seed| {
        let mut simulation = Simulation::new(seed, Placement::Random, 2, 0.1);
        let leads = simulation.leads_after_failure(20);
        let found = simulation.finds(&leads);
        [found >= 1, found == 2, simulation.accuses_another(&leads)]
    });
    assert!(one >= 70.0 && wrong < 10.0);
}

#[test]
fn a_bad_rack_is_found_as_a_rack() {
    for (case, placement) in [
        ("a bad rack, whole racks", Placement::WholeRacks),
        ("a bad rack, random", Placement::Random),
    ] {
        let things = ["it ranks first after 40 attempts", "it is likely", "a Node outside it is"];
        let [first, _, wrong] = rates(case, things, |seed| {
            let bad = Vec::from_iter(0..RACK_SIZE);
            let mut simulation = Simulation { bad, ..Simulation::new(seed, placement, 0, 0.1) };
            let leads = simulation.leads_after_attempt(40);
            let rack = Part { kind: PartKind::Rack, name: "r0".into() };
            [
                leads.first().is_some_and(|lead| lead.part == rack),
                likely(&leads).any(|lead| lead.part == rack),
                likely(&leads).any(|lead| lead.part != rack && !simulation.is_bad(lead)),
            ]
        });
        assert!(first >= 85.0 && wrong < 5.0, "{case}");
    }
}
