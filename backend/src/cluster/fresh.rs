//! Reads that go to the API server, for decisions that a cache must not make.
//!
//! They use Pooldeck's own credentials, which may list but need not be able to get.

use super::{
    Cluster, Visibility,
    objects::{Bare, Object, RawDaemonSet, RawNode, RawPod},
    store::pool_of,
};
use crate::k8s::{ANY_VERSION, CallError, Collection};
use futures::{StreamExt, TryStreamExt};
use pooldeck_shared::{
    cks::{self, label},
    model::{Host, Measured, Node, Pod, Pool, rollout::Rollout},
    review::{Machine, Needs, Tenant},
    text::Text,
};
use serde_json::Value;
use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

/// For more Nodes than this, one list of all Pods is cheaper than a list for each Node.
pub(super) const MOST_LISTS_OF_PODS: usize = 256;
const MOST_LISTS_OF_NODES: usize = 16;
pub(super) const LISTS_AT_ONCE: usize = 16;

/// How current the Nodes and Pods must be.
#[derive(Clone, Copy, PartialEq)]
pub enum Currency {
    /// For a review. The API server's cache is normally milliseconds behind, and the write checks.
    Recent,
    /// For a write: no older than the moment of asking.
    Proven,
}

#[derive(Clone)]
pub struct FreshNode {
    pub node: Arc<Node>,
    scale_down_disabled: bool,
}

impl FreshNode {
    fn of(raw: RawNode) -> Self {
        let scale_down_disabled = raw.annotation(cks::SCALE_DOWN_DISABLED) == Some("true");
        Self { scale_down_disabled, node: raw.slim().into() }
    }
}

/// Nodes and what runs on them, as one actor may see them.
pub struct Occupancy {
    pub machines: Vec<Machine>,
    pub pods_known: bool,
}

struct FreshPod {
    pod: Pod,
    workload_id: Text,
    needs: Needs,
}

impl FreshPod {
    fn on_one_of(nodes: &BTreeSet<&str>, raw: RawPod) -> Option<Self> {
        let is_wanted = raw.node_name().is_some_and(|name| nodes.contains(name));
        is_wanted.then(|| Self {
            workload_id: raw.workload_id(),
            needs: raw.needs(),
            pod: raw.slim(),
        })
    }

    /// A `slurmd` as its jobs, where metrics name them.
    fn named(self, measured: &Measured) -> Vec<Self> {
        let Some(jobs) = measured.as_jobs(&self.pod) else { return vec![self] };
        let Self { workload_id, needs, .. } = self;
        let of_job = |pod| Self { pod, workload_id: workload_id.clone(), needs: needs.clone() };
        jobs.into_iter().map(of_job).collect()
    }
}

impl Occupancy {
    pub fn without_pods(nodes: Vec<FreshNode>, visibility: &Visibility) -> Self {
        Self::of(nodes, None, visibility)
    }

    fn of(nodes: Vec<FreshNode>, pods: Option<Vec<FreshPod>>, visibility: &Visibility) -> Self {
        let pods_known = pods.is_some();
        let mut tenants: HashMap<Option<Text>, Vec<Tenant>> = HashMap::new();
        for FreshPod { pod, workload_id, needs } in pods.into_iter().flatten() {
            let on_node = tenants.entry(pod.node.clone()).or_default();
            on_node.push(Tenant::new(pod.into(), workload_id, needs));
        }
        let mut machines = Vec::new();
        for (place, fresh) in nodes.into_iter().enumerate() {
            let tenants = tenants.remove(&Some(fresh.node.name.clone())).unwrap_or_default();
            let machine = Machine {
                node: fresh.node,
                scale_down_disabled: fresh.scale_down_disabled,
                tenants,
            };
            machines.push(visibility.machine(machine, place));
        }
        Self { machines, pods_known }
    }
}

/// Whether a Node that has the name of `pool` is known to belong to `other`.
fn takes(other: &Pool, node: &Node, pool: &Pool) -> bool {
    other.namespace != pool.namespace && node.label(label::POOL_UID) == Some(&other.uid)
}

