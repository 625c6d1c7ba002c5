//! The shared view, as someone with fewer permissions may see it.
//!
//! Inputs are redacted and everything is derived again, so no finding, review or ticket can name
//! what is hidden.

use super::{
    Cluster, Generation, Item, PoolView, Scope, View, context::Context, objects::StoredPool,
    store::Timeline,
};

use parking_lot::Mutex;
use pooldeck_shared::{
    api::{Source, Sources, Trouble, TroubleKind},
    manifest::withheld::hide,
    model::{kube_event::KubeEvent, node::Node, pool::Pool, scene::Host, work::Pod},
    record::Reader,
    review::Machine,
    text::Text,
    withheld,
    withheld::WITHHELD,
    workloads::fuzzball::Target,
};
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

#[derive(Clone, Debug, PartialEq)]
pub struct Visibility {
    pub pools: Scope,
    pub pods: Scope,
    pub nodes: bool,
    pub events: bool,
    pub daemon_sets: bool,
}

/// Restricted copies of one value, made once for all who share a sight.
pub struct Restricted<T>(Mutex<Vec<(Visibility, Arc<T>)>>);

impl<T> Default for Restricted<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Restricted<T> {
    pub fn get(&self, visibility: &Visibility, make: impl FnOnce() -> T) -> Arc<T> {
        let mut copies = self.0.lock();
        if let Some((_, copy)) = copies.iter().find(|(known, _)| known == visibility) {
            return copy.clone();
        }
        let copy = Arc::new(make());
        copies.push((visibility.clone(), copy.clone()));
        copy
    }
}

impl Cluster {
    pub fn is_control_plane(&self, namespace: &str) -> bool {
        self.store.lock().control_plane.contains(namespace)
    }

    pub fn node_events(&self, node: &str, visibility: &Visibility) -> Vec<KubeEvent> {
        visibility.events(&self.store.lock().events_of_node(node))
    }
}

impl Visibility {
    pub const FULL: Self = Self {
        pools: Scope::Everywhere,
        pods: Scope::Everywhere,
        nodes: true,
        events: true,
        daemon_sets: true,
    };

    pub fn restrict(&self, view: &Arc<View>) -> Arc<View> {
        if *self == Self::FULL {
            return view.clone();
        }
        view.restricted.get(self, || {
            let mut strays = self.hosts(&view.strays);
            let mut pools = BTreeMap::new();
            for (key, known) in &view.pools {
                if self.includes(known) {
                    pools.insert(key.clone(), self.copy_of(known, view));
                } else {
                    // Whoever may list Nodes sees them all.
                    strays.extend_from_slice(&self.copy_of(known, view).hosts);
                }
            }
            let targets = view.targets.iter().filter(|_| self.daemon_sets);
            let targets = targets.map(|target| self.target(target.clone())).collect();
            let empty = View::empty(self.context(&view.context));
            View { pools, home: view.home.clone(), strays, targets, ..empty }
        })
    }

    /// The rows of the pools that `restrict` would give, for much less work. Those of pools that
    /// have not changed are taken from `earlier`, which this same sight gave for that edition.
    pub fn pool_items(&self, view: &View, earlier: Option<(Generation, &[Item])>) -> Arc<[Item]> {
        if *self == Self::FULL {
            return view.pool_items();
        }
        let shown = view.pools.values().filter(|known| self.includes(known));
        let fresh = |known: &Arc<PoolView>| self.copy_of(known, view).item.clone();
        match earlier {
            Some((generation, items)) if generation >= view.has_these_pools_since => {
                let latest = |(known, item): (&Arc<PoolView>, &Item)| {
                    if known.generation > generation { fresh(known) } else { item.clone() }
                };
                shown.zip(items).map(latest).collect()
            }
            _ => shown.map(fresh).collect(),
        }
    }

    fn includes(&self, known: &PoolView) -> bool {
        let Pool { name, namespace, .. } = known.pool();
        self.pools.includes(namespace.as_deref(), name)
    }

    /// Users whose rights differ only outside this pool share one copy of it.
    fn copy_of(&self, known: &PoolView, view: &View) -> Arc<PoolView> {
        let pods = self.pods.narrowed_to(known.pod_namespaces(&view.context));
        let narrow = Self { pools: Scope::Everywhere, pods, daemon_sets: false, ..*self };
        known.restricted.get(&narrow, || narrow.pool_view(known, &narrow.context(&view.context)))
    }

    fn context(&self, all: &Context) -> Context {
        let mut context = all.clone();
        context.unscheduled = self.pods(&all.unscheduled);
        context.sources = self.sources(&all.sources);
        context
    }

