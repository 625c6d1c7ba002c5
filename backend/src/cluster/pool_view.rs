//! One pool of a view: what is on it, what is wrong with it, and its rows.

use super::{
    context::{Context, Generation},
    item::Item,
    objects::StoredPool,
    store::Timeline,
    visibility::Restricted,
};
use pooldeck_shared::{
    api::rows::PoolRow,
    findings::{Finding, diagnose},
    model::{kube_event::KubeEvent, pool::Pool, scene::Host},
    text::Text,
    time::Seconds,
};
use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

pub struct PoolView {
    pub stored: Arc<StoredPool>,
    pub hosts: Vec<Host>,
    pub events: Vec<KubeEvent>,
    pub timeline: Timeline,
    pub(super) changed_at: Seconds,
    pub findings: Vec<Finding>,
    pub row: PoolRow,
    /// Of the view that it was made for.
    pub(super) generation: Generation,
    /// Nothing but the time has changed for it after this edition.
    pub touched_in: Generation,
    pub(super) item: Item,
    node_items: OnceLock<Vec<Item>>,
    pod_namespaces: OnceLock<BTreeSet<Text>>,
    pub(super) restricted: Restricted<Self>,
}

impl PoolView {
    pub(super) fn new(
        context: &Context,
        stored: Arc<StoredPool>,
        hosts: Vec<Host>,
        events: Vec<KubeEvent>,
        timeline: Timeline,
        changed_at: Seconds,
    ) -> Self {
        let mut scene = context.scene(&stored.pool, &hosts, &events);
        scene.unchanged_since = changed_at;
        let findings = diagnose(&scene);
        let mut row =
            PoolRow::new(&scene, &findings, &timeline.moments, context.protects(&stored.pool));
        // The list has only the revision that a pending one is compared with; the pool's own page
        // has them all.
        let status = &mut row.pool.status;
        let compared = status.pending.as_ref().and(status.active_revision()).cloned();
        let revisions = std::mem::replace(&mut status.revisions, compared.into_iter().collect());
        let item = Item::new(stored.pool.key().as_str().into(), &row);
        row.pool.status.revisions = revisions;
        Self {
            stored,
            hosts,
            events,
            timeline,
            changed_at,
            findings,
            row,
            generation: context.generation,
            touched_in: context.generation,
            item,
            node_items: OnceLock::new(),
            pod_namespaces: OnceLock::new(),
            restricted: Default::default(),
        }
    }

    /// Takes over from `last` what has not changed.
    pub(super) fn succeeding(mut self, last: Option<&Self>, is_touched: bool) -> Self {
        let Some(last) = last else { return self };
        // A row that came out the same stays the very same value, so no stream has to read it.
        if last.item.is_same(&self.item) {
            self.item = last.item.clone();
        }
        if !is_touched {
            self.touched_in = last.touched_in;
        }
        self
    }

    pub fn pool(&self) -> &Pool {
        &self.stored.pool
    }

    /// Of every Pod that it is judged by: those on its Nodes, and all that wait for a Node.
    pub(super) fn pod_namespaces(&self, context: &Context) -> &BTreeSet<Text> {
        self.pod_namespaces.get_or_init(|| {
            let pods = self.hosts.iter().flat_map(|host| &host.pods).chain(&context.unscheduled);
            pods.map(|pod| &pod.namespace).collect::<BTreeSet<_>>().into_iter().cloned().collect()
        })
    }

    pub(super) fn node_items(&self, context: &Context) -> &[Item] {
        self.node_items.get_or_init(|| {
            self.hosts.iter().map(|host| context.node_item(host, Some(self.pool()))).collect()
        })
    }
}
