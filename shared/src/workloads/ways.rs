//! The ways out for a run that waits, each with its cost and its victims.

use super::waiting::{Explainer, WaitingRun};
use crate::{
    cks::{NODES_PER_RACK, label},
    fit::{Capacity, Occupant, Question, Reason, Verdict, could_use},
    model::{Group, Host, Node, Pod, Resources, Scene, Tier, Waiting},
    text::{at_most, count, count_verb, group_by},
    time::HOUR,
};
use std::{collections::BTreeSet, sync::Arc};

const MOST_NEW_NODES: i64 = 2000;
const MOST_LINES: usize = 12;

#[apply(wire!)]
#[derive(Copy)]
pub enum WayKind {
    Wait,
    Grow,
    Move,
    Clear,
}

#[apply(wire!)]
pub struct Way {
    pub kind: WayKind,
    /// If not, `detail` says why.
    pub would_help: bool,
    pub title: String,
    pub detail: String,
    /// The most that it adds to the bill, in dollars an hour. Absent if that is not known.
    pub hourly: Option<f64>,
    /// For a clearing: the work that its victims have done since they started, which is lost unless
    /// they have saved it.
    pub gpu_hours_at_stake: Option<f64>,
    /// Whose Pods end.
    pub victims: Vec<Victim>,
    /// The key of the pool that gets the Nodes, and how many.
    pub pool: Option<String>,
    pub nodes: i64,
    pub evidence: Vec<String>,
}

#[apply(wire!)]
pub struct Victim {
    pub run: String,
    pub pods: usize,
    /// Those that the Pods are on.
    pub nodes: Vec<String>,
    /// It is no service, so its other Pods may end too.
    pub ends_whole: bool,
}

#[apply(wire!)]
pub struct Ways {
    pub run: WaitingRun,
    /// Wait, grow, move and clear, in that order.
    pub ways: Vec<Way>,
}

impl Way {
    fn new(kind: WayKind, title: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            kind,
            would_help: true,
            title: title.into(),
            detail: detail.into(),
            hourly: Some(0.0),
            gpu_hours_at_stake: None,
            victims: Vec::new(),
            pool: None,
            nodes: 0,
            evidence: Vec::new(),
        }
    }

    fn closed(kind: WayKind, why: &str) -> Self {
        let title = match kind {
            WayKind::Wait => "Wait",
            WayKind::Grow => "Grow a pool",
            WayKind::Move => "Move capacity",
            WayKind::Clear => "Clear Pods",
        };
        Self { would_help: false, hourly: None, ..Self::new(kind, title, why) }
    }
}

impl<'a> Explainer<'a> {
    pub fn ways(&self, waiting: &Waiting) -> Ways {
        let run = self.one(waiting);
        let fit = self.fit(waiting);
        let others = [WayKind::Grow, WayKind::Move, WayKind::Clear];
        let mut ways = vec![self.wait(&run)];
        match (run.reason, &self.capacity) {
            (Reason::Quota, _) => {
                let why =
                    "Nodes do not lift a quota. Raise the queue's, or stop a run that uses it.";
                ways.extend(others.map(|kind| Way::closed(kind, why)));
            }
            (Reason::Constraint, _) => {
                let why = "No Node could take it. Change what its Pods ask for, or make a pool that suits them.";
                ways.extend(others.map(|kind| Way::closed(kind, why)));
            }
            (_, Some(capacity)) if fit.verdict == Verdict::No => {
                let growth = self.growth(capacity, &waiting.groups);
                let [grow, moving] = match growth {
                    Some((scene, nodes)) => {
                        [grow(scene, nodes, waiting), self.move_to(scene, nodes, waiting)]
                    }
                    None => [WayKind::Grow, WayKind::Move].map(|kind| {
                        Way::closed(kind, "More Nodes in any one pool would not give it room.")
                    }),
                };
                ways.extend([grow, moving, self.clear(capacity, waiting)]);
            }
            _ => ways.extend(others.map(|kind| Way::closed(kind, "It is not known to lack room."))),
        }
        Ways { run, ways }
    }

    fn wait(&self, run: &WaitingRun) -> Way {
        let closed = |why| Way::closed(WayKind::Wait, why);
        let open = |detail| Way::new(WayKind::Wait, "Wait", detail);
        let Some(capacity) = &self.capacity else {
            return open("Whether that helps is not known.");
        };
        let is_blocker =
            |it: &&Occupant| it.run.is_some_and(|name| run.blockers.contains(&capacity.runs[name]));
        let mut blockers = capacity.occupants.iter().flatten().filter(is_blocker).peekable();
        match run.reason {
            Reason::Constraint => closed("It would wait for ever."),
            Reason::Starting => open("It is about to start."),
            Reason::Preemption => open("Its scheduler may preempt the runs in its way by itself."),
            Reason::Unknown => open("Whether that helps is not known."),
            Reason::Quota => open("It starts when its queue has room, and its turn has come."),
            _ if blockers.peek().is_none() => {
                closed("No run is in its way, so none frees room by ending.")
            }
            _ if blockers.all(|it| it.pod.never_ends()) => {
                closed("The runs in its way do not end by themselves.")
            }
            _ => open(
                "It can start when enough of the runs in its way have ended, unless another takes the room first.",
            ),
        }
    }

