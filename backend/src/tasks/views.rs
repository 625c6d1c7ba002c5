//! The clusters of one task, as the rules read them.

use super::Tasks;
use crate::{
    auth::{Actor, AuthError},
    cluster::{Cluster, View},
};
use pooldeck_shared::{
    api::Source,
    model::{Host, Scene, Waiting, queues::Quotas},
    tasks::{Facts, Message, Picture, Task, Times},
    time::Seconds,
};
use std::{collections::BTreeSet, sync::Arc};

pub struct Views {
    own: Sight,
    others: Vec<Sight>,
    /// A donor's cluster that this Pooldeck does not have.
    lacking: Option<String>,
    times: Arc<Times>,
    now: Seconds,
}

/// One cluster, as a user may see it, or else whole.
struct Sight {
    cluster: Arc<Cluster>,
    view: Arc<View>,
    actor: Option<Actor>,
}

impl Sight {
    fn whole(cluster: &Arc<Cluster>) -> Self {
        Self { cluster: cluster.clone(), view: cluster.view(), actor: None }
    }

    fn of(actor: &Actor) -> Self {
        Self { cluster: actor.cluster.clone(), view: actor.view(), actor: Some(actor.clone()) }
    }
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
}

impl Views {
    pub fn facts(&self) -> Facts<'_> {
        Facts {
            now: self.now,
            times: &self.times,
            own: &self.own,
            others: self.others.iter().map(|other| other as &dyn Picture).collect(),
            taken: BTreeSet::new(),
        }
    }

    fn sources(&self) -> impl Iterator<Item = (&'static str, &Source)> {
        std::iter::once(&self.own).chain(&self.others).flat_map(|sight| {
            let sources = sight.view.sources();
            [("Node Pools", &sources.pools), ("Nodes", &sources.nodes), ("Pods", &sources.pods)]
        })
    }

    pub fn are_loading(&self) -> bool {
        self.sources().any(|(_, source)| *source == Source::Loading)
    }

    /// Why nothing can be judged from them, if so.
    pub fn staleness(&self) -> Option<Message> {
        if let Some(name) = &self.lacking {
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

impl Picture for Sight {
    fn name(&self) -> &str {
        self.cluster.name()
    }

    fn host(&self, name: &str) -> Option<&Host> {
        Some(self.view.host(name)?.0)
    }

    fn hosts(&self) -> Vec<&Host> {
        self.view.hosts().map(|(host, _)| host).collect()
    }

    fn pools(&self) -> Vec<Scene<'_>> {
        self.view.pools.values().map(|pool| self.view.scene(pool)).collect()
    }

    fn pool_of(&self, node: &str) -> Option<Scene<'_>> {
        Some(self.view.scene_of(self.view.host(node)?.1?))
    }

    fn rebooting(&self) -> usize {
        let pooled = self.view.pools.values().map(|pool| &pool.hosts);
        pooled.chain(self.view.strays.values()).map(|hosts| hosts.rebooting).sum()
    }

    fn waiting(&self) -> Vec<Arc<Waiting>> {
        match &self.actor {
            Some(actor) => actor.waiting_in(&self.cluster.view()),
            None => self.view.waiting.iter().cloned().collect(),
        }
    }

    fn quotas(&self) -> Option<Quotas> {
        let may_see = self.actor.as_ref().is_none_or(|actor| actor.visibility.cluster_queues);
        let quotas = || if may_see { self.cluster.quotas() } else { Quotas::default() };
        self.cluster.view().sources().queues.is_live().then(quotas)
    }
}

impl Tasks {
    fn views(&self, own: Sight, others: Vec<Sight>) -> Views {
        Views { own, others, lacking: None, times: self.times(), now: self.clock.now() }
    }

    /// With all that Pooldeck itself sees.
    pub(super) fn whole_views(&self, own: &Arc<Cluster>, task: &Task) -> Views {
        let names = BTreeSet::from_iter(task.other_clusters());
        let others =
            names.iter().filter_map(|name| Some(Sight::whole(&self.post_of(name)?.cluster)));
        let lacking =
            names.iter().find(|name| self.post_of(name).is_none()).map(|name| (*name).into());
        Views { lacking, ..self.views(Sight::whole(own), others.collect()) }
    }

    /// As the user may see them.
    pub(super) fn views_of(&self, actors: &Actors) -> Views {
        self.views(Sight::of(&actors.own), actors.others.iter().map(Sight::of).collect())
    }

    pub(super) fn own_view(&self, actor: &Actor) -> Views {
        self.views(Sight::of(actor), Vec::new())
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
