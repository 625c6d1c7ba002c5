//! What a task is told of its clusters in one round.

use super::calendar::Times;
use crate::{
    cks::REBOOTS_FOR_SUPPORT,
    model::{Host, Node, Resources, Scene, Waiting, queues::Quotas},
    time::Seconds,
};
use std::{collections::BTreeSet, sync::Arc};

/// One cluster, as someone sees it.
pub trait Picture: Sync {
    fn name(&self) -> &str;
    fn host(&self, name: &str) -> Option<&Host>;
    fn hosts(&self) -> Vec<&Host>;
    fn pools(&self) -> Vec<Scene<'_>>;
    fn pool_of(&self, node: &str) -> Option<Scene<'_>>;
    /// How many Nodes wait for a reboot, or are in one.
    fn rebooting(&self) -> usize;
    fn waiting(&self) -> Vec<Arc<Waiting>>;
    /// `None` while Kueue is there and cannot be read.
    fn quotas(&self) -> Option<Quotas>;
}

/// Only what is live belongs here: a pool or a Node that is missing is taken to be gone.
/// A cluster is given by its name, and the task's own as `None`.
pub struct Facts<'a> {
    pub now: Seconds,
    pub times: &'a Times,
    pub own: &'a dyn Picture,
    pub others: Vec<&'a dyn Picture>,
    /// Nodes that other tasks work on.
    pub taken: BTreeSet<String>,
}

impl<'a> Facts<'a> {
    pub(super) fn at(&self, cluster: Option<&str>) -> Option<&'a dyn Picture> {
        let Some(name) = cluster else { return Some(self.own) };
        self.others.iter().copied().find(|other| other.name() == name)
    }

    fn pools_in(&self, cluster: Option<&str>) -> impl Iterator<Item = Scene<'a>> + use<'a> {
        self.at(cluster).into_iter().flat_map(Picture::pools)
    }

    /// A pool that is being deleted is as good as gone.
    pub(super) fn pool(&self, cluster: Option<&str>, uid: &str) -> Option<Scene<'a>> {
        self.pools_in(cluster).find(|scene| scene.pool.uid == uid && !scene.pool.deleting)
    }

    /// By its key, or by a name that only one pool has.
    pub fn pool_named(&self, cluster: Option<&str>, name: &str) -> Result<Scene<'a>, String> {
        let is_meant = |scene: &Scene| scene.pool.key() == name || scene.pool.name == name;
        match self.pools_in(cluster).filter(is_meant).collect::<Vec<_>>()[..] {
            [only] if only.pool.deleting => Err(format!("{name} is being deleted.")),
            [only] => Ok(only),
            [] => Err(format!("There is no pool {name} that you may see.")),
            _ => Err(format!("Several namespaces have a pool {name}. Give it as NAME/NAMESPACE.")),
        }
    }

    /// Whether it offers fewer GPUs than it has. One that has yet to report offers none.
    pub(super) fn lacks_gpus(&self, node: &Node) -> bool {
        let installed = self.own.pool_of(&node.name).and_then(|scene| scene.gpus_per_node());
        let installed = installed.unwrap_or(0);
        let is_silent = installed > 0 && node.allocatable == Resources::default();
        is_silent || node.missing_gpus(installed) > 0
    }

    /// How many more reboots the cluster can take without Support.
    pub(super) fn room_for_reboots(&self) -> usize {
        (REBOOTS_FOR_SUPPORT - 1).saturating_sub(self.own.rebooting())
    }
}
