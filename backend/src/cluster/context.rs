//! The part of a view that is the same for all of its pools.

use super::{item::Item, store::Store};
use crate::settings::Settings;
use pooldeck_shared::{
    api::{Sources, links::Link, rows::NodeRow},
    model::{
        catalog::Catalog,
        kube_event::KubeEvent,
        pool::Pool,
        prices::PriceList,
        scene::{Host, Scene},
        work::Pod,
    },
    record::ledger::Rater,
    text::{Text, group_by},
    time::Seconds,
};
use std::{collections::BTreeMap, sync::Arc};

/// Counts the views of one cluster.
pub type Generation = u64;

/// What every pool of a view is judged by.
#[derive(Clone)]
pub struct Context {
    cluster: String,
    settings: Arc<Settings>,
    pub catalog: Arc<Catalog>,
    pub prices: Arc<PriceList>,
    /// Of the namespaces that name one.
    pub teams: Arc<BTreeMap<Text, Text>>,
    pub sources: Sources,
    pub unscheduled: Vec<Arc<Pod>>,
    link_faults: BTreeMap<Text, usize>,
    now: Seconds,
    pub generation: Generation,
}

impl Context {
    pub fn new(cluster: &str, settings: &Arc<Settings>, catalog: &Arc<Catalog>) -> Self {
        Self {
            cluster: cluster.into(),
            settings: settings.clone(),
            catalog: catalog.clone(),
            prices: settings.prices_in(cluster, catalog).into(),
            teams: Arc::default(),
            sources: Sources::default(),
            unscheduled: Vec::new(),
            link_faults: BTreeMap::new(),
            now: 0,
            generation: 0,
        }
    }

    pub(super) fn next(&self, store: &Store, now: Seconds) -> Self {
        Self {
            sources: store.sources(),
            unscheduled: store.unscheduled.values().cloned().collect(),
            link_faults: link_faults(store),
            prices: with_fleet(&self.prices, store),
            teams: store.teams.clone(),
            now,
            generation: self.generation + 1,
            ..self.clone()
        }
    }

    /// Then even a pool that has not changed has to be looked at again.
    pub(super) fn judges_otherwise_than(&self, last: &Self) -> bool {
        self.prices.fleet != last.prices.fleet
            || self.teams != last.teams
            || self.link_faults != last.link_faults
            || self.unscheduled != last.unscheduled
    }

    pub fn node_row(&self, host: &Host, pool: Option<&Pool>) -> NodeRow {
        let row = NodeRow::new(host, pool, self.sources.pods.is_live(), &self.catalog);
        row.with_team(host, &Rater::new(&self.catalog, &self.prices, &self.teams))
    }

    pub(super) fn node_item(&self, host: &Host, pool: Option<&Pool>) -> Item {
        Item::new(host.node.name.clone(), &self.node_row(host, pool))
    }

    pub(super) fn protects(&self, pool: &Pool) -> bool {
        self.settings.protects(&self.cluster, &pool.name)
    }

    pub fn own_links(&self) -> &[Link] {
        &self.settings.links
    }

    pub fn scene<'a>(
        &'a self,
        pool: &'a Pool,
        hosts: &'a [Host],
        events: &'a [KubeEvent],
    ) -> Scene<'a> {
        Scene {
            hosts,
            events,
            unscheduled: &self.unscheduled,
            link_faults: &self.link_faults,
            nodes_known: self.sources.nodes.is_live(),
            pods_known: self.sources.pods.is_live(),
            ..Scene::new(pool, &self.catalog, &self.prices, self.now)
        }
    }
}

/// How many Nodes of each fabric have one.
fn link_faults(store: &Store) -> BTreeMap<Text, usize> {
    let mut faults = BTreeMap::new();
    let faulty = store.nodes.values().filter(|node| node.has_link_fault());
    for fabric in faulty.filter_map(|node| node.fabric()) {
        *faults.entry(fabric.into()).or_default() += 1;
    }
    faults
}

/// Under a reservation, a Node's price depends on how many of its type there are.
fn with_fleet(prices: &Arc<PriceList>, store: &Store) -> Arc<PriceList> {
    if prices.reservations.is_empty() {
        return prices.clone();
    }
    let owners = store.nodes.values().filter_map(|node| store.owner_of(node));
    let members = group_by(owners, |owner| &owner.pool.uid).into_values();
    let mut prices = PriceList::clone(prices);
    prices.count_fleet(members.map(|members| (&members[0].pool, members.len() as i64)));
    prices.into()
}
