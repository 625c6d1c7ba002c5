//! Finds a place for every Pod of a run, or shows that there is none.
//!
//! One group has a closed form: count the room in each domain. Several are tried one after the
//! other, which nearly always settles it. Failing that, counting proves most noes, and the rest are
//! searched Pod by Pod, as far as a budget allows.

use super::{
    access::{Access, Options},
    capacity::{Capacity, Column, Question, Stock, request, resources_of},
};
use crate::{
    model::{Doubt, Group},
    text::group_by,
};
use std::{
    cell::Cell,
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
    rc::Rc,
};

const MOST_GROUPS: usize = 64;
/// Up to so many groups, every combination of them is counted.
const FEW_GROUPS: usize = 6;
/// The search goes one call deeper for each.
const MOST_PODS_SEARCHED: i64 = 100;
/// Looks at a Node's room: a few milliseconds.
const BUDGET: i64 = 400_000;

/// How many Pods of a group go on each Node.
pub type Counts = BTreeMap<usize, i64>;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// For each group.
    Placed(Vec<Counts>),
    Doubted(Doubt),
    Impossible,
}

impl Outcome {
    /// Nothing that is known stops it. A run that only fits on cordoned Nodes has lost its room.
    pub fn has_room(&self) -> bool {
        !matches!(self, Self::Impossible | Self::Doubted(Doubt::Cordon))
    }
}

type Domains<'a> = Rc<Column<Option<&'a str>>>;

pub(super) struct Search<'s, 'a> {
    pub groups: &'s [Group],
    pub options: Vec<Options>,
    pub resources: Vec<&'s str>,
    pub stocks: Vec<Rc<Stock>>,
    /// By resource and Node.
    pub free: Vec<Vec<i64>>,
    /// By group and resource.
    pub wanted: Vec<Vec<i64>>,
    /// Whether Pods have gone from each Node. A run that restarts goes back there first.
    vacated: Vec<bool>,
    /// For each group, by the label of its whole and by that of its slices.
    pub domains: Vec<[Option<Domains<'a>>; 2]>,
    /// For each group, the Nodes that had room at the start, best first.
    pub candidates: Vec<Vec<usize>>,
    placed: Vec<Counts>,
    budget: Cell<i64>,
}

impl Capacity<'_> {
    pub fn try_out(&self, question: Question) -> Outcome {
        Search::new(self, question).map_or(Outcome::Doubted(Doubt::TooManyWays), |mut it| it.run())
    }

    /// For each Node, how many Pods of the first group it has room for, shapes aside.
    pub fn room(&self, question: Question) -> Vec<i64> {
        let search = Search::new(self, Question { groups: &question.groups[..1], ..question });
        let room =
            |search: Search| (0..self.hosts.len()).map(|node| search.sure_room(0, node)).collect();
        search.map(room).unwrap_or_default()
    }
}

impl<'s, 'a> Search<'s, 'a> {
    /// `None` for too many groups.
    pub fn new(capacity: &Capacity<'a>, question: Question<'s>) -> Option<Self> {
        let groups = Some(question.groups).filter(|groups| groups.len() <= MOST_GROUPS)?;
        let resources = resources_of(groups);
        let stocks = Vec::from_iter(resources.iter().map(|resource| capacity.stock(resource)));
        let mut free = Vec::from_iter(stocks.iter().map(|stock| stock.free.clone()));
        let mut vacated = vec![false; capacity.hosts.len()];
        for gone in capacity.occupants.iter().flatten().filter(|it| question.lacks(it)) {
            vacated[gone.node] = true;
            for (free, resource) in free.iter_mut().zip(&resources) {
                let amount = request(gone.pod.requests, &gone.pod.constraints, resource);
                free[gone.node] = free[gone.node].saturating_add(amount);
            }
        }
        let wanted = |group: &Group| {
            resources.iter().map(|it| request(group.requests, &group.constraints, it)).collect()
        };
        let options = Vec::from_iter(groups.iter().map(|group| capacity.options(question, group)));
        let domains = |Options { shape, .. }: &Options| {
            let keys = [shape.within.as_ref(), shape.slices.as_ref().map(|(_, key)| key)];
            keys.map(|key| Some(capacity.label(key?)))
        };
        Some(Self {
            wanted: groups.iter().map(wanted).collect(),
            domains: options.iter().map(domains).collect(),
            candidates: Vec::new(),
            placed: vec![Counts::new(); groups.len()],
            budget: Cell::new(0),
            groups,
            options,
            resources,
            stocks,
            free,
            vacated,
        })
    }

