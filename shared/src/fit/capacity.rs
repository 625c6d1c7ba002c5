//! What the Nodes offer and have free, in columns, so that many runs can be tried against them.

use crate::{
    cks,
    model::{
        CPU, Constraints, Group, Host, MEMORY, NODE_NAME, PODS, Pod, Resources, Taint, amount_in,
    },
};
use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
};

/// Nodes are known by their place in `hosts`.
pub struct Capacity<'a> {
    pub hosts: Vec<&'a Host>,
    /// For each Node, the Pods that did not come with it.
    pub occupants: Vec<Vec<Occupant<'a>>>,
    /// The names of their runs.
    pub runs: Vec<String>,
    pub(super) in_service: Vec<bool>,
    /// The scheduler uses them, and no run should count on them.
    pub(super) suspects: Vec<usize>,
    pub(super) taints: Column<&'a [Taint]>,
    /// Those that have an anti-affinity.
    pub(super) repellers: Vec<Occupant<'a>>,
    labels: RefCell<HashMap<String, Rc<Column<Option<&'a str>>>>>,
    stocks: RefCell<HashMap<String, Rc<Stock>>>,
    by_labels: OnceCell<Vec<Vec<Occupant<'a>>>>,
}

/// A Pod on a Node.
#[derive(Clone, Copy)]
pub struct Occupant<'a> {
    pub pod: &'a Pod,
    pub node: usize,
    /// Its place in `runs`. `None` for a Pod that came with its Node.
    pub run: Option<usize>,
}

/// Whether these Pods would fit, were some others gone and some Nodes too.
#[derive(Clone, Copy)]
pub struct Question<'q> {
    pub groups: &'q [Group],
    pub is_gone: &'q dyn Fn(&Occupant) -> bool,
    pub without: &'q [usize],
}

impl<'q> Question<'q> {
    /// As things are.
    pub fn now(groups: &'q [Group]) -> Self {
        Self { groups, is_gone: &|_| false, without: &[] }
    }

    pub(super) fn lacks(&self, occupant: &Occupant) -> bool {
        occupant.run.is_some() && (self.is_gone)(occupant)
    }
}

/// One value for each Node. Few differ, so a test is made once for each that does.
pub(super) struct Column<T> {
    pub values: Vec<T>,
    /// Each Node's place in `values`.
    pub of_node: Vec<usize>,
}

impl<T: Copy + Eq + std::hash::Hash> Column<T> {
    fn of(all: impl Iterator<Item = T>) -> Self {
        let (mut places, mut values) = (HashMap::new(), Vec::new());
        let place = |value| {
            *places.entry(value).or_insert_with(|| {
                values.push(value);
                values.len() - 1
            })
        };
        Self { of_node: all.map(place).collect(), values }
    }

    pub fn at(&self, node: usize) -> T {
        self.values[self.of_node[node]]
    }
}

/// One resource on each Node.
pub(super) struct Stock {
    pub free: Vec<i64>,
    /// With only the Pods that came with the Node.
    pub most: Vec<i64>,
}

/// CoreWeave's tests yield to any other Pod, so their room counts as free.
fn pods_on(host: &Host) -> impl Iterator<Item = &Pod> {
    host.pods().filter(|pod| !pod.is_verification())
}

pub(super) fn request(requests: Resources, constraints: &Constraints, resource: &str) -> i64 {
    let other = || amount_in(&constraints.other_resources, resource);
    requests.get(resource).or_else(other).unwrap_or((resource == PODS).into())
}

/// What these Pods take some of. GPUs come first, since they run out first.
pub(super) fn resources_of(groups: &[Group]) -> Vec<&str> {
    let others = groups.iter().flat_map(|group| &group.constraints.other_resources);
    let mut others = Vec::from_iter(others.map(|(name, _)| &**name));
    others.sort();
    others.dedup();
    [cks::GPU, CPU, MEMORY, PODS].into_iter().chain(others).collect()
}

impl<'a> Capacity<'a> {
    pub fn of(hosts: impl IntoIterator<Item = &'a Host>) -> Self {
        let hosts = Vec::from_iter(hosts);
        let (mut runs, mut run_places) = (Vec::new(), HashMap::new());
        let (mut occupants, mut repellers) = (vec![Vec::new(); hosts.len()], Vec::new());
        for (node, host) in hosts.iter().enumerate() {
            for pod in pods_on(host) {
                let run = (!pod.is_fixture()).then(|| {
                    *run_places.entry(pod.workload()).or_insert_with_key(|name| {
                        runs.push(name.clone());
                        runs.len() - 1
                    })
                });
                let occupant = Occupant { pod, node, run };
                occupants[node].extend(run.map(|_| occupant));
                repellers.extend((!pod.constraints.anti_affinity.is_empty()).then_some(occupant));
            }
        }
        Self {
            in_service: hosts.iter().map(|host| !host.node.is_out_of_service()).collect(),
            suspects: (0..hosts.len()).filter(|node| hosts[*node].suspicion.is_some()).collect(),
            taints: Column::of(hosts.iter().map(|host| host.node.taints.as_slice())),
            labels: RefCell::default(),
            stocks: RefCell::default(),
            by_labels: OnceCell::new(),
            hosts,
            occupants,
            runs,
            repellers,
        }
    }

    pub fn run_named(&self, name: &str) -> Option<usize> {
        self.runs.iter().position(|run| run == name)
    }

    pub(super) fn label(&self, key: &str) -> Rc<Column<Option<&'a str>>> {
        let value = |host: &&'a Host| match key {
            NODE_NAME => Some(&*host.node.name),
            key => host.node.label(key),
        };
        let read = || Column::of(self.hosts.iter().map(value)).into();
        self.labels.borrow_mut().entry(key.into()).or_insert_with(read).clone()
    }

    pub(super) fn stock(&self, resource: &str) -> Rc<Stock> {
        let left = |host: &&Host| {
            let node = &host.node;
            // Every kubelet states a limit of Pods, so only a made-up Node has none.
            let unstated = if resource == PODS { i32::MAX.into() } else { 0 };
            let offered = node
                .allocatable
                .get(resource)
                .or_else(|| amount_in(&node.other_resources, resource));
            let mut most = offered.unwrap_or(unstated);
            let mut taken = 0i64;
            for pod in pods_on(host) {
                match request(pod.requests, &pod.constraints, resource) {
                    0 => {}
                    amount if pod.is_fixture() => most = most.saturating_sub(amount),
                    amount => taken = taken.saturating_add(amount),
                }
            }
            (most.saturating_sub(taken), most)
        };
        let read = || {
            let (free, most) = self.hosts.iter().map(left).unzip();
            Stock { free, most }.into()
        };
        self.stocks.borrow_mut().entry(resource.into()).or_insert_with(read).clone()
    }

    /// All Pods, in lists of those that share their namespace and their labels.
    pub(super) fn by_labels(&self) -> &[Vec<Occupant<'a>>] {
        self.by_labels.get_or_init(|| {
            let mut alike: HashMap<_, Vec<Occupant>> = HashMap::new();
            for (node, host) in self.hosts.iter().enumerate() {
                let fixtures = pods_on(host).filter(|pod| pod.is_fixture());
                let fixtures = fixtures.map(|pod| Occupant { pod, node, run: None });
                for each in fixtures.chain(self.occupants[node].iter().copied()) {
                    alike
                        .entry((each.pod.labels.as_ptr(), &each.pod.namespace))
                        .or_default()
                        .push(each);
                }
            }
            alike.into_values().collect()
        })
    }
}
