//! A view for a command, which asks once, and so reads only what its question needs.

use super::{
    Cluster, View,
    fresh::{LISTS_AT_ONCE, MOST_LISTS_OF_PODS},
    objects::{Bare, Object, RawDaemonSet, RawKubeEvent, RawNode, RawPod, StoredPool},
    store::{Change, Feed, Store, pool_of},
};
use crate::k8s::{ANY_VERSION, CallError, Collection};
use futures::{StreamExt, TryStreamExt};
use pooldeck_shared::{
    cks::{self, label},
    model::{Node, Pod},
};
use serde_json::Value;

type Listed<T> = Result<Vec<T>, CallError>;

#[derive(Clone, Copy)]
pub enum Extent<'a> {
    /// For a review, which reads the rest for itself, and must not take some Nodes for all.
    Pools,
    /// The pool or the Node of this name, with all that its pool is judged by. What the view says
    /// of any other pool is wrong.
    Around(&'a str),
    Everything,
}

impl Cluster {
    /// Only for a cluster that is not watched. A kind that cannot be read is a missing source.
    pub async fn read_once(&self, extent: Extent<'_>) {
        let mut store = Store::new(&self.clock);
        match extent {
            Extent::Pools => {
                let pools;
                (store.home, pools) = self.read_pools().await;
                take(&mut store, Feed::Pools, pools, Store::pools);
            }
            Extent::Around(name) => self.fill(&mut store, Some(name)).await,
            Extent::Everything => self.fill(&mut store, None).await,
        }
        store.dirty.everything = true;
        let view = View::empty(self.view().context.clone()).next(store.take_changes(), self.now());
        *self.store.lock() = store;
        self.views.send_replace(view.into());
    }

    async fn fill(&self, store: &mut Store, around: Option<&str>) {
        let machines = async {
            match around {
                Some(name) => self.machines_around(name).await,
                None => tokio::join!(
                    self.read_all::<RawNode>(Collection::nodes()),
                    self.read_all::<RawPod>(Collection::unfinished_pods())
                ),
            }
        };
        let ((home, pools), (nodes, pods), namespaces, of_pools, of_nodes, substrate) = tokio::join!(
            self.read_pools(),
            machines,
            self.read_all::<Bare>(Collection::namespaces()),
            self.read_all::<RawKubeEvent>(Collection::events_of(cks::KIND)),
            self.read_all::<RawKubeEvent>(Collection::events_of("Node")),
            self.read_all::<RawDaemonSet>(super::substrate()),
        );
        store.home = home;
        take(store, Feed::Namespaces, namespaces, Store::namespaces);
        take(store, Feed::Pools, pools, Store::pools);
        take(store, Feed::Nodes, nodes, Store::nodes);
        take(store, Feed::Pods, pods, Store::pods);
        take(store, Feed::PoolEvents, of_pools, Store::pool_events);
        take(store, Feed::NodeEvents, of_nodes, Store::node_events);
        take(store, Feed::Substrate, substrate, Store::substrate);
        let trouble = self.read_kueue(store).await.err().map(|error| error.trouble());
        store.report(Feed::Workloads, trouble);
    }

    /// With the context's namespace, where pools have one. A tenant may see only its pools.
    async fn read_pools(&self) -> (Option<String>, Listed<StoredPool>) {
        let home = match self.is_namespaced().await {
            Ok(is_namespaced) => self.connection.namespace().ok().filter(|_| is_namespaced),
            Err(error) => return (None, Err(error)),
        };
        let list = async |namespace| {
            Ok(self.connection.list(&Collection::pools(namespace), None, Value::slim).await?.items)
        };
        let pools: Listed<_> = match list(None).await {
            Err(error) if CallError::code(&error) == Some(403) && home.is_some() => {
                list(home.as_deref()).await
            }
            listed => listed,
        };
        (home, pools)
    }

    async fn machines_around(&self, name: &str) -> (Listed<Node>, Listed<Pod>) {
        let nodes = match self.nodes_around(name).await {
            Ok(nodes) => nodes,
            Err(error) => {
                return (Err(error), self.read_all::<RawPod>(Collection::unfinished_pods()).await);
            }
        };
        let pods = self.pods_around(&nodes).await;
        // Whether a link's fault is one of many depends on the whole fabric.
        match nodes.iter().any(Node::has_link_fault) {
            true => (self.read_all::<RawNode>(Collection::nodes()).await, pods),
            false => (Ok(nodes), pods),
        }
    }

    async fn nodes_around(&self, name: &str) -> Listed<Node> {
        // No pool and no Node has any other name, and a selector would misread one.
        let is_plain = |each: char| each.is_ascii_alphanumeric() || ".-".contains(each);
        if !name.chars().all(is_plain)
            || !name.ends_with(char::is_alphanumeric)
            || name.starts_with(['.', '-'])
        {
            return Ok(Vec::new());
        }
        let of_pool = |pool: &str| {
            self.read_selected::<RawNode>(
                Collection::nodes().with_labels(&format!("{}={pool}", label::POOL)),
            )
        };
        let named = self.read_all::<RawNode>(Collection::nodes().named(name)).await?;
        match named.first().map(pool_of) {
            Some("") => Ok(named),
            Some(pool) => of_pool(pool).await,
            None if name.len() > LONGEST_LABEL => Ok(Vec::new()),
            None => of_pool(name).await,
        }
    }

    /// Those on these Nodes, and those that wait for one.
    async fn pods_around(&self, nodes: &[Node]) -> Listed<Pod> {
        let all = Collection::unfinished_pods;
        if nodes.len() > MOST_LISTS_OF_PODS {
            return self.read_all::<RawPod>(all()).await;
        }
        let names = nodes.iter().map(|node| &*node.name).chain([""]);
        let collections =
            Vec::from_iter(names.map(|name| all().with_fields(&format!("spec.nodeName={name}"))));
        let lists = futures::stream::iter(collections).map(|on| self.read_selected::<RawPod>(on));
        lists.buffered(LISTS_AT_ONCE).try_concat().await
    }

    /// From the API server's cache. With an etcd older than 3.4.31, a current list reads every
    /// object of its kind, however few its selector matches.
    async fn read_selected<T: Object>(&self, selected: Collection) -> Listed<T::Slim> {
        let slim = |object: T| object.slim_with_team(&self.team_label);
        self.connection.list_cached(&selected, ANY_VERSION, slim).await
    }
}

const LONGEST_LABEL: usize = 63;

fn take<T>(
    store: &mut Store,
    feed: Feed,
    listed: Listed<T>,
    apply: fn(&mut Store, Change<T>) -> bool,
) {
    let trouble = listed.map(|all| apply(store, Change::All(all))).err();
    store.report(feed, trouble.map(|error| error.trouble()));
}