    /// The pool that it needs fewest new Nodes in, among the largest that it could use.
    fn growth(&self, capacity: &Capacity<'a>, groups: &[Group]) -> Option<(&Scene<'a>, i64)> {
        let could_grow = |scene: &&Scene| {
            !scene.pool.deleting
                && groups.iter().any(|group| could_use(group, scene.pool, scene.hosts))
        };
        let mut pools = Vec::from_iter(self.pools.iter().filter(could_grow));
        pools.sort_by_key(|scene| std::cmp::Reverse(scene.hosts.len()));
        let with_nodes = |scene| Some((scene, nodes_needed(capacity, scene, groups)?));
        pools.into_iter().take(3).filter_map(with_nodes).min_by_key(|(_, nodes)| *nodes)
    }

    /// Idle Nodes of the same quota, in pools that the run cannot use.
    fn move_to(&self, receiver: &Scene, nodes: i64, run: &Waiting) -> Way {
        let is_donor = |scene: &&Scene| {
            scene.pool.uid != receiver.pool.uid
                && scene.pool.spec.shares_quota(&receiver.pool.spec)
                && !run.groups.iter().any(|group| could_use(group, scene.pool, scene.hosts))
        };
        let idle = |scene: &Scene| {
            let racks =
                group_by(scene.hosts, |host| host.node.nvlink_domain().unwrap_or(&host.node.name));
            let whole = racks.into_values().filter(|hosts| hosts.iter().all(|host| host.is_idle()));
            (scene.pool.name.clone(), whole.map(|hosts| hosts.len() as i64).sum::<i64>())
        };
        let donors =
            Vec::from_iter(self.pools.iter().filter(is_donor).map(idle).filter(|it| it.1 > 0));
        let found: i64 = donors.iter().map(|(_, idle)| idle).sum();
        let name = &receiver.pool.name;
        let way = if found >= nodes {
            let detail = "The Nodes are idle, so no work ends. They are given back before new ones come, and \
                the move's review says which runs lose their spares.";
            Way::new(WayKind::Move, format!("Move {} to {name}", count(nodes, "Node")), detail)
        } else {
            let why = format!(
                "It needs {}, and this cluster's other pools of that type have {found} idle. Another \
                 cluster of the zone may have more.",
                count(nodes, "Node")
            );
            Way::closed(WayKind::Move, &why)
        };
        let lines =
            donors.iter().map(|(pool, idle)| format!("{pool} has {}", count(*idle, "idle Node")));
        Way { pool: Some(receiver.pool.key()), nodes, evidence: at_most(MOST_LINES, lines), ..way }
    }

    fn clear(&self, capacity: &Capacity<'a>, run: &Waiting) -> Way {
        let pods = capacity.clearing(&run.groups, capacity.run_named(&run.name));
        let Some(pods) = pods.filter(|pods| !pods.is_empty()) else {
            return Way::closed(
                WayKind::Clear,
                "Evicting other runs' Pods would not give it room.",
            );
        };
        let by_run = group_by(&pods, |it| it.run.unwrap_or_default());
        let victim = |(run, pods): (&usize, &Vec<&Occupant>)| {
            let nodes = BTreeSet::from_iter(
                pods.iter().map(|it| capacity.hosts[it.node].node.name.to_string()),
            );
            Victim {
                run: capacity.runs[*run].clone(),
                pods: pods.len(),
                nodes: nodes.into_iter().collect(),
                ends_whole: !pods[0].pod.is_service(),
            }
        };
        let ends = |it: &&Occupant| {
            let of_run = it.run.and_then(|run| by_run.get(&run));
            of_run.is_some_and(|chosen| {
                !it.pod.is_service() || chosen.iter().any(|one| std::ptr::eq(one.pod, it.pod))
            })
        };
        let done = |pod: &Pod| match pod.gpus_in_use() {
            gpus if gpus == 0 || pod.is_service() => Some(0.0),
            gpus => Some((gpus * (self.now - pod.created?).max(0)) as f64 / HOUR as f64),
        };
        let ending = Vec::from_iter(capacity.occupants.iter().flatten().filter(ends));
        let nodes = BTreeSet::from_iter(pods.iter().map(|it| it.node)).len();
        let gpus: i64 = ending.iter().map(|it| it.pod.gpus_in_use()).sum();
        let detail = format!(
            "That frees {}. With the rest of the runs that end whole, {}, holding {}.",
            count(nodes, "Node"),
            count_verb(ending.len(), "Pod", "stops", "stop"),
            count(gpus, "GPU"),
        );
        Way {
            gpu_hours_at_stake: ending.iter().map(|it| done(it.pod)).sum(),
            victims: by_run.iter().map(victim).collect(),
            nodes: nodes as i64,
            ..Way::new(WayKind::Clear, format!("Clear {}", count(pods.len(), "Pod")), detail)
        }
    }
}

