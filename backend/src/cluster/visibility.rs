//! The shared view, as someone with fewer permissions may see it.
//!
//! Inputs are redacted and everything is derived again, so no finding, review or ticket can name
//! what is hidden.

use super::{
    Cluster, PoolView, Scope, View,
    context::Context,
    hosts::Hosts,
    item::{differences, set},
    objects::StoredPool,
    pool_view::Inputs,
    view::{Pools, Strays},
};
use parking_lot::Mutex;
use pooldeck_shared::{
    api::{Source, Sources, Trouble, TroubleKind},
    manifest::withheld::hide,
    model::{Host, KubeEvent, Node, Pod, Pool, Waiting},
    record::{Reader, Timeline},
    review::Machine,
    text::Text,
    withheld::{self, WITHHELD},
    workloads::fuzzball::Target,
};
use serde_json::Value;
use std::{collections::HashMap, sync::Arc};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Visibility {
    pub pools: Scope,
    pub pods: Scope,
    pub nodes: bool,
    pub events: bool,
    pub daemon_sets: bool,
    /// Kueue's.
    pub workloads: Scope,
    pub cluster_queues: bool,
}

/// Restricted copies of one value, made once for all who have the same visibility.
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

/// The latest restricted view for each visibility, from which the next is made. All views of a
/// cluster share them.
#[derive(Clone, Default)]
pub(super) struct RestrictedViews(Arc<Mutex<HashMap<Visibility, RestrictedView>>>);

struct RestrictedView {
    view: Arc<View>,
    /// What it was made from.
    whole: (Pools, Strays),
    is_used: bool,
}

impl RestrictedViews {
    /// Those that nobody has asked for since the last call.
    pub fn forget_unused(&self) {
        self.0.lock().retain(|_, restricted| std::mem::take(&mut restricted.is_used));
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
        workloads: Scope::Everywhere,
        cluster_queues: true,
    };

    pub fn restrict(&self, view: &Arc<View>) -> Arc<View> {
        if *self == Self::FULL {
            return view.clone();
        }
        let mut all = view.restricted.0.lock();
        let last = all.entry(self.clone()).or_insert_with(|| RestrictedView {
            view: self.following(view, &View::empty(view.context.clone()), &Default::default()),
            whole: (view.pools.clone(), view.strays.clone()),
            is_used: true,
        });
        if last.view.context.generation != view.context.generation {
            last.view = self.following(view, &last.view, &last.whole);
            last.whole = (view.pools.clone(), view.strays.clone());
        }
        last.is_used = true;
        last.view.clone()
    }

    /// `last` was made of those pools and strays, and only what differs from them is made again.
    fn following(&self, whole: &View, last: &View, (pools, strays): &(Pools, Strays)) -> Arc<View> {
        let targets = whole.targets.iter().filter(|_| self.daemon_sets);
        let mut view = View {
            context: self.context(&whole.context),
            home: whole.home.clone(),
            nodes: if self.nodes { whole.nodes.clone() } else { Default::default() },
            targets: targets.map(|target| self.target(target.clone())).collect(),
            ..last.clone()
        };
        for (key, _, known) in differences(pools, &whole.pools) {
            let copy = known.map(|known| self.copy_of(known, last.pools.get(key), whole));
            let (shown, hidden) = match copy {
                Some(copy) if !self.includes(&copy) => (None, Some(copy)),
                shown => (shown, None),
            };
            view.set_pool(key, shown);
            // Whoever may list Nodes sees them all.
            let hosts = hidden.map(|copy| copy.hosts.shown(last.strays.get(key), Host::clone));
            set(&mut view.strays, key.clone(), hosts);
        }
        for (key, _, hosts) in differences(strays, &whole.strays) {
            // Otherwise a pool has come for them, and the key is that pool's now.
            if !whole.pools.contains_key(key) {
                let hosts = hosts.map(|hosts| self.hosts(hosts, last.strays.get(key)));
                set(&mut view.strays, key.clone(), hosts);
            }
        }
        view.into()
    }

