//! The clusters of one task, as the rules read them.

use super::Tasks;
use crate::{
    auth::{Actor, AuthError},
    cluster::{Cluster, View},
};
use pooldeck_shared::{
    api::Source,
    model::{Host, Scene},
    tasks::{Facts, Message, Nodes, Task},
    time::Seconds,
};
use std::{collections::BTreeSet, sync::Arc};

pub struct Views {
    own: Arc<View>,
    /// By name. `None` for a cluster that this Pooldeck does not have.
    others: Vec<(String, Option<Arc<View>>)>,
}

/// One user in each cluster of a task.
pub struct Actors {
    pub own: Actor,
    others: Vec<Actor>,
}

impl Actors {
    /// `None` is the task's own cluster.
    pub fn at(&self, cluster: Option<&str>) -> &Actor {
        self.others.iter().find(|it| Some(it.cluster.name()) == cluster).unwrap_or(&self.own)
    }

    /// As the user may see them.
    pub fn views(&self) -> Views {
        let other = |actor: &Actor| (actor.cluster.name().into(), Some(actor.view()));
        Views { own: self.own.view(), others: self.others.iter().map(other).collect() }
    }
}

impl Views {
    pub fn of(own: Arc<View>) -> Self {
        Self { own, others: Vec::new() }
    }

    pub fn facts(&self, now: Seconds) -> Facts<'_> {
        let mut facts = Facts::new(now, &*self.own);
        for (cluster, view) in self.all() {
            view.pools.values().for_each(|pool| facts.add_pool(cluster, view.scene(pool)));
        }
        facts
    }

    pub fn view_of(&self, cluster: Option<&str>) -> Option<&View> {
        self.all().find(|(name, _)| *name == cluster).map(|(_, view)| view)
    }

    fn all(&self) -> impl Iterator<Item = (Option<&str>, &View)> {
        let others =
            self.others.iter().filter_map(|(name, view)| Some((Some(&**name), view.as_deref()?)));
        std::iter::once((None, &*self.own)).chain(others)
    }

    fn sources(&self) -> impl Iterator<Item = (&'static str, &Source)> {
        self.all().flat_map(|(_, view)| {
            let sources = view.sources();
            [("Node Pools", &sources.pools), ("Nodes", &sources.nodes), ("Pods", &sources.pods)]
        })
    }

    pub fn are_loading(&self) -> bool {
        self.sources().any(|(_, source)| *source == Source::Loading)
    }

    /// Why nothing can be judged from them, if so.
    pub fn staleness(&self) -> Option<Message> {
        if let Some((name, _)) = self.others.iter().find(|(_, view)| view.is_none()) {
            return Some(Message::new("This Pooldeck no longer has a donor's cluster.").with(name));
        }
        let (what, source) = self.sources().find(|(_, source)| !source.is_live())?;
        let said = Message::new(format!("The {what} cannot be seen as they are now."));
        Some(match source {
            Source::Stale { trouble, .. } | Source::Missing { trouble } => {
                said.with(&trouble.detail)
            }
            _ => said,
        })
    }
}

impl Nodes for View {
    fn named(&self, name: &str) -> Option<&Host> {
        Some(self.host(name)?.0)
    }

    fn pool_of(&self, name: &str) -> Option<Scene<'_>> {
        Some(self.scene_of(self.host(name)?.1?))
    }

    fn rebooting(&self) -> usize {
        let pooled = self.pools.values().map(|pool| &pool.hosts);
        pooled.chain(self.strays.values()).map(|hosts| hosts.rebooting).sum()
    }
}

impl Tasks {
    /// With all that Pooldeck itself sees.
    pub(super) fn whole_views(&self, own: &Cluster, task: &Task) -> Views {
        let other = |name: &str| (name.into(), self.post_of(name).map(|post| post.cluster.view()));
        let others = BTreeSet::from_iter(task.other_clusters()).into_iter().map(other).collect();
        Views { own: own.view(), others }
    }

    pub(super) async fn actors(&self, own: &Actor, others: Vec<&str>) -> Result<Actors, AuthError> {
        let mut actors = Actors { own: own.clone(), others: Vec::new() };
        for cluster in BTreeSet::from_iter(others) {
            let mut actor = self.access.admit(own.identity.clone(), cluster).await?;
            actor.mandate = own.mandate.clone();
            actors.others.push(actor);
        }
        Ok(actors)
    }
}