    pub fn run(&mut self) -> Outcome {
        let doubt = self.options.iter().find_map(|options| options.doubt);
        let sure = self.among(Access::Open);
        if let Outcome::Placed(_) = sure {
            return doubt.map_or(sure, Outcome::Doubted);
        }
        let less_sure = [
            (Access::UnclearNeighbours, Doubt::Affinity),
            (Access::ToleratedCordon, Doubt::Cordon),
        ];
        for (least, doubt) in less_sure {
            let has_such = self.options.iter().any(|options| options.access.contains(&least));
            if sure == Outcome::Impossible && has_such && self.among(least) != Outcome::Impossible {
                return Outcome::Doubted(doubt);
            }
        }
        sure
    }

    /// Leaves the Nodes as it found them.
    fn among(&mut self, least: Access) -> Outcome {
        self.choose_candidates(least);
        let mut order = Vec::from_iter(0..self.groups.len());
        let is_placed = if order.len() > 1 && self.is_ruled_out() {
            Some(false)
        } else {
            self.place_all(&mut order)
        };
        let placed = self.placed.clone();
        for (group, counts) in placed.iter().enumerate() {
            self.put(group, counts, -1);
        }
        match is_placed {
            Some(true) => Outcome::Placed(placed),
            Some(false) => Outcome::Impossible,
            None => Outcome::Doubted(Doubt::TooManyWays),
        }
    }

    fn place_all(&mut self, order: &mut [usize]) -> Option<bool> {
        if order.len() <= 1 {
            self.budget.set(i64::MAX);
            return Some(self.in_turn(order));
        }
        for _ in ["as they come", "the other way round"] {
            self.budget.set(BUDGET);
            if self.in_turn(order) {
                return Some(true);
            }
            order.reverse();
        }
        order.sort_by_key(|group| self.groups[*group].pods);
        let searched = order[..order.len() - 1].iter().map(|group| self.groups[*group].pods);
        if searched.fold(0, i64::saturating_add) > MOST_PODS_SEARCHED {
            return None;
        }
        self.budget.set(BUDGET);
        let is_placed = self.pod_by_pod(order, self.groups[order[0]].pods, 0);
        (is_placed || self.budget.get() > 0).then_some(is_placed)
    }

    pub fn choose_candidates(&mut self, least: Access) {
        let with_room = |group: usize| {
            let access = self.options[group].access.iter().enumerate();
            let open = access.filter(|(_, access)| **access >= least).map(|(node, _)| node);
            Vec::from_iter(open.filter(|node| self.room(group, *node) > 0))
        };
        let mut candidates = Vec::from_iter((0..self.groups.len()).map(with_room));
        let mut suitors = vec![0; self.vacated.len()];
        candidates.iter().flatten().for_each(|node| suitors[*node] += 1);
        for nodes in &mut candidates {
            nodes.sort_by_key(|node| (suitors[*node], Reverse(self.vacated[*node])));
        }
        self.candidates = candidates;
    }

    /// How many more Pods of the group the Node's resources hold.
    pub fn room(&self, group: usize, node: usize) -> i64 {
        self.budget.set(self.budget.get().saturating_sub(1));
        let room = self.room_in(group, |resource| self.free[resource][node]);
        let mut neighbours = self.options[group].shuns.iter().zip(&self.placed);
        if room > 0 && neighbours.any(|(shuns, placed)| *shuns && placed.contains_key(&node)) {
            0
        } else {
            room
        }
    }

    pub fn sure_room(&self, group: usize, node: usize) -> i64 {
        if self.options[group].access[node] == Access::Open { self.room(group, node) } else { 0 }
    }

    /// The same, were it empty.
    pub fn most_room(&self, group: usize, node: usize) -> i64 {
        self.room_in(group, |resource| self.stocks[resource].most[node])
    }

