//! The fewest and cheapest Pods whose leaving would make room for a run.

use super::{
    access::Access,
    capacity::{Capacity, Occupant, Question, request},
    search::{Counts, Search},
};
use crate::{model::Group, text::group_by};
use std::{cmp::Reverse, collections::HashSet, ptr::from_ref};

/// Room for one more Pod on a Node.
#[derive(Clone, Copy)]
struct Slot {
    cost: i64,
    node: usize,
}

impl<'a> Capacity<'a> {
    /// `None` if no Pods that can be evicted would do. The run `own` keeps its Pods.
    pub fn clearing(&self, groups: &[Group], own: Option<usize>) -> Option<Vec<Occupant<'a>>> {
        let is_leaving = |it: &Occupant| it.pod.terminates_at.is_some();
        let mut search =
            Search::new(self, Question { is_gone: &is_leaving, ..Question::now(groups) })?;
        let mut clearing = Clearing {
            capacity: self,
            own,
            gpus_of_runs: vec![0; self.runs.len()],
            victims: Vec::new(),
        };
        for occupant in self.occupants.iter().flatten() {
            clearing.gpus_of_runs[occupant.run?] += occupant.pod.gpus_in_use();
        }
        for group in 0..groups.len() {
            let counts = clearing.cheapest(&search, group)?;
            for (node, pods) in &counts {
                let victims = clearing.victims_for(&search, group, *node, *pods)?;
                for (free, resource) in search.free.iter_mut().zip(&search.resources) {
                    free[*node] += freed(&victims, resource);
                }
                clearing.victims.extend(victims);
            }
            search.put(group, &counts, 1);
        }
        let chosen: HashSet<_> = clearing.victims.iter().map(|it| from_ref(it.pod)).collect();
        let is_gone = &|it: &Occupant| is_leaving(it) || chosen.contains(&from_ref(it.pod));
        self.try_out(Question { is_gone, ..Question::now(groups) })
            .has_room()
            .then_some(clearing.victims)
    }
}

fn freed(victims: &[Occupant], resource: &str) -> i64 {
    victims.iter().map(|it| request(it.pod.requests, &it.pod.constraints, resource)).sum()
}

struct Clearing<'c, 'a> {
    capacity: &'c Capacity<'a>,
    own: Option<usize>,
    gpus_of_runs: Vec<i64>,
    victims: Vec<Occupant<'a>>,
}

impl<'a> Clearing<'_, 'a> {
    /// One for the Pod, and one for each GPU that stops. Any run but a service ends whole.
    fn cost(&self, Occupant { pod, run, .. }: &Occupant) -> i64 {
        1 + run
            .filter(|_| !pod.is_service())
            .map_or(pod.gpus_in_use(), |run| self.gpus_of_runs[run])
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
            it.pod.is_member() && !it.pod.slurm && it.run != self.own && !is_chosen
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
