//! The fewest and cheapest Pods whose leaving would make room for a run.

use super::{
    access::Access,
    capacity::{Capacity, Occupant, Question, request},
    search::{Counts, Search},
    shortage::Fit,
};
use crate::{
    model::{Group, Pod},
    text::group_by,
};
use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    ptr::from_ref,
};

/// Up to so many Pods in the way, every choice among them is weighed.
const FEW_PODS: usize = 16;
/// Looks at a Node for that: some tens of milliseconds.
const BUDGET: usize = 2_000_000;
/// So many runs are tried as the one that has to end anyway.
const RUNS_TRIED: usize = 4;

/// Room for one more Pod on a Node.
#[derive(Clone, Copy)]
struct Slot {
    cost: i64,
    node: usize,
}

impl<'a> Capacity<'a> {
    /// `None` if no Pods that can be evicted would do. The run `own` keeps its Pods.
    ///
    /// A clearing costs one for each Pod, and one for each GPU that stops. Any run but a service
    /// stops whole.
    pub fn clearing(&self, groups: &[Group], own: Option<usize>) -> Option<Vec<Occupant<'a>>> {
        let mut gpus_of_runs = vec![0; self.runs.len()];
        for occupant in self.occupants.iter().flatten() {
            gpus_of_runs[occupant.run?] += occupant.pod.gpus_in_use();
        }
        let mut clearing = Clearing {
            capacity: self,
            groups,
            own,
            gpus_of_runs,
            ended: None,
            victims: Vec::new(),
        };
        let mut found = Vec::from_iter(clearing.greedily(None));
        let runs = BTreeSet::from_iter(found.iter().flatten().filter_map(ends_whole));
        found.extend(
            runs.into_iter().take(RUNS_TRIED).filter_map(|run| clearing.greedily(Some(run))),
        );
        let mut best = found.into_iter().min_by_key(|victims| clearing.total(victims));

        let options =
            Vec::from_iter(groups.iter().map(|it| self.options(Question::now(groups), it)));
        let is_in_the_way = |it: &&Occupant| {
            clearing.can_go(it)
                && options.iter().any(|of| of.access[it.node] >= Access::WrongNeighbours)
        };
        let pods = Vec::from_iter(self.occupants.iter().flatten().filter(is_in_the_way).copied());
        if pods.len() <= FEW_PODS {
            clearing.improve(&mut best, &[], &pods, &mut (BUDGET / (self.hosts.len() + 100)));
        }
        best
    }

    /// Whether these Pods, once evicted, have room on other Nodes than those.
    pub fn room_elsewhere(&self, pods: &[&Pod], without: &[usize]) -> Fit {
        let groups = &Group::merged(pods.iter().map(|pod| Group::of(pod, 1)));
        self.fit(Question { without, ..Question::now(groups) })
    }
}

/// Its run, unless that is a service.
fn ends_whole(occupant: &Occupant) -> Option<usize> {
    occupant.run.filter(|_| !occupant.pod.is_service())
}

fn is_leaving(occupant: &Occupant) -> bool {
    occupant.pod.terminates_at.is_some()
}

fn freed(victims: &[Occupant], resource: &str) -> i64 {
    victims.iter().map(|it| request(it.pod.requests, &it.pod.constraints, resource)).sum()
}

struct Clearing<'c, 'a> {
    capacity: &'c Capacity<'a>,
    groups: &'c [Group],
    own: Option<usize>,
    gpus_of_runs: Vec<i64>,
    /// In a greedy try: a run that is taken to end anyway, and the Pods chosen so far.
    ended: Option<usize>,
    victims: Vec<Occupant<'a>>,
}

