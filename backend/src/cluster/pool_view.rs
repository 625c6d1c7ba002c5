//! One pool of a view: what is on it, what is wrong with it, and its row.

use super::{
    context::{Context, Generation},
    hosts::Hosts,
    item::Item,
    objects::StoredPool,
    visibility::Restricted,
};
use pooldeck_shared::{
    api::PoolRow,
    findings::{Finding, diagnose},
    model::{KubeEvent, Pool, Scene, ScheduleStatus, Waiting},
    record::Timeline,
    text::Text,
    time::Seconds,
};
use std::{
    collections::BTreeSet,
    ops::Deref,
    sync::{Arc, OnceLock},
};

/// What a pool is judged by, beside the context.
#[derive(Clone)]
pub struct Inputs {
    pub stored: Arc<StoredPool>,
    pub hosts: Hosts,
    /// The waiting runs that could use it, by name.
    pub waiting: Arc<[Arc<Waiting>]>,
    pub events: Arc<[KubeEvent]>,
    pub timeline: Timeline,
    pub(super) changed_at: Seconds,
    pub schedule: Option<Arc<ScheduleStatus>>,
    /// Nothing but the time has changed for it after this generation.
    pub touched_in: Generation,
}

impl Inputs {
    pub fn pool(&self) -> &Pool {
        &self.stored.pool
    }

    pub(super) fn scene<'a>(&'a self, pool: &'a Pool, context: &'a Context) -> Scene<'a> {
        Scene {
            waiting: &self.waiting,
            schedule: self.schedule.as_deref(),
            ..context.scene(pool, &self.hosts, &self.events)
        }
    }
}

pub struct PoolView {
    pub(super) inputs: Inputs,
    pub findings: Vec<Finding>,
    pub row: PoolRow,
    /// Of the view that it was judged for.
    pub generation: Generation,
    pub(super) item: Item,
    pod_namespaces: OnceLock<BTreeSet<Text>>,
    pub(super) restricted: Restricted<Self>,
}

impl PoolView {
    pub(super) fn new(context: &Context, inputs: Inputs) -> Self {
        let pool = inputs.pool();
        let scene = Scene { unchanged_since: inputs.changed_at, ..inputs.scene(pool, context) };
        let findings = diagnose(&scene);
        let lost_nodes = inputs.timeline.recent_losses(scene.now);
        let mut row = PoolRow::new(&scene, &findings, lost_nodes, context.protects(pool));
        // The list has only the revision that a pending one is compared with; the pool's own page
        // has them all.
        let status = &mut row.pool.status;
        let compared = status.pending.as_ref().and(status.active_revision()).cloned();
        let revisions = std::mem::replace(&mut status.revisions, compared.into_iter().collect());
        let item = Item::new(&row);
        row.pool.status.revisions = revisions;
        Self {
            inputs,
            findings,
            row,
            generation: context.generation,
            item,
            pod_namespaces: OnceLock::new(),
            restricted: Default::default(),
        }
    }

    /// Of every Pod that it is judged by: those on its Nodes, and those that wait for it.
    pub(super) fn pod_namespaces(&self) -> &BTreeSet<Text> {
        self.pod_namespaces.get_or_init(|| {
            let placed = self.hosts.iter().flat_map(|host| &host.pods).map(|pod| &pod.namespace);
            let all =
                BTreeSet::from_iter(placed.chain(self.waiting.iter().map(|run| &run.namespace)));
            all.into_iter().cloned().collect()
        })
    }
}

impl Deref for PoolView {
    type Target = Inputs;

    fn deref(&self) -> &Inputs {
        &self.inputs
    }
}

/// By identity.
impl PartialEq for PoolView {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