    /// Whether free text is withheld, as it is from whoever may not list every Pod.
    pub fn hides_pods(&self) -> bool {
        self.pods != Scope::Everywhere
    }

    pub fn sources(&self, all: &Sources) -> Sources {
        let mut pods = all.pods.clone();
        // The API server's own errors can name the Pod that it could not read.
        if let Source::Stale { trouble, .. } | Source::Missing { trouble } = &mut pods
            && trouble.kind == TroubleKind::Overloaded
            && self.hides_pods()
        {
            trouble.detail = WITHHELD.into();
        }
        Sources {
            pools: all.pools.clone(),
            nodes: unless_denied(self.nodes, &all.nodes, "Nodes"),
            pods,
            events: unless_denied(self.events, &all.events, "events"),
            daemon_sets: unless_denied(self.daemon_sets, &all.daemon_sets, "DaemonSets"),
        }
    }

    fn pool_view(&self, view: &PoolView, context: &Context) -> PoolView {
        let stored = StoredPool {
            pool: self.pool(view.pool().clone()),
            manifest: self.manifest(&view.stored.manifest, &Value::Null),
            owners: Value::Null,
            version: view.stored.version,
        };
        let timeline = if !self.nodes {
            Timeline::default()
        } else if self.hides_pods() {
            view.timeline.without_pods()
        } else {
            view.timeline.clone()
        };
        let hosts = self.hosts(&view.hosts);
        let events = self.events(&view.events);
        PoolView::new(context, stored.into(), hosts, events, timeline, view.changed_at)
    }

    pub fn pool(&self, pool: Pool) -> Pool {
        if self.hides_pods() { withheld::pool(pool) } else { pool }
    }

    /// What the user has written themselves, in `own`, is never hidden from them.
    pub fn manifest(&self, manifest: &Value, own: &Value) -> Value {
        if self.hides_pods() { hide(manifest, own) } else { manifest.clone() }
    }

    fn target(&self, mut target: Target) -> Target {
        if self.hides_pods() {
            target.version = withheld::version(&target.version).into();
        }
        target
    }

    fn hosts(&self, hosts: &[Host]) -> Vec<Host> {
        let shown = |host: &Host| Host {
            seen_out_since: host.seen_out_since,
            gpu_percent: host.gpu_percent,
            ..Host::new(self.node(host.node.clone()), self.pods(&host.pods))
        };
        hosts.iter().filter(|_| self.nodes).map(shown).collect()
    }

    pub fn node(&self, node: Arc<Node>) -> Arc<Node> {
        if self.hides_pods() { withheld::node(&node).into() } else { node }
    }

    /// A hidden Node or Pod still counts in a review, without its name. `place` numbers the Node.
    pub(super) fn machine(&self, mut machine: Machine, place: usize) -> Machine {
        machine.node = self.node(machine.node);
        for tenant in &mut machine.tenants {
            if !self.pods.covers(Some(&tenant.pod.namespace)) {
                *tenant = tenant.anonymous();
            }
        }
        if !self.nodes {
            let name = Text::from(format!("(hidden Node {})", place + 1).as_str());
            for tenant in &mut machine.tenants {
                Arc::make_mut(&mut tenant.pod).node = Some(name.clone());
            }
            Arc::make_mut(&mut machine.node).name = name;
        }
        machine
    }

    fn pods(&self, pods: &[Arc<Pod>]) -> Vec<Arc<Pod>> {
        pods.iter()
            .map(|pod| {
                if self.pods.covers(Some(&pod.namespace)) {
                    pod.clone()
                } else {
                    pod.anonymous().into()
                }
            })
            .collect()
    }

    fn events(&self, events: &[KubeEvent]) -> Vec<KubeEvent> {
        let shown = if self.hides_pods() { withheld::event } else { KubeEvent::clone };
        events.iter().filter(|_| self.events).map(shown).collect()
    }
}

impl Reader for Visibility {
    fn sees_pool(&self, namespace: Option<&str>, name: &str) -> bool {
        self.pools.includes(namespace, name)
    }

    fn sees_pods(&self, namespace: Option<&str>) -> bool {
        self.pods.covers(namespace)
    }

    fn sees_nodes(&self) -> bool {
        self.nodes
    }
}

fn unless_denied(allowed: bool, source: &Source, what: &str) -> Source {
    if allowed {
        return source.clone();
    }
    Source::Missing { trouble: forbidden(&format!("list {what}")) }
}

pub fn forbidden(deed: &str) -> Trouble {
    let detail = format!("You may not {deed} in this cluster. Ask a cluster administrator.");
    Trouble { kind: TroubleKind::Forbidden, title: "A permission is missing".into(), detail }
}