impl<'a> Clearing<'_, 'a> {
    fn can_go(&self, it: &Occupant) -> bool {
        it.pod.is_member() && !it.pod.slurm && it.run != self.own
    }

    /// Of one more Pod.
    fn cost(&self, occupant: &Occupant) -> i64 {
        1 + match ends_whole(occupant) {
            None => occupant.pod.gpus_in_use(),
            run if run == self.ended => 0,
            Some(run) => self.gpus_of_runs[run],
        }
    }

    fn total(&self, victims: &[Occupant]) -> i64 {
        let runs = BTreeSet::from_iter(victims.iter().filter_map(ends_whole));
        let of_services =
            victims.iter().filter(|it| it.pod.is_service()).map(|it| it.pod.gpus_in_use());
        let gpus: i64 = runs.into_iter().map(|run| self.gpus_of_runs[run]).chain(of_services).sum();
        gpus + victims.len() as i64
    }

    fn gives_room(&self, victims: &[Occupant]) -> bool {
        let chosen: HashSet<_> = victims.iter().map(|it| from_ref(it.pod)).collect();
        let is_gone = &|it: &Occupant| is_leaving(it) || chosen.contains(&from_ref(it.pod));
        self.capacity.try_out(Question { is_gone, ..Question::now(self.groups) }).has_room()
    }

    /// Weighs each way to add some of `rest` to the `chosen`, unless it cannot beat the best.
    fn improve(
        &self,
        best: &mut Option<Vec<Occupant<'a>>>,
        chosen: &[Occupant<'a>],
        rest: &[Occupant<'a>],
        tries: &mut usize,
    ) {
        if *tries == 0 || best.as_ref().is_some_and(|best| self.total(best) <= self.total(chosen)) {
            return;
        }
        *tries -= 1;
        if self.gives_room(chosen) {
            *best = Some(chosen.to_vec());
        } else if let [next, rest @ ..] = rest
            && self.gives_room(&[chosen, &[*next], rest].concat())
        {
            self.improve(best, chosen, rest, tries);
            self.improve(best, &[chosen, &[*next]].concat(), rest, tries);
        }
    }

    /// Each group takes the places that cost least.
    fn greedily(&mut self, ended: Option<usize>) -> Option<Vec<Occupant<'a>>> {
        (self.ended, self.victims) = (ended, Vec::new());
        let question = Question { is_gone: &is_leaving, ..Question::now(self.groups) };
        let mut search = Search::new(self.capacity, question)?;
        for group in 0..self.groups.len() {
            let counts = self.cheapest(&search, group)?;
            for (node, pods) in &counts {
                let victims = self.victims_for(&search, group, *node, *pods)?;
                for (free, resource) in search.free.iter_mut().zip(&search.resources) {
                    free[*node] += freed(&victims, resource);
                }
                self.victims.extend(victims);
            }
            search.put(group, &counts, 1);
        }
        self.gives_room(&self.victims).then(|| self.victims.clone())
    }

    /// Who has to leave the Node, so that it holds so many of the group's Pods.
    fn victims_for(
        &self,
        search: &Search,
        group: usize,
        node: usize,
        pods: i64,
    ) -> Option<Vec<Occupant<'a>>> {
        let can_go = |it: &&Occupant| {
            let is_chosen = self.victims.iter().any(|victim| std::ptr::eq(victim.pod, it.pod));
            self.can_go(it) && !is_chosen
        };
        let is_enough = |victims: &[Occupant]| {
            let free = |it: usize| search.free[it][node] + freed(victims, search.resources[it]);
            search.room_in(group, free) >= pods
        };
        let mut victims =
            Vec::from_iter(self.capacity.occupants[node].iter().filter(can_go).copied());
        if !is_enough(&victims) {
            return None;
        }
        // Each that can be spared is, the dearest first, and of equals the smallest.
        victims.sort_by_key(|it| {
            (self.cost(it), Reverse((it.pod.requests.milli_cpus, it.pod.requests.memory)))
        });
        for place in (0..victims.len()).rev() {
            let spared = victims.remove(place);
            if !is_enough(&victims) {
                victims.insert(place, spared);
            }
        }
        Some(victims)
    }

    fn slots_on(&self, search: &Search, group: usize, node: usize) -> Vec<Slot> {
        let (mut slots, mut paid) = (Vec::<Slot>::new(), 0);
        for pods in 1..=search.most_room(group, node).min(search.groups[group].pods) {
            let Some(victims) = self.victims_for(search, group, node, pods) else { break };
            let cost: i64 = victims.iter().map(|it| self.cost(it)).sum();
            slots.push(Slot { cost: (cost - paid).max(0), node });
            paid = cost;
        }
        // One Pod can make room for several, which then share its cost.
        let paid_for = slots.iter().position(|slot| slot.cost > 0).unwrap_or(slots.len());
        let share = (paid * 1000).checked_div((slots.len() - paid_for) as i64).unwrap_or(0);
        slots[paid_for..].iter_mut().for_each(|slot| slot.cost = share);
        slots
    }

    /// Where the group's Pods cost least, in its shape.
    fn cheapest(&self, search: &Search, group: usize) -> Option<Counts> {
        let access = search.options[group].access.iter().enumerate();
        let chosen = search.chosen_domain(group);
        let nodes = access.filter(|(node, access)| {
            **access == Access::Open
                && chosen.is_none_or(|it| it == search.domains_of(group, *node)[0])
        });
        let slots = nodes.flat_map(|(node, _)| self.slots_on(search, group, node));
        let (size, pods) = (search.slice_size(group) as usize, search.groups[group].pods as usize);
        let cost = |slots: &Vec<Slot>| slots.iter().map(|slot| slot.cost).sum::<i64>();
        let in_domain = |slots: Vec<Slot>| {
            let mut slices = Vec::new();
            for mut slots in
                group_by(slots, |slot| search.domains_of(group, slot.node)[1]).into_values()
            {
                slots.sort_by_key(|slot| slot.cost);
                slices.extend(slots.chunks_exact(size).map(<[Slot]>::to_vec));
            }
            slices.sort_by_cached_key(cost);
            Some(slices.get(..pods / size)?.concat())
        };
        let domains = group_by(slots, |slot| search.domains_of(group, slot.node)[0]).into_values();
        let by_node = group_by(domains.filter_map(in_domain).min_by_key(cost)?, |slot| slot.node);
        Some(by_node.into_iter().map(|(node, slots)| (node, slots.len() as i64)).collect())
    }
}