impl Cluster {
    pub async fn fresh_pool(
        &self,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, CallError> {
        let only = Collection::pools(namespace).named(name);
        Ok(self.connection.list(&only, None, |pool: Value| pool).await?.items.pop())
    }

    /// The Nodes that other pools have or want under the pool's reservation, if they can be read.
    pub async fn reserved_elsewhere(&self, pool: &Pool) -> Option<i64> {
        let prices = self.prices();
        prices.cover_of(pool)?;
        let abroad = prices.in_other_clusters(&pool.spec.instance_type)?;
        let all = Collection::pools(None);
        let all = self.connection.list(&all, None, |live: Value| Pool::of(&live)).await.ok()?;
        Some(abroad + prices.reserved_beside(pool, &all.items))
    }

    /// Each entry of a `SunkCluster`'s `spec.nodes` is a pool of that name. Without SUNK, or without
    /// the permission, none is known.
    pub async fn is_in_sunk_cluster(&self, pool: &Pool) -> bool {
        let all = Collection::new(cks::SUNK_API_VERSION, "sunkclusters", None);
        let lists_it = |sunk: Value| {
            let mut groups = sunk["spec"]["nodes"].as_array().into_iter().flatten();
            groups.any(|group| group["name"] == pool.name.as_str())
        };
        let listed = self.connection.list(&all, None, lists_it).await;
        listed.is_ok_and(|listed| listed.items.contains(&true))
    }

    pub async fn fresh_nodes(&self) -> Result<Vec<FreshNode>, CallError> {
        self.list_nodes(Collection::nodes()).await
    }

    /// Whether no DaemonSet, no Pod and no waiting run is known to mind these labels of Nodes. Only a
    /// DaemonSet's Pods end for a label, so only the DaemonSets are read afresh.
    pub async fn nothing_minds(&self, keys: &[String]) -> bool {
        if keys.is_empty() {
            return true;
        }
        let view = self.view();
        let placed = view.hosts().flat_map(|(host, _)| host.pods()).map(|pod| &pod.constraints);
        let waiting = view.waiting.iter().flat_map(|run| &run.groups).map(|it| &it.constraints);
        // The Pods of a run share theirs.
        let mut last = None;
        let is_minded = placed.chain(waiting).any(|constraints| {
            last.replace(Arc::as_ptr(constraints).addr()) != Some(Arc::as_ptr(constraints).addr())
                && keys.iter().any(|key| constraints.minds_label(key))
        });
        if is_minded || !view.pods_known() || !view.sources().queues.is_live() {
            return false;
        }
        let all = Collection::daemon_sets();
        let listed = self.connection.list_cached(&all, ANY_VERSION, RawDaemonSet::needs).await;
        let is_blind = |needs: &Needs| !keys.iter().any(|key| needs.may_mention(key));
        listed.is_ok_and(|templates| templates.iter().all(|(_, needs)| is_blind(needs)))
    }

    pub async fn fresh_nodes_of(
        &self,
        pool: &Pool,
        currency: Currency,
    ) -> Result<Vec<FreshNode>, CallError> {
        let labelled = Collection::nodes().with_labels(&format!("{}={}", label::POOL, pool.name));
        // A current list reads every Node from etcd, however few have the label.
        let mut nodes = match currency {
            Currency::Recent => {
                self.connection.list_cached(&labelled, ANY_VERSION, FreshNode::of).await?
            }
            Currency::Proven => self.list_nodes(labelled).await?,
        };
        nodes.retain(|fresh| self.is_member(&fresh.node, pool));
        if !self.is_watched && pool.namespace.is_some() {
            // If they cannot be listed, their Nodes count as this pool's, which errs on the safe side.
            let namesakes = Collection::pools(None).named(&pool.name);
            let namesakes = self.connection.list(&namesakes, None, |live: Value| Pool::of(&live));
            let namesakes = namesakes.await.map(|listed| listed.items).unwrap_or_default();
            nodes.retain(|fresh| !namesakes.iter().any(|other| takes(other, &fresh.node, pool)));
        }
        Ok(nodes)
    }

    pub(super) async fn fresh_uid(&self) -> Option<String> {
        let system = Collection::namespaces().named("kube-system");
        let listed = self.connection.list(&system, None, |namespace: Value| namespace).await;
        listed.ok()?.items.pop()?["metadata"]["uid"].as_str().map(String::from)
    }

    /// At least those of these names that exist.
    pub async fn fresh_nodes_named(&self, names: &[String]) -> Result<Vec<FreshNode>, CallError> {
        if names.len() > MOST_LISTS_OF_NODES {
            return self.fresh_nodes().await;
        }
        let lists = names.iter().map(|name| self.list_nodes(Collection::nodes().named(name)));
        Ok(futures::future::try_join_all(lists).await?.concat())
    }

    async fn list_nodes(&self, collection: Collection) -> Result<Vec<FreshNode>, CallError> {
        Ok(self.connection.list(&collection, None, FreshNode::of).await?.items)
    }

    /// A Node with the pool's name is the pool's, unless it is known to be a namesake's.
    pub fn is_member(&self, node: &Node, pool: &Pool) -> bool {
        pool_of(node) == pool.name
            && !self.view().pools.values().any(|other| takes(other.pool(), node, pool))
    }

    /// Where these Nodes of the pool stand in taking up its configuration.
    pub fn rollout_of(&self, pool: &Pool, nodes: impl Iterator<Item = Arc<Node>>) -> Rollout {
        let hosts: Vec<Host> = nodes.map(|node| Host::new(node, Vec::new())).collect();
        let view = self.view();
        let mut scene = view.context.scene(pool, &hosts, &[]);
        scene.nodes_known = true;
        scene.pods_known = false;
        Rollout::of_scene(&scene)
    }

    /// If the Pods cannot be read they are unknown, which the rules take to be the worst.
    pub async fn fresh_occupancy(
        &self,
        nodes: Vec<FreshNode>,
        currency: Currency,
        visibility: &Visibility,
    ) -> Occupancy {
        let pods = self.pods_on(&nodes, currency);
        let (pods, control_plane) = tokio::join!(pods, self.control_plane());
        let Ok(mut pods) = pods else { return Occupancy::without_pods(nodes, visibility) };
        for fresh in &mut pods {
            fresh.pod.control_plane = control_plane.contains(&*fresh.pod.namespace);
        }
        let measured = self.store.lock().measured.clone();
        let mut pods: Vec<FreshPod> =
            pods.into_iter().flat_map(|fresh| fresh.named(&measured)).collect();
        self.add_needs_of_daemon_sets(&mut pods).await;
        let mut occupancy = Occupancy::of(nodes, Some(pods), visibility);
        let dated = occupancy.machines.into_iter().map(|machine| machine.read_at(self.now()));
        occupancy.machines = dated.collect();
        occupancy
    }

    /// With an etcd older than 3.4.31, a current list of one Node's Pods reads every Pod in the
    /// cluster. So each Node's come from the API server's cache, which has an index.
    async fn pods_on(
        &self,
        nodes: &[FreshNode],
        currency: Currency,
    ) -> Result<Vec<FreshPod>, CallError> {
        let names: BTreeSet<&str> = nodes.iter().map(|fresh| &*fresh.node.name).collect();
        if names.len() > MOST_LISTS_OF_PODS {
            return self.pods_among_all(&names).await;
        }
        if currency == Currency::Recent || names.is_empty() {
            return self.cached_pods(&names, ANY_VERSION).await;
        }
        // One current page tells which version the cache must have reached.
        let all = Collection::unfinished_pods();
        let first_page = self.connection.first_page(&all, |raw| FreshPod::on_one_of(&names, raw));
        let (page, is_all) = first_page.await?;
        if is_all {
            return Ok(page.items.into_iter().flatten().collect());
        }
        match self.cached_pods(&names, &page.version).await {
            Ok(pods) => Ok(pods),
            Err(_) => self.pods_among_all(&names).await,
        }
    }

    async fn cached_pods(
        &self,
        nodes: &BTreeSet<&str>,
        version: &str,
    ) -> Result<Vec<FreshPod>, CallError> {
        let on = |name| Collection::unfinished_pods().with_fields(&format!("spec.nodeName={name}"));
        let collections: Vec<Collection> = nodes.iter().map(on).collect();
        let list = |collection| async move {
            let cut = |raw| FreshPod::on_one_of(nodes, raw);
            self.connection.list_cached(&collection, version, cut).await
        };
        let lists = futures::stream::iter(collections).map(list).buffered(LISTS_AT_ONCE);
        let lists: Vec<_> = lists.try_collect().await?;
        Ok(lists.into_iter().flatten().flatten().collect())
    }

    async fn pods_among_all(&self, nodes: &BTreeSet<&str>) -> Result<Vec<FreshPod>, CallError> {
        let all = Collection::unfinished_pods();
        let listed =
            self.connection.list(&all, None, |raw| FreshPod::on_one_of(nodes, raw)).await?;
        Ok(listed.items.into_iter().flatten().collect())
    }

    /// The namespaces that are labelled as CoreWeave's. Without the permission there are none, so
    /// that their Pods count as work.
    async fn control_plane(&self) -> BTreeSet<String> {
        let selector = format!("{}=control-plane", label::NAMESPACE_ORG);
        let labelled = Collection::namespaces().with_labels(&selector);
        match self.connection.list(&labelled, None, |Bare { metadata }| metadata.name).await {
            Ok(listed) => listed.items.into_iter().collect(),
            Err(_) => self.store.lock().control_plane.clone(),
        }
    }

    /// The DaemonSet controller replaces a Pod's node affinity with its Node's name, and goes on
    /// judging by the template.
    async fn add_needs_of_daemon_sets(&self, pods: &mut [FreshPod]) {
        let is_working_daemon = |fresh: &FreshPod| fresh.pod.is_daemon() && fresh.pod.is_work();
        if !pods.iter().any(is_working_daemon) {
            return;
        }
        let listed =
            self.connection.list(&Collection::daemon_sets(), None, RawDaemonSet::needs).await;
        let templates: Option<HashMap<_, _>> = listed.ok().map(|l| l.items.into_iter().collect());
        for fresh in pods.iter_mut().filter(|fresh| is_working_daemon(fresh)) {
            let Some(templates) = &templates else {
                fresh.needs = Needs::Unknown;
                continue;
            };
            let owner = (fresh.pod.namespace.to_string(), fresh.pod.owner.to_string());
            if let Some(template) = templates.get(&owner) {
                fresh.needs = fresh.needs.clone().and(template.clone());
            }
        }
    }
}