    pub fn room_in(&self, group: usize, free: impl Fn(usize) -> i64) -> i64 {
        let mut room = if self.options[group].shuns[group] { 1 } else { i64::MAX };
        for (resource, wanted) in self.wanted[group].iter().enumerate().filter(|it| *it.1 > 0) {
            if free(resource) < *wanted {
                return 0;
            }
            room = room.min(free(resource) / wanted);
        }
        room
    }

    /// `sign` is 1, or -1 to take them off again.
    pub fn put(&mut self, group: usize, counts: &Counts, sign: i64) {
        for (node, pods) in counts {
            for (free, wanted) in self.free.iter_mut().zip(&self.wanted[group]) {
                free[*node] -= sign * pods * wanted;
            }
            let there = self.placed[group].entry(*node).or_default();
            *there += sign * pods;
            if *there == 0 {
                self.placed[group].remove(node);
            }
        }
    }

    /// The Node's domain for the whole group, and for a slice. Without a shape all are in one.
    pub fn domains_of(&self, group: usize, node: usize) -> [usize; 2] {
        self.domains[group].each_ref().map(|it| it.as_ref().map_or(0, |it| it.of_node[node]))
    }

    pub fn slice_size(&self, group: usize) -> i64 {
        self.options[group].shape.slices.as_ref().map_or(1, |(size, _)| *size)
    }

    /// The domain that the group is held to by the Pods of its set that are placed.
    pub fn chosen_domain(&self, group: usize) -> Option<usize> {
        let shape = &self.options[group].shape;
        shape.within.as_ref()?;
        let is_of_set = |other: &usize| {
            let theirs = &self.options[*other].shape;
            (&theirs.within, &theirs.set) == (&shape.within, &shape.set)
        };
        let node = (0..self.groups.len())
            .filter(is_of_set)
            .find_map(|it| self.placed[it].keys().next())?;
        Some(self.domains_of(group, *node)[0])
    }

    /// The group's candidates in each domain that it may still take, those that it has left first.
    pub fn by_domain(&self, group: usize) -> Vec<Vec<usize>> {
        let chosen = self.chosen_domain(group);
        let domain = |node: &usize| self.domains_of(group, *node)[0];
        let nodes = self.candidates[group].iter().copied();
        let nodes = nodes.filter(|node| chosen.is_none_or(|chosen| chosen == domain(node)));
        let mut all = Vec::from_iter(group_by(nodes, domain).into_values());
        all.sort_by_cached_key(|nodes| {
            Reverse(nodes.iter().filter(|it| self.vacated[**it]).count())
        });
        all
    }

    /// As many of the group's Pods as these Nodes hold in whole slices.
    pub fn fill(&self, group: usize, nodes: &[usize]) -> Counts {
        let (size, mut left) = (self.slice_size(group), self.groups[group].pods);
        let mut counts = Counts::new();
        for nodes in group_by(nodes, |node| self.domains_of(group, **node)[1]).into_values() {
            let rooms = Vec::from_iter(nodes.iter().map(|node| self.room(group, **node)));
            let room = rooms.iter().copied().fold(0, i64::saturating_add);
            let mut here = left.min(room / size * size);
            left -= here;
            for (node, room) in nodes.into_iter().zip(rooms) {
                counts.extend(Some((*node, here.min(room))).filter(|(_, pods)| *pods > 0));
                here -= here.min(room);
            }
        }
        counts
    }

    /// Each group takes the best Nodes of a domain. That is exact for the last.
    fn in_turn(&mut self, order: &[usize]) -> bool {
        let [group, rest @ ..] = order else { return true };
        for nodes in self.by_domain(*group) {
            if self.budget.get() <= 0 {
                break;
            }
            let counts = self.fill(*group, &nodes);
            if counts.values().sum::<i64>() == self.groups[*group].pods {
                self.put(*group, &counts, 1);
                if self.in_turn(rest) {
                    return true;
                }
                self.put(*group, &counts, -1);
            }
        }
        false
    }

