//! One cluster: a single set of watches, however many people look, and the view that they keep up
//! to date. What must be current, `fresh` reads anew.

mod context;
mod evictees;
mod fresh;
mod hosts;
mod intern;
mod item;
mod kueue;
mod next_view;
pub mod objects;
mod once;
mod pool_view;
mod recording;
mod scope;
mod store;
mod survey;
#[cfg(test)]
mod tests;
mod view;
mod visibility;
mod waiting;
mod watch;
mod whole;

pub use context::Generation;
pub use fresh::{Currency, FreshNode, Occupancy};
pub use item::{Item, Items, differences};
pub use once::Extent;
pub use pool_view::PoolView;
pub use scope::{Places, Scope};
#[cfg(test)]
pub use store::Bug;
pub use view::{NodeIndex, Pools, Strays, View};
pub use visibility::{Restricted, Visibility, forbidden};

use crate::{
    background::Loop,
    clock::Clock,
    k8s::{Call, CallError, Collection, Connection},
    settings::Settings,
};
use context::Context;
use objects::{Bare, RawDaemonSet, RawKubeEvent, RawNode, RawPod};
use parking_lot::Mutex;
use pooldeck_shared::{
    api::{Source, Trouble, TroubleKind},
    cks,
    manifest::schema::Schema,
    model::{Budget, Catalog, Condition, PriceList},
    workloads::fuzzball,
};
use serde_json::Value;
use std::{
    sync::{Arc, atomic::AtomicU64},
    time::{Duration, Instant},
};
use store::{Feed, Store};
use tokio::sync::Notify;
use watch::Watch;

/// Changes closer together than this are published as one.
const COALESCE: Duration = Duration::from_millis(15);
/// Each view wakes every stream, so with many streams changes are gathered for longer. The streams
/// then go in step, and can share their frames.
const COALESCE_PER_STREAM: Duration = Duration::from_micros(1500);
const LONGEST_COALESCE: Duration = Duration::from_millis(250);
/// Findings depend on the time, so views are rebuilt this often even when nothing changes.
const REFRESH: Duration = Duration::from_secs(15);
const SCHEMA_LIFETIME: Duration = Duration::from_secs(10);
/// How long after the start the first list of Namespaces is waited for.
const UID_TIMEOUT: Duration = Duration::from_secs(3);
const WATCH_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Cluster {
    pub connection: Connection,
    pub views: tokio::sync::watch::Sender<Arc<View>>,
    /// With its reservations.
    prices: Mutex<Arc<PriceList>>,
    /// The whole fleet's.
    budgets: Mutex<Arc<[Budget]>>,
    team_label: String,
    /// This machine's, unless the recorder has set it by the API server's.
    clock: Clock,
    started: Instant,
    /// Without watches the view stays empty, and whatever is needed is read afresh.
    is_watched: bool,
    watch_seconds: u64,
    /// When one feed loses its connection, the others see this go up and list again too.
    lost_connections: AtomicU64,
    store: Mutex<Store>,
    changed: Notify,
    schema: Mutex<Option<(Instant, Arc<Schema>)>>,
    /// See `whole_view`.
    last_read: Mutex<Option<(Instant, Arc<View>)>>,
}

impl Cluster {
    pub fn start(
        connection: Connection,
        settings: &Arc<Settings>,
        catalog: &Arc<Catalog>,
        clock: &Clock,
    ) -> Arc<Self> {
        let unwatched = Self::unwatched(connection, settings, catalog, clock);
        let cluster = Arc::new(Self { is_watched: true, ..unwatched });
        cluster.start_watches();
        cluster.look_for_kueue();
        cluster.start_publishing();
        cluster
    }

