//! Whether a run fits, in words: what it lacks, and who has that.

use super::{
    access::Access,
    capacity::{Capacity, Occupant, Question, request},
    search::{Outcome, Search},
};
use crate::{
    cks,
    model::{CPU, Doubt, Group, HIDDEN, MEMORY, PODS, Shape, Tier, gpus_in, without_kind},
    text::{count, count_verb, group_by, unique},
};
use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

const MOST_BLOCKERS: usize = 20;
/// The place of GPUs among a search's resources.
const GPUS: usize = 0;

#[apply(wire!)]
#[derive(Copy, Default, Eq)]
#[cfg_attr(feature = "openapi", schema(as = FitVerdict))]
pub enum Verdict {
    Yes,
    No,
    #[default]
    Unknown,
}

/// Why a run does not start.
#[apply(wire!)]
#[derive(Copy, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Reason {
    Quota,
    /// Too few are free.
    Capacity,
    /// Enough are free, in the wrong places.
    Shape,
    /// No Node could ever take it.
    Constraint,
    Preemption,
    Starting,
    Unknown,
}

#[apply(wire!)]
#[derive(Default)]
pub struct Fit {
    pub verdict: Verdict,
    /// For a no: `capacity`, `shape`, `constraint`, `preemption`, or `starting` if only Pods that
    /// terminate are in its way.
    pub reason: Option<Reason>,
    pub why: String,
    /// The runs that have what it lacks, those on most Nodes first. At most 20.
    pub blockers: Vec<String>,
    /// For a yes.
    pub placement: Vec<Placed>,
    /// About how many more Nodes it needs.
    #[serde(skip)]
    pub missing_nodes: i64,
    /// Those that it could use, were they in service.
    #[serde(skip)]
    pub nodes_out: i64,
    /// It would lack room even if all other work ended.
    #[serde(skip)]
    pub is_too_large: bool,
}

#[apply(wire!)]
pub struct Placed {
    /// The place of their group among the run's.
    pub group: usize,
    pub node: String,
    pub pods: i64,
}

impl Capacity<'_> {
    pub fn fit(&self, question: Question) -> Fit {
        let doubted = |doubt: Doubt| Fit {
            why: format!("There may be room for it, but {}.", doubt.in_words()),
            ..Fit::default()
        };
        let Some(mut search) = Search::new(self, question) else {
            return doubted(Doubt::TooManyWays);
        };
        let groups = match search.run() {
            Outcome::Placed(groups) => groups,
            Outcome::Doubted(doubt) => return doubted(doubt),
            Outcome::Impossible => return Shortage::new(self, question, search).explain(),
        };
        let mut placement = Vec::new();
        for (group, counts) in groups.into_iter().enumerate() {
            let name = |node: usize| self.hosts[node].node.name.to_string();
            placement.extend(counts.into_iter().map(|(node, pods)| Placed {
                group,
                node: name(node),
                pods,
            }));
        }
        let nodes = BTreeSet::from_iter(placement.iter().map(|placed| &placed.node)).len();
        let why = format!("There is room for it now, on {}.", count(nodes, "Node"));
        Fit { verdict: Verdict::Yes, why, placement, ..Fit::default() }
    }

    /// Whether it would have room if it preempted every Pod that it may.
    pub fn has_room_by_preempting(&self, question: Question) -> bool {
        let priority = priority_of(question.groups);
        let is_lower = |it: &Occupant| it.pod.constraints.priority < priority;
        self.has_room_without(question, &is_lower)
    }

    /// `false` too if there is no such Pod.
    fn has_room_without(&self, question: Question, goes: &dyn Fn(&Occupant) -> bool) -> bool {
        let is_gone = &|it: &Occupant| question.lacks(it) || goes(it);
        self.occupants.iter().flatten().any(|it| goes(it) && !question.lacks(it))
            && self.try_out(Question { is_gone, ..question }).has_room()
    }
}

/// Pods of a lower one make way for all of the run's.
fn priority_of(groups: &[Group]) -> i32 {
    let of = |group: &Group| {
        if group.constraints.never_preempts { i32::MIN } else { group.constraints.priority }
    };
    groups.iter().map(of).min().unwrap_or(i32::MIN)
}

/// A run that does not fit.
struct Shortage<'s, 'a> {
    capacity: &'s Capacity<'a>,
    question: Question<'s>,
    search: Search<'s, 'a>,
    /// The first that lacks room even alone, else the first of all.
    group: usize,
    /// How many of its Pods there is room for, in its shape.
    held: i64,
}

