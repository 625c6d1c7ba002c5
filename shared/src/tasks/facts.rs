//! What a task is told of its clusters in one round.

use crate::{
    cks::REBOOTS_FOR_SUPPORT,
    model::{Host, Scene},
    time::Seconds,
};
use std::collections::BTreeSet;

/// All the Nodes of a task's own cluster.
pub trait Nodes: Sync {
    fn named(&self, name: &str) -> Option<&Host>;
    fn pool_of(&self, name: &str) -> Option<Scene<'_>>;
    /// How many wait for a reboot, or are in one.
    fn rebooting(&self) -> usize;
}

/// Only what is live belongs here: a pool or a Node that is missing is taken to be gone.
pub struct Facts<'a> {
    pub now: Seconds,
    /// Nodes that other tasks work on.
    pub taken: BTreeSet<String>,
    nodes: &'a dyn Nodes,
    /// Each with its cluster, which is `None` for the task's own.
    scenes: Vec<(Option<&'a str>, Scene<'a>)>,
}

impl<'a> Facts<'a> {
    pub fn new(now: Seconds, nodes: &'a dyn Nodes) -> Self {
        Self { now, nodes, taken: BTreeSet::new(), scenes: Vec::new() }
    }

    pub fn add_pool(&mut self, cluster: Option<&'a str>, scene: Scene<'a>) {
        self.scenes.push((cluster, scene));
    }

    pub(super) fn host(&self, name: &str) -> Option<&'a Host> {
        self.nodes.named(name)
    }

    fn scenes_in(&self, cluster: Option<&str>) -> impl Iterator<Item = Scene<'a>> {
        self.scenes.iter().filter(move |(own, _)| *own == cluster).map(|(_, scene)| *scene)
    }

    /// A pool that is being deleted is as good as gone.
    pub(super) fn pool(&self, cluster: Option<&str>, uid: &str) -> Option<Scene<'a>> {
        self.scenes_in(cluster).find(|scene| scene.pool.uid == uid && !scene.pool.deleting)
    }

    /// By its key, or by a name that only one pool has.
    pub fn pool_named(&self, cluster: Option<&str>, name: &str) -> Result<Scene<'a>, String> {
        let is_meant = |scene: &Scene| scene.pool.key() == name || scene.pool.name == name;
        match self.scenes_in(cluster).filter(is_meant).collect::<Vec<_>>()[..] {
            [only] if only.pool.deleting => Err(format!("{name} is being deleted.")),
            [only] => Ok(only),
            [] => Err(format!("There is no pool {name} that you may see.")),
            _ => Err(format!("Several namespaces have a pool {name}. Give it as NAME/NAMESPACE.")),
        }
    }

    pub(super) fn pool_of(&self, node: &str) -> Option<Scene<'a>> {
        self.nodes.pool_of(node)
    }

    /// How many more reboots the cluster can take without Support.
    pub(super) fn room_for_reboots(&self) -> usize {
        (REBOOTS_FOR_SUPPORT - 1).saturating_sub(self.nodes.rebooting())
    }
}