    /// For a command that needs a few pools, and not the whole fleet.
    pub fn unwatched(
        connection: Connection,
        settings: &Arc<Settings>,
        catalog: &Arc<Catalog>,
        clock: &Clock,
    ) -> Self {
        let context = Context::new(&connection.name, settings, catalog, clock.now());
        let clock = clock.derived();
        let unprojected = |(team, monthly): (&String, &f64)| Budget {
            team: team.clone(),
            monthly: *monthly,
            outlook: None,
        };
        Self {
            connection,
            prices: context.prices.clone().into(),
            budgets: Mutex::new(settings.budgets.iter().map(unprojected).collect()),
            team_label: settings.record.team_label.clone(),
            views: tokio::sync::watch::Sender::new(Arc::new(View::empty(context))),
            started: Instant::now(),
            is_watched: false,
            watch_seconds: settings.watch_seconds,
            lost_connections: AtomicU64::new(0),
            store: Mutex::new(Store::new(&clock)),
            clock,
            changed: Notify::new(),
            schema: Mutex::default(),
            last_read: Mutex::default(),
        }
    }

    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    fn start_watches(self: &Arc<Self>) {
        let (events, substrate) = (Collection::events_of, substrate());
        Watch::<Value>::start(self, Feed::Pools, Collection::pools(None), Store::pools);
        Watch::<RawNode>::start(self, Feed::Nodes, Collection::nodes(), Store::nodes);
        Watch::<RawPod>::start(self, Feed::Pods, Collection::pods(), Store::pods);
        Watch::<RawKubeEvent>::start(self, Feed::PoolEvents, events(cks::KIND), Store::pool_events);
        Watch::<RawKubeEvent>::start(self, Feed::NodeEvents, events("Node"), Store::node_events);
        Watch::<Bare>::start(self, Feed::Namespaces, Collection::namespaces(), Store::namespaces);
        Watch::<RawDaemonSet>::start(self, Feed::Substrate, substrate, Store::substrate);
    }

    pub fn name(&self) -> &str {
        &self.connection.name
    }

    pub fn prices(&self) -> Arc<PriceList> {
        self.prices.lock().clone()
    }

    /// When a reservation starts or ends, or another cluster's Nodes under it change.
    pub fn set_prices(&self, prices: PriceList) {
        let mut own = self.prices.lock();
        if **own != prices {
            *own = prices.into();
            self.update(|store| {
                store.new_prices = Some(own.clone());
                true
            });
        }
    }

    pub fn view(&self) -> Arc<View> {
        self.views.borrow().clone()
    }

    /// What the cluster is known by while its uid is not.
    pub fn address(&self) -> String {
        self.connection.address().unwrap_or_else(|| format!("context {}", self.name()))
    }

    /// The uid of `kube-system`, which tells this cluster from every other, whatever its context is
    /// called. `None` where Namespaces are forbidden, or have never been reached.
    pub async fn uid(&self) -> Option<String> {
        if !self.is_watched {
            return self.fresh_uid().await;
        }
        let mut views = self.views.subscribe();
        while self.store.lock().source(Feed::Namespaces) == Source::Loading {
            let deadline = self.started + UID_TIMEOUT;
            if tokio::time::timeout_at(deadline.into(), views.changed()).await.is_err() {
                break;
            }
        }
        self.store.lock().system_uid.clone()
    }

    /// Whether the watch has seen this condition of Pooldeck's on the Node, however briefly.
    pub fn has_seen(&self, node: &str, stamp: &Condition) -> bool {
        self.store.lock().has_seen(node, stamp)
    }

    /// Waits a moment for the view to show it, so that whoever reads next sees their own write.
    pub async fn catch_up_with(&self, node: &str, stamp: &Condition) {
        let mut views = self.views.subscribe();
        let is_shown = |view: &Arc<View>| {
            let store = self.store.lock();
            let is_published = view.host(node).is_none_or(|(host, _)| {
                store.nodes.get(node).is_none_or(|latest| *latest == host.node)
            });
            !view.sources().nodes.is_live() || (store.has_seen(node, stamp) && is_published)
        };
        let shown = async { while !is_shown(&self.view()) && views.changed().await.is_ok() {} };
        let _ = tokio::time::timeout(WATCH_TIMEOUT, shown).await;
    }