impl<'s, 'a> Shortage<'s, 'a> {
    fn new(capacity: &'s Capacity<'a>, question: Question<'s>, mut search: Search<'s, 'a>) -> Self {
        search.choose_candidates(Access::Open);
        let held = |group: usize| {
            let domains = search.by_domain(group).into_iter();
            domains.map(|nodes| search.fill(group, &nodes).values().sum()).max().unwrap_or(0)
        };
        let all = Vec::from_iter((0..question.groups.len()).map(|group| (group, held(group))));
        let is_homeless = |it: &&(usize, i64)| best_access(&search, it.0) < Access::OutOfService;
        let is_short = |it: &&(usize, i64)| it.1 < question.groups[it.0].pods;
        let (group, held) =
            *all.iter().find(is_homeless).or(all.iter().find(is_short)).unwrap_or(&all[0]);
        Self { capacity, question, search, group, held }
    }

    fn pods(&self) -> &'s Group {
        &self.question.groups[self.group]
    }

    fn shape(&self) -> &Shape {
        &self.search.options[self.group].shape
    }

    fn nodes_with(&self, access: Access) -> impl Iterator<Item = usize> + Clone {
        let all = self.search.options[self.group].access.iter().enumerate();
        all.filter(move |(_, own)| **own == access).map(|(node, _)| node)
    }

    fn explain(&self) -> Fit {
        let no =
            |reason, why| Fit { verdict: Verdict::No, reason: Some(reason), why, ..Fit::default() };
        if let Some(why) = self.constraint() {
            return no(Reason::Constraint, why);
        }
        let (capacity, question) = (self.capacity, self.question);
        let could_serve =
            self.nodes_with(Access::Open).chain(self.nodes_with(Access::OutOfService));
        let per_node =
            could_serve.take(50).map(|node| self.search.most_room(self.group, node)).max();
        let per_node = per_node.unwrap_or(1).max(1);
        let mut blockers = self.blockers();
        let lacking = self.lacking(per_node);
        let priority = priority_of(question.groups);
        let is_terminating = |it: &Occupant| it.pod.terminates_at.is_some();
        let (reason, mut why) = if capacity.has_room_without(question, &is_terminating) {
            blockers.retain(is_terminating);
            (Reason::Starting, "It has room once Pods that are terminating have gone.".into())
        } else if capacity.has_room_by_preempting(question) {
            blockers.retain(|it| it.pod.constraints.priority < priority);
            (
                Reason::Preemption,
                format!("It fits only by preempting Pods of a lower priority. {lacking}"),
            )
        } else if let Some(scattered) = self.scattered(&mut blockers) {
            (Reason::Shape, format!("{scattered} {lacking}"))
        } else {
            (Reason::Capacity, lacking)
        };
        let most = self.most();
        let is_too_large = most < self.pods().pods;
        if is_too_large && most > self.held {
            why += &format!(" Even without other work, only {most} of its Pods would have room.");
        }
        why.extend(self.near_misses().into_iter().map(|sentence| format!(" {sentence}")));
        if let Shape { within: Some(key), is_assumed: true, .. } = self.shape()
            && reason == Reason::Shape
        {
            let tier = Tier::word_for(key);
            why += &format!(
                " It has run in one {tier} so far. Its Pods do not ask for that, so the scheduler may \
                 start it across {tier}s all the same."
            );
        }
        Fit {
            blockers: self.runs_of(&blockers).into_iter().take(MOST_BLOCKERS).cloned().collect(),
            missing_nodes: ((self.pods().pods - self.held).max(1) - 1) / per_node + 1,
            nodes_out: self.nodes_with(Access::OutOfService).count() as i64,
            is_too_large,
            ..no(reason, why)
        }
    }

    /// How many of its Pods there would be room for, were every Node empty and in service.
    fn most(&self) -> i64 {
        let (search, group) = (&self.search, self.group);
        let mut slices = HashMap::<[usize; 2], i64>::new();
        for (node, access) in search.options[group].access.iter().enumerate() {
            if *access >= Access::OutOfService {
                let room = slices.entry(search.domains_of(group, node)).or_default();
                *room = room.saturating_add(search.most_room(group, node));
            }
        }
        let size = search.slice_size(group);
        let domains = group_by(slices, |([domain, _], _)| *domain).into_values();
        let room = |slices: Vec<(_, i64)>| {
            slices.iter().map(|(_, room)| room / size * size).fold(0, i64::saturating_add)
        };
        domains.map(room).max().unwrap_or(0)
    }

    /// Why no Node could ever take it.
    fn constraint(&self) -> Option<String> {
        let access = best_access(&self.search, self.group);
        let first = self.nodes_with(access).next();
        Some(match access {
            Access::OtherLabels => {
                let keys = self.pods().constraints.nodes.0.iter().flatten().map(|it| &*it.key);
                let keys = unique(keys.filter(|_| self.pods().namespace != HIDDEN)).join(", ");
                let keys = if keys.is_empty() { keys } else { format!(" ({keys})") };
                format!("No Node has the labels that its Pods select{keys}.")
            }
            Access::NoDomain => {
                format!("None of the Nodes that it selects is in a {}.", self.tier())
            }
            Access::Tainted => format!("The Nodes that it selects have {}.", self.taint_of(first?)),
            Access::TooSmall => format!(
                "No Node that it could use has enough {} for one of its Pods.",
                // Of the Nodes that come closest.
                self.lack_of(self.nodes_with(access).max_by_key(|node| self.first_lack(*node))?)
            ),
            _ => return None,
        })
    }

    fn tier(&self) -> &'static str {
        let Shape { within, slices, .. } = self.shape();
        Tier::word_for(
            slices.as_ref().map(|(_, key)| key).or(within.as_ref()).map_or("", |key| key),
        )
    }

    fn taint_of(&self, node: usize) -> String {
        let mut taints = self.capacity.hosts[node].node.taints.iter();
        let taint = taints.find(|taint| !self.pods().constraints.tolerates(taint));
        format!("the taint {}, which it does not tolerate", taint.cloned().unwrap_or_default())
    }

    /// The first resource of which the Node offers too little.
    fn first_lack(&self, node: usize) -> Option<usize> {
        let Search { resources, stocks, wanted, .. } = &self.search;
        (0..resources.len()).find(|it| wanted[self.group][*it] > stocks[*it].most[node].max(0))
    }

    fn lack_of(&self, node: usize) -> &str {
        match self.first_lack(node).map(|it| self.search.resources[it]) {
            Some(cks::GPU) => "GPUs",
            Some(CPU) => "CPUs",
            Some(MEMORY) => "memory",
            Some(other) if other != PODS && self.pods().namespace != HIDDEN => other,
            _ => "room",
        }
    }

    /// What it needs, beside what there is.
    fn lacking(&self, per_node: i64) -> String {
        let (needed, held, tier) = (self.pods().pods, self.held, self.tier());
        if held >= needed {
            return "There is room for each kind of its Pods, but not for all together.".into();
        }
        let pods = match (per_node, self.question.groups.len()) {
            (1, 1) => count(needed, "Node"),
            (1, _) if self.pods().requests.gpus > 0 => count(needed, "GPU Node"),
            _ => format!("room for {}", count(needed, "Pod")),
        };
        let free = match (per_node, held) {
            (1, 0) => "none is free".into(),
            (1, 1) => "1 is free".into(),
            (1, _) => format!("{held} are free"),
            _ => format!("there is room for {held}"),
        };
        match self.shape() {
            Shape { slices: Some((size, _)), within, .. } => {
                let whole = within.as_ref().map(|key| format!(" of one {}", Tier::word_for(key)));
                format!(
                    "It needs {} of {size}, each in one {tier}{}, and there is room for {}.",
                    count(needed / size, "slice"),
                    whole.unwrap_or_default(),
                    held / size
                )
            }
            Shape { within: Some(_), .. } => {
                format!("It needs {pods} in one {tier}, and in the best {tier} {free}.")
            }
            Shape { .. } => format!("It needs {pods} and {free}."),
        }
    }

    /// Why the GPUs that are free do not help, if they are enough. Where only Pods without GPUs are
    /// in its way, those become the blockers.
    fn scattered(&self, blockers: &mut Vec<Occupant>) -> Option<String> {
        let Search { free, wanted, .. } = &self.search;
        let open = self.nodes_with(Access::Open);
        let free_gpus: i64 = open.clone().map(|node| free[GPUS][node].max(0)).sum();
        let needed = gpus_in(self.question.groups);
        let has_the_gpus = needed > 0 && free_gpus >= needed && !blockers.is_empty();
        if !has_the_gpus && !self.fits_in_any_shape() {
            return None;
        }
        let enough = match needed > 0 && free_gpus >= needed {
            true => format!("{} free", count_verb(free_gpus, "GPU", "is", "are")),
            false => "There is room".into(),
        };
        let sits = |it: &Occupant| {
            needed > 0
                && free[GPUS][it.node] >= wanted[self.group][GPUS]
                && it.pod.requests.gpus == 0
        };
        if !(blockers.iter().any(sits) && self.capacity.has_room_without(self.question, &sits)) {
            return Some(format!("{enough}, but not in the right places."));
        }
        blockers.retain(sits);
        let who = match self.runs_of(blockers)[..] {
            [only] => format!("{} sits", without_kind(only)),
            ref several => format!("{} without GPUs sit", count(several.len(), "run")),
        };
        let domains = |nodes: &mut dyn Iterator<Item = usize>| match self.shape().is_free() {
            true => BTreeSet::from_iter(nodes).len(),
            false => {
                BTreeSet::from_iter(nodes.map(|node| self.search.domains_of(self.group, node)))
                    .len()
            }
        };
        let (taken, all) =
            (domains(&mut blockers.iter().map(|it| it.node)), domains(&mut open.clone()));
        Some(match self.shape().is_free() {
            true => format!("{enough}, but {who} on {} that it needs whole.", count(taken, "Node")),
            false => format!("{enough}, but {who} in {taken} of {}.", count(all, self.tier())),
        })
    }

    fn fits_in_any_shape(&self) -> bool {
        let shapeless = |group: &Group| {
            let mut group = group.clone();
            let constraints = Arc::make_mut(&mut group.constraints);
            (constraints.shape, constraints.affinity) = Default::default();
            group
        };
        let groups = &Vec::from_iter(self.question.groups.iter().map(shapeless));
        groups != self.question.groups
            && self.capacity.try_out(Question { groups, ..self.question }).has_room()
    }

    /// The Pods that hold what it lacks on each Node. Where that is GPUs, only their holders count.
    fn blockers(&self) -> Vec<Occupant<'a>> {
        let Search { resources, free, wanted, .. } = &self.search;
        let wanted = &wanted[self.group];
        let mut blockers = Vec::new();
        for node in
            self.nodes_with(Access::Open).filter(|it| !self.capacity.occupants[*it].is_empty())
        {
            let most = self.search.most_room(self.group, node);
            let is_short =
                |it: &usize| wanted[*it] > 0 && free[*it][node] < most.saturating_mul(wanted[*it]);
            let Some(short) = (0..resources.len()).find(is_short) else { continue };
            let holds = |it: &&Occupant| {
                request(it.pod.requests, &it.pod.constraints, resources[short]) > 0
                    && !self.question.lacks(it)
            };
            blockers.extend(self.capacity.occupants[node].iter().filter(holds));
        }
        blockers
    }

    /// Those with most of these Pods first.
    fn runs_of(&self, pods: &[Occupant]) -> Vec<&'s String> {
        let mut counts = vec![0; self.capacity.runs.len()];
        pods.iter().filter_map(|it| it.run).for_each(|run| counts[run] += 1);
        let mut runs = Vec::from_iter(self.capacity.runs.iter().zip(counts).filter(|it| it.1 > 0));
        runs.sort_by_key(|(_, pods)| Reverse(*pods));
        runs.into_iter().map(|(name, _)| name).collect()
    }

    /// Why the Nodes that look as if they could help do not.
    fn near_misses(&self) -> Vec<String> {
        let hosts = &self.capacity.hosts;
        let is_spare = |node: &usize| {
            let is_unused = self.capacity.occupants[*node]
                .iter()
                .all(|it| !it.pod.is_work() || self.question.lacks(it));
            // Nobody expects a CPU Node to help a run that needs GPUs.
            let node = &hosts[*node].node;
            is_unused
                && !(self.pods().requests.gpus > 0
                    && node.taints.iter().any(|it| it.key == cks::OWN_TAINTS[0]))
        };
        let spares = |access| self.nodes_with(access).filter(is_spare);
        let free = |nodes: usize, one, many| count_verb(nodes, "free Node", one, many);
        let mut sentences = Vec::new();
        let by_taint =
            group_by(spares(Access::Tainted), |node| self.capacity.taints.of_node[*node]);
        for nodes in by_taint.into_values().take(2) {
            sentences.push(format!(
                "{} {}.",
                free(nodes.len(), "has", "have"),
                self.taint_of(nodes[0])
            ));
        }
        for (lack, nodes) in group_by(spares(Access::TooSmall), |node| self.lack_of(*node)) {
            sentences.push(format!("{} not offer enough {lack}.", free(nodes.len(), "does", "do")));
        }
        let others = [
            (spares(Access::NoDomain).count(), "free Node", format!("in no {}", self.tier())),
            (
                self.nodes_with(Access::WrongNeighbours).count(),
                "Node",
                "ruled out by Pod affinity".into(),
            ),
            (self.nodes_with(Access::OutOfService).count(), "Node", "out of service".into()),
        ];
        for (nodes, noun, state) in others.into_iter().filter(|it| it.0 > 0) {
            sentences.push(format!("{} {state}.", count_verb(nodes, noun, "is", "are")));
        }
        sentences
    }
}

fn best_access(search: &Search, group: usize) -> Access {
    search.options[group].access.iter().copied().max().unwrap_or(Access::OtherLabels)
}
