//! Adds to a review what its change starves, anywhere in the cluster.

use super::planner::Planner;
use crate::cluster::View;
use pooldeck_shared::{
    api::TroubleKind,
    model::{Host, Pool},
    record::{Memory, Reader},
    review::{Impact, Loss, Surroundings},
    time::DAY,
};

impl Planner<'_> {
    /// `loss` is given the whole cluster. It is read with Pooldeck's credentials, so that a run
    /// counts though the actor cannot see it.
    pub(super) async fn with_starved(
        &self,
        impact: Impact,
        loss: impl FnOnce(&View, &Impact) -> Loss,
    ) -> Impact {
        let (actor, cluster) = (self.actor, &self.actor.cluster);
        // A task was reviewed whole.
        if actor.mandate.is_some() && !self.is_review {
            return impact;
        }
        // Boxed, since every plan's future would hold its lists, and overflow a debug build's stack.
        let view = match Box::pin(cluster.whole_view()).await {
            Ok(view) => view,
            // The review has said what it cannot see, where that matters.
            Err(error) if error.trouble().kind == TroubleKind::Forbidden => return impact,
            Err(_) => return impact.with_starved_unknown(),
        };
        let loss = loss(&view, &impact);
        if loss.is_empty() {
            return impact;
        }
        // Without the record a run is as large as its Pods say.
        let (now, id) = (cluster.now(), self.engine.database.cluster_id(cluster).await);
        let shaken = self.engine.database.shaken_runs(&id, now - DAY, now - Memory::RECENT).await;
        let shaken = shaken.unwrap_or_default();
        let surroundings = Surroundings {
            hosts: view.hosts().map(|(host, _)| host).collect(),
            waiting: view
                .waiting
                .iter()
                .map(|run| (&**run, actor.visibility.waiting(run, &view)))
                .collect(),
            orphans: &view.orphans,
            knows_queues: view.sources().queues.is_live(),
            shaken: shaken.iter().map(|run| (run.name.as_str(), run.remembered())).collect(),
            may_name: &|run| actor.visibility.sees_run(run),
            now,
        };
        impact.with_starved(&loss, &surroundings)
    }

    pub(super) fn hosts_of<'v>(&self, pool: &Pool, view: &'v View) -> Vec<&'v Host> {
        let hosts = view.hosts().map(|(host, _)| host);
        hosts.filter(|host| self.actor.cluster.is_member(&host.node, pool)).collect()
    }
}
