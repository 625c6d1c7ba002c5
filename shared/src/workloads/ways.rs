//! The ways out for a run that waits, each with its cost and its victims.

use super::{
    growth::{nodes_needed, would_serve},
    waiting::{Explainer, WaitingRun},
};
use crate::{
    fit::{Capacity, Fit, Occupant, Question, Reason, Verdict},
    model::{Group, Pod, Scene, Waiting},
    text::{at_most, count, count_verb, group_by},
    time::HOUR,
};
use std::collections::BTreeSet;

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
    /// What becomes of it, in sentences.
    pub fate: String,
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
        let mut ways = vec![self.wait(&run, &fit)];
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

    fn wait(&self, run: &WaitingRun, fit: &Fit) -> Way {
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
            Reason::Quota if run.message.iter().any(|it| it.contains("> maximum capacity")) => {
                closed("It asks for more than its queue can ever have.")
            }
            Reason::Quota if fit.reason == Some(Reason::Constraint) => {
                closed("No Node of its queue's flavors could take it.")
            }
            Reason::Starting => open("It is about to start."),
            Reason::Preemption => open("Its scheduler may preempt the runs in its way by itself."),
            Reason::Unknown => open("Whether that helps is not known."),
            _ if fit.is_too_large => closed("It would lack room even if all other work ended."),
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
        let could_grow = |scene: &&Scene| !scene.pool.deleting && would_serve(scene, groups);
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
                && !would_serve(scene, &run.groups)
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
        let is_gone = &|it: &Occupant| pods.iter().any(|victim| std::ptr::eq(victim.pod, it.pod));
        let placement = capacity.fit(Question { is_gone, ..Question::now(&run.groups) }).placement;
        let is_taken =
            |node: &usize| placement.iter().any(|it| *it.node == *capacity.hosts[*node].node.name);
        let taken = Vec::from_iter(
            (0..capacity.hosts.len()).filter(is_taken).chain(pods.iter().map(|it| it.node)),
        );
        let victim = |(run, pods): (&usize, &Vec<&Occupant>)| {
            let nodes = BTreeSet::from_iter(
                pods.iter().map(|it| capacity.hosts[it.node].node.name.to_string()),
            );
            Victim {
                run: capacity.runs[*run].clone(),
                pods: pods.len(),
                nodes: nodes.into_iter().collect(),
                ends_whole: !pods[0].pod.is_service(),
                fate: fate(capacity, pods, &taken),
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
            "That frees {}. With the rest of the runs that end whole, {}, holding {}. A disruption \
             budget may forbid an eviction.",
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

/// Of one run, when these of its Pods have to leave the Nodes that are `taken`.
fn fate(capacity: &Capacity, victims: &[&Occupant], taken: &[usize]) -> String {
    let first = victims[0];
    let all =
        capacity.occupants.iter().flatten().filter(|it| it.run == first.run && it.pod.is_member());
    let rest = match all.count() - victims.len() {
        0 if first.pod.is_service() => "The service stops, since it has no other Pod.".into(),
        0 => "That is all of it.".into(),
        left if first.pod.is_service() => {
            format!("The service goes on with {}.", count(left, "Pod"))
        }
        _ => "The whole run may end.".into(),
    };
    let pods = Vec::from_iter(victims.iter().map(|it| it.pod));
    let again = match capacity.room_elsewhere(&pods, taken).verdict {
        _ if first.pod.is_bare() => "Nothing starts it again.",
        Verdict::Yes => "There is room elsewhere for new Pods.",
        Verdict::No => "New Pods would have no room elsewhere.",
        Verdict::Unknown => "Whether new Pods have room elsewhere is not known.",
    };
    format!("{rest} {again}")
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
