//! All Nodes and Pods, for a review that looks beyond its pool.

use super::{
    Cluster, View,
    objects::{Bare, KueueObject, Object, RawNode, RawPod, RawWorkload},
    store::{Change, Feed, Store},
};
use crate::k8s::{CallError, Collection};
use std::{
    sync::Arc,
    time::{Duration, Instant},
};

/// A plan reviews many pools, one after the other.
const READ_LASTS: Duration = Duration::from_secs(10);

impl Cluster {
    /// The watches' view while they are live. Otherwise one that is read now, and has no pools.
    pub async fn whole_view(&self) -> Result<Arc<View>, CallError> {
        let view = self.view();
        let sources = view.sources();
        if sources.nodes.is_live() && sources.pods.is_live() && !sources.queues.is_pending() {
            return Ok(view);
        }
        if let Some((read_at, view)) = &*self.last_read.lock()
            && read_at.elapsed() < READ_LASTS
        {
            return Ok(view.clone());
        }
        let mut store = Store::new(&self.clock);
        let (nodes, pods, namespaces) = tokio::join!(
            self.read_all::<RawNode>(Collection::nodes()),
            self.read_all::<RawPod>(Collection::unfinished_pods()),
            self.read_all::<Bare>(Collection::namespaces()),
        );
        store.namespaces(Change::All(namespaces.unwrap_or_default()));
        store.nodes(Change::All(nodes?));
        store.pods(Change::All(pods?));
        let trouble = self.read_kueue(&mut store).await.err().map(|error| error.trouble());
        store.report(Feed::Workloads, trouble);
        let view =
            Arc::new(View::empty(view.context.clone()).next(store.take_changes(), self.now()));
        // A server would keep a second copy of its fleet.
        *self.last_read.lock() = (!self.is_watched).then(|| (Instant::now(), view.clone()));
        Ok(view)
    }

    pub(super) async fn read_all<T: Object>(
        &self,
        all: Collection,
    ) -> Result<Vec<T::Slim>, CallError> {
        let slim = |object: T| object.slim_with_team(&self.team_label);
        let listed = match T::PROTOBUF {
            Some(transcode) => self.connection.list_in_protobuf(&all, transcode, true, slim).await,
            None => self.connection.list(&all, None, slim).await,
        };
        Ok(listed?.items)
    }

    /// Without the queues and flavors, a Workload is only taken to suit more Nodes.
    pub(super) async fn read_kueue(&self, store: &mut Store) -> Result<(), CallError> {
        let Some(version) = self.kueue_version().await? else { return Ok(()) };
        let all = |plural| Collection::new(&version, plural, None);
        store.workloads(Change::All(self.read_all::<RawWorkload>(all("workloads")).await?));
        let some = async |plural| {
            Change::All(self.read_all::<KueueObject>(all(plural)).await.unwrap_or_default())
        };
        store.local_queues(some("localqueues").await);
        store.cluster_queues(some("clusterqueues").await);
        store.flavors(some("resourceflavors").await);
        Ok(())
    }
}
