//! What a Node costs for an hour, and where that figure comes from.

use crate::{
    model::{
        catalog::{Catalog, published_prices},
        pool::{Pool, Spec},
    },
    text::{count, dollars},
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

/// Nodes of one type that are paid for whether or not they are used.
#[apply(wire!)]
#[derive(Copy)]
pub struct Reservation {
    pub nodes: i64,
    /// Dollars per Node-hour.
    pub hourly: f64,
}

impl Reservation {
    /// How many of `present` Nodes are above it, and so on demand.
    pub fn excess(self, present: i64) -> i64 {
        (present - self.nodes).max(0)
    }

    /// For showing beside a price that is averaged with it.
    pub fn origin(self) -> String {
        let (nodes, rate) = (count(self.nodes, "Node"), dollars(self.hourly));
        format!("Your reservation of {nodes} at {rate} an hour, and on demand above that")
    }

    /// What each of `present` Nodes costs on average.
    fn average(self, present: i64, on_demand: Option<f64>) -> Option<f64> {
        let excess = self.excess(present);
        if excess == 0 {
            return Some(self.hourly);
        }
        Some((self.nodes as f64 * self.hourly + excess as f64 * on_demand?) / present as f64)
    }
}

#[apply(wire!)]
#[derive(Default)]
pub struct PriceList {
    /// When the prices that are not the team's own were read.
    pub published_in: String,
    /// By instance type.
    pub types: BTreeMap<String, Rates>,
    /// One cluster's, by instance type.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub reservations: BTreeMap<String, Reservation>,
    /// That cluster's on-demand Nodes, of each type that has a reservation.
    #[serde(skip)]
    pub fleet: BTreeMap<String, i64>,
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
        let Some(reservation) = self.reservation_of(pool) else { return self.unreserved(pool) };
        let present = self.fleet.get(&pool.spec.instance_type).copied().unwrap_or(0);
        reservation.average(present, self.unreserved(pool))
    }

    /// The same without any reservation. CoreWeave does not bill its control plane's pool.
    pub fn unreserved(&self, pool: &Pool) -> Option<f64> {
        if pool.is_control_plane() {
            return Some(0.0);
        }
        Some(self.of_spec(&pool.spec)?.hourly)
    }

    pub fn reservation_of(&self, pool: &Pool) -> Option<Reservation> {
        let is_on_demand = !pool.spec.spot && !pool.is_control_plane();
        self.reservations.get(&pool.spec.instance_type).copied().filter(|_| is_on_demand)
    }

    /// The Nodes that the other pools under this one's reservation have or want.
    pub fn reserved_beside(&self, pool: &Pool, all: &[Pool]) -> i64 {
        let shares_it = |other: &&Pool| {
            other.key() != pool.key()
                && other.spec.instance_type == pool.spec.instance_type
                && self.reservation_of(other).is_some()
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
        for (pool, nodes) in pools.filter(|(pool, _)| self.reservation_of(pool).is_some()) {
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
