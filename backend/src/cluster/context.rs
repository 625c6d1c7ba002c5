//! The part of a view that is the same for all of its pools.

use crate::settings::Settings;
use pooldeck_shared::{
    api::{NodeRow, Sources, links::Link},
    model::{Catalog, Host, KubeEvent, Pool, PriceList, Scene},
    record::ledger::Rater,
    text::Text,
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
    /// How many Nodes of each fabric have one.
    link_faults: BTreeMap<Text, usize>,
    now: Seconds,
    pub generation: Generation,
}

impl Context {
    pub fn new(
        cluster: &str,
        settings: &Arc<Settings>,
        catalog: &Arc<Catalog>,
        now: Seconds,
    ) -> Self {
        Self {
            cluster: cluster.into(),
            settings: settings.clone(),
            catalog: catalog.clone(),
            prices: settings.prices_in(cluster, catalog, now).into(),
            teams: Arc::default(),
            sources: Sources::default(),
            link_faults: BTreeMap::new(),
            now: 0,
            generation: 0,
        }
    }

    pub(super) fn next(
        &self,
        sources: Sources,
        teams: Arc<BTreeMap<Text, Text>>,
        link_faults: BTreeMap<Text, usize>,
        now: Seconds,
    ) -> Self {
        Self { sources, teams, link_faults, now, generation: self.generation + 1, ..self.clone() }
    }

    /// Whether `node_row` gives the same in both.
    pub(super) fn shows_nodes_as(&self, other: &Self) -> bool {
        self.sources.pods.is_live() == other.sources.pods.is_live() && self.teams == other.teams
    }

    pub fn node_row(&self, host: &Host, pool: Option<&Pool>) -> NodeRow {
        let row = NodeRow::new(host, pool, self.sources.pods.is_live(), &self.catalog);
        row.with_team(host, &Rater::new(&self.catalog, &self.prices, &self.teams))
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
            link_faults: &self.link_faults,
            nodes_known: self.sources.nodes.is_live(),
            pods_known: self.sources.pods.is_live(),
            ..Scene::new(pool, &self.catalog, &self.prices, self.now)
        }
    }
}