    /// Tries every place, from the candidate `from` on, for the `left` Pods of the first group.
    fn pod_by_pod(&mut self, order: &[usize], left: i64, from: usize) -> bool {
        let [group, next, ..] = *order else { return self.in_turn(order) };
        if left == 0 {
            let slices =
                group_by(&self.placed[group], |(node, _)| self.domains_of(group, **node)[1]);
            let pods = slices.values().map(|nodes| nodes.iter().map(|it| it.1).sum::<i64>());
            let are_whole = pods.into_iter().all(|pods| pods % self.slice_size(group) == 0);
            return are_whole && self.pod_by_pod(&order[1..], self.groups[next].pods, 0);
        }
        let chosen = self.chosen_domain(group);
        let mut open =
            Vec::from_iter(self.candidates[group].iter().copied().enumerate().skip(from));
        open.retain(|(_, node)| chosen.is_none_or(|it| it == self.domains_of(group, *node)[0]));
        let mut room = open.iter().map(|(_, node)| self.room(group, *node).min(left)).sum::<i64>();
        let mut tried = HashSet::new();
        for (place, node) in open {
            if room < left || self.budget.get() <= 0 {
                break;
            }
            let here = self.room(group, node).min(left);
            room -= here;
            if here > 0 && tried.insert(self.likeness(node)) {
                let one = Counts::from([(node, 1)]);
                self.put(group, &one, 1);
                if self.pod_by_pod(order, left - 1, place) {
                    return true;
                }
                self.put(group, &one, -1);
            }
        }
        false
    }

    /// The same for two Nodes that could swap their parts in any placement.
    fn likeness(&self, node: usize) -> Vec<i64> {
        let all = Vec::from_iter(0..self.groups.len());
        let mut likeness = Vec::new();
        for group in &all {
            likeness.extend([self.room(*group, node), self.options[*group].access[node] as i64]);
            likeness.extend(self.domains_of(*group, node).map(|domain| domain as i64));
        }
        if self.joint_room(&all, node) > 1 {
            likeness.extend(self.free.iter().map(|free| free[node]));
        }
        likeness
    }

    /// At least as many Pods of these groups as the Node could hold together.
    fn joint_room(&self, groups: &[usize], node: usize) -> i64 {
        let has_room = |group: &usize| {
            self.options[*group].access[node].may_be_open() && self.room(*group, node) > 0
        };
        let groups = Vec::from_iter(groups.iter().copied().filter(has_room));
        let by_resource = (0..self.free.len()).filter_map(|resource| {
            let least = groups.iter().map(|group| self.wanted[*group][resource]).min()?;
            self.free[resource][node].checked_div(least)
        });
        let are_alone = groups.iter().all(|a| groups.iter().all(|b| self.options[*a].shuns[*b]));
        let one_by_one = groups.iter().map(|it| self.room(*it, node)).fold(0, i64::saturating_add);
        by_resource.chain(are_alone.then_some(1)).fold(one_by_one, i64::min)
    }

    /// Whether some of the groups lack room, alone or by counting them together.
    fn is_ruled_out(&self) -> bool {
        let all = Vec::from_iter(0..self.groups.len());
        let fits_alone = |group: &usize| {
            let mut domains = self.by_domain(*group).into_iter();
            domains.any(|nodes| {
                self.fill(*group, &nodes).values().sum::<i64>() == self.groups[*group].pods
            })
        };
        let chosen = |mask: usize| all.iter().copied().filter(|it| mask >> it & 1 == 1).collect();
        let sets: Vec<Vec<usize>> = match all.len() {
            ..=FEW_GROUPS => (1..1 << all.len()).map(chosen).collect(),
            _ => vec![all.clone()],
        };
        !all.iter().all(fits_alone) || sets.iter().any(|set| set.len() > 1 && self.lack_room(set))
    }

    fn lack_room(&self, groups: &[usize]) -> bool {
        let nodes: HashSet<usize> =
            groups.iter().flat_map(|it| &self.candidates[*it]).copied().collect();
        let in_all = |each: &dyn Fn(usize) -> i64| -> i128 {
            groups.iter().map(|it| i128::from(self.groups[*it].pods) * i128::from(each(*it))).sum()
        };
        let on_all = |each: &dyn Fn(usize) -> i64| -> i128 {
            nodes.iter().map(|node| i128::from(each(*node).max(0))).sum()
        };
        let lack = |resource: usize| {
            in_all(&|group| self.wanted[group][resource])
                > on_all(&|node| self.free[resource][node])
        };
        in_all(&|_| 1) > on_all(&|node| self.joint_room(groups, node))
            || (0..self.free.len()).any(lack)
    }
}
