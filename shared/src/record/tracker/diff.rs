//! What the watches give the tracker.

use crate::{
    model::{Node, Pod},
    record::{Exposure, PoolState, Standing, reason},
    time::Seconds,
};
use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

/// A change that a watch saw. `None` is for something that is not there.
#[derive(Clone, Debug)]
pub struct Seen<T> {
    pub name: String,
    pub before: Option<T>,
    pub after: Option<T>,
}

pub type NodeDiff = Seen<Standing>;
pub type PoolDiff = Seen<PoolState>;

impl NodeDiff {
    /// It has been cordoned, or is now for another reason.
    pub(in crate::record) fn is_new_cordon(&self) -> bool {
        let (Some(before), Some(after)) = (&self.before, &self.after) else { return false };
        let [old, new] = [before, after].map(|standing| reason::of_cordon(&standing.reasons));
        after.is_cordoned && (!before.is_cordoned || (!new.is_empty() && new != old))
    }
}

#[derive(Clone, Debug)]
pub struct Diff {
    pub at: Seconds,
    /// How far into that second.
    pub micros: i64,
    /// It was found by a new list, and happened at some time before.
    pub unseen: bool,
    pub(in crate::record) subject: Subject,
}

#[derive(Clone, Debug)]
pub enum Subject {
    Node(NodeDiff, Work),
    Pool(PoolDiff, Exposure),
    Pods(PodDiff),
}

/// Of Pods that make attempts, and have a Node.
#[derive(Clone, Debug)]
pub enum PodDiff {
    One(Sighting),
    /// With the time since which the watch has been broken, if it was.
    All(Arc<[Sighting]>, Option<Seconds>),
    /// A Pod for each of Slurm's jobs on each Node, and the states of the jobs that have ended.
    Slurm(Arc<[Sighting]>, HashMap<String, String>),
}

#[derive(Clone, Debug)]
pub struct Sighting {
    pub pod: Arc<Pod>,
    pub node: Arc<Node>,
    /// The key of the Node's pool.
    pub pool: String,
    pub team: String,
    pub is_gone: bool,
}

impl Sighting {
    pub(super) fn is_leaving(&self) -> bool {
        self.is_gone || self.pod.terminates_at.is_some()
    }

    pub(super) fn is_over(&self) -> bool {
        self.is_leaving() || self.pod.outcome.is_some()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Work {
    /// The runs that are on the Node, or have only just left it.
    pub runs: Vec<String>,
    /// A Pod is on it still, for which a scale-down would wait.
    pub is_active: bool,
}

impl Diff {
    pub fn of_node(at: Seconds, seen: NodeDiff, runs: Vec<String>, is_active: bool) -> Self {
        Self {
            at,
            micros: 0,
            unseen: false,
            subject: Subject::Node(seen, Work { runs, is_active }),
        }
    }

    pub fn of_pool(at: Seconds, seen: PoolDiff, exposure: Exposure) -> Self {
        Self { at, micros: 0, unseen: false, subject: Subject::Pool(seen, exposure) }
    }

    pub fn of_pods(at: Seconds, pods: PodDiff) -> Self {
        Self { at, micros: 0, unseen: false, subject: Subject::Pods(pods) }
    }

    /// It is of a Node or a pool that was not there before.
    pub fn is_arrival(&self) -> bool {
        match &self.subject {
            Subject::Node(seen, _) => match (&seen.before, &seen.after) {
                // A new list can find another Node under the same name.
                (Some(before), Some(after)) => before.created != after.created,
                (before, _) => before.is_none(),
            },
            Subject::Pool(seen, _) => seen.before.is_none(),
            Subject::Pods(_) => false,
        }
    }
}

/// A cluster as it is, and the latest diffs that led to that.
#[derive(Clone)]
pub struct Snapshot {
    pub(in crate::record) at: Seconds,
    pub(super) nodes: BTreeMap<String, Standing>,
    pub(in crate::record) pools: BTreeMap<String, PoolState>,
    pub(super) diffs: Vec<Diff>,
}

impl Snapshot {
    pub fn new(
        at: Seconds,
        nodes: BTreeMap<String, Standing>,
        pools: BTreeMap<String, PoolState>,
        diffs: Vec<Diff>,
    ) -> Self {
        Self { at, nodes, pools, diffs }
    }

    /// Back to how it was before its diffs.
    pub(super) fn rewound(mut self) -> Self {
        fn undo<T: Clone>(all: &mut BTreeMap<String, T>, seen: &Seen<T>) {
            match &seen.before {
                Some(before) => all.insert(seen.name.clone(), before.clone()),
                None => all.remove(&seen.name),
            };
        }
        for diff in self.diffs.iter().rev() {
            match &diff.subject {
                Subject::Node(seen, _) => undo(&mut self.nodes, seen),
                Subject::Pool(seen, _) => undo(&mut self.pools, seen),
                Subject::Pods(_) => continue,
            }
            self.at = diff.at;
        }
        self
    }
}