    /// `change` says whether anything visible differs, and so does this.
    fn update(&self, change: impl FnOnce(&mut Store) -> bool) -> bool {
        let differs = change(&mut self.store.lock());
        if differs {
            self.changed.notify_one();
        }
        differs
    }

    #[cfg(test)]
    pub fn plant(&self, bug: Option<Bug>) {
        self.store.lock().bug = bug;
    }

    fn start_publishing(self: &Arc<Self>) {
        let cluster = self.clone();
        let mark_stale = move || {
            // Which pools had changed went with the view that failed.
            cluster.store.lock().dirty.everything = true;
            cluster.changed.notify_one();
            let stale = cluster.view().stale(&own_bug(), cluster.clock.now());
            cluster.views.send_replace(stale.into());
        };
        let name = format!("Making the view of {}", self.name());
        let state = (self.clone(), tokio::time::interval(REFRESH));
        let publishing = Loop::new(name, state, |mut state| async move {
            let (cluster, refresh) = &mut *state;
            Some(cluster.publish(refresh).await)
        });
        publishing.on_panic(mark_stale).spawn();
    }

    /// Waits for a reason to make a new view, and makes it. Gives the pause before the next.
    async fn publish(&self, refresh: &mut tokio::time::Interval) -> Duration {
        tokio::select! {
            () = self.changed.notified() => {}
            _ = refresh.tick() => {
                self.store.lock().dirty.time = true;
                self.store.lock().forget_old_diffs();
                intern::sweep();
            }
        }
        let changes = self.store.lock().take_changes();
        self.views.send_replace(self.view().next(changes, self.clock.now()).into());
        let for_streams = COALESCE_PER_STREAM * self.views.receiver_count() as u32;
        LONGEST_COALESCE.min(COALESCE + for_streams)
    }

    /// The cluster's own schema where it can be read, else the documented one.
    pub async fn schema(&self) -> Arc<Schema> {
        if let Some((read_at, schema)) = &*self.schema.lock()
            && read_at.elapsed() < SCHEMA_LIFETIME
        {
            return schema.clone();
        }
        let schema = Arc::new(Schema::from_cluster(&self.published_schema().await));
        *self.schema.lock() = Some((Instant::now(), schema.clone()));
        schema
    }

    /// Null if it cannot be read.
    async fn published_schema(&self) -> Value {
        let call = Call::document(&format!("/openapi/v3/apis/{}", cks::API_VERSION));
        let call = call.within(Duration::from_secs(3));
        let document: Value = self.connection.json(&call).await.unwrap_or_default();
        document["components"]["schemas"]["com.coreweave.compute.v1alpha1.NodePool"].clone()
    }

    /// Whether pools live in namespaces here.
    pub async fn is_namespaced(&self) -> Result<bool, CallError> {
        let call = Call::document(&format!("/apis/{}", cks::API_VERSION));
        let discovery: Value = match self.connection.json(&call).await {
            Err(error) if error.is_not_found() => return Err(CallError::NoCrd),
            discovery => discovery?,
        };
        let mut resources = discovery["resources"].as_array().into_iter().flatten();
        let pools = resources.find(|resource| resource["name"] == "nodepools");
        Ok(pools.ok_or(CallError::NoCrd)?["namespaced"] == true)
    }
}

fn substrate() -> Collection {
    Collection::daemon_sets().with_labels(&format!("app={}", fuzzball::APP))
}

fn own_bug() -> Trouble {
    let detail = "What is shown is out of date. Pooldeck keeps trying, and its log has the cause. \
        Use kubectl meanwhile, and please report it.";
    let title = "Pooldeck has met a bug of its own".into();
    Trouble { kind: TroubleKind::Overloaded, title, detail: detail.into() }
}