    fn includes(&self, known: &PoolView) -> bool {
        let Pool { name, namespace, .. } = known.pool();
        self.pools.includes(namespace.as_deref(), name)
    }

    /// Users whose rights differ only outside this pool share one copy of it.
    fn copy_of(
        &self,
        known: &PoolView,
        last: Option<&Arc<PoolView>>,
        whole: &View,
    ) -> Arc<PoolView> {
        let pods = self.pods.narrowed_to(known.pod_namespaces());
        let workloads = self.workloads.narrowed_to(known.pod_namespaces());
        let narrow = Self {
            pools: Scope::Everywhere,
            pods,
            workloads,
            daemon_sets: false,
            cluster_queues: false,
            ..*self
        };
        known.restricted.get(&narrow, || {
            let inputs = narrow.inputs(known, last.map(|last| &last.hosts), whole);
            let mut copy = PoolView::new(&narrow.context(&whole.context), inputs);
            copy.generation = known.generation;
            copy
        })
    }

    fn context(&self, all: &Context) -> Context {
        let mut context = all.clone();
        context.sources = self.sources(&all.sources);
        context
    }

    /// Whether free text is withheld, as it is from whoever may not list every Pod.
    pub fn hides_pods(&self) -> bool {
        self.pods != Scope::Everywhere
    }

    fn sources(&self, all: &Sources) -> Sources {
        // The API server's own errors can name the Pod or the Workload that it could not read.
        let [pods, queues] = [all.pods.clone(), all.queues.clone()].map(|mut source| {
            if let Source::Stale { trouble, .. } | Source::Missing { trouble } = &mut source
                && trouble.kind == TroubleKind::Overloaded
                && self.hides_pods()
            {
                trouble.detail = WITHHELD.into();
            }
            source
        });
        Sources {
            pools: all.pools.clone(),
            nodes: unless_denied(self.nodes, &all.nodes, "Nodes"),
            pods,
            events: unless_denied(self.events, &all.events, "events"),
            daemon_sets: unless_denied(self.daemon_sets, &all.daemon_sets, "DaemonSets"),
            queues,
        }
    }

    fn inputs(&self, view: &Inputs, last: Option<&Hosts>, whole: &View) -> Inputs {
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
        Inputs {
            stored: stored.into(),
            hosts: self.hosts(&view.hosts, last),
            waiting: view.waiting.iter().map(|run| self.waiting(run, whole)).collect(),
            events: self.events(&view.events).into(),
            timeline,
            changed_at: view.changed_at,
            schedule: view.schedule.clone().map(|status| match self.hides_pods() {
                true => withheld::schedule(&status).into(),
                false => status,
            }),
            touched_in: view.touched_in,
        }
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

    fn hosts(&self, hosts: &Hosts, last: Option<&Hosts>) -> Hosts {
        let show = |host: &Host| Host {
            node: self.node(host.node.clone()),
            pods: host.pods.iter().map(|pod| self.pod(pod)).collect(),
            suspicion: host.suspicion.clone(),
            ..*host
        };
        if self.nodes { hosts.shown(last, show) } else { Hosts::default() }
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

    fn pod(&self, pod: &Arc<Pod>) -> Arc<Pod> {
        if self.pods.covers(Some(&pod.namespace)) { pod.clone() } else { pod.anonymous().into() }
    }

    /// One of the `whole` view's. Its Pods can be listed where its Workload cannot.
    pub fn waiting(&self, run: &Arc<Waiting>, whole: &View) -> Arc<Waiting> {
        let namespace = Some(&*run.namespace);
        match (
            self.pods.covers(namespace),
            run.queued.is_none() || self.workloads.covers(namespace),
        ) {
            (true, true) => run.clone(),
            (true, false) if run.has_pods => Waiting { queued: None, ..Waiting::clone(run) }.into(),
            _ => whole.waiting.anonymous(run),
        }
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
