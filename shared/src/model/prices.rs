//! What a Node costs for an hour, and where that figure comes from.

use crate::model::{
    catalog::{Catalog, published_prices},
    pool::{Pool, Spec},
    reservations::Cover,
};
use std::collections::BTreeMap;

/// When the public prices were read. They are those of North America.
pub const PUBLISHED_IN: &str = "August to October 2026";

#[apply(wire!)]
#[derive(Copy)]
pub struct Price {
    /// Dollars per Node-hour.
    pub hourly: f64,
    /// From the settings, and not from CoreWeave's list.
    pub is_own: bool,
}

#[apply(wire!)]
#[derive(Copy, Default)]
pub struct Rates {
    pub on_demand: Option<Price>,
    pub spot: Option<Price>,
}

#[apply(wire!)]
#[derive(Default)]
pub struct PriceList {
    /// When the prices that are not the team's own were read.
    pub published_in: String,
    /// By instance type.
    pub types: BTreeMap<String, Rates>,
    /// Those that are in force for one cluster, by instance type.
    #[serde(skip)]
    pub covers: BTreeMap<String, Cover>,
    /// That cluster's on-demand Nodes, of each type that has a cover.
    #[serde(skip)]
    pub fleet: BTreeMap<String, i64>,
    /// Those of other clusters that draw on the same cover. `None` where that is not known.
    #[serde(skip)]
    pub elsewhere: BTreeMap<String, Option<i64>>,
    /// What goes unused of a shared cover is on another cluster's books.
    #[serde(skip)]
    pub is_secondary: bool,
}

impl PriceList {
    /// The catalog's on-demand prices, and the public spot prices.
    pub fn of(catalog: &Catalog) -> Self {
        let mut types = BTreeMap::new();
        for known in &catalog.types {
            let (listed, spot) = published_prices(&known.name);
            let is_own = known.price != listed;
            let rates = Rates {
                on_demand: known.price.map(|hourly| Price { hourly, is_own }),
                spot: spot.map(|hourly| Price { hourly, is_own: false }),
            };
            types.insert(known.name.clone(), rates);
        }
        Self { published_in: PUBLISHED_IN.into(), types, ..Self::default() }
    }

    pub fn set_own_spot_price(&mut self, instance_type: &str, hourly: Option<f64>) {
        let rates = self.types.entry(instance_type.into()).or_default();
        rates.spot = hourly.map(|hourly| Price { hourly, is_own: true });
    }

    pub fn get(&self, instance_type: &str, spot: bool) -> Option<Price> {
        let rates = self.types.get(instance_type)?;
        if spot { rates.spot } else { rates.on_demand }
    }

    pub fn of_spec(&self, spec: &Spec) -> Option<Price> {
        self.get(&spec.instance_type, spec.spot)
    }

    /// Dollars per Node-hour. Under a reservation, all Nodes of the type cost their average.
    pub fn hourly(&self, pool: &Pool) -> Option<f64> {
        let Some(cover) = self.cover_of(pool) else { return self.unreserved(pool) };
        cover.average(self.present(&pool.spec.instance_type)?, self.unreserved(pool))
    }

    pub fn in_other_clusters(&self, instance_type: &str) -> Option<i64> {
        self.elsewhere.get(instance_type).copied().unwrap_or(Some(0))
    }

    fn present(&self, instance_type: &str) -> Option<i64> {
        Some(self.fleet.get(instance_type).unwrap_or(&0) + self.in_other_clusters(instance_type)?)
    }

    /// For each type, the dollars an hour of the reserved Nodes that no pool has.
    pub fn unused(&self) -> impl Iterator<Item = (&String, f64)> {
        let own = self.covers.iter().filter(|(_, cover)| !(self.is_secondary && cover.is_shared()));
        let unused = |(name, cover): (_, &Cover)| {
            Some((name, cover.bill(self.present(String::as_str(name))? as f64).unused))
        };
        own.filter_map(unused).filter(|(_, dollars)| *dollars > 0.0)
    }

    /// The same without any reservation. CoreWeave does not bill its control plane's pool.
    pub fn unreserved(&self, pool: &Pool) -> Option<f64> {
        if pool.is_control_plane() {
            return Some(0.0);
        }
        Some(self.of_spec(&pool.spec)?.hourly)
    }

    pub fn cover_of(&self, pool: &Pool) -> Option<&Cover> {
        self.covers.get(&pool.spec.instance_type).filter(|_| pool.can_be_reserved())
    }

    /// The Nodes that the other pools under this one's reservation have or want.
    pub fn reserved_beside(&self, pool: &Pool, all: &[Pool]) -> i64 {
        let shares_it = |other: &&Pool| {
            other.key() != pool.key()
                && other.spec.instance_type == pool.spec.instance_type
                && self.cover_of(other).is_some()
        };
        all.iter()
            .filter(shares_it)
            .map(|other| other.spec.target().max(other.status.current))
            .sum()
    }

    /// Counts the Nodes that the reservations cover. Each pool comes with its number of Nodes.
    pub fn fleet_of<'a>(
        &self,
        pools: impl Iterator<Item = (&'a Pool, i64)>,
    ) -> BTreeMap<String, i64> {
        let mut fleet = BTreeMap::new();
        for (pool, nodes) in pools.filter(|(pool, _)| self.cover_of(pool).is_some()) {
            *fleet.entry(pool.spec.instance_type.clone()).or_default() +=
                nodes - pool.overlap(nodes);
        }
        fleet
    }

    /// Where the pool's price comes from, for showing beside it.
    pub fn origin(&self, pool: &Pool) -> String {
        let class = if pool.spec.spot { "spot" } else { "on-demand" };
        match self.of_spec(&pool.spec) {
            _ if pool.is_control_plane() => "CoreWeave does not bill this pool".into(),
            Some(Price { is_own: true, .. }) => format!("Your own {class} price"),
            Some(_) => format!("Public {class} price of {}", self.published_in),
            None => format!("No {class} price is published for this type"),
        }
    }
}