fn grow(scene: &Scene, nodes: i64, run: &Waiting) -> Way {
    let mut detail = "New Nodes need capacity and quota, and boot in 5 to 15 minutes.".to_owned();
    let minds_where = |group: &Group| {
        !group.constraints.shape.is_free() || !group.constraints.affinity.is_empty()
    };
    if scene.racks().is_none() && run.groups.iter().any(minds_where) {
        detail += " CKS picks where they land, which may not be where the run's shape needs them.";
    }
    let coming = scene.pool.spec.target() - scene.pool.status.current;
    if coming > 0 {
        detail += &format!(" The pool is already waiting for {}.", count(coming, "Node"));
    }
    if scene.pool.spec.autoscaling {
        detail += &format!(" Its autoscaler may go up to {}.", scene.pool.spec.max_nodes);
    }
    let title = format!("Grow {} by {}", scene.pool.name, count(nodes, "Node"));
    let hourly = scene.prices.unreserved(scene.pool).map(|price| price * nodes as f64);
    Way { hourly, pool: Some(scene.pool.key()), nodes, ..Way::new(WayKind::Grow, title, detail) }
}

/// The fewest new Nodes of the pool with which the run has room. Racks come whole.
fn nodes_needed(capacity: &Capacity, scene: &Scene, groups: &[Group]) -> Option<i64> {
    let unit = if scene.racks().is_some() { NODES_PER_RACK } else { 1 };
    let pods =
        groups.iter().map(|group| group.pods).fold(0, i64::saturating_add).min(MOST_NEW_NODES);
    // A rack may hold only one slice, however small.
    let most = if unit == 1 { pods } else { pods.min(MOST_NEW_NODES / unit) };
    let model = new_host(scene, groups)?;
    let new = Vec::from_iter((0..most * unit).map(|place| numbered(&model, place, unit)));
    let has_room = |units: i64| {
        let hosts = capacity.hosts.iter().copied().chain(&new[..(units * unit) as usize]);
        Capacity::of(hosts).try_out(Question::now(groups)).has_room()
    };
    let counts = Vec::from_iter(1..=most);
    counts.get(counts.partition_point(|units| !has_room(*units))).map(|units| units * unit)
}

/// As a new Node of the pool would be: like its best, or else as the catalog has it.
fn new_host(scene: &Scene, groups: &[Group]) -> Option<Host> {
    let best = scene.hosts.iter().filter(|host| !host.node.is_out_of_service());
    if let Some(host) = best.max_by_key(|host| (host.node.allocatable.gpus, host.is_idle())) {
        let fixtures = host.pods.iter().filter(|pod| pod.is_fixture());
        return Some(Host::new(host.node.clone(), fixtures.cloned().collect()));
    }
    let (hardware, spec) = (scene.hardware()?, &scene.pool.spec);
    let mut labels = Vec::from_iter(
        [label::TYPE, label::KUBERNETES_TYPE]
            .map(|key| (key.into(), hardware.name.as_str().into())),
    );
    labels.push((label::POOL.into(), scene.pool.name.as_str().into()));
    let others = groups.iter().flat_map(|group| &group.constraints.other_resources);
    let node = Node {
        labels,
        taints: spec.taints.clone(),
        conditions: vec![crate::model::Condition {
            kind: "Ready".into(),
            status: "True".into(),
            ..Default::default()
        }],
        allocatable: Resources {
            milli_cpus: i64::from(hardware.vcpus) * 1000,
            memory: i64::from(hardware.ram_gb) << 30,
            gpus: hardware.gpus.into(),
        },
        other_resources: others.cloned().collect(),
        ..Node::default()
    };
    Some(Host::new(node.into(), Vec::new()))
}

fn numbered(model: &Host, place: i64, unit: i64) -> Host {
    let mut host = model.clone();
    let node = Arc::make_mut(&mut host.node);
    node.name = format!("(new Node {place})").as_str().into();
    let racks = Tier::Rack.keys().into_iter().filter(|_| unit > 1);
    let rack = format!("(new rack {})", place / unit);
    let own = Vec::from_iter(
        racks.map(|key| (key, rack.as_str())).chain([(label::HOSTNAME, &*node.name)]),
    );
    node.labels.retain(|(key, _)| own.iter().all(|(own, _)| key != own));
    node.labels.extend(own.into_iter().map(|(key, value)| (key.into(), value.into())));
    node.labels.sort();
    host
}
